"""The script's own metric, and the edits that it made between `predict` and that metric."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import is_classifier

from splitaudit.tracing.recording.events import MetricCall

type Array = NDArray[Any]

# Functions that return a table or a curve, each with the score that summarizes it.
SUMMARIES = {
    "classification_report": metrics.accuracy_score,
    "classification_report_imbalanced": metrics.accuracy_score,
    "confusion_matrix": metrics.accuracy_score,
    "precision_recall_fscore_support": metrics.accuracy_score,
    "precision_recall_curve": metrics.average_precision_score,
    "roc_curve": metrics.roc_auc_score,
}
SYMMETRIC_METRICS = (
    "accuracy_score",
    "mean_absolute_error",
    "mean_squared_error",
    "root_mean_squared_error",
)
SHORT_NAMES = {
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "brier_score_loss": "brier",
}
# How a script may edit numeric output. The first is for a matrix, and the others for a vector.
REDUCTIONS: dict[str, Callable[..., Any]] = {
    "argmax": partial(np.argmax, axis=1),
    **{f"round {digits}": partial(np.round, decimals=digits) for digits in range(5)},
    "truncate": np.trunc,
    "clip": partial(np.maximum, 0),
    "absolute": np.abs,
}
# How a script may undo a transformation of a numeric target, each with that transformation.
INVERSE_FUNCTIONS = ((np.expm1, np.log1p), (np.exp, np.log), (np.square, np.sqrt))


@dataclass(frozen=True)
class Response:
    """How predictions come from a model: a `column` of the output of `method`, then a decision.

    The decision is a `threshold`, or the name of a `reduction` in `REDUCTIONS`.
    """

    method: str
    column: int | None = None
    threshold: float | None = None
    reduction: str | None = None

    def apply(self, output: Any) -> Array:
        values = flatten_column(output)
        values = values if self.column is None else values[:, self.column]
        if self.threshold is not None:
            return (values >= self.threshold).astype(int)
        return np.asarray(REDUCTIONS[self.reduction](values)) if self.reduction else values


@dataclass(frozen=True)
class TargetMap:
    """`decode` takes the fitted target to the values that the metric got; `encode`, back."""

    decode: Callable[[Array], Array]
    encode: Callable[[Array], Array]


@dataclass(frozen=True)
class Scorer:
    """A scikit-learn scorer that gives the script's value, with the script's sign.

    `sign` is -1 for the `neg_` scorers. `is_swapped` means that the predictions came first.
    """

    function: Callable[..., Any]
    options: dict[str, Any]
    response: Response
    sign: int = 1
    is_swapped: bool = False
    target_map: TargetMap | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "score")
        if self.sign < 0:
            return f"neg_{name.removesuffix('_loss') if 'brier' in name else name}"
        average = self.options.get("average")
        suffix = f"_{average}" if average in ("macro", "micro", "weighted") else ""
        return SHORT_NAMES.get(name, name.removesuffix("_score")) + suffix

    @property
    def is_loss(self) -> bool:
        return getattr(self.function, "__name__", "").endswith(("_error", "_loss", "_deviance"))

    @property
    def is_regression(self) -> bool:
        return self.function.__module__.endswith("regression")

    @property
    def direction(self) -> int:
        """1 if a higher value is better, else -1."""
        return -1 if self.is_loss and self.sign > 0 else 1

    @property
    def is_edited(self) -> bool:
        """Whether the metric gets anything else than the target and the model's own output."""
        response = self.response
        is_decided = response.threshold is not None or response.reduction is not None
        return is_decided or self.target_map is not None or response.column not in (None, 1)

    def to_sklearn(self) -> Any:
        """Return an equal scorer, which is scikit-learn's own unless that cannot express it."""
        if self.is_edited or self.is_swapped:
            return self
        return metrics.make_scorer(
            self.function,
            response_method=self.response.method,
            greater_is_better=not self.is_loss,
            **self.options,
        )

    def decode(self, values: Array) -> Array:
        """Return targets as the metric gets them."""
        return self.target_map.decode(values) if self.target_map else values

    def decode_predictions(self, values: Array) -> Array:
        """Return predictions as the metric gets them. Class scores are in no target's coding."""
        return self.decode(values) if self.response.method == "predict" else values

    def compute(self, target: Array, predictions: Array) -> float:
        """Return the score of `predictions`, which `response` has been applied to."""
        arrays = [self.decode(target), self.decode_predictions(predictions)]
        arguments = arrays[::-1] if self.is_swapped else arrays
        return self.sign * float(self.function(*arguments, **self.options))

    def predict(self, model: Any, features: Any) -> Array:
        return self.response.apply(getattr(model, self.response.method)(features))

    def __call__(self, model: Any, features: Any, target: Any) -> float:
        """Score a fitted model so that higher is better, as scikit-learn expects."""
        return self.direction * self.compute(flatten_column(target), self.predict(model, features))


