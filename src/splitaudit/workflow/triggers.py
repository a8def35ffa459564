"""Trigger files, which pass the verdict of the receipts to Snakemake as modification times."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from splitaudit.workflow.dag import JobKey
from splitaudit.workflow.lock import STATE_DIRECTORY

# The modification time of a current job's trigger: older than any output.
CURRENT_MTIME = 1.0


def get_trigger_path(key: JobKey) -> Path:
    return STATE_DIRECTORY / "@".join(key.receipt.with_suffix(".trigger").parts)


def set_trigger(key: JobKey, stale: bool) -> None:
    """Make the job's trigger newer than its outputs if `stale`, and otherwise older."""
    path, mtime = get_trigger_path(key), CURRENT_MTIME
    if stale:
        # The file system's clock can be ahead of ours.
        mtimes = [p.stat().st_mtime for p in [*key.outputs.values(), key.receipt] if p.exists()]
        mtime = max([time.time(), *mtimes]) + 0.01
    elif path.exists() and path.stat().st_mtime == CURRENT_MTIME:
        return
    # Only a file's owner may set its time, so a new file replaces the old one.
    replacement = path.with_name(uuid.uuid4().hex)
    # Snakemake compares the contents of small inputs.
    replacement.write_text(replacement.name)
    os.utime(replacement, (mtime, mtime))
    replacement.replace(path)


def reset_future_mtimes(key: JobKey, now: float) -> None:
    """Snakemake rejects an output older than its input, as after unzipping in another time zone."""
    for path in [*key.outputs.values(), key.receipt]:
        with suppress(OSError):
            if path.stat().st_mtime > now:
                os.utime(path, (now, now))
