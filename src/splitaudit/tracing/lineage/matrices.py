"""A form in which the cells of any array, frame or sparse matrix can be compared."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

type Indices = NDArray[np.int64]
type Digests = NDArray[np.uint64]

MISSING_KEY = np.float32(np.nan).view(np.uint32)


@dataclass(frozen=True, eq=False)
class Matrix:
    """`keys` has 32 bits for each cell: a number as float32, or a hash of any other value.

    Zero has the key 0, so that the sparse and the dense form of a matrix have equal digests.
    `names` and `index` are a data frame's.
    """

    keys: Any
    names: tuple[str, ...] | None
    index: pd.Index[Any] | None
    is_vector: bool

    @property
    def row_count(self) -> int:
        return int(self.keys.shape[0])

    @property
    def column_count(self) -> int:
        return int(self.keys.shape[1])

    @cached_property
    def column_digests(self) -> Digests:
        """A digest of each column's values, in order."""
        return hash_rows(self.keys.T)

    @cached_property
    def digest(self) -> tuple[int, int]:
        return self.row_count, hash(self.column_digests.tobytes())

    @cached_property
    def is_varying(self) -> NDArray[np.bool_]:
        """Whether each column has more than one value."""
        first_row = to_dense(self.keys[:1]).ravel().astype(np.uint64)
        is_varying: NDArray[np.bool_] = (
            self.column_digests != first_row * _get_weights(self.row_count).sum()
        )
        return is_varying

    @cached_property
    def row_digests(self) -> Digests:
        return hash_rows(self.keys)

    @cached_property
    def has_distinct_rows(self) -> bool:
        """Whether the values tell most rows apart."""
        return 2 * len(np.unique(self.row_digests)) > self.row_count

    def to_numbers(self) -> NDArray[np.float32]:
        """Return the cells as dense numbers. Text becomes arbitrary numbers, equal where it is."""
        return np.ascontiguousarray(to_dense(self.keys)).view(np.float32)

    def select_rows(self, row_indices: Indices) -> Matrix:
        index = None if self.index is None else self.index[row_indices]
        return Matrix(self.keys[row_indices], self.names, index, self.is_vector)


@lru_cache(maxsize=8)
def _get_weights(count: int) -> Digests:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)


def hash_rows(keys: Any) -> Digests:
    """Return a digest of each row of `keys`: a weighted sum modulo 2**64."""
    weights = _get_weights(keys.shape[1])
    digests: Digests = keys @ weights if sparse.issparse(keys) else np.einsum("ij,j", keys, weights)
    return digests


def to_dense(values: Any) -> NDArray[Any]:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def to_frame(data: Any) -> pd.DataFrame:
    """Return any array-like as a dense pandas frame, with one column for a vector."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data)
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas())
    values = to_dense(pd.Series(data) if isinstance(data, list) and np.isscalar(data[0]) else data)
    return pd.DataFrame(values.reshape(len(values), -1)).infer_objects()


def _encode_numbers(values: Any) -> NDArray[np.uint32]:
    with np.errstate(over="ignore"):
        # Adding zero turns -0.0 into 0.0.
        numbers = np.asarray(values, np.float32) + np.float32(0)
    return np.where(np.isnan(numbers), MISSING_KEY, numbers.view(np.uint32))


def _encode_column(column: pd.Series[Any]) -> NDArray[np.uint32]:
    try:
        return _encode_numbers(column.to_numpy(np.float64, na_value=np.nan))
    except TypeError, ValueError:
        hashes = pd.util.hash_array(column.astype(str).to_numpy(object))
        return hashes.astype(np.uint32)


def create_matrix(data: Any) -> Matrix:
    """Return the comparable form of an array, list, sparse matrix, or pandas or polars object."""
    if sparse.issparse(data):
        rows = sparse.csr_array(data)
        keys = sparse.csr_array((_encode_numbers(rows.data), rows.indices, rows.indptr), rows.shape)
        return Matrix(keys, None, None, False)
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        keys = _encode_numbers(data).reshape(len(data), np.prod(data.shape[1:], dtype=int))
        return Matrix(keys, None, None, data.ndim == 1)
    frame = to_frame(data)
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        keys = _encode_numbers(frame.to_numpy(np.float64, na_value=np.nan))
    else:
        keys = np.column_stack([_encode_column(column) for _, column in frame.items()])
    has_names = all(isinstance(name, str) for name in frame.columns)
    return Matrix(
        keys,
        tuple(frame.columns) if has_names else None,
        frame.index if isinstance(data, pd.DataFrame | pd.Series) else None,
        frame.shape[1] == 1 and np.ndim(data[:1]) == 1,
    )
