"""A run's rows and settings: all that is needed to predict any of its folds again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features
from splitaudit.models.model_frame import ModelFrame
from splitaudit.models.scaling import Scaler, find_neighbors, fit_scaler
from splitaudit.neighbors import Withhold


@dataclass(frozen=True)
class Preprocessor:
    """A run's features and preprocessing settings.

    1-NN and named estimators read `features`. User code reads `frame` instead, if there is one.
    """

    features: Features
    standardize: bool = True
    fit_on_all: bool = False
    threads: int = 1
    frame: ModelFrame | None = None

    def without_columns(self, names: Collection[str], learner: object) -> Preprocessor:
        """Return a copy from which `learner` can learn nothing about the columns `names`.

        User code may select a column by name or position, so for it they are made constant.
        """
        if not getattr(learner, "takes_frames", False):
            return replace(self, features=self.features.drop_columns(names))
        frame = self.frame and self.frame.with_constant_columns(names)
        return replace(self, features=self.features.mask_columns(names), frame=frame)

    def with_merged_values(self, merged: Mapping[str, Sequence[float]]) -> Preprocessor:
        """Return a copy in which the `merged` values of each named column are all equal."""
        frame = self.frame and self.frame.with_merged_values(self.features, merged)
        return replace(self, features=self.features.with_merged_values(merged), frame=frame)

    def get_fit_indices(self, train: Ints, validation: Ints) -> Ints:
        """Return the rows on which preprocessing is fitted."""
        return np.union1d(train, validation) if self.fit_on_all else train

    def fit(self, train: Ints, validation: Ints, where: str = "") -> Scaler:
        return fit_scaler(
            self.features.take(self.get_fit_indices(train, validation)), self.standardize, where
        )

    def neighbors(
        self,
        scaler: Scaler,
        train: Ints,
        queries: Ints,
        withhold: Withhold | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> tuple[Ints, Floats]:
        """Each query's nearest training `row` and its distance; -1 where none is left."""
        if not len(train) or not len(queries):
            return np.full(len(queries), -1), np.full(len(queries), np.inf)
        training, validation = self.features.take(train), self.features.take(queries)
        index, distance = find_neighbors(
            training, validation, scaler, withhold, self.threads, progress
        )
        return np.where(index < 0, -1, train[index]), distance
