"""The `model` step: fit the run's models in each fold, or read their saved predictions."""

from dataclasses import replace

import numpy as np

from splitaudit.audit.cross_validation import CrossValidation
from splitaudit.audit.run import Run
from splitaudit.config.run import ModelConfig
from splitaudit.core.arrays import Ints, fill_missing_groups, sample_groups
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.io.predictions import read_saved_predictions
from splitaudit.metrics.diagnostics import apply_threshold
from splitaudit.models.evaluation import Fold, Learner, Predictions, predict_folds
from splitaudit.models.factory import make_learner
from splitaudit.models.learners import NEAREST, Nearest, SavedPredictions, make_baseline
from splitaudit.models.preprocessor import Preprocessor


def make_model_learner(
    run: Run, model: ModelConfig, target: Target, metadata: SampleMetadata
) -> Learner:
    """Return the learner for `model`, to be fitted on rows with this `target` and `metadata`."""
    dataset, resources = run.dataset, run.resources
    if model.column:
        saved = read_saved_predictions(dataset.ingested, dataset.config, model.column, target)
        return SavedPredictions(model.title, saved)
    return make_learner(
        model,
        seed=run.config.seed,
        groups=metadata.units,
        cache=resources.store,
        progress=lambda total: resources.make_counter(f"{run.name}: {model.title}", total, "fits"),
        live=resources.estimators.get(model.title),
    )


def _find_sample_units(run: Run) -> Ints | None:
    """Without a declared identity, a sample keeps the best supported undeclared groups whole."""
    if run.dataset.metadata.identity is not None:
        return None
    partitions = (p for p in run.profile.partitions if not p.is_temporal)
    return next((fill_missing_groups(partition.group_ids[0]) for partition in partitions), None)


def make_cross_validation(
    run: Run, learner: Learner, max_rows: int | None = None
) -> CrossValidation:
    """Return `learner` on the run's folds, and on a sample of `max_rows` rows if there are more."""
    dataset = run.dataset
    cv = CrossValidation(
        learner,
        run.preprocessor,
        dataset.target,
        dataset.metadata,
        run.folds,
        run.clusters,
        run.config.seed,
        run.split.plan.gap,
        run.config.threshold,
        max_rows=max_rows,
    )
    return replace(cv, sample_units=_find_sample_units(run)) if cv.is_sampled else cv


def make_model_validation(run: Run, model: ModelConfig) -> CrossValidation:
    learner = make_model_learner(run, model, run.dataset.target, run.dataset.metadata)
    return make_cross_validation(run, learner, None if model.column else run.config.sample)


def predict_models(run: Run, shard: int = 0, shard_count: int = 1) -> dict[str, Predictions]:
    """Return each model's predictions for every `shard_count`-th fold, from fold `shard` on."""
    return {
        model.title: make_model_validation(run, model).predict(run.folds[shard::shard_count])
        for model in run.config.models
    }


def predict_once(
    run: Run,
    model: ModelConfig | None,
    preprocessor: Preprocessor,
    target: Target,
    metadata: SampleMetadata,
    fold: Fold,
) -> dict[str, Predictions]:
    """Fit 1-NN, the baseline and `model` on one training set: for the final test and new rows."""
    preprocessor, baseline = replace(preprocessor, fit_on_all=False), make_baseline(target)
    counter = run.resources.make_counter("Nearest neighbours", len(fold.validation), "rows")
    predictions = {
        NEAREST: predict_folds(Nearest(counter), preprocessor, target, [fold]),
        baseline.name: predict_folds(baseline, preprocessor, target, [fold]),
    }
    if model:
        learner = make_model_learner(run, model, target, metadata)
        max_rows = run.config.sample or len(fold.train)
        train = np.flatnonzero(sample_groups(metadata.units, fold.train, max_rows, run.config.seed))
        sampled_fold = replace(fold, train=train)
        predicted = predict_folds(learner, preprocessor, target, [sampled_fold])
        predictions[learner.name] = apply_threshold(predicted, target, run.config.threshold)
    return predictions
