"""`init` and `pin`: the files of a project."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from splitaudit.commands.ledger import write_atomically
from splitaudit.config.document import TextLoader, read_yaml, write_yaml
from splitaudit.config.files import get_table_paths, make_absolute, read_manifest
from splitaudit.config.model import Config
from splitaudit.errors import ConfigError
from splitaudit.hashes import hash_file
from splitaudit.installation import BUNDLE
from splitaudit.io.config_file import DEFAULT_PATH
from splitaudit.workflow.ownership import refuse_foreign_results

SNAKEFILE = '''"""Runs the installed splitaudit workflow on this directory."""

from splitaudit.installation import BUNDLE


include: BUNDLE / "Snakefile"


rule everything:
    input:
        rules.all.input,
    default_target: True
'''


def _list_bundled_files(*directories: str) -> list[Path]:
    paths = (path for directory in directories for path in sorted((BUNDLE / directory).rglob("*")))
    return [path.relative_to(BUNDLE) for path in paths if path.is_file() and path.suffix != ".pyc"]


def _copy_missing_files(names: Iterable[Path], directory: Path) -> None:
    for name in names:
        if not os.path.lexists(directory / name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(BUNDLE / name, directory / name)


def add_workflow(directory: Path) -> None:
    """Add the files that a plain `snakemake` needs in `directory`. Existing files are kept."""
    _copy_missing_files(_list_bundled_files("profiles"), directory)
    for name, text in (("Snakefile", SNAKEFILE), (".gitattributes", "data/** -text\n")):
        if not os.path.lexists(directory / name):
            (directory / name).write_text(text)


def init_project(directory: Path) -> None:
    """Write the example config and data, and the workflow's files, to `directory`."""
    names = _list_bundled_files("config", "data")
    for name in names:
        if (directory / name).exists() and hash_file(directory / name) != hash_file(BUNDLE / name):
            raise ConfigError(
                f"{directory / name} exists, so nothing was written. Choose another directory."
            )
    examples = read_yaml(BUNDLE / DEFAULT_PATH)
    refuse_foreign_results(directory, examples["datasets"], examples["runs"])
    _copy_missing_files(names, directory)
    add_workflow(directory)


def _replace_pin(text: str, name: str, old: str | None, new: str) -> str:
    if old:
        return text.replace(old, new, 1)
    line = write_yaml({name: {"sha256": new}}).replace("\n", " ").strip()
    return re.sub(r"(?m)^files: *\n( +)", lambda m: f"{m[0]}{line}\n{m[1]}", text)


def update_manifest_text(manifest: Path, text: str, tables: list[Path]) -> tuple[str, list[str]]:
    """Return `text`, which may be empty, with the hashes of `tables`, and a message for each."""
    pins = read_manifest(manifest).files if text else {}
    document, messages = read_yaml(manifest) if text else {}, []
    names = {make_absolute(manifest.parent / name): name for name in pins}
    requested = [
        names.get(make_absolute(p)) or Path(os.path.relpath(p, manifest.parent)).as_posix()
        for p in tables
    ]
    requested += [
        source for name in requested if name in pins and (source := pins[name].derived_from)
    ]
    entries = document["files"] = document.get("files") or {}
    for name in dict.fromkeys(requested):
        old = pins[name].sha256 if name in pins else None
        new = hash_file(make_absolute(manifest.parent / name))
        if old != new:
            entry = entries.get(name, {})
            entries[name] = entry | {"sha256": new} if isinstance(entry, dict) else new
            text = _replace_pin(text, name, old, new)
        change = "unchanged" if old == new else f"{old} -> {new}" if old else new
        messages.append(f"{manifest}: {name} {change}")
    if yaml.load(text, TextLoader) != document:
        # Editing the text did not give the document, so serialize it again, below its comments.
        comments = re.findall(r"(?m)(?:^| )(#.*)$", text)
        text = "".join(f"{comment}\n" for comment in comments) + write_yaml(document)
    return text, messages


def pin_files(manifest: Path, tables: list[Path]) -> Iterator[str]:
    """Write the tables' hashes, keeping the manifest's other lines, and say what changed."""
    old = manifest.read_text("utf-8") if manifest.exists() else ""
    text, messages = update_manifest_text(manifest, old, tables)
    write_atomically(manifest, text.encode())
    yield from messages


def pin_datasets(config: Config) -> Iterator[str]:
    """Pin the files of each dataset that has a manifest, and yield a message for each."""
    if not any(dataset.manifest for dataset in config.datasets.values()):
        raise ConfigError("No dataset names a manifest. Add `manifest: data/manifest.yaml` to one.")
    for name, dataset in config.datasets.items():
        if dataset.manifest:
            yield from pin_files(Path(dataset.manifest), get_table_paths(dataset))
        else:
            yield f"{name} names no `manifest`, so it stays unpinned."
