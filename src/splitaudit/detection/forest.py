"""Extremely randomized trees that are all grown together, one level at a time, in NumPy.

The search for partitions fits many small forests, each tree on its own training rows. With
scikit-learn, the import and the overhead of each call would cost more than the fitting.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import Features
from splitaudit.detection.thresholds import (
    MAX_SPLIT_TRIAL_COUNT,
    MAX_TREE_DEPTH,
    MIN_SPLIT_TRIAL_COUNT,
)


@dataclass(frozen=True)
class Neighbors:
    """One entry for each prediction: `tree` predicts `row` by the label of `neighbor`, a training
    row of the same leaf."""

    tree: Ints
    row: Ints
    neighbor: Ints


@dataclass(frozen=True)
class _Splits:
    """For each node, the column and the closed interval of values that go to its second child."""

    column: Ints
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    def select(self, values: NDArray[np.float32], rows: Ints, nodes: Ints) -> Bools:
        cells = values.take((self.column * values.shape[1]).take(nodes) + rows)
        return np.asarray((cells >= self.low.take(nodes)) & (cells <= self.high.take(nodes)))


def _encode_columns(features: Features) -> NDArray[np.float32]:
    """Return one row for each feature, scaled to [0, 1]. A missing value becomes -1."""
    shifted = features.values - np.fmin.reduce(features.values)
    scaled = shifted / np.fmax(np.fmax.reduce(shifted), np.finfo(float).tiny)
    return np.ascontiguousarray(np.nan_to_num(scaled, nan=-1).T, dtype=np.float32)


def _choose_splits(
    values: NDArray[np.float32],
    is_category: Bools,
    column: Ints,
    rows: Ints,
    sizes: Ints,
    response: Floats,
    rng: np.random.Generator,
) -> _Splits:
    """Return each node's best random split. `rows` are sorted by node, with `sizes` in each.

    `column` has the feature of each trial and node. A split separates two random rows of the node:
    by a threshold between their numbers, or by the level of the first.
    """
    starts, shape = np.cumsum(sizes) - sizes, column.shape
    first = (rng.random(shape) * sizes).astype(np.int64)
    second = (first + 1 + (rng.random(shape) * (sizes - 1)).astype(np.int64)) % sizes
    offset = column * values.shape[1]
    one, other = (values.take(offset + rows.take(starts + index)) for index in (first, second))
    low = np.where(is_category[column], one, one + (other - one) * rng.random(shape, np.float32))
    high = np.where(is_category[column], one, np.float32(np.inf))
    nodes = np.repeat(np.arange(len(sizes)), sizes)
    centered = response - (np.add.reduceat(response, starts) / sizes).take(nodes)
    gains = np.empty(shape)
    for trial, gain in enumerate(gains):
        selected = _Splits(column[trial], low[trial], high[trial]).select(values, rows, nodes)
        count = np.bincount(nodes, selected)
        balance = count * (sizes - count)
        gain[:] = np.where(balance, np.bincount(nodes, centered * selected) ** 2, -1)
        gain /= balance.clip(1)
    best = gains.argmax(axis=0), np.arange(len(sizes))
    return _Splits(column[best], low[best], high[best])


def find_leaf_neighbors(
    features: Features, responses: Floats, training: Bools, validation: Bools, usable: Bools
) -> Neighbors:
    """Grow one tree for each row of the masks, until its leaves are pure.

    Args:
        features: The rows to split.
        responses: For each tree and row, the number whose variance the splits reduce.
        training: For each tree and row, whether the tree is fitted on the row.
        validation: For each tree and row, whether the tree predicts the row.
        usable: For each tree and feature, whether the tree may split on the feature.
    """
    values, rng = _encode_columns(features), np.random.default_rng(0)
    usable_columns, usable_counts = np.argsort(~usable, axis=1, kind="stable"), usable.sum(axis=1)
    trial_count = int(np.clip(len(values) ** 0.5, MIN_SPLIT_TRIAL_COUNT, MAX_SPLIT_TRIAL_COUNT))
    # In a random order, so that the first training row of a leaf is a random one.
    order = rng.permutation(training.shape[1])
    nodes, rows = np.nonzero(training[:, order])
    rows = order[rows]
    response = responses[nodes, rows]
    query_nodes, queries = np.nonzero(validation & training.any(axis=1, keepdims=True))
    trees, results = np.arange(len(training)), []
    for depth in range(MAX_TREE_DEPTH + 1):
        sizes = np.bincount(nodes, minlength=len(trees))
        starts = np.cumsum(sizes) - sizes
        is_mixed = np.bincount(nodes, response != response.take(starts.take(nodes)), len(trees)) > 0
        # A node that no validation row reaches needs no split.
        is_open = is_mixed & (np.bincount(query_nodes, minlength=len(trees)) > 0)
        is_open &= depth < MAX_TREE_DEPTH
        pending, kept = is_open.take(query_nodes), is_open.take(nodes)
        leaves = query_nodes[~pending]
        results.append((trees.take(leaves), queries[~pending], rows.take(starts.take(leaves))))
        if not pending.any():
            break
        renumbered = np.cumsum(is_open) - 1
        queries, query_nodes = queries[pending], renumbered.take(query_nodes[pending])
        rows, response, nodes = rows[kept], response[kept], renumbered.take(nodes[kept])
        sizes, trees = sizes[is_open], trees[is_open]
        draws = rng.random((trial_count, len(trees))) * usable_counts.take(trees)
        column = usable_columns[trees, draws.astype(np.int64)]
        splits = _choose_splits(values, features.category, column, rows, sizes, response, rng)
        selected = splits.select(values, rows, nodes)
        # Where no trial separated the rows, the validation rows follow them into the one child.
        counts = np.bincount(nodes, selected).take(query_nodes)
        follows = splits.select(values, queries, query_nodes) & (counts > 0)
        query_nodes = query_nodes + len(sizes) * (follows | (counts == sizes.take(query_nodes)))
        order = np.concatenate([np.flatnonzero(~selected), np.flatnonzero(selected)])
        nodes = (nodes + len(sizes) * selected).take(order)
        rows, response, trees = rows.take(order), response.take(order), np.tile(trees, 2)
    return Neighbors(*map(np.concatenate, zip(*results, strict=True)))
