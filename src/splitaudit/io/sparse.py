"""Hash a sparse matrix into a few dense columns that have the same duplicate rows."""

from typing import Any, cast

import numpy as np
import pandas as pd

from splitaudit.core.arrays import Floats
from splitaudit.core.duplicates import mix_bits

HASH_COLUMN_COUNT = 64
# Hashes are cut to 32 bits, so that a sum of two million of them is still an exact double.
DISCARDED_BITS = np.uint64(32)


def hash_sparse_rows(matrix: Any) -> Floats | None:
    """Return sums of cell hashes for a sparse `matrix` or frame, and None for anything else.

    There are several sums so that the test for coincidental duplicates can permute parts of a row.
    A matrix with at most HASH_COLUMN_COUNT columns keeps its values.
    """
    if isinstance(matrix, pd.DataFrame) and matrix.shape[1] > HASH_COLUMN_COUNT:
        dtypes = set(matrix.dtypes)
        if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
            matrix = cast(Any, matrix.sparse).to_coo()
    if not hasattr(type(matrix), "tocsr"):
        return None
    stored = matrix.tocsr(copy=True)
    stored.sum_duplicates()
    stored.eliminate_zeros()
    cells, (row_count, column_count) = stored.tocoo(), stored.shape
    terms = cells.data.astype(np.float64)
    if column_count > HASH_COLUMN_COUNT:
        salt = mix_bits(cells.col.astype(np.uint64) + np.uint64(1))
        # fmin turns every kind of NaN into infinity.
        terms = mix_bits(np.fmin(terms, np.inf).view(np.uint64) + salt) >> DISCARDED_BITS
    sums = np.zeros((row_count, min(column_count, HASH_COLUMN_COUNT)))
    np.add.at(sums, (cells.row, cells.col % HASH_COLUMN_COUNT), terms)
    return sums
