"""Find columns that hold the mean label of each row's category, including the row's own label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitaudit.core.arrays import Floats, Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import infer_rounding_step, sample_values
from splitaudit.detection.traces.synthetic import MAX_CLASS_COUNT

Kind = Literal[
    "mean",
    "smoothed",
    "leave_one_out",
    "rolling_mean",
    "rolling_sum",
    "rolling_median",
    "rolling_maximum",
    "rolling_minimum",
    "rolling_standard_deviation",
    "exponential_mean",
    "expanding_mean",
    "expanding_sum",
]
# The negative log-probability that an ordinary column matches the means so closely.
MIN_NEG_LOG_P = 7.0
# Rare categories are often pooled, or given the overall mean.
MIN_MATCH_FRACTION = 0.8
# A rescaled encoding has no cheap sign, so only this many cells are searched for one.
MAX_RESCALED_CELLS, MAX_RESCALED_COLUMNS = 200_000, 16
PROBE_COUNT, MAX_MERGED_CATEGORIES = 24, 24
# Leaving one out moves a value so little that a coarser step, in the target's spread, hides it.
MAX_RELATIVE_STEP = 0.01


@dataclass(frozen=True)
class Encoding:
    """A `column` that was computed from the label, or from the indicator of `class_code`."""

    column: str
    kind: Kind
    class_code: int | None


@dataclass(frozen=True)
class _ValueGroups:
    """Each distinct `value` of a column, with its row count and its labels' mean and variance."""

    value: Floats
    size: Floats
    mean: Floats
    variance: Floats
    step: float
    overall: float
    overall_variance: float


def find_target_encodings(
    features: Features, classes: Ints | None, numbers: Floats | None
) -> list[Encoding]:
    """Return the target-encoded columns, whether or not their categories are in `features`.

    The label is `classes` for classification, and `numbers` for regression.
    """
    targets: dict[int | None, Floats] = {}
    if classes is not None:
        codes = np.flatnonzero(np.bincount(classes))[:MAX_CLASS_COUNT][::-1]
        targets = {int(code): (classes == code).astype(float) for code in codes}
    elif numbers is not None:
        targets = {None: numbers}
    encodings: dict[int, Encoding] = {}
    rescaled: dict[int, Encoding] = {}
    for code, target in targets.items():
        direct, related = _select_candidates(features, target)
        for index in np.setdiff1d(np.union1d(direct, related), list(encodings)).tolist():
            is_known = ~np.isnan(features.values[:, index])
            column, labels = features.values[is_known, index], target[is_known]
            groups = _group_by_value(column, labels, target)
            if index in direct and (kind := _identify_encoder(groups, column, labels)):
                encodings[index] = Encoding(features.names[index], kind, code)
            elif _is_rescaled_mean(groups):
                rescaled[index] = Encoding(features.names[index], "mean", code)
    return [encoding for _, encoding in sorted((rescaled | encodings).items())]


