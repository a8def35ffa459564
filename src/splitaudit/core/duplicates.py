"""Twins: rows whose measurements are identical. Labels play no part."""

import numpy as np

from splitaudit.core.arrays import (
    Bools,
    Floats,
    Hashes,
    Ints,
    find_connected_components,
    get_first_occurrence,
)

MAX_COMPLETIONS = 3
ABOUT_AS_COMMON = 0.7
CELLS_IN_CACHE = 1 << 15


def mix_bits(bits: Hashes) -> Hashes:
    """SplitMix64's finalizer. Seal records store its results, so it may never change."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _hash_cells(values: Floats, columns: Ints) -> Hashes:
    # Adding zero turns -0.0 into 0.0, and fmin turns every kind of NaN into infinity.
    bits = np.fmin(values + 0.0, np.inf).view(np.uint64)
    return mix_bits(bits + mix_bits(columns.astype(np.uint64) + np.uint64(1)))


def hash_rows(values: Floats, salt: int = 0) -> Hashes:
    """A sum of one term for each cell, so that a cell can be taken out again."""
    columns = np.arange(values.shape[1]) + salt
    step = max(1, CELLS_IN_CACHE // values.shape[1])
    hashes = np.empty(len(values), dtype=np.uint64)
    for start in range(0, len(values), step):
        hashes[start : start + step] = np.einsum(
            "ij->i", _hash_cells(values[start:][:step], columns)
        )
    return hashes


def _are_equal(left: Floats, right: Floats) -> Bools:
    return np.asarray((left == right) | (np.isnan(left) & np.isnan(right)))


def find_exact_duplicates(values: Floats, salt: int = 0) -> Ints:
    """For each row, the first row that equals it in every cell, empty matching empty."""
    first = get_first_occurrence(hash_rows(values, salt))
    later = np.flatnonzero(first != np.arange(len(first)))
    collided = later[~_are_equal(values[later], values[first[later]]).all(axis=1)]
    if len(collided):
        first[collided] = collided[find_exact_duplicates(values[collided], salt + 1)]
    return first


def find_duplicate_groups(values: Floats) -> Ints:
    """For each row, the first row of its twin group.

    A row with one empty cell also joins the few complete measurements that it could be.
    """
    first = find_exact_duplicates(values)
    empty = np.isnan(values)
    if not empty.any():
        return first
    gaps = np.where(first == np.arange(len(first)), empty.sum(axis=1), -1)
    complete, partial = np.flatnonzero(gaps == 0), np.flatnonzero(gaps == 1)
    hashes, hole = hash_rows(values), empty[partial].argmax(axis=1)
    left, right = [np.arange(len(first))], [first]
    for column in np.unique(hole):
        rows = partial[hole == column]
        rest, others = (
            hashes[part] - _hash_cells(values[part, column], np.array([column]))
            for part in (rows, complete)
        )
        order = np.argsort(rest)
        match = order[np.searchsorted(rest[order], others).clip(max=len(rows) - 1)]
        hit = np.flatnonzero(rest[match] == others)
        differing = (~_are_equal(values[complete[hit]], values[rows[match[hit]]])).sum(axis=1)
        hit = hit[differing == 1]
        hit = hit[np.bincount(match[hit])[match[hit]] <= MAX_COMPLETIONS]
        left.append(complete[hit])
        right.append(rows[match[hit]])
    return find_connected_components(len(first), np.concatenate(left), np.concatenate(right))


def count_duplicates(groups: Ints) -> int:
    """How many rows repeat an earlier one."""
    return int((groups != np.arange(len(groups))).sum())


def _matches_a_step_away(values: Floats, hashes: Hashes, rng: np.random.Generator) -> int:
    """How many rows equal some row once one of their whole numbers is moved by one."""
    rows, column = np.arange(len(values)), rng.integers(values.shape[1], size=len(values))
    old, step = values[rows, column], rng.choice([-1, 1], len(values))
    low, high = np.fmin.reduce(values)[column], np.fmax.reduce(values)[column]
    new = np.where((old + step < low) | (old + step > high), old - step, old + step)
    moved = hashes - _hash_cells(old, column) + _hash_cells(new, column)
    return int(np.isin(moved[moved != hashes], hashes).sum())


def are_coincidental(values: Floats, groups: Ints) -> bool:
    """Whether shuffling each column on its own leaves at least half as many twins.

    Shuffling also undoes the agreement among a survey's items, which makes their twins look
    rare. So whole numbers also count as coincidental if near misses are about as common as twins.
    """
    if not count_duplicates(groups):
        return False
    rng = np.random.default_rng(0)
    # In a small table one chance pair would decide a single shuffle, so average several.
    rounds = range(int(np.clip(2000 // len(values), 1, 8)))
    by_chance = np.mean(
        [count_duplicates(find_duplicate_groups(rng.permuted(values.T, axis=1).T)) for _ in rounds]
    )
    if by_chance >= count_duplicates(groups) / 2:
        return True
    # The first rows nearly always show a fraction, which spares a pass over the rest.
    if (values[:1000] % 1 > 0).any() or (values % 1 > 0).any():
        return False
    hashes, twinned = hash_rows(values), (np.bincount(groups)[groups] > 1).sum()
    near = np.mean([_matches_a_step_away(values, hashes, rng) for _ in rounds])
    return bool(near >= ABOUT_AS_COMMON * twinned)


def merge_groups(columns: list[Ints]) -> Ints:
    """For each row, the first row that any chain of shared identities reaches; -1 without one."""
    size = len(columns[0])
    known = [np.flatnonzero(codes >= 0) for codes in columns]
    first = [
        rows[get_first_occurrence(codes[rows])] for codes, rows in zip(columns, known, strict=True)
    ]
    rows, linked = np.concatenate(known), np.concatenate(first)
    groups = np.full(size, -1)
    groups[rows] = (
        linked if len(columns) == 1 else find_connected_components(size, rows, linked)[rows]
    )
    return groups
