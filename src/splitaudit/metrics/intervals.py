"""Scores and differences between scores, with 95% confidence intervals over independent units."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import METRICS, Metric, compute_metric, drop_zero_weights
from splitaudit.metrics.sample import MetricValue
from splitaudit.metrics.variance import (
    Clustering,
    compute_bounds,
    estimate_variance,
    get_step_size,
)
from splitaudit.metrics.variance import ClusterStructure as ClusterStructure
from splitaudit.models.evaluation import Predictions
from splitaudit.models.learners import BASELINES, NEAREST

MIN_UNIT_COUNT = 10
# In k folds each unit is scored once and also trains the other folds, which about doubles the
# variance of a score, and does more to a difference. The coverage benchmark measures the result.
REFITTED_SCORE, REFITTED_DIFFERENCE = 2.0, 3.0
# A fold that scikit-learn scores as 0 for want of a denominator could have this value instead.
IMPUTED_FOLD_VALUE = 0.5


@dataclass(frozen=True)
class Estimate:
    """A value with its confidence interval; with a single unit the bounds are None."""

    value: float
    low: float | None
    high: float | None
    units: int


def _merge_bounds(
    value: float, bounds: list[tuple[float, float]], clusterings: list[Clustering]
) -> Estimate:
    """Return the interval that covers those of all the clusterings."""
    unit_count = min(clustering.count for clustering in clusterings)
    if unit_count < 2:
        return Estimate(value, None, None, unit_count)
    lows, highs = zip(*bounds, strict=True)
    return Estimate(value, min(lows), max(highs), unit_count)


def estimate_score(
    metric: Metric,
    target: Target,
    predictions: Predictions,
    clusters: ClusterStructure,
    variance_factor: float | None = None,
) -> Estimate | None:
    """Return the score with its interval, or None where `metric` is undefined.

    `variance_factor` defaults to REFITTED_SCORE for several folds, and to 1 for one.
    """
    predictions = drop_zero_weights(target, predictions)
    if (score := compute_metric(metric, target, predictions)) is None:
        return None
    factor = variance_factor or (REFITTED_SCORE if np.ptp(predictions.fold) else 1.0)
    clusterings, bounds = clusters.get_clusterings(target, predictions.row), []
    for clustering in (c for c in clusterings if c.count > 1):
        deviations = score.compute_deviations(clustering.ids[predictions.row], clustering.count)
        variance = estimate_variance(
            metric, deviations, clustering, factor, score.averaged_fold_count
        )
        low, high = compute_bounds(metric, score, variance, len(predictions.row))
        if score.imputed_fraction:
            high = min(1.0, high + IMPUTED_FOLD_VALUE * score.imputed_fraction)
        bounds.append((low, high))
    return _merge_bounds(score.value, bounds, clusterings)


@dataclass(frozen=True)
class PairedDifference:
    """By how much the first of two `scores` is better. `rows` has the rows behind each score."""

    value: float
    scores: tuple[MetricValue, MetricValue]
    rows: tuple[Ints, Ints]
    step_size: float

    def compute_deviations(self, ids: Ints, count: int) -> Floats:
        """Return the deviations over `count` clusters, whose `ids` are indexed by row."""
        first, second = (
            score.compute_deviations(ids[rows], count)
            for score, rows in zip(self.scores, self.rows, strict=True)
        )
        return first - second

    @property
    def influence(self) -> Floats:
        """Deviations whose norm is the standard error if all rows are independent."""
        count = max(int(rows.max()) for rows in self.rows) + 1
        return self.compute_deviations(np.arange(count), count)


def _subtract_scores(
    metric: Metric, target: Target, first: Predictions, second: Predictions
) -> PairedDifference | None:
    one, other = (compute_metric(metric, target, side) for side in (first, second))
    if one is None or other is None:
        return None
    step_size = min(get_step_size(metric, one), get_step_size(metric, other))
    value = metric.sign * (one.value - other.value)
    return PairedDifference(value, (one, other), (first.row, second.row), step_size)


def compute_paired_difference(
    metric: Metric, target: Target, first: Predictions, second: Predictions
) -> PairedDifference | None:
    """Return by how much `first` is better than `second`, on the rows that both predict."""
    if not np.array_equal(first.row, second.row):
        first, second = first.select_rows(second.row), second.select_rows(first.row)
    return _subtract_scores(
        metric, target, drop_zero_weights(target, first), drop_zero_weights(target, second)
    )


def _estimate_difference(
    metric: Metric,
    target: Target,
    difference: PairedDifference,
    clusters: ClusterStructure,
    factor: float,
) -> Estimate:
    clusterings, bounds = clusters.get_clusterings(target, *difference.rows), []
    limit, value = 1.0 if metric.scale.endswith("share") else np.inf, difference.value
    # The baseline's 0 on every fold is no accident of a small fold.
    imputed = max(score.imputed_fraction % 1 for score in difference.scores)
    fold_count = max(score.averaged_fold_count for score in difference.scores)
    for clustering in (c for c in clusterings if c.count > 1):
        deviations = difference.compute_deviations(clustering.ids, clustering.count)
        variance = estimate_variance(metric, deviations, clustering, factor, fold_count)
        margin = variance.compute_margin(difference.step_size) + IMPUTED_FOLD_VALUE * imputed
        bounds.append((max(-limit, value - margin), min(limit, value + margin)))
    return _merge_bounds(value, bounds, clusterings)


def estimate_paired_difference(
    metric: Metric,
    target: Target,
    first: Predictions,
    second: Predictions,
    clusters: ClusterStructure,
    refitted: float = REFITTED_DIFFERENCE,
) -> Estimate | None:
    """Return by how much `first` is better than `second` on the same rows, with a t interval.

    With several folds, the variance is multiplied by `refitted`.
    """
    if (difference := compute_paired_difference(metric, target, first, second)) is None:
        return None
    factor = refitted if np.ptp(first.fold) or np.ptp(second.fold) else 1.0
    return _estimate_difference(metric, target, difference, clusters, factor)


def estimate_subgroup_difference(
    metric: Metric,
    target: Target,
    predictions: Predictions,
    marked: Bools,
    clusters: ClusterStructure,
) -> Estimate | None:
    """Return by how much the `marked` predictions are better than the rest, if both are enough."""
    subgroups = [drop_zero_weights(target, predictions.filter(mask)) for mask in (marked, ~marked)]
    if min(len(subgroup.row) for subgroup in subgroups) < MIN_UNIT_COUNT:
        return None
    if (difference := _subtract_scores(metric, target, *subgroups)) is None:
        return None
    # A small subgroup without an error shows no variance, yet up to 3 in as many could be wrong.
    total, *unit_counts = (len(np.unique(clusters.units[p.row])) for p in (predictions, *subgroups))
    difference = replace(difference, step_size=3 * difference.step_size * total / min(unit_counts))
    return _estimate_difference(metric, target, difference, clusters, 1.0)


def get_difference_name(model: str, other: str) -> str:
    """Return the name under which the scores list the difference between two models."""
    return "difference" if model == NEAREST else f"{model} - {other}"


def cache_measurements(metric: Metric) -> Metric:
    """Return `metric` with a cache, for a model's score and its differences to share."""
    return replace(metric, measure=cache(metric.measure))


