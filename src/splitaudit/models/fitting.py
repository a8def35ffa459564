"""Fit an estimator on one fold, and validate what it predicts."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from joblib import parallel_config

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError
from splitaudit.models.evaluation import FoldPredictions
from splitaudit.models.inputs import rename_list_elements
from splitaudit.models.inspection import find_search, get_estimator_task, get_final_estimator
from splitaudit.models.isolation import preserve_warning_filters
from splitaudit.models.model_frame import take_rows
from splitaudit.models.routing import make_fit_arguments, preprocess_all_rows


@dataclass(frozen=True)
class FoldData:
    """The inputs of one fit. `features` has the training rows first, then the validation rows.

    `labels` and `groups` cover the validation rows only if `fit_on_all`; `target` and `weights`
    never do. `class_indices` maps each label to its index in `target.classes`.
    """

    features: Any
    labels: Any
    class_indices: dict[Any, int]
    target: Target
    groups: Any
    weights: Floats | None
    fit_on_all: bool
    thread_count: int

    @property
    def train_count(self) -> int:
        return len(self.target.values)


def _encode_labels(labels: Any, class_indices: dict[Any, int]) -> Ints:
    distinct, inverse = np.unique(np.ravel(labels), return_inverse=True)
    if unknown := [label for label in distinct.tolist() if label not in class_indices]:
        raise ConfigError(
            f"it predicted {unknown[0]!r}, which is no class. Use a classifier, or set "
            "`task: regression`"
        )
    return np.array([class_indices[label] for label in distinct.tolist()])[inverse]


def _predict_scores(estimator: Any, method: str, features: Any, data: FoldData) -> Floats | None:
    """Return the output of `method` with a column for each class, or None if there is none."""
    if not hasattr(estimator, method):
        return None
    is_probability = method == "predict_proba"
    values = np.asarray(getattr(estimator, method)(features), dtype=np.float64)
    if values.ndim == 1 or values.shape[1] == 1:
        values = np.column_stack([is_probability - values, values])
    # Without `classes_`, scikit-learn's convention is the sorted training labels.
    labels = estimator.classes_ if hasattr(estimator, "classes_") else np.unique(data.labels)
    if values.shape[1] != len(labels):
        return None
    if not np.isfinite(values).all():
        if not is_probability and hasattr(estimator, "predict_proba"):
            return None
        raise ConfigError(
            f"its `{method}` returned NaN or infinity for {(~np.isfinite(values)).any(1).sum():,} "
            f"of {len(values):,} rows. Look for constant or missing values in the features"
        )
    # A class that is absent from the training rows gets the lowest score.
    shape = len(values), len(data.target.classes)
    scores = np.full(shape, 0.0 if is_probability else values.min() - 1)
    scores[:, _encode_labels(labels, data.class_indices)] = values
    return scores


def _predict_classes(estimator: Any, features: Any, data: FoldData) -> FoldPredictions:
    predicted = _encode_labels(estimator.predict(features), data.class_indices).astype(float)
    if not data.target.has_class_scores:
        return FoldPredictions(predicted)
    final_estimator = get_final_estimator(estimator)
    if getattr(final_estimator, "decision_function_shape", None) == "ovo":
        # One-against-one values have a column for each pair of classes. The fit is the same.
        final_estimator.decision_function_shape = "ovr"
    probabilities = _predict_scores(estimator, "predict_proba", features, data)
    decision = _predict_scores(estimator, "decision_function", features, data)
    if probabilities is None:
        return FoldPredictions(predicted, decision, decision is None)
    return FoldPredictions(predicted, probabilities, decision=decision)


def _predict_numbers(estimator: Any, features: Any) -> FoldPredictions:
    predicted = np.asarray(estimator.predict(features), dtype=np.float64).ravel()
    if not np.isfinite(predicted).all():
        raise ConfigError("it predicted an empty or infinite number")
    return FoldPredictions(predicted)


def fit_and_predict(estimator: Any, data: FoldData) -> FoldPredictions:
    """Fit the unfitted `estimator` on the training rows of `data`, and predict the other rows."""
    target, features = data.target, rename_list_elements(data.features, estimator)
    if (task := get_estimator_task(estimator)) not in (None, target.task):
        raise ConfigError(f"it is for {task}, and the task is {target.task}. Change it, or `task`")
    validation_count = features.shape[0] - data.train_count
    if target.classes and not np.ptp(target.values):
        # Most classifiers reject a single training class, though the prediction is obvious.
        predicted = np.full(validation_count, target.values[0])
        one_hot = predicted[:, None] == np.arange(len(target.classes))
        return FoldPredictions(
            predicted, one_hot.astype(float) if target.has_class_scores else None
        )
    if data.fit_on_all:
        features = preprocess_all_rows(estimator, features, data.labels, data.groups)
    train, validation = slice(0, data.train_count), slice(data.train_count, features.shape[0])
    groups = None if data.groups is None else data.groups[train]
    arguments = make_fit_arguments(estimator, groups, data.weights)
    # Only the fit is threaded: a threaded forest sums its predictions in a varying order.
    is_threaded = data.thread_count > 1
    with (
        preserve_warning_filters(),
        parallel_config("threading", n_jobs=data.thread_count) if is_threaded else nullcontext(),
    ):
        estimator.fit(take_rows(features, train), take_rows(data.labels, train), **arguments)
    features = take_rows(features, validation)
    predictions = (
        _predict_classes(estimator, features, data)
        if target.classes
        else _predict_numbers(estimator, features)
    )
    if len(predictions.value) != validation_count:
        raise ConfigError(
            f"it returned {len(predictions.value):,} predictions for {validation_count:,} rows"
        )
    if (best_score := getattr(find_search(estimator), "best_score_", None)) is None:
        return predictions
    return replace(predictions, search_score=np.full(validation_count, float(best_score)))
