"""A run's artefacts, rebuilt first if needed, so that no command shows a stale one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from splitaudit.commands.launch import build_targets
from splitaudit.errors import ConfigError, SplitauditError, suggest_name
from splitaudit.io.config_file import load_config
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import get_job_key
from splitaudit.workflow.lock import take_lock
from splitaudit.workflow.steps.job import Job


@contextmanager
def open_current_job(
    run: str, rule: str, configfile: Path | None, only: tuple[str, ...] = ()
) -> Iterator[Job]:
    """Yield the job of `rule` for `run`, with its inputs current and locked against writers.

    The job itself is not run. If `only` names rules, just those are built.
    """
    config = load_config([configfile] if configfile else [])
    if run not in config.runs:
        raise ConfigError(f"There is no run `{run}`. {suggest_name(run, config.runs)}")
    key = get_job_key(config, rule, run)
    for is_retry in (False, True):
        with take_lock(Path(), shared=True):
            cache = Cache(config)
            needed = [get_job_key(config, name, run) for name in only] or cache.get_dependencies(
                key
            )
            stale = [job.receipt for job in needed if not cache.is_current(job)]
            if not stale:
                yield cache.make_job(key, count_usable_cores())
                return
        # The workflow takes the lock itself, so its results are checked again under ours.
        if not is_retry:
            build_targets(stale, configfile=configfile)
    raise SplitauditError(
        f"The config, data or results of `{run}` changed while it was being built. Run this again."
    )
