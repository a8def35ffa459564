"""One Snakemake invocation: the functions that the Snakefile and the rules call."""

import atexit
import logging
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from snakemake.io import ancient
from snakemake.logging import logger

from splitaudit.config.files import get_table_paths
from splitaudit.errors import ConfigError, SplitauditError, describe_error, suggest_name
from splitaudit.io.config_file import load_config
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.startup import defer_library_imports, reduce_garbage_collection
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.cluster import is_on_cluster, lift_core_limit, quote_python_path
from splitaudit.workflow.dag import RULES, JobKey, count_shards, get_job_key, list_job_keys
from splitaudit.workflow.failures import FAILURES_DIRECTORY, read_failures, write_failure
from splitaudit.workflow.lock import take_lock
from splitaudit.workflow.ownership import refuse_foreign_outputs
from splitaudit.workflow.stale import rename_all_reports, rename_stale_reports
from splitaudit.workflow.triggers import get_trigger_path, reset_future_mtimes, set_trigger

UNKNOWN_TARGET = re.compile(r"No rule to produce (.*) \(if you use")
# A job's memory: the libraries, and a multiple of the data's size, larger if that is compressed.
BASE_MEMORY_MB, TEXT_MEMORY_FACTOR, COMPRESSED_MEMORY_FACTOR = 1000, 12, 60
COMPRESSED_SUFFIXES = (".gz", ".xlsx", ".parquet")
# Held until the process ends. Snakemake may read the Snakefile more than once.
_take_process_lock = cache(take_lock)


def _exit_with_error(error: Exception) -> NoReturn:
    print(f"splitaudit: {describe_error(error)}", file=sys.stderr, flush=True)
    os._exit(1)


@contextmanager
def _exit_on_error() -> Iterator[None]:
    """Report an expected error in one line. Snakemake would wrap it in a traceback."""
    try:
        yield
    except (SplitauditError, OSError) as error:
        _exit_with_error(error)


