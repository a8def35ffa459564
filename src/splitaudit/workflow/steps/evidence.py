"""The `evidence` and `all_evidence` steps: pack runs without their rows."""

import sys

from splitaudit.audit.result import AuditResult
from splitaudit.holdout.evidence import write_evidence
from splitaudit.workflow.steps.archive import describe_run
from splitaudit.workflow.steps.job import Job


def run(job: Job) -> str:
    notice = write_evidence(job.path("evidence"), [describe_run(job)])
    print(notice, file=sys.stderr)
    return notice


def run_all(job: Job) -> str:
    runs = list(map(describe_run, job.runs.values()))
    notice = write_evidence(job.path("all_evidence"), runs, job.read_as("answer", AuditResult))
    print(notice, file=sys.stderr)
    return notice
