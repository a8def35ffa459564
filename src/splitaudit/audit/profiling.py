"""The `survey` step: run the detectors once for a dataset."""

from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from splitaudit.audit.dataset import Dataset
from splitaudit.audit.profile import DatasetProfile
from splitaudit.core.arrays import Bools, Ints, has_shared_group
from splitaudit.core.text import Column
from splitaudit.detection.dominance import find_dominant_features
from splitaudit.detection.near_duplicates import are_duplicates_precise, do_duplicates_agree
from splitaudit.detection.neighbor_pairs import find_neighbor_pairs
from splitaudit.detection.partitions import Partition
from splitaudit.detection.screening import count_group_members
from splitaudit.detection.shift import find_distinguishing_columns
from splitaudit.detection.thresholds import MIN_SETTLING_FRACTION
from splitaudit.detection.traces import Traces, find_traces
from splitaudit.io.candidates import SearchResult, search_partitions
from splitaudit.io.column_profiles import ColumnProfile, choose_columns
from splitaudit.io.frames import INDEX

# Duplicates lie within groups if all but this share of them have their group in common.
MAX_CROSSING_SHARE = 0.1
# In a longer table, dates are parsed only if they are declared or change the score.
MAX_PARSED_ROW_COUNT = 100_000


def _get_candidate_columns(dataset: Dataset) -> dict[str, Column]:
    """Return every column but the label and the declared time, with the locked rows null."""
    config, is_development = dataset.config, dataset.is_development
    excluded = {config.label, *(config.time.columns if config.time else []), INDEX}
    columns = {n: column for n, column in dataset.ingested.columns.items() if n not in excluded}
    if is_development.all():
        return columns
    return {name: pc.if_else(is_development, column, None) for name, column in columns.items()}


def _contains_duplicates(group_ids: Ints, duplicates: Ints) -> bool:
    repeats = np.flatnonzero(duplicates != np.arange(len(duplicates)))
    crossing_count = (group_ids[repeats] != group_ids[duplicates[repeats]]).sum()
    return bool(crossing_count < MAX_CROSSING_SHARE * len(repeats))


def _do_test_rows_repeat(dataset: Dataset, test_rows: Bools) -> bool:
    """Return whether unlabelled test rows repeat a training row about as often as those do."""
    is_known, twins = dataset.target.known, dataset.metadata.twins
    training, test = np.flatnonzero(is_known & ~test_rows), np.flatnonzero(test_rows & ~is_known)
    if not len(training) or not len(test):
        return False
    test_rate = has_shared_group(twins, test, training).mean()
    training_rate = (count_group_members(twins[training]) > 1).mean()
    lower, higher = sorted([test_rate, training_rate])
    return bool(lower > MIN_SETTLING_FRACTION * higher)


def _find_dataset_traces(dataset: Dataset, partitions: list[Partition]) -> Traces:
    """Find the traces, trying each declared or detected time and grouping for rolling windows."""
    metadata, rows = dataset.metadata, np.flatnonzero(dataset.is_development)
    times = [metadata.time, *(p.keys[0] for p in partitions if p.is_temporal)]
    if len(dataset.sides) <= MAX_PARSED_ROW_COUNT:
        columns = _get_candidate_columns(dataset)
        times += [ColumnProfile(name, columns[name]).dates for name in choose_columns(columns)]
    groupings = [group_ids.astype(np.float64) for group_ids in metadata.identities]
    groupings += [p.keys[0] for p in partitions if p.kind == "group"]
    known_times = [time for time in times if time is not None]
    return find_traces(dataset.features, dataset.target, rows, known_times, groupings)


def profile_dataset(
    dataset: Dataset, validation_file_names: Collection[str], threads: int
) -> DatasetProfile:
    """Look for duplicates, undeclared boundaries and traces of earlier preprocessing.

    The rows of `validation_file_names` rule each boundary in or out.
    """
    features, target, metadata = dataset.features, dataset.target, dataset.metadata
    pairs = find_neighbor_pairs(features, metadata, threads)
    test_rows = dataset.mark_files(validation_file_names) if validation_file_names else None
    search, skipped_reason = SearchResult(), ""
    dominant_features: tuple[str, ...] = ()
    if not dataset.config.scenarios:
        skipped_reason = "The dataset has `scenarios: false`, so no further boundary is guessed."
    elif not len(pairs.row):
        skipped_reason = "No row has an unrelated neighbour to compare with."
    else:
        columns = _get_candidate_columns(dataset)
        search = search_partitions(features, target, metadata, columns, test_rows, threads, pairs)
        dominant_features = find_dominant_features(features, target, metadata.units)
    labels_agree = do_duplicates_agree(target, metadata, pairs)
    # Rows whose features all describe their group are equal without being copies.
    describe_groups = labels_agree is False and any(
        _contains_duplicates(p.group_ids[0], metadata.twins)
        for p in search.confirmed
        if p.kind == "group"
    )
    return DatasetProfile(
        pairs,
        labels_agree or (are_duplicates_precise(features, metadata, pairs) and not describe_groups),
        _find_dataset_traces(dataset, search.confirmed),
        search.confirmed,
        skipped_reason,
        None if test_rows is None else find_distinguishing_columns(features, test_rows, threads),
        search.identifiers,
        search.possible,
        dominant_features,
        labels_agree is False
        and test_rows is not None
        and _do_test_rows_repeat(dataset, test_rows),
    )
