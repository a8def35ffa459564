"""The `split` step: give every row its role in every fold."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from splitaudit.audit.dataset import Dataset
from splitaudit.audit.run import Split
from splitaudit.config.duration import resolve_gap
from splitaudit.config.run import Given, RunConfig, get_max_given_folds
from splitaudit.core.arrays import Bools, Ints
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.io.cells import MISSING, cast_to_text, expand_codes, is_in, normalize_text
from splitaudit.io.names import normalize_identifiers
from splitaudit.model_selection.base import FoldRoles, SplitRole
from splitaudit.model_selection.splitters import assign_folds, make_plan

# In a column of folds, these mark the training rows, and rows that are never validated.
TRAINING_MARKERS = ["train", "training", "tr"]
NEVER_VALIDATED_MARKERS = ["", "-1"]


def _factorize_given(dataset: Dataset, name: str) -> tuple[Ints, Column, Column]:
    """Return each cell's code, and the distinct values as spelled and as compared."""
    codes, spellings = factorize_column(cast_to_text(dataset.ingested.get_column(name, "given")))
    return codes, spellings, normalize_identifiers(normalize_text(spellings))


def _read_fold_column(dataset: Dataset, name: str) -> list[FoldRoles]:
    """Each value is one fold's validation rows. If rows are marked `train`, only those train."""
    codes, _, normalized = _factorize_given(dataset, name)
    values = np.array([*normalized.to_pylist(), ""], dtype=object)
    is_training = np.isin(values, TRAINING_MARKERS)
    fold_names = {*values[~is_training]} - {*NEVER_VALIDATED_MARKERS, *MISSING}
    if not 0 < len(fold_names) <= (max_folds := get_max_given_folds(len(codes))):
        raise ConfigError(
            f"`given`: column `{name}` has {len(fold_names):,} values that could be folds. It must "
            f"give each row its fold, of at most {max_folds:,}."
        )
    other_roles = np.where(is_training | ~is_training.any(), SplitRole.TRAIN, SplitRole.NOT_GIVEN)
    return [
        np.where(values == fold_name, SplitRole.VALIDATION, other_roles).astype(np.int8)[codes]
        for fold_name in sorted(fold_names, key=lambda text: (len(text), text))
    ]


def _mark_validation_values(dataset: Dataset, name: str, values: list[str]) -> Bools:
    codes, spellings, normalized = _factorize_given(dataset, name)
    requested = normalize_identifiers(normalize_text(pa.array(values)))
    for value, is_present in zip(values, is_in(requested, normalized.to_pylist()), strict=True):
        if not is_present:
            raise ConfigError(
                f"`given`: no row has `{value}` in column `{name}`. "
                f"{suggest_name(value, normalize_text(spellings[:1000]).to_pylist())}"
            )
    return np.asarray(expand_codes(is_in(normalized, requested.to_pylist()), codes, False))


def _read_given_roles(dataset: Dataset, given: Given, file_names: Collection[str]) -> FoldRoles:
    if given.folds:
        return np.array([roles for n in given.folds for roles in _read_fold_column(dataset, n)])
    if given.column:
        is_validation = _mark_validation_values(dataset, given.column, given.validation)
    else:
        is_validation = dataset.mark_files(file_names)
    return is_validation[None].astype(np.int8)


def split_rows(dataset: Dataset, config: RunConfig, given_file_names: Collection[str]) -> Split:
    """Split `dataset` as `config` says. `given_file_names` are those of `config.given.files`."""
    metadata, is_development = dataset.metadata, dataset.is_development
    if config.given:
        given_roles = _read_given_roles(dataset, config.given, given_file_names)
        metadata = replace(metadata, given=np.where(is_development, given_roles, dataset.sides))
    gap = resolve_gap(config.gap, dataset.ingested.dated)
    kind = "given" if config.given else config.split
    plan = make_plan(metadata, kind, config.folds, config.validation, gap, config.seed)
    return Split(plan, np.where(is_development, assign_folds(metadata, plan), dataset.sides))
