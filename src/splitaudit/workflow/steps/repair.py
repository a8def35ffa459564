"""The `repair` step: call `repair_table`, and store its result."""

from splitaudit.io.artefacts import ParquetColumns
from splitaudit.io.repair_table import REPAIRS_SCHEMA, RepairedTable, repair_table
from splitaudit.workflow.steps.ingest import load_ingested
from splitaudit.workflow.steps.job import Job


def write_repaired(job: Job, repaired: RepairedTable) -> None:
    """Write the `repaired`, `identities` and `repairs` artefacts of `job`."""
    job.write("repaired", repaired.columns)
    job.write("identities", {str(index): ids for index, ids in enumerate(repaired.identities)})
    job.write("repairs", {name: repaired.repairs[name] for name in REPAIRS_SCHEMA.names})


def load_repaired(job: Job) -> RepairedTable:
    """Return what `write_repaired` wrote. Features and the label are read on first use."""
    return RepairedTable(
        ParquetColumns(job.path("repaired"), coded=True),
        job.read("identities", coded=True).columns,
        job.read("repairs", coded=True).cast(REPAIRS_SCHEMA),
    )


def run(job: Job) -> None:
    if job.computed:
        write_repaired(job, job.computed.dataset.repaired)
    else:
        write_repaired(job, repair_table(load_ingested(job), job.dataset, job.threads))
