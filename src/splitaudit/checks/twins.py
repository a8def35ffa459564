"""Duplicates: a validation row whose features equal those of a training row."""

from dataclasses import replace

from splitaudit.audit.context import SplitOverlap
from splitaudit.audit.remedies import SeparateGroups
from splitaudit.checks.base import MIN_AFFECTED_SHARE, MIN_LEAK_SHARE, Check, Finding, format_share
from splitaudit.core.markdown import format_markdown


def check_duplicates(overlap: SplitOverlap) -> Finding:
    """Count the validation rows with a duplicate in training. Coincidental ones are no leak."""
    metadata = overlap.metadata
    affected = overlap.mark_shared_groups(metadata.twins)
    evidence = f"{format_share(affected)} validation rows have a duplicate in training"
    remedy = SeparateGroups(metadata.twins, "grouped")
    if not affected.any():
        finding = Finding("clear", format_markdown(t"{evidence}."))
    elif metadata.coincidental:
        reason = "the features are so coarse that unrelated rows coincide about as often"
        finding = Finding("clear", format_markdown(t"{evidence}, but {reason}. That is no leak."))
    elif overlap.are_duplicates_expected:
        reason = "their labels often differ, and your test rows repeat training rows as often"
        finding = Finding("clear", format_markdown(t"{evidence}, but {reason}. That is no leak."))
    elif affected.mean() < MIN_AFFECTED_SHARE:
        summary = format_markdown(t"{evidence}, too few to matter.")
        finding = Finding("suspect", summary, remedy=remedy, is_note=True)
    elif affected.mean() < MIN_LEAK_SHARE and overlap.has_real_duplicates:
        summary = format_markdown(t"{evidence}.")
        finding = Finding("suspect", summary, remedy=remedy)
    elif not overlap.has_real_duplicates:
        # They are coincidences, or copies with noisy labels. Their effect decides the alarm.
        summary = format_markdown(t"{evidence}, though duplicates often disagree on the label.")
        finding = Finding("suspect", summary, remedy=remedy, condition="If they are copies")
    else:
        finding = Finding("leak", format_markdown(t"Duplicates: {evidence}."), remedy=remedy)
    return replace(finding, affected=affected).with_rows(overlap.validation_rows, affected)


CHECK = Check("twins", "duplicates", check_duplicates)
