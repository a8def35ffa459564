"""The reference: measure every pair, then apply the tie rule."""

import numpy as np

from splitaudit.neighbors.problem import Problem
from splitaudit.neighbors.rule import Neighbors, is_tied, sum_squares


def search_all_pairs(problem: Problem) -> Neighbors:
    """Return each query's nearest row and squared distance; -1 and inf if all are withheld."""
    m = len(problem.queries)
    index, square = np.empty(m, dtype=np.int64), np.empty(m)
    columns = np.ascontiguousarray(problem.train.T)
    step = 2**15 // len(problem.train) + 1
    for start in range(0, m, step):
        block = slice(start, start + step)
        squares = sum_squares(columns, problem.queries[block].T[:, :, None], problem.weights)
        if len(problem.train_keys):
            squares[problem.query_keys[block, None] == problem.train_keys] = np.inf
        distances = np.sqrt(squares)
        smallest = distances.min(axis=1, keepdims=True)
        index[block] = is_tied(distances, smallest, problem.slack[block, None]).argmax(axis=1)
        square[block] = squares[np.arange(len(squares)), index[block]]
    index[square == np.inf] = -1
    return index, square
