"""Link each score to the fits and rows behind it. A trial is one model under one partition."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from splitaudit.tracing import scoring
from splitaudit.tracing.lineage.graph import Node
from splitaudit.tracing.lineage.linker import Linker
from splitaudit.tracing.recording import events
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.recording.snapshots import Snapshot
from splitaudit.tracing.scoring import Array, Response, Scorer, flatten_column
from splitaudit.tracing.unscored import infer_metric_call

# A metric's predictions are sought among this many of the latest, of the same length.
MAX_PREDICTION_COUNT = 200
# Repeated splits of n rows share a row or two when equal rows were linked by value alone.
MIN_TRAINING_FRACTION = 0.05


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit and the rows that it was scored on.

    `output` is the model's raw output for them, and `value` their score, where the script has one.
    """

    fit: events.Fit
    training: Node
    scored: Node
    scored_target: Snapshot
    output: Snapshot | None = None
    value: float | None = None
    stopping: Node | None = None

    @property
    def has_test_set(self) -> bool:
        """Whether the scored rows are the smaller side of a split, whatever was fitted."""
        split = self.scored.split
        return split is not None and len(self.scored.row_ids) == split.sizes[1] < split.sizes[0]

    @cached_property
    def training_fraction(self) -> float:
        """The share of the scored rows that the model was fitted on."""
        return float(np.isin(self.scored.row_ids, self.training.row_ids).mean())


@dataclass(frozen=True, eq=False)
class Trial:
    """A score of one model. If `is_pooled`, it is one value for all folds, and else their mean.

    A search has `best_parameters`, and `candidate_scores` by candidate and fold. A score
    `is_summary` if it stands for a report or a curve, so that the script may not print it.
    """

    location: Location
    scorer: Scorer
    folds: tuple[Fold, ...]
    value: float
    is_pooled: bool = False
    is_summary: bool = False
    best_parameters: dict[str, Any] | None = None
    candidate_scores: Array | None = field(default=None, repr=False)

    @property
    def is_training_score(self) -> bool:
        return self.folds[0].training_fraction >= MIN_TRAINING_FRACTION

    @property
    def model(self) -> Any:
        """The final estimator, out of any Pipeline."""
        estimator = self.folds[0].fit.estimator
        while hasattr(estimator, "steps"):
            estimator = estimator.steps[-1][1]
        return estimator

    @property
    def merit(self) -> float:
        """The value, with the sign for which higher is better."""
        return self.scorer.direction * self.value


def _find_response(
    prediction: events.Prediction, values: Array, truth: Array, is_edited: bool
) -> tuple[Response | None, scoring.TargetMap | None]:
    """Return how `values` come from `prediction`, and how `truth` recodes the model's target."""
    assert prediction.fit.target
    method, output = prediction.method, flatten_column(prediction.output.load())
    find = scoring.find_decided_response if is_edited else scoring.find_direct_response
    response = find(method, output, values)
    if response and method != "predict":
        return response, scoring.find_label_map(flatten_column(prediction.fit.target.load()), truth)
    if response or not is_edited or method != "predict":
        return response, None
    target = flatten_column(prediction.fit.target.load())
    target_map = scoring.find_target_map(output, values, target, truth)
    return Response(method) if target_map else None, target_map


