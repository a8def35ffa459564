"""Statistics of predicted classes and probabilities, each with its influence function."""

import numpy as np

from splitaudit.core.arrays import Floats
from splitaudit.core.target import MAX_SCORED_CLASS_COUNT
from splitaudit.metrics.regression import compute_skill
from splitaudit.metrics.sample import MetricValue, Sample, compute_mean

# scikit-learn clips probabilities to this before it takes their logarithm.
EPSILON = float(np.finfo(np.float64).eps)


def _count_classes(sample: Sample) -> tuple[Floats, Floats, Floats]:
    """Return each class's weight of true positives, of labels and of predictions."""
    correct_weights = sample.weights * (sample.y_true == sample.y_pred)
    return (
        np.bincount(sample.true_classes, correct_weights, sample.class_count),
        np.bincount(sample.true_classes, sample.weights, sample.class_count),
        np.bincount(sample.predicted_classes, sample.weights, sample.class_count),
    )


def _compute_reciprocals(values: Floats) -> Floats:
    """Return 1 / `values`, and 0 for 0."""
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def compute_accuracy(sample: Sample) -> MetricValue:
    return compute_mean(sample.y_true == sample.y_pred, sample.weights)


def compute_class_ratio(
    sample: Sample, coefficients: tuple[float, float, float], average: str, positive: int = -1
) -> MetricValue:
    """Return precision, recall, F-beta or Jaccard, averaged over classes.

    With `coefficients` (a, b, c), a class's ratio is (a + b - c) TP / (a labels + b predictions -
    c TP), and 0 where that is undefined. `average` is scikit-learn's, or "labelled" for the macro
    average over the classes that occur among the labels. "binary" selects the class `positive`.
    """
    a, b, c = coefficients
    if average == "micro":
        accuracy = compute_accuracy(sample)
        denominator = a + b - c * accuracy.value
        slope = (a + b - c) * (a + b) / denominator**2
        return MetricValue((a + b - c) * accuracy.value / denominator, slope * accuracy.influence)
    true_positives, labels, predictions = _count_classes(sample)
    inverse = _compute_reciprocals(a * labels + b * predictions - c * true_positives)
    ratios = (a + b - c) * true_positives * inverse
    shares = {
        "binary": np.arange(sample.class_count) == positive,
        "macro": labels + predictions > 0,
        "labelled": labels > 0,
        "weighted": labels,
    }[average]
    shares = shares / shares.sum()
    value, scale = float(shares @ ratios), shares * inverse
    by_label = -a * ratios * scale
    if average == "weighted":
        by_label += (ratios - value) / labels.sum()
    if_correct = (a + b - c + c * ratios) * scale
    gradient = (
        by_label[sample.true_classes]
        - (b * ratios * scale)[sample.predicted_classes]
        + (sample.y_true == sample.y_pred) * if_correct[sample.true_classes]
    )
    is_imputed = average == "binary" and not a and not predictions[positive]
    return MetricValue(value, gradient * sample.weights, imputed_fraction=float(is_imputed))


def compute_balanced_accuracy(sample: Sample) -> MetricValue:
    return compute_class_ratio(sample, (1, 0, 0), "labelled")


def compute_macro_f1(sample: Sample) -> MetricValue:
    return compute_class_ratio(sample, (1, 1, 0), "macro")


def compute_agreement(sample: Sample, is_kappa: bool = False) -> MetricValue | None:
    """Return Matthews' correlation coefficient or, if `is_kappa`, Cohen's kappa."""
    accuracy, total = compute_accuracy(sample), sample.weights.sum()
    labels, predictions = (counts / total for counts in _count_classes(sample)[1:])
    true, predicted, weights = sample.true_classes, sample.predicted_classes, sample.weights / total
    chance = float(labels @ predictions)
    chance_influence = (predictions[true] + labels[predicted] - 2 * chance) * weights
    if is_kappa:
        if (scale := 1 - chance) < EPSILON:
            return None
        log_scale_influence = -chance_influence / scale
    else:
        if min(np.count_nonzero(labels), np.count_nonzero(predictions)) < 2:
            return MetricValue(0.0, np.zeros(len(true)), imputed_fraction=1.0)
        label_variance, prediction_variance = 1 - labels @ labels, 1 - predictions @ predictions
        scale = float(label_variance * prediction_variance) ** 0.5
        log_scale_influence = weights * (
            (1 - label_variance - labels[true]) / label_variance
            + (1 - prediction_variance - predictions[predicted]) / prediction_variance
        )
    value = (accuracy.value - chance) / scale
    influence = (accuracy.influence - chance_influence) / scale - value * log_scale_influence
    return MetricValue(value, influence)


def compute_likelihood_ratio(sample: Sample, positive: int, of_positive_test: bool) -> MetricValue:
    """Return LR+ if `of_positive_test`, else LR-. An undefined ratio is 1, as in scikit-learn."""
    is_positive = sample.y_true == positive
    has_result = (sample.y_pred == positive) == of_positive_test
    if not is_positive.any() or not has_result[~is_positive].any():
        return MetricValue(1.0, np.zeros(len(is_positive)))
    top, bottom = (
        compute_mean(has_result, sample.weights * s) for s in (is_positive, ~is_positive)
    )
    value = top.value / bottom.value
    return MetricValue(value, (top.influence - value * bottom.influence) / bottom.value)


def _has_probabilities(sample: Sample) -> bool:
    return sample.is_probability and sample.class_count <= MAX_SCORED_CLASS_COUNT


def _get_label_probabilities(sample: Sample) -> Floats:
    if sample.scores is None:
        return np.where(sample.y_true == sample.y_pred, 1.0, 0.0)
    return np.asarray(sample.scores[np.arange(len(sample.y_true)), sample.true_classes])


def _get_class_shares(sample: Sample) -> Floats:
    return np.asarray(np.bincount(sample.true_classes, sample.weights) / sample.weights.sum())


def compute_brier(sample: Sample, as_skill: bool = False) -> MetricValue | None:
    """Return the Brier score or, if `as_skill`, its D² against the class shares."""
    if not _has_probabilities(sample):
        return None
    norms = 1 if sample.scores is None else np.einsum("ij,ij->i", sample.scores, sample.scores)
    losses = (1 + norms - 2 * _get_label_probabilities(sample)).clip(0)
    if not as_skill:
        return compute_mean(losses / (2 if sample.class_count == 2 else 1), sample.weights)
    if not np.ptp(sample.y_true):
        return None
    shares = _get_class_shares(sample)
    return compute_skill(losses, 1 + shares @ shares - 2 * shares[sample.true_classes], sample)


def compute_log_loss(sample: Sample, as_skill: bool = False) -> MetricValue | None:
    """Return the log loss or, if `as_skill`, its D² against the class shares."""
    if not _has_probabilities(sample):
        return None
    losses = -np.log(_get_label_probabilities(sample).clip(EPSILON, 1 - EPSILON))
    if not as_skill:
        return compute_mean(losses, sample.weights)
    if not np.ptp(sample.y_true):
        return None
    return compute_skill(losses, -np.log(_get_class_shares(sample)[sample.true_classes]), sample)
