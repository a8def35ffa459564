"""Build the features and labels that an estimator receives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from sklearn.utils.multiclass import type_of_target

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.models.inspection import iterate_components
from splitaudit.models.model_frame import take_rows
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import fit_scaler, get_category_codes, standardize_features

# A named estimator gets indicators for at most this many levels of a category.
MAX_LEVEL_COUNT = 100
# These libraries reject brackets in column names.
BOOSTER_MODULES = ("lightgbm", "xgboost")


def _parse_booleans(texts: Sequence[str]) -> Any:
    """Return a boolean array if `texts` are distinct spellings of true and false, else None."""
    lowered = [text.lower() for text in texts]
    is_boolean = 0 < len(lowered) == len({*lowered} & {"true", "false"})
    return np.array(lowered) == "true" if is_boolean else None


def get_class_labels(classes: Sequence[str]) -> Any:
    """Return `classes` as `pandas.read_csv` types them: booleans, integers or text."""
    if (booleans := _parse_booleans(classes)) is not None:
        return booleans
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes)
    return np.array(classes).astype(np.int64) if are_integers else np.array(classes, dtype=object)


@dataclass(frozen=True)
class Labels:
    """y for every row of the dataset, and the index in `Target.classes` of each label in it."""

    values: Any
    class_indices: dict[Any, int]


def _use_user_labels(user_labels: Any, target: Target) -> Labels | None:
    """Match labels to classes by row. Return None if scikit-learn would reject their type."""
    values: Any = user_labels if isinstance(user_labels, pd.Series) else np.asarray(user_labels)
    if not target.classes:
        return Labels(values, {}) if values.dtype.kind in "biuf" else None
    known_rows = np.flatnonzero(target.known)
    present, first_indices = np.unique(target.strata[known_rows], return_index=True)
    # Rows without a class, and spellings that the dataset merged, take a class's first label.
    source_rows = np.full(len(target.classes), known_rows[0])
    source_rows[present] = known_rows[first_indices]
    labels = take_rows(values, source_rows[target.strata])
    if isinstance(labels, pd.Series):
        labels = labels.set_axis(values.index)
    if labels.dtype == object and not isinstance(np.asarray(labels)[0], str):
        labels = np.array(labels.tolist())
    class_labels = take_rows(labels, source_rows[present])
    if type_of_target(class_labels) not in ("binary", "multiclass"):
        return None
    return Labels(labels, dict(zip(class_labels.tolist(), present.tolist(), strict=True)))


def make_labels(target: Target, user_labels: Any = None) -> Labels:
    """Return the user's own labels if given, and otherwise those that `target` spells."""
    if user_labels is not None and (labels := _use_user_labels(user_labels, target)):
        return labels
    if not target.classes:
        return Labels(target.values, {})
    class_labels = get_class_labels(target.classes)
    indices = {label: index for index, label in enumerate(class_labels.tolist())}
    return Labels(class_labels[target.strata], indices)


def build_matrix(
    preprocessor: Preprocessor, row_indices: Ints, train_count: int, max_indicators: int | None
) -> Floats:
    """Return imputed, scaled numbers and one-hot categories for the rows `row_indices`.

    The first `train_count` of them are the training rows. A category with more training levels
    than `max_indicators` becomes one column of frequency ranks, in which a new level ranks last.
    """
    features = preprocessor.features.take(row_indices)
    fit_indices = np.arange(len(row_indices) if preprocessor.fit_on_all else train_count)
    features = features.select_columns(~np.isnan(features.values[: len(fit_indices)]).all(axis=0))
    scaler = fit_scaler(features.take(fit_indices), preprocessor.standardize)
    blocks = [standardize_features(features, scaler)]
    for codes in get_category_codes(features).T:
        levels, first_indices, counts = np.unique(
            codes[:train_count], return_index=True, return_counts=True
        )
        levels = levels[np.lexsort((first_indices, -counts))]
        if max_indicators is None or len(levels) <= max_indicators:
            blocks.append((codes[:, None] == levels[:MAX_LEVEL_COUNT]).astype(float))
        else:
            # The code of a missing value is -1, which indexes the extra last element.
            ranks = np.full(codes.max() + 2, float(len(levels)))
            ranks[levels] = np.arange(len(levels))
            blocks.append(ranks[codes, None])
    return np.hstack(blocks)


def build_frame(features: Features) -> Any:
    """Return the repaired columns as a pandas frame, neither imputed nor scaled.

    A category has the dtype `category`, or `bool` (`boolean` with missing values) if its levels
    are true and false.
    """
    frame = pd.DataFrame(features.values, columns=list(features.names), copy=True)
    for index, codes in zip(
        np.flatnonzero(features.category), get_category_codes(features).T, strict=True
    ):
        name = features.names[index]
        if (booleans := _parse_booleans(features.levels[name])) is not None:
            values, is_missing = booleans[codes], codes < 0
            frame[name] = pd.arrays.BooleanArray(values, is_missing) if is_missing.any() else values
        else:
            column = pd.Categorical.from_codes(codes, pd.Index(features.levels[name]))
            column = column.remove_unused_categories()
            frame[name] = column.reorder_categories(column.categories.sort_values())
    return frame


def rename_list_elements(features: Any, estimator: Any) -> Any:
    """Rename the columns `name[0]` to `name_0` if `estimator` would reject the brackets."""
    components = list(iterate_components(estimator))
    has_booster = any(type(value).__module__.startswith(BOOSTER_MODULES) for value in components)
    if not has_booster or not isinstance(features, pd.DataFrame):
        return features
    selected = {value for value in components if isinstance(value, str)}
    names = [name for name in features.columns if isinstance(name, str) and name not in selected]
    renamed = {name: re.sub(r"\[(\d+)\]$", r"_\1", name) for name in names}
    return features.rename(
        columns={old: new for old, new in renamed.items() if new not in features}
    )
