"""Weka's ARFF, in which OpenML and UCI publish tables. Its rows are rewritten as CSV."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from splitaudit.errors import DataError
from splitaudit.io import limits
from splitaudit.io.delimited import TableStart, read_rows
from splitaudit.io.sheet import DeclaredTypes, Sheet, collapse_whitespace

ARFF_SIGNATURE = re.compile(rb"(?:\s++|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
DATA_MARKER = re.compile(r"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
FIRST_LEVEL = re.compile(rf"\{{\s*({QUOTED}|[^,}}]*)")
# A quoted cell, a comment, or the `?` of a missing cell.
SPECIAL_TOKEN = re.compile(rf"%.*|(?<![^\s,])(?:{QUOTED}|\?(?![^\s,}}%]))")
# Outside quotes, a tab pads a comma or a line, or else separates two cells.
TABS = re.compile(r'(?m)("[^"]*+")|(^[ \t]++|[ \t]++$|[ \t]*+,[ \t]*+)|(?<! ) *+\t[ \t]*+')
SPARSE_ROW = re.compile(r"^[ \t]*\{(.*)\}[ \t]*$", re.MULTILINE)
SPARSE_CELL = re.compile(r'\s*([0-9]{1,9})\s+((?:"[^"]*+")++|[^,]*)\s*(?:,|$)')


@dataclass(frozen=True)
class Attribute:
    """A declared column. `omitted` is its value where a sparse row omits it: 0, or level one."""

    name: str
    nominal: bool
    omitted: str


def _remove_quotes(text: str) -> str:
    if not re.fullmatch(QUOTED, text):
        return text
    # An escaped line break becomes a space, so that every row keeps its line number.
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], text[1:-1])


def _quote_csv(cell: str) -> str:
    return '"' + _remove_quotes(cell).replace('"', '""') + '"'


def _rewrite_token(token: re.Match[str]) -> str:
    return "" if token[0][0] == "%" else _quote_csv("" if token[0] == "?" else token[0])


def _parse_attributes(path: Path, lines: list[str]) -> list[Attribute]:
    attributes = []
    for line_number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        match = ATTRIBUTE.match(line)
        if not match or match[2].lower().startswith("relational"):
            raise DataError(
                f"{path}, line {line_number}: this is no `@attribute` with a name and a numeric, "
                "nominal, string or date type. Correct it, or save the table as CSV."
            )
        level = FIRST_LEVEL.match(match[2])
        omitted = _quote_csv(level[1].strip()) if level else "0"
        attributes.append(Attribute(_remove_quotes(match[1]), bool(level), omitted))
    return attributes


def _expand_sparse_rows(path: Path, body: str, attributes: list[Attribute], first_line: int) -> str:
    """Rewrite the sparse rows of `body`, such as `{0 1.5, 3 yes}`, as comma-separated rows."""
    omitted = [attribute.omitted for attribute in attributes]

    def expand_row(row: re.Match[str]) -> str:
        cells, text, position = omitted.copy(), row[1].lstrip(), 0
        while position < len(text):
            cell = SPARSE_CELL.match(text, position)
            if not cell or int(cell[1]) >= len(cells):
                line = first_line + body.count("\n", 0, row.start())
                raise DataError(
                    f"{path}, line {line}: a sparse row holds pairs of a position, from 0 to "
                    f"{len(cells) - 1}, and a value. Correct it."
                )
            cells[int(cell[1])], position = cell[2], cell.end()
        return ",".join(cells)

    size = len(SPARSE_ROW.findall(body)) * len(",".join(omitted))
    limits.check_limit(path, "unpacked bytes", size, limits.get_decompression_limit(len(body)))
    return SPARSE_ROW.sub(expand_row, body)


def read_arff(path: Path, data: bytes) -> Sheet:
    """Parse `data`, the UTF-8 text of the ARFF file at `path`."""
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
    marker = DATA_MARKER.search(text)
    if not marker or not (
        attributes := _parse_attributes(path, text[: marker.start()].split("\n"))
    ):
        raise DataError(f"{path} has no `@attribute` or no `@data` line. Check that it is whole.")
    limits.check_limit(path, "columns", len(attributes), limits.MAX_COLUMN_COUNT)
    line = text.count("\n", 0, marker.start()) + 1
    body = SPECIAL_TOKEN.sub(_rewrite_token, text[marker.end() :])
    body = _expand_sparse_rows(path, body, attributes, line + 1) if "{" in body else body
    first_row = re.sub('"[^"]*"', "x", body.lstrip().partition("\n")[0]).strip()
    is_spaced = "," not in first_row and len(re.split(r"\s*\t\s*", first_row)) != len(attributes)
    separator = " " if is_spaced else ","
    if "\t" in body and not is_spaced:
        body = TABS.sub(lambda match: match[1] or (match[2] or ",").strip(), body)
    header = [attribute.name for attribute in attributes]
    start = TableStart(separator, header, line, 0, len(header))
    sheet = read_rows(path, body.encode(), start, row_names=False)
    nominal = {collapse_whitespace(attribute.name) for attribute in attributes if attribute.nominal}
    return replace(sheet, types=DeclaredTypes(categories=nominal))
