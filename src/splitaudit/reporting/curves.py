"""Aggregate predictions and splits into the few points that a figure can show."""

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows
from splitaudit.core.target import Target
from splitaudit.model_selection.base import FoldRoles, SplitRole
from splitaudit.models.evaluation import Predictions

FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)
MAX_CALIBRATION_BIN_COUNT, MIN_CALIBRATION_BIN_SIZE = 10, 20
BAR_COUNT = 40


def sample_predictions(predictions: Predictions, max_count: int) -> Predictions:
    """Return a seeded sample of at most `max_count` predictions."""
    is_sampled = np.zeros(len(predictions.row), dtype=bool)
    is_sampled[sample_rows(np.arange(len(is_sampled)), max_count, 0)] = True
    return predictions.filter(is_sampled)


def _compute_true_positive_rates(scores: Floats, is_positive: Bools) -> Floats:
    """Return the rate at each of FALSE_POSITIVE_RATES. Tied scores form one sloping step."""
    ranks = np.unique_inverse(-scores)[1]
    false, true = (
        np.cumsum([0, *np.bincount(ranks, mask)]) for mask in (~is_positive, is_positive)
    )
    return np.asarray(np.interp(FALSE_POSITIVE_RATES, false / false[-1], true / true[-1]))


def compute_roc_curves(target: Target, predictions: Predictions) -> list[Floats]:
    """Return each fold's ROC curve, averaged over the classes one-vs-rest, as ROC AUC is.

    Each fold has its own model, so one curve of all folds' scores would mislead.
    """
    y_true, scores, curves = target.strata[predictions.row], predictions.outputs.scores, []
    assert scores is not None
    classes = [target.positive] if len(target.classes) == 2 else range(len(target.classes))
    for fold in np.unique(predictions.fold):
        indices = np.flatnonzero(predictions.fold == fold)
        class_sizes = np.bincount(y_true[indices], minlength=len(target.classes))
        rates = [
            _compute_true_positive_rates(scores[indices, code], y_true[indices] == code)
            for code in classes
            if 0 < class_sizes[code] < len(indices)
        ]
        if rates:
            points = np.column_stack([FALSE_POSITIVE_RATES, np.mean(rates, axis=0)])
            curves.append(np.vstack([[0, 0], points]))
    return curves


def compute_calibration_curve(target: Target, predictions: Predictions) -> Floats:
    """Return the mean probability and the observed frequency in bins of about equal size.

    The probability is the positive class's or, with more than two classes, the highest one.
    """
    y_true, scores = target.strata[predictions.row], predictions.outputs.scores
    assert scores is not None
    is_binary = len(target.classes) == 2
    codes = np.full(len(y_true), target.positive) if is_binary else scores.argmax(axis=1)
    probabilities = scores[np.arange(len(y_true)), codes]
    bin_count = int(np.clip(len(y_true) // MIN_CALIBRATION_BIN_SIZE, 2, MAX_CALIBRATION_BIN_COUNT))
    edges = np.quantile(probabilities, np.arange(1, bin_count) / bin_count)
    bins = np.unique_inverse(np.searchsorted(edges, probabilities))[1]
    sums = np.column_stack([np.bincount(bins, probabilities), np.bincount(bins, y_true == codes)])
    return np.asarray(sums / np.bincount(bins)[:, None], dtype=float)


def assign_bars_by_group(group_ids: Ints) -> Ints:
    """Return each row's bar, or -1. Groups of several rows are preferred: only they can leak."""
    sizes = np.bincount(group_ids + 1)[1:]
    sampled_groups = sample_rows(np.flatnonzero(sizes >= min(2, int(sizes.max()))), BAR_COUNT, 0)
    bars = np.full(len(sizes) + 1, -1)
    bars[sampled_groups] = np.arange(len(sampled_groups))
    return bars[group_ids]


def assign_bars_by_order(values: Floats) -> Ints:
    """Return each row's quantile bin of `values`, or -1 for NaN. Equal values share a bin."""
    is_known = ~np.isnan(values)
    sample = values[sample_rows(np.flatnonzero(is_known), 100 * BAR_COUNT, 0)]
    edges = np.quantile(sample, np.arange(1, BAR_COUNT) / BAR_COUNT)
    return np.where(is_known, np.searchsorted(edges, values), -1)


def count_roles_by_bar(bars: Ints, roles: FoldRoles) -> Ints:
    """Return the counts of training, validation and unused rows in each bar that has rows."""
    segments = np.where(roles == SplitRole.UNSCORED, SplitRole.VALIDATION, np.minimum(roles, 2))
    cells = (3 * bars + segments)[bars >= 0]
    counts = np.bincount(cells, minlength=3 * BAR_COUNT).reshape(-1, 3)
    return counts[counts.any(axis=1)]
