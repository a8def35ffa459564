"""Record a frame's library and types in Parquet metadata, and restore the frame from them.

The record is JSON with Arrow IPC inside. It holds no pickle, so reading it runs no code.
"""

import base64
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError
lazy import pandas as pd
lazy import polars

from splitaudit.core.arrays import Ints
from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io.frames import INDEX, convert_frame
from splitaudit.io.memory import make_arrow_file

METADATA_KEY = b"splitaudit.frame.1"


@dataclass(frozen=True)
class ModelInput:
    """How the estimator's input differs from the dataset's features and folds.

    Attributes:
        expands_lists: whether it receives a column for each element of a list column.
        train_orders: as in ModelFrame, with the indices in base64.
    """

    expands_lists: bool = False
    train_orders: dict[str, str] = field(default_factory=dict)

    def with_train_orders(self, train_orders: Mapping[str, Ints]) -> ModelInput:
        encoded = {
            key: base64.b64encode(indices.astype("<u4").tobytes()).decode()
            for key, indices in train_orders.items()
        }
        return replace(self, train_orders=encoded)

    def decode_train_orders(self) -> dict[str, Ints]:
        return {
            key: np.frombuffer(base64.b64decode(text), "<u4").astype(np.int64)
            for key, text in self.train_orders.items()
        }


@dataclass(frozen=True)
class FrameSchema:
    """Describes the leading columns of a saved table. Stored projects hold these field names.

    Attributes:
        library: the library of the frame. An array is saved as a pandas frame.
        templates: Arrow tables in base64. For pandas, one for each distinct dtype; otherwise
            the frame without its rows.
        labels: each pandas column's own name, which may be a number or a tuple.
        dtype_indices: each pandas column's index in `templates`.
        none_indices: the pandas columns whose missing value is None and not NaN.
        index_count: the number of leading columns that were the pandas index.
        row_shape: the shape of one row, if the frame stands for a dense array.
        sparse: the column count and the dtype, if the frame stands for a sparse matrix.
    """

    library: Literal["pandas", "polars", "pyarrow"]
    templates: list[str]
    labels: list[Any] = field(default_factory=list)
    dtype_indices: list[int] = field(default_factory=list)
    none_indices: list[int] = field(default_factory=list)
    index_count: int = 0
    row_shape: tuple[int, ...] | None = None
    sparse: tuple[int, str] | None = None
    model_input: ModelInput = field(default_factory=ModelInput)


