"""Scorers on saved predictions, against `cross_val_score` on the same folds."""

import warnings
from dataclasses import dataclass, replace
from functools import cache

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score, cross_validate

from splitaudit.core.target import Target, make_class_target
from splitaudit.errors import ConfigError
from splitaudit.metrics import replay
from splitaudit.metrics.breakdown import compute_fold_mean
from splitaudit.metrics.definitions import compute_metric
from splitaudit.metrics.intervals import (
    ClusterStructure,
    estimate_paired_difference,
    estimate_score,
)
from splitaudit.metrics.scorers import describe_metric, find_metric_problem, get_metric
from splitaudit.models.evaluation import FoldPredictions, Predictions
from splitaudit.models.model_frame import ModelFrame

ROW_COUNT = 150
SPLITTER = KFold(3, shuffle=True, random_state=0)
# The first label is the commonest, and the last one the rarest.
LABELS = {
    "0/1": [1, 0],
    "1/2": [1, 2],
    "boolean": [True, False],
    "text": ["well", "ill"],
    "multiclass": ["c", "a", "b"],
    "regression": [],
}


@dataclass
class Case:
    inputs: pd.DataFrame
    labels: np.ndarray
    model: object
    target: Target
    predictions: Predictions
    fitted_folds: list

    def get_expected(self, scorer):
        """Return the mean of `scorer` over the fitted folds, as `cross_val_score` takes it."""
        weights = self.target.weights
        return np.mean(
            [
                scorer(
                    model,
                    self.inputs.iloc[rows],
                    self.labels[rows],
                    **({} if weights is None else {"sample_weight": weights[rows]}),
                )
                for model, rows in self.fitted_folds
            ]
        )

    def compute_value(self, scorer):
        metric = get_metric("custom", scorer, ModelFrame(self.inputs, self.labels))
        return metric.measure(self.target, self.predictions)

    def with_weights(self, weights):
        return replace(self, target=replace(self.target, weights=weights))


@cache
def make_case(kind, model_class=LogisticRegression):
    rng, classes = np.random.default_rng(0), LABELS[kind]
    inputs = pd.DataFrame(rng.normal(size=(ROW_COUNT, 2)), columns=["a", "b"])
    latent = inputs.a.to_numpy() + rng.normal(size=ROW_COUNT)
    if classes:
        codes = np.digitize(latent, [0.3, 1.2][: len(classes) - 1])
        labels, model = np.array(classes)[codes], model_class()
        target = make_class_target(codes, [str(label).lower() for label in classes])
    else:
        labels, model = np.exp(latent / 2), PoissonRegressor()
        target = Target(labels)
    fitted = cross_validate(
        model, inputs, labels, cv=SPLITTER, return_estimator=True, return_indices=True
    )
    folds = list(zip(fitted["estimator"], fitted["indices"]["test"], strict=True))

    def collect(method):
        values = np.concatenate([getattr(m, method)(inputs.iloc[rows]) for m, rows in folds])
        if method == "predict":
            return np.array([classes.index(v) for v in values], float) if classes else values
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        return values[:, [sorted(classes).index(label) for label in classes]]

    answers = FoldPredictions(collect("predict"))
    if hasattr(model, "predict_proba"):
        answers = replace(answers, scores=collect("predict_proba"))
    if hasattr(model, "decision_function"):
        key = "scores" if answers.scores is None else "decision"
        answers = replace(
            answers, **{key: collect("decision_function")}, has_probabilities=key != "scores"
        )
    rows = np.concatenate([rows for _, rows in folds])
    predictions = Predictions(np.repeat(np.arange(3), ROW_COUNT // 3), rows, answers)
    return Case(inputs, labels, model, target, predictions, folds)


def draw_weights():
    return np.random.default_rng(1).uniform(0.2, 3, ROW_COUNT)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "minimum_count"),
    [("0/1", 40), ("text", 33), ("multiclass", 33), ("regression", 12)],
)
def test_every_listed_scorer_equals_scikit_learn(kind, minimum_count, is_weighted):
    case, compared = make_case(kind).with_weights(draw_weights() if is_weighted else None), []
    for name in sk.get_scorer_names():
        if find_metric_problem(name, case.target.task):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = case.get_expected(sk.get_scorer(name))
        except ValueError, TypeError:
            continue
        if name == "average_precision" and kind == "multiclass":
            # The built-in metric keeps its definition, which is about the `positive` class.
            continue
        actual = compute_fold_mean(get_metric(name), case.target, case.predictions)
        assert actual == pytest.approx(expected, abs=1e-10), name
        compared.append(name)
    # scikit-learn refuses weights for its clustering and one-vs-one scorers.
    assert len(compared) >= minimum_count - 11 * (is_weighted and kind != "regression")


