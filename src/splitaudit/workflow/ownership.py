"""Distinguish the workflow's files under `results/` from a user's files of the same names."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from splitaudit.errors import ConfigError
from splitaudit.workflow.dag import RULES, JobKey


def get_stale_path(path: Path) -> Path:
    return path.with_suffix(f".stale{path.suffix}")


def is_owned(key: JobKey, project: Path = Path()) -> bool:
    """Return whether the job has ever started in `project`, so that its outputs are ours."""
    receipt = project / key.receipt
    return receipt.exists() or (receipt.parent.is_dir() and (project / key.log).exists())


def refuse_foreign_outputs(keys: Iterable[JobKey], project: Path = Path()) -> None:
    """Raise ConfigError if one of the jobs `keys` would replace a file that we did not write."""
    for key in keys:
        if is_owned(key, project):
            continue
        paths = [*key.outputs.values(), key.log]
        if not (project / key.receipt.parent).is_dir():
            # A stale report outlives its job's receipt and log, but not their directory.
            paths += map(get_stale_path, key.outputs.values())
        for path in paths:
            if os.path.lexists(project / path):
                raise ConfigError(
                    f"The workflow would replace {project / path}, which it did not write, so "
                    "nothing was written. Move that file, or choose another name or directory."
                )


def refuse_foreign_results(project: Path, datasets: Collection[str], runs: Collection[str]) -> None:
    """Apply `refuse_foreign_outputs` to every job of a project with these `datasets` and `runs`."""
    names = {"dataset": datasets, "run": runs, "all": [""]}
    keys = (JobKey(rule, name, name) for rule, spec in RULES.items() for name in names[spec.scope])
    refuse_foreign_outputs(keys, project)
