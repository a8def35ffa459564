"""What the checks of undeclared groups, times and near-duplicates share.

The dataset's profile has the confirmed partitions. Each is a scenario, and the first that crosses
the split is the run's one alarm among them.
"""

from collections.abc import Collection
from dataclasses import replace

from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import DeclareBoundary
from splitaudit.checks.base import MIN_AFFECTED_SHARE, Finding, format_share
from splitaudit.core.arrays import Bools
from splitaudit.core.markdown import format_markdown, format_names
from splitaudit.detection.partitions import Partition


def make_remedy(partition: Partition) -> DeclareBoundary:
    """Return the change that declares `partition`. Measurements stay features; identifiers go."""
    columns = () if partition.keeps_columns else partition.columns
    return DeclareBoundary(partition.config, partition.keys, columns)


def mark_affected(context: AuditContext, partition: Partition) -> Bools:
    """Mark the validation rows that `partition` relates to a training row."""
    if partition.is_temporal:
        return context.mark_not_later(partition.keys[0])
    return context.mark_shared_groups(*partition.group_ids)


def _is_intended(context: AuditContext, partition: Partition) -> bool:
    """Return whether the declared boundaries ask another question than `partition` does.

    A declared identity asks about the known period, and a declared time about known groups.
    Such a partition is a scenario, and no alarm.
    """
    metadata = context.metadata
    if partition.is_temporal or partition.kind == "order":
        return metadata.identity is not None or metadata.time is not None
    return partition.kind != "similar" and metadata.time is not None and metadata.identity is None


def _can_raise_alarm(context: AuditContext, partition: Partition) -> bool:
    # A score on the user's labelled validation rows is itself a reported score, and it can leak.
    is_scored = context.is_given and len(context.nearest_predictions.row) > 0
    return (
        (partition.applies is not False or is_scored)
        and not _is_intended(context, partition)
        and bool(mark_affected(context, partition).mean() >= MIN_AFFECTED_SHARE)
    )


def _describe_overlap(partition: Partition, affected: Bools) -> Markup:
    share, columns = format_share(affected), format_names(partition.columns)
    match partition.kind:
        case "time":
            text = t"Temporal leakage: by {columns}, {share} validation rows are no later than "
            text += t"some training row."
        case "order":
            text = t"Adjacent rows of the file are alike, and {share} validation rows have such a "
            text += t"neighbor in training."
        case "spatial":
            text = t"Spatial leakage: by {columns}, {share} validation rows lie in a block of the "
            text += t"map that has training rows too."
        case "similar":
            text = t"Near-duplicates: {share} validation rows have a very similar row in training."
        case _:
            text = t"Group leakage: {share} validation rows share their {columns} with a training "
            text += t"row."
    return format_markdown(text)


def report_partitions(context: AuditContext, kinds: Collection[str], absence: str) -> Finding:
    """Return the finding on the best supported partition of these `kinds`.

    `absence` is the summary if there is none.
    """
    profile = context.profile
    if profile.skipped_reason:
        return Finding("not_checked", Markup(profile.skipped_reason))
    alarm = next((p for p in profile.partitions if _can_raise_alarm(context, p)), None)
    candidates = [p for p in (alarm, *profile.partitions) if p and p.kind in kinds]
    if not candidates:
        return Finding("clear", Markup(absence), total=len(context.validation_rows))
    is_alarm = candidates[0] is alarm
    finding = make_finding(context, candidates[0])
    if finding.status == "clear":
        return finding
    return replace(finding, is_confirmed=is_alarm, is_note=not is_alarm)


def find_untested_identifier(context: AuditContext) -> Partition | None:
    """Return an identifier that crosses the split and that only the user's model could exploit."""
    profile = context.profile
    if context.model is None or context.model is context.ensemble or profile.partitions:
        return None
    return next((p for p in profile.identifiers if _can_raise_alarm(context, p)), None)


def list_repeated_identifiers(context: AuditContext) -> tuple[str, ...]:
    """Return the identifier columns that are no features, and have values on both sides."""
    profile, features = context.profile, context.preprocessor.features.names
    return tuple(
        partition.columns[0]
        for partition in (*profile.partitions, *profile.identifiers)
        if partition.kind == "group"
        and partition.columns[0] not in features
        and mark_affected(context, partition).any()
    )


def make_finding(context: AuditContext, partition: Partition) -> Finding:
    """Return a suspect if `partition` crosses the split, and otherwise a clear finding."""
    affected = mark_affected(context, partition)
    finding = Finding("suspect", _describe_overlap(partition, affected), columns=partition.columns)
    finding = finding.with_rows(context.validation_rows, affected)
    if not affected.any():
        summary = format_markdown(t"This split already validates on {partition.description}.")
        return replace(finding, status="clear", summary=summary)
    return replace(
        finding,
        remedy=make_remedy(partition),
        condition=format_markdown(t"If the model will meet {partition.description}"),
        affected=affected,
    )
