"""Receipts, which decide which jobs are current, in place of timestamps and Snakemake's metadata.

A receipt holds a key (a hash of the job's settings, code and library versions) and the SHA-256 of
every file that the job could read or wrote. A job is current if its receipt would be written the
same again, and its dependencies are current too.
"""

import importlib
import json
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from splitaudit.config.code import hash_source_files
from splitaudit.config.files import get_table_paths, make_absolute, resolve_data_files
from splitaudit.config.model import Config
from splitaudit.config.run import RunConfig
from splitaudit.core.memo import Memo
from splitaudit.errors import SplitauditError
from splitaudit.fingerprints import fingerprint_module
from splitaudit.hashes import hash_file, hash_json
from splitaudit.holdout import records
from splitaudit.installation import list_installed_libraries, list_source_files
from splitaudit.workflow.dag import DATASET_KEYS, JobKey, get_job_key, list_dependencies
from splitaudit.workflow.logs import log_job
from splitaudit.workflow.ownership import get_stale_path
lazy from splitaudit.audit.run import Run
lazy from splitaudit.io.ingest import expand_list_features
lazy from splitaudit.workflow.steps.job import Job

STEPS_PACKAGE = "splitaudit.workflow.steps"
# Predictions are stored here by their inputs, in a directory for each version of the code.
FITS = Path("results/.fits")
# Libraries that import each other can fail when two threads load them at once.
_import_lock = threading.Lock()


def _restrict_to_keys(section: Any, keys: tuple[str, ...]) -> Any:
    """Copy `section` so that reading any other key, which no receipt covers, is an error."""
    restricted = section.model_copy()
    for key in type(section).model_fields.keys() - keys:
        del restricted.__dict__[key]
    return restricted


def _hash_files(paths: Iterable[Path]) -> dict[str, str]:
    return {path.as_posix(): hash_file(path) for path in paths}


def _get_entry_point(key: JobKey) -> tuple[str, str]:
    module, _, function = (key.spec.entry_point or key.rule).partition(":")
    return f"{STEPS_PACKAGE}.{module}", function or "run"


def get_fits_directory() -> Path:
    """Return where this version of the code stores the predictions of each fit."""
    return FITS / hash_json(fingerprint_module("splitaudit.models.factory"))[:16]


