"""Report every invalid cell of a table in one error."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from splitaudit.core.arrays import Ints
from splitaudit.errors import InvalidCellsError
from splitaudit.io.cells import decode_codes
from splitaudit.io.read import RawTable
from splitaudit.io.write import write_table

MAX_SHOWN_PROBLEM_COUNT = 8
EXAMPLE_COUNT = 3


@dataclass(frozen=True)
class InvalidCells:
    """The `rows` of `column` that have one `problem`, which states the cause and the remedy."""

    column: str
    rows: Ints
    problem: str


def _make_listing(raw: RawTable, cells: InvalidCells) -> pa.Table:
    zeros = np.zeros(len(cells.rows), dtype=np.int32)
    return pa.table(
        {
            "file": decode_codes(raw.file_indices[cells.rows], list(map(str, raw.paths))),
            "line": raw.line_numbers[cells.rows],
            "column": decode_codes(zeros, [cells.column]),
            "value": raw.get_text(cells.column).take(cells.rows),
            "problem": decode_codes(zeros, [cells.problem]),
        }
    )


def report_invalid_cells(
    raw: RawTable, invalid_cells: Sequence[InvalidCells], problems_path: Path | None
) -> None:
    """Raise InvalidCellsError with counts and examples, unless `invalid_cells` is empty.

    Args:
        raw: The table that the cells are in.
        invalid_cells: The cells, in the order in which to report them.
        problems_path: The CSV file that lists every cell, or None. An earlier one is deleted.
    """
    if problems_path:
        problems_path.unlink(missing_ok=True)
    if not invalid_cells:
        return
    listings = [_make_listing(raw, cells) for cells in invalid_cells]
    listing = pa.concat_tables(listings)
    lines = [f"{len(listing):,} cell(s) cannot be used."]
    for cells, table in zip(invalid_cells[:MAX_SHOWN_PROBLEM_COUNT], listings, strict=False):
        lines.append(f"Column `{cells.column}`, {len(table):,}: {cells.problem}.")
        lines += [
            f"  {cell['file']}, line {cell['line']}: `{(cell['value'] or '')[:60]}`"
            for cell in table[:EXAMPLE_COUNT].to_pylist()
        ]
    if (hidden_count := len(listings) - MAX_SHOWN_PROBLEM_COUNT) > 0:
        lines.append(f"There are {hidden_count:,} more kinds of problem.")
    if len(listing) > 1 and len(listing["line"].unique()) == 1:
        lines.append("They are on one line. If it holds units, a header or a note, delete it.")
    if problems_path:
        write_table(listing, problems_path)
        lines.append(f"All of them are listed in {problems_path}.")
    raise InvalidCellsError("\n".join(lines))
