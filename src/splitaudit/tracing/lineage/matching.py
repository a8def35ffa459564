"""Find which rows of an earlier array, the parent, make up a later one, the child.

Each `propose_*` function yields candidate row indices into the parent. A proposal is only accepted
if whole columns then agree, so a wrong one costs time and nothing else.
"""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from splitaudit.tracing.lineage.matrices import (
    MISSING_KEY,
    Digests,
    Indices,
    Matrix,
    hash_rows,
    to_dense,
)

# Bounds on the columns and rows that the searches without names compare.
MAX_COLUMN_COUNT = 60
MAX_ROW_COUNT = 500
# Scaling, logarithms and filling keep a column's rank correlation above this.
MIN_RANK_CORRELATION = 0.9
# With fewer rows, unrelated columns reach that correlation by chance.
MIN_CORRELATED_ROW_COUNT = 15


def propose_same_rows(child: Matrix, parent: Matrix) -> Iterator[Indices]:
    if child.row_count == parent.row_count:
        yield np.arange(child.row_count)


def propose_by_index(child: Matrix, parent: Matrix) -> Iterator[Indices]:
    if child.index is None or parent.index is None or not parent.index.is_unique:
        return
    if child.index.nlevels == parent.index.nlevels:
        indices = parent.index.get_indexer(child.index)
        if (indices >= 0).all():
            yield indices


def propose_slices(child: Matrix, parent: Matrix) -> Iterator[Indices]:
    if child.row_count < parent.row_count:
        yield np.arange(child.row_count)
        yield np.arange(parent.row_count - child.row_count, parent.row_count)


def propose_equal_rows(child: Matrix, parent: Matrix, use_counts: Indices) -> Iterator[Indices]:
    """Join on whole rows. `use_counts` is as in `join_rows`."""
    has_same_width = child.column_count == parent.column_count
    if has_same_width and np.isin(child.row_digests, parent.row_digests).all():
        yield join_rows(child.row_digests, parent.row_digests, use_counts)


def propose_by_values(child: Matrix, parent: Matrix, use_counts: Indices) -> Iterator[Indices]:
    """Join on the columns that both have. `use_counts` is as in `join_rows`."""
    pairs = _pair_columns(child, parent)
    if not pairs:
        return
    child_columns, parent_columns = map(list, zip(*pairs, strict=True))
    parent_digests = hash_rows(parent.keys[:, parent_columns])
    is_whole_row = len(pairs) >= min(child.column_count, MAX_COLUMN_COUNT)
    # A partial key must tell most rows apart, or the join would pair unrelated rows.
    if is_whole_row or 2 * len(np.unique(parent_digests)) > parent.row_count:
        indices = join_rows(hash_rows(child.keys[:, child_columns]), parent_digests, use_counts)
        if (indices >= 0).all():
            yield indices


def join_rows(child: Digests, parent: Digests, use_counts: Indices) -> Indices:
    """Return the parent row of each child row with an equal digest, or -1.

    Equal child rows take different parent rows while there are any, those with the lowest
    `use_counts` first. So a training and a test set of coarse rows do not seem to overlap.
    """
    order = np.lexsort((use_counts, parent))
    starts, ends = (np.searchsorted(parent[order], child, side) for side in ("left", "right"))
    occurrences = pd.Series(child).groupby(child).cumcount().to_numpy()
    positions = starts + occurrences % np.maximum(ends - starts, 1)
    return np.where(ends > starts, order[positions.clip(max=len(parent) - 1)], -1)


def _pair_columns(child: Matrix, parent: Matrix) -> list[tuple[int, int]]:
    """Return pairs of column indices in which the parent has every value of the child."""
    child_keys = to_dense(child.keys[:, :MAX_COLUMN_COUNT])
    parent_keys = to_dense(parent.keys[:, : 4 * MAX_COLUMN_COUNT])
    sample = child_keys[:: -(-child.row_count // MAX_ROW_COUNT)]
    partners: dict[int, list[int]] = {}
    for parent_column, keys in enumerate(parent_keys.T):
        is_candidate = np.ones(sample.shape[1], bool)
        if child.names and parent.names:
            is_candidate = np.array(child.names[:MAX_COLUMN_COUNT]) == parent.names[parent_column]
        # A column with missing values may have been filled since.
        if is_candidate.any() and MISSING_KEY not in keys:
            known = keys[pd.Series(keys).isin(sample[:, is_candidate].ravel())]
            for column in np.flatnonzero(is_candidate & np.isin(sample, known).all(axis=0)):
                partners.setdefault(int(column), []).append(parent_column)
    return [
        (column, others[0])
        for column, others in partners.items()
        if len(others) == 1 and np.isin(child_keys[:, column], parent_keys[:, others[0]]).all()
    ]


def match_columns(child: Matrix, aligned: Matrix) -> Indices:
    """Return for each child column an equal column of `aligned`, which has the same rows, or -1.

    Equal child columns take different columns of `aligned` while there are any.
    """
    columns: dict[int, list[int]] = {}
    for column, digest in enumerate(aligned.column_digests.tolist()):
        columns.setdefault(digest, []).append(column)
    cycles = {digest: cycle(indices) for digest, indices in columns.items()}
    return np.array([next(cycles[d]) if d in cycles else -1 for d in child.column_digests.tolist()])


def is_majority_equal(child: Matrix, aligned: Matrix, is_matched: NDArray[np.bool_]) -> bool:
    """Whether enough columns agree to show that `aligned` has the child's rows.

    One equal column among many does not: two files may both number their rows from 0.
    """
    comparable_count = int(min(child.is_varying.sum(), aligned.is_varying.sum()))
    if child.names and aligned.names:
        shared_count = int((np.isin(child.names, aligned.names) & child.is_varying).sum())
        comparable_count = shared_count if shared_count > 1 else comparable_count
    matched_count = (is_matched & child.is_varying).sum()
    return bool(is_matched.all() or 2 * matched_count >= max(comparable_count, 1))


def is_majority_correlated(child: Matrix, aligned: Matrix) -> bool:
    """Whether half of the columns are edited forms of columns of `aligned`, in the same rows."""
    if child.row_count < MIN_CORRELATED_ROW_COUNT:
        return False
    # Of a wide parent, the columns with the child's names are compared first.
    is_other = ~np.isin(aligned.names or [""] * aligned.column_count, child.names or ())
    order = np.argsort(is_other, stable=True)[: 4 * MAX_COLUMN_COUNT]
    first, second = map(
        _standardize_ranks, (child.keys[:, :MAX_COLUMN_COUNT], aligned.keys[:, order])
    )
    if not first.size or not second.size:
        return False
    correlated_count = (np.abs(first.T @ second).max(axis=1) > MIN_RANK_CORRELATION).sum()
    return bool(2 * correlated_count > min(first.shape[1], second.shape[1]))


def _standardize_ranks(keys: Any) -> NDArray[np.float64]:
    sample = Matrix(keys[:: -(-keys.shape[0] // MAX_ROW_COUNT)], None, None, False)
    ranks = rankdata(np.nan_to_num(sample.to_numbers()), axis=0)
    ranks -= ranks.mean(axis=0)
    norms = np.linalg.norm(ranks, axis=0)
    standardized: NDArray[np.float64] = ranks[:, norms > 0] / norms[norms > 0]
    return standardized
