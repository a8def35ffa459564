"""Temporal leakage: a validation row that is not later than every training row."""

from dataclasses import replace

from markupsafe import Markup

from splitaudit.audit.context import SplitOverlap
from splitaudit.audit.remedies import OrderByTime
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.core.markdown import format_markdown


def check_temporal_overlap(overlap: SplitOverlap) -> Finding:
    """Count the validation rows whose declared time is not later than every training time.

    A split by identity asks about the known period, so there they are no leak.
    """
    if (time := overlap.metadata.time) is None:
        advice = "If the model will be used on later data, name the column in `time`."
        return Finding("not_checked", Markup("No `time` is declared."), advice)
    affected, remedy = overlap.mark_not_later(time), OrderByTime(time)
    evidence = f"{format_share(affected)} validation rows are no later than some training row"
    if not affected.any():
        finding = Finding("clear", Markup("Every validation row is later than all training rows."))
    elif overlap.separates_identities:
        summary = format_markdown(
            t"{evidence}, as a split by identity intends: the score holds for this period only."
        )
        finding = Finding("clear", summary, "For a later one, use `split: identity_time`.", remedy)
    else:
        finding = Finding("leak", format_markdown(t"Temporal leakage: {evidence}."), remedy=remedy)
    return replace(finding, affected=affected).with_rows(overlap.validation_rows, affected)


CHECK = Check("time", "temporal leakage", check_temporal_overlap)
