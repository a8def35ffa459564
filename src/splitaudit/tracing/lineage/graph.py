"""The lineage graph: arrays whose rows and columns have script-wide identifiers."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splitaudit.tracing.lineage.matrices import Indices
from splitaudit.tracing.recording.events import Fit, Split
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.recording.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class Node:
    """A recorded array. A row keeps its id through every step; a column, until a step changes it.

    Synthetic rows and copies have negative ids. `resamplings` are those that its rows went through,
    and `split` is the last split that selected them.
    """

    data: Snapshot
    row_ids: Indices
    column_ids: Indices
    names: tuple[str, ...] | None
    is_vector: bool
    resamplings: tuple[Resampling, ...] = ()
    split: Split | None = None

    @property
    def is_real(self) -> NDArray[np.bool_]:
        return self.row_ids >= 0

    def select_rows(self, split: Split, row_indices: Snapshot) -> Node:
        data, row_ids = self.data.select_rows(row_indices), self.row_ids[row_indices.load()]
        return replace(self, data=data, row_ids=row_ids, split=split)

    def find_rows(self, row_ids: Indices) -> Indices:
        """Return the index of each of `row_ids` in this array, or -1."""
        unique_ids, first_indices = np.unique(self.row_ids, return_index=True)
        positions = pd.Index(unique_ids).get_indexer(pd.Index(row_ids))
        return np.where(positions >= 0, first_indices[positions], -1)


@dataclass(frozen=True, eq=False)
class Step:
    """A transformer that was fitted on one array and applied to the columns of another."""

    fit: Fit
    fitted_on: Node
    applied_to: Node


@dataclass(frozen=True, eq=False)
class Resampling:
    """Rows were added to or removed from `source`. Without a `fit`, they were copied by hand."""

    location: Location
    fit: Fit | None
    source: Node
    added_row_ids: Indices
    removed_row_ids: Indices


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a range of column ids first appears: as the output of `step`, or else in `node`."""

    node: Node
    column_ids: range
    step: Step | None


@dataclass
class Graph:
    """The origins of all columns, the script's data frames, and its file or its cells."""

    origins: list[Origin] = field(default_factory=list)
    tables: list[Node] = field(default_factory=list)
    sources: list[Location] = field(default_factory=list)

    @property
    def column_count(self) -> int:
        return self.origins[-1].column_ids.stop if self.origins else 0

    def get_origin(self, column_id: int) -> Origin:
        index = bisect_right(self.origins, column_id, key=lambda origin: origin.column_ids.start)
        return self.origins[index - 1]

    def group_columns(self, node: Node) -> dict[Origin, list[int]]:
        """Return the column ids of `node` by origin, in order of first appearance."""
        groups: dict[Origin, list[int]] = {}
        origin = None
        for column_id in node.column_ids.tolist():
            if origin is None or column_id not in origin.column_ids:
                origin = self.get_origin(column_id)
            groups.setdefault(origin, []).append(column_id)
        return groups

    def list_steps(self, node: Node) -> list[Step]:
        """Return the steps that produced the columns of `node`, each after those that it needs."""
        steps: dict[Step, None] = {}
        for origin in self.group_columns(node):
            if origin.step:
                steps |= dict.fromkeys([*self.list_steps(origin.step.applied_to), origin.step])
        return list(steps)
