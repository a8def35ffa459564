"""A valid file gives the result of a clean one; an invalid one gives an error with its location."""

import csv
import gzip
import io
import sys
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splitaudit import DataError, SplitauditError
from splitaudit.config.duration import parse_gap
from splitaudit.io.delimited import read_delimited
from splitaudit.io.memory import make_arrow_file
from splitaudit.io.numbers import NumberText
from splitaudit.io.sheet import Layout
from splitaudit.io.times import read_times
from splitaudit.io.units import get_conversion
from splitaudit.io.write import write_table

HEADER = ["id", "seen on", "length", "width", "kind"]
ROWS = [
    [
        f"{index:04}",
        f"2024-01-{index + 10}",
        f"{5 + index / 10:.1f}",
        f"{index % 4}.25",
        ["NA", 'pin 5"'][index % 2],
    ]
    for index in range(8)
]
DATASET_KEYS = {
    "label": "kind",
    "features": ["length", "width"],
    "identity": "id",
    "time": "seen on",
}


def format_rows(rows=ROWS, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *rows] if row is not None)


def format_quoted(rows, **options):
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, **options).writerows(rows)
    return text.getvalue()


def make_workbook(*sheets):
    book = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{index}")
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def read_table(project, *contents, **keys):
    for index, content in enumerate(contents):
        Path(f"t{index}.dat").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    project.configure(
        {"datasets": {"d": {"files": "t*.dat", **DATASET_KEYS, **keys}}, "runs": {"r": {}}}
    )
    project.build("repair")
    tables = [
        project.read_table(name, "datasets/d") for name in ("repaired", "identities", "places")
    ]
    return pd.concat(tables, axis=1)


TYPED_ROWS = [[r[0], datetime.fromisoformat(r[1]), float(r[2]), float(r[3]), r[4]] for r in ROWS]
VALID_FILES = {
    "bom": ["\ufeff" + format_rows()],
    "crlf": [format_rows(end="\r\n")],
    "cr": [format_rows(end="\r")],
    "gzip": [gzip.compress(format_rows().encode())],
    "tabs": [format_rows(separator="\t")],
    "pipes": [format_rows(separator="|")],
    "padded": [format_rows(separator="  , ")],
    "quoted": [format_quoted([HEADER, *ROWS])],
    "quoted after a space": [format_quoted([HEADER, *ROWS]).replace('","', '", "')],
    "aligned by spaces": [
        "  " + format_quoted([HEADER, *ROWS], delimiter=" ").replace('" "', '"   "')
    ],
    "european": ["Messung;;\n;;\n" + format_rows(separator=";").replace(".", ",")],
    "header case": [format_rows(header=["ID", "Seen_On", " Length", "WIDTH ", "Kind"])],
    "trailing separators": [format_rows(end=",,,\n")],
    "trailing separators on data": [format_rows([[*row, ""] for row in ROWS])],
    "trailing separators on some": [
        format_rows([row + [""] * (index % 3) for index, row in enumerate(ROWS)])
    ],
    "empty rows": [format_rows([*ROWS[:3], [""], [" "], [""] * 5, *ROWS[3:], ["", ""]])],
    "dashes under the header": [format_rows([["", "--", "-", "-", "----"], *ROWS])],
    "full-width label": [format_rows().replace("NA", "ＮＡ", 1)],
    "row names": [
        format_quoted([HEADER, *([f"r{index}", *row] for index, row in enumerate(ROWS))])
    ],
    "stacked": [
        format_rows(ROWS[:3]),
        format_rows([row[::-1] for row in ROWS[3:]], HEADER[::-1], ";"),
    ],
    "parquet": [
        pd.DataFrame(TYPED_ROWS, columns=HEADER).astype({"length": "float32"}).to_parquet()
    ],
    "xlsx": [
        make_workbook([["notes"]], [["A title"], [], HEADER, *TYPED_ROWS[:4], [], *TYPED_ROWS[4:]])
    ],
}


@pytest.mark.parametrize("variant", VALID_FILES)
def test_an_ordinary_file_gives_the_clean_rows(project, variant):
    table = read_table(project, *VALID_FILES[variant])
    expected = [[r[0], r[1].replace(tzinfo=UTC).timestamp(), *r[2:]] for r in TYPED_ROWS]
    assert table[["0", "time", "length", "width", "kind"]].to_numpy().tolist() == expected


