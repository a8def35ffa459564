"""`run_audit`: choose the runs for a table, compute them in memory, and conclude."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from splitaudit.audit.concluding import conclude_audit, is_binding
from splitaudit.audit.dataset import Dataset
from splitaudit.audit.draft import Draft, draft_dataset
from splitaudit.audit.model_columns import REJECTED, check_model_positions
from splitaudit.audit.pipeline import ComputedRun, prepare_dataset
from splitaudit.audit.request import AuditRequest
from splitaudit.audit.result import AuditResult
from splitaudit.audit.run import Resources, Run
from splitaudit.audit.summary import ConfigChange
from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.document import validate_section
from splitaudit.config.duration import resolve_gap
from splitaudit.config.run import RunConfig
from splitaudit.config.splits import find_run_problem
from splitaudit.core.duplicates import count_duplicates
from splitaudit.errors import (
    ConfigError,
    EmptyFeatureError,
    InvalidCellsError,
    ModelError,
    SplitError,
)
from splitaudit.io.read import RawTable
from splitaudit.model_selection.base import SplitPlan
from splitaudit.model_selection.splitters import (
    SPLITTERS,
    choose_fold_count,
    get_default_split,
    limit_fold_count,
)
from splitaudit.models.catalogue import MAX_ENSEMBLE_ROWS, configure_ensemble
from splitaudit.models.model_frame import ModelFrame

# Removing one cause can uncover another. At most this many corrected runs follow each other.
MAX_CORRECTIONS = 3
type Keys = dict[str, Any]
type FrameFactory = Callable[[DatasetConfig, Mapping[str, list[str]]], ModelFrame | None]


@dataclass(frozen=True)
class CompletedAudit:
    """The `result`, the `runs` behind it, and the `config` that rebuilds them."""

    result: AuditResult
    runs: dict[str, Run]
    config: Keys


def _apply_changes(keys: Keys, changes: Sequence[ConfigChange], keeps_columns: bool) -> Keys:
    """Return the dataset `keys` with `changes` made.

    User code may select a column by name or position, so with `keeps_columns` a dropped feature is
    withheld and not removed.
    """
    keys = dict(keys)
    for change in changes:
        added = dict(change.dataset_keys)
        if identity := added.get("identity"):
            identities = identity if isinstance(identity, list) else [identity]
            added["identity"] = [*keys.get("identity", []), *identities]
        if added.keys() & {"identity", "time"}:
            added["scenarios"] = False
        keys |= added
    dropped, listed = {name for c in changes for name in c.dropped_columns}, keys["features"]
    features = listed if isinstance(listed, dict) else {name: {} for name in listed}
    for name, options in (item for change in changes for item in change.feature_keys.items()):
        keys["features"] = features = features | {name: features[name] | options}
    if dropped & features.keys() and features.keys() - dropped:
        features = {
            name: options | {"withheld": True} if name in dropped else options
            for name, options in features.items()
            if keeps_columns or name not in dropped
        }
        keys["features"] = features if any(features.values()) else list(features)
    return keys


@dataclass
class _Planner:
    """Adds the dataset `data` with its runs, and a dataset and a run for each correction."""

    raw: RawTable
    request: AuditRequest
    draft: Draft
    resources: Resources
    make_frame: FrameFactory
    report_progress: Callable[[str], None]
    config: Keys = field(default_factory=lambda: {"datasets": {}, "runs": {}})
    runs: dict[str, Run] = field(default_factory=dict)

    def _prepare(self, name: str, keys: Keys) -> Dataset:
        config = validate_section(DatasetConfig, keys, "check")
        threads, frame = self.resources.threads, self.make_frame(config, self.raw.types.lists)
        return prepare_dataset(name, self.raw, config, config.files, threads, frame)

    def _make_run(self, name: str, dataset: Dataset, keys: Keys) -> Run:
        config, metadata = validate_section(RunConfig, keys, "check"), dataset.metadata
        if problem := find_run_problem(
            config, bool(metadata.identities), metadata.time is not None
        ):
            raise ConfigError(problem)
        return ComputedRun(name, config, dataset, self.resources)

    def _add_run(self, name: str, dataset: Dataset, keys: Keys) -> None:
        keys = {"dataset": dataset.name} | keys
        run = self._make_run(name, dataset, keys)
        self.report_progress(f"Fitting and scoring the {name} split")
        _ = run.scores
        self.report_progress(f"Looking for leakage in the {name} split")
        _ = run.summary
        self.runs[name], self.config["runs"][name] = run, keys

    def _get_scoring_keys(self, dataset: Dataset) -> Keys:
        """Return the run keys for the user's model and metric, or else for our ensemble."""
        request, target = self.request, dataset.target
        keys: Keys = {"model": request.model}
        if not request.model:
            ensemble = configure_ensemble(dataset.features, target)
            keys["model"] = ensemble.model_dump(exclude_defaults=True)
            keys["sample"] = MAX_ENSEMBLE_ROWS if target.known.sum() > MAX_ENSEMBLE_ROWS else None
        keys["metric"] = request.metric or {0: "r2", 2: "roc_auc"}.get(len(target.classes))
        keys["threshold"] = request.threshold
        return {key: value for key, value in keys.items() if value is not None}

    def _get_given_keys(self) -> Keys | None:
        request = self.request
        if request.fold_columns:
            return {"given": {"folds": request.fold_columns}}
        return {"given": {"files": request.validation_files}} if request.validation_files else None

    def _get_split_keys(self, dataset: Dataset, kind: str, max_folds: int, gap: str | None) -> Keys:
        """Return the run keys for a split of this `kind`, in as many folds as the rows allow."""
        gap = gap if SPLITTERS[kind].time else None
        plan = SplitPlan(kind, max_folds, gap=resolve_gap(gap or "0", dataset.ingested.dated))
        keys = {"split": kind, "folds": limit_fold_count(dataset.metadata, plan).folds}
        return keys | ({"gap": gap} if gap else {})

    def _add_initial_runs(self, dataset: Dataset, scoring_keys: Keys) -> int:
        """Add the shuffled, grouped, declared and given runs. Return their number of folds."""
        request, given_keys = self.request, self._get_given_keys()
        declared_kind = request.split or get_default_split(dataset.metadata)
        self._make_run("declared", dataset, {"split": declared_kind, "gap": request.gap})
        given_count = (
            self._make_run("given", dataset, given_keys).split.plan.folds if given_keys else 0
        )
        max_folds = choose_fold_count(given_count)
        declared_keys = self._get_split_keys(dataset, declared_kind, max_folds, request.gap)
        folds: int = declared_keys["folds"]
        for kind in ("random", "random" if dataset.metadata.coincidental else "grouped"):
            if kind not in self.runs and kind != declared_kind:
                self._add_run(kind, dataset, {"split": kind, "folds": folds} | scoring_keys)
        self._add_run(declared_kind, dataset, declared_keys | scoring_keys)
        if given_keys and request.prediction_columns:
            keys = {key: value for key, value in scoring_keys.items() if key != "sample"}
            keys["model"] = {"column": request.prediction_columns}
            self._add_run("given", dataset, given_keys | keys)
        elif given_keys:
            self._add_run("given", dataset, given_keys | scoring_keys)
        return folds

    def _can_keep_given(self, dataset_keys: Keys) -> bool:
        """Return whether the user's partition keeps every boundary that `dataset_keys` declare."""
        split, declared = self.runs["given"].summary.split, self.config["datasets"]["data"]
        is_unchanged = all(dataset_keys.get(k) == declared.get(k) for k in ("identity", "time"))
        return (
            is_unchanged and split.apart == split.declared and not self.runs["given"].summary.leaks
        )

    def _add_corrected_run(
        self, name: str, changes: list[ConfigChange], scoring_keys: Keys, folds: int
    ) -> None:
        """Add a run with `changes` made, unless it exists already or the rows do not allow it."""
        datasets, models = self.config["datasets"], self.runs["random"].config.models
        keys = _apply_changes(datasets["data"], changes, any(model.file for model in models))
        run_keys = {key: value for change in changes for key, value in change.run_keys.items()}
        if any(
            datasets[run["dataset"]] == keys and run_keys.items() <= run.items()
            for run in self.config["runs"].values()
            if not run_keys or run["dataset"] != "data"
        ):
            return
        try:
            dataset = self._prepare(name, keys)
            kind, gap = get_default_split(dataset.metadata), run_keys.get("gap", self.request.gap)
            kind = (
                "random"
                if kind == "grouped" and not count_duplicates(dataset.metadata.twins)
                else kind
            )
            split_keys = self._get_split_keys(dataset, kind, folds, gap)
            # Where the user's folds only lack a gap, they are kept.
            if run_keys and (given_keys := self._get_given_keys()) and self._can_keep_given(keys):
                split_keys = given_keys | run_keys
            self._add_run(name, dataset, split_keys | scoring_keys)
        except EmptyFeatureError as error:
            dropped = ConfigChange(dropped_columns=(error.feature,))
            if dropped not in changes:
                self._add_corrected_run(name, [*changes, dropped], scoring_keys, folds)
        except SplitError, ModelError, InvalidCellsError:
            return
        else:
            datasets[name] = keys

    @cached_property
    def dataset(self) -> Dataset:
        return self._prepare("data", self.draft.dataset_keys)

    def find_text_groups(self) -> list[str]:
        """Return the text features that are confirmed to identify groups of rows."""
        partitions = self._make_run("random", self.dataset, {}).profile.partitions
        columns = {name for p in partitions if p.kind == "group" for name in p.columns}
        features = self.dataset.config.features.items()
        return [name for name, spec in features if name in columns and spec.kind == "category"]

    def run(self) -> CompletedAudit:
        self.config["datasets"]["data"] = self.draft.dataset_keys
        dataset = self.dataset
        scoring_keys = self._get_scoring_keys(dataset)
        folds = self._add_initial_runs(dataset, scoring_keys)
        result = conclude_audit(self.runs)
        # The default metric depends on the class sizes, which removing synthetic rows changes.
        scoring_keys = {"metric": result.reported_run.scored.metric} | scoring_keys
        for attempt in range(1, MAX_CORRECTIONS + 1):
            if result.honest or result.reported_run.model.obstacle:
                break
            changes = [
                self.runs[alarm.run].review.changes[alarm.finding.check]
                for alarm in result.alarms
                if is_binding(alarm, result.runs) and alarm.finding.remedy_kind
            ]
            name = f"suggested_{attempt}".removesuffix("_1")
            self._add_corrected_run(name, changes, scoring_keys, folds)
            if name not in self.runs:
                break
            result = conclude_audit(self.runs)
        choice = self.draft.choice
        result = replace(result, left_out=choice.left_out, notices=choice.notices)
        return CompletedAudit(result, self.runs, self.config)


