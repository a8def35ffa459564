"""The one statistic of the search: the score that is lost when a partition is respected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, fill_missing_groups
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.detection.forest import Neighbors, find_leaf_neighbors
from splitaudit.detection.thresholds import (
    BLOCK_COUNT,
    FOLD_COUNT,
    FOREST_ROW_COUNT,
    MAX_CLASS_COUNT,
    MAX_REPEAT_COUNT,
)


def compute_auc(scores: Floats, is_positive: Bools) -> float:
    """Return the ROC AUC of `scores`, counting ties as half."""
    negatives = np.sort(scores[~is_positive])
    ranks = sum(np.searchsorted(negatives, scores[is_positive], side) for side in ("left", "right"))
    return float(np.mean(ranks) / 2 / len(negatives))


def renumber_groups(groups: Ints) -> Ints:
    """Number the groups from 0, giving each row without one its own."""
    return np.unique(fill_missing_groups(groups), return_inverse=True)[1]


def draw_folds(groups: Ints, fold_count: int = FOLD_COUNT, seed: int = 0) -> Bools:
    """Return the held-out rows of each tree, as repeated k-fold splits of whole `groups`."""
    rng, codes = np.random.default_rng(seed), renumber_groups(groups)
    repeat_count = np.clip(FOREST_ROW_COUNT // FOLD_COUNT // len(codes), 2, MAX_REPEAT_COUNT)
    folds = np.array([rng.permutation(codes.max() + 1)[codes] for _ in range(repeat_count)])
    held_out: Bools = folds[:, None] % fold_count == np.arange(fold_count)[:, None]
    return held_out.reshape(-1, len(codes))


@dataclass(frozen=True)
class Sample:
    """Labeled rows to fit on. `units` are the declared groups, which no fit ever splits."""

    features: Features
    target: Target
    units: Ints

    def take(self, rows: Ints) -> Sample:
        target = Target(self.target.values[rows], self.target.classes)
        return Sample(self.features.take(rows), target, self.units[rows])

    @cached_property
    def labels(self) -> Floats:
        """One column for a number, or an indicator column for each class."""
        if not self.target.classes:
            return (self.target.values - self.target.values.mean())[:, None]
        counts = np.bincount(self.target.strata)
        ranks = np.argsort(np.argsort(-counts, kind="stable")).clip(max=MAX_CLASS_COUNT - 1)
        codes = ranks[self.target.strata]
        return np.asarray(np.eye(codes.max() + 1)[codes])

    def fit_forest(self, training: Bools, validation: Bools, usable: Bools) -> Neighbors:
        """Call `find_leaf_neighbors`. Each tree splits on a random contrast of the classes."""
        contrasts = np.random.default_rng(0).normal(size=(len(training), self.labels.shape[1]))
        responses = np.einsum("tc,rc->tr", contrasts, self.labels)
        usable = np.broadcast_to(usable, (len(training), len(self.features.names)))
        return find_leaf_neighbors(self.features, responses, training, validation, usable)

    def predict(self, training: Bools, validation: Bools, omitted: Collection[str]) -> Predictions:
        """Fit one tree for each row of the masks, without the `omitted` features."""
        sample = Sample(self.features.drop_columns(omitted), self.target, self.units)
        return Predictions(self, sample.fit_forest(training, validation, np.array(True)))

    def cross_validate(self, groups: Ints, omitted: Collection[str] = ()) -> Predictions:
        """Predict each row by trees that were not fitted on its group."""
        held_out = draw_folds(groups)
        return self.predict(~held_out, held_out, omitted)


@dataclass(frozen=True)
class Predictions:
    """A forest's votes for the rows of `sample`."""

    sample: Sample
    neighbors: Neighbors

    @cached_property
    def vote_counts(self) -> Ints:
        return np.bincount(self.neighbors.row, minlength=len(self.sample.units))

    def _average(self, values: Floats) -> Floats:
        totals = np.bincount(self.neighbors.row, values, len(self.vote_counts))
        return np.asarray(totals / self.vote_counts.clip(1))

    @cached_property
    def means(self) -> Floats:
        votes = self.sample.labels[self.neighbors.neighbor]
        return np.column_stack([self._average(column) for column in votes.T])

    @cached_property
    def losses(self) -> Floats:
        """Each row's squared error."""
        return np.asarray(((self.means - self.sample.labels) ** 2).sum(axis=1))

    def compute_score(self, rows: Bools | Ints) -> float:
        """Return the ROC AUC or R² on `rows`. The R² is that of infinitely many trees."""
        labels = self.sample.labels[rows]
        if not self.sample.target.classes:
            squares = self._average(self.sample.labels[self.neighbors.neighbor, 0] ** 2)
            noise = (squares - self.means[:, 0] ** 2) / (self.vote_counts - 1).clip(1)
            return float(1 - (self.losses - noise)[rows].mean() / (labels.var() or np.inf))
        columns = zip(self.means[rows].T, labels.T > 0, strict=True)
        scored = [(compute_auc(s, y), y.mean()) for s, y in columns if 0 < y.mean() < 1]
        aucs, frequencies = np.array(scored or [(0.5, 1)]).T
        return float(np.average(aucs, weights=frequencies))

    def estimate_score_error(self, clusters: Ints) -> float:
        """Return the score's standard error, by a jackknife over `BLOCK_COUNT` sets of clusters."""
        parts = renumber_groups(clusters) % BLOCK_COUNT
        scores = [
            self.compute_score((parts != p) & (self.vote_counts > 1)) for p in np.unique(parts)
        ]
        return float(np.sqrt((len(scores) - 1) * np.var(scores)))


