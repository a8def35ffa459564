"""Immutable copies of a script's arrays, kept in bounded memory."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

lazy from sklearn.utils import _safe_indexing

# Beyond this size, snapshots go to an anonymous temporary file, which takes twice the time.
MAX_MEMORY_BYTES = 512 * 2**20
# Recording stops at this size of the file, so that a long run cannot fill the disk.
MAX_FILE_BYTES = 4 * 2**30
# Hashing a large array takes longer than a quick fit. So only a sample of its bytes is hashed, and
# the latest values with that hash are compared in full.
SAMPLE_BYTES, MAX_COMPARISON_COUNT, CHUNK_BYTES = 1024, 4, 2**20


class RecordingLimitError(Exception):
    """The recording has reached one of its size limits."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A stored value, or the rows of it that the snapshot `row_indices` selects."""

    store: SnapshotStore
    read: Callable[[], Any]
    row_indices: Snapshot | None = None

    def load(self) -> Any:
        """Return a new copy of the value."""
        value = self.read()
        if self.row_indices is None:
            return value
        rows = value.tocsr() if hasattr(value, "tocsr") else value
        return _safe_indexing(rows, self.row_indices.load())

    def select_rows(self, row_indices: Snapshot) -> Snapshot:
        """Return a view of some rows of a whole snapshot, which takes no storage."""
        return replace(self, row_indices=row_indices)


def _has_equal_bits(first: Any, second: Any) -> bool:
    """Compare numeric arrays as integers, for which NaN equals itself."""
    if (first.shape, first.dtype) != (second.shape, second.dtype) or first.dtype.kind not in "biuf":
        return False
    return bool((first.view(f"u{first.itemsize}") == second.view(f"u{first.itemsize}")).all())


class SnapshotStore:
    """Copies in memory, and then pickles in a private temporary file, which equal values share.

    The buffers of arrays are written beside their pickle, which saves a copy of each.
    """

    def __init__(self) -> None:
        self._free_bytes = MAX_MEMORY_BYTES
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._copies: dict[int, tuple[Any, Snapshot]] = {}
        self._entries: dict[int, list[tuple[int, Snapshot]]] = {}

    def add(self, value: Any) -> Snapshot:
        """Store `value` as it is now. Raise `RecordingLimitError` at `MAX_FILE_BYTES`."""
        numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
        if numpy and type(value) is numpy.ndarray:
            copy, snapshot = self._copies.get(id(value), (None, None))
            if snapshot and _has_equal_bits(value, copy):
                return snapshot
            if self._reserve(value.nbytes):
                snapshot = Snapshot(self, partial((copy := value.copy("K")).copy, "K"))
                self._copies[id(value)] = copy, snapshot
                return snapshot
        is_frame = pandas and type(value) in (pandas.DataFrame, pandas.Series)
        if is_frame and self._reserve(8 * (value.size + len(value))):
            # pandas copies on write, so the cells are only copied if the script changes them.
            return Snapshot(self, value.copy(deep=False).copy)
        return self._write(value)

    def close(self) -> None:
        self._file.close()

    def _reserve(self, size: int) -> bool:
        has_space = size <= self._free_bytes
        self._free_bytes -= size * has_space
        return has_space

    def _write(self, value: Any) -> Snapshot:
        buffers: list[pickle.PickleBuffer] = []
        content = pickle.dumps(value, 5, buffer_callback=buffers.append)
        parts = [memoryview(content), *(buffer.raw() for buffer in buffers)]
        sample = tuple((len(p), bytes(p[:: len(p) // SAMPLE_BYTES | 1])) for p in parts)
        entries = self._entries.setdefault(hash(sample), [])
        for offset, snapshot in entries[-MAX_COMPARISON_COUNT:]:
            if self._has_content(offset, parts):
                return snapshot
        offset, sizes = self._file.seek(0, os.SEEK_END), [len(part) for part in parts]
        if offset + sum(sizes) > MAX_FILE_BYTES:
            raise RecordingLimitError(f"{MAX_FILE_BYTES / 2**30:g} GiB of distinct arrays")
        self._file.writelines(parts)
        entries.append((offset, snapshot := Snapshot(self, partial(self._read, offset, sizes))))
        return snapshot

    def _read(self, offset: int, sizes: list[int]) -> Any:
        self._file.seek(offset)
        content, *buffers = parts = [bytearray(size) for size in sizes]
        for part in parts:
            self._file.readinto(part)
        return pickle.loads(content, buffers=buffers)

    def _has_content(self, offset: int, parts: list[memoryview]) -> bool:
        self._file.seek(offset)
        chunks = (p[i : i + CHUNK_BYTES] for p in parts for i in range(0, len(p), CHUNK_BYTES))
        return all(self._file.read(len(chunk)) == bytes(chunk) for chunk in chunks)
