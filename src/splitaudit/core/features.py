"""A dataset's features and sample metadata. Every array is indexed by `row`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitaudit.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Features:
    """Measurements, without labels. An empty cell is NaN; a category holds a code into `levels`."""

    names: tuple[str, ...]
    values: Floats
    category: Bools
    weights: Floats
    levels: Mapping[str, list[str]] = field(default_factory=dict)

    def take(self, rows: Ints) -> Features:
        if len(rows) == len(self.values) and (rows == np.arange(len(rows))).all():
            return self
        return replace(self, values=self.values.take(rows, axis=0))

    def select_columns(self, kept: Any) -> Features:
        """Return the columns in the mask `kept`, or one constant column if there are none."""
        if kept.all():
            return self
        if not kept.any():
            return Features(("",), np.zeros((len(self.values), 1)), np.zeros(1, bool), np.ones(1))
        names = tuple(name for name, keep in zip(self.names, kept, strict=True) if keep)
        values = self.values.compress(kept, axis=1)
        return Features(names, values, self.category[kept], self.weights[kept], self.levels)

    def mask_columns(self, names: Collection[str]) -> Features:
        """Return a copy in which the columns in `names` are constant."""
        if not (blank := np.array([name in names for name in self.names])).any():
            return self
        levels = {
            **self.levels,
            **{name: ["withheld"] for name in names if self.levels.get(name) == []},
        }
        return replace(
            self, values=np.where(blank, 1.0 * ~self.category, self.values), levels=levels
        )

    def with_merged_values(self, merged: Mapping[str, Sequence[float]]) -> Features:
        """Return this with each named column's `merged` values replaced by the first of them."""
        if not merged:
            return self
        values = self.values.copy()
        for name, numbers in merged.items():
            column = values[:, self.names.index(name)]
            column[np.isin(column, numbers)] = numbers[0]
        return replace(self, values=values)

    def drop_columns(self, names: Collection[str]) -> Features:
        return self.select_columns(np.array([name not in names for name in self.names]))


@dataclass(frozen=True)
class SampleMetadata:
    """How the rows are related. A group id is -1, and a time NaN, where a row has none.

    Attributes:
        strata: What a split stratifies by; -1 for a row that cannot be scored.
        twins: Each row's group of duplicates, as the index of the group's first row.
        coincidental: Whether the duplicates are as common as chance makes them, and so no leak.
        identity: Each row's group, with all declared identities merged.
        time: Each row's declared time.
        given: The user's own partition, as each row's role in each fold.
        identity_columns: The group ids of each declared identity, if there are several.
        crossed: Whether two identities link nearly all rows, so that they cannot be merged.
            `identity` is then the one with fewer groups.
    """

    strata: Ints
    twins: Ints
    coincidental: bool = False
    identity: Ints | None = None
    time: Floats | None = None
    given: NDArray[np.int8] | None = None
    identity_columns: tuple[Ints, ...] = ()
    crossed: bool = False

    @property
    def identities(self) -> list[Ints]:
        """The group ids of each declared identity."""
        return list(self.identity_columns) or ([] if self.identity is None else [self.identity])

    @property
    def duplicate_groups(self) -> Ints:
        """The groups of real duplicates: one for each row if duplicates are coincidental."""
        return np.arange(len(self.twins)) if self.coincidental else self.twins

    @property
    def units(self) -> Ints:
        """The independent units: identities where known, else groups of duplicates."""
        if self.identity is None:
            return self.duplicate_groups
        return np.where(self.identity >= 0, self.identity, self.duplicate_groups + len(self.twins))
