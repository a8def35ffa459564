"""Every side gets every class whenever whole groups allow it, and nothing else moves."""

import time
from itertools import product

import numpy as np
import pytest

from splitaudit import Splitter
from splitaudit.model_selection import stratification as balance
from splitaudit.model_selection.stratification import assign_stratified_groups


def first_deal(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(balance, "ensure_class_coverage", lambda fold_ids, *_: fold_ids)
        return assign_stratified_groups(*arguments)


def is_covered(fold_ids, labels, classes, count):
    return all(len(set(fold_ids[labels == label])) == count for label in classes)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.25, 0.75], [1 / 3] * 3])
def test_against_every_assignment_of_a_few_groups(shares):
    count, outcomes = len(shares), []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        has = rng.random((rng.integers(count, 8), rng.integers(2, 6))) < 0.5
        has[~has.any(axis=1), 0] = True
        cells = np.argwhere(has)
        groups, labels = cells.repeat(rng.integers(4, 40, len(cells)), axis=0).T
        classes = np.flatnonzero(has.sum(axis=0) >= count)
        every = np.array(list(product(range(count), repeat=len(has))))
        holds = [(every == side) @ has[:, classes] for side in range(count)]
        possible = np.all(holds, axis=(0, 2)).any()
        before, after = (
            f(groups, labels, np.array(shares), seed)
            for f in (first_deal, assign_stratified_groups)
        )
        already = is_covered(before, labels, classes, count)
        assert is_covered(after, labels, classes, count) == possible
        assert np.array_equal(before, after) == (already or not possible)
        assert len(set(zip(groups, after, strict=True))) == len(has)
        outcomes.append((already, possible))
    assert outcomes.count((False, True)) >= 10 and (False, False) in outcomes


def test_four_sites_in_two_folds_are_paired_so_that_each_has_both_classes():
    cells = [(0, 0, 50), (1, 0, 45), (1, 1, 2), (2, 0, 50), (3, 0, 20), (3, 1, 2)]
    site, label = np.repeat([cell[:2] for cell in cells], [cell[2] for cell in cells], axis=0).T
    for seed in range(20):
        for _, valid in Splitter("identity", 2, seed=seed).split(np.c_[range(169)], label, site):
            assert set(label[valid]) == {0, 1} and len(set(site[valid])) == 2


def test_a_million_groups_with_many_rare_classes_are_quick_and_keep_their_shares():
    labels = np.append(np.zeros(994_000, dtype=np.int64), 1 + np.arange(6000) // 2)
    arguments = np.arange(len(labels)), labels, np.array([0.25, 0.75]), 0
    started = time.process_time()
    fold_ids = assign_stratified_groups(*arguments)
    assert time.process_time() - started < 5
    assert set(labels[fold_ids == 0]) == set(labels[fold_ids == 1]) == set(labels)
    assert set(labels[first_deal(*arguments) == 0]) != set(labels)
    assert abs((fold_ids == 0).sum() - 250_000) <= 1


def test_a_hopeless_search_ends_and_changes_nothing():
    # Each class lies in two groups, and an odd ring of such classes cannot be parted in two.
    rng, ring = np.random.default_rng(0), np.arange(201)
    pairs = np.vstack([201 + rng.permutation(600).reshape(-1, 2), np.c_[ring, np.roll(ring, 1)]])
    arguments = pairs.ravel(), np.arange(pairs.size) // 2, np.array([0.5, 0.5]), 0
    assert np.array_equal(assign_stratified_groups(*arguments), first_deal(*arguments))
