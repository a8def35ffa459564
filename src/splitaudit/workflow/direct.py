"""Run jobs in this process, without Snakemake. The receipts are the same."""

from collections.abc import Callable

from splitaudit.io.config_file import load_config
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import JobKey, get_job_key
from splitaudit.workflow.ownership import refuse_foreign_outputs
from splitaudit.workflow.stale import rename_stale_reports

ProgressCallback = Callable[[str], None] | None


def build_rule(
    rule: str, run: str = "", threads: int = 1, on_progress: ProgressCallback = None
) -> Cache:
    """Build `rule` for `run`, with its ancestors, in the project in the working directory."""
    cache = Cache(load_config())
    build_job(cache, get_job_key(cache.config, rule, run), threads, on_progress)
    return cache


def build_job(
    cache: Cache, target: JobKey, threads: int = 1, on_progress: ProgressCallback = None
) -> None:
    """Run the stale jobs up to `target`. The caller holds the project's lock.

    `on_progress` receives the `progress` phrase of each job as it starts.
    """
    stale = [key for key in [*cache.get_ancestors(target), target] if not cache.is_current(key)]
    refuse_foreign_outputs(stale)
    rename_stale_reports(cache)
    for key in stale:
        for path in [*key.outputs.values(), key.receipt, key.log]:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A failure must leave no old output, and the file may belong to another user.
            path.unlink(missing_ok=True)
        if on_progress:
            on_progress(key.spec.progress)
        cache.run_job(key, threads)