class Session:
    """Locks the project and loads its config, for Snakemake's `workflow` object."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._is_main_process = workflow, workflow.is_main_process
        self._failures: list[str] = []
        self._has_started = False
        reduce_garbage_collection()
        defer_library_imports()
        # On a full disk, each line that Snakemake's log file loses would print a traceback.
        logging.raiseExceptions = False
        if self._is_main_process:
            with _exit_on_error():
                _take_process_lock(Path.cwd())
            shutil.rmtree(FAILURES_DIRECTORY, ignore_errors=True)
        try:
            self.config = load_config(
                workflow.overwrite_configfiles, workflow.config_settings.config
            )
        except SplitauditError as error:
            if self._is_main_process and not workflow.output_settings.dryrun:
                rename_all_reports()
            write_failure(error)
            _exit_with_error(error)
        self._cache = Cache(self.config)
        logger.addFilter(self._filter_log_record)
        if self._is_main_process:
            now = time.time()
            with _exit_on_error():
                # Snakemake lists a directory once, so a trigger created later would seem missing.
                for key in list_job_keys(self.config):
                    set_trigger(key, stale=False)
                    reset_future_mtimes(key, now)
            atexit.register(self._on_exit, Path.cwd())

    def _filter_log_record(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.ERROR:
            return True
        if match := UNKNOWN_TARGET.search(record.getMessage()):
            targets = sorted(str(p) for k in list_job_keys(self.config) for p in k.outputs.values())
            requested = match[1] if "/" in match[1] else f"results/{match[1]}/report.md"
            suggestion = suggest_name(requested, targets)
            _exit_with_error(ConfigError(f"There is no target `{match[1]}`. {suggestion}"))
        # Once a step has reported its cause, Snakemake's forty lines would only hide it.
        return not self._failures

    def _get_job_key(self, rule: str, wildcards: Any) -> JobKey:
        if RULES[rule].scope == "dataset":
            return JobKey(rule, wildcards.dataset)
        run, shard = wildcards.get("run", ""), int(wildcards.get("shard", 0))
        return get_job_key(self.config, rule, run, shard)

    def _get_cache(self) -> Cache:
        """Snakemake knows its targets only once it builds the DAG."""
        self._cache.requested_targets = getattr(self._workflow.dag_settings, "targets", ())
        return self._cache

    def _list_tables(self, dataset: str) -> list[Path]:
        # The verify rule reports a missing file.
        with suppress(SplitauditError):
            return get_table_paths(self.config.datasets[dataset])
        return []

    def _will_miss_an_evaluation(self, key: JobKey) -> bool:
        """Return whether `key` counts logged evaluations, and this invocation will log another."""
        if not (key.spec.is_report and "looks" in key.spec.records):
            return False
        cache = self._get_cache()
        requested = set(map(Path, cache.requested_targets))
        targets = [k for k in list_job_keys(self.config) if requested & set(k.outputs.values())]
        if len(requested) > len(targets):
            # The other targets are rules, such as `all`.
            targets.append(JobKey("comparison"))
        return any(
            job.rule == "score" and key.dataset in ("", job.dataset) and not cache.is_current(job)
            for target in targets
            for job in [*cache.get_ancestors(target), target]
        )

    @staticmethod
    def make_name_pattern(names: Iterable[str]) -> str:
        """Return a wildcard constraint that matches only `names`."""
        return "|".join(map(re.escape, names))

    def list_data_files(self, wildcards: Any) -> list[Any]:
        """Return the dataset's tables. The receipt judges them by content, not by time.

        Snakemake takes braces for a wildcard and a future time for a faulty clock, so it is not
        told of such files.
        """
        return [
            ancient(str(path))
            for path in self._list_tables(wildcards.dataset)
            if "{" not in str(path) and path.stat().st_mtime <= time.time()
        ]

    def for_dataset(self, pattern: str) -> Callable[[Any], str]:
        """Return an input function that fills `pattern` with the run's dataset."""
        return lambda wildcards: pattern.format(dataset=self.config.dataset_of(wildcards.run))

    def for_each_shard(self, pattern: str) -> Callable[[Any], list[str]]:
        """Return an input function that fills `pattern` with each of the run's shards."""
        return lambda wildcards: [
            pattern.format(run=wildcards.run, shard=shard)
            for shard in range(count_shards(self.config.runs[wildcards.run]))
        ]

    def has_model(self, wildcards: Any) -> bool:
        return bool(self.config.runs[wildcards.run].model)

    def includes_test_evaluation(self, wildcards: Any) -> bool:
        return self._get_cache().includes_test_evaluation(wildcards.run)

    def get_trigger(self, rule: str) -> Callable[[Any], str]:
        """Return an input function whose file is newer than the outputs of a stale job."""

        def update_trigger(wildcards: Any) -> str:
            key, cache = self._get_job_key(rule, wildcards), self._get_cache()
            lift_core_limit(self._workflow)
            if self._is_main_process:
                with _exit_on_error():
                    refuse_foreign_outputs([key])
                    if not cache.is_current(key) or self._will_miss_an_evaluation(key):
                        set_trigger(key, stale=True)
            return str(get_trigger_path(key))

        return update_trigger

    def choose_threads(self, local: int, cluster: int) -> Callable[[Any], int]:
        """Return a `threads` function. On a cluster, a smaller job starts sooner."""
        return lambda wildcards: cluster if is_on_cluster(self._workflow) else local

    def estimate_memory(self, wildcards: Any) -> int:
        """Return the megabytes that a cluster should reserve for a job."""
        run = wildcards.get("run") or next(iter(self.config.runs))
        byte_count = sum(
            path.stat().st_size
            * (
                COMPRESSED_MEMORY_FACTOR
                if path.suffix in COMPRESSED_SUFFIXES
                else TEXT_MEMORY_FACTOR
            )
            for path in self._list_tables(wildcards.get("dataset") or self.config.dataset_of(run))
        )
        return BASE_MEMORY_MB + byte_count // 2**20

    def run_job(self, rule: str, wildcards: Any, threads: int) -> None:
        key = self._get_job_key(rule, wildcards)
        try:
            self._cache.run_job(key, min(threads, count_usable_cores()))
            set_trigger(key, stale=False)
        except (SplitauditError, OSError, MemoryError) as error:
            write_failure(error)
            if self._is_main_process:
                self._failures.append(describe_error(error))
            raise

    def on_start(self) -> None:
        """Rename stale reports before any work, so that no failure or kill can leave one."""
        if self._workflow.local_exec:
            # Snakemake's handler would wait for the running job.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        else:
            quote_python_path()
        self._has_started = True
        rename_stale_reports(self._cache)

    def _on_exit(self, project: Path) -> None:
        """Snakemake calls no handler if the targets are current, yet other reports may be stale."""
        workflow = self._workflow
        if workflow.execution_settings and not workflow.dryrun and not self._has_started:
            with _exit_on_error(), chdir(project):
                rename_stale_reports(self._cache)

    def on_error(self) -> None:
        for message in dict.fromkeys(self._failures or map(str, read_failures(Path()))):
            print(f"\nsplitaudit: {message}\n", file=sys.stderr, flush=True)
