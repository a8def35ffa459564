"""A score on each fold, and on each group of rows."""

from dataclasses import dataclass, replace

import numpy as np

from splitaudit.core.arrays import Ints
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError
from splitaudit.metrics import regression
from splitaudit.metrics.definitions import METRICS, Metric, compute_metric
from splitaudit.metrics.intervals import REFITTED_SCORE, ClusterStructure, estimate_score
from splitaudit.metrics.sample import average_folds, group_indices
from splitaudit.models.evaluation import Predictions

# More groups than this make no readable table, and suggest a measurement or an identifier.
MAX_GROUP_COUNT = 200


@dataclass(frozen=True)
class GroupScore:
    """The score on the `rows` whose column `by` is `group`; None where it is undefined."""

    by: str
    group: str
    rows: int
    value: float | None
    low: float | None
    high: float | None


def compute_fold_mean(metric: Metric, target: Target, predictions: Predictions) -> float | None:
    """Return the mean over folds, as `cross_val_score` gives it, also for a pooled metric."""
    if metric.name == "r2":
        # Unlike the pooled R², scikit-learn's has a value on a fold with constant labels.
        measure = average_folds(lambda sample: regression.compute_explained(sample, "squared"))
        metric = replace(metric, measure=measure)
    if metric.name in ("r2", "roc_auc", "average_precision") or metric.name not in METRICS:
        score = compute_metric(metric, target, predictions)
        return score.value if score else None
    folds = (predictions.take(indices) for indices in group_indices(predictions.fold))
    values = [score.value for fold in folds if (score := compute_metric(metric, target, fold))]
    return float(np.mean(values)) if values else None


def score_groups(
    metric: Metric,
    target: Target,
    metadata: SampleMetadata,
    predictions: Predictions,
    clusters: ClusterStructure,
    by: tuple[str, Ints, list[str]],
) -> list[GroupScore]:
    """Return the score of each group that has predictions, in the order of the group names.

    `by` is the column's name, each row's group index (-1 for none) and the group names.
    A scorer is computed once on all of a group's predictions, since its part of one fold can be
    a few rows. Where each group is one unit, intervals are over the rows within it.
    """
    column, codes, names = by
    predictions = predictions.filter(codes[predictions.row] >= 0)
    if not len(predictions.row):
        return []
    groups = group_indices(codes[predictions.row])
    if len(groups) > MAX_GROUP_COUNT:
        raise ConfigError(
            f"`by`: `{column}` has {len(groups):,} values, and at most {MAX_GROUP_COUNT} can be "
            "listed. Name a column of sites, periods or ranges."
        )
    if not any(np.ptp(clusters.units[predictions.row[indices]]) for indices in groups):
        clusters = ClusterStructure(metadata.duplicate_groups, clusters.time)
    scores = []
    for indices in groups:
        group = predictions.take(indices)
        factor = REFITTED_SCORE if np.ptp(group.fold) else 1.0
        if metric.name not in METRICS:
            group = replace(group, fold=np.zeros_like(group.fold))
        estimate = None
        if metric.is_informative(target, group.row):
            estimate = estimate_score(metric, target, group, clusters, factor)
        values = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
        name = names[codes[group.row[0]]]
        scores.append(GroupScore(column, name, len(np.unique(group.row)), *values))
    return sorted(scores, key=lambda score: _get_sort_key(score.group))


def _get_sort_key(name: str) -> tuple[float, str]:
    """Sort numbers by value, before text."""
    return (
        (float(name), "")
        if name.removeprefix("-").replace(".", "", 1).isdecimal()
        else (np.inf, name)
    )
