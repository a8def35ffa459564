"""Find a label that summarizes the period after its row, and estimate that period's length.

Two such labels share the part of their periods that overlaps, so their autocorrelation falls on a
straight line to zero at the horizon. A persistent label is autocorrelated too and is no leak, so
one of two further signs is required: the line ends in a sharp corner, or the features of later
rows reveal the label far better than those of its own row.
"""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.detection.univariate import make_outcomes, select_correlated_features

# The latest this many rows are examined, and horizons up to this many time steps.
MAX_ROW_COUNT, MAX_HORIZON = 20_000, 500
# A series must span this many horizons for its autocorrelation to be estimated.
MIN_HORIZON_COUNT = 10
# Periods of two steps have an autocorrelation of 0.5.
MIN_AUTOCORRELATION = 0.4
# The largest root mean square distance from the line, and from zero for one more horizon.
MAX_SHAPE_ERROR = 0.15
# At a corner, the label's differences have a negative autocorrelation of this many standard errors.
Z_THRESHOLD_CORNER = 5.0
# A later row's feature must explain this share of the label's variance, and this multiple of what
# it explains up to the row after the label's own, and be this many standard errors from zero.
MIN_LATER_R2, MIN_LATER_RATIO, Z_THRESHOLD_LATER = 0.2, 8.0, 3.5
MIN_COPY_R2 = 0.98


@dataclass(frozen=True)
class LabelHorizon:
    """The label looks `step_count` time steps ahead, which is `duration` in the time's units."""

    step_count: int
    duration: float
    autocorrelation: float


def _correlate(first: Floats, second: Floats, max_lag: int) -> Floats:
    """Return the correlation of `first[t]` with `second[..., t + lag]`, for centered series.

    The last axis has the lags from -`max_lag` to `max_lag`.
    """
    size = 1 << (len(first) + max_lag).bit_length()
    products = np.fft.irfft(np.fft.rfft(first, size).conj() * np.fft.rfft(second, size), size)
    norms = np.linalg.norm(first) * np.linalg.norm(second, axis=-1, keepdims=True)
    return np.asarray(products[..., np.arange(-max_lag, max_lag + 1)] / norms.clip(1e-300))


def _make_series(values: Floats, step_ids: Ints, step_groups: Ints) -> Floats:
    """Return the mean of `values` at each time step, minus the mean of the step's group."""
    is_known = ~np.isnan(values)
    counts = np.bincount(step_ids, is_known)
    means = np.bincount(step_ids, np.where(is_known, values, 0)) / counts.clip(1)
    centers = np.bincount(step_groups, means) / np.bincount(step_groups, counts > 0).clip(1)
    return np.where(counts > 0, means - centers[step_groups], 0)


def _fit_horizon(autocorrelations: Floats, max_horizon: int) -> int | None:
    """Return the horizon whose line fits `autocorrelations` from lag 1 on, if any fits well."""
    horizons, lags = np.arange(2, max_horizon + 1)[:, None], np.arange(1, len(autocorrelations) + 1)
    squares = (autocorrelations - (1 - lags / horizons).clip(0)) ** 2
    horizon = int(horizons[squares.sum(axis=1).argmin(), 0])
    error = squares[horizon - 2, : 2 * horizon].mean() ** 0.5
    return horizon if error <= MAX_SHAPE_ERROR else None


def _find_corner(labels: Floats, estimate: int) -> int | None:
    """Return the lag near `estimate` at which a step that entered the label leaves it again."""
    # Signs keep a few large changes from deciding the test.
    changes = np.sign(np.diff(labels))
    changes -= changes.mean()
    low, high = max(2, estimate // 2), 2 * estimate
    correlations = _correlate(changes, changes, high)[high + low :]
    z_scores = np.sort(-correlations) * len(changes) ** 0.5
    is_sharp = z_scores[-1] >= max(Z_THRESHOLD_CORNER, 2 * z_scores[-2])
    return low + int(correlations.argmin()) if is_sharp else None


def _is_known_next_step(explained: Floats) -> bool:
    """Return whether a feature is the previous row's label, which is then known at that time.

    `explained` has each feature's R² with the label, at the lags from minus to plus the horizon.
    """
    return bool((explained[:, explained.shape[1] // 2 + 1] >= MIN_COPY_R2).any())


def _is_revealed_later(explained: Floats, step_count: int) -> bool:
    """Return whether a feature in `explained` relates to the label only at lags above 1."""
    horizon = explained.shape[1] // 2
    # A rolling mean of past labels holds the label from lag 1 on. A future period unfolds slowly.
    known, later = explained[:, : horizon + 2].max(axis=1), explained[:, horizon + 2 :].max(axis=1)
    # Bartlett's variance of the correlation between two independent series with this horizon.
    variance = 2 * horizon / (3 * step_count)
    is_strong = later >= max(MIN_LATER_R2, Z_THRESHOLD_LATER**2 * variance)
    return bool((is_strong & (later >= MIN_LATER_RATIO * known)).any())


def estimate_label_horizon(
    features: Features, target: Target, metadata: SampleMetadata
) -> LabelHorizon | None:
    """Return how far the label looks ahead in `metadata.time`, or None if nothing shows that.

    Each declared identity is a series of its own. Rows of one series and time are averaged.
    """
    assert metadata.time is not None
    rows = np.flatnonzero(target.known & ~np.isnan(metadata.time))
    groups = (
        np.zeros(len(target.values), np.int64) if metadata.identity is None else metadata.identity
    )
    rows = rows[np.lexsort((metadata.time[rows], groups[rows]))][-MAX_ROW_COUNT:]
    time, is_new_group = metadata.time[rows], np.diff(groups[rows], prepend=-2) != 0
    is_new_step = is_new_group | (np.diff(time, prepend=np.nan) != 0)
    step_ids, step_groups = np.cumsum(is_new_step) - 1, np.cumsum(is_new_group)[is_new_step] - 1
    length = len(step_groups) // max(int(is_new_group.sum()), 1)
    max_horizon = min(length // MIN_HORIZON_COUNT, MAX_HORIZON)
    if max_horizon < 2 or not np.ptp(target.values[rows]):
        return None
    outcomes = make_outcomes(target, rows)[:1]
    labels = _make_series(outcomes[0], step_ids, step_groups)
    observed = _correlate(labels, labels, 2 * max_horizon)[2 * max_horizon + 1 :]
    # A class is taken as a threshold on a normal variable, whose correlation this recovers.
    latent = np.sin(np.pi / 2 * observed) if target.classes else observed
    if latent[0] < MIN_AUTOCORRELATION or not (horizon := _fit_horizon(latent, max_horizon)):
        return None
    corner = _find_corner(labels, horizon)
    # A number's corner is always visible. Thresholding it into classes blurs the corner.
    if not corner and not target.classes:
        return None
    columns = features.values[rows].T[~features.category]
    indices = select_correlated_features(columns, np.zeros(len(columns), bool), outcomes)
    series = [_make_series(column, step_ids, step_groups) for column in columns[indices]]
    explained = _correlate(labels, np.reshape(series, (-1, len(labels))), horizon) ** 2
    if _is_known_next_step(explained) or not (corner or _is_revealed_later(explained, len(labels))):
        return None
    horizon = corner or horizon
    times, is_same_group = time[is_new_step], step_groups[horizon:] == step_groups[:-horizon]
    durations = (times[horizon:] - times[:-horizon])[is_same_group]
    return LabelHorizon(horizon, float(np.quantile(durations, 0.9)), float(observed[0]))
