"""A job's log: what it did, which files it wrote, and how long it took or why it failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from splitaudit.errors import describe_error
from splitaudit.workflow.dag import JobKey
lazy from splitaudit.io.artefacts import read_row_count


def _describe_output(path: Path) -> str:
    if path.suffix == ".parquet":
        return f"Wrote {path} (rows: {read_row_count(path):,})."
    return f"Wrote {path} (bytes: {path.stat().st_size:,})."


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@contextmanager
def log_job(key: JobKey) -> Iterator[list[str]]:
    """Log the enclosed job, with any lines that are appended to the yielded list.

    The log exists before any output does, which `ownership.is_owned` relies on.
    """
    subject = f" for run {key.run}" if key.run else key.dataset and f" for dataset {key.dataset}"
    lines, start = [f"{key.spec.progress}{subject}."], time.monotonic()
    key.log.parent.mkdir(parents=True, exist_ok=True)
    _write_lines(key.log, lines)
    try:
        yield lines
    except Exception as error:
        with suppress(OSError):
            _write_lines(key.log, [*lines, f"Failed: {describe_error(error)}"])
        raise
    lines += map(_describe_output, key.outputs.values())
    _write_lines(key.log, [*lines, f"Finished in {time.monotonic() - start:.2f} s."])
