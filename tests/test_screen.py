"""What the screen of `check` claims, and in which words."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import splitaudit
from splitaudit.metrics.intervals import Estimate
from splitaudit.reporting.score_charts import plot_answer
from splitaudit.reporting.screen import render_methods, render_screen
from tests.conftest import make_grouped_table

FEATURES = ["x0", "x1", "x2", "x3"]
SCREEN_LINE_COUNT = 32


def get_result(audit):
    return audit._result


def get_table_rows(screen):
    rows = [line.split("|")[1:-1] for line in screen.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row] for row in rows]


def make_independent_table(row_count=150):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, 4)), columns=FEATURES)
    return frame.assign(y=frame.x0 + rng.normal(size=row_count) > 0)


@pytest.fixture(scope="module")
def grouped_audit():
    frame = make_grouped_table().drop(columns="day").rename(columns={"who": "subject#"})
    return splitaudit.check(frame, label="y", model=KNeighborsClassifier())


def test_features_selected_on_all_rows_of_noise_get_no_claim_of_honesty():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(100, 2000)), np.arange(100) % 2
    labels = rng.permutation(labels)
    selected = np.argsort(-np.abs((labels - 0.5) @ noise))[:10]
    frame = pd.DataFrame(noise[:, selected]).add_prefix("gene").assign(y=labels)
    audit = splitaudit.check(frame, label="y", model=LogisticRegression())
    assert audit.answer["reported"]["value"] > 0.75 and not audit.alarms
    methods = render_methods(get_result(audit))
    for text in (audit.verdict, methods):
        assert not re.search("(?i)honest|no leak|no evidence|training rows only", text)
        assert "before the table was saved, such as" in text and "feature selection" in text
        assert "duplicates" in text and "target leakage" in text
    assert all(f"“gene{index}”" in methods for index in range(10))
    assert "positive class 1" in audit.verdict


def test_one_cause_has_one_figure_and_its_claim_is_conditional(grouped_audit):
    screen, answer = repr(grouped_audit), grouped_audit.answer
    effect = f"{answer['inflation']['value']:.3f}"
    assert f"new values of `subject#`, leakage inflates ROC AUC by {effect}**" in screen
    assert screen.count(effect) == 1 and "\\" not in screen
    assert ["Honest", "new values of `subject#`", f"{answer['honest']['value']:.3f}"] in [
        row[:3] for row in get_table_rows(screen)
    ]
    assert len(screen.splitlines()) <= SCREEN_LINE_COUNT


@pytest.mark.parametrize(
    ("interface", "advice"),
    [
        ("python", "`identity='subject#'`"),
        ("command", "`--identity 'subject#'`"),
        ("config", '`identity: "subject#"`'),
    ],
)
def test_advice_has_the_form_of_the_interface(grouped_audit, interface, advice):
    screen = render_screen(get_result(grouped_audit), interface)
    assert advice in screen and ("--time" in screen) == (interface == "command")


@pytest.mark.parametrize(
    ("inflation", "expected"),
    [
        (Estimate(0.02, -0.01, 0.05, 30), "the effect on the score is uncertain"),
        (Estimate(0.02, None, None, 1), "the effect on the score is uncertain"),
        (Estimate(-0.04, -0.06, -0.02, 30), "does not improve the score"),
    ],
)
def test_inflation_is_claimed_only_if_its_interval_is_above_zero(
    grouped_audit, inflation, expected
):
    screen = render_screen(replace(get_result(grouped_audit), inflation=inflation), "python")
    assert expected in screen and not re.search("inflates|perhaps", screen)


def test_notices_on_many_columns_still_fit_the_screen(grouped_audit):
    notices = {f"c{index}": f"{index // 2} cells are missing" for index in range(60)}
    screen = render_screen(replace(get_result(grouped_audit), notices=notices), "python")
    assert "`c0`, `c1`: 0 cells are missing." in screen and "`c10` and 49 more" in screen
    assert len(screen.splitlines()) <= SCREEN_LINE_COUNT


def test_scenarios_are_listed_with_the_reason_from_the_test_rows(grouped_audit):
    result = get_result(grouped_audit)
    adopted = replace(result.scenarios[0], applies=True, reason="none of its 9 values is known")
    other = replace(adopted, description="later dates", value=0.61, low=0.5, high=0.7, applies=None)
    ruled_out = replace(other, description="new sites", applies=False, reason="all 3 are known")
    screen = render_screen(replace(result, scenarios=[adopted, other, ruled_out]), "python")
    rows = get_table_rows(screen)
    assert [row[0] for row in rows[2:]] == [
        "Reported",
        "Honest",
        "Scenario",
        "Ruled out",
        "Baseline",
    ]
    assert rows[4] == ["Scenario", "later dates", "0.610", "0.500 to 0.700"]
    assert re.search(r"confirm.*`subject#`: none of its 9 values is known\.", screen)
    assert re.search(r"rule out.*new sites: all 3 are known\.", screen)
    assert "**Leakage inflates" in screen


def test_the_columns_that_distinguish_the_test_rows_are_named():
    frame = make_independent_table(300)
    test_rows = frame[200:].drop(columns="y").assign(x2=lambda rows: rows.x2 + 4)
    audit = splitaudit.check(
        frame[:200], label="y", validation=test_rows, model=LogisticRegression()
    )
    assert re.search(r"Distribution shift.* by x2\b", audit.verdict)


def test_a_labelled_partition_with_known_groups_does_not_rule_out_new_ones():
    frame = make_grouped_table().drop(columns="day")
    audit = splitaudit.check(frame[:180], label="y", validation=frame[180:])
    assert "The reported score does not cover new values of who." in audit.verdict
    assert "Scenario | new values of who" in audit.verdict
    assert not re.search("(?i)ruled? out|honest", audit.verdict)


def test_every_column_that_the_model_gets_is_named_and_so_are_its_steps():
    frame = make_independent_table().assign(note=lambda rows: [f"note {i}" for i in rows.index])
    selector = make_column_transformer(("passthrough", FEATURES))
    audit = splitaudit.check(frame, label="y", model=make_pipeline(selector, LogisticRegression()))
    assert "5 features" in audit.verdict and audit.verdict.count("note") == 1
    methods = render_methods(get_result(audit))
    assert "“note”" in methods and "steps ColumnTransformer and LogisticRegression" in methods


def test_the_mean_over_folds_is_named_beside_a_pooled_score_that_differs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.sort(rng.normal(size=100))})
    frame["y"] = frame.x + 0.3 * rng.normal(size=100)
    expected = cross_val_score(LinearRegression(), frame[["x"]], frame.y, cv=KFold(5)).mean()
    audit = splitaudit.check(frame, label="y", model=LinearRegression(), cv=KFold(5))
    header, _, reported, *_ = get_table_rows(repr(audit))
    assert header[2::2] == ["Pooled R²", "Mean over folds"]
    assert reported[4] == f"{expected:.3f}" != reported[2]
    assert f"mean over folds of {expected:.3f}" in render_methods(get_result(audit))


def test_a_model_that_stays_fitted_gets_no_honest_score_and_the_reason():
    frame = make_independent_table()
    frozen = FrozenEstimator(KNeighborsClassifier(1).fit(frame[FEATURES], frame.y))
    audit = splitaudit.check(frame, label="y", model=frozen)
    assert "No honest score can be given" in audit.verdict and "already fitted" in audit.verdict
    methods = render_methods(get_result(audit))
    assert "fitted beforehand" in methods and "It was fitted on" not in methods


def test_several_models_are_compared_and_the_winner_is_corrected():
    models = {"a": LogisticRegression(), "b": LogisticRegression(C=0.5), "prior": DummyClassifier()}
    audit = splitaudit.check(make_independent_table(), label="y", model=models)
    best, second, worst = audit.comparison.model
    assert worst == "prior"
    assert f"{second} cannot be distinguished from the best model, {best}." in audit.verdict
    corrected = audit.answer["selection"]["corrected"]["value"]
    assert f"best of 3, its ROC AUC is {corrected:.3f}" in audit.verdict
    assert f"that score was {corrected:.3f}" in render_methods(get_result(audit))


def test_the_screen_says_when_leakage_changes_the_winner():
    frame = make_grouped_table(40, 6, strength=4).drop(columns="day")
    frame["x3"] = (frame.y == "ill") * 1.5 + np.random.default_rng(1).normal(size=len(frame))
    models = {"memory": KNeighborsClassifier(3), "linear": LogisticRegression()}
    audit = splitaudit.check(frame, label="y", identity="who", model=models)
    assert "Leakage changes the winner: on the reported split it was memory." in audit.verdict
    assert f"{audit.answer['reported']['value']:.3f}" == get_table_rows(repr(audit))[2][2]


def test_a_search_shows_its_own_best_score_and_a_negated_scorer_its_sign():
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2)
    frame = make_independent_table()
    audit = splitaudit.check(frame, label="y", model=search, metric="neg_log_loss", threshold=0.3)
    assert "Negative log loss" in audit.verdict and "nearer to zero is better" in audit.verdict
    assert re.search(r"best_score_ \(accuracy\) averages 0\.\d+ .*its accuracy is 0", audit.verdict)
    assert "from a probability of 0.3 gives sensitivity" in audit.verdict


def test_the_lead_figure_is_drawn_on_the_callers_axes(grouped_audit):
    ax = Figure().subplots()
    assert plot_answer(get_result(grouped_audit), ax) is ax
    points = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    expected = [grouped_audit.answer[name]["value"] for name in ("reported", "honest")]
    assert points == [*expected, 0.5]


def test_a_mean_recall_beside_a_pooled_sensitivity_is_explained():
    arguments = {"model": LogisticRegression(), "metric": "recall", "threshold": 0.3}
    verdict = splitaudit.check(make_independent_table(), label="y", **arguments).verdict
    assert "sensitivity is the recall of all validation rows pooled" in " ".join(verdict.split())
