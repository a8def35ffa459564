"""How `splitaudit.check` reads its arguments."""

import importlib
import json
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import splitaudit
from splitaudit import ConfigError, DataError
from splitaudit.arguments import attempts
from tests.conftest import make_grouped_table

NUMBERED = pd.DataFrame(np.arange(60).reshape(10, 6))
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = (X[:, 0] + RNG.normal(size=60) / 2 > 0).astype(int)
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(y=Y)
NAMES = [f"P{index}" for index in range(60)]
FOLDS = KFold(2)


class AuditStarted(Exception):
    pass


@pytest.fixture
def get_request(monkeypatch):
    """Returns the request and the table that `check` would audit."""

    def stop_audit(raw, request, *_):
        raise AuditStarted(request, raw.to_table().to_pandas())

    def call_check(frame, **arguments):
        with pytest.raises(AuditStarted) as caught:
            splitaudit.check(frame, **arguments)
        return caught.value.args

    monkeypatch.setattr(attempts, "run_audit", stop_audit)
    return call_check


def get_reported(frame, **arguments):
    return splitaudit.check(frame, **arguments).answer["reported"]["value"]


def score_folds(model, features=X, scoring="roc_auc"):
    return pytest.approx(cross_val_score(model, features, Y, cv=FOLDS, scoring=scoring).mean())


@pytest.mark.parametrize("scalar", [int, np.int64, np.uint8, str, np.str_])
@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Index, pd.Series])
def test_numbered_columns_are_named_by_any_kind_of_number(get_request, scalar, container):
    roles = {"label": scalar(5), "time": scalar(0), "identity": scalar(1), "ignore": scalar(4)}
    request, _ = get_request(NUMBERED, features=container([2, 3]), **roles)
    assert request.dataset_keys == {"label": "5", "time": "0", "identity": ["1"]}
    assert (request.features, request.ignore) == (["2", "3"], ["4"])


def test_a_mapping_may_hold_numpy_values(get_request):
    time = {"column": np.int64(1), "format": np.str_("%j")}
    request, _ = get_request(NUMBERED, label=0, time=time)
    assert json.dumps(request.dataset_keys["time"]) == '{"column": "1", "format": "%j"}'


@pytest.mark.parametrize("argument", ["label", "time", "identity", "by", "sample_weight"])
@pytest.mark.parametrize("container", [list, np.array, pd.Index, pd.Series, pd.Categorical])
def test_values_become_a_column(get_request, argument, container):
    values = [0, 1, 2, 3, 4] * 2
    request, table = get_request(NUMBERED, **{"label": 0} | {argument: container(values)})
    assert request.dataset_keys[argument] in (argument, [argument])
    assert table[argument].astype(int).tolist() == values


def test_a_label_series_that_is_a_column_is_not_also_a_feature(get_request):
    request, table = get_request(FRAME, label=FRAME.y)
    assert request.dataset_keys["label"] == "y" and list(table) == [*FRAME, "(index)"]


def test_several_identities_are_a_list_or_a_matrix(get_request):
    for identity in ([NAMES, Y], np.column_stack([NAMES, Y])):
        request, table = get_request(X, label=Y, identity=identity)
        first, second = (table[name].tolist() for name in request.dataset_keys["identity"])
        assert first == NAMES and second == list(map(str, Y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": FRAME.a}, "`features` takes the name of a column"),
        ({"ignore": FRAME.a.to_numpy()}, "`ignore` takes the name of a column"),
        ({"label": ["a", "y"]}, "`label` takes the name of one column"),
        ({"label": Y[:-1]}, "`label` has 59 entries for 60 rows"),
        ({"identity": Y[:-1]}, "`identity` has 59 entries for 60 rows"),
        ({"time": X}, "`time` has 2 columns"),
        ({"label": FRAME.y.rename("z")[::-1]}, "index in another order"),
        ({"predictions": FRAME.a[::-1], "cv": 2}, "index in another order"),
        ({"model": LogisticRegression}, "takes an estimator"),
        ({"model": []}, "`model` is empty"),
        ({"metric": 5}, "or a scorer"),
        ({"cv": [([0, 1], [1, 2])]}, "1 rows on both sides"),
        ({"cv": [([0], [60])]}, "counted from 0"),
        ({"model": KNeighborsClassifier(), "sample_weight": Y + 1}, "takes no `sample_weight`"),
    ],
)
def test_an_invalid_argument_is_explained(arguments, message):
    with pytest.raises((ConfigError, DataError), match=message):
        splitaudit.check(FRAME, **{"label": "y"} | arguments)


