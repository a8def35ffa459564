"""The `report` step: write a run's summary.json, and report.md from it."""

from dataclasses import replace

from splitaudit.audit.summarizing import summarize_run
from splitaudit.config.files import get_portable_config
from splitaudit.hashes import hash_file
from splitaudit.reporting.markdown import render_template
from splitaudit.workflow.steps.evaluations import describe_exposure
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run


def run(job: Job) -> None:
    summary = job.computed.summary if job.computed else summarize_run(load_run(job))
    data = replace(
        summary.data,
        source=job.read_json("reading")["source"],
        provenance=job.read_json("provenance"),
        files=job.read("verified").to_pylist(),
    )
    summary = replace(
        summary,
        settings=summary.settings | get_portable_config(job.dataset, job.run)[1],
        data=data,
        hashes={job.path(n).name: hash_file(job.path(n)) for n in ("split", "predictions")},
    )
    job.write_json("summary", summary)
    report = render_template("report.md.j2", summary=summary, figures=())
    job.write_text("report", report + describe_exposure(job))
