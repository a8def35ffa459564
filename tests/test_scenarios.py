"""Scenarios that are listed without an alarm, through `check`."""

import numpy as np
import pandas as pd
import pytest

from tests.checking import list_alarms, make_independent_table, run_check

pytestmark = pytest.mark.usefixtures("project")


def list_scenarios(data):
    return [(scenario["kind"], scenario["columns"]) for scenario in data["answer"]["scenarios"]]


def make_site_table(site_count=5, row_count=400):
    """Return uneven sites, each with its own scanner and its own mean label."""
    rng = np.random.default_rng(0)
    weights = np.arange(site_count) + 3
    site = rng.choice(site_count, row_count, p=weights / weights.sum())
    frame = make_independent_table(row_count).assign(
        site=np.array(list("abcdefg"))[site], scanner=rng.normal(site, 0.1)
    )
    return frame.assign(y=frame.x0 + frame.x1 + 1.5 * (site % 2))


def test_a_few_sites_get_a_scenario_that_the_honest_score_does_not_adopt():
    data = run_check(make_site_table())
    answer = data["answer"]
    [scenario] = [entry for entry in answer["scenarios"] if entry["columns"] == ["site"]]
    assert scenario["high"] < answer["reported"]["value"] and not data["alarms"]
    assert answer["honest"]["value"] == answer["reported"]["value"]


def test_test_rows_from_a_new_site_turn_the_scenario_into_the_honest_score():
    frame = make_site_table(6)
    is_test = frame.site == "f"
    data = run_check(frame[~is_test], frame[is_test].drop(columns="y"))
    assert list_alarms(data) == [("hidden_identity", ["site"])]
    assert data["answer"]["honest"]["value"] < data["answer"]["reported"]["value"] - 0.1


def test_a_dominant_feature_gets_the_score_that_ignoring_it_gives():
    frame = make_independent_table()
    frame["duration"] = 2 * frame.y + np.random.default_rng(1).normal(size=len(frame))
    frame[["x1", "x2", "x3"]] -= 0.6 * frame[["y"]].to_numpy()
    data = run_check(frame)
    assert list_scenarios(data) == [("unknown_features", ["duration"])] and not data["alarms"]
    assert "rows that lack duration" in data["verdict"]
    ignored = run_check(frame, ignore=["duration"])["answer"]
    assert data["answer"]["scenarios"][0]["value"] == pytest.approx(ignored["reported"]["value"])
    assert not ignored["scenarios"]


def test_features_of_equal_worth_get_no_scenario():
    assert not list_scenarios(run_check(make_independent_table()))


@pytest.mark.parametrize(("copy_count", "alarms"), [(7, []), (40, [("twins", [])])])
def test_a_few_copies_are_an_alarm_only_by_their_effect(copy_count, alarms):
    frame = make_independent_table()
    assert list_alarms(run_check(pd.concat([frame, frame[:copy_count]]))) == alarms


@pytest.mark.parametrize("has_new_nests", [False, True])
def test_test_rows_decide_whether_equal_rows_with_other_labels_leak(has_new_nests):
    rng, nest = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    height = rng.normal(size=80)[nest]
    frame = pd.DataFrame({"height": height, "feet": 3.28 * height, "year": nest % 3})
    frame["y"] = rng.normal(size=80)[nest] + 0.7 * rng.normal(size=400)
    is_test = nest % 4 == 0 if has_new_nests else np.arange(400) % 5 == 0
    answer = run_check(frame[~is_test], frame[is_test].drop(columns="y"), task="regression")[
        "answer"
    ]
    is_lower = answer["honest"]["value"] < answer["reported"]["value"] - 0.2
    assert is_lower == has_new_nests


def test_a_column_of_the_user_s_folds_is_no_scenario():
    frame = make_site_table()
    data = run_check(frame.rename(columns={"site": "fold"}), fold_columns=["fold"])
    assert ("group", ["fold"]) not in list_scenarios(data)
