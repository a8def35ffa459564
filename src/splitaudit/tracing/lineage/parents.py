"""Choose, among earlier arrays, the one that an array was derived from."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from splitaudit.tracing.lineage import matching
from splitaudit.tracing.lineage.graph import Node
from splitaudit.tracing.lineage.matrices import Indices, Matrix
from splitaudit.tracing.recording import events
from splitaudit.tracing.recording.snapshots import Snapshot

# How many of the latest folds are tried on an array.
SPLIT_COUNT = 20


@dataclass(frozen=True)
class Match:
    """`row_indices` into `parent` give the child's rows, and `column_indices` its columns or -1."""

    parent: Node
    row_indices: Indices
    column_indices: Indices
    split: events.Split | None

    @property
    def priority(self) -> tuple[int, bool, int, int]:
        """Prefer the parent that explains most columns without copying rows, then the smallest."""
        return (
            int((self.column_indices >= 0).sum()),
            len(np.unique(self.row_indices)) == len(self.row_indices),
            -len(self.parent.row_ids),
            -len(self.parent.column_ids),
        )


type Proposals = Iterator[tuple[Node, Indices, events.Split | None]]


class ParentFinder:
    """The search for parents. The linker adds to the public attributes as it goes."""

    def __init__(self, load_matrix: Callable[[Snapshot], Matrix]) -> None:
        self.splits: deque[events.Split] = deque(maxlen=SPLIT_COUNT)
        self.selector_outputs: set[Node] = set()
        self.training_digests: set[tuple[int, int]] = set()
        self._load_matrix = load_matrix
        self._use_counts: dict[Node, Indices] = {}

    def find_stacked_rows(self, child: Matrix, candidates: list[Node]) -> Indices | None:
        """Return the row ids of `child` if it is a concatenation of whole earlier arrays."""
        digests, start, parts = child.row_digests, 0, []
        matrices = {node: self._load_matrix(node.data) for node in candidates}
        known = {
            node: matrix.row_digests
            for node, matrix in matrices.items()
            if matrix.column_count == child.column_count and matrix.row_count
        }
        while start < child.row_count:
            rest = digests[start:]
            part = next(
                (n for n, own in known.items() if np.array_equal(own, rest[: len(own)])), None
            )
            if part is None:
                return None
            parts.append(part.row_ids)
            start += len(known.pop(part))
        return np.concatenate(parts) if parts else None

    def attribute_columns(self, node: Node, matrix: Matrix, candidates: list[Node]) -> Node:
        """Find columns that the parent lacks in other arrays, as after `df[a] = step(df[a])`."""
        column_ids = node.column_ids.copy()
        for other in candidates:
            is_unknown = (column_ids < 0) & matrix.is_varying
            if not is_unknown.any():
                break
            if len(other.row_ids) < matrix.row_count // 2:
                continue
            row_indices = other.find_rows(node.row_ids)
            if (row_indices < 0).any():
                continue
            aligned = self._load_matrix(other.data).select_rows(row_indices)
            indices = matching.match_columns(matrix, aligned)
            if (is_unknown & (indices >= 0)).any() and self._can_inherit(other, indices):
                is_whole = len(np.unique(indices[indices >= 0])) == len(other.column_ids)
                is_taken = (indices >= 0) & (is_whole | (column_ids < 0))
                column_ids[is_taken] = other.column_ids[indices[is_taken]]
        return replace(node, column_ids=column_ids)

    def _can_inherit(self, parent: Node, column_indices: Indices) -> bool:
        """A selector changes no value, so only its complete output shows that it was used."""
        is_complete = len(set(column_indices.tolist()) - {-1}) == len(parent.column_ids)
        return is_complete or parent not in self.selector_outputs

    def find_parent(
        self, child: Matrix, candidates: list[Node], is_from_file: bool
    ) -> Match | None:
        """Return the match by position, or else by value, or else by correlation, if any."""

        def propose(function: Callable[[Matrix, Matrix], Iterator[Indices]]) -> Proposals:
            for parent in candidates:
                if len(parent.row_ids) >= child.row_count or function is matching.propose_by_index:
                    for indices in function(child, self._load_matrix(parent.data)):
                        yield parent, indices, None

        def propose_positions() -> list[Proposals]:
            return [
                propose(matching.propose_same_rows),
                *(self._propose_fold(child, candidates, split) for split in reversed(self.splits)),
                propose(matching.propose_by_index),
                propose(matching.propose_slices),
            ]

        if is_from_file:
            match = self._choose_match(child, propose_positions()[:1])
            return match if match and (match.column_indices >= 0).mean() > 0.5 else None
        if match := self._choose_match(child, propose_positions()):
            return match
        joins = matching.propose_equal_rows, matching.propose_by_values
        strategies = [self._propose_joins(join, child, candidates) for join in joins]
        if match := self._choose_match(child, strategies):
            np.add.at(self._use_counts[match.parent], match.row_indices, 1)
            return match
        for proposals in propose_positions():
            for parent, indices, split in proposals:
                aligned = self._load_matrix(parent.data).select_rows(indices)
                if matching.is_majority_correlated(child, aligned):
                    return Match(parent, indices, matching.match_columns(child, aligned), split)
        return None

    def _choose_match(self, child: Matrix, strategies: list[Proposals]) -> Match | None:
        """Return the best accepted proposal, from the first strategy that explains most."""
        best = None
        for proposals in strategies:
            matches = []
            for parent, indices, split in proposals:
                aligned = self._load_matrix(parent.data).select_rows(indices)
                columns = matching.match_columns(child, aligned)
                is_equal = columns.max() >= 0 and matching.is_majority_equal(
                    child, aligned, columns >= 0
                )
                if is_equal and self._can_inherit(parent, columns):
                    matches.append(Match(parent, indices, columns, split))
            match = max(matches, key=lambda match: match.priority, default=None)
            if match and (best is None or match.priority[:2] > best.priority[:2]):
                best = match
            if best and best.priority[:2] == (child.column_count, True):
                break
        return best

    def _propose_fold(
        self, child: Matrix, candidates: list[Node], split: events.Split
    ) -> Proposals:
        sides = zip(split.sizes, (split.training_indices, split.test_indices), strict=True)
        for indices in (side.load() for size, side in sides if size == child.row_count):
            for parent in candidates:
                if len(parent.row_ids) == split.row_count:
                    yield parent, indices, split

    def _propose_joins(
        self, join: Callable[..., Iterator[Indices]], child: Matrix, candidates: list[Node]
    ) -> Proposals:
        for parent in candidates:
            matrix = self._load_matrix(parent.data)
            # Coarse test rows equal some training rows, and are not those rows.
            if matrix.digest not in self.training_digests or matrix.has_distinct_rows:
                use_counts = self._use_counts.setdefault(parent, np.zeros_like(parent.row_ids))
                for indices in join(child, matrix, use_counts):
                    yield parent, indices, None
