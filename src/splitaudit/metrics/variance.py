"""Clusters of dependent rows, and 95% bounds from a cluster-robust variance."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
lazy from scipy.special import betaincinv, stdtrit

from splitaudit.core.arrays import (
    Bools,
    Floats,
    Ints,
    bin_by_quantile,
    fill_missing_groups,
    renumber_codes,
)
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import Metric
from splitaudit.metrics.sample import MetricValue

TIME_BLOCK_COUNT = 10
# The scales on which a rare class weighs as much as a common one.
CLASS_SCALES = ("class_share", "correlation")
# A ratio such as precision is biased and erratic on a fold of m units, by an amount of order 1 / m.
# Its variance grows by this many times 1 / m. The coverage benchmark measures the result.
SMALL_FOLD_ALLOWANCE = 3.0


@cache
def get_t_quantile(observation_count: float) -> float:
    return float(stdtrit(observation_count - 1, 0.975))


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition of the scored `rows` into `count` clusters. `ids` is indexed by row."""

    rows: Ints
    ids: Ints
    count: int
    target: Target

    @cached_property
    def class_sizes(self) -> tuple[Ints, Ints]:
        """The number of rows, and of clusters, of each class that occurs."""
        strata = renumber_codes(self.target.strata[self.rows])
        row_counts = np.bincount(strata)
        if self.count == len(self.rows):
            return row_counts, row_counts
        pairs = np.sort(self.ids[self.rows] * len(row_counts) + strata)
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
        return row_counts, np.bincount(pairs % len(row_counts))

    @cached_property
    def class_limits(self) -> tuple[float, int, int]:
        """The observation count for the t quantile, and the most and fewest effective trials."""
        row_counts, cluster_counts = self.class_sizes
        # The few clusters of a rare class estimate its variance poorly: Welch's degrees of freedom.
        inverse = 1 / cluster_counts
        freedom = inverse.sum() ** 2 / (inverse**2 / np.maximum(cluster_counts - 1, 1)).sum()
        # A rare class without an error shows no variance, yet its next row could be wrong. So no
        # class counts as larger than the rarest.
        max_trials = len(row_counts) * int(np.minimum(row_counts, cluster_counts**2).min())
        return min(self.count, freedom + 1), max_trials, len(row_counts) * int(cluster_counts.min())


@dataclass(frozen=True)
class ClusterStructure:
    """Rows depend on one another within their unit and, if `time` is given, when close in time."""

    units: Ints
    time: Floats | None = None
    _latest: list[tuple[Target, Bools, list[Clustering]]] = field(
        default_factory=list, init=False, repr=False, compare=False
    )

    def get_clusterings(self, target: Target, *row_arrays: Ints) -> list[Clustering]:
        """Return the partitions, by unit and by time, of the rows in any of `row_arrays`."""
        is_scored = np.zeros(len(self.units), dtype=bool)
        for rows in row_arrays:
            is_scored[rows] = True
        for latest_target, latest_mask, clusterings in self._latest:
            if latest_target is target and np.array_equal(latest_mask, is_scored):
                return clusterings
        rows, clusterings = np.flatnonzero(is_scored), []
        partitions = [self.units[rows]]
        if self.time is not None:
            blocks = bin_by_quantile(self.time[rows], TIME_BLOCK_COUNT)
            partitions.append(fill_missing_groups(blocks))
        for partition in partitions:
            ids = np.zeros(len(is_scored), dtype=np.int64)
            ids[rows] = renumber_codes(partition)
            clusterings.append(Clustering(rows, ids, int(ids.max()) + 1, target))
        self._latest[:] = [(target, is_scored, clusterings)]
        return clusterings


@dataclass(frozen=True)
class VarianceEstimate:
    """A variance over `cluster_count` clusters, and the range of effective trials behind it."""

    variance: float
    cluster_count: int
    max_trials: int
    min_trials: int

    def compute_margin(self, step_size: float) -> float:
        """Return the half-width of the t interval.

        Models that happen to agree show no variance, so this allows for one more unit that moves
        the value by its share of `step_size`.
        """
        variance = self.variance + (step_size / self.min_trials) ** 2
        return float(get_t_quantile(self.cluster_count) * variance**0.5)


def estimate_variance(
    metric: Metric, deviations: Floats, clustering: Clustering, factor: float, fold_count: int
) -> VarianceEstimate:
    """Return `factor` times the variance that `MetricValue.compute_deviations` describes.

    `fold_count` is the number of folds that a scorer was averaged over, and else 0.
    """
    count = clustering.count
    variance = factor * float((deviations * deviations).sum()) * count / (count - 1)
    observation_count, max_trials, min_trials = float(count), len(clustering.rows), count
    # An unknown scorer may depend on the rare class as much as recall does.
    if metric.scale in CLASS_SCALES or metric.confirmed_by:
        observation_count, max_trials, min_trials = clustering.class_limits
    if replicate_count := len(deviations) - count:
        observation_count = min(observation_count, replicate_count)
    if metric.scale not in ("share", "error", "negated_error"):
        variance *= 1 + SMALL_FOLD_ALLOWANCE * min(1, fold_count / min_trials)
    variance *= (get_t_quantile(observation_count) / get_t_quantile(count)) ** 2
    return VarianceEstimate(variance, count, max_trials, min_trials)


def get_error(metric: Metric, value: float) -> float | None:
    """Return the positive error that `value` stands for, if the metric's scale has one."""
    return {"error": value, "negated_error": -value, "explained": 1 - value}.get(metric.scale)


def get_step_size(metric: Metric, score: MetricValue) -> float:
    """Return about how far `score` would move if every unit were predicted differently."""
    if score.step_size is not None:
        return score.step_size
    if (error := get_error(metric, score.value)) is not None:
        # Squared errors are among the scorers, and their distribution has a long tail.
        return error / 2 if metric.name in ("brier", "mae", "rmse") else 2 * error
    return {"unbounded": abs(score.value) / 2, "correlation": 1.0}.get(metric.scale, 0.5)


def _compute_korn_graubard(
    value: float, estimate: VarianceEstimate, row_count: int
) -> tuple[float, float]:
    # A share of 0 or 1 says nothing of the correlation within a unit, so it is taken as 1.
    trial_variance, trials = value * (1 - value), float(estimate.min_trials)
    if trial_variance > 1e-12:
        trials = trial_variance / max(estimate.variance, trial_variance / estimate.max_trials)
    trials *= (get_t_quantile(row_count) / get_t_quantile(estimate.cluster_count)) ** 2
    successes, failures = trials * value, trials * (1 - value)
    low = betaincinv(successes, failures + 1, 0.025) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if failures > 0 else 1.0
    return float(low), float(high)


def compute_bounds(
    metric: Metric, score: MetricValue, estimate: VarianceEstimate, row_count: int
) -> tuple[float, float]:
    """Return Korn and Graubard's interval for a share, and else a t interval.

    For an error, the t interval is that of its logarithm.
    """
    value = score.value
    if metric.scale.endswith("share"):
        return _compute_korn_graubard(value, estimate, row_count)
    margin = estimate.compute_margin(get_step_size(metric, score))
    if (error := get_error(metric, value)) is None:
        limit = 1.0 if metric.scale == "correlation" else np.inf
        return max(-limit, value - margin), min(limit, value + margin)
    factor = float(np.exp(min(margin / error, 50))) if error > 0 else 1.0
    if metric.scale == "error":
        return error / factor, error * factor
    best = float(metric.scale == "explained")
    return best - error * factor, best - error / factor
