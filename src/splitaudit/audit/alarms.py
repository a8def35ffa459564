"""Run the checks, and decide which findings are alarms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splitaudit.audit.context import AuditContext
from splitaudit.audit.cross_validation import CrossValidation
from splitaudit.audit.remedies import Remedy
from splitaudit.checks.base import Check, Finding
from splitaudit.core.markdown import format_markdown, format_name
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import METRICS
from splitaudit.metrics.intervals import compute_paired_difference

# The smallest effect on ROC AUC or R² that would change what a reader concludes.
MIN_MATERIAL_EFFECT = 0.03
# An effect must also be this many standard errors above zero: a one-sided test at 5%.
Z_THRESHOLD = 1.65


def get_decision_metric(target: Target) -> str:
    """Return the metric in which alarms are decided, whatever the headline metric is."""
    return "roc_auc" if target.has_class_scores else "accuracy" if target.classes else "r2"


def _measure_effect(
    context: AuditContext, remedy: Remedy, cv: CrossValidation
) -> tuple[float, float]:
    """Return the effect, and its standard error with the rows taken as independent."""
    paired, target = context.ablate(remedy, cv), context.target
    difference = paired and compute_paired_difference(
        METRICS[get_decision_metric(target)], target, paired.with_leakage, paired.without_leakage
    )
    if not difference:
        return 0.0, 0.0
    return difference.value, float(np.linalg.norm(difference.influence))


def is_material(context: AuditContext, remedy: Remedy, cv: CrossValidation) -> bool:
    """Return whether the effect is large for `cv`, and significant for it or for 1-NN."""
    if _measure_effect(context, remedy, cv)[0] < MIN_MATERIAL_EFFECT:
        return False
    effects = (_measure_effect(context, remedy, learner) for learner in (cv, context.nearest))
    return any(effect > Z_THRESHOLD * error for effect, error in effects)


def _classify_finding(context: AuditContext, finding: Finding) -> Finding:
    if finding.status == "leak" or finding.is_confirmed:
        return replace(finding, is_alarm=True)
    if finding.status != "suspect" or finding.is_note or not (remedy := finding.remedy):
        return finding
    if any(is_material(context, remedy, cv) for cv in (context.ensemble, context.model) if cv):
        return replace(finding, is_alarm=True)
    summary = format_markdown(t"{finding.summary} Its effect on the score is not material.")
    return replace(finding, summary=summary)


def run_checks(context: AuditContext, checks: Sequence[Check]) -> dict[str, Finding]:
    """Return each check's finding by name. One that another alarm explains becomes a note."""
    findings: dict[str, Finding] = {}
    causes: dict[str, str] = {}
    for check in sorted(checks, key=lambda check: -len(check.explains)):
        finding = check.detect(context)
        if check.name in causes and finding.status in ("leak", "suspect"):
            cause = format_name(causes[check.name])
            summary = format_markdown(t"{finding.summary} The alarm {cause} accounts for this.")
            finding = replace(finding, status="suspect", summary=summary, remedy=None)
        else:
            finding = _classify_finding(context, finding)
        findings[check.name] = finding
        if finding.is_alarm:
            causes = dict.fromkeys(check.explains, check.name) | causes
    return {check.name: findings[check.name] for check in checks}
