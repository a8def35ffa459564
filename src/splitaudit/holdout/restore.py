"""Unpack a bag's project into an empty directory, ready to be rebuilt. No result is unpacked."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from posixpath import normpath

from pydantic import TypeAdapter

from splitaudit.config.code import MODEL_DIRECTORY
from splitaudit.config.document import read_yaml, write_yaml
from splitaudit.config.files import read_manifest
from splitaudit.config.model import Config
from splitaudit.errors import RecordError
from splitaudit.hashes import hash_file
from splitaudit.holdout import records
from splitaudit.holdout.bag import CONFIG_NAME, PROJECT_PREFIX, Bag
from splitaudit.holdout.masks import PREFIX, Masks, compute_key
from splitaudit.holdout.migrations.positive_class import migrate_positive_class
from splitaudit.holdout.withheld import WITHHELD_NAME, WithheldFile, WithheldFiles, digest_test_set
from splitaudit.io.config_file import validate_config

RESERVED_DIRECTORIES = ("results", ".snakemake")
MAX_LISTED_COUNT = 10


def _prepare_target(project: Path, name: str) -> Path:
    """Return the path of `name` in `project`, unless it is outside or where the workflow writes."""
    parts = PurePosixPath(name).parts
    if not parts or ".." in parts or name.startswith(("/", "~")) or "\0" in name:
        raise RecordError(
            f"The archive names `{name}`, which lies outside it. It cannot be rebuilt."
        )
    if parts[0].lower() in RESERVED_DIRECTORIES:
        raise RecordError(f"The archive keeps data under `{name}`, where the workflow writes.")
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    return project / name


def _unpack_file(bag: Bag, name: str, project: Path) -> Path:
    target = _prepare_target(project, name)
    with bag.open(PROJECT_PREFIX + name) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return target


def _list_record_names(bag: Bag) -> list[str]:
    return [name for name in bag.list_project_files("records") if name.endswith(".json")]


def _list_code_names(bag: Bag, config: Config, run_code: bool) -> list[str]:
    """Return the files of models and scorers, which are unpacked only if `run_code`."""
    names = [source.file for run in config.runs.values() for source in run.sources if source.file]
    if names and not run_code:
        raise RecordError(
            f"The model or scorer in this archive is code, {names[0]}, so nothing was run. If you "
            "trust it, add --run-code."
        )
    return [*names, *bag.list_project_files(MODEL_DIRECTORY)] if names else []


def _list_manifest_names(config: Config) -> list[str]:
    return list(dict.fromkeys(d.manifest for d in config.datasets.values() if d.manifest))


def _list_data_names(config: Config, project: Path) -> list[str]:
    """Return the data files that `config` names, and their sources in the unpacked manifests."""
    names = [name for run in config.runs.values() if run.given for name in run.given.files]
    for dataset in config.datasets.values():
        tables = dataset.files + (dataset.test.files if dataset.test else [])
        names += tables + dataset.validation_files
        if dataset.manifest:
            directory = PurePosixPath(dataset.manifest).parent
            for name, pin in read_manifest(project / dataset.manifest).files.items():
                if pin.derived_from and normpath(directory / name) in map(normpath, tables):
                    names.append(normpath(directory / pin.derived_from))
    return names


def _load_config(bag: Bag, path: Path) -> Config:
    migrate_positive_class(bag, path)
    return validate_config(read_yaml(path), f"the archive's {CONFIG_NAME}")


def restore_archive(bag: Bag, project: Path, run_code: bool) -> Config:
    """Unpack the config, the files that it names, and the records."""
    config = _load_config(bag, _unpack_file(bag, CONFIG_NAME, project))
    code_names = _list_code_names(bag, config, run_code)
    for name in _list_manifest_names(config):
        _unpack_file(bag, name, project)
    for name in [*code_names, *_list_data_names(config, project), *_list_record_names(bag)]:
        _unpack_file(bag, name, project)
    return config


@contextmanager
def _report_unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError, KeyError, TypeError:
        raise RecordError(f"The evidence's {name} is not readable. Ask for a new copy.") from None


def _format_files(files: Sequence[WithheldFile]) -> str:
    lines = [
        f"{'a data file' if entry.file.startswith(PREFIX) else entry.file}, SHA-256 {entry.sha256}"
        for entry in files[:MAX_LISTED_COUNT]
    ]
    if len(files) > MAX_LISTED_COUNT:
        lines.append(f"and {len(files) - MAX_LISTED_COUNT:,} more, in {WITHHELD_NAME}")
    return "".join(f"\n  {line}" for line in lines)


class EvidenceRestorer:
    """Combines `bag` with the withheld files among `data_paths`, which are matched by hash."""

    def __init__(self, bag: Bag, project: Path, data_paths: Sequence[Path]) -> None:
        self._bag, self._project = bag, project
        with _report_unreadable(WITHHELD_NAME):
            content = bag.read(f"data/{WITHHELD_NAME}")
            self._withheld = TypeAdapter(WithheldFiles).validate_json(content)
        paths = (p for path in data_paths for p in (path.rglob("*") if path.is_dir() else [path]))
        self._paths = {hash_file(path): path for path in paths if path.is_file()}
        self._require_data(data_paths)
        self.masks = Masks(compute_key(self._paths[entry.sha256] for entry in self._withheld.data))

    def _find_missing(self, files: Iterable[WithheldFile]) -> list[WithheldFile]:
        return [entry for entry in files if entry.sha256 not in self._paths]

    def _require_data(self, data_paths: Sequence[Path]) -> None:
        required = self._withheld.data + self._withheld.pickles
        if not (missing := self._find_missing(required)):
            return
        optional = [entry for test in self._withheld.seals.values() for entry in test.records]
        expected = {entry.sha256 for entry in required + optional}
        unexpected = [
            f"{path} is none of this evidence's files: its SHA-256 is {hash_file(path)}.\n"
            for path in data_paths
            if path.is_file() and hash_file(path) not in expected
        ]
        also = "also " * (len(data_paths) > len(unexpected))
        raise RecordError(
            "".join(unexpected[:MAX_LISTED_COUNT])
            + f"This evidence holds no data. To rebuild it, {also}give these files after --data, "
            f"byte for byte and under any name:{_format_files(missing)}"
        )

    def _copy_files(self, files: Iterable[WithheldFile]) -> None:
        for entry in files:
            shutil.copyfile(self._paths[entry.sha256], _prepare_target(self._project, entry.file))

    def _unpack_unmasked(self, name: str) -> Path:
        path = _unpack_file(self._bag, name, self._project)
        with _report_unreadable(name):
            path.write_text(write_yaml(self.masks.unmask(read_yaml(path))), encoding="utf-8")
        return path

    def restore_project(self, run_code: bool) -> Config:
        """Restore all but the evaluations, which name a test set that may need redrawing first."""
        config = _load_config(self._bag, self._unpack_unmasked(CONFIG_NAME))
        code_names = _list_code_names(self._bag, config, run_code)
        for name in _list_manifest_names(config):
            self._unpack_unmasked(name)
        with _report_unreadable(WITHHELD_NAME):
            data = [WithheldFile(**self.masks.unmask(vars(e))) for e in self._withheld.data]
        names = {*code_names, *_list_data_names(config, self._project)}
        supplied = {e.file: e for e in data + self._withheld.pickles if e.file in names}
        self._copy_files(supplied.values())
        for name in sorted(names - supplied.keys()):
            _unpack_file(self._bag, name, self._project)
        for test in self._withheld.seals.values():
            if not self._find_missing(test.records):
                self._copy_files(e for e in test.records if e.file.startswith("records/"))
        return config

    def list_datasets_to_redraw(self) -> list[str]:
        """Return the datasets whose `seals` records were not supplied."""
        return [n for n, test in self._withheld.seals.items() if self._find_missing(test.records)]

    def require_same_test_set(self, dataset: str, relations: Path, grouping: Path) -> None:
        """Raise RecordError unless `relations` and `grouping` give the original draw."""
        test = self._withheld.seals[dataset]
        seals = self._project / records.get_record_directory(dataset, "seals")
        if digest_test_set(seals, relations, grouping, self.masks) != test.digest:
            raise RecordError(
                f"The locked test set of `{dataset}` cannot be redrawn from the data alone, as "
                "happens when the rows or `test` have changed since the first draw. Its records "
                "identify rows, so they are not in the evidence. Also give these after --data, "
                f"or their directory:{_format_files(self._find_missing(test.records))}"
            )

    def restore_evaluations(self) -> None:
        for name in _list_record_names(self._bag):
            with _report_unreadable(name):
                stored = json.loads(self._bag.read(PROJECT_PREFIX + name))
                record = self.masks.unmask(stored["record"])
                content = records.serialize_record(record, stored["format"])
            _prepare_target(self._project, name).write_bytes(content)
