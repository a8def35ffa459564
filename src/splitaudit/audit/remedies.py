"""Typed changes that remove a cause of leakage.

One object drives the ablation that measures the cause, the corrected run, and the advice.
"""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from markupsafe import Markup

from splitaudit.audit import controls
from splitaudit.audit.cross_validation import CrossValidation, PairedPredictions
from splitaudit.audit.summary import ConfigChange, Interface
from splitaudit.core.arrays import (
    Bools,
    Floats,
    Ints,
    fill_missing_groups,
    get_first_occurrence,
    has_shared_group,
)
from splitaudit.core.markdown import (
    format_code,
    format_config_line,
    format_markdown,
    format_names,
    format_yaml_value,
)
from splitaudit.core.relations import add_identities
from splitaudit.metrics.intervals import ClusterStructure


class Remedy(ABC):
    """A change that removes one cause of leakage. `kind` is its name in findings.parquet."""

    kind: ClassVar[str]

    def apply(self, cv: CrossValidation) -> CrossValidation:
        """Return `cv` without the cause. A new boundary takes effect with `cv.resplit()`."""
        return cv

    def ablate(self, cv: CrossValidation) -> PairedPredictions:
        """Return predictions with and without the cause, at equal training size."""
        return PairedPredictions(cv.predictions, self.apply(cv).predictions, cv.clusters)

    def configure(self) -> ConfigChange:
        """Return the change to the config that has the effect of `apply`."""
        return ConfigChange()

    @abstractmethod
    def advise(self, interface: Interface) -> Markup:
        """Return an imperative clause in Markdown that names a key, a flag or an argument."""


def advise_keys(keys: dict[str, Any], interface: Interface, section: str = "dataset") -> Markup:
    """Return the advice to set config `keys`, or the flags or arguments of the same names."""
    if interface == "config":
        return format_markdown(t"add {format_code(format_config_line(keys))} to the {section}")
    if interface == "python":
        text = ", ".join(f"{key}={value!r}" for key, value in keys.items())
    else:
        values = {
            key.replace("_", "-"): value if isinstance(value, str) else format_yaml_value(value)
            for key, value in keys.items()
        }
        text = " ".join(f"--{key} {shlex.quote(value)}" for key, value in values.items())
    return format_markdown(t"pass {format_code(text)}")


def _predict_pair(
    cv: CrossValidation, folds: controls.FoldPair, clusters: ClusterStructure
) -> PairedPredictions:
    return PairedPredictions(cv.predict(folds[0]), cv.predict(folds[1]), clusters)


@dataclass(frozen=True, eq=False)
class DropColumns(Remedy):
    """Remove features that hold the label."""

    columns: tuple[str, ...]
    kind: ClassVar[str] = "drop_columns"

    def apply(self, cv: CrossValidation) -> CrossValidation:
        return cv.without_columns(self.columns)

    def configure(self) -> ConfigChange:
        return ConfigChange(dropped_columns=self.columns)

    def advise(self, interface: Interface) -> Markup:
        if interface == "config":
            return format_markdown(t"remove {format_names(self.columns)} from `features`")
        names = list(self.columns)
        return advise_keys({"ignore": names if names[1:] else names[0]}, interface)


@dataclass(frozen=True, eq=False)
class MergeImputedValues(Remedy):
    """Give all imputed cells of a column one value, and remove the features in `dropped`.

    `fill_values` has, for each column, the values that were imputed in the different classes.
    """

    fill_values: Mapping[str, Sequence[float]]
    dropped: tuple[str, ...] = ()
    kind: ClassVar[str] = "merge_imputed_values"

    def apply(self, cv: CrossValidation) -> CrossValidation:
        merged = cv.with_preprocessor(cv.preprocessor.with_merged_values(self.fill_values))
        return merged.without_columns(self.dropped)

    def configure(self) -> ConfigChange:
        keys = {name: {"imputed": list(map(repr, v))} for name, v in self.fill_values.items()}
        return ConfigChange(dropped_columns=self.dropped, feature_keys=keys)

    def advise(self, interface: Interface) -> Markup:
        advice = Markup("restore the missing values, and impute inside the model without the label")
        if self.dropped:
            return format_markdown(t"{advice}; and {DropColumns(self.dropped).advise(interface)}")
        return advice


@dataclass(frozen=True, eq=False)
class DropRows(Remedy):
    """Neither train on nor score synthetic rows. `is_complete` says whether all were found."""

    is_dropped: Bools
    is_complete: bool
    kind: ClassVar[str] = "drop_rows"

    def apply(self, cv: CrossValidation) -> CrossValidation:
        metadata = replace(cv.metadata, strata=np.where(self.is_dropped, -1, cv.metadata.strata))
        folds = [fold.filter(~self.is_dropped) for fold in cv.folds]
        return replace(cv, metadata=metadata, folds=folds, cached_predictions=None)

    def configure(self) -> ConfigChange:
        return ConfigChange({"synthetic_rows": "exclude"} if self.is_complete else {})

    def advise(self, interface: Interface) -> Markup:
        advice = Markup("oversample inside the model, as imbalanced-learn's Pipeline does")
        if interface == "config" and self.is_complete:
            keys = advise_keys(self.configure().dataset_keys, interface)
            return format_markdown(t"{advice}. To score the real rows of this table, {keys}")
        return advice


