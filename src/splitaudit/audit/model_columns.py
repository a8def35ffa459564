"""Decide which columns reach user code, beyond the features that the checks can use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitaudit.audit.request import AuditRequest
from splitaudit.config.document import validate_section
from splitaudit.config.run import ModelConfig, RunConfig
from splitaudit.core.arrays import sample_rows
from splitaudit.core.target import Target, make_class_target
from splitaudit.core.text import factorize_column
from splitaudit.detection.univariate import MAX_CLASS_COUNT, compute_univariate_score, make_outcomes
from splitaudit.errors import DataError
from splitaudit.io.cells import is_blank
from splitaudit.io.feature_choice import SAMPLE_SIZE, FeatureChoice, choose_features
from splitaudit.io.numbers import parse_plain_numbers
from splitaudit.io.read import RawTable
from splitaudit.models.estimators import Estimator
from splitaudit.models.factory import make_learner

# Nobody counts the columns with these roles when they number a model's input.
UNCOUNTED_ROLES = {"ignored", "index", "your folds", "your predictions"}
REJECTED = "the model could not be fitted with it"
# An excluded column is checked from this univariate score: a ROC AUC of 0.72, or an R² of 0.2.
MIN_PREDICTIVE_SCORE = 0.2
# A column with more missing values may have none to train on in some fold.
MAX_MISSING_FRACTION = 0.5


def _list_code_models(request: AuditRequest) -> list[ModelConfig]:
    config = validate_section(RunConfig, {"model": request.model}, "check")
    return [model for model in config.models if model.file]


def _is_parsable(raw: RawTable, name: str) -> bool:
    try:
        choose_features(raw, {}, [name])
    except DataError:
        return False
    return True


def choose_model_features(
    raw: RawTable, reserved: dict[str, str], request: AuditRequest
) -> FeatureChoice:
    """Call `choose_features`. A frame's column that only user code has to parse is no error."""
    try:
        return choose_features(raw, reserved, request.features)
    except DataError:
        if request.features or not request.frame_columns or not _list_code_models(request):
            raise
    unparsable = [name for name in request.frame_columns if not _is_parsable(raw, name)]
    return choose_features(raw, dict.fromkeys(unparsable, "not plain numbers") | reserved, [])


def _keep_constants(choice: FeatureChoice, raw: RawTable) -> None:
    if constants := [name for name, reason in choice.left_out.items() if reason == "constant"]:
        choice.features |= choose_features(raw, {}, constants).features


def _predicts_label(raw: RawTable, name: str, request: AuditRequest) -> bool:
    """Whether the column `name` is numeric and explains some of the label.

    Such a column must be an ordinary feature, so that the check for target leakage sees it. Other
    identifiers stay raw, since as features they would hide duplicate rows.
    """
    if (values := parse_plain_numbers(raw.get_text(name))) is None:
        return False
    label = raw.get_text(request.dataset_keys["label"])
    codes, classes = factorize_column(label)
    numbers = parse_plain_numbers(label) if len(classes) > MAX_CLASS_COUNT else None
    target = make_class_target(codes, classes.to_pylist()) if numbers is None else Target(numbers)
    rows = sample_rows(np.flatnonzero(target.known & ~is_blank(label)), SAMPLE_SIZE, 0)
    if np.isnan(values[rows]).mean() > MAX_MISSING_FRACTION or not np.ptp(target.values[rows]):
        return False
    outcomes = make_outcomes(target, rows)
    score = compute_univariate_score(values[rows], False, outcomes, not target.classes, rows)
    return score >= MIN_PREDICTIVE_SCORE


def _keep_frame_columns(
    choice: FeatureChoice, raw: RawTable, request: AuditRequest, reserved: Mapping[str, str]
) -> None:
    parents = {name: parent for parent, names in raw.types.lists.items() for name in names}
    columns, rejected = set(request.frame_columns or ()), set(request.rejected_columns)
    for name in raw.pieces:
        parent = parents.get(name, name)
        if name in reserved or parent in reserved:
            continue
        if parent not in columns:
            choice.exclude(name, "index")
        elif name in choice.left_out and name in rejected:
            choice.left_out[name] += f"; {REJECTED}"
        elif choice.left_out.get(name) == "constant":
            choice.features[name] = {"kind": "raw"}
        elif name in choice.left_out and _predicts_label(raw, name, request):
            choice.features[name] = {}
        elif name in choice.left_out:
            choice.features[name] = {"kind": "raw"}
            reason = choice.left_out[name]
            choice.notices[name] = f"reaches the model, but is no feature of the checks ({reason})"


def keep_model_columns(
    choice: FeatureChoice, raw: RawTable, request: AuditRequest, reserved: Mapping[str, str]
) -> None:
    """Add to `choice` the excluded columns that user code receives all the same.

    From a frame that is every column not in `reserved`, as a raw feature. From a file it is the
    constant columns.
    """
    if request.features or not _list_code_models(request):
        return
    if request.frame_columns is None:
        _keep_constants(choice, raw)
    else:
        _keep_frame_columns(choice, raw, request, reserved)
    choice.features = {
        name: choice.features[name] for name in raw.pieces if name in choice.features
    }
    choice.left_out = {n: why for n, why in choice.left_out.items() if n not in choice.features}


def check_model_positions(
    choice: FeatureChoice, raw: RawTable, request: AuditRequest, estimators: Mapping[str, Any]
) -> None:
    """Raise ConfigError if a column that `choice` leaves out shifts those that a model selects."""
    omitted = {name: why for name, why in choice.left_out.items() if why not in UNCOUNTED_ROLES}
    columns = [name for name in raw.pieces if name in choice.features or name in omitted]
    if request.features or omitted.keys().isdisjoint(columns[: len(choice.features)]):
        return
    for model in _list_code_models(request):
        live, no_groups = estimators.get(model.title), np.empty(0, dtype=np.int64)
        learner = make_learner(model, seed=0, groups=no_groups, cache=None, live=live)
        assert isinstance(learner, Estimator)
        learner.check_positions(columns, omitted)
