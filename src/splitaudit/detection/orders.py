"""Tell orders that may be time, and pairs of numbers that may be coordinates, by their values."""

import numpy as np

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.target import Target
from splitaudit.detection.thresholds import (
    ADJACENCY_WINDOWS,
    MAX_CLOCK_UNEVENNESS,
    MAX_COORDINATE_SPREAD_RATIO,
    MIN_ADJACENT_FRACTION,
    MIN_DEGREES,
    MIN_GROUP_COUNT,
    MIN_IDENTIFIER_COUNT,
    MIN_METRES,
    MIN_SORTED_FRACTION,
)


def encode_values(values: Floats) -> Ints:
    """Number the distinct `values` from 0 in ascending order; -1 for NaN."""
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def is_sorted(values: Floats) -> bool:
    """Return whether `values` rise or fall, apart from a few restarts."""
    steps = np.diff(values[~np.isnan(values)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(
        max(rises, falls) >= max(MIN_SORTED_FRACTION * (rises + falls), MIN_GROUP_COUNT - 1)
    )


def is_sorted_by_label(target: Target, order: Floats) -> bool:
    """Return whether `order` sorts the label, so that a split by it withholds labels."""
    rows = np.flatnonzero(target.known & ~np.isnan(order))
    values = target.values[rows[np.argsort(order[rows], kind="stable")]]
    if target.classes:
        return bool(np.count_nonzero(np.diff(values)) < 2 * len(target.classes))
    return is_sorted(values)


def are_neighbors_adjacent(distances: Ints) -> bool:
    """Return whether nearest neighbors lie very few rows apart, given those `distances` in rows.

    A file that is merely stacked by kind has as many at twice the distance.
    """
    return any(
        2 * (distances <= window).sum() - (distances <= 2 * window).sum()
        >= MIN_ADJACENT_FRACTION * max(len(distances), 1)
        for window in ADJACENCY_WINDOWS
        if window * MIN_IDENTIFIER_COUNT <= len(distances)
    )


def is_clock(values: Floats) -> bool:
    """Return whether `values` run through the file, or are evenly spread whole numbers."""
    known = np.sort(values[~np.isnan(values)])
    if np.count_nonzero(np.diff(known)) + 1 < MIN_GROUP_COUNT:
        return False
    if is_sorted(values):
        return True
    positions = (known - known[0]) / np.ptp(known)
    unevenness = np.abs(positions - np.linspace(0, 1, len(known))).max()
    return bool(not (known % 1).any() and unevenness <= MAX_CLOCK_UNEVENNESS)


def are_coordinates(first: Floats, second: Floats) -> bool:
    """Return whether two columns could be degrees to two or more decimals, or projected metres.

    Coordinates have one unit, are missing together, and span an area rather than a line.
    """
    if (np.isnan(first) != np.isnan(second)).mean() > 1 - MIN_SORTED_FRACTION:
        return False
    points = np.array([first, second])[:, ~np.isnan(first + second)]
    if points.shape[1] < len(first) / 2 or (spreads := points.std(axis=1)).min() == 0:
        return False
    has_decimals = (np.abs(points.round(1) - points) > 1e-7).mean(axis=1) > 0.5
    magnitudes = np.median(np.abs(points), axis=1)
    are_degrees = (
        has_decimals.all() and MIN_DEGREES <= magnitudes.max() <= np.abs(points).max() <= 360
    )
    are_metres = (magnitudes >= np.maximum(MIN_METRES, spreads)).all()
    return bool(
        (are_degrees or are_metres)
        and spreads.max() <= MAX_COORDINATE_SPREAD_RATIO * spreads.min()
        and abs(np.corrcoef(points)[0, 1]) < MIN_SORTED_FRACTION
    )
