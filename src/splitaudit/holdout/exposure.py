"""`check` scores every row, so log its evaluations in each project that may lock those rows."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from splitaudit.config.document import read_yaml
from splitaudit.errors import RecordError, SplitauditError
from splitaudit.holdout import records
from splitaudit.holdout.records import Record
from splitaudit.io.config_file import DEFAULT_PATH


def _has_locked_test(project: Path) -> bool:
    return any(project.glob(f"{records.ROOT}/datasets/*/seals/*.json"))


def _is_project(directory: Path) -> bool:
    """Other Snakemake workflows have a config/config.yaml too, so its keys are checked."""
    try:
        if _has_locked_test(directory):
            return True
        path = directory / DEFAULT_PATH
        document = path.is_file() and read_yaml(path)
    except SplitauditError, OSError:
        return False
    return isinstance(document, dict) and {"datasets", "runs"} <= document.keys()


def _find_projects(files: Iterable[Path]) -> set[Path]:
    """Return the projects around the working directory or `files`.

    A subdirectory counts if it has a locked test set, as the output of an earlier `check` can.
    """
    directories = {Path.cwd(), *(path.resolve().parent for path in files)}
    enclosing = {parent for path in directories for parent in (path, *path.parents)}
    nested = {path.parents[1].resolve() for path in Path().glob(f"*/{records.ROOT}/datasets")}
    return set(filter(_is_project, enclosing)) | set(filter(_has_locked_test, nested))


def log_check(
    make_records: Callable[[], Iterable[Record]],
    files: Iterable[Path] = (),
    output_directory: Path | None = None,
) -> None:
    """Log the evaluations of a `check` in `records/checks` of the projects around it.

    Each of those projects that has a locked test set gets a notice on stderr.

    Args:
        make_records: Returns the evaluations. It is not called if there is no such project.
        files: The data files that `check` read.
        output_directory: The project that `check` wrote, which has its own records.
    """
    excluded = {output_directory.resolve()} if output_directory else set()
    for project in sorted(_find_projects(files) - excluded):
        try:
            for record in make_records():
                records.append_unique(project / records.CHECKS, record["id"], record.copy)
        except OSError as error:
            if _has_locked_test(project):
                raise RecordError(
                    f"The project {project} has a locked test set, and this evaluation cannot be "
                    f"logged in its records: {error.strerror}. Make {project / records.ROOT} "
                    "writable, then run this again."
                ) from None
        if _has_locked_test(project):
            print(
                f"The project {project} has a locked test set. If this table has any of its rows, "
                f"final.md will report this evaluation, which is logged in {records.CHECKS}.",
                file=sys.stderr,
            )


def log_project_check(output_directory: Path, files: Iterable[Path]) -> None:
    """Apply `log_check` to the evaluations that `check` has logged in `output_directory`."""
    directories = sorted(output_directory.glob(f"{records.ROOT}/datasets/*/looks"))
    log_check(
        lambda: [record for path in directories for record in records.read_records(path)],
        files,
        output_directory,
    )
