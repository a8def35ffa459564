"""The `model` step: fit the run's models in each fold, or read their saved predictions."""

from splitaudit.audit.modelling import predict_models
from splitaudit.io.artefacts import read_row_count
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
from splitaudit.workflow.steps.predictions import read_model_predictions, write_model_predictions


def run_shard(job: Job) -> None:
    current = load_run(job)
    predictions = predict_models(current, job.shard, job.run.shards)
    write_model_predictions(job, "model_shard", predictions, current.dataset.target)


def run(job: Job) -> None:
    current = load_run(job)
    target = current.dataset.target
    if shards := [path for path in job.files.get("model_shard", []) if read_row_count(path)]:
        predictions = {
            m.title: read_model_predictions(shards, m.title, target) for m in job.run.models
        }
    else:
        predictions = current.model_predictions if job.computed else predict_models(current)
    write_model_predictions(job, "model", predictions, target)
