"""Validate the caller's arrays, and convert them to the form that every path takes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splitaudit.errors import DataError
from splitaudit.neighbors.rule import Floats, Integers, rounding_slack, sum_squares_by_row

# Leaves room to add up the squares of a million columns.
MAX_MAGNITUDE = 1e150


@dataclass(frozen=True)
class Categories:
    """Integer codes, a column per category. Unequal codes add `weights[j]` to the square."""

    train: ArrayLike
    queries: ArrayLike
    weights: ArrayLike


@dataclass(frozen=True)
class Withhold:
    """An integer key per row. A training row with the query's key is not a candidate."""

    train: ArrayLike
    queries: ArrayLike


@dataclass(frozen=True)
class Problem:
    """C-ordered tables that end in `len(weights)` code columns. No keys: nothing is withheld."""

    train: Floats
    queries: Floats
    weights: Floats
    slack: Floats
    train_keys: Integers
    query_keys: Integers

    @property
    def numeric(self) -> int:
        return int(self.train.shape[1]) - len(self.weights)

    def compute_centre(self) -> Floats:
        """Return the origin of the float32 copies: a median, which is robust to outliers."""
        sample = np.sort(self.train[:: len(self.train) // 64 + 1, : self.numeric], axis=0)
        return np.array(sample[len(sample) // 2])

    def with_queries(self, indices: Integers) -> Self:
        keys = self.query_keys[indices] if len(self.query_keys) else self.query_keys
        queries = self.queries.take(indices, axis=0)
        return replace(self, queries=queries, slack=self.slack[indices], query_keys=keys)

    def with_train(self, indices: Integers) -> Self:
        keys = self.train_keys[indices] if len(self.train_keys) else self.train_keys
        return replace(self, train=self.train.take(indices, axis=0), train_keys=keys)


def prepare_problem(
    train: ArrayLike,
    queries: ArrayLike,
    categories: Categories | None,
    withhold: Withhold | None,
    slack: ArrayLike | None,
) -> tuple[Problem, Floats]:
    """Return the problem, and the constant columns' term of each query's squared distance."""
    rows = _require_numbers("train", train, ("rows", "columns"))
    n, numeric = rows.shape
    if n == 0:
        raise DataError("`train` has no rows, so no row can be nearest. Supply at least one.")
    query_rows = _require_numbers("queries", queries, ("rows", numeric))
    train_columns, query_columns = (
        list(getattr(t, "columns", [])) if hasattr(t, "loc") else [] for t in (train, queries)
    )
    if train_columns != query_columns and set(train_columns) == set(query_columns):
        raise DataError("`queries` has the columns of `train` in another order. Reorder them.")
    m = len(query_rows)
    slack = (
        rounding_slack(query_rows)
        if slack is None
        else _require_numbers("slack", slack, (m,), minimum=0)
    )

    weights = np.empty(0)
    if categories is not None:
        name = "categories.weights"
        weights = _require_numbers(
            name, categories.weights, ("columns",), minimum=0, maximum=MAX_MAGNITUDE**2
        )
        codes = np.vstack(_require_integer_pair("categories", categories, n, m, len(weights)))
        if codes.size and max(-int(codes.min()), int(codes.max())) > 2**53:
            # Beyond this, different codes can become the same float.
            codes = np.unique(codes, return_inverse=True)[1].reshape(codes.shape)
        rows, query_rows = np.hstack([rows, codes[:n]]), np.hstack([query_rows, codes[n:]])
    no_keys = np.empty(0, dtype=np.int64)
    keys = (
        (no_keys, no_keys)
        if withhold is None
        else _require_integer_pair("withhold", withhold, n, m)
    )

    constant = (rows[:: n // 64 + 1] == rows[0]).all(axis=0)
    constant[constant] = (rows.compress(constant, axis=1) == rows[0, constant]).all(axis=0)
    constant[numeric:] |= weights == 0
    constant_terms = sum_squares_by_row(
        rows[0, constant], query_rows[:, constant], weights[constant[numeric:]]
    )
    if constant.all():
        rows, query_rows = np.zeros((n, 1)), np.zeros((m, 1))
    elif constant.any():
        rows, query_rows = rows.compress(~constant, axis=1), query_rows.compress(~constant, axis=1)
    return Problem(rows, query_rows, weights[~constant[numeric:]], slack, *keys), constant_terms


def _require_shape(name: str, values: ArrayLike, shape: tuple[int | str, ...]) -> NDArray[Any]:
    """Return `values` as an array of `shape`, in which a string matches any length."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of `{name}` differ in length. Supply a full table.") from None
    if np.ma.is_masked(values):
        raise DataError(f"`{name}` has masked cells. Fill or remove them first.")
    if array.shape == (0,) and len(shape) == 2:
        array = array.reshape(0, shape[1] if isinstance(shape[1], int) else 0)
    if array.ndim != len(shape) or any(
        isinstance(expected, int) and expected != length
        for expected, length in zip(shape, array.shape, strict=True)
    ):
        expected_shape = str(shape).replace("'", "")
        raise DataError(f"`{name}` has shape {array.shape}. Supply one of shape {expected_shape}.")
    return array


def _require_numbers(
    name: str,
    values: ArrayLike,
    shape: tuple[int | str, ...],
    minimum: float = -MAX_MAGNITUDE,
    maximum: float = MAX_MAGNITUDE,
) -> Floats:
    array = _require_shape(name, values, shape)
    try:
        # numpy would read "1.5" as a number, and drop an imaginary part.
        if array.dtype.kind not in "biuf" and (
            array.dtype.kind != "O"
            or any(isinstance(cell, str | bytes | complex) for cell in array.flat)
        ):
            raise TypeError
        array = np.require(array, np.float64, ["C", "A"])
    except TypeError, ValueError, OverflowError:
        raise DataError(
            f"`{name}` holds cells that are not real numbers. Convert, fill or remove them first."
        ) from None
    if array.size and not minimum <= array.min() <= array.max() <= maximum:
        position = np.argwhere(~((array >= minimum) & (array <= maximum)))[0].tolist()
        cell = array[tuple(position)]
        if not np.isfinite(cell):
            remedy = "which is not finite. Fill or remove it first"
        elif cell < minimum == 0:
            remedy = "which is negative. Supply zero or more"
        else:
            remedy = "so large that squared distances can overflow. Rescale it first"
        raise DataError(f"`{name}{position}` is {cell}, {remedy}.")
    return array


def _require_integer_pair(
    name: str, pair: Categories | Withhold, n: int, m: int, *columns: int
) -> tuple[Integers, Integers]:
    train = _require_shape(f"{name}.train", pair.train, (n, *columns))
    queries = _require_shape(f"{name}.queries", pair.queries, (m, *columns))
    for array in (train, queries):
        if array.size and array.dtype.kind not in "biu":
            raise DataError(f"`{name}` holds {array.dtype} values. Supply integer codes.")
    return np.require(train, np.int64, ["C", "A"]), np.require(queries, np.int64, ["C", "A"])
