"""Before 0.3.0, the rarer of two classes was positive, also for 0/1 and boolean labels."""

import json
from contextlib import suppress
from pathlib import Path

from splitaudit.config.document import read_yaml, write_yaml
from splitaudit.holdout.bag import CONFIG_NAME, Bag
from splitaudit.io.config_file import validate_config

NEGATIVE_LABELS = ("0", "-1", "false")


def migrate_positive_class(bag: Bag, config_path: Path) -> None:
    """Select the former rule in the unpacked `config_path`, where today's gives another class."""
    config = validate_config(document := read_yaml(config_path), f"the archive's {CONFIG_NAME}")
    for run in config.runs:
        dataset = config.dataset_of(run)
        # Release 0.1.0 has no such file. A damaged one is reported by the comparison.
        with suppress(ValueError, TypeError):
            scores = dict(json.loads(bag.read_project_file(f"results/{run}/scored.json") or b""))
            label = str(scores.get("positive")).casefold().removesuffix(".0")
            is_before_0_3 = "metric_title" not in scores
            if is_before_0_3 and label in NEGATIVE_LABELS and not config.datasets[dataset].positive:
                document["datasets"][dataset]["default_positive"] = "minority"
                config_path.write_text(write_yaml(document), encoding="utf-8")
