"""One file's table in any format: header detection, column names and non-data rows."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Bools, Ints
from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io import limits
from splitaudit.io.cells import (
    MISSING,
    cast_to_text,
    is_blank,
    is_in,
    match_pattern,
    normalize_text,
    to_mask,
)

HEADER_LINES = 100
# Extra header rows are detected in the first rows and columns, given over MIN_ROW_COUNT rows.
MAX_EXTRA_HEADER_COUNT, SAMPLE_ROW_COUNT, SAMPLE_COLUMN_COUNT, MIN_ROW_COUNT = 3, 200, 50, 12
NUMERIC = r"^\W*[0-9]"
TOTALS = re.compile(r"\s*((grand )?totals?|sum|summe|mean|average|gesamt)\s*:?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How to read a file.

    Attributes:
        required: The columns that must be in it.
        columns: The column names of a file without a header.
        sheet: The worksheet's title.
        encoding: The text encoding.
        decimal: `point`, `comma`, or None to infer it.
        percent: Whether a workbook's percent cells are read as `25%` rather than 0.25.
        optional: For a path, the required columns that this file may lack.
    """

    required: list[str]
    columns: list[str] = field(default_factory=list)
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    percent: bool = False
    optional: Mapping[Path, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class DeclaredTypes:
    """What a typed format declares about its columns.

    Attributes:
        categories: The nominal, categorical and boolean columns.
        durations: The duration columns, which are read in seconds.
        lists: For each list column, the columns that hold its elements.
        uneven: The location and cause for each list column that cannot be expanded.
    """

    categories: set[str] = field(default_factory=set)
    durations: set[str] = field(default_factory=set)
    lists: dict[str, list[str]] = field(default_factory=dict)
    uneven: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sheet:
    """The `columns` of one file and each row's line number; the rest is as in RawTable."""

    columns: dict[str, Column]
    lines: Ints
    types: DeclaredTypes = field(default_factory=DeclaredTypes)
    duplicate_errors: dict[str, str] = field(default_factory=dict)
    repeated_header_count: int = 0


def collapse_whitespace(name: str) -> str:
    """Trim and collapse the whitespace in `name`."""
    return " ".join(name.split())


@cache
def normalize_column_name(name: str) -> str:
    """Return the comparison key of `name`, which ignores case, whitespace and underscores."""
    return re.sub(r"[\s_\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def score_header(cells: list[str], layout: Layout) -> tuple[int, int]:
    """Score `cells` as the header: first by the required names among them, then by their count."""
    width = max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)
    if layout.columns:
        return int(width == len(layout.columns)), width > 1
    return len(
        set(map(normalize_column_name, layout.required)) & set(map(normalize_column_name, cells))
    ), width


def _make_names_unique(path: Path, names: list[str], line: int) -> tuple[list[str], dict[str, str]]:
    """Rename a duplicated `x` to `x (1)`, `x (2)` and so on. Also return the errors for `x`."""
    indices_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        indices_by_name.setdefault(name, []).append(index)
    unique_names, errors = names.copy(), {}
    for name, indices in indices_by_name.items():
        if not name or len(indices) == 1:
            continue
        cause = (
            f"{path}, line {line}: the header has `{name}` twice, as columns {indices[0] + 1} "
            f"and {indices[1] + 1}."
        )
        for occurrence, index in enumerate(indices, 1):
            unique_names[index] = f"{name} ({occurrence})"
            if unique_names[index] in indices_by_name:
                raise DataError(f"{cause} Rename or remove one.")
        errors[normalize_column_name(name)] = (
            f"{cause} Write `{name} (1)` or `{name} (2)`, or rename one of them."
        )
    return unique_names, errors


def _find_repeated_headers(names: list[str], body: list[Column]) -> Ints:
    """Return the rows that repeat the header `names`, as concatenated files have them."""
    named = [
        (name, column)
        for name, column in zip(names, body, strict=False)
        if name and pa.types.is_string(column.type)
    ]
    if len(named) < max(2, sum(map(bool, names))):
        return np.zeros(0, dtype=np.int64)
    name, column = named[0]
    rows = np.flatnonzero(to_mask(pc.match_substring(column, name.split()[0])))
    for name, column in named:
        if not len(rows):
            return rows
        # A byte order mark before the first cell also keeps its quotes from being removed.
        cells = pc.utf8_trim(normalize_text(column.take(rows)), '"')
        expected = pc.utf8_trim(normalize_text(pa.array([name])), '"')[0]
        rows = rows[to_mask(pc.equal(cells, expected))]
    # A data row can equal a header such as `0,1` or `a,b`, but then other rows have those values.
    is_header = any(
        not re.match(NUMERIC, name) and is_in(column, [name]).sum() <= len(rows)
        for name, column in named
    )
    return rows if is_header else rows[:0]


def _check_summary_row(path: Path, sheet: Sheet) -> None:
    """Raise DataError for a last row of totals, which would be read as an outlying measurement."""
    for name, column in sheet.columns.items():
        if cell := cast_to_text(column[-1:])[0].as_py():
            if TOTALS.fullmatch(cell) and pc.sum(pc.equal(cast_to_text(column), cell)).as_py() == 1:
                raise DataError(
                    f"{path}, line {sheet.lines[-1]}, column `{name}`: the last row, `{cell}`, "
                    "looks like a summary and not a measurement. Delete it."
                )
            return


def _find_atypical_cells(sheet: Sheet, row: int) -> set[str]:
    """Return the cells of `row` in numeric or categorical columns, if all of them are atypical."""
    atypical = set()
    for column in islice(sheet.columns.values(), SAMPLE_COLUMN_COUNT):
        text = cast_to_text(column[:SAMPLE_ROW_COUNT])
        cell, below = text[row].as_py() or "", text[MAX_EXTRA_HEADER_COUNT:].drop_null()
        if cell.strip().lower() in MISSING or len(below) < MIN_ROW_COUNT:
            continue
        is_numeric = match_pattern(below, NUMERIC).mean() > 0.5
        if is_numeric or len(pc.unique(below)) <= len(below) / 3:
            # A numbered question has more words than the cells below it, units and all.
            has_more_words = (
                cell.strip().count(" ") > pc.max(pc.count_substring(below, " ")).as_py() + 1
            )
            is_number = is_numeric and re.match(NUMERIC, cell) and not has_more_words
            if is_number or pc.sum(pc.equal(cast_to_text(column), cell)).as_py() > 1:
                return set()
            atypical.add(cell)
    return atypical


def _has_unit_row(sheet: Sheet) -> bool:
    """Return whether the first row holds only words, all above numeric columns."""
    for column in islice(sheet.columns.values(), SAMPLE_COLUMN_COUNT):
        text = cast_to_text(column[:SAMPLE_ROW_COUNT])
        cell, below = text[0].as_py() or "", text[1:].drop_null()
        if cell.strip().lower() in MISSING:
            continue
        if re.match(NUMERIC, cell) or not len(below) or match_pattern(below, NUMERIC).mean() <= 0.5:
            return False
    return True


def _check_extra_headers(path: Path, sheet: Sheet) -> None:
    """Raise DataError for rows of questions or units under the header, as survey tools write."""
    header_rows: list[set[str]] = []
    for row in range(MAX_EXTRA_HEADER_COUNT if len(sheet.lines) > MIN_ROW_COUNT else 0):
        if len(cells := _find_atypical_cells(sheet, row)) < 2:
            break
        header_rows.append(cells)
    # Two rare levels, such as a town and its country, can meet in a first row by chance.
    if sum(map(len, header_rows)) <= 2:
        header_rows = []
    if not header_rows and len(sheet.lines) > MIN_ROW_COUNT and _has_unit_row(sheet):
        header_rows = [cells] if (cells := _find_atypical_cells(sheet, 0)) else []
    if header_rows:
        lines = " and ".join(f"line {line}" for line in sheet.lines[: len(header_rows)])
        raise DataError(
            f"{path}, {lines}: cells such as `{min(header_rows[0])[:60]}` are unlike all the "
            "others in their columns, so this looks like more of the header. Keep one header row, "
            "and delete the rest."
        )


def _is_empty_cell(column: Column) -> Bools:
    """Mask blanks and dashes. A row of dashes is a rule under the header, or means "no unit"."""
    if pa.types.is_string(column.type):
        return is_blank(pc.utf8_trim(column, " -–—"))
    return to_mask(pc.is_null(column, nan_is_null=True))


def make_sheet(path: Path, header: list[str], line: int, body: list[Column], lines: Ints) -> Sheet:
    """Name the columns, and drop empty rows, repeated headers and empty unnamed columns.

    Args:
        path: The file, for errors.
        header: The header's cells.
        line: The header's line number.
        body: The columns below the header.
        lines: The line number of each row of `body`.
    """
    header = list(map(collapse_whitespace, header))
    names, duplicate_errors = _make_names_unique(path, header, line)
    names += [""] * (len(body) - len(header))
    columns = {}
    for position, (name, column) in enumerate(zip(names, body, strict=True), 1):
        if (
            pa.types.is_string(column.type)
            and column.get_total_buffer_size() > limits.MAX_CELL_BYTES
        ):
            longest = pc.max(pc.binary_length(column)).as_py() or 0
            location = f"{path}, column `{name or position}`,"
            limits.check_limit(location, "bytes in a cell", longest, limits.MAX_CELL_BYTES)
        if name or not is_blank(column).all():
            columns[name or f"(column {position})"] = column
    skipped_rows = np.arange(len(lines))
    for column in columns.values():
        if len(skipped_rows):
            skipped_rows = skipped_rows[
                _is_empty_cell(
                    column if len(skipped_rows) == len(lines) else column.take(skipped_rows)
                )
            ]
    repeated_headers = _find_repeated_headers(header, body)
    skipped_rows = np.union1d(skipped_rows, repeated_headers)
    if len(skipped_rows) == len(lines):
        raise DataError(f"{path} has no data rows. Check that it was saved in full.")
    if len(skipped_rows):
        data_rows = np.delete(np.arange(len(lines)), skipped_rows)
        columns, lines = (
            {name: column.take(data_rows) for name, column in columns.items()},
            lines[data_rows],
        )
    sheet = Sheet(columns, lines, DeclaredTypes(), duplicate_errors, len(repeated_headers))
    _check_extra_headers(path, sheet)
    _check_summary_row(path, sheet)
    return sheet
