"""Statistics of predicted numbers, each with its influence function."""

from collections.abc import Callable

import numpy as np

from splitaudit.core.arrays import Floats
from splitaudit.metrics.sample import MetricValue, Sample, ScorerError, compute_mean


def _compute_poisson_deviance(y_true: Floats, y_pred: Floats) -> Floats:
    log_ratio = np.log(np.where(y_true == 0, 1, y_true)) - np.log(y_pred)
    return np.asarray(2 * (y_true * log_ratio - y_true + y_pred))


# Each maps labels and predictions to losses, which are not finite outside the loss's domain.
LOSSES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "absolute": lambda y, p: np.abs(y - p),
    "squared": lambda y, p: (y - p) ** 2,
    "squared logarithmic": lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2,
    "percentage": lambda y, p: np.abs(y - p) / np.maximum(np.abs(y), np.finfo(float).eps),
    "Poisson": _compute_poisson_deviance,
    "gamma": lambda y, p: 2 * (np.log(p) - np.log(y) + y / p - 1),
}


def compute_mean_loss(sample: Sample, loss: str, take_root: bool = False) -> MetricValue:
    """Return the mean of the loss named `loss` in LOSSES, or its square root."""
    with np.errstate(divide="ignore", invalid="ignore"):
        losses = LOSSES[loss](sample.y_true, sample.y_pred)
    if not (is_finite := np.isfinite(losses)).all():
        index = is_finite.argmin()
        raise ScorerError(
            f"The {loss} loss is undefined for the label {sample.y_true[index]:g} with the "
            f"prediction {sample.y_pred[index]:g}. Choose another `metric`."
        )
    mean = compute_mean(losses, sample.weights)
    if not take_root:
        return mean
    return MetricValue(root := max(mean.value, 0) ** 0.5, mean.influence / (2 * root or 1))


def compute_skill(losses: Floats, null_losses: Floats, sample: Sample) -> MetricValue:
    """Return 1 - loss / null loss, where the null model is the constant of least loss.

    The null loss is stationary in that constant, so fitting it adds no influence.
    """
    null_total = (sample.weights * null_losses).sum()
    ratio = float((sample.weights * losses).sum() / null_total)
    return MetricValue(1 - ratio, (ratio * null_losses - losses) * (sample.weights / null_total))


def _subtract_mean(values: Floats, sample: Sample) -> Floats:
    return values - np.average(values, weights=sample.weights)


def compute_r2(sample: Sample) -> MetricValue | None:
    """Return R², or None if the labels are constant."""
    return compute_explained(sample, "squared") if np.ptp(sample.y_true) else None


def compute_explained(sample: Sample, loss: str) -> MetricValue | None:
    """Return the explained fraction of the "squared" or "absolute" loss, or of the "variance".

    As in scikit-learn, constant labels give 1 if the loss is zero and 0 otherwise.
    """
    if len(sample.y_true) < 2:
        return None
    errors = sample.y_true - sample.y_pred
    errors = _subtract_mean(errors, sample) if loss == "variance" else errors
    if not np.ptp(sample.y_true):
        return MetricValue(float(not errors.any()), np.zeros(len(errors)))
    if loss != "absolute":
        return compute_skill(errors**2, _subtract_mean(sample.y_true, sample) ** 2, sample)
    median = np.quantile(sample.y_true, 0.5, weights=sample.weights, method="inverted_cdf")
    return compute_skill(np.abs(errors), np.abs(sample.y_true - median), sample)
