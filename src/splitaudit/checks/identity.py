"""Group leakage: a declared identity with rows on both sides of the split."""

from dataclasses import replace

from markupsafe import Markup

from splitaudit.audit.context import SplitOverlap
from splitaudit.audit.remedies import SeparateGroups
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.core.markdown import format_markdown


def check_group_overlap(overlap: SplitOverlap) -> Finding:
    """Count the validation rows whose declared identity is in training.

    A split by time asks about known identities, so there they are no leak.
    """
    metadata = overlap.metadata
    if metadata.identity is None:
        advice = "If rows share a person, site or device, name its column in `identity`."
        return Finding("not_checked", Markup("No `identity` is declared."), advice)
    identities = metadata.identities if metadata.crossed else [metadata.identity]
    affected = overlap.mark_shared_groups(*identities)
    evidence = f"{format_share(affected)} validation rows share their identity with a training row"
    remedy = SeparateGroups(metadata.identity, "crossed" if metadata.crossed else "identity")
    if not affected.any():
        finding = Finding("clear", format_markdown(t"{evidence}."))
    elif overlap.separates_time:
        summary = format_markdown(
            t"{evidence}, as a split by time intends: the score holds for known identities only."
        )
        finding = Finding("clear", summary, "For new ones, use `split: identity_time`.", remedy)
    else:
        finding = Finding("leak", format_markdown(t"Group leakage: {evidence}."), remedy=remedy)
    return replace(finding, affected=affected).with_rows(overlap.validation_rows, affected)


CHECK = Check("identity", "group leakage", check_group_overlap)
