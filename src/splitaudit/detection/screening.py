"""Rank every candidate partition from one fit, so that only the best few are refitted."""

from collections.abc import Sequence

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_groups, sample_rows
from splitaudit.detection.partitions import Candidate
from splitaudit.detection.thresholds import FOLD_COUNT, MIN_GROUP_COUNT, SAMPLE_SIZE
from splitaudit.detection.validation import Sample, draw_folds, renumber_groups


def count_group_members(groups: Ints) -> Ints:
    """Return the size of each row's group, and 1 for a row without one."""
    return np.where(groups < 0, 1, np.bincount(groups + 1)[groups + 1])


def sample_whole_groups(groups: Ints, size: int, is_thinned: bool) -> Ints:
    """Return at most `size` rows, in whole `groups`.

    If the rows are a sample already (`is_thinned`), most have lost their group's other rows, and
    only those that have not are drawn.
    """
    rows = np.flatnonzero(count_group_members(groups) > is_thinned)
    return np.flatnonzero(sample_groups(renumber_groups(groups), rows, size, 0))


def compute_information(groups: Ints, is_shared: Bools) -> float:
    """Return the nats that `groups` tell of a row's neighbor, given which neighbors share one.

    It is largest for the finest partition that still contains the neighbors.
    """
    chance = (count_group_members(groups) - 1).mean() / len(groups)
    shared = is_shared.sum() / max(len(is_shared), 1)
    return float(shared * np.log(shared / chance)) if shared > chance > 0 else 0.0


def _choose_rows(candidates: Sequence[Candidate], row_count: int) -> list[Ints]:
    """Return the rows on which each candidate is screened.

    A random sample would separate the rows of small groups, so those are drawn whole.
    """
    common = sample_rows(np.arange(row_count), SAMPLE_SIZE, 0)
    is_fine = [
        row_count > SAMPLE_SIZE and np.median(count_group_members(c.groups[common])) < FOLD_COUNT
        for c in candidates
    ]
    size = max(SAMPLE_SIZE // max(int(sum(is_fine)), FOLD_COUNT), MIN_GROUP_COUNT**2)
    return [
        sample_whole_groups(candidate.groups, size, is_thinned=True) if fine else common
        for candidate, fine in zip(candidates, is_fine, strict=True)
    ]


def screen_candidates(sample: Sample, candidates: Sequence[Candidate]) -> tuple[Floats, Floats]:
    """Return each candidate's approximate effect, and its `compute_information`.

    The effect is the rise in error, relative to guessing, if the votes that come from a row's own
    group were as wrong as its other votes. Each tree lacks some features, and a feature is judged
    by the trees that lack it.
    """
    chosen_rows = _choose_rows(candidates, len(sample.units))
    rows = np.unique(np.concatenate(chosen_rows))
    sample, names = sample.take(rows), np.array(sample.features.names)
    held_out = draw_folds(sample.units)
    repeats = np.arange(len(held_out))[:, None] // FOLD_COUNT
    period = min(FOLD_COUNT, len(held_out) // FOLD_COUNT)
    usable = (np.arange(len(names)) + repeats) % period > 0
    votes = sample.fit_forest(~held_out, held_out, usable)
    values = sample.target.values
    if not sample.target.classes:
        values = np.searchsorted(np.sort(values), values) / len(values)
    errors = np.abs(values[votes.row] - values[votes.neighbor]).clip(max=1)
    guessing = np.abs(values[votes.row] - np.random.default_rng(0).choice(values, len(errors)))
    guessing_error = max(guessing.clip(max=1).mean(), 1e-12)
    effects, information = np.zeros((2, len(candidates)))
    for index, (candidate, own_rows) in enumerate(zip(candidates, chosen_rows, strict=True)):
        is_counted = np.isin(rows, own_rows, kind="table")[votes.row]
        if omitted := np.flatnonzero(np.isin(names, candidate.omitted)).tolist():
            is_counted &= ~usable[votes.tree, omitted[0]]
        groups = candidate.groups[rows]
        own, other = groups[votes.row[is_counted]], groups[votes.neighbor[is_counted]]
        is_shared, counted = (own == other) & (own >= 0), errors[is_counted]
        if is_shared.any():
            # A few guesses stand in for the votes from other groups where there are hardly any.
            outside = np.append(counted[~is_shared], [guessing_error] * (len(own) // 20 + 1)).mean()
            effects[index] = (outside - counted[is_shared]).sum() / len(own) / guessing_error
            information[index] = compute_information(groups, is_shared)
    return effects, information
