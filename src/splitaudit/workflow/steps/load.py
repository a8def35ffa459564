"""A run whose results are read from its artefacts.

Locked test rows are masked as the dataset is loaded, so no step can reach them by accident.
"""

from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from splitaudit.audit.dataset import Dataset, Table, make_dataset, make_table
from splitaudit.audit.profile import DatasetProfile
from splitaudit.audit.run import Resources, Run, Split
from splitaudit.audit.scoring import RunScores
from splitaudit.audit.summary import Effect, FindingRecord, ModelFacts, Review, RunSummary, Scenario
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.relations import add_identities
from splitaudit.model_selection.base import EXCLUSION_REASONS, ROLES, SplitPlan, SplitRole
from splitaudit.models.evaluation import Predictions
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import Scaler
from splitaudit.models.store import DiskStore
from splitaudit.workflow.steps import predictions
from splitaudit.workflow.steps.ingest import load_ingested
from splitaudit.workflow.steps.job import Job, make_counter
from splitaudit.workflow.steps.model_frames import add_raw_features, load_user_frame
from splitaudit.workflow.steps.profiles import read_profile
from splitaudit.workflow.steps.repair import load_repaired


def load_table(job: Job) -> Table:
    """Return all rows, the locked ones too: for drawing the test set and for evaluating on it."""
    return job.memo.get(
        "table",
        job.get_stamps("repaired", "places"),
        lambda: make_table(load_ingested(job), load_repaired(job), job.dataset),
    )


def _read_dataset(job: Job) -> Dataset:
    table, relations = load_table(job), job.read("relations", ["side", "twin"])
    sides = relations["side"].to_numpy().astype(np.int8)
    is_coincidental = job.read_json("grouping")["coincidental"]
    metadata = add_identities(
        SampleMetadata(table.target.strata, relations["twin"].to_numpy(), is_coincidental),
        [np.where(sides == SplitRole.TRAIN, group_ids, -1) for group_ids in table.identities],
    )
    ingested, repaired = load_ingested(job), load_repaired(job)
    return make_dataset(
        job.dataset_name,
        job.dataset,
        ingested,
        repaired,
        table,
        sides,
        metadata,
        load_user_frame(job),
    )


def load_dataset(job: Job) -> Dataset:
    """Return the development rows of the job's dataset."""
    key = job.get_stamps("repaired", "places", "relations", "grouping", "verified")
    dataset = job.memo.get("dataset", key, lambda: _read_dataset(job))
    # Each job sees only the keys that its receipt covers.
    return replace(dataset, config=job.dataset)


def _read_split(job: Job) -> Split:
    plan, table = SplitPlan(**job.read_json("plan")), job.read("split", ["role", "reason"], True)
    roles = predictions.encode_names(table["role"], ROLES)
    reasons = predictions.encode_names(table["reason"], list(EXCLUSION_REASONS.values()))
    roles = np.where(reasons < 0, roles, np.array(list(EXCLUSION_REASONS))[reasons])
    return Split(plan, roles.astype(np.int8).reshape(plan.folds, -1))


class StoredRun(Run):
    """The run of `job`. Only the results of the steps before that job can be read."""

    def __init__(self, job: Job) -> None:
        self.job, self.name, self.config = job, job.run_name, job.run
        self.resources = Resources(
            job.threads, DiskStore(job.path("fits")), job.memo, make_counter=make_counter
        )

    def make_preprocessor(self, features: Features) -> Preprocessor:
        preprocessor = super().make_preprocessor(features)
        frame = preprocessor.frame or add_raw_features(self.job, preprocessor.features)
        return replace(preprocessor, frame=frame)

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.job)

    @cached_property
    def profile(self) -> DatasetProfile:
        return read_profile(self.job)

    @cached_property
    def split(self) -> Split:
        job = self.job
        return job.memo.get("split", job.get_stamps("split"), lambda: _read_split(job))

    @cached_property
    def scalers(self) -> list[Scaler]:
        table, fold_count = self.job.read("fit"), self.split.plan.folds
        columns = [table[f.name].to_numpy().reshape(fold_count, -1) for f in fields(Scaler)]
        return [Scaler(*statistics) for statistics in zip(*columns, strict=True)]

    @cached_property
    def nearest_predictions(self) -> Predictions:
        paths = self.job.files["predictions"]
        return predictions.read_nearest_predictions(paths, self.dataset.target)

    @cached_property
    def fold_baselines(self) -> Predictions:
        return predictions.read_baselines(self.job, self.dataset.target)

    @cached_property
    def model_predictions(self) -> dict[str, Predictions]:
        files, target = self.job.files, self.dataset.target
        return {
            model.title: predictions.read_model_predictions(files["model"], model.title, target)
            for model in self.config.models
        }

    @cached_property
    def scores(self) -> RunScores:
        return self.job.read_as("scored", RunScores)

    @cached_property
    def review(self) -> Review:
        job = self.job
        return Review(
            findings=[FindingRecord(**row) for row in job.read("findings").to_pylist()],
            effects=[Effect(**row) for row in job.read("effects").to_pylist()],
            scenarios=[Scenario(**row) for row in job.read("scenarios").to_pylist()],
            blocks=job.read("blocks").to_pylist(),
            model=job.read_as("model_facts", ModelFacts),
        )

    @cached_property
    def summary(self) -> RunSummary:
        return self.job.read_as("summary", RunSummary)


def load_run(job: Job) -> Run:
    """Return the job's run: the one that `check` has just computed, or else the stored one."""
    return job.computed or StoredRun(job)
