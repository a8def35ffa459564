"""Audit files in memory, and write the config from which the workflow rebuilds the result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splitaudit.audit.draft import draft_dataset, make_request_layout
from splitaudit.audit.planning import CompletedAudit, run_audit
from splitaudit.audit.request import AuditRequest
from splitaudit.audit.run import Resources
from splitaudit.commands.workspace import MANIFEST, Workspace
from splitaudit.config.files import get_portable_names, make_absolute
from splitaudit.config.run import RunConfig
from splitaudit.errors import DataError, InvalidCellsError
from splitaudit.hashes import hash_file
from splitaudit.io.read import read_files
from splitaudit.models.evaluation import FoldPredictions
from splitaudit.models.store import DiskStore, MemoryStore
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.workflow.cache import get_fits_directory

if TYPE_CHECKING:
    from splitaudit.commands.check import LiveObjects


@dataclass(frozen=True)
class DeferredStore(MemoryStore):
    """Reads the project's stored fits, and holds new ones until the project may be written."""

    disk: DiskStore = field(kw_only=True)

    def get(self, key: str) -> FoldPredictions | None:
        return super().get(key) or self.disk.get(key)

    def flush(self) -> None:
        for key, predictions in self.entries.items():
            self.disk.put(key, predictions)


def _relocate_config(
    config: dict[str, Any], table_paths: dict[str, str], workspace: Workspace
) -> dict[str, Any]:
    """Return `config` with each file named from the project's directory."""

    def relocate_tables(keys: dict[str, Any]) -> dict[str, Any]:
        present = keys.keys() & {"files", "validation_files"}
        return keys | {key: [table_paths[name] for name in keys[key]] for key in present}

    def relocate_run(keys: dict[str, Any]) -> dict[str, Any]:
        run = RunConfig.model_validate(keys)
        keys = keys | run.dump_sources(lambda name: workspace.name_of(Path(name).expanduser()))
        return keys | ({"given": relocate_tables(keys["given"])} if run.given else {})

    datasets = {
        name: {"files": [], "manifest": MANIFEST} | relocate_tables(keys)
        for name, keys in config["datasets"].items()
    }
    runs = {name: relocate_run(keys) for name, keys in config["runs"].items()}
    return {"datasets": datasets, "runs": runs}


def audit_files(
    request: AuditRequest,
    workspace: Workspace,
    arguments: str,
    live: LiveObjects | None,
    report_progress: Callable[[str], None],
) -> CompletedAudit:
    """Audit the request's files. Then write the config to `workspace`."""
    paths = [Path(name) for name in request.files + request.validation_files]
    hashes = {path: hash_file(path) for path in paths}
    raw = read_files(paths, make_request_layout(request), hashes)
    # Findings cite the files by the names that the workflow gives them.
    project, table_paths = workspace.path.resolve(), [workspace.name_of(path) for path in paths]
    names = get_portable_names([make_absolute(project / path) for path in table_paths], project)
    count = len(request.files)
    named_request = replace(request, files=names[:count], validation_files=names[count:])
    store = DeferredStore(disk=DiskStore(project / get_fits_directory()))
    resources = Resources(count_usable_cores(), MemoryStore() if live else store)
    if live:
        resources = replace(resources, estimators=live.estimators, scorer=live.scorer)
    make_frame = live.make_frame if live else lambda *_: None

    def write_config(config: dict[str, Any]) -> None:
        relocated = _relocate_config(config, dict(zip(names, table_paths, strict=True)), workspace)
        workspace.write(relocated, table_paths, arguments)

    try:
        audit = run_audit(raw, named_request, resources, make_frame, report_progress)
    except InvalidCellsError:
        # The remedy is often a config key, so leave a config, and let its ingest list the cells.
        dataset = draft_dataset(raw, named_request).dataset_keys
        write_config({"datasets": {"data": dataset}, "runs": {"random": {"split": "random"}}})
        with workspace.build("answer", {}, False, report_progress):
            raise
    write_config(audit.config)
    for path in paths:
        if hash_file(path) != hashes[path]:
            raise DataError(f"{path} changed while it was being audited. Run the command again.")
    store.flush()
    return audit
