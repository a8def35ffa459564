"""Turn the watched calls of a script into events. Linking them is left until it has ended."""

import sys
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

lazy import numpy as np
lazy from sklearn.base import clone
lazy from sklearn.feature_selection import SelectKBest

from splitaudit.tracing.recording import calls, events
from splitaudit.tracing.recording.calls import Call, count_rows
from splitaudit.tracing.recording.locations import Location, list_user_frames, locate_frame
from splitaudit.tracing.recording.snapshots import RecordingLimitError, Snapshot, SnapshotStore
from splitaudit.tracing.recording.watched import get_call_kind
lazy from splitaudit.tracing.estimators import NativeBooster

# An event takes a few kilobytes, so this bounds the memory that is not in the snapshot store.
MAX_EVENT_COUNT = 50_000
# These only rename the values of one column, and are mostly applied to the target.
LABEL_ENCODERS = ("LabelEncoder", "LabelBinarizer", "MultiLabelBinarizer")
# Arguments of `fit` that hold rows, and so cannot be passed to a fit on other rows.
ROW_ARGUMENTS = ("eval_set", "eval_X", "eval_y", "X_val", "y_val", "groups", "sample_weight")
METHOD_KINDS = ("fit", "transform", "prediction", "score")

# Runs up to its `yield` when a call starts, and is sent the return value unless the call raises.
type CallHandler = Generator[None, Any]


