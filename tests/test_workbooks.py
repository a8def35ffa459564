"""Workbooks give what a spreadsheet shows, or a message that names the cell."""

import io
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest

from splitaudit import DataError
from splitaudit.io.read import read_files
from splitaudit.io.sheet import Layout
from tests.test_tables import HEADER, TYPED_ROWS, read_table

SHEET, BOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"


def save_workbook(rows, merged=(), formats=None, edits=()):
    """`edits` replace text in the XML, to write what other programs than openpyxl do."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as source:
        parts = {
            name: source.read(name).decode().replace(" />", "/>").replace("<v></v>", "<v/>")
            for name in source.namelist()
        }
    for name, old, new in edits:
        assert old in parts[name], parts[name]
        parts[name] = parts[name].replace(old, new)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as edited:
        for name, text in parts.items():
            edited.writestr(name, text)
    return file.getvalue()


def test_a_merged_value_holds_for_all_its_rows(project):
    table = read_table(
        project, save_workbook([HEADER, *TYPED_ROWS[:5]], ["A2:A4", "A5:A6", "E3:E4"])
    )
    assert table["0"].tolist() == ["0000"] * 3 + ["0003"] * 2
    assert table.kind.tolist() == ["NA", 'pin 5"', 'pin 5"', 'pin 5"', "NA"]


@pytest.mark.parametrize(
    ("head", "merged"),
    [
        ([HEADER, [None] * 5], [f"{column}1:{column}2" for column in "ABCDE"]),
        (
            [["id", "seen on", "size", None, "kind"], [None, None, "length", "width", None]],
            ["A1:A2", "B1:B2", "C1:D1", "E1:E2"],
        ),
    ],
)
def test_merged_header_cells_are_no_data(project, head, merged):
    table = read_table(project, save_workbook([*head, *TYPED_ROWS], merged))
    assert table.length.tolist() == [row[2] for row in TYPED_ROWS]


def make_formula_workbook(cells, provisional):
    """Two rows whose widths are formulas, saved with these types and results."""
    rows = [[*row[:3], f"=C{index}*2", row[4]] for index, row in enumerate(TYPED_ROWS[:2], 2)]
    edits = [
        (
            SHEET,
            f'"D{index}"><f>C{index}*2</f><v/>',
            f'"D{index}" t="{kind}"><f>C{index}*2</f><v>{result}</v>',
        )
        for index, (kind, result) in enumerate(cells, 2)
    ]
    flag = [] if provisional else [(BOOK, ' fullCalcOnLoad="1"', "")]
    return save_workbook([HEADER, *rows], edits=edits + flag)


def test_placeholder_zeros_for_formula_results_are_rejected(project):
    with pytest.raises(DataError, match=r"line 2, column 4: .*never been calculated"):
        read_table(project, make_formula_workbook([("n", 0), ("n", 0)], provisional=True))
    assert read_table(
        project, make_formula_workbook([("n", 0), ("n", 0)], False)
    ).width.tolist() == [0, 0]
    assert read_table(
        project, make_formula_workbook([("n", 0), ("n", 7)], True)
    ).width.tolist() == [0, 7]


def test_a_result_of_empty_text_is_a_blank_and_no_result_is_not(project):
    table = read_table(project, make_formula_workbook([("str", ""), ("n", 7)], provisional=False))
    assert table.width.fillna(-1).tolist() == [-1, 7]
    with pytest.raises(DataError, match="line 10, column 4"):
        read_table(
            project,
            save_workbook([HEADER, *TYPED_ROWS, [*TYPED_ROWS[0][:3], '=IF(C2>0,C2,"")', "NA"]]),
        )


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [("0.0%_)", 25), ("0%;[Red]-0%", 25), ('0.0% "of all"', 25), ('0.00"%"', 0.25)],
)
def test_a_percent_format_counts_however_it_is_decorated(project, number_format, expected):
    file = save_workbook([HEADER, *TYPED_ROWS], formats={"D2": number_format})
    assert read_table(project, file, features={"width": {"unit": "%"}}).width[0] == expected


def test_escaped_characters_are_unescaped_once(project):
    names = ["p1_x000D_\n", "p1", "tile_x005F_x0009_", "a_xD83D__xDE00_"]
    rows = [[name, *row[1:]] for name, row in zip(names, TYPED_ROWS, strict=False)]
    table = read_table(project, save_workbook([HEADER, *rows]))
    assert table["0"].tolist() == ["p1", "p1", "tile_x0009_", "a\N{GRINNING FACE}"]


@pytest.mark.parametrize("builtin", [27, 31, 57])
def test_east_asian_date_formats_are_dates(project, builtin):
    rows = [[row[0], 45301 + index, *row[2:]] for index, row in enumerate(TYPED_ROWS[:2])]
    edit = ("xl/styles.xml", 'numFmtId="14"', f'numFmtId="{builtin}"')
    file = save_workbook(
        [HEADER, *rows], formats=dict.fromkeys(["B2", "B3"], "mm-dd-yy"), edits=[edit]
    )
    expected = [datetime(2024, 1, day, tzinfo=UTC).timestamp() for day in (10, 11)]
    assert read_table(project, file).time.tolist() == expected


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (Layout(["y", "a"]), {"y": ["0.5"], "a": ["2"]}),
        (Layout(["y", "c"]), {"y": ["3"], "c": ["4"]}),
        (Layout(["y", "b"], decimal="comma"), {"y": ["y", "0,5"], "b": ["a", "2"]}),
        (Layout(["y", "b"], percent=True), {"y": ["y", "50%"], "b": ["a", "2"]}),
        (Layout(["p"], ["p", "q"], "Sheet"), {"p": ["y", "y", "0.5"], "q": ["b", "a", "2"]}),
    ],
)
def test_the_layout_selects_the_sheet_the_header_and_the_number_format(project, layout, expected):
    book, path = openpyxl.Workbook(), Path("t.xlsx")
    for row in (["y", "b"], ["y", "a"], [0.5, 2]):
        book.active.append(row)
    book.active["A3"].number_format = "0%"
    other = book.create_sheet("other")
    for row in (["y", "c"], [3, 4]):
        other.append(row)
    book.save(path)
    assert read_files([path], layout).to_table().to_pydict() == expected
