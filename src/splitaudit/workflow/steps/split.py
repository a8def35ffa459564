"""The `split` step: give every row its role in every fold."""

from dataclasses import asdict

import numpy as np

from splitaudit.audit.splitting import split_rows
from splitaudit.config.files import get_table_names
from splitaudit.io.cells import decode_codes
from splitaudit.model_selection.base import EXCLUSION_REASONS, ROLES, SplitRole, describe_roles
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_dataset


def run(job: Job) -> str:
    if job.computed:
        split = job.computed.split
    else:
        patterns = job.run.given.files if job.run.given else []
        split = split_rows(
            load_dataset(job), job.run, get_table_names(job.dataset, patterns, "given")
        )
    (fold_count, row_count), roles = split.roles.shape, split.roles.ravel()
    job.write(
        "split",
        {
            "fold": np.repeat(np.arange(fold_count), row_count),
            "row": np.tile(np.arange(row_count), fold_count),
            "role": decode_codes(np.minimum(roles, SplitRole.SEALED), ROLES),
            "reason": decode_codes(roles - SplitRole.SEALED, list(EXCLUSION_REASONS.values())),
        },
    )
    job.write_json("plan", asdict(split.plan))
    first_fold = describe_roles(split.roles[0])
    return f"Made a `{split.plan.kind}` split in {fold_count} fold(s). The first has {first_fold}."
