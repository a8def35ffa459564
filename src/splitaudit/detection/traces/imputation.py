"""Find columns whose missing values were imputed with each class's mean or median.

Such imputation leaves the statistic unchanged, so each class has a spike at its own mean or median.
A popular value is a spike in every class, and a coarse scale has no value that stands out.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitaudit.core.arrays import Floats, Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import infer_rounding_step, is_off_grid, sample_values
from splitaudit.detection.traces.synthetic import MAX_CLASS_COUNT, MIN_CLASS_SIZE

# Spikes are looked for in a sample of each class, of about this many cells over all classes.
MAX_SAMPLE_CELLS, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 1_000_000, 128, 4000
# A spike has at least this many distinct values on each side.
MIN_SIDE_VALUE_COUNT = 3
# It has at least this many rows, and this multiple of the rows of any other value but the extremes.
MIN_SPIKE_COUNT, MIN_RIVAL_RATIO = 5, 2.0
# Values with a finer step than this were not rounded, so none has extra digits.
MIN_RECORDED_STEP = 1e-6
# Its share of its class is at least this multiple of its share of the other classes.
MIN_CLASS_RATIO = 4.0
# Summed over the classes, the spikes exceed their rivals by this many standard errors.
Z_THRESHOLD = 4.0

type Statistic = Literal["mean", "median"]


@dataclass(frozen=True)
class ClassImputation:
    """In `column`, each of the fill `values` is the `statistic` of one class."""

    column: str
    statistic: Statistic
    values: tuple[float, ...]


@dataclass(frozen=True)
class _Spike:
    """A `value` that `count` sampled rows of a class have, against `rival_count` for any other.

    `has_extra_digits` is true if it has more decimals than all other values of the class.
    """

    class_code: int
    value: float
    count: int
    rival_count: int
    has_extra_digits: bool


def _find_central_modes(ordered: Floats) -> Floats:
    """Return each sorted column's most frequent value other than its extremes, or NaN."""
    positions = np.arange(len(ordered))[:, None]
    is_start = np.diff(ordered, axis=0, prepend=np.nan) != 0
    counts = positions + 1 - np.maximum.accumulate(np.where(is_start, positions, 0), axis=0)
    counts[(ordered == ordered[0]) | (ordered == np.fmax.reduce(ordered, axis=0))] = 0
    modes = np.take_along_axis(ordered, counts.argmax(axis=0)[None], axis=0)[0]
    return np.where(counts.max(axis=0) >= MIN_SPIKE_COUNT, modes, np.nan)


def _measure_spike(class_code: int, column: Floats, value: float) -> _Spike | None:
    """Return the spike at `value`, if it stands out among the other values of `column`."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    index = int(np.searchsorted(values, value))
    if min(index, len(values) - 1 - index) < MIN_SIDE_VALUE_COUNT:
        return None
    others = sample_values(np.delete(values, index), 256)
    steps = 10.0 ** -np.arange(1 - np.log10(MIN_RECORDED_STEP))
    has_extra_digits = bool(
        (
            is_off_grid(np.array(value), steps) & ~is_off_grid(others[:, None], steps).any(axis=0)
        ).any()
    )
    # Values on a coarser grid are no rivals: they repeat because they were rounded.
    rival_count = 1 if has_extra_digits else int(np.delete(counts, index)[1:-1].max())
    if counts[index] < MIN_RIVAL_RATIO * rival_count:
        return None
    return _Spike(class_code, value, int(counts[index]), rival_count, has_extra_digits)


def _identify_statistic(spike: _Spike, column: Floats, classes: Ints) -> Statistic | None:
    """Return the statistic of its class that `spike` equals, unless other classes share it."""
    in_class, is_spike = classes == spike.class_code, column == spike.value
    if is_spike[in_class].mean() < MIN_CLASS_RATIO * is_spike[~in_class].mean():
        return None
    values = column[in_class & ~np.isnan(column)]
    step = infer_rounding_step(sample_values(values[:, None]))[0]
    # A value with extra digits was computed, perhaps before some rows were removed.
    tolerance = spike.has_extra_digits * values.std() / len(values) ** 0.5
    if abs(values.mean() - spike.value) <= max(step / 2, tolerance):
        return "mean"
    # The observed values lie evenly on both sides of their median, apart from those equal to it.
    distinct, counts = np.unique(values[values != spike.value], return_counts=True)
    index = int(np.searchsorted(distinct, spike.value))
    max_tie_count = 2 * np.median(counts[max(index - 2, 0) : index + 2]) + 2
    return "median" if abs(counts[:index].sum() - counts[index:].sum()) <= max_tie_count else None


def _confirm_spikes(
    name: str, column: Floats, classes: Ints, spikes: list[_Spike]
) -> ClassImputation | None:
    """Return the imputation, if the `spikes` that are class statistics are significant together."""
    confirmed = {s: kind for s in spikes if (kind := _identify_statistic(s, column, classes))}
    count, rival_count = sum(s.count for s in confirmed), sum(s.rival_count for s in confirmed)
    # One class may have a default value of its own, so it takes two, or a computed value.
    if len(confirmed) < 2 and not any(spike.has_extra_digits for spike in confirmed):
        return None
    if count - rival_count < Z_THRESHOLD * (count + rival_count) ** 0.5:
        return None
    statistic: Statistic = "median" if "median" in confirmed.values() else "mean"
    values = [spike.value for spike in confirmed]
    # The other classes were imputed alike, though their spikes may be too small to stand out.
    for code in {*np.flatnonzero(np.bincount(classes))[:MAX_CLASS_COUNT]} - {
        spike.class_code for spike in confirmed
    }:
        if len(class_values := column[(classes == code) & ~np.isnan(column)]):
            center = np.median(class_values) if statistic == "median" else class_values.mean()
            nearest = class_values[np.abs(class_values - center).argmin()]
            values += [float(nearest)] * bool((class_values == nearest).sum() > 1)
    return ClassImputation(name, statistic, tuple(dict.fromkeys(values)))


def find_class_imputations(features: Features, classes: Ints) -> list[ClassImputation]:
    """Return the numeric columns that were imputed separately in each of the rows' `classes`."""
    codes = np.flatnonzero(np.bincount(classes) >= MIN_CLASS_SIZE)[:MAX_CLASS_COUNT]
    numeric = np.flatnonzero(~features.category)
    if len(codes) < 2 or not len(numeric):
        return []
    size = np.clip(MAX_SAMPLE_CELLS // len(codes) // len(numeric), MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE)
    spikes: dict[int, list[_Spike]] = {}
    for code in codes.tolist():
        rows = sample_rows(np.flatnonzero(classes == code), int(size), seed=0)
        ordered = np.sort(features.values[np.ix_(rows, numeric)], axis=0)
        modes = _find_central_modes(ordered)
        for index in np.flatnonzero(~np.isnan(modes)):
            if spike := _measure_spike(code, ordered[:, index], float(modes[index])):
                spikes.setdefault(int(numeric[index]), []).append(spike)
    imputations = (
        _confirm_spikes(
            features.names[index], features.values[:, index].copy(), classes, spikes[index]
        )
        for index in sorted(spikes)
        if spikes[index][1:] or spikes[index][0].has_extra_digits
    )
    return [imputation for imputation in imputations if imputation]
