"""Scaling, imputation and principal components that were fitted before the table was saved."""

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding
from splitaudit.core.markdown import format_markdown, format_names
from splitaudit.detection.traces import find_preprocessing_steps
from splitaudit.model_selection.base import SplitRole

STEP_NAMES = {
    "standardized": "standardized",
    "range": "scaled to a range",
    "mean_filled": "imputed with the mean",
    "components": "turned into principal components",
}
SCOPE_NAMES = {
    "all": "all rows",
    "both": "both training and validation rows",
    "training": "the training rows alone",
}


def check_preprocessing_traces(context: AuditContext) -> Finding:
    """Such steps do not see the label and cannot be undone, so this is always a note."""
    steps, row_count = context.profile.traces.preprocessing_steps, len(context.used_rows)
    if context.is_given and len(context.folds) == 1:
        roles, training_roles = context.roles[0], (SplitRole.TRAIN, SplitRole.NO_LABEL)
        present = np.isin(roles, (*training_roles, SplitRole.VALIDATION, SplitRole.UNSCORED))
        rows = np.flatnonzero(present)
        steps = find_preprocessing_steps(
            context.features.take(rows), np.isin(roles[rows], training_roles)
        )
    summary = " ".join(
        format_markdown(
            t"{format_names(step.columns)}: {STEP_NAMES[step.kind]} on "
            t"{SCOPE_NAMES[step.fitted_on]}."
        )
        for step in steps
    )
    names = [name for step in steps if step.fitted_on != "training" for name in step.columns]
    if not names:
        absence = "No feature shows a trace of scaling, imputation or PCA fitted on all rows."
        return Finding("clear", Markup(summary or absence), total=row_count)
    return Finding(
        "suspect",
        Markup(f"{summary} Such steps do not see the label, so their effect is usually small."),
        "Fit them inside the model, on training rows alone.",
        count=row_count,
        total=row_count,
        columns=tuple(dict.fromkeys(names)),
    )


CHECK = Check(
    "prepared_before_split", "scaling or imputation on all rows", check_preprocessing_traces
)
