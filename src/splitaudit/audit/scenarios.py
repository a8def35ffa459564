"""The score for each other use of the model, one at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from splitaudit.audit.context import AuditContext
from splitaudit.audit.cross_validation import CrossValidation
from splitaudit.audit.remedies import DeclareBoundary, DropColumns, Remedy
from splitaudit.audit.summary import Scenario
from splitaudit.checks.base import Finding
from splitaudit.checks.undeclared import make_remedy, mark_affected
from splitaudit.core.markdown import format_config_line, format_markdown, format_names
from splitaudit.detection.partitions import Partition
from splitaudit.detection.thresholds import SCENARIO_COUNT
from splitaudit.errors import ConfigError, SplitError
from splitaudit.metrics.definitions import Metric
from splitaudit.metrics.intervals import estimate_paired_difference, estimate_score

# The change that a scenario makes, and the fields of `Scenario` that describe it.
type Proposal = tuple[Remedy, dict[str, Any]]


def _propose_partition(partition: Partition) -> Proposal:
    return make_remedy(partition), {
        "kind": partition.kind,
        "columns": list(partition.columns),
        "description": str(partition.description),
        "config": format_config_line(partition.config),
        "applies": partition.applies,
        "reason": str(partition.reason),
    }


def _propose_unknown_features(names: tuple[str, ...]) -> Proposal:
    return DropColumns(names), {
        "kind": "unknown_features",
        "columns": list(names),
        "description": str(format_markdown(t"rows that lack {format_names(names)}")),
        "config": format_config_line({"ignore": list(names)}),
        "applies": None,
        "reason": "",
    }


def _list_proposals(context: AuditContext, findings: Mapping[str, Finding]) -> list[Proposal]:
    """Return the confirmed partitions, the dominant features, and then possible partitions."""
    profile = context.profile
    proposals = list(map(_propose_partition, profile.partitions))
    reported = {
        name for finding in findings.values() if finding.is_alarm for name in finding.columns
    }
    reported.update(name for partition in profile.partitions for name in partition.columns)
    possible = [
        p
        for p in profile.possible_partitions
        if reported.isdisjoint(p.columns) and mark_affected(context, p).any()
    ]
    # A feature that only names groups matters because of those groups.
    reported.update(name for p in possible if not p.keeps_columns for name in p.columns)
    if (names := profile.dominant_features) and reported.isdisjoint(names):
        proposals.append(_propose_unknown_features(names))
    free_count = max(SCENARIO_COUNT - len(proposals), 0)
    return proposals + list(map(_propose_partition, possible[:free_count]))


def _score_proposal(cv: CrossValidation, proposal: Proposal, metric: Metric) -> Scenario | None:
    remedy, fields = proposal
    reference, corrected = cv.resplit(), remedy.apply(cv).resplit()
    predictions, clusters = corrected.predictions, corrected.clusters
    score = estimate_score(metric, cv.target, predictions, clusters)
    effect = estimate_paired_difference(
        metric, cv.target, reference.predictions, predictions, clusters
    )
    if not (score and effect):
        return None
    return Scenario(
        model=cv.learner.name,
        metric=metric.name,
        rows=len(predictions.row),
        value=score.value,
        low=score.low,
        high=score.high,
        effect=effect.value,
        effect_low=effect.low,
        effect_high=effect.high,
        **fields,
    )


def score_scenarios(
    context: AuditContext, findings: Mapping[str, Finding], metric: Metric
) -> Iterator[Scenario]:
    """Yield each scenario of the profile that the rows and the model allow.

    Each keeps the declared boundaries and removes the causes of the other alarms. Its effect is
    measured from that same evaluation without its own change.
    """
    # Synthetic rows form groups of their own, so boundaries are only sought once they are gone.
    if findings["oversampled"].is_alarm or not (proposals := _list_proposals(context, findings)):
        return
    cv = context.model or context.nearest
    for finding in findings.values():
        if finding.is_alarm and finding.remedy and not isinstance(finding.remedy, DeclareBoundary):
            cv = finding.remedy.apply(cv)
    for proposal in proposals:
        # A model may fail on levels that it has never seen. A guess must not cost the verdict.
        with suppress(SplitError, ConfigError):
            if scenario := _score_proposal(cv, proposal, metric):
                yield scenario
