"""Find columns that are a rolling statistic of the label over a window with the row's own label.

Each statistic is recomputed for every window size on a few rows, and compared with the columns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, product

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces.encoding import Encoding, Kind
from splitaudit.detection.traces.precision import infer_rounding_step, is_off_grid, sample_values

# A year of days. A median needs a sort for each size, so its windows are shorter.
MAX_WINDOW_SIZE, MAX_MEDIAN_WINDOW_SIZE = 366, 31
# The smoothing factors of exponential weighting: whole spans, and multiples of 0.05.
SMOOTHING_FACTORS = np.concatenate([2 / np.arange(3, 102), np.arange(1, 20) / 20])
# These bound the cost: the rows of one series, and the orders and groupings that are combined.
MAX_SERIES_LENGTH, MAX_ORDER_COUNT, MAX_GROUPING_COUNT = 3000, 3, 8
SCREENING_PROBE_COUNT, PROBE_COUNT = 8, 400
# The first rows of a series may have been computed from rows that were then removed.
MIN_SCREENING_FRACTION, MIN_MATCH_FRACTION = 0.75, 0.9
# The statistic must change on this many probes, since only those tell it from its lagged version.
MIN_CHANGE_COUNT = 15
# Adjacent windows overlap. Windows of two independent labels have an autocorrelation of 0.5.
MIN_AUTOCORRELATION = 0.2
# A column that correlates less with the label cannot leak much. The strongest few are tested.
MIN_CORRELATION, MAX_COLUMN_COUNT = 0.1, 24
SAMPLE_SIZE = 1000
MAX_COPY_FRACTION = 0.98

_LAGS = np.arange(MAX_WINDOW_SIZE)
# The row offsets of trailing, centered and leading windows, in the order in which a window grows.
WINDOW_OFFSETS = (-_LAGS, (_LAGS + 1) // 2 * (-1) ** _LAGS, _LAGS)


@dataclass(frozen=True)
class _Series:
    """The table's `rows`, sorted by group and then in time, with their `labels` and `groups`."""

    rows: Ints
    labels: Floats
    groups: Floats

    def get_windows(self, positions: Ints, offsets: Ints) -> Floats:
        """Return the labels at `offsets` from each of `positions`; NaN outside its group."""
        indices = positions[:, None] + offsets
        clipped = indices.clip(0, len(self.rows) - 1)
        is_inside = (clipped == indices) & (self.groups[clipped] == self.groups[positions, None])
        return np.where(is_inside, self.labels[clipped], np.nan)


def _compute_sums(windows: Floats) -> Floats:
    return np.nancumsum(windows, axis=1)


def _compute_means(windows: Floats) -> Floats:
    return np.asarray(_compute_sums(windows) / np.cumsum(~np.isnan(windows), axis=1))


def _compute_deviations(windows: Floats) -> Floats:
    shifted, counts = windows - windows[:, :1], np.cumsum(~np.isnan(windows), axis=1)
    squares = _compute_sums(shifted**2) - _compute_sums(shifted) ** 2 / counts
    return np.asarray(np.sqrt(squares.clip(0) / (counts - 1).clip(1)))


