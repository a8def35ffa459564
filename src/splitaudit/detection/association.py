"""Whether a property of the rows depends on their label or their group."""

import numpy as np
lazy from scipy.special import chdtrc

from splitaudit.core.arrays import Bools, Ints, bin_by_quantile, renumber_codes
from splitaudit.core.target import Target

QUANTILE_COUNT = 5


def bin_labels(target: Target, rows: Ints) -> Ints:
    """Return the class of each of `rows`, or the quintile of its numeric label."""
    if target.classes:
        return target.strata[rows]
    return bin_by_quantile(target.values[rows], QUANTILE_COUNT)


def compute_association(is_marked: Bools, group_ids: Ints) -> tuple[float, float]:
    """Return the bias-corrected Cramér's V, and the p-value of the chi-squared test."""
    is_marked, group_ids = is_marked[group_ids >= 0], group_ids[group_ids >= 0]
    if is_marked.all() or not is_marked.any() or not (group_ids := renumber_codes(group_ids)).any():
        return 0.0, 1.0
    sizes, share = np.bincount(group_ids), is_marked.mean()
    residuals = np.bincount(group_ids, is_marked) - sizes * share
    statistic, freedom = (residuals**2 / sizes).sum() / share / (1 - share), len(sizes) - 1
    strength = np.sqrt(max(statistic - freedom, 0) / len(is_marked))
    return float(strength), float(chdtrc(freedom, statistic))
