"""Near-duplicates: altered copies and other related rows that no column identifies."""

from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding
from splitaudit.checks.undeclared import report_partitions
from splitaudit.detection.thresholds import MIN_SURVEYED_COUNT


def _find_obstacle(context: AuditContext) -> str | None:
    """Return why distances between rows cannot show near-duplicates, if they cannot."""
    pairs = context.profile.pairs
    if len(pairs.row) < MIN_SURVEYED_COUNT:
        return (
            f"Near-duplicates can be told from chance only among {MIN_SURVEYED_COUNT} or more rows."
        )
    if context.preprocessor.features.category.all():
        return "Every feature is a category, so there is no distance at which rows are too close."
    if (pairs.distance > 0).sum() < MIN_SURVEYED_COUNT:
        return "The features are so coarse that a row's nearest neighbor is at distance zero."
    return None


def check_near_duplicates(context: AuditContext) -> Finding:
    finding = report_partitions(
        context, ("similar",), "No near-duplicates were found among the features."
    )
    was_found = any(partition.kind == "similar" for partition in context.profile.partitions)
    if finding.status == "clear" and not was_found and (obstacle := _find_obstacle(context)):
        return Finding("not_checked", Markup(obstacle))
    return finding


CHECK = Check("near_twins", "near-duplicates", check_near_duplicates)
