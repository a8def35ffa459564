"""Find the partitions that nobody declared and that a score depends on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from splitaudit.core.arrays import Bools, Ints, get_first_occurrence, is_row_counter, sample_groups
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.core.text import Column
from splitaudit.detection import thresholds
from splitaudit.detection.applicability import Holdout
from splitaudit.detection.clusters import iterate_cluster_levels
from splitaudit.detection.near_duplicates import (
    do_near_pairs_agree,
    group_near_duplicates,
    has_near_pairs,
)
from splitaudit.detection.neighbor_pairs import NeighborPairs, find_neighbor_pairs
from splitaudit.detection.orders import are_neighbors_adjacent
from splitaudit.detection.partitions import Candidate, Partition
from splitaudit.detection.refitting import Measurement, Refitter
from splitaudit.detection.search import (
    APPLICABILITY_RANKS,
    iterate_crossed,
    measure_block_sizes,
    measure_candidates,
    select_distinct,
    select_possible,
)
from splitaudit.detection.validation import Sample, renumber_groups
from splitaudit.io.column_profiles import ColumnProfile, choose_columns
from splitaudit.io.partition_keys import PartitionBuilder
from splitaudit.io.proposals import Pool


def _find_copies(target: Target, metadata: SampleMetadata) -> Bools:
    """Return the rows that repeat an earlier row, if such rows nearly always repeat its label.

    Rows that share their features but not their label are no copies. They may well be one group.
    """
    first = metadata.duplicate_groups
    rows = np.flatnonzero((first != np.arange(len(first))) & target.known & target.known[first])
    values, is_copy = target.values[rows], np.zeros(len(first), dtype=bool)
    others = np.random.default_rng(0).choice(target.values[target.known], len(rows))
    is_equal = values == target.values[first[rows]]
    if (~is_equal).sum() <= thresholds.MAX_RELATIVE_DISAGREEMENT * (values != others).sum():
        is_copy[rows[is_equal]] = True
    return is_copy


def _make_pool(
    features: Features,
    target: Target,
    metadata: SampleMetadata,
    columns: Mapping[str, Column],
    test_rows: Bools | None,
) -> Pool:
    """Return the usable rows, or runs of them if the table is long."""
    is_usable = target.known if test_rows is None else target.known | test_rows
    names, usable = choose_columns(columns), np.flatnonzero(is_usable)
    size = min(thresholds.MAX_POOL_ROW_COUNT, thresholds.MAX_POOL_CELL_COUNT // max(len(names), 1))
    runs = np.arange(len(is_usable)) // thresholds.SHORT_BLOCK_SIZE
    rows = np.flatnonzero(sample_groups(runs, usable, size, 0))
    profiles = [
        ColumnProfile(name, pa.chunked_array(columns[name].take(rows)).combine_chunks())
        for name in names
    ]
    return Pool(
        rows,
        len(runs),
        features.take(rows),
        Target(target.values[rows], target.classes),
        [profile for profile in profiles if len(profile.preview)],
        (target.known & ~_find_copies(target, metadata))[rows],
        len(rows) / len(usable),
        test_rows is not None,
    )


def _propose_near_duplicates(
    features: Features, target: Target, metadata: SampleMetadata, pairs: NeighborPairs, threads: int
) -> Iterator[Candidate]:
    """Yield the groups of altered copies, for every row of the table."""
    do_agree = has_near_pairs(pairs) and do_near_pairs_agree(target, pairs)
    if do_agree is not False:
        groups = group_near_duplicates(features, metadata.duplicate_groups, pairs, threads)
        # Links that chain much of the table together follow a dense region, and no copies.
        if np.bincount(groups).max() <= thresholds.MAX_GROUP_FRACTION * target.known.sum():
            config, is_proven = {"identity": {"near_copies": True}}, bool(do_agree)
            yield Candidate(
                "similar", (), config, renumber_groups(groups), (), True, is_proven=is_proven
            )


def _are_classes(groups: Ints, target: Target) -> bool:
    """Return whether most rows are in a group that holds most of their class.

    Holding out such a group holds out the class, which no model can survive.
    """
    if not target.classes:
        return False
    labels = target.strata[target.known]
    cells = renumber_groups(groups[target.known] * len(target.classes) + labels)
    return bool(np.median(np.bincount(cells)[cells] / np.bincount(labels)[labels]) > 0.5)


def _propose_clusters(
    pool: Pool, features: Features, target: Target, pairs: NeighborPairs, threads: int
) -> Iterator[Candidate]:
    """Yield clusters of similar rows at each level, for every row of the table."""
    near, far = (
        target.compute_disagreement(pairs.row, rows)
        for rows in (pairs.neighbor, np.random.default_rng(0).permutation(pairs.row))
    )
    # Clusters cannot leak more than a row's nearest neighbor knows of its label.
    has_skill = near.sum() < (1 - 2 * thresholds.MIN_CLUSTER_EFFECT) * far.sum()
    if not has_skill or pool.row_count * features.values.size > thresholds.MAX_CLUSTERING_COST:
        return
    for level, clusters in enumerate(iterate_cluster_levels(features, threads), 1):
        groups = renumber_groups(clusters)
        count = len(np.unique(groups[pool.rows]))
        if _are_classes(groups, target):
            return
        if count >= thresholds.MIN_IDENTIFIER_COUNT and pool.can_hold_out(groups[pool.rows]):
            yield Candidate("similar", (), {"identity": {"cluster_level": level}}, groups)
        # Each level at least halves the number of clusters.
        if count < 2 * thresholds.MIN_IDENTIFIER_COUNT:
            return


def _settle(candidate: Candidate, holdout: Holdout) -> Candidate:
    """Return `candidate` with the test rows' verdict, where its own keys can give one."""
    if candidate.times is not None:
        applies = holdout.assess_times(candidate.times).applies
        if applies and not candidate.is_named and is_row_counter(candidate.times):
            return candidate
    elif candidate.kind == "order":
        return candidate
    else:
        applies = holdout.assess_groups(candidate.groups, "").applies
    if not applies or (candidate.kind in ("similar", "spatial") and not candidate.is_named):
        return replace(candidate, applies=applies)
    # The test rows do have new values, so the loss of a needed category is part of the effect.
    return replace(candidate, applies=True, is_plausible=True, is_numeric=False, omitted=())


