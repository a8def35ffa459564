"""Rename the reports that are no longer current, so that nobody takes one for a result."""

import json
from collections.abc import Iterable
from pathlib import Path

from splitaudit.hashes import hash_file
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import RULES, JobKey, list_job_keys
from splitaudit.workflow.ownership import get_stale_path, is_owned

REPORT_SUFFIXES = (".md", ".html", ".svg", ".zip")


def _was_edited(key: JobKey, path: Path) -> bool:
    try:
        recorded = json.loads(key.receipt.read_bytes())["outputs"][path.as_posix()]
    except OSError, ValueError, KeyError, TypeError:
        return False
    return bool(recorded != hash_file(path))


def _rename_reports(keys: Iterable[JobKey]) -> None:
    """A rebuild deletes `report.stale.md`, so a report with a user's edits gets another name."""
    for key in filter(is_owned, keys):
        for path in key.outputs.values():
            if path.suffix in REPORT_SUFFIXES and path.exists():
                edited = path.with_suffix(f".edited-{hash_file(path)[:8]}{path.suffix}")
                path.replace(edited if _was_edited(key, path) else get_stale_path(path))


def _list_built_runs() -> set[str]:
    return {path.parent.name for path in Path("results").glob("*/receipts")}


def _list_report_jobs(scope: str, run: str = "") -> list[JobKey]:
    rules = [rule for rule, spec in RULES.items() if spec.is_report and spec.scope == scope]
    return [JobKey(rule, run=run) for rule in rules]


def rename_stale_reports(cache: Cache) -> None:
    for key in list_job_keys(cache.config):
        has_report = key.spec.is_report and any(path.exists() for path in key.outputs.values())
        if has_report and not cache.is_current(key):
            _rename_reports([key])
    for run in _list_built_runs() - cache.config.runs.keys():
        if cache.is_removed_run_stale(run):
            _rename_reports(_list_report_jobs("run", run))


def rename_all_reports() -> None:
    """Without a valid config, no report can be shown to be current."""
    _rename_reports(_list_report_jobs("all"))
    for run in _list_built_runs():
        _rename_reports(_list_report_jobs("run", run))
