"""The files that a dataset names, and the portable names under which results refer to them."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from splitaudit.config.code import MODEL_DIRECTORY
from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.document import read_yaml, validate_section
from splitaudit.config.manifest import Manifest, PinnedFile
from splitaudit.config.run import RunConfig
from splitaudit.errors import ConfigError, suggest_name


def make_absolute(path: Path | str) -> Path:
    """Without following links, since a link's name is the one that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _get_natural_sort_key(path: str) -> list[str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"([0-9]+)", path)]


def expand_globs(patterns: list[str]) -> list[Path]:
    """The files in order; a glob's matches are sorted with `2` before `10`."""
    paths: list[Path] = []
    for pattern in map(os.path.expanduser, patterns):
        matches = [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH113, PTH207
        # Excel keeps a lock file, `~$name.xlsx`, beside a workbook that is open.
        files = [Path(match) for match in sorted(matches, key=_get_natural_sort_key)]
        files = [path for path in files if path.is_file() and not path.name.startswith("~$")]
        if not files:
            siblings = [str(path) for path in Path(pattern).parent.glob("*") if path.is_file()]
            raise ConfigError(
                f"No file matches `{pattern}`. Paths start from the working directory. "
                + (suggest_name(pattern, sorted(siblings)) if siblings else "")
            )
        paths += files
    return list({make_absolute(path): path for path in paths}.values())


@dataclass(frozen=True)
class DataFiles:
    """`names` covers every file: the tables, the manifest and the source of a derived table."""

    tables: list[Path]
    sealed: list[Path]
    source: Path | None
    manifest: Manifest | None
    pins: dict[Path, PinnedFile]
    names: dict[Path, str]

    def get_name(self, path: Path) -> str:
        return self.names[make_absolute(path)]


def get_table_paths(dataset: DatasetConfig) -> list[Path]:
    return expand_globs(dataset.files + (dataset.test.files if dataset.test else []))


def read_manifest(path: Path) -> Manifest:
    if not path.exists():
        raise ConfigError(f"The manifest {path} does not exist. `splitaudit pin` writes it.")
    return validate_section(Manifest, read_yaml(path), path)


def get_portable_names(paths: list[Path], project: Path) -> list[str]:
    """Return names for absolute `paths` that neither depend on nor reveal where they are kept."""
    root = project
    if not all(path.is_relative_to(project) for path in paths):
        root = Path(os.path.commonpath([path.parent for path in paths]))
    return [path.relative_to(root).as_posix() for path in paths]


def resolve_data_files(dataset: DatasetConfig) -> DataFiles:
    tables = get_table_paths(dataset)
    manifest, source, pins = None, None, {}
    if dataset.manifest:
        manifest, directory = read_manifest(Path(dataset.manifest)), Path(dataset.manifest).parent
        pins = {make_absolute(directory / name): pin for name, pin in manifest.files.items()}
        if (pin := pins.get(make_absolute(tables[0]))) and pin.derived_from:
            source = directory / pin.derived_from
    data = [make_absolute(path) for path in [*tables, source] if path]
    names = dict(zip(data, get_portable_names(data, Path.cwd()), strict=True))
    if dataset.manifest:
        path, root = make_absolute(dataset.manifest), Path.cwd()
        is_inside = all(file.is_relative_to(root) for file in [*data, path])
        names[path] = path.relative_to(root).as_posix() if is_inside else "manifest.yaml"
    sealed = expand_globs(dataset.test.files) if dataset.test else []
    return DataFiles(tables, sealed, source, manifest, pins, names)


def get_table_names(dataset: DatasetConfig, patterns: list[str], key: str) -> list[str]:
    """Return the portable names of the dataset's files that match the `patterns` of `key`."""
    if not patterns:
        return []
    files, paths = resolve_data_files(dataset), expand_globs(patterns)
    for path in paths:
        if make_absolute(path) not in map(make_absolute, files.tables):
            raise ConfigError(f"`{key}` names {path}. List it in the dataset's `files` too.")
    return [files.get_name(path) for path in paths]


def get_portable_config(
    dataset: DatasetConfig, run: RunConfig
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A dataset's and a run's keys, with globs resolved and files under their portable names."""
    files, dataset_settings = resolve_data_files(dataset), dataset.model_dump(exclude_defaults=True)
    dataset_settings["files"] = [files.get_name(path) for path in files.tables]
    if dataset.manifest:
        dataset_settings["manifest"] = files.get_name(Path(dataset.manifest))
    if files.sealed:
        dataset_settings["test"] = {"files": [files.get_name(path) for path in files.sealed]}
    if patterns := dataset.validation_files:
        dataset_settings["validation_files"] = get_table_names(
            dataset, patterns, "validation_files"
        )
    settings = run.dump_settings(lambda path: f"{MODEL_DIRECTORY}/{Path(path).name}")
    if run.given and run.given.files:
        settings["given"] = {"files": get_table_names(dataset, run.given.files, "given")}
    return dataset_settings, settings
