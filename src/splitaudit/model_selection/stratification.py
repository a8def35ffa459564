"""Stratified assignment of groups to folds."""

import numpy as np

from splitaudit.core.arrays import Floats, Ints, renumber_codes
from splitaudit.model_selection.class_coverage import ensure_class_coverage

GREEDY_GROUP_COUNT = 200
GOLDEN = (5**0.5 - 1) / 2


def _downcast_codes(keys: Ints) -> Ints:
    """Return `keys` in the smallest dtype, for which numpy's stable sort is a radix sort."""
    return keys.astype(np.min_scalar_type(keys.max(initial=0)))


def _assign_greedily(counts: Floats, target: Floats) -> tuple[Ints, Floats]:
    """Assign each group to the fold that is furthest below `target` in that group's classes."""
    assigned, fold_ids = np.zeros_like(target), np.empty(len(counts), dtype=np.int64)
    for index, group in enumerate(counts):
        size, fold_sizes = group.sum(), assigned.sum(axis=1)
        cost = (assigned + group / 2) / target @ group / size + (
            fold_sizes + size / 2
        ) / target.sum(axis=1) / 2
        if len(counts) - index <= (fold_sizes == 0).sum():
            cost[fold_sizes > 0] = np.inf
        fold_ids[index] = cost.argmin()
        assigned[fold_ids[index]] += group
    return fold_ids, assigned


def _assign_in_bulk(sizes: Ints, classes: Ints, deficit: Floats, start: float) -> Ints:
    """Partition each class's groups among the folds in proportion to `deficit`."""
    order = np.argsort(_downcast_codes(classes), kind="stable")
    sizes, classes = sizes[order], classes[order]
    totals = np.bincount(classes, sizes, deficit.shape[1])
    before = np.cumsum(sizes) - sizes - (np.cumsum(totals) - totals)[classes]
    # Each class rounds at its own phase, or many small classes would all round the same way.
    phase = (start + GOLDEN * np.arange(len(totals))) % 1
    position = (before + sizes * phase[classes]) / totals[classes]
    fold_ids = np.zeros(len(sizes), dtype=np.int64)
    for cut in (np.cumsum(deficit, axis=0) / deficit.sum(axis=0))[:-1]:
        fold_ids += position >= cut[classes]
    fold_ids[order] = fold_ids.copy()
    return fold_ids


def assign_stratified_groups(groups: Ints, labels: Ints, shares: Floats, seed: int) -> Ints:
    """Return each row's fold. `shares` count rows; no fold is empty if there are enough groups.

    Every fold gets every class, wherever whole groups allow it.
    """
    rng = np.random.default_rng(seed)
    groups, labels = renumber_codes(groups), renumber_codes(labels)
    sizes = np.bincount(groups)
    target = np.outer(shares, np.bincount(labels))
    # Large groups go first, as they are the hardest to assign; the jitter lets seeds differ.
    order = rng.permutation(len(sizes))
    priority = sizes[order] * rng.uniform(0.5, 1.5, len(sizes))
    large = np.argpartition(-priority, min(GREEDY_GROUP_COUNT, len(sizes)) - 1)[:GREEDY_GROUP_COUNT]
    first, rest = order[large[np.argsort(-priority[large])]], np.delete(order, large)

    slot = np.full(len(sizes), -1, dtype=np.int16)
    slot[first] = np.arange(len(first))
    rows = np.flatnonzero(slot[groups] >= 0)
    counts = np.zeros((len(first), target.shape[1]))
    np.add.at(counts, (slot[groups[rows]], labels[rows]), 1)
    fold_ids = np.empty(len(sizes), dtype=np.int64)
    fold_ids[first], assigned = _assign_greedily(counts, target)

    classes = np.zeros(len(sizes), dtype=np.int64)
    np.maximum.at(classes, groups, labels)
    deficit = np.maximum(target - assigned, 1e-9 * target)
    fold_ids[rest] = _assign_in_bulk(sizes[rest], classes[rest], deficit, rng.random())
    return ensure_class_coverage(fold_ids, groups, labels, shares, order)[groups]
