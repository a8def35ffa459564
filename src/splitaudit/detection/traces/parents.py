"""Find the two original rows between which each synthetic row was interpolated."""

import numpy as np

from splitaudit.core.arrays import Ints
from splitaudit.detection.traces import segments
from splitaudit.detection.traces.columns import (
    drop_code_columns,
)
from splitaudit.detection.traces.segments import (
    EXTRAPOLATION_RANGE,
    INTERPOLATION_RANGE,
    FeatureSpace,
    Lines,
)
from splitaudit.detection.traces.synthetic import (
    NEIGHBOR_COUNT,
    merge_rows,
    subtract_rows,
)

# This many neighbors cover SMOTE's variants, and larger values of its `k_neighbors`.
WIDE_NEIGHBOR_COUNT = 24


def find_shortest_lines(
    space: FeatureSpace, pool: Ints, rows: Ints, count: int, extrapolates: bool = False
) -> Lines:
    """Return the shortest line through two rows of `pool`, for each of `rows` that has one."""
    parts = []
    for lines in segments.iterate_edge_lines(
        space, pool, rows, count, EXTRAPOLATION_RANGE if extrapolates else INTERPOLATION_RANGE
    ):
        apart = np.abs(space.values[lines.ends[:, 0]] - space.values[lines.ends[:, 1]])
        parts.append(
            segments.select_best_lines(lines, -(apart / space.step).max(axis=1, initial=0))
        )
    return segments.concatenate_lines(parts)


def find_parents(space: FeatureSpace, originals: Ints, rows: Ints, other_class_rows: Ints) -> Lines:
    """Find the parents of `rows` as plain SMOTE chooses them, and then as its variants do."""
    numeric_space, all_rows = drop_code_columns(space), merge_rows(originals, other_class_rows)
    searches = [
        (space, originals, NEIGHBOR_COUNT, False),
        (space, originals, NEIGHBOR_COUNT, True),
        (space, originals, WIDE_NEIGHBOR_COUNT, False),
    ]
    searches += [(space, all_rows, NEIGHBOR_COUNT, False)] * bool(len(other_class_rows))
    searches += [(numeric_space, originals, WIDE_NEIGHBOR_COUNT, True)] * (
        numeric_space.values.shape[1] > 1
    )
    parts = []
    for search_space, pool, count, extrapolates in searches:
        parts.append(find_shortest_lines(search_space, pool, rows, count, extrapolates))
        rows = subtract_rows(rows, parts[-1].row)
    return segments.concatenate_lines(parts)


def add_nearest_parents(space: FeatureSpace, originals: Ints, rows: Ints, lines: Lines) -> Lines:
    """Add the `rows` that are not in `lines`, with their two nearest `originals` as parents."""
    remaining = subtract_rows(rows, lines.row)
    return segments.concatenate_lines(
        [lines, Lines(remaining, segments.find_neighbors(space, originals, remaining, 2))]
    )
