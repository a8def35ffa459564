"""The one evaluation loop. Runs, the final test, `predict` and every effect go through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.target import Target
from splitaudit.model_selection.base import FoldRoles, get_train_validation_indices
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import Scaler
from splitaudit.neighbors import Withhold

# Fewer rows than this may be a small subgroup that happens to have one row in each fold.
MIN_LEAVE_ONE_OUT_ROWS = 11


@dataclass(frozen=True)
class Fold:
    """Training and validation row indices. Rank metrics compare rows of the same `number`.

    `scaler` is reused if given. `withhold` hides training rows from individual validation rows,
    which only 1-NN supports.
    """

    number: int
    train: Ints
    validation: Ints
    scaler: Scaler | None = None
    withhold: Withhold | None = None

    def filter(self, mask: Bools) -> Fold:
        return Fold(
            self.number, self.train[mask[self.train]], self.validation[mask[self.validation]]
        )


@dataclass(frozen=True)
class FoldPredictions:
    """The predictions for validation rows. Every array has one entry for each row.

    Attributes:
        value: a number or a class index; NaN where there is no prediction.
        scores: a column for each class: probabilities if `has_probabilities`, else decision
            values. None for a learner that predicts classes only, such as 1-NN.
        neighbor, distance: for 1-NN, the nearest training row and its distance.
        decision: decision values in the layout of `scores`, if the estimator has both kinds.
            scikit-learn's ranking scorers prefer them to probabilities.
        search_score: the `best_score_` of the search that was fitted in the row's fold.
    """

    value: Floats
    scores: Floats | None = None
    has_probabilities: bool = True
    neighbor: Ints | None = None
    distance: Floats | None = None
    decision: Floats | None = None
    search_score: Floats | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predictions of all folds, each with its `fold` and `row`."""

    fold: Ints
    row: Ints
    outputs: FoldPredictions

    @property
    def is_leave_one_out(self) -> bool:
        """Whether there are many folds, each with one row."""
        return len(np.unique(self.fold)) == len(self.fold) >= MIN_LEAVE_ONE_OUT_ROWS

    @property
    def mean_search_score(self) -> float | None:
        """The mean over folds of a search's `best_score_`, or None for any other model."""
        if self.outputs.search_score is None:
            return None
        first_indices = np.unique(self.fold, return_index=True)[1]
        mean = float(self.outputs.search_score[first_indices].mean())
        return mean if np.isfinite(mean) else None

    def take(self, indices: Ints | Bools) -> Predictions:
        arrays: dict[str, Any] = {
            name: values[indices]
            for name, values in vars(self.outputs).items()
            if isinstance(values, np.ndarray)
        }
        return Predictions(self.fold[indices], self.row[indices], replace(self.outputs, **arrays))

    def filter(self, mask: Bools) -> Predictions:
        return self if mask.all() else self.take(mask)

    def select_rows(self, rows: Ints) -> Predictions:
        return self.filter(np.isin(self.row, rows, kind="table"))


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterable[FoldPredictions]:
        """Fit on each fold's training rows, and predict its validation rows."""


def make_folds(fold_roles: FoldRoles, scalers: Sequence[Scaler] = ()) -> list[Fold]:
    return [
        Fold(number, *get_train_validation_indices(fold), scalers[number] if scalers else None)
        for number, fold in enumerate(fold_roles)
    ]


def predict_folds(
    learner: Learner, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
) -> Predictions:
    """Fit and predict each of `folds`. Empty folds and NaN predictions are dropped."""
    folds = [fold for fold in folds if len(fold.train) and len(fold.validation)]
    if not folds:
        no_rows = np.empty(0, dtype=np.int64)
        return Predictions(
            no_rows, no_rows, FoldPredictions(np.empty(0), None, True, no_rows, np.empty(0))
        )
    parts = list(learner.fit_predict(preprocessor, target, folds))
    arrays = {
        name: np.concatenate([vars(part)[name] for part in parts]) if len(parts) > 1 else first
        for name, first in vars(parts[0]).items()
        if all(isinstance(vars(part)[name], np.ndarray) for part in parts)
    }
    outputs = FoldPredictions(
        **arrays, has_probabilities=all(part.has_probabilities for part in parts)
    )
    numbers = np.repeat([fold.number for fold in folds], [len(fold.validation) for fold in folds])
    rows = np.concatenate([fold.validation for fold in folds])
    return Predictions(numbers, rows, outputs).filter(~np.isnan(outputs.value))
