"""Log each evaluation, and find the earlier ones that used the rows of a locked test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Ints
from splitaudit.hashes import hash_json
from splitaudit.holdout import records
from splitaudit.holdout.records import Record
from splitaudit.holdout.row_sample import RowHasher, hash_row_sample
from splitaudit.io.ingest import IngestedTable

HASH_PREFIX = "sha256:"


@dataclass(frozen=True)
class Evaluation:
    """One run's evaluation on some rows of a dataset.

    Attributes:
        dataset_name: The dataset's name in the config.
        run_name: The run's name in the config.
        config: The dataset's settings.
        settings: All that can change the score, as `dataset`, `run` and `seal` (the draw's id).
        table: The dataset's cells.
        file_hashes: The SHA-256 of each data file, by name.
        rows: The indices of the development rows, or of the test rows in a test evaluation.
    """

    dataset_name: str
    run_name: str
    config: DatasetConfig
    settings: Record
    table: IngestedTable
    file_hashes: dict[str, str]
    rows: Ints


def get_evaluation_id(settings: Record, file_hashes: dict[str, str]) -> str:
    return hash_json({"settings": settings, "data": list(file_hashes.values())})


def _hash_given_value(value: Any) -> str:
    return value if str(value).startswith(HASH_PREFIX) else HASH_PREFIX + hash_json(value)


def _hide_given_values(settings: Record) -> Record:
    """The values and file names in `given` can be identities, so records store their hashes."""
    if not (given := settings["run"].get("given")):
        return settings
    hidden = {
        key: list(map(_hash_given_value, given[key]))
        for key in ("validation", "files")
        if key in given
    }
    return settings | {"run": settings["run"] | {"given": given | hidden}}


def _make_common_fields(evaluation: Evaluation) -> Record:
    return {
        "run": evaluation.run_name,
        "settings": _hide_given_values(evaluation.settings),
        "data": list(evaluation.file_hashes.values()),
        "rows": hash_row_sample(evaluation.table, evaluation.config, evaluation.rows),
    }


def log_development_evaluation(evaluation: Evaluation, fields: Record) -> None:
    """Append `evaluation`, with the further `fields`, to `looks` unless it is already there."""
    records.append_unique(
        records.get_record_directory(evaluation.dataset_name, "looks"),
        get_evaluation_id(evaluation.settings, evaluation.file_hashes),
        lambda: _make_common_fields(evaluation) | fields,
    )


class _ExposureSearch:
    """Finds the records of evaluations that used, or may have used, the rows of a test set."""

    def __init__(self, test: Evaluation, former_names: Sequence[str]) -> None:
        self._config, self._former_names = test.config, former_names
        history = records.read_dataset_records(test.dataset_name, "seals")
        self._names = {test.dataset_name, *records.get_latest_field(history, "former", {})}
        test_files = pc.unique(test.table.locations["file"].take(test.rows)).to_pylist()
        self._file_hashes = {test.file_hashes[name] for name in test_files}
        self._hasher = RowHasher(test.table, test.config, test.rows)

    def _is_exposed_by(self, record: Record, dataset_name: str | None) -> bool:
        if dataset_name in self._names or self._file_hashes.intersection(record["data"]):
            return True
        if "rows" in record:
            return self._hasher.overlaps(record["rows"])
        # Before format 3 no rows were recorded. A removed dataset with this label and these
        # features is taken to be the same table.
        stored = record["settings"]["dataset"]
        return (
            dataset_name in self._former_names
            and stored["label"] == self._config.label
            and set(stored["features"]) == set(self._config.features)
        )

    def find_records(self, kind: str) -> list[Record]:
        """Return the distinct matching records of `kind`, oldest first."""
        candidates: list[tuple[Record, str | None]] = [
            (record, name)
            for name in records.list_dataset_names()
            for record in records.read_dataset_records(name, kind)
        ]
        if kind == "looks":
            candidates += [(record, None) for record in records.read_records(records.CHECKS)]
        matches = [record for record, name in candidates if self._is_exposed_by(record, name)]
        return sorted(matches, key=lambda record: record["recorded_at"])


def log_test_evaluation(
    evaluation: Evaluation, fields: Record, checksums: list[float], former_names: Sequence[str]
) -> Record:
    """Append `evaluation` to `openings` unless it repeats one, and return its record.

    Args:
        evaluation: The evaluation on the test rows.
        fields: Its scores, as further fields of the record.
        checksums: Figures that depend on the rows, but not on their order or file format. They
            are rounded, so that another machine's last digit does not make a new evaluation.
        former_names: The datasets that have records but are no longer in the config.
    """
    test_id = evaluation.settings["seal"]
    record_id = hash_json([evaluation.settings, [f"{value:.9g}" for value in checksums]])

    def make_fields() -> Record:
        search, earlier = _ExposureSearch(evaluation, former_names), None
        if openings := search.find_records("openings"):
            first = openings[0].get("earlier") or openings[0]
            if first["id"] != record_id:
                earlier = {key: value for key, value in first.items() if key != "rows"}
                earlier["settings"] = _hide_given_values(first["settings"])
        exposing = [r for r in search.find_records("looks") if r["settings"]["seal"] != test_id]
        history = {"seal": test_id, "earlier": earlier, "exposed": len(exposing)}
        return _make_common_fields(evaluation) | fields | history

    directory = records.get_record_directory(evaluation.dataset_name, "openings")
    return records.append_unique(directory, record_id, make_fields)
