"""Keep a model's output, warnings and worker processes from disturbing the caller."""

import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

from splitaudit.startup import defer_library_imports

STDOUT_DESCRIPTOR, STDERR_DESCRIPTOR = 1, 2
PARENT_POLL_SECONDS = 0.2
# Warnings count as repeats if they agree in this many characters, digits aside.
WARNING_PREFIX_LENGTH = 60

# Fits in one process run one at a time. Standard output, the warning filters and the random
# number generator of liblinear and libsvm are all global, and Snakemake runs jobs in threads.
FIT_LOCK = threading.RLock()

RecordedWarning = tuple[type[Warning], str]
_reported_warnings: set[tuple[str, type[Warning], str]] = set()


@contextmanager
def redirect_output_to_stderr() -> Iterator[None]:
    """Send what Python and compiled code print to standard error. The caller holds FIT_LOCK."""
    sys.stdout.flush()
    saved_descriptor = os.dup(STDOUT_DESCRIPTOR)
    os.dup2(STDERR_DESCRIPTOR, STDOUT_DESCRIPTOR)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved_descriptor, STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)


def preserve_warning_filters() -> warnings.catch_warnings[None]:
    """Restore the warning filters on exit.

    scikit-learn resets them in each worker thread. A race can leave them empty, and every later
    call of its `delayed` then warns.
    """
    return warnings.catch_warnings()


@contextmanager
def record_warnings() -> Iterator[list[RecordedWarning]]:
    """Collect the distinct warnings that pass the filters, in a form that can be pickled."""
    recorded: list[RecordedWarning] = []
    with warnings.catch_warnings(record=True) as caught:
        yield recorded
    for category, message in dict.fromkeys((w.category, str(w.message)) for w in caught):
        is_importable = category.__module__.startswith(("builtins", "sklearn."))
        recorded.append((category if is_importable else UserWarning, message))


def report_warnings_once(model_key: str, recorded: Iterable[RecordedWarning]) -> None:
    """Issue each warning that the model `model_key` has not yet issued in this process."""
    for category, message in recorded:
        key = model_key, category, re.sub(r"\d+", "", message)[:WARNING_PREFIX_LENGTH]
        if key not in _reported_warnings:
            _reported_warnings.add(key)
            with FIT_LOCK:
                warnings.warn_explicit(message, category, "model", 0)


def exit_with_parent(parent_pid: int) -> None:
    """Initialize a worker so that it exits when its parent does, even in the middle of a fit."""
    defer_library_imports()

    def wait_for_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()
