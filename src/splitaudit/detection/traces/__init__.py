"""Exact traces in a table's values of steps that were fitted on all rows before it was saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.detection.traces.encoding import Encoding, find_target_encodings
from splitaudit.detection.traces.imputation import ClassImputation, find_class_imputations
from splitaudit.detection.traces.oversampling import Oversampling, find_oversampling
from splitaudit.detection.traces.preprocessing import PreprocessingStep, find_preprocessing_steps
from splitaudit.detection.traces.rolling import find_rolling_statistics

__all__ = [
    "ClassImputation",
    "Encoding",
    "Oversampling",
    "PreprocessingStep",
    "Traces",
    "find_labelled_oversampling",
    "find_oversampling",
    "find_preprocessing_steps",
    "find_target_encodings",
    "find_traces",
]


@dataclass(frozen=True)
class Traces:
    """What `find_traces` detected. `encodings` and `imputations` used the label."""

    oversampling: Oversampling | None
    encodings: list[Encoding]
    preprocessing_steps: list[PreprocessingStep]
    imputations: list[ClassImputation]


def find_labelled_oversampling(features: Features, target: Target) -> Oversampling | None:
    """Return the oversampling among the labelled rows, indexed by the rows of the whole table."""
    rows, row_count = np.flatnonzero(target.known), len(target.values)
    oversampling = (
        find_oversampling(features.take(rows), target.strata[rows]) if target.classes else None
    )
    if not oversampling:
        return None
    parents = np.full((row_count, 2), -1)
    parents[rows] = np.where(oversampling.parents < 0, -1, rows[oversampling.parents])
    return replace(
        oversampling,
        is_synthetic=np.bincount(rows[oversampling.is_synthetic], minlength=row_count) > 0,
        parents=parents,
    )


def _iterate_numeric_labels(target: Target) -> Iterator[Floats]:
    """Yield the numbers that a script could have averaged: the label, or a class's indicator."""
    if not target.classes:
        yield target.values
        return
    try:
        candidates = [[float(name) for name in target.classes]]
    except ValueError:
        candidates = [[0.0, 1.0], [1.0, 0.0]] if len(target.classes) == 2 else []
    for numbers in candidates:
        if np.isfinite(numbers).all():
            yield np.array([*numbers, np.nan])[target.strata]


def find_traces(
    features: Features,
    target: Target,
    development_rows: Ints,
    times: Sequence[Floats] = (),
    groupings: Sequence[Floats] = (),
) -> Traces:
    """Run every detector on a table.

    Args:
        features, target: All rows of the table.
        development_rows: The rows that are not masked, with or without a label.
        times, groupings: The orders and groups in which a rolling statistic may have been computed,
            other than the file's order and the columns of `features`.
    """
    rows = np.flatnonzero(target.known)
    labelled, classes = features.take(rows), target.strata[rows] if target.classes else None
    numbers = None if target.classes else target.values[rows]
    encodings = find_target_encodings(labelled, classes, numbers)
    for labels in _iterate_numeric_labels(target):
        encodings += find_rolling_statistics(features, labels, development_rows, times, groupings)
    return Traces(
        find_labelled_oversampling(features, target),
        list({encoding.column: encoding for encoding in encodings}.values()),
        find_preprocessing_steps(features.take(development_rows), None),
        [] if classes is None else find_class_imputations(labelled, classes),
    )
