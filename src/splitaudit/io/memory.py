"""Bytes as a file for Arrow's readers."""

import pyarrow as pa


def make_arrow_file(data: bytes) -> pa.NativeFile:
    """Return a file over a copy of `data` in Arrow's memory.

    Arrow's threads release a file shortly after the read has returned. Releasing Python's bytes
    needs the interpreter, and would abort a process that is already exiting.
    """
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return pa.BufferReader(copy)  # noqa: TID251
