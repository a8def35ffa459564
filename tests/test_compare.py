"""Which differences from an archive of other code fail `reproduce`, and which are listed."""

import pandas as pd
import pytest

from splitaudit.holdout.compare import compare_file

SCORES = pd.DataFrame(
    {
        "model": ["nearest", "majority", "difference", "SVC - nearest"],
        "metric": "accuracy",
        "value": [0.9, 0.5, 0.4, 0.01],
        "low": 0.0,
    }
)
ROWS = pd.DataFrame({"row": [0, 1], "predicted": ["a", "b"], "distance": [0.5, None]})


def classify_difference(name, old, new):
    def serialize_frame(frame):
        return None if frame is None else frame.to_parquet(index=False)

    differences = compare_file(
        f"results/r/{name}.parquet", serialize_frame(old), serialize_frame(new)
    )
    return (
        "fails"
        if any(d.is_essential for d in differences)
        else "listed"
        if differences
        else "equal"
    )


@pytest.mark.parametrize("name", ["scores", "final_scores"])
@pytest.mark.parametrize(
    ("rebuilt", "expected"),
    [
        (SCORES.assign(value=SCORES.value + 1e-13), "equal"),
        (SCORES.assign(low=0.1), "listed"),
        (SCORES.drop(columns="low").assign(spread=1), "listed"),
        (pd.concat([SCORES.assign(metric="brier", value=0.0), SCORES[::-1]]), "listed"),
        (SCORES[:2], "listed"),
        (SCORES[1:], "fails"),
        (SCORES.assign(value=[0.9, 0.5001, 0.4, 0.01]), "fails"),
        (SCORES.assign(value=[0.9, 0.5, 0.3, 0.01]), "fails"),
        (SCORES.assign(value=[0.5, 0.9, 0.4, 0.01]), "fails"),
        (None, "fails"),
    ],
)
def test_scores_are_matched_on_model_and_metric(name, rebuilt, expected):
    assert classify_difference(name, SCORES, rebuilt) == expected


@pytest.mark.parametrize("archived", [None, SCORES[:0], SCORES.drop(columns="value")])
def test_an_archive_cannot_pass_by_lacking_its_scores(archived):
    assert classify_difference("scores", archived, SCORES) == "fails"


@pytest.mark.parametrize(
    "rebuilt",
    [ROWS[:1], ROWS.assign(predicted="a"), ROWS.assign(distance=0.5), ROWS.drop(columns="row")],
)
def test_a_changed_value_fails_in_results_and_is_listed_in_findings(rebuilt):
    for name in ("repaired", "split", "fit", "predictions", "model", "final_predictions"):
        assert classify_difference(name, ROWS, rebuilt) == "fails"
        assert classify_difference(name, ROWS, ROWS.assign(score=1.0)) == "listed"
    assert (
        classify_difference("findings", ROWS, rebuilt)
        == classify_difference("effects", ROWS, rebuilt)
        == "listed"
    )


def test_auxiliary_files_may_come_go_or_change_shape():
    assert (
        classify_difference("pairs", ROWS, None)
        == classify_difference("pairs", None, ROWS)
        == "listed"
    )
    [difference] = compare_file("results/r/plan.json", b'{"folds": 1}', b"[1]")
    assert not difference.is_essential
    assert not compare_file("results/r/plan.json", b'{"gap": 0.1}', b'{"gap":0.10000000000000002}')


def test_a_reworded_exclusion_reason_is_listed():
    split = pd.DataFrame({"row": [0], "role": "excluded", "reason": "has a twin"})
    assert classify_difference("split", split, split.assign(reason="has a duplicate")) == "listed"
    assert classify_difference("split", split, split.assign(role="train")) == "fails"
