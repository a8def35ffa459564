"""Score one run's predictions: every model and metric, and the comparisons between them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from splitaudit.core.arrays import Ints
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError
from splitaudit.metrics import diagnostics
from splitaudit.metrics.breakdown import GroupScore, compute_fold_mean, score_groups
from splitaudit.metrics.definitions import (
    METRICS,
    Metric,
    compute_metric,
    drop_zero_weights,
    get_default_metric,
)
from splitaudit.metrics.diagnostics import Calibration, ThresholdStatistics
from splitaudit.metrics.intervals import (
    ClusterStructure,
    Estimate,
    cache_measurements,
    classify_difference,
    get_difference_name,
    score_models,
)
from splitaudit.metrics.sample import group_indices
from splitaudit.metrics.selection import (
    ModelComparison,
    Selection,
    compare_models,
    correct_selection,
)
from splitaudit.models.evaluation import Predictions
from splitaudit.models.learners import BASELINES, NEAREST


@dataclass(frozen=True)
class RunScores:
    """The scores of one run. Stored summaries may lack the fields that have a default.

    Attributes:
        metric: The headline metric: the requested one, `wanted`, unless that is undefined.
        model: The best of the user's models in the headline metric, if there is any.
        rows: The number of predictions, by model.
        scores: Estimates by model, or by the name of two models' difference, and then by metric.
        outcomes: The result of `classify_difference`, by the name of the difference.
        units: What the confidence intervals take as independent.
        answers: The classes that the baseline predicts.
        skipped: The number of folds with a single class.
        unranked: Whether `model` predicts classes without scores.
        metric_class: The class that the headline metric is about, if it is about one.
        undefined_fold_count: The number of folds that the headline's mean over folds omits.
        fold_means: The headline metric's mean over folds, by model.
        comparison: The user's models, the best first.
        selection: The correction for selecting `model`, if there were several.
        breakdown: The lead model's score in each group of `by`.
        search_scores: The mean over folds of `best_score_`, by model that is a search.
    """

    task: str
    metric: str
    wanted: str
    model: str | None
    baseline: str
    positive: str | None
    rows: dict[str, int]
    scores: dict[str, dict[str, Estimate]]
    outcomes: dict[str, str]
    units: str
    answers: list[str]
    skipped: int
    unranked: bool
    metric_title: str = ""
    metric_sign: int = 1
    metric_scale: str = ""
    metric_class: str | None = None
    undefined_fold_count: int = 0
    is_weighted: bool = False
    correct_counts: dict[str, int] = field(default_factory=dict)
    fold_means: dict[str, float | None] = field(default_factory=dict)
    comparison: list[ModelComparison] = field(default_factory=list)
    selection: Selection | None = None
    breakdown: list[GroupScore] = field(default_factory=list)
    threshold: float | None = None
    threshold_statistics: ThresholdStatistics | None = None
    calibration: Calibration | None = None
    search_scores: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Summaries from before 0.3.0 have only the name, which is that of a built-in metric.
        if not self.metric_title:
            for key in ("title", "sign", "scale"):
                object.__setattr__(self, f"metric_{key}", getattr(METRICS[self.metric], key))

    @property
    def lead(self) -> str:
        """The model that the headline is about."""
        return self.model or NEAREST

    @property
    def gain(self) -> str:
        """The name of the lead model's difference from the baseline."""
        return get_difference_name(self.lead, self.baseline)

    @property
    def fold_mean(self) -> float | None:
        """The lead model's mean over folds, as `cross_val_score` gives it."""
        return self.fold_means.get(self.lead)

    @property
    def lacks_signal(self) -> bool:
        """Whether there are enough units to tell, and no model beats the baseline.

        The baseline can be unbeatable in a scorer such as recall, so ROC AUC or R² counts too.
        """
        names = [get_difference_name(model, self.baseline) for model in self.rows]
        outcomes = [self.outcomes[name] for name in names if name in self.outcomes]
        if self.metric not in METRICS or self.threshold is not None:
            outcomes += [
                classify_difference(self.scores[name], METRICS[metric])
                for name in names
                for metric in self.scores.get(name, {}).keys() & {"roc_auc", "r2"}
            ]
        return all(outcome in ("unclear", "worse") for outcome in outcomes)

    def headline(self, name: str | None = None) -> Estimate | None:
        """Return the headline score of `name` or the lead model, or None if it is undefined."""
        return self.scores.get(name or self.lead, {}).get(self.metric)

    def against_nearest(self) -> str:
        return get_difference_name(self.lead, NEAREST)

    def correct(self, name: str) -> int:
        """Return the number of correct predictions of the model `name`, without weights."""
        if name in self.correct_counts:
            return self.correct_counts[name]
        return round(self.scores[name]["accuracy"].value * self.rows[name])

    def as_record(self) -> dict[str, Any]:
        """Return the fields that a logged evaluation keeps."""
        if (lead := self.headline()) is None:
            return {"headline": None}
        baseline = self.headline(self.baseline)
        values = {**vars(lead), "baseline": baseline and baseline.value}
        return {"headline": {"model": self.lead, "metric": self.metric, **values}}


def _describe_units(metadata: SampleMetadata, clusters: ClusterStructure) -> str:
    units = "rows" if metadata.coincidental else "distinct measurements"
    units = units if metadata.identity is None else "identities"
    return units if clusters.time is None else f"blocks of time or {units}"


