"""Decide what the screen, the answer's page and its methods paragraph say about an audit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from markupsafe import Markup

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import (
    FindingRecord,
    FindingWithEffects,
    Interface,
    RunSummary,
    Scenario,
)
from splitaudit.core.markdown import format_count, format_markdown, format_names
from splitaudit.metrics.intervals import Estimate
from splitaudit.reporting import outline
from splitaudit.reporting.markdown import format_model_name
from splitaudit.reporting.phrases import describe_split

type Headline = Literal[
    "no_alarm", "no_honest_score", "not_corrected", "inflated", "uncertain", "not_inflated"
]


@dataclass(frozen=True)
class ScoreRow:
    """One of the scores that are set side by side.

    Attributes:
        name: `Reported`, `Declared`, `Honest`, `Scenario` or `Ruled out`.
        description: What it was measured on, in Markdown.
        estimate: The score.
        fold_mean: The mean over folds, if it is known.
    """

    name: str
    description: Markup
    estimate: Estimate
    fold_mean: float | None = None


@dataclass(frozen=True)
class AnswerView:
    """The presentation of `result`, with advice for the `interface` that the reader uses."""

    result: AuditResult
    interface: Interface = "config"

    @property
    def alarms(self) -> list[FindingWithEffects]:
        return self.result.alarms

    @property
    def reported(self) -> RunSummary:
        return self.result.reported_run

    @property
    def corrected(self) -> RunSummary | None:
        """The honest run, unless that is the reported one. An untouched score is not honest."""
        return None if self.result.honest == self.result.reported else self.result.honest_run

    @property
    def inflation(self) -> Estimate | None:
        return self.result.inflation if self.corrected else None

    @property
    def final(self) -> RunSummary:
        """The run that chooses the model, and that groups and the baseline are compared on."""
        return self.corrected or self.reported

    @property
    def model(self) -> str:
        """The model that all of `score_rows` are about."""
        return self.final.scored.lead

    @property
    def runs(self) -> dict[str, RunSummary]:
        """The reported run, and the honest one if it is another, by their display names."""
        return {"Reported": self.reported} | ({"Honest": self.corrected} if self.corrected else {})

    @property
    def severity(self) -> str:
        return outline.get_severity(self.alarms) if self.result.honest or self.alarms else "likely"

    @property
    def suspected_alarms(self) -> list[FindingWithEffects]:
        """The alarms that are leakage only for some uses of the model."""
        return [alarm for alarm in self.alarms if alarm.finding.status != "leak"]

    @property
    def adopted_scenario(self) -> Scenario | None:
        """The guessed boundary that the honest run keeps."""
        return None if self.result.adopted is None else self.result.scenarios[self.result.adopted]

    @property
    def untested_scenario(self) -> Scenario | None:
        """The scenario of an alarm that stands although there is no corrected run."""
        configs = [] if self.corrected else [alarm.finding.config for alarm in self.alarms]
        return next((s for s in self.result.scenarios if s.config in configs), None)

    @property
    def is_conditional(self) -> bool:
        """Whether the honest score rests on a guess that no test rows confirm."""
        scenario = self.adopted_scenario
        is_settled = scenario is None or bool(scenario.applies)
        return any(not (alarm.is_guess and is_settled) for alarm in self.suspected_alarms)

    @property
    def test_shift(self) -> FindingRecord | None:
        """The finding that a model can tell the user's test rows from the training rows."""
        judged = self.result.judged_run
        finding = judged.get_finding("shift")
        return (
            finding if judged.split.plan.kind == "given" and finding.status == "suspect" else None
        )

    @property
    def headline(self) -> Headline:
        """The claim that the evidence supports. Inflation needs an interval above zero."""
        if not self.result.honest:
            return "no_honest_score"
        if not self.corrected:
            return "not_corrected" if self.alarms else "no_alarm"
        inflation = self.inflation
        if not inflation or inflation.low is None or inflation.high is None:
            return "uncertain"
        if inflation.low > 0:
            return "inflated"
        return "uncertain" if inflation.high > 0 else "not_inflated"

    @property
    def obstacle(self) -> str:
        """Why there is no honest score, as plain sentences."""
        if self.reported.model.obstacle:
            return self.reported.model.obstacle
        if outline.get_model_settings(self.reported).get("column"):
            return "Saved predictions cannot be refitted on another split."
        return "No split of these rows removes every cause."

    @property
    def drops_synthetic_rows(self) -> bool:
        return "made by oversampling" in self.final.split.unused

    @property
    def withheld_boundary_columns(self) -> list[str]:
        """The columns that the honest run splits by, and withholds from its model."""
        before, after = (
            [*run.telling_features, *run.data.raw_features] for run in (self.reported, self.final)
        )
        return [name for name in self.final.split.apart if name in before and name not in after]

    @property
    def unnoticed_raw_features(self) -> list[str]:
        """The columns that only the user's model gets, unless a notice already says so."""
        return [name for name in self.reported.data.raw_features if name not in self.result.notices]

    def describe_run(self, summary: RunSummary) -> Markup:
        """Return what the score of `summary` was measured on, and how it differs otherwise."""
        parts = [describe_split(summary)]
        if summary is self.corrected:
            if self.result.dropped:
                parts.append(format_markdown(t"without {format_names(self.result.dropped, 3)}"))
            if self.drops_synthetic_rows:
                parts.append(Markup("real rows only"))
            if any(a.finding.remedy_kind == "merge_imputed_values" for a in self.result.alarms):
                parts.append(Markup("one imputed value for all classes"))
        if summary.split.plan.gap:
            parts.append(format_markdown(t"with a gap of {summary.settings['gap']}"))
        if summary.split.plan.kind in ("time", "identity_time", "crossed"):
            parts.append(Markup(format_count(summary.scored.rows[self.model], "row")))
        return Markup(", ").join(parts)

    def _make_scenario_row(self, scenario: Scenario) -> ScoreRow:
        description = Markup(scenario.description)
        if scenario.model != self.model:
            description = format_markdown(
                t"{description}, with {format_model_name(scenario.model)}"
            )
        estimate = Estimate(scenario.value, scenario.low, scenario.high, 0)
        is_ruled_out = scenario.applies is False and not outline.is_own_partition_scored(
            self.reported
        )
        return ScoreRow("Ruled out" if is_ruled_out else "Scenario", description, estimate)

    @cached_property
    def score_rows(self) -> list[ScoreRow]:
        """The reported, declared and honest scores, and then those of the other scenarios."""
        runs, judged = {"Reported": self.reported}, self.result.judged_run
        if judged.run not in (self.result.reported, self.result.honest):
            runs["Declared"] = judged
        rows = [
            ScoreRow(name, self.describe_run(run), score, run.scored.fold_means.get(self.model))
            for name, run in (runs | self.runs).items()
            if (score := run.scored.headline(self.model))
        ]
        scenarios = (s for s in self.result.scenarios if s is not self.adopted_scenario)
        return [*rows, *map(self._make_scenario_row, scenarios)]

    @property
    def open_scenario_rows(self) -> list[ScoreRow]:
        """The scenarios that are neither adopted nor ruled out."""
        return [row for row in self.score_rows if row.name == "Scenario"]

    @property
    def shows_fold_means(self) -> bool:
        return any(
            outline.get_distinct_fold_mean(summary.scored, self.model) is not None
            for summary in self.runs.values()
        )

    @property
    def baseline(self) -> Estimate | None:
        return self.final.scored.headline(self.final.scored.baseline)

    def get_remedy(self, alarm: FindingWithEffects) -> str:
        """Return the advice on `alarm`, which names a key, a flag or an argument."""
        finding = alarm.finding
        remedies = {"command": finding.command_remedy, "python": finding.python_remedy}
        return remedies.get(self.interface) or finding.remedy

    def format_option(self, key: str) -> str:
        """Return the config `key` as the reader's interface spells it."""
        spellings = {"command": f"--{key.replace('_', '-')}", "python": f"{key}="}
        return spellings.get(self.interface, key)

    def is_secondary(self, alarm: FindingWithEffects) -> bool:
        """Return whether `alarm` appeared only after the other causes were removed."""
        return alarm.run not in (self.result.reported, self.result.judged)

    def is_unscored(self, alarm: FindingWithEffects) -> bool:
        """Return whether `alarm` is about a given partition without labels."""
        return alarm.run == self.result.judged and not self.result.judged_run.scored.headline()

    def list_alarm_columns(self, check: str) -> list[str]:
        """Return the columns that the alarms of `check` name."""
        findings = [alarm.finding for alarm in self.alarms if alarm.finding.check == check]
        return [column for finding in findings for column in finding.columns]

    @cached_property
    def notes(self) -> list[FindingWithEffects]:
        """One note for each check without an alarm, of the reported run or else the honest one."""
        notes = {n.finding.check: n for run in reversed(self.runs.values()) for n in run.notes}
        shown = {alarm.finding.check for alarm in self.alarms}
        shown |= {self.test_shift.check} if self.test_shift else set()
        return [note for check, note in notes.items() if check not in shown]

    def list_other_findings(self, status: str) -> list[FindingRecord]:
        """Return the reported run's findings of `status` that are no alarm or note in any run."""
        raised = {item.finding.check for item in (*self.alarms, *self.notes)}
        raised |= {self.test_shift.check} if self.test_shift else set()
        findings = outline.list_findings(self.reported, status)
        return [finding for finding in findings if finding.check not in raised]

    @property
    def ranking_change(self) -> Literal["winner", "order", "none"] | None:
        """What leakage changes in the ranking of several models; None if that is unknown."""
        before, after = (
            [candidate.model for candidate in summary.scored.comparison]
            for summary in (self.reported, self.final)
        )
        if not (self.corrected and before[1:] and after[1:]):
            return None
        return "winner" if before[0] != after[0] else "order" if before != after else "none"
