"""Write tables for users, with text escaped so that a spreadsheet never evaluates it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from splitaudit.core.text import Column
from splitaudit.io.cells import cast_to_text, match_pattern

FORMULA = r"^[\s\p{Z}]*[=+\-@＝＋－＠]|^[\t\r\n]"
NUMBER = r"^ *[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)? *$"


def _escape_column(column: Column) -> Column:
    """Put an apostrophe before each cell that a spreadsheet would evaluate as a formula."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    text = cast_to_text(column)
    is_formula = match_pattern(text, FORMULA)
    if not is_formula.any():
        return text
    return pc.if_else(
        is_formula & ~match_pattern(text, NUMBER), pc.binary_join_element_wise("'", text, ""), text
    )


def _escape_formulas(table: pa.Table) -> pa.Table:
    names = _escape_column(pa.array(table.column_names)).to_pylist()
    return pa.table([_escape_column(column) for column in table.columns], names)


def write_table(table: pa.Table, path: Path) -> None:
    """Write `table` atomically to `path`: as Parquet or TSV by its suffix, else as CSV."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    if path.suffix.lower() == ".parquet":
        pq.write_table(table, temporary_path)
    else:
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        csv.write_csv(
            _escape_formulas(table), temporary_path, csv.WriteOptions(delimiter=separator)
        )
    temporary_path.replace(path)


def append_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """Append `columns` to `table`. A name that is already in use gets the suffix `_`."""
    for name, column in columns.items():
        while name in table.column_names:
            name += "_"
        table = table.append_column(name, column)
    return table
