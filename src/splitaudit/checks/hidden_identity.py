"""Groups, map blocks and times that nobody declared."""

from dataclasses import replace

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding
from splitaudit.checks.undeclared import (
    find_untested_identifier,
    list_repeated_identifiers,
    make_finding,
    report_partitions,
)


def check_undeclared_boundaries(context: AuditContext) -> Finding:
    finding = report_partitions(
        context,
        ("group", "pair", "crossed", "time", "spatial"),
        "No column groups or orders the rows in a way that changes the score. A group that no "
        "column holds would not show here.",
    )
    if identifier := find_untested_identifier(context):
        finding = make_finding(context, identifier)
    return replace(finding, repeated=list_repeated_identifiers(context))


CHECK = Check("hidden_identity", "undeclared groups or times", check_undeclared_boundaries)
