"""The steps of a run, called in memory in the order in which their results are needed."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from splitaudit.audit.dataset import Dataset, make_dataset, make_table
from splitaudit.audit.evaluating import evaluate_run
from splitaudit.audit.modelling import predict_models
from splitaudit.audit.predicting import fit_baselines, fit_scalers, predict_nearest
from splitaudit.audit.profile import DatasetProfile
from splitaudit.audit.profiling import profile_dataset
from splitaudit.audit.relating import relate_development_rows
from splitaudit.audit.reviewing import review_run
from splitaudit.audit.run import Resources, Run, Split
from splitaudit.audit.scoring import RunScores
from splitaudit.audit.splitting import split_rows
from splitaudit.audit.summarizing import summarize_run
from splitaudit.audit.summary import Review, RunSummary
from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.run import RunConfig
from splitaudit.io.ingest import expand_list_features, ingest_table
from splitaudit.io.read import RawTable
from splitaudit.io.repair_table import repair_table
from splitaudit.models.evaluation import Predictions
from splitaudit.models.model_frame import ModelFrame
from splitaudit.models.scaling import Scaler


def prepare_dataset(
    name: str,
    raw: RawTable,
    config: DatasetConfig,
    file_names: Sequence[str],
    threads: int = 1,
    frame: ModelFrame | None = None,
) -> Dataset:
    """Ingest, repair and relate `raw`, whose files have `file_names`. It has no locked test set."""
    ingested = ingest_table(raw, config, file_names, threads)
    config = expand_list_features(config, ingested.lists)
    repaired = repair_table(ingested, config, threads)
    table = make_table(ingested, repaired, config)
    sides = np.zeros(len(table.target.values), dtype=np.int8)
    sides, metadata = relate_development_rows(table, config, sides, table.relate_rows())
    return make_dataset(name, config, ingested, repaired, table, sides, metadata, frame)


class ComputedRun(Run):
    """A run in memory. Its config names files as `dataset` does."""

    def __init__(self, name: str, config: RunConfig, dataset: Dataset, resources: Resources):
        self.name, self.config, self._dataset, self.resources = name, config, dataset, resources

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @cached_property
    def profile(self) -> DatasetProfile:
        dataset, threads = self.dataset, self.resources.threads
        return self.resources.memo.get(
            "profile",
            dataset.key,
            lambda: profile_dataset(dataset, dataset.config.validation_files, threads),
        )

    @cached_property
    def split(self) -> Split:
        given = self.config.given
        return split_rows(self.dataset, self.config, given.files if given else [])

    @cached_property
    def scalers(self) -> list[Scaler]:
        return fit_scalers(self)

    @cached_property
    def nearest_predictions(self) -> Predictions:
        return predict_nearest(self)

    @cached_property
    def fold_baselines(self) -> Predictions:
        return fit_baselines(self)

    @cached_property
    def model_predictions(self) -> dict[str, Predictions]:
        return predict_models(self)

    @cached_property
    def scores(self) -> RunScores:
        return evaluate_run(self)

    @cached_property
    def review(self) -> Review:
        return review_run(self)

    @cached_property
    def summary(self) -> RunSummary:
        return summarize_run(self)
