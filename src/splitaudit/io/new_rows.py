"""Parse new rows into the Arrow types of a table that `splitaudit.check` saved."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io.cells import MISSING, is_in, normalize_text
from splitaudit.io.frames import INDEX
from splitaudit.io.read import RawTable
from splitaudit.io.sheet import collapse_whitespace

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def _parse_text(text: Column, arrow_type: pa.DataType) -> Column:
    if pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type):
        return pc.if_else(pc.equal(text, ""), None, text).cast(arrow_type)
    text = normalize_text(text)
    text = pc.if_else(is_in(pc.utf8_lower(text), MISSING), None, text)
    if pa.types.is_duration(arrow_type):
        ticks = pc.multiply(text.cast(pa.float64()), TICKS_PER_SECOND[arrow_type.unit])
        return pc.round(ticks).cast(pa.int64()).cast(arrow_type)
    if pa.types.is_integer(arrow_type):
        text = pc.replace_substring_regex(text, r"\.0*$", "")
    return text.cast(arrow_type)


def _parse_column(rows: RawTable, name: str, arrow_type: pa.DataType) -> Column:
    if name not in rows.types.lists:
        return _parse_text(rows.get_text(name), arrow_type)
    elements = [_parse_text(rows.get_text(n), pa.float64()) for n in rows.types.lists[name]]
    return pa.array(list(np.column_stack(elements))).cast(arrow_type)


def convert_new_rows(rows: RawTable, saved: pa.Table) -> pa.Table:
    """Return `rows` in the schema of `saved`.

    A column that `rows` lacks is no feature, and repeats the first saved value.
    """
    table = saved.take(np.zeros(len(rows.line_numbers), dtype=np.int64))
    for index, field in enumerate(saved.schema):
        name = collapse_whitespace(field.name)
        if name != INDEX and (name in rows.pieces or name in rows.types.lists):
            try:
                table = table.set_column(index, field, _parse_column(rows, name, field.type))
            except pa.ArrowException as error:
                raise DataError(
                    f"{rows.paths[0]}, column `{name}` must have the type {field.type}, as in the "
                    f"frame that the model was given ({error}). Correct or remove it."
                ) from None
    return table
