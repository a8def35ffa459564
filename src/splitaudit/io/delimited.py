"""Delimited text. Every cell is read as text, and every row keeps its line number."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from splitaudit.core.arrays import Ints
from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io import limits
from splitaudit.io.cells import is_blank, match_pattern
from splitaudit.io.memory import make_arrow_file
from splitaudit.io.sheet import HEADER_LINES, Layout, Sheet, make_sheet, score_header

SEPARATORS = ",;\t|: "
QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
MAX_RAGGED_ROW_COUNT = 10_000
LINE_BREAK = r"\r\n?|\n"


@dataclass(frozen=True)
class TableStart:
    """The start of a table: `line` lines, of `offset` bytes, precede its first data row."""

    separator: str
    header: list[str]
    line: int
    offset: int
    width: int


def _decompress_gzip(path: Path, data: bytes) -> bytes:
    limit, buffer = limits.get_decompression_limit(len(data)), io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(1 << 24):
                limits.check_limit(path, "unpacked bytes", buffer.tell() + len(chunk), limit)
                buffer.write(chunk)
    except OSError, EOFError, zlib.error:
        raise DataError(f"{path} is a damaged or incomplete gzip file. Fetch it again.") from None
    return buffer.getvalue()


def _get_line_number(data: bytes, offset: int) -> int:
    before = data[:offset]
    carriage_return_count = before.count(b"\r") - before.count(b"\r\n") if b"\r" in before else 0
    return 1 + before.count(b"\n") + carriage_return_count


def _convert_to_utf8(path: Path, data: bytes, encoding: str) -> bytes:
    remedy = "Save it as UTF-8, or set `encoding` (--encoding), such as cp1252 or utf-16."
    try:
        if encoding != "utf-8" or not data.isascii():
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = _get_line_number(data, getattr(error, "start", 0))
        raise DataError(f"{path}, line {line}: this is not {encoding} text. {remedy}") from None
    if b"\0" in data[:4]:
        raise DataError(f"{path}, line 1: this is not {encoding} text. {remedy}")
    return data


def _parse_records(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """Return each record's cells and last line number, up to the first unparsable record."""
    reader, records = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
    with suppress(csv.Error):
        for cells in reader:
            records.append((cells, reader.line_num))
    return records


def _find_start(path: Path, data: bytes, layout: Layout) -> TableStart:
    """Find the separator and header that match most of the columns that `layout` requires."""
    head = data[: limits.MAX_LINE_BYTES + 1]
    lines = [line.decode(errors="ignore") for line in head.splitlines(True)[: 2 * HEADER_LINES]]
    limits.check_limit(
        path, "bytes in a line", max(map(len, lines), default=0), limits.MAX_LINE_BYTES
    )
    best_score, start = (-1, 0), None
    for separator in SEPARATORS:
        # Colons and spaces also occur inside cells, so they count only where nothing else does.
        if separator in ": " and (best_score[0] > 0 and best_score[1] > 1):
            continue
        records = _parse_records(lines, separator)
        for index, (cells, end) in enumerate(records[:HEADER_LINES]):
            if not layout.columns and (len(layout.required), len(cells)) <= best_score:
                continue  # It cannot hold more of the required names, nor be wider.
            score = score_header(cells, layout)
            if score[1] and score > best_score and (score[0] or separator not in ": "):
                best_score, rows = score, records[index + (not layout.columns) :]
                line = end if not layout.columns else records[index - 1][1] if index else 0
                widths = Counter(len(row) for row, _ in rows if "".join(row).strip())
                header = layout.columns or cells[: score[1]]
                width = max([len(header), *(width for width, _ in widths.most_common(1))])
                offset = len("".join(lines[:line]).encode())
                start = TableStart(separator, header, line, offset, width)
        if best_score[0] >= len(layout.required) > 1:
            break
    if start is None:
        limits.check_limit(
            path, "bytes in a cell", len(head.strip(b",; \t\r\n")), limits.MAX_CELL_BYTES
        )
        raise DataError(f"{path} is empty. Check that it was saved in full.")
    limits.check_limit(path, "columns", start.width, limits.MAX_COLUMN_COUNT)
    return start


