"""A learner with its data and folds: what an ablation changes and evaluates again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitaudit.core.arrays import Ints, sample_groups, sample_rows
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.metrics.diagnostics import apply_threshold, has_probabilities
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.model_selection.base import SplitPlan
from splitaudit.model_selection.splitters import (
    SPLITTERS,
    assign_folds,
    choose_fold_count,
    get_default_split,
    limit_fold_count,
)
from splitaudit.models.evaluation import Fold, Learner, Predictions, make_folds, predict_folds
from splitaudit.models.learners import Nearest
from splitaudit.models.preprocessor import Preprocessor

# 1-NN measures an effect on at most this many validation rows.
MAX_SEARCH_ROWS = 4000
# Above this many rows each fold costs a large search tree, so 1-NN uses as few folds as it can.
LARGE_ROW_COUNT = 50_000
# With more folds than this, a model's effects are measured on a subset or on merged folds.
MAX_REFITTED_FOLDS, MERGED_FOLD_COUNT = 25, 10


@dataclass(frozen=True)
class CrossValidation:
    """A learner on a set of folds.

    Attributes:
        clusters: The independent units over which intervals are taken.
        gap: The gap of any time split that is derived from this one.
        threshold: The probability from which the positive class is predicted.
        cached_predictions: The out-of-fold predictions, if they are known.
        max_rows: The size of the sample that the learner is fitted and scored on, if any.
        sample_units: The groups that the sample keeps whole; by default `metadata.units`.
    """

    learner: Learner
    preprocessor: Preprocessor
    target: Target
    metadata: SampleMetadata
    folds: Sequence[Fold]
    clusters: ClusterStructure
    seed: int = 0
    gap: float = 0.0
    threshold: float | None = None
    cached_predictions: Predictions | None = None
    max_rows: int | None = None
    sample_units: Ints | None = None

    @property
    def is_sampled(self) -> bool:
        return self.max_rows is not None and bool(self.target.known.sum() > self.max_rows)

    @property
    def is_nearest(self) -> bool:
        """Whether the learner is 1-NN, which can withhold training rows without a refit."""
        return isinstance(self.learner, Nearest)

    @cached_property
    def validation_counts(self) -> Ints:
        """How often each row is validated."""
        rows = np.concatenate([fold.validation for fold in self.folds])
        return np.bincount(rows, minlength=len(self.target.values))

    @property
    def is_k_fold(self) -> bool:
        """Whether each row is validated once, so that other folds of the same rows compare."""
        counts = self.validation_counts
        return all(counts[fold.train].all() for fold in self.folds) and bool(counts.max() == 1)

    def predict(self, folds: Sequence[Fold]) -> Predictions:
        """Fit the learner on each of `folds`, restricted to the sample if there is one."""
        if self.max_rows and self.is_sampled:
            units = self.metadata.units if self.sample_units is None else self.sample_units
            labelled_rows = np.flatnonzero(self.target.known)
            in_sample = sample_groups(units, labelled_rows, self.max_rows, self.seed)
            folds = [fold.filter(in_sample) for fold in folds]
        predictions = predict_folds(self.learner, self.preprocessor, self.target, folds)
        if self.target.positive < 0 or not has_probabilities(predictions):
            return predictions
        return apply_threshold(predictions, self.target, self.threshold)

    @cached_property
    def predictions(self) -> Predictions:
        """The out-of-fold predictions."""
        return self.cached_predictions or self.predict(self.folds)

    def with_folds(self, folds: Sequence[Fold]) -> CrossValidation:
        """Return this on other `folds`. For 1-NN, their validation rows are a bounded sample."""
        sizes = np.array([len(fold.validation) for fold in folds])
        if self.is_nearest and sizes.sum() > MAX_SEARCH_ROWS:
            if self.target.known.sum() > LARGE_ROW_COUNT and self.clusters.time is None:
                sizes = sizes[: np.searchsorted(np.cumsum(sizes), MAX_SEARCH_ROWS) + 1]
            chosen = sample_rows(np.arange(sizes.sum()), MAX_SEARCH_ROWS, self.seed)
            masks = np.split(np.bincount(chosen, minlength=sizes.sum()) > 0, np.cumsum(sizes)[:-1])
            folds = [
                replace(fold, validation=fold.validation[mask])
                for fold, mask in zip(folds, masks, strict=False)
            ]
        return replace(self, folds=folds, cached_predictions=None)

    def with_fewer_folds(self) -> CrossValidation:
        """Return this on a bounded number of folds, since each effect refits every fold.

        The folds of a partition, such as leave-one-out, are merged, which keeps its groups whole.
        """
        if len(self.folds) <= MAX_REFITTED_FOLDS:
            return self
        if not self.is_k_fold or any(
            len(fold.train) + len(fold.validation) < self.validation_counts.sum()
            for fold in self.folds
        ):
            return self.with_folds(self.folds[:: -(-len(self.folds) // MAX_REFITTED_FOLDS)])
        merged = [
            np.sort(np.concatenate([f.validation for f in self.folds[index::MERGED_FOLD_COUNT]]))
            for index in range(MERGED_FOLD_COUNT)
        ]
        rows = np.flatnonzero(self.validation_counts)
        return self.with_folds([Fold(i, np.setdiff1d(rows, v), v) for i, v in enumerate(merged)])

    def with_preprocessor(self, preprocessor: Preprocessor) -> CrossValidation:
        folds = [replace(fold, scaler=None) for fold in self.folds]
        return replace(self, preprocessor=preprocessor, folds=folds, cached_predictions=None)

    def without_columns(self, names: Collection[str]) -> CrossValidation:
        return self.with_preprocessor(self.preprocessor.without_columns(names, self.learner))

    def resplit(self, kind: str | None = None) -> CrossValidation:
        """Return this on the folds that a run with the split `kind` would have.

        By default that is the strictest split for `metadata`. The number of folds stays, and so do
        the rows of a k-fold split.
        """
        metadata = replace(self.metadata, given=None)
        if self.is_k_fold and not self.is_nearest:
            strata = np.where(self.validation_counts > 0, metadata.strata, -1)
            metadata = replace(metadata, strata=strata)
        kind = kind or get_default_split(metadata)
        is_temporal = SPLITTERS[kind].time
        plan = SplitPlan(
            kind, choose_fold_count(len(self.folds)), gap=self.gap * is_temporal, seed=self.seed
        )
        folds = make_folds(assign_folds(metadata, limit_fold_count(metadata, plan)))
        clusters = ClusterStructure(metadata.units, metadata.time if is_temporal else None)
        return replace(self, clusters=clusters).with_folds(folds)


@dataclass(frozen=True)
class PairedPredictions:
    """Predictions with and without one cause of leakage, and the units of their interval."""

    with_leakage: Predictions
    without_leakage: Predictions
    clusters: ClusterStructure
