"""`status`: what the records hold."""

from pathlib import Path

lazy import pyarrow as pa

from splitaudit.holdout import records
from splitaudit.reporting.markdown import render_template
lazy from splitaudit.commands.outputs import check_outputs
lazy from splitaudit.io.write import write_table

EXPORTED_FIELDS = ["learner", "case", "kind", "attempt", "score", "out_of", "recorded_at"]


def _summarize_dataset(dataset: str) -> records.Record:
    looks, seals, openings = (
        records.read_dataset_records(dataset, kind) for kind in records.DATASET_KINDS
    )
    return {
        "evaluation_count": len(looks),
        "test_evaluations": [r | {"headline": records.get_headline(r)} for r in openings],
        "draw_count": len({record["id"] for record in seals} - {None}),
        "reseals": records.get_latest_field(seals, "reseals", []),
    }


def describe_records() -> str:
    """Return a Markdown summary of the records in the working directory."""
    return render_template(
        "status.md.j2",
        datasets={name: _summarize_dataset(name) for name in records.list_dataset_names()},
        check_count=len(records.read_records(records.CHECKS)),
        attempts=records.read_records(records.ASSESSMENTS),
    )


def export_attempts(path: Path) -> str:
    """Write one row for each submitted assessment to `path`, with which answers were correct."""
    check_outputs([path], None)
    attempts = records.read_records(records.ASSESSMENTS)
    rows = [{key: a[key] for key in EXPORTED_FIELDS} | a["right"] for a in attempts]
    empty = pa.table({key: [] for key in EXPORTED_FIELDS})
    write_table(pa.Table.from_pylist(rows) if rows else empty, path)
    return f"{path}: {len(rows)} submission(s)."
