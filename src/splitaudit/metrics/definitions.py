"""The `Metric` type, and the nine metrics that every run reports where they apply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from splitaudit.core.arrays import Ints
from splitaudit.core.target import CLASSIFICATION, REGRESSION, Target
from splitaudit.metrics import classification, ranking, regression
from splitaudit.metrics.sample import Measure, MetricValue, ScorerError, pool_folds
from splitaudit.models.evaluation import Predictions

type Scale = Literal[
    "share", "class_share", "correlation", "error", "negated_error", "explained", "unbounded"
]


@dataclass(frozen=True)
class Metric:
    """A metric, with what its confidence interval and its presentation need.

    Attributes:
        name: The name in artefacts.
        title: The name in prose.
        task: The task that it applies to, or None if that is unknown.
        scale: The range, which determines the form of the interval. A `share` lies in [0, 1], and
            so does a `class_share`, in which a rare class weighs as much as a common one. A
            `correlation` lies in [-1, 1]. An `error` is positive and lower is better;
            `negated_error` is minus an error, and `explained` is 1 minus an error.
        measure: Computes the value, or None if it is undefined for the target or predictions.
        confirmed_by: A metric that must also beat the baseline, where random guessing could.
        get_class: For a binary scorer, returns the index of the class that it is about.
    """

    name: str
    title: str
    task: str | None
    scale: Scale
    measure: Measure
    confirmed_by: str | None = None
    get_class: Callable[[Target], int] | None = None

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return -1 if self.scale == "error" else 1

    def is_informative(self, target: Target, rows: Ints) -> bool:
        """Return False if `rows` lack the scored class, so that the value is only a convention."""
        return self.get_class is None or self.get_class(target) in target.values[rows]


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "accuracy",
            "accuracy",
            CLASSIFICATION,
            "share",
            pool_folds(classification.compute_accuracy),
        ),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            CLASSIFICATION,
            "class_share",
            pool_folds(classification.compute_balanced_accuracy),
        ),
        Metric(
            "f1_macro",
            "macro F1",
            CLASSIFICATION,
            "class_share",
            pool_folds(classification.compute_macro_f1),
            "balanced_accuracy",
        ),
        Metric("roc_auc", "ROC AUC", CLASSIFICATION, "class_share", ranking.measure_roc_auc),
        Metric(
            "average_precision",
            "average precision",
            CLASSIFICATION,
            "class_share",
            ranking.measure_average_precision,
            "roc_auc",
        ),
        Metric(
            "brier",
            "Brier score",
            CLASSIFICATION,
            "error",
            pool_folds(classification.compute_brier),
        ),
        Metric("r2", "R²", REGRESSION, "explained", pool_folds(regression.compute_r2)),
        Metric(
            "mae",
            "mean absolute error",
            REGRESSION,
            "error",
            pool_folds(partial(regression.compute_mean_loss, loss="absolute")),
        ),
        Metric(
            "rmse",
            "root mean squared error",
            REGRESSION,
            "error",
            pool_folds(partial(regression.compute_mean_loss, loss="squared", take_root=True)),
        ),
    )
}


def get_default_metric(target: Target) -> str:
    return ("balanced_accuracy" if target.is_imbalanced else "accuracy") if target.classes else "r2"


def drop_zero_weights(target: Target, predictions: Predictions) -> Predictions:
    """Return the predictions that count, so that a row of weight 0 is not taken for a unit."""
    if target.weights is None:
        return predictions
    return predictions.filter(target.weights[predictions.row] > 0)


def compute_metric(metric: Metric, target: Target, predictions: Predictions) -> MetricValue | None:
    """Return the metric's value, or None if it is undefined for `target` or `predictions`."""
    if metric.task not in (None, target.task) or not len(predictions.row):
        return None
    try:
        return metric.measure(target, predictions)
    except ScorerError:
        return None
