"""The inputs of the checks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from splitaudit.audit.cross_validation import CrossValidation, PairedPredictions
from splitaudit.audit.profile import DatasetProfile
from splitaudit.audit.remedies import DeclareBoundary, Remedy
from splitaudit.core.arrays import Bools, Floats, Ints, has_shared_group, sample_rows
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.errors import ModelError, SplitError
from splitaudit.model_selection.base import FoldRoles, SplitRole
from splitaudit.model_selection.time_splits import is_within_gap
from splitaudit.models.evaluation import Predictions
from splitaudit.models.preprocessor import Preprocessor

# Checks of single features use a seeded sample of this many rows.
COLUMN_SAMPLE_SIZE = 5000


@dataclass(frozen=True)
class SplitOverlap:
    """How related rows lie across a split. It needs no model, so the final test uses it too."""

    metadata: SampleMetadata
    roles: FoldRoles
    has_real_duplicates: bool
    are_duplicates_expected: bool = field(default=False, kw_only=True)

    @cached_property
    def folds(self) -> list[tuple[Ints, Ints]]:
        """Each fold's training and validation rows. Validation rows without a label count."""
        return [
            (
                np.flatnonzero(roles == SplitRole.TRAIN),
                np.flatnonzero((roles == SplitRole.VALIDATION) | (roles == SplitRole.UNSCORED)),
            )
            for roles in self.roles
        ]

    @cached_property
    def validation_rows(self) -> Ints:
        """The validation rows, fold by fold."""
        return np.concatenate([validation for _, validation in self.folds])

    def mark_validation_rows(self, predicate: Callable[[Ints, Ints], Bools]) -> Bools:
        """Concatenate `predicate(train, validation)` over the folds, as in `validation_rows`."""
        return np.concatenate([predicate(train, validation) for train, validation in self.folds])

    def mark_shared_groups(self, *identities: Ints) -> Bools:
        """Mark the validation rows that share a group id with a training row."""
        return self.mark_validation_rows(
            lambda train, validation: np.logical_or.reduce(
                [has_shared_group(group_ids, validation, train) for group_ids in identities]
            )
        )

    def mark_not_later(self, time: Floats) -> Bools:
        """Mark the validation rows that are not later than every training row."""
        return self.mark_validation_rows(
            lambda train, rows: is_within_gap(np.fmax.reduce(time[train]), time[rows], 0.0)
        )

    @cached_property
    def separates_time(self) -> bool:
        """Whether a time is declared, and validation is later than training."""
        time = self.metadata.time
        if time is None or np.isnan(time[self.validation_rows]).all():
            return False
        return not self.mark_not_later(time).any()

    @cached_property
    def separates_identities(self) -> bool:
        """Whether an identity is declared, and none is on both sides."""
        group_ids = self.metadata.identity
        if group_ids is None or (group_ids[self.validation_rows] < 0).all():
            return False
        return not self.mark_shared_groups(*self.metadata.identities).any()


@dataclass(frozen=True)
class AuditContext(SplitOverlap):
    """A finished run, with the learners that measure effects in it.

    Attributes:
        profile: What was found in the dataset, whatever its split.
        nearest_predictions: All of 1-NN's out-of-fold predictions.
        nearest, ensemble: 1-NN and our tree ensemble on the run's folds.
        model: The run's model if it can be refitted. It may be `ensemble`.
        repairs_units: The run's `repair_units`.
        switched_features: The features with `repair_units` switched, if that changes any.
        is_given: Whether the split is the user's own partition.
        is_dated: Whether the declared time is in seconds, and not a plain number.
    """

    target: Target
    preprocessor: Preprocessor
    profile: DatasetProfile
    nearest_predictions: Predictions
    nearest: CrossValidation
    ensemble: CrossValidation
    model: CrossValidation | None
    repairs_units: bool
    switched_features: Features | None
    is_given: bool
    is_dated: bool
    _ablations: dict[tuple[Remedy, int], PairedPredictions | None] = field(default_factory=dict)

    @property
    def features(self) -> Features:
        return self.preprocessor.features

    @cached_property
    def used_rows(self) -> Ints:
        """The rows that some fold trains on or validates."""
        return np.flatnonzero((self.roles <= SplitRole.VALIDATION).any(axis=0))

    @cached_property
    def column_sample(self) -> tuple[Ints, Floats]:
        """A sample of `used_rows`, and its values as a features × rows array."""
        rows = sample_rows(self.used_rows, COLUMN_SAMPLE_SIZE, 0)
        return rows, self.features.values[rows].T.copy()

    def ablate(self, remedy: Remedy, cv: CrossValidation) -> PairedPredictions | None:
        """Return `remedy.ablate(cv)`, computed once, or None if no such split exists."""
        if (key := (remedy, id(cv))) not in self._ablations:
            try:
                self._ablations[key] = remedy.ablate(cv)
            except SplitError:
                self._ablations[key] = None
            except ModelError:
                # A model may fail on unseen levels, and a guess must not stop the audit.
                if not isinstance(remedy, DeclareBoundary):
                    raise
                self._ablations[key] = None
        return self._ablations[key]

    def has_ablation(self, remedy: Remedy, cv: CrossValidation) -> bool:
        return (remedy, id(cv)) in self._ablations