def _count_one_class_folds(target: Target, predictions: Predictions) -> int:
    if not target.classes or not len(predictions.row):
        return 0
    labels = target.values[predictions.row]
    return sum(not np.ptp(labels[indices]) for indices in group_indices(predictions.fold))


def _validate_threshold(target: Target, models: dict[str, Predictions]) -> None:
    if not target.classes:
        raise ConfigError("`threshold` applies to classes, and the task is regression. Remove it.")
    if target.positive < 0:
        raise ConfigError("`threshold` is the probability of one class. Name it in `positive`.")
    for name, predictions in models.items():
        if len(predictions.row) and not diagnostics.has_probabilities(predictions):
            raise ConfigError(
                f"`threshold` needs probabilities, and `{name}` gives none. Remove it, or use a "
                "model with `predict_proba`."
            )


def _select_headline(requested: Metric, target: Target, candidates: list[Predictions]) -> Metric:
    """Return `requested` if a candidate has a value in it, and else the first metric that has.

    Raises ScorerError if the requested scorer fails, so that no other score takes its place.
    """
    candidates = [predictions for predictions in candidates if len(predictions.row)]
    if any(compute_metric(requested, target, predictions) for predictions in candidates):
        return requested
    if candidates and requested.task in (None, target.task):
        requested.measure(target, candidates[0])
    for metric in (METRICS[get_default_metric(target)], *METRICS.values()):
        if any(compute_metric(metric, target, predictions) for predictions in candidates):
            return metric
    return requested


def _get_metric_class(metric: Metric, target: Target) -> str | None:
    if metric.get_class:
        return target.classes[metric.get_class(target)]
    return target.classes[target.positive] if metric.name == "average_precision" else None


def score_run(
    target: Target,
    metadata: SampleMetadata,
    predictions: dict[str, Predictions],
    clusters: ClusterStructure,
    metric: Metric,
    *,
    threshold: float | None = None,
    by: tuple[str, Ints, list[str]] | None = None,
) -> RunScores:
    """Score out-of-fold predictions.

    Args:
        target: The labels and sample weights.
        metadata: The rows' groups.
        predictions: By model: 1-NN, the baseline and any number of the user's models.
        clusters: The independent units of the confidence intervals.
        metric: The requested headline metric.
        threshold: The probability from which the user's models predict the positive class.
        by: A column's name, each row's group index (-1 for none) and the group names.
    """
    if metric.task not in (None, target.task):
        raise ConfigError(
            f"`{metric.name}` is a metric for {metric.task}, and the task is {target.task}. Set "
            "`task`, or choose another `metric`."
        )
    if metric.name == "average_precision" and target.positive < 0:
        raise ConfigError("`average_precision` is about one class. Name it in `positive`.")
    baseline = BASELINES[target.task]
    predictions = {name: drop_zero_weights(target, p) for name, p in predictions.items()}
    models = {name: p for name, p in predictions.items() if name not in (NEAREST, baseline)}
    if threshold is not None:
        _validate_threshold(target, models)
        models = {n: diagnostics.apply_threshold(p, target, threshold) for n, p in models.items()}
        predictions |= models
    candidates = [p for p in models.values() if len(p.row)] or [predictions[NEAREST]]
    headline = _select_headline(cache_measurements(metric), target, candidates)

    scores: dict[str, dict[str, Estimate]] = {}
    for (name, key), estimate in score_models(target, predictions, clusters, headline).items():
        scores.setdefault(name, {})[key] = estimate
    comparison = compare_models(headline, target, models, clusters)
    model = comparison[0].model if comparison else None
    lead = predictions[model or NEAREST]
    lead_score = compute_metric(headline, target, lead)
    # Rates and calibration are about the class that the headline is about.
    metric_class = _get_metric_class(headline, target)
    oriented = target
    if metric_class and threshold is None and len(target.classes) == 2:
        oriented = replace(target, positive=target.classes.index(metric_class))
    baseline_classes = np.unique(predictions[baseline].outputs.value if target.classes else [])
    return RunScores(
        task=target.task,
        metric=headline.name,
        wanted=metric.name,
        model=model,
        baseline=baseline,
        positive=oriented.classes[oriented.positive] if oriented.positive >= 0 else None,
        rows={name: len(p.row) for name, p in predictions.items()},
        scores=scores,
        outcomes={
            name: classify_difference(estimates, headline)
            for name, estimates in scores.items()
            if name not in predictions and headline.name in estimates
        },
        units=_describe_units(metadata, clusters),
        answers=[target.classes[int(code)] for code in baseline_classes],
        skipped=_count_one_class_folds(target, lead),
        unranked=bool(model and target.classes and lead.outputs.scores is None),
        metric_title=headline.title,
        metric_sign=headline.sign,
        metric_scale=headline.scale,
        metric_class=metric_class,
        undefined_fold_count=lead_score.skipped_fold_count if lead_score else 0,
        is_weighted=target.weights is not None,
        correct_counts={
            name: int((target.values[p.row] == p.outputs.value).sum())
            for name, p in predictions.items()
            if target.classes
        },
        fold_means={n: compute_fold_mean(headline, target, p) for n, p in predictions.items()},
        comparison=comparison,
        selection=correct_selection(headline, target, models, clusters),
        breakdown=score_groups(headline, target, metadata, lead, clusters, by) if by else [],
        threshold=threshold,
        threshold_statistics=diagnostics.estimate_threshold_statistics(oriented, lead, clusters),
        calibration=diagnostics.estimate_calibration(oriented, lead, clusters),
        search_scores={
            name: score for name, p in models.items() if (score := p.mean_search_score) is not None
        },
    )
