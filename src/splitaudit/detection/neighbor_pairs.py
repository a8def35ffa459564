"""Each row's nearest other row, and whether it is too close for chance."""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.detection import thresholds
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import Scaler
from splitaudit.neighbors import Withhold


@dataclass(frozen=True)
class NeighborPairs:
    """`near` marks a neighbour that is far closer than the rows around it suggest."""

    row: Ints
    neighbor: Ints
    distance: Floats
    near: Bools


def _mark_near(
    values: Floats, rows: Ints, nearest: Floats, results: list[tuple[Ints, Floats]], thinning: float
) -> Bools:
    """Mark where `nearest` is too small for `results`: four samples of 1 / (4 * `thinning`)."""
    neighbors, distances = (np.array(part) for part in zip(*results, strict=True))
    order = np.argsort(distances, axis=0, kind="stable")
    third, fourth = np.take_along_axis(distances, order[2:], axis=0)
    usable = (third > 0) & np.isfinite(fourth)
    if usable.sum() < thresholds.MIN_SURVEYED_COUNT:
        return np.zeros(len(rows), dtype=bool)
    dimension = thresholds.MEDIAN_LOG_STEP / max(
        np.median(np.log(fourth[usable] / third[usable])), 1e-9
    )
    # Rows that agree in many features, as zeros do, have only the others to be near in.
    other = np.take_along_axis(neighbors, order[2:3], axis=0)[0]
    differing_counts = (np.abs(values[rows] - values[other]) > 0).sum(axis=1).clip(1)
    ratio = (thresholds.NEAR_DISTANCE_QUANTILE / thinning) ** (
        1 / np.minimum(dimension, differing_counts)
    )
    max_ratio = thresholds.MAX_NEAR_RATIO if thinning == 1 else thresholds.MAX_THINNED_NEAR_RATIO
    # Among many copies of one row the third is close too, so the median bounds it from below.
    reference = np.maximum(third, np.median(third[usable]) * thresholds.MIN_REFERENCE_FRACTION)
    return np.asarray(usable & (nearest > 0) & (nearest < np.minimum(max_ratio, ratio) * reference))


def _select_measurements(features: Features, rows: Ints) -> Features:
    """Return `features` without a minority of features with few distinct values.

    Neighbours share those by construction, and with them whatever they imply, such as a season.
    """
    ordered = np.sort(features.values[rows[:: max(1, len(rows) // 500)]], axis=0)
    varied = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1 >= thresholds.MIN_MEASURED_VALUE_COUNT
    if varied.all() or varied.sum() < max(2, len(varied) / 2):
        return features
    return features.select_columns(varied)


def fit_search_space(features: Features, known: Ints, threads: int) -> tuple[Preprocessor, Scaler]:
    """Return the features and the scale in which to measure distances among the `known` rows."""
    filled = features.select_columns(
        ~np.isnan(features.values[sample_rows(known, thresholds.SURVEY_SIZE, 0)]).all(axis=0)
    )
    preprocessor = Preprocessor(
        _select_measurements(filled, sample_rows(known, thresholds.SURVEY_SIZE, 0)), threads=threads
    )
    return preprocessor, preprocessor.fit(known, known[:0])


def find_neighbor_pairs(
    features: Features, metadata: SampleMetadata, threads: int = 1
) -> NeighborPairs:
    """Return the nearest neighbor of a sample of rows, outside their duplicates and identity."""
    labelled = np.flatnonzero(metadata.strata >= 0)
    rows, units = sample_rows(labelled, thresholds.SURVEY_SIZE, 0), metadata.units
    preprocessor, scaler = fit_search_space(features, labelled, threads)
    # Shuffled, so that ties do not all point to the top of the file.
    quarters = np.array_split(np.random.default_rng(0).permutation(labelled), 4)

    def search_quarters(size: int, validation: Ints) -> list[tuple[Ints, Floats]]:
        parts = (quarter[:size] for quarter in quarters)
        return [
            preprocessor.neighbors(scaler, p, validation, Withhold(units[p], units[validation]))
            for p in parts
        ]

    results = search_quarters(quarter_size := len(quarters[0]), rows)
    neighbors, distances = (np.array(part) for part in zip(*results, strict=True))
    neighbor, nearest = neighbors[distances.argmin(axis=0), np.arange(len(rows))], distances.min(0)
    near = _mark_near(preprocessor.features.values, rows, nearest, results, 1)

    def mark_near_in_thinned(indices: Ints) -> Bools:
        """A row with many copies has one in every quarter, but seldom in a thinner sample."""
        return _mark_near(
            preprocessor.features.values,
            rows[indices],
            nearest[indices],
            search_quarters(thinned_size, rows[indices]),
            quarter_size / thinned_size,
        )

    thinned_size, all_indices = (
        max(quarter_size // thresholds.THINNING_FACTOR, thresholds.MIN_SURVEYED_COUNT // 3),
        np.arange(len(rows)),
    )
    if (
        thinned_size < quarter_size
        and mark_near_in_thinned(sample_rows(all_indices, thresholds.QUERY_COUNT, 0)).mean()
        >= thresholds.MIN_THINNED_NEAR_FRACTION
    ):
        near |= mark_near_in_thinned(all_indices)
    kept = (neighbor >= 0) & (
        metadata.duplicate_groups[neighbor] != metadata.duplicate_groups[rows]
    )
    return NeighborPairs(rows[kept], neighbor[kept], nearest[kept], near[kept])
