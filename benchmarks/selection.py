"""The selection correction, in seeded simulations with fitted logistic regressions.

Each candidate has three features of its own, so the candidates are independent: the worst case.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from benchmarks.coverage import FIRST_SEED, FastLearner, make_preprocessor
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import METRICS
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.metrics.selection import Selection, correct_selection
from splitaudit.model_selection.base import SplitPlan
from splitaudit.model_selection.splitters import assign_folds
from splitaudit.models.evaluation import make_folds, predict_folds

# By the number of rows. Smaller tables vary more.
REPEAT_COUNTS = {200: 150, 1000: 50}


def simulate_selection(
    row_count: int, candidate_count: int, first_auc: float, seed: int
) -> Selection:
    """Select among candidates whose true ROC AUC is 0.5, apart from the first one's."""
    rng, rows = np.random.default_rng([row_count, candidate_count, seed]), np.arange(row_count)
    target = Target(rng.integers(0, 2, row_count) * 1.0, ("0", "1"), 1)
    plan = SplitPlan("random", 5, seed=seed)
    folds, candidates = make_folds(assign_folds(SampleMetadata(target.strata, rows), plan)), {}
    for index in range(candidate_count):
        values = rng.normal(size=(row_count, 3))
        values[:, 0] += (index == 0) * 2**0.5 * ndtri(first_auc) * target.values
        preprocessor = make_preprocessor(values)
        candidates[str(index)] = predict_folds(FastLearner("linear"), preprocessor, target, folds)
    return correct_selection(METRICS["roc_auc"], target, candidates, ClusterStructure(rows))


def measure_selection() -> Iterator[tuple[str, ...]]:
    for row_count, first_auc in ((200, 0.5), (1000, 0.5), (1000, 0.6)):
        for candidate_count in (5, 20, 100):
            selections = [
                simulate_selection(row_count, candidate_count, first_auc, seed)
                for seed in range(FIRST_SEED, FIRST_SEED + REPEAT_COUNTS[row_count])
            ]
            corrected = np.array([selection.corrected.value for selection in selections])
            optimism = np.mean([selection.optimism for selection in selections])
            is_covered = [s.corrected.low <= first_auc <= s.corrected.high for s in selections]
            yield (
                f"{row_count:,} rows, {candidate_count} candidates, best true AUC {first_auc}",
                f"{corrected.mean() + optimism:.3f}",
                f"{corrected.mean():.3f} ± {corrected.std(ddof=1) / len(corrected) ** 0.5:.3f}",
                f"{np.mean(is_covered):.0%}",
            )
