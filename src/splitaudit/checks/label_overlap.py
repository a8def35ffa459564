"""Labels that look ahead: a training row's label covers part of the validation period."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import LeaveGap
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.config.duration import format_gap, parse_gap
from splitaudit.core.arrays import Bools, Ints
from splitaudit.core.markdown import format_code, format_markdown
from splitaudit.detection.label_horizon import estimate_label_horizon
from splitaudit.model_selection.time_splits import is_within_gap


def check_label_overlap(context: AuditContext) -> Finding:
    """Count the validation rows that are within the label's horizon of a training row."""
    rows, time = context.validation_rows, context.metadata.time
    if time is None or not context.separates_time or not context.target.known[rows].any():
        summary = Markup("This applies only if labelled validation rows are later than training.")
        return Finding("clear", summary)
    horizon = estimate_label_horizon(context.features, context.target, context.metadata)
    if not horizon:
        summary = Markup("The labels show no sign of covering overlapping periods.")
        return Finding("clear", summary, total=len(rows))
    gap = format_gap(horizon.duration, context.is_dated)
    # A label that ends where another begins does not overlap it.
    reach = horizon.duration * (1 - 0.5 / horizon.step_count)

    def mark_affected(train: Ints, validation: Ints) -> Bools:
        return is_within_gap(np.fmax.reduce(time[train]), time[validation], reach)

    affected = context.mark_validation_rows(mark_affected)
    evidence = format_markdown(
        t"the label appears to cover the next {horizon.step_count:,} time steps, or "
        t"{format_code(gap)} (adjacent labels have a correlation of {horizon.autocorrelation:.2f})"
    )
    if not affected.any():
        summary = format_markdown(t"The split's gap is long enough: {evidence}.")
        return Finding("clear", summary, total=len(rows))
    summary = format_markdown(
        t"Overlapping labels: {evidence}. {format_share(affected)} validation rows share part of "
        t"that period with a training row."
    )
    remedy = LeaveGap(time, gap, parse_gap(gap)[0], context.is_given)
    finding = Finding(
        "suspect", summary, remedy=remedy, condition="If a label is known only after that period"
    )
    return replace(finding, affected=affected).with_rows(rows, affected)


CHECK = Check("label_overlap", "overlapping labels", check_label_overlap)
