"""Find synthetic rows that lie in the box that two near original rows span.

A row on the line between its parents is in their box. So is one for which each column had a
fraction of its own. The candidates are chosen by their digits or their position in the file, and
no class is needed as a reference, so every class may have been enlarged.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces.columns import make_space
from splitaudit.detection.traces.parents import WIDE_NEIGHBOR_COUNT, add_nearest_parents
from splitaudit.detection.traces.precision import is_off_grid, sample_values
from splitaudit.detection.traces.segments import (
    FeatureSpace,
    Lines,
    concatenate_lines,
    find_neighbors,
    select_best_lines,
)
from splitaudit.detection.traces.synthetic import (
    MIN_BALANCE_RATIO,
    MIN_SYNTHETIC_COUNT,
    NEIGHBOR_COUNT,
    SyntheticRows,
    exceeds_proportion,
    find_longest_run,
    is_negligible,
    merge_rows,
    subtract_rows,
)

# An original value has at least two decimals fewer than its column, and at most six.
PRECISION_RATIO, MIN_ORIGINAL_STEP = 100, 1e-6
# A column separates the rows if this share of its values is so coarse. By chance 1% are.
MIN_COARSE_FRACTION, MAX_COARSE_FRACTION = 0.05, 0.95
PROBE_COUNT, BLOCK_SIZE = 160, 2048
# Nearly all candidates of a class must be in a box, and clearly fewer rows of each control.
MIN_BOX_FRACTION, MAX_CONTROL_FRACTION = 0.95, 0.75


def _find_boxes(space: FeatureSpace, originals: Ints, rows: Ints, count: int) -> Lines:
    """Return, for each of `rows` that has one, a box between an original and a neighbor of it.

    `count` neighbors are tested. Of several boxes, the one with the earliest ends is returned,
    because rows that follow the synthetic ones, such as a test file's, are no parents.
    """
    parts = []
    for block in np.array_split(rows, len(rows) // BLOCK_SIZE + 1):
        nearest = find_neighbors(space, originals, block, WIDE_NEIGHBOR_COUNT)
        starts, inverse = np.unique(nearest, return_inverse=True)
        ends = find_neighbors(space, originals, starts, count + 1)[inverse]
        row, start, end = (
            array.ravel()
            for array in np.broadcast_arrays(block[:, None, None], nearest[..., None], ends)
        )
        indices = np.flatnonzero((row != start) & (row != end))
        for column, step in zip(space.values.T, space.step * (1 - 1e-6), strict=True):
            value, first, second = (
                column[row[indices]],
                column[start[indices]],
                column[end[indices]],
            )
            low, high = np.minimum(first, second) - step, np.maximum(first, second) + step
            indices = indices[(low <= value) & (value <= high)]
        boxes = Lines(row[indices], np.column_stack([start[indices], end[indices]]))
        parts.append(select_best_lines(boxes, -boxes.ends.max(axis=1).astype(float)))
    return concatenate_lines(parts)


def _count_box_hits(
    space: FeatureSpace, splits: list[tuple[Ints, Ints]], count: int, shuffles: bool = False
) -> tuple[int, int]:
    """Return how many sampled rows are in a box, and the sample size.

    `splits` has each class's original rows and the rows to sample. With `shuffles`, each column of
    the sample is shuffled, which keeps the rows as central but separates them from any parents.
    """
    hit_count = probe_count = 0
    for originals, rows in splits:
        probes = sample_rows(rows, max(PROBE_COUNT // len(splits), MIN_SYNTHETIC_COUNT), seed=0)
        probe_space = space
        if shuffles:
            values = np.random.default_rng(0).permuted(space.values[probes], axis=0)
            values = np.vstack([space.values[originals], values])
            probe_space = replace(space, position=values, values=values)
            originals, probes = np.split(np.arange(len(values)), [len(originals)])
        hit_count += len(_find_boxes(probe_space, originals, probes, count).row)
        probe_count += len(probes)
    return hit_count, probe_count


def _are_in_boxes(space: FeatureSpace, splits: list[tuple[Ints, Ints]]) -> bool:
    """Return whether the candidates of `splits` are in boxes, far more often than two controls.

    The original rows show how often a row is in a box by chance. The shuffled candidates show it
    for rows that are merely central, as averages of several readings are.
    """
    for count in (NEIGHBOR_COUNT, 2 * NEIGHBOR_COUNT):
        hits, size = _count_box_hits(space, splits, count)
        if hits >= MIN_BOX_FRACTION * size:
            controls = (
                _count_box_hits(space, [(rows, rows) for rows, _ in splits], count),
                _count_box_hits(space, splits, count, shuffles=True),
            )
            return all(
                other_hits <= MAX_CONTROL_FRACTION * other_size
                and exceeds_proportion(hits, size, other_hits, other_size)
                for other_hits, other_size in controls
            )
    return False


def _estimate_undetected_fraction(values: Floats, neighbors: Ints) -> float:
    """Return the share of neighbor pairs with equal `values`, whose offspring gain no digits."""
    return float((values[neighbors[:, 1:]] == values[neighbors[:, :1]]).all(axis=2).mean())


def _iterate_candidates(
    space: FeatureSpace, class_rows: dict[int, Ints]
) -> Iterator[tuple[dict[int, Ints], Bools | None]]:
    """Yield each class's rows with extra digits, with the columns that show them, then its run."""
    steps = 10 ** np.ceil(
        np.log10(np.maximum(PRECISION_RATIO * space.step, MIN_ORIGINAL_STEP)) - 1e-6
    )
    coarse_fractions = 1 - is_off_grid(sample_values(space.values), steps).mean(axis=0)
    is_mixed = (coarse_fractions >= MIN_COARSE_FRACTION) & (coarse_fractions <= MAX_COARSE_FRACTION)
    is_mixed &= steps <= 1
    if is_mixed.sum() > 1:
        is_precise = is_off_grid(space.values[:, is_mixed], steps[is_mixed]).any(axis=1)
        yield {code: rows[is_precise[rows]] for code, rows in class_rows.items()}, is_mixed
    # Runs are common in tables that are sorted by time, so they also need exactly equal classes.
    if len({len(rows) for rows in class_rows.values()}) == 1:
        yield {code: find_longest_run(rows) for code, rows in class_rows.items()}, None


