"""Represent a dense or sparse array as a data frame that the checks can read."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy import scipy.sparse

from splitaudit.core.text import Column

# The column in which a saved table keeps the rows of a sparse matrix.
SPARSE_ROWS = "(sparse rows)"
# The checks read this many columns of a sparse matrix as they are: those with the most nonzeros.
MAX_DENSE_COLUMN_COUNT = 200
# They read the others as random projections, which preserve duplicates and rough distances.
PROJECTION_COUNT = 56


def make_dense_frame(array: Any) -> Any:
    """Return a pandas frame with the columns `x0`, `x1`, ... for the flattened rows of `array`."""
    return pd.DataFrame(array.reshape(len(array), -1), copy=False).add_prefix("x")


def summarize_sparse_matrix(matrix: Any, reference: Sequence[Any] = ()) -> Any:
    """Return a dense pandas frame of bounded width for the CSR `matrix`.

    The matrices in `reference`, by default `matrix` alone, determine the frame's columns.
    """
    column_count = matrix.shape[1]
    if column_count <= MAX_DENSE_COLUMN_COUNT + PROJECTION_COUNT:
        return make_dense_frame(matrix.toarray())
    indices = np.concatenate([part.indices for part in reference or [matrix]])
    used, counts = np.unique(indices, return_counts=True)
    order = used[np.argsort(-counts, kind="stable")]
    frequent, others = (np.sort(part) for part in np.split(order, [MAX_DENSE_COLUMN_COUNT]))
    frame = pd.DataFrame(matrix[:, frequent].toarray(), columns=[f"x{i}" for i in frequent])
    if not len(others):
        return frame
    # A count sketch: each column is added to one projection, with a random coefficient.
    rng = np.random.default_rng(0)
    targets = rng.integers(PROJECTION_COUNT, size=len(others))
    sketch = scipy.sparse.csr_array(
        (rng.normal(size=len(others)), (np.arange(len(others)), targets)),
        shape=(len(others), PROJECTION_COUNT),
    )
    projections = pd.DataFrame((matrix[:, others] @ sketch).toarray())
    return frame.join(projections.add_prefix("projection_"))


def _get_entry_dtype(dtype: Any) -> Any:
    return np.dtype([("index", "<i8"), ("value", dtype)])


def encode_sparse_rows(matrix: Any) -> Column:
    """Return each row of the CSR `matrix` as base64 text of its (index, value) pairs."""
    entries = np.empty(len(matrix.data), _get_entry_dtype(matrix.dtype))
    entries["index"], entries["value"] = matrix.indices, matrix.data
    rows = np.split(entries, matrix.indptr[1:-1])
    return pa.array([base64.b64encode(row.tobytes()).decode() for row in rows], pa.large_string())


def decode_sparse_rows(column: Column, column_count: int, dtype: str) -> Any:
    """Invert `encode_sparse_rows`."""
    rows = [np.frombuffer(base64.b64decode(t), _get_entry_dtype(dtype)) for t in column.to_pylist()]
    entries, offsets = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csr_matrix(
        (entries["value"].copy(), entries["index"].copy(), offsets), shape=(len(rows), column_count)
    )
