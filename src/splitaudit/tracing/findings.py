"""The leaks that a trial's lineage shows, before any of them is measured."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from sklearn.utils import get_tags

from splitaudit.tracing.estimates import Estimate
from splitaudit.tracing.evaluations import Evaluation
from splitaudit.tracing.lineage.graph import Graph, Node
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.trials import MIN_TRAINING_FRACTION, Fold

# As in the table checks: a smaller effect on a score from 0 to 1 changes no conclusion.
MIN_MATERIAL_EFFECT = 0.03
# These are fitted, but learn only the number of columns.
STATELESS_STEPS = (
    "Binarizer",
    "FunctionTransformer",
    "HashingVectorizer",
    "Normalizer",
    "PolynomialFeatures",
)

type Cause = Literal[
    "step", "refit", "stopping", "added_rows", "removed_rows", "training_rows", "candidates",
    "splits", "search", "label_fill", "group_means", "column_choice", "time", "table",
]  # fmt: skip


@dataclass(frozen=True)
class Finding:
    """A leak at `location`. `check` is its public name, and `cause` selects its message.

    `subject` names the estimator at fault, and `fraction` is the share of scored rows concerned.
    Unless it `is_proven`, it is an alarm only if its `effect` is material.
    """

    check: str
    cause: Cause
    location: Location
    subject: str | None = None
    fraction: float | None = None
    is_proven: bool = False
    is_material: bool = False
    is_before_split: bool = False
    effect: Estimate | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_alarm(self) -> bool:
        return self.is_proven or self.is_material


def compute_overlap(scored: Node, other: Node) -> float:
    """Return the share of the rows of `scored` that are in `other`."""
    return float(np.isin(scored.row_ids, other.row_ids).mean())


def _compute_real_overlap(scored: Node, other: Node) -> float:
    """Return the same for the real rows, unless all of them are synthetic."""
    is_shared = np.isin(scored.row_ids, other.row_ids)
    return float((is_shared[scored.is_real] if scored.is_real.any() else is_shared).mean())


def find_leaks(
    graph: Graph, evaluation: Evaluation, evaluations: list[Evaluation]
) -> list[Finding]:
    """Return the leaks of an evaluation's best trial: its steps in order, and then the rest."""
    trial = evaluation.best
    if trial.is_training_score:
        alarms = list(_find_training_score(evaluation, evaluations))
        # Resampling all rows and training on them is a common way to train on the test set.
        fold = trial.folds[0]
        is_resampled = alarms and fold.scored.split and not fold.scored.resamplings
        return [*alarms, *(_find_resampling(fold) if is_resampled else ())]
    findings: dict[tuple[str, Location, str | None], Finding] = {}
    # A loop may fit a step in its first iteration only.
    for fold in dict.fromkeys([trial.folds[0], trial.folds[-1]]):
        for finding in (*_find_steps(graph, fold), *_find_resampling(fold), *_find_stopping(fold)):
            findings.setdefault((finding.cause, finding.location, finding.subject), finding)
    return list(findings.values())


def find_line(graph: Graph, patterns: Iterable[str], use: Location) -> Location:
    """Return the first line up to `use` that matches the first matching pattern, or else `use`."""
    matches = (
        Location(source.file, number, source.cell)
        for pattern in patterns
        for source in graph.sources
        for number, line in enumerate(source.read_source(), 1)
        if re.match(f"[^#]*({pattern})", line)
        and (source.cell or 0, number) <= (use.cell or 0, use.line)
    )
    return next(matches, use)


def find_assignment(graph: Graph, columns: list[str], use: Location) -> Location:
    """Return the line that computes one of `columns`, with preference for grouping or filling."""
    column = rf"""["']({"|".join(map(re.escape, columns))})["']\]"""
    patterns = rf"{column}(\.|\s*=[^=].*)(fillna|groupby|map\()", rf"{column}\s*=[^=]"
    return find_line(graph, patterns, use)


def _list_parts(estimator: Any) -> list[Any]:
    """Return the estimators that do the work of a Pipeline or ColumnTransformer."""
    for attribute in ("steps", "transformers", "transformer_list"):
        if hasattr(estimator, attribute):
            members = [entry[1] for entry in getattr(estimator, attribute)]
            return [part for member in members for part in _list_parts(member)]
    is_stateful = hasattr(estimator, "fit") and type(estimator).__name__ not in STATELESS_STEPS
    return [estimator] if is_stateful else []


def _uses_target(transformer: Any) -> bool:
    if hasattr(transformer, "get_support"):
        return type(transformer).__name__ != "VarianceThreshold"
    return hasattr(transformer, "__sklearn_tags__") and get_tags(transformer).target_tags.required


def _find_steps(graph: Graph, fold: Fold) -> Iterator[Finding]:
    training_steps = graph.list_steps(fold.training)
    training_fits = {step.fit for step in training_steps}
    for step in dict.fromkeys([*training_steps, *graph.list_steps(fold.scored)]):
        parts, fraction = (
            _list_parts(step.fit.estimator),
            _compute_real_overlap(fold.scored, step.fitted_on),
        )
        if parts and fraction >= MIN_TRAINING_FRACTION:
            yield Finding(
                "fit_scope",
                "step" if step.fit in training_fits else "refit",
                step.fit.location,
                " + ".join(dict.fromkeys(type(part).__name__ for part in parts)),
                fraction,
                is_proven=step.fit.target is not None and any(map(_uses_target, parts)),
            )


def _find_resampling(fold: Fold) -> Iterator[Finding]:
    for resampling in dict.fromkeys([*fold.training.resamplings, *fold.scored.resamplings]):
        is_scored = resampling in fold.scored.resamplings
        if is_scored or compute_overlap(fold.scored, resampling.source) >= MIN_TRAINING_FRACTION:
            has_added_rows = len(resampling.added_row_ids) > 0
            if has_added_rows or len(resampling.removed_row_ids):
                yield Finding(
                    "oversampled" if has_added_rows else "fit_scope",
                    "added_rows" if has_added_rows else "removed_rows",
                    resampling.location,
                    type(resampling.fit.estimator).__name__ if resampling.fit else None,
                    float(np.isin(fold.scored.row_ids, resampling.added_row_ids).mean()),
                    is_proven=has_added_rows,
                    is_before_split=is_scored and resampling in fold.training.resamplings,
                )


def _find_stopping(fold: Fold) -> Iterator[Finding]:
    fraction = compute_overlap(fold.scored, fold.stopping) if fold.stopping else 0
    if fraction >= MIN_TRAINING_FRACTION:
        yield Finding("fit_scope", "stopping", fold.fit.location, None, fraction, is_proven=True)


def _find_training_score(
    evaluation: Evaluation, evaluations: list[Evaluation]
) -> Iterator[Finding]:
    """A training score is harmless beside a held-out one, unless it poses as a test score."""
    fold = evaluation.best.folds[0]
    is_subset = compute_overlap(fold.training, fold.scored) < 1 - MIN_TRAINING_FRACTION
    has_held_out_score = any(
        not trial.is_training_score
        and (
            trial.folds[0].fit is fold.fit
            or (not is_subset and other.model_name == evaluation.model_name)
        )
        for other in evaluations
        for trial in other.trials
    )
    if fold.has_test_set or not has_held_out_score:
        location = fold.fit.location if is_subset else evaluation.best.location
        fraction = fold.training_fraction
        yield Finding("training_score", "training_rows", location, None, fraction, is_proven=True)
