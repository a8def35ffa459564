"""Parquet files, and the typed columns that they and data frames hold."""

from base64 import b64decode
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io import limits
from splitaudit.io.cells import cast_to_text
from splitaudit.io.memory import make_arrow_file
from splitaudit.io.sheet import DeclaredTypes, Sheet, collapse_whitespace, make_sheet

LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
MAX_EXACT_INTEGER = 2**53
# Field metadata that marks a decoded column as categorical.
CATEGORICAL = {b"splitaudit.categorical": b"true"}
PRESERVED_TYPES = {
    pa.float64(),
    pa.float32(),
    pa.int64(),
    pa.bool_(),
    pa.string(),
    pa.large_string(),
}


def _convert_decimals(column: Column) -> Column:
    """Convert to doubles, unless that would merge long integers such as database keys."""
    text = cast_to_text(column)
    doubles = pc.cast(text, pa.float64())
    is_long = pc.greater_equal(pc.abs(doubles), float(MAX_EXACT_INTEGER))
    if not pc.any(is_long).as_py():
        return doubles
    return pc.if_else(
        is_long, pc.replace_substring_regex(text, r"\.0*$", ""), cast_to_text(doubles)
    )


def convert_column(column: Column) -> Column:
    """Convert fractional types to the doubles they print as (5.1f is 5.1), the rest to text."""
    if column.type == pa.float64():
        return column
    if pa.types.is_floating(column.type) or pa.types.is_duration(column.type):
        return pc.cast(cast_to_text(column), pa.float64())
    if getattr(column.type, "scale", 0) > 0:
        return _convert_decimals(column)
    try:
        return cast_to_text(column)
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        # A picture or a recording beside the measurements must not make the file unreadable.
        return pc.utf8_slice_codeunits(pa.array(cells, pa.string()), 0, limits.MAX_CELL_BYTES // 4)


def is_number_list(column: Column) -> bool:
    """Return whether `column` holds lists of integers or floats."""
    return isinstance(column.type, LIST_TYPES) and (
        pa.types.is_floating(column.type.value_type) or pa.types.is_integer(column.type.value_type)
    )


def expand_list_column(column: Column) -> list[Column] | str:
    """Return a column of doubles for each list index, or the reason why that is impossible.

    An empty list counts as missing.
    """
    lengths = np.asarray(pc.fill_null(pc.list_value_length(column), 0))
    filled = np.flatnonzero(lengths)
    if not len(filled):
        return "every list is empty"
    width = int(lengths[filled[0]])
    if len(mismatches := filled[lengths[filled] != width]):
        return (
            f"its lists differ in length: {width:,} in line {filled[0] + 1} and "
            f"{lengths[mismatches[0]]:,} in line {mismatches[0] + 1}"
        )
    if width > limits.MAX_COLUMN_COUNT or width * len(lengths) > limits.MAX_CELL_COUNT:
        return f"its lists of {width:,} are past the limit on columns or cells"
    flat = pc.list_flatten(column)
    flat = convert_column(flat) if pa.types.is_floating(flat.type) else flat
    values = np.full((width, len(lengths)), np.nan)
    values[:, filled] = np.asarray(flat, dtype=np.float64).reshape(-1, width).T
    return [pa.array(position, from_pandas=True) for position in values]


def _count_text_bytes(table: pa.Table) -> int:
    """Return the size of the dictionary-encoded text in `table` once it is decoded."""
    dictionaries = [
        c for column in table.columns for c in column.chunks if pa.types.is_dictionary(c.type)
    ]
    return sum(
        pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in dictionaries
    )


def _restore_nanoseconds(table: pa.Table, metadata: pq.FileMetaData) -> pa.Table:
    """Restore nanoseconds to INT96 times in range: stored seals hash their nine decimals."""
    indices = [index for index, kind in enumerate(table.schema.types) if kind == pa.timestamp("us")]
    stored = metadata.schema.to_arrow_schema().types if indices else []
    for index in indices:
        with suppress(pa.ArrowInvalid):
            table = table.set_column(
                index, table.field(index).name, table[index].cast(stored[index])
            )
    return table


def _read_table(path: Path, data: bytes) -> tuple[pa.Table, pq.FileMetaData]:
    max_bytes, file = limits.get_decompression_limit(len(data)), make_arrow_file(data)
    try:
        metadata = pq.read_metadata(file)
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        limits.check_limit(path, "columns", metadata.num_columns, limits.MAX_COLUMN_COUNT)
        limits.check_limit(
            path, "cells", metadata.num_rows * metadata.num_columns, limits.MAX_CELL_COUNT
        )
        limits.check_limit(path, "unpacked bytes", size, max_bytes)
        table = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=range(metadata.num_columns),
            # Spark's INT96 times wrap around outside 1677 to 2262 if they are read as nanoseconds.
            coerce_int96_timestamp_unit="us",
        ).read()
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path} is a damaged Parquet file ({error}). Write it again.") from None
    limits.check_limit(path, "unpacked bytes", _count_text_bytes(table), max_bytes)
    return _restore_nanoseconds(table, metadata), metadata


