# The splitaudit workflow. `snakemake --cores 4` builds every run's report and the comparison.
#
# Each rule calls the module of its name in src/splitaudit/workflow/steps. A rule's `trigger` input
# is renewed when its `receipt` output no longer matches the data, settings, code and libraries.

import sys
from pathlib import Path

# A checkout runs its own source, whichever copy is installed.
source = Path(workflow.snakefile).parent / "src"
if (source / "splitaudit").is_dir():
    sys.path.insert(0, str(source))

from splitaudit.workflow.session import Session

session = Session(workflow)
RUNS = list(session.config.runs)


wildcard_constraints:
    dataset=session.make_name_pattern(session.config.datasets),
    run=session.make_name_pattern(RUNS),
    shard=r"\d+",


rule all:
    """Build the report of every run, and the comparison of all runs."""
    default_target: True
    input:
        expand("results/{run}/report.md", run=RUNS),
        expand("results/{run}/report.html", run=RUNS),
        "results/comparison.md",


include: "workflow/rules/datasets.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/holdout.smk"


onstart:
    session.on_start()


onerror:
    session.on_error()
