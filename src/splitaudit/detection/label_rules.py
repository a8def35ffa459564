"""Find a class label that is defined by a rule: a comparison of two columns, or a few flags."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows

# A rule needs this many rows in each class, since a small class is often separable by chance.
MIN_CLASS_SIZE = 20
# Real tables have entry errors, so a rule may be wrong on this share of the smallest class.
MAX_ERROR_FRACTION = 0.03
# Pairs of columns are screened on this many rows of each class, with one error allowed.
SCREENING_ROW_COUNT = 16
# Ties may be settled in another way, such as extra time, if at most this share of rows is tied.
MAX_TIE_FRACTION = 0.2
# A definition also decides close cases, whereas distinct populations leave a margin. This share
# of the rows must be within this many standard deviations of the boundary.
MIN_CLOSE_FRACTION, CLOSE_DISTANCE = 0.05, 0.2
# Each compared column alone must be wrong on this share of the smaller side, at any threshold.
MIN_SINGLE_ERROR_FRACTION = 0.15
MAX_FLAG_COUNT = 5


@dataclass(frozen=True)
class LabelRule:
    """The label follows from the `columns` with these indices."""

    kind: Literal["comparison", "flags"]
    columns: tuple[int, ...]


def _count_errors(cells: Ints, classes: Ints) -> Ints:
    """Return, for the `cells` 0, 1 and 2, the number of rows outside its most frequent class."""
    class_count = classes.max() + 1
    counts = np.bincount(cells * class_count + classes, minlength=3 * class_count).reshape(3, -1)
    return np.asarray(counts.sum(axis=1) - counts.max(axis=1))


def _is_defining_difference(differences: Floats, classes: Ints) -> bool:
    """Return whether the sign of `differences` gives `classes`, also close to zero."""
    is_known = ~np.isnan(differences)
    differences, smallest = differences[is_known], np.bincount(classes, is_known).min()
    if is_known.mean() < 0.5 or smallest < MIN_CLASS_SIZE:
        return False
    errors = _count_errors(np.sign(differences).astype(np.int64) + 1, classes[is_known])
    if classes.max() == 1 and (differences == 0).mean() <= MAX_TIE_FRACTION:
        errors[1] *= errors[1] > smallest / 2
    is_close = np.abs(differences) <= CLOSE_DISTANCE * differences.std()
    return bool(
        errors.sum() <= MAX_ERROR_FRACTION * smallest and is_close.mean() >= MIN_CLOSE_FRACTION
    )


def _is_separable(values: Floats, is_member: Bools) -> bool:
    """Return whether one threshold on `values` nearly gives `is_member`."""
    value_ids = np.unique(values, return_inverse=True)[1]
    # The errors of calling the rows up to each threshold members.
    errors = is_member.sum() + np.cumsum(np.bincount(value_ids, 1 - 2.0 * is_member))
    smaller_count = min(is_member.sum(), (~is_member).sum())
    fewest_errors = min(errors.min(), len(values) - errors.max())
    return bool(fewest_errors < MIN_SINGLE_ERROR_FRACTION * smaller_count)


def _find_comparison(columns: Floats, classes: Ints) -> tuple[int, ...]:
    """Return two of the numeric `columns` whose order gives `classes`, or ()."""
    samples = [
        columns[:, sample_rows(np.flatnonzero(classes == code), SCREENING_ROW_COUNT, seed=0)]
        for code in range(classes.max() + 1)
    ]
    # For each class and each pair, the number of rows in which the first column is the greater.
    wins = np.array([(sample[:, None] > sample).sum(axis=2) for sample in samples])
    losses = wins.transpose(0, 2, 1)
    is_candidate = ((wins >= SCREENING_ROW_COUNT / 2) & (losses <= 1)).any(axis=0)
    is_candidate &= (wins <= 1).sum(axis=0) == len(samples) - 1
    for first, second in np.argwhere(is_candidate).tolist():
        pair = columns[[first, second]]
        is_greater = classes == np.bincount(classes[pair[0] > pair[1]]).argmax()
        if _is_defining_difference(pair[0] - pair[1], classes) and not any(
            _is_separable(values, is_greater) for values in pair
        ):
            return min(first, second), max(first, second)
    return ()


def _list_conditions(columns: Floats) -> list[tuple[int, Bools]]:
    """Return each flag's index with the rows of each of its two states, of which one may be NaN."""
    low, high = (f.reduce(columns, axis=1, keepdims=True) for f in (np.fmin, np.fmax))
    is_low, is_high, is_missing = columns == low, columns == high, np.isnan(columns)
    conditions = []
    for index in np.flatnonzero((is_low | is_high | is_missing).all(axis=1)).tolist():
        other = is_missing if low[index] == high[index] else is_low
        conditions += [(index, is_high[index]), (index, other[index])]
    return conditions


def _find_flags(conditions: list[tuple[int, Bools]], is_member: Bools) -> tuple[int, ...]:
    """Return the few flags of which any one puts a row in the class `is_member`, or ().

    A class that needs all flags is found through the other class, which any unset flag gives.
    """
    max_errors = MAX_ERROR_FRACTION * min(is_member.sum(), (~is_member).sum())
    implying = [
        (index, is_set)
        for index, is_set in conditions
        if (is_set & ~is_member).sum() <= MAX_ERROR_FRACTION * min(is_set.sum(), (~is_member).sum())
    ]
    indices: list[int] = []
    is_covered = np.zeros(len(is_member), dtype=bool)
    while implying and len(indices) < MAX_FLAG_COUNT:
        gains = [int((is_set & ~is_covered & is_member).sum()) for _, is_set in implying]
        if max(gains) < 2:
            break
        index, is_set = implying.pop(int(np.argmax(gains)))
        indices.append(index)
        is_covered |= is_set
    is_rule = len(indices) > 1 and (is_covered != is_member).sum() <= max_errors
    return tuple(sorted(indices)) if is_rule else ()


def find_label_rule(columns: Floats, is_category: Bools, classes: Ints) -> LabelRule | None:
    """Return the rule that gives a label of two or three classes, if there is one.

    Args:
        columns: The candidate features × rows.
        is_category: Marks the `columns` that hold category codes.
        classes: Each row's class, numbered from 0 without gaps.
    """
    counts = np.bincount(classes)
    if len(counts) not in (2, 3) or counts.min() < MIN_CLASS_SIZE:
        return None
    if len(counts) == 2:
        conditions = _list_conditions(columns)
        if flags := _find_flags(conditions, classes == 1) or _find_flags(conditions, classes == 0):
            return LabelRule("flags", flags)
    numeric = np.flatnonzero(~is_category)
    pair = _find_comparison(columns[numeric], classes)
    return LabelRule("comparison", tuple(numeric[list(pair)].tolist())) if pair else None
