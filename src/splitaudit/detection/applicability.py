"""Whether the user's test rows lie beyond a partition's boundary, and how we know."""

from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, bin_by_quantile, sample_rows
from splitaudit.core.features import Features
from splitaudit.core.markdown import format_markdown
from splitaudit.detection.neighbor_pairs import fit_search_space
from splitaudit.detection.screening import count_group_members
from splitaudit.detection.thresholds import BLOCK_COUNT, MIN_SETTLING_FRACTION, QUERY_COUNT
from splitaudit.neighbors import Withhold


@dataclass(frozen=True)
class Applicability:
    """`applies` is None if the test rows cannot tell. `reason` is a Markdown clause."""

    applies: bool | None = None
    reason: str = ""


@dataclass(frozen=True)
class Holdout:
    """The user's own split, as masks of the same rows."""

    is_training: Bools
    is_test: Bools

    def assess_groups(self, groups: Ints, noun: str) -> Applicability:
        """Rule `groups` in if test rows have a known one much less often than training rows do.

        Args:
            groups: Each row's group, or -1.
            noun: The Markdown plural that names the groups, such as "values of `patient`".
        """
        training, test = (groups[mask & (groups >= 0)] for mask in (self.is_training, self.is_test))
        if not len(training) or not len(test):
            return Applicability()
        expected = (count_group_members(training) > 1).mean()
        is_known = np.isin(test, training)
        total, known = len(np.unique(test)), len(np.unique(test[is_known]))
        count, verb = ("none", "is") if not known else (f"{known:,}", "is" if known == 1 else "are")
        return Applicability(
            bool(is_known.mean() < MIN_SETTLING_FRACTION * expected),
            format_markdown(t"{count} of the {total:,} {noun} in the test rows {verb} in training"),
        )

    def assess_times(self, times: Floats) -> Applicability:
        """Rule `times` in if most test rows are later than training, or in other periods."""
        is_known = ~np.isnan(times)
        training, test = times[self.is_training & is_known], times[self.is_test & is_known]
        if not len(training) or not len(test):
            return Applicability()
        if (later := (test > training.max()).mean()) >= MIN_SETTLING_FRACTION:
            return Applicability(
                True, f"{later:.0%} of the test rows are later than all training rows"
            )
        blocks = bin_by_quantile(
            np.where(self.is_training | self.is_test, times, np.nan), BLOCK_COUNT
        )
        if self.assess_groups(blocks, "").applies:
            return Applicability(True, "most test rows lie in periods without training rows")
        return Applicability(False, "the test rows lie between training rows in time")

    def assess_positions(self, features: Features, blocks: Ints, threads: int) -> Applicability:
        """Rule `blocks` of adjacent rows in if the test rows are far from the training rows.

        A separate file has no positions among the training rows. So its distance to them is
        compared with a training row's distance to any other, and to those of other blocks.
        """
        training, test = np.flatnonzero(self.is_training), np.flatnonzero(self.is_test)
        if not len(training) or not len(test):
            return Applicability()
        preprocessor, scaler = fit_search_space(features, training, threads)

        def measure_distance(rows: Ints, groups: Ints) -> float:
            queries = sample_rows(rows, QUERY_COUNT, 0)
            withheld = Withhold(groups[training], groups[queries])
            return float(np.median(preprocessor.neighbors(scaler, training, queries, withheld)[1]))

        rows = np.arange(len(blocks))
        near, far = measure_distance(training, rows), measure_distance(training, blocks)
        if measure_distance(test, rows) > (near + far) / 2:
            return Applicability(True, "the test rows are as far from training as a new block is")
        return Applicability(False, "the test rows are as close to training as adjacent rows are")
