"""The figures of rows that a run's page and the answer's page share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitaudit.audit.summary import RunSummary
from splitaudit.core.arrays import Floats
from splitaudit.core.target import Target
from splitaudit.metrics.intervals import Estimate
from splitaudit.model_selection.base import SplitRole
from splitaudit.models.evaluation import Predictions
from splitaudit.reporting import curves
from splitaudit.reporting.chart_data import GREY, Curve, IntervalChart, IntervalRow, SplitStrip
from splitaudit.reporting.score_charts import describe_lead_model, make_breakdown_chart, make_title
from splitaudit.reporting.scores import format_score, get_metric_style
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
lazy from splitaudit.reporting import figures, interval_charts

MAX_ROC_ROW_COUNT, MAX_POINT_COUNT, MAX_FOLD_CURVE_COUNT, MAX_CLASS_COUNT = 20_000, 800, 10, 25
# SVG documents, by the name that a template uses for them.
Figures = dict[str, str]


@dataclass(frozen=True)
class PlottedRun:
    """A run, with its name and colour in the figures. `model` replaces the run's best one."""

    name: str
    color: str
    job: Job
    summary: RunSummary
    model: str | None = None

    @cached_property
    def target(self) -> Target:
        """The labels, with the positive class that the scores name. A scorer can set another."""
        target, positive = load_run(self.job).dataset.target, self.summary.scored.positive
        return replace(target, positive=target.classes.index(positive)) if positive else target

    @cached_property
    def predictions(self) -> Predictions:
        return load_run(self.job).get_predictions(self.model or self.summary.scored.model)

    def format_legend(self, metric: str) -> str:
        """Return the name with the score in `metric`, or else in the headline metric."""
        scored = self.summary.scored
        scores = scored.scores[self.model or scored.lead]
        metric = metric if metric in scores else scored.metric
        value = format_score(scores[metric].value, metric)
        return f"{self.name}: {get_metric_style(metric).title} {value}"

    def make_curve(self, metric: str, points: Floats, fold_points: Sequence[Floats] = ()) -> Curve:
        """Return `points` in this run's colour, labelled with its score in `metric`."""
        return Curve(self.format_legend(metric), self.color, points, fold_points)


def _render_probabilities(runs: Sequence[PlottedRun], model: str) -> Figures:
    roc, calibration, rendered = [], [], {}
    for run in runs:
        sample = curves.sample_predictions(run.predictions, MAX_ROC_ROW_COUNT)
        if folds := curves.compute_roc_curves(run.target, sample):
            fold_points = folds if 1 < len(folds) <= MAX_FOLD_CURVE_COUNT else []
            roc.append(run.make_curve("roc_auc", np.mean(folds, axis=0), fold_points))
        if sample.outputs.has_probabilities:
            points = curves.compute_calibration_curve(run.target, sample)
            calibration.append(run.make_curve("brier", points))
    if roc:
        titles = ("False positive rate", "True positive rate")
        rendered["roc"] = figures.render_curves("ROC curve", model, roc, titles, marked=False)
    if calibration:
        titles = ("Predicted probability", "Observed frequency")
        rendered["calibration"] = figures.render_curves(
            "Calibration", model, calibration, titles, marked=True
        )
    return rendered


def _render_regression(runs: Sequence[PlottedRun], model: str) -> Figures:
    series = []
    for run in runs:
        sample = curves.sample_predictions(run.predictions, MAX_POINT_COUNT)
        points = np.column_stack([run.target.values[sample.row], sample.outputs.value])
        series.append(run.make_curve(run.summary.scored.metric, points))
    plots = figures.render_scatter_plots(model, runs[0].summary.label, series)
    return {f"predicted_{index}": plot for index, plot in enumerate(plots)}


def render_confusion_matrix(run: PlottedRun) -> str:
    """Return the confusion matrix of the largest classes of `run`."""
    names = [count.name for count in run.summary.split.classes[:MAX_CLASS_COUNT]]
    ranks, size = {name: rank for rank, name in enumerate(names)}, len(names) + 1
    codes = np.array([ranks.get(name, len(names)) for name in run.target.classes])
    y_true = codes[run.target.strata[run.predictions.row]]
    y_pred = codes[run.predictions.outputs.value.astype(int)]
    counts = np.bincount(y_true * size + y_pred, minlength=size * size).reshape(size, size)[:-1]
    subtitle = f"of {describe_lead_model(run.summary)}. {run.format_legend('accuracy')}"
    return figures.render_confusion_matrix(subtitle, counts[:, :-1], counts.sum(axis=1), names)


def render_predictions(runs: Sequence[PlottedRun]) -> Figures:
    """Return scatter plots for regression, and ROC and calibration curves for class scores."""
    model = describe_lead_model(runs[-1].summary)
    if not runs[0].summary.split.classes:
        return _render_regression(runs, model)
    runs_with_scores = [run for run in runs if run.predictions.outputs.scores is not None]
    return _render_probabilities(runs_with_scores, model)


def _format_time(job: Job, time: float) -> str:
    if job.read_json("reading")["dated"]:
        return str(np.datetime_as_string(np.datetime64(int(time), "s"), "auto")).replace("T", " ")
    return f"{time:.10g}"


def render_split(runs: Sequence[PlottedRun], reference: Job) -> str:
    """Return each run's last fold, by the groups and times of `reference`, or else by row."""
    data, views = load_run(reference).dataset, []
    groups, time = data.metadata.identity, data.metadata.time
    is_development = data.sides == SplitRole.TRAIN
    if groups is not None and (is_development & (groups >= 0)).any():
        bars = curves.assign_bars_by_group(np.where(is_development, groups, -1))
        views.append(("each bar is one group", bars, ("", "")))
    if time is not None and not np.isnan(time).all():
        ends = _format_time(reference, np.nanmin(time)), _format_time(reference, np.nanmax(time))
        views.append(("each bar is one period", curves.assign_bars_by_order(time), ends))
    if not views:
        positions = np.where(is_development, np.arange(len(is_development)), np.nan)
        bars = curves.assign_bars_by_order(positions)
        views.append(("each bar is a range of rows", bars, ("first row", "last row")))
    last_folds = [(run.name, load_run(run.job).split.roles[-1]) for run in runs]
    strips = [
        SplitStrip(f"{name}: {description}", curves.count_roles_by_bar(bars, roles), end_labels)
        for description, bars, end_labels in views
        for name, roles in last_folds
    ]
    has_folds = any(run.summary.split.plan.folds > 1 for run in runs)
    title = f"Training and validation rows{' in the last fold' * has_folds}"
    return figures.render_split(title, strips)


def render_breakdown(summary: RunSummary) -> Figures:
    """Return the forest plot of the scores by group, if any group has one."""
    if all(group.value is None for group in summary.scored.breakdown):
        return {}
    return {"breakdown": interval_charts.render_forest_plot(make_breakdown_chart(summary))}


def render_block_sizes(job: Job) -> Figures:
    """Return the score against the size of spatial blocks, if the audit tried any."""
    if not (sizes := job.read("blocks").to_pylist()):
        return {}
    rows = [
        IntervalRow(size["size"], Estimate(size["value"], size["low"], size["high"], 0), GREY)
        for size in sizes
    ]
    chosen_index = next((index for index, size in enumerate(sizes) if size["chosen"]), None)
    metric = sizes[0]["metric"]
    chart = IntervalChart(
        make_title(metric, "our tree ensemble in new spatial blocks"), rows, metric
    )
    return {"blocks": interval_charts.render_block_sizes(chart, chosen_index)}
