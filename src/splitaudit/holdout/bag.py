"""BagIt bags in zip files, written and checked as streams, without unpacking anything."""

import hashlib
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, cast

from splitaudit.errors import RecordError

# `Splitaudit-Format`: 1 is a run with its data. 2 and 3 are runs without any row; 3 also leaves
# out the features' statistics and masks rare classes, and is read in the same way as 2.
ARCHIVE_FORMAT, EVIDENCE_FORMAT = 1, 3
PROJECT_PREFIX, CONFIG_NAME = "data/project/", "config/config.yaml"
# The content of each file by name: its bytes, or a file to copy.
Payload = dict[str, Path | bytes]
MANIFEST, TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"
ENTRY = re.compile(r"([0-9a-f]{64})  ([^\0-\x1f]+)\n")
MAX_BYTES, MAX_TAG_BYTES = 64 << 30, 16 << 20
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    OSError,
)


def _add_file(archive: zipfile.ZipFile, name: str, content: Path | bytes) -> tuple[str, int]:
    """Return the file's manifest line and size. Its date is fixed, for reproducible bytes."""
    info, checksum = zipfile.ZipInfo(name), hashlib.sha256()
    info.external_attr = 0o644 << 16
    info.file_size = len(content) if isinstance(content, bytes) else content.stat().st_size
    # Deflating a large table of measurements takes longer than the whole run.
    info.compress_type = zipfile.ZIP_DEFLATED if info.file_size < 4 << 20 else zipfile.ZIP_STORED
    source: IO[bytes] = BytesIO(content) if isinstance(content, bytes) else content.open("rb")
    with source, archive.open(info, "w") as target:
        while chunk := source.read(1 << 20):
            checksum.update(chunk)
            target.write(chunk)
    return f"{checksum.hexdigest()}  {name}\n", info.file_size


def write_bag(path: Path, payload: Payload, version: int) -> None:
    """Write `payload` to the zip file `path`, as a bag of format `version`."""
    with zipfile.ZipFile(path, "w") as archive:
        lines, sizes = zip(
            *(_add_file(archive, f"data/{name}", c) for name, c in payload.items()), strict=True
        )
        tags = {
            "bagit.txt": "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            "bag-info.txt": f"Payload-Oxum: {sum(sizes)}.{len(sizes)}\n"
            f"Splitaudit-Format: {version}\n",
            MANIFEST: "".join(lines),
        }
        listed = [_add_file(archive, name, text.encode())[0] for name, text in tags.items()]
        _add_file(archive, TAG_MANIFEST, "".join(listed).encode())


class Bag:
    """Names are relative to the bag, which may lie in one directory of a repacked zip."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        files = [info for info in archive.infolist() if not info.is_dir()]
        roots = {info.filename.partition("/")[0] for info in files}
        start = len(roots.pop()) + 1 if len(roots) == 1 else 0
        self._repeated_names = [
            name for name, count in Counter(i.filename[start:] for i in files).items() if count > 1
        ]
        self.files = {info.filename[start:]: info for info in files}

    def open(self, name: str) -> IO[bytes]:
        if name not in self.files:
            raise RecordError(f"The archive lacks {name}, so it cannot be rebuilt.")
        return self.archive.open(self.files[name])

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read(MAX_TAG_BYTES)

    def list_project_files(self, directory: str) -> list[str]:
        """Return the files under the project's `directory`, relative to the project."""
        prefix = f"{PROJECT_PREFIX}{directory}/"
        return [name.removeprefix(PROJECT_PREFIX) for name in self.files if name.startswith(prefix)]

    def read_project_file(self, name: str) -> bytes | None:
        if PROJECT_PREFIX + name not in self.files:
            return None
        with self.open(PROJECT_PREFIX + name) as file:
            return file.read()

    def _hash_member(self, name: str) -> str | None:
        try:
            with self.open(name) as file:
                return hashlib.file_digest(cast(BytesIO, file), "sha256").hexdigest()
        except ZIP_ERRORS:
            return None

    def _read_manifest(self, manifest: str, faults: list[str]) -> dict[str, str]:
        if manifest not in self.files or not self._hash_member(manifest):
            faults.append(f"{'changed' if manifest in self.files else 'missing'}: {manifest}")
            return {}
        text = self.read(manifest).decode(errors="replace")
        if ENTRY.sub("", text):
            faults.append(f"changed: {manifest}")
        return {name: checksum for checksum, name in ENTRY.findall(text)}

    def list_faults(self) -> list[str]:
        """Return one line for each changed, missing or added file."""
        faults = [f"added: a second {name}" for name in self._repeated_names]
        for manifest in (TAG_MANIFEST, MANIFEST):
            listed = self._read_manifest(manifest, faults)
            for name, checksum in listed.items():
                if name not in self.files:
                    faults.append(f"missing: {name} (listed in {manifest})")
                elif self._hash_member(name) != checksum:
                    faults.append(f"changed: {name} (does not match {manifest})")
            covered = [
                n
                for n in self.files
                if n.startswith("data/") == (manifest == MANIFEST) and n != TAG_MANIFEST
            ]
            faults += [
                f"added: {name} (not in {manifest})"
                for name in covered
                if listed and name not in listed
            ]
            faults += [f"changed: {manifest}"] * (manifest in self.files and not listed)
        return list(dict.fromkeys(faults))

    def read_format(self) -> int:
        match = re.search(rb"^Splitaudit-Format: (\d+)$", self.read("bag-info.txt"), re.MULTILINE)
        if not match or int(match[1]) not in range(ARCHIVE_FORMAT, EVIDENCE_FORMAT + 1):
            cause = (
                f"has format {int(match[1])}; upgrade splitaudit to open it"
                if match
                else "is a bag, but not one of splitaudit's"
            )
            raise RecordError(f"This archive {cause}.")
        return int(match[1])


@contextmanager
def open_verified_bag(path: Path) -> Iterator[Bag]:
    """Open the bag at `path`. Raise RecordError unless it is intact and has a known format."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except ZIP_ERRORS:
            raise RecordError(
                f"{path} is not a complete zip file: it is truncated or damaged. Fetch it again."
            ) from None
        size = sum(info.file_size for info in archive.infolist())
        if size > min(MAX_BYTES, max(256 << 20, 500 * path.stat().st_size)):
            raise RecordError(
                f"{path} claims to unpack to {size:,} bytes, which no archive of its size does."
            )
        bag = Bag(archive)
        if faults := bag.list_faults():
            raise RecordError("\n  ".join([f"{path} is not the archive that was made:", *faults]))
        bag.read_format()
        yield bag
