"""The table and the partition behind a trial, as they were before any recorded step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

from splitaudit.tracing.lineage.graph import Graph, Node
from splitaudit.tracing.lineage.matrices import Indices, to_frame
from splitaudit.tracing.pipelines import SourceColumn, list_source_columns
from splitaudit.tracing.recording.snapshots import Snapshot
from splitaudit.tracing.scoring import flatten_column
from splitaudit.tracing.trials import Fold

# The folds that replace a score on the training rows.
FOLD_COUNT = 5

# The training and the scored row positions of each fold.
type Partition = list[tuple[Indices, Indices]]


class ReplayError(Exception):
    """The script cannot be followed. The message completes "No corrected score, because"."""


@dataclass(frozen=True)
class SourceTable:
    """The real rows of a trial, indexed by row id.

    `splitter` made the partition if the script's own is of no use.
    """

    features: pd.DataFrame
    target: pd.Series
    partition: Partition
    splitter: KFold | StratifiedKFold | None = None


def create_source_table(graph: Graph, folds: tuple[Fold, ...]) -> SourceTable:
    """Return the source columns and the target for the real rows of `folds`.

    Rows that a resampler removed before the split come back, and are assigned at random.
    """
    names = [column.name for column in list_source_columns(graph, folds[0].training)]
    sides = [(fold.training, fold.fit.target) for fold in folds]
    sides += [(fold.scored, fold.scored_target) for fold in folds]
    resamplings = dict.fromkeys(r for fold in folds for r in fold.scored.resamplings)
    sides += [(r.source, r.fit.target) for r in resamplings if r.fit and len(r.removed_row_ids)]
    targets: list[pd.Series] = []
    features, known_ids = [], np.arange(0)
    for node, target in sides:
        is_new = node.is_real & ~np.isin(node.row_ids, known_ids)
        if is_new.any() and target:
            row_ids, values = node.row_ids[is_new], pd.Series(_load_target(target), node.row_ids)
            features.append(_load_features(graph, [folds[0].training, node], row_ids, names))
            is_resampled = any(node is resampling.source for resampling in resamplings)
            targets.append((_recode_target(values, targets) if is_resampled else values)[is_new])
            known_ids = np.append(known_ids, row_ids)
    table = pd.concat(features).sort_index()
    target = pd.concat(targets).infer_objects().loc[table.index]
    name = folds[0].fit.target and to_frame(folds[0].fit.target.load()).columns[0]
    target.name = name if isinstance(name, str) else "target"
    if splitter := _choose_splitter(folds, target):
        return SourceTable(table, target, list(splitter.split(table, target)), splitter)
    return SourceTable(table, target, _create_partition(table.index.to_numpy(), folds))


def _choose_splitter(folds: tuple[Fold, ...], target: pd.Series) -> KFold | StratifiedKFold | None:
    """Return a splitter if the script's partition is of no use for the real rows."""
    fold = folds[0]
    has_no_held_out_rows = np.isin(fold.training.row_ids, fold.scored.row_ids).all()
    # A resampler appends its rows, so unshuffled folds leave all real rows of a class in the first.
    splitter = fold.scored.split and fold.scored.split.splitter
    is_distorted = isinstance(splitter, KFold | StratifiedKFold) and not splitter.shuffle
    if not (has_no_held_out_rows or (is_distorted and fold.scored.resamplings)):
        return None
    count = FOLD_COUNT if has_no_held_out_rows else len(folds)
    can_stratify = is_classifier(fold.fit.estimator) and target.value_counts().max() >= count
    return (StratifiedKFold if can_stratify else KFold)(count, shuffle=True, random_state=0)


def _create_partition(row_ids: Indices, folds: tuple[Fold, ...]) -> Partition:
    draws, start, partition = np.random.default_rng(0).random(len(row_ids)), 0.0, []
    for fold in folds:
        is_scored = np.isin(row_ids, fold.scored.row_ids)
        is_training = np.isin(row_ids, fold.training.row_ids)
        is_removed = np.zeros(len(row_ids), bool)
        for resampling in fold.training.resamplings:
            # These are training rows if the resampler never saw a scored row.
            is_dropped = np.isin(row_ids, resampling.removed_row_ids)
            if resampling in fold.scored.resamplings:
                is_removed |= is_dropped
            else:
                is_training |= is_dropped
        for resampling in set(fold.scored.resamplings) - set(fold.training.resamplings):
            is_scored |= np.isin(row_ids, resampling.removed_row_ids)
        fraction = is_scored.sum() / (is_scored | is_training).sum()
        is_scored |= is_removed & ((draws - start) % 1 < fraction)
        start += fraction
        is_training = (is_training | is_removed) & ~is_scored
        partition.append((np.flatnonzero(is_training), np.flatnonzero(is_scored)))
    return partition


