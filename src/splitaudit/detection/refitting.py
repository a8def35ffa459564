"""Measure a candidate partition by fitting with it ignored and with it respected."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from splitaudit.core.arrays import Bools, Ints, bin_by_quantile, sample_rows
from splitaudit.core.duplicates import merge_groups
from splitaudit.core.features import Features
from splitaudit.detection import thresholds
from splitaudit.detection.partitions import Candidate
from splitaudit.detection.screening import compute_information, sample_whole_groups
from splitaudit.detection.validation import (
    Effect,
    Predictions,
    Sample,
    compare_predictions,
    predict_beyond,
)


@dataclass(frozen=True, eq=False)
class Measurement:
    """A candidate after its two fits on `rows`, which index the rows of the search."""

    candidate: Candidate
    rows: Ints
    shuffled: Predictions
    separated: Predictions
    effect: Effect

    def find_shared_votes(self, groups: Ints) -> Bools:
        """Return which votes of the shuffled fit come from the row's own group in `groups`."""
        groups, votes = groups[self.rows], self.shuffled.neighbors
        return np.asarray((groups[votes.row] == groups[votes.neighbor]) & (groups[votes.row] >= 0))

    @cached_property
    def information(self) -> float:
        groups = self.candidate.groups
        return compute_information(groups[self.rows], self.find_shared_votes(groups))

    @cached_property
    def is_plausible(self) -> bool:
        """Whether it still looks like an identifier. Its numbering must then mean nothing."""
        return self.candidate.is_plausible and not (self.candidate.is_numeric and self.is_ordered)

    @property
    def _encodes_label(self) -> bool:
        """Whether the ROC AUC ends further below chance than it began above it.

        Groups such as "2013 PASS" are cut along the label, so withholding one misleads the forest.
        """
        effect = self.effect
        is_inverted = effect.shuffled + effect.separated < 2 * effect.chance
        return bool(effect.chance) and self.candidate.kind == "group" and is_inverted

    @property
    def _is_material(self) -> bool:
        candidate = self.candidate
        if candidate.kind == "similar" and not candidate.is_plausible:
            return self.effect.value >= thresholds.MIN_CLUSTER_EFFECT
        is_order = candidate.kind == "order"
        return self.effect.value >= (
            thresholds.MIN_ORDER_EFFECT if is_order else thresholds.MIN_EFFECT
        )

    @property
    def _is_significant(self) -> bool:
        """Whether the effect is beyond chance. Other evidence lowers the z-score that it needs."""
        is_clear = self.effect.value >= thresholds.CLEAR_EFFECT
        is_informed = self.information >= thresholds.MIN_INFORMATION
        is_well_informed = self.information >= thresholds.CLEAR_INFORMATION
        if is_clear and is_well_informed and self.candidate.is_identifier:
            return True
        is_supported = is_well_informed or (is_clear and is_informed)
        min_z_score = thresholds.MIN_INFORMED_Z_SCORE if is_supported else thresholds.MIN_Z_SCORE
        return self.effect.z_score >= min_z_score

    @property
    def _is_credible(self) -> bool:
        """Whether it is more than a category, a range of a measurement or a way of sorting."""
        candidate, is_informed = self.candidate, self.information >= thresholds.MIN_INFORMATION
        is_large = self.effect.value * self.effect.z_score >= thresholds.MIN_IMPLAUSIBLE_EVIDENCE
        if candidate.is_forward and not is_informed:
            # The label may drift without similar neighbors, but a few periods are easily unlucky.
            return is_large
        is_many = candidate.is_forward or candidate.group_count >= thresholds.MIN_GROUP_COUNT
        return self.is_plausible or (is_informed and is_large and is_many)

    @property
    def is_confirmed(self) -> bool:
        """Whether it may raise an alarm. Test rows that lie beyond it replace the statistics."""
        if self.candidate.is_proven or (self.candidate.applies and self.is_possible):
            return True
        is_supported = self._is_material and self._is_significant and self._is_credible
        return is_supported and not self._encodes_label

    @property
    def is_possible(self) -> bool:
        """Whether its score is worth stating, though chance or a category could explain it."""
        candidate, loss = self.candidate, self.effect.shuffled - self.effect.separated
        is_informed = self.information >= thresholds.CLEAR_INFORMATION
        is_clear = loss >= thresholds.CLEAR_EFFECT
        return (
            (candidate.kind in ("group", "pair", "spatial") or candidate.is_forward)
            and loss >= thresholds.MIN_EFFECT
            and self.effect.z_score > -thresholds.MIN_INFORMED_Z_SCORE
            and self.is_plausible + is_informed + is_clear >= 2
            and not self._encodes_label
        )

    @property
    def is_ordered(self) -> bool:
        """Whether a withheld group is predicted from groups with nearby codes."""
        groups, votes = self.candidate.groups[self.rows], self.separated.neighbors
        distances = np.abs(groups[votes.row] - groups[votes.neighbor])
        chance = np.abs(groups - np.random.default_rng(0).permutation(groups))
        return bool(np.median(distances) <= thresholds.MAX_ORDERED_DISTANCE * np.median(chance))


