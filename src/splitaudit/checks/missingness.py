"""Undeclared codes for missing, and missing values that depend on the label, identity or time."""

import re

import numpy as np

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.core.arrays import Floats, bin_by_quantile
from splitaudit.core.markdown import format_code, format_markdown, format_name
from splitaudit.detection.association import QUANTILE_COUNT, bin_labels, compute_association

MISSING_CODE = re.compile(r"-?(9+[0-9]?(\.9+)?|88+|77+)|-[1-9]|-[12]00+")
MIN_CODE_COUNT, MIN_MISSING_COUNT = 3, 5
# A zero is only told from a natural floor if the other values are this many and stop short of it.
MIN_VALUES_BESIDE_ZERO = 20
# The significance level over all features, and the least Cramér's V that is worth a note.
ALPHA, MIN_ASSOCIATION = 0.001, 0.25


def _find_missing_code(values: Floats) -> float | None:
    """Return a repeated value such as -999, 99 or 0 that lies far from all the others."""
    if (values == 0).sum() >= MIN_CODE_COUNT and not (values < 0).any():
        others = np.unique(values[values > 0])
        if len(others) >= MIN_VALUES_BESIDE_ZERO and others[0] >= max(
            np.ptp(others) / 5, 2 * (others[3] - others[0])
        ):
            return 0.0
    for code in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if MISSING_CODE.fullmatch(f"{code:.15g}") and (values == code).sum() >= MIN_CODE_COUNT:
            others = np.unique(values[np.abs(values - code) > 0])
            if len(others) >= 3 and np.abs(others - code).min() >= np.ptp(others):
                return float(code)
    return None


def _report_missing_code(context: AuditContext) -> Finding | None:
    (rows, columns), features = context.column_sample, context.features
    # A code repeats at one end of the range, which rules out most features at once.
    extremes = (reduce(columns, axis=1)[:, None] for reduce in (np.fmin.reduce, np.fmax.reduce))
    extreme_counts = np.maximum(*((columns == extreme).sum(axis=1) for extreme in extremes))
    for index in np.flatnonzero(~features.category & (extreme_counts >= MIN_CODE_COUNT)):
        if (code := _find_missing_code(columns[index])) is not None:
            name, affected = features.names[index], columns[index] == code
            summary = format_markdown(
                t"{format_name(name)} is {code:.15g} in {format_share(affected)} rows, far from "
                t"its other values, which looks like a code for missing."
            )
            advice = format_markdown(
                t"It was used as a measurement. If it is a code, give the feature "
                t"{format_code(f'missing: [{code:.15g}]')}."
            )
            return Finding("suspect", summary, advice, columns=(name,)).with_rows(rows, affected)
    return None


def check_missingness(context: AuditContext) -> Finding:
    if finding := _report_missing_code(context):
        return finding
    (rows, columns), metadata = context.column_sample, context.metadata
    factors = {"label": bin_labels(context.target, rows)}
    if metadata.identity is not None:
        factors["identity"] = metadata.identity[rows]
    if metadata.time is not None:
        factors["time"] = bin_by_quantile(metadata.time[rows], QUANTILE_COUNT)
    is_missing = np.isnan(columns)
    tested = np.flatnonzero(is_missing.sum(axis=1) >= MIN_MISSING_COUNT)
    for factor, group_ids in factors.items():
        associations = {
            index: compute_association(is_missing[index], group_ids) for index in tested
        }
        significant = [
            (strength, index)
            for index, (strength, p_value) in associations.items()
            if strength >= MIN_ASSOCIATION and p_value < ALPHA / len(tested)
        ]
        if significant:
            index = max(significant)[1]
            name, affected = context.features.names[index], is_missing[index]
            summary = format_markdown(
                t"{format_name(name)} is empty in {format_share(affected)} rows, and whether it is "
                t"depends on the {factor}."
            )
            advice = "Find out why: imputed cells all get one value, which a model can recognize."
            return Finding("suspect", summary, advice, columns=(name,)).with_rows(rows, affected)
    affected = np.asarray(is_missing.any(axis=0))
    detail = ", with no clear tie to the label or to a declared identity or time"
    summary = format_markdown(
        t"{format_share(affected)} rows have an empty feature{detail if affected.any() else ''}."
    )
    return Finding("clear", summary).with_rows(rows, affected)


CHECK = Check("missingness", "informative missing values", check_missingness, quotes_cells=True)
