"""The `score` step: score the predictions beside the baseline, and log the evaluation."""

from splitaudit.audit.evaluating import evaluate_run
from splitaudit.audit.scoring import RunScores
from splitaudit.workflow.steps.evaluations import log_evaluation
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def write_scores(job: Job, name: str, scores: RunScores) -> None:
    rows = (
        {"model": model, "metric": metric, **vars(estimate)}
        for model, estimates in scores.scores.items()
        for metric, estimate in estimates.items()
    )
    job.write_rows(name, rows)


def run(job: Job) -> str:
    scores = job.computed.scores if job.computed else evaluate_run(load_run(job))
    log_evaluation(job, scores.as_record())
    write_scores(job, "scores", scores)
    job.write_json("scored", scores)
    if not (headline := scores.headline()):
        return "No validation row has a label, so there is no score."
    model, count = scores.lead, scores.rows[scores.lead]
    return f"Scored {count:,} predictions of `{model}`: {scores.metric} is {headline.value:.4g}."