def read_parquet(path: Path, data: bytes) -> Sheet:
    """Parse `data`, the bytes of the Parquet file at `path`."""
    table, metadata = _read_table(path, data)
    # All text is read as dictionaries, so only the writer's schema shows which were declared.
    if stored_schema := (metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(stored_schema)))
    else:
        schema = metadata.schema.to_arrow_schema()
    return _convert_table(path, table, _find_categories(schema))


def read_arrow(path: Path, table: pa.Table) -> Sheet:
    """Return what `read_parquet` would if `table` were saved at `path`."""
    limits.check_limit(path, "columns", table.num_columns, limits.MAX_COLUMN_COUNT)
    limits.check_limit(path, "cells", table.num_rows * table.num_columns, limits.MAX_CELL_COUNT)
    columns = table.columns
    # Parquet changes some types, such as timestamps in seconds, and with them the cells' text.
    if indices := [i for i, column in enumerate(columns) if column.type not in PRESERVED_TYPES]:
        buffer = pa.BufferOutputStream()
        pq.write_table(table.select(indices), buffer, compression="none")
        stored, _ = _read_table(path, buffer.getvalue().to_pybytes())
        for index, column in zip(indices, stored.columns, strict=True):
            columns[index] = column
    return _convert_table(
        path, pa.table(columns, table.column_names), _find_categories(table.schema)
    )


def _find_categories(schema: pa.Schema) -> set[str]:
    """Return the boolean and categorical columns. A dictionary of floats is only an encoding."""
    return {
        field.name
        for field in schema
        if field.type == pa.bool_()
        or (
            (pa.types.is_dictionary(field.type) or field.metadata == CATEGORICAL)
            and not pa.types.is_floating(getattr(field.type, "value_type", field.type))
        )
    }


def _convert_table(path: Path, table: pa.Table, categories: set[str]) -> Sheet:
    """A column `emb` of equally long lists of numbers becomes `emb[0]`, `emb[1]` and so on."""
    types = DeclaredTypes(categories=set(map(collapse_whitespace, categories)))
    header, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        positions = expand_list_column(column) if is_number_list(column) else None
        if isinstance(positions, list):
            names = [f"{collapse_whitespace(name)}[{index}]" for index in range(len(positions))]
            types.lists[collapse_whitespace(name)] = names
            header += names
            columns += positions
            limits.check_limit(path, "columns", len(columns), limits.MAX_COLUMN_COUNT)
            continue
        if positions:
            types.uneven[collapse_whitespace(name)] = f"{path}, column `{name}`: {positions}"
        elif pa.types.is_duration(column.type):
            types.durations.add(collapse_whitespace(name))
        header.append(name)
        columns.append(convert_column(column))
    sheet = make_sheet(path, header, 1, columns, 1 + np.arange(len(table)))
    return replace(sheet, types=types)
