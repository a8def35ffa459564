from datetime import timedelta

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import splitaudit
from splitaudit import ConfigError, DataError, Splitter
from tests.conftest import make_grouped_table

FEATURES = ["x0", "x1", "x2", "x3"]


def test_check_returns_frames_and_leaves_nothing_behind(project):
    frame = (
        make_grouped_table()
        .set_index("who")
        .rename(columns={"x0": "<b>"})
        .astype({"y": "category"})
    )
    by_time = splitaudit.check(frame, label="y", time="day")
    assert by_time.judged == "time"
    assert by_time.findings.query("run == 'random' and check == 'time'").status.item() == "leak"
    audit = splitaudit.check(frame, label="y")
    assert ("hidden_identity", ["who"]) in [(a["check"], a["columns"]) for a in audit.alarms]
    assert set(audit.scores.run) == {"random", "grouped", "suggested"}
    assert audit.answer["honest"]["run"] == "suggested"
    hidden = audit.effects.query("run == 'random' and cause == 'hidden_identity'")
    assert hidden.query("model == 'nearest'").effect.item() > 0.2
    assert "<table>" in audit._repr_html_() and "<b>" not in audit._repr_html_()
    assert not list(project.path.iterdir())


def test_errors_are_typed_even_from_inside_the_workflow():
    with pytest.raises(DataError, match="Did you mean `who`"):
        splitaudit.check(make_grouped_table(), label="y", identity="woh")
    with pytest.raises(splitaudit.SplitError, match="at least 2 identities"):
        splitaudit.check(make_grouped_table().assign(who="same"), label="y", identity="who")


@pytest.mark.parametrize(
    "kind", ["random", "grouped", "identity", "time", "identity_time", "given"]
)
def test_the_splitter_gives_the_workflow_s_folds_and_works_as_cv(project, kind):
    frame = make_grouped_table().assign(part=lambda f: f.index % 4 == 0)
    keys = (
        {"given": {"column": "part", "validation": "true"}}
        if kind == "given"
        else {"folds": 3, "seed": 4}
    )
    keys |= {"gap": "1d"} if "time" in kind else {}
    split = (
        project.configure_dataset(frame, {"split": kind} | keys, identity="who", time="day")
        .build("split")
        .read_table("split")
    )
    cv = Splitter(kind, time=frame.day, **keys | ({"given": frame.part} if kind == "given" else {}))
    expected = [
        [f.row[f.role == role].tolist() for role in ("train", "validation")]
        for _, f in split.groupby("fold")
    ]
    assert [
        [side.tolist() for side in fold] for fold in cv.split(frame[FEATURES], frame.y, frame.who)
    ] == expected
    search = GridSearchCV(LogisticRegression(), {"fit_intercept": [True, False]}, cv=cv).fit(
        frame[FEATURES], frame.y, groups=frame.who
    )
    scores = cross_val_score(
        search.best_estimator_, frame[FEATURES].to_numpy(), frame.y, groups=frame.who, cv=cv
    )
    assert len(scores) == len(expected) and scores.mean() == pytest.approx(search.best_score_)


def test_groups_can_carry_the_time_also_under_metadata_routing():
    frame, cv = make_grouped_table(), Splitter("identity_time", 3)
    groups = frame[["who", "day"]]
    for train, validation_rows in cv.split(frame[FEATURES], frame.y, groups):
        assert frame.day[train].max() < frame.day[validation_rows].min() and not set(
            frame.who[train]
        ) & set(frame.who[validation_rows])
    with sklearn.config_context(enable_metadata_routing=True):
        assert (
            len(
                cross_val_score(
                    LogisticRegression(), frame[FEATURES], frame.y, cv=cv, params={"groups": groups}
                )
            )
            == 3
        )
    with pytest.raises(ConfigError, match="`groups`"):
        Splitter("identity").split(frame[FEATURES])


def test_a_model_is_fitted_per_fold_and_paired_with_the_others(project):
    frame, model = make_grouped_table(), {"sklearn": "LogisticRegression", "params": {"C": 1e6}}
    project.configure_dataset(frame, {"model": model}, identity="who").build("page")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=1e6))
    expected = cross_val_predict(
        pipeline, frame[FEATURES], frame.y, groups=frame.who, cv=Splitter("identity", 5)
    )
    accuracy = project.score(model="LogisticRegression").value
    assert accuracy == pytest.approx(np.mean(expected == frame.y), abs=0.005)
    assert project.score(model="LogisticRegression - nearest").value == pytest.approx(
        accuracy - project.score().value
    )
    assert "`LogisticRegression` scores" in project.read_text().split("##")[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"sklearn": "RandomForestClasifier"}, "Did you mean `RandomForestClassifier`"),
        ({"sklearn": "SVC", "params": {"kernal": "rbf"}}, "Did you mean `kernel`"),
        ({"sklearn": "SVC", "params": {"C": -1}}, "SVC failed"),
    ],
)
def test_only_a_working_scikit_learn_classifier_is_accepted(project, model, message):
    with pytest.raises(ConfigError, match=message):
        project.configure_dataset(make_grouped_table(), {"model": model}).build("model")


def test_a_model_sees_the_labels_in_scikit_learn_s_order(project):
    frame = make_grouped_table().sort_values("y", ascending=False)
    model = {"sklearn": "GaussianNB", "params": {"priors": [1 - 1e-30, 1e-30]}}
    assert set(
        project.configure_dataset(frame, {"model": model})
        .build("model")
        .read_table("model")
        .predicted
    ) == {"ill"}


def test_arguments_that_would_be_misread_are_refused():
    frame = make_grouped_table()[FEATURES]
    with pytest.raises(DataError, match="another order"):
        splitaudit.nearest(frame, frame[FEATURES[::-1]])
    with pytest.raises(ConfigError, match="True for validation"):
        Splitter(given=[-1, 0, 0])


def test_the_splitter_takes_images_and_a_timedelta():
    frame = make_grouped_table()
    images = frame[FEATURES].to_numpy().reshape(-1, 2, 2)
    [(train, validation_rows)] = Splitter("time", time=frame.day, gap=timedelta(days=3)).split(
        images
    )
    assert frame.day[validation_rows].min() - frame.day[train].max() == timedelta(days=4)
