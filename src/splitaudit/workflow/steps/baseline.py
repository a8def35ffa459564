"""The `baseline` step: each fold's commonest training class, or its training mean."""

from splitaudit.audit.predicting import fit_baselines
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
from splitaudit.workflow.steps.predictions import write_baselines


def run(job: Job) -> None:
    current = load_run(job)
    baselines = current.fold_baselines if job.computed else fit_baselines(current)
    write_baselines(job, baselines, current.dataset.target)