class FitInsideFolds(Remedy):
    """Fit preprocessing on each fold's training rows."""

    kind: ClassVar[str] = "fit_inside_folds"

    def apply(self, cv: CrossValidation) -> CrossValidation:
        return cv.with_preprocessor(replace(cv.preprocessor, fit_on_all=False))

    def advise(self, interface: Interface) -> Markup:
        return Markup("use `fit_on: training`")


@dataclass(frozen=True, eq=False)
class SeparateGroups(Remedy):
    """Keep known groups on one side, with the kind of split that `split` names."""

    group_ids: Ints
    split: str
    kind: ClassVar[str] = "separate_groups"

    def ablate(self, cv: CrossValidation) -> PairedPredictions:
        if self.split == "crossed":
            crossed = cv.resplit(self.split)
            return _predict_pair(cv, controls.shuffle_folds(crossed.folds, cv.seed), cv.clusters)
        if cv.is_k_fold and not cv.is_nearest:
            separated = cv.resplit(self.split)
            return PairedPredictions(cv.predictions, separated.predictions, cv.clusters)
        group_ids = get_first_occurrence(fill_missing_groups(self.group_ids))
        return _predict_pair(cv, controls.withhold_groups(cv, group_ids), cv.clusters)

    def advise(self, interface: Interface) -> Markup:
        if interface == "config":
            return format_markdown(t"use {format_code(f'split: {self.split}')}")
        if interface == "python":
            return format_markdown(
                t"split with {format_code(f'splitaudit.Splitter({self.split!r}, 5)')}"
            )
        return Markup(
            "keep duplicates on one side of the split"
            if self.split == "grouped"
            else "keep each group on one side of the split"
        )


@dataclass(frozen=True, eq=False)
class OrderByTime(Remedy):
    """Train on earlier rows only. The earliest rows have none, and are not scored."""

    time: Floats
    kind: ClassVar[str] = "order_by_time"

    def ablate(self, cv: CrossValidation) -> PairedPredictions:
        if cv.is_k_fold and not cv.is_nearest:
            folds = controls.shuffle_folds(cv.resplit("time").folds, cv.seed)
        else:
            folds = controls.withhold_later_periods(cv, self.time)
        return _predict_pair(cv, folds, replace(cv.clusters, time=self.time))

    def advise(self, interface: Interface) -> Markup:
        if interface == "config":
            return Markup("use `split: time`")
        return Markup("validate on rows that are later than all training rows")


@dataclass(frozen=True, eq=False)
class LeaveGap(Remedy):
    """Withhold the training rows that precede a fold's validation rows by at most `size`.

    `gap` is `size` as the run key spells it. `is_given` says whether the folds are the user's own.
    """

    time: Floats
    gap: str
    size: float
    is_given: bool
    kind: ClassVar[str] = "leave_gap"

    def ablate(self, cv: CrossValidation) -> PairedPredictions:
        folds = controls.withhold_gap(cv, self.time, self.size)
        return _predict_pair(cv, folds, replace(cv.clusters, time=self.time))

    def configure(self) -> ConfigChange:
        return ConfigChange(run_keys={"gap": self.gap})

    def advise(self, interface: Interface) -> Markup:
        if self.is_given and interface != "config":
            return format_markdown(
                t"leave a gap of {format_code(self.gap)} between the training and validation rows "
                t"of each fold"
            )
        return advise_keys({"gap": self.gap}, interface, "run")


@dataclass(frozen=True, eq=False)
class DeclareBoundary(Remedy):
    """Declare groups or a time that were only guessed, on top of what is known.

    `config` has the dataset key, `keys` each row's group or time (two arrays for crossed groups),
    and `columns` the features that only name the groups.
    """

    config: dict[str, Any]
    keys: tuple[Floats, ...]
    columns: tuple[str, ...] = ()
    kind: ClassVar[str] = "declare_boundary"

    def _declare(self, cv: CrossValidation) -> CrossValidation:
        if "time" in self.config:
            return replace(cv, metadata=replace(cv.metadata, time=self.keys[0]))
        group_ids = [np.nan_to_num(keys, nan=-1).astype(np.int64) for keys in self.keys]
        return replace(cv, metadata=add_identities(cv.metadata, group_ids))

    def apply(self, cv: CrossValidation) -> CrossValidation:
        return self._declare(cv).without_columns(self.columns)

    def ablate(self, cv: CrossValidation) -> PairedPredictions:
        # Known groups that cross the split are a cause of their own.
        units = cv.metadata.units
        if any(has_shared_group(units, fold.validation, fold.train).any() for fold in cv.folds):
            cv = cv.resplit()
        declared = self._declare(cv)
        if "time" in self.config:
            return OrderByTime(self.keys[0]).ablate(declared)
        if cv.is_k_fold and not cv.is_nearest and not declared.metadata.crossed:
            corrected = self.apply(cv).resplit()
            return PairedPredictions(cv.predictions, corrected.predictions, corrected.clusters)
        metadata = declared.metadata
        declared = replace(declared, clusters=replace(cv.clusters, units=metadata.units))
        split = "crossed" if metadata.crossed else "identity"
        return SeparateGroups(metadata.units, split).ablate(declared)

    def configure(self) -> ConfigChange:
        return ConfigChange(self.config, dropped_columns=self.columns)

    def advise(self, interface: Interface) -> Markup:
        return advise_keys(self.config, interface)
