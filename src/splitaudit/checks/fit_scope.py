"""Preprocessing that the run fits on validation rows, under `fit_on: all`."""

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import FitInsideFolds
from splitaudit.checks.base import Check, Finding
from splitaudit.core.markdown import format_markdown


def check_fit_scope(context: AuditContext) -> Finding:
    rows = context.validation_rows
    if not context.preprocessor.fit_on_all:
        summary = Markup("The steps that this run fits were fitted on training rows alone.")
        return Finding("clear", summary, total=len(rows))
    summary = format_markdown(
        t"Imputation, scaling and any transforming steps were fitted on the {len(rows):,} "
        t"validation rows too."
    )
    finding = Finding("leak", summary, remedy=FitInsideFolds())
    return finding.with_rows(rows, np.ones(len(rows), dtype=bool))


CHECK = Check("fit_scope", "steps fitted on validation rows", check_fit_scope)