class Cache:
    """The jobs of the project in the working directory. It is valid for one build.

    The steps write the results of `computed_runs`, which `check` has in memory, without computing
    them again.
    """

    def __init__(self, config: Config, computed_runs: Mapping[str, Run] | None = None) -> None:
        self.config, self._computed_runs, self._memo = config, computed_runs or {}, Memo()
        self.requested_targets: Collection[str] = ()
        self._is_current: dict[JobKey, bool] = {}
        self._dependencies: dict[JobKey, list[JobKey]] = {}
        self._ancestors: dict[JobKey, list[JobKey]] = {}
        self._dataset_digests: dict[tuple[str, bool], str] = {}

    def get_dependencies(self, key: JobKey) -> list[JobKey]:
        if key not in self._dependencies:
            with_final = "final" in key.spec.needs and self.includes_test_evaluation(key.run)
            self._dependencies[key] = list(list_dependencies(self.config, key, with_final))
        return self._dependencies[key]

    def includes_test_evaluation(self, run: str) -> bool:
        """Return whether `final.md` of `run` is requested, or would repeat a test evaluation."""
        final = get_job_key(self.config, "final", run)
        is_requested = final.outputs["final"] in map(Path, self.requested_targets)
        return is_requested or self._matches_receipt(final, ("key", "inputs"))

    def get_ancestors(self, key: JobKey) -> list[JobKey]:
        """Return all jobs before `key`, in topological order."""
        if key not in self._ancestors:
            chains = [[*self.get_ancestors(other), other] for other in self.get_dependencies(key)]
            self._ancestors[key] = list(dict.fromkeys(job for chain in chains for job in chain))
        return self._ancestors[key]

    def _get_config_sections(self, key: JobKey) -> tuple[Any, Any]:
        dataset = self.config.datasets.get(key.dataset)
        if dataset and not key.spec.is_report:
            dataset = _restrict_to_keys(dataset, DATASET_KEYS)
        run = self.config.runs[key.run] if key.run else RunConfig()
        return dataset, _restrict_to_keys(run, key.spec.keys)

    def _list_former_names(self) -> tuple[str, ...]:
        return tuple(n for n in records.list_dataset_names() if n not in self.config.datasets)

    def _hash_records(self, key: JobKey) -> dict[str, str]:
        datasets = [key.dataset] if key.dataset else list(self.config.datasets)
        directories = []
        for kind in key.spec.records:
            names = self._list_former_names() if kind == "former_seals" else datasets
            stored_kind = kind.removeprefix("former_")
            directories += [records.get_record_directory(name, stored_kind) for name in names]
        return _hash_files(p for d in directories for p in records.list_record_files(d))

    def _describe_settings(self, key: JobKey) -> list[str]:
        """A dataset may have thousands of features, so its jobs share one digest of it."""
        (dataset, run), variant = self._get_config_sections(key), (key.dataset, key.spec.is_report)
        if variant not in self._dataset_digests:
            description = dataset and repr(dataset.model_dump(exclude_defaults=True))
            self._dataset_digests[variant] = hash_json(description)
        return [self._dataset_digests[variant], repr(vars(run))]

    def _hash_inputs(self, key: JobKey) -> dict[str, Any]:
        """Return the part of a receipt that is known before the job runs."""
        settings, sources = self._describe_settings(key), {}
        if key.rule == "verify":
            names = resolve_data_files(self.config.datasets[key.dataset]).names
            sources = {name: path for path, name in names.items()}
        if key.rule in ("archive", "evidence"):
            sources = list_source_files()
        inputs = _hash_files(p for job in self.get_ancestors(key) for p in job.outputs.values())
        inputs |= {name: hash_file(path) for name, path in sources.items()}
        if "model" in key.spec.keys and (run := self._get_config_sections(key)[1]).sources:
            inputs |= hash_source_files(run)
            settings.append(list_installed_libraries())
        code = fingerprint_module(_get_entry_point(key)[0])
        return {"key": hash_json([settings, code, list(inputs)]), "inputs": inputs}

    def _hash_outputs(self, key: JobKey) -> dict[str, Any]:
        return {"outputs": _hash_files(key.outputs.values()), "records": self._hash_records(key)}

    def _matches_receipt(self, key: JobKey, fields: tuple[str, ...]) -> bool:
        try:
            stored = json.loads(key.receipt.read_bytes())
            if not all(map(self.is_current, self.get_dependencies(key))):
                return False
            actual = self._hash_inputs(key)
            actual |= self._hash_outputs(key) if "outputs" in fields else {}
            if key.rule == "score":
                # A later evaluation does not change a score, but a lost record must be reported.
                actual["records"] = {p: actual["records"].get(p) for p in stored["records"]}
            return all(stored[field] == actual[field] for field in fields)
        except OSError, ValueError, KeyError, TypeError, SplitauditError:
            # Rerunning the job either repairs the cause or reports it.
            return False

    def is_current(self, key: JobKey) -> bool:
        if key not in self._is_current:
            fields = ("key", "inputs", "outputs", "records")
            self._is_current[key] = self._matches_receipt(key, fields)
        return self._is_current[key]

    def is_removed_run_stale(self, run: str) -> bool:
        """Return whether the data or artefacts of `run`, which left the config, have changed."""
        paths: dict[str, Path] = {}
        for dataset in self.config.datasets.values():
            with suppress(SplitauditError):
                paths |= {name: path for path, name in resolve_data_files(dataset).names.items()}
        try:
            inputs = json.loads(JobKey("score", run=run).receipt.read_bytes())["inputs"]
            directory = next(Path(n).parent for n in inputs if n.endswith("/verified.parquet"))
            data = json.loads(JobKey("verify", directory.name).receipt.read_bytes())["inputs"]
            # Data outside the project is recorded by name alone, and may not be found.
            inputs |= {n: digest for n, digest in data.items() if n in paths or Path(n).exists()}
            return any(hash_file(paths.get(n, Path(n))) != digest for n, digest in inputs.items())
        except OSError, ValueError, KeyError, TypeError, StopIteration:
            return True

    def _list_exposed_datasets(self, name: str) -> tuple[str, ...]:
        """Return the datasets that lock a test set in a file that `name` uses without one."""

        def resolve_tables(dataset: str) -> set[Path]:
            with suppress(SplitauditError):
                return set(map(make_absolute, get_table_paths(self.config.datasets[dataset])))
            return set()

        locked = [other for other, dataset in self.config.datasets.items() if dataset.test]
        if not name or name in locked:
            return ()
        return tuple(other for other in locked if resolve_tables(other) & resolve_tables(name))

    def make_job(self, key: JobKey, threads: int = 1) -> Job:
        """Return the settings and files that the step of `key` may use."""
        ancestors, files = self.get_ancestors(key), dict[str, list[Path]]()
        for job in [*ancestors, key]:
            for name, path in {**job.outputs, "receipts": job.receipt}.items():
                files.setdefault(name, []).append(path)
        files["row_free"] = [path for job in ancestors for path in job.row_free_outputs]
        files["fits"] = [get_fits_directory()]
        gathered = [] if key.run else [job for job in self.get_dependencies(key) if job.run]
        dataset, run = self._get_config_sections(key)
        declared_features = dataset.features if dataset else {}
        if (ingest := JobKey("ingest", key.dataset)) in ancestors:
            reading = json.loads(ingest.outputs["reading"].read_bytes())
            dataset = expand_list_features(dataset, reading.get("lists", {}))
        dataset_runs = (r for r in self._computed_runs.values() if r.dataset.name == key.dataset)
        return Job(
            key.dataset,
            key.run,
            dataset,
            run,
            files,
            threads,
            key.shard,
            runs={job.run: self.make_job(job, threads) for job in gathered},
            memo=self._memo,
            computed=self._computed_runs.get(key.run) or next(dataset_runs, None),
            declared_features=declared_features,
            former_names=self._list_former_names(),
            exposed_datasets=self._list_exposed_datasets(key.dataset),
        )

    def run_job(self, key: JobKey, threads: int) -> None:
        """Run the step of `key`, then write its receipt."""
        with log_job(key) as log_lines:
            module, function = _get_entry_point(key)
            inputs, records_before = self._hash_inputs(key), self._hash_records(key)
            with _import_lock:
                step = getattr(importlib.import_module(module), function)
            if summary := step(self.make_job(key, threads)):
                log_lines.append(summary)
            outputs = self._hash_outputs(key)
            if key.spec.is_report:
                # Another run may have logged an evaluation meanwhile, too late for this report.
                for name in outputs["records"].keys() - records_before.keys():
                    if Path(name).parent.name == "looks":
                        del outputs["records"][name]
            key.receipt.write_text(json.dumps(inputs | outputs, indent=1) + "\n")
            for path in key.outputs.values():
                get_stale_path(path).unlink(missing_ok=True)
