"""Array types and shared grouping operations."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array, csgraph

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
MIN_SAMPLED_GROUPS = 30


def renumber_codes(keys: Ints) -> Ints:
    """Renumber small non-negative keys as 0, 1, 2, ... in their own order."""
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def get_first_occurrence(keys: Ints | Hashes) -> Ints:
    """For each position, the first position that has the same key."""
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(keys))
    distinct, codes = np.unique(keys, return_inverse=True)
    first = np.full(len(distinct), len(keys))
    np.minimum.at(first, codes, np.arange(len(keys)))
    return first[codes]


def find_connected_components(size: int, left: Ints, right: Ints) -> Ints:
    """For each position, the first position that a chain of links reaches from it."""
    links = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(size, size))
    return get_first_occurrence(csgraph.connected_components(links, directed=False)[1])


def is_monotonic(values: Floats) -> bool:
    """Return whether `values` never fall or never rise. NaN does neither."""
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def has_shared_group(keys: Ints, rows: Ints, others: Ints) -> Bools:
    """Which of `rows` have a key that one of `others` has too. A negative key matches nothing."""
    seen = np.zeros(keys.max(initial=0) + 2, dtype=bool)
    seen[keys[others]] = True
    seen[-1] = False
    return seen[keys[rows]]


def fill_missing_groups(keys: Ints) -> Ints:
    """Give each row without a key one that no other row has."""
    return np.where(keys >= 0, keys, keys.max(initial=0) + 1 + np.arange(len(keys)))


def bin_by_quantile(values: Floats, count: int) -> Ints:
    """Return the index of each value's bin among `count` quantile bins; -1 for NaN.

    Equal values share a bin, so there may be fewer.
    """
    known = ~np.isnan(values)
    result = np.full(len(values), -1)
    if known.any():
        ordered = np.sort(values[known])
        edges = ordered[np.arange(1, count) * len(ordered) // count]
        result[known] = renumber_codes(np.searchsorted(edges, values[known], side="right"))
    return result


def sample_rows(rows: Ints, size: int, seed: int) -> Ints:
    """At most `size` of the rows, drawn by the seed and kept in order."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))]


def sample_groups(units: Ints, rows: Ints, size: int, seed: int) -> Bools:
    """Return a mask of at most `size` of `rows`, sampling complete groups of `units`.

    At least MIN_SAMPLED_GROUPS groups are sampled; their rows are then subsampled to `size`.
    """
    if len(rows) > size:
        first = get_first_occurrence(units[rows])
        # A separate random stream: with the split's, the first groups would share one fold.
        rng = np.random.default_rng([seed, 1])
        sampled = rng.permutation(np.flatnonzero(np.bincount(first)))
        group_count = np.searchsorted(np.cumsum(np.bincount(first)[sampled]), size, side="right")
        rows = sample_rows(
            rows[np.isin(first, sampled[: max(group_count, MIN_SAMPLED_GROUPS)])], size, seed + 1
        )
    return np.bincount(rows, minlength=len(units)) > 0


def is_row_counter(numbers: Floats | None) -> bool:
    """Whether `numbers` are distinct and nearly evenly spaced, like a row counter."""
    steps = np.diff(np.sort(numbers[~np.isnan(numbers)])) if numbers is not None else np.empty(0)
    return bool(len(steps) and steps.min() > 0 and steps.mean() < 1.5 * steps.min())
