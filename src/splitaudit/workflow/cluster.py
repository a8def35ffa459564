"""What changes when jobs run on other machines."""

import re
import shlex
import sys
from typing import Any

CORES_OPTION = re.compile(r"--cores(=.*)?|-c(\d*|all)")


def is_on_cluster(workflow: Any) -> bool:
    """Return whether this process submits jobs, or is one."""
    return bool(not workflow.local_exec or workflow.remote_exec)


def lift_core_limit(workflow: Any) -> None:
    """Let submitted jobs have more threads than this machine has cores.

    The default profile says `cores: all`, which outranks a cluster's profile, and which Snakemake
    counts here and then imposes on every job. A `--cores` on the command line still holds.
    """
    if not workflow.local_exec and not any(map(CORES_OPTION.fullmatch, sys.argv)):
        workflow.resource_settings.cores = workflow.global_resources["_cores"] = None


def quote_python_path() -> None:
    """Snakemake writes Python's path into job scripts unquoted, so a space would split it."""
    from snakemake_interface_executor_plugins.executors import remote  # type: ignore[import-untyped]

    get_unquoted_path = remote.RemoteExecutor.get_python_executable

    def get_quoted_path(executor: Any) -> str:
        path: str = get_unquoted_path(executor)
        return shlex.quote(path) if path == sys.executable else path

    remote.RemoteExecutor.get_python_executable = get_quoted_path
