"""Exact nearest-neighbour search, with ties going to the first training row."""

from collections.abc import Callable
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splitaudit.errors import ConfigError
from splitaudit.neighbors import paths
from splitaudit.neighbors.problem import Categories, Withhold, prepare_problem
from splitaudit.neighbors.rule import is_tied, rounding_slack
from splitaudit.neighbors.workers import Workers, count_usable_cores

__all__ = ["Categories", "Withhold", "is_tied", "nearest", "rounding_slack"]


def nearest(
    train: ArrayLike,
    queries: ArrayLike,
    *,
    categories: Categories | None = None,
    withhold: Withhold | None = None,
    slack: NDArray[np.float64] | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return each query's nearest training row index and the Euclidean distance to that row.

    The result is the first row with distance <= smallest * (1 + 5e-10) + slack, where `slack`
    defaults to `rounding_slack(queries)`. It is bitwise identical for any `threads` and any
    subset of the queries. If `withhold` leaves a query no row, it gets -1 and inf. `progress(k)`
    is called in the caller's thread as each k further queries finish.
    """
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise ConfigError(f"`threads` is {threads!r}. Give 1 or more, or None for every core.")
    problem, constant_terms = prepare_problem(train, queries, categories, withhold, slack)
    index, square = np.empty(len(constant_terms), dtype=np.int64), np.empty(len(constant_terms))
    with (
        Workers(threads or count_usable_cores()) as workers,
        closing(paths.run_fastest_path(problem, workers)) as batches,
    ):
        for query_indices, rows, squares in batches:
            index[query_indices], square[query_indices] = rows, squares
            if progress and len(query_indices):
                progress(len(query_indices))
    return index, np.sqrt(square + constant_terms)
