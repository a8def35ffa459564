"""Each metric, and each row's influence on it, against scikit-learn."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

from splitaudit.core.target import CLASSIFICATION, REGRESSION, Target, make_class_target
from splitaudit.metrics.definitions import METRICS, compute_metric, get_default_metric
from splitaudit.models.evaluation import FoldPredictions, Predictions

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
RANKED = ("roc_auc", "average_precision")
FORMS = ["probabilities", "ties", "hard", "decisions"]
POSITIVE = 1


@dataclass
class Case:
    """Labels and predictions. The table holds these rows in another order."""

    y_true: np.ndarray
    y_pred: np.ndarray
    scores: np.ndarray | None
    fold: np.ndarray
    classes: int = 0
    has_probabilities: bool = True

    def compute_value(self, name, weight=None):
        row = np.random.default_rng(0).permutation(len(self.y_true) + 5)[5:]
        values = np.full(len(row) + 5, np.nan)
        values[row] = self.y_true
        target = Target(values, tuple("abcde"[: self.classes]), POSITIVE if self.classes else -1)
        if weight is not None:
            weights = np.full(len(values), np.nan)
            weights[row] = weight
            target = replace(target, weights=weights)
        answers = FoldPredictions(self.y_pred.astype(float), self.scores, self.has_probabilities)
        return compute_metric(METRICS[name], target, Predictions(self.fold, row, answers))

    def average_ranked(self, function, classes, weight):
        scores = np.eye(self.classes)[self.y_pred] if self.scores is None else self.scores
        by_fold = [
            [
                function(
                    self.y_true[in_fold] == c, scores[in_fold, c], sample_weight=weight[in_fold]
                )
                for c in classes
                if 0 < np.mean(self.y_true[in_fold] == c) < 1
            ]
            for in_fold in (self.fold == fold for fold in np.unique(self.fold))
        ]
        return np.mean([np.mean(values) for values in by_fold if values])

    def get_expected(self, name, weight=None):
        weight = np.ones(len(self.y_true)) if weight is None else weight
        if name == "roc_auc":
            classes = [POSITIVE] if self.classes == 2 else range(self.classes)
            return self.average_ranked(sk.roc_auc_score, classes, weight)
        if name == "average_precision":
            return self.average_ranked(sk.average_precision_score, [POSITIVE], weight)
        if name == "brier":
            scores = np.eye(self.classes)[self.y_pred] if self.scores is None else self.scores
            labels = list(range(self.classes))
            return sk.brier_score_loss(self.y_true, scores, sample_weight=weight, labels=labels)
        if name == "f1_macro":
            return sk.f1_score(self.y_true, self.y_pred, average="macro", sample_weight=weight)
        function = {
            "accuracy": sk.accuracy_score,
            "balanced_accuracy": sk.balanced_accuracy_score,
            "r2": sk.r2_score,
            "mae": sk.mean_absolute_error,
            "rmse": sk.root_mean_squared_error,
        }[name]
        return function(self.y_true, self.y_pred, sample_weight=weight)


def draw_case(classes, form, size, folds=1):
    """Draw imbalanced classes in folds of unequal size, each with its own model bias."""
    rng = np.random.default_rng([classes, size])
    fold = rng.choice(folds, size, p=softmax(np.arange(folds) / 2))
    if not classes:
        y_true = rng.normal(5, 2, size)
        return Case(y_true, y_true + rng.normal(size=size) + fold, None, fold)
    y_true = rng.choice(classes, size, p=softmax(-np.arange(classes) / 2))
    raw = np.eye(classes)[y_true] + rng.normal(size=(size, classes))
    raw += rng.normal(size=(folds, classes))[fold] / 2
    scores = {
        "probabilities": softmax(raw, axis=1),
        "ties": np.array([rng.multinomial(4, row) for row in softmax(raw, axis=1)]) / 4,
        "hard": None,
        "decisions": raw - raw.mean(axis=1, keepdims=True),
    }[form]
    return Case(y_true, raw.argmax(axis=1), scores, fold, classes, form != "decisions")


def list_metric_names(task):
    return [name for name, metric in METRICS.items() if metric.task == task]


CASES = [
    *(
        (name, classes, form)
        for name, classes, form in product(list_metric_names(CLASSIFICATION), (2, 4), FORMS)
        if (name, form) != ("brier", "decisions") and (name in (*RANKED, "brier") or form == "hard")
    ),
    *((name, 0, "numbers") for name in list_metric_names(REGRESSION)),
]


@pytest.mark.parametrize("folds", [1, 4])
@pytest.mark.parametrize(("name", "classes", "form"), CASES)
def test_a_metric_equals_scikit_learn_s(name, classes, form, folds):
    case = draw_case(classes, form, 200, folds)
    assert case.compute_value(name).value == pytest.approx(case.get_expected(name), abs=1e-12)
    weight = np.random.default_rng(0).uniform(0.1, 4, 200)
    assert case.compute_value(name, weight).value == pytest.approx(
        case.get_expected(name, weight), abs=1e-12
    )


@pytest.mark.parametrize(("name", "classes", "form"), CASES)
def test_influence_is_the_derivative_by_the_row_weight(name, classes, form):
    case, step = draw_case(classes, form, 24), 1e-7
    value = case.get_expected(name)
    slopes = [(case.get_expected(name, 1 + step * row) - value) / step for row in np.eye(24)]
    assert np.abs(slopes).max() > 1e-3
    assert case.compute_value(name).influence == pytest.approx(slopes, abs=1e-6)


def test_multiclass_auc_equals_scikit_learn_one_vs_rest():
    case = draw_case(4, "probabilities", 200)
    expected = sk.roc_auc_score(case.y_true, case.scores, multi_class="ovr")
    assert case.compute_value("roc_auc").value == pytest.approx(expected)


@pytest.mark.parametrize("name", RANKED)
def test_ranks_are_compared_within_a_fold_only(name):
    y_true, probability = np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.8, 0.9])
    case = Case(
        y_true,
        probability.round(),
        np.column_stack([1 - probability, probability]),
        np.arange(4) // 2,
        2,
    )
    assert case.compute_value(name).value == 1 and sk.roc_auc_score(y_true, probability) == 0.75


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", RANKED)
def test_a_fold_with_one_class_is_skipped(name, classes):
    case = draw_case(classes, "probabilities", 200, 3)
    case.y_true[case.fold == 1] = POSITIVE
    is_included = case.fold != 1
    others = Case(
        case.y_true[is_included],
        case.y_pred[is_included],
        case.scores[is_included],
        case.fold[is_included],
        classes,
    )
    score = case.compute_value(name)
    assert (
        score.value == pytest.approx(others.get_expected(name))
        and not score.influence[~is_included].any()
    )
    case.y_true = case.fold % classes
    assert case.compute_value(name) is None


@pytest.mark.parametrize("name", list_metric_names(CLASSIFICATION))
def test_a_class_that_is_predicted_but_absent_counts_as_in_scikit_learn(name):
    case = draw_case(4, "probabilities", 200, 3)
    case.y_true[case.y_true == 2] = 0
    assert 2 in case.y_pred
    assert case.compute_value(name).value == pytest.approx(case.get_expected(name))


def test_a_metric_that_does_not_fit_has_no_value():
    classes, numbers = draw_case(2, "decisions", 30), draw_case(0, "numbers", 30)
    assert classes.compute_value("brier") is None
    assert not any(map(classes.compute_value, list_metric_names(REGRESSION)))
    assert not any(map(numbers.compute_value, list_metric_names(CLASSIFICATION)))
    numbers.y_true[:] = 3
    assert numbers.compute_value("r2") is None


def test_the_default_metric_follows_the_task_and_the_balance():
    balanced, imbalanced = (
        make_class_target(np.repeat([0, 1], sizes), ["a", "b"]) for sizes in (5, (8, 2))
    )
    defaults = map(get_default_metric, (balanced, imbalanced, Target(np.arange(5.0))))
    assert list(defaults) == ["accuracy", "balanced_accuracy", "r2"]


@pytest.mark.parametrize(
    ("classes", "positive"),
    [(["1", "0"], "1"), (["true", "false"], "true"), (["1.0", "0.0"], "1.0"), (["y", "n"], "n")],
)
def test_the_positive_class_is_1_or_true_and_else_the_rarer(classes, positive):
    target = make_class_target(np.array([0, 0, 0, 1]), classes)
    assert target.classes[target.positive] == positive
