"""Group a script's trials into evaluations, and choose the main one."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitaudit.tracing.lineage.graph import Graph
from splitaudit.tracing.lineage.matrices import Indices
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.trials import MIN_TRAINING_FRACTION, Trial

# Among metrics that a script uses equally often, the first of these leads.
PREFERRED_METRICS = ("roc_auc", "accuracy", "r2", "f1", "f1_macro", "f1_weighted", "rmse", "mae")
# No call shows whether a loop over splits keeps its best score or averages them. Its source does.
BEST_PATTERN = re.compile(r"(max|min)\(|best|nlargest|sort|\bif\b.*[<>]", re.IGNORECASE)
MEAN_PATTERN = re.compile(r"(mean|average|median|sum)\(")
FOLLOWING_LINE_COUNT = 15


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The trials of one kind of model at one line, such as a loop over settings or seeds."""

    trials: tuple[Trial, ...]

    @cached_property
    def best(self) -> Trial:
        return max(self.trials, key=lambda trial: trial.merit)

    @property
    def model_name(self) -> str:
        model = self.best.model
        return f"{model.library}.train" if hasattr(model, "library") else type(model).__name__

    @property
    def candidate_count(self) -> int:
        return sum(
            1 if t.candidate_scores is None else len(t.candidate_scores) for t in self.trials
        )

    @property
    def fit_count(self) -> int:
        return self.candidate_count * len(self.best.folds)


def get_scored_row_ids(trial: Trial) -> Indices:
    return np.concatenate([fold.scored.row_ids for fold in trial.folds])


def group_by[T](items: Iterable[T], get_key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return list(groups.values())


def describe_settings(trial: Trial, graph: Graph) -> tuple[object, ...]:
    """Return what defines a trial's model, apart from its rows and its seed."""
    fold = trial.folds[0]
    estimators = [fold.fit.estimator, *(s.fit.estimator for s in graph.list_steps(fold.training))]
    parameters = [
        (type(estimator).__name__, name, repr(value))
        for estimator in estimators
        for name, value in estimator.get_params().items()
        if not name.endswith(("random_state", "seed")) and not hasattr(value, "get_params")
    ]
    columns = fold.training.names or len(fold.training.column_ids)
    resamplers = [type(r.fit and r.fit.estimator) for r in fold.training.resamplings]
    return tuple(parameters), columns, tuple(resamplers), trial.scorer.response


def create_evaluations(trials: list[Trial], graph: Graph) -> list[Evaluation]:
    """Return one evaluation for each line, model class and metric, in the script's order."""

    def identify_score(trial: Trial) -> Hashable:
        return trial.folds[0].fit, get_scored_row_ids(trial).tobytes(), trial.scorer.name

    # A report adds nothing to a score of the same predictions that the script computes itself.
    known_scores = {identify_score(trial) for trial in trials if not trial.is_summary}
    distinct = []
    for trial in trials:
        if not trial.is_summary or identify_score(trial) not in known_scores:
            distinct.append(trial)
            known_scores.add(identify_score(trial))
    return [Evaluation(tuple(_merge_folds(g, graph))) for g in group_by(distinct, _get_site)]


def _get_site(trial: Trial) -> tuple[object, ...]:
    kind = trial.is_training_score, len(trial.folds) > 1, trial.best_parameters is None
    return trial.location, type(trial.model), trial.scorer.name, kind


def _merge_folds(trials: list[Trial], graph: Graph) -> list[Trial]:
    """Merge the iterations of a hand-written loop over folds or repeated splits into one trial."""
    if len(trials) == 1 or any(len(trial.folds) > 1 for trial in trials):
        return trials
    if _are_folds(trials):
        return [_average_trials(trials)]
    keeps_best = _keeps_best(trials[0].location)
    merged: list[Trial] = []
    for repeats in group_by(trials, lambda trial: describe_settings(trial, graph)):
        split = repeats[0].folds[0].scored.split
        is_averaged = _are_folds(repeats) or (split and not split.arrays) or not keeps_best
        merged += [_average_trials(repeats)] if is_averaged else repeats
    return merged


def _are_folds(trials: list[Trial]) -> bool:
    """Whether different fits were scored on different rows."""
    row_ids = np.concatenate([get_scored_row_ids(trial) for trial in trials])
    is_disjoint = len(np.unique(row_ids)) > (1 - MIN_TRAINING_FRACTION) * len(row_ids)
    return is_disjoint and len({trial.folds[0].fit for trial in trials}) == len(trials)


def _average_trials(trials: list[Trial]) -> Trial:
    folds = tuple(fold for trial in trials for fold in trial.folds)
    return replace(trials[0], folds=folds, value=float(np.mean([t.value for t in trials])))


def _keeps_best(location: Location) -> bool:
    lines = location.read_source()[location.line - 1 :][:FOLLOWING_LINE_COUNT]
    code = "\n".join(line.partition("#")[0] for line in lines)
    best, mean = BEST_PATTERN.search(code), MEAN_PATTERN.search(code)
    return not mean or bool(best and best.start() < mean.start())


def has_final_test(evaluation: Evaluation, evaluations: list[Evaluation]) -> bool:
    """Whether a later score is on rows that took no part in `evaluation`."""
    fold = evaluation.best.folds[0]
    used_ids = np.concatenate([get_scored_row_ids(evaluation.best), fold.training.row_ids])
    return any(
        not later.best.is_training_score
        and np.isin(get_scored_row_ids(later.best), used_ids).mean() < MIN_TRAINING_FRACTION
        for later in evaluations[evaluations.index(evaluation) + 1 :]
    )


def is_tuning(evaluation: Evaluation, evaluations: list[Evaluation]) -> bool:
    """Whether `evaluation` only chooses settings or rounds, for a final test on other rows."""
    trial, fold = evaluation.best, evaluation.best.folds[0]
    is_choice = evaluation.candidate_count > 1 or trial.best_parameters is not None
    is_choice |= bool(fold.stopping and np.isin(fold.scored.row_ids, fold.stopping.row_ids).all())
    return is_choice and has_final_test(evaluation, evaluations)


def choose_main_evaluation(evaluations: list[Evaluation]) -> Evaluation:
    """Return the best test score in the script's commonest metric, or else a training score."""
    held_out = [
        e for e in evaluations if not e.best.is_training_score or e.best.folds[0].has_test_set
    ]
    eligible = [e for e in held_out if not is_tuning(e, evaluations)] or evaluations
    model_counts = Counter(
        name for name, _ in {(e.best.scorer.name, e.best.folds[0].fit) for e in eligible}
    )

    def rank_metric(name: str) -> tuple[int, bool, int]:
        trials = [e.best for e in eligible if e.best.scorer.name == name]
        # The ROC AUC of predicted classes is no ranking metric, and rarely the headline.
        is_unranked = name == "roc_auc" and trials[0].scorer.response.method == "predict"
        position = len(PREFERRED_METRICS) if is_unranked else [*PREFERRED_METRICS, name].index(name)
        return model_counts[name], not all(trial.is_summary for trial in trials), -position

    metric = max(dict.fromkeys(e.best.scorer.name for e in eligible), key=rank_metric)
    # Of equal scores, the later one is the script's conclusion.
    return max(
        (e for e in reversed(eligible) if e.best.scorer.name == metric), key=lambda e: e.best.merit
    )