def _describe_curve(chosen: Measurement, curve: Sequence[Measurement]) -> Iterator[dict[str, Any]]:
    for measurement in curve:
        candidate, score = measurement.candidate, measurement.effect.separated
        margin = 2 * measurement.separated.estimate_score_error(candidate.groups[measurement.rows])
        yield {
            "size": candidate.config["identity"]["size"],
            "blocks": candidate.group_count,
            "metric": "roc_auc" if measurement.separated.sample.target.classes else "r2",
            "value": score,
            "low": score - margin,
            "high": min(score + margin, 1.0),
            "chosen": measurement is chosen,
        }


@dataclass(frozen=True)
class SearchResult:
    """What the search found.

    Attributes:
        confirmed: The partitions whose effect is material and beyond chance. Those that the test
            rows rule in come first and those that they rule out last; otherwise the best supported
            come first.
        possible: Further partitions that lower the score, though not beyond doubt.
        identifiers: Columns that look like identifiers and repeat, but are not confirmed. Another
            model than the search's forest may yet exploit them.
    """

    confirmed: list[Partition] = field(default_factory=list)
    possible: list[Partition] = field(default_factory=list)
    identifiers: list[Partition] = field(default_factory=list)


def _is_evident_identifier(candidate: Candidate) -> bool:
    """Return whether `candidate` is a whole column that is named an identifier, or a panel's."""
    is_column = candidate.kind == "group" and isinstance(candidate.config["identity"], str)
    return is_column and candidate.is_plausible and (candidate.is_named or not candidate.omitted)


def _is_declared(candidate: Candidate, identities: Sequence[Ints]) -> bool:
    """Return whether one of the declared `identities` keeps each group of `candidate` whole."""
    rows = np.flatnonzero(candidate.groups >= 0)
    first_rows = rows[get_first_occurrence(candidate.groups[rows])]
    return any(((ids[rows] == ids[first_rows]) & (ids[rows] >= 0)).all() for ids in identities)