@dataclass(frozen=True)
class Effect:
    """The score with a partition ignored (`shuffled`) and respected (`separated`).

    `value` counts only skill above `chance`: a score below it comes from holding out labels.
    """

    shuffled: float = 0.0
    separated: float = 0.0
    chance: float = 0.0
    z_score: float = 0.0

    @property
    def value(self) -> float:
        return self.shuffled - max(self.separated, self.chance)


def compare_predictions(shuffled: Predictions, separated: Predictions, clusters: Ints) -> Effect:
    """Return the paired difference, with a z-score that takes `clusters` as independent.

    Each row's change of loss is relative to its loss, so that outliers cannot hide the others.
    """
    rows = (shuffled.vote_counts > 1) & (separated.vote_counts > 1)
    if len(np.unique(shuffled.sample.target.values[rows])) < 2:
        return Effect()
    before, after = shuffled.losses[rows], separated.losses[rows]
    totals = before + after
    changes = (after - before) / (totals + totals.mean() / 4 + np.finfo(float).tiny)
    residuals = np.bincount(renumber_groups(clusters[rows]), changes - changes.mean())
    variance = (residuals**2).sum() * len(residuals) / max(len(residuals) - 1, 1)
    z_score = changes.sum() / np.sqrt(variance) if variance and len(residuals) > 1 else 0.0
    scores = shuffled.compute_score(rows), separated.compute_score(rows)
    return Effect(*scores, 0.5 * bool(shuffled.sample.target.classes), float(z_score))


def predict_beyond(
    sample: Sample, boundaries: Sequence[Ints], omitted: Collection[str], is_forward: bool
) -> tuple[Predictions, Predictions]:
    """Return a control, and the predictions of rows that lie beyond all `boundaries` at once.

    This serves boundaries that cannot be merged into one set of groups. The control predicts the
    same rows from as many training rows, drawn at random from the other declared units.

    Args:
        sample: The rows.
        boundaries: The groups of each boundary.
        omitted: The features to leave out of both fits.
        is_forward: Whether the one boundary's groups are periods, predicted from earlier ones.
    """
    fold_count = FOLD_COUNT - 1
    held_out = np.concatenate([draw_folds(sample.units, fold_count, seed) for seed in (0, 1, 2)])
    training, validation, rng = ~held_out, held_out.copy(), np.random.default_rng(0)
    for groups in boundaries:
        if is_forward:
            periods = (
                np.arange(len(held_out))[:, None] // fold_count % int(groups.max(initial=1)) + 1
            )
            training &= (groups >= 0) & (groups < periods)
            validation &= groups == periods
        else:
            codes = renumber_groups(groups)
            is_new = (rng.random((len(held_out), codes.max() + 1)) < 1 / fold_count)[:, codes]
            training &= ~is_new
            validation &= is_new
    fractions = training.sum(axis=1) / (~held_out).sum(axis=1).clip(1)
    control = ~held_out & (rng.random(held_out.shape) < fractions[:, None])
    return sample.predict(control, validation, omitted), sample.predict(
        training, validation, omitted
    )
