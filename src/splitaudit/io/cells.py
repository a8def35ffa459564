"""Operations on columns of text that several parsers share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.text import Column

INVISIBLE = r"[\x00\x{200b}\x{2060}\x{feff}\x{ad}]"
# SPSS writes this spreadsheet error for every missing value.
SPSS_BLANK = "#NULL!"
ERRORS = ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "#SPILL!"]
MISSING = [
    *["", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "none", "nil", "missing"],
    *["#n/a", "#na", "#null!", "<na>", "\\n", "?", ".", "-", "--", "---", "–", "—"],
]
TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def cast_to_text(column: Column) -> Column:
    """Return `column` as strings. NaN becomes null, and a duration becomes seconds."""
    if pa.types.is_string(column.type):
        return column
    if pa.types.is_duration(column.type):
        ticks = np.asarray(pc.cast(column, pa.int64()), dtype=np.float64)
        column = pa.array(ticks / TICKS_PER_SECOND[column.type.unit])
    if not pa.types.is_floating(column.type):
        return pc.cast(column, pa.string())
    values = np.asarray(column, dtype=np.float64)
    text = pc.cast(pc.if_else(np.isnan(values), None, column), pa.string())
    # A long whole number, such as an identity, would otherwise print as 1.2345678901e+10.
    is_long = (np.abs(values) >= 1e6) & (np.abs(values) < 2**63) & (np.modf(values)[0] == 0)
    digits = pa.array(np.where(is_long, values, 0).astype(np.int64))
    return pc.if_else(is_long, pc.cast(digits, pa.string()), text) if is_long.any() else text


def make_float_column(values: Floats) -> Column:
    """Wrap `values` as a chunked array in which NaN is null."""
    return pa.chunked_array([pa.array(values, from_pandas=bool(np.isnan(values).any()))])


def to_mask(column: Column) -> Bools:
    """Return the boolean `column` as a NumPy mask in which null is False."""
    return np.asarray(pc.fill_null(column, False), dtype=bool)


def expand_codes(values: Any, codes: Ints, fill: Any) -> Any:
    """Return `values[code]` for each of `codes`, and `fill` where the code is -1."""
    return np.append(values, fill)[codes]


def decode_codes(codes: Any, values: Any) -> Column:
    """Return a dictionary-encoded text column of `values[code]`, null for a negative code."""
    indices = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(values, pa.string()))


def normalize_text(column: Column, form: str = "NFKC") -> Column:
    """Apply the Unicode `form`, remove invisible characters, and trim and collapse whitespace."""
    text = pc.utf8_trim_whitespace(column)
    if pc.any(pc.match_substring_regex(text, r"[^ -~]|  ")).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, form), INVISIBLE, "")
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\s\p{Z}]+", " "))
    return text


def fold_case(column: Column) -> Column:
    """Return `column` in a form for case-insensitive comparison."""
    lowered = pc.utf8_lower(column)
    return pc.replace_substring(pc.replace_substring(lowered, "ß", "ss"), "ς", "σ")


def is_blank(column: Column) -> Bools:
    """Return a mask of the cells that are null or only whitespace."""
    return ~to_mask(pc.not_equal(pc.utf8_trim_whitespace(cast_to_text(column)), ""))


def is_in(column: Column, words: list[str]) -> Bools:
    """Return a mask of the cells that equal one of `words`."""
    return to_mask(pc.is_in(column, pa.array(words, pa.string())))


def match_pattern(column: Column, pattern: str) -> Bools:
    """Return a mask of the cells in which the RE2 `pattern` matches."""
    return to_mask(pc.match_substring_regex(column, pattern))
