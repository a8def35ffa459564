"""The `selection` check: a score that is the best of many on the same rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from splitaudit.tracing.estimates import Estimate, estimate_fold_optimism, estimate_optimism
from splitaudit.tracing.evaluations import Evaluation, get_scored_row_ids, has_final_test
from splitaudit.tracing.findings import Cause, Finding
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.replay import load_scored_rows
from splitaudit.tracing.trials import MIN_TRAINING_FRACTION, Trial

# Comparing a few models is ordinary. A loop or search over this many is tuning on the scored rows.
MIN_TUNED_COUNT = 10


@dataclass(frozen=True)
class Selection:
    """`trials` competed on the scored rows, and hold `candidate_count` candidates."""

    cause: Cause
    location: Location
    trials: list[Trial]
    candidate_count: int
    is_tuned: bool

    def create_finding(self) -> Finding:
        details = {"candidate_count": self.candidate_count}
        return Finding(
            "selection", self.cause, self.location, is_proven=self.is_tuned, details=details
        )


def find_selection(evaluation: Evaluation, evaluations: list[Evaluation]) -> Selection | None:
    """Return the competition that `evaluation` won on its own scored rows, if there was one."""
    best = evaluation.best
    if best.is_training_score or has_final_test(evaluation, evaluations):
        return None
    is_tuned = evaluation.candidate_count >= MIN_TUNED_COUNT
    if not _share_rows(*evaluation.trials):
        trials = list(evaluation.trials)
        return Selection("splits", best.location, trials, len(trials), is_tuned)
    for other in reversed(evaluations[: evaluations.index(evaluation)]):
        if other.candidate_count == 1 or other.best.is_training_score:
            continue
        trials, count = list(other.trials), other.candidate_count
        # A split that was picked for one model is as easy for the others.
        cause: Cause = "search" if _share_rows(*trials) else "splits"
        overlap = np.isin(get_scored_row_ids(best), get_scored_row_ids(other.best)).mean()
        is_reused = evaluation.candidate_count == 1 and overlap >= MIN_TRAINING_FRACTION
        is_chosen = is_reused and _has_chosen_settings(other.best, best)
        if is_chosen if cause == "search" else _share_rows(other.best, best):
            return Selection(cause, other.best.location, trials, count, count >= MIN_TUNED_COUNT)
    rivals = {
        (trial.folds[0].fit, trial.scorer.response): trial
        for other in evaluations
        for trial in other.trials
        if trial.scorer.name == best.scorer.name
        and not trial.is_training_score
        and len(trial.folds) == len(best.folds)
        and _share_rows(trial, best)
    }
    trials = list(rivals.values())
    count = sum(1 if t.candidate_scores is None else len(t.candidate_scores) for t in trials)
    if count == 1 or max(trial.merit for trial in trials) > best.merit:
        return None
    return Selection("candidates", best.location, trials, count, is_tuned)


def _share_rows(*trials: Trial) -> bool:
    return len({np.unique(get_scored_row_ids(trial)).tobytes() for trial in trials}) == 1


def _has_chosen_settings(winner: Trial, trial: Trial) -> bool:
    """Whether the model of `trial` has the settings of the `winner` of a loop or search."""
    if type(winner.model) is not type(trial.model):
        return False
    if winner.best_parameters is None:
        return math.isclose(winner.value, trial.value) or repr(winner.model) == repr(trial.model)
    actual = trial.model.get_params()
    chosen = {name.rpartition("__")[2]: value for name, value in winner.best_parameters.items()}
    return all(repr(actual[name]) == repr(chosen[name]) for name in chosen.keys() & actual.keys())


def estimate_selection_effect(selection: Selection) -> Estimate | None:
    """Return how much the winner's score owes to being picked. It needs no refit."""
    trials = selection.trials
    direction = trials[0].scorer.direction
    if selection.cause == "splits":
        merits = [trial.merit for trial in trials]
        return Estimate(max(merits) - float(np.mean(merits)))
    if all(trial.folds[0].output for trial in trials):
        return estimate_optimism([rows for trial in trials if (rows := load_scored_rows(trial))])
    # Cross-validations and searches keep no predictions, so their folds are the units.
    fold_scores: list[Any] = [
        [[fold.value for fold in trial.folds]]
        if trial.candidate_scores is None
        else trial.candidate_scores
        for trial in trials
        if trial.folds[0].value is not None and len(trial.folds) == len(trials[0].folds)
    ]
    return estimate_fold_optimism(direction * np.vstack(fold_scores))
