"""Repeat a trial: first as the script ran it, and then with its steps inside the training rows."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from splitaudit.tracing.estimates import ScoredRows
from splitaudit.tracing.estimators import fit_estimator
from splitaudit.tracing.lineage.graph import Graph, Node, Step
from splitaudit.tracing.lineage.matrices import Indices, create_matrix
from splitaudit.tracing.manual_steps import ManualStep, find_manual_step
from splitaudit.tracing.pipelines import PipelineBuilder, create_unfitted_step, list_source_columns
from splitaudit.tracing.recording.events import Fit
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.scoring import Array, flatten_column, is_close
from splitaudit.tracing.tables import Partition, ReplayError, SourceTable, create_source_table
from splitaudit.tracing.trials import Fold, Trial

# Of repeated splits, only this many are replayed. Folds that score each row once all are.
MAX_REPEAT_COUNT = 5
# Rows on which a rebuilt step's output is compared with the script's.
COMPARED_ROW_COUNT = 200


def limit_folds(folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
    """Return the folds up to the first that repeats a scored row, and at least a few."""
    seen_ids: set[int] = set()
    for count, fold in enumerate(folds):
        row_ids = fold.scored.row_ids.tolist()
        if not seen_ids.isdisjoint(row_ids):
            return folds[: max(count, MAX_REPEAT_COUNT)]
        seen_ids.update(row_ids)
    return folds


def load_scored_rows(trial: Trial) -> ScoredRows | None:
    """Return the script's own predictions, or None if it kept only the scores."""
    folds = limit_folds(trial.folds)
    outputs = [trial.scorer.response.apply(fold.output.load()) for fold in folds if fold.output]
    return _collect_rows(trial, folds, outputs) if outputs else None


def _collect_rows(trial: Trial, folds: tuple[Fold, ...], predictions: list[Array]) -> ScoredRows:
    parts = [
        (fold.scored.row_ids, flatten_column(fold.scored_target.load()), values)
        for fold, values in zip(folds, predictions, strict=True)
    ]
    return ScoredRows.from_folds(trial.scorer, trial.is_pooled, parts)


def repeat_fit(fit: Fit) -> Any:
    """Return a new estimator, fitted with the recorded inputs and random state."""
    weights = {"sample_weight": fit.sample_weight.load()} if fit.sample_weight else {}
    stopping_set = fit.stopping_set and tuple(part.load() for part in fit.stopping_set)
    features, target = fit.features.load(), fit.target and fit.target.load()
    np.random.set_state(fit.random_state)
    return fit_estimator(fit.estimator, features, target, fit.parameters | weights, stopping_set)


