"""Measure an evaluation's leaks, and compute its honest score."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from splitaudit.errors import SplitauditError
from splitaudit.tracing.estimates import Estimate, ScoredRows, estimate_inflation, estimate_score
from splitaudit.tracing.evaluations import Evaluation
from splitaudit.tracing.findings import MIN_MATERIAL_EFFECT, Finding, find_leaks
from splitaudit.tracing.lineage.graph import Graph
from splitaudit.tracing.replay import Replay, load_scored_rows
from splitaudit.tracing.scoring import is_close
from splitaudit.tracing.selection import Selection, estimate_selection_effect, find_selection
from splitaudit.tracing.table_checks import TableAudit, run_table_checks, write_project
from splitaudit.tracing.tables import ReplayError
from splitaudit.tracing.trials import Trial

STEP_CAUSES = ("label_fill", "group_means", "column_choice", "step")
# What remains after the steps are measured goes to the first of these that a trial has.
REMAINING_CAUSES = ("training_rows", "added_rows", "removed_rows", "stopping", "refit")
# An optimism has no interval that could exclude zero, so it must be larger than another effect.
MIN_MATERIAL_OPTIMISM = 0.05
NO_EFFECT = Estimate(0.0, 0.0, 0.0)


@dataclass
class EvaluationAudit:
    """What is known of one evaluation. Without a correction, it has no effects and no `honest`.

    `replayed` is the score on the script's partition without the leaks of its own steps.
    `scenarios` are our tree ensemble's, except for the `adopted_scenario`, which gives `honest`.
    `replay_error` says why there is no corrected score, and `table_error` why no table check ran.
    """

    evaluation: Evaluation
    reported: Estimate
    findings: list[Finding]
    honest: Estimate | None = None
    replayed: Estimate | None = None
    inflation: Estimate | None = None
    scenarios: list[dict[str, Any]] = field(default_factory=list)
    adopted_scenario: dict[str, Any] | None = None
    replay: Replay | None = field(default=None, repr=False)
    pipeline: Any = None
    replay_error: str | None = None
    table_error: str | None = None

    @property
    def alarms(self) -> list[Finding]:
        """The alarms, the costliest first."""
        alarms = [finding for finding in self.findings if finding.is_alarm]
        return sorted(alarms, key=lambda alarm: -alarm.effect.value if alarm.effect else 0)

    @property
    def notes(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.is_alarm]


def inspect_evaluation(
    graph: Graph, evaluation: Evaluation, evaluations: list[Evaluation]
) -> EvaluationAudit:
    """Return the findings that need no refit."""
    findings = find_leaks(graph, evaluation, evaluations)
    if selection := find_selection(evaluation, evaluations):
        findings.append(selection.create_finding())
    return EvaluationAudit(evaluation, Estimate(evaluation.best.value), findings)


def correct_evaluation(
    graph: Graph,
    evaluation: Evaluation,
    evaluations: list[Evaluation],
    output_directory: Path | None,
) -> EvaluationAudit:
    """Replay an evaluation, measure each leak, and run the table checks on its partition."""
    trial = evaluation.best
    audit = EvaluationAudit(
        evaluation, Estimate(trial.value), find_leaks(graph, evaluation, evaluations)
    )
    audit.replay = replay = Replay(graph, trial)
    table, corrected = None, None
    with _report_errors(partial(setattr, audit, "table_error")):
        table = run_table_checks(replay)
    with _report_errors(partial(setattr, audit, "replay_error")):
        corrected = _measure_replay(audit, replay, bool(table and table.findings))
    if selection := find_selection(evaluation, evaluations):
        _measure_selection(audit, selection)
    audit.replayed = audit.honest
    if table:
        with _report_errors(partial(setattr, audit, "replay_error")):
            _measure_table(audit, table, corrected)
    if table and output_directory:
        with _report_errors(partial(setattr, audit, "table_error")):
            write_project(replay, audit.pipeline, output_directory)
    return audit


@contextmanager
def _report_errors(report: Callable[[str], None]) -> Iterator[None]:
    """The script's estimators can raise anything on rows that the script never gave them."""
    try:
        yield
    except Exception as error:
        message = str(error).strip().partition("\n")[0].removesuffix(".")
        is_expected = isinstance(error, ReplayError | SplitauditError)
        report(message if is_expected else f"the replay raised {type(error).__name__}: {message}")


