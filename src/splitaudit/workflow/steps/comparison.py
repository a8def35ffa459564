"""Write comparison.md and its page: all runs side by side."""

from splitaudit.audit.evaluating import correct_run_selection
from splitaudit.audit.summary import RunSummary
from splitaudit.holdout import records
from splitaudit.reporting.markdown import render_template
from splitaudit.reporting.page import render_page
from splitaudit.reporting.score_charts import make_comparison_charts
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
lazy from splitaudit.reporting.interval_charts import render_intervals


def run(job: Job) -> None:
    """Compare the runs of `job`, dataset by dataset."""
    runs = [run_job.read_as("summary", RunSummary) for run_job in job.runs.values()]
    evaluation_counts = {
        dataset: len(records.read_records(records.get_record_directory(dataset, "looks")))
        for dataset in dict.fromkeys(summary.dataset for summary in runs)
    }
    selections = correct_run_selection([load_run(run_job) for run_job in job.runs.values()])
    charts = make_comparison_charts(runs)
    figures = {metric: render_intervals(chart) for metric, chart in charts.items()}
    text, illustrated = (
        render_template(
            "comparison.md.j2",
            runs=runs,
            evaluation_counts=evaluation_counts,
            figures=included,
            selections=selections,
        )
        for included in ({}, figures)
    )
    job.write_text("comparison", text)
    job.write_text("comparison_page", render_page("splitaudit: all runs", illustrated, figures))