class Recorder:
    """The listener of a `CallMonitor`. `errors` maps each call that it missed to the reason."""

    def __init__(self) -> None:
        self.store = SnapshotStore()
        self.events: list[events.Event] = []
        self.errors: dict[Location, str] = {}
        self._is_full = False
        self._fits: WeakKeyDictionary[Any, events.Fit] = WeakKeyDictionary()
        self._booster_data: WeakKeyDictionary[Any, tuple[Snapshot, Any]] = WeakKeyDictionary()
        self._seen_files: set[str] = set()
        self._seen_variables: set[tuple[str, tuple[int, ...]]] = set()
        self._seen_calls: set[Location] = set()
        # The state of the outermost call, which its nested calls add to.
        self._outer: Call | None = None
        self._splitter_frame: FrameType | None = None
        self._splits: list[events.Split] = []
        self._metric_call: events.MetricCall | None = None
        self._refit_state: Any = None

    def handle_call(self, frame: FrameType) -> CallHandler | None:
        kind = get_call_kind(frame)
        if kind == "source" and frame.f_code.co_filename not in self._seen_files:
            self._seen_files.add(frame.f_code.co_filename)
            self._add_event(events.Source(locate_frame(frame)))
        if self._is_full or kind in (None, "source", "splitter"):
            return None
        call = Call.from_frame(frame)
        owner = call.get_argument(0)
        is_estimator = hasattr(type(owner), "get_params") or type(owner).__name__ == "Booster"
        if kind in METHOD_KINDS and not is_estimator:
            return None
        if type(owner).__name__ in LABEL_ENCODERS:
            return self._record_nothing(call)
        self._outer, self._splits, self._splitter_frame = call, [], None
        self._metric_call = self._refit_state = None
        return self._run_handler(getattr(self, f"_record_{kind}")(call))

    def handle_nested_call(self, frame: FrameType) -> CallHandler | None:
        if self._outer is None:
            return None
        if self._outer.name == "score" and get_call_kind(frame) == "metric":
            return self._keep_metric_call(Call.from_frame(frame))
        if self._outer.name == "fit" == frame.f_code.co_name and self._refit_state is None:
            best_estimator = vars(self._outer.get_argument(0)).get("best_estimator_")
            if best_estimator is not None and best_estimator is frame.f_locals.get("self"):
                self._refit_state = np.random.get_state()
        return None

    def handle_yield(self, frame: FrameType, value: Any, is_nested: bool) -> None:
        is_delegate = frame.f_back and get_call_kind(frame.f_back) == "splitter"
        is_pair = isinstance(value, tuple) and len(value) == 2 and "numpy" in sys.modules
        if self._is_full or is_delegate or not is_pair or np.asarray(value[0]).dtype.kind != "i":
            return
        if is_nested:
            if self._outer and self._outer.name == "train_test_split":
                return
            # The first splitter of a call makes its folds. Later ones belong to its estimator.
            self._splitter_frame = self._splitter_frame or frame
            if frame is not self._splitter_frame:
                return
        data, splitter = frame.f_locals.get("X"), frame.f_locals.get("self")
        row_count = sum(map(len, value)) if data is None else count_rows(data)
        split = self._create_split(
            locate_frame(frame), value[0], value[1], row_count, splitter=splitter
        )
        (self._splits.append if is_nested else self._add_event)(split)

    def handle_error(self, frame: FrameType, error: Exception) -> None:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, RecordingLimitError):
            self._is_full, reason = True, f"recording stopped at its limit of {error}"
        self.errors.setdefault(locate_frame(frame), reason)

    def _run_handler(self, handler: CallHandler) -> CallHandler:
        """Release the call's arguments when it ends, so that the script can free them."""
        try:
            yield from handler
        finally:
            self._outer = self._splitter_frame = None

    def _add_event(self, event: events.Event) -> None:
        if len(self.events) >= MAX_EVENT_COUNT:
            raise RecordingLimitError(f"{MAX_EVENT_COUNT:,} calls")
        self.events.append(event)

    def _create_split(
        self, location: Location, training: Any, test: Any, row_count: int, **details: Any
    ) -> events.Split:
        indices = self.store.add(np.asarray(training)), self.store.add(np.asarray(test))
        return events.Split(location, *indices, (len(training), len(test)), row_count, **details)

    def _create_fit(self, call: Call, estimator: Any, features: Any, target: Any) -> events.Fit:
        self._record_variables(call, features)
        return events.Fit(
            call.location,
            calls.clone_estimator(estimator),
            self.store.add(features),
            None if target is None else self.store.add(target),
            np.random.get_state(),
        )

    def _record_variables(self, call: Call, features: Any = None) -> None:
        """Record the tables that hold the columns which the script drops, once for each loop."""
        frames = [] if call.location in self._seen_calls else list_user_frames(call.frame)
        self._seen_calls.add(call.location)
        for name, table in calls.list_tables(frames[0], features) if frames else ():
            if (name, table.shape) not in self._seen_variables:
                self._seen_variables.add((name, table.shape))
                self._add_table(call, table)

    def _add_table(self, call: Call, table: Any, is_from_file: bool = False) -> None:
        if len(getattr(table, "shape", ())) == 2:
            self._add_event(events.Table(call.location, self.store.add(table), is_from_file))

    def _record_fit(self, call: Call) -> CallHandler:
        estimator, parameters = call.get_argument(0), call.get_options(3)
        fit = self._create_fit(call, estimator, call.get_argument(1), call.get_argument(2))
        result = yield
        stopping_set = calls.get_stopping_set(estimator, parameters)
        weights = parameters.get("sample_weight")
        fit = replace(
            fit,
            parameters={k: v for k, v in parameters.items() if k not in ROW_ARGUMENTS},
            sample_weight=None if weights is None else self.store.add(weights),
            stopping_set=stopping_set and self._save_pair(*stopping_set),
        )
        if hasattr(estimator, "best_index_"):
            fit = self._record_search(estimator, fit)
        self._fits[estimator] = fit
        self._add_event(fit)
        for scores, create_selector in calls.read_rankings(estimator, fit.estimator):
            self._add_ranking(fit, scores, create_selector)
        if call.name == "fit_transform":
            self._add_event(
                events.Transform(fit.location, fit, fit.features, self.store.add(result))
            )
        elif call.name == "fit_resample":
            self._add_event(events.Resample(fit.location, fit, *self._save_pair(*result[:2])))

    def _save_pair(self, first: Any, second: Any) -> tuple[Snapshot, Snapshot]:
        return self.store.add(first), self.store.add(second)

    def _record_search(self, search: Any, search_fit: events.Fit) -> events.Fit:
        """Record a search's cross-validation, and return the fit of its best estimator."""
        best = clone(search.estimator).set_params(**clone(search.best_params_, safe=False))
        fit = replace(search_fit, estimator=best)
        splits = tuple(self._splits)
        if len(splits) == search.n_splits_:
            scores = calls.read_search_scores(search)
            self._add_event(
                events.CrossValidation(fit.location, fit, splits, scores, search.best_params_)
            )
        fit = replace(fit, random_state=self._refit_state or fit.random_state)
        if hasattr(search, "best_estimator_"):
            self._fits[search.best_estimator_] = fit
        return fit

    def _find_fit(self, estimator: Any) -> events.Fit | None:
        """Return the fit of `estimator`, or of the original if it is a copy or was unpickled."""
        if estimator not in self._fits:
            fits = (event for event in reversed(self.events) if isinstance(event, events.Fit))
            same_type = (fit for fit in fits if type(fit.estimator) is type(estimator))
            original = next((f for f in same_type if repr(f.estimator) == repr(estimator)), None)
            if original is None:
                return None
            self._fits[estimator] = original
        return self._fits[estimator]

    def _record_transform(self, call: Call) -> CallHandler:
        transformer = call.get_argument(0)
        if getattr(transformer, "prefit", False) and transformer not in self._fits:
            selector = clone(transformer).set_params(prefit=False)
            self._fits[transformer] = replace(self._fits[transformer.estimator], estimator=selector)
            self._add_event(self._fits[transformer])
        if fit := self._find_fit(transformer):
            features = self.store.add(call.get_argument(1))
            output = yield
            self._add_event(events.Transform(call.location, fit, features, self.store.add(output)))

    def _record_prediction(self, call: Call) -> CallHandler:
        if fit := self._find_fit(call.get_argument(0)):
            data = call.get_argument(1)
            is_wrapped = type(data).__name__.endswith("DMatrix")
            features = self._booster_data[data][0] if is_wrapped else self.store.add(data)
            output = yield
            self._add_prediction(call, fit, features, call.name, output)

    def _add_prediction(
        self, call: Call, fit: events.Fit, features: Snapshot, method: str, output: Any
    ) -> None:
        saved, splits = self.store.add(output), tuple(self._splits)
        self._add_event(
            events.Prediction(call.location, fit, features, method, saved, len(output), splits)
        )

    def _record_score(self, call: Call) -> CallHandler:
        """Record `score` as the prediction and the metric call that it makes."""
        if fit := self._find_fit(call.get_argument(0)):
            features = self.store.add(call.get_argument(1))
            yield
            if metric_call := self._metric_call:
                output = metric_call.arguments[1].load()
                method = calls.get_response_method(call.get_argument(0))
                self._add_prediction(call, fit, features, method, output)
                self._add_event(metric_call)

    def _keep_metric_call(self, call: Call) -> CallHandler:
        arguments = self._save_pair(call.get_argument(0), call.get_argument(1))
        result = yield
        defaults = calls.get_defaults(call.function)
        options = {
            name: value
            for name, value in call.get_options(2).items()
            if value is not defaults.get(name)
        }
        value = float(result) if isinstance(result, int | float | np.number) else None
        self._metric_call = events.MetricCall(
            call.location, call.function, arguments, options, value
        )

    def _record_metric(self, call: Call) -> CallHandler:
        yield from self._keep_metric_call(call)
        if self._metric_call:
            self._add_event(self._metric_call)

    def _record_holdout(self, call: Call) -> CallHandler:
        arrays = call.frame.f_locals["arrays"]
        self._record_variables(call, arrays[0])
        snapshots = tuple(map(self.store.add, arrays))
        yield
        variables = call.frame.f_locals
        indices = variables["train"], variables["test"]
        details = {"arrays": snapshots, "splitter": variables.get("cv")}
        self._add_event(
            self._create_split(call.location, *indices, count_rows(arrays[0]), **details)
        )

    def _record_cross_validation(self, call: Call) -> CallHandler:
        estimator, features, target = map(call.get_argument, range(3))
        fit = self._create_fit(call, estimator, features, target)
        result = yield
        if call.name == "cross_val_predict":
            self._add_prediction(call, fit, fit.features, call.arguments["method"], result)
        else:
            scores = calls.read_fold_scores(fit.estimator, call.arguments["scoring"], result)
            self._add_event(events.CrossValidation(call.location, fit, tuple(self._splits), scores))

    def _record_read(self, call: Call) -> CallHandler:
        self._add_table(call, (yield), is_from_file=True)

    def _record_sample(self, call: Call) -> CallHandler:
        """Record both sides of a shuffle: rows cannot be linked across an edit and a new order."""
        data = call.get_argument(0) if call.name == "sample" else call.arguments["*0"]
        output = yield
        if call.arguments["replace"]:
            self._record_variables(call)
            self._add_event(events.Duplication(call.location))
        elif call.arguments.get("axis") in (None, 0):
            self._add_table(call, data)
            self._add_table(call, output[0] if isinstance(output, list) else output)

    def _add_ranking(self, fit: events.Fit, scores: Any, factory: Callable[[int], Any]) -> None:
        self._add_event(events.Ranking(fit.location, fit, self.store.add(scores), factory))

    def _record_feature_scores(self, call: Call) -> CallHandler:
        function = call.function
        fit = self._create_fit(call, None, call.get_argument(0), call.get_argument(1))
        result = yield
        scores = result[0] if isinstance(result, tuple) else result
        self._add_ranking(fit, scores, lambda k: SelectKBest(function, k=k))

    def _record_importances(self, call: Call) -> CallHandler:
        scores = yield
        if fit := self._fits.get(call.get_argument(0)):
            self._add_ranking(fit, scores, partial(calls.create_importance_selector, fit.estimator))

    def _record_booster_data(self, call: Call) -> CallHandler:
        if "data" in call.arguments and "label" in call.arguments:
            label = call.arguments["label"]
            data = self._save_pair(call.arguments["data"], label)
            self._booster_data[call.get_argument(0)] = data[0], None if label is None else data[1]
        yield

    def _record_booster_training(self, call: Call) -> CallHandler:
        estimator, stopping_data = NativeBooster.from_arguments(call.arguments)
        self._record_variables(call)
        features, target = self._booster_data[call.get_argument(1)]
        fit = events.Fit(call.location, estimator, features, target, np.random.get_state())
        booster = yield
        if calls.has_stopped_early(booster):
            fit = replace(fit, stopping_set=self._booster_data[stopping_data])
        self._fits[booster] = fit
        self._add_event(fit)

    def _record_nothing(self, _: Call) -> CallHandler:
        yield
