"""The `ingest` step: read the verified files, call `ingest_table`, and store its result."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splitaudit.config.dataset import DatasetConfig, Feature
from splitaudit.config.files import resolve_data_files
from splitaudit.core.duplicates import count_duplicates, find_duplicate_groups
from splitaudit.core.text import encode_dictionary
from splitaudit.io.artefacts import ParquetColumns
from splitaudit.io.ingest import IngestedTable, expand_list_features, ingest_table
from splitaudit.io.read import RawTable, read_files
from splitaudit.io.typed import make_layout, read_numbers
from splitaudit.workflow.steps.job import Job


def _count_source_rows(path: Path, sha256: str, dataset: DatasetConfig) -> dict[str, Any]:
    """Count the rows, duplicates and empty cells of the file that the table is derived from."""
    raw = read_files([path], make_layout(dataset, [dataset.label]), {path: sha256})
    present = {
        n: Feature(missing=f.missing)
        for n, f in dataset.features.items()
        if n in raw.pieces and f.kind == "number"
    }
    columns = [n.values for n in read_numbers(raw, present, dataset.decimal).values()]
    values = np.column_stack(columns or [np.arange(len(raw.line_numbers), dtype=float)])
    return {
        "rows": len(values),
        "repeats": count_duplicates(find_duplicate_groups(values)),
        "empty": int(np.isnan(values).sum()),
    }


def read_verified(job: Job) -> RawTable:
    """Read the dataset's files, and raise DataError if their bytes are not the verified ones."""
    files, verified = resolve_data_files(job.dataset), job.read("verified").to_pydict()
    hashes = dict(zip(verified["file"], verified["sha256"], strict=True))
    expected = {path: hashes.get(files.get_name(path), "unverified") for path in files.tables}
    optional = {
        path: [job.dataset.label] for path in files.tables[1:] if job.dataset.label_optional
    }
    return read_files(files.tables, replace(make_layout(job.dataset), optional=optional), expected)


def write_ingested(job: Job, ingested: IngestedTable) -> None:
    """Write the `ingested`, `notes`, `places` and `reading` artefacts of `job`.

    The `provenance` artefact of the `verify` step must exist.
    """
    locations = ingested.locations
    job.write("ingested", ingested.columns)
    job.write("notes", {name: encode_dictionary(notes) for name, notes in ingested.notes.items()})
    job.write("places", {name: locations[name] for name in locations.column_names})
    source = job.read_json("provenance")["source"]
    if source and (source_path := resolve_data_files(job.dataset).source):
        config = expand_list_features(job.dataset, ingested.lists)
        source |= _count_source_rows(source_path, source["sha256"], config)
    reading = {
        "rows": len(locations),
        "dated": ingested.dated,
        "numeric": ingested.numeric_label,
        "source": source,
    }
    optional = {"lists": ingested.lists, "repeated_headers": ingested.repeated_header_count}
    job.write_json("reading", reading | {key: value for key, value in optional.items() if value})


def _read_ingested(job: Job) -> IngestedTable:
    reading = job.read_json("reading")
    return IngestedTable(
        columns=ParquetColumns(job.path("ingested")),
        notes=ParquetColumns(job.path("notes")),
        locations=job.read("places", coded=True),
        dated=reading["dated"],
        numeric_label=reading["numeric"],
        lists=reading.get("lists", {}),
        repeated_header_count=reading.get("repeated_headers", 0),
    )


def load_ingested(job: Job) -> IngestedTable:
    """Return what `write_ingested` wrote. Columns and notes are read on first use."""
    stamps = job.get_stamps("ingested", "notes", "places", "reading")
    return job.memo.get("ingested", stamps, lambda: _read_ingested(job))


def run(job: Job) -> None:
    if job.computed:
        write_ingested(job, job.computed.dataset.ingested)
        return
    files = resolve_data_files(job.dataset)
    file_names = [files.get_name(path) for path in files.tables]
    problems_path = job.path("ingested").with_name("problems.csv")
    raw = read_verified(job)
    write_ingested(job, ingest_table(raw, job.dataset, file_names, job.threads, problems_path))
