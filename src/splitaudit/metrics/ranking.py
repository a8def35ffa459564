"""ROC AUC and average precision, each with its influence function."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, renumber_codes
from splitaudit.core.target import MAX_SCORED_CLASS_COUNT, Target
from splitaudit.metrics.sample import MetricValue, Sample, group_indices, make_sample
from splitaudit.models.evaluation import Predictions

type RankStatistic = Callable[[Floats | Bools, Bools, Floats], MetricValue]


def _count_by_rank(
    scores: Floats | Bools, is_positive: Bools, weights: Floats
) -> tuple[Ints, Floats, Floats]:
    """Return each score's dense rank, and the positive and the negative weight at each rank."""
    is_highest = scores == scores.max()
    # The scores of 1-NN and of the baseline have at most two values, and need no sort.
    if (is_highest | (scores == scores.min())).all():
        ranks = renumber_codes(is_highest.astype(np.int64))
    else:
        ranks = np.unique_inverse(scores)[1]
    totals = np.bincount(2 * ranks + is_positive, weights, 2 * ranks.max() + 2).astype(float)
    return ranks, totals[1::2], totals[::2]


def compute_auc(scores: Floats | Bools, is_positive: Bools, weights: Floats) -> MetricValue:
    ranks, positives, negatives = _count_by_rank(scores, is_positive, weights)
    positive_total, negative_total = positives.sum(), negatives.sum()
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negative_total
    positives_above = 1 - (np.cumsum(positives) - positives / 2) / positive_total
    value = float((negatives_below * positives).sum() / positive_total)
    gradient = np.where(
        is_positive,
        ((negatives_below - value) / positive_total)[ranks],
        ((positives_above - value) / negative_total)[ranks],
    )
    return MetricValue(value, gradient * weights)


def compute_average_precision(
    scores: Floats | Bools, is_positive: Bools, weights: Floats
) -> MetricValue:
    ranks, positives, negatives = _count_by_rank(scores, is_positive, weights)
    hits, selected = (np.cumsum(w[::-1])[::-1] for w in (positives, positives + negatives))
    precision = hits / selected
    value = float((precision * positives).sum() / positives.sum())
    decrease = np.cumsum(positives * precision / selected)
    increase = precision - value + np.cumsum(positives / selected)
    gradient = (is_positive * increase[ranks] - decrease[ranks]) / positives.sum()
    return MetricValue(value, gradient * weights)


def _average_ranked(
    statistic: RankStatistic, classes: list[int], target: Target, predictions: Predictions
) -> MetricValue | None:
    """Return the mean over folds of the mean over `classes`, each against the rest.

    Each fold has its own model, so scores are comparable within a fold only. Leave-one-out has
    nothing to rank there, and its models barely differ, so its rows are pooled.
    """
    sample = make_sample(target, predictions)
    folds = group_indices(predictions.fold * (not predictions.is_leave_one_out))
    terms, influence = [], np.zeros(len(predictions.row))
    for indices in folds:
        fold = sample.take(indices)
        sizes = np.bincount(fold.true_classes, minlength=fold.class_count)
        present = [c for c in classes if 0 < sizes[c] < len(indices)]
        for c in present:
            term = statistic(fold.get_scores(c), is_positive := fold.y_true == c, fold.weights)
            influence[indices] += term.influence / len(present)
            minority = indices[is_positive == (2 * sizes[c] <= len(indices))]
            terms.append((c, 1 / len(present), term.value, minority))
    if not terms:
        return None
    term_classes, weights, values = map(np.array, list(zip(*terms, strict=True))[:3])
    # A fold with one unit of a class shows no variance within itself. Its deviation from the
    # class's mean is therefore added to the influence of its minority rows.
    class_means = (
        np.bincount(term_classes, weights * values)[term_classes]
        / np.bincount(term_classes, weights)[term_classes]
    )
    for (_, weight, value, minority), mean in zip(terms, class_means, strict=True):
        influence[minority] += weight * (value - mean) / len(minority)
    total = weights.sum()
    return MetricValue(
        float(weights @ values / total), influence / total, None, len(folds) - round(total)
    )


def measure_roc_auc(target: Target, predictions: Predictions) -> MetricValue | None:
    class_count = len(target.classes)
    classes = [target.positive] if class_count == 2 else list(range(class_count))
    return (
        _average_ranked(compute_auc, classes, target, predictions)
        if target.has_class_scores
        else None
    )


def measure_average_precision(target: Target, predictions: Predictions) -> MetricValue | None:
    if not target.has_class_scores or target.positive < 0:
        return None
    return _average_ranked(compute_average_precision, [target.positive], target, predictions)


def compute_multiclass_auc(sample: Sample, multi_class: str, average: str) -> MetricValue | None:
    """Return `roc_auc_score` with these arguments, over the classes that occur in `sample`."""
    totals = np.bincount(sample.true_classes, sample.weights)
    classes = np.flatnonzero(totals).tolist()
    if len(classes) < 2 or sample.class_count > MAX_SCORED_CLASS_COUNT:
        return None
    members = dict(zip(classes, group_indices(sample.true_classes), strict=True))
    comparisons = permutations(classes, 2) if multi_class == "ovo" else zip(classes, strict=True)
    influence, weighted_sums, shares = np.zeros(len(sample.y_true)), np.zeros(len(totals)), 0.0
    value, term_counts = 0.0, np.zeros(len(totals))
    for compared in map(list, comparisons):
        indices = np.concatenate([members[c] for c in (compared if compared[1:] else classes)])
        scores, is_positive = sample.get_scores(compared[0]), sample.y_true[indices] == compared[0]
        term = compute_auc(scores[indices], is_positive, sample.weights[indices])
        share = float(totals[compared].sum()) if average == "weighted" else 1.0
        influence[indices] += share * term.influence
        weighted_sums[compared] += term.value
        term_counts[compared] += 1
        value, shares = value + share * term.value, shares + share
    value /= shares
    if average == "weighted":
        influence += (weighted_sums - value * term_counts)[sample.true_classes] * sample.weights
    return MetricValue(value, influence / shares)
