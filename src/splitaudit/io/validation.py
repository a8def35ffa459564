"""Validate the user's parsed columns against pandera schemas that are built from the config.

Pandera takes over a millisecond for each column that it validates. Columns with equal constraints
are therefore concatenated and validated as one, so the cost does not grow with the table's width.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandera.pyarrow as pandera
lazy from pandera.errors import SchemaErrors

from splitaudit.config.dataset import DatasetConfig, Feature
from splitaudit.core.arrays import Bools
from splitaudit.core.text import Column
from splitaudit.io.cells import ERRORS
from splitaudit.io.names import read_identities
from splitaudit.io.numbers import MAX_MAGNITUDE, TOO_LARGE, Numbers
from splitaudit.io.problems import InvalidCells, report_invalid_cells
from splitaudit.io.read import RawTable
from splitaudit.io.schemas import validate_schema
from splitaudit.io.typed import repair_raw_numbers

NO_UNIT = "a value without its unit. Fill in the unit column"
SPREADSHEET_ERROR = "a spreadsheet's error. Correct or empty it"
PATTERN_MISMATCH = "the identity's `pattern` captures nothing here. Correct one of them"


@dataclass(frozen=True)
class Constraints:
    """What the config requires of a column's values.

    Attributes:
        is_text: Whether the values are strings rather than floats.
        range: The inclusive bounds of a number, after unit conversion.
        requires_unit: Whether each number needs a unit, in its cell or in a unit column.
        forbidden: The strings that text must not be.
    """

    is_text: bool = False
    range: tuple[float, float] | None = None
    requires_unit: bool = False
    forbidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class ParsedColumn:
    """A column of the user's table, converted to the type and unit that the config declares.

    Attributes:
        name: The column's name.
        constraints: What its values must satisfy.
        values: An Arrow array of floats or strings.
        parse_errors: For each reason why a cell could not be converted, a mask of those cells.
        has_unit: With `constraints.requires_unit`, which cells state a unit.
    """

    name: str
    constraints: Constraints
    values: Column
    parse_errors: Mapping[str, Bools] = field(default_factory=dict)
    has_unit: Bools | None = None


def _make_range_check(low: float, high: float, error: str) -> Any:
    # Unlike Check.in_range, a function reports the failing indices, and lets NaN (missing) pass.
    def is_in_range(data: Any) -> Column:
        values = data.table[data.key]
        return pc.invert(pc.or_(pc.less(values, low), pc.greater(values, high)))

    return pandera.Check(is_in_range, error=error)


@lru_cache(maxsize=64)
def make_schema(constraints: Constraints, parse_errors: tuple[str, ...]) -> Any:
    """Return the pandera schema of columns with `constraints`.

    The validated table has the columns `value`, `has_unit` if a unit is required, and
    `parse_error` if a cell has one of `parse_errors`: its index in that tuple, or -1.
    """
    checks = []
    if not constraints.is_text:
        checks.append(_make_range_check(-MAX_MAGNITUDE, MAX_MAGNITUDE, TOO_LARGE))
    if constraints.range:
        low, high = constraints.range
        error = f"outside its `range`, {low:g} to {high:g}. Correct it, or list it under `missing`"
        checks.append(_make_range_check(low, high, error))
    if constraints.requires_unit:
        checks.append(
            pandera.Check(
                lambda data: pc.or_(pc.is_nan(data.table["value"]), data.table["has_unit"]),
                error=NO_UNIT,
            )
        )
    if constraints.forbidden:
        forbidden = pa.array(constraints.forbidden)
        checks.append(
            pandera.Check(
                lambda data: pc.invert(pc.is_in(data.table["value"], forbidden)),
                error=SPREADSHEET_ERROR,
            )
        )
    value_type = pa.string() if constraints.is_text else pa.float64()
    columns = {"value": pandera.Column(value_type, checks, nullable=True)}
    if parse_errors:
        type_checks = [
            pandera.Check(
                lambda data, code=code: pc.not_equal(data.table["parse_error"], code), error=error
            )
            for code, error in enumerate(parse_errors)
        ]
        columns["parse_error"] = pandera.Column(pa.int32(), type_checks)
    return pandera.DataFrameSchema(columns)


def describe_numbers(
    raw: RawTable, numbers: Mapping[str, Numbers], features: Mapping[str, Feature]
) -> Iterator[ParsedColumn]:
    """Yield each of `numbers` after its repairs, with the constraints that `features` declare."""
    for name, parsed in numbers.items():
        feature = features[name]
        result = repair_raw_numbers(parsed, feature, raw)
        constraints = Constraints(range=feature.range, requires_unit=bool(feature.unit_column))
        parse_errors = parsed.problems | result.problems
        yield ParsedColumn(
            name, constraints, pa.array(result.values), parse_errors, result.has_unit
        )


def describe_text(raw: RawTable, config: DatasetConfig) -> Iterator[ParsedColumn]:
    """Yield the label, the identities and the categorical features of `config`."""
    missing_codes = {
        name: feature.missing
        for name, feature in config.features.items()
        if feature.kind == "category"
    }
    for name in dict.fromkeys([config.label, *config.identity_columns, *missing_codes]):
        forbidden = tuple(error for error in ERRORS if error not in missing_codes.get(name, []))
        mismatches = [
            read_identities(raw.get_text(name), identity.pattern)[1]
            for identity in config.identity
            if identity.column == name and identity.pattern
        ]
        parse_errors = {PATTERN_MISMATCH: np.any(mismatches, axis=0)} if mismatches else {}
        constraints = Constraints(is_text=True, forbidden=forbidden)
        yield ParsedColumn(name, constraints, raw.get_text(name), parse_errors)


def describe_parse_errors(
    raw: RawTable, name: str, parse_errors: Mapping[str, Bools]
) -> ParsedColumn:
    """Return the column `name` with no constraint but that none of `parse_errors` applies."""
    values = pa.nulls(len(raw.line_numbers), pa.string())
    return ParsedColumn(name, Constraints(is_text=True), values, parse_errors)


def _find_failures(
    columns: list[ParsedColumn], parse_errors: tuple[str, ...]
) -> Iterator[tuple[int, InvalidCells]]:
    """Validate `columns`, which have equal constraints. Yield failures with the column's index."""
    constraints, row_count = columns[0].constraints, len(columns[0].values)
    arrays = [column.values for column in columns]
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    fields = {"value": pa.chunked_array(chunks)}
    if constraints.requires_unit:
        fields["has_unit"] = pa.chunked_array([column.has_unit for column in columns])
    if parse_errors:
        codes = np.full((len(columns), row_count), -1, dtype=np.int32)
        for index, column in enumerate(columns):
            for code, error in enumerate(parse_errors):
                codes[index, column.parse_errors[error]] = code
        fields["parse_error"] = codes.ravel()
    try:
        validate_schema(make_schema(constraints, parse_errors), pa.table(fields), lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases.group_by("check", use_threads=False)
        for problem, cells in zip(*cases.aggregate([("index", "list")]).columns, strict=True):
            column_indices, rows = np.divmod(np.asarray(cells.values, np.int64), row_count)
            indices, starts = np.unique(column_indices, return_index=True)
            for index, column_rows in zip(indices, np.split(rows, starts[1:]), strict=True):
                yield index, InvalidCells(columns[index].name, column_rows, problem.as_py())


def validate_columns(
    raw: RawTable, columns: Sequence[ParsedColumn], problems_path: Path | None
) -> None:
    """Raise DataError with the file, line and remedy of every invalid cell in `columns`.

    Args:
        raw: The table that `columns` were parsed from.
        columns: The columns, in the order in which to report them.
        problems_path: The CSV file that lists every invalid cell, or None to write no file.
    """
    batches: dict[tuple[Constraints, tuple[str, ...]], list[int]] = {}
    for position, column in enumerate(columns):
        parse_errors = tuple(error for error, mask in column.parse_errors.items() if mask.any())
        batches.setdefault((column.constraints, parse_errors), []).append(position)
    failures = [
        (positions[index], cells)
        for (_, parse_errors), positions in batches.items()
        for index, cells in _find_failures([columns[p] for p in positions], parse_errors)
    ]
    failures.sort(key=lambda failure: failure[0])
    report_invalid_cells(raw, [cells for _, cells in failures], problems_path)
