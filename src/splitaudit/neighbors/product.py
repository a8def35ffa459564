"""Screen all pairs with matrix products, and measure the remaining candidates exactly."""

import numpy as np
from numpy.typing import NDArray

from splitaudit.neighbors.problem import Problem
from splitaudit.neighbors.rule import (
    Floats,
    Integers,
    Neighbors,
    get_tie_limit,
    is_tied,
    sum_squares_by_row,
)

TILE = 1024
# A category with more levels is quicker to compare than to multiply as one-hot columns.
MAX_ONE_HOT_LEVELS = 100
UNDECIDED = -2
# A looser bound, as float32 gives beyond some 2,800 columns, screens out hardly any row.
MAX_RELATIVE_ERROR = 0.001


class Screen:
    """Bounds each squared distance D from both sides by one product in the precision `dtype`.

    With centred query a, row b and category part c, D = |a|² - 2ab + |b|² + c. Over K terms, in
    any order, fused or not, the roundings of the cells, both norms, the product and the exact
    sum come to under E = g(|a|² + |b|² + c), for g = 3(K + 8)eps. The estimate L takes the
    norms and weights times 1 - g, so L <= D <= L + 2E. As |b|² + c <= 2|a|² + 2D, it follows that
    D <= (L + 6g|a|²) / (1 - 4g): an outlying training row widens no other row's margin.
    """

    def __init__(self, problem: Problem, dtype: type[np.floating]) -> None:
        train, numeric = problem.train, problem.numeric
        levels = {j: np.unique(train[:, j]) for j in range(numeric, train.shape[1])}
        self._levels = {
            j: level_codes
            for j, level_codes in levels.items()
            if len(level_codes) <= MAX_ONE_HOT_LEVELS
        }
        self._compared = [j for j in levels if j not in self._levels]
        self._hot = np.empty((len(train), len(self._levels)), dtype=np.int32)
        self._width = numeric + 1
        for position, (j, level_codes) in enumerate(self._levels.items()):
            self._hot[:, position] = self._width + np.searchsorted(level_codes, train[:, j])
            self._width += len(level_codes)

        self._dtype, self._limits = dtype, np.finfo(dtype)
        terms = self._width + len(self._compared) + 8
        self._error = 3 * terms * float(self._limits.eps)
        self._underflow = 8 * terms * float(self._limits.tiny)
        self._centre = problem.compute_centre()
        self._train, norms = self._centre_rows(train, numeric + 1)
        self._train[:, numeric] = norms * (1 - self._error)
        self._largest = float(norms.max()) + float(problem.weights.sum())

    def search(self, problem: Problem) -> Neighbors:
        """As `plain.search_all_pairs`, but the index is UNDECIDED if the precision is too low."""
        m = len(problem.queries)
        index, square = np.full(m, UNDECIDED), np.full(m, np.inf)
        factors, norms = self._centre_rows(problem.queries, self._width)
        largest = self._largest + float(norms.max())
        if self._error > MAX_RELATIVE_ERROR or largest > float(self._limits.max) / 16:
            return index, square
        query_indices, rows, decided = self._find_candidates(
            problem, factors, norms.astype(np.float64)
        )

        squares = np.empty(len(rows))
        for start in range(0, len(rows), 2 * TILE):
            part = slice(start, start + 2 * TILE)
            pair = (
                problem.train.take(rows[part], axis=0),
                problem.queries.take(query_indices[part], axis=0),
            )
            squares[part] = sum_squares_by_row(*pair, problem.weights)
        np.minimum.at(square, query_indices, squares)
        ties = np.flatnonzero(
            is_tied(np.sqrt(squares), np.sqrt(square[query_indices]), problem.slack[query_indices])
        )
        # Each query's candidates come in row order, so its first tie is the answer.
        resolved, first = np.unique(query_indices[ties], return_index=True)
        index[decided] = -1
        index[resolved], square[resolved] = rows[ties[first]], squares[ties[first]]
        return index, square

    def _centre_rows(
        self, table: Floats, width: int
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        padded = np.zeros((len(table), width), dtype=self._dtype)
        cells = padded[:, : len(self._centre)]
        with np.errstate(over="ignore", under="ignore"):
            np.subtract(table[:, : len(self._centre)], self._centre, out=cells, casting="same_kind")
            return padded, np.einsum("ij,ij->i", cells, cells)

    def _get_tile(self, rows: slice) -> NDArray[np.floating]:
        """Training rows for the product. One-hot columns for the whole table might not fit."""
        cells = self._train[rows]
        if not self._levels:
            return cells
        tile = np.zeros((len(cells), self._width), dtype=self._dtype)
        tile[:, : cells.shape[1]] = cells
        np.put_along_axis(tile, self._hot[rows], 1, axis=1)
        return tile

    def _find_candidates(
        self, problem: Problem, factors: NDArray[np.floating], norms: Floats
    ) -> tuple[Integers, Integers, NDArray[np.bool_]]:
        """Pairs of query and row that may be tied, and the queries for which these are all."""
        m, numeric, error = len(factors), problem.numeric, self._error
        weights = (problem.weights * (1 - error)).astype(self._dtype)
        factors[:, :numeric] *= -2
        factors[:, numeric] = 1
        if self._levels:
            factors[:, numeric + 1 :] = np.hstack(
                [
                    weights[j - numeric] * (problem.queries[:, j, None] != level_codes)
                    for j, level_codes in self._levels.items()
                ]
            )
        # A score is L less the query's own part, which is the same for every row.
        query_terms, margin = norms * (1 - error), 6 * error * norms + self._underflow
        lowest, ceiling = np.full(m, np.inf), np.full(m, self._limits.max, dtype=self._dtype)
        candidate_counts, capacity = np.zeros(m, dtype=np.int64), 64 + len(problem.train) // TILE
        buffer, all_queries, kept = np.empty(m * TILE, dtype=self._dtype), np.arange(m), []
        for start in range(0, len(problem.train), TILE):
            rows = slice(start, start + TILE)
            tile = self._get_tile(rows)
            scores = np.matmul(factors, tile.T, out=buffer[: m * len(tile)].reshape(m, -1))
            hit = np.flatnonzero(scores[all_queries, scores.argmin(axis=1)] <= ceiling)
            scores = scores[hit]
            # These only raise scores, so they can wait for the queries that are left.
            for j in self._compared:
                codes = np.ascontiguousarray(problem.train[rows, j])
                scores += weights[j - numeric] * (problem.queries[hit, j, None] != codes)
            if len(problem.train_keys):
                withheld = problem.query_keys[hit, None] == problem.train_keys[rows]
                np.putmask(scores, withheld, np.inf)

            low = np.minimum(lowest[hit], scores[all_queries[: len(hit)], scores.argmin(axis=1)])
            upper = (low + query_terms[hit] + margin[hit]) / (1 - 4 * error)
            limit = (
                get_tie_limit(np.sqrt(upper), problem.slack[hit]) ** 2 * (1 + error)
                + self._underflow
            )
            ceiling[hit] = np.minimum(limit - query_terms[hit], self._limits.max)
            candidate_counts[hit] *= lowest[hit] <= ceiling[hit]
            lowest[hit] = low
            # A query over `capacity` candidates keeps none, unless a nearer row clears them all.
            threshold = np.where(candidate_counts[hit] > capacity, -np.inf, ceiling[hit])
            hit_index, row = np.divmod(np.flatnonzero(scores <= threshold[:, None]), len(tile))
            candidate_counts[hit] += np.bincount(hit_index, minlength=len(hit))
            keep = candidate_counts[hit[hit_index]] <= capacity
            hit_index, row = hit_index[keep], row[keep]
            kept.append((hit[hit_index], start + row, scores[hit_index, row]))
        query_indices, row, score = (np.concatenate(part) for part in zip(*kept, strict=True))
        keep = (score <= ceiling[query_indices]) & (candidate_counts[query_indices] <= capacity)
        return query_indices[keep], row[keep], candidate_counts <= capacity


def find_distinct_rows(problem: Problem) -> Integers:
    """Return the candidate rows: of duplicates, the first, and the first with another key."""
    train, keys = problem.train, problem.train_keys
    # Equal rows get equal hashes. A collision only leaves some duplicates in.
    hashes = np.einsum("ij,j->i", train, np.sin(np.arange(1, train.shape[1] + 1) ** 2.0))
    if np.count_nonzero(np.diff(np.sort(hashes))) > 0.9 * len(train):
        return np.arange(len(train))
    order = np.argsort(hashes, kind="stable")
    new = np.ones(len(train), dtype=bool)
    for start in range(0, len(train), TILE):
        rows = train.take(order[start : start + TILE + 1], axis=0)
        new[start + 1 : start + TILE + 1] = (rows[1:] != rows[:-1]).any(axis=1)
    if len(keys):
        group = new.cumsum() - 1
        others = np.flatnonzero(keys[order] != keys[order[new]][group])
        new[others[np.unique(group[others], return_index=True)[1]]] = True
    return np.sort(order[new])
