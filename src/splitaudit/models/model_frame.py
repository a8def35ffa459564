"""The user's own features and labels, which their estimator receives unchanged."""

import hashlib
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import scipy.sparse
lazy from sklearn.utils import _safe_indexing

from splitaudit.core.arrays import Ints
from splitaudit.core.features import Features


def take_rows(values: Any, row_indices: Ints | slice) -> Any:
    """Select rows by position from a frame, series, array or sparse matrix, keeping its type."""
    if isinstance(values, pa.Table | pa.ChunkedArray | pa.Array):
        return values[row_indices] if isinstance(row_indices, slice) else values.take(row_indices)
    return _safe_indexing(values, row_indices)


def take_columns(features: Any, column_indices: Sequence[int] | Ints) -> Any:
    """Select columns by position from a frame, array or sparse matrix, keeping its type."""
    indices = list(map(int, column_indices))
    if isinstance(features, pd.DataFrame):
        return features.iloc[:, indices]
    return features.select(indices) if isinstance(features, pa.Table) else features[:, indices]


def get_column_names(features: Any) -> list[str]:
    """Return the column names as the dataset spells them. An array's are `x0`, `x1`, ..."""
    if isinstance(features, pa.Table):
        return list(features.column_names)
    if hasattr(features, "columns"):
        return [str(name) for name in features.columns]
    return [f"x{index}" for index in range(features.shape[1])]


def hash_fold(train: Ints, validation: Ints) -> str:
    """Return a key for the fold with these sorted row indices."""
    indices = np.concatenate([train, [-1], validation]).astype("<i8")
    return hashlib.sha256(indices.data).hexdigest()[:16]


def _repeat_first_value(column: Any, is_missing: Any) -> Any:
    return take_rows(column, np.full(len(column), np.asarray(is_missing).argmin()))


def _make_columns_constant(features: Any, column_indices: list[int]) -> Any:
    if scipy.sparse.issparse(features):
        features = features.tocsr(copy=True)
        features.data[np.isin(features.indices, column_indices)] = 0
        features.eliminate_zeros()
        return features
    if isinstance(features, np.ndarray):
        features = features.copy()
        for index in column_indices:
            features[:, index] = features[pd.isna(features[:, index]).argmin(), index]
        return features
    if isinstance(features, pd.DataFrame):
        features = features.copy(deep=False)
        for index in column_indices:
            column = features.iloc[:, index]
            constant = _repeat_first_value(column, column.isna())
            features.isetitem(index, constant.set_axis(features.index))
        return features
    for index in column_indices:
        if isinstance(features, pa.Table):
            column = features.column(index)
            constant = _repeat_first_value(column, column.is_null(nan_is_null=True))
            features = features.set_column(index, features.field(index), constant)
        else:
            column = features.to_series(index)
            observed = column.fill_nan(None) if column.dtype.is_float() else column
            features = features.with_columns(_repeat_first_value(column, observed.is_null()))
    return features


def _copy_cell(features: Any, column_index: int, rows: Ints) -> Any:
    """Return `features` with one column's value in the first of `rows` copied to the others."""
    sources = np.arange(features.shape[0])
    sources[rows] = rows[:1]
    if isinstance(features, pd.DataFrame):
        features = features.copy(deep=False)
        features.isetitem(
            column_index, features.iloc[sources, column_index].set_axis(features.index)
        )
        return features
    if isinstance(features, pa.Table):
        column = features.column(column_index).take(sources)
        return features.set_column(column_index, features.field(column_index), column)
    if isinstance(features, np.ndarray) or scipy.sparse.issparse(features):
        features = features.copy()
        features[rows, column_index] = features[sources[rows[0]], column_index]
        return features
    return features.with_columns(take_rows(features.to_series(column_index), sources))


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The arguments that the user would pass to `cross_validate`, row-aligned with the dataset.

    Attributes:
        features: X, as a pandas, polars or pyarrow frame, a 2-D array or a CSR matrix.
        labels: y, as a series or an array.
        groups: the user's own group values, if any. A group splitter inside the estimator sorts
            them, so integer codes would give it other folds.
        names: the dataset's name for each column of `features`. Default: `get_column_names`.
        key: identifies the contents in a prediction store. Default: unique to this frame.
        row_shape: if set, X is the array with rows of this shape that `features` flattens, or
            for `()` its only column.
        train_orders: by `hash_fold`, a fold's training rows as the user's splitter lists them,
            if they are unsorted or repeated. Many estimators depend on their order.
        constant_names: the columns that `with_constant_columns` has overwritten.
    """

    features: Any
    labels: Any
    groups: Any = None
    names: tuple[str, ...] = ()
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    row_shape: tuple[int, ...] | None = None
    train_orders: Mapping[str, Ints] = field(default_factory=dict)
    constant_names: frozenset[str] = frozenset()

    def take_features(self, row_indices: Ints) -> Any:
        """Return X for the rows `row_indices`."""
        features = take_rows(self.features, row_indices)
        if self.row_shape is None:
            return features
        if not self.row_shape:
            return features.iloc[:, 0]
        shape = self.row_shape if len(self.row_shape) > 1 else (-1,)
        return np.array(features, order="C").reshape(len(row_indices), *shape)

    def order_train_rows(self, train: Ints, validation: Ints) -> Ints:
        """Return the sorted rows `train` in the user's order, if this is one of their folds."""
        return self.train_orders.get(hash_fold(train, validation), train)

    def with_constant_columns(self, names: Collection[str]) -> ModelFrame:
        """Return a copy in which the columns `names` hold one value, in their type and position."""
        if not names:
            return self
        column_names = self.names or get_column_names(self.features)
        # The dataset calls the elements of a list column `name[0]`, `name[1]`, ...
        requested = {*names, *(name.rpartition("[")[0] for name in {*names} - {*column_names})}
        requested -= self.constant_names
        indices = [index for index, name in enumerate(column_names) if name in requested]
        if not indices:
            return self
        return replace(
            self,
            features=_make_columns_constant(self.features, indices),
            constant_names=self.constant_names | {column_names[index] for index in indices},
        )

    def with_merged_values(
        self, features: Features, merged: Mapping[str, Sequence[float]]
    ) -> ModelFrame:
        """Return a copy with one value wherever `features` has any of the `merged` values."""
        if not merged:
            return self
        column_names, frame = list(self.names or get_column_names(self.features)), self
        for name in (name for name in merged if name in column_names):
            rows = np.flatnonzero(
                np.isin(features.values[:, features.names.index(name)], merged[name])
            )
            if len(rows):
                key = hashlib.sha256(f"{frame.key} {name}".encode() + rows.tobytes()).hexdigest()
                copied = _copy_cell(frame.features, column_names.index(name), rows)
                frame = replace(frame, features=copied, key=key)
        return frame
