"""A dataset's profile as artefacts, and back."""

from typing import Any

import numpy as np
from markupsafe import Markup

from splitaudit.audit.profile import DatasetProfile
from splitaudit.detection.neighbor_pairs import NeighborPairs
from splitaudit.detection.partitions import Partition
from splitaudit.detection.shift import Shift
from splitaudit.detection.traces import (
    ClassImputation,
    Encoding,
    Oversampling,
    PreprocessingStep,
    Traces,
)
from splitaudit.workflow.steps.job import Job

PARTITION_FIELDS = ("partitions", "identifiers", "possible_partitions")


def write_profile(job: Job, profile: DatasetProfile) -> None:
    """Write the arrays of `profile` to Parquet, and the rest to clues.json."""
    job.write("pairs", vars(profile.pairs))
    keys = {
        f"{field}_{index}_{axis}": values
        for field in PARTITION_FIELDS
        for index, partition in enumerate(getattr(profile, field))
        for axis, values in enumerate(partition.keys)
    }
    job.write("clue_keys", keys)
    oversampling = profile.traces.oversampling
    rows = (
        np.flatnonzero(oversampling.is_synthetic) if oversampling else np.empty(0, dtype=np.int64)
    )
    first, second = oversampling.parents[rows].T.copy() if oversampling else (rows, rows)
    job.write("synthetic", {"row": rows, "parent": first, "other_parent": second})
    # The arrays are replaced by their lengths.
    lengths = oversampling and vars(oversampling) | {
        "is_synthetic": len(oversampling.is_synthetic),
        "parents": None,
    }
    job.write_json(
        "clues",
        vars(profile)
        | {
            "pairs": None,
            "traces": vars(profile.traces) | {"oversampling": lengths},
        }
        | {
            field: [vars(p) | {"keys": len(p.keys)} for p in getattr(profile, field)]
            for field in PARTITION_FIELDS
        },
    )


def _read_traces(job: Job, stored: dict[str, Any]) -> Traces:
    if oversampling := stored["oversampling"]:
        rows, *parent_columns = (column.to_numpy() for column in job.read("synthetic").columns)
        parents = np.full((oversampling["is_synthetic"], 2), -1)
        parents[rows] = np.column_stack(parent_columns)
        is_synthetic = np.bincount(rows, minlength=len(parents)) > 0
        oversampling = Oversampling(
            **oversampling | {"is_synthetic": is_synthetic, "parents": parents}
        )
    encodings = [Encoding(**fields) for fields in stored["encodings"]]
    steps = [PreprocessingStep(**fields) for fields in stored["preprocessing_steps"]]
    imputations = [ClassImputation(**fields) for fields in stored["imputations"]]
    return Traces(oversampling, encodings, steps, imputations)


def _read_partitions(job: Job, stored: dict[str, Any], field: str) -> list[Partition]:
    keys = job.read("clue_keys")
    return [
        Partition(
            **fields
            | {
                "columns": tuple(fields["columns"]),
                "keys": tuple(
                    keys[f"{field}_{index}_{axis}"].to_numpy() for axis in range(fields["keys"])
                ),
                "description": Markup(fields["description"]),
                "reason": Markup(fields["reason"]),
                "curve": tuple(fields["curve"]),
            }
        )
        for index, fields in enumerate(stored[field])
    ]


def read_profile(job: Job) -> DatasetProfile:
    """Return what `write_profile` wrote."""
    stored = job.read_json("clues")
    return DatasetProfile(
        NeighborPairs(*(column.to_numpy() for column in job.read("pairs").columns)),
        stored["has_real_duplicates"],
        _read_traces(job, stored["traces"]),
        _read_partitions(job, stored, "partitions"),
        stored["skipped_reason"],
        stored["test_shift"] and Shift(**stored["test_shift"]),
        _read_partitions(job, stored, "identifiers"),
        _read_partitions(job, stored, "possible_partitions"),
        tuple(stored["dominant_features"]),
        stored["are_duplicates_expected"],
    )