@pytest.mark.parametrize("frame", [{"a": [1]}, "table.csv", [], None])
def test_what_is_neither_frame_nor_array_is_refused(frame):
    with pytest.raises(DataError, match="data frame, or a non-empty array"):
        splitaudit.check(frame, label=0)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csc_array])
def test_validation_may_be_a_pair_of_arrays(convert):
    model, validation = LogisticRegression(), (convert(X[40:]), Y[40:])
    expected = roc_auc_score(Y[40:], model.fit(X[:40], Y[:40]).predict_proba(X[40:])[:, 1])
    actual = get_reported(convert(X[:40]), label=Y[:40], validation=validation, model=model)
    assert actual == pytest.approx(expected)


class CountingModel(GaussianNB):
    fit_count = 0

    def fit(self, X, y):
        CountingModel.fit_count += 1
        return super().fit(X, y)


def test_leave_one_out_fits_each_fold_once():
    features, labels = np.vstack([X, X[::-1] + 0.1]), np.append(Y, Y[::-1])
    audit = splitaudit.check(features, label=labels, model=CountingModel(), cv=LeaveOneOut())
    scores = cross_val_predict(
        GaussianNB(), features, labels, cv=LeaveOneOut(), method="predict_proba"
    )
    assert audit.answer["reported"]["value"] == pytest.approx(roc_auc_score(labels, scores[:, 1]))
    baseline = audit.scores.query("run == 'given' and model == 'majority' and metric == 'roc_auc'")
    assert baseline.value.item() == 0.5
    assert 120 <= CountingModel.fit_count < 2 * 120


def test_several_models_are_named_and_scored_by_a_scorer_object():
    scorer = make_scorer(fbeta_score, beta=2)
    search = GridSearchCV(make_pipeline(StandardScaler(), GaussianNB()), {}, cv=2)
    models = [search, LogisticRegression(), make_pipeline(LogisticRegression(C=0.01))]
    names = ["GridSearchCV(GaussianNB)", "LogisticRegression", "LogisticRegression (3)"]
    for model, titles in ((models, names), (dict(zip("abc", models, strict=True)), "abc")):
        audit = splitaudit.check(X, label=Y, model=model, metric=scorer, cv=FOLDS)
        scores = audit.scores.query("run == 'given' and metric.str.contains('fbeta')")
        actual = scores.set_index("model").value[list(titles)].tolist()
        assert actual == [score_folds(estimator, scoring=scorer) for estimator in models]


@pytest.mark.parametrize("classes", [["low", "medium", "high"], ["10", "2", "9"], [3, 1, 2]])
def test_saved_probabilities_go_to_their_classes(classes):
    labels = np.array(classes)[np.digitize(X[:, 0], [-0.5, 0.5])]
    in_sorted_order = labels[:, None] == np.unique(labels)
    by_name = pd.DataFrame({label: labels == label for label in classes})
    for predictions in (in_sorted_order, by_name):
        arguments = {"predictions": predictions * 0.7 + 0.1, "task": "classification"}
        assert get_reported(X, label=labels, cv=FOLDS, metric="accuracy", **arguments) == 1


SCALER = StandardScaler().fit(X)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X, Y)), cv=2),
        make_pipeline(FunctionTransformer(SCALER.transform), GaussianNB()),
        make_pipeline(FunctionTransformer(lambda rows: SCALER.transform(rows)), GaussianNB()),
    ],
)
def test_a_step_that_stays_fitted_gets_no_honest_score(model):
    audit = splitaudit.check(X, label=Y, model=model, cv=FOLDS)
    assert audit.answer["honest"] is audit.answer["inflation"] is None
    assert "already fitted" in " ".join(audit.verdict.split())


def test_columns_that_the_model_rejects_are_left_out_and_named():
    frame = FRAME.assign(name=NAMES, vector=list(X * 2), empty=np.nan)
    audit = splitaudit.check(frame, label="y", model=GaussianNB(), cv=FOLDS)
    assert audit.answer["reported"]["value"] == score_folds(GaussianNB(), np.hstack([X, X * 2]))
    assert "the model could not be fitted with it" in " ".join(audit.verdict.split())


