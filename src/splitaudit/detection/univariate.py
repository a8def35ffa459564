"""How much of the label a single feature explains."""

import numpy as np

from splitaudit.core.arrays import (
    Bools,
    Floats,
    Ints,
    bin_by_quantile,
    get_first_occurrence,
    renumber_codes,
)
from splitaudit.core.target import Target

# These bound the cost on tables with many values, features or classes.
MAX_BIN_COUNT, MAX_SCORED_FEATURES, MAX_CLASS_COUNT = 64, 60, 20


def _rank_values(values: Floats) -> Floats:
    """Return midranks scaled to the range from 0 to 1."""
    ordered = np.sort(values)
    rank_sums = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.asarray(rank_sums / (2 * len(values)))


def make_outcomes(target: Target, rows: Ints) -> Floats:
    """Return outcomes × rows: the numeric label, or an indicator of each common class."""
    if not target.classes:
        return np.array([target.values[rows]])
    labels = renumber_codes(target.strata[rows])
    common = np.argsort(-np.bincount(labels), kind="stable")[:MAX_CLASS_COUNT]
    return np.asarray(labels == common[: 1 if len(common) == 2 else None, None], dtype=float)


def _predict_out_of_fold(
    values: Floats, is_category: bool, outcomes: Floats, group_ids: Ints
) -> Floats:
    """Predict each row's outcomes from its bin of `values`, in the other half of the groups."""
    bin_count = int(np.clip(len(values) // 10, 4, MAX_BIN_COUNT))
    bins = np.unique(values, return_inverse=True)[1]
    if not is_category and bins.max() >= bin_count:
        bins = bin_by_quantile(values, bin_count) + 1
    # The halves alternate along the feature, so that each covers its whole range.
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    half = np.empty(len(values), dtype=np.int64)
    half[order] = renumber_codes(get_first_occurrence(group_ids[order])) % 2
    cells, other_cells, cell_count = 2 * bins + half, 2 * bins + 1 - half, 2 * bins.max() + 2
    counts = np.bincount(cells, minlength=cell_count)[other_cells]
    sums = np.array([np.bincount(cells, outcome, cell_count)[other_cells] for outcome in outcomes])
    means = outcomes.mean(axis=1, keepdims=True)
    return np.asarray(np.where(counts > 0, sums / counts.clip(1), means))


def _compute_gini(scores: Floats, outcome: Floats) -> float:
    """Return twice the ROC AUC minus one."""
    ranks = _rank_values(scores)
    return float(2 * (ranks[outcome > 0].mean() - ranks[outcome == 0].mean()))


def compute_univariate_score(
    values: Floats, is_category: bool, outcomes: Floats, is_regression: bool, group_ids: Ints
) -> float:
    """Return the share of the label that `values` explain: R², or the squared Gini coefficient.

    It is the better of two models: bins of the feature, with missing values as one bin, and its
    plain order. Rows with the same `group_ids` never predict each other.
    """
    predicted = _predict_out_of_fold(values, is_category, outcomes, group_ids)
    ordered = np.nan_to_num(values, nan=-np.inf)
    if is_regression:
        binned = 1 - ((predicted - outcomes) ** 2).mean() / outcomes.var()
        ranks = _rank_values(ordered), _rank_values(outcomes[0])
        monotone = 0 if is_category or not np.ptp(ranks[0]) else np.corrcoef(*ranks)[0, 1] ** 2
        return float(max(binned, monotone))
    coefficients = [
        max(_compute_gini(scores, y), 0 if is_category else abs(_compute_gini(ordered, y)))
        for scores, y in zip(predicted, outcomes, strict=True)
    ]
    return float(np.mean(np.square(coefficients)))


def select_correlated_features(columns: Floats, is_category: Bools, outcomes: Floats) -> Ints:
    """Return the indices of the categories, and of the `columns` most correlated with the label."""
    if len(columns) <= MAX_SCORED_FEATURES:
        return np.arange(len(columns))
    centred = outcomes - outcomes.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    correlations = np.zeros(len(columns))
    for values in (np.nan_to_num(columns), np.isnan(columns).astype(float)):
        values = values - values.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(values, axis=1).clip(1e-300)
        correlations = np.maximum(correlations, np.abs(values @ centred.T).max(axis=1) / norms)
    strongest = np.argsort(-correlations, kind="stable")[:MAX_SCORED_FEATURES]
    return np.union1d(strongest, np.flatnonzero(is_category))
