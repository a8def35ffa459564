"""The `answer` step: set the reported score against the honest one."""

from splitaudit.audit.concluding import conclude_audit
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def run(job: Job) -> str:
    result = conclude_audit({name: load_run(run_job) for name, run_job in job.runs.items()})
    job.write_json("answer", result.to_stored())
    return f"The reported run is `{result.reported}`, and the honest one `{result.honest}`."
