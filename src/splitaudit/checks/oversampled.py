"""Oversampling before the split: synthetic rows in validation, or made from validation rows."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import DropRows
from splitaudit.checks.base import MIN_AFFECTED_SHARE, MIN_LEAK_SHARE, Check, Finding, format_share
from splitaudit.core.arrays import Bools, Ints
from splitaudit.core.markdown import format_markdown, format_names


def check_oversampling(context: AuditContext) -> Finding:
    """Synthetic rows that come from training rows, and stay in training, are no leak."""
    rows = context.validation_rows
    if not (oversampling := context.profile.traces.oversampling):
        return Finding("clear", Markup("No row shows a trace of oversampling."), total=len(rows))
    is_synthetic = oversampling.is_synthetic

    def mark_affected(train: Ints, validation: Ints) -> Bools:
        parents = oversampling.parents[train[is_synthetic[train]]]
        return is_synthetic[validation] | np.isin(validation, parents)

    affected = context.mark_validation_rows(mark_affected)
    classes = format_names(context.target.classes[code] for code in oversampling.classes)
    is_repeated = oversampling.kind == "repeated"
    bound = "" if oversampling.is_complete else "at least "
    evidence = format_markdown(
        t"{bound}{is_synthetic.sum():,} rows of {classes} "
        t"{'repeat others' if is_repeated else 'lie between two others, as SMOTE puts them'}"
    )
    # The parents of a few synthetic rows are only estimated, so a few crossings prove nothing.
    if affected.mean() < MIN_AFFECTED_SHARE:
        summary = format_markdown(
            t"The table is oversampled ({evidence}), but these rows and their parents all train."
        )
        return Finding("clear", summary, total=len(rows))
    summary = format_markdown(
        t"Oversampling before the split: {evidence}. {format_share(affected)} validation rows are "
        t"synthetic, or are a parent of a synthetic training row."
    )
    advice = "Rounding or coarse values hide some synthetic rows, so they cannot all be removed."
    remedy = DropRows(is_synthetic, oversampling.is_complete)
    finding = Finding(
        "suspect", summary, "" if oversampling.is_complete else advice, remedy, affected=affected
    )
    # An effect compares the real rows only, so it misses the copies that are themselves scored.
    scores_copies = is_repeated and bool(is_synthetic[rows].mean() >= MIN_LEAK_SHARE)
    return replace(finding, is_confirmed=scores_copies).with_rows(rows, affected)


CHECK = Check(
    "oversampled",
    "oversampling",
    check_oversampling,
    explains=("twins", "near_twins", "hidden_identity", "row_order"),
)
