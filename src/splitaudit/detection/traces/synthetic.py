"""Types, thresholds and row operations that the oversampling detectors share."""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Floats, Ints, get_first_occurrence
from splitaudit.detection.traces.segments import Lines

# Smaller classes are not examined, nor more classes than this.
MIN_CLASS_SIZE, MAX_CLASS_COUNT = 20, 30
MIN_SYNTHETIC_COUNT = 10
# A run with a smaller fraction of its class is more often chance than oversampling.
MIN_RUN_FRACTION = 0.05
# SMOTE's default is five neighbors, and a tie may hide one.
NEIGHBOR_COUNT = 6
# The negative log-probability from which a pattern is not attributed to chance.
MIN_NEG_LOG_P = 6.0
# A result is complete if it has this fraction of the synthetic rows.
MIN_RECALL = 0.985
# An undetected row leaks itself and a parent, so this fraction adds up to .04 to a ROC AUC.
MAX_UNDETECTED_FRACTION = 0.04
# Standard errors by which a class must differ from the one that it is compared with.
Z_THRESHOLD = 4.0
# With more duplicates among original rows, removing all duplicates loses too many originals.
MAX_DUPLICATE_FRACTION = 0.1
# Oversamplers leave a class at least this share of the largest; ADASYN only comes near its size.
MIN_BALANCE_RATIO = 0.8


@dataclass(frozen=True)
class SyntheticRows:
    """The synthetic rows of one class with their parents, and whether nearly all were found."""

    lines: Lines
    is_complete: bool


def subtract_rows(rows: Ints, others: Ints) -> Ints:
    return rows[~np.isin(rows, others)]


def merge_rows(rows: Ints, others: Ints) -> Ints:
    return np.flatnonzero(np.bincount(np.concatenate([rows, others])))


def is_negligible(remaining_count: float, synthetic_count: int, original_count: int) -> bool:
    """Return whether `remaining_count` undetected rows are too few to raise a class's score."""
    return remaining_count <= min(
        (1 - MIN_RECALL) * synthetic_count, MAX_UNDETECTED_FRACTION * original_count
    )


def exceeds_proportion(hits: float, count: int, other_hits: float, other_count: int) -> bool:
    """Return whether `hits / count` is significantly above `other_hits / other_count`."""
    pooled = (hits + other_hits) / (count + other_count)
    error = (pooled * (1 - pooled) * (1 / count + 1 / other_count)) ** 0.5
    return bool(hits / count - other_hits / other_count > Z_THRESHOLD * error)


def hash_rows(values: Floats) -> Ints:
    """Return a 64-bit hash of each row of `values`."""
    row_hashes = np.empty(len(values), dtype=np.uint64)
    multipliers = (
        np.random.default_rng(0).integers(0, 1 << 63, values.shape[1], dtype=np.uint64) * 2 + 1
    )
    block_size = max(1, (1 << 16) // values.shape[1])
    for start in range(0, len(values), block_size):
        bits = (values[start : start + block_size] + 0.0).view(np.uint64)
        row_hashes[start : start + block_size] = (bits ^ (bits >> 32)) @ multipliers
    return row_hashes.view(np.int64)


def find_duplicates(row_hashes: Ints, rows: Ints) -> Lines:
    """Return the `rows` that repeat an earlier one, with that row as both ends."""
    first = rows[get_first_occurrence(row_hashes[rows])]
    return Lines(rows, np.column_stack([first, first])).take(first != rows)


def find_longest_run(rows: Ints) -> Ints:
    """Return the longest run of consecutive `rows`, or no rows if chance explains its length."""
    bounds = np.concatenate([[0], np.flatnonzero(np.diff(rows) > 1) + 1, [len(rows)]])
    index = np.diff(bounds).argmax()
    run, preceding_count = rows[bounds[index] : bounds[index + 1]], bounds[index]
    if preceding_count < NEIGHBOR_COUNT or len(run) < max(
        MIN_SYNTHETIC_COUNT, MIN_RUN_FRACTION * len(rows)
    ):
        return run[:0]
    return (
        run
        if len(run) * np.log(run[0] / preceding_count) > np.log(len(rows)) + MIN_NEG_LOG_P
        else run[:0]
    )


def estimate_adjacent_originals(rows: Ints, run: Ints) -> float:
    """Return how many original `rows` may adjoin `run` by chance, given their earlier share."""
    return float(MIN_NEG_LOG_P / np.log(run[0] / np.searchsorted(rows, run[0])))


def find_appended_rows(run: Ints, explained: Ints) -> Ints:
    """Return the contiguous part of `run` whose rows are nearly all in `explained`."""
    gain = np.concatenate([[0], np.cumsum(np.where(np.isin(run, explained), 1, -2))])
    stop = int((gain - np.minimum.accumulate(gain)).argmax())
    return run[gain[: stop + 1].argmin() : stop]


def is_class_balanced(rows: Ints, class_rows: dict[int, Ints]) -> bool:
    """Return whether the class of `rows` is exactly as large as the largest other class."""
    return len(rows) == max(len(other) for other in class_rows.values() if other is not rows)
