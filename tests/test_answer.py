"""What `check` answers: the reported score, the honest one, and each alarm between them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
lazy from imblearn import over_sampling

from splitaudit import DataError
from tests.checking import (
    MEASURED,
    audit_csv,
    dump_json,
    get_finding,
    list_alarms,
    make_independent_table,
    make_undated_groups,
    read_config,
    run_check,
)
from tests.conftest import make_grouped_table

pytestmark = pytest.mark.usefixtures("project")


def test_without_a_leak_the_honest_score_is_the_reported_one():
    data = run_check(make_independent_table())
    answer = data["answer"]
    assert answer["honest"] == answer["reported"] and answer["inflation"]["value"] == 0
    assert (answer["model"], answer["metric"]) == ("ExtraTreesClassifier", "roc_auc")
    assert not data["alarms"] and "could detect little" not in data["verdict"]
    assert "grouped" not in data["verdict"]


def test_without_signal_it_says_that_it_could_detect_little():
    assert (
        "could detect little"
        in run_check(make_independent_table().assign(y=[0, 1] * 200))["verdict"]
    )


@pytest.mark.parametrize(
    ("y", "arguments", "task", "metric"),
    [
        (lambda f: f.x0 * 3, {}, "regression", "r2"),
        (lambda f: (f.x0 * 4).round().astype(int), {}, "regression", "r2"),
        (lambda f: f.index % 25, {}, "classification", "accuracy"),
        (lambda f: f.x0.round().clip(-1, 1), {"metric": "mae"}, "regression", "mae"),
        (
            lambda f: (f.x0 * 40).round(),
            {"task": "classification"},
            "classification",
            "balanced_accuracy",
        ),
    ],
)
def test_the_task_is_decided_said_and_written(y, arguments, task, metric):
    data = run_check(make_independent_table(300).assign(y=y), **arguments)
    assert read_config()["datasets"]["data"]["task"] == task and f"({task}" in data["verdict"]
    assert data["answer"]["metric"] == metric


def test_a_guess_gives_a_conditional_answer_and_fails_only_on_suspect():
    result = audit_csv(make_undated_groups().sort_values("who"))
    data, answer = dump_json(result), dump_json(result)["answer"]
    assert list_alarms(data) == [("hidden_identity", ["who"])]
    assert answer["inflation"]["value"] == pytest.approx(
        answer["reported"]["value"] - answer["honest"]["value"]
    )
    assert data["alarms"][0]["effect"] == pytest.approx(answer["inflation"]["value"])
    assert "If the model will meet new values of who" in data["verdict"]
    assert data["judged"] == "random" and result.fails("suspect") and not result.fails("leak")
    assert {run["folds"] for run in read_config()["runs"].values()} == {5}


def test_a_declared_identity_is_the_split_that_is_judged():
    result = audit_csv(make_undated_groups(), identity=["who"])
    assert list_alarms(dump_json(result)) == [("identity", ["who"])] and not result.fails("suspect")
    assert dump_json(result)["answer"]["honest"]["run"] == "identity"


def test_coincidences_are_no_copies_and_real_copies_are():
    rng = np.random.default_rng(0)
    plan = rng.integers(0, 6, 700)
    frame = pd.DataFrame({"months": rng.integers(1, 40, 700), "monthly": 19.95 + 10.5 * plan})
    frame = frame.assign(billed=frame.months * frame.monthly, y=rng.integers(0, 2, 700))
    data = run_check(frame.assign(a=plan > 0, b=plan > 2, c=plan > 3, d=plan > 4))
    assert not data["alarms"] and get_finding(data, "twins")["count"] > 300
    data = run_check(pd.concat([make_independent_table(), make_independent_table()[:60]]))
    assert list_alarms(data) == [("twins", [])] and data["leak"]
    assert not run_check(pd.concat([make_independent_table(), make_independent_table()[:2]]))[
        "alarms"
    ]


def test_every_proxy_is_named_and_one_that_hides_a_subject_is_not_the_last_word():
    frame = make_undated_groups().assign(
        flag=lambda f: f.y == "ill", why=lambda f: f.x0.mask(f.y == "ill")
    )
    data = run_check(frame)
    result = {check: set(columns) for check, columns in list_alarms(data)}
    # As a feature `who` gives the label too, and dropping the other two alone would change nothing.
    assert result == {"label_proxy": {"flag", "why", "who"}, "hidden_identity": {"who"}}
    assert data["answer"]["reported"]["value"] > 0.99 and data["answer"]["honest"]["value"] < 0.75
    # The subject is worth more, but nothing to the reported score.
    proxy, subject = data["alarms"]
    assert (proxy["check"], proxy["run"]) == ("label_proxy", "random")
    assert subject["effect"] > proxy["effect"]


def test_proxies_of_a_number_and_of_a_rare_class_are_found():
    frame = make_independent_table(1500, share=0.03)
    frame["bill"] = 2.8 * frame.y + np.random.default_rng(1).normal(size=1500)
    assert 0.96 < roc_auc_score(frame.y, frame.bill) < 0.985
    assert list_alarms(run_check(frame)) == [("label_proxy", ["bill"])]
    frame = make_independent_table().assign(
        y=lambda f: np.exp(f.x0 + f.index % 7 / 2), log=lambda f: np.log(f.y)
    )
    assert list_alarms(run_check(frame)) == [("label_proxy", ["log"])]


@pytest.mark.parametrize("declared", [{}, {"identity": "patient"}])
def test_an_age_that_tells_the_patient_is_no_proxy(declared):
    rng, patient = np.random.default_rng(1), np.arange(400) // 20
    frame = make_independent_table().assign(patient=patient, age=rng.uniform(30, 80, 20)[patient])
    data = run_check(frame.assign(y=rng.integers(0, 2, 20)[patient]), **declared)
    assert [columns for _, columns in list_alarms(data)] == [["patient"]]


def test_a_label_that_is_a_ratio_of_features_names_them_both():
    frame = make_independent_table(200).assign(
        weight=lambda f: 70 + 9 * f.x0, height=lambda f: 1.7 + f.x1 / 9
    )
    frame = frame.assign(y=frame.weight / frame.height**2).drop(columns=["x0", "x1"]).round(4)
    data = run_check(frame)
    assert [(check, set(columns)) for check, columns in list_alarms(data)] == [
        ("label_proxy", {"weight", "height"})
    ]
    assert "The label can be computed from" in data["verdict"]


def test_a_series_that_only_shares_the_label_s_trend_is_no_proxy():
    frame = make_independent_table(200).assign(day=pd.date_range("2020", periods=200))
    frame = frame.assign(y=frame.index + 3 * frame.x0, other=frame.index + 3 * frame.x1)
    assert frame.y.corr(frame.other) > 0.99
    data = run_check(frame.drop(columns=["x0", "x1"]))
    assert get_finding(data, "label_proxy")["status"] == "clear"


@pytest.mark.imblearn
@pytest.mark.parametrize("sampler_name", ["SMOTE", "RandomOverSampler"])
def test_oversampling_is_undone_and_is_clear_after_a_proper_split(sampler_name):
    sampler = getattr(over_sampling, sampler_name)
    frame = make_independent_table(700, share=0.12)

    def oversample_rows(rows):
        x, y = sampler(random_state=0).fit_resample(rows[MEASURED], rows.y)
        return x.assign(y=y)

    before, data = (
        run_check(frame)["answer"]["reported"]["value"],
        run_check(oversample_rows(frame)),
    )
    assert list_alarms(data) == [("oversampled", [])] and data["answer"]["reported"]["value"] > 0.95
    assert data["answer"]["honest"]["value"] == pytest.approx(before, abs=0.04)
    data = run_check(oversample_rows(frame[:500]), frame[500:])
    assert not data["alarms"] and get_finding(data, "oversampled", "given")["status"] == "clear"


def test_a_target_encoded_column_is_named_without_its_categories():
    frame = make_independent_table().assign(y=[0, 1] * 200)
    shop = np.random.default_rng(0).integers(0, 120, 400)
    data = run_check(frame.assign(rate=frame.y.groupby(shop).transform("mean")))
    assert (
        list_alarms(data) == [("target_encoded", ["rate"])]
        and data["answer"]["honest"]["value"] < 0.6
    )


@pytest.mark.parametrize(("fitted", "status"), [(400, "suspect"), (300, "clear")])
def test_scaling_on_both_sides_is_a_note(fitted, status):
    frame = make_independent_table()
    frame[MEASURED] = (frame[MEASURED] - frame[MEASURED][:fitted].mean()) / frame[MEASURED][
        :fitted
    ].std()
    result = audit_csv(frame[:300], frame[300:])
    noted = get_finding(dump_json(result), "prepared_before_split", "given")
    assert (noted["status"], noted["columns"]) == (status, MEASURED * (status == "suspect"))
    assert not result.fails("suspect")


def add_saved_predictions(frame):
    rng = np.random.default_rng(0)
    return frame.assign(
        fold=rng.integers(1, 5, len(frame)),
        pred=(frame.y == "well") / 3 + rng.random(len(frame)) / 2,
    )


def test_someone_else_s_folds_and_predictions_are_rescored_and_audited():
    frame = add_saved_predictions(make_grouped_table(120, 2).drop(columns="day"))
    data = run_check(frame, identity=["who"], fold_columns=["fold"], prediction_columns=["pred"])
    expected = np.mean([roc_auc_score(f.y, f.pred) for _, f in frame.groupby("fold")])
    assert data["answer"]["reported"]["value"] == pytest.approx(expected)
    assert data["answer"]["honest"] is data["answer"]["inflation"] is None
    assert (
        list_alarms(data) == [("identity", ["who"])] and data["alarms"][0]["model"] == "extra_trees"
    )
    assert data["leak"] and any(e["observational"] for e in data["runs"][-1]["effects"])
    with pytest.raises(DataError, match="Set `positive`"):
        run_check(
            frame.assign(pred=1 - frame.pred), fold_columns=["fold"], prediction_columns=["pred"]
        )


def test_undeclared_folds_are_excluded_and_undeclared_predictions_are_audited():
    data = run_check(add_saved_predictions(make_independent_table()))
    assert data["features"] == [*MEASURED, "pred"] and "--fold-column" in data["verdict"]


@pytest.mark.parametrize("declared", [[], ["who"]])
def test_a_validation_file_without_labels_is_checked_for_overlap(declared):
    frame = make_undated_groups()
    new = pd.concat([frame[240:], frame[:20]]).drop(columns="y")
    result = audit_csv(frame[:240], new, identity=declared)
    given = result.judged_run
    assert given.run == "given" and result.fails("leak")
    assert (given.get_finding("twins").count, given.get_finding("twins").total) == (20, 100)
    crossing = given.get_finding("identity" if declared else "hidden_identity")
    # Test rows that share their groups rule out the guess that groups will be new.
    assert (
        crossing.bears == bool(declared) and crossing.count == new.who.isin(frame.who[:240]).sum()
    )


def test_a_feature_that_a_fold_cannot_learn_is_left_out():
    frame = make_undated_groups().assign(extra=lambda f: f.x0.where(f.who == "P003"))
    assert run_check(frame, identity=["who"])["left_out"]["extra"] == "too empty to fit"


def test_columns_of_probabilities_are_matched_by_name_and_gaps_are_counted():
    frame = make_independent_table().assign(
        y=np.tile(["ant", "bee", "cat", "cat"], 100), fold=np.arange(400) % 3
    )
    for name in ("ant", "bee", "cat"):
        frame[f"p_{name}"] = np.where(frame.index < 7, np.nan, 0.1 + 0.7 * (frame.y == name))
    data = run_check(frame, fold_columns=["fold"], prediction_columns=["p_cat", "p_ant", "p_bee"])
    assert (
        data["answer"]["reported"]["value"] == pytest.approx(1, abs=1e-12)
        and "7 rows (no saved prediction)" in data["verdict"]
    )


def test_a_model_that_names_its_columns_can_be_refitted_without_one(project):
    (project / "m.py").write_text(
        "from sklearn.compose import make_column_transformer as columns\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import OneHotEncoder\n"
        "def make():\n"
        "    kept = columns(('passthrough', ['x0', 'day', 'bill']), (OneHotEncoder(), ['why']))\n"
        "    return make_pipeline(kept, LogisticRegression())\n"
    )
    frame = make_independent_table().assign(
        bill=lambda f: f.y * 9 + f.x1, why=lambda f: f.y.map({0: "a", 1: "b"})
    )
    features = ["x0", "day", "bill", "why"]
    data = run_check(
        frame.assign(day=np.arange(400) // 20), model="m.py:make", time="day", features=features
    )
    assert {check for check, _ in list_alarms(data)} == {"label_proxy", "time"}
    assert data["alarms"][0]["effect"] > 0.2 and 0.55 < data["answer"]["honest"]["value"] < 0.75
    assert "without bill, why" in data["verdict"] and "Declared" in data["verdict"]
    [declared] = [line for line in data["verdict"].splitlines() if line.startswith("Declared")]
    assert "without" not in declared


def test_folds_are_fewer_where_some_would_have_no_new_identity_in_their_window():
    # Only three people are seen late, so five folds cannot each validate one of them.
    frame = make_grouped_table(10, 6).sort_values("who").assign(day=np.arange(60) % 3)
    frame.loc[frame.who < "P003", "day"] = 10 + np.arange(18) % 6
    data = run_check(frame, identity=["who"], time="day", model="GaussianNB")
    assert data["judged"] == "identity_time"
    assert read_config()["runs"]["identity_time"]["folds"] < 5


def test_groups_beside_a_declared_time_get_a_scenario_and_no_alarm():
    result = audit_csv(make_grouped_table(), time="day")
    [scenario] = [entry for entry in result.scenarios if entry.columns == ["who"]]
    assert result.honest_run.split.plan.kind == "time" and result.adopted is None
    assert scenario.value < result.honest_run.scored.headline().value - 0.2


def test_copies_with_noisy_labels_are_an_alarm_by_their_effect():
    rng = np.random.default_rng(0)
    # Coarse features that rise together, so that a row's neighbor differs in few of them.
    values = (4 * rng.normal(size=(200, 1)) + rng.normal(size=(200, 6)) * 0.4).round() + 0.5
    frame = pd.DataFrame(values).add_prefix("x").assign(y=rng.integers(0, 2, 200))
    frame = frame.sample(1000, replace=True, random_state=0)
    data = run_check(frame.assign(y=frame.y ^ (rng.random(1000) < 0.1)))
    assert get_finding(data, "twins")["status"] == "suspect" and ("twins", []) in list_alarms(data)
    assert data["answer"]["honest"]["value"] < 0.65 < 0.75 < data["answer"]["reported"]["value"]
