"""Describe a job's evaluation for `holdout.evaluations`."""

import sys
from collections.abc import Sequence

import numpy as np

from splitaudit.config.code import hash_source_files
from splitaudit.config.files import get_portable_config
from splitaudit.core.markdown import format_names
from splitaudit.holdout.evaluations import Evaluation, get_evaluation_id, log_development_evaluation
from splitaudit.holdout.records import Record, read_dataset_records
from splitaudit.model_selection.base import SplitRole
from splitaudit.workflow.steps.ingest import load_ingested
from splitaudit.workflow.steps.job import Job

# Dataset keys that cannot change a score, or that the data's hashes and the draw's id cover.
IGNORED_KEYS = ("files", "manifest", "noun", "test", "validation_files")


def get_score_settings(job: Job) -> Record:
    """Return all that can change the score of `job`, with the split's defaults resolved."""
    (dataset, run), plan = get_portable_config(job.dataset, job.run), job.read_json("plan")
    run |= {"split": plan["kind"], "folds": plan["folds"]}
    run |= {"validation": plan["share"], "gap": plan["gap"]}
    if job.run.sources:
        run["code"] = hash_source_files(job.run)
    test = job.read_json("grouping")["seal"]
    dataset = {key: value for key, value in dataset.items() if key not in IGNORED_KEYS}
    return {"dataset": dataset, "run": run, "seal": test and test["id"]}


def load_evaluation(job: Job, role: SplitRole) -> Evaluation:
    """Return the evaluation of `job` on the rows with `role`: TRAIN (development) or TEST."""
    roles = job.read("relations", ["side"])["side"].to_numpy()
    return Evaluation(
        job.dataset_name,
        job.run_name,
        job.dataset,
        get_score_settings(job),
        load_ingested(job),
        job.read_file_hashes(),
        np.flatnonzero(roles == role),
    )


def _format_exposure(datasets: Sequence[str]) -> str:
    return (
        f"This run's dataset has no `test`, and reads a file in which {format_names(datasets)} "
        "locks a test set (see its `seals` in `records/`). The run therefore uses those test rows, "
        "and `final.md` will no longer call that test set untouched."
    )


def log_evaluation(job: Job, fields: Record) -> None:
    """Log the evaluation of `job` with its headline in `fields`, before any score is written."""
    if job.exposed_datasets:
        fields = fields | {"exposes": list(job.exposed_datasets)}
        print(_format_exposure(job.exposed_datasets), file=sys.stderr)
    log_development_evaluation(load_evaluation(job, SplitRole.TRAIN), fields)


def describe_exposure(job: Job) -> str:
    """Return a section for report.md if the run used another dataset's test rows, or else "".

    It follows the logged evaluation, not the config, so that the run's archive rebuilds it.
    """
    record_id = get_evaluation_id(get_score_settings(job), job.read_file_hashes())
    for record in read_dataset_records(job.dataset_name, "looks"):
        if record["id"] == record_id and "exposes" in record:
            notice = _format_exposure(record["exposes"])
            return f"\n## Use of a locked test set\n\n{notice}\n"
    return ""
