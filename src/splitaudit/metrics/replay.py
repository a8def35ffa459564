"""Evaluate any scikit-learn scorer on saved predictions, and bootstrap it over clusters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import sklearn
lazy from sklearn.utils import Tags, TargetTags

from splitaudit.core.arrays import Floats, Ints, sample_rows
from splitaudit.core.target import Target
from splitaudit.metrics.sample import (
    MetricValue,
    Sample,
    ScorerError,
    average_fold_values,
    get_minority_indices,
    group_indices,
    make_sample,
)
from splitaudit.models.evaluation import Predictions
from splitaudit.models.inputs import get_class_labels, make_labels
from splitaudit.models.model_frame import ModelFrame, take_rows

# The replicates estimate only a variance, and the t interval allows for their number.
REPLICATE_COUNT = 20
# A replicate of a larger table draws fewer clusters (m out of n), and its deviation is rescaled.
MAX_REPLICATE_ROW_COUNT, MIN_DRAWN_CLUSTER_COUNT = 50_000, 200
# Folds with this many clusters, whose sizes differ by at most this ratio, may be resampled as one.
MIN_POOLED_CLUSTER_COUNT, MAX_POOLED_SIZE_RATIO = 20, 1.5


class ReplayEstimator:
    """A stand-in for a fitted estimator, which returns the saved predictions of one fold.

    `labels` has the user's label for each class index, or is None in regression.
    """

    def __init__(self, sample: Sample, labels: Any, inputs: Any) -> None:
        self._sample, self._labels, self._inputs = sample, labels, inputs
        if labels is not None:
            self._order = np.argsort(labels)
            self.classes_ = labels[self._order]

    def __sklearn_tags__(self) -> Any:
        kind = "regressor" if self._labels is None else "classifier"
        return Tags(estimator_type=kind, target_tags=TargetTags(required=True))

    def _select_sample(self, inputs: Any) -> Sample:
        if inputs is self._inputs:
            return self._sample
        if isinstance(inputs, pd.DataFrame) and isinstance(self._inputs, pd.DataFrame):
            indices = self._inputs.index.get_indexer(inputs.index)
            if inputs.equals(self._inputs.iloc[indices]):
                return self._sample.take(indices)
        raise ValueError("predictions are saved only for X as it was passed, or rows of that frame")

    def predict(self, inputs: Any) -> Any:
        sample = self._select_sample(inputs)
        if self._labels is None:
            return sample.y_pred.copy()
        return self._labels[sample.predicted_classes]


class ProbabilityReplay(ReplayEstimator):
    def predict_proba(self, inputs: Any) -> Floats:
        sample = self._select_sample(inputs)
        return np.column_stack([sample.get_scores(index) for index in self._order]).astype(float)


class DecisionReplay(ReplayEstimator):
    def decision_function(self, inputs: Any) -> Floats:
        sample = self._select_sample(inputs)
        values = sample.scores if sample.decision is None else sample.decision
        assert values is not None
        return values[:, self._order[1] if len(self._order) == 2 else self._order]


class ProbabilityAndDecisionReplay(ProbabilityReplay, DecisionReplay):
    pass


@contextmanager
def _suppress_checks() -> Iterator[None]:
    """Silence the warnings that resamples of small folds cause, and skip repeated validation."""
    config = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with warnings.catch_warnings(action="ignore"), config:
        yield


@dataclass(frozen=True, eq=False)
class ScorerEvaluation:
    """`scorer` on one model's predictions. `inputs` has the X of every row of `target`."""

    scorer: Any
    inputs: Any
    target: Target
    predictions: Predictions
    sample: Sample
    labels: Any
    replicates: dict[int, Floats] = field(default_factory=dict)

    def _take_inputs(self, rows: Ints) -> Any:
        if self.inputs is None:
            return np.empty((len(rows), 0))
        if isinstance(self.inputs, pd.DataFrame):
            return self.inputs.take(rows).reset_index(drop=True)
        return take_rows(self.inputs, rows)

    def call_scorer(self, indices: Ints) -> float:
        """Return the scorer's value on the predictions at `indices`, which may repeat."""
        sample, inputs = self.sample.take(indices), self._take_inputs(self.predictions.row[indices])
        kind = ReplayEstimator
        if sample.decision is not None:
            kind = ProbabilityAndDecisionReplay
        elif self.target.has_class_scores:
            kind = ProbabilityReplay if sample.is_probability else DecisionReplay
        y_true = sample.y_true if self.labels is None else self.labels[sample.true_classes]
        keywords = {} if self.target.weights is None else {"sample_weight": sample.weights}
        return float(self.scorer(kind(sample, self.labels, inputs), inputs, y_true, **keywords))

    def try_scorer(self, indices: Ints) -> float:
        """Return NaN where the scorer fails, as `cross_val_score` does."""
        with suppress(Exception):
            if len(indices) and np.isfinite(value := self.call_scorer(indices)):
                return value
        return np.nan

    def measure_step_size(self, indices: Ints) -> float | None:
        """Return the scorer's scale: how far perfect predictions at `indices` are from these.

        For classes, predictions in random order count too, since these may happen to be perfect.
        """
        sample = self.sample
        certain = None
        if sample.scores is not None:
            certain = (sample.y_true[:, None] == np.arange(sample.class_count)) * 1.0
        decision = None if certain is None else 2 * certain - 1
        perfect = replace(sample, y_pred=sample.y_true, scores=certain)
        if sample.decision is not None:
            perfect = replace(perfect, decision=decision)
        elif not sample.is_probability:
            perfect = replace(perfect, scores=decision)
        samples = [perfect, sample]
        if sample.class_count:
            shuffled = sample.take(np.random.default_rng(0).permutation(len(sample.y_true)))
            samples.append(replace(shuffled, y_true=sample.y_true, weights=sample.weights))
        best, *others = (replace(self, sample=s).try_scorer(indices) for s in samples)
        gaps = [abs(best - other) for other in others if not np.isnan(best - other)]
        return max(gaps, default=None)

    def _pool_folds(self, folds: list[Ints], values: Floats) -> tuple[list[Ints], Floats]:
        """Return the folds as one if the scorer then has about its mean `values`, and else as is.

        To first order the two have the same variance, and a replicate then takes a single call.
        A total, or a score that credits the differences between folds, fails the comparison.
        """
        sizes = [len(indices) for indices in folds]
        if len(folds) > 1 and max(sizes) <= MAX_POOLED_SIZE_RATIO * min(sizes):
            value = self.try_scorer(pooled := np.concatenate(folds))
            if abs(value - values.mean()) <= values.std() / 2 + 1e-12:
                return [pooled], np.array([value])
        return folds, values

    def bootstrap_deviations(
        self, folds: list[Ints], values: Floats, cluster_ids: Ints, count: int
    ) -> Floats:
        """Return deviations of the mean over `folds`, whose sum of squares is its variance.

        The seed is fixed, so models on the same `count` clusters get the same resamples.
        """
        if (key := hash((cluster_ids.tobytes(), count))) in self.replicates:
            return self.replicates[key]
        drawn_count = count * MAX_REPLICATE_ROW_COUNT // len(cluster_ids)
        drawn_count = min(count, max(drawn_count, MIN_DRAWN_CLUSTER_COUNT))
        rng, means = np.random.default_rng(0), np.zeros(REPLICATE_COUNT)
        with _suppress_checks():
            if count >= MIN_POOLED_CLUSTER_COUNT * len(folds):
                folds, values = self._pool_folds(folds, values)
            # A fold of one cluster, as under leave-one-out, has no variation within it.
            fold_count, varies = len(folds), [np.ptp(cluster_ids[f]) > 0 for f in folds]
            folds, values = list(compress(folds, varies)), values[varies]
            for replicate in range(REPLICATE_COUNT):
                draws = np.bincount(rng.integers(count, size=drawn_count), minlength=count)
                resampled = [self.try_scorer(np.repeat(f, draws[cluster_ids[f]])) for f in folds]
                means[replicate] = np.nansum(resampled - values) / fold_count
        scale = (drawn_count / count / (REPLICATE_COUNT - 1)) ** 0.5
        return self.replicates.setdefault(key, (means - means.mean()) * scale)


