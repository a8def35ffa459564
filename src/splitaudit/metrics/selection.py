"""Compare candidates, and correct the best one's score for having been selected."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from splitaudit.core.arrays import Floats
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import Metric, compute_metric, drop_zero_weights
from splitaudit.metrics.intervals import (
    ClusterStructure,
    Estimate,
    apply_metric_sign,
    estimate_paired_difference,
    estimate_score,
)
from splitaudit.models.evaluation import Predictions

# The Monte Carlo error is then about 3% of a score's standard error.
RESAMPLE_COUNT = 2000
# A resample has this fraction of a bootstrap's variance. With all of it, the selection on a
# resample is much noisier than the real one, and a candidate that is truly better loses too much.
RESAMPLE_VARIANCE = 0.5
# Resampling saved predictions misses the variance that refitting adds over several folds. The
# selection benchmark measures the result.
REFITTED_SELECTION = 1.2


@dataclass(frozen=True)
class ModelComparison:
    """A candidate's score, and that score minus the best one's on the same rows.

    It `is_distinguishable` from the best if the interval of the difference excludes zero.
    """

    model: str
    value: float
    low: float | None
    high: float | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    is_distinguishable: bool


@dataclass(frozen=True)
class Selection:
    """The score of `best`, `corrected` by the `optimism` of selecting it among the candidates."""

    best: str
    candidate_count: int
    optimism: float
    corrected: Estimate


def compare_models(
    metric: Metric,
    target: Target,
    candidates: Mapping[str, Predictions],
    clusters: ClusterStructure,
) -> list[ModelComparison]:
    """Return the `candidates` that have a score in `metric`, the best first."""
    estimates = {
        name: estimate
        for name, predictions in candidates.items()
        if (estimate := estimate_score(metric, target, predictions, clusters))
    }
    ranking, rows = sorted(estimates, key=lambda name: -metric.sign * estimates[name].value), []
    for name in ranking:
        difference: tuple[float | None, float | None, float | None] = (None, None, None)
        is_distinguishable = False
        if name == ranking[0]:
            difference = (0.0, 0.0, 0.0)
        elif gain := estimate_paired_difference(
            metric, target, candidates[name], candidates[ranking[0]], clusters
        ):
            signed = apply_metric_sign(gain, metric)
            difference = (signed.value, signed.low, signed.high)
            is_distinguishable = gain.high is not None and gain.high < 0
        score = estimates[name]
        rows.append(
            ModelComparison(
                name, score.value, score.low, score.high, *difference, is_distinguishable
            )
        )
    return rows


def estimate_optimism(values: Floats, deviations: Floats, variance_factor: float = 1.0) -> float:
    """Return by how much the highest of `values` exceeds the expected score of its selection.

    This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018): select the best
    candidate on a resample of the units, and score it on the units that were not drawn. It is
    computed in its normal approximation, which needs no metric to be evaluated again. A resample
    moves the values by an error with the covariance of `deviations` (terms by candidates), and
    moves the out-of-bag values the opposite way, by as much as makes them independent of it.
    The true covariance is taken as `variance_factor` times that of `deviations`.
    """
    variances, directions = np.linalg.eigh(deviations.T @ deviations)
    normal = np.random.default_rng(0).standard_normal((RESAMPLE_COUNT // 2, len(values)))
    errors = normal @ (directions * variances.clip(0) ** 0.5) @ directions.T
    errors = np.vstack([errors, -errors]) * RESAMPLE_VARIANCE**0.5
    selected = (values + errors).argmax(axis=1)
    selected_errors = errors[np.arange(len(errors)), selected]
    out_of_bag = values[selected] - selected_errors * variance_factor / RESAMPLE_VARIANCE
    return max(0.0, float(values.max() - out_of_bag.mean()))


def correct_selection(
    metric: Metric,
    target: Target,
    candidates: Mapping[str, Predictions],
    clusters: ClusterStructure,
) -> Selection | None:
    """Return the best candidate's score, corrected for selection, from saved predictions.

    Candidates are compared on the rows that all of them predict. Returns None unless two have a
    score there, over at least two units.
    """
    if len(candidates) < 2:
        return None
    rows = [drop_zero_weights(target, predictions).row for predictions in candidates.values()]
    shared = reduce(lambda a, b: a if np.array_equal(a, b) else np.intersect1d(a, b), rows)
    candidates = {name: predictions.select_rows(shared) for name, predictions in candidates.items()}
    scores = {
        name: score
        for name, predictions in candidates.items()
        if (score := compute_metric(metric, target, predictions))
    }
    if len(scores) < 2:
        return None
    values, optimism = metric.sign * np.array([score.value for score in scores.values()]), 0.0
    best = list(scores)[values.argmax()]
    estimate = estimate_score(metric, target, candidates[best], clusters)
    if estimate is None or estimate.low is None or estimate.high is None:
        return None
    factor = REFITTED_SELECTION if np.ptp(candidates[best].fold) else 1.0
    for clustering in clusters.get_clusterings(target, shared):
        deviations = [
            score.compute_deviations(clustering.ids[candidates[name].row], clustering.count)
            for name, score in scores.items()
        ]
        optimism = max(optimism, estimate_optimism(values, np.column_stack(deviations), factor))
    floor = 0.0 if metric.scale.endswith("share") else -np.inf
    value, low, high = (
        max(floor, bound - metric.sign * optimism)
        for bound in (estimate.value, estimate.low, estimate.high)
    )
    # The correction is uncertain itself, so the interval keeps its optimistic bound.
    low, high = min(low, estimate.low), max(high, estimate.high)
    return Selection(best, len(scores), optimism, Estimate(value, low, high, estimate.units))
