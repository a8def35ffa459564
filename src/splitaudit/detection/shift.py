"""Whether a model can tell the test rows from the training rows (adversarial validation)."""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Floats, sample_rows
from splitaudit.core.duplicates import find_exact_duplicates
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.detection.thresholds import (
    MAX_SHIFTED_COLUMN_COUNT,
    MIN_EFFECT,
    MIN_Z_SCORE,
    SAMPLE_SIZE,
)
from splitaudit.detection.validation import Sample, compute_auc


@dataclass(frozen=True)
class Shift:
    """The ROC AUC at which a forest recognizes test rows, and the columns that differ most.

    `columns` is empty if the rows differ only in how the columns combine.
    """

    auc: float
    columns: tuple[str, ...]


def _measure_difference(values: Floats, is_category: bool, is_test: Bools) -> float:
    """Return the Kolmogorov-Smirnov distance between the two sides of one column.

    Levels are put in order of how typical of test rows they are in the other half of the rows.
    """
    codes = np.unique(values, return_inverse=True)[1]
    weights = np.where(is_test, 1 / is_test.sum(), -1 / (~is_test).sum())
    if is_category:
        halves = np.random.default_rng(0).integers(2, size=len(codes))
        balances = np.bincount(2 * codes + halves, weights, 2 * codes.max() + 2)
        codes = np.unique(balances[2 * codes + 1 - halves], return_inverse=True)[1]
    return float(np.abs(np.cumsum(np.bincount(codes, weights))).max())


def find_distinguishing_columns(
    features: Features, test_rows: Bools, threads: int = 1
) -> Shift | None:
    """Return how the `test_rows` differ from the others, or None if not beyond chance.

    Args:
        features: The features of every row. Rows without any value (locked rows) are skipped.
        test_rows: The rows of the user's validation file.
        threads: Not used: one small forest is fitted.
    """
    sides = [sample_rows(np.flatnonzero(m), SAMPLE_SIZE // 2, 0) for m in (test_rows, ~test_rows)]
    rows = np.concatenate(sides)
    rows = rows[~np.isnan(features.values[rows]).all(axis=1)]
    features, is_test = features.take(rows), test_rows[rows]
    test_count, training_count = int(is_test.sum()), int((~is_test).sum())
    if min(test_count, training_count) < 2:
        return None
    units = find_exact_duplicates(features.values)
    sample = Sample(features, Target(is_test.astype(np.float64)), units)
    auc = compute_auc(sample.cross_validate(units).means[:, 0], is_test)
    scale = np.sqrt(1 / test_count + 1 / training_count)
    # Without a shift, an AUC has the standard error scale / sqrt(12). Cross-validation doubles its
    # variance, because two close rows each predict the other.
    if auc - 0.5 < max(MIN_EFFECT, MIN_Z_SCORE * scale / np.sqrt(6)):
        return None
    columns = zip(features.values.T, features.category, strict=True)
    distances = np.array([_measure_difference(*column, is_test) for column in columns])
    # The critical distance at a level of 1%, corrected for the number of columns.
    critical = scale * np.sqrt(np.log(200 * len(distances)) / 2)
    largest = np.argsort(-distances, kind="stable")[:MAX_SHIFTED_COLUMN_COUNT]
    return Shift(auc, tuple(features.names[i] for i in largest if distances[i] > critical))