def _measure_replay(audit: EvaluationAudit, replay: Replay, has_table_alarm: bool) -> ScoredRows:
    """Return the predictions with every step inside the training rows, and set their score.

    The model is only refitted where a correction needs it, or the script kept no predictions.
    """
    trial, fold = replay.trial, replay.folds[0]
    if recorded := load_scored_rows(trial):
        audit.reported = estimate_score(recorded).center(trial.value)
    if replay.manual_step:
        audit.findings.insert(0, replay.manual_step.finding)
    has_leak = bool(audit.findings) or trial.is_training_score
    if has_leak or has_table_alarm:
        replay.verify_inputs()
    corrected = replay.predict_corrected() if has_leak else None
    # A correction that changes no prediction has reproduced them.
    is_unchanged = _has_equal_predictions(recorded, corrected) if has_leak else not has_table_alarm
    original = recorded if recorded and is_unchanged else replay.reproduce()
    audit.reported = estimate_score(original).center(trial.value)
    if corrected:
        _measure_steps(audit, replay, corrected, original)
    audit.honest = estimate_score(corrected) if corrected else audit.reported
    audit.inflation = estimate_inflation(original, corrected) if corrected else NO_EFFECT
    audit.pipeline = None if fold.fit.sample_weight else replay.build_pipeline(fold)
    return corrected or original


def _has_equal_predictions(first: ScoredRows | None, second: ScoredRows | None) -> bool:
    if not first or not second or not first.has_same_rows(second):
        return False
    return is_close(first.predictions, second.predictions)


def _measure_steps(
    audit: EvaluationAudit, replay: Replay, corrected: ScoredRows, original: ScoredRows
) -> None:
    """A step's effect is the change from giving it the script's fit, after the steps before it."""
    measured = [finding for finding in audit.findings if finding.cause in STEP_CAUSES]
    measured += [f for cause in REMAINING_CAUSES for f in audit.findings if f.cause == cause][:1]
    locations = [step.fit.location for step in replay.graph.list_steps(replay.folds[0].training)]
    before = corrected
    for finding in measured:
        after = original
        if finding is not measured[-1] and not _has_equal_predictions(before, original):
            count = locations.index(finding.location) + 1 if finding.cause == "step" else 0
            after = replay.predict_corrected(locations[:count])
        effect, before = estimate_inflation(after, before), after
        audit.findings[audit.findings.index(finding)] = _add_effect(finding, effect, replay.trial)


def _measure_table(audit: EvaluationAudit, table: TableAudit, before: ScoredRows | None) -> None:
    """Add the alarms and scenarios of `table`. `before` has the predictions with their causes."""
    result, trial = table.completed.result, audit.evaluation.best
    audit.scenarios = [dict(vars(scenario)) for scenario in result.scenarios]
    audit.findings += table.findings
    if table.findings:
        audit.honest = audit.inflation = None
    if not before or not table.findings or not result.honest:
        return
    for finding, after in table.remove_causes():
        effect, before = estimate_inflation(before, after), after
        audit.findings[audit.findings.index(finding)] = replace(finding, effect=effect)
    audit.honest = estimate_score(before)
    audit.inflation = audit.honest.shift(-trial.value).multiply(-trial.scorer.direction)
    if result.adopted is not None:
        audit.scenarios[result.adopted] |= vars(audit.honest) | {
            "model": audit.evaluation.model_name,
            "metric": trial.scorer.name,
            "rows": len(before.row_ids),
            "effect": effect.value,
            "effect_low": effect.low,
            "effect_high": effect.high,
        }
        audit.adopted_scenario = audit.scenarios[result.adopted]


def _measure_selection(audit: EvaluationAudit, selection: Selection) -> None:
    """Add the finding of `selection`, and subtract its optimism if it is an alarm."""
    trial, effect = audit.evaluation.best, None
    if selection.trials[0].scorer.name == trial.scorer.name:
        with _report_errors(lambda _: None):
            effect = estimate_selection_effect(selection)
    audit.findings.append(finding := _add_effect(selection.create_finding(), effect, trial))
    if finding.is_alarm and effect is None:
        audit.honest = audit.inflation = None
        audit.replay_error = audit.replay_error or "the selection's optimism could not be measured"
    elif finding.is_alarm and effect and audit.honest and audit.inflation:
        audit.honest = audit.honest.shift(-trial.scorer.direction * effect.value)
        audit.inflation = audit.inflation.shift(effect.value)


def _add_effect(finding: Finding, effect: Estimate | None, trial: Trial) -> Finding:
    """An error is in the target's unit, so its effect is judged as a share of the error."""
    minimum = MIN_MATERIAL_OPTIMISM if finding.check == "selection" else MIN_MATERIAL_EFFECT
    threshold = minimum * (abs(trial.value) if trial.scorer.is_loss else 1)
    is_material = (
        effect is not None and effect.value >= threshold and (effect.low is None or effect.low > 0)
    )
    return replace(finding, effect=effect, is_material=is_material)
