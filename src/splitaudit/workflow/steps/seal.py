"""Load a dataset with all its rows, for `holdout.locked_test`."""

import numpy as np

from splitaudit.core.features import SampleMetadata
from splitaudit.holdout.locked_test import lock_test_set, may_have_test_set
from splitaudit.holdout.records import Record
from splitaudit.holdout.table import FullDataset
from splitaudit.model_selection.base import FoldRoles
from splitaudit.workflow.steps.ingest import load_ingested
from splitaudit.workflow.steps.job import Job


def assign_test_roles(job: Job, metadata: SampleMetadata) -> tuple[FoldRoles, Record | None]:
    """Return each row's role, and the `id` and `settings` of the test set if there is one.

    `metadata` covers all rows. Raises SplitError if the test set has changed.
    """
    if not may_have_test_set(job.dataset_name, job.dataset, job.former_names):
        return np.zeros(len(metadata.strata), dtype=np.int8), None
    proposal = lock_test_set(_load_full_dataset(job, metadata), job.former_names)
    test = proposal.test
    return proposal.roles, {"id": test.id, "settings": test.settings} if test else None


def accept_changes(job: Job, metadata: SampleMetadata) -> list[Record]:
    """Record the pending changes to the test set as accepted, and return them."""
    if not may_have_test_set(job.dataset_name, job.dataset, job.former_names):
        return []
    dataset = _load_full_dataset(job, metadata)
    proposal = lock_test_set(dataset, job.former_names, accept_changes=True)
    return [change.record for change in proposal.changes]


def _load_full_dataset(job: Job, metadata: SampleMetadata) -> FullDataset:
    identities = job.read("identities", coded=True).columns
    return FullDataset(
        job.dataset_name,
        job.dataset,
        load_ingested(job),
        identities,
        metadata,
        job.read_file_hashes(),
    )
