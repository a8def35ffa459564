"""Stratified splits that keep groups of rows together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Ints, fill_missing_groups
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError
from splitaudit.model_selection.base import FoldRoles, SplitPlan, SplitRole
from splitaudit.model_selection.stratification import assign_stratified_groups


def split_groups(group_ids: Ints, strata: Ints, plan: SplitPlan, noun: str) -> Iterator[FoldRoles]:
    """Yield each fold's roles, with each group on one side. `noun` names the groups in errors."""
    group_count, min_count = np.count_nonzero(np.bincount(group_ids)), max(2, plan.folds)
    if group_count < min_count:
        raise SplitError(
            f"A `{plan.kind}` split with {plan.folds} fold(s) needs at least {min_count} {noun}, "
            f"and the {len(group_ids)} usable rows have {group_count}. Lower `folds`, add data or "
            "choose another `split`."
        )
    shares = [plan.share, 1 - plan.share] if plan.folds == 1 else [1 / plan.folds] * plan.folds
    fold_ids = assign_stratified_groups(group_ids, strata, np.array(shares), plan.seed)
    return ((fold_ids == fold).astype(np.int8) for fold in range(plan.folds))


def split_randomly(metadata: SampleMetadata, rows: Ints, plan: SplitPlan) -> Iterator[FoldRoles]:
    return split_groups(np.arange(len(rows)), metadata.strata[rows], plan, "rows")


def split_by_duplicates(
    metadata: SampleMetadata, rows: Ints, plan: SplitPlan
) -> Iterator[FoldRoles]:
    return split_groups(metadata.twins[rows], metadata.strata[rows], plan, "distinct measurements")


def split_by_identity(metadata: SampleMetadata, rows: Ints, plan: SplitPlan) -> Iterator[FoldRoles]:
    if metadata.crossed:
        raise SplitError(
            f"The two identities link nearly all rows into one group, so no `{plan.kind}` split "
            "exists. Use `split: crossed`, in which both are new in validation. If a placeholder "
            "value links them, blank it."
        )
    return split_groups(metadata.units[rows], metadata.strata[rows], plan, "identities")


def split_crossed(metadata: SampleMetadata, rows: Ints, plan: SplitPlan) -> Iterator[FoldRoles]:
    """Validate the rows whose two identities are both held out, and train on those with neither."""
    if len(metadata.identity_columns) != 2:
        raise SplitError(
            "The `crossed` split needs exactly two identities, as in `identity: [drug, target]`."
        )
    first, second = (
        split_groups(
            fill_missing_groups(group_ids[rows]),
            metadata.strata[rows],
            replace(plan, share=plan.share**0.5, seed=plan.seed + axis),
            "values of each identity",
        )
        for axis, group_ids in enumerate(metadata.identity_columns)
    )
    for first_roles, second_roles in zip(first, second, strict=True):
        yield np.where(first_roles == second_roles, first_roles, np.int8(SplitRole.ONE_IDENTITY))
