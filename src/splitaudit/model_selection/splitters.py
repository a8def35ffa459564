"""The registry of split kinds, and the assignment of folds with their guarantees verified."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Ints, has_shared_group
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError
from splitaudit.model_selection import group_splits, time_splits
from splitaudit.model_selection.base import (
    DEFAULT_VALIDATION_SHARE,
    FoldRoles,
    SplitPlan,
    SplitRole,
    SplitStrategy,
    describe_roles,
    get_train_validation_indices,
)
from splitaudit.model_selection.time_splits import is_within_gap, mark_gap_rows

DEFAULT_FOLD_COUNT = 5
# Our own splits take the user's number of folds up to this many; more would only cost time.
MAX_FOLLOWED_FOLDS = 10
# With fewer identities, one hold-out has too few of them for an interval, so folds are the default.
MIN_IDENTITIES_FOR_HOLD_OUT = 40


def _use_given_roles(metadata: SampleMetadata, rows: Ints, plan: SplitPlan) -> Iterator[FoldRoles]:
    assert metadata.given is not None
    for roles in metadata.given[:, rows]:
        if plan.gap and metadata.time is not None:
            train, validation = get_train_validation_indices(roles)
            roles[train[mark_gap_rows(metadata.time[rows], train, validation, plan.gap)]] = (
                SplitRole.GAP
            )
        yield roles


SPLITTERS = {
    "random": SplitStrategy(group_splits.split_randomly, "more rows like these, repeats included"),
    "grouped": SplitStrategy(
        group_splits.split_by_duplicates, "a measurement not seen before", duplicates=True
    ),
    "identity": SplitStrategy(
        group_splits.split_by_identity,
        "a new identity (person or site)",
        duplicates=True,
        identity=True,
    ),
    "crossed": SplitStrategy(
        group_splits.split_crossed, "new values of both identities", duplicates=True, identity=True
    ),
    "time": SplitStrategy(time_splits.split_by_time, "a later period", duplicates=True, time=True),
    "identity_time": SplitStrategy(
        time_splits.split_by_identity_and_time,
        "a later period at new identities",
        duplicates=True,
        identity=True,
        time=True,
    ),
    "given": SplitStrategy(_use_given_roles, "the validation rows of your own partition"),
}


def get_strictest_split(identity: bool, time: bool, coincidental: bool = False) -> str:
    """Return the kind that separates a declared `identity` and `time`, and real duplicates."""
    declared = [name for name, is_set in (("identity", identity), ("time", time)) if is_set]
    return "_".join(declared) or ("random" if coincidental else "grouped")


def get_default_split(metadata: SampleMetadata) -> str:
    """Return the strictest kind that `metadata` allows."""
    if metadata.crossed:
        return "crossed"
    return get_strictest_split(
        metadata.identity is not None, metadata.time is not None, metadata.coincidental
    )


def _count_groups(group_ids: Ints) -> int:
    return int(np.count_nonzero(np.bincount(group_ids + 1)[1:]))


def make_plan(
    metadata: SampleMetadata,
    kind: str | None,
    folds: int | None,
    share: float | None,
    gap: float,
    seed: int,
) -> SplitPlan:
    """Return the plan for a run's split keys, with the safe default for each that is None."""
    kind = kind or get_default_split(metadata)
    if folds is None and share is None and kind == "identity" and metadata.identity is not None:
        count = _count_groups(metadata.identity[metadata.strata >= 0])
        folds = min(DEFAULT_FOLD_COUNT, count) if count < MIN_IDENTITIES_FOR_HOLD_OUT else 1
    if metadata.given is not None:
        folds = len(metadata.given)
    return SplitPlan(kind, folds or 1, share or DEFAULT_VALIDATION_SHARE, gap, seed)


def _verify_fold(roles: FoldRoles, fold: int, metadata: SampleMetadata, plan: SplitPlan) -> None:
    strategy, (train, validation) = SPLITTERS[plan.kind], get_train_validation_indices(roles)
    if not len(train) or not (len(validation) or (roles == SplitRole.UNSCORED).any()):
        raise SplitError(
            f"Fold {fold} of the `{plan.kind}` split has {describe_roles(roles)}. Both sides need "
            "rows: change `validation`, `folds`, `gap` or `given`, or choose another `split`."
        )
    separated = [metadata.duplicate_groups] if strategy.duplicates else []
    separated += metadata.identities if strategy.identity else []
    is_violated = any(has_shared_group(ids, validation, train).any() for ids in separated)
    if strategy.time and (time := metadata.time) is not None:
        is_violated |= bool(is_within_gap(time[train].max(), time[validation].min(), plan.gap))
    if is_violated:
        raise AssertionError(f"fold {fold} breaks the guarantee of the {plan.kind} split")


def assign_folds(metadata: SampleMetadata, plan: SplitPlan) -> FoldRoles:
    """Return every row's role in every fold, as a folds × rows array.

    Raises `SplitError` if a fold would have an empty side.
    """
    strategy = SPLITTERS[plan.kind]
    base_roles = np.zeros(len(metadata.strata), dtype=np.int8)
    if strategy.time and metadata.time is not None:
        base_roles[np.isnan(metadata.time)] = SplitRole.NO_TIME
    if strategy.identity and metadata.identity is not None:
        base_roles[metadata.identity < 0] = SplitRole.NO_IDENTITY
    base_roles[metadata.strata < 0] = SplitRole.NO_LABEL
    usable_rows = np.flatnonzero(base_roles == SplitRole.TRAIN)
    if not len(usable_rows):
        raise SplitError(
            f"The `{plan.kind}` split has {describe_roles(base_roles)}. Fill in those cells."
        )
    fold_roles = np.tile(base_roles, (plan.folds, 1))
    for fold, assigned in enumerate(strategy.assign_roles(metadata, usable_rows, plan)):
        roles = fold_roles[fold]
        roles[usable_rows] = assigned
        if metadata.given is not None:
            is_validation = metadata.given[fold] == SplitRole.VALIDATION
            roles[(base_roles == SplitRole.NO_LABEL) & is_validation] = SplitRole.UNSCORED
        if strategy.duplicates:
            train, validation = get_train_validation_indices(roles)
            is_duplicate = has_shared_group(metadata.duplicate_groups, train, validation)
            roles[train[is_duplicate]] = SplitRole.TWIN
        _verify_fold(roles, fold, metadata, plan)
    return fold_roles


def choose_fold_count(user_fold_count: int) -> int:
    """Return the number of folds for our own splits, given that of the user's partition."""
    return user_fold_count if 1 < user_fold_count <= MAX_FOLLOWED_FOLDS else DEFAULT_FOLD_COUNT


def limit_fold_count(metadata: SampleMetadata, plan: SplitPlan) -> SplitPlan:
    """Return `plan` with the most folds, up to `plan.folds`, that `metadata` allows."""
    for folds in range(plan.folds, 1, -1):
        with suppress(SplitError):
            assign_folds(metadata, limited := replace(plan, folds=folds))
            return limited
    return replace(plan, folds=1)
