"""Separate interpolated rows from original rows without relying on the row order."""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows
from splitaudit.detection.traces import segments
from splitaudit.detection.traces.columns import (
    drop_code_columns,
    mark_excess_precision,
)
from splitaudit.detection.traces.dummies import DummyGroups
from splitaudit.detection.traces.parents import (
    WIDE_NEIGHBOR_COUNT,
    add_nearest_parents,
    find_parents,
    find_shortest_lines,
)
from splitaudit.detection.traces.precision import DOUBLE_DIGITS
from splitaudit.detection.traces.segments import (
    FeatureSpace,
    Lines,
)
from splitaudit.detection.traces.synthetic import (
    MAX_DUPLICATE_FRACTION,
    MAX_UNDETECTED_FRACTION,
    MIN_NEG_LOG_P,
    MIN_RECALL,
    MIN_SYNTHETIC_COUNT,
    NEIGHBOR_COUNT,
    SyntheticRows,
    find_duplicates,
    is_negligible,
    merge_rows,
    subtract_rows,
)

# In many columns, synthetic rows displace original neighbors. Small pools get a wider search.
MAX_WIDE_SEARCH_ROWS = 3000
# The share of the rows with unusual values that must be on lines. Variants choose far parents.
MIN_CONFIRMED_FRACTION = 2 / 3
# A step below this share of a column's values is only the limit of what is inferred.
MIN_RELATIVE_STEP = 2 * 10.0 ** (1 - DOUBLE_DIGITS)
# The negative log-probability from which a line's direction is used to find junctions.
MIN_NEG_LOG_P_JUNCTION = 10.0


@dataclass(frozen=True)
class ReferenceClass:
    """A class that is assumed not to be oversampled, and so shows the original precision."""

    rows: Ints
    original_step: Floats
    dummies: DummyGroups

    def get_regularity(self) -> tuple[int, float]:
        return len(self.dummies.stop), float(np.log(self.original_step).sum())


def _remove_interior_points(space: FeatureSpace, rows: Ints) -> tuple[Ints, Ints]:
    """Remove `rows` that lie between others until none does. Return the rest, and the junctions."""
    interior, pool, significant = rows[:0], rows, segments.concatenate_lines([])
    junctions = rows[:0]
    for count in (NEIGHBOR_COUNT + 2, WIDE_NEIGHBOR_COUNT, 4 * WIDE_NEIGHBOR_COUNT):
        while count <= WIDE_NEIGHBOR_COUNT or (
            len(pool) <= MAX_WIDE_SEARCH_ROWS and space.position.shape[1] > WIDE_NEIGHBOR_COUNT
        ):
            lines = _find_significant_lines(space, pool, count)
            margins = segments.compute_margin(space, lines)
            significant = segments.concatenate_lines(
                [significant, lines.take(margins > MIN_NEG_LOG_P_JUNCTION)]
            )
            junctions = segments.find_junctions(space, significant)
            interior = merge_rows(
                interior, lines.row[margins > (0 if count < WIDE_NEIGHBOR_COUNT else MIN_NEG_LOG_P)]
            )
            size, pool = len(pool), merge_rows(subtract_rows(rows, interior), junctions)
            if len(pool) >= 0.85 * size:
                break
    return _remove_false_junctions(space, pool, junctions)


def _remove_false_junctions(space: FeatureSpace, pool: Ints, junctions: Ints) -> tuple[Ints, Ints]:
    """Remove rows between two `junctions`, which a chance line can make junctions themselves."""
    while True:
        lines = _find_significant_lines(
            space,
            pool,
            WIDE_NEIGHBOR_COUNT if len(pool) <= MAX_WIDE_SEARCH_ROWS else NEIGHBOR_COUNT,
        )
        is_between_junctions = np.isin(lines.ends, junctions).all(axis=1)
        is_synthetic = np.where(
            segments.compute_margin(space, lines) > 0,
            is_between_junctions,
            segments.is_later_near_duplicate(space, lines),
        )
        size, pool = len(pool), subtract_rows(pool, lines.row[is_synthetic])
        if size - len(pool) <= MAX_UNDETECTED_FRACTION * len(pool):
            return pool, np.intersect1d(junctions, pool)


def _find_significant_lines(space: FeatureSpace, pool: Ints, count: int) -> Lines:
    """Return the lines within `pool` that are unlikely to occur by chance."""
    parts = segments.iterate_edge_lines(space, pool, pool, count)
    return segments.concatenate_lines(
        [p.take(segments.compute_neg_log_p(space, *p.ends.T) > MIN_NEG_LOG_P) for p in parts]
    )


