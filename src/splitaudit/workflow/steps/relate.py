"""The `relate` step: set the locked test rows aside, and group the others."""

import numpy as np

from splitaudit.audit.relating import relate_development_rows
from splitaudit.core.duplicates import count_duplicates
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError
from splitaudit.model_selection.base import FoldRoles
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_table
from splitaudit.workflow.steps.seal import assign_test_roles


def relate_all_rows(job: Job) -> SampleMetadata:
    """Return the relations among all rows, from which a locked test set is drawn."""
    metadata = load_table(job).relate_rows()
    if metadata.crossed and job.dataset.test and not job.dataset.test.files:
        raise SplitError(
            "The two identities link nearly all rows into one group, so no locked test set can "
            "keep both apart. Declare one `identity`, or give your own `test: {files: [...]}`."
        )
    return metadata


def _write_relations(job: Job, sides: FoldRoles, metadata: SampleMetadata, seal: object) -> None:
    rows = np.arange(len(sides))
    identity = np.full(len(rows), -1) if metadata.identity is None else metadata.identity
    columns = {"row": rows, "side": sides.astype(np.int64), "twin": metadata.twins}
    job.write("relations", columns | {"identity": identity})
    counts = {"repeats": count_duplicates(metadata.twins), "coincidental": metadata.coincidental}
    job.write_json("grouping", counts | {"seal": seal})


def run(job: Job) -> None:
    if job.computed:
        sides, metadata = job.computed.dataset.sides, job.computed.dataset.metadata
        # `check` locks no test set, so this only stops if the project's records hold one.
        seal = assign_test_roles(job, metadata)[1]
    else:
        metadata = relate_all_rows(job)
        sides, seal = assign_test_roles(job, metadata)
        sides, metadata = relate_development_rows(load_table(job), job.dataset, sides, metadata)
    _write_relations(job, sides, metadata, seal)
