"""`splitaudit check` on files, through the command line only."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

from splitaudit.cli import app

ROW_COUNT = 80
SIGNAL, NOISE = np.random.default_rng(0).normal(size=(2, ROW_COUNT))
LABELS = (SIGNAL + NOISE / 2 > -0.5).astype(int)
AMOUNTS = (20 + 4 * SIGNAL).round(2).tolist()
OTHER = pd.DataFrame({"other": np.random.default_rng(1).normal(size=ROW_COUNT), "y": LABELS})
ANSWERS = np.array(["The person in the window seat has control", "Everyone in the row has a say"])

pytestmark = pytest.mark.usefixtures("project")


def invoke_check(*options, file="t.csv", model="GaussianNB"):
    arguments = ["check", file, "--label", "y", "--json", *options]
    result = CliRunner().invoke(app, [*arguments, "--model", model], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def get_score(*options, **arguments):
    return invoke_check(*options, **arguments)[1]["answer"]["reported"]["value"]


@pytest.mark.parametrize(
    "cells",
    [
        ["<1.2", "<1.2", *AMOUNTS[2:]],
        ["inf", *AMOUNTS[1:]],
        [f"{amount} kmpl" for amount in AMOUNTS],
        [f"Rs{amount * 100:.0f}" for amount in AMOUNTS],
        ANSWERS[(SIGNAL > -0.5).astype(int)],
    ],
    ids=["bound", "infinity", "unit", "currency", "long answers"],
)
def test_an_ordinary_column_is_a_feature(cells):
    OTHER.assign(x=cells).to_csv("t.csv", index=False)
    output = invoke_check()[1]
    assert "x" in output["features"] and output["answer"]["reported"]["value"] > 0.75


def test_a_repeated_header_changes_no_score():
    text = OTHER.assign(x=AMOUNTS).to_csv(index=False)
    header, *rows = text.splitlines(keepends=True)
    Path("t.csv").write_text(text)
    Path("twice.csv").write_text("".join([header, *rows[:40], header, *rows[40:]]))
    assert get_score(file="twice.csv") == get_score()


def test_both_columns_of_a_duplicated_name_are_features():
    OTHER.assign(x=AMOUNTS).set_axis(["x", "y", "x"], axis=1).to_csv("t.csv", index=False)
    assert invoke_check()[1]["features"] == ["x (1)", "x (2)"]


def test_a_leaking_column_fails_under_the_name_of_a_prediction():
    OTHER.assign(pred_dose=5 * LABELS + NOISE / 4).to_csv("t.csv", index=False)
    exit_code, output = invoke_check("--fail-on", "suspect")
    assert exit_code == 3 and output["alarms"][0]["columns"] == ["pred_dose"]


def test_average_precision_is_of_the_class_1_although_it_is_the_majority():
    folds, probabilities = np.arange(ROW_COUNT) % 2, 1 / (1 + np.exp(-SIGNAL - 1))
    OTHER.assign(fold=folds, p_0=1 - probabilities, p_1=probabilities).to_csv("t.csv", index=False)
    options = "--fold-column fold --prediction-column p_0,p_1 --metric average_precision --json"
    result = CliRunner().invoke(app, f"check t.csv --label y {options}", catch_exceptions=False)
    expected = [average_precision_score(LABELS[folds == k], SIGNAL[folds == k]) for k in (0, 1)]
    output = json.loads(result.stdout)
    assert output["answer"]["reported"]["value"] == pytest.approx(np.mean(expected))
    assert LABELS.mean() > 0.6 and "positive class 1" in output["verdict"]


def test_near_duplicates_in_raw_text_are_not_checked():
    notes = [f"visit {row % 40} went as planned{'.' * (row // 40)}" for row in range(ROW_COUNT)]
    OTHER[["y"]].assign(note=notes).to_csv("t.csv", index=False)
    run = invoke_check("--features", "note")[1]["runs"][0]
    statuses = {finding["check"]: finding["status"] for finding in run["findings"]}
    assert statuses["near_twins"] == "not_checked"


@pytest.mark.parametrize(
    ("booster", "options"),
    [("lightgbm.LGBMClassifier", "min_child_samples=5"), ("xgboost.XGBClassifier", "")],
)
def test_a_booster_accepts_the_names_of_embedding_columns(booster, options):
    OTHER.assign(emb=list(np.column_stack([SIGNAL, SIGNAL**2]))).to_parquet("t.parquet")
    Path("model.py").write_text(
        f"import {booster.partition('.')[0]}\n"
        f"def make(): return {booster}(n_estimators=3, n_jobs=1, {options})"
    )
    assert get_score(file="t.parquet", model="model.py:make") > 0.75
