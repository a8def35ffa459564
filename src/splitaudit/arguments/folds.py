"""The `cv` argument: a splitter, index pairs, a number of folds, or a fold for each row."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import check_cv

from splitaudit.arguments.columns import ColumnResolver, is_sequence
from splitaudit.config.run import get_max_given_folds
from splitaudit.core.arrays import Ints
from splitaudit.core.target import CLASSIFICATION
from splitaudit.errors import ConfigError
from splitaudit.io.cells import cast_to_text
from splitaudit.io.frames import convert_frame
from splitaudit.io.labels import infer_task
from splitaudit.models.model_frame import hash_fold
from splitaudit.models.routing import splits_by_group

ROLE_NAMES = np.array(["", "train", "validation"])


@dataclass(frozen=True)
class UserFolds:
    """The `columns` that hold the user's partition, and the `train_orders` of a ModelFrame."""

    columns: list[str] = field(default_factory=list)
    train_orders: dict[str, Ints] = field(default_factory=dict)


def _list_splits(
    cv: Any, frame: Any, labels: Any, groups: Any, is_classifier: bool
) -> list[tuple[Ints, Ints]]:
    """Return each fold's training and validation row indices, in the splitter's order."""
    labels, row_indices = np.asarray(labels), np.arange(len(labels))
    max_folds = get_max_given_folds(len(labels))
    try:
        splitter = check_cv(cv, labels, classifier=is_classifier)
        takes_groups = not hasattr(splitter, "get_metadata_routing") or splits_by_group(splitter)
        groups = np.asarray(groups) if takes_groups and groups is not None else None
        pairs = list(islice(splitter.split(frame, labels, groups), max_folds + 1))
    except (ValueError, TypeError) as error:
        hint = " Give the groups as `identity`." * ("groups" in str(error))
        raise ConfigError(f"`cv` cannot split the frame: {error}{hint}") from None
    if not 0 < len(pairs) <= max_folds:
        raise ConfigError(
            f"`cv` must give from 1 to {max_folds:,} folds for {len(labels):,} rows. Use a "
            "splitter with fewer folds, such as `KFold`."
        )
    try:
        return [(row_indices[np.asarray(t)], row_indices[np.asarray(v)]) for t, v in pairs]
    except IndexError, ValueError:
        raise ConfigError(
            "`cv` must give pairs of positions in the frame, counted from 0."
        ) from None


def _make_fold_table(splits: list[tuple[Ints, Ints]], row_count: int) -> pd.DataFrame:
    """Return one column of fold indices if the folds partition the rows, else one for each fold."""
    is_train, is_validation = np.zeros((2, len(splits), row_count), dtype=bool)
    for fold, (train, validation) in enumerate(splits):
        is_train[fold, train], is_validation[fold, validation] = True, True
    if (overlaps := (is_train & is_validation).sum(axis=1)).any():
        raise ConfigError(
            f"`cv` has {overlaps.max():,} rows on both sides of fold {overlaps.argmax()}, so its "
            "score measures memory. Keep each row on one side."
        )
    if (is_train != is_validation).all() and is_validation.sum(axis=0).max() == 1:
        folds = np.where(is_validation.any(axis=0), is_validation.argmax(axis=0), -1)
        return pd.DataFrame({"fold": folds})
    names = [f"fold_{fold}" for fold in range(len(splits))] if splits[1:] else ["fold"]
    roles = is_train + is_validation * np.int8(2)
    return pd.DataFrame({name: ROLE_NAMES[row] for name, row in zip(names, roles, strict=True)})


def _is_classification(keys: dict[str, Any], labels: Any) -> bool:
    if task := keys.get("task"):
        return bool(task == CLASSIFICATION)
    return infer_task(cast_to_text(convert_frame(labels).column(0)), None) == CLASSIFICATION


def resolve_folds(cv: Any, resolver: ColumnResolver, frame: Any, keys: dict[str, Any]) -> UserFolds:
    """Append the partition that `cv` describes to the first frame of `resolver`.

    A splitter receives `frame`, and the label and the first identity of the dataset `keys`.
    """
    if isinstance(cv, str):
        return UserFolds([cv])
    if len(resolver.frames) > 1:
        raise ConfigError("Give your partition once: as `cv`, or as `validation`.")
    if is_sequence(cv) and not hasattr(cv, "split"):
        cv = cv if hasattr(cv, "shape") else list(cv)
        if len(cv) and not is_sequence(next(iter(cv))):
            return UserFolds([resolver.resolve_column("cv", cv)])
    user_frame = resolver.frames[0]
    if (labels := user_frame.get_column(keys["label"])) is None:
        # Reading the table reports the missing column.
        return UserFolds()
    names = [name for name in keys.get("identity", []) if isinstance(name, str)]
    groups = user_frame.get_column(names[0]) if names else None
    frame = user_frame.frame if hasattr(type(frame), "collect") else frame
    splits = _list_splits(cv, frame, labels, groups, _is_classification(keys, labels))
    train_orders = {
        hash_fold(np.unique(train), np.unique(validation)): train
        for train, validation in splits
        if (np.diff(train) <= 0).any()
    }
    columns = resolver.add_columns("cv", _make_fold_table(splits, len(labels)), [0])
    return UserFolds(columns, train_orders)