def _normalize_quotes(path: Path, body: bytes, start: TableStart, separator: bytes) -> bytes:
    """Remove padding around quoted cells. Raise DataError for a quote that is not closed."""
    delimiter = b"[" + re.escape(separator) + rb"\r\n]"
    cell_start, cell_end = b"(?<![^" + delimiter[1:] + b")", rb"(?=" + delimiter + rb"|\Z)"
    if b' "' in body or b'" ' in body:
        body = re.sub(cell_start + b" *+(" + QUOTED + b") *+" + cell_end, rb"\1", body)
    inch_mark = b"(?<=[^" + delimiter[1:] + b')"'
    valid_prefix = re.match(
        b'(?:[^"]++|' + cell_start + QUOTED + cell_end + b"|" + inch_mark + b")*+", body
    )
    if valid_prefix and valid_prefix.end() < len(body):
        line_offset = max(body.rfind(end, 0, valid_prefix.end()) for end in (b"\n", b"\r")) + 1
        column = len(
            _parse_records(
                [body[line_offset : valid_prefix.end()].decode() + "x"], separator.decode()
            )[0][0]
        )
        line = start.line + _get_line_number(body, valid_prefix.end())
        raise DataError(
            f"{path}, line {line}, column {column}: a quote opens here and does not close at the "
            "end of the cell. Close it or remove it."
        )
    return body


class _InvalidRowHandler(list[Any]):
    """Collects rows with another field count, and aborts after many ragged ones."""

    def __init__(self, start: TableStart, separator: str) -> None:
        self.start, self.padding = start, f"{separator} "
        self.ragged: dict[int, int] = {}

    def __call__(self, row: Any) -> str:
        self.append(row)
        count, filled = row.actual_columns, row.text.rstrip(self.padding + '"')
        is_long = count > self.start.width and not row.text.endswith(tuple(self.padding + '"'))
        if is_long or (filled and count < len(self.start.header)):
            self.ragged[self.start.line + row.number] = count
        return "error" if len(self.ragged) >= MAX_RAGGED_ROW_COUNT else "skip"


