"""Append-only storage for what cannot be rebuilt: numbered, checksummed JSON files."""

import fcntl
import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from splitaudit.errors import RecordError
from splitaudit.hashes import hash_json

FORMAT = 3
ROOT = Path("records")
ASSESSMENTS, CHECKS = ROOT / "assessments", ROOT / "checks"
# The directories of a dataset: logged evaluations, locked test sets and test evaluations.
DATASET_KINDS = ("looks", "seals", "openings")
Record = dict[str, Any]


def get_record_directory(dataset: str, kind: str) -> Path:
    """Return the directory of the records of `dataset`, for a `kind` in `DATASET_KINDS`."""
    return ROOT / "datasets" / dataset / kind


def _get_marker_directory(directory: Path) -> Path:
    """Each record has an empty marker file here, so that a deleted `directory` is detected."""
    is_dataset = directory.parent.parent.name == "datasets"
    root = directory.parents[2] if is_dataset else directory.parent
    return root / "written" / directory.relative_to(root)


def list_dataset_names() -> list[str]:
    """Return the datasets that have records, or had them."""
    directories = [*ROOT.glob("datasets/*/"), *ROOT.glob("written/datasets/*/")]
    return sorted({directory.name for directory in directories})


def make_damage_error(path: Path, cause: str) -> RecordError:
    return RecordError(
        f"The record {path} is damaged: {cause}. Restore it from version control, a backup or "
        "an archive. Nothing was skipped or overwritten."
    )


def list_record_files(directory: Path) -> list[Path]:
    """Return the records in `directory`, in order. Raise RecordError if one is missing."""
    digits = "[0-9]" * 6
    existing = [*_get_marker_directory(directory).glob(digits), *directory.glob(f"{digits}.json")]
    count = max((int(path.stem) for path in existing), default=0)
    paths = [directory / f"{number:06}.json" for number in range(1, count + 1)]
    for path in paths:
        if not path.exists():
            raise make_damage_error(path, "it was written, and is now missing")
    return paths


def _read_record(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        version, record = stored["format"], stored["record"]
        if version not in range(1, FORMAT + 1):
            cause = f"it has format {version}, and this release reads up to format {FORMAT}"
        elif hash_json(record) != stored["sha256"]:
            cause = "its checksum does not match"
        else:
            return dict(record)
    except ValueError, KeyError, TypeError:
        cause = "it is not a complete record"
    except OSError as error:
        cause = str(error.strerror)
    raise make_damage_error(path, cause)


def read_records(directory: Path) -> list[Record]:
    return [_read_record(path) for path in list_record_files(directory)]


def read_dataset_records(dataset: str, kind: str) -> list[Record]:
    return read_records(get_record_directory(dataset, kind))


def serialize_record(record: Record, version: int = FORMAT) -> bytes:
    """Return the file content for `record` in format `version`, with its checksum."""
    stored = {"format": version, "sha256": hash_json(record), "record": record}
    return json.dumps(stored, indent=1).encode()


def get_latest_field(history: list[Record], field: str, default: Any) -> Any:
    """Return `field` of the last record in `history` that has it, or else `default`."""
    return next((record[field] for record in reversed(history) if field in record), default)


def _write_marker(directory: Path, count: int) -> None:
    """Call this after writing the record, so that a kill in between is not reported as a loss."""
    if count and not (marker := _get_marker_directory(directory) / f"{count:06}").exists():
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


def append_record(
    directory: Path, make_record: Callable[[list[Record]], Record | None]
) -> list[Record]:
    """Append the result of `make_record`, unless it is None, and return all records.

    `make_record` receives the existing records, and runs under an exclusive file lock.
    """
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        history = read_records(directory)
        if (record := make_record(history)) is not None:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            history = [*history, json.loads(json.dumps({**record, "recorded_at": now}))]
            partial = directory / ".partial"
            with partial.open("wb") as file:
                file.write(serialize_record(history[-1]))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(directory / f"{len(history):06}.json")
        _write_marker(directory, len(history))
        return history


def append_unique(directory: Path, record_id: Any, make_fields: Callable[[], Record]) -> Record:
    """Return the record whose `id` is `record_id`. If it is new, `make_fields` gives the rest."""

    def make_record(history: list[Record]) -> Record | None:
        exists = any(record["id"] == record_id for record in history)
        return None if exists else {"id": record_id, **make_fields()}

    return next(r for r in append_record(directory, make_record) if r["id"] == record_id)


def get_headline(evaluation: Record) -> Record:
    """Return a test evaluation's main score. Format 1 stored only accuracy."""
    if "headline" in evaluation:
        return dict(evaluation["headline"])
    model = evaluation["model"] or {"name": "nearest", **evaluation["accuracy"]}
    baseline = evaluation["baseline"]
    return {**model, "model": model["name"], "metric": "accuracy", "baseline": baseline}
