"""Scores of saved predictions, with their confidence intervals."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import make_scorer

from splitaudit.core.target import Target
from splitaudit.metrics import intervals, selection
from splitaudit.metrics.definitions import Metric
from splitaudit.metrics.scorers import get_metric
from splitaudit.models.evaluation import FoldPredictions, Predictions
from splitaudit.tracing.lineage.matrices import Indices
from splitaudit.tracing.scoring import Array, Scorer

PROBABILITY_METRICS = (
    "average_precision_score",
    "brier_score_loss",
    "log_loss",
    "roc_auc_score",
    "top_k_accuracy_score",
)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% confidence interval, if it has one."""

    value: float
    low: float | None = None
    high: float | None = None

    def shift(self, offset: float) -> Estimate:
        return self._transform(lambda bound: bound + offset)

    def center(self, value: float) -> Estimate:
        """Return `value`, with this interval moved along."""
        return replace(self.shift(value - self.value), value=value)

    def multiply(self, factor: float) -> Estimate:
        return self._transform(lambda bound: bound * factor)

    def _transform(self, function: Callable[[float], float]) -> Estimate:
        if self.low is None or self.high is None:
            return Estimate(function(self.value))
        return Estimate(function(self.value), *sorted([function(self.low), function(self.high)]))


@dataclass(frozen=True)
class ScoredRows:
    """Predictions with their targets, ordered by fold and then by row id.

    `clusters` has an entry for each distinct row id, in order. Without it, rows are independent.
    """

    scorer: Scorer
    is_pooled: bool
    fold_ids: Indices
    row_ids: Indices
    target: Array
    predictions: Array
    clusters: intervals.ClusterStructure | None = None

    @classmethod
    def from_folds(
        cls, scorer: Scorer, is_pooled: bool, folds: list[tuple[Indices, Array, Array]]
    ) -> ScoredRows:
        """`folds` has the row ids, the target and the predictions of each fold."""
        fold_ids = np.repeat(np.arange(len(folds)), [len(fold[0]) for fold in folds])
        row_ids, target, predictions = map(np.concatenate, zip(*folds, strict=True))
        order = np.lexsort((row_ids, fold_ids))
        return cls(scorer, is_pooled, fold_ids, row_ids[order], target[order], predictions[order])

    def with_clusters(self, group_ids: Indices, time: Array | None) -> ScoredRows:
        units = np.unique_inverse(group_ids).inverse_indices
        return replace(self, clusters=intervals.ClusterStructure(units, time))

    def has_same_rows(self, other: ScoredRows) -> bool:
        return np.array_equal([self.row_ids, self.fold_ids], [other.row_ids, other.fold_ids])

    def compute_score(self, rows: Indices | None = None) -> float:
        """Return the score of the predictions at `rows`, or of all."""
        rows = np.arange(len(self.row_ids)) if rows is None else rows
        folds = self.fold_ids[rows]
        parts = [rows] if self.is_pooled else [rows[folds == fold] for fold in np.unique(folds)]
        return float(
            np.mean([self.scorer.compute(self.target[p], self.predictions[p]) for p in parts])
        )


@dataclass(frozen=True)
class _EncodedRows:
    """Scored rows in the types of `splitaudit.metrics`, whose values have no `neg_` sign."""

    metric: Metric
    target: Target
    predictions: list[Predictions]
    clusters: intervals.ClusterStructure


def _create_metric(scorer: Scorer, method: str, class_count: int) -> Metric:
    function = scorer.function
    if scorer.name in ("roc_auc", "average_precision") and class_count == 2:
        return get_metric(scorer.name)
    if scorer.is_swapped:
        function = lambda first, second, **options: scorer.function(second, first, **options)  # noqa: E731
    metric = get_metric("traced", make_scorer(function, response_method=method, **scorer.options))
    return replace(metric, scale="error") if scorer.is_loss else metric


