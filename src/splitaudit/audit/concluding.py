"""The `answer` step: find the honest run among the runs on one table, and compare the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from splitaudit.audit.evaluating import get_headline_metric
from splitaudit.audit.result import AuditResult
from splitaudit.audit.run import Run
from splitaudit.audit.summary import FindingWithEffects, RunSummary, Scenario
from splitaudit.metrics.intervals import Estimate, estimate_paired_difference
from splitaudit.model_selection.splitters import SPLITTERS

type Alarms = list[FindingWithEffects]


def _find_run(runs: Sequence[RunSummary], *kinds: str) -> RunSummary:
    """Return the first run with the first of `kinds` that any has, or else the first run."""
    return next((run for kind in kinds for run in runs if run.split.plan.kind == kind), runs[0])


def _add_alarms(alarms: Alarms, others: Alarms) -> Alarms:
    """Append those of `others` whose cause is new. Only the first guess is an alarm."""
    for alarm in others:
        has_guess = alarm.is_guess and any(earlier.is_guess for earlier in alarms)
        if not has_guess and all(alarm.cause != earlier.cause for earlier in alarms):
            alarms = [*alarms, alarm]
    return alarms


def find_scenario(alarm: FindingWithEffects, runs: Mapping[str, RunSummary]) -> Scenario | None:
    """Return the scenario that `alarm` is about, if it is a guess that could be scored."""
    scenarios = runs[alarm.run].scenarios if alarm.is_guess else []
    return next((s for s in scenarios if s.config == alarm.finding.config), None)


def is_binding(alarm: FindingWithEffects, runs: Mapping[str, RunSummary]) -> bool:
    """Return whether the honest run must remove its cause.

    It need not follow a guess that the test rows rule out, or under which the model fails.
    """
    scenario = find_scenario(alarm, runs)
    return not alarm.is_guess or (scenario is not None and scenario.applies is not False)


def _removes_cause(run: RunSummary, alarm: FindingWithEffects) -> bool:
    finding = alarm.finding
    if alarm.is_guess:
        return set(finding.boundary) <= set(run.split.apart)
    if finding.remedy_kind == "drop_columns":
        return set(finding.columns).isdisjoint(run.telling_features)
    if finding.remedy_kind == "leave_gap":
        return bool(run.split.plan.gap) and not run.get_finding(finding.check).bears
    if finding.remedy_kind == "merge_imputed_values":
        return set(finding.columns).isdisjoint(run.get_finding(finding.check).columns)
    return not run.get_finding(finding.check).bears


def _find_honest_run(
    candidates: Sequence[RunSummary], alarms: Alarms, runs: Mapping[str, RunSummary]
) -> tuple[RunSummary | None, Alarms]:
    """Return the first run that keeps every boundary and removes every cause, and all alarms.

    One cause can hide another, so a run that removes all so far may add alarms of its own.
    """

    def removes_all(run: RunSummary) -> bool:
        return all(_removes_cause(run, alarm) for alarm in alarms if is_binding(alarm, runs))

    for run in candidates:
        if run.split.apart == run.split.declared and removes_all(run):
            alarms = _add_alarms(alarms, run.alarms)
            if removes_all(run) and not run.leaks:
                return run, alarms
    return None, alarms


def _measure_inflation(reported: Run, honest: Run, model: str | None) -> Estimate | None:
    predictions = honest.get_predictions(model)
    if honest is reported:
        return Estimate(0.0, 0.0, 0.0, len(predictions.row))
    return estimate_paired_difference(
        get_headline_metric(reported),
        reported.dataset.target,
        reported.get_predictions(model),
        predictions,
        honest.clusters,
    )


def _set_effect(alarm: FindingWithEffects, model: str, estimate: Estimate) -> FindingWithEffects:
    """Return `alarm` with `estimate` as its leading effect, for `model`."""
    if not (leading := alarm.price):
        return alarm
    bounds = {"effect": estimate.value, "low": estimate.low, "high": estimate.high}
    others = [effect for effect in alarm.effects if effect.model != model]
    return replace(alarm, effects=[replace(leading, model=model, **bounds), *others])  # type: ignore[arg-type]


def _reconcile_effects(result: AuditResult) -> AuditResult:
    """Give a cause one figure in its alarm, its scenario and, if it is alone, the headline."""
    alarms, runs, honest = list(result.alarms), result.runs, result.honest_run
    model = result.model or result.reported_run.scored.lead
    binding = [index for index, alarm in enumerate(alarms) if is_binding(alarm, runs)]
    is_alone = len(binding) == 1 and result.inflation is not None
    if is_alone and result.inflation:
        alarms[binding[0]] = _set_effect(alarms[binding[0]], model, result.inflation)
    guess = next((index for index, alarm in enumerate(alarms) if alarm.is_guess), None)
    source = runs[alarms[guess].run] if guess is not None else honest or result.reported_run
    scenarios, adopted = list(source.scenarios or result.reported_run.scenarios), None
    if guess is not None and (scenario := find_scenario(alarms[guess], runs)):
        index = scenarios.index(scenario)
        if guess in binding and honest and (score := honest.scored.headline(model)):
            adopted = index
            scenario = replace(scenario, value=score.value, low=score.low, high=score.high)
            if is_alone and (inflation := result.inflation):
                scenario = replace(
                    scenario,
                    effect=inflation.value,
                    effect_low=inflation.low,
                    effect_high=inflation.high,
                )
        effect = Estimate(scenario.effect, scenario.effect_low, scenario.effect_high, 0)
        alarms[guess], scenarios[index] = (
            _set_effect(alarms[guess], scenario.model, effect),
            scenario,
        )
    return replace(result, alarms=alarms, scenarios=scenarios, adopted=adopted)


def conclude_audit(runs: Mapping[str, Run]) -> AuditResult:
    """Return the result of `runs`, for the table of the user's partition or of shuffled folds."""
    summaries = {name: run.summary for name, run in runs.items()}
    primary = _find_run(list(summaries.values()), "given", "random")
    table = primary.label, primary.data.files
    same_table = [run for run in summaries.values() if (run.label, run.data.files) == table]
    same_dataset = [run for run in same_table if run.dataset == primary.dataset]
    declared_kinds = [kind for kind, s in reversed(SPLITTERS.items()) if s.identity or s.time]
    shuffled = _find_run(same_dataset, "random")
    # A partition without labels has no score, only its overlap.
    reported = primary if primary.scored.headline() else shuffled
    alarms = sorted(_add_alarms(primary.alarms, reported.alarms), key=lambda alarm: -alarm.cost)
    others = [run for run in same_table if run is not reported and run.scored.headline()]
    honest, alarms = _find_honest_run([reported, *others], alarms, summaries)
    if honest and (
        honest.model.obstacle
        or honest.scored.lead not in reported.scored.rows
        or bool(honest.scored.model) != bool(reported.scored.model)
        or honest.scored.metric != reported.scored.metric
    ):
        honest = None
    model = (honest or reported).scored.model
    alarm_columns = {column for alarm in alarms for column in alarm.finding.columns}
    result = AuditResult(
        reported=reported.run,
        honest=honest.run if honest else None,
        judged=_find_run(same_dataset, "given", *declared_kinds, "random").run,
        inflation=_measure_inflation(runs[reported.run], runs[honest.run], model)
        if honest
        else None,
        alarms=alarms,
        mentioned=[c for f in primary.findings for c in f.repeated if c not in alarm_columns],
        blind=shuffled.scored.lacks_signal,
        model=model,
        runs=summaries,
    )
    return _reconcile_effects(result)