def separate_by_lines(
    space: FeatureSpace, row_hashes: Ints, flags: Bools, rows: Ints, reference: ReferenceClass
) -> SyntheticRows | None:
    """Separate synthetic from original `rows` by digits, dummies and lines, in any row order."""
    copies = find_duplicates(row_hashes, rows)
    distinct = subtract_rows(rows, copies.row)
    is_violated = reference.dummies.mark_violations(flags[distinct])
    ordinary = distinct[
        ~is_violated & ~mark_excess_precision(space, space.values[distinct], reference.rows)
    ]
    numeric_space = drop_code_columns(space)
    originals, junctions = _remove_interior_points(numeric_space, ordinary)
    outer_lines = find_shortest_lines(
        numeric_space,
        junctions,
        subtract_rows(originals, junctions),
        NEIGHBOR_COUNT,
        extrapolates=True,
    )
    extrapolated = outer_lines.row[
        segments.compute_margin(numeric_space, outer_lines) > MIN_NEG_LOG_P_JUNCTION
    ]
    originals = subtract_rows(originals, extrapolated)
    synthetic = subtract_rows(distinct, originals)
    if len(originals) < NEIGHBOR_COUNT or len(synthetic) < MIN_SYNTHETIC_COUNT:
        return None
    lines = find_parents(space, originals, synthetic, reference.rows)
    # Unusual values need lines to confirm them, unless lines alone removed much of the class.
    if (
        len(lines.row) < MIN_CONFIRMED_FRACTION * len(synthetic)
        and len(ordinary) - len(originals) < len(rows) / 4
    ):
        return None
    # An original row with unusual digits shows itself as the parent of rows that lack one.
    unexplained = subtract_rows(synthetic, lines.row)
    extra_lines = find_shortest_lines(
        space, merge_rows(originals, unexplained), unexplained, NEIGHBOR_COUNT
    )
    restored = subtract_rows(np.intersect1d(extra_lines.ends, unexplained), extra_lines.row)
    if 0 < len(restored) <= (1 - MIN_RECALL) * len(synthetic):
        originals, synthetic = merge_rows(originals, restored), subtract_rows(synthetic, restored)
        lines = find_parents(space, originals, synthetic, reference.rows)
    # Dummies that SMOTENC kept apart, or that were rounded, show nothing.
    undetected_count = _estimate_undetected_count(
        numeric_space,
        flags if is_violated.sum() >= MIN_SYNTHETIC_COUNT else None,
        originals,
        len(synthetic),
        reference,
    )
    is_complete = (
        len(lines.row) >= MIN_RECALL * len(synthetic)
        and is_negligible(undetected_count, len(synthetic), len(originals))
        and len(find_duplicates(row_hashes, reference.rows).row)
        <= MAX_DUPLICATE_FRACTION * len(reference.rows)
        # A row that was put beyond its parent, and is alone on its line, passes for the parent.
        and is_negligible(len(extrapolated), len(synthetic), len(originals))
    )
    lines = add_nearest_parents(space, originals, synthetic, lines)
    parents = np.repeat(np.arange(len(row_hashes))[:, None], 2, axis=1)
    parents[lines.row] = lines.ends
    return SyntheticRows(
        segments.concatenate_lines([lines, Lines(copies.row, parents[copies.ends[:, 0]])]),
        is_complete,
    )


def _estimate_undetected_count(
    space: FeatureSpace,
    flags: Bools | None,
    originals: Ints,
    synthetic_count: int,
    reference: ReferenceClass,
) -> float:
    """Estimate how many synthetic rows remain among `originals`, by simulating SMOTE on them."""
    rows = sample_rows(originals, 1000, seed=0)
    neighbors = segments.find_neighbors(space, originals, rows, NEIGHBOR_COUNT)[:, 1:]
    first, other = np.repeat(rows, neighbors.shape[1]), neighbors.ravel()
    is_weak = segments.compute_neg_log_p(space, first, other) <= MIN_NEG_LOG_P
    is_weak &= (space.position[first] != space.position[other]).any(axis=1)
    offsets = space.values[other] - space.values[first]
    offsets *= np.random.default_rng(0).random((len(first), 1))
    rounded = space.step > MIN_RELATIVE_STEP * np.abs(space.values[rows]).max(axis=0)
    offsets = np.where(rounded, np.rint(offsets / space.step) * space.step, offsets)
    is_undetected = is_weak & ~mark_excess_precision(
        space, space.values[first] + offsets, reference.rows
    )
    if flags is not None:
        is_undetected &= ~reference.dummies.mark_violations(flags[first] & flags[other])
    # An undetected row has a weak line to a parent, so there are no more of them than such rows.
    return float(
        min(
            is_undetected.mean() * synthetic_count,
            is_weak.reshape(neighbors.shape).any(axis=1).mean() * len(originals),
        )
    )