def flatten_column(values: Any) -> Array:
    """Return `values` as an array, and a single column as a vector."""
    array = np.asarray(values)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def convert_scorer(scorer: Any, estimator: Any, class_count: int) -> Scorer:
    """Return the `Scorer` for a scikit-learn scorer, or for the default score of `estimator`."""
    if not hasattr(scorer, "_score_func"):
        function = metrics.accuracy_score if is_classifier(estimator) else metrics.r2_score
        is_default = type(scorer).__name__ == "_PassthroughScorer"
        return Scorer(function if is_default else scorer, {}, Response("predict"))
    methods = np.atleast_1d(scorer._response_method).tolist()
    method = next(name for name in methods if hasattr(estimator, name))
    column = 1 if method == "predict_proba" and class_count == 2 else None
    return Scorer(scorer._score_func, scorer._kwargs, Response(method, column), scorer._sign)


def create_scorer(call: MetricCall, response: Response, is_swapped: bool) -> Scorer:
    """Return the scorer of a metric call. For a table or a curve, that is its summary."""
    name = call.function.__name__
    if name in SUMMARIES:
        # The ROC AUC is equal for both classes, and scikit-learn's is that of the second.
        if name == "roc_curve" and "pos_label" in call.options and response.column == 0:
            response = replace(response, column=1)
        keys = call.options.keys() & ({"pos_label"} if name == "precision_recall_curve" else set())
        return Scorer(SUMMARIES[name], {key: call.options[key] for key in keys}, response)
    is_swapped &= name not in SYMMETRIC_METRICS
    if call.result is None:
        # One value for each class or output.
        has_classes = "average" in call.function.__wrapped__.__kwdefaults__  # type: ignore[attr-defined]
        options = {"average": "macro"} if has_classes else {}
        return Scorer(call.function, options, response, is_swapped=is_swapped)
    return Scorer(call.function, call.options, response, is_swapped=is_swapped)


def is_close(first: Array, second: Array) -> bool:
    """Whether two arrays of predictions are equal, up to the precision of float32."""
    if first.shape != second.shape:
        return False
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        return bool(np.allclose(first, second, rtol=1e-5, atol=1e-7, equal_nan=True))
    return bool((first.astype(object) == second.astype(object)).all())


def find_direct_response(method: str, output: Array, values: Array) -> Response | None:
    """Return the response that gives `values` as the `output` of `method` or one of its columns."""
    return next(
        (r for r in _list_columns(method, output) if is_close(r.apply(output), values)), None
    )


def find_decided_response(method: str, output: Array, values: Array) -> Response | None:
    """Return the response that gives `values` from `output` by a threshold or a reduction."""
    if output.dtype.kind != "f" or values.ndim != 1 or values.dtype.kind not in "biuf":
        return None
    names = [name for name in REDUCTIONS if (name == "argmax") == (output.ndim == 2)]
    responses = [Response(method, reduction=name) for name in names]
    for response in _list_columns(method, output):
        scores, is_positive = response.apply(output), values == 1
        if scores.ndim == 1 and np.isin(values, (0, 1)).all():
            low, high = scores[~is_positive].max(initial=0), scores[is_positive].min(initial=1)
            responses.append(replace(response, threshold=_choose_threshold(low, high)))
    is_edited = not is_close(output, values)
    return next((r for r in responses if is_edited and is_close(r.apply(output), values)), None)


def find_target_map(output: Array, values: Array, target: Array, truth: Array) -> TargetMap | None:
    """Return the map that takes `output` to `values`, such as `expm1` or a label decoder.

    `target` is what the model was fitted on, and `truth` is the metric's other argument.
    """
    if output.ndim != 1 or values.ndim != 1:
        return None
    with np.errstate(all="ignore"):
        maps = _list_target_maps(output, values, target, truth)
        return next((m for m in maps if is_close(m.decode(output), values)), None)


def find_label_map(target: Array, truth: Array) -> TargetMap | None:
    """Return the map from the classes of `target` to those of `truth`, if they are recoded."""
    codes, labels = np.unique(target), np.unique(truth)
    if len(codes) != len(labels) or np.array_equal(codes, labels):
        return None
    return TargetMap(
        lambda y: labels[np.searchsorted(codes, y)], lambda y: codes[np.searchsorted(labels, y)]
    )


def _list_target_maps(
    output: Array, values: Array, target: Array, truth: Array
) -> Iterator[TargetMap]:
    if np.isin(output, target).all() and (label_map := find_label_map(target, truth)):
        yield label_map
    if output.dtype.kind == "f" == values.dtype.kind and len(np.unique(output)) > 2:
        for decode, encode in INVERSE_FUNCTIONS:
            yield TargetMap(decode, encode)
        slope, offset = np.polyfit(output.astype(float), values.astype(float), 1)
        if slope > 0:
            yield TargetMap(lambda y: y * slope + offset, lambda y: (y - offset) / slope)


def _list_columns(method: str, output: Array) -> list[Response]:
    columns = reversed(range(output.shape[1])) if output.ndim == 2 else ()
    return [Response(method), *(Response(method, column) for column in columns)]


def _choose_threshold(low: float, high: float) -> float:
    """Return the roundest threshold above `low` and at most `high`."""
    candidates = (0.5, *(round(float(low + high) / 2, digits) for digits in range(1, 8)))
    threshold = next((value for value in candidates if low <= value <= high), float(high))
    return float(np.nextafter(low, np.inf)) if threshold == low else threshold
