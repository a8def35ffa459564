"""A k-d tree whose nodes make up to four cuts at once, so that one vector bounds their children."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitaudit.neighbors import kernels
from splitaudit.neighbors.lanes import BOXES, ROWS
from splitaudit.neighbors.problem import Problem
from splitaudit.neighbors.rule import Floats, Integers, Neighbors
from splitaudit.neighbors.workers import Workers

LEAF = 96


class Index:
    """The training rows of a problem, in leaves of about LEAF rows.

    A box cannot tell that nearly all its rows differ from the query in a category of many levels,
    so it prunes badly. With `keyed` categories, the root has a tree of all rows for each, and one
    more. Tree i covers only the rows that equal the query in category i and in none before.
    It is cut by that category first, and its boxes count the earlier ones as unequal.
    """

    def __init__(self, problem: Problem, workers: Workers, keyed: Sequence[int] = ()) -> None:
        table, keys = _view_read_only(problem.train), _view_read_only(problem.train_keys)
        self._workers, columns = workers, table.shape[1]
        # Codes are cut like numbers, scaled to the spread that their weight gives a distance.
        spread = 2 * table[:: len(table) // 1000 + 1, problem.numeric :].var(axis=0) + 0.5
        base_weights = np.append(np.ones(problem.numeric), problem.weights / spread)
        self._split_weights = np.tile(base_weights, (len(keyed) + 1, 1))
        for position, j in enumerate(keyed):
            self._split_weights[position, j], self._split_weights[position + 1 :, j] = 1e100, 1e-100

        order, levels = self._partition_rows(table, keys, self._split_weights, LEAF)
        start, size, inner = (np.concatenate(part) for part in zip(*levels, strict=True))
        used = np.where(inner, 0, -(-size // ROWS)).ravel()
        child = np.where(inner.ravel(), inner.cumsum(), ~(used.cumsum() - used)).reshape(size.shape)
        lows, highs = _allocate_aligned((2, len(size), columns, BOXES), np.float64)
        blocks = _allocate_aligned((used.sum(), columns, ROWS), np.float32)
        first, other = np.empty_like(size), np.empty_like(size)
        centre = np.append(problem.compute_centre(), np.zeros(len(problem.weights)))
        part = start // len(table)
        required = np.array([*keyed, -1])[part[:, 0]]
        required[0] = -1
        self._tree = kernels.Tree(
            table,
            keys,
            order,
            centre,
            start,
            size,
            child,
            lows,
            highs,
            first,
            other,
            required,
            blocks,
        )
        self._height = len(levels)
        ends = np.cumsum([len(level[0]) for level in levels])
        for nodes in reversed(np.split(np.arange(len(size)), ends[:-1])):
            list(
                workers.map_batches(
                    partial(kernels.fill_nodes, self._tree), nodes, len(nodes) // 2 + 1
                )
            )
        for position, j in enumerate(keyed):
            highs[:, j][part > position] = -np.inf

    def order_queries(self, queries: Floats) -> Integers:
        """An order in which successive queries are close, and so find their leaves in the cache."""
        middle = self._split_weights[[len(self._split_weights) // 2]]
        return self._partition_rows(
            _view_read_only(queries), self._tree.keys[:0], middle, LEAF // 3
        )[0]

    def search(self, problem: Problem) -> Neighbors:
        return self.search_and_count(problem)[0]

    def search_and_count(self, problem: Problem) -> tuple[Neighbors, int]:
        """Return the neighbours and the number of scanned rows."""
        m, columns = problem.queries.shape
        neighbors = np.empty(m, dtype=np.int64), np.empty(m)
        inputs = problem.queries, problem.weights, problem.slack, problem.query_keys
        queries, weights, slack, keys = map(_view_read_only, inputs)
        scratch: Any = (
            _allocate_aligned((self._height, 2), np.int64),
            _allocate_aligned((self._height, BOXES), np.float64),
            _allocate_aligned((columns,), np.float32),
            problem.weights.clip(max=1e30).astype(np.float32),
            _allocate_aligned((ROWS,), np.float32),
        )
        blocks = kernels.traverse_tree(
            self._tree, queries, weights, slack, keys, *neighbors, *scratch
        )
        return neighbors, ROWS * blocks

    def _partition_rows(
        self, table: Floats, keys: Integers, split_weights: Floats, leaf: int
    ) -> tuple[Integers, list[tuple[Integers, Integers, NDArray[np.bool_]]]]:
        """The rows in tree order, and by level each child's start, size and whether it splits."""
        order, levels = np.tile(np.arange(len(table)), len(split_weights)), []
        roots = np.arange(BOXES)[None] < len(split_weights)
        start, size = np.arange(BOXES)[None] * len(table) * roots, len(table) * roots
        if len(split_weights) > 1:
            levels.append((start, size, roots))
        starts, sizes = start[roots], size[roots]
        while len(starts):
            # The halvings still to come are shared evenly among the fewest levels.
            halvings = np.maximum(np.rint(np.log2(sizes / leaf)), 1)
            depths = np.ceil(halvings / np.ceil(halvings / 4)).astype(np.int64)
            size = np.zeros((len(starts), BOXES), dtype=np.int64)
            split = partial(
                kernels.split_nodes, table, keys, split_weights, order, starts, sizes, depths, size
            )
            list(self._workers.map_batches(split, np.arange(len(starts)), len(starts) // 2 + 1))
            start = starts[:, None] + size.cumsum(axis=1) - size
            inner = (size > 3 * leaf) & (size < sizes[:, None])
            levels.append((start, size, inner))
            starts, sizes = start[inner], size[inner]
        return order, levels


def _view_read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, since numba would compile once more for each mix of writable arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def _allocate_aligned(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros on cache lines of their own: no vector straddles two, and no thread shares one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 128, dtype=np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
