"""The `out` argument: save the frames and objects of a call as the files of a project."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from splitaudit.audit.request import AuditRequest
from splitaudit.audit.result import AuditResult
from splitaudit.commands.check import LiveObjects, check_project
from splitaudit.commands.workspace import Workspace
from splitaudit.config.document import validate_section
from splitaudit.config.run import RunConfig
from splitaudit.io.frame_schema import read_schema
from splitaudit.io.frames import INDEX


def _save_table(table: pa.Table, path: Path, previous_path: Path, is_config_edited: bool) -> None:
    """Write `table` to `path`. An unchanged table keeps its previous bytes, and so its pin."""
    pq.write_table(table, path)
    with suppress(OSError, pa.ArrowException):
        old, new = pq.ParquetFile(previous_path).read(), pq.ParquetFile(path).read()
        without_index = new.select([name for name in new.column_names if name != INDEX])
        # An edited config keeps its manifest, so its files must not change.
        has_same_types = is_config_edited or read_schema(old.schema) == read_schema(new.schema)
        if has_same_types and (old.equals(new) or old.equals(without_index)):
            shutil.copyfile(previous_path, path)


def audit_in_project(
    request: AuditRequest,
    tables: Mapping[str, pa.Table],
    pickles: Mapping[str, bytes],
    live: LiveObjects,
    project: Path,
) -> AuditResult:
    """Audit as the command does, with `tables` and `pickles` saved by name in `project`."""
    is_config_edited = Workspace(project).has_edited_config()
    with tempfile.TemporaryDirectory(prefix="splitaudit-") as directory:
        added = {name: Path(directory, Path(name).name) for name in [*tables, *pickles]}
        for name, table in tables.items():
            _save_table(table, added[name], project / name, is_config_edited)
        for name, content in pickles.items():
            added[name].write_bytes(content)
        files = [str(added[name]) for name in tables]
        request = replace(request, files=files[:1], validation_files=files[1:], added=added)
        if pickles:
            run = validate_section(
                RunConfig, {"model": request.model, "metric": request.metric}, "check"
            )
            request = replace(request, **run.dump_sources(lambda name: str(added.get(name, name))))
        return check_project(request, project, with_page=True, live=live)
