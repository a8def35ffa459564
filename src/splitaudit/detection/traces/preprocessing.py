"""Find columns that were scaled, imputed or rotated with statistics of the table's own rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import infer_rounding_step, is_off_grid, sample_values

Kind = Literal["standardized", "range", "mean_filled", "components"]
MIN_ROW_COUNT = 20
# The significance level of a trace, over all the columns of a table.
ALPHA = 0.005
# A trace rounded to fewer than two decimals of the column's spread is not looked for.
MAX_RELATIVE_STEP = 0.01
BLOCK_CELL_COUNT = 1 << 17


@dataclass(frozen=True)
class PreprocessingStep:
    """`fitted_on` is `all` rows or, under a given partition, the `training` side or `both`."""

    kind: Kind
    columns: tuple[str, ...]
    fitted_on: Literal["all", "training", "both"]


@dataclass(frozen=True)
class _ColumnSummary:
    """A table's numeric columns, a sample of their rows, and their moments without NaN."""

    values: Floats
    sample: Floats
    count: Floats
    mean: Floats
    deviation: Floats


def find_preprocessing_steps(features: Features, training: Bools | None) -> list[PreprocessingStep]:
    """Return each kind of step with its columns. `training` marks the rows of a given partition."""
    numeric = np.flatnonzero(~features.category)
    if not len(numeric):
        return []
    values = features.values.take(numeric, axis=1) if features.category.any() else features.values
    all_traces = _find_traces(values)
    training_traces = {} if training is None else _find_traces(values.compress(training, axis=0))

    def get_names(columns: Ints) -> tuple[str, ...]:
        return tuple(features.names[index] for index in numeric[columns])

    steps = []
    for kind in DETECTORS:
        on_all, on_training = (
            all_traces.get(kind, numeric[:0]),
            training_traces.get(kind, numeric[:0]),
        )
        if training is None:
            steps.append(PreprocessingStep(kind, get_names(on_all), "all"))
            continue
        # A column whose extremes are training rows fits both scopes, and follows the others.
        if not len(np.setdiff1d(on_all, on_training)):
            on_all = on_all[:0]
        steps.append(PreprocessingStep(kind, get_names(on_all), "both"))
        steps.append(
            PreprocessingStep(kind, get_names(np.setdiff1d(on_training, on_all)), "training")
        )
    return [step for step in steps if step.columns]


