"""A feature that is recorded in two units. This is a note on the data, and no leak."""

import numpy as np

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.markdown import format_markdown, format_name
from splitaudit.detection.association import bin_labels, compute_association

MIN_ROW_COUNT, MIN_DISTINCT_VALUES = 20, 10
# Inches against centimetres, and the metric prefixes.
UNIT_FACTORS = (2.54, 10, 100, 1000)
# On the log scale: how far the clusters' distance may be from a factor, and by how many pooled
# standard deviations they must differ for a valley to lie between them.
FACTOR_TOLERANCE, MIN_SEPARATION = 0.12, 4.5
# Classes that differ in size form two clusters too. Above this Cramér's V, the label explains them.
MAX_LABEL_ASSOCIATION = 0.7


def _find_two_units(values: Floats, labels: Ints) -> tuple[float, Bools] | None:
    """Return the factor and the rarer cells, if two like clusters lie a unit's factor apart."""
    is_positive = values > 0
    logs = np.sort(np.log(values[is_positive]))
    count = len(logs)
    if count < MIN_ROW_COUNT or np.count_nonzero(np.diff(logs)) < MIN_DISTINCT_VALUES:
        return None
    min_size = max(4, count // 100)
    cuts = np.arange(min_size, count - min_size + 1)
    sums = np.cumsum(logs - logs.mean())[cuts - 1]
    distances = -sums * count / (cuts * (count - cuts))
    variances = np.maximum(logs.var() + distances * sums / count, 1e-12)
    # The most likely cut between two normal clusters of equal variance, whatever their sizes.
    mixing = cuts * np.log(cuts / count) + (count - cuts) * np.log(1 - cuts / count)
    best = np.argmax(mixing - count * np.log(variances) / 2)
    distance, deviation = distances[best], np.sqrt(variances[best])
    lower, upper = np.split(logs, [cuts[best]])
    smaller_size = min(len(lower), len(upper))
    factor = min(UNIT_FACTORS, key=lambda factor: abs(np.log(factor) - distance))
    tolerance = FACTOR_TOLERANCE + min(FACTOR_TOLERANCE, 2 * deviation / np.sqrt(smaller_size))
    # A long tail is far from the rest too, but it leaves no valley.
    valley_size = (np.abs(logs - (lower.mean() + upper.mean()) / 2) < distance / 8).sum()
    is_high = values > np.exp((lower[-1] + upper[0]) / 2)
    if (
        distance < MIN_SEPARATION * deviation
        or valley_size > smaller_size / 4
        or min(lower.std(), upper.std()) <= max(lower.std(), upper.std()) / 4
        or abs(np.log(factor) - distance) > tolerance
        or compute_association(is_high[is_positive], labels[is_positive])[0] > MAX_LABEL_ASSOCIATION
    ):
        return None
    return factor, is_high if len(upper) < len(lower) else is_positive & ~is_high


def check_mixed_units(context: AuditContext) -> Finding:
    features, rows = context.features, context.used_rows
    if not context.repairs_units and (repaired := context.switched_features):
        differs = np.abs(features.values[rows] - repaired.values[rows]) > 0
        if (affected := np.asarray(differs.any(axis=1))).any():
            name = features.names[differs.sum(axis=0).argmax()]
            summary = format_markdown(
                t"{format_share(affected)} rows keep a value in another unit than the declared "
                t"one, most often in {format_name(name)}."
            )
            finding = Finding("suspect", summary, "Use `repair_units: true`.", columns=(name,))
            return finding.with_rows(rows, affected)
    rows, columns = context.column_sample
    if len(rows) < MIN_ROW_COUNT or features.category.all():
        summary = format_markdown(t"This needs a numeric feature and {MIN_ROW_COUNT} rows.")
        return Finding("not_checked", summary, "Check the units by eye.")
    labels = bin_labels(context.target, rows)
    low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    for index in np.flatnonzero(~features.category & (low >= 0) & (high > 2 * low)):
        if mixture := _find_two_units(columns[index], labels):
            (factor, affected), name = mixture, features.names[index]
            summary = format_markdown(
                t"{format_name(name)} looks like two units mixed: {format_share(affected)} values "
                t"lie a factor of about {factor} from the rest."
            )
            advice = "Nothing was converted. If so, give the feature a `unit` and a `unit_column`."
            return Finding("suspect", summary, advice, columns=(name,)).with_rows(rows, affected)
    summary = format_markdown(t"No feature looks like two units mixed, in {len(rows):,} rows.")
    return Finding("clear", summary, total=len(rows))


CHECK = Check("mixed_units", "mixed units", check_mixed_units)