def _compute_medians(windows: Floats) -> Floats:
    is_included = np.tri(MAX_MEDIAN_WINDOW_SIZE, dtype=bool)
    ordered = np.sort(np.where(is_included, windows[:, None, :MAX_MEDIAN_WINDOW_SIZE], np.nan))
    counts = (~np.isnan(ordered)).sum(axis=2, keepdims=True)
    middle = np.concatenate([(counts - 1) // 2, counts // 2], axis=2)
    return np.asarray(np.take_along_axis(ordered, middle, axis=2).mean(axis=2))


@cache
def _get_exponential_weights() -> Floats:
    return np.asarray((1 - SMOOTHING_FACTORS) ** _LAGS[:, None])


def _compute_exponential_means(windows: Floats) -> Floats:
    weights = _get_exponential_weights()
    return np.asarray(np.nan_to_num(windows) @ weights / (~np.isnan(windows) @ weights))


# Each maps windows to the statistic for every window size, or for every smoothing factor.
STATISTICS: dict[Kind, Callable[[Floats], Floats]] = {
    "rolling_mean": _compute_means,
    "rolling_sum": _compute_sums,
    "rolling_median": _compute_medians,
    "rolling_maximum": partial(np.fmax.accumulate, axis=1),
    "rolling_minimum": partial(np.fmin.accumulate, axis=1),
    "rolling_standard_deviation": _compute_deviations,
    "exponential_mean": _compute_exponential_means,
}


def _compute_expanding(series: _Series, kind: Kind, positions: Ints) -> Floats:
    """Return the sum or the mean of each group's labels up to `positions`, as one column."""
    starts = np.searchsorted(series.groups, series.groups[positions])
    sums, counts = (
        np.concatenate([[0], np.nancumsum(values)])
        for values in (series.labels, ~np.isnan(series.labels))
    )
    divisor = counts[positions + 1] - counts[starts] if kind == "expanding_mean" else 1
    return np.asarray((sums[positions + 1] - sums[starts]) / divisor)[:, None]


def _iterate_statistics(series: _Series) -> Iterator[tuple[Kind, Callable[[Ints], Floats]]]:
    """Yield functions from positions in `series` to a statistic, as positions × variants."""

    def compute_rolling(kind: Kind, offsets: Ints, positions: Ints) -> Floats:
        return STATISTICS[kind](series.get_windows(positions, offsets))

    for offsets, kind in product(WINDOW_OFFSETS, STATISTICS):
        yield kind, partial(compute_rolling, kind, offsets)
    yield "expanding_mean", partial(_compute_expanding, series, "expanding_mean")
    yield "expanding_sum", partial(_compute_expanding, series, "expanding_sum")


def _is_exact_match(values: Floats, variants: Floats, labels: Floats, tolerance: float) -> bool:
    """Return whether a column equals one of a statistic's `variants`, also where either changes.

    A legitimate feature is the statistic of the previous row, and matches only where both agree.

    Args:
        values: The column at the probes, and at the rows before them: 2 × probes.
        variants: The statistic at the same rows: 2 × probes × variants.
        labels: The probes' labels.
        tolerance: The largest difference that rounding explains.
    """
    is_known = ~np.isnan(values[0])[:, None]
    is_match = np.abs(variants[0] - values[0, :, None]) <= tolerance
    is_changed = np.abs(variants[0] - variants[1]) > 1.5 * tolerance
    is_changed = is_known & (is_changed | (np.abs(values[0] - values[1]) > 3 * tolerance)[:, None])
    change_counts = is_changed.sum(axis=0)
    is_exact = is_match.sum(axis=0) >= MIN_MATCH_FRACTION * is_known.sum()
    is_exact &= (is_match & is_changed).sum(axis=0) >= MIN_MATCH_FRACTION * change_counts
    # Where labels come in long runs, a lagged label equals a window of the row's own label alone.
    is_own_label = np.abs(variants[0] - labels[:, None]) <= tolerance
    is_exact &= (is_match & ~is_own_label).sum(axis=0) >= MIN_CHANGE_COUNT
    # A baseline, such as each subject's first weight, changes only by taking its row's label.
    if len(np.unique(labels)) > 2:
        is_exact &= (
            is_changed[np.abs(values[0] - labels) > tolerance].sum(axis=0) >= change_counts / 4
        )
    return bool((is_exact & (change_counts >= MIN_CHANGE_COUNT)).any())


def _mark_autocorrelated(values: Floats, groups: Floats, positions: Ints) -> Bools:
    """Mark the columns that change at `positions`, but by little for their spread in `groups`."""
    _, starts, group_ids = np.unique(groups, return_index=True, return_inverse=True)
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float).clip(1)
    centered = values - (np.add.reduceat(np.nan_to_num(values), starts) / counts)[group_ids]
    changes = np.nan_to_num(values[positions] - values[positions - 1])
    variation = np.nansum(centered**2, axis=0)
    is_smooth = (changes**2).sum(axis=0) < 2 * (1 - MIN_AUTOCORRELATION) * variation
    return np.asarray(is_smooth & (np.count_nonzero(changes, axis=0) >= MIN_CHANGE_COUNT))


def _match_series(
    series: _Series, values: Floats, tolerances: Floats, eligible: dict[Kind, Bools]
) -> dict[int, Kind]:
    """Return the statistic that each column of `values` equals. Its rows are those of `series`."""
    changes = np.diff(series.labels)
    positions = 1 + np.flatnonzero((np.diff(series.groups) == 0) & ~np.isnan(changes))
    changed = positions[changes[positions - 1] != 0]
    if len(changed) < SCREENING_PROBE_COUNT:
        return {}
    if not (is_smooth := _mark_autocorrelated(values, series.groups, positions)).any():
        return {}
    # Later rows are the likeliest to have their whole window in the table.
    depths = changed - np.searchsorted(series.groups, series.groups[changed])
    screening = sample_rows(changed[depths >= np.median(depths)], SCREENING_PROBE_COUNT, seed=0)
    probes = sample_rows(positions[positions >= positions[len(positions) // 4]], PROBE_COUNT, 0)
    observed = values[screening].T[:, :, None]
    min_hits = np.maximum(MIN_SCREENING_FRACTION * (~np.isnan(observed)).sum(axis=(1, 2)), 3)
    kinds: dict[int, Kind] = {}
    for kind, compute in _iterate_statistics(series):
        if not (
            columns := [
                i for i in np.flatnonzero(is_smooth & eligible[kind]).tolist() if i not in kinds
            ]
        ):
            continue
        is_match = np.abs(compute(screening) - observed[columns]) <= tolerances[columns, None, None]
        if candidates := [
            *compress(columns, is_match.sum(axis=1).max(axis=1) >= min_hits[columns])
        ]:
            pairs = np.array([probes, probes - 1])
            variants, labels = np.array([compute(row) for row in pairs]), series.labels[probes]
            for index in candidates:
                if _is_exact_match(values[pairs, index], variants, labels, tolerances[index]):
                    kinds[index] = kind
    return kinds


def _correlate_columns(values: Floats, labels: Floats) -> Floats:
    """Return the correlation of each column of `values` with `labels`, with NaN as the mean."""
    means = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0).clip(1)
    centered, deviations = np.nan_to_num(values - means), labels - labels.mean()
    norms = np.linalg.norm(centered, axis=0) * np.linalg.norm(deviations)
    return np.asarray(deviations @ centered / norms.clip(1e-300))


def _mark_eligible(
    values: Floats, labels: Floats, tolerances: Floats, low: float, high: float
) -> dict[Kind, Bools]:
    """Mark the columns of `values` that each statistic could give, in any order of the rows.

    `low` and `high` are the extremes of all labels, of which `labels` is a sample.
    """

    def mark_bounded(lower: Floats | float, upper: Floats | float) -> Bools:
        is_outside = (values < lower - tolerances) | (values > upper + tolerances)
        return np.asarray(is_outside.mean(axis=0) <= 0.02)

    column, is_related = labels[:, None], _correlate_columns(values, labels) >= MIN_CORRELATION
    # Rounding to the labels' whole range would hide most changes of a mean or a median.
    is_fine = 4 * tolerances < high - low
    is_central = is_related & is_fine & mark_bounded(low, high)
    is_sum = is_related & mark_bounded(column if low >= 0 else -np.inf, np.inf)
    spread_correlations = _correlate_columns(values, np.abs(labels - np.median(labels)))
    return {
        "rolling_mean": is_central,
        "exponential_mean": is_central,
        "expanding_mean": is_central,
        "rolling_median": is_central,
        "rolling_sum": is_sum,
        "expanding_sum": is_sum,
        "rolling_maximum": is_related & mark_bounded(column, high),
        "rolling_minimum": is_related & mark_bounded(low, column),
        "rolling_standard_deviation": is_fine
        & (spread_correlations >= MIN_CORRELATION)
        & mark_bounded(0, high - low),
    }


def _iterate_feature_groupings(features: Features, rows: Ints) -> Iterator[Floats]:
    """Yield the categories, and then the integer columns, whose values are shared by many rows."""
    sample = features.values[sample_rows(rows, 256, seed=0)]
    is_integer = ~is_off_grid(sample, 1.0).any(axis=0) & ~features.category
    indices = np.concatenate([np.flatnonzero(features.category), np.flatnonzero(is_integer)])
    for index in indices[:MAX_GROUPING_COUNT]:
        yield features.values[:, index]


def _iterate_series(
    labels: Floats, rows: Ints, times: Sequence[Floats], groupings: Sequence[Floats]
) -> Iterator[_Series]:
    """Yield the start of a few whole groups, for each grouping and each order of `rows`."""
    orders = [rows]
    for time in times[:MAX_ORDER_COUNT]:
        order = rows[np.argsort(time[rows], kind="stable")]
        orders += [order] * all((order != other).any() for other in orders)
    for grouping in (np.zeros(len(labels)), *groupings):
        keys = np.ascontiguousarray(grouping)
        sampled_keys = keys[sample_rows(rows, MAX_SERIES_LENGTH, seed=0)]
        distinct, counts = np.unique(sampled_keys[~np.isnan(sampled_keys)], return_counts=True)
        largest = np.argsort(-counts, kind="stable")
        count = np.searchsorted(np.cumsum(counts[largest]), MAX_SERIES_LENGTH**2 / len(rows)) + 1
        is_chosen = np.isin(keys, distinct[largest[:count]], kind="sort")
        for order in orders:
            chosen = order[is_chosen[order]][:MAX_SERIES_LENGTH]
            chosen = chosen[np.argsort(keys[chosen], kind="stable")]
            yield _Series(chosen, labels[chosen], keys[chosen])


def find_rolling_statistics(
    features: Features,
    labels: Floats,
    rows: Ints,
    times: Sequence[Floats] = (),
    groupings: Sequence[Floats] = (),
) -> list[Encoding]:
    """Return the columns that are a rolling statistic of `labels` with each row's own label.

    Args:
        features: All rows of the table.
        labels: Each row's label as a number; NaN where it is unknown.
        rows: The rows to search, in the file's order.
        times: Further orders to try, as each row's time.
        groupings: Each row's group, for groupings other than the columns of `features`.
    """
    sample = sample_rows(rows[~np.isnan(labels[rows])], SAMPLE_SIZE, seed=0)
    if len(sample) < MIN_CHANGE_COUNT or not np.ptp(labels[sample]):
        return []
    values, sample_labels = features.values[sample], labels[sample]
    # A copy of the label is a window of one row, which `label_proxy` reports.
    is_copy = (values == sample_labels[:, None]).mean(axis=0) >= MAX_COPY_FRACTION
    indices = np.flatnonzero(~features.category & ~is_copy)
    strengths = np.abs(_correlate_columns(values, sample_labels)[indices])
    indices = np.sort(indices[np.argsort(-strengths, kind="stable")[:MAX_COLUMN_COUNT]])
    # The labels may have been rounded after the statistic was computed.
    label_step = infer_rounding_step(sample_labels[:, None])[0]
    steps = infer_rounding_step(sample_values(values[:, indices], 128))
    tolerances = 0.501 * (steps + (label_step if label_step < 1 else 0))
    bounds = np.nanmin(labels), np.nanmax(labels)
    eligible = _mark_eligible(values[:, indices], sample_labels, tolerances, *bounds)
    if not (is_kept := np.any(list(eligible.values()), axis=0)).any():
        return []
    indices, tolerances = indices[is_kept], tolerances[is_kept]
    eligible = {kind: is_eligible[is_kept] for kind, is_eligible in eligible.items()}
    groupings = [*groupings, *_iterate_feature_groupings(features, rows)][:MAX_GROUPING_COUNT]
    kinds: dict[int, Kind] = {}
    for series in _iterate_series(labels, rows, times, groupings):
        series_values = features.values[np.ix_(series.rows, indices)]
        kinds = _match_series(series, series_values, tolerances, eligible) | kinds
    return [Encoding(features.names[indices[index]], kinds[index], None) for index in sorted(kinds)]
