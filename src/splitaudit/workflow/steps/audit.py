"""The `audit` step: run every check, and measure the effects and the scenarios."""

from splitaudit.audit.reviewing import review_run
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def run(job: Job) -> str:
    review = job.computed.review if job.computed else review_run(load_run(job))
    job.write_rows("findings", map(vars, review.findings))
    job.write_rows("effects", map(vars, review.effects))
    job.write_rows("scenarios", map(vars, review.scenarios))
    job.write_rows("blocks", review.blocks)
    job.write_json("model_facts", review.model)
    alarms = ", ".join(finding.check for finding in review.findings if finding.bears)
    return f"Ran {len(review.findings)} checks. Alarms: {alarms or 'none'}."
