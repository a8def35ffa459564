"""Start the workflow from an installed package."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from splitaudit.errors import SplitauditError
from splitaudit.installation import BUNDLE
from splitaudit.startup import GC_THRESHOLD
from splitaudit.workflow.failures import read_failures

# -P keeps the project directory off the import path, so that no file in it runs as code.
SNAKEMAKE = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(BUNDLE / "Snakefile")]
# Like `-m snakemake`, but Ctrl-C while it loads prints no traceback.
QUIET_START = f"""
try:
    import gc, runpy
    gc.set_threshold({GC_THRESHOLD})
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
except KeyboardInterrupt:
    raise SystemExit(130)
"""
# glibc then reuses the memory of freed arrays, which the kernel would otherwise clear page by page.
MALLOC_SETTINGS = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


def exec_snakemake(arguments: Sequence[str]) -> NoReturn:
    """Replace this process by Snakemake, run with `arguments`."""
    command = [*SNAKEMAKE[:2], "-c", QUIET_START, *SNAKEMAKE[4:], *arguments]
    os.execve(sys.executable, command, MALLOC_SETTINGS | dict(os.environ))


def build_targets(
    targets: Sequence[Path | str],
    project: Path = Path(),
    configfile: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Build `targets` in `project` with a silent Snakemake, and raise the error of a failed job."""
    variables = {**os.environ, **(environment or {})}
    # The user's own profile could send jobs to a cluster, which cannot see a temporary directory.
    variables.pop("SNAKEMAKE_PROFILE", None)
    options = ["--workflow-profile", str(BUNDLE / "profiles" / "default")]
    options += ["--configfile", str(configfile)] if configfile else []
    process = subprocess.run(
        [*SNAKEMAKE, *options, "--", *map(str, targets)],
        cwd=project,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if process.returncode:
        lines = process.stdout.splitlines(keepends=True)
        for failure in read_failures(project):
            # The workflow names its files from the project directory, and the user is elsewhere.
            raise type(failure)(str(failure).replace(" results/", f" {project / 'results'}/"))
        _, separator, cause = "".join(lines).rpartition("splitaudit: ")
        raise SplitauditError(
            cause.strip() if separator else f"The workflow stopped:\n{''.join(lines[-30:])}"
        )
