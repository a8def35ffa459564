"""The files that we wrote in a user's directory, so that we replace those and no others."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from splitaudit.errors import ConfigError, RecordError
from splitaudit.hashes import hash_file

MANIFEST_NAME, FORMAT = ".splitaudit-files.json", 1
# The bytes themselves, or a file to copy.
Content = bytes | Path


def _hash_content(content: Content) -> str:
    return hash_file(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()


def write_atomically(path: Path, content: Content) -> None:
    """Write `content` to a temporary file, and rename that to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if isinstance(content, Path):
            shutil.copyfile(content, partial)
        else:
            partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class GeneratedFileManifest:
    """A file in `directory` is ours while it holds the bytes that we wrote."""

    def __init__(self, directory: Path) -> None:
        self.directory, path = directory, directory / MANIFEST_NAME
        self.hashes: dict[str, list[str]] = {}
        if path.exists():
            try:
                stored = json.loads(path.read_bytes())
                self.hashes = dict(stored["files"]) if stored["format"] == FORMAT else {}
            except ValueError, KeyError, TypeError:
                raise RecordError(f"{path} is damaged. Delete it, and run this again.") from None

    def may_write(self, name: str, content: Content) -> bool:
        """Return whether the file `name` is absent, is ours, or already has `content`."""
        path = self.directory / name
        if not os.path.lexists(path):
            return True
        return path.is_file() and hash_file(path) in [
            _hash_content(content),
            *self.hashes.get(name, []),
        ]

    def refuse_foreign(self, files: Mapping[str, Content]) -> None:
        for name, content in files.items():
            if not self.may_write(name, content):
                raise ConfigError(
                    f"{self.directory / name} is not a file that splitaudit wrote, or has changed "
                    "since, so nothing was written. Move it, or choose another --out."
                )

    def _save(self, hashes: Iterable[tuple[str, list[str]]]) -> None:
        self.hashes.update(hashes)
        text = json.dumps({"format": FORMAT, "files": self.hashes}, indent=1) + "\n"
        write_atomically(self.directory / MANIFEST_NAME, text.encode())

    def write(self, files: Mapping[str, Content]) -> None:
        """Write the files in order. Call `refuse_foreign` first.

        A file that has its content already is left alone, and so does not become ours.
        """
        new = {name: _hash_content(content) for name, content in files.items()}
        for name in files:
            if (self.directory / name).exists() and hash_file(self.directory / name) == new[name]:
                del new[name]
        # Both versions are listed meanwhile, so that a kill leaves no file of ours unlisted.
        self._save([(name, [*self.hashes.get(name, []), new[name]]) for name in new])
        for name in new:
            write_atomically(self.directory / name, files[name])
        self._save((name, [new[name]]) for name in new)
