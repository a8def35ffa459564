"""Any scikit-learn-compatible estimator as a learner. scikit-learn is imported on first use."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
lazy import sklearn
lazy from joblib import Parallel, delayed

from splitaudit.core.arrays import Ints
from splitaudit.core.target import Target
from splitaudit.errors import ModelError
from splitaudit.models.evaluation import Fold, FoldPredictions, Learner
from splitaudit.models.fitting import FoldData, fit_and_predict
from splitaudit.models.inputs import Labels, make_labels
from splitaudit.models.inspection import (
    find_prefitted_steps,
    find_search,
    is_pairwise,
    list_step_names,
)
from splitaudit.models.isolation import (
    FIT_LOCK,
    RecordedWarning,
    exit_with_parent,
    record_warnings,
    redirect_output_to_stderr,
    report_warnings_once,
)
from splitaudit.models.model_frame import take_columns, take_rows
from splitaudit.models.positions import check_column_positions, find_last_position
from splitaudit.models.preprocessor import Preprocessor
from splitaudit.models.routing import GROUPS, find_fit_keywords
from splitaudit.models.store import PredictionStore

# On a smaller table, starting threads or processes costs more than they save.
MIN_THREADED_CELL_COUNT = 10_000

# Takes the number of fits, and returns a function that counts finished ones.
ProgressFactory = Callable[[int], Callable[[int], None]]


class EstimatorSource(Protocol):
    """Creates estimators. Unless `is_live`, it is pickled for worker processes."""

    @property
    def key(self) -> str:
        """Changes whenever `make_estimator` could return a different estimator."""

    @property
    def is_live(self) -> bool:
        """Whether the estimator is the caller's object, and must be fitted in this process."""

    @property
    def is_threaded(self) -> bool:
        """Whether one fit can use all cores, so that folds need no worker processes."""

    def make_estimator(self, classes: tuple[str, ...]) -> Any:
        """Return a new, unfitted estimator, and apply the scikit-learn config that it needs."""

    def build_features(self, preprocessor: Preprocessor, rows: Ints, train_count: int) -> Any:
        """Return X for `rows`, of which the first `train_count` are training rows."""

    def describe_error(self, error: BaseException) -> str:
        """Return the message for an error that the estimator raised."""


@contextmanager
def _create_estimator(source: EstimatorSource, classes: tuple[str, ...]) -> Iterator[Any]:
    """Yield a new estimator, and convert whatever it raises to ModelError."""
    output = nullcontext() if source.is_live else redirect_output_to_stderr()
    with FIT_LOCK, output, sklearn.config_context():
        try:
            yield source.make_estimator(classes)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelError(source.describe_error(error)) from error if source.is_live else None


def _fit_fold(
    source: EstimatorSource, data: FoldData
) -> tuple[FoldPredictions, list[RecordedWarning]]:
    with _create_estimator(source, data.target.classes) as estimator, record_warnings() as recorded:
        predictions = fit_and_predict(estimator, data)
    return predictions, recorded


def _hash_arrays(prefix: str, *arrays: Any) -> str:
    digest = hashlib.sha256(repr([prefix, [np.shape(array) for array in arrays]]).encode())
    for array in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@dataclass(frozen=True)
class EstimatorTraits:
    """What the structure of an unfitted estimator implies.

    Attributes:
        uses_groups: whether a step splits by group.
        prefitted_steps: the class names of the steps that stay fitted through `clone`.
        search_scoring: the scorer behind a search's `best_score_`, if it has a name.
        steps: the class names of a Pipeline's steps.
        is_pairwise: whether X has a column for each training row.
    """

    uses_groups: bool = False
    prefitted_steps: tuple[str, ...] = ()
    search_scoring: str | None = None
    steps: tuple[str, ...] = ()
    is_pairwise: bool = False


def _get_search_scoring(estimator: Any) -> str | None:
    if (search := find_search(estimator)) is None:
        return None
    scoring = getattr(search, "scoring", None)
    if scoring is None:
        return "accuracy" if sklearn.base.is_classifier(search) else "r2"
    if isinstance(search.refit, str):
        scoring = scoring[search.refit] if isinstance(scoring, dict) else search.refit
    return scoring if isinstance(scoring, str) else None


