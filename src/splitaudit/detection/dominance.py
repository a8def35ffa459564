"""Find the few features on which a high score depends.

Such a feature is either the label's main cause, or was recorded after the label. The values cannot
tell which, so the score without it is a scenario and never an alarm.
"""

import numpy as np

from splitaudit.core.arrays import Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.detection import thresholds
from splitaudit.detection.univariate import (
    compute_univariate_score,
    make_outcomes,
    select_correlated_features,
)
from splitaudit.detection.validation import Sample


def _select_leading_features(sample: Sample) -> tuple[str, ...]:
    """Return the features above the widest gap in the ranking by univariate score."""
    features, target = sample.features, sample.target
    columns, outcomes = (
        features.values.T.copy(),
        make_outcomes(target, np.arange(len(sample.units))),
    )
    indices = select_correlated_features(columns, features.category, outcomes)
    scores = np.array(
        [
            compute_univariate_score(
                columns[index], features.category[index], outcomes, not target.classes, sample.units
            )
            for index in indices
        ]
    )
    if scores.max() < thresholds.MIN_DOMINANT_SCORE:
        return ()
    order = np.argsort(-scores, kind="stable")
    max_count = min(
        thresholds.MAX_DOMINANT_COUNT, len(features.names) // thresholds.MIN_FEATURE_RATIO
    )
    count = np.diff(scores[order])[:max_count].argmin() + 1
    return tuple(features.names[index] for index in indices[order[:count]])


def find_dominant_features(features: Features, target: Target, units: Ints) -> tuple[str, ...]:
    """Return the features without which a forest loses much of its skill, or ().

    Rows with the same `units` never predict each other.
    """
    rows = sample_rows(np.flatnonzero(target.known), thresholds.SAMPLE_SIZE, 0)
    if (
        len(rows) < thresholds.MIN_SURVEYED_COUNT
        or len(features.names) < thresholds.MIN_FEATURE_RATIO
    ):
        return ()
    sample = Sample(features, target, units).take(rows)
    if not np.ptp(sample.target.values) or not (names := _select_leading_features(sample)):
        return ()

    def measure_error(omitted: tuple[str, ...]) -> float:
        """Return the distance from a perfect score, on a scale where chance is 1."""
        predictions = sample.cross_validate(sample.units, omitted)
        error = 1 - predictions.compute_score(predictions.vote_counts > 0)
        return 2 * error if target.classes else error

    error = measure_error(())
    limit = max(thresholds.MIN_ERROR_RATIO * error, error + thresholds.CLEAR_EFFECT)
    return names if limit < 1 and measure_error(names) >= limit else ()
