"""scikit-learn's metric functions that have an influence function here, and need no bootstrap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from splitaudit.core.target import CLASSIFICATION, REGRESSION, Target
from splitaudit.metrics import classification, ranking, regression
from splitaudit.metrics.definitions import Scale
from splitaudit.metrics.sample import MetricValue, ScorerError, average_folds
from splitaudit.models.evaluation import Predictions
from splitaudit.models.inputs import get_class_labels

# The `pos_label` of the likelihood ratios, which scikit-learn takes for the later of two labels.
LAST_LABEL = object()


@dataclass(frozen=True)
class ClosedForm:
    """`statistic` takes a Sample, and those `options` of the metric function that it supports.

    `response` is the estimator's method whose output the function gets. A binary statistic also
    takes `positive`, a class index.
    """

    title: str
    task: str
    scale: Scale
    statistic: Any
    options: Mapping[str, Any]
    response: str = "predict"


def _make_ratio(title: str, coefficients: tuple[float, float, float]) -> ClosedForm:
    statistic = partial(classification.compute_class_ratio, coefficients=coefficients)
    return ClosedForm(title, CLASSIFICATION, "class_share", statistic, {"average": "binary"})


def _make_loss(title: str, loss: str, take_root: bool = False) -> ClosedForm:
    statistic = partial(regression.compute_mean_loss, loss=loss, take_root=take_root)
    return ClosedForm(title, REGRESSION, "error", statistic, {})


def _make_explained(title: str, loss: str) -> ClosedForm:
    statistic = partial(regression.compute_explained, loss=loss)
    return ClosedForm(title, REGRESSION, "explained", statistic, {})


def _make_class_form(title: str, scale: Scale, statistic: Any, **keywords: Any) -> ClosedForm:
    return ClosedForm(title, CLASSIFICATION, scale, partial(statistic, **keywords), {})


def _make_probability_form(title: str, statistic: Any, as_skill: bool) -> ClosedForm:
    scale: Scale = "explained" if as_skill else "error"
    statistic = partial(statistic, as_skill=as_skill)
    return ClosedForm(title, CLASSIFICATION, scale, statistic, {}, "predict_proba")


def _compute_fbeta(sample: Any, beta: float, **keywords: Any) -> MetricValue:
    return classification.compute_class_ratio(sample, (beta**2, 1, 0), **keywords)


# By the name of the function in sklearn.metrics.
CLOSED_FORMS = {
    "accuracy_score": _make_class_form("accuracy", "share", classification.compute_accuracy),
    "balanced_accuracy_score": _make_class_form(
        "balanced accuracy", "class_share", classification.compute_balanced_accuracy
    ),
    "precision_score": _make_ratio("precision", (0, 1, 0)),
    "recall_score": _make_ratio("recall", (1, 0, 0)),
    "f1_score": _make_ratio("F1", (1, 1, 0)),
    "jaccard_score": _make_ratio("Jaccard index", (1, 1, 1)),
    "fbeta_score": ClosedForm(
        "F{beta:g}", CLASSIFICATION, "class_share", _compute_fbeta, {"average": "binary", "beta": 1}
    ),
    "matthews_corrcoef": _make_class_form(
        "Matthews correlation", "correlation", classification.compute_agreement
    ),
    "cohen_kappa_score": _make_class_form(
        "Cohen's kappa", "correlation", classification.compute_agreement, is_kappa=True
    ),
    "positive_likelihood_ratio": _make_class_form(
        "positive likelihood ratio",
        "unbounded",
        classification.compute_likelihood_ratio,
        of_positive_test=True,
    ),
    "negative_likelihood_ratio": _make_class_form(
        "negative likelihood ratio",
        "error",
        classification.compute_likelihood_ratio,
        of_positive_test=False,
    ),
    "brier_score_loss": _make_probability_form("Brier score", classification.compute_brier, False),
    "d2_brier_score": _make_probability_form("D² Brier score", classification.compute_brier, True),
    "log_loss": _make_probability_form("log loss", classification.compute_log_loss, False),
    "d2_log_loss_score": _make_probability_form(
        "D² log loss", classification.compute_log_loss, True
    ),
    "roc_auc_score": ClosedForm(
        "ROC AUC",
        CLASSIFICATION,
        "class_share",
        ranking.compute_multiclass_auc,
        {"multi_class": "ovr", "average": "macro"},
        "predict_proba",
    ),
    "mean_absolute_error": _make_loss("mean absolute error", "absolute"),
    "mean_squared_error": _make_loss("mean squared error", "squared"),
    "root_mean_squared_error": _make_loss("root mean squared error", "squared", True),
    "mean_squared_log_error": _make_loss("mean squared log error", "squared logarithmic"),
    "root_mean_squared_log_error": _make_loss(
        "root mean squared log error", "squared logarithmic", True
    ),
    "mean_absolute_percentage_error": _make_loss("mean absolute percentage error", "percentage"),
    "mean_poisson_deviance": _make_loss("mean Poisson deviance", "Poisson"),
    "mean_gamma_deviance": _make_loss("mean gamma deviance", "gamma"),
    "r2_score": _make_explained("R²", "squared"),
    "explained_variance_score": _make_explained("explained variance", "variance"),
    "d2_absolute_error_score": _make_explained("D² absolute error", "absolute"),
}


def get_scored_class(target: Target, pos_label: object) -> int:
    """Return the index of the class that a binary scorer is about.

    That is its `pos_label`, else the declared positive class, else the label 1 as in
    scikit-learn, else the default positive class.
    """
    labels = get_class_labels(target.classes).tolist()
    if pos_label is LAST_LABEL:
        if not target.is_positive_declared and len(labels) == 2:
            return int(labels.index(max(labels)))
    elif pos_label is not None:
        if pos_label not in labels:
            raise ScorerError(
                f"The scorer has pos_label={pos_label!r}, and the classes are {labels[:15]}."
            )
        return int(labels.index(pos_label))
    if not target.is_positive_declared and len(labels) == 2 and 1 in labels:
        return int(labels.index(1))
    if target.positive < 0:
        raise ScorerError(
            f"The metric is about one class, and there are {len(labels)}. Name it in `positive`, "
            "or choose an average, such as `f1_macro` or `recall_weighted`."
        )
    return target.positive


def measure_closed_form(
    statistic: Any,
    sign: int,
    get_class: Callable[[Target], int] | None,
    target: Target,
    predictions: Predictions,
) -> MetricValue | None:
    """Return `sign` times the mean of `statistic` over folds."""
    if get_class:
        statistic = partial(statistic, positive=get_class(target))
    mean = average_folds(statistic)(target, predictions)
    if mean is None or sign > 0:
        return mean
    return replace(mean, value=-mean.value, influence=-mean.influence)
