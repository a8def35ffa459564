"""`check` with a project: audit the files in memory, and then write the project and its results."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splitaudit.audit.request import AuditRequest
from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import RunSummary, read_json
from splitaudit.commands.workspace import MANIFEST, Workspace
from splitaudit.config.code import hash_source_files
from splitaudit.config.document import validate_section
from splitaudit.config.files import expand_globs
from splitaudit.config.run import RunConfig
from splitaudit.errors import ConfigError, SplitauditError
from splitaudit.hashes import hash_file, hash_json
from splitaudit.holdout.exposure import log_project_check
from splitaudit.installation import list_installed_libraries, list_source_files
from splitaudit.workflow.dag import JobKey, get_job_key
from splitaudit.workflow.lock import STATE_DIRECTORY
lazy from splitaudit.commands.audit_files import audit_files

if TYPE_CHECKING:
    from splitaudit.audit.planning import FrameFactory
    from splitaudit.audit.run import Run

# What the last `check` wrote its config from, so that a repeat need not read the table.
PLAN_PATH = STATE_DIRECTORY / "check.json"


@dataclass(frozen=True)
class LiveObjects:
    """What a Python caller has in memory. It takes the place of the files that hold copies."""

    estimators: Mapping[str, Any] = field(default_factory=dict)
    scorer: Any = None
    make_frame: FrameFactory = lambda *_: None


def _hash_arguments(request: AuditRequest, workspace: Workspace) -> str:
    """Return a short digest of `request`. Arguments that are left out do not change it."""
    tables = [
        [workspace.name_of(Path(name)) for name in names]
        for names in (request.files, request.validation_files)
    ]
    # A live model's file has no lasting name.
    model = request.model | {"pickle": None} if isinstance(request.model, dict) else request.model
    if request.added and isinstance(model, list):
        model = [keys | {"pickle": None} for keys in model]
    metric = Path(str(request.metric)).name if request.added and request.metric else request.metric
    scoring = [metric, model, request.fold_columns, request.prediction_columns]
    splitting = [request.threshold, request.gap, request.split]
    arguments = [tables, request.dataset_keys, request.features, request.ignore]
    return hash_json([*arguments, *scoring * any(scoring), *splitting * any(splitting)])[:12]


def _hash_plan_inputs(request: AuditRequest, workspace: Workspace, arguments: str) -> str:
    """Return a digest of all that the config depends on, and of the config."""
    paths = [*map(Path, request.files + request.validation_files), *list_source_files().values()]
    paths += [workspace.config_path, workspace.path / MANIFEST]
    run = validate_section(RunConfig, {"model": request.model, "metric": request.metric}, "check")
    hashes = [path.is_file() and hash_file(path) for path in paths]
    return hash_json([arguments, list_installed_libraries(), hashes, hash_source_files(run)])


def _write_config(
    request: AuditRequest,
    workspace: Workspace,
    arguments: str,
    live: LiveObjects | None,
    report_progress: Callable[[str], None],
) -> tuple[dict[str, Any], Mapping[str, Run]]:
    """Audit and write the config, unless it is current.

    Returns the fields of the result that say how features were chosen, and the computed runs.
    """
    path = workspace.path / PLAN_PATH
    with suppress(OSError, ValueError, KeyError, TypeError):
        choice = dict(
            json.loads(path.read_bytes())[_hash_plan_inputs(request, workspace, arguments)]
        )
        # The code of a live object cannot be hashed, so its results are never taken as current.
        if not live:
            workspace.keep(arguments, edited=False)
            return choice, {}
    audit = audit_files(request, workspace, arguments, live, report_progress)
    choice = {"left_out": audit.result.left_out, "notices": audit.result.notices}
    path.unlink(missing_ok=True)
    path.write_text(json.dumps({_hash_plan_inputs(request, workspace, arguments): choice}))
    return choice, audit.runs


def _expand_files(request: AuditRequest) -> AuditRequest:
    files, validation_files = map(expand_globs, (request.files, request.validation_files))
    if {path.resolve() for path in files} & {path.resolve() for path in validation_files}:
        raise ConfigError("The validation file is also listed as a training file. Name it once.")
    return replace(
        request, files=list(map(str, files)), validation_files=list(map(str, validation_files))
    )


def _build_result(
    request: AuditRequest,
    workspace: Workspace,
    last_rule: str,
    live: LiveObjects | None,
    report_progress: Callable[[str], None],
) -> AuditResult:
    for name, path in request.added.items():
        workspace.add(name, path)
    arguments = _hash_arguments(request, workspace)
    choice: dict[str, Any] = {"has_edited_config": True}
    runs: Mapping[str, Run] = {}
    if workspace.is_edited(arguments):
        workspace.keep(arguments, edited=True)
    else:
        choice, runs = _write_config(request, workspace, arguments, live, report_progress)
    with workspace.build(last_rule, runs, bool(live), report_progress) as config:
        paths = {run: get_job_key(config, "report", run).outputs["summary"] for run in config.runs}
        summaries = {run: read_json(path, RunSummary) for run, path in paths.items()}
        return replace(AuditResult.read(JobKey("answer").outputs["answer"], summaries), **choice)


def get_result_paths(result: AuditResult, project: Path) -> dict[str, Path]:
    """Return the files of `project` that the screen points to, by title."""
    results = project / "results"
    return {"Page": results / "answer.html", "Report": results / result.judged / "report.md"}


def check_project(
    request: AuditRequest,
    project: Path,
    *,
    with_page: bool = False,
    live: LiveObjects | None = None,
    report_progress: Callable[[str], None] = lambda _: None,
) -> AuditResult:
    """Audit the request's files, and leave an editable project with its results in `project`.

    A config there that the user has edited is kept, and the result is that config's.
    """
    request = _expand_files(request)
    paths = [Path(name) for name in request.files + request.validation_files]
    with Workspace(project) as workspace:
        try:
            last_rule = "answer_page" if with_page else "answer"
            result = _build_result(request, workspace, last_rule, live, report_progress)
        except SplitauditError as error:
            # The workflow names the tables from the project's directory, and the user is elsewhere.
            for path in paths:
                if (name := workspace.name_of(path)).startswith("../"):
                    error.args = (str(error).replace(name, str(path)),)
            raise
    log_project_check(project, paths)
    return result