def test_lines_are_those_of_the_file(project):
    text = "title\n\n" + format_quoted([HEADER, [*ROWS[0][:4], "two\nlines"], [], *ROWS[1:3]])
    assert read_table(project, text).line.tolist() == [4, 7, 8]


def test_declared_names_and_encodings_are_used(project):
    text = format_rows(header=None).replace("NA", "grün")
    assert (
        read_table(project, text.encode("utf-16"), columns=HEADER, encoding="utf-16").kind[0]
        == "grün"
    )


def replace_cell(row, column, value):
    return format_rows(
        [
            [value if (i, j) == (row, column) else c for j, c in enumerate(r)]
            for i, r in enumerate(ROWS)
        ]
    )


def make_zip_bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=9) as bomb:
        bomb.writestr("xl/worksheets/sheet1.xml", bytes(140 << 20))
    return file.getvalue()


INVALID_FILES = {
    "long row": (lambda: replace_cell(2, 2, "5,2"), r"t0.dat: 1 row.*line 4 has 6"),
    "row of units": (
        lambda: format_rows([["", "", "cm", "cm", ""], *ROWS]),
        "(?s)line 2.*holds units",
    ),
    "endless short rows": (
        lambda: format_rows(ROWS * 30 + [["x"]] * 50_000),
        "at least 10,000 row.*line 242 has 1",
    ),
    "repeated text in Parquet": (
        lambda: pd.DataFrame(
            {"id": pd.Categorical.from_codes([0] * 9000, ["x" * 90_000])}
        ).to_parquet(),
        "limit of .* unpacked bytes",
    ),
    "error as a label": (lambda: replace_cell(2, 4, "#REF!"), "(?s)spreadsheet's error.*line 4"),
    "short row": (lambda: format_rows([*ROWS, ROWS[0][:4]]), "line 10 has 4"),
    "open quote": (
        lambda: replace_cell(6, 4, '"NA').replace('5"', "5"),
        "line 8, column 5: a quote opens",
    ),
    "quote closed by an inch mark": (
        lambda: replace_cell(2, 4, '"NA'),
        "line 4, column 5: a quote opens",
    ),
    "repeated header": (
        lambda: format_rows([[*r, "1"] for r in ROWS], [*HEADER, "length"]),
        "columns 3 and 6",
    ),
    "misspelt column": (
        lambda: format_rows().replace("length", "lenght"),
        "no column `length`. Did you mean `lenght`",
    ),
    "text": (
        lambda: replace_cell(1, 2, "ca. 5"),
        r"(?s)`length`, 1: text where.*t0.dat, line 3: `ca. 5`",
    ),
    "undeclared unit": (lambda: replace_cell(1, 2, "53 mm"), "give the feature a `unit`"),
    "infinity": (lambda: replace_cell(1, 2, "inf"), r"(?s)infinite.*line 3"),
    "either number": (
        lambda: replace_cell(1, 2, '"1,234"').replace('5"', "5"),
        r"(?s)`decimal`.*line 3",
    ),
    "either date": (
        lambda: format_rows([[r[0], f"0{i + 1}/09/2024", *r[2:]] for i, r in enumerate(ROWS)]),
        "`format`",
    ),
    "no date": (lambda: replace_cell(0, 1, "2024-02-30"), r"(?s)not a date.*line 2"),
    "totals": (lambda: format_rows([*ROWS, ["Total", "", "42.8", "14", ""]]), "line 10.*summary"),
    "encoding": (lambda: replace_cell(3, 4, "grün").encode("cp1252"), "line 5.*`encoding`"),
    "utf-16": (lambda: format_rows().encode("utf-16-le"), "`encoding`"),
    "label case": (lambda: replace_cell(0, 4, "na"), "`na` and `NA`.*`label_case`"),
    "one class": (lambda: format_rows(ROWS[::2]), "single class"),
    "empty": (lambda: "", "is empty"),
    "header only": (lambda: format_rows([]), "no data rows"),
    "cut gzip": (lambda: gzip.compress(format_rows().encode())[:-9], "incomplete gzip"),
    "cut parquet": (lambda: VALID_FILES["parquet"][0][:-30], "damaged Parquet"),
    "cut xlsx": (lambda: VALID_FILES["xlsx"][0][:-30], "not a readable xlsx"),
    "error cell": (
        lambda: make_workbook([HEADER, *TYPED_ROWS, ["9", TYPED_ROWS[0][1], "#DIV/0!", 1, "NA"]]),
        "line 10: `#DIV/0!`",
    ),
    "uncalculated": (
        lambda: make_workbook([HEADER, *TYPED_ROWS, ["9", TYPED_ROWS[0][1], "=1+1", 1, "NA"]]),
        "line 10, column 3",
    ),
    "two sheets": (
        lambda: make_workbook([HEADER, *TYPED_ROWS], [HEADER, *TYPED_ROWS]),
        "name one in `sheet`",
    ),
    "columns": (
        lambda: format_rows([], HEADER + [f"c{index}" for index in range(50_000)]),
        "limit of 50,000 columns",
    ),
    "cell": (lambda: replace_cell(5, 0, "x" * 100_001), "limit of 100,000 bytes in a cell"),
    "line": (lambda: replace_cell(5, 0, "x" * (20 << 20)), "bytes in a line"),
    "gzip bomb": (lambda: gzip.compress(bytes(20 << 20)) * 100, "limit of .* unpacked bytes"),
    "xlsx bomb": (make_zip_bomb, "limit of .* unpacked bytes"),
}


