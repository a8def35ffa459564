"""Parse each recorded column once, on the rows of the search for partitions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Floats, Ints, is_row_counter
from splitaudit.core.text import Column, extract_pattern, factorize_column
from splitaudit.detection.orders import encode_values
from splitaudit.detection.thresholds import (
    MAX_COLUMN_COUNT,
    MIN_GROUP_COUNT,
    MIN_SERIAL_DENSITY,
    MIN_SORTED_FRACTION,
    MIN_WORD_COUNT,
)
from splitaudit.io.cells import cast_to_text, match_pattern
from splitaudit.io.dates import HOURS, PREVIEW_CELL_COUNT, parse_dates
from splitaudit.io.names import read_identities
from splitaudit.io.numbers import parse_plain_numbers


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column, with each of its readings computed when it is first needed."""

    name: str
    column: Column

    @property
    def is_text(self) -> bool:
        """Whether it is stored as text. Numeric features are stored as floats."""
        return not pa.types.is_floating(self.column.type)

    @cached_property
    def text(self) -> Column:
        return cast_to_text(self.column)

    @cached_property
    def preview(self) -> Column:
        return cast_to_text(self.column.drop_null()[:PREVIEW_CELL_COUNT])

    @cached_property
    def numbers(self) -> Floats | None:
        """The values, if every cell is a plain number or missing. An infinite one is NaN."""
        if not self.is_text:
            values = np.asarray(self.column, dtype=np.float64)
            return np.where(np.isfinite(values), values, np.nan)
        if not match_pattern(self.preview, r"^[-+\s]*[0-9.,]").any():
            return None
        if (
            parse_plain_numbers(self.preview) is None
            or (parsed := parse_plain_numbers(self.text)) is None
        ):
            return None
        return np.where(np.isfinite(parsed), parsed, np.nan)

    @property
    def _is_duration(self) -> bool:
        return bool(match_pattern(self.preview, HOURS).mean() > 0.5)

    @cached_property
    def dates(self) -> Floats | None:
        """The times, if the cells are dates or timestamps."""
        if not self.is_text or not len(self.preview) or self._is_duration:
            return None
        return parse_dates(self.text)

    @cached_property
    def groups(self) -> Ints:
        """A code for each value, as a declared identity would have it; -1 for none."""
        if self.numbers is not None and not self.is_text:
            return encode_values(self.numbers)
        return read_identities(self.text)[0].codes

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers."""
        return self.numbers is not None and not (np.abs(np.modf(self.numbers)[0]) > 0).any()

    @cached_property
    def is_code(self) -> bool:
        """Whether it could name things: whole numbers, or text that is no sentence and no date."""
        if self.numbers is not None:
            return self.is_whole and self.dates is None
        return not (self.is_prose or self._is_duration or self.dates is not None)

    @cached_property
    def is_identifier(self) -> bool:
        """Whether it does nothing but name things: a code that is text, serial, or of one length.

        Other numbers measure something, as the income of a district does, and stay features.
        """
        if self.numbers is None or not self.is_code:
            return self.is_code
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        is_serial = self.groups.max() + 1 >= MIN_SERIAL_DENSITY * (high - low)
        return bool(self.is_text or is_serial or len(f"{low:.0f}") == len(f"{high:.0f}"))

    @property
    def is_contiguous(self) -> bool:
        """Whether the file lists the rows of each value together."""
        known = self.groups[self.groups >= 0]
        return bool(MIN_SORTED_FRACTION * np.count_nonzero(np.diff(known)) <= known.max(initial=0))

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows, as 1, 2, 3 or as R001, R002, R003."""
        if self.numbers is not None:
            return is_row_counter(self.numbers)
        pattern = "^[^0-9]*([0-9]{1,15})$"
        return bool(match_pattern(self.preview, pattern).all()) and is_row_counter(
            parse_plain_numbers(extract_pattern(self.text, pattern))
        )

    @cached_property
    def is_prose(self) -> bool:
        """Whether its cells are sentences. Each character of a script without spaces is a word."""
        if not self.is_text or not len(self.preview):
            return False
        breaks = pc.count_substring_regex(self.preview, r"\s+|[\p{Han}\p{Hiragana}\p{Thai}]")
        return bool(pc.mean(breaks).as_py() + 1 >= MIN_WORD_COUNT)


def choose_columns(columns: Mapping[str, Column]) -> list[str]:
    """Return the names to search, in the table's order: of a wide table, text and whole numbers."""
    names = list(columns)
    if len(names) <= MAX_COLUMN_COUNT:
        return names

    def rank_column(name: str) -> tuple[bool, bool]:
        head = ColumnProfile(name, columns[name][: PREVIEW_CELL_COUNT * MIN_GROUP_COUNT])
        if head.is_text:
            return False, len(factorize_column(head.column)[1]) < MIN_GROUP_COUNT
        return True, not head.is_whole or int(head.groups.max(initial=0)) + 1 < MIN_GROUP_COUNT

    chosen = set(sorted(names, key=rank_column)[:MAX_COLUMN_COUNT])
    return [name for name in names if name in chosen]
