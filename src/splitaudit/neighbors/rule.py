"""What "nearest" means. Every path decides with these functions, through numpy or compiled."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Neighbors = tuple[Integers, Floats]

TIE_MARGIN = 5e-10


def sum_squares(row: Any, query: Any, weights: Floats) -> Any:
    """The squared distance, added up from left to right so that it has only one rounding.

    `row[j]` and `query[j]` are column j: two numbers, or two arrays that broadcast. The last
    `len(weights)` columns hold category codes.
    """
    numeric = len(row) - len(weights)
    total = 0.0
    for j in range(numeric):
        difference = row[j] - query[j]
        total += difference * difference
    for j in range(numeric, len(row)):
        total += weights[j - numeric] * (row[j] != query[j])
    return total


def get_tie_limit(smallest: Any, slack: Any) -> Any:
    """Return the largest distance that is tied with `smallest`."""
    return smallest * (1 + TIE_MARGIN) + slack


def is_tied(distance: Any, smallest: Any, slack: Any) -> Any:
    """Whether `distance` counts as equal to `smallest`. Takes numbers or arrays that broadcast."""
    return distance <= get_tie_limit(smallest, slack)


def rounding_slack(queries: ArrayLike) -> Floats:
    """How far the rounding of each row's own cells can move a distance: 4 * eps * ||row||."""
    table = np.asarray(queries, dtype=np.float64)
    lengths = sum_squares_by_row(np.zeros(table.shape[1]), table, np.empty(0))
    return 4 * np.finfo(np.float64).eps * np.sqrt(lengths)


def sum_squares_by_row(points: Floats, table: Floats, weights: Floats) -> Floats:
    """Return `sum_squares` per row, from one point or one per row. `cumsum` keeps the order."""
    numeric, terms = table.shape[1] - len(weights), table - points
    terms[:, :numeric] **= 2
    terms[:, numeric:] = weights * (terms[:, numeric:] != 0)
    return np.asarray(terms.cumsum(axis=1, out=terms)[:, -1:].sum(axis=1))
