"""The labels to predict: classes or numbers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints, renumber_codes
from splitaudit.errors import ConfigError, suggest_name

CLASSIFICATION, REGRESSION = "classification", "regression"
# Accuracy misleads once the largest class has this many times the mean class size.
IMBALANCE_RATIO = 1.4
# With more classes, a score for each of them would outgrow the table.
MAX_SCORED_CLASS_COUNT = 100


@dataclass(frozen=True, eq=False)
class Target:
    """Each row's number, or the index of its class in `classes`; NaN where it is unknown.

    Attributes:
        positive: The index of the class that a binary metric is about, or -1 if there is none.
        weights: Each row's sample weight, for fitting and scoring.
        is_positive_declared: Whether the user named the positive class.
    """

    values: Floats
    classes: tuple[str, ...] = ()
    positive: int = -1
    weights: Floats | None = None
    is_positive_declared: bool = False

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.classes else REGRESSION

    @property
    def has_class_scores(self) -> bool:
        """Whether learners give each class a score, beside their prediction."""
        return 0 < len(self.classes) <= MAX_SCORED_CLASS_COUNT

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def strata(self) -> Ints:
        """The class, or 0 for every number, for stratification. -1 marks an unknown value."""
        return np.where(self.known, self.values if self.classes else 0, -1).astype(np.int64)

    @property
    def is_imbalanced(self) -> bool:
        counts = np.bincount(renumber_codes(self.strata[self.known]))
        return bool(counts.max() > IMBALANCE_RATIO * counts.mean())

    def with_positive(self, positive: str | None) -> Target:
        """Return this with the class named `positive` as the positive one; as is, for None."""
        if positive is None:
            return self
        indices = {name.casefold(): index for index, name in enumerate(self.classes)}
        indices |= {name: index for index, name in enumerate(self.classes)}
        if (index := indices.get(positive, indices.get(positive.casefold()))) is None:
            hint = (
                suggest_name(positive, self.classes) if self.classes else "The label is a number."
            )
            raise ConfigError(f"`positive`: no row has the class `{positive}`. {hint}")
        return replace(self, positive=index, is_positive_declared=True)

    def with_positive_of(self, other: Target) -> Target:
        """Return this with the positive class of `other`, a target of some of the same rows."""
        if other.positive < 0:
            return self
        positive = self.classes.index(other.classes[other.positive])
        return replace(self, positive=positive, is_positive_declared=other.is_positive_declared)

    def format_label(self, row: int) -> str:
        return self.classes[self.strata[row]] if self.classes else f"{self.values[row]:.10g}"

    def compute_disagreement(self, rows: Ints, others: Ints) -> Floats:
        """Return, for each pair of rows, 1 if the classes differ or the absolute difference."""
        differences = np.abs(self.values[rows] - self.values[others])
        return np.minimum(differences, 1) if self.classes else differences


def get_minority_class(codes: Ints, classes: list[str]) -> int:
    """Return the index of the rarer of two `classes` or, if they tie, of the later name."""
    counts = np.bincount(codes[codes >= 0], minlength=2)
    return classes.index(max(classes)) if counts[0] == counts[1] else int(counts.argmin())


def make_class_target(codes: Ints, classes: list[str]) -> Target:
    """Return the target for each row's index into `classes`, with -1 for a missing label.

    Of two classes, the positive one is 1 or true as in scikit-learn, and else the rarer.
    """
    positive, names = -1, [name.casefold().removesuffix(".0") for name in classes]
    if len(classes) == 2:
        is_indicator = sorted(names) in (["0", "1"], ["-1", "1"], ["false", "true"])
        positive = names.index(max(names)) if is_indicator else get_minority_class(codes, classes)
    return Target(np.where(codes < 0, np.nan, codes), tuple(classes), positive)
