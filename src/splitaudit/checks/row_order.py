"""Related rows that are adjacent in the file."""

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding
from splitaudit.checks.undeclared import report_partitions


def check_row_order(context: AuditContext) -> Finding:
    return report_partitions(
        context, ("order",), "Keeping adjacent rows of the file together does not change the score."
    )


CHECK = Check("row_order", "dependence between adjacent rows", check_row_order)
