"""Pack one run with its data, source and records, as a bag that a reviewer can rebuild."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from splitaudit.config.code import find_source_files
from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.document import write_yaml
from splitaudit.config.files import (
    DataFiles,
    get_portable_config,
    make_absolute,
    resolve_data_files,
)
from splitaudit.config.run import RunConfig
from splitaudit.holdout import records
from splitaudit.holdout.bag import ARCHIVE_FORMAT, CONFIG_NAME, Payload, write_bag
from splitaudit.installation import get_versions, list_source_files
from splitaudit.reporting.markdown import render_template


@dataclass(frozen=True)
class BuiltRun:
    """A run with the paths of its `artefacts`, by name. Those in `row_free` hold no row."""

    name: str
    config: RunConfig
    dataset_name: str
    dataset: DatasetConfig
    artefacts: Mapping[str, list[Path]]
    row_free: list[Path]

    def get_path(self, artefact: str) -> Path:
        return self.artefacts[artefact][-1]

    @property
    def has_test_evaluation(self) -> bool:
        return "final" in self.artefacts


def make_portable_manifest(files: DataFiles, manifest_path: Path) -> dict[str, Any]:
    """Return the manifest reduced to `files`, under the names that they have in a bag."""
    assert files.manifest
    directory = posixpath.dirname(files.get_name(manifest_path)) or "."

    def get_relative_name(path: Path) -> str:
        return posixpath.relpath(files.get_name(path), directory)

    pins = {
        get_relative_name(path): {"sha256": pin.sha256}
        for path, pin in files.pins.items()
        if path in files.names
    }
    if files.source:
        pins[get_relative_name(files.tables[0])]["derived_from"] = get_relative_name(files.source)
    return files.manifest.model_dump(exclude_defaults=True) | {"files": pins}


def _get_manifest_content(files: DataFiles, path: Path) -> Path | bytes:
    """The original file, with its comments, is used if it lists the same names."""
    assert files.manifest
    portable = make_portable_manifest(files, path)
    is_same = portable["files"].keys() == files.manifest.files.keys()
    return path if is_same else write_yaml(portable).encode()


def make_payload(readme: str, project: Payload) -> Payload:
    """Return the files of `project`, with the source and the library versions that made them."""
    versions = get_versions("jinja2", "matplotlib", "openpyxl", "pydantic", "yaml")
    return {
        "README.md": readme.encode(),
        "versions.json": json.dumps(versions, indent=1).encode(),
        **{posixpath.join("project", name): content for name, content in project.items()},
        **{posixpath.join("source", name): path for name, path in list_source_files().items()},
    }


def write_archive(path: Path, run: BuiltRun, receipts: list[Path]) -> None:
    """Write the archive of `run`, with the `receipts` of its jobs, to `path`."""
    files, (dataset, settings) = (
        resolve_data_files(run.dataset),
        get_portable_config(run.dataset, run.config),
    )
    project: Payload = {name: file for file, name in files.names.items()}
    if run.dataset.manifest:
        manifest_path = make_absolute(run.dataset.manifest)
        project[dataset["manifest"]] = _get_manifest_content(files, manifest_path)
    project |= find_source_files(run.config)
    config = {"datasets": {run.dataset_name: dataset}, "runs": {run.name: settings}}
    project[CONFIG_NAME] = write_yaml(config).encode()
    stored = [*receipts, *(file for paths in run.artefacts.values() for file in paths)]
    for kind in records.DATASET_KINDS:
        directory = records.get_record_directory(run.dataset_name, kind)
        # Reading verifies the checksums, so that no damaged record is archived.
        records.read_records(directory)
        stored += records.list_record_files(directory)
    project |= {file.as_posix(): file for file in sorted(stored)}
    readme = render_template("archive.md.j2", run=run)
    write_bag(path, make_payload(readme, project), ARCHIVE_FORMAT)
