"""Pass an error from the job that raised it to the process that reports it."""

import json
import time
from contextlib import suppress
from pathlib import Path

from splitaudit import errors
from splitaudit.workflow.lock import STATE_DIRECTORY

FAILURES_DIRECTORY = STATE_DIRECTORY / "failures"


def write_failure(error: Exception) -> None:
    class_names = [c.__name__ for c in type(error).__mro__ if c.__module__ == errors.__name__]
    with suppress(OSError):
        FAILURES_DIRECTORY.mkdir(exist_ok=True)
        text = json.dumps([(class_names or ["SplitauditError"])[0], errors.describe_error(error)])
        (FAILURES_DIRECTORY / f"{time.time_ns()}.json").write_text(text)


def read_failures(project: Path) -> list[errors.SplitauditError]:
    failures = []
    for path in sorted((project / FAILURES_DIRECTORY).glob("*.json")):
        # A full disk can truncate a file.
        with suppress(ValueError):
            class_name, message = json.loads(path.read_bytes())
            failures.append(getattr(errors, class_name)(message))
    return failures
