"""Columns of text: their distinct values, and the parts that a pattern captures."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Ints

Column = Any  # a pyarrow Array or ChunkedArray

# RE2's own classes match ASCII only. These are their Unicode equivalents.
UNICODE_CLASSES = {
    r"\w": r"\p{L}\p{M}\p{N}_",
    r"\W": r"\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\p{S}\p{Z}\p{C}",
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
}
ESCAPE_OR_SET = re.compile(r"\\Q.*?\\E|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]")
ACCENTED = r"[^\P{Latin}\x00-\x7f]"


def encode_dictionary(column: Column) -> Column:
    """Return a dictionary array of the values that occur, in order of first occurrence."""
    array = pa.chunked_array(pc.dictionary_encode(column)).unify_dictionaries().combine_chunks()
    if not pa.types.is_dictionary(column.type):
        return array
    codes = pc.dictionary_encode(array.indices)
    return pa.DictionaryArray.from_arrays(codes.indices, array.dictionary.take(codes.dictionary))


def factorize_column(column: Column) -> tuple[Ints, Column]:
    """Return each cell's code (-1 for null), and the distinct values in order of occurrence."""
    array = encode_dictionary(column)
    return np.asarray(pc.fill_null(array.indices, -1), dtype=np.int64), array.dictionary


def _expand_unicode_classes(part: re.Match[str]) -> str:
    if part[0] in UNICODE_CLASSES:
        return f"[{UNICODE_CLASSES[part[0]]}]"
    if part[0].startswith("["):
        return re.sub(r"\\.", lambda escape: UNICODE_CLASSES.get(escape[0], escape[0]), part[0])
    return part[0]


def _extract_first_group(text: Column, pattern: str) -> Column:
    is_match = pc.match_substring_regex(text, pattern, ignore_case=True)
    parts = pc.replace_substring_regex(
        text, f"(?is)^.*?(?:{pattern}).*$", r"\1", max_replacements=1
    )
    return pc.if_else(is_match, parts, None)


def extract_pattern(text: Column, pattern: str) -> Column:
    """Return the first capture group of the RE2 `pattern` in each cell, or null without a match.

    A capture that ends before an accented letter, as `[a-z]+` does in Müller, is no match.
    """
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return _extract_first_group(text, pattern)
    pattern = ESCAPE_OR_SET.sub(_expand_unicode_classes, pattern)
    parts = _extract_first_group(text, pattern)
    unaccented = _extract_first_group(pc.replace_substring_regex(text, ACCENTED, "q"), pattern)
    is_truncated = pc.less(pc.utf8_length(parts), pc.utf8_length(unaccented))
    return pc.if_else(pc.fill_null(is_truncated, False), None, parts)
