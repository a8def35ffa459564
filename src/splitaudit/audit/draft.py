"""Draft the dataset keys for a table that has no config: its task and its features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from splitaudit.audit.model_columns import choose_model_features, keep_model_columns
from splitaudit.audit.request import AuditRequest
from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.document import validate_section
from splitaudit.core.target import CLASSIFICATION
from splitaudit.errors import ConfigError, DataError
from splitaudit.io.array_frames import SPARSE_ROWS
from splitaudit.io.feature_choice import FeatureChoice
from splitaudit.io.frames import INDEX
from splitaudit.io.labels import (
    check_classes,
    check_marked_numbers,
    get_declared_task,
    infer_task,
    is_mostly_numeric,
)
from splitaudit.io.names import read_names
from splitaudit.io.read import RawTable
from splitaudit.io.sheet import Layout
from splitaudit.io.typed import make_layout
from splitaudit.metrics.scorers import describe_metric, find_metric_problem


@dataclass(frozen=True)
class Draft:
    """A dataset's `keys` other than its features, and the `choice` of those."""

    keys: dict[str, Any]
    choice: FeatureChoice

    @property
    def dataset_keys(self) -> dict[str, Any]:
        features = self.choice.features
        listed = dict(features) if any(features.values()) else list(features)
        return self.keys | {"features": listed}


def _make_stub(request: AuditRequest) -> DatasetConfig:
    """Validate the request's dataset keys, with a placeholder for features not yet chosen."""
    keys = request.dataset_keys | {"files": request.files, "features": request.features or ["?"]}
    return validate_section(DatasetConfig, keys, "check")


def _get_reserved_columns(request: AuditRequest, stub: DatasetConfig) -> dict[str, str]:
    """Return the role of each column that is no feature. Coordinates can be features too."""
    roles = {
        "ignored": request.ignore,
        "declared time": stub.time.columns if stub.time else [],
        "declared identity": [n for i in stub.identity if i.column or i.pair for n in i.columns],
        "your folds": request.fold_columns,
        "your predictions": request.prediction_columns,
        "sample weights": [stub.sample_weight] if stub.sample_weight else [],
        "groups to score": [stub.by] if stub.by else [],
        "label": [stub.label],
    }
    return {name: role for role, names in roles.items() for name in names}


def make_request_layout(request: AuditRequest) -> Layout:
    """Return how to read the request's tables, and which columns each of them must have."""
    stub = _make_stub(request)
    layout = make_layout(stub, [*_get_reserved_columns(request, stub), *request.features])
    # A validation file may lack the label, and the training files its predictions.
    optional = {Path(name): request.prediction_columns for name in request.files}
    scoring = [name for name in (stub.label, stub.sample_weight, stub.by) if name]
    optional |= {Path(name): scoring for name in request.validation_files}
    return replace(layout, optional=optional)


def _choose_task(raw: RawTable, request: AuditRequest, stub: DatasetConfig) -> str:
    """Return the task that the user names or implies, or else that the label's values suggest."""
    if request.metric and (problem := find_metric_problem(request.metric, stub.task)):
        raise ConfigError(problem)
    stated_task = (
        stub.task
        or (request.metric and describe_metric(request.metric).task)
        or ((stub.positive or request.threshold) and CLASSIFICATION)
        or get_declared_task(raw, stub.label)
    )
    label, file_name = raw.get_text(stub.label), str(raw.paths[0])
    task = stated_task or infer_task(label, stub.decimal)
    if task == CLASSIFICATION:
        labels = read_names(label, stub.label, stub.label_case, "`label_case` (--label-case)")
        check_classes(labels, stub.label, file_name, is_declared=bool(stated_task))
    elif not is_mostly_numeric(label, stub.decimal):
        check_marked_numbers(label, f"{file_name}, column `{stub.label}`")
        raise DataError(
            f"{file_name}, column `{stub.label}` holds text, so it is no label for regression. "
            "Change --task, --metric or --label."
        )
    return task


def draft_dataset(raw: RawTable, request: AuditRequest, too_empty: Sequence[str] = ()) -> Draft:
    """Choose the task and the features of `raw`, which was read with `make_request_layout`.

    The columns `too_empty` have no value in some fold's training rows.
    """
    stub = _make_stub(request)
    reserved = _get_reserved_columns(request, stub) | dict.fromkeys([INDEX, SPARSE_ROWS], "index")
    choice = choose_model_features(raw, reserved, request)
    for name in too_empty:
        choice.exclude(name, "too empty to fit")
    keep_model_columns(choice, raw, request, reserved)
    for name in (stub.label, INDEX, SPARSE_ROWS):
        choice.left_out.pop(name, None)
    if not choice.features:
        reasons = [f"`{name}` ({reason})" for name, reason in choice.left_out.items()]
        raise ConfigError(
            f"No column can be a feature: {', '.join(reasons[:20])}. Name some with --features."
        )
    keys = {"files": request.files + request.validation_files, **request.dataset_keys}
    if request.validation_files:
        keys["validation_files"] = request.validation_files
    if any(piece.null_count == len(piece) for piece in raw.get_pieces(stub.label)[1:]):
        keys["label_optional"] = True
    return Draft(keys | {"task": _choose_task(raw, request, stub)}, choice)
