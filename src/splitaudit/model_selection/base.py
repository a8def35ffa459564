"""The types that splitters share: a row's role in a fold, a split's settings, and a strategy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from splitaudit.core.arrays import Ints
from splitaudit.core.features import SampleMetadata

DEFAULT_VALIDATION_SHARE = 0.25


class SplitRole(IntEnum):
    """A row's role in one fold. Every role from SEALED on is an exclusion.

    relations.parquet stores these values, so they cannot change.
    """

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    SEALED = 3
    NO_LABEL = 4
    NO_IDENTITY = 5
    NO_TIME = 6
    TWIN = 7
    GAP = 8
    LATER = 9
    ONE_BOUNDARY = 10
    NOT_GIVEN = 11
    SYNTHETIC = 12
    UNSCORED = 13
    ONE_IDENTITY = 14


# The values of `role` and `reason` in split.parquet.
ROLES = ["train", "validation", "test", "excluded"]
EXCLUSION_REASONS = {
    SplitRole.SEALED: "held out with the locked test set, but not scored",
    SplitRole.NO_LABEL: "no label",
    SplitRole.NO_IDENTITY: "no identity",
    SplitRole.NO_TIME: "no time",
    SplitRole.TWIN: "has a duplicate in validation",
    SplitRole.GAP: "within the gap before validation",
    SplitRole.LATER: "later than this fold's validation window",
    SplitRole.ONE_BOUNDARY: "meets only one of the identity and time boundaries",
    SplitRole.NOT_GIVEN: "on neither side of the given fold",
    SplitRole.SYNTHETIC: "made by oversampling",
    SplitRole.UNSCORED: "in validation without a label, so checked for overlap and not scored",
    SplitRole.ONE_IDENTITY: "only one of its two identities is in validation",
}
# A `SplitRole` for each row, or one such array for each fold.
FoldRoles = NDArray[np.int8]


@dataclass(frozen=True)
class SplitPlan:
    """A split's settings with every default filled in.

    `share` is the validation share of a single fold. `gap` is in the units of the time values.
    """

    kind: str
    folds: int = 1
    share: float = DEFAULT_VALIDATION_SHARE
    gap: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class SplitStrategy:
    """A kind of split.

    `assign_roles(metadata, row_indices, plan)` yields, for each of `plan.folds` folds, a
    `SplitRole` for each of the usable rows `row_indices`. `question` completes "the score on".
    The flags are the guarantees that `assign_folds` verifies on every fold: no duplicates on both
    sides, no identity on both sides, and validation later than training.
    """

    assign_roles: Callable[[SampleMetadata, Ints, SplitPlan], Iterator[FoldRoles]]
    question: str
    duplicates: bool = False
    identity: bool = False
    time: bool = False


def get_train_validation_indices(roles: FoldRoles) -> tuple[Ints, Ints]:
    """Return the indices of one fold's training rows and of its validation rows."""
    return np.flatnonzero(roles == SplitRole.TRAIN), np.flatnonzero(roles == SplitRole.VALIDATION)


def describe_roles(roles: FoldRoles) -> str:
    """Count one fold's rows by role, for an error message."""
    counts = np.bincount(roles, minlength=len(SplitRole))
    text = f"{counts[SplitRole.TRAIN]} training and {counts[SplitRole.VALIDATION]} validation rows"
    excluded = [
        f"{counts[role]}: {reason}" for role, reason in EXCLUSION_REASONS.items() if counts[role]
    ]
    return f"{text} (excluded, {'; '.join(excluded)})" if excluded else text