@dataclass(frozen=True)
class Estimator:
    """Fits a new estimator from `source` in each fold.

    Attributes:
        groups: each row's independent unit, for a splitter inside the estimator. It is set for
            user code, and None for a named estimator.
        store: holds the predictions of earlier fits.
    """

    name: str
    source: EstimatorSource
    groups: Ints | None = None
    store: PredictionStore | None = None
    progress: ProgressFactory | None = None

    @property
    def takes_frames(self) -> bool:
        """Whether the estimator is user code, which may select columns by name or position."""
        return self.groups is not None

    @cached_property
    def traits(self) -> EstimatorTraits:
        if not self.takes_frames:
            return EstimatorTraits()
        with _create_estimator(self.source, ()) as estimator:
            return EstimatorTraits(
                bool(find_fit_keywords(estimator, GROUPS)),
                tuple(find_prefitted_steps(estimator)),
                _get_search_scoring(estimator),
                tuple(list_step_names(estimator)),
                is_pairwise(estimator),
            )

    def check_positions(self, columns: list[str], omitted: dict[str, str]) -> None:
        """Raise ConfigError if leaving `omitted` out of `columns` shifts what the model reads."""
        with _create_estimator(self.source, ()) as estimator:
            last_position = find_last_position(estimator)
        check_column_positions(last_position, columns, omitted)

    def _hash_dataset(self, preprocessor: Preprocessor, target: Target) -> str:
        """Hash all inputs but the fold's row indices, once for all folds."""
        settings: list[Any] = [self.source.key, preprocessor.fit_on_all, target.classes]
        arrays = [
            target.values,
            target.weights,
            self.groups if self.traits.uses_groups else None,
        ]
        if frame := self.takes_frames and preprocessor.frame:
            settings += [frame.key, sorted(frame.constant_names)]
        else:
            features = preprocessor.features
            settings += [features.names, [features.levels.get(name) for name in features.names]]
            settings.append(self.takes_frames or preprocessor.standardize)
            arrays.append(features.values)
        return _hash_arrays(repr(settings), *arrays)

    def _select_fold(
        self, preprocessor: Preprocessor, target: Target, labels: Labels, fold: Fold
    ) -> FoldData:
        if frame := self.takes_frames and preprocessor.frame:
            fold = replace(fold, train=frame.order_train_rows(fold.train, fold.validation))
        rows, groups = np.append(fold.train, fold.validation), None
        labeled_rows = rows if preprocessor.fit_on_all else fold.train
        if self.traits.uses_groups:
            user_groups = preprocessor.frame and preprocessor.frame.groups
            groups = np.asarray(self.groups if user_groups is None else user_groups)[labeled_rows]
        cell_count = len(rows) * len(preprocessor.features.names)
        is_threaded = self.source.is_threaded and cell_count > MIN_THREADED_CELL_COUNT
        features = self.source.build_features(preprocessor, rows, len(fold.train))
        if self.traits.is_pairwise:
            features = take_columns(features, fold.train)
        return FoldData(
            features,
            take_rows(labels.values, labeled_rows),
            labels.class_indices,
            Target(target.values[fold.train], target.classes),
            groups,
            None if target.weights is None else target.weights[fold.train],
            preprocessor.fit_on_all,
            preprocessor.threads if is_threaded else 1,
        )

    def _fit_folds(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterator[FoldPredictions]:
        frame = preprocessor.frame if self.takes_frames else None
        labels = make_labels(target, frame and frame.labels)
        fold_data = (self._select_fold(preprocessor, target, labels, fold) for fold in folds)
        # User code may be slow on any table, as a search is.
        is_small = preprocessor.features.values.size <= MIN_THREADED_CELL_COUNT
        is_quick = is_small and not self.takes_frames
        worker_count = 1 if is_quick else min(preprocessor.threads, len(folds))
        if self.source.is_live or self.source.is_threaded or worker_count == 1:
            results = (_fit_fold(self.source, data) for data in fold_data)
        else:
            pool = Parallel(
                worker_count,
                backend="loky",
                return_as="generator",
                max_nbytes=None,
                initializer=exit_with_parent,
                initargs=(os.getpid(),),
            )
            results = pool(delayed(_fit_fold)(self.source, data) for data in fold_data)
        advance = self.progress and self.progress(len(folds))
        for predictions, recorded_warnings in results:
            report_warnings_once(self.source.key, recorded_warnings)
            if advance:
                advance(1)
            yield predictions

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> list[FoldPredictions]:
        dataset_key = self._hash_dataset(preprocessor, target)
        keys = [_hash_arrays(dataset_key, fold.train, fold.validation) for fold in folds]
        results = {key: stored for key in keys if (stored := self.store and self.store.get(key))}
        if missing := {k: fold for k, fold in zip(keys, folds, strict=True) if k not in results}:
            fitted = self._fit_folds(preprocessor, target, list(missing.values()))
            for key, predictions in zip(missing, fitted, strict=True):
                results[key] = predictions
                if self.store:
                    self.store.put(key, predictions)
        return [results[key] for key in keys]


def get_traits(learner: Learner) -> EstimatorTraits:
    """Return the traits of any learner. For user code, this creates the estimator once."""
    return learner.traits if isinstance(learner, Estimator) else EstimatorTraits()


def explain_missing_honest_score(learner: Learner) -> str | None:
    """Return why no split can give `learner` an honest score, or None if one can."""
    if not (steps := get_traits(learner).prefitted_steps):
        return None
    return (
        f"The model contains an already fitted {', '.join(steps)}, which is not refitted in each "
        "fold. Its training rows are unknown and may include the validation rows. Pass that step "
        "unfitted to get an honest score."
    )
