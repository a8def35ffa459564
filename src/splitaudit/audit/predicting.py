"""The `fit`, `predict` and `baseline` steps: the learners that every run has."""

from dataclasses import replace

import numpy as np

from splitaudit.audit.run import Run
from splitaudit.model_selection.base import SplitRole
from splitaudit.models.evaluation import FoldPredictions, Predictions, make_folds, predict_folds
from splitaudit.models.learners import Nearest, make_baseline
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.scaling import Scaler


def fit_scalers(run: Run) -> list[Scaler]:
    """Learn each fold's imputation and scaling."""
    return run.resources.memo.get(
        "scalers",
        run.fold_key,
        lambda: [
            run.preprocessor.fit(fold.train, fold.validation, f" of fold {fold.number}")
            for fold in make_folds(run.split.roles)
        ],
    )


def _search_shard(run: Run, shard: int, shard_count: int) -> Predictions:
    sizes = [len(fold.validation) for fold in run.folds]
    fold_ids = np.array_split(np.repeat(np.arange(len(sizes)), sizes), shard_count)[shard]
    rows = np.array_split(np.concatenate([f.validation for f in run.folds]), shard_count)[shard]
    folds = [replace(fold, validation=rows[fold_ids == fold.number]) for fold in run.folds]
    counter = run.resources.make_counter(f"{run.name}: nearest neighbours", len(rows), "rows")
    return predict_folds(Nearest(counter), run.preprocessor, run.dataset.target, folds)


def predict_nearest(run: Run, shard: int = 0, shard_count: int = 1) -> Predictions:
    """Predict with 1-NN the part `shard` of `shard_count` equal parts of the validation rows."""
    key = run.fold_key, shard, shard_count
    return run.resources.memo.get("nearest", key, lambda: _search_shard(run, shard, shard_count))


def fit_baselines(run: Run) -> Predictions:
    """Return one prediction for each fold: the commonest training class, or the training mean."""
    dataset = run.dataset
    folds = [replace(fold, validation=fold.train[:1]) for fold in make_folds(run.split.roles)]
    baseline = make_baseline(dataset.target)
    return predict_folds(baseline, Preprocessor(dataset.features), dataset.target, folds)


def expand_baselines(run: Run) -> Predictions:
    """Repeat each fold's baseline for each of its validation rows."""
    fold_ids, rows = np.nonzero(run.split.roles == SplitRole.VALIDATION)
    baselines = run.fold_baselines.outputs
    scores = None if baselines.scores is None else baselines.scores[fold_ids]
    predictions = Predictions(fold_ids, rows, FoldPredictions(baselines.value[fold_ids], scores))
    if scores is not None and predictions.is_leave_one_out:
        # Leaving a row out lowers the frequency of its class, which would give a pooled AUC of 0.
        scores[:] = scores.mean(axis=0)
    return predictions
