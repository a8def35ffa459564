"""A fingerprint of the code behind a module, derived from its imports and templates."""

import hashlib
import re
import sys
from functools import cache

from splitaudit.installation import PACKAGE, get_version, list_source_files

IMPORT = re.compile(r"(?m)^ *(?:lazy )?(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))")
TEMPLATE = re.compile(r'"([\w.]+\.(?:j2|css))"')


@cache
def _find_module_files(module: str) -> tuple[str, ...]:
    """Return the source file of `module`, if it has one, as a name within the package."""
    stem = module.removeprefix(f"{PACKAGE.name}.").replace(".", "/")
    return tuple(name for name in (f"{stem}.py", f"{stem}/__init__.py") if name in _list_files())


@cache
def _list_files() -> frozenset[str]:
    return frozenset(name.removeprefix("src/splitaudit/") for name in list_source_files())


@cache
def _read_file(name: str) -> tuple[dict[str, str | None], frozenset[str]]:
    """Return the hash and library versions of the file `name`, and the files that it names."""
    content = (PACKAGE / name).read_bytes()
    fingerprint: dict[str, str | None] = {name: hashlib.sha256(content).hexdigest()}
    text = content.decode()
    files = {f"reporting/templates/{template}" for template in TEMPLATE.findall(text)}
    for imported, parent, members in IMPORT.findall(text) if name.endswith(".py") else []:
        module = imported or parent
        if (top_level := module.split(".")[0]) == PACKAGE.name:
            # The top-level package only re-exports, lazily, and has no file under this name.
            for suffix in ["", *(f".{member}" for member in re.findall(r"\w+", members))]:
                files.update(_find_module_files(module + suffix))
        elif top_level not in sys.stdlib_module_names:
            fingerprint[top_level] = get_version(top_level)
    return fingerprint, frozenset(files)


@cache
def fingerprint_module(module: str) -> dict[str, str | None]:
    """Return the hash of each source file, and the version of each library, that `module` uses."""
    pending = list(_find_module_files(module))
    fingerprint = {name: get_version(name) for name in ("python", "snakemake", "splitaudit")}
    while pending:
        if (name := pending.pop()) not in fingerprint:
            entries, files = _read_file(name)
            fingerprint |= entries
            pending += files
    return fingerprint