class Replay:
    """The replays of one trial. Each method raises `ReplayError` if the script is not followed."""

    def __init__(self, graph: Graph, trial: Trial) -> None:
        self.graph, self.trial, self.folds = graph, trial, limit_folds(trial.folds)
        self._fitted_steps: dict[Fit, Any] = {}

    @cached_property
    def table(self) -> SourceTable:
        return create_source_table(self.graph, self.folds)

    @cached_property
    def manual_step(self) -> ManualStep | None:
        return find_manual_step(self.graph, self.table, self.folds[0].fit.location)

    @property
    def features(self) -> pd.DataFrame:
        """The input of the corrected Pipeline: the source columns before any manual step."""
        return (self.manual_step or self.table).features

    def verify_inputs(self) -> None:
        """Check that the rebuilt steps, fitted as in the script, give the model's inputs."""
        for fold in dict.fromkeys([self.folds[0], self.folds[-1]]):
            fits, scored_fits = (
                {step.fit for step in self.graph.list_steps(node)}
                for node in (fold.training, fold.scored)
            )
            self._verify_steps(fold.training, fold.training)
            self._verify_steps(fold.training if scored_fits <= fits else fold.scored, fold.scored)

    def reproduce(self) -> ScoredRows:
        """Return the script's predictions, having reproduced them by refitting its model."""
        scorer, recorded = self.trial.scorer, load_scored_rows(self.trial)
        predictions = [scorer.predict(repeat_fit(f.fit), f.scored.data.load()) for f in self.folds]
        replayed = _collect_rows(self.trial, self.folds, predictions)
        if recorded and is_close(recorded.predictions, replayed.predictions):
            return recorded
        if len(self.folds) > 1 and (not recorded or self._is_unseeded()):
            values = [fold.value for fold in self.folds if fold.value is not None]
            expected = recorded.compute_score() if recorded else np.mean(values)
            fold_scores = [
                replayed.compute_score(np.flatnonzero(replayed.fold_ids == fold_id))
                for fold_id in range(len(self.folds))
            ]
            # An unseeded fit inside a cross-validation cannot be repeated, only its average.
            tolerance = 2 * np.std(fold_scores) if self._is_unseeded() else 0
            if np.isclose(replayed.compute_score(), expected, atol=tolerance + 1e-9):
                return recorded or replayed
        raise ReplayError("refitting the model did not reproduce the script's predictions")

    def build_pipeline(self, fold: Fold, frozen: Collection[Location] | None = None) -> Any:
        """Return the corrected estimator, in which the steps at `frozen` keep their old fit.

        With `frozen`, even if it is empty, a manual step is not repeated either.
        """
        if fold.fit.sample_weight:
            raise ReplayError(
                "the script's sample weights are only known for its own training rows"
            )

        def create_step(step: Step) -> Any:
            is_frozen = frozen and step.fit.location in frozen
            return self._freeze(step) if is_frozen else create_unfitted_step(step)

        builder = PipelineBuilder(
            self.graph, list_source_columns(self.graph, fold.training), create_step
        )
        manual_step = self.manual_step if frozen is None else None
        return builder.build_pipeline(fold, manual_step.transformers if manual_step else [])

    def predict_corrected(
        self,
        frozen: Collection[Location] | None = None,
        features: pd.DataFrame | None = None,
        partition: Partition | None = None,
    ) -> ScoredRows:
        """Return the predictions for the real rows from `build_pipeline`, fitted in each fold.

        `features` and `partition` replace the script's own.
        """
        if features is None:
            features = self.features if frozen is None else self.table.features
        target, parts = self.table.target.to_numpy(), []
        for number, (training, test) in enumerate(partition or self.table.partition):
            fold = self.folds[number % len(self.folds)]
            pipeline = self.build_pipeline(fold, frozen)
            # The script's row order, since forests and solvers depend on it.
            order = np.argsort(fold.training.find_rows(self._get_row_ids(training)), stable=True)
            np.random.set_state(fold.fit.random_state)
            pipeline.fit(features.iloc[training[order]], target[training[order]])
            predictions = self.trial.scorer.predict(pipeline, features.iloc[test])
            parts.append((self._get_row_ids(test), target[test], predictions))
        # Folds of our own are pooled, since each may have few rows, groups or classes.
        is_pooled = self.trial.is_pooled or self.trial.is_training_score or bool(partition)
        return ScoredRows.from_folds(self.trial.scorer, is_pooled, parts)

    def _get_row_ids(self, positions: Indices) -> Indices:
        return self.table.features.index.to_numpy()[positions]

    def _is_unseeded(self) -> bool:
        parameters = self.folds[0].fit.estimator.get_params().items()
        return any(k.endswith("random_state") and not isinstance(v, int) for k, v in parameters)

    def _freeze(self, step: Step) -> Any:
        if not hasattr(step.fit.estimator, "transform"):
            raise ReplayError(f"{type(step.fit.estimator).__name__} cannot transform new rows")
        if step.fit not in self._fitted_steps:
            self._fitted_steps[step.fit] = repeat_fit(step.fit)
        return FrozenEstimator(self._fitted_steps[step.fit])

    def _verify_steps(self, template: Node, node: Node) -> None:
        """Check that the steps behind `template` take the table's rows to `node`."""
        rows = np.flatnonzero(node.is_real)[:COMPARED_ROW_COUNT]
        columns = list_source_columns(self.graph, template)
        names = [column.name for column in columns]
        values = self.table.features.loc[node.row_ids[rows]]
        values = values[names] if set(names) == set(values) else values.set_axis(names, axis=1)
        builder = PipelineBuilder(self.graph, columns, self._freeze)
        for transformer in builder.build_transformers(template, {}):
            values = transformer.fit(values, None).transform(values)
        actual = create_matrix(values).to_numbers()
        expected = create_matrix(node.data.load()).select_rows(rows).to_numbers()
        is_equal = actual.shape == expected.shape and (
            np.allclose(actual, expected, rtol=1e-3, atol=1e-4, equal_nan=True)
            or any(map(self._is_cross_fitted, self.graph.list_steps(node)))
        )
        if not is_equal:
            raise ReplayError("replaying the recorded steps did not reproduce the model's input")

    def _is_cross_fitted(self, step: Step) -> bool:
        """Whether `fit_transform` differs from `transform` by design, as in `TargetEncoder`."""
        parts = (step.fit.estimator, *step.fit.estimator.get_params().values())
        return any(type(part).__name__ in ("TargetEncoder", "NMF") for part in parts)
