"""Compare the output of `check --json` on a table with the labels of its task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from benchmarks.real.tasks import Task

MAX_MISSING_FRACTION = 0.9
# Text with more distinct values than this fraction of its non-missing cells is free text.
MAX_DISTINCT_FRACTION = 0.5
DATE_PATTERN = r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d\d"
TOP_SCENARIO_COUNT = 3


@dataclass(frozen=True)
class Claim:
    """An alarm or a scenario. `kind` is the alarm's check or the scenario's kind."""

    kind: str
    columns: Sequence[str]
    effect: float | None

    def __str__(self) -> str:
        effect = "" if self.effect is None else f" {self.effect:+.2f}"
        return f"{self.kind}({', '.join(self.columns)}){effect}"


@dataclass(frozen=True)
class TaskResult:
    """`left_out` maps ordinary features to `check`'s reasons. `error` is a refusal or a crash."""

    task: Task
    alarms: Sequence[Claim] = ()
    scenarios: Sequence[Claim] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    honest_score: float | None = None
    error: str | None = None

    def _includes_cause(self, claims: Sequence[Claim]) -> bool:
        return any(name in claim.columns for claim in claims for name in self.task.cause_columns)

    @property
    def is_in_first_alarm(self) -> bool:
        return self._includes_cause(self.alarms[:1])

    @property
    def is_detected(self) -> bool:
        return self.is_in_first_alarm or self._includes_cause(self.scenarios[:TOP_SCENARIO_COUNT])


def _is_ordinary(column: pd.Series) -> bool:
    values = column.dropna()
    if values.nunique() < 2 or column.isna().mean() >= MAX_MISSING_FRACTION:
        return False
    if pd.api.types.is_numeric_dtype(column):
        return True
    is_free_text = values.nunique() > MAX_DISTINCT_FRACTION * len(values)
    return not (is_free_text or values.astype(str).str.match(DATE_PATTERN).all())


def list_ordinary_features(task: Task, table: pd.DataFrame) -> list[str]:
    """Return the columns that a user would expect among the features."""
    candidates = table.drop(columns=[task.target, *task.cause_columns, *task.identifiers])
    return [name for name in candidates if _is_ordinary(candidates[name])]


def score_output(
    task: Task, table: pd.DataFrame, output: dict[str, Any], table_names: Mapping[str, str]
) -> TaskResult:
    """Score the JSON `output`. `table_names` maps its column names to those of `table`."""

    def rename_columns(names: Sequence[str]) -> list[str]:
        return [table_names.get(name, name) for name in names]

    def parse_claims(entries: list[dict[str, Any]], kind_key: str) -> list[Claim]:
        return [
            Claim(entry[kind_key], rename_columns(entry["columns"]), entry["effect"])
            for entry in entries
        ]

    features, honest = rename_columns(output["features"]), output["answer"]["honest"]
    reasons = {table_names.get(name, name): text for name, text in output["left_out"].items()}
    left_out = {
        name: reasons.get(name, "no reason given")
        for name in list_ordinary_features(task, table)
        if name not in features
    }
    alarms = parse_claims(output["alarms"], "check")
    scenarios = parse_claims(output["answer"]["scenarios"], "kind")
    return TaskResult(task, alarms, scenarios, left_out, honest and honest["value"])


def format_result(result: TaskResult) -> str:
    """Return one line for a task, with its faults in upper case."""
    task = result.task
    parts = [task.kind]
    if task.column:
        parts = [f"{task.kind} by {task.column}, inflation {task.inflation:.2f}"]
    if result.error:
        return f"{task.name}: {parts[0]}; FAILED: {result.error}"
    if task.kind == "independent" and result.alarms:
        parts.append("FALSE ALARM")
    elif task.is_material and result.is_detected:
        parts.append("in the first alarm" if result.is_in_first_alarm else "in a scenario")
    elif task.is_material:
        parts.append("MISSED")
    score = result.honest_score
    parts.append("NO HONEST SCORE" if score is None else f"honest {score:.2f}")
    parts += [f"alarm {alarm}" for alarm in result.alarms]
    parts += [f"scenario {scenario}" for scenario in result.scenarios]
    parts += [f"LEFT OUT {name} ({reason})" for name, reason in result.left_out.items()]
    return f"{task.name}: {'; '.join(parts)}"


def format_fraction(flags: Sequence[bool]) -> str:
    percentage = f" ({sum(flags) / len(flags):.0%})" if flags else ""
    return f"{sum(flags)} of {len(flags)}{percentage}"


def summarize_results(
    results: Sequence[TaskResult], is_anonymized: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield each measure with its result and target.

    A failed task counts as a missed leak, and is excluded from the other measures.
    """
    completed = [result for result in results if not result.error]
    independent = [result for result in completed if result.task.kind == "independent"]
    leaks = [result for result in results if result.task.is_material]
    for measure, flags, target in (
        ("independent tables with an alarm", [bool(r.alarms) for r in independent], "at most 5%"),
        ("material leaks in the first alarm", [r.is_in_first_alarm for r in leaks], ""),
        (
            "material leaks in the first alarm or the first three scenarios",
            [r.is_detected for r in leaks],
            "at least 80%" if is_anonymized else "at least 90%",
        ),
        ("crashes and refusals", [bool(r.error) for r in results], "none"),
        (
            "tables with an ordinary feature left out",
            [bool(r.left_out) for r in completed],
            "at most 5%",
        ),
        ("tables with no honest score", [r.honest_score is None for r in completed], ""),
    ):
        yield measure, format_fraction(flags), target
