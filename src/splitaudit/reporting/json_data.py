"""An audit's result as plain data, for `check --json` and for Python callers."""

from typing import Any

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import FindingWithEffects, RunSummary
from splitaudit.metrics.intervals import Estimate

type Data = dict[str, Any]


def _dump_estimate(estimate: Estimate | None) -> Data | None:
    if estimate is None:
        return None
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}


def _dump_score(run: RunSummary | None, model: str) -> Data | None:
    if run is None or (score := _dump_estimate(run.scored.headline(model))) is None:
        return None
    return {"run": run.run, **score, "fold_mean": run.scored.fold_means.get(model)}


def dump_answer(result: AuditResult) -> Data:
    """Return the `answer` of `check --json`."""
    scores = result.reported_run.scored
    model = result.model or scores.lead
    selection = (result.honest_run or result.reported_run).scored.selection
    return {
        "model": model,
        "metric": scores.metric,
        "positive": scores.positive,
        "reported": _dump_score(result.reported_run, model),
        "honest": _dump_score(result.honest_run, model),
        "inflation": _dump_estimate(result.inflation),
        "scenarios": [dict(vars(scenario)) for scenario in result.scenarios],
        "selection": selection
        and vars(selection) | {"corrected": _dump_estimate(selection.corrected)},
    }


def dump_alarm(alarm: FindingWithEffects) -> Data:
    """Return one of the `alarms` of `check --json`."""
    finding, effect = alarm.finding, alarm.price
    return {
        "check": finding.check,
        "columns": finding.columns,
        **{key: effect and getattr(effect, key) for key in ("effect", "low", "high", "model")},
        "run": alarm.run,
        "proven": finding.status == "leak",
        "config": finding.config,
    }


def _dump_run(run: RunSummary) -> Data:
    scores = {
        model: {metric: vars(estimate) for metric, estimate in estimates.items()}
        for model, estimates in run.scored.scores.items()
    }
    return {
        "run": run.run,
        "question": run.split.question,
        "scores": scores,
        "leaks": run.leaks,
        "suspects": run.suspects,
        "findings": list(map(vars, run.findings)),
        "effects": list(map(vars, run.effects)),
    }


def dump_result(result: AuditResult, verdict: str, report_path: str) -> Data:
    """Return all that `check --json` prints. `verdict` is the screen as text."""
    return {
        "verdict": verdict,
        "task": result.reported_run.scored.task,
        "answer": dump_answer(result),
        "alarms": list(map(dump_alarm, result.alarms)),
        "judged": result.judged,
        "leak": result.fails("leak"),
        "report": report_path,
        "features": result.judged_run.feature_names,
        "left_out": result.left_out,
        "runs": list(map(_dump_run, result.runs.values())),
    }
