"""A run: one split of a dataset, with its models and its metric.

Each step is a function of a `Run`. `ComputedRun` calls them in memory as their results are needed,
and the workflow's `StoredRun` reads the results from Parquet instead.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from splitaudit.audit.dataset import Dataset
from splitaudit.audit.summary import Review, RunSummary
from splitaudit.config.run import RunConfig
from splitaudit.core.features import Features
from splitaudit.core.memo import Memo
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.model_selection.base import FoldRoles, SplitPlan
from splitaudit.model_selection.splitters import SPLITTERS
from splitaudit.models.evaluation import Fold, Predictions, make_folds
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import Scaler
from splitaudit.models.store import MemoryStore, PredictionStore

if TYPE_CHECKING:
    from splitaudit.audit.profile import DatasetProfile
    from splitaudit.audit.scoring import RunScores

type ProgressCounter = Callable[[int], None]


@dataclass(frozen=True)
class Resources:
    """What the runs of one command share.

    Attributes:
        threads: How many threads or processes a step may use.
        store: The predictions of each fit, so that none is made twice.
        memo: Other results that runs have in common.
        estimators: Live estimators by model name, in place of the files that the config names.
        scorer: A live scorer, in place of the file that `metric` names.
        make_counter: Takes a title, a total and a noun, and returns a function that counts work.
    """

    threads: int = 1
    store: PredictionStore = field(default_factory=MemoryStore)
    memo: Memo = field(default_factory=Memo)
    estimators: Mapping[str, Any] = field(default_factory=dict)
    scorer: Any = None
    make_counter: Callable[[str, int, str], ProgressCounter] = lambda *_: lambda _: None


@dataclass(frozen=True)
class Split:
    """A split's settings, and every row's role in every fold."""

    plan: SplitPlan
    roles: FoldRoles


class Run(ABC):
    """The inputs of a run, and the result of each step in the order of the steps."""

    name: str
    config: RunConfig
    resources: Resources

    @property
    @abstractmethod
    def dataset(self) -> Dataset:
        """The development rows."""

    @property
    @abstractmethod
    def profile(self) -> DatasetProfile:
        """The result of `profile_dataset`."""

    @property
    @abstractmethod
    def split(self) -> Split:
        """The result of `split_rows`."""

    @property
    @abstractmethod
    def scalers(self) -> list[Scaler]:
        """The result of `fit_scalers`."""

    @property
    @abstractmethod
    def nearest_predictions(self) -> Predictions:
        """The result of `predict_nearest`."""

    @property
    @abstractmethod
    def fold_baselines(self) -> Predictions:
        """The result of `fit_baselines`."""

    @property
    @abstractmethod
    def model_predictions(self) -> dict[str, Predictions]:
        """The result of `predict_models`."""

    @property
    @abstractmethod
    def scores(self) -> RunScores:
        """The result of `evaluate_run`."""

    @property
    @abstractmethod
    def review(self) -> Review:
        """The result of `review_run`."""

    @property
    @abstractmethod
    def summary(self) -> RunSummary:
        """The result of `summarize_run`."""

    def make_preprocessor(self, features: Features) -> Preprocessor:
        """Return the run's preprocessing for repaired `features` of its dataset's rows."""
        config, dataset = self.config, self.dataset
        if not config.repair_units:
            features = dataset.undo_unit_conversions(features) or features
        standardize, fit_on_all = config.scaling == "standard", config.fit_on == "all"
        return Preprocessor(
            features, standardize, fit_on_all, self.resources.threads, dataset.frame
        )

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self.make_preprocessor(self.dataset.features)

    @cached_property
    def folds(self) -> list[Fold]:
        return make_folds(self.split.roles, self.scalers)

    @cached_property
    def clusters(self) -> ClusterStructure:
        """The independent units over which intervals are taken."""
        metadata, is_temporal = self.dataset.metadata, SPLITTERS[self.split.plan.kind].time
        return ClusterStructure(metadata.units, metadata.time if is_temporal else None)

    @cached_property
    def fold_key(self) -> Hashable:
        """Equal for runs with the same rows, folds and preprocessing, whatever their `split`."""
        config, digest = self.config, hashlib.sha256(self.split.roles).digest()
        return self.dataset.key, digest, config.repair_units, config.fit_on, config.scaling

    @cached_property
    def result_key(self) -> Hashable:
        """Equal for runs with the same scores: without duplicates, `grouped` and `random` are."""
        config, plan = self.config, self.split.plan
        settings = config.models, config.metric, config.threshold, config.seed, config.sample
        return self.fold_key, SPLITTERS[plan.kind].time, plan.gap, repr(settings)

    def get_predictions(self, model: str | None) -> Predictions:
        """Return the out-of-fold predictions of `model`, or of 1-NN for None."""
        return self.model_predictions[model] if model else self.nearest_predictions