def test_an_identifier_that_predicts_the_label_is_checked():
    frame = FRAME.assign(y=np.arange(60) // 30, id=np.arange(60), row_id=RNG.permutation(60))
    audit = splitaudit.check(frame, label="y", model=GaussianNB())
    assert [(a["check"], a["columns"]) for a in audit.alarms] == [("label_proxy", ["id"])]
    assert audit.answer["honest"]["value"] < 0.75 < audit.answer["reported"]["value"]
    assert "row_id: reaches the model" in " ".join(audit.verdict.split())


def test_an_undeclared_text_group_does_not_stop_a_model_for_numbers():
    frame = make_grouped_table(strength=4).drop(columns="day")
    audit = splitaudit.check(frame, label="y", model=KNeighborsClassifier())
    assert "who (identifies groups; the model could not" in " ".join(audit.verdict.split())
    assert audit.alarms[0]["columns"] == ["who"]


def test_a_column_that_only_the_model_can_parse_reaches_it():
    dose = [f"{x:.2f}" if row % 3 else f"about {x:.2f}x?" for row, x in enumerate(X[:, 0])]
    parse = FunctionTransformer(lambda rows: rows.dose.str.extract(r"(-?[\d.]+)").astype(float))
    frame, model = FRAME[["b"]].assign(dose=dose), make_pipeline(parse, GaussianNB())
    assert get_reported(frame, label=Y, model=model, cv=FOLDS) == score_folds(model, frame)


def test_a_precomputed_kernel_is_split_on_both_axes():
    model = SVC(kernel="precomputed")
    assert get_reported(X @ X.T, label=Y, model=model, cv=FOLDS) == score_folds(model, X @ X.T)


class NeedsCategories(DummyClassifier):
    def fit(self, X, y):
        assert X.site.dtype == "category"
        return super().fit(X, y)


def test_a_model_that_needs_the_repaired_columns_gets_them_with_a_warning():
    with pytest.warns(UserWarning, match="received the repaired columns"):
        frame = FRAME.assign(site=["north", "south"] * 30)
        assert get_reported(frame, label="y", model=NeedsCategories(), cv=FOLDS) == 0.5


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (np.asarray(X)[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(make_column_transformer(("passthrough", [0])), GaussianNB()),
        make_pipeline(FunctionTransformer(lambda rows: rows.iloc[:, :1]), GaussianNB()),
        GridSearchCV(HistGradientBoostingClassifier(categorical_features=[1]), {}),
        FirstColumn(),
    ],
)
def test_a_model_that_selects_by_position_needs_features_if_a_column_shifts(model):
    frame = FRAME.assign(patient=NAMES)[["patient", *FRAME]]
    with pytest.raises(ConfigError, match=r"by position, and `patient`.*in `features`"):
        splitaudit.check(frame, label="y", identity="patient", model=model)


def test_features_give_the_order_of_the_columns():
    model = make_pipeline(make_column_transformer(("passthrough", [1])), GaussianNB())
    actual = get_reported(FRAME, label="y", features=["b", "a"], model=model, cv=FOLDS)
    assert actual == score_folds(model, FRAME[["b", "a"]]) and actual > 0.8


SETTINGS = {"columns": ["a"]}


def select_columns(rows):
    return rows[SETTINGS["columns"]]


def test_a_setting_changed_at_run_time_changes_the_score(monkeypatch, tmp_path):
    model = make_pipeline(FunctionTransformer(select_columns), GaussianNB())
    for column in ("a", "b"):
        monkeypatch.setitem(SETTINGS, "columns", [column])
        actual = get_reported(FRAME, label="y", model=model, cv=FOLDS, out=tmp_path)
        assert actual == score_folds(GaussianNB(), FRAME[[column]])


def test_editing_a_module_of_a_live_model_changes_the_score(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for column in ("a", "b"):
        (tmp_path / "edited_steps.py").write_text(f"def select(rows): return rows[[{column!r}]]")
        module = importlib.reload(importlib.import_module("edited_steps"))
        model = make_pipeline(FunctionTransformer(module.select), GaussianNB())
        actual = get_reported(FRAME, label="y", model=model, cv=FOLDS, out=tmp_path / "out")
        assert actual == score_folds(GaussianNB(), FRAME[[column]])
