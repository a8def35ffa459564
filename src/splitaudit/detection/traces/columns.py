"""Select the columns that an oversampler interpolates, and infer their original precision."""

from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import infer_rounding_step, is_off_grid, sample_values
from splitaudit.detection.traces.segments import FeatureSpace

# Lines are tested in this many columns, those with the most distinct values.
MAX_LINE_COLUMNS = 16
# Whole numbers in so short a range may be a category's codes, which SMOTENC does not interpolate.
MAX_CODE_RANGE = 12
# A column has fixed levels if at most this fraction of rows has a unique value.
MAX_SINGLETON_FRACTION = 0.01


def make_space(features: Features) -> FeatureSpace | None:
    """Return the space of the numeric columns without missing values, or None if there is none."""
    sample = sample_values(features.values, max(64, min(2048, 500_000 // len(features.names))))
    spread = sample.std(axis=0)
    is_counter = (np.diff(sample, axis=0) > 0).all(axis=0) & ~is_off_grid(sample[:8], 1.0).any(
        axis=0
    )
    has_no_missing = np.isfinite(np.ones(len(features.values)) @ features.values)
    usable = np.flatnonzero(~features.category & has_no_missing & (spread > 0) & ~is_counter)
    if not len(usable):
        return None
    candidates = usable[:: max(1, len(usable) // 512)]
    step = infer_rounding_step(sample[:, candidates])
    levels = (np.diff(np.sort(sample_values(sample, 256)[:, candidates], axis=0), axis=0) > 0).sum(
        axis=0
    )
    finest = np.lexsort((step / spread[candidates], -levels))[:MAX_LINE_COLUMNS]
    uses_all_columns = len(usable) == len(features.names)
    position = features.values if uses_all_columns else features.values.take(usable, axis=1)
    if len(usable) <= MAX_LINE_COLUMNS:
        return FeatureSpace(position, position, step, step)
    return FeatureSpace(
        position, features.values.take(candidates[finest], axis=1), step[finest], step[finest]
    )


def add_categories(space: FeatureSpace, features: Features, rows: Ints) -> FeatureSpace:
    """Add one-hot categories to `space.position`, weighted as SMOTENC weights them."""
    levels = [
        column[:, None] == np.unique(column[rows])[:MAX_CODE_RANGE]
        for column in features.values[:, features.category].T[:MAX_LINE_COLUMNS]
    ]
    if not levels:
        return space
    weight = np.median(space.position[rows].std(axis=0)) / 2**0.5
    return replace(space, position=np.hstack([space.position, weight * np.hstack(levels)]))


def drop_code_columns(space: FeatureSpace) -> FeatureSpace:
    is_kept = (space.step < 1) | (np.ptp(sample_values(space.values), axis=0) > MAX_CODE_RANGE)
    return FeatureSpace(
        space.position, space.values[:, is_kept], space.step[is_kept], space.original_step[is_kept]
    )


def infer_original_step(values: Floats, step: Floats) -> Floats:
    """Return each column's rounding step in `values`, ignoring one value that may be imputed."""
    ordered = np.sort(values, axis=0)
    ordered[1:][ordered[1:] == ordered[:-1]] = np.nan
    recorded_step = infer_rounding_step(ordered)
    is_unusual = is_off_grid(ordered, recorded_step * 10)
    ordered[is_unusual & (is_unusual.sum(axis=0) == 1)] = np.nan
    return np.maximum(infer_rounding_step(ordered), step)


def mark_excess_precision(space: FeatureSpace, values: Floats, reference: Ints) -> Bools:
    """Mark the rows of `values` with a value that the `reference` rows could not have.

    Such a value has more digits, or lies between the few levels of its column.
    """
    is_too_precise = np.zeros(len(values), dtype=bool)
    for index in np.flatnonzero(space.step < 1):
        column, step = values[:, index], space.step[index]
        levels, counts = np.unique(space.values[reference, index], return_counts=True)
        grid_size = np.ptp(levels) / step
        # Values with significant digits have a step, and yet lie on no one grid.
        is_on_grid = is_off_grid(
            levels, space.original_step[index]
        ).sum() <= 1 + MAX_SINGLETON_FRACTION * len(levels)
        if is_on_grid and space.original_step[index] > 5 * step:
            is_unusual = is_off_grid(column, space.original_step[index])
            _, value_indices, repeats = np.unique(
                column[is_unusual], return_inverse=True, return_counts=True
            )
            is_unusual[is_unusual] = repeats[value_indices] <= 5 * is_unusual.sum() / max(
                len(repeats), 1
            )
        elif (counts == 1).sum() <= MAX_SINGLETON_FRACTION * len(
            reference
        ) and grid_size > 20 * len(levels):
            _, value_indices, repeats = np.unique(column, return_inverse=True, return_counts=True)
            is_unusual = (repeats[value_indices] <= 1 + 20 * len(column) / grid_size) & (
                column > levels[0]
            )
            is_unusual &= column < levels[-1]
        else:
            continue
        is_too_precise[is_unusual] |= ~np.isin(column[is_unusual], levels)
    return is_too_precise
