"""Run a script or notebook once, as Python or Jupyter would, in this process."""

import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

lazy import nbformat
lazy from IPython.core.interactiveshell import InteractiveShell
lazy from traitlets.config import Config

from splitaudit.errors import ConfigError, DataError
from splitaudit.tracing.recording.locations import Location, create_location, is_user_file

SUFFIXES = (".py", ".ipynb")


@dataclass(frozen=True)
class ScriptError:
    """The exception that stopped a script."""

    message: str
    location: Location | None

    @classmethod
    def from_exception(cls, error: BaseException) -> ScriptError | None:
        """Return None for `sys.exit(0)`, which is a normal end."""
        if isinstance(error, SystemExit) and not error.code:
            return None
        frames = traceback.walk_tb(error.__traceback__)
        entries = [(frame.f_code.co_filename, line, 0) for frame, line in frames]
        stack = tuple(entry for entry in reversed(entries) if is_user_file(entry[0]))
        text = str(error).strip().partition("\n")[0]
        message = f"{type(error).__name__}: {text}" if text else type(error).__name__
        return cls(message, create_location(stack) if stack else None)


@contextmanager
def redirect_output(stream: TextIO, descriptor: int) -> Iterator[None]:
    """Send standard output to `stream`, and that of C libraries and children to `descriptor`."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(descriptor, 1)
    try:
        with redirect_stdout(stream):
            yield
    finally:
        # The script may have written to, or closed, the original stream.
        if sys.__stdout__ and not sys.__stdout__.closed:
            sys.__stdout__.flush()
        os.dup2(saved, 1)
        os.close(saved)


def read_cells(path: Path) -> list[str] | None:
    """Return the code cells of a notebook, or None for a script. Refuse other files."""
    if path.suffix.lower() not in SUFFIXES:
        raise ConfigError(
            f"`trace` runs a .py or .ipynb file, not {path.name}. For a table, use `check`."
        )
    if path.suffix.lower() == ".py":
        return None
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)  # type: ignore[no-untyped-call]
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise DataError(f"{path.name} is not a Jupyter notebook: {error}") from None
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        raise DataError(f"{path.name} is a notebook in {language}. `trace` only runs Python.")
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def run_file(path: Path, cells: list[str] | None, arguments: Sequence[str]) -> ScriptError | None:
    """Run the script at `path`, or the notebook's `cells`, and return the error that stopped it.

    A script starts in the current directory, and a notebook in its own.
    """
    # `plt.show()` must not wait for a window to be closed.
    os.environ.setdefault("MPLBACKEND", "Agg")
    saved_arguments, directory = sys.argv, path.resolve().parent
    sys.argv = [str(path), *arguments]
    sys.path.insert(0, str(directory))
    try:
        with chdir(Path.cwd() if cells is None else directory), redirect_stdout(sys.stdout):
            return _run_script(path) if cells is None else _run_cells(cells)
    finally:
        sys.argv = saved_arguments
        # The script's estimators may import its modules later, but those must not hide ours.
        sys.path[:] = [*(entry for entry in sys.path if entry != str(directory)), str(directory)]


def _run_script(path: Path) -> ScriptError | None:
    try:
        runpy.run_path(str(path.absolute()), run_name="__main__")
    except (Exception, SystemExit) as error:
        if not isinstance(error, SystemExit):
            entry = error.__traceback__
            while entry and not is_user_file(entry.tb_frame.f_code.co_filename):
                entry = entry.tb_next
            traceback.print_exception(type(error), error, entry)
        return ScriptError.from_exception(error)
    return None


def _run_cells(cells: list[str]) -> ScriptError | None:
    config = Config(
        {"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "nocolor"}}
    )
    main_module = sys.modules["__main__"]
    shell = InteractiveShell.instance(config=config)
    # `%matplotlib inline` asks for an event loop, which only a front end has.
    shell.enable_gui = lambda gui=None: None  # type: ignore[method-assign]
    try:
        for number, cell in enumerate(cells, 1):
            shell.execution_count = number
            # IPython drops leading blank lines, which would shift the line numbers.
            source = re.sub(r"\A\s*\n(?![\s%])", lambda match: "#\n" * match[0].count("\n"), cell)
            result = shell.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]
            if error := result.error_before_exec or result.error_in_exec:
                if isinstance(error, KeyboardInterrupt):
                    raise error
                return ScriptError.from_exception(error)
        return None
    finally:
        InteractiveShell.clear_instance()
        sys.modules["__main__"] = main_module
