"""Whether duplicates are copies or coincidences, and the groups that altered copies form."""

import numpy as np
lazy from scipy.special import bdtrc

from splitaudit.core.arrays import Floats, Ints, find_connected_components
from splitaudit.core.duplicates import count_duplicates
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.detection import thresholds
from splitaudit.detection.neighbor_pairs import NeighborPairs, fit_search_space
from splitaudit.neighbors import Withhold


def _select_duplicated_pairs(metadata: SampleMetadata, pairs: NeighborPairs) -> tuple[Ints, Ints]:
    """Return the pairs whose row has a duplicate, or all pairs if those are few."""
    has_duplicate = np.bincount(metadata.twins)[metadata.twins[pairs.row]] > 1
    kept = has_duplicate | (has_duplicate.sum() < thresholds.MIN_PAIR_COUNT)
    return pairs.row[kept], pairs.neighbor[kept]


def _compare_disagreement(observed: Floats, reference: Floats) -> bool | None:
    """Return whether `observed` labels differ far less than `reference`; None if too few."""
    if (
        not len(reference)
        or len(observed) * (reference > 0).mean() < thresholds.MIN_EXPECTED_DISAGREEMENT_COUNT
    ):
        return None
    return bool(observed.mean() <= thresholds.MAX_RELATIVE_DISAGREEMENT * reference.mean())


def do_duplicates_agree(
    target: Target, metadata: SampleMetadata, pairs: NeighborPairs
) -> bool | None:
    """Return whether duplicates share their label, as copies do; None if too few have labels.

    Coincidences agree only as often as neighbors do.
    """
    later = np.flatnonzero(metadata.duplicate_groups != np.arange(len(metadata.twins)))
    observed = target.compute_disagreement(later, metadata.twins[later])
    return _compare_disagreement(
        observed[~np.isnan(observed)],
        target.compute_disagreement(*_select_duplicated_pairs(metadata, pairs)),
    )


def are_duplicates_precise(
    features: Features, metadata: SampleMetadata, pairs: NeighborPairs
) -> bool:
    """Return whether duplicates are too finely measured to coincide, whatever their labels."""
    if metadata.coincidental or not count_duplicates(metadata.twins):
        return False
    row, neighbor = _select_duplicated_pairs(metadata, pairs)
    differing = np.abs(features.values[row] - features.values[neighbor]) > 0
    return bool(
        not len(row) or np.median(differing.mean(axis=1)) >= thresholds.MIN_DIFFERING_FRACTION
    )


def has_near_pairs(pairs: NeighborPairs) -> bool:
    """Return whether more of `pairs` are too close than chance explains."""
    near_count, pair_count = int(pairs.near.sum()), len(pairs.row)
    if not near_count or near_count < thresholds.MIN_NEAR_FRACTION * pair_count:
        return False
    # Both rows of a close pair report it, so two count as one trial.
    return bool(
        bdtrc(near_count // 2 - 1, pair_count // 2, thresholds.NEAR_PROBABILITY)
        < thresholds.NEAR_ALPHA
    )


def do_near_pairs_agree(target: Target, pairs: NeighborPairs) -> bool | None:
    """Return `do_duplicates_agree` for the pairs that are too close."""
    # Where nearly every row has a copy, the other pairs are too few to compare with.
    are_few = (~pairs.near).sum() < thresholds.MIN_PAIR_COUNT
    reference = target.compute_disagreement(
        pairs.row, np.roll(pairs.neighbor, 1) if are_few else pairs.neighbor
    )
    observed = target.compute_disagreement(pairs.row, pairs.neighbor)[pairs.near]
    reference = reference[~pairs.near | are_few]
    # Where every neighbor has the row's label, a close one having it too shows nothing.
    if pairs.near.mean() * (reference > 0).mean() < thresholds.MIN_EXPECTED_DISAGREEMENT_FRACTION:
        return None
    return _compare_disagreement(observed, reference)


def group_near_duplicates(
    features: Features, duplicate_groups: Ints, pairs: NeighborPairs, threads: int
) -> Ints:
    """Return group ids that link rows within a radius derived from the near `pairs`."""
    if not pairs.near.any():
        return duplicate_groups
    rows = np.flatnonzero(~np.isnan(features.values).all(axis=1))
    preprocessor, scaler = fit_search_space(features, rows, threads)
    radius = thresholds.LINK_RADIUS_FACTOR * np.quantile(pairs.distance[pairs.near], 0.9)
    groups, queries, all_rows = duplicate_groups, rows, np.arange(len(duplicate_groups))
    # Each round joins every group to the nearest other. A row with none in reach never gets one.
    for _ in range(thresholds.MAX_LINK_ROUND_COUNT):
        other, distance = preprocessor.neighbors(
            scaler, rows, queries, Withhold(groups[rows], groups[queries])
        )
        queries, other = queries[distance <= radius], other[distance <= radius]
        if not len(queries):
            break
        groups = find_connected_components(
            len(groups), np.append(all_rows, queries), np.append(groups, other)
        )
    return groups
