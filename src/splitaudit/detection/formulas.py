"""Find the few columns from which a number was computed, as a sum or as a product."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from splitaudit.core.arrays import Floats

MAX_TERM_COUNT, MIN_ROW_COUNT, MAX_ROW_COUNT = 10, 20, 1000
MIN_ROWS_PER_TERM = 5
# Real tables have entry errors, so a formula need hold in this fraction of the rows only.
MIN_MATCH_FRACTION = 0.8
# Rounding leaves up to this share of the number's spread unexplained. A law of nature leaves more.
MAX_RELATIVE_RESIDUAL = 0.01


def _take_logarithm(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _normalize_columns(columns: Floats) -> Floats:
    """Return `columns` centered and scaled to unit norm, with 0 for NaN."""
    is_known = ~np.isnan(columns)
    mean = np.nansum(columns, axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True).clip(1)
    centred = np.where(is_known, columns - mean, 0)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300))


def _iterate_term_sets(values: Floats, columns: Floats) -> Iterator[list[int]]:
    """Yield the best column for `values`, the best pair, and that pair with further columns.

    Every pair is tested, since neither term of a difference need correlate with the result.
    """
    table = _normalize_columns(np.vstack([columns, values]))
    products = table @ table.T
    correlations, label_correlations = products[:-1, :-1], products[-1, :-1]
    yield [int(np.abs(label_correlations).argmax())]
    joint = (
        label_correlations**2
        + label_correlations[:, None] ** 2
        - 2 * np.outer(label_correlations, label_correlations) * correlations
    )
    explained = np.triu(joint / (1 - correlations**2).clip(1e-9), 1)
    terms = [int(index) for index in np.unravel_index(explained.argmax(), explained.shape)]
    # Many terms fit few rows by chance.
    while len(terms) <= min(MAX_TERM_COUNT, len(columns), len(values) // MIN_ROWS_PER_TERM):
        yield terms
        residuals = (
            products
            - products[:, terms] @ np.linalg.pinv(correlations[terms][:, terms]) @ products[terms]
        )
        gains = residuals[-1, :-1] ** 2 / residuals.diagonal()[:-1].clip(1e-9)
        gains[terms] = -1
        terms = [*terms, int(gains.argmax())]


def _compute_residual(values: Floats, terms: Floats) -> float:
    """Return the residual of a trimmed linear fit on `terms`, over the spread of `values`."""
    is_complete = ~np.isnan(values + terms.sum(axis=0))
    if is_complete.sum() < max(MIN_ROW_COUNT, len(values) / 2):
        return np.inf
    values, design = (
        values[is_complete],
        np.vstack([_normalize_columns(terms[:, is_complete]), is_complete[is_complete]]).T,
    )
    inliers = np.arange(len(values))
    for _ in range(3):
        errors = np.abs(values - design @ np.linalg.lstsq(design[inliers], values[inliers])[0])
        inliers = np.argsort(errors, kind="stable")[: int(MIN_MATCH_FRACTION * len(values))]
    spread = np.abs(values[inliers] - np.median(values[inliers])).mean()
    return float(errors[inliers].mean() / spread) if spread else np.inf


def find_formula_terms(values: Floats, columns: Floats) -> list[int]:
    """Return the indices of the fewest `columns` that give `values` up to rounding, or [].

    Logarithms turn a product or a ratio into a sum, and either side may already be a logarithm.
    """
    if not len(columns):
        return []
    step, matches = len(values) // MAX_ROW_COUNT + 1, []
    values, columns = values[::step], columns[:, ::step]
    for number, table in product(
        (values, _take_logarithm(values)), (columns, _take_logarithm(columns))
    ):
        term_sets = _iterate_term_sets(number, table)
        matches += [
            terms
            for terms in term_sets
            if _compute_residual(number, table[terms]) <= MAX_RELATIVE_RESIDUAL
        ][:1]
    return min(matches, key=len, default=[])
