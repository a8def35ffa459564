"""The `predict` step: give each validation row the label of its nearest training row."""

from splitaudit.audit.predicting import predict_nearest
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
from splitaudit.workflow.steps.predictions import (
    read_nearest_predictions,
    write_nearest_predictions,
)


def run_shard(job: Job) -> None:
    current = load_run(job)
    predictions = predict_nearest(current, job.shard, job.run.shards)
    write_nearest_predictions(job, "shard", predictions, current.dataset.target)


def run(job: Job) -> None:
    current = load_run(job)
    if shards := job.files.get("shard"):
        predictions = read_nearest_predictions(shards, current.dataset.target)
    else:
        predictions = current.nearest_predictions if job.computed else predict_nearest(current)
    write_nearest_predictions(job, "predictions", predictions, current.dataset.target)
