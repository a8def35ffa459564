"""Apply the repairs that the config declares to one feature, and record the changed cells."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from splitaudit.config.bounds import parse_bound
from splitaudit.config.dataset import Feature
from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import DataError
from splitaudit.io.cells import (
    MISSING,
    cast_to_text,
    expand_codes,
    fold_case,
    is_in,
    normalize_text,
)
from splitaudit.io.names import EncodedText, read_names
from splitaudit.io.numbers import AMBIGUOUS, MAX_MAGNITUDE, Numbers, NumberText, is_currency
from splitaudit.io.units import convert_values, get_conversion, round_to

MAX_UNIT_COUNT = 200
UNDECLARED_UNIT = "text after a number. If it is a unit, give the feature a `unit` to convert to"
CONFLICTING_UNITS = "the unit in the cell is not the one in the unit column. Correct one of them"


@dataclass(frozen=True)
class CellRepair:
    """Cells changed for one reason. `kind` is unit, missing, resolution or spelling."""

    rows: Ints
    kind: str
    reason: str


@dataclass
class RepairedNumbers:
    """A numeric feature after its repairs.

    Attributes:
        values: The repaired numbers.
        changes: The cells that differ from the parsed numbers.
        problems: For each reason why a unit cannot be converted, a mask of its cells.
        has_unit: With a unit column, which cells state a unit.
    """

    values: Floats
    changes: list[CellRepair] = field(default_factory=list)
    problems: dict[str, Bools] = field(default_factory=dict)
    has_unit: Bools | None = None

    def apply_change(self, cells: Bools, values: Floats | float, kind: str, reason: str) -> None:
        """Replace the masked `cells` by `values`, and record the `kind` and `reason`."""
        if cells.any():
            self.values = np.where(cells, values, self.values)
            self.changes.append(CellRepair(np.flatnonzero(cells), kind, reason))


def _parse_numeric_codes(codes: list[str]) -> list[float]:
    numbers = []
    for code in codes:
        try:
            numbers.append(float(code))
        except ValueError:
            continue
    return numbers


def _get_conversions(codes: Ints, units: list[str], target: str, result: RepairedNumbers) -> Floats:
    """Return each cell's factor and offset to `target`, NaN where it has no usable unit."""
    table = np.full((len(units) + 1, 2), np.nan)
    used = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=len(units)))
    causes = {
        f"over {MAX_UNIT_COUNT} different units. Check the column": list(used[MAX_UNIT_COUNT:])
    }
    for code in used[:MAX_UNIT_COUNT]:
        try:
            table[code] = get_conversion(units[code], target)
        except DataError as error:
            causes.setdefault(f"`{units[code][:40]}`: {error}", []).append(code)
    result.problems |= {cause: np.isin(codes, cause_codes) for cause, cause_codes in causes.items()}
    return table[codes]


def _convert_units(
    result: RepairedNumbers, numbers: Numbers, target: str, unit_column: Column | None
) -> None:
    known = ~np.isnan(result.values)
    codes = np.where(known, -1 if numbers.notes is None else numbers.notes, -1)
    units = numbers.words
    factors = _get_conversions(codes, units, target, result)
    if unit_column is not None:
        column_codes, cells = factorize_column(cast_to_text(unit_column))
        cells = normalize_text(cells, "NFC")
        column_codes = np.where(
            known & ~expand_codes(is_in(fold_case(cells), MISSING), column_codes, True),
            column_codes,
            -1,
        )
        column_factors = _get_conversions(column_codes, cells.to_pylist(), target, result)
        result.has_unit = (codes >= 0) | (column_codes >= 0)
        differing = np.abs(factors - column_factors) > 1e-9 * np.abs(column_factors)
        result.problems[CONFLICTING_UNITS] = np.asarray(differing.any(axis=1))
        factors = np.where((codes < 0)[:, None], column_factors, factors)
        codes = np.where((codes < 0) & (column_codes >= 0), column_codes + len(units), codes)
        units = units + cells.to_pylist()
    factor, offset = factors.T
    needs_conversion = (np.abs(factor - 1) > 1e-13) | (np.abs(offset) > 0)
    converted = result.values.copy()
    converted[needs_conversion] = convert_values(
        converted[needs_conversion], factor[needs_conversion], offset[needs_conversion]
    )
    # One reason for each conversion, under its first spelling, however it was typed.
    while needs_conversion.any():
        first = needs_conversion.argmax()
        same = needs_conversion & (factor == factor[first]) & (offset == offset[first])
        result.apply_change(
            same, converted, "unit", f"converted from {units[codes[first]]} to {target}"
        )
        needs_conversion &= ~same


