"""The result of an audit: the reported score, the honest one, and what lies between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from splitaudit.audit.summary import FindingWithEffects, RunSummary, Scenario, read_json
from splitaudit.metrics.intervals import Estimate


@dataclass(frozen=True)
class AuditResult:
    """What the runs on one table show. answer.json holds the fields before `runs`.

    Attributes:
        reported: The run whose score the user would report.
        honest: The run without the alarms' causes, or None if there is no such run.
        judged: The run that `--fail-on` is about: the user's partition, or else the split that
            they declared, or else shuffled folds.
        inflation: The reported score minus the honest one, on the rows that both score.
        alarms: The costliest first, and then any that showed once those were removed.
        mentioned: Identifier columns with values on both sides, and no alarm of their own.
        blind: Whether no model beats the baseline even on shuffled folds.
        scenarios: The score under each guessed boundary, the best supported first.
        adopted: The index of the scenario that `honest` uses, if any.
        model: The model that the scores are of; of several, the best under the honest split.
        runs: Each run's summary, by name.
        left_out: Why each column that is no feature was left out, if `check` chose them.
        notices: What the user should know of how a feature was read, by feature.
        has_edited_config: Whether `check` kept the user's edited config, in place of its arguments.
    """

    reported: str
    honest: str | None
    judged: str
    inflation: Estimate | None
    alarms: list[FindingWithEffects]
    mentioned: list[str]
    blind: bool
    scenarios: list[Scenario] = field(default_factory=list)
    adopted: int | None = None
    model: str | None = None
    runs: Mapping[str, RunSummary] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notices: Mapping[str, str] = field(default_factory=dict)
    has_edited_config: bool = False

    @classmethod
    def read(cls, path: Path, runs: Mapping[str, RunSummary]) -> Self:
        """Return the result in the answer.json at `path`, with the summaries of its `runs`."""
        return replace(read_json(path, cls), runs=runs)

    def to_stored(self) -> dict[str, Any]:
        """Return the contents of answer.json."""
        names = [entry.name for entry in fields(self)]
        return {name: getattr(self, name) for name in names[: names.index("runs")]}

    @property
    def reported_run(self) -> RunSummary:
        return self.runs[self.reported]

    @property
    def honest_run(self) -> RunSummary | None:
        return self.runs.get(self.honest or "")

    @property
    def judged_run(self) -> RunSummary:
        return self.runs[self.judged]

    @property
    def dropped(self) -> list[str]:
        """The features that the honest run does without, other than those that it splits by."""
        honest = self.honest_run or self.reported_run
        kept = {*honest.telling_features, *honest.split.apart}
        return [name for name in self.reported_run.telling_features if name not in kept]

    @property
    def unused(self) -> dict[str, int]:
        """By reason, the rows that the reported or the honest run leaves out of every fold."""
        return self.reported_run.split.unused | (self.honest_run or self.reported_run).split.unused

    def fails(self, level: str) -> bool:
        """Return whether the judged run has a proven alarm (`leak`), or any alarm (`suspect`)."""
        return bool(self.judged_run.alarms if level == "suspect" else self.judged_run.leaks)
