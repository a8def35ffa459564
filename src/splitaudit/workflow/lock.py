"""One file lock for each project. The system releases it when its holder dies."""

import fcntl
from pathlib import Path
from typing import BinaryIO

from splitaudit.errors import SplitauditError

STATE_DIRECTORY = Path(".snakemake/splitaudit")


def take_lock(project: Path, shared: bool = False) -> BinaryIO:
    """Lock `project` until the returned file is closed.

    A `shared` lock is for readers, and needs no write permission on an existing lock file.
    """
    (project / STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    path = project / STATE_DIRECTORY / "lock"
    if shared and not path.exists():
        path.touch()
    file = path.open("rb") if shared else path.open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise SplitauditError(
            f"Another run is working in this directory ({project}). Wait for it to finish, "
            "then run this again."
        ) from None
    return file
