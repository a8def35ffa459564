"""Where this installation keeps its workflow, and which versions it runs on."""

import re
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; a checkout has it at the top.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parent.parent
DISTRIBUTIONS = {"yaml": "PyYAML", "sklearn": "scikit-learn", "markdown_it": "markdown-it-py"}
SOURCE_SUFFIXES = (".py", ".j2", ".css")
REPORTED = "splitaudit python snakemake numpy scipy pandas pyarrow pandera pint numba sklearn"


@cache
def get_version(library: str) -> str | None:
    if library == "python":
        return sys.version.split()[0]
    try:
        return metadata.version(DISTRIBUTIONS.get(library, library))
    except metadata.PackageNotFoundError:
        return None


def _list_requirements(library: str) -> list[str]:
    """The installed distributions that a library needs, leaving out its extras."""
    lines = metadata.requires(DISTRIBUTIONS.get(library, library)) if get_version(library) else []
    names = [
        re.split(r"[^\w.-]", line)[0]
        for line in lines or []
        if "extra" not in line.partition(";")[2]
    ]
    return [name for name in names if get_version(name)]


def get_versions(*extra_libraries: str) -> dict[str, str | None]:
    """Return the versions of the main libraries, `extra_libraries` and their dependencies."""
    names = list(extra_libraries)
    for name in names:
        names += [needed for needed in _list_requirements(name) if needed not in names]
    return {
        DISTRIBUTIONS.get(name, name): get_version(name) for name in [*REPORTED.split(), *names]
    }


@cache
def list_installed_libraries() -> str:
    """Every installed library with its version, since a user's model may use any of them."""
    return " ".join(
        sorted({p.name for directory in sys.path for p in Path(directory).glob("*.dist-info")})
    )


def list_source_files() -> dict[str, Path]:
    """The workflow and the package, under the names that they have in a checkout."""
    workflow = [
        BUNDLE / "Snakefile",
        *BUNDLE.glob("workflow/**/*.smk"),
        *BUNDLE.glob("profiles/*/*.yaml"),
    ]
    files = {path.relative_to(BUNDLE).as_posix(): path for path in workflow}
    for directory, subdirectories, names in PACKAGE.walk():
        subdirectories[:] = set(subdirectories) - {"bundle", "__pycache__"}
        prefix = Path("src/splitaudit", directory.relative_to(PACKAGE)).as_posix()
        files |= {f"{prefix}/{n}": directory / n for n in names if n.endswith(SOURCE_SUFFIXES)}
    return dict(sorted(files.items()))