def _get_labels(target: Target, frame: ModelFrame | None) -> Any:
    """Return the user's label for each class index: from `frame`, or parsed from its name."""
    class_indices = make_labels(target, frame.labels).class_indices if frame else {}
    if len(class_indices) < len(target.classes):
        return get_class_labels(target.classes)
    return np.array(sorted(class_indices, key=class_indices.__getitem__))


def replay_scorer(
    scorer: Any, name: str, frame: ModelFrame | None, target: Target, predictions: Predictions
) -> MetricValue | None:
    """Return the mean of `scorer` over the folds on which it is defined.

    The influence holds the variation between folds, and the bootstrap that within them.
    Raises ScorerError, naming `name`, if the scorer fails on every fold.
    """
    labels = _get_labels(target, frame) if target.classes else None
    # A `make_scorer` object only passes X on to the estimator.
    inputs = frame.features if frame and not hasattr(scorer, "_score_func") else None
    sample, folds = make_sample(target, predictions), group_indices(predictions.fold)
    evaluation = ScorerEvaluation(scorer, inputs, target, predictions, sample, labels)
    with _suppress_checks():
        values = np.array([evaluation.try_scorer(indices) for indices in folds])
        if not (is_defined := ~np.isnan(values)).any():
            try:
                evaluation.call_scorer(folds[0])
            except Exception as error:
                raise ScorerError(
                    f"The scorer `{name}` failed: {type(error).__name__}: {str(error)[:600]}\n"
                    "It is called as scorer(estimator, X, y), with `sample_weight` if that is set. "
                    "The estimator replays saved predictions, and has no fitted attributes but "
                    "`classes_`."
                ) from None
        indices = sample_rows(np.arange(len(predictions.row)), MAX_REPLICATE_ROW_COUNT, 0)
        step_size = evaluation.measure_step_size(indices)
    fold_values = [
        (
            indices,
            get_minority_indices(target, predictions, indices),
            None if np.isnan(value) else MetricValue(value, np.zeros(len(indices))),
        )
        for indices, value in zip(folds, values, strict=True)
    ]
    defined_folds = [indices for indices, _, value in fold_values if value]
    mean = average_fold_values(len(predictions.row), fold_values)
    bootstrap = partial(evaluation.bootstrap_deviations, defined_folds, values[is_defined])
    return mean and replace(mean, bootstrap=bootstrap, step_size=step_size)
