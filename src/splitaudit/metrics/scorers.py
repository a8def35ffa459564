"""Resolve the `metric` setting: a built-in name, a scikit-learn scorer, or a user's own."""

import inspect
import re
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

lazy import cloudpickle
lazy import sklearn.metrics

from splitaudit.config.code import find_model_files
from splitaudit.config.run import ModelConfig, get_scorer_source
from splitaudit.core.target import CLASSIFICATION, REGRESSION
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.hashes import hash_file, hash_json
from splitaudit.metrics.closed_forms import (
    CLOSED_FORMS,
    LAST_LABEL,
    get_scored_class,
    measure_closed_form,
)
from splitaudit.metrics.definitions import METRICS, Metric, Scale
from splitaudit.metrics.replay import replay_scorer
from splitaudit.models.model_frame import ModelFrame
from splitaudit.models.user_code import load_module

# Of scikit-learn's named scorers without a closed form, these are for regression.
REGRESSION_SCORERS = ("neg_median_absolute_error", "neg_max_error")
# An audit compares the same predictions several times, and a bootstrap is worth keeping.
CACHED_EVALUATION_COUNT = 8


@cache
def _list_scorer_names() -> list[str]:
    """Return scikit-learn's single-label scorers, and each of its losses without `neg_`."""
    names = [name for name in sklearn.metrics.get_scorer_names() if not name.endswith("_samples")]
    return [*names, *(name.removeprefix("neg_") for name in names if name.startswith("neg_"))]


def _get_artefact_name(name: str) -> str:
    """Return a name for a user's scorer that has no path and is no other metric's name."""
    if source := get_scorer_source(name):
        name = name.rpartition(":")[2] if source.python else Path(name).stem
    return f"{name}_scorer" if name in METRICS or name in _list_scorer_names() else name


def get_scorer_name(scorer: Any) -> str:
    """Return an identifier for a live `scorer`, fit for a file name: that of its function."""
    function = getattr(scorer, "_score_func", scorer)
    function = getattr(function, "func", function)
    return re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__)) or "scorer"


def _find_closed_form(name: str, scorer: Any) -> Metric | None:
    """Return the equivalent of a `make_scorer` object, if it and its options have a closed form."""
    function: Any = getattr(scorer, "_score_func", None)
    form = CLOSED_FORMS.get(getattr(function, "__name__", ""))
    if not form or not function.__module__.startswith("sklearn.metrics."):
        return None
    options, sign = {**form.options, **scorer._kwargs}, scorer._sign
    pos_label = options.pop("pos_label", None)
    if options.get("zero_division") in (0, "warn"):
        del options["zero_division"]
    average = options.get("average", "")
    if (
        options.keys() != form.options.keys()
        or scorer._response_method != form.response
        or average not in ("", "binary", "micro", "macro", "weighted")
        or (form.response != "predict" and (pos_label is not None or average == "micro"))
        or (sign < 0 and form.scale != "error")
    ):
        return None
    is_binary = average == "binary" or "likelihood" in form.title
    pos_label = LAST_LABEL if "likelihood" in form.title else pos_label
    qualifiers = [
        "negative" * (sign < 0 and not form.title.startswith("negative")) or "minus" * (sign < 0),
        {"ovr": "one-vs-rest", "ovo": "one-vs-one"}.get(options.get("multi_class", ""), ""),
        "" if is_binary else average,
    ]
    statistic = partial(form.statistic, **options)
    is_guessable = form.response == "predict" and form.scale in (
        "class_share",
        "error",
        "unbounded",
    )
    if form.scale == "error" and sign > 0:
        # Only under this name does `describe_metric` know that lower is better.
        name = "brier_score" if function.__name__ == "brier_score_loss" else function.__name__
    get_class = partial(get_scored_class, pos_label=pos_label) if is_binary else None
    return Metric(
        name,
        " ".join([*filter(None, qualifiers), form.title.format(**options)]),
        form.task,
        "negated_error" if sign < 0 else "share" if average == "micro" else form.scale,
        partial(measure_closed_form, statistic, sign, get_class),
        "roc_auc" if is_guessable else None,
        get_class,
    )