@pytest.mark.parametrize("variant", INVALID_FILES)
def test_an_invalid_file_is_rejected_with_its_location(project, variant):
    make_content, message = INVALID_FILES[variant]
    with pytest.raises(DataError, match=message):
        read_table(project, make_content())


def test_a_continuous_label_is_read_as_numbers(project):
    table = read_table(project, format_rows([[*r[:4], r[2]] for r in ROWS]))
    assert table.kind.tolist() == [float(r[2]) for r in ROWS]


def test_one_run_lists_every_invalid_cell(project):
    text = format_rows(
        [[r[0], r[1], "=cmd()" if index < 5 else r[2], *r[3:]] for index, r in enumerate(ROWS)]
    )
    with pytest.raises(
        DataError, match=r"(?s)7 cell.*`length`, 5.*`width`, 2: outside its `range`"
    ):
        read_table(project, text, features={"length": {}, "width": {"range": [0, 3]}})
    listing = pd.read_csv("results/datasets/d/problems.csv")
    assert listing.line.tolist() == [2, 3, 4, 5, 6, 5, 9] and listing.value[0] == "'=cmd()"


def test_units_codes_and_spellings_are_repaired_and_logged(project):
    rows = [
        ["P 1", "53 mm", "", "a"],
        ["p1", "2", "IN", "A"],
        ["Pé", "-999", "", "b"],
        ["Pe\u0301", "lost", "", "b"],
        ["x", "5.3", "cm", " b"],
    ]
    features = {
        "length": {"unit": "cm", "unit_column": "u", "missing": [-999, "lost"], "resolution": 0.1}
    }
    table = read_table(
        project,
        format_rows(rows, ["id", "length", "u", "kind"]),
        features=features,
        time=None,
        label_case="merge",
    )
    assert table.length.fillna(0).tolist() == [5.3, 5.1, 0, 0, 5.3]
    assert table["0"].tolist() == ["P 1", "P 1", "Pé", "Pé", "x"] and table.kind.tolist() == list(
        "aabbb"
    )
    log = project.read_table("repairs", "datasets/d")
    assert log.groupby("kind").row.apply(sorted).to_dict() == {
        "missing": [2, 3],
        "resolution": [1],
        "spelling": [1, 1, 3, 4],
        "unit": [0, 1],
    }
    with pytest.raises(DataError, match=r"(?s)without its unit.*line 6"):
        read_table(
            project,
            format_rows(rows, ["id", "length", "u", "kind"]).replace("5.3,cm", "5.3,"),
            features=features,
            time=None,
        )


def test_whole_numbers_that_pandas_saved_with_a_decimal_are_the_same_names(project):
    ids, kinds = ["17", "17.0", "017", "1.1", "1.10"], ["0", "1", "1.0", "0.0", "1"]
    rows = [[identifier, *ROWS[0][1:4], kind] for identifier, kind in zip(ids, kinds, strict=True)]
    table = read_table(project, format_rows(rows))
    assert table["0"].tolist() == ["17", "17", *ids[2:]] and table.kind.tolist() == list("01101")


