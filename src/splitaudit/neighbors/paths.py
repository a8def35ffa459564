"""Choose a path from the data, and run it. The choice changes the time, never the result."""

import warnings
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from splitaudit.neighbors import plain, product
from splitaudit.neighbors.problem import Problem
from splitaudit.neighbors.rule import Floats, Integers, Neighbors
from splitaudit.neighbors.workers import Workers, one_blas_thread

if TYPE_CHECKING:
    from splitaudit.neighbors.tree import Index

# Query indices, their nearest rows and the squared distances.
Batches = Generator[tuple[Integers, Integers, Floats]]

# Up to this many cells compared, any preparation costs more than it saves.
MAX_REFERENCE_CELLS = 300_000
# Up to this many pairs, products are done long before numba is loaded.
SMALL_PAIRS = 50_000_000
# A tree is always faster up to the first number of columns, and is not tried beyond the second.
ALWAYS_TREE_COLUMNS, MAX_TREE_COLUMNS = 8, 256
# A category may get a tree of its own if two rows are equal in it less often than this.
MAX_MATCH_RATE, MAX_KEYED_COLUMNS = 0.25, 7


def run_fastest_path(problem: Problem, workers: Workers) -> Batches:
    (n, columns), m = problem.train.shape, len(problem.queries)
    if n * m * columns <= MAX_REFERENCE_CELLS:
        return search_by_reference(problem, workers)
    if n * m > SMALL_PAIRS and (index := _select_tree(problem, workers)):
        return search_by_tree(problem, workers, index)
    return search_by_product(problem, workers)


def search_by_reference(problem: Problem, workers: Workers) -> Batches:
    return _run_batches(
        plain.search_all_pairs, problem, np.arange(len(problem.queries)), 1024, workers
    )


def search_by_tree(problem: Problem, workers: Workers, index: Index | None = None) -> Batches:
    index = index or _build_tree(problem, workers)
    batch_size = min(max(len(problem.queries) // (4 * workers.count), 64), 16384)
    return _run_batches(
        index.search, problem, index.order_queries(problem.queries), batch_size, workers
    )


def search_by_product(problem: Problem, workers: Workers) -> Batches:
    """Screen in float32, then the rest in float64. Queries with many ties use another path."""
    rows = product.find_distinct_rows(problem)
    if len(rows) < len(problem.train):
        problem = problem.with_train(rows)
    rows = np.append(rows, -1)
    remaining = np.arange(len(problem.queries))
    small = len(remaining) * problem.train.size < 20 * SMALL_PAIRS
    batch_size = product.TILE if small else min(product.TILE, len(remaining) // workers.count + 1)
    for dtype in (np.float32, np.float64):
        undecided = []
        with one_blas_thread():
            for query_indices, index, square in _run_batches(
                product.Screen(problem, dtype).search, problem, remaining, batch_size, workers
            ):
                done = index != product.UNDECIDED
                undecided.append(query_indices[~done])
                yield query_indices[done], rows[index[done]], square[done]
        remaining = np.concatenate(undecided)
        if not len(remaining):
            return
    tied_problem = problem.with_queries(remaining)
    tree = (
        _try_build_tree(tied_problem, workers) if len(remaining) * len(rows) > SMALL_PAIRS else None
    )
    for query_indices, index, square in (
        search_by_tree(tied_problem, workers, tree)
        if tree
        else search_by_reference(tied_problem, workers)
    ):
        yield remaining[query_indices], rows[index], square


def _run_batches(
    search: Callable[[Problem], Neighbors],
    problem: Problem,
    query_indices: Integers,
    batch_size: int,
    workers: Workers,
) -> Batches:
    return workers.map_batches(
        lambda part: (part, *search(problem.with_queries(part))), query_indices, batch_size
    )


def _build_tree(problem: Problem, workers: Workers, keyed: Sequence[int] = ()) -> Index:
    # Imported here, so that small tables never load numba.
    from splitaudit.neighbors.tree import Index

    return Index(problem, workers, keyed)


def _try_build_tree(problem: Problem, workers: Workers, keyed: Sequence[int] = ()) -> Index | None:
    """The kernels depend on numba's internals, so another release may fail to compile them."""
    try:
        index = _build_tree(problem, workers, keyed)
        # The traversal is compiled on first use.
        index.search(problem.with_queries(np.arange(1)))
    except MemoryError:
        raise
    except Exception as error:
        warnings.warn(
            f"numba could not compile the search tree ({type(error).__name__}), so a slower path "
            "gives the same results. Install the numba and llvmlite of constraints.txt to fix it.",
            RuntimeWarning,
            stacklevel=1,
        )
        return None
    return index


def _select_tree(problem: Problem, workers: Workers) -> Index | None:
    """Return the tree that prunes best, if probe queries show that it beats matrix products."""
    (n, columns), m = problem.train.shape, len(problem.queries)
    codes = problem.train[:: n // 1000 + 1, problem.numeric :]
    shares = [np.unique(column, return_counts=True)[1] / len(column) for column in codes.T]
    match_rates = sorted((share @ share, j) for j, share in enumerate(shares, problem.numeric))
    keyed = [j for match_rate, j in match_rates[:MAX_KEYED_COLUMNS] if match_rate < MAX_MATCH_RATE]
    if columns <= ALWAYS_TREE_COLUMNS and not keyed:
        return _try_build_tree(problem, workers)
    width = problem.numeric + sum(min(len(share), product.MAX_ONE_HOT_LEVELS) for share in shares)
    # Rough nanoseconds to screen a row, to scan it, and to build it in. Only the ratios matter.
    screen, scan, build = 0.45 + 0.01 * width, 0.1 + 0.06 * columns, 8 * columns
    if n * columns > 4_000_000:
        scan *= 3  # The leaves no longer fit in the cache. Products reuse each tile.
    if columns > MAX_TREE_COLUMNS:
        return None
    probe = problem.with_queries(np.arange(0, m, m // 16 + 1))
    best, cost = None, m * n * screen
    for keys in [[], keyed] if keyed else [[]]:
        if cost > 2 * n * build * (1 + len(keys)):
            if not (index := _try_build_tree(problem, workers, keys)):
                break
            if (
                tree_cost := m * scan * index.search_and_count(probe)[1] / len(probe.queries)
            ) < cost:
                best, cost = index, tree_cost
    return best
