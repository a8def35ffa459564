"""Detect feature selection by hand: an array that has exactly the best columns of a ranking."""

import math
from dataclasses import replace

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from splitaudit.tracing.estimators import ScaledSelector
from splitaudit.tracing.lineage.graph import Graph, Node, Step
from splitaudit.tracing.lineage.matrices import Indices
from splitaudit.tracing.recording.events import Ranking

# Identifiers and constants rank last, and a script drops one or two whatever the ranking says.
MIN_DROPPED_COUNT = 3
# There must be this many ways to choose as many columns, so that a match is no coincidence.
MIN_SUBSET_COUNT = 50


def is_specific_subset(column_count: int, kept_count: int) -> bool:
    """Whether keeping the best `kept_count` of `column_count` columns shows a selection."""
    has_many_subsets = math.comb(column_count, kept_count) >= MIN_SUBSET_COUNT
    return has_many_subsets and column_count - kept_count >= MIN_DROPPED_COUNT


def find_selector(
    graph: Graph, node: Node, ranking: Ranking, ranked: Node
) -> tuple[Step, Indices] | None:
    """Return the step that selects `node` by `ranking` of `ranked`, and the ids that it keeps.

    A script may rank a scaler's output and select from its input.
    """
    origin, sources = graph.get_origin(int(ranked.column_ids[0])), {ranked: None}
    if (step := origin.step) and isinstance(step.fit.estimator, OneToOneFeatureMixin):
        has_same_rows = np.array_equal(ranked.row_ids, step.applied_to.row_ids)
        if has_same_rows and ranked.column_ids.tolist() == list(origin.column_ids):
            sources[step.applied_to] = step.fit.estimator
    for source, scaler in sources.items():
        is_kept = np.isin(source.column_ids, node.column_ids)
        if len(node.column_ids) == is_kept.sum() < len(is_kept) and _is_best(ranking, is_kept):
            selector = ranking.create_selector(len(node.column_ids))
            selector = ScaledSelector(scaler, selector) if scaler else selector
            fit = replace(ranking.fit, estimator=selector, features=source.data)
            return Step(fit, source, source), source.column_ids[is_kept]
    return None


def _is_best(ranking: Ranking, is_kept: np.ndarray) -> bool:
    scores = np.asarray(ranking.scores.load())
    if scores.shape != is_kept.shape or scores.dtype == bool:
        return np.array_equal(scores, is_kept)
    dropped, kept = scores[~is_kept & ~np.isnan(scores)], scores[is_kept]
    return is_specific_subset(len(kept) + len(dropped), len(kept)) and kept.min() > dropped.max()
