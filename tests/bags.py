"""Helpers for the tests of archives and evidence."""

import io
import re
import zipfile
from contextlib import chdir
from unittest.mock import patch

import pandas as pd

from splitaudit.commands import reproduce
from splitaudit.holdout.bag import ARCHIVE_FORMAT, write_bag
from splitaudit.io.config_file import load_config
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.direct import build_job

EQUAL = "equal by value; so are the reports."
# Planted in identities, file names, patterns, classes and cells; then a missing code, a constant,
# and the only value of a column.
MARKERS = ["zqx", "99999", "7331", "4862"]


def read_zip(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def write_zip(files, path):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


def edit_bag(source, path, edits, version=ARCHIVE_FORMAT):
    """Apply `edits`, functions of a file's content by its name, and write matching checksums."""
    payload = {n[len("data/") :]: c for n, c in read_zip(source).items() if n.startswith("data/")}
    write_bag(path, payload | {n: edit(payload.get(n)) for n, edit in edits.items()}, version)
    return path


def read_all_text(path):
    """Return every name, byte and table value in the bag, but for the package's source."""
    files = {n: c for n, c in read_zip(path).items() if not n.startswith("data/source/")}
    tables = [pd.read_parquet(io.BytesIO(c)) for n, c in files.items() if n.endswith(".parquet")]
    text = b"\n".join([*map(str.encode, files), *files.values()]).decode("latin-1").lower()
    text += "".join(table.to_csv() for table in tables).lower()
    # Hashes and masks contain any few characters by chance.
    return re.sub(r"[0-9a-f]{32,}|masked-[\w=…-]+", "", text)


def find_markers(path):
    text = read_all_text(path)
    return [m for m in MARKERS if re.search(rf"(?<![\d.]){m}(?!\d)" if m.isdigit() else m, text)]


def _build_in_process(keys, project):
    with chdir(project):
        for key in keys:
            build_job(Cache(load_config()), key)


def reproduce_in_process(path, run_code=False, data=(), lines=None):
    """Return the output of `reproduce`, run without Snakemake. It is appended to `lines`."""
    lines = [] if lines is None else lines
    with patch.object(reproduce, "_build_jobs", _build_in_process):
        lines.extend(reproduce.reproduce_bag(path, run_code, data))
    return lines
