"""The `survey` step: profile a dataset once for all of its runs."""

from splitaudit.audit.profiling import profile_dataset
from splitaudit.config.files import get_table_names
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_dataset
from splitaudit.workflow.steps.profiles import write_profile


def run(job: Job) -> str:
    if job.computed:
        profile = job.computed.profile
    else:
        file_names = get_table_names(job.dataset, job.dataset.validation_files, "validation_files")
        profile = profile_dataset(load_dataset(job), file_names, job.threads)
    write_profile(job, profile)
    return f"Confirmed {len(profile.partitions)} undeclared group(s) or time(s)."
