"""A caller's data frame or array, and the ModelFrame that their estimator receives from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
lazy import pandas as pd
lazy import polars
lazy import scipy.sparse

from splitaudit.config.dataset import DatasetConfig
from splitaudit.errors import ConfigError, DataError
from splitaudit.hashes import hash_json
from splitaudit.io.array_frames import (
    SPARSE_ROWS,
    decode_sparse_rows,
    make_dense_frame,
    summarize_sparse_matrix,
)
from splitaudit.io.frame_schema import (
    FrameSchema,
    ModelInput,
    describe_frame,
    read_schema,
    restore_frame,
)
from splitaudit.io.frames import INDEX, convert_frame
from splitaudit.io.new_rows import convert_new_rows
from splitaudit.io.parquet import expand_list_column
from splitaudit.io.read import RawTable
from splitaudit.io.sheet import collapse_whitespace, normalize_column_name
from splitaudit.models.model_frame import ModelFrame, get_column_names, take_columns


def _get_column(frame: Any, index: int) -> Any:
    if isinstance(frame, pd.DataFrame):
        return frame.iloc[:, index]
    return frame.column(index) if isinstance(frame, pa.Table) else frame.to_series(index)


def _append_columns(frame: Any, columns: Mapping[str, Any]) -> Any:
    """Append `columns`, which are pandas Series, to `frame` by position."""
    added = pd.DataFrame({name: column.reset_index(drop=True) for name, column in columns.items()})
    if isinstance(frame, pd.DataFrame):
        return pd.concat([frame.reset_index(drop=True), added], axis=1).set_axis(frame.index)
    added = convert_frame(added)
    if isinstance(frame, pa.Table):
        return pa.table(frame.columns + added.columns, frame.column_names + added.column_names)
    return frame.hstack(polars.from_arrow(added))


def _stack_rows(parts: Sequence[Any]) -> Any:
    """Concatenate frames of one library that have the same columns."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pa.Table):
        return pa.concat_tables(parts, promote_options="permissive")
    if not isinstance(parts[0], pd.DataFrame):
        return polars.concat(parts, how="vertical_relaxed")
    stacked = pd.concat([part.set_axis(parts[0].columns, axis=1) for part in parts])
    # `concat` drops the dtype of categoricals whose categories differ.
    is_categorical = [isinstance(dtype, pd.CategoricalDtype) for dtype in parts[0].dtypes]
    for index in np.flatnonzero(is_categorical):
        stacked.isetitem(index, stacked.iloc[:, index].astype("category"))
    return stacked


@dataclass(frozen=True, eq=False)
class UserFrame:
    """The `frame` or `validation` argument of `check`.

    Attributes:
        frame: a pandas, polars or pyarrow frame, with its own types.
        index_count: the number of leading columns that are copies of the pandas index.
        matrix: the CSR matrix that `frame` summarizes, if the argument was sparse.
        row_shape: the shape of one row, if the argument was a dense array or a series.
    """

    frame: Any
    index_count: int = 0
    matrix: Any = None
    row_shape: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def is_array(self) -> bool:
        return self.matrix is not None or self.row_shape is not None

    @cached_property
    def names(self) -> list[str]:
        """The column names as a dataset spells them, with duplicates as `x (1)` and `x (2)`."""
        cleaned = enumerate(map(collapse_whitespace, get_column_names(self.frame)), 1)
        names = pd.Series([name or f"(column {number})" for number, name in cleaned], dtype=object)
        occurrences = names.groupby(names).cumcount() + 1
        numbered = names + " (" + occurrences.astype(str) + ")"
        return list(names.mask(names.duplicated(keep=False), numbered))

    def find_columns(self, requested: Sequence[str]) -> list[int | None]:
        """Return the index of each name in `requested`, ignoring case and spacing if needed."""
        exact = {name: index for index, name in enumerate(self.names)}
        normalized = {normalize_column_name(name): index for name, index in exact.items()}
        return [exact.get(n, normalized.get(normalize_column_name(n))) for n in requested]

    def get_column(self, name: str | None) -> Any:
        """Return the column `name` in its own type, or None if there is none."""
        [index] = self.find_columns([name]) if name else [None]
        return None if index is None else _get_column(self.frame, index)

    def with_columns(self, columns: Mapping[str, Any]) -> UserFrame:
        return replace(self, frame=_append_columns(self.frame, columns)) if columns else self

    def to_table(self) -> pa.Table:
        """Convert to Arrow, with the index labels or the positions in the column INDEX."""
        is_pandas = isinstance(self.frame, pd.DataFrame)
        labels = self.frame.index.to_flat_index() if is_pandas else np.arange(len(self))
        index = pa.array(labels.astype(str), pa.string())
        return convert_frame(self.frame).append_column(INDEX, index)

    def make_schema(self, model_input: ModelInput) -> FrameSchema:
        """Return what `read_user_frame` needs to rebuild this from `to_table`."""
        return replace(
            describe_frame(self.frame, self.index_count),
            row_shape=self.row_shape,
            sparse=None if self.matrix is None else (self.matrix.shape[1], self.matrix.dtype.str),
            model_input=model_input,
        )


