"""Select and order what a run's report shows. The templates only word it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from splitaudit.audit.scoring import RunScores
from splitaudit.audit.summary import (
    ClassCount,
    Effect,
    FindingRecord,
    FindingWithEffects,
    RunSummary,
)
from splitaudit.metrics.breakdown import GroupScore
from splitaudit.metrics.intervals import Estimate
from splitaudit.metrics.selection import ModelComparison
from splitaudit.reporting.scores import get_metric_style

# Settings that have an effect on 1-NN, and are not leakage.
SETTINGS = ("units", "scaling")
# A smaller difference between the pooled score and the mean over folds, as a share of the metric's
# scale, changes at most the second decimal that a paper reports.
MIN_FOLD_MEAN_DIFFERENCE = 0.01
# A class of fewer rows could identify a person, so a report without rows omits it.
MIN_SHAREABLE_CLASS_SIZE = 3
MAX_CLASS_COUNT, MAX_FEATURE_COUNT = 15, 20
type Boundary = dict[str, Any]


def get_severity(alarms: Sequence[FindingWithEffects]) -> Literal["leak", "likely", "clear"]:
    """Return `leak` if any of `alarms` is proven, `likely` if there are others, or `clear`."""
    is_proven = any(alarm.finding.status == "leak" for alarm in alarms)
    return "leak" if is_proven else "likely" if alarms else "clear"


def list_alarms(summary: RunSummary, is_proven: bool) -> list[FindingWithEffects]:
    """Return the proven alarms, or else those that depend on how the model will be used."""
    return [alarm for alarm in summary.alarms if (alarm.finding.status == "leak") == is_proven]


def list_leakage_effects(summary: RunSummary) -> list[Effect]:
    """Return the effects of the alarms, the largest first, and then those of the notes."""
    ranked = [effect for raised in (*summary.alarms, *summary.notes) for effect in raised.effects]
    effects = dict.fromkeys([*ranked, *summary.effects])
    return [effect for effect in effects if effect.cause not in SETTINGS]


def list_setting_effects(summary: RunSummary) -> list[Effect]:
    """Return the effects of unit conversion and scaling."""
    return [effect for effect in summary.effects if effect.cause in SETTINGS]


def get_leading_effect(alarm: FindingWithEffects) -> Effect | None:
    """Return the one effect to quote: a controlled one if there is any, else an observational."""
    return min(alarm.effects, key=lambda effect: effect.observational, default=None)


def list_controlled_causes(alarms: Iterable[FindingWithEffects]) -> list[str]:
    """Return the checks among `alarms` whose effect was measured on fixed rows."""
    effects = filter(None, map(get_leading_effect, alarms))
    return [effect.cause for effect in effects if not effect.observational]


def has_own_clusters(alarms: Iterable[FindingWithEffects]) -> bool:
    """Return whether an effect's interval is over other units than those of the run's scores."""
    return bool(
        list_controlled_causes(a for a in alarms if a.is_guess or a.finding.check == "time")
    )


def has_time_effect(summary: RunSummary) -> bool:
    """Return whether an effect was measured by training on earlier rows only."""
    return any(effect.cause in ("time", "row_order") for effect in summary.effects)


def has_spatial_blocks(summary: RunSummary) -> bool:
    """Return whether the split keeps spatial blocks apart."""
    return any(boundary["kind"] == "grid" for boundary in get_boundaries(summary)[1])


def get_boundaries(summary: RunSummary) -> tuple[Boundary | None, list[Boundary]]:
    """Return the time that the split keeps apart, if any, and the groups."""
    boundaries = summary.settings["kept_apart"]
    time = next((boundary for boundary in boundaries if boundary["kind"] == "time"), None)
    return time, [boundary for boundary in boundaries if boundary is not time]


def list_findings(summary: RunSummary, status: str) -> list[FindingRecord]:
    """Return the findings that have `status`."""
    return [finding for finding in summary.findings if finding.status == status]


def list_tested(summary: RunSummary) -> list[FindingRecord]:
    """Return the checks that examined the data. `fit_scope` only reads a setting of the run."""
    return [
        finding
        for finding in summary.findings
        if finding.status != "not_checked" and finding.check != "fit_scope"
    ]


def list_intended_overlaps(summary: RunSummary) -> list[str]:
    """Return which of the declared `identity` and `time` are on both sides of the split."""
    return [check for check in ("identity", "time") if summary.get_finding(check).count]


def get_cause_title(summary: RunSummary, effect: Effect) -> str:
    """Return the title of the check that `effect` belongs to."""
    return summary.get_finding(effect.cause).title


def is_own_partition_scored(summary: RunSummary) -> bool:
    """Return whether the score is on the user's labelled rows, which can leak like any split."""
    return summary.split.plan.kind == "given" and summary.scored.headline() is not None


