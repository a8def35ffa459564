"""The dummy columns of one category add up to one in every original row.

imbalanced-learn casts its rows back to the table's types. A row between two levels then has
neither if the dummies are whole numbers, and both if they are true or false.
"""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Ints, get_first_occurrence
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import sample_values


def extract_flags(features: Features) -> Bools:
    """Return the 0/1 and boolean columns of `features`, as a mask of the cells that are set."""
    unset = np.where(features.category, np.nan, 0)
    for index in np.flatnonzero(features.category):
        levels = [level.lower() for level in features.levels.get(features.names[index], ())[:3]]
        if sorted(levels) == ["false", "true"]:
            unset[index] = levels.index("false")
    sample = sample_values(features.values, 64)
    flags = np.flatnonzero(((sample == unset) | (sample == 1 - unset)).all(axis=0))
    return np.asarray(features.values.take(flags, axis=1) != unset[flags])


@dataclass(frozen=True)
class DummyGroups:
    """Among the flags in `is_varying`, those from each `start` up to its `stop` sum to `total`.

    The flags in `is_unused` were never set in the sample, and may be further levels.
    """

    is_varying: Bools
    is_unused: Bools
    start: Ints
    stop: Ints
    total: Ints

    def mark_violations(self, flags: Bools) -> Bools:
        sums = _accumulate_flags(flags[:, self.is_varying])
        is_violated = (sums[:, self.stop] - sums[:, self.start] != self.total).any(axis=1)
        return np.asarray(is_violated & ~flags[:, self.is_unused].any(axis=1))


def find_dummy_groups(flags: Bools) -> DummyGroups:
    """Return the ranges of adjacent `flags` that have the same sum in every row."""
    is_unused = np.asarray(~flags.any(axis=0))
    is_varying = np.asarray(~is_unused & ~flags.all(axis=0))
    sums = _accumulate_flags(flags[:, is_varying])
    # Two cumulative sums with the same differences between rows enclose such a range.
    start = get_first_occurrence(
        np.random.default_rng(0).integers(1 << 40, size=len(flags)) @ (sums - sums[0])
    )
    stop = np.flatnonzero(start != np.arange(len(start)))
    return DummyGroups(
        is_varying, is_unused, start[stop], stop, sums[0, stop] - sums[0, start[stop]]
    )


def _accumulate_flags(flags: Bools) -> Ints:
    return np.cumsum(np.pad(flags, ((0, 0), (1, 0))), axis=1, dtype=np.int64)