def are_crossed(first: Ints, second: Ints) -> bool:
    """Return whether chains of shared groups join too many rows for one split to respect both."""
    merged = merge_groups([first, second])
    sizes = np.bincount(merged[merged >= 0], minlength=1)
    is_chained = sizes.max() > thresholds.MAX_GROUP_FRACTION * len(merged)
    return bool(is_chained or np.count_nonzero(sizes) < thresholds.MIN_GROUP_COUNT)


def _add_embedding(sample: Sample, candidate: Candidate) -> Sample:
    if candidate.embedding is None:
        return sample
    features, count = sample.features, candidate.embedding.shape[1]
    extended = Features(
        (*features.names, *[""] * count),
        np.hstack([features.values, candidate.embedding]),
        np.append(features.category, np.zeros(count, dtype=bool)),
        np.append(features.weights, np.ones(count)),
    )
    return replace(sample, features=extended)


@dataclass(frozen=True)
class Refitter:
    """Measures candidates on `sample`, which `is_thinned` if it is drawn from a longer table."""

    sample: Sample
    is_thinned: bool
    _baselines: dict[tuple[bytes, frozenset[str], bool], Predictions] = field(default_factory=dict)

    def _choose_rows(self, groups: Ints, is_whole: bool) -> Ints:
        if len(groups) > thresholds.SAMPLE_SIZE and is_whole:
            return sample_whole_groups(groups, thresholds.SAMPLE_SIZE, self.is_thinned)
        return sample_rows(np.arange(len(groups)), thresholds.SAMPLE_SIZE, 0)

    def measure(self, candidate: Candidate, crossed_with: Ints | None = None) -> Measurement:
        """Measure `candidate` on top of the declared units, and with `crossed_with` new as well."""
        groups, units = candidate.groups, self.sample.units
        has_units = len(units) > np.count_nonzero(np.bincount(units))
        is_nested = not candidate.is_forward and not (has_units and are_crossed(units, groups))
        if is_nested and has_units:
            groups = merge_groups([units, groups])
        rows = self._choose_rows(groups, is_whole=not candidate.is_forward)
        sample = _add_embedding(self.sample, candidate).take(rows)
        omitted = frozenset(candidate.omitted).intersection(self.sample.features.names)
        clusters = groups[rows]
        if is_nested and crossed_with is None:
            key = rows.tobytes(), omitted, candidate.embedding is None
            if key not in self._baselines:
                self._baselines[key] = sample.cross_validate(sample.units, omitted)
            shuffled, separated = self._baselines[key], sample.cross_validate(clusters, omitted)
        else:
            boundaries = [clusters] if crossed_with is None else [clusters, crossed_with[rows]]
            shuffled, separated = predict_beyond(sample, boundaries, omitted, candidate.is_forward)
            if candidate.times is not None:
                clusters = bin_by_quantile(candidate.times[rows], thresholds.BLOCK_COUNT)
        effect = compare_predictions(shuffled, separated, clusters)
        return Measurement(candidate, rows, shuffled, separated, effect)