class TrialCollector:
    """Collect the trials of a script from its linked events, which are added in order.

    Unless the script `has_score_call`, it is taken to score its held-out predictions by hand.
    """

    def __init__(self, linker: Linker, has_score_call: bool) -> None:
        self._has_score_call = has_score_call
        self.trials: list[Trial] = []
        self.unlinked: list[Location] = []
        self._linker = linker
        self._predictions: dict[int, deque[events.Prediction]] = {}
        self._loops: dict[tuple[Location, str], list[events.Prediction]] = {}

    def add_event(self, event: events.Event) -> None:
        if isinstance(event, events.Prediction) and event.fit.target:
            recent = self._predictions.setdefault(
                event.row_count, deque(maxlen=MAX_PREDICTION_COUNT)
            )
            recent.appendleft(event)
            key = event.location, event.method
            self._loops.setdefault(key, []).append(event)
            if call := infer_metric_call(event, self._linker, not self._has_score_call):
                self.add_event(call)
        elif isinstance(event, events.CrossValidation) and event.fit.target:
            self._add_cross_validation(event, event.fit.target)
        elif isinstance(event, events.MetricCall):
            trial = self._link_metric(event) or self._link_pooled_metric(event)
            if trial is None:
                self.unlinked.append(event.location)
            elif np.isfinite(trial.value):
                self.trials.append(trial)

    def _create_folds(
        self, fit: events.Fit, splits: tuple[events.Split, ...], target: Snapshot
    ) -> Iterator[Fold]:
        """Yield the folds of a cross-validation, of which `fit` has all rows."""
        node = self._linker.inputs[fit]
        for split in splits:
            training = node.select_rows(split, split.training_indices)
            training_target = fit.target and fit.target.select_rows(split.training_indices)
            yield Fold(
                replace(fit, features=training.data, target=training_target),
                training,
                node.select_rows(split, split.test_indices),
                target.select_rows(split.test_indices),
                stopping=self._linker.stopping_inputs.get(fit),
            )

    def _add_cross_validation(self, event: events.CrossValidation, target: Snapshot) -> None:
        folds = list(self._create_folds(event.fit, event.splits, target))
        class_count = len(np.unique(flatten_column(target.load())))
        for scorer, scores in event.scores:
            if np.isfinite(scores[0]).all():
                self.trials.append(
                    Trial(
                        event.location,
                        scoring.convert_scorer(scorer, event.fit.estimator, class_count),
                        tuple(replace(f, value=v) for f, v in zip(folds, scores[0], strict=True)),
                        float(scores[0].mean()),
                        best_parameters=event.best_parameters,
                        candidate_scores=scores[np.isfinite(scores).all(axis=1)],
                    )
                )

    def _create_fold(self, prediction: events.Prediction, target: Snapshot) -> Fold:
        inputs, fit = self._linker.inputs, prediction.fit
        stopping = self._linker.stopping_inputs.get(fit)
        return Fold(fit, inputs[fit], inputs[prediction], target, prediction.output, None, stopping)

    def _find_prediction(
        self, call: events.MetricCall, arguments: list[Array]
    ) -> tuple[events.Prediction, Scorer, Array] | None:
        """Return the latest prediction that one of `arguments` is made from, and the other one."""
        predictions = self._predictions.get(len(arguments[0]), ())
        for is_edited, is_swapped in ((False, False), (False, True), (True, False), (True, True)):
            truth, values = arguments[::-1] if is_swapped else arguments
            for prediction in predictions:
                response, target_map = _find_response(prediction, values, truth, is_edited)
                # A perfect model's predictions equal the target of any other model's metric.
                if response and not (is_swapped and self._is_decision(truth)):
                    scorer = scoring.create_scorer(call, response, is_swapped)
                    return prediction, replace(scorer, target_map=target_map), truth
        return None

    def _is_decision(self, values: Array) -> bool:
        """Whether `values` come from a recorded output by a threshold, argmax or rounding."""
        return any(
            scoring.find_decided_response(p.method, flatten_column(p.output.load()), values)
            for p in self._predictions[len(values)]
        )

    def _link_metric(self, call: events.MetricCall) -> Trial | None:
        arguments = [flatten_column(argument.load()) for argument in call.arguments]
        if not (match := self._find_prediction(call, arguments)):
            return None
        prediction, scorer, truth = match
        truth = scorer.target_map.encode(truth) if scorer.target_map else truth
        store, output = prediction.output.store, prediction.output
        value = call.result
        if value is None:
            value = scorer.compute(truth, scorer.response.apply(output.load()))
        if prediction.splits:
            folds = tuple(
                replace(fold, output=output.select_rows(split.test_indices))
                for fold, split in zip(
                    self._create_folds(prediction.fit, prediction.splits, store.add(truth)),
                    prediction.splits,
                    strict=True,
                )
            )
        else:
            folds = (replace(self._create_fold(prediction, store.add(truth)), value=value),)
        return Trial(call.location, scorer, folds, value, len(folds) > 1, call.result is None)

    def _link_pooled_metric(self, call: events.MetricCall) -> Trial | None:
        """Link a metric to the predictions that a loop over folds concatenated or scattered."""
        truth, values = (flatten_column(argument.load()) for argument in call.arguments)
        for predictions in self._list_loop_runs(len(values)):
            output = np.concatenate([flatten_column(p.output.load()) for p in predictions])
            row_ids = np.concatenate([self._linker.inputs[p].row_ids for p in predictions])
            splits = [self._linker.inputs[p].split for p in predictions]
            orders = [np.arange(len(values)), np.argsort(np.argsort(row_ids))]
            if all(split and split.row_count == len(values) for split in splits):
                orders.append(np.concatenate([s.test_indices.load() for s in splits if s]))
            for order in (order for order in orders if len(order) == len(values)):
                arguments = predictions[0].method, output, values[order]
                response = scoring.find_direct_response(*arguments)
                if response := response or scoring.find_decided_response(*arguments):
                    ends = np.cumsum([p.row_count for p in predictions])[:-1]
                    targets = map(call.arguments[0].store.add, np.split(truth[order], ends))
                    folds = tuple(map(self._create_fold, predictions, targets, strict=True))
                    scorer = scoring.create_scorer(call, response, False)
                    value = scorer.compute(truth, values)
                    return Trial(call.location, scorer, folds, value, True, call.result is None)
        return None

    def _list_loop_runs(self, row_count: int) -> Iterator[list[events.Prediction]]:
        """Yield the latest predictions of each line that add up to `row_count` rows."""
        for predictions in reversed(self._loops.values()):
            totals = np.cumsum([prediction.row_count for prediction in reversed(predictions)])
            if row_count in totals[1:]:
                yield predictions[-1 - int(np.searchsorted(totals, row_count)) :]
