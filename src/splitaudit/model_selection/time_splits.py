"""Splits that validate on later rows than they train on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError
from splitaudit.model_selection.base import FoldRoles, SplitPlan, SplitRole
from splitaudit.model_selection.group_splits import split_by_identity


def is_within_gap(time: Floats | float, start: Floats | float, gap: float) -> Bools:
    """Return whether `time + gap` reaches `start`."""
    # The tolerance keeps 0.1 + 0.7 from counting as earlier than 0.8.
    tolerance = 4 * np.spacing(np.abs(start) + gap) if gap else 0.0
    return np.asarray(time + gap + tolerance >= start)


def mark_gap_rows(time: Floats, train: Ints, validation: Ints, gap: float) -> Bools:
    """Mark the rows of `train` that precede the first row of `validation` by at most `gap`."""
    start = np.fmin.reduce(time[validation], initial=np.nan)
    return np.asarray(is_within_gap(time[train], start, gap) & (time[train] <= start))


def _find_window_starts(time: Floats, plan: SplitPlan) -> Floats:
    """Return each validation window's first time: the value nearest to its share of the rows."""
    values, counts = np.unique(time, return_counts=True)
    if len(values) <= plan.folds:
        raise SplitError(
            f"A `{plan.kind}` split with {plan.folds} fold(s) needs at least {plan.folds + 1} "
            f"distinct times, and the {len(time)} usable rows have {len(values)}. Lower `folds` "
            "or declare a finer `time`."
        )
    folds = np.arange(plan.folds)
    shares = [1 - plan.share] if plan.folds == 1 else 0.5 + folds / (2 * plan.folds)
    earlier_counts = np.cumsum(counts) - counts
    cuts = np.array([np.abs(earlier_counts - share * len(time)).argmin() for share in shares])
    # Where one time has many rows, move the cuts apart so that no window is empty.
    offsets = np.maximum.accumulate(cuts - folds).clip(1, len(values) - plan.folds)
    return np.asarray(values[offsets + folds])


def split_by_time(metadata: SampleMetadata, rows: Ints, plan: SplitPlan) -> Iterator[FoldRoles]:
    """Validate on consecutive windows, each with all earlier rows as training rows."""
    assert metadata.time is not None
    time = metadata.time[rows]
    starts = _find_window_starts(time, plan)
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        conditions = [time >= end, time >= start, is_within_gap(time, start, plan.gap)]
        roles = [SplitRole.LATER, SplitRole.VALIDATION, SplitRole.GAP]
        yield np.select(conditions, roles).astype(np.int8)


def split_by_identity_and_time(
    metadata: SampleMetadata, rows: Ints, plan: SplitPlan
) -> Iterator[FoldRoles]:
    """Validate on new identities in a later window. Rows that meet one boundary are excluded."""
    axis_plan = replace(plan, share=plan.share**0.5)
    for identity_roles, time_roles in zip(
        split_by_identity(metadata, rows, axis_plan),
        split_by_time(metadata, rows, axis_plan),
        strict=True,
    ):
        is_settled = (identity_roles == time_roles) | (time_roles > SplitRole.VALIDATION)
        yield np.where(is_settled, time_roles, np.int8(SplitRole.ONE_BOUNDARY))