def run_audit(
    raw: RawTable,
    request: AuditRequest,
    resources: Resources,
    make_frame: FrameFactory = lambda *_: None,
    report_progress: Callable[[str], None] = lambda _: None,
) -> CompletedAudit:
    """Audit a table in memory.

    Args:
        raw: The rows of `request.files`, followed by those of `request.validation_files`.
        request: The user's arguments. Its file names stand in the config and in findings.
        resources: The threads, the caches, and any live estimators.
        make_frame: Returns the user's own frame for a dataset and its list columns, or None.
        report_progress: Is told what is being done.
    """
    too_empty: list[str] = []
    text_groups: list[str] = []
    while True:
        draft = draft_dataset(raw, request, too_empty)
        for name in text_groups:
            draft.choice.exclude(name, f"identifies groups; {REJECTED}")
        check_model_positions(draft.choice, raw, request, resources.estimators)
        planner = _Planner(raw, request, draft, resources, make_frame, report_progress)
        try:
            return planner.run()
        except ModelError:
            # A model for numbers fails on a text column that the user has not declared as a group.
            if request.features or text_groups:
                raise
            text_groups = planner.find_text_groups()
            if not 0 < len(text_groups) < len(draft.choice.features):
                raise
        except EmptyFeatureError as error:
            if request.features or len(draft.choice.features) < 2 or error.feature in too_empty:
                raise
            too_empty.append(error.feature)