def make_user_frame(argument: str, value: Any) -> UserFrame:
    """Wrap `value`: a data frame, a series, a list, or a dense or sparse array."""
    value = value.collect() if hasattr(type(value), "collect") else value
    if isinstance(value, pd.DataFrame):
        # An index that holds more than positions may be the identity or the time.
        if any(value.index.names) or not pd.api.types.is_integer_dtype(value.index):
            frame = value.reset_index(allow_duplicates=True).set_axis(value.index)
            return UserFrame(frame, value.index.nlevels)
        return UserFrame(value)
    if isinstance(value, pa.Table | pa.RecordBatch):
        return UserFrame(pa.table(value))
    if hasattr(value, "to_series"):
        # Arrow has no 128-bit integers.
        return UserFrame(value.cast({polars.Int128: polars.Float64}))
    if hasattr(value, "columns") and hasattr(value, "__arrow_c_stream__"):
        return UserFrame(pa.table(value))
    if scipy.sparse.issparse(value):
        matrix = value.tocsr()
        return UserFrame(summarize_sparse_matrix(matrix), matrix=matrix)
    if isinstance(value, pd.Series):
        return UserFrame(value.to_frame("x0"), row_shape=())
    if isinstance(value, list | tuple) and value and isinstance(value[0], str):
        # numpy would pad every string to the length of the longest.
        value = np.array(value, dtype=object)
    if isinstance(value, Mapping) or not (array := np.asarray(value)).ndim or not array.size:
        raise DataError(
            f"`{argument}` must be a pandas, polars or pyarrow data frame, or a non-empty array, "
            f"not {type(value).__name__}."
        )
    return UserFrame(make_dense_frame(array), row_shape=array.shape[1:])


def make_sparse_frame(matrix: Any, reference: Sequence[UserFrame]) -> UserFrame:
    """Wrap the CSR `matrix`, summarized in the columns that the sparse `reference` determines."""
    matrices = [frame.matrix for frame in reference]
    if any(other.shape[1] != matrix.shape[1] for other in matrices):
        raise DataError(
            f"The sparse matrices differ in width: {matrices[0].shape[1]:,} columns for training, "
            "and another number for the other rows. Transform all with the same fitted encoder."
        )
    return UserFrame(summarize_sparse_matrix(matrix, matrices), matrix=matrix)


def read_user_frame(
    path: Path, new_rows: RawTable | None = None
) -> tuple[UserFrame, ModelInput] | None:
    """Rebuild the frame that `check` saved at `path`. Return None for any other file.

    With `new_rows`, return those rows instead, in the types of that frame.
    """
    if path.suffix != ".parquet":
        return None
    try:
        schema = read_schema(pq.read_schema(path))
    except pa.ArrowInvalid:
        return None
    if schema is None:
        return None
    table = pq.ParquetFile(path).read()
    table = convert_new_rows(new_rows, table) if new_rows else table
    matrix = schema.sparse and decode_sparse_rows(table[SPARSE_ROWS], *schema.sparse)
    frame = UserFrame(restore_frame(table, schema), schema.index_count, matrix, schema.row_shape)
    return frame, schema.model_input


def _expand_lists(frame: UserFrame, parents: Sequence[str]) -> UserFrame:
    """Append a column `name[0]`, `name[1]`, ... for each element of the list columns `parents`."""
    elements = {
        f"{parent}[{index}]": pd.Series(np.asarray(element))
        for parent in parents
        for index, element in enumerate(
            expand_list_column(convert_frame(frame.get_column(parent))[0])
        )
    }
    return frame.with_columns(elements)


def list_model_columns(
    features: Sequence[str], lists: Mapping[str, list[str]], model_input: ModelInput
) -> list[str]:
    """Return the columns of X. A list column is one of them if all its elements are features."""
    names = [element for name in features for element in lists.get(name, [name])]
    included = set(names)
    parents = {
        element: parent
        for parent, elements in lists.items()
        if not model_input.expands_lists and included.issuperset(elements)
        for element in elements
    }
    return list(dict.fromkeys(parents.get(name, name) for name in names))


def _select_features(frame: UserFrame, names: list[str], lists: Mapping[str, list[str]]) -> Any:
    frame = _expand_lists(frame, [p for p, elements in lists.items() if {*elements} & {*names}])
    indices = frame.find_columns(names)
    if None in indices:
        raise ConfigError(f"The model's column `{names[indices.index(None)]}` is not in the frame.")
    return take_columns(frame.frame, [index for index in indices if index is not None])


def _stack_column(frames: Sequence[UserFrame], name: str | None) -> Any:
    columns = [frame.get_column(name) for frame in frames]
    if len(columns) == 1 or columns[0] is None:
        return columns[0]
    # A validation frame may lack the column, and its rows are then never used.
    filler = np.asarray(columns[0])[:1]
    return np.concatenate(
        [
            filler.repeat(len(frame)) if column is None else np.asarray(column)
            for frame, column in zip(frames, columns, strict=True)
        ]
    )


def make_model_frame(
    frames: Sequence[UserFrame],
    config: DatasetConfig,
    lists: Mapping[str, list[str]],
    model_input: ModelInput,
    key: str,
) -> ModelFrame:
    """Return X, y and groups for the rows of all `frames`.

    Args:
        frames: the dataset's tables, in order.
        config: the dataset, with its `raw` features.
        lists: the element names of each list column.
        model_input: how X differs from the features of `config`.
        key: identifies the contents of `frames`.
    """
    first, names = frames[0], []
    if first.matrix is None:
        names = list_model_columns(list(config.features), lists, model_input)
        features = _stack_rows([_select_features(frame, names, lists) for frame in frames])
    else:
        features = scipy.sparse.vstack([frame.matrix for frame in frames], format="csr")
    identity = config.identity[0] if len(config.identity) == 1 else None
    is_plain_identity = identity and not identity.pattern
    groups = _stack_column(frames, identity.column) if identity and is_plain_identity else None
    return ModelFrame(
        features,
        _stack_column(frames, config.label),
        None if groups is None or pd.isna(np.asarray(groups)).any() else groups,
        tuple(names),
        hash_json([key, names, config.label, groups is not None and identity and identity.column]),
        row_shape=first.row_shape,
        train_orders=model_input.decode_train_orders(),
    )