def test_the_reference_of_these_tests_is_cross_val_score():
    case, weights = make_case("0/1"), draw_weights()
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = sk.make_scorer(sk.f1_score).set_score_request(sample_weight=True)
        model = LogisticRegression().set_fit_request(sample_weight=False)
        params = {"sample_weight": weights}
        scores = cross_val_score(
            model, case.inputs, case.labels, cv=SPLITTER, scoring=scorer, params=params
        )
    assert case.with_weights(weights).compute_value(scorer).value == pytest.approx(scores.mean())
    assert case.with_weights(weights).get_expected(scorer) == pytest.approx(scores.mean())


@pytest.mark.parametrize("kind", ["0/1", "multiclass", "regression"])
def test_the_influence_of_each_closed_form_is_its_derivative_by_the_weights(kind):
    case, weights = make_case(kind), draw_weights()
    predictions = case.predictions.filter(case.predictions.fold == 0)
    direction = np.random.default_rng(2).normal(size=ROW_COUNT)
    targets = [replace(case.target, weights=weights * (1 + s * direction)) for s in (0, 1e-7)]
    names = [name for name in sk.get_scorer_names() if not name.endswith("_samples")]
    kappa, checked = get_metric("kappa", sk.make_scorer(sk.cohen_kappa_score)), 0
    for metric in [*map(get_metric, names), kappa]:
        score, moved = (compute_metric(metric, target, predictions) for target in targets)
        if score and not score.bootstrap:
            slope = (moved.value - score.value) / 1e-7
            assert score.influence @ direction[predictions.row] == pytest.approx(slope, abs=1e-5)
            checked += 1
    assert checked >= 11


def score_positive_rows(estimator, inputs, labels):
    is_selected = (inputs.b > 0).to_numpy()
    return np.mean(estimator.predict(inputs[is_selected]) == labels[is_selected])


@pytest.mark.parametrize(
    ("kind", "scorer"),
    [
        ("text", sk.make_scorer(sk.recall_score, pos_label="well")),
        ("text", sk.make_scorer(sk.fbeta_score, beta=2, pos_label="ill")),
        ("0/1", sk.make_scorer(sk.precision_score, pos_label=0, zero_division=1)),
        ("1/2", sk.make_scorer(sk.f1_score)),
        ("0/1", sk.make_scorer(sk.roc_auc_score)),
        ("0/1", sk.make_scorer(sk.hinge_loss, response_method="decision_function")),
        ("boolean", sk.make_scorer(sk.accuracy_score, greater_is_better=False)),
        ("multiclass", sk.make_scorer(sk.cohen_kappa_score)),
        ("multiclass", sk.make_scorer(sk.cohen_kappa_score, weights="quadratic")),
        ("multiclass", sk.make_scorer(sk.f1_score, average="macro", labels=["a", "b"])),
        ("multiclass", score_positive_rows),
        ("regression", sk.make_scorer(sk.mean_pinball_loss, alpha=0.9, greater_is_better=False)),
    ],
)
def test_a_scorer_object_equals_cross_val_score(kind, scorer):
    case = make_case(kind)
    expected = cross_val_score(case.model, case.inputs, case.labels, cv=SPLITTER, scoring=scorer)
    assert case.compute_value(scorer).value == pytest.approx(expected.mean())


def test_a_binary_scorer_is_about_the_declared_class_or_else_the_label_1():
    case, recall = make_case("1/2"), get_metric("recall")
    for target, label in ((case.target, 1), (case.target.with_positive("2"), 2)):
        expected = case.get_expected(sk.make_scorer(sk.recall_score, pos_label=label))
        assert recall.measure(target, case.predictions).value == pytest.approx(expected)


