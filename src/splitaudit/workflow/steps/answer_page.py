"""Write the result of `check` as one offline page, its lead figure and its methods paragraph."""

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import RunSummary
from splitaudit.reporting.answer_view import AnswerView
from splitaudit.reporting.chart_data import GREY
from splitaudit.reporting.markdown import render_template
from splitaudit.reporting.page import render_page
from splitaudit.reporting.score_charts import get_score_color, make_answer_chart
from splitaudit.reporting.screen import render_methods
from splitaudit.workflow.steps import page_figures
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.page_figures import Figures, PlottedRun
lazy from splitaudit.reporting.interval_charts import render_intervals


def _render_split(job: Job, result: AuditResult, runs: list[PlottedRun]) -> str:
    """Draw by the groups and times of the honest run, or else of the last attempt at one."""
    judged, files = result.judged_run, result.reported_run.data.files
    attempts = [summary for summary in result.runs.values() if summary.data.files == files]
    # A partition without labels has no score, but its overlap can be drawn.
    if not judged.scored.headline():
        runs = [PlottedRun("Your partition", GREY, job.runs[judged.run], judged), *runs]
    return page_figures.render_split(runs, job.runs[(result.honest_run or attempts[-1]).run])


def _render_figures(job: Job, view: AnswerView) -> Figures:
    model = view.final.scored.model
    runs = [
        PlottedRun(name, get_score_color(view, name), job.runs[summary.run], summary, model)
        for name, summary in view.runs.items()
    ]
    figures = {"answer": render_intervals(make_answer_chart(view))}
    figures["split"] = _render_split(job, view.result, runs)
    figures |= page_figures.render_predictions(runs) | page_figures.render_block_sizes(runs[0].job)
    figures |= page_figures.render_breakdown(view.final)
    class_count = len(view.reported.split.classes)
    if class_count > 2 or (class_count and "roc" not in figures):
        figures["confusion"] = page_figures.render_confusion_matrix(runs[-1])
    return figures


def run(job: Job) -> None:
    """Write answer.html, answer.svg and methods.md."""
    summaries = {name: run.read_as("summary", RunSummary) for name, run in job.runs.items()}
    view = AnswerView(AuditResult.read(job.path("answer"), summaries))
    figures = _render_figures(job, view)
    text = render_template("answer_page.md.j2", view=view, figures=figures)
    job.write_text("answer_page", render_page(f"splitaudit: {view.reported.label}", text, figures))
    job.write_text("answer_figure", figures["answer"])
    job.write_text("methods", render_methods(view.result))
