"""The `archive` step: pack one run with its data."""

import sys

from splitaudit.holdout.archive import BuiltRun, write_archive
from splitaudit.workflow.steps.job import Job

# The entries of `Job.files` that are no result of an earlier step.
OTHER_FILES = ("archive", "evidence", "fits", "receipts", "row_free")


def describe_run(job: Job) -> BuiltRun:
    artefacts = {name: paths for name, paths in job.files.items() if name not in OTHER_FILES}
    row_free = job.files["row_free"]
    return BuiltRun(job.run_name, job.run, job.dataset_name, job.dataset, artefacts, row_free)


def run(job: Job) -> str:
    # The last receipt is this job's, and is not written yet.
    write_archive(job.path("archive"), describe_run(job), job.files["receipts"][:-1])
    test_rows = ", the locked test set included" if job.dataset.test else ""
    notice = (
        f"{job.path('archive')} contains the data itself{test_rows}. Share it only with those who "
        "may see that. evidence.zip holds no row."
    )
    print(notice, file=sys.stderr)
    return notice