def _encode_table(table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    arrays = [column.combine_chunks() for column in table.columns]
    with pa.ipc.new_stream(sink, table.schema) as writer:
        # An explicit batch keeps the dictionaries of a table without rows.
        writer.write_batch(pa.record_batch(arrays, schema=table.schema))
    return base64.b64encode(sink.getvalue()).decode()


def _decode_table(text: str) -> pa.Table:
    return pa.ipc.open_stream(make_arrow_file(base64.b64decode(text))).read_all()


def _encode_dtype(dtype: Any) -> str:
    """Encode a one-column table. A categorical's rows are its categories, named by their order."""
    if isinstance(dtype, pd.CategoricalDtype):
        name, values = "ordered" if dtype.ordered else "unordered", pd.Series(dtype.categories)
    else:
        name, values = "plain", pd.Series(dtype=dtype)
    try:
        table = pa.Table.from_pandas(values.to_frame(name), preserve_index=False)
    except pa.ArrowException, TypeError:
        return _encode_dtype(dtype.subtype if isinstance(dtype, pd.SparseDtype) else object)
    return _encode_table(table)


def _decode_dtype(text: str) -> Any:
    [(name, values)] = _decode_table(text).to_pandas().items()
    return (
        values.dtype
        if name == "plain"
        else pd.CategoricalDtype(values.rename(None), name == "ordered")
    )


def describe_frame(frame: Any, index_count: int = 0) -> FrameSchema:
    """Return the schema of `frame`, whose first `index_count` columns were its pandas index."""
    if isinstance(frame, pa.Table):
        return FrameSchema("pyarrow", [_encode_table(frame.slice(0, 0))])
    if not isinstance(frame, pd.DataFrame):
        return FrameSchema("polars", [_encode_table(frame.clear().to_arrow())])
    # Unordered categoricals compare equal in any order of their categories.
    keys = [id(t) if isinstance(t, pd.CategoricalDtype) else repr(t) for t in frame.dtypes]
    dtypes = dict(zip(keys, frame.dtypes, strict=True))
    indices = {key: index for index, key in enumerate(dtypes)}
    return FrameSchema(
        "pandas",
        list(map(_encode_dtype, dtypes.values())),
        frame.columns.tolist(),
        [indices[key] for key in keys],
        [
            index
            for index, dtype in enumerate(frame.dtypes)
            if dtype == np.dtype(object) and any(cell is None for cell in frame.iloc[:, index])
        ],
        index_count,
    )


def attach_schema(table: pa.Table, schema: FrameSchema) -> pa.Table:
    return table.replace_schema_metadata({METADATA_KEY: json.dumps(asdict(schema), default=str)})


def read_schema(arrow_schema: pa.Schema) -> FrameSchema | None:
    """Return what `attach_schema` recorded, or None for an ordinary Parquet file."""
    if (text := (arrow_schema.metadata or {}).get(METADATA_KEY)) is None:
        return None
    try:
        schema = TypeAdapter(FrameSchema).validate_json(text)
    except ValidationError:
        raise DataError(
            "The frame's type record is damaged. Run `check` with `out` again."
        ) from None
    return replace(schema, labels=[tuple(x) if isinstance(x, list) else x for x in schema.labels])


def _find_codes(column: Column, categories: Any) -> Any:
    values = convert_frame(categories).column(0).combine_chunks()
    return pc.index_in(column.cast(values.type), values)


def _restore_series(column: Column, dtype: Any, missing_value: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        codes = _find_codes(column, pd.Series(dtype.categories, dtype=object))
        return pd.Series(pd.Categorical.from_codes(codes.fill_null(-1).to_numpy(), dtype=dtype))
    series = column.to_pandas(integer_object_nulls=True)
    if dtype == np.dtype(object):
        return series.astype(object).where(series.notna(), missing_value)
    # A type that Parquet holds as text, such as an interval, stays text.
    with suppress(TypeError, ValueError):
        return series.astype(dtype)
    return series


def _restore_arrow_column(column: Column, template: Column) -> Column:
    if not pa.types.is_dictionary(template.type):
        return column.cast(template.type)
    if not len(dictionary := template.chunk(0).dictionary):
        return pc.dictionary_encode(column).cast(template.type)
    codes = _find_codes(column, dictionary).combine_chunks().cast(template.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, dictionary, ordered=template.type.ordered)


def restore_frame(table: pa.Table, schema: FrameSchema) -> Any:
    """Invert `convert_frame` for the columns that `schema` describes.

    A pandas frame has its index, and also has the index levels as its leading columns.
    """
    if schema.library != "pandas":
        template = _decode_table(schema.templates[0])
        columns = list(map(_restore_arrow_column, table.columns, template.columns, strict=False))
        restored = pa.table(columns, schema=template.schema)
        return restored if schema.library == "pyarrow" else polars.from_arrow(restored)
    dtypes, none_indices = list(map(_decode_dtype, schema.templates)), set(schema.none_indices)
    frame = pd.DataFrame(
        {
            index: _restore_series(
                table.column(index), dtypes[dtype_index], None if index in none_indices else np.nan
            )
            for index, dtype_index in enumerate(schema.dtype_indices)
        }
    ).set_axis(schema.labels, axis=1)
    if schema.index_count:
        return frame.set_index(schema.labels[: schema.index_count], drop=False)
    return frame.set_axis(table[INDEX].cast(pa.int64()).to_numpy())