def _load_target(target: Snapshot) -> np.ndarray:
    values = flatten_column(target.load())
    if values.ndim > 1:
        raise ReplayError("the target has several columns")
    return values


def _recode_target(values: pd.Series, earlier: list[pd.Series]) -> pd.Series:
    """Return `values` in the coding of the `earlier` targets, as their shared rows show it."""
    known = pd.concat(earlier)
    shared = values[values.index.isin(known.index)]
    recoded = values.map(dict(zip(shared, known[shared.index], strict=True)))
    return values if recoded.isna().any() else recoded


def _load_features(
    graph: Graph, nodes: list[Node], row_ids: Indices, names: list[str]
) -> pd.DataFrame:
    """Return the source columns of the first of `nodes` that has them for all `row_ids`.

    Test rows that come from another file, or that were edited apart, have columns of their own.
    """
    for node in nodes:
        columns = list_source_columns(graph, node)
        table = _load_columns(graph, columns, row_ids) if len(columns) == len(names) else None
        if table is not None:
            is_named = set(table.columns) == set(names)
            return table[names] if is_named else table.set_axis(names, axis="columns")
    raise ReplayError("the scored rows and the training rows do not have the same source columns")


def _load_columns(
    graph: Graph, columns: list[SourceColumn], row_ids: Indices
) -> pd.DataFrame | None:
    parts = []
    by_source = pd.Series(columns).groupby(
        [
            [graph.get_origin(c.column_id).column_ids.start for c in columns],
            [id(c.consumer) for c in columns],
        ]
    )
    for _, group in by_source:
        origin, consumer = graph.get_origin(group.iloc[0].column_id), group.iloc[0].consumer
        if ((rows := origin.node.find_rows(row_ids)) < 0).any():
            return None
        positions = [origin.column_ids.index(column.column_id) for column in group]
        part = to_frame(origin.node.data.load()).iloc[rows, positions]
        part = part.set_axis([column.name for column in group], axis="columns").set_axis(row_ids)
        dtypes = dict(zip(consumer.column_ids, to_frame(consumer.data.load()).dtypes, strict=True))
        changed = {
            column.name: dtypes[column.column_id]
            for column, dtype in zip(group, part.dtypes, strict=True)
            if dtype != dtypes[column.column_id]
        }
        parts.append(part.astype(changed) if changed else part)
    return pd.concat(parts, axis="columns")[[column.name for column in columns]]


def list_aligned_tables(graph: Graph, table: SourceTable) -> list[pd.DataFrame]:
    """Return the script's data frames and arrays that have all rows of `table`, for those rows."""
    row_ids, frames = table.features.index.to_numpy(), []
    for node in graph.tables:
        if ((rows := node.find_rows(row_ids)) >= 0).all():
            frame = to_frame(node.data.load()).iloc[rows]
            frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
            frame = frame.set_axis(frame.columns.to_flat_index(), axis="columns").infer_objects()
            frame = frame.loc[:, ~frame.columns.duplicated()].set_axis(row_ids)
            # Cells such as lists can be neither grouped nor stored.
            frames.append(
                frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "str"))
            )
    return frames


def find_dropped_columns(graph: Graph, table: SourceTable) -> pd.DataFrame:
    """Return the named columns that the script's frames have for these rows, and `table` lacks."""
    columns: dict[str, pd.Series] = {}
    for frame in list_aligned_tables(graph, table):
        for name in frame.columns.difference([*table.features, *columns], sort=False):
            is_named = isinstance(name, str) and name != table.target.name
            if is_named and not is_recoded(frame[name], table.target):
                columns[name] = frame[name]
    return pd.DataFrame(columns, index=table.features.index)


def is_recoded(values: pd.Series, target: pd.Series) -> bool:
    """Whether `values` has one value for each value of `target`, and no other."""
    return np.array_equal(values.factorize()[0], target.factorize()[0])
