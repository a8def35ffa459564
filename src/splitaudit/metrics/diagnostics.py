"""The decision threshold, the rates that it gives, and the calibration of probabilities."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import expit, logit

from splitaudit.core.arrays import Floats
from splitaudit.core.target import CLASSIFICATION, Target
from splitaudit.metrics.definitions import METRICS, Metric
from splitaudit.metrics.intervals import ClusterStructure, Estimate, estimate_score
from splitaudit.metrics.sample import MetricValue, Sample, make_sample, pool_folds
from splitaudit.models.evaluation import Predictions

# A probability nearer to 0 or 1 than this is clipped, so that one row cannot determine the slope.
MIN_PROBABILITY = 1e-6
# Newton's method needs more steps than this only if the classes are separated.
MAX_NEWTON_STEP_COUNT = 40


@dataclass(frozen=True)
class ThresholdStatistics:
    """Rates of the positive class, pooled over folds. One with an empty denominator is None."""

    sensitivity: Estimate | None
    specificity: Estimate | None
    positive_predictive_value: Estimate | None
    negative_predictive_value: Estimate | None


@dataclass(frozen=True)
class Calibration:
    """Logistic recalibration. Calibrated probabilities have `slope` 1 and `intercept` 0.

    The intercept is fitted with the slope fixed at 1 (calibration in the large).
    """

    slope: Estimate
    intercept: Estimate


def has_probabilities(predictions: Predictions) -> bool:
    return predictions.outputs.scores is not None and predictions.outputs.has_probabilities


def apply_threshold(
    predictions: Predictions, target: Target, threshold: float | None
) -> Predictions:
    """Predict the positive class where its probability is at least `threshold`.

    Other rows get the most probable other class. Predictions without probabilities, and a
    `threshold` of None, are returned unchanged.
    """
    scores = predictions.outputs.scores
    if threshold is None or scores is None or not has_probabilities(predictions):
        return predictions
    if target.positive < 0:
        return predictions
    others = np.delete(np.arange(len(target.classes)), target.positive)
    is_positive = scores[:, target.positive] >= threshold
    classes = np.where(is_positive, target.positive, others[scores[:, others].argmax(axis=1)])
    return replace(predictions, outputs=replace(predictions.outputs, value=classes.astype(float)))


def estimate_threshold_statistics(
    target: Target, predictions: Predictions, clusters: ClusterStructure
) -> ThresholdStatistics | None:
    """Return the rates of the positive class against the rest, or None if there is none."""
    if target.positive < 0 or not len(predictions.row):
        return None
    binary = replace(target, values=(target.values == target.positive).astype(float))
    is_positive = binary.values[predictions.row] == 1
    is_predicted = predictions.outputs.value == target.positive
    outputs = replace(predictions.outputs, value=is_predicted.astype(float), scores=None)
    predictions = replace(predictions, outputs=outputs)
    return ThresholdStatistics(
        *(
            estimate_score(METRICS["accuracy"], binary, predictions.filter(denominator), clusters)
            for denominator in (is_positive, ~is_positive, is_predicted, ~is_predicted)
        )
    )


def _compute_logits(probabilities: Floats) -> Floats | None:
    """Return the logits, or None if every probability is 0 or 1.

    An exact 0 or 1, as from a forest's unanimous vote, means a probability beyond the model's
    resolution. It is moved inward by half the smallest distance that the model does resolve.
    """
    distances = np.minimum(probabilities, 1 - probabilities)
    if not (is_resolved := distances > np.finfo(np.float64).eps).any():
        return None
    margin = max(distances[is_resolved].min() / 2, MIN_PROBABILITY)
    return np.asarray(logit(np.clip(probabilities, margin, 1 - margin)))


def _fit_logistic(
    design: Floats, offset: Floats | float, labels: Floats, weights: Floats
) -> MetricValue | None:
    """Return the last coefficient of a logistic regression on the rows of `design`, if finite."""
    coefficients = np.zeros(len(design))
    for _ in range(MAX_NEWTON_STEP_COUNT):
        fitted = expit(coefficients @ design + offset)
        hessian = (design * (weights * fitted * (1 - fitted))) @ design.T
        try:
            inverse = np.linalg.inv(hessian)
        except np.linalg.LinAlgError:
            return None
        residuals = weights * (labels - fitted)
        step = inverse @ (design @ residuals)
        # A full step on the offset model overshoots where most probabilities are near 0 or 1.
        coefficients += step if len(design) > 1 else step.clip(-1, 1)
        if np.abs(step).max() < 1e-6:
            return MetricValue(float(coefficients[-1]), (inverse[-1] @ design) * residuals)
    return None


def estimate_calibration(
    target: Target, predictions: Predictions, clusters: ClusterStructure
) -> Calibration | None:
    """Return the calibration of the positive class's probabilities, where it can be fitted."""
    if target.positive < 0 or not has_probabilities(predictions) or not len(predictions.row):
        return None
    probabilities = make_sample(target, predictions).get_scores(target.positive)
    logits = _compute_logits(probabilities.astype(np.float64))
    if logits is None or not np.ptp(logits):
        return None

    def estimate_coefficient(is_slope: bool) -> Estimate | None:
        def fit_coefficient(sample: Sample) -> MetricValue | None:
            design = np.stack([np.ones(len(logits)), logits][: 1 + is_slope])
            labels = (sample.y_true == target.positive).astype(float)
            return _fit_logistic(design, 0.0 if is_slope else logits, labels, sample.weights)

        metric = Metric(
            "calibration", "calibration", CLASSIFICATION, "unbounded", pool_folds(fit_coefficient)
        )
        return estimate_score(metric, target, predictions, clusters)

    slope, intercept = estimate_coefficient(True), estimate_coefficient(False)
    return Calibration(slope, intercept) if slope and intercept else None
