"""Partitions of the rows that nobody declared, and that a score depends on."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from splitaudit.core.arrays import Floats, Ints

PartitionKind = Literal["group", "pair", "crossed", "time", "order", "spatial", "similar"]


@dataclass(frozen=True, eq=False)
class Partition:
    """A boundary between rows that changes the score when validation respects it.

    Attributes:
        kind: What defines it. `order` is the order of the file.
        columns: The columns that define it, followed by any that are equivalent.
        config: The dataset keys that declare it. With `time` the rows are split into earlier and
            later, and otherwise by groups.
        keys: Each row's group (0, 1, 2, ...) or time, NaN for none. `crossed` has two arrays.
        description: A Markdown phrase to follow "on", such as "later dates".
        effect: The ROC AUC or R² that the search's forest loses when the boundary is respected.
        applies: Whether the test rows lie beyond the boundary; None without test rows.
        reason: The Markdown clause that justifies `applies`; empty without test rows.
        keeps_columns: Whether `columns` measure something, and so stay features once declared.
        curve: For spatial blocks, the search's score at each size, as rows of `blocks.parquet`.
    """

    kind: PartitionKind
    columns: tuple[str, ...]
    config: dict[str, Any]
    keys: tuple[Floats, ...]
    description: str
    effect: float
    applies: bool | None = None
    reason: str = ""
    keeps_columns: bool = False
    curve: tuple[dict[str, Any], ...] = ()

    @property
    def is_temporal(self) -> bool:
        """Whether `keys` holds times and not groups."""
        return "time" in self.config

    @property
    def group_ids(self) -> tuple[Ints, ...]:
        """`keys` as integers, -1 for none. Only for a partition that is not temporal."""
        return tuple(np.nan_to_num(keys, nan=-1).astype(np.int64) for keys in self.keys)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A partition that has not been tested, on the rows of the search.

    Attributes:
        kind: As for `Partition`.
        columns: As for `Partition`.
        config: As for `Partition`.
        groups: Each row's group (0, 1, 2, ...), or -1. An order is cut into consecutive blocks.
        omitted: The features that are left out on both sides of the comparison. A model that is
            denied some values of a feature loses, though nothing has leaked.
        is_plausible: Whether its values are those of an identifier or a date. The others could be
            a measurement, a category or a way of sorting, and need more evidence.
        is_numeric: Whether it is a numeric feature that could be a measurement, though plausible.
        is_named: Whether its columns' names suggest its kind. It only orders and words results.
        is_proven: Whether it holds whatever its effect, as near-duplicates with equal labels do.
        is_forward: Whether each block is predicted from earlier blocks only.
        times: Each row's position in the order, for `time`.
        embedding: Numbers that stand for a text feature, which the forest cannot read.
        applies, keeps_columns: As for `Partition`.
    """

    kind: PartitionKind
    columns: tuple[str, ...]
    config: dict[str, Any]
    groups: Ints
    omitted: tuple[str, ...] = ()
    is_plausible: bool = False
    is_named: bool = False
    is_proven: bool = False
    is_numeric: bool = False
    is_forward: bool = False
    times: Floats | None = None
    embedding: Floats | None = None
    keeps_columns: bool = False
    applies: bool | None = None

    @property
    def family(self) -> tuple[str, tuple[str, ...]]:
        """What the variants of one candidate share, such as a column's prefixes of each length."""
        return self.kind, self.columns

    @property
    def is_identifier(self) -> bool:
        """Whether it is a plausible group that could not also be a measurement."""
        return self.kind in ("group", "pair") and self.is_plausible and not self.is_numeric

    @property
    def group_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.groups + 1)[1:]))

    def take(self, rows: Ints) -> Candidate:
        return replace(
            self,
            groups=self.groups[rows],
            times=None if self.times is None else self.times[rows],
            embedding=None if self.embedding is None else self.embedding[rows],
        )