def test_columns_may_be_named_like_artefact_columns(project):
    header = ["row", "time", "a.b", "a", "label"]
    read_table(
        project,
        format_rows(header=header),
        label="label",
        features=["a.b", "a"],
        identity="row",
        time="time",
    )
    assert project.build().read_table("fit").feature.tolist() == ["a.b", "a"]


def test_typed_cells_stack_with_text_under_a_decimal_comma_and_a_format(project):
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append([7, datetime(2024, 2, 1), 3.293, 0.5, "b"])
    book.active["A2"].number_format, book.active["D2"].number_format = "000", "0%"
    book.save(file := io.BytesIO())
    text = format_rows([["007", "1/2/2024", "3,293", "50%", "a"]], separator=";")
    text += "12345678901;2/2/2024;1.000;5%;a\n"
    cells = [[12345678901.0, "2/2/2024", 1.125, "5%", "b"]]
    frame = pd.DataFrame(cells, columns=HEADER).astype({"length": "float32"})
    time = {"column": "seen on", "format": "%d/%m/%Y"}
    files = file.getvalue(), text, frame.to_parquet()
    features = {"length": {}, "width": {"unit": "%"}}
    percent = read_table(project, *files, decimal="comma", time=time, features=features)
    assert percent.width.tolist() == [50, 50, 5, 5]
    table = read_table(project, *files, decimal="comma", time=time)
    assert table.length.tolist() == [3.293, 3.293, 1000, 1.125]
    assert table.width.tolist() == [0.5, 0.5, 0.05, 0.05] and table.time.nunique() == 2
    assert table["0"].tolist() == ["007", "007", "12345678901", "12345678901"]
    assert read_times(pa.array(["990", "1.000"]), None, "comma").values.tolist() == [990, 1000]


def test_written_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", " @x", "+x", "-x", "\tx", "-1.5", "plain"]
    write_table(pa.table({"=h": cells}), tmp_path / "t.csv")
    written = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert written == ["'=h", *(f"'{cell}" for cell in cells[:5]), "-1.5", "plain"]


TOKENS = [
    *'ab,;\t "\n\r.-+e/:*^°T',
    "1",
    "23",
    "2024",
    "12",
    "mm",
    "d",
    "min",
    "é",
    "\0",
    "Jan",
    "pm",
    "Z",
    "**",
]
typed_text = st.lists(st.sampled_from(TOKENS), max_size=24).map("".join)


@settings(max_examples=250)
@given(typed_text, typed_text)
def test_no_typed_text_crashes_a_parser(first, second):
    for body in (first, f"a,b\n{first}\n{second}", f"a b\n{first}"):
        with suppress(SplitauditError):
            sheet = read_delimited(Path("t"), body.encode(), Layout(["a", "b"]))
            assert {len(column) for column in sheet.columns.values()} == {len(sheet.lines)}
    column = pa.array([first, second])
    assert len(NumberText(column).read(None, set()).values) == len(read_times(column).values) == 2
    with suppress(DataError):
        assert np.isfinite(get_conversion(first, "cm")).all()
    with suppress(ValueError):
        assert 0 <= parse_gap(first)[0] < np.inf


def test_arrow_threads_never_hold_python_buffers():
    """Releasing them while the interpreter exits aborts the process."""
    data = b"a,b\n" + b"1,2\n" * len(ROWS)
    reference_count = sys.getrefcount(data)
    file = make_arrow_file(data)
    assert sys.getrefcount(data) == reference_count
    assert file.read() == data
    assert make_arrow_file(b"").read() == b""


def test_prose_with_line_breaks_and_grouped_digits_is_one_cell():
    prose = "It rose to 1,200 in May, they said.\nIn June, it fell."
    text = format_quoted([["a", "b", "c", "text"], [1, 2, 3, prose], [4, 5, 6, "none"]])
    sheet = read_delimited(Path("t.csv"), text.encode(), Layout(["a"]))
    assert sheet.columns["text"].to_pylist() == [prose, "none"]