def _make_replayed_metric(name: str, scorer: Any, frame: ModelFrame | None) -> Metric:
    measure = lru_cache(CACHED_EVALUATION_COUNT)(partial(replay_scorer, scorer, name, frame))
    return Metric(name, name, None, "unbounded", measure, "roc_auc")


def _get_named_metric(name: str) -> Metric:
    if name not in _list_scorer_names():
        raise ConfigError(
            f"`{name}` is not a metric. {suggest_name(name, [*METRICS, *_list_scorer_names()])} "
            "Any scikit-learn scorer name works, and so does `file.py:name`."
        )
    if f"neg_{name}" in _list_scorer_names():
        negated = sklearn.metrics.get_scorer(f"neg_{name}")
        scorer = sklearn.metrics.make_scorer(
            negated._score_func, response_method=negated._response_method
        )
        scale: Scale = "error"
    else:
        scorer = sklearn.metrics.get_scorer(name)
        scale = "negated_error" if name.startswith("neg_") else "unbounded"
    is_regression = f"neg_{name.removeprefix('neg_')}" in REGRESSION_SCORERS
    return _find_closed_form(name, scorer) or replace(
        _make_replayed_metric(name, scorer, None),
        title=re.sub("^neg ", "negative ", name.replace("_", " ")),
        task=REGRESSION if is_regression else CLASSIFICATION,
        scale=scale,
    )


def _load_scorer(source: ModelConfig) -> Any:
    files = tuple(find_model_files(source).values())
    try:
        if not source.python:
            return cloudpickle.loads(files[0].read_bytes())
        members = vars(load_module(files, hash_json([hash_file(path) for path in files]))[0])
    except (Exception, SystemExit) as error:
        raise ConfigError(
            f"The scorer's file {files[0].name} failed to load: {type(error).__name__}: {error}"
        ) from None
    if (name := source.python.rpartition(":")[2]) not in members:
        known = [key for key, member in members.items() if callable(member)]
        raise ConfigError(f"{files[0].name} defines no `{name}`. {suggest_name(name, known)}")
    return members[name]


def _validate_scorer(name: str, scorer: Any) -> None:
    try:
        signature = inspect.signature(scorer)
        signature.bind("estimator", "X", "y")
        is_scorer = not next(iter(signature.parameters)).startswith(("y_", "labels_"))
    except TypeError, ValueError:
        is_scorer = False
    if not is_scorer:
        raise ConfigError(
            f"`metric`: `{name}` is not a scorer, which is called as scorer(estimator, X, y). Wrap "
            "a function of (y_true, y_pred) in sklearn.metrics.make_scorer."
        )


def get_metric(name: str, scorer: Any = None, frame: ModelFrame | None = None) -> Metric:
    """Return the metric that a `metric` setting names. This runs the user's file, if it names one.

    Args:
        name: A built-in name, a scikit-learn scorer name, `file.py:name` or a `.pkl` file.
        scorer: A live scorer, which takes the place of what `name` refers to.
        frame: The user's X and y, for a scorer that reads X or compares label values.
    """
    if scorer is None:
        if not (source := get_scorer_source(name)):
            return METRICS.get(name) or _get_named_metric(name)
        scorer = _load_scorer(source)
    name = _get_artefact_name(name)
    _validate_scorer(name, scorer)
    return _find_closed_form(name, scorer) or _make_replayed_metric(name, scorer, frame)


@cache
def describe_metric(name: str) -> Metric:
    """Return the title, task and scale for a setting or an artefact's `name`, running no code.

    A user's scorer gets neutral ones, and measures nothing.
    """
    if name in METRICS or name in _list_scorer_names():
        return get_metric(name)
    name = _get_artefact_name(name)
    return Metric(name, name, None, "unbounded", lambda target, predictions: None)


def find_metric_problem(name: str, task: str | None) -> str:
    """Return why the setting `name` is invalid for `task`, or an empty string. Runs no code."""
    if get_scorer_source(name):
        return ""
    try:
        metric = get_metric(name)
    except ConfigError as error:
        return str(error)
    if task and metric.task != task:
        fitting = ", ".join(f"`{key}`" for key, other in METRICS.items() if other.task == task)
        return (
            f"`{name}` is a metric for {metric.task}, and the task is {task}. Set the "
            f"dataset's `task`, or choose from {fitting} and scikit-learn's scorers."
        )
    return ""
