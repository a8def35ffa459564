"""The learners that need no library: 1-NN, the baseline and saved predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Ints
from splitaudit.core.target import CLASSIFICATION, REGRESSION, Target
from splitaudit.models.evaluation import Fold, FoldPredictions
from splitaudit.models.preprocessor import Preprocessor

NEAREST = "nearest"
BASELINES = {CLASSIFICATION: "majority", REGRESSION: "mean"}


def get_majority_class(training_labels: Ints) -> int:
    """The most frequent label; among equals, the one that appears first."""
    counts = np.bincount(training_labels)
    return int(training_labels[(counts[training_labels] == counts.max()).argmax()])


@dataclass(frozen=True)
class Nearest:
    """The value of the nearest training row (1-NN)."""

    progress: Callable[[int], None] | None = None
    name: str = NEAREST

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterator[FoldPredictions]:
        for fold in folds:
            scaler = fold.scaler or preprocessor.fit(fold.train, fold.validation)
            neighbor, distance = preprocessor.neighbors(
                scaler, fold.train, fold.validation, fold.withhold, self.progress
            )
            value = np.where(neighbor < 0, np.nan, target.values[neighbor])
            yield FoldPredictions(value, neighbor=neighbor, distance=distance)


@dataclass(frozen=True)
class Baseline:
    """The training mean, or the majority class with the class frequencies as scores."""

    name: str

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterator[FoldPredictions]:
        for fold in folds:
            row_count = len(fold.validation)
            if not target.classes:
                yield FoldPredictions(np.full(row_count, target.values[fold.train].mean()))
                continue
            labels = target.strata[fold.train]
            frequencies = np.bincount(labels, minlength=len(target.classes)) / len(labels)
            scores = np.broadcast_to(frequencies, (row_count, len(frequencies)))
            yield FoldPredictions(
                np.full(row_count, float(get_majority_class(labels))),
                scores if target.has_class_scores else None,
            )


@dataclass(frozen=True)
class SavedPredictions:
    """Predictions for every row that were made elsewhere. They cannot be refitted."""

    name: str
    outputs: FoldPredictions

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterator[FoldPredictions]:
        saved = self.outputs
        for fold in folds:
            scores = None if saved.scores is None else saved.scores[fold.validation]
            yield FoldPredictions(saved.value[fold.validation], scores, saved.has_probabilities)


def make_baseline(target: Target) -> Baseline:
    return Baseline(BASELINES[target.task])
