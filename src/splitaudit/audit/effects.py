"""The effect of each finding on the score, for each learner."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from splitaudit.audit.context import AuditContext
from splitaudit.audit.cross_validation import CrossValidation, PairedPredictions
from splitaudit.audit.summary import Effect
from splitaudit.checks.base import Finding
from splitaudit.metrics.definitions import Metric
from splitaudit.metrics.intervals import estimate_paired_difference, estimate_subgroup_difference
from splitaudit.models.evaluation import Predictions


def _select_learners(context: AuditContext, finding: Finding) -> Iterator[CrossValidation]:
    """1-NN measures every finding. Models are refitted for alarms, and shown where they decided."""
    assert finding.remedy
    yield context.nearest
    for cv in {id(cv): cv for cv in (context.model, context.ensemble) if cv}.values():
        if context.has_ablation(finding.remedy, cv) or (finding.is_alarm and cv is context.model):
            yield cv


def _ablate_findings(
    context: AuditContext, findings: Mapping[str, Finding]
) -> Iterator[tuple[str, CrossValidation, PairedPredictions]]:
    for cause, finding in findings.items():
        for cv in _select_learners(context, finding) if finding.remedy else ():
            if finding.remedy and (paired := context.ablate(finding.remedy, cv)):
                yield cause, cv, paired


def _switch_settings(
    context: AuditContext,
) -> Iterator[tuple[str, CrossValidation, PairedPredictions]]:
    """Switch the settings that are no leak, but whose effect on 1-NN the lesson shows."""
    cv, preprocessor = context.nearest, context.preprocessor
    alternatives = {}
    if context.switched_features:
        alternatives["units"] = replace(preprocessor, features=context.switched_features)
    if not preprocessor.features.category.all():
        alternatives["scaling"] = replace(preprocessor, standardize=not preprocessor.standardize)
    for cause, alternative in alternatives.items():
        switched = cv.with_preprocessor(alternative).predictions
        yield cause, cv, PairedPredictions(cv.predictions, switched, cv.clusters)


def measure_effects(
    context: AuditContext, findings: Mapping[str, Finding], metric: Metric
) -> Iterator[Effect]:
    """Yield by how much each cause inflates `metric`, on the rows that both sides score."""
    for cause, cv, paired in (*_ablate_findings(context, findings), *_switch_settings(context)):
        first, second = paired.with_leakage, paired.without_leakage
        estimate = estimate_paired_difference(
            metric, context.target, first, second, paired.clusters
        )
        if estimate:
            is_subset = cv.validation_counts.sum() < len(context.nearest_predictions.row)
            yield Effect(
                cause,
                cv.learner.name,
                metric.name,
                len(np.intersect1d(first.row, second.row)),
                estimate.value,
                estimate.low,
                estimate.high,
                sampled=cv.is_sampled or bool(is_subset),
                observational=False,
            )


def compare_affected_rows(
    context: AuditContext,
    findings: Mapping[str, Finding],
    metric: Metric,
    model: str,
    predictions: Predictions,
) -> Iterator[Effect]:
    """For saved `predictions`, compare the rows that each finding affects with the other rows."""
    row_count, sizes = len(context.target.values), [len(rows) for _, rows in context.folds]
    keys = np.repeat(np.arange(len(sizes)), sizes) * row_count + context.validation_rows
    for cause, finding in findings.items():
        if not finding.remedy or finding.affected is None:
            continue
        is_affected = np.isin(
            predictions.fold * row_count + predictions.row, keys[finding.affected]
        )
        estimate = estimate_subgroup_difference(
            metric, context.target, predictions, is_affected, context.nearest.clusters
        )
        if estimate:
            bounds = estimate.value, estimate.low, estimate.high
            yield Effect(cause, model, metric.name, len(predictions.row), *bounds, False, True)