def _find_traces(values: Floats) -> dict[Kind, Ints]:
    if len(values) < MIN_ROW_COUNT:
        return {}
    sample = sample_values(values, max(256, min(4096, 1_000_000 // values.shape[1])))
    origin = np.nan_to_num(np.fmax.reduce(sample[:MIN_ROW_COUNT], axis=0))
    count, total, square = np.zeros((3, values.shape[1]))
    block_size = max(8, BLOCK_CELL_COUNT // values.shape[1])
    for start in range(0, len(values), block_size):
        shifted = values[start : start + block_size] - origin
        count += len(shifted)
        if (empty := np.isnan(shifted)).any():
            shifted[empty] = 0
            count -= empty.sum(axis=0)
        total += np.ones(len(shifted)) @ shifted
        square += np.einsum("ij,ij->j", shifted, shifted)
    size = np.where(count >= MIN_ROW_COUNT, count, np.nan)
    deviation = np.sqrt(np.maximum(square / size - (total / size) ** 2, 0))
    columns = _ColumnSummary(values, sample, size, origin + total / size, deviation)
    traces = {kind: find(columns) for kind, find in DETECTORS.items()}
    # Coarse components repeat their values, and may have one at the mean.
    traces["mean_filled"] = np.setdiff1d(traces["mean_filled"], traces["components"])
    return traces


def _select_significant(hits: Ints, p_values: Floats, test_count: int) -> Ints:
    """Return the `hits` whose `p_values` are jointly significant among `test_count` columns."""
    order = np.argsort(p_values)
    rank = np.arange(1, len(hits) + 1)
    log_combinations = np.cumsum(np.log((test_count - rank + 1) / rank))
    significant = np.flatnonzero(
        log_combinations + rank * np.log(p_values[order] + 1e-300) < np.log(ALPHA)
    )
    return np.sort(hits[order[: significant.max(initial=-1) + 1]])


def _find_centered(columns: _ColumnSummary) -> tuple[Ints, Floats]:
    """Return the indices of the columns whose mean is zero, and their rounding steps."""
    near_zero = np.flatnonzero(np.abs(columns.mean) < MAX_RELATIVE_STEP * columns.deviation)
    step = infer_rounding_step(sample_values(columns.sample, 256)[:, near_zero])
    exact = np.abs(columns.mean[near_zero]) <= step / 2
    exact &= step <= 2 * MAX_RELATIVE_STEP * columns.deviation[near_zero]
    return near_zero[exact], step[exact]


def _find_standardized(columns: _ColumnSummary) -> Ints:
    indices, step = _find_centered(columns)
    size, deviation = columns.count[indices], columns.deviation[indices]
    error = np.minimum(np.abs(deviation - 1), np.abs(deviation * np.sqrt(size / (size - 1)) - 1))
    # Draws from a standard normal miss both marks by about one over the root of their number.
    p_values = np.minimum(step**2 * size / 2, 1)
    hit = error <= step
    return _select_significant(indices[hit], p_values[hit], len(columns.mean))


def _find_range_scaled(columns: _ColumnSummary) -> Ints:
    """Return min-max scaled columns. These have one row at each end; proportions have many."""
    low, high = np.fmin.reduce(columns.sample, axis=0), np.fmax.reduce(columns.sample, axis=0)
    is_graded = ((columns.sample > low) & (columns.sample < high)).any(axis=0)
    indices = np.flatnonzero(is_graded & (low >= -1 - 1e-6) & (high <= 1 + 1e-6))
    if not len(indices):
        return indices
    values = columns.values if len(indices) == len(low) else columns.values.take(indices, axis=1)
    top = np.flatnonzero(np.abs(np.fmax.reduce(values, axis=0) - 1) < 1e-6)
    indices, values = indices[top], values.take(top, axis=1)
    bottom = np.fmin.reduce(values, axis=0, initial=1)
    spans = np.minimum(np.abs(bottom), np.abs(bottom + 1)) < 1e-6
    indices, values, bottom = indices[spans], values[:, spans], bottom[spans]
    if not len(indices):
        return np.empty(0, dtype=np.int64)
    step = infer_rounding_step(sample_values(columns.sample, 256)[:, indices])
    near = np.maximum(5 * step, 1e-6)
    single_end_count = np.zeros(len(indices), dtype=int)
    is_sharp = np.ones(len(indices), dtype=bool)
    gap = np.ones(len(indices))
    for distance in (values - bottom, 1 - values):
        inner = np.min(distance, axis=0, where=distance > 1e-6, initial=2)
        single_end_count += ((distance <= 1e-6).sum(axis=0) == 1) & (inner > near)
        is_sharp &= (inner > near) | (step >= 0.01)
        gap = np.minimum(gap, inner)
    is_majority = len(indices) > max(1, is_graded.sum() / 2) and single_end_count.sum() >= max(
        1, len(indices) / 4
    )
    # Coarse columns pile up too. Then all must span the range, and not by one fixed divisor.
    has_varied_gaps = len(np.unique(gap.round(4))) > 1 if len(indices) > 1 else (gap < 0.2).all()
    if is_majority or (
        len(indices) == is_graded.sum() and is_sharp.mean() >= 0.5 and has_varied_gaps
    ):
        return np.asarray(indices)
    return np.asarray(indices[(single_end_count == 2) & (step < 1e-3) & (is_graded.sum() <= 100)])


def _find_mean_imputed(columns: _ColumnSummary) -> Ints:
    """Return the columns with a repeated value at their mean, which mean imputation preserves."""
    distance = np.abs(columns.sample - columns.mean)
    min_distance = np.fmin.reduce(distance, axis=0)
    indices = np.flatnonzero(min_distance < MAX_RELATIVE_STEP * columns.deviation)
    fill_value = columns.sample[
        (distance[:, indices] == min_distance[indices]).argmax(axis=0), indices
    ]
    exact = min_distance[indices] <= infer_rounding_step(fill_value[None])
    indices, fill_value = indices[exact], fill_value[exact]
    sample = np.vstack([sample_values(columns.sample, 64)[:, indices], fill_value])
    step, other_step = (
        infer_rounding_step(sample),
        infer_rounding_step(np.where(sample == fill_value, np.nan, sample)),
    )
    repeats = (columns.sample[:, indices] == fill_value).sum(axis=0)
    is_finer = is_off_grid(fill_value, other_step) & (step < other_step / 5)
    is_possible = (min_distance[indices] <= step) & (
        step < 2 * MAX_RELATIVE_STEP * columns.deviation[indices]
    )
    is_possible &= is_finer | (
        repeats > 1 + 4 * len(columns.sample) * step / columns.deviation[indices]
    )
    indices, fill_value, step = indices[is_possible], fill_value[is_possible], step[is_possible]
    p_values = [
        _compute_mean_p_value(columns, *arguments)
        for arguments in zip(indices, fill_value, step, strict=True)
    ]
    is_significant = np.array(p_values) < 0.05
    return _select_significant(
        indices[is_significant], np.array(p_values)[is_significant], len(columns.mean)
    )


def _compute_mean_p_value(
    columns: _ColumnSummary, index: int, fill_value: float, step: float
) -> float:
    """Return the probability that the mean falls on a value as prominent as `fill_value`."""
    column = columns.sample[:, index]
    value, size = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(columns.values) > len(column) and size[value == fill_value][0] == 1:
        size[value == fill_value] = min(2, (columns.values[:, index] == fill_value).sum())
    if np.abs(value + value[::-1] - 2 * fill_value).max() <= 2 * step:
        return 1.0  # A balanced design has its middle level at the mean.
    others, fill_count = value != fill_value, size[value == fill_value][0]
    if is_off_grid(np.array(fill_value), infer_rounding_step(value[others, None])[0]):
        rival_count = 1
    elif fill_count > 1:
        rival_count = (
            size[np.abs(value - fill_value) < columns.deviation[index]] >= fill_count / 2
        ).sum()
    else:
        return 1.0
    return float(rival_count * step / columns.deviation[index])


def _find_components(columns: _ColumnSummary) -> Ints:
    """Return adjacent columns that are centered and exactly uncorrelated."""
    indices, step = _find_centered(columns)
    full = columns.count[indices] == len(columns.values)
    indices, step = indices[full], step[full]
    if len(indices) < 2:
        return np.empty(0, dtype=np.int64)
    product = np.zeros(len(indices) - 1)
    block_size = max(8, BLOCK_CELL_COUNT // len(indices))
    for start in range(0, len(columns.values), block_size):
        values = columns.values[start : start + block_size].take(indices, axis=1)
        product += np.einsum("ij,ij->j", values[:, 1:], values[:, :-1])
    size, deviation = len(columns.values), columns.deviation[indices]
    correlation = np.abs(product) / size / (deviation[1:] * deviation[:-1])
    tolerance = ((step / deviation)[1:] + (step / deviation)[:-1]) / 4
    pairs = np.flatnonzero(correlation <= tolerance)
    pairs = _select_significant(pairs, np.minimum(tolerance[pairs] * size**0.5, 1), len(product))
    pairs = pairs[
        [not _are_crossed(columns.sample[:512, indices[pair : pair + 2]]) for pair in pairs]
    ]
    return np.union1d(indices[pairs], indices[pairs + 1])


def _are_crossed(pair: Floats) -> bool:
    """Return whether `pair` holds crossed factors of a design, which are uncorrelated too."""
    levels = max(len(np.unique(column)) for column in pair.T)
    return len(np.unique(pair[:, 0] + 1j * pair[:, 1])) > 1.5 * levels


DETECTORS: dict[Kind, Callable[[_ColumnSummary], Ints]] = {
    "standardized": _find_standardized,
    "range": _find_range_scaled,
    "mean_filled": _find_mean_imputed,
    "components": _find_components,
}
