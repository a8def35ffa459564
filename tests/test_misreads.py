"""Cells and files that are easy to misread."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from splitaudit import ConfigError, DataError
from splitaudit.audit.request import AuditRequest
from splitaudit.core.text import extract_pattern
from splitaudit.io.names import read_names
from splitaudit.io.read import read_files
from splitaudit.io.sheet import Layout
from splitaudit.io.times import read_times
from splitaudit.io.units import get_conversion
from tests.checking import draft_files
from tests.conftest import make_grouped_table
from tests.test_tables import HEADER, ROWS, format_rows, read_table


def replace_column(index, values, separator="\t"):
    """The clean rows, as many as there are values, with one column replaced."""
    rows = [
        [*row[:index], value, *row[index + 1 :]] for row, value in zip(ROWS, values, strict=False)
    ]
    return format_rows(rows, separator=separator)


def make_parquet(options=None, **columns):
    """The clean rows, with some columns replaced or added."""
    size = len(next(iter(columns.values())))
    clean = dict(zip(HEADER, map(list, zip(*ROWS[:size], strict=True)), strict=True))
    pq.write_table(pa.table(clean | columns), file := pa.BufferOutputStream(), **options or {})
    return file.getvalue().to_pybytes()


def draft_features(frame, name="t.csv", **arguments):
    getattr(frame, f"to_{name.partition('.')[2]}")(name, index=False)
    choice = draft_files(AuditRequest([name], {"label": "y"}, **arguments)).choice
    return choice.features, choice.left_out


def make_measurements(**columns):
    return make_grouped_table(120, 1)[["x0", "x1", "y"]].assign(**columns)


@pytest.mark.parametrize("pattern", [None, "^([a-z]+)"])
def test_a_missing_code_is_no_identity(project, pattern):
    text = replace_column(0, ["NA", "n/a", "Nadia", "#NULL!", "-", "", "NaN", "nadia"])
    table = read_table(project, text, identity={"column": "id", "pattern": pattern})
    assert table["0"].fillna("").tolist() == ["", "", "Nadia", "", "", "", "", "Nadia"]
    log = project.read_table("repairs", "datasets/d")
    assert log.row[log.kind == "missing"].tolist() == [0, 1, 3, 4, 6]


def test_a_given_part_may_be_called_none(project):
    frame = make_measurements(part=["train", "train", "none"] * 40)
    project.configure_dataset(frame, {"given": {"column": "part", "validation": "none"}}).build(
        "split"
    )
    assert project.read_table("split").role.tolist() == ["train", "train", "validation"] * 40


def test_the_blank_that_spss_writes_is_missing_in_every_kind_of_column(project):
    rows = [[*ROWS[0][:1], *["#NULL!"] * 4], *ROWS[1:]]
    table = read_table(
        project, format_rows(rows), features={"length": {}, "width": {"kind": "category"}}
    )
    assert table[["time", "length", "width", "kind"]].isna().sum().tolist() == [1] * 4


def test_labels_that_differ_by_trailing_punctuation_stop_until_the_user_chooses(project):
    files = replace_column(4, [">5k", "<5k", ">5k", "<5k"]), replace_column(4, [">5k.", "<5k."])
    with pytest.raises(DataError, match=r"`>5k` and `>5k.`; `<5k` and `<5k.`.*`label_case`"):
        read_table(project, *files)
    assert read_table(project, *files, label_case="merge").kind.tolist() == [">5k", "<5k"] * 3
    assert read_table(project, *files, label_case="keep").kind.nunique() == 4
    sealed = read_names(pa.array(["Well", "well.", "well", "Dr."]), "y", "merge", "", lower=True)
    assert sealed.to_column().to_pylist() == ["well", "well", "well", "dr."]


def test_significant_punctuation_keeps_labels_distinct():
    labels = ["A", "A+", "A-", "C", "C#", "flu", "flu?", ".", ",", ":", "1.5", "15"]
    assert read_names(pa.array(labels), "y", None, "").to_column().to_pylist() == labels


def read_survey(*extra):
    answers = [
        [["Agree", "Neutral"][index % 2], str(index % 5), "YN"[index % 3 > 0]]
        for index in range(30)
    ]
    Path("t.csv").write_text(format_rows([*extra, *answers], ["Q1", "Q2", "Q3"]))
    return read_files([Path("t.csv")], Layout(["Q3"]))


def test_extra_header_rows_are_rejected_and_rare_answers_are_not(project):
    questions, codes = ["Useful?", "2. How often?", "Again?"], ["{id:1}", "{id:2}", "{id:3}"]
    with pytest.raises(DataError, match=r"line 2 and line 3: .*more of the header"):
        read_survey(questions, codes)
    with pytest.raises(DataError, match=r"t.csv, line 2: "):
        read_survey(questions)
    assert len(read_survey(["Disagree", "9", "maybe"]).line_numbers) == 31
    assert len(read_survey(["Disagree", "refused", "Y"]).line_numbers) == 31
    pressures = [[f"{index + low} mm Hg" for low in (60, 90, 120)] for index in range(30)]
    Path("t.csv").write_text(format_rows(pressures, ["a", "b", "c"]))
    assert len(read_files([Path("t.csv")], Layout(["a"])).line_numbers) == 30


@pytest.mark.parametrize("units", [["", "-", "$"], ["", "yr", "mg/dL"]])
def test_a_row_with_few_units_is_rejected_and_a_first_row_with_a_typo_is_not(project, units):
    rows = [[f"P{index}", str(40 + index), f"{index}.5"] for index in range(30)]
    Path("t.csv").write_text(format_rows([units, *rows], ["a", "b", "c"]))
    with pytest.raises(DataError, match=r"t.csv, line 2: .*more of the header"):
        read_files([Path("t.csv")], Layout(["a"]))
    for first in (["P99", "-", "lost"], ["", "39", "lost"], ["", "NA", "?"]):
        Path("t.csv").write_text(format_rows([first, *rows], ["a", "b", "c"]))
        assert len(read_files([Path("t.csv")], Layout(["a"])).line_numbers) == 31


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$2,376.00", "-$5.50", "$-1", "($7.25)", "$ (2)", "12"], [2376, -5.5, -1, -7.25, -2, 12]),
        (["£1,234", "£950"], [1234, 950]),
        (["1.234,50 €", "€ 7,25"], [1234.5, 7.25]),
        (["R$ 1.234,50", "R$ 3,10"], [1234.5, 3.1]),
        (["CHF 1'200.50", "3 CHF"], [1200.5, 3]),
    ],
)
def test_amounts_in_one_currency_are_numbers(project, cells, expected):
    assert read_table(project, replace_column(2, cells)).length.tolist() == expected


@pytest.mark.parametrize("invalid_cell", ["€3", "$3k", "3 kg", "10³"])
def test_another_currency_or_a_multiplier_is_rejected(project, invalid_cell):
    with pytest.raises(DataError, match=r"(?s)1 cell.*line 4"):
        read_table(project, replace_column(2, ["$1", "$2", invalid_cell]))


@pytest.mark.parametrize(
    ("unit", "target", "factor"),
    [
        ("Mg/dl", "mg/dL", 1),
        ("mg/dL", "Mg/dL", 1),
        ("Mmol/l", "umol/L", 1000),
        ("Ml/min", "mL/min", 1),
        ("ML/MIN", "L/min", 0.001),
        ("mm", "MM", 1),
        ("cm", "MM", 10),
        ("g", "MG", 1000),
        ("mg", "MG", 1),
        ("uM", "MM", 0.001),
        ("Mg/dL", "g/L", None),
        ("g/L", "Mg/dL", None),
        ("Ml/min", "L/min", None),
        ("mT", "G", None),
        ("MW", "mW", 1e9),
        ("MPa", "kPa", 1000),
        ("MHz", "Hz", 1e6),
        ("megagram", "kg", 1000),
        ("mmhg", "kPa", 0.133322),
        ("kPa", "mm Hg", 7.500616),
        ("BPM", "Hz", 1 / 60),
        ("10^3/uL", "10^9/L", 1),
        ("x10³/µL", "/mm3", 1000),
        ("10*6/uL", "x10E12/L", 1),
    ],
)
def test_a_capital_typed_by_mistake_is_never_taken_for_mega(unit, target, factor):
    if factor is None:
        with pytest.raises(DataError):
            get_conversion(unit, target)
    else:
        assert get_conversion(unit, target)[0] == pytest.approx(factor, rel=1e-5)


@pytest.mark.parametrize("unit", ["mmhg", "mm Hg", "bpm", "x10^3/uL", "10^3/uL", "mg/dL"])
def test_check_takes_clinical_units_in_cells(project, unit):
    features, left_out = draft_features(
        make_measurements(v=[f"{60 + index / 7:.1f} {unit}" for index in range(120)])
    )
    assert not left_out and get_conversion(unit, features["v"]["unit"]) == (1, 0)


def test_each_file_determines_its_order_of_day_and_month(project):
    day_first, month_first = (
        replace_column(1, ["01/02/2024", d]) for d in ("13/02/2024", "02/13/2024")
    )
    days = [(2, 1), (2, 13), (1, 2), (2, 13)]
    expected = [datetime(2024, *day, tzinfo=UTC).timestamp() for day in days]
    assert read_table(project, day_first, month_first).time.tolist() == expected
    with pytest.raises(DataError, match=r"(?s)2 cell.*`format`.*t1.dat, line 2"):
        read_table(project, day_first, replace_column(1, ["01/02/2024", "03/04/2024"]))


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_a_duration_as_time_is_in_seconds_and_its_gap_needs_a_unit(project, unit):
    frame = make_measurements(t=pd.to_timedelta(np.arange(120), "s").as_unit(unit))
    frame.to_parquet("d.parquet")
    project.configure_dataset(frame, {"gap": "30s"}, files="d.parquet", time="t").build("split")
    roles = project.read_table("split").groupby("role").row
    assert roles.min()["validation"] - roles.max()["train"] == 31
    with pytest.raises(ConfigError, match="durations, so give it a unit"):
        project.configure_dataset(frame, {"gap": 30}, files="d.parquet", time="t").build("split")


def test_durations_are_read_as_pandas_and_spreadsheets_write_them():
    cells = ["0 days 00:00:30.5", str(timedelta(hours=26)), "49:30:00", "-1 days +23:00:00", "NaT"]
    times = read_times(pa.array(cells))
    np.testing.assert_array_equal(times.values, [30.5, 93600, 178200, -3600, np.nan])
    assert times.dated and not any(mask.any() for mask in times.problems.values())


def test_old_parquet_times_reach_the_year_9999(project):
    days = [datetime(2024, 1, 2), datetime(9999, 12, 31)]
    file = make_parquet({"use_deprecated_int96_timestamps": True}, **{"seen on": days})
    assert read_table(project, file).time.tolist() == [
        d.replace(tzinfo=UTC).timestamp() for d in days
    ]
    file = make_parquet({"use_deprecated_int96_timestamps": True}, **{"seen on": days[:1] * 2})
    read_table(project, file)
    assert (
        project.read_table("ingested", "datasets/d")["seen on"][0]
        == "2024-01-02 00:00:00.000000000"
    )


def test_long_decimal_identities_stay_distinct(project):
    keys = [2**53, 2**53 + 1, 10**25 + 1, 0]
    file = make_parquet(id=pa.array(map(Decimal, keys), pa.decimal128(38, 10)))
    assert read_table(project, file)["0"].tolist() == list(map(str, keys))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"(\w+)_\d+$", ["Müller", "Möller", "Özil", "Иван", "Lee"]),
        (r"([\w-]+)_\d", ["Müller", "Möller", "Özil", "Иван", "Lee"]),
        (r"([^\W_]+)", ["Müller", "Möller", "Özil", "Иван", "Lee"]),
        (r"([a-z]+)_\d+$", [None, None, None, None, "Lee"]),
        (r"^(..)", ["Mü", "Mö", "Öz", "Ив", "Le"]),
    ],
)
def test_a_pattern_never_cuts_a_name_at_an_accent(pattern, expected):
    cells = pa.array(["Müller_1", "Möller_2", "Özil_1", "Иван_3", "Lee_1"])
    assert extract_pattern(cells, pattern).to_pylist() == expected


ARFF = """% A comment, with 'a quote
@RELATION 'two things'

