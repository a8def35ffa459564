"""Parse numbers as people type them: decimal commas, grouped digits, a unit in the cell.

Stored seals hash every cell as it is parsed without a declared unit. A change to that result needs
a new seal format.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.text import Column, factorize_column
from splitaudit.io.cells import MISSING, expand_codes, is_in, match_pattern, normalize_text, to_mask

MAX_MAGNITUDE = 1e100
# Measurements to three decimals cannot have this many integers, yet none with one or two decimals.
MIN_INTEGER_COUNT = 20
EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
CELL = (
    rf"^(?P<number>[+-]?[.,]?[0-9](?:[ '’]?[.,]?[0-9])*[.,]?{EXPONENT}) ?(?P<unit>[^0-9.,+-].*)?$"
)
CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR"
# Each rule moves what surrounds a number behind it, where CELL takes it for the unit.
REWRITES = (
    (rf"^\(((?:{CURRENCY}) ?[0-9.,' ]+|[0-9.,' ]+(?:{CURRENCY}))\)$", r"-\1"),
    (rf"^({CURRENCY}) ?\(([0-9.,' ]+)\)$", r"-\2 \1"),
    (rf"^([+-]?) ?({CURRENCY}) ?(.+)$", r"\1\3 \2"),
    (r"([0-9]) (10[*^][0-9]+/)", r"\1 x\2"),
)
# A number with a mark that only its author can interpret: `(0.5)`, `0.5-`, `<0.5`, `~5` or `5*`.
MARKED = r"^(?:[(<>≤≥~≈]=? ?[-−]?[0-9.,]+[)*]*|[-−]?[0-9.,]+ ?[-*]+)$"
AMBIGUOUS_PATTERN = r"^[+-]?[1-9][0-9]{0,2}%s[0-9]{3}$"
# A declared unit, in place of %s, may precede the number, as in `Rs. 500`.
PREFIXED = r"^([+-]?)%s\.? ?([0-9][0-9., ]*)$"
SEPARATORS = {"point": (".", ","), "comma": (",", ".")}

NOT_A_NUMBER = (
    "text where a number belongs. Correct it, list it under the feature's `missing`, or give "
    "the feature `kind: category`"
)
TOO_LARGE = f"infinite, or beyond {MAX_MAGNITUDE:g}. Correct it or empty the cell"
AMBIGUOUS = (
    "the mark could be a decimal or a thousands separator. Set the dataset's `decimal` to "
    "`point` or `comma`"
)


@dataclass(frozen=True)
class Numbers:
    """A parsed column.

    Attributes:
        values: The numbers, NaN where a cell has none.
        notes: Each cell's index into `words`, or -1; None if no cell has a word.
        words: The units beside numbers, and the missing codes in their place.
        problems: For each parse error, a mask of its cells.
    """

    values: Floats
    notes: Ints | None = None
    words: list[str] = field(default_factory=list)
    problems: dict[str, Bools] = field(default_factory=dict)


def is_currency(word: str) -> bool:
    """Return whether `word` is a currency symbol or code."""
    return bool(match_pattern(pa.array([word]), f"^(?:{CURRENCY})$")[0])


def _cast_to_floats(column: Column) -> Floats:
    return np.asarray(pc.cast(column, pa.float64()), dtype=np.float64)


def _normalize_number_text(column: Column) -> Column:
    # Normalizing alone would turn 10³ into 103.
    return normalize_text(pc.replace_substring_regex(column, "([0-9])([⁻⁰¹²³⁴-⁹])", r"\1^\2"))


def _parse_with_separators(number: Column, decimal: str, thousands: str) -> Floats:
    """Parse `number` with these `decimal` and `thousands` separators; NaN where it is malformed."""
    mark, group = f"[{decimal}]", f"[{thousands} '’]"
    integer_part = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2}})*(?:{group}[0-9]{{3}})+)"
    is_valid = match_pattern(
        number, rf"^[+-]?(?:{integer_part}(?:{mark}[0-9]*)?|{mark}[0-9]+){EXPONENT}$"
    )
    digits = pc.replace_substring(pc.replace_substring_regex(number, group, ""), decimal, ".")
    return _cast_to_floats(pc.if_else(is_valid, digits, None))


class NumberText:
    """One column of one file, whose decimal mark may depend on the file's other columns.

    Args:
        column: The cells.
        missing: The cells to keep as notes instead of parsing: missing codes and censored values.
        unit: The feature's unit, which may then also precede a number.
    """

    def __init__(
        self, column: Column, missing: Sequence[str] = (), unit: str | None = None
    ) -> None:
        self.column, self.missing, self.unit = column, missing, unit
        self.plain: Floats | None = None
        with suppress(pa.ArrowInvalid):
            self.plain = _cast_to_floats(column)
        if self.plain is None:
            self._parse_distinct_values()

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks (`point`, `comma`) for which the column has evidence."""
        if self.plain is None:
            return self._exclusive_marks
        if self.column.type == pa.float64():
            return set()
        # A few rows are enough: they only decide for columns that show no mark themselves.
        head = self.column[:200]
        has_point = match_pattern(head, r"\.") & ~match_pattern(head, AMBIGUOUS_PATTERN % r"\.")
        return {"point"} if has_point.any() else set()

    def _parse_distinct_values(self) -> None:
        self.codes, cells = factorize_column(self.column)
        self.text = _normalize_number_text(cells)
        self.lower_text = pc.utf8_lower(self.text)
        missing_codes = _normalize_number_text(pa.array(self.missing, pa.string()))
        self.is_missing_code = to_mask(pc.is_in(self.lower_text, pc.utf8_lower(missing_codes)))
        text = pc.replace_substring(self.text, "−", "-")
        if self.unit and self.unit.isalpha():
            text = pc.replace_substring_regex(text, PREFIXED % self.unit, rf"\1\2 {self.unit}")
        if match_pattern(text, rf"{CURRENCY}| 10[*^]").any():
            for pattern, rewritten in REWRITES:
                text = pc.replace_substring_regex(text, pattern, rewritten)
        parts = pc.extract_regex(text, CELL)
        number, self.units = (pc.struct_field(parts, name) for name in ("number", "unit"))
        self.readings = {
            name: _parse_with_separators(number, *marks) for name, marks in SEPARATORS.items()
        }
        point, comma = (
            ~np.isnan(values) & ~self.is_missing_code for values in self.readings.values()
        )
        self._exclusive_marks = {
            name
            for name, only in (("point", point > comma), ("comma", comma > point))
            if only.any()
        }
        # `0,000` is zero under either mark, so it does not contradict evidence for the point.
        if "point" in self._exclusive_marks and not self.readings["comma"][comma > point].any():
            self._exclusive_marks = {"point"}
        self.has_point = match_pattern(number, r"\.") & ~self.is_missing_code
        self.has_grouping = bool(
            (
                (match_pattern(number, ",") & (point > comma)) | (self.has_point & (comma > point))
            ).any()
        )
        # After these currency symbols, a comma groups thousands: $1,234.
        self.has_grouping |= "comma" not in self._exclusive_marks and bool(
            match_pattern(self.text, "^[-(]?[$£¥₹].*,").any()
        )

    def _has_thousands_commas(self, marks: set[str]) -> bool:
        """Return whether `1,234` is a whole number, given decimal `marks` that have no comma."""
        # Among decimals, it may be a mistyped 1.234.
        if self.has_grouping or self.has_point.any():
            return self.has_grouping
        point, comma = self.readings.values()
        integers = point[(point == comma) & ~self.is_missing_code]
        is_count = len(integers) >= MIN_INTEGER_COUNT and (np.abs(integers) < 1000).all()
        return "point" in marks or bool(is_count)

    def read(self, declared: str | None, file_marks: set[str]) -> Numbers:
        """Parse with the `declared` decimal mark, else the column's, else `file_marks`."""
        if self.plain is not None:
            uses_commas = (
                declared == "comma" if declared else "comma" in file_marks and not self.marks
            )
            if not uses_commas or self.column.type == pa.float64():
                return Numbers(self.plain)
            self._parse_distinct_values()
        marks = {declared} if declared else self.marks or file_marks
        point, comma = self.readings.values()
        values = self.readings[declared] if declared else np.where(np.isnan(point), comma, point)
        is_ambiguous = (point != comma) & ~np.isnan(point) & ~np.isnan(comma) & (not declared)
        # 1.234 is a plain decimal unless commas are in use, and 1,234 needs evidence either way.
        if marks == {"comma"}:
            values = np.where(is_ambiguous, comma, values)
            is_ambiguous &= self.has_point & (not self.has_grouping)
        elif "comma" not in marks:
            is_ambiguous &= ~self.has_point & (not self._has_thousands_commas(marks))
        values = np.where(self.is_missing_code, np.nan, values)
        is_missing = self.is_missing_code | is_in(self.lower_text, MISSING)
        is_infinite = match_pattern(self.lower_text, "^[+-]?(inf|infinity|∞)$") & ~is_missing
        problems = {
            NOT_A_NUMBER: np.isnan(values) & ~is_missing & ~is_infinite,
            TOO_LARGE: is_infinite,
            AMBIGUOUS: is_ambiguous & ~is_missing,
        }
        has_unit = to_mask(pc.not_equal(self.units, "")) & ~np.isnan(values)
        notes, words = factorize_column(
            pc.if_else(self.is_missing_code, self.text, pc.if_else(has_unit, self.units, None))
        )
        return Numbers(
            expand_codes(values, self.codes, np.nan),
            expand_codes(notes, self.codes, -1) if len(words) else None,
            words.to_pylist(),
            {
                problem: expand_codes(cells, self.codes, False)
                for problem, cells in problems.items()
            },
        )


def find_decimal_marks(texts: Sequence[NumberText]) -> set[str]:
    """Return the decimal marks for which the columns `texts` of one file have evidence.

    The marks change no result if every column is plain, so they are then not searched for.
    """
    if all(text.plain is not None for text in texts):
        return set()
    return {mark for text in texts for mark in text.marks}


def parse_plain_numbers(column: Column, decimal: str | None = None) -> Floats | None:
    """Return the values of `column` if every cell is a bare finite number or missing, else None."""
    numbers = NumberText(column).read(decimal, set())
    is_plain = not numbers.words and not any(mask.any() for mask in numbers.problems.values())
    return (
        numbers.values if is_plain and not (np.abs(numbers.values) > MAX_MAGNITUDE).any() else None
    )