def _parse_csv(
    body: Any, separator: str, width: int, quoted: bool, invalid_rows: _InvalidRowHandler | None
) -> Any:
    names = [str(index) for index in range(width)]
    return arrow_csv.read_csv(
        make_arrow_file(body or b"\n"),
        # Rows are numbered only when one thread reads them.
        arrow_csv.ReadOptions(
            column_names=names,
            use_threads=invalid_rows is None,
            block_size=limits.MAX_LINE_BYTES * 2,
        ),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=invalid_rows,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _insert_invalid_rows(
    table: Any, invalid_rows: list[Any], separator: str
) -> tuple[Any, dict[int, list[str]]]:
    """Insert `invalid_rows`, truncated or padded. Also return their original cells by row."""
    width = table.num_columns
    cells_by_row = {
        row.number - 1: [*_parse_records([row.text], separator), ([row.text], 0)][0][0]
        for row in invalid_rows
    }
    resized = [(cells + [""] * width)[:width] for cells in cells_by_row.values()]
    extra = pa.table([list(cells) for cells in zip(*resized, strict=True)], table.column_names)
    row_indices = np.delete(np.arange(len(table) + len(cells_by_row)), list(cells_by_row))
    order = np.argsort(np.append(row_indices, list(cells_by_row)))
    return pa.concat_tables([table, extra]).take(order), cells_by_row


def _get_start_lines(
    path: Path, table: Any, start: TableStart, separator: str, is_multiline: bool
) -> Ints:
    """Return the line on which each record starts; a quoted cell can span several lines."""
    spans = np.ones(len(table), dtype=np.int64)
    unclosed_quotes = []
    for position, column in enumerate(table.columns if is_multiline else [], 1):
        multiline_rows = np.flatnonzero(match_pattern(column, LINE_BREAK))
        cells = column.take(multiline_rows)
        spans[multiline_rows] += (breaks := np.asarray(pc.count_substring_regex(cells, LINE_BREAK)))
        separator_counts, separators_per_row = (
            np.asarray(pc.count_substring(cells, separator)),
            start.width - 1,
        )
        # Lines with more separators than this table's rows have are the cell's own text.
        contains_rows = (separator_counts >= max(separators_per_row, 2)) & (
            separator_counts <= (breaks + 1) * separators_per_row
        )
        contains_rows &= match_pattern(cells, f"[0-9]{re.escape(separator)}-?[0-9]")
        # Rows inside a quote begin with the rest of one row, and end with the start of another.
        for other_lines, count in (
            (r"[\r\n].*", start.width - position),
            (r".*[\r\n]", position - 1),
        ):
            line = pc.replace_substring_regex(cells, f"(?s){other_lines}", "")
            contains_rows &= np.asarray(pc.count_substring(line, separator)) == count
        unclosed_quotes += [(row, position) for row in multiline_rows[contains_rows][:1]]
    lines = start.line + 1 + np.cumsum(spans) - spans
    for row, position in unclosed_quotes:
        raise DataError(
            f"{path}, line {lines[row]}, column {position}: a quote opens here and takes the "
            "following rows into one cell. Close it or remove it."
        )
    return lines


def _has_row_names(columns: list[Column], start: TableStart, body: bytes) -> bool:
    """Detect R's row names: a first column without a header, distinct, and quoted or numeric."""
    if start.width != len(start.header) + 1 or is_blank(columns[-1]).all():
        return False
    names = columns[0].drop_null()
    is_plausible = body.startswith(b'"') or match_pattern(names, "^[1-9][0-9]*$").all()
    return bool(is_plausible and pc.count_distinct(names).as_py() == len(names))


def _check_ragged_rows(
    path: Path, ragged: dict[int, int], width: int, count_prefix: str = ""
) -> None:
    """Raise DataError if `ragged`, a map of line to field count, is not empty."""
    if ragged:
        examples = (f"line {line} has {count}" for line, count in sorted(ragged.items())[:5])
        raise DataError(
            f"{path}: {count_prefix}{len(ragged):,} row(s) do not have the header's {width} "
            f"fields: {', '.join(examples)}. Add the missing separators, quote cells that hold "
            "one, or delete lines that are not data."
        )


def decode_text(path: Path, data: bytes, encoding: str) -> bytes:
    """Return `data`, decompressed if it is gzip, and converted from `encoding` to UTF-8."""
    return _convert_to_utf8(
        path, _decompress_gzip(path, data) if data[:2] == b"\x1f\x8b" else data, encoding
    )


def read_delimited(path: Path, text: bytes, layout: Layout) -> Sheet:
    """Parse the UTF-8 `text` of the file at `path`, with the header that best fits `layout`."""
    return read_rows(path, text, _find_start(path, text, layout), row_names=not layout.columns)


def read_rows(path: Path, data: bytes, start: TableStart, row_names: bool) -> Sheet:
    """Parse the rows of `data` from `start`. With `row_names`, R's row names are accepted."""
    body, separator = data[start.offset :], start.separator
    if separator == " ":
        body = re.sub(rb"[ \t]*+(" + QUOTED + rb"|\S+)[ \t]*", rb"\1\t", body)
        body, separator = re.sub(rb"\t(?=[\r\n]|\Z)", b"", body), "\t"
    if quoted := b'"' in body:
        body = _normalize_quotes(path, body, start, separator.encode())
    invalid_rows = _InvalidRowHandler(start, separator)
    try:
        table = _parse_csv(body, separator, start.width, quoted, None)
    except pa.ArrowInvalid:
        try:
            table = _parse_csv(body, separator, start.width, quoted, invalid_rows)
        except pa.ArrowInvalid:
            _check_ragged_rows(path, invalid_rows.ragged, len(start.header), "at least ")
            limits.check_limit(path, "bytes in a line", len(body), limits.MAX_LINE_BYTES)
            raise
    table, invalid_cells = (
        _insert_invalid_rows(table, invalid_rows, separator) if invalid_rows else (table, {})
    )
    is_multiline = quoted and _get_line_number(body, len(body)) - body.endswith(
        (b"\r", b"\n")
    ) > len(table)
    lines = _get_start_lines(path, table, start, separator, is_multiline)

    has_row_names = row_names and _has_row_names(table.columns, start, body)
    header = [""] * has_row_names + start.header
    width = len(header)
    ragged = {
        int(lines[row]): len(cells)
        for row, cells in invalid_cells.items()
        if "".join(cells if len(cells) < width else cells[start.width :]).strip()
    }
    for position in range(width, start.width):
        filled = np.flatnonzero(~is_blank(table.column(position)))
        ragged |= dict.fromkeys(lines[filled].tolist(), position + 1)
    _check_ragged_rows(path, ragged, len(start.header))
    return make_sheet(path, header, start.line, table.columns, lines)
