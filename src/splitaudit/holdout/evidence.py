"""Pack runs without any of their rows, as a bag that the holder of the data can rebuild."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import RunSummary, read_json
from splitaudit.config.code import find_model_files
from splitaudit.config.document import write_yaml
from splitaudit.config.files import get_portable_config, make_absolute, resolve_data_files
from splitaudit.errors import ConfigError
from splitaudit.hashes import hash_file
from splitaudit.holdout import records
from splitaudit.holdout.archive import BuiltRun, make_payload, make_portable_manifest
from splitaudit.holdout.bag import CONFIG_NAME, EVIDENCE_FORMAT, Payload, write_bag
from splitaudit.holdout.masks import Masks, compute_key
from splitaudit.holdout.redaction import (
    find_rare_classes,
    redact_alarms,
    redact_markdown,
    redact_summary,
)
from splitaudit.holdout.withheld import (
    WITHHELD_NAME,
    WithheldFile,
    WithheldFiles,
    WithheldTest,
    digest_test_set,
)
from splitaudit.io.artefacts import get_artefact_columns, read_artefact, write_artefact
from splitaudit.model_selection.base import SplitRole
from splitaudit.reporting.answer_view import AnswerView
from splitaudit.reporting.markdown import render_template


def _make_name_conflict_error(name: str) -> ConfigError:
    return ConfigError(
        f"The runs use different files that would both be stored as {name}. Rename one, or build "
        "each run's own evidence.zip."
    )


def _merge_files(named_paths: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for name, path in named_paths:
        if hash_file(paths.setdefault(name, path)) != hash_file(path):
            raise _make_name_conflict_error(name)
    return paths


def _list_data_files(runs: Sequence[BuiltRun]) -> Iterator[tuple[str, Path]]:
    for files in (resolve_data_files(run.dataset) for run in runs):
        yield from ((files.get_name(path), path) for path in [*files.tables, files.source] if path)


def _list_code_files(runs: Sequence[BuiltRun], kind: str) -> Iterator[tuple[str, Path]]:
    """`kind` is `python` or `pickle`."""
    for source in (source for run in runs for source in run.config.sources):
        if getattr(source, kind):
            yield from find_model_files(source).items()


def _list_rare_classes(run: BuiltRun) -> set[str]:
    labels = read_artefact(run.get_path("repaired"), [run.dataset.label], coded=True).column(0)
    roles = read_artefact(run.get_path("relations"), ["side"]).column(0).to_numpy()
    return find_rare_classes(labels, roles == SplitRole.TRAIN)


def _make_config_files(runs: Sequence[BuiltRun], masks: Masks) -> Payload:
    """Return the config and the manifests. Datasets that share a manifest are merged in it."""
    config: dict[str, Any] = {"datasets": {}, "runs": {}}
    manifests: dict[str, dict[str, Any]] = {}
    for run in runs:
        dataset, settings = get_portable_config(run.dataset, run.config)
        config["datasets"][run.dataset_name] = dataset
        config["runs"][run.name] = {"dataset": run.dataset_name} | settings
        if run.dataset.manifest:
            files, path = resolve_data_files(run.dataset), make_absolute(run.dataset.manifest)
            manifest = make_portable_manifest(files, path)
            merged = manifests.setdefault(dataset["manifest"], manifest)
            if merged | {"files": None} != manifest | {"files": None}:
                raise _make_name_conflict_error(dataset["manifest"])
            for name, pin in manifest["files"].items():
                merged["files"][name] = merged["files"].get(name, {}) | pin
    documents = manifests | {CONFIG_NAME: config}
    return {name: write_yaml(masks.mask(content)).encode() for name, content in documents.items()}


def _make_record_files(dataset: str, masks: Masks) -> Iterator[tuple[str, bytes]]:
    """Yield the evaluations without their row hashes. `seals` consist of those, and stay out."""
    for kind in ("looks", "openings"):
        directory = records.get_record_directory(dataset, kind)
        paths, history = records.list_record_files(directory), records.read_records(directory)
        for path, record in zip(paths, history, strict=True):
            record.pop("rows", None)
            version = json.loads(path.read_bytes())["format"]
            yield path.as_posix(), records.serialize_record(masks.mask(record), version)


def _describe_test_set(run: BuiltRun, masks: Masks) -> Iterator[tuple[str, WithheldTest]]:
    directory = records.get_record_directory(run.dataset_name, "seals")
    if paths := records.list_record_files(directory):
        relations, grouping = run.get_path("relations"), run.get_path("grouping")
        files = [WithheldFile(path.as_posix(), hash_file(path)) for path in paths]
        digest = digest_test_set(directory, relations, grouping, masks)
        yield run.dataset_name, WithheldTest(digest, files)


def _serialize_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1, allow_nan=False, default=vars) + "\n").encode()


def _serialize_findings(summary: RunSummary) -> bytes:
    columns = {
        name: [getattr(finding, name) for finding in summary.findings]
        for name in get_artefact_columns("findings")
    }
    with tempfile.TemporaryDirectory() as directory:
        write_artefact("findings", path := Path(directory, "findings.parquet"), columns)
        return path.read_bytes()


def _make_result_files(run: BuiltRun, summary: RunSummary, masks: Masks) -> Payload:
    """Copy only the artefacts that are declared free of rows. A table of rows leaves digests."""
    report = render_template("report.md.j2", summary=summary, figures=(), examples=False)
    rewritten = {
        "findings": _serialize_findings(summary),
        "report": redact_markdown(report, masks).encode(),
        "summary": _serialize_json(summary),
        "scored": _serialize_json(summary.scored),
    }
    if run.has_test_evaluation:
        final = run.get_path("final").read_text(encoding="utf-8")
        rewritten["final"] = redact_markdown(final, masks).encode()
    files: Payload = {}
    for name, paths in run.artefacts.items():
        for path in paths:
            if name in rewritten:
                files[path.as_posix()] = rewritten[name]
            elif path in run.row_free:
                files[path.as_posix()] = path
            elif path.suffix == ".parquet" and path.parent.name != "shards":
                digests = masks.digest_columns(read_artefact(path))
                files[path.with_suffix(".digests").as_posix()] = _serialize_json(digests)
    return files


def _make_answer_files(
    answer: AuditResult, summaries: dict[str, RunSummary], masks: Masks
) -> Payload:
    answer = replace(answer, alarms=redact_alarms(answer.alarms, masks), runs=summaries)
    text = render_template("evidence_answer.md.j2", view=AnswerView(answer))
    return {
        "results/answer.json": _serialize_json(answer.to_stored()),
        "results/answer.md": redact_markdown(text, masks).encode(),
    }


def write_evidence(path: Path, runs: Sequence[BuiltRun], answer: AuditResult | None = None) -> str:
    """Write the evidence of `runs`, and of their `answer`, to `path`. Return what it discloses."""
    data, code = (
        _merge_files(_list_data_files(runs)),
        _merge_files(_list_code_files(runs, "python")),
    )
    by_dataset = {run.dataset_name: run for run in runs}.values()
    masks = Masks(
        compute_key(data.values()),
        # Of several files, each may hold one person's rows and be named after that person.
        public_texts=frozenset(data if len(data) == 1 else ()),
        rare_classes=frozenset(name for run in by_dataset for name in _list_rare_classes(run)),
    )
    summaries = {
        run.name: redact_summary(read_json(run.get_path("summary"), RunSummary), masks)
        for run in runs
    }
    project = _make_config_files(runs, masks) | code
    for run in runs:
        project |= _make_result_files(run, summaries[run.name], masks)
    for run in by_dataset:
        project.update(_make_record_files(run.dataset_name, masks))
    if answer:
        project |= _make_answer_files(answer, summaries, masks)
    pickles = _merge_files(_list_code_files(runs, "pickle"))
    withheld = WithheldFiles(
        [WithheldFile(masks.mask(name, "file"), hash_file(file)) for name, file in data.items()],
        [WithheldFile(name, hash_file(file)) for name, file in pickles.items()],
        dict(entry for run in by_dataset for entry in _describe_test_set(run, masks)),
    )
    readme = render_template(
        "evidence.md.j2", runs=runs, has_answer=bool(answer), files=withheld, has_code=bool(code)
    )
    payload = make_payload(readme, project) | {WITHHELD_NAME: _serialize_json(withheld)}
    write_bag(path, payload, EVIDENCE_FORMAT)
    code_notice = f" It holds the model's code as you wrote it: {', '.join(code)}." if code else ""
    return f"{path} names the columns and the larger classes, and holds no row.{code_notice}"