def _select_candidates(features: Features, target: Floats) -> tuple[Ints, Ints]:
    """Return the columns whose moments suit an encoding, and those most correlated with `target`.

    An encoding stays in the range of `target`. The regression slope of `target` on it is 1, or more
    after smoothing. Leave-one-out encoding lowers the slope, but keeps the mean.
    """
    sample, (low, high) = sample_values(features.values, 256), (target.min(), target.max())
    minima, maxima = np.fmin.reduce(sample, axis=0), np.fmax.reduce(sample, axis=0)
    is_varying = ~features.category & (maxima > minima)
    tolerance = 1e-3 * (high - low)
    is_in_range = is_varying & (minima >= low - tolerance) & (maxima <= high + tolerance)
    max_rescaled_count = min(MAX_RESCALED_CELLS // len(target), MAX_RESCALED_COLUMNS)
    candidates = np.flatnonzero(
        is_varying if max_rescaled_count and len(is_varying) <= 1000 else is_in_range
    )
    if not len(candidates) or low == high:
        return candidates[:0], candidates[:0]
    overall, sums = target.mean(), np.zeros((5, len(candidates)))
    centred, step = target - overall, infer_rounding_step(sample[:32, candidates])
    block_size = max(16, (1 << 16) // len(candidates))
    for start in range(0, len(target), block_size):
        values = features.values[start : start + block_size].take(candidates, axis=1) - overall
        block_labels, is_missing = centred[start : start + block_size], np.isnan(values)
        if is_missing.any():
            values[is_missing] = 0
            sums[3] += block_labels @ is_missing
        sums[:3] += (
            np.ones(len(block_labels)) @ values,
            block_labels @ values,
            np.einsum("ij,ij->j", values, values),
        )
        # A category of one row cannot leave it out, and gets the overall mean or nothing.
        sums[4] += block_labels @ (np.abs(values) <= step)
    total, product, square = sums[:3]
    has_label_mean = np.abs(total + sums[3:]).min(axis=0) <= step * len(target) / 2
    has_label_mean &= step <= MAX_RELATIVE_STEP * target.std()
    direct = candidates[is_in_range[candidates] & ((product >= 0.9 * square) | has_label_mean)]
    spread = np.sqrt(np.maximum(square - total**2 / len(target), 1e-300))
    order = np.argsort(-product / spread)[:max_rescaled_count]
    return direct, candidates[order[product[order] > 0]]


def _group_by_value(column: Floats, labels: Floats, target: Floats) -> _ValueGroups:
    value, group, size = np.unique(column, return_inverse=True, return_counts=True)
    mean = np.bincount(group, labels) / size
    variance = np.bincount(group, (labels - mean[group]) ** 2) / size
    # The target was perhaps rounded after its means were taken.
    steps = (
        infer_rounding_step(value[:, None])[0],
        infer_rounding_step(sample_values(target[:, None]))[0],
    )
    step = max(steps[0], steps[1] if steps[1] <= 10 * steps[0] and steps[1] < 1 else 0)
    return _ValueGroups(
        value, size.astype(float), mean, variance, step, target.mean(), target.var()
    )


def _identify_encoder(groups: _ValueGroups, column: Floats, labels: Floats) -> Kind | None:
    if _matches_expected(groups, groups.mean, parameter_count=0):
        return "mean"
    if _is_leave_one_out(groups, column, labels):
        return "leave_one_out"
    is_shrunk = (groups.value - groups.overall) * (groups.mean - groups.value) >= 0
    is_shrunk |= np.abs(groups.mean - groups.value) <= groups.step
    if groups.size @ is_shrunk >= MIN_MATCH_FRACTION * len(column) and any(
        _matches_expected(groups, _compute_smoothed_means(groups, weight), parameter_count)
        for weight, parameter_count in _iterate_weight_functions(groups)
    ):
        return "smoothed"
    return None


def _matches_expected(
    groups: _ValueGroups, expected: Floats, parameter_count: int, scale: float = 1
) -> bool:
    """Return whether most values equal `expected`, far more exactly than sampling error allows.

    A value whose rows all have one label is no evidence: it is a proxy, and not a mean. For each of
    `parameter_count` fitted parameters, the value with the strongest evidence is discounted.
    """
    is_match = np.abs(expected - groups.value) <= groups.step
    error = scale * np.sqrt(groups.variance / groups.size)
    evidence = np.sort(np.log(np.maximum(error[is_match] / groups.step, 1)))[::-1]
    return bool(
        groups.size @ is_match >= MIN_MATCH_FRACTION * groups.size.sum()
        and evidence[parameter_count:].sum() >= MIN_NEG_LOG_P + parameter_count
    )


def _is_rescaled_mean(groups: _ValueGroups) -> bool:
    """Return whether the values are the means in other units, such as percent or z-scores."""
    mean, value = groups.mean - groups.mean.mean(), groups.value - groups.value.mean()
    # A counter, such as the month, can rise evenly with the means too.
    if mean @ value <= 0 or groups.step >= 1:
        return False
    slope = float((mean @ value) / (mean @ mean))
    return _matches_expected(
        groups, groups.value.mean() + slope * mean, parameter_count=2, scale=slope
    )


def _compute_smoothed_means(groups: _ValueGroups, weight: Callable[[Floats], Floats]) -> Floats:
    """Return the means shrunk by `weight`. Categories with equal encodings form one group."""
    expected = np.full(len(groups.size), np.inf)
    for count in range(1, MAX_MERGED_CATEGORIES + 1):
        # Either a few large categories share the value, or any number of small ones.
        for size in (groups.size / count, np.full(len(expected), float(count))):
            smoothed = groups.overall + weight(size) * (groups.mean - groups.overall)
            is_closer = np.abs(smoothed - groups.value) < np.abs(expected - groups.value)
            expected = np.where(is_closer & (groups.size % count == 0), smoothed, expected)
    return expected


def _iterate_weight_functions(
    groups: _ValueGroups,
) -> Iterator[tuple[Callable[[Floats], Floats], int]]:
    """Yield common shrinkage weights by category size, each with its fitted parameter count."""
    # scikit-learn's default adds more rows of the overall mean to a more varied category.
    yield lambda size: size / (size + groups.variance / groups.overall_variance), 0
    # The default of category_encoders.
    yield lambda size: 1 / (1 + np.exp((20 - size) / 10)), 0
    offsets, shrinkage = groups.value - groups.overall, groups.mean - groups.value
    informative = np.flatnonzero(
        (offsets * shrinkage > 0) & (np.minimum(abs(offsets), abs(shrinkage)) > 2 * groups.step)
    )
    informative = informative[np.argsort(-np.minimum(abs(offsets), abs(shrinkage))[informative])]
    prior_counts = (groups.size * shrinkage)[informative] / offsets[informative]
    # Merged categories overstate the added rows, so the smallest estimates count as well.
    candidates = np.concatenate([prior_counts[:4], np.sort(prior_counts)[:4]])
    for prior_count in {
        *candidates.tolist(),
        *(float(f"{prior_count:.2g}") for prior_count in candidates),
    }:
        yield (lambda size, prior_count=prior_count: size / (size + prior_count)), 1  # type: ignore[misc]


def _is_leave_one_out(groups: _ValueGroups, column: Floats, labels: Floats) -> bool:
    """Return whether (n - 1) * `column` + `labels` is constant within each category of n rows."""
    is_shared = np.abs(column - groups.overall) > groups.step
    if is_shared.sum() < PROBE_COUNT:
        return False
    # Rounding errors cancel, except among rows that have the same value.
    tolerance = groups.step * min(2 * float(np.linalg.norm(groups.size)), len(column))
    has_label_mean = (
        min(abs((column - labels).sum()), abs((column - labels)[is_shared].sum())) <= tolerance
    )
    # A model's fitted values have the target's mean too, but do not move against each row's label.
    is_anticorrelated = (labels - column) @ (column - groups.overall) < 0
    if not (has_label_mean and is_anticorrelated) or groups.step > min(
        MAX_RELATIVE_STEP * groups.overall_variance**0.5, 0.1
    ):
        return False
    probes = sample_rows(np.flatnonzero(is_shared & (column != labels)), PROBE_COUNT, seed=0)
    miss_count = 0
    for row in probes:
        miss_count += not _has_category(column - column[row], labels[row] - labels, groups.step)
        if miss_count > (1 - MIN_MATCH_FRACTION) * len(probes):
            return False
    return len(probes) >= PROBE_COUNT // 2


def _has_category(value_differences: Floats, label_differences: Floats, step: float) -> bool:
    """Return whether, for some n, n rows have `value_differences = label_differences / (n - 1)`."""
    equal_count = int(((label_differences == 0) & (np.abs(value_differences) <= step)).sum())
    value_differences, label_differences = (
        (value_differences * np.sign(label_differences))[label_differences != 0],
        np.abs(label_differences[label_differences != 0]),
    )
    size, is_possible = len(value_differences) + equal_count, value_differences > -step
    value_differences, label_differences = (
        value_differences[is_possible],
        label_differences[is_possible],
    )
    min_sizes = (
        np.ceil((label_differences - step) / (value_differences + step)).clip(1, size).astype(int)
    )
    max_sizes = (
        np.floor((label_differences + step) / np.maximum(value_differences - step, 1e-300))
        .clip(0, size - 1)
        .astype(int)
    )
    is_match = min_sizes <= max_sizes
    starts, stops = (
        np.bincount(bounds[is_match], minlength=size + 1) for bounds in (min_sizes, max_sizes + 1)
    )
    others = np.cumsum(starts - stops)
    return bool(((others > 0) & (others + equal_count > np.arange(size + 1))).any())
