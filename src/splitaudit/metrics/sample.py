"""The input and output of a statistic, and the two ways to apply one to several folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError
from splitaudit.models.evaluation import Predictions


class ScorerError(ConfigError):
    """A scorer raised an exception, or is undefined for the labels or predictions."""


@dataclass(frozen=True, eq=False)
class MetricValue:
    """A metric's value, and what is needed to estimate its variance.

    `influence` has, for each prediction, the change in `value` from counting it once more. A
    scorer without an influence function sets `bootstrap`, which maps each prediction's cluster
    index and the cluster count to scaled replicates (see `compute_deviations`).
    `skipped_fold_count` counts the folds on which the metric is undefined, and
    `averaged_fold_count` those in a scorer's mean. `step_size` replaces `get_step_size` for a
    scorer whose range is unknown. `imputed_fraction` is the fraction of folds whose value is 0 only
    by scikit-learn's convention, such as precision without a positive prediction.
    """

    value: float
    influence: Floats
    bootstrap: Callable[[Ints, int], Floats] | None = None
    skipped_fold_count: int = 0
    averaged_fold_count: int = 0
    step_size: float | None = None
    imputed_fraction: float = 0.0

    def compute_deviations(self, cluster_ids: Ints, cluster_count: int) -> Floats:
        """Return terms whose sum of squares is the variance of `value` over the clusters.

        Terms of two values on the same clusters align, so they can be subtracted.
        """
        totals = np.bincount(cluster_ids, self.influence, cluster_count).astype(float, copy=False)
        if self.bootstrap is None:
            return totals
        return np.append(totals, self.bootstrap(cluster_ids, cluster_count))


@dataclass(frozen=True, eq=False)
class Sample:
    """Labels, predictions and sample weights of the same rows. Classes are indices, as floats.

    `scores` has a column for each class, or is None if only classes were predicted. `decision`
    has the decision values of a model that gives probabilities too.
    """

    y_true: Floats
    y_pred: Floats
    weights: Floats
    scores: Floats | None
    is_probability: bool
    class_count: int
    decision: Floats | None = None

    @cached_property
    def true_classes(self) -> Ints:
        return self.y_true.astype(np.int64)

    @cached_property
    def predicted_classes(self) -> Ints:
        return self.y_pred.astype(np.int64)

    def get_scores(self, class_index: int) -> Floats | Bools:
        """Return one class's scores; without scores, whether the class was predicted."""
        return self.y_pred == class_index if self.scores is None else self.scores[:, class_index]

    def take(self, indices: Ints | slice) -> Sample:
        return replace(
            self,
            y_true=self.y_true[indices],
            y_pred=self.y_pred[indices],
            weights=self.weights[indices],
            scores=None if self.scores is None else self.scores[indices],
            decision=None if self.decision is None else self.decision[indices],
        )


type Statistic = Callable[[Sample], MetricValue | None]
type Measure = Callable[[Target, Predictions], MetricValue | None]


def make_sample(target: Target, predictions: Predictions) -> Sample:
    rows, outputs = predictions.row, predictions.outputs
    return Sample(
        target.values[rows],
        outputs.value,
        np.ones(len(rows)) if target.weights is None else target.weights[rows],
        outputs.scores,
        outputs.has_probabilities,
        len(target.classes),
        outputs.decision,
    )


def group_indices(codes: Ints) -> list[Ints]:
    """Return the indices of each distinct non-negative code, in the order of the codes."""
    counts = np.bincount(codes)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(counts[counts > 0])[:-1])


def compute_mean(values: Floats | Bools, weights: Floats) -> MetricValue:
    total = weights.sum()
    mean = float((weights * values).sum() / total)
    return MetricValue(mean, (values - mean) * (weights / total))


def pool_folds(statistic: Statistic) -> Measure:
    """Return a measure that computes `statistic` once, on the predictions of all folds."""
    return lambda target, predictions: statistic(make_sample(target, predictions))


def get_minority_indices(target: Target, predictions: Predictions, indices: Ints) -> Ints:
    """Return those of `indices` whose class is the rarest among them; all, in regression."""
    classes = target.strata[predictions.row[indices]]
    counts = np.bincount(classes)
    return indices.compress(classes == np.where(counts > 0, counts, len(indices) + 1).argmin())


def average_fold_values(
    size: int, folds: list[tuple[Ints, Ints, MetricValue | None]]
) -> MetricValue | None:
    """Return the unweighted mean over the folds that have a value, as `cross_val_score` does.

    Each fold is (its indices among `size` predictions, its carrier indices, its value). A fold
    with one unit, or one unit of a rare class, shows no variance within itself. Its deviation from
    the mean is therefore added to the influence of its carriers.
    """
    defined = [(indices, carriers, result) for indices, carriers, result in folds if result]
    if not defined:
        return None
    mean, influence = float(np.mean([result.value for *_, result in defined])), np.zeros(size)
    for indices, carriers, result in defined:
        influence[indices] = result.influence
        influence[carriers] += (result.value - mean) / len(carriers)
    return MetricValue(
        mean,
        influence / len(defined),
        skipped_fold_count=len(folds) - len(defined),
        averaged_fold_count=len(defined),
        imputed_fraction=float(np.mean([result.imputed_fraction for *_, result in defined])),
    )


def average_folds(statistic: Statistic) -> Measure:
    """Return a measure that computes `statistic` on each fold and takes the mean."""

    def measure_folds(target: Target, predictions: Predictions) -> MetricValue | None:
        sample = make_sample(target, predictions)
        folds = [
            (
                indices,
                get_minority_indices(target, predictions, indices),
                statistic(sample.take(indices)),
            )
            for indices in group_indices(predictions.fold)
        ]
        return average_fold_values(len(predictions.row), folds)

    return measure_folds