def list_model_inputs(summary: RunSummary) -> list[str]:
    """Return every column that the run's model receives."""
    return [*summary.feature_names, *summary.data.raw_features]


def get_nested_score(scores: RunScores, scoring: str | None) -> tuple[str, Estimate | None]:
    """Return the lead model's metric and score that match a search's `scoring`, or the headline."""
    estimates = scores.scores.get(scores.lead, {})
    metric = scoring if scoring and scoring in estimates else scores.metric
    return metric, estimates.get(metric)


def get_model_settings(summary: RunSummary) -> dict[str, Any]:
    """Return the config of the run's model; empty for 1-NN and for several models."""
    settings = summary.settings.get("model")
    return settings if isinstance(settings, dict) and not summary.scored.comparison[1:] else {}


def get_distinct_fold_mean(scores: RunScores, model: str | None = None) -> float | None:
    """Return the mean over folds of `model` or the lead, if it differs from the pooled score."""
    pooled, fold_mean = scores.headline(model), scores.fold_means.get(model or scores.lead)
    if pooled is None or fold_mean is None:
        return None
    scale = abs(pooled.value) if get_metric_style(scores.metric).has_unit else 1
    return fold_mean if abs(fold_mean - pooled.value) > MIN_FOLD_MEAN_DIFFERENCE * scale else None


def list_score_columns(scores: RunScores, is_comparable: bool) -> list[str]:
    """Return the models of the table of metrics, with the gain if the split supports one."""
    models = [model for model in (scores.model, "nearest", scores.baseline) if model]
    return models + [scores.gain] * (is_comparable or not scores.model)


def list_metrics(scores: RunScores) -> list[str]:
    """Return the run's metrics, the headline first."""
    return list(dict.fromkeys([scores.metric, *scores.scores.get("nearest", ())]))


def list_tied_models(scores: RunScores) -> list[ModelComparison]:
    """Return the candidates that cannot be distinguished from the best."""
    return [candidate for candidate in scores.comparison[1:] if not candidate.is_distinguishable]


def get_extreme_groups(scores: RunScores) -> list[GroupScore]:
    """Return the groups with the lowest and the highest score, or none if under two have one."""
    scored = [group for group in scores.breakdown if group.value is not None]
    scored.sort(key=lambda group: group.value or 0)
    return [scored[0], scored[-1]] if scored[1:] else []


def list_classes(summary: RunSummary, has_examples: bool) -> list[ClassCount]:
    """Return the largest classes. Without `has_examples`, tiny classes are omitted."""
    min_size = 0 if has_examples else MIN_SHAREABLE_CLASS_SIZE
    classes = summary.split.classes[:MAX_CLASS_COUNT]
    return [count for count in classes if count.training + count.validation >= min_size]


def list_fitted_features(summary: RunSummary) -> list[dict[str, Any]]:
    """Return the features' fit statistics or, if there are many, those of the most imputed."""
    features = summary.data.features
    if len(features) > MAX_FEATURE_COUNT:
        features = sorted(features, key=lambda feature: -feature["filled"])
    return features[:MAX_FEATURE_COUNT]


def group_by_dataset(summaries: Iterable[RunSummary]) -> dict[str, list[RunSummary]]:
    """Return `summaries` by their dataset's name, in the order of first occurrence."""
    groups: dict[str, list[RunSummary]] = {}
    for summary in summaries:
        groups.setdefault(summary.dataset, []).append(summary)
    return groups