def _find_undeclared_units(notes: Ints, words: list[str]) -> dict[str, Bools]:
    """Mark the words beside numbers that have no `unit`. One currency throughout is allowed."""
    counts = np.bincount(notes[notes >= 0], minlength=1)
    if counts.any() and is_currency(currency := words[counts.argmax()]):
        problem = f"not a plain amount in {currency}, as the others are. Convert or correct it"
        return {problem: (notes >= 0) & (notes != counts.argmax())}
    return {UNDECLARED_UNIT: notes >= 0}


def _substitute_bounds(result: RepairedNumbers, numbers: Numbers, censored: list[str]) -> Numbers:
    """Give the `censored` cells their bounds in `result`, and return them as plain numbers."""
    listed = normalize_text(pa.array(censored)).to_pylist()
    bounds = [parse_bound(word) if word in listed else None for word in numbers.words]
    notes = np.asarray(numbers.notes)
    values = expand_codes(np.array(bounds, dtype=np.float64), notes, np.nan)
    is_censored = ~np.isnan(values)
    result.apply_change(is_censored, values, "spelling", "censored, read as its bound")
    return Numbers(result.values, np.where(is_censored, -1, notes), numbers.words)


def _has_only_percents(numbers: Numbers, values: Floats) -> bool:
    """Return whether `%` is the only unit among `values`, and the bare numbers are fractions."""
    if numbers.notes is None or "%" not in numbers.words:
        return False
    is_percent = numbers.notes == numbers.words.index("%")
    has_other_unit = (numbers.notes >= 0) & ~is_percent & ~np.isnan(values)
    return not has_other_unit.any() and not (np.abs(values[~is_percent]) > 1).any()


def repair_numbers(
    numbers: Numbers, feature: Feature, unit_column: Column | None
) -> RepairedNumbers:
    """Apply the `feature`'s missing codes, unit and resolution; `unit_column` has cells' units."""
    result = RepairedNumbers(numbers.values)
    if feature.censored and numbers.notes is not None:
        numbers = _substitute_bounds(result, numbers, feature.censored)
    notes = np.full(len(numbers.values), -1, np.int8) if numbers.notes is None else numbers.notes
    has_note = notes >= 0
    if feature.missing or feature.unparsable == "missing":
        codes = np.isin(numbers.values, _parse_numeric_codes(feature.missing))
        result.apply_change(
            codes | (has_note & np.isnan(numbers.values)), np.nan, "missing", "missing code"
        )
    if feature.unit and (has_note.any() or unit_column is not None):
        _convert_units(result, numbers, feature.unit, unit_column)
    elif _has_only_percents(numbers, result.values):
        result.apply_change(
            has_note & ~np.isnan(result.values),
            convert_values(result.values, 0.01, 0.0),
            "spelling",
            "read as a fraction",
        )
    elif numbers.notes is not None:
        result.problems |= _find_undeclared_units(
            np.where(np.isnan(result.values), -1, numbers.notes), numbers.words
        )
    if feature.resolution:
        rounded = round_to(result.values, feature.resolution)
        moved = np.abs(rounded - result.values) > 0
        result.apply_change(moved, rounded, "resolution", f"rounded to {feature.resolution:g}")
    return result


def find_unparsable_cells(column: Column, feature: Feature) -> tuple[Floats, Bools]:
    """Return the values of `column`, and a mask of the cells that are no number of `feature`.

    An ambiguous decimal mark is not counted, since only the user can resolve it.
    """
    numbers = NumberText(column, feature.missing + feature.censored, feature.unit).read(None, set())
    problems = numbers.problems
    if numbers.words:
        problems = problems | repair_numbers(numbers, feature, None).problems
    masks = [mask for problem, mask in problems.items() if problem != AMBIGUOUS]
    return numbers.values, np.any([np.abs(numbers.values) > MAX_MAGNITUDE, *masks], axis=0)


def undo_unit_conversion(repaired: Floats, original: Floats, converted: Ints) -> Floats:
    """Return `repaired` with the `original` values in the `converted` rows. NaN stays NaN."""
    values, rows = repaired.copy(), converted[~np.isnan(repaired[converted])]
    values[rows] = original[rows]
    return values


def repair_category(
    column: Column, name: str, feature: Feature
) -> tuple[EncodedText, list[CellRepair]]:
    """Merge the spellings and blank the missing codes of the categorical feature `name`."""
    names = read_names(column, name, feature.case, "the feature's `case`")
    is_missing = expand_codes(is_in(names.values, feature.missing), names.codes, False)
    changes = [
        CellRepair(np.flatnonzero(is_missing), "missing", "missing code"),
        get_spelling_repair(names),
    ]
    return EncodedText(np.where(is_missing, -1, names.codes), names.values, names.merged), changes


def get_spelling_repair(names: EncodedText) -> CellRepair:
    """Return the cells of `names` that were merged with another spelling."""
    return CellRepair(np.flatnonzero(names.merged), "spelling", "merged with another spelling")
