"""`verify`: check every file of an archive or evidence, without unpacking it."""

from pathlib import Path

from splitaudit.holdout.bag import open_verified_bag


def verify_bag(path: Path) -> str:
    """Return a confirmation, or raise RecordError with each changed, missing or added file."""
    with open_verified_bag(path) as bag:
        return f"{path}: all {len(bag.files)} files match their checksums."
