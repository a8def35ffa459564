"""`splitaudit.Audit`: an audit's result as text, data frames and a figure."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
lazy import matplotlib.pyplot as pyplot
lazy from matplotlib.axes import Axes

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import RunSummary
from splitaudit.io.artefacts import get_artefact_columns
from splitaudit.reporting.json_data import dump_alarm, dump_answer
from splitaudit.reporting.markdown import render_template
from splitaudit.reporting.page import render_html_fragment, render_plain_text
from splitaudit.reporting.score_charts import plot_answer
from splitaudit.reporting.screen import render_screen

COMPARISON_COLUMNS = ["model", "value", "low", "high"]
COMPARISON_COLUMNS += ["difference", "difference_low", "difference_high"]
BREAKDOWN_COLUMNS = ["by", "group", "rows", "value", "low", "high"]


class Audit:
    """What `splitaudit.check` returns. In a notebook it shows its verdict."""

    def __init__(self, result: AuditResult, paths: Mapping[str, Path] | None = None) -> None:
        self._result, self._paths = result, paths

    def _stack_runs(
        self, columns: Iterable[str], get_rows: Callable[[RunSummary], Iterable[dict[str, Any]]]
    ) -> pd.DataFrame:
        runs = self._result.runs
        rows = [{"run": name, **row} for name, run in runs.items() for row in get_rows(run)]
        frame = pd.DataFrame(rows, columns=["run", *columns])
        return frame.astype(dict.fromkeys(frame.columns.intersection(["low", "high"]), float))

    @cached_property
    def verdict(self) -> str:
        """The one-screen verdict as plain text."""
        return render_plain_text(render_screen(self._result, "python"))

    @cached_property
    def answer(self) -> dict[str, Any]:
        """The reported and the honest score, the scenarios and the selection, as in `--json`."""
        return dump_answer(self._result)

    @cached_property
    def alarms(self) -> list[dict[str, Any]]:
        """The alarms, the costliest first, as in `--json`."""
        return list(map(dump_alarm, self._result.alarms))

    @property
    def judged(self) -> str:
        """The name of the run that stands for the user's own or declared split."""
        return self._result.judged

    @cached_property
    def report(self) -> str:
        """The judged run's report, in Markdown."""
        return render_template("report.md.j2", summary=self._result.judged_run, figures=())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each run's score for each model and metric."""
        return self._stack_runs(
            get_artefact_columns("scores"),
            lambda run: (
                {"model": model, "metric": metric, **vars(estimate)}
                for model, estimates in run.scored.scores.items()
                for metric, estimate in estimates.items()
            ),
        )

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Each run's finding for each check."""
        return self._stack_runs(get_artefact_columns("findings"), lambda r: map(vars, r.findings))

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each run's effect for each cause and model."""
        return self._stack_runs(get_artefact_columns("effects"), lambda r: map(vars, r.effects))

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Each run's score in each group of `by`."""
        return self._stack_runs(BREAKDOWN_COLUMNS, lambda run: map(vars, run.scored.breakdown))

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each model's score under the honest split, and its paired difference from the best."""
        scores = (self._result.honest_run or self._result.reported_run).scored
        return pd.DataFrame(list(map(vars, scores.comparison)), columns=COMPARISON_COLUMNS)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the scores with their confidence intervals on `ax`, or on a new pyplot figure."""
        return plot_answer(self._result, ax, pyplot.figure() if ax is None else None)

    def __repr__(self) -> str:
        return render_screen(self._result, "python", self._paths)

    def _repr_html_(self) -> str:
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{render_html_fragment(repr(self))}</div>'
        )