def score_models(
    target: Target,
    predictions: dict[str, Predictions],
    clusters: ClusterStructure,
    headline: Metric | None = None,
) -> dict[tuple[str, str], Estimate]:
    """Return estimates by (model, metric), in the built-in metrics that apply and in `headline`.

    Each model's differences from the baseline and from 1-NN are listed like models.
    """
    baseline = BASELINES[target.task]
    pairs = [(NEAREST, baseline)]
    pairs += [(m, o) for m in predictions if m not in pairs[0] for o in (baseline, NEAREST)]
    scores: dict[str, dict[str, Estimate | None]] = defaultdict(dict)
    for name, metric in (METRICS | ({headline.name: headline} if headline else {})).items():
        metric = cache_measurements(metric)
        for model, model_predictions in predictions.items():
            scores[model][name] = estimate_score(metric, target, model_predictions, clusters)
        for model, other in pairs:
            # The baseline learns next to nothing, so a difference from it varies as a score does.
            factor = REFITTED_SCORE if other == baseline else REFITTED_DIFFERENCE
            gain = estimate_paired_difference(
                metric, target, predictions[model], predictions[other], clusters, factor
            )
            # A listed difference is a plain subtraction, also where lower is better.
            scores[get_difference_name(model, other)][name] = gain and apply_metric_sign(
                gain, metric
            )
    return {(model, name): e for model, row in scores.items() for name, e in row.items() if e}


def apply_metric_sign(estimate: Estimate, metric: Metric) -> Estimate:
    """Convert a subtraction to a gain, or back: they are opposite where lower is better."""
    if metric.sign > 0:
        return estimate
    low, high = (None if bound is None else -bound for bound in (estimate.high, estimate.low))
    return Estimate(-estimate.value, low, high, estimate.units)


def classify_difference(differences: Mapping[str, Estimate], metric: Metric) -> str:
    """Return "beats", "worse", "unclear" or "too_few", from two models' differences by metric."""
    gain = apply_metric_sign(differences[metric.name], metric)
    if gain.units < MIN_UNIT_COUNT or gain.low is None or gain.high is None:
        return "too_few"
    second = metric.confirmed_by or ""
    if gain.low > 0 and (
        second not in differences or classify_difference(differences, METRICS[second]) == "beats"
    ):
        return "beats"
    return "worse" if gain.high < 0 else "unclear"
