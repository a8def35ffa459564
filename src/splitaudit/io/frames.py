"""Data frames and arrays from Python callers, as Arrow tables."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from splitaudit.core.text import Column
from splitaudit.io.parquet import CATEGORICAL

# The column in which a saved frame keeps its index.
INDEX = "(index)"


def _is_array(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _convert_number_lists(values: Any) -> Column | None:
    """Convert embeddings that Arrow rejects: those of mixed types, or of shape (1, n)."""
    if len(present := values.dropna()) and all(map(_is_array, present)):
        with suppress(TypeError, ValueError):
            cells = [np.asarray(c, float).ravel() if _is_array(c) else None for c in values]
            return pa.array(cells, pa.large_list(pa.float64()))
    return None


def _convert_series(values: Any) -> Column:
    values = values.sparse.to_dense() if isinstance(values.dtype, pd.SparseDtype) else values
    values = values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values
    try:
        column = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        column = _convert_number_lists(values)
    # Mixed objects, periods and intervals are what they print as.
    needs_text = column is None or isinstance(column.type, pa.BaseExtensionType)
    return pa.array(values.astype("string"), pa.string()) if needs_text else column


def _decode_column(column: Column) -> Column:
    """Decode dictionaries and views, which few Arrow functions accept."""
    if pa.types.is_dictionary(column.type):
        values = column.type.value_type
        values = pa.large_string() if pa.types.is_string_view(values) else values
        return column.cast(pa.dictionary(pa.int32(), values)).cast(values)
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _make_table(columns: list[Column], names: list[str], is_categorical: list[bool]) -> pa.Table:
    fields = [
        pa.field(name, column.type, metadata=CATEGORICAL if flag else None)
        for name, column, flag in zip(names, columns, is_categorical, strict=True)
    ]
    return pa.table(columns, schema=pa.schema(fields))


def convert_frame(frame: Any) -> pa.Table:
    """Convert a pandas, polars or pyarrow `frame`, an array or a list to an Arrow table.

    Categorical columns are decoded, and their fields get the metadata CATEGORICAL.
    """
    # A lazy polars frame; its library is never imported here.
    frame = frame.collect() if hasattr(type(frame), "collect") else frame
    supports_arrow = any(hasattr(frame, f"__arrow_c_{kind}__") for kind in ("stream", "array"))
    if supports_arrow and not isinstance(frame, pd.DataFrame | pd.Series):
        array = pa.chunked_array(frame if hasattr(frame, "__arrow_c_stream__") else [frame])
        if pa.types.is_struct(array.type):
            columns, names = array.flatten(), array.type.names
        else:
            columns, names = [array], [getattr(frame, "name", "") or "0"]
        is_categorical = [pa.types.is_dictionary(column.type) for column in columns]
        return _make_table(list(map(_decode_column, columns)), names, is_categorical)
    frame = pd.DataFrame(frame)
    columns = [_convert_series(frame.iloc[:, index]) for index in range(frame.shape[1])]
    is_categorical = [isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes]
    return _make_table(columns, list(map(str, frame.columns)), is_categorical)