def find_boxed_rows(features: Features, class_rows: dict[int, Ints]) -> dict[int, SyntheticRows]:
    """Return the synthetic rows of each class, if the classes have about equal sizes."""
    sizes = [len(rows) for rows in class_rows.values()]
    if min(sizes) < MIN_BALANCE_RATIO * max(sizes) or (space := make_space(features)) is None:
        return {}
    for candidates, is_mixed in _iterate_candidates(space, class_rows):
        splits = {
            code: (subtract_rows(class_rows[code], rows), rows)
            for code, rows in candidates.items()
            if len(rows) >= MIN_SYNTHETIC_COUNT
        }
        if not splits or any(len(split[0]) <= NEIGHBOR_COUNT for split in splits.values()):
            continue
        if _are_in_boxes(space, list(splits.values())):
            return {code: _describe_class(space, *s, is_mixed) for code, s in splits.items()}
    return {}


def _describe_class(
    space: FeatureSpace, originals: Ints, synthetic: Ints, is_mixed: Bools | None
) -> SyntheticRows:
    """Return `synthetic` with parents. `is_mixed` marks the columns whose digits selected them."""
    boxes = _find_boxes(space, originals, synthetic, 2 * NEIGHBOR_COUNT)
    undetected_fraction = 0.0
    if is_mixed is not None:
        probes = sample_rows(originals, BLOCK_SIZE, seed=0)
        neighbors = find_neighbors(space, originals, probes, NEIGHBOR_COUNT)
        undetected_fraction = _estimate_undetected_fraction(space.values[:, is_mixed], neighbors)
    is_complete = is_negligible(
        undetected_fraction * len(synthetic), len(synthetic), len(originals)
    )
    parents = merge_rows(*boxes.ends.T) if len(boxes.row) > NEIGHBOR_COUNT else originals
    return SyntheticRows(add_nearest_parents(space, parents, synthetic, boxes), is_complete)
