"""Infer the precision with which each column was recorded."""

import numpy as np

from splitaudit.core.arrays import Bools, Floats

# Sums and text conversions disturb the last few of a double's sixteen digits.
DOUBLE_DIGITS = 12
SINGLE_STEP = 2.0**-22
# `%g` writes six significant digits, and single precision takes up to nine.
MIN_SIGNIFICANT_DIGITS, SINGLE_DIGITS = 6, 9
SCREENING_SAMPLE_SIZE = 2048


def sample_values(values: Floats, rows: int = SCREENING_SAMPLE_SIZE) -> Floats:
    """Return a seeded sample of at most `rows` rows of `values`, in their order."""
    if len(values) <= rows:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), rows, replace=False))]


def is_off_grid(values: Floats, step: Floats | float) -> Bools:
    """Mark the `values` that are no multiple of `step`. NaN is on every grid."""
    counts = values / step
    return np.asarray(np.abs(counts - np.rint(counts)) > 1e-9 + 1e-15 * np.abs(counts))


def infer_rounding_step(values: Floats) -> Floats:
    """Return each column's rounding step: 1 for integers, 0.01 for two decimals.

    For a column with a fixed number of significant digits, it is the step of the largest values.
    """
    largest = np.fmax.reduce(np.abs(values), axis=0, initial=0)
    decade = 10 ** np.floor(np.log10(np.where(largest > 0, largest, 1)))
    finest = np.minimum(decade * 10.0 ** (1 - DOUBLE_DIGITS), 1)
    step = np.ones(values.shape[1])
    for rows in (sample_values(values, 8), values):
        step = _refine_step(rows, step, finest)
    long_columns = np.flatnonzero(step < decade * 10.0 ** (0.5 - MIN_SIGNIFICANT_DIGITS))
    sample = sample_values(values, 256)[:, long_columns]
    with np.errstate(over="ignore"):
        is_single = ~(np.abs(sample.astype(np.float32) - sample) > 1e-15 * np.abs(sample)).any(
            axis=0
        )
    is_single &= step[long_columns] < 1
    decades = 10 ** np.floor(np.log10(np.where(np.abs(sample) > 0, np.abs(sample), 1)))
    digits = _refine_step(
        sample / decades,
        np.ones(len(long_columns)),
        np.full(len(long_columns), 10.0**-SINGLE_DIGITS),
    )
    # With fixed decimals, the small values have fewer digits, and none is finer than the largest.
    is_floating = (digits > 10.0 ** (0.5 - SINGLE_DIGITS)) & (
        step[long_columns] < digits * decade[long_columns] / 2
    )
    is_floating &= digits < 10.0 ** (1.5 - MIN_SIGNIFICANT_DIGITS)
    step[long_columns] = np.where(is_floating, digits * decade[long_columns], step[long_columns])
    limited_columns = long_columns[is_single | is_floating]
    step[limited_columns] = np.maximum(
        step[limited_columns], SINGLE_STEP * largest[limited_columns]
    )
    return step


def _refine_step(values: Floats, step: Floats, finest: Floats) -> Floats:
    """Divide each column's `step` by ten until its `values` are on the grid, down to `finest`."""
    decimals = np.rint(-np.log10(step))
    active = np.flatnonzero(step > 2 * finest)
    while len(active):
        active = active[is_off_grid(values[:, active], 10.0 ** -decimals[active]).any(axis=0)]
        decimals[active] += 1
        active = active[10.0 ** -decimals[active] > 2 * finest[active]]
    return np.asarray(10.0**-decimals)
