"""Pairs of folds that differ in one cause of leakage, and have equal training sizes.

Each function returns the control, which keeps the leakage, and then the folds without it. A model
that merely has fewer training rows scores lower too, and the control takes that out of the effect.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splitaudit.audit.cross_validation import CrossValidation
from splitaudit.core.arrays import Floats, Ints, bin_by_quantile, has_shared_group
from splitaudit.model_selection.stratification import assign_stratified_groups
from splitaudit.model_selection.time_splits import mark_gap_rows
from splitaudit.models.evaluation import Fold
from splitaudit.neighbors import Withhold

# One refit withholds at most about this fraction, 1/5, of the training rows.
BLOCK_COUNT = 5
type FoldPair = tuple[list[Fold], list[Fold]]


def withhold_groups(cv: CrossValidation, group_ids: Ints) -> FoldPair:
    """Withhold each validation row's group from training; the control withholds random rows."""
    rng = np.random.default_rng(cv.seed)
    control: list[Fold] = []
    separated: list[Fold] = []
    for fold in cv.folds:
        train_ids, validation_ids = group_ids[fold.train], group_ids[fold.validation]
        if cv.is_nearest:
            shuffled_ids = rng.permutation(train_ids)
            control.append(replace(fold, withhold=Withhold(shuffled_ids, validation_ids)))
            separated.append(replace(fold, withhold=Withhold(train_ids, validation_ids)))
            continue
        related_share = has_shared_group(group_ids, fold.train, fold.validation).mean()
        max_count = len(np.unique(validation_ids)) // 2
        count = max(1, min(int(np.ceil(BLOCK_COUNT * related_share)), max_count))
        strata, shares = cv.metadata.strata[fold.validation], np.full(count, 1 / count)
        block_ids = assign_stratified_groups(validation_ids, strata, shares, cv.seed)
        for block in range(count):
            rows, number = fold.validation[block_ids == block], len(separated)
            is_unrelated = ~has_shared_group(group_ids, fold.train, rows)
            control.append(Fold(number, fold.train[rng.permutation(is_unrelated)], rows))
            separated.append(Fold(number, fold.train[is_unrelated], rows))
    return control, separated


def withhold_later_periods(cv: CrossValidation, time: Floats) -> FoldPair:
    """Predict each fifth of `time` from the earlier fifths; the control uses random rows."""
    rng = np.random.default_rng(cv.seed)
    control: list[Fold] = []
    ordered: list[Fold] = []
    periods = bin_by_quantile(np.where(cv.target.known, time, np.nan), BLOCK_COUNT)
    for fold in cv.folds:
        train_periods = periods[fold.train]
        shuffled_periods = rng.permutation(train_periods)
        for period in range(1, BLOCK_COUNT):
            rows, number = fold.validation[periods[fold.validation] == period], len(ordered)
            control.append(Fold(number, fold.train[shuffled_periods < period], rows, fold.scaler))
            ordered.append(Fold(number, fold.train[train_periods < period], rows, fold.scaler))
    return control, ordered


def withhold_gap(cv: CrossValidation, time: Floats, gap: float) -> FoldPair:
    """Withhold the training rows within `gap` of each validation period, or as many earlier ones.

    The control withholds one earlier period, since scattered rows have neighbors that replace them.
    """
    rng = np.random.default_rng(cv.seed)
    control: list[Fold] = []
    separated: list[Fold] = []
    for fold in cv.folds:
        train = fold.train[np.argsort(-time[fold.train], kind="stable")]
        in_gap = mark_gap_rows(time, train, fold.validation, gap)
        if (count := int(in_gap.sum())) < len(train):
            last_start = len(train) - count
            start = rng.integers(min(count, last_start), last_start + 1)
            control_rows = np.delete(train, slice(start, start + count))
            control.append(Fold(fold.number, np.sort(control_rows), fold.validation))
            separated.append(Fold(fold.number, np.sort(train[~in_gap]), fold.validation))
    return control, separated


def shuffle_folds(folds: Sequence[Fold], seed: int) -> FoldPair:
    """Validate the same rows in shuffled folds with the same training and validation sizes."""
    rng = np.random.default_rng(seed)
    validated = np.concatenate([fold.validation for fold in folds])
    all_rows = np.unique(np.concatenate([validated, *(fold.train for fold in folds)]))
    ends = np.cumsum([len(fold.validation) for fold in folds])[:-1]
    control = []
    for fold, rows in zip(folds, np.split(rng.permutation(validated), ends), strict=True):
        others = rng.permutation(np.setdiff1d(all_rows, rows, assume_unique=True))
        control.append(Fold(fold.number, np.sort(others[: len(fold.train)]), np.sort(rows)))
    return control, list(folds)
