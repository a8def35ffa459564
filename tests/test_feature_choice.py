"""Features are chosen by their values, and every chosen feature can be ingested."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from splitaudit import DataError
from splitaudit.config.dataset import DatasetConfig
from splitaudit.io.feature_choice import choose_features
from splitaudit.io.frames import convert_frame
from splitaudit.io.ingest import ingest_table
from splitaudit.io.labels import get_declared_task
from splitaudit.io.read import make_raw_table, read_files
from splitaudit.io.repair_table import repair_table
from splitaudit.io.sheet import Layout

ROW_COUNT = 120
AMOUNTS = np.random.default_rng(0).uniform(1, 900, ROW_COUNT).round(2).tolist()
LABELS = np.random.default_rng(1).integers(0, 2, ROW_COUNT)
CATEGORY = {"kind": "category"}

pytestmark = pytest.mark.usefixtures("project")


def read_csv(columns, labels=LABELS):
    pd.DataFrame(columns).assign(y=labels).to_csv("t.csv", index=False)
    return read_files([Path("t.csv")], Layout(["y"]))


def choose_and_repair(columns, listed=(), labels=LABELS):
    """Return the choice for `columns`, and the chosen features as they reach the audit."""
    raw = read_csv(columns, labels)
    choice = choose_features(raw, {"y": "label"}, list(listed))
    if not choice.features:
        return choice, {}
    config = DatasetConfig(files="t.csv", label="y", features=choice.features)
    repaired = repair_table(ingest_table(raw, config, ["t.csv"]), config)
    return choice, {name: column.to_pylist() for name, column in repaired.columns.items()}


@pytest.mark.parametrize(
    "cell", ["<1,000", "inf", "-inf", "1e200", "ca. 5", "5 mm", "#DIV/0!", "10³"]
)
@pytest.mark.parametrize("listed", [[], ["x"]])
def test_a_few_unparsable_cells_become_missing_and_the_column_stays(cell, listed):
    choice, columns = choose_and_repair({"x": [cell] * 3 + AMOUNTS[3:]}, listed)
    assert columns["x"] == [None] * 3 + AMOUNTS[3:]
    assert choice.features == {"x": {"missing": [cell]}} and "3 unparsable" in choice.notices["x"]


@pytest.mark.parametrize("count", [3, 80])
@pytest.mark.parametrize(("cell", "bound"), [("<1.2", 1.2), (">= 900", 900), ("≤0,5", 0.5)])
def test_a_censored_cell_is_read_as_its_bound(cell, bound, count):
    choice, columns = choose_and_repair({"x": [cell] * count + AMOUNTS[count:-1] + ["lost"]})
    assert columns["x"] == [bound] * count + AMOUNTS[count:-1] + [None]
    assert choice.features == {"x": {"censored": [cell], "missing": ["lost"]}}


def test_percentages_among_fractions_tolerate_a_missing_code():
    _, columns = choose_and_repair({"x": ["25%", "lost", *[0.5, 0.125] * 59]})
    assert columns["x"][:3] == [0.25, None, 0.5]


@pytest.mark.parametrize("count", [40, 90])
def test_a_placeholder_is_missing_at_any_frequency(count):
    _, columns = choose_and_repair({"x": ["Unknown"] * count + AMOUNTS[count:]})
    assert columns["x"] == [None] * count + AMOUNTS[count:]


def test_an_unparsable_cell_outside_the_sample_is_found():
    cells = [*np.random.default_rng(0).random(8999).round(4), "lost"]
    choice, _ = choose_and_repair({"x": cells}, labels=np.arange(9000) % 2)
    assert choice.features == {"x": {"missing": ["lost"]}}


@pytest.mark.parametrize("template", ["({:.2f})", "{:.2f}-", "<{:.2f}", "{:.2f}*"])
@pytest.mark.parametrize("plain_count", [0, 40])
def test_many_marked_measurements_stop_with_their_lines(template, plain_count):
    cells = [*AMOUNTS[:plain_count], *map(template.format, AMOUNTS[plain_count:])]
    message = rf"(?s)`x`.* {ROW_COUNT - plain_count} cell.*line {plain_count + 2}:.*--ignore"
    with pytest.raises(DataError, match=message):
        choose_and_repair({"x": cells})


@pytest.mark.parametrize(
    "template", ["{} kmpl", "{}bhp", "{} sq. ft", "Rs{}", "Rs. {}", "Rp {}", "${:,}"]
)
def test_numbers_with_a_constant_unit_or_currency_are_numeric(template):
    amounts = [round(amount * 10, 1) for amount in AMOUNTS]
    assert choose_and_repair({"x": list(map(template.format, amounts))})[1]["x"] == amounts


def test_a_rare_unit_that_does_not_convert_is_missing():
    cells = ["17.3 km/kg", *(f"{amount} kmpl" for amount in AMOUNTS[1:])]
    assert choose_and_repair({"x": cells})[1]["x"] == [None, *AMOUNTS[1:]]


def test_codes_bands_and_long_answers_are_categories():
    answers = ["The person in the window seat should have control", "Everyone in the row has a say"]
    columns = {
        "gate": list("12345678AB") * 12,
        "school": ["<9years", "12years", "12years", "13-15years", "16years"] * 24,
        "band": ["<5", "5", ">5"] * 40,
        "code": [f"({code})" for code in range(20)] * 6,
        "answer": answers * 60,
    }
    assert choose_and_repair(columns)[0].features == dict.fromkeys(columns, CATEGORY)


def test_a_spreadsheet_error_in_a_category_is_missing():
    _, columns = choose_and_repair({"x": ["#REF!", "u", "v"] * 40})
    assert columns["x"] == [None, "u", "v"] * 40


def test_each_exclusion_has_its_reason():
    columns = {
        "voucher": [f"QX{n}" if n % 4 == 0 else n for n in range(1000, 1000 + ROW_COUNT)],
        "note": [f"seen by the nurse on round {n}" for n in range(ROW_COUNT)],
        "seldom": [1.5, 2.5] + [None] * 118,
        "late": [None] * 118 + [70, 71],
        "lab": "north",
        "q": pd.date_range("2024-01-01", periods=ROW_COUNT),
        "n": range(ROW_COUNT),
    }
    choice, _ = choose_and_repair(columns, labels=[*LABELS[:-2], None, None])
    assert choice.left_out == {
        "voucher": "identifier",
        "note": "free text",
        "seldom": "nearly empty",
        "late": "empty in the labelled rows",
        "lab": "constant",
        "q": "time",
        "n": "row number",
        "y": "label",
    }


ORDINARY_COLUMNS = {
    "pred_dose": (5 * LABELS + np.array(AMOUNTS) / 900).round(2),
    "y_prob": (np.array(AMOUNTS) / 900).round(3),
    "prediction": LABELS,
    "visit_date": 45_000 + np.arange(ROW_COUNT) // 3,
    "day": np.arange(ROW_COUNT),
    "created_at": AMOUNTS,
    "id_score": AMOUNTS,
    "Unnamed: 7": AMOUNTS,
    "age_patient": 20 + np.arange(ROW_COUNT) % 60,
    "population_num": (np.array(AMOUNTS) ** 3).astype(int),
    "fold": np.array(AMOUNTS).astype(int) // 100 * 7,
    "split": LABELS,
    "mass_unit": ["kg", "lb"] * 60,
}


def test_a_name_alone_excludes_no_column():
    named = choose_and_repair(ORDINARY_COLUMNS)[0]
    numbered = {f"c{index}": cells for index, cells in enumerate(ORDINARY_COLUMNS.values())}
    assert list(named.features) == list(ORDINARY_COLUMNS)
    assert list(named.features.values()) == list(choose_and_repair(numbered)[0].features.values())
    assert "--prediction-column" in named.notices["y_prob"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient", np.arange(ROW_COUNT) // 4),
        ("LocationID", [*(np.arange(ROW_COUNT - 1) // 4), "other"]),
        ("Unnamed: 0", np.arange(ROW_COUNT) % 70),
        ("Sample Number", 100_000 + 977 * np.arange(ROW_COUNT)),
    ],
)
def test_an_identifier_is_excluded_if_its_name_and_values_agree(name, cells):
    choice, _ = choose_and_repair({name: cells, "v": cells})
    assert choice.left_out[name] == "identifier" and list(choice.features) == ["v"]


def test_folds_are_excluded_unless_they_predict_the_label():
    columns = {
        "fold": np.arange(ROW_COUNT) % 5,
        "part": ["train", "train", "test"] * 40,
        "side": np.where(LABELS, "train", "test"),
    }
    choice, _ = choose_and_repair(columns)
    assert list(choice.features) == ["side"] and "--fold-column" in choice.left_out["fold"]


def test_listed_features_keep_their_order():
    frame = pd.DataFrame({"a": AMOUNTS, "e": [[1.0, 2.0]] * ROW_COUNT, "b": AMOUNTS, "y": LABELS})
    raw = make_raw_table({"t.parquet": convert_frame(frame)}, Layout(["y"]))
    choice = choose_features(raw, {"y": "label"}, ["b", "e", "a"])
    assert list(choice.features) == ["b", "e[0]", "e[1]", "a"]


CLASSES = np.arange(ROW_COUNT) ** 2 % 29


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"y": pd.Categorical(CLASSES)}), "classification"),
        (pd.DataFrame({"y": pd.Categorical(CLASSES.astype(str))}), "classification"),
        (pl.DataFrame({"y": CLASSES.astype(str)}, {"y": pl.Categorical}), "classification"),
        (pd.DataFrame({"y": CLASSES > 9}), "classification"),
        (pd.DataFrame({"y": CLASSES.astype(str)}), None),
        (pd.DataFrame({"y": CLASSES}), None),
    ],
)
def test_a_categorical_label_declares_classification(frame, expected):
    (frame.to_parquet if isinstance(frame, pd.DataFrame) else frame.write_parquet)("saved.parquet")
    pq.write_table(table := convert_frame(frame), "converted.parquet")
    for raw in (
        read_files([Path("saved.parquet")], Layout(["y"])),
        read_files([Path("converted.parquet")], Layout(["y"])),
        make_raw_table({"frame.parquet": table}, Layout(["y"])),
    ):
        assert get_declared_task(raw, "y") == expected


def test_the_fraction_of_unparsable_cells_decides_however_many_spellings_they_have():
    areas = (np.arange(3000) / 4).tolist()
    cells = [*(f"{n} - {n + 50}" for n in range(250)), "6Acres", "<1", *areas[252:]]
    choice, columns = choose_and_repair({"x": cells}, labels=np.arange(3000) % 2)
    assert columns["x"] == [None] * 251 + [1] + areas[252:]
    assert choice.features == {"x": {"censored": ["<1"], "unparsable": "missing"}}
    assert "251 unparsable cell(s) are read as missing" in choice.notices["x"]


def test_a_comma_among_integers_follows_the_decimal_mark_of_the_other_columns():
    counts = ["1,015", *range(1, ROW_COUNT)]
    with_commas = [str(amount).replace(".", ",") for amount in AMOUNTS]
    assert choose_and_repair({"x": counts, "z": AMOUNTS})[1]["x"][0] == 1015
    assert choose_and_repair({"x": counts, "z": with_commas})[1]["x"][0] == 1.015
    with pytest.raises(DataError, match="`decimal`"):
        choose_and_repair({"x": counts, "z": AMOUNTS, "w": with_commas})


@pytest.mark.parametrize("cell", ["7", "0,000", "$5.16M"])
def test_a_comma_among_many_small_integers_groups_thousands(cell):
    grouped = "1,20,000" if cell == "0,000" else "2,000"
    cells = ["1,015", grouped, cell, *range(3, ROW_COUNT)]
    assert choose_and_repair({"x": cells})[1]["x"][0] == 1015


@pytest.mark.parametrize("integers", [[1, 2, 3] * 40, range(950, 950 + ROW_COUNT)])
def test_a_comma_among_few_or_ungrouped_integers_is_ambiguous(integers):
    with pytest.raises(DataError, match="`decimal`"):
        choose_and_repair({"x": ["1,015", *integers[1:]]})


def test_one_decimal_among_mixed_codes_does_not_make_them_measurements():
    cells = ["174.18", *(f"3-{n}-{7 * n}" if n % 3 else str(n) for n in range(1, ROW_COUNT))]
    choice, _ = choose_and_repair({"lot": cells, "x": AMOUNTS})
    assert choice.left_out["lot"] == "identifier"
