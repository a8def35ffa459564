"""SHA-256 of files and of JSON values."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def get_file_stamp(path: Path) -> tuple[int, ...]:
    """Return metadata that changes on every write: no program can reset the ctime."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _compute_sha256(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_file(path: Path) -> str:
    """Return the SHA-256 of `path`, cached within this process only."""
    return _compute_sha256(path, get_file_stamp(path))
