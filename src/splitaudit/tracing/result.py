"""The audit of a script, as data and as a screen. It holds no rows of the script's data."""

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from splitaudit.core import markdown
from splitaudit.errors import escape_control_characters
from splitaudit.reporting.page import render_html_fragment, render_plain_text
from splitaudit.tracing.correction import EvaluationAudit
from splitaudit.tracing.estimates import Estimate
from splitaudit.tracing.evaluations import group_by
from splitaudit.tracing.findings import Finding
from splitaudit.tracing.fix import generate_fix
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.runner import ScriptError


@dataclass(frozen=True, repr=False, eq=False)
class TraceAudit:
    """The audit of a script. All but `pipeline` and `markdown` are as in `trace --json`.

    `answer`, `alarms` and `notes` are the main evaluation's, and `answer` is None if no score was
    traced. `pipeline` is the corrected estimator, unfitted, and `code` is its source.
    """

    verdict: str
    answer: dict[str, Any] | None
    alarms: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    evaluations: list[dict[str, Any]]
    not_followed: list[dict[str, Any]]
    script_error: str | None
    code: str | None
    pipeline: Any
    markdown: str = field(default="")

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        html = render_html_fragment(self.markdown)
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `trace --json` prints."""
        data = {k: v for k, v in vars(self).items() if k not in ("pipeline", "markdown")}
        return {"audited": self.answer is not None, **data}

    def fails(self, level: str = "leak") -> bool:
        """Whether the audit is incomplete or has a proven alarm; for "suspect", any alarm."""
        alarms = [a for e in self.evaluations if not e["tuning"] for a in e["alarms"]]
        has_alarm = any(alarm["proven"] or level == "suspect" for alarm in alarms)
        return has_alarm or self.answer is None or self.script_error is not None


def create_result(
    audits: list[EvaluationAudit],
    main: EvaluationAudit | None,
    tuning: list[EvaluationAudit],
    missed: dict[Location, str],
    script_error: ScriptError | None,
) -> TraceAudit:
    """Return the result for a script's `audits`, of which those in `tuning` only chose a model.

    `missed` has the reason for each call that could not be followed.
    """
    code = generate_fix(main) if main else None
    known = (
        {(alarm.check, alarm.location.line, alarm.location.cell) for alarm in main.alarms}
        if main
        else set()
    )
    other_alarms = [
        (alarm, audit)
        for audit in audits
        for alarm in audit.alarms
        if audit not in tuning
        and (alarm.check, alarm.location.line, alarm.location.cell) not in known
    ]
    text = (
        _create_environment()
        .get_template("trace.md.j2")
        .render(
            main=main,
            audits=audits,
            other_alarms=group_by(
                other_alarms,
                lambda pair: (pair[0].cause, pair[0].location.line, pair[0].location.cell),
            ),
            missed=list(missed.items()),
            script_error=script_error,
            code=code,
        )
    )
    evaluations = [_describe_audit(audit, audit is main, audit in tuning) for audit in audits]
    summary = next((evaluation for evaluation in evaluations if evaluation["main"]), {})
    return TraceAudit(
        render_plain_text(text),
        summary.get("answer"),
        summary.get("alarms", []),
        summary.get("notes", []),
        evaluations,
        [_describe_location(location) | {"reason": reason} for location, reason in missed.items()],
        script_error.message if script_error else None,
        code,
        main and main.pipeline,
        text,
    )


def _describe_location(location: Location) -> dict[str, Any]:
    file = None if location.cell else location.file
    return {"line": location.line, "cell": location.cell, "file": file}


def _describe_finding(finding: Finding, model: str) -> dict[str, Any]:
    effect = finding.effect
    message = _create_environment().get_template("findings.md.j2").module.describe(finding)  # type: ignore[attr-defined]
    return {
        "check": finding.check,
        **_describe_location(finding.location),
        "message": render_plain_text(message),
        "columns": [],
        "effect": effect and effect.value,
        "low": effect and effect.low,
        "high": effect and effect.high,
        "model": model,
        "proven": finding.is_proven,
        "run": None,
        "config": None,
        **finding.details,
    }


def _describe_audit(audit: EvaluationAudit, is_main: bool, is_tuning: bool) -> dict[str, Any]:
    trial, model = audit.evaluation.best, audit.evaluation.model_name
    selection = next((f for f in audit.findings if f.check == "selection" and f.effect), None)
    answer = {
        "model": model,
        "metric": trial.scorer.name,
        "reported": asdict(audit.reported),
        "honest": audit.honest and asdict(audit.honest),
        "replayed": audit.replayed and asdict(audit.replayed),
        "inflation": audit.inflation and asdict(audit.inflation),
        "scenarios": audit.scenarios,
        "selection": selection
        and selection.effect
        and {
            "best": model,
            "candidate_count": selection.details["candidate_count"],
            "optimism": selection.effect.value,
            "corrected": asdict(
                audit.reported.shift(-trial.scorer.direction * selection.effect.value)
            ),
        },
    }
    return {
        **_describe_location(trial.location),
        "model": model,
        "metric": trial.scorer.name,
        "main": is_main,
        "held_out": not trial.is_training_score,
        "tuning": is_tuning,
        "fit_count": audit.evaluation.fit_count,
        "answer": answer,
        "alarms": [_describe_finding(finding, model) for finding in audit.alarms],
        "notes": [_describe_finding(finding, model) for finding in audit.notes],
        "replay_error": audit.replay_error,
        "table_error": audit.table_error,
    }


def _format_number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}z.3f}"


def _format_estimate(estimate: Estimate, sign: str = "") -> str:
    bounds = [_format_number(b, sign) for b in (estimate.low, estimate.high) if b is not None]
    return _format_number(estimate.value, sign) + (f" ({' to '.join(bounds)})" if bounds else "")


def _format_location(location: Location, main_file: str | None = None) -> str:
    if location.cell:
        return f"cell {location.cell}, line {location.line}"
    is_other_file = main_file not in (None, location.file)
    return f"{Path(location.file).name}, " * is_other_file + f"line {location.line}"


def _format_block(code: str) -> Markup:
    """Return an indented code block, which no text in `code` can close."""
    return Markup(
        "\n".join(f"    {line}".rstrip() for line in escape_control_characters(code).split("\n"))
    )


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("splitaudit.tracing"),
        undefined=StrictUndefined,
        # Autoescaping marks a macro's output as finished, and `finalize` escapes all else.
        autoescape=True,
        finalize=markdown.escape_markdown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "block": _format_block,
        "count": markdown.format_count,
        "estimate": _format_estimate,
        "location": _format_location,
        "name": markdown.format_name,
        "names": markdown.format_names,
        "number": _format_number,
        "percent": "{:.0%}".format,
    }
    return environment
