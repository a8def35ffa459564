"""Find the rows that lie on a straight line through two near rows, as SMOTE puts them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.spatial import KDTree

from splitaudit.core.arrays import Bools, Floats, Ints, get_first_occurrence

INTERPOLATION_RANGE = (0.0, 1.0)
# SVM-SMOTE also steps away from the neighbor, by up to half the distance.
EXTRAPOLATION_RANGE = (-0.5, 1.5)
MAX_TREE_COLUMNS, MIN_TREE_PAIRS, LEAF_SIZE = 12, 4_000_000, 48
# The tree may pass over a neighbor that is nearer by this share. That loses one in a hundred.
SEARCH_EPSILON = 0.5
# A row within this share of a line's length from its end is a near-duplicate of that end.
NEAR_DUPLICATE_FRACTION = 0.01
BLOCK_CELL_COUNT = 1 << 21
# A line through a row ends within so many times the neighbors that are asked for.
POOL_FACTOR = 8


@dataclass(frozen=True)
class FeatureSpace:
    """A table's columns as an oversampler used them.

    Neighbors are found in `position`, and lines are tested in `values`. A synthetic value is less
    than one `step` off its line. Original values are multiples of `original_step`, which determines
    how often they are on a line by chance.
    """

    position: Floats
    values: Floats
    step: Floats
    original_step: Floats


@dataclass(frozen=True)
class Lines:
    """Each `row` is on the line through its two `ends`."""

    row: Ints
    ends: Ints

    def take(self, selection: Ints | Bools) -> Lines:
        return Lines(self.row[selection], self.ends[selection])


def concatenate_lines(parts: list[Lines]) -> Lines:
    rows, ends = [np.empty(0, np.int64)], [np.empty((0, 2), np.int64)]
    return Lines(
        np.concatenate(rows + [part.row for part in parts]),
        np.concatenate(ends + [part.ends for part in parts]),
    )


def find_neighbors(space: FeatureSpace, pool: Ints, rows: Ints, count: int) -> Ints:
    """Return the `count` nearest rows of `pool` for each of `rows`, which may be in `pool`."""
    count = min(count, len(pool))
    points, queries = space.position.take(pool, axis=0), space.position.take(rows, axis=0)
    if (
        points.shape[1] <= MAX_TREE_COLUMNS
        and len(rows) > 256
        and len(rows) * len(pool) > MIN_TREE_PAIRS
    ):
        nearest = KDTree(points, LEAF_SIZE).query(queries, count, eps=SEARCH_EPSILON)[1]
        return np.asarray(pool[nearest.reshape(len(rows), count)])
    queries -= points[0]
    points -= points[0].copy()
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    nearest = np.empty((len(rows), count), dtype=np.int64)
    block_size = max(4, BLOCK_CELL_COUNT // len(pool))
    for start in range(0, len(rows), block_size):
        distance = queries[start : start + block_size] @ points.T
        np.subtract(half_norms, distance, out=distance)
        neighbors = np.argpartition(distance, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(distance, neighbors, axis=1).argsort(axis=1)
        nearest[start : start + block_size] = np.take_along_axis(neighbors, order, axis=1)
    return np.asarray(pool[nearest])


def compute_neighbor_distance(space: FeatureSpace, pool: Ints, rows: Ints, count: int) -> Floats:
    """Return the distance from each of `rows` to its `count`-th nearest row of `pool`."""
    last = find_neighbors(space, pool, rows, count)[:, -1]
    return np.asarray(np.linalg.norm(space.position[last] - space.position[rows], axis=1))


def compute_neg_log_p(space: FeatureSpace, one: Ints, other: Ints) -> Floats:
    """Return -log P(an original row between rows `one` and `other` is on their line).

    One column only determines the position on the line. Each of the others must then agree.
    """
    distances = np.abs(space.values[one] - space.values[other])
    logs = np.log(np.maximum(distances / np.maximum(2 * space.step, space.original_step), 1))
    return np.asarray(logs.sum(axis=1) - logs.max(axis=1, initial=0))


def compute_margin(space: FeatureSpace, lines: Lines) -> Floats:
    """Return `compute_neg_log_p` to the nearer end: a near-duplicate of an end is on any line."""
    return np.minimum(*(compute_neg_log_p(space, lines.row, end) for end in lines.ends.T))


def is_later_near_duplicate(space: FeatureSpace, lines: Lines) -> Bools:
    """Mark the rows of `lines` that nearly equal an end with a lower row index."""
    position = space.position[lines.row]
    distances = np.column_stack(
        [np.linalg.norm(space.position[end] - position, axis=1) for end in lines.ends.T]
    )
    is_near = distances < NEAR_DUPLICATE_FRACTION * distances.sum(axis=1, keepdims=True)
    return np.asarray((is_near & (lines.ends < lines.row[:, None])).any(axis=1))


def _select_on_line(space: FeatureSpace, lines: Lines, fraction_range: tuple[float, float]) -> Ints:
    """Return the indices of `lines` where one fraction in `fraction_range` fits all columns."""
    indices = np.arange(len(lines.row))
    low, high = np.full(len(indices), fraction_range[0]), np.full(len(indices), fraction_range[1])
    row, first, second = lines.row, lines.ends[:, 0], lines.ends[:, 1]
    for column, step in zip(space.values.T, space.step * (1 - 1e-6), strict=True):
        start = column[first]
        offset, length = column[row] - start, column[second] - start
        with np.errstate(divide="ignore", invalid="ignore"):
            one, other = (offset - step) / length, (offset + step) / length
        low, high = np.fmax(low, np.fmin(one, other)), np.fmin(high, np.fmax(one, other))
        matches = np.flatnonzero(low <= high)
        indices, low, high, row, first, second = (
            array[matches] for array in (indices, low, high, row, first, second)
        )
    return indices


def _test_candidates(
    space: FeatureSpace, row: Ints, one: Ints, other: Ints, fraction_range: tuple[float, float]
) -> Lines:
    lines = Lines(row, np.column_stack([one, other]))
    lines = lines.take(_select_on_line(space, lines, fraction_range))
    return lines.take((lines.ends != lines.row[:, None]).all(axis=1))


def find_lines_between_neighbors(space: FeatureSpace, pool: Ints, rows: Ints, count: int) -> Lines:
    """Test each of `rows` against all pairs of its `count` neighbors. This suits few `rows`."""
    neighbors = find_neighbors(space, pool, rows, count)
    offset = space.values[neighbors] - space.values[rows, None]
    bits = 1 << np.arange(offset.shape[2])
    sides = (offset >= space.step) @ bits | ((offset <= -space.step) @ bits) << len(bits)
    index, one, other = np.nonzero(np.triu((sides[:, :, None] & sides[:, None, :]) == 0, 1))
    return _test_candidates(
        space, rows[index], neighbors[index, one], neighbors[index, other], INTERPOLATION_RANGE
    )


def iterate_edge_lines(
    space: FeatureSpace,
    pool: Ints,
    rows: Ints,
    count: int,
    fraction_range: tuple[float, float] = INTERPOLATION_RANGE,
) -> Iterator[Lines]:
    """Yield the `rows` on edges of the `count`-nearest-neighbor graph of `pool`, in blocks.

    A point on the edge to a row's kth neighbor has that neighbor among its own k + 1 nearest, so
    only the edges that end in those are tested.
    """
    if len(pool) < 2 or not len(rows):
        return
    if len(rows) * POOL_FACTOR * count < len(pool):
        pool = np.unique(find_neighbors(space, pool, rows, POOL_FACTOR * count))
    size, space = len(space.values), replace(space, values=np.asfortranarray(space.values))
    graph = find_neighbors(space, pool, pool, count + 1)
    neighbors = graph if rows is pool else find_neighbors(space, pool, rows, count + 1)
    source = np.broadcast_to(pool[:, None], graph.shape)
    edges = (graph * size + source)[graph != source]
    if fraction_range != INTERPOLATION_RANGE:
        edges = np.concatenate([edges, edges % size * size + edges // size])
    edges.sort()
    end, start = np.divmod(edges[np.diff(edges, prepend=-1) > 0], size)
    degree = np.bincount(end, minlength=size)
    first = np.cumsum(degree) - degree
    block_size = max(1, BLOCK_CELL_COUNT // 16 // count**2)
    for index in range(0, len(rows), block_size):
        ends = neighbors[index : index + block_size].ravel()
        degrees = degree[ends]
        edge = np.arange(degrees.sum()) + np.repeat(
            first[ends] - np.cumsum(degrees) + degrees, degrees
        )
        row = np.repeat(np.repeat(rows[index : index + block_size], neighbors.shape[1]), degrees)
        yield _test_candidates(space, row, start[edge], end[edge], fraction_range)


def select_best_lines(lines: Lines, score: Floats) -> Lines:
    """Return each row's line with the highest `score`."""
    order = np.lexsort((-score, lines.row))
    return lines.take(order[np.diff(lines.row[order], prepend=-1) != 0])


def find_junctions(space: FeatureSpace, lines: Lines) -> Ints:
    """Return the rows where `lines` of different directions meet. A synthetic row is on one."""
    directions = (space.values[lines.ends[:, 0]] - space.values[lines.ends[:, 1]]) / space.step
    squares = np.einsum("ij,ij->i", directions, directions)
    order = np.argsort(-squares)
    member, line = np.column_stack([lines.row, lines.ends])[order].ravel(), np.repeat(order, 3)
    longest = line[get_first_occurrence(member)]
    share = np.einsum("ij,ij->i", directions[line], directions[longest]) / squares[longest]
    # Each of the four ends may be a step off.
    is_off_direction = (np.abs(directions[line] - share[:, None] * directions[longest]) > 4).any(
        axis=1
    )
    return np.flatnonzero(np.bincount(member[is_off_direction]))
