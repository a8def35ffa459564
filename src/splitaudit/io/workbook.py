"""An xlsx workbook's sheet, read as the text that its cells hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell.text import Text
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.functions import fromstring, iterparse

from splitaudit.errors import DataError, SplitauditError, suggest_name
from splitaudit.io import limits
from splitaudit.io.sheet import (
    HEADER_LINES,
    Layout,
    Sheet,
    make_sheet,
    normalize_column_name,
    score_header,
)

MAX_ROW_COUNT = 1 << 20
# The built-in date formats of Chinese, Japanese, Korean and Thai Excel, unknown to openpyxl.
ASIAN_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}
# Literal text, spacing and colours in a number format.
DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]| ')
FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
MERGED = re.compile(rb"""<(?:\w+:)?mergeCell [^<>]*?ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")

MergedRange = tuple[int, int, int]  # a merged range's column, first row and end, counted from 0

# It warns of styles and extensions, none of which hold values.
warnings.filterwarnings("ignore", module="openpyxl")


@cache
def _strip_number_format(number_format: str) -> str:
    """Return the undecorated format of a positive number: `0.0%_);(0.0%)` gives `0.0%`."""
    return DECORATION.sub("", number_format).partition(";")[0]


def _unescape_text(text: str) -> str:
    """Decode escapes such as `_x000D_`, of which two may form a surrogate pair."""
    return str(unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _format_cell(cell: Any, layout: Layout) -> str:
    """Format the value of `cell` with the decimal mark and percent setting of `layout`."""
    value = cell.value
    if isinstance(value, str):
        return _unescape_text(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    is_percent = layout.percent and "%" in _strip_number_format(cell.number_format)
    value *= 100 if is_percent else 1
    # A spreadsheet shows 15 digits; beyond them lies the rounding noise of its formulas.
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return (text.replace(".", ",") if layout.decimal == "comma" else text) + "%" * is_percent


def _open_workbook(data: bytes, parts: zipfile.ZipFile) -> Any:
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    styles = enumerate(workbook._cell_styles)
    workbook._date_formats = {
        *workbook._date_formats,
        *(index for index, s in styles if s.numFmtId in ASIAN_DATES),
    }
    strings = b"".join(parts.read(n) for n in parts.namelist() if n.endswith("sharedStrings.xml"))
    # openpyxl drops the escape that keeps a typed `_x0010_` from being taken for an escape.
    shared = None
    if b"_x005F_" in strings:
        shared = [Text.from_tree(item).content for item in fromstring(strings).findall("{*}si")]
    for sheet in workbook.worksheets:
        sheet._shared_strings = shared or sheet._shared_strings
        # Some programs write a wrong size, which would cut rows off.
        sheet.reset_dimensions()
    return workbook


def _find_zero_padding(sheet: Any) -> dict[int, int]:
    """Map the index of each column that displays leading zeros to its width."""
    return {
        index: len(_strip_number_format(cell.number_format))
        for row in islice(sheet.iter_rows(), 2 * HEADER_LINES)
        for index, cell in enumerate(row)
        if isinstance(cell.value, int)
        and re.fullmatch("00+", _strip_number_format(cell.number_format))
    }


def _iterate_rows(sheet: Any, layout: Layout, padding: dict[int, int]) -> Iterator[list[str]]:
    for row in islice(sheet.iter_rows(), MAX_ROW_COUNT):
        cells = [_format_cell(cell, layout) for cell in row]
        for index, width in padding.items():
            if index < len(row) and type(row[index].value) is int:
                cells[index] = cells[index].zfill(width)
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _find_header(rows: Iterable[list[str]], layout: Layout) -> tuple[tuple[int, int], int]:
    scores = [score_header(cells, layout) for cells in islice(rows, HEADER_LINES)]
    return (max(scores), scores.index(max(scores))) if scores else ((0, 0), 0)


def _choose_sheet(path: Path, workbook: Any, layout: Layout) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if layout.sheet:
        for title, sheet in sheets.items():
            if normalize_column_name(title) == normalize_column_name(layout.sheet):
                return sheet
        raise DataError(
            f"{path} has no sheet `{layout.sheet}`. {suggest_name(layout.sheet, sheets)}"
        )
    match_counts = {
        title: _find_header(_iterate_rows(s, layout, {}), layout)[0][0]
        for title, s in sheets.items()
    }
    best = [title for title, count in match_counts.items() if count == max(match_counts.values())]
    if len(best) > 1 and max(match_counts.values()):
        raise DataError(
            f"{path}: several sheets fit, so name one in `sheet`. {suggest_name('', best)}"
        )
    return sheets[best[0]]


def _iterate_formulas(xml: bytes) -> Iterator[tuple[int, int, str | None]]:
    """Yield each formula's line, column and saved result, which is None if there is none."""
    line = 0
    for _, row in iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            line, column, namespace = int(row.get("r", line + 1)), 0, row.tag.removesuffix("row")
            for cell in row:
                column = range_boundaries(cell.get("r"))[0] if cell.get("r") else column + 1
                if cell.find(f"{namespace}f") is not None:
                    result = "".join(
                        t for part in cell if part.tag != f"{namespace}f" for t in part.itertext()
                    )
                    is_text = cell.get("t") in ("str", "inlineStr") and len(cell) > 1
                    yield line, column, result if result or is_text else None
            row.clear()


def _check_formula_results(path: Path, xml: bytes, provisional: bool) -> None:
    """Raise DataError for an uncalculated formula, which would be read as empty or as zero.

    Libraries that cannot calculate save nothing or zeros, and mark the workbook `provisional`.
    """
    first_lines: dict[int, int] = {}
    calculated, unsaved = set(), []
    for line, column, result in _iterate_formulas(xml):
        first_lines.setdefault(column, line)
        if result is None:
            unsaved.append((line, column))
            break
        if not provisional or result not in ("", "0"):
            calculated.add(column)
    for line, column in unsaved or [
        (first_lines[index], index) for index in first_lines if index not in calculated
    ]:
        raise DataError(
            f"{path}, line {line}, column {column}: the formula has never been calculated. Open "
            "the workbook in a spreadsheet program, recalculate all of it and save it."
        )


def _parse_merged_ranges(
    path: Path, ranges: list[bytes], row_count: int, max_cell_count: int
) -> list[MergedRange]:
    """Parse the merged `ranges`, truncated to the first `row_count` rows."""
    bounds = (range_boundaries(cells.decode()) for cells in ranges)
    merged = [(left - 1, top - 1, min(bottom, row_count)) for left, top, _, bottom in bounds]
    limits.check_limit(
        path, "cells", sum(max(bottom - top, 0) for _, top, bottom in merged), max_cell_count
    )
    return merged


def _fill_merged(rows: list[list[str]], merged: list[MergedRange], header: int) -> None:
    """Copy each merged value to all its rows, except from the `header` row into the data."""
    for column, top, bottom in merged:
        if top < len(rows) and column < len(rows[top]) and (value := rows[top][column]):
            for cells in rows[top + 1 : min(bottom, header + 1) if top <= header else bottom]:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value


def _collect_rows(path: Path, rows: Iterable[list[str]], max_cell_count: int) -> list[list[str]]:
    collected, width = [], 0
    for cells in rows:
        collected.append(cells)
        width = max(width, len(cells))
        limits.check_limit(path, "cells", len(collected) * width, max_cell_count)
    return collected


def _convert_rows(path: Path, rows: list[list[str]], index: int, layout: Layout) -> Sheet:
    """Make the sheet whose header, or with `layout.columns` whose first row, is `rows[index]`."""
    header = layout.columns or (rows[index] if rows else [])
    first = index + (not layout.columns)
    body = rows[first:]
    columns = [
        pa.array(
            [cells[position] or None if position < len(cells) else None for cells in body],
            pa.string(),
        )
        for position in range(max(map(len, [header, *body])))
    ]
    return make_sheet(path, header, index + 1, columns, first + 1 + np.arange(len(body)))


def _read_worksheet(path: Path, data: bytes, layout: Layout) -> Sheet:
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        size = sum(part.file_size for part in parts.infolist())
        limits.check_limit(path, "unpacked bytes", size, limits.get_decompression_limit(len(data)))
        sheet = _choose_sheet(path, _open_workbook(data, parts), layout)
        xml = parts.read(sheet._worksheet_path)
        books = [parts.read(name) for name in parts.namelist() if name.endswith("workbook.xml")]
    padding, max_cell_count = (
        _find_zero_padding(sheet),
        max(size, limits.MIN_DECOMPRESSION_LIMIT // 8),
    )
    ranges = MERGED.findall(xml) if b"mergeCell" in xml else []
    # A header of two rows has some names merged down from the upper one.
    head = list(islice(_iterate_rows(sheet, layout, padding), HEADER_LINES))
    _fill_merged(head, _parse_merged_ranges(path, ranges, len(head), max_cell_count), -1)
    header = _find_header(head, layout)[1]
    if FORMULA.search(xml):
        _check_formula_results(path, xml, any(map(RECALCULATE.search, books)))
    rows = _collect_rows(path, _iterate_rows(sheet, layout, padding), max_cell_count)
    _fill_merged(
        rows,
        _parse_merged_ranges(path, ranges, len(rows), max_cell_count),
        -1 if layout.columns else header,
    )
    return _convert_rows(path, rows, header, layout)


def read_workbook(path: Path, data: bytes, layout: Layout) -> Sheet:
    """Parse `data`, the bytes of the xlsx file at `path`."""
    try:
        return _read_worksheet(path, data, layout)
    except SplitauditError, MemoryError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways inside the library
        raise DataError(
            f"{path} is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from None