def search_partitions(
    features: Features,
    target: Target,
    metadata: SampleMetadata,
    columns: Mapping[str, Column],
    test_rows: Bools | None = None,
    threads: int = 1,
    pairs: NeighborPairs | None = None,
) -> SearchResult:
    """Find the undeclared partitions that the score depends on, the same for any `threads`.

    Args:
        features: The features of every row.
        target: The labels. Rows without one are not fitted on.
        metadata: The duplicates, and any declared identity or time. Effects are on top of those.
        columns: Every recorded column but the label and the declared time, in the table's order.
        test_rows: The rows of the user's validation file, with or without labels.
        threads: The number of threads for searches of nearest neighbors.
        pairs: The result of `find_neighbor_pairs`, if the caller has it already.
    """
    if target.known.sum() < 2 * thresholds.MIN_GROUP_COUNT:
        return SearchResult()
    holdout = None if test_rows is None else Holdout(target.known & ~test_rows, test_rows)
    pool = _make_pool(features, target, metadata, columns, test_rows)
    searched = np.flatnonzero(pool.is_searched)
    if len(searched) < 2 * thresholds.MIN_GROUP_COUNT:
        return SearchResult()
    units = pool.rows if metadata.identity is None else metadata.identity[pool.rows]
    sample = Sample(pool.features, pool.target, renumber_groups(units)).take(searched)
    refitter = Refitter(sample, pool.sampled_fraction < 1)
    similar_rows: dict[str, Ints] = {}

    def prepare_candidates(pooled: list[Candidate], whole: Iterator[Candidate]) -> list[Candidate]:
        """Return the candidates of the pool's rows and of all rows, on the searched rows."""
        for candidate in whole:
            similar_rows[str(candidate.config)] = candidate.groups
            pooled = [*pooled, candidate.take(pool.rows)]
        if holdout:
            pooled_holdout = Holdout(holdout.is_training[pool.rows], holdout.is_test[pool.rows])
            pooled = [_settle(candidate, pooled_holdout) for candidate in pooled]
            pooled = [c for c in pooled if c.is_plausible or c.applies is None or not c.is_forward]
        return [candidate.take(searched) for candidate in pooled]

    identities = [ids[pool.rows] for ids in metadata.identities]
    proposed = [c for c in pool.propose_groups() if not _is_declared(c, identities)]
    proposed += [*pool.propose_pairs(), *pool.propose_spatial_blocks()]
    proposed += pool.propose_similar_texts()
    pairs = pairs or find_neighbor_pairs(features, metadata, threads)
    if metadata.time is None:
        is_local = are_neighbors_adjacent(np.abs(pairs.row - pairs.neighbor))
        proposed += [*pool.propose_times(), *pool.propose_file_blocks(is_local)]
    near_duplicates = _propose_near_duplicates(features, target, metadata, pairs, threads)
    candidates = prepare_candidates(proposed, near_duplicates)
    measurements = measure_candidates(refitter, candidates)
    is_undeclared = metadata.identity is None and metadata.time is None
    if is_undeclared and not any(m.is_confirmed for m in measurements):
        clusters = _propose_clusters(pool, features, target, pairs, threads)
        candidates = prepare_candidates([], clusters)
        measurements += measure_candidates(refitter, candidates)

    builder = PartitionBuilder(features, columns, holdout, similar_rows, threads)
    confirmed = [measurement for measurement in measurements if measurement.is_confirmed]
    selected = select_distinct(confirmed)[: thresholds.MAX_PARTITION_COUNT]
    # A user who declared a boundary has said what the model is for.
    possible = select_possible(measurements, selected) if is_undeclared else []
    partitions = []
    for measurement in [*selected, *iterate_crossed(refitter, selected)]:
        chosen, curve = measurement, list[Measurement]()
        if measurement.candidate.kind == "spatial":
            chosen, curve = measure_block_sizes(refitter, measurement, candidates)
        elif measurement.candidate.kind == "similar" and not measurement.is_plausible:
            chosen = measure_block_sizes(refitter, measurement, candidates)[0]
        partition = builder.build(chosen.candidate, chosen.effect.value)
        partitions.append(replace(partition, curve=tuple(_describe_curve(chosen, curve))))
    # Of the partitions that the test rows lie beyond, the strictest decides their score.
    partitions.sort(key=lambda p: (APPLICABILITY_RANKS[p.applies], -p.effect * bool(p.applies)))
    reported = {name for partition in partitions for name in partition.columns}
    unconfirmed = [
        c for c in proposed if _is_evident_identifier(c) and reported.isdisjoint(c.columns)
    ]
    return SearchResult(
        partitions[: thresholds.MAX_PARTITION_COUNT],
        [builder.build(m.candidate, m.effect.value) for m in possible],
        [builder.build(c, 0.0) for c in unconfirmed[: thresholds.MAX_UNCONFIRMED_COUNT]],
    )
