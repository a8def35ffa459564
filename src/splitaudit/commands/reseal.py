"""`reseal`: accept a change to a dataset's locked test set, and record that."""

from pathlib import Path

from splitaudit.errors import ConfigError, suggest_name
from splitaudit.io.config_file import load_config
from splitaudit.reporting.markdown import call_macro
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import JobKey
from splitaudit.workflow.direct import build_job
from splitaudit.workflow.lock import take_lock
from splitaudit.workflow.steps.relate import relate_all_rows
from splitaudit.workflow.steps.seal import accept_changes


def reseal_dataset(dataset: str, configfile: Path | None = None) -> str:
    """Accept the pending changes to the test set of `dataset`, and describe them in Markdown."""
    config = load_config([configfile] if configfile else [])
    if dataset not in config.datasets:
        raise ConfigError(
            f"There is no dataset `{dataset}`. {suggest_name(dataset, config.datasets)}"
        )
    cache = Cache(config)
    with take_lock(Path()):
        build_job(cache, JobKey("repair", dataset))
        job = cache.make_job(JobKey("relate", dataset))
        accepted = accept_changes(job, relate_all_rows(job))
    if not accepted:
        return "No change to a locked test set is pending, so nothing was recorded."
    lines = [call_macro("reseal.md.j2", "accepted", change) for change in accepted]
    return " ".join([*lines, "This is now recorded: `final.md` and `status` report it."])
