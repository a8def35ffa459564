"""Write report.html: the template of report.md, with its figures."""

import numpy as np

from splitaudit.audit.summary import RunSummary
from splitaudit.model_selection.base import SplitRole
from splitaudit.models.scaling import fit_scaler
from splitaudit.reporting import score_charts
from splitaudit.reporting.markdown import render_template
from splitaudit.reporting.page import render_page
from splitaudit.workflow.steps import page_figures
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
from splitaudit.workflow.steps.page_figures import Figures, PlottedRun
lazy from splitaudit.reporting.figures import render_distances, render_spread
lazy from splitaudit.reporting.interval_charts import render_intervals

MAX_FEATURE_COUNT, DISTANCE_BIN_COUNT = 20, 30


def _render_distances(job: Job) -> Figures:
    current = load_run(job)
    target, nearest = current.dataset.target, current.nearest_predictions
    if not target.classes or not len(nearest.row) or (distance := nearest.outputs.distance) is None:
        return {}
    is_correct = target.values[nearest.row] == nearest.outputs.value
    limit = float(np.quantile(distance, 0.99)) or 1.0
    counts = [
        np.histogram(distance[mask].clip(max=limit), DISTANCE_BIN_COUNT, (0, limit))[0]
        for mask in (is_correct, ~is_correct)
    ]
    return {"distances": render_distances(limit, np.column_stack(counts))}


def _render_spread(job: Job) -> Figures:
    """Draw the features whose standard deviation repair or imputation changes most, if any."""
    current = load_run(job)
    features = current.dataset.features
    train = np.flatnonzero(current.split.roles[0] == SplitRole.TRAIN)
    if np.isnan(features.values[train]).all(axis=0).any():
        return {}
    repaired, unconverted = fit_scaler(features.take(train)), current.dataset.unconverted_features
    recorded = fit_scaler(unconverted.take(train)) if unconverted else repaired
    varying = np.flatnonzero((repaired.spread_before > 0) & (recorded.spread_before > 0))
    before, after = (
        spread[varying] / repaired.spread_before[varying]
        for spread in (recorded.spread_before, repaired.spread_after)
    )
    change = np.abs(np.log(before)) - np.log(after)
    if np.allclose(change, 0):
        return {}
    largest = np.sort(np.argsort(-change, kind="stable")[:MAX_FEATURE_COUNT])
    names = [features.names[index] for index in varying[largest]]
    return {"spread": render_spread(names, before[largest], after[largest])}


def run(job: Job) -> None:
    """Write the page of the run of `job`."""
    summary = job.read_as("summary", RunSummary)
    runs = [PlottedRun("This run", score_charts.get_run_color(summary), job, summary)]
    figures = {"split": page_figures.render_split(runs, job)} | page_figures.render_block_sizes(job)
    figures |= _render_distances(job) | _render_spread(job)
    if (effects := score_charts.make_effect_chart(summary)).rows:
        figures["effects"] = render_intervals(effects)
    if summary.scored.headline():
        figures["scores"] = render_intervals(score_charts.make_run_chart(summary))
        figures |= page_figures.render_predictions(runs) | page_figures.render_breakdown(summary)
        if summary.split.classes:
            figures["confusion"] = page_figures.render_confusion_matrix(runs[0])
    text = render_template("report.md.j2", summary=summary, figures=figures)
    job.write_text("page", render_page(f"splitaudit: {job.run_name}", text, figures))