@attribute id string
@ATTRIBUTE 'seen on' DATE "yyyy-MM-dd"
@attribute length\treal
@attribute width numeric
@attribute kind{'it\\'s, 5%', b}
@data
"""
ARFF_ROWS = {
    "dense": "'p 1',2024-01-10, ?, 0,'it\\'s, 5%'\n% why\n\"p?\",'2024-01-11',5.5,2,b % note\n",
    "tabs": "'p 1'\t2024-01-10\t?\t0\t'it\\'s, 5%'\n\np?\t2024-01-11\t5.5\t2\tb\n",
    "comma and tab": "'p 1',\t2024-01-10,\t?,0\t,\t'it\\'s, 5%'\t\n\np?\t2024-01-11,5.5,2,b%note\n",
    "spaces and tabs": "'p 1' 2024-01-10\t? 0 'it\\'s, 5%'%note\n\np?\t\t2024-01-11 5.5 2 b\n",
    "sparse": "{0 'p 1', 1 2024-01-10, 2 ?}\n\n{0 p?,1 2024-01-11,2 5.5,3 2,4 'b'}\n",
}


@pytest.mark.parametrize("variant", ARFF_ROWS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff_is_read(project, variant, end):
    table = read_table(project, (ARFF + ARFF_ROWS[variant]).replace("\n", end)).fillna(
        {"length": -1}
    )
    assert table[["0", "length", "width", "kind", "line"]].to_numpy().tolist() == [
        ["p 1", -1, 0, "it's, 5%", 10],
        ["p?", 5.5, 2, "b", 12],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "a,2024-01-10,1,2,b\nb,2024-01-10,1,b\n", "line 11 has 4"),
        (ARFF + "{9 1}\n", "line 10: a sparse row"),
        (ARFF.replace("real", "relational"), "line 6"),
        (ARFF.replace("@data", ""), "no `@data`"),
    ],
)
def test_invalid_arff_is_rejected_with_its_location(project, text, message):
    with pytest.raises(DataError, match=message):
        read_table(project, text)


def test_check_takes_arff_levels_as_a_category_even_if_they_are_digits(project):
    head = "@relation r\n@attribute x0 real\n@attribute x1 real\n@attribute y {ill,well}\n"
    rows = make_measurements(ward=[1, 2, 7] * 40).to_csv(index=False, header=False)
    Path("t.arff").write_text(f"{head}@attribute q {{1,2,7}}\n@data\n{rows}")
    features = draft_files(AuditRequest(["t.arff"], {"label": "y"})).dataset_keys["features"]
    assert features == {"x0": {}, "x1": {}, "q": {"kind": "category"}}


def test_a_cell_may_hold_the_lines_of_a_wider_table(project):
    pasted = "see\n" + "\n".join([",".join("0123456789")] * 2)
    pd.DataFrame({"x": [1, 2], "note": [pasted, "ok"], "y": [0, 1]}).to_csv("t.csv", index=False)
    raw = read_files([Path("t.csv")], Layout(["x", "y"]))
    assert raw.get_text("note").to_pylist() == [pasted, "ok"] and list(raw.line_numbers) == [2, 5]


@pytest.mark.parametrize("variant", ["({:.2f})", "{:.2f}-"])
@pytest.mark.parametrize("keys", [{}, {"task": "regression"}])
def test_a_label_of_marked_numbers_is_rejected_for_its_marks(project, variant, keys):
    frame = make_grouped_table().assign(
        y=lambda f: [variant.format(-x) if x < 0 else x for x in f.x0]
    )
    frame.to_csv("t.csv", index=False)
    with pytest.raises(DataError, match="column `y` holds numbers with a mark, such as `"):
        draft_files(AuditRequest(["t.csv"], {"label": "y"} | keys))


LISTS = [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 2)]


@pytest.mark.parametrize("kind", LISTS)
def test_a_column_of_lists_becomes_numeric_columns(project, kind):
    file = make_parquet(emb=pa.array([[0.1, 2], None, [5.1, None]], kind), odd=[[1], [1, 2], []])
    table = read_table(project, file, features=["emb[0]", "emb[1]"])
    np.testing.assert_array_equal(
        table[["emb[0]", "emb[1]"]], [[0.1, 2], [np.nan, np.nan], [5.1, np.nan]]
    )
    for name in ("odd", "odd[0]"):
        with pytest.raises(DataError, match=r"`odd`: .* 1 in line 1 and 2 in line 2"):
            read_table(project, file, features=[name])
    with pytest.raises(DataError, match=r"`emb\[0\]` to `emb\[1\]`"):
        read_table(project, file, features=["length"], identity="emb")


def test_lists_of_another_length_in_another_file_are_rejected(project):
    files = make_parquet(emb=[[1, 2], [3, 4]]), make_parquet(emb=[[1, 2, 3], [4, 5, 6]])
    assert len(read_table(project, *files)) == 4
    with pytest.raises(DataError, match=r"t1.dat, column `emb`: its lists hold 3 numbers"):
        read_table(project, *files, features=["emb[0]"])


def test_check_takes_a_column_of_lists_by_its_name(project):
    vectors = list(np.random.default_rng(0).normal(size=(120, 2)))
    frame = make_measurements(
        user_id=vectors, odd=[[1.0] * (1 + index % 2) for index in range(120)]
    )
    positions = ["user_id[0]", "user_id[1]"]
    features, left_out = draft_features(frame, "t.parquet")
    assert list(features) == ["x0", "x1", *positions] and list(left_out) == ["odd"]
    assert list(draft_features(frame, "t.parquet", features=["user_id"])[0]) == positions
    assert list(draft_features(frame, "t.parquet", ignore=["user_id", "odd"])[0]) == ["x0", "x1"]
    with pytest.raises(DataError, match="differ in length"):
        draft_features(frame, "t.parquet", features=["odd"])


def test_check_classifies_a_label_that_the_file_declares_as_classes(project):
    classes = np.random.default_rng(0).geometric(0.2, 120)
    make_measurements(y=pd.Categorical(classes)).to_parquet("t.parquet")
    assert (
        draft_files(AuditRequest(["t.parquet"], {"label": "y"})).dataset_keys["task"]
        == "classification"
    )
