"""Build the lineage graph from the recorded events, in the script's order."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from splitaudit.tracing.lineage import matching, rankings
from splitaudit.tracing.lineage.graph import Graph, Node, Origin, Resampling, Step
from splitaudit.tracing.lineage.matrices import Indices, Matrix, create_matrix
from splitaudit.tracing.lineage.parents import ParentFinder
from splitaudit.tracing.recording import events
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.recording.snapshots import Snapshot

# A parent is sought among this many of the first and of the latest arrays. A script's tables come
# first, and a loop's arrays are among the latest, so linking time grows linearly with the calls.
CANDIDATE_COUNT = 40
# How many of the latest rankings are tried on an array.
RANKING_COUNT = 20


class Linker:
    """Give each recorded array its row and column ids. Add events in the script's order."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.inputs: dict[events.Event, Node] = {}
        self.stopping_inputs: dict[events.Fit, Node] = {}
        self._load_matrix: Callable[[Snapshot], Matrix] = lru_cache(3 * CANDIDATE_COUNT)(
            lambda data: create_matrix(data.load())
        )
        self._nodes_by_digest: dict[tuple[int, int], Node] = {}
        self._nodes: list[Node] = []
        self._step_origins: dict[tuple[events.Fit, bytes], Origin] = {}
        self._finder = ParentFinder(self._load_matrix)
        self._selectors: dict[tuple[events.Ranking, bytes], Step] = {}
        self._rankings: deque[events.Ranking] = deque(maxlen=RANKING_COUNT)
        self._duplication: Location | None = None
        self._row_count = 0

    def add_event(self, event: events.Event) -> None:
        self._location = event.location
        match event:
            case events.Source():
                self.graph.sources.append(event.location)
            case events.Table():
                self.graph.tables.append(self._link(event.data, event.is_from_file))
            case events.Split():
                self._add_split(event)
            case events.Duplication():
                self._duplication = event.location
            case events.Fit():
                self.inputs[event] = self._link_features(event.features)
                if hasattr(event.estimator, "predict"):
                    self._finder.training_digests.add(self._load_matrix(event.features).digest)
                if event.stopping_set:
                    self.stopping_inputs[event] = self._link(event.stopping_set[0])
            case events.CrossValidation():
                self.add_event(event.fit)
            case events.Prediction():
                if event.splits:
                    self.add_event(event.fit)
                self.inputs[event] = self._link_features(event.features)
            case events.Ranking():
                if event.fit not in self.inputs:
                    self.inputs[event.fit] = self._link(event.fit.features)
                self._rankings.append(event)
            case events.Transform():
                self._add_transform(event)
            case events.Resample():
                self._add_resample(event)

    def _register(self, node: Node) -> Node:
        self._nodes_by_digest[self._load_matrix(node.data).digest] = node
        self._nodes.append(node)
        return node

    def _list_candidates(self) -> list[Node]:
        """Return the possible parents, the latest first."""
        first, rest = self._nodes[:CANDIDATE_COUNT], self._nodes[CANDIDATE_COUNT:]
        return [*first, *rest[-CANDIDATE_COUNT:]][::-1]

    def _create_row_ids(self, count: int) -> Indices:
        self._row_count += count
        return np.arange(self._row_count - count, self._row_count) + 1

    def _add_origin(self, node: Node, step: Step | None) -> Node:
        """Give new ids to the columns of `node` that have the id -1."""
        start = self.graph.column_count
        new_ids = range(start, start + len(node.column_ids))
        node = replace(node, column_ids=np.where(node.column_ids < 0, new_ids, node.column_ids))
        self.graph.origins.append(Origin(node, new_ids, step))
        return node

    def _get_step_origin(self, step: Step, output: Node) -> Origin:
        """Return one origin for all outputs of a fit on the same columns, whatever the rows."""
        key = step.fit, step.applied_to.column_ids.tobytes()
        if key not in self._step_origins:
            self._add_origin(replace(output, column_ids=np.full_like(output.column_ids, -1)), step)
            self._step_origins[key] = self.graph.origins[-1]
        return self._step_origins[key]

    def _add_split(self, split: events.Split) -> None:
        self._finder.splits.append(split)
        if not split.arrays:
            return
        arrays = sorted(split.arrays, key=lambda data: -self._load_matrix(data).column_count)
        widest = self._link(arrays[0])
        # Vectors beside the features are targets or groups, which need no lineage.
        others = [
            self._link(data) for data in arrays[1:] if self._load_matrix(data).column_count > 1
        ]
        for node in (widest, *others):
            for row_indices in (split.training_indices, split.test_indices):
                self._register(node.select_rows(split, row_indices))

    def _add_transform(self, event: events.Transform) -> None:
        source = self._link_features(event.features)
        matrix = self._load_matrix(event.output)
        if matrix.row_count != len(source.row_ids) or source.is_vector == matrix.is_vector is True:
            return
        output = replace(
            source,
            data=event.output,
            column_ids=np.full(matrix.column_count, -1),
            names=matrix.names,
            is_vector=matrix.is_vector,
        )
        origin = self._get_step_origin(Step(event.fit, self.inputs[event.fit], source), output)
        output = self._register(replace(output, column_ids=np.array(origin.column_ids)))
        if hasattr(event.fit.estimator, "get_support"):
            self._finder.selector_outputs.add(output)

    def _add_resample(self, event: events.Resample) -> None:
        source = self.inputs[event.fit]
        before, after = (
            self._load_matrix(features).row_digests + self._load_matrix(target).row_digests
            for features, target in (
                (event.fit.features, event.fit.target or event.fit.features),
                (event.output, event.output_target),
            )
        )
        indices = matching.join_rows(after, before, np.zeros(len(before), np.int64))
        output = replace(source, data=event.output, row_ids=source.row_ids[indices])
        self._register(
            self._mark_added_rows(output, indices < 0, source, event.location, event.fit)
        )

    def _mark_added_rows(
        self,
        node: Node,
        is_new: np.ndarray,
        source: Node,
        location: Location,
        fit: events.Fit | None,
    ) -> Node:
        """Give negative ids to the rows that are new or repeat an earlier row."""
        row_ids = np.where(is_new, 0, node.row_ids)
        is_added = np.ones(len(row_ids), bool)
        is_added[np.unique(row_ids, return_index=True)[1]] = False
        is_added |= is_new
        row_ids[is_added] = -self._create_row_ids(int(is_added.sum()))
        removed = np.setdiff1d(source.row_ids, row_ids) if fit else row_ids[:0]
        resampling = Resampling(location, fit, source, row_ids[is_added], removed)
        return replace(node, row_ids=row_ids, resamplings=(*node.resamplings, resampling))

    def _link_features(self, data: Snapshot) -> Node:
        """Link an estimator's input, and detect whether its columns were selected by a ranking."""
        node = self._link(data)
        for ranking in reversed(self._rankings):
            if selection := rankings.find_selector(
                self.graph, node, ranking, self.inputs[ranking.fit]
            ):
                step, kept_ids = selection
                step = self._selectors.setdefault((ranking, kept_ids.tobytes()), step)
                origin = self._get_step_origin(step, node)
                new_ids = dict(zip(kept_ids.tolist(), origin.column_ids, strict=True))
                column_ids = np.array([new_ids[old] for old in node.column_ids.tolist()])
                return replace(node, column_ids=column_ids)
        return node

    def _link(self, data: Snapshot, is_from_file: bool = False) -> Node:
        """Return the node of an array. A file's rows are only linked to the same rows in order."""
        matrix = self._load_matrix(data)
        own: dict[str, Any] = {"data": data, "names": matrix.names, "is_vector": matrix.is_vector}
        if equal := self._nodes_by_digest.get(matrix.digest):
            node = replace(equal, **own)
            # A data frame adds an index and names to an equal array, by which children are found.
            is_richer = matrix.names and not equal.names
            return self._register(node) if is_richer else node
        unknown_columns = np.full(matrix.column_count, -1)
        candidates = self._list_candidates()
        match = (
            self._finder.find_parent(matrix, candidates, is_from_file) if matrix.row_count else None
        )
        if match is None:
            stacked_ids = (
                None if is_from_file else self._finder.find_stacked_rows(matrix, candidates)
            )
            row_ids = self._create_row_ids(matrix.row_count) if stacked_ids is None else stacked_ids
            node = Node(row_ids=row_ids, column_ids=unknown_columns, **own)
            return self._register(self._add_origin(node, None))
        parent = match.parent
        node = replace(
            parent,
            row_ids=parent.row_ids[match.row_indices],
            column_ids=np.where(
                match.column_indices < 0, -1, parent.column_ids[match.column_indices]
            ),
            split=match.split or parent.split,
            **own,
        )
        node = self._finder.attribute_columns(node, matrix, candidates)
        if len(np.unique(match.row_indices)) < matrix.row_count:
            location, is_new = self._duplication or self._location, np.zeros(matrix.row_count, bool)
            node = self._mark_added_rows(node, is_new, node, location, None)
        return self._register(self._add_origin(node, None) if -1 in node.column_ids else node)