def test_a_loss_without_its_prefix_is_positive_and_lower_is_better():
    case, metric = make_case("0/1"), get_metric("log_loss")
    expected = -case.get_expected(sk.get_scorer("neg_log_loss"))
    assert metric.measure(case.target, case.predictions).value == pytest.approx(expected)
    assert (metric.sign, get_metric("neg_log_loss").sign) == (-1, 1)


def test_a_model_without_probabilities_has_no_log_loss():
    case = make_case("0/1", RidgeClassifier)
    assert compute_metric(get_metric("neg_log_loss"), case.target, case.predictions) is None


def score_accuracy(estimator, inputs, labels):
    return np.mean(estimator.predict(inputs) == labels)


@pytest.mark.parametrize("max_row_count", [50_000, 500])
def test_the_bootstrap_resamples_units_and_agrees_with_the_influence(max_row_count, monkeypatch):
    monkeypatch.setattr(replay, "MAX_REPLICATE_ROW_COUNT", max_row_count)
    monkeypatch.setattr(replay, "REPLICATE_COUNT", 200)
    rows, rng = np.arange(4000), np.random.default_rng(0)
    target, clusters = Target(rows // 4 % 2 * 1.0, ("0", "1"), 1), ClusterStructure(rows // 4)
    noise = rng.random(1000).repeat(4)
    first, second = (
        Predictions(rows // 8 % 2, rows, FoldPredictions(np.abs(target.values - (noise < rate))))
        for rate in (0.3, 0.35)
    )
    widths = [
        [
            estimate.high - estimate.low
            for estimate in (
                estimate_score(metric, target, first, clusters),
                estimate_paired_difference(metric, target, first, second, clusters),
            )
        ]
        for metric in (get_metric("accuracy"), get_metric("custom", score_accuracy))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_identical_predictions_get_identical_resamples():
    case, metric = make_case("0/1", DummyClassifier), get_metric("custom", score_accuracy)
    scores = [metric.measure(case.target, replace(case.predictions)) for _ in range(2)]
    first, second = (s.compute_deviations(case.predictions.row, ROW_COUNT) for s in scores)
    assert first[ROW_COUNT:].any() and (first == second).all()


def test_a_scorer_loads_from_a_python_file_or_a_pickle(tmp_path):
    case, scorer = make_case("0/1"), sk.make_scorer(sk.fbeta_score, beta=2)
    (tmp_path / "scorers.py").write_text(
        "from sklearn.metrics import *\nf1 = make_scorer(fbeta_score, beta=2)\n"
    )
    (tmp_path / "f2.pickle").write_bytes(cloudpickle.dumps(scorer))
    for setting, name in (("scorers.py:f1", "f1_scorer"), ("f2.pickle", "f2")):
        metric = get_metric(str(tmp_path / setting))
        value = metric.measure(case.target, case.predictions).value
        assert (metric.name, metric.title) == (name, "F2")
        assert value == pytest.approx(case.get_expected(scorer))


def test_validating_or_describing_a_scorer_file_runs_no_code(tmp_path):
    (tmp_path / "scorers.py").write_text("raise SystemExit(3)")
    setting = f"{tmp_path}/scorers.py:cost"
    assert not find_metric_problem(setting, "regression")
    assert describe_metric(setting).title == "cost"
    with pytest.raises(ConfigError, match="failed to load: SystemExit"):
        get_metric(setting)


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (sk.f1_score, "make_scorer"),
        (lambda y, y_pred: 0, "make_scorer"),
        (["f1", "recall"], "not a scorer"),
        (lambda model, inputs, labels: model.coef_.sum(), "no attribute 'coef_'"),
        (lambda model, inputs, labels: model.predict(inputs + 1).mean(), "saved only for X"),
        (sk.make_scorer(sk.f1_score, pos_label="yes"), "pos_label='yes'"),
    ],
)
def test_an_unusable_scorer_gets_an_error_that_names_the_cause(scorer, message):
    with pytest.raises(ConfigError, match=message):
        make_case("0/1").compute_value(scorer)


def test_an_unknown_name_and_the_wrong_task_are_refused():
    assert "Did you mean `matthews_corrcoef`" in find_metric_problem("mathews_corrcoef", None)
    assert "is a metric for classification" in find_metric_problem("f1", "regression")
