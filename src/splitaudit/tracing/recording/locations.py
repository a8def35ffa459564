"""Positions in the user's code."""

import linecache
import re
import site
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType

LIBRARY_PREFIXES = (
    "<frozen",
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("scripts"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    str(Path(__file__).parents[2]) + "/",
)
# The file name under which IPython compiles the body of `%%time`, without the magic's own line.
TIMED_CELL = "<timed exec>"


@dataclass(frozen=True)
class Location:
    """A line of a file, or of a notebook's `cell`. Both count from 1.

    `stack` holds the file, line and bytecode offset of each user frame. It distinguishes two calls
    in one line, and the calls of a helper function, from the iterations of a loop.
    """

    file: str
    line: int
    cell: int | None = None
    stack: tuple[tuple[str, int, int], ...] = field(default=(), repr=False)

    def read_source(self) -> list[str]:
        """Return all lines of the file or cell."""
        linecache.checkcache(self.file)
        return linecache.getlines(self.file)


@cache
def is_user_file(file: str) -> bool:
    """Whether `file` is no part of Python or of a distribution, in any directory on the path."""
    if file.startswith(LIBRARY_PREFIXES) or file.endswith((".pyx", ".pxi")):
        return False
    path = Path(file).absolute()
    roots = {Path(entry).absolute() for entry in sys.path}.intersection(path.parents)
    return not any(path.relative_to(root).parts[0] in _list_installed(root) for root in roots)


@cache
def _list_installed(directory: Path) -> set[str]:
    """Return the names of the files and directories that an installer put in `directory`."""
    records = (path.read_text("utf-8") for path in directory.glob("*.dist-info/RECORD"))
    return {name for record in records for name in re.findall(r"(?m)^[^/,]+", record)}


def list_user_frames(frame: FrameType | None) -> list[FrameType]:
    """Return the frames of the stack that are outside installed libraries, innermost first."""
    frames = []
    while frame is not None:
        if is_user_file(frame.f_code.co_filename):
            frames.append(frame)
        frame = frame.f_back
    return frames


def create_location(stack: tuple[tuple[str, int, int], ...]) -> Location:
    """Return the location of the first file, line and instruction in `stack`."""
    (file, line, _), *callers = stack or [("<unknown>", 0, 0)]
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and file == TIMED_CELL and callers:
        file, line = callers[0][0], callers[0][1] + line
    label = shell and shell.compile.format_code_name(file)
    cell = int(label[1].removeprefix("In[").removesuffix("]")) if label else None
    return Location(file, line, cell, stack)


def locate_frame(frame: FrameType) -> Location:
    """Return the user's line that is executing `frame`."""
    frames = list_user_frames(frame)
    return create_location(tuple((f.f_code.co_filename, f.f_lineno, f.f_lasti) for f in frames))