def _encode_rows(candidates: list[ScoredRows]) -> _EncodedRows:
    """Encode the predictions of `candidates`, which have the same rows."""
    first, scorer = candidates[0], candidates[0].scorer
    first_indices = np.unique(first.row_ids, return_index=True)[1]
    truth = scorer.decode(first.target)[first_indices]
    outputs = [
        candidate.scorer.decode_predictions(candidate.predictions) for candidate in candidates
    ]
    method, classes = "predict", np.unique(truth)
    if scorer.is_regression:
        target = Target(truth.astype(float))
        answers = [FoldPredictions(output.astype(float)) for output in outputs]
    else:
        if scorer.function.__name__ in PROBABILITY_METRICS:
            method, answers = "predict_proba", list(map(_encode_scores, outputs))
        else:
            classes = np.unique(np.concatenate([truth, *outputs]))
            answers = [FoldPredictions(np.searchsorted(classes, o).astype(float)) for o in outputs]
        names = tuple(f"{c:g}" if isinstance(c, int | float) else str(c) for c in classes.tolist())
        codes = np.searchsorted(classes, truth).astype(float)
        target = Target(codes, names, 1 if len(names) == 2 else -1)
    predictions = [
        Predictions(candidate.fold_ids * (not candidate.is_pooled), indices, answer)
        for candidate, answer in zip(candidates, answers, strict=True)
        for indices in [np.searchsorted(first.row_ids[first_indices], candidate.row_ids)]
    ]
    clusters = first.clusters or intervals.ClusterStructure(np.arange(len(truth)))
    return _EncodedRows(_create_metric(scorer, method, len(classes)), target, predictions, clusters)


def _encode_scores(output: Array) -> FoldPredictions:
    scores = output.astype(float)
    scores = np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
    return FoldPredictions(scores.argmax(axis=1).astype(float), scores)


def _convert_estimate(estimate: intervals.Estimate | None, value: float, sign: int = 1) -> Estimate:
    """Return the script's own `value`, with the interval of `estimate` if there is one."""
    if estimate is None:
        return Estimate(value)
    return Estimate(estimate.value, estimate.low, estimate.high).multiply(sign).center(value)


def estimate_score(rows: ScoredRows) -> Estimate:
    """Return the score of `rows`, with its confidence interval."""
    value = rows.compute_score()
    if not np.isfinite(value):
        raise ValueError(f"{rows.scorer.name} is undefined on the real scored rows")
    encoded = _encode_rows([rows])
    factor = intervals.REFITTED_SCORE if rows.fold_ids.any() else None
    estimate = intervals.estimate_score(
        encoded.metric, encoded.target, encoded.predictions[0], encoded.clusters, factor
    )
    return _convert_estimate(estimate, value, rows.scorer.sign)


def estimate_inflation(leaky: ScoredRows, corrected: ScoredRows) -> Estimate:
    """Return how much better `leaky` scores. The interval is paired if the rows are the same."""
    direction = leaky.scorer.direction
    if corrected.clusters or not leaky.has_same_rows(corrected):
        return estimate_score(corrected).shift(-leaky.compute_score()).multiply(-direction)
    encoded = _encode_rows([leaky, corrected])
    first, second = encoded.predictions
    estimate = intervals.estimate_paired_difference(
        encoded.metric, encoded.target, first, second, encoded.clusters
    )
    return _convert_estimate(
        estimate, direction * (leaky.compute_score() - corrected.compute_score())
    )


def estimate_optimism(candidates: list[ScoredRows]) -> Estimate | None:
    """Return how much the best of `candidates`, on the same rows, owes to being picked."""
    encoded = _encode_rows(candidates)
    predictions = {str(index): values for index, values in enumerate(encoded.predictions)}
    result = selection.correct_selection(
        encoded.metric, encoded.target, predictions, encoded.clusters
    )
    return Estimate(result.optimism) if result else None


def estimate_fold_optimism(scores: Array) -> Estimate:
    """Return the same from `scores` by candidate and fold, in which higher is better."""
    means, fold_count = scores.mean(axis=1), scores.shape[1]
    deviations = (scores.T - means) / np.sqrt(fold_count * max(fold_count - 1, 1))
    return Estimate(selection.estimate_optimism(means, deviations))
