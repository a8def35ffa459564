"""Read the config, and check that its runs and datasets fit together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.document import read_yaml, validate_section
from splitaudit.config.model import Config
from splitaudit.config.run import RunConfig
from splitaudit.config.splits import find_run_problem, find_split_problem
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.metrics.scorers import find_metric_problem

DEFAULT_PATH = Path("config/config.yaml")


def _merge_settings(base: Any, extra: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(extra, Mapping)):
        return extra
    return {**base, **{key: _merge_settings(base.get(key), value) for key, value in extra.items()}}


def _find_model_problem(run: RunConfig, dataset: DatasetConfig) -> str:
    saved = [name for model in run.models for name in model.column or []]
    if saved and not run.given:
        return "Saved predictions need the partition that made them. Add `given`."
    reserved = [*(saved or []), *(run.given.folds if run.given else [])]
    # `emb[0]` is a position in the lists of the column `emb`.
    for name in (n for n in reserved if dataset.features.keys() & {n, n.rpartition("[")[0]}):
        return (
            f"`{name}` holds folds or predictions, so it is no feature. Remove it from `features`."
        )
    if run.threshold is not None and dataset.task == "regression":
        return "`threshold` applies to class probabilities, and the task is regression. Remove it."
    return find_metric_problem(run.metric, dataset.task) if run.metric else ""


def _find_test_set_problem(dataset: DatasetConfig) -> str | None:
    if not dataset.test or not dataset.test.split:
        return None
    if dataset.test.files or dataset.test.split == "given":
        return "To seal your own test rows, give `files` alone."
    return find_split_problem(dataset.test.split, bool(dataset.identity), bool(dataset.time))


def validate_config(document: Any, where: object) -> Config:
    config = validate_section(Config, document, where)
    problems = {
        f"datasets.{name}.test": _find_test_set_problem(d) for name, d in config.datasets.items()
    }
    for name, run in config.runs.items():
        hint = suggest_name(run.dataset or "", config.datasets)
        if not run.dataset and len(config.datasets) > 1:
            problem = f"There are several datasets, so name one in `dataset`. {hint}"
        elif (dataset := config.datasets.get(config.dataset_of(name))) is None:
            problem = f"There is no dataset `{run.dataset}`. {hint}"
        else:
            problem = find_run_problem(run, bool(dataset.identity), bool(dataset.time)) or ""
            problem = problem or _find_model_problem(run, dataset)
        problems[f"runs.{name}"] = problem
    for key, names in (("runs", config.runs), ("datasets", config.datasets)):
        if len({name.casefold() for name in names}) < len(names):
            problems[key] = "Two names differ only by case, so their directories clash. Rename one."
    if lines := [f"{where}: {location}: {text}" for location, text in problems.items() if text]:
        raise ConfigError("\n".join(lines[:8]))
    return config


def load_config(paths: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """Return the config merged from `paths` (default: DEFAULT_PATH) and then `overrides`."""
    if not paths and not DEFAULT_PATH.exists():
        raise ConfigError(
            f"There is no {DEFAULT_PATH} in this directory. Change to a project's directory, "
            "start one with `splitaudit init`, or pass --configfile."
        )
    document: Any = {}
    for layer in [*map(read_yaml, paths or [DEFAULT_PATH]), overrides or {}]:
        document = _merge_settings(document, layer)
    return validate_config(document, paths[-1] if paths else DEFAULT_PATH)
