"""Infer a feature's config options (kind, unit, missing codes) from its values alone."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from splitaudit.config.bounds import parse_bound
from splitaudit.config.dataset import Feature
from splitaudit.core.arrays import Bools, Floats
from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io.cells import ERRORS, is_in, match_pattern, normalize_text
from splitaudit.io.names import describe_case_conflicts
from splitaudit.io.numbers import (
    MARKED,
    NOT_A_NUMBER,
    Numbers,
    NumberText,
    is_currency,
)
from splitaudit.io.repair import find_unparsable_cells
from splitaudit.io.units import is_unit

Options = dict[str, Any]

# Up to this many distinct values are the levels of a scale, such as `0`, `1`, `2` and `3+`.
MAX_SCALE_LEVEL_COUNT = 12
# Up to this many unparsable cells are listed under `missing`. More would make a config unreadable.
MAX_MISSING_CODE_COUNT = 200
# A cell such as `ca. 5` holds information that a missing value loses, so only few may be blanked.
MAX_BLANKED_FRACTION = 0.1
# Among codes, one such as `174.18` can look like a measurement. This share of the cells cannot.
MIN_FRACTIONAL_SHARE = 0.02
# Cells without digits, such as `Unknown`, may be any fraction if they have this few spellings.
MAX_PLACEHOLDER_COUNT = 5
# A laboratory has few detection limits. More bounds than this are left for the user to resolve.
MAX_BOUND_COUNT = 20
# Currencies that are written in letters before the amount. Other prefixes usually mark codes.
CURRENCY_PREFIX = r"^(?P<prefix>Rs|RS|Rp|Ksh|KSh|Tk|kr|Kr|AED|BRL|PKR|ZAR)\.? ?[0-9][0-9., ]*$"
# The form of a unit that pint does not define, such as `kmpl`, `bhp` or `sq. ft`.
UNIT_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[/. ]){1,11}")


def count_fractions(values: Floats) -> int:
    """Return how many of `values` are not whole numbers. NaN is not counted."""
    return int((np.abs(np.modf(values)[0]) > 0).sum())


def _find_currency_prefix(cells: Column) -> str | None:
    if match_pattern(cells, CURRENCY_PREFIX).mean() <= 0.5:
        return None
    prefixes = pc.struct_field(pc.extract_regex(cells, CURRENCY_PREFIX), "prefix").drop_null()
    return str(prefixes[0].as_py())


def _is_mostly_text(cells: Column, numbers: Numbers, is_scale: bool) -> bool:
    """Numbers with a mark, such as `(0.5)`, count as numbers unless they could be codes."""
    is_text = numbers.problems.get(NOT_A_NUMBER, np.zeros(len(cells), dtype=bool))
    if is_text.mean() <= 0.5:
        return False
    # Without a bare number or a fraction, as in (1) to (20), the cells may be codes.
    if is_scale or (is_text.all() and not match_pattern(cells, r"\d[.,]\d").any()):
        return True
    words = cells.filter(is_text & ~match_pattern(cells, MARKED))
    return len(words) > len(cells) / 2 and len(pc.unique(words)) > MAX_PLACEHOLDER_COUNT


def infer_number_options(cells: Column) -> Options | None:
    """Return the options of a numeric feature, or None if `cells` are not mostly numbers.

    Args:
        cells: A sample of the column's normalized, non-missing text.
    """
    if prefix := _find_currency_prefix(cells):
        return {"unit": prefix}
    numbers = NumberText(cells).read(None, set())
    is_scale = len(pc.unique(cells)) <= MAX_SCALE_LEVEL_COUNT
    if _is_mostly_text(cells, numbers, is_scale):
        return None
    suffixes = np.zeros(0, int) if numbers.notes is None else numbers.notes[numbers.notes >= 0]
    unit = numbers.words[np.bincount(suffixes).argmax()] if len(suffixes) else ""
    # The star of `5*` is parsed as a suffix, but is a mark like any other.
    if (unit and is_currency(unit)) or (
        not is_scale and match_pattern(cells, MARKED).mean() >= 0.5
    ):
        return {}
    if len(suffixes) >= len(cells) / 2:
        is_measured = is_unit(unit) or (not is_scale and UNIT_WORD.fullmatch(unit))
        return {"unit": unit} if is_measured and len(numbers.words) < 10 else None
    open_level_count = len(suffixes) + match_pattern(cells, r"^[0-9]+\+$").sum()
    return None if is_scale and open_level_count > 2 else {}


def resolve_unparsable_cells(column: Column, options: Options, is_scale: bool) -> Options | None:
    """Extend a numeric feature's `options` so that every cell of `column` can be ingested.

    Args:
        column: The whole column, as text.
        options: The result of `infer_number_options`.
        is_scale: Whether the column has at most MAX_SCALE_LEVEL_COUNT distinct values.

    Returns:
        The options, with the unparsable cells under `censored`, `missing` or `unparsable`; or None
        if they show that the column holds codes, such as the gates 1 to 8, A and B.

    Raises:
        DataError: The column holds measurements, and too many of them cannot be parsed.
    """
    values, is_invalid = find_unparsable_cells(column, Feature(**options))
    if not is_invalid.any():
        return options
    if is_scale and not count_fractions(values):
        return None
    invalid_cells = normalize_text(column.filter(is_invalid), "NFC")
    spellings = pc.unique(invalid_cells).to_pylist()
    bounds = sorted(cell for cell in spellings if parse_bound(cell) is not None)
    if 0 < len(bounds) <= MAX_BOUND_COUNT:
        options = options | {"censored": bounds}
        invalid_cells = invalid_cells.filter(~is_in(invalid_cells, bounds))
    if not len(codes := pc.unique(invalid_cells)):
        return options
    has_digits = match_pattern(invalid_cells, "[0-9]")
    is_placeholder = len(pc.unique(invalid_cells.filter(~has_digits))) <= MAX_PLACEHOLDER_COUNT
    lost_count = has_digits.sum() if is_placeholder else len(invalid_cells)
    filled_count = (is_invalid | ~np.isnan(values)).sum()
    if lost_count <= MAX_BLANKED_FRACTION * filled_count:
        if len(codes) > MAX_MISSING_CODE_COUNT:
            return options | {"unparsable": "missing"}
        return options | {"missing": sorted(codes.to_pylist())}
    is_marked = match_pattern(invalid_cells, MARKED).mean() > 0.5
    fractional_share = count_fractions(values) / filled_count
    if is_marked or (fractional_share >= MIN_FRACTIONAL_SHARE and "unit" not in options):
        raise UnparsableColumnError(is_invalid)
    return None


class UnparsableColumnError(DataError):
    """Too many cells of a column of measurements, marked in `is_invalid`, are not numbers."""

    def __init__(self, is_invalid: Bools) -> None:
        super().__init__(f"{is_invalid.sum():,} cell(s) are not plain numbers")
        self.is_invalid = is_invalid


def infer_category_options(column: Column) -> Options:
    """Return the options of a categorical feature for the whole `column`."""
    options: Options = {"kind": "category"}
    levels = pc.unique(column).drop_null()
    if errors := levels.filter(is_in(levels, ERRORS)).to_pylist():
        options["missing"] = sorted(errors)
    levels = normalize_text(levels, "NFC")
    if describe_case_conflicts(levels):
        # In genotypes, such as AA, Aa and aa, case is significant.
        has_genotypes = any(
            re.fullmatch(r"(?i)(.)\1", level) and level[0] != level[1]
            for level in levels.to_pylist()
        )
        options["case"] = "keep" if has_genotypes else "merge"
    return options
