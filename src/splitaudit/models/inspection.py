"""Inspect the structure of a scikit-learn-compatible estimator, without fitting it."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

lazy import sklearn.base

from splitaudit.core.target import CLASSIFICATION, REGRESSION
from splitaudit.installation import PACKAGE


def get_estimator_task(estimator: Any) -> str | None:
    """Return the task that the tags of `estimator` declare, or None."""
    try:
        estimator_type = estimator.__sklearn_tags__().estimator_type
    except AttributeError, TypeError:
        return None
    return {"classifier": CLASSIFICATION, "regressor": REGRESSION}.get(estimator_type)


def is_pairwise(estimator: Any) -> bool:
    """Whether X is a precomputed kernel or distance matrix, with a column for each row."""
    with suppress(AttributeError, TypeError):
        return bool(estimator.__sklearn_tags__().input_tags.pairwise)
    return False


def is_user_file(filename: str) -> bool:
    """Whether `filename` belongs neither to an installed library nor to this package."""
    library_roots = (sys.prefix, sys.base_prefix, str(PACKAGE), "<frozen")
    return not filename.startswith(library_roots) and "site-packages" not in filename


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type) and not inspect.ismodule(value)


def is_pipeline(estimator: Any) -> bool:
    return isinstance(getattr(estimator, "steps", None), list | tuple)


def is_search(estimator: Any) -> bool:
    """Whether `estimator` tunes hyperparameters, as `GridSearchCV` does."""
    return {"estimator", "refit", "cv"} <= get_parameters(estimator).keys()


def get_parameters(estimator: Any) -> dict[str, Any]:
    """Return the constructor parameters of `estimator`, without those of nested estimators."""
    with suppress(AttributeError, TypeError):
        return dict(estimator.get_params(deep=False))
    return {}


def get_wrapped_parameter(estimator: Any) -> str | None:
    """Return the name of the parameter that holds a meta-estimator's only inner estimator."""
    parameters = get_parameters(estimator)
    return next((n for n in ("estimator", "regressor") if is_estimator(parameters.get(n))), None)


def get_final_estimator(estimator: Any) -> Any:
    """Unwrap Pipelines and searches. A fitted search gives its refitted estimator."""
    if is_pipeline(estimator):
        return get_final_estimator(estimator.steps[-1][1])
    if is_search(estimator):
        return get_final_estimator(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def find_search(estimator: Any) -> Any:
    """Return `estimator` if it is a search, the search that ends a Pipeline, or None."""
    if is_pipeline(estimator):
        return find_search(estimator.steps[-1][1])
    return estimator if is_search(estimator) else None


def describe_estimator(estimator: Any) -> str:
    """Name a Pipeline by its last step, and a wrapper with its content: `GridSearchCV(SVC)`."""
    if is_pipeline(estimator):
        return describe_estimator(estimator.steps[-1][1])
    name, parameter = type(estimator).__name__, get_wrapped_parameter(estimator)
    return f"{name}({describe_estimator(getattr(estimator, parameter))})" if parameter else name


def list_step_names(estimator: Any) -> list[str]:
    """Return the class names of a Pipeline's steps, also inside a search; else an empty list."""
    if is_search(estimator):
        return list_step_names(estimator.estimator)
    steps = [step for _, step in estimator.steps] if is_pipeline(estimator) else []
    return [
        name
        for step in filter(is_estimator, steps)
        for name in list_step_names(step) or [describe_estimator(step)]
    ]


def _list_children(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    return list(get_parameters(value).values()) if is_estimator(value) else []


def iterate_components(value: Any) -> Iterator[Any]:
    """Yield `value` and, recursively, every parameter value and container element in it."""
    yield value
    for child in _list_children(value):
        yield from iterate_components(child)


def _list_captured_values(function: Any) -> list[Any]:
    """Return the objects that a callable refers to, which `clone` does not reset."""
    if inspect.ismethod(function):
        return [function.__self__]
    if isinstance(function, partial):
        return [*_list_captured_values(function.func), *function.args, *function.keywords.values()]
    if inspect.isfunction(function):
        with suppress(ValueError):
            variables = inspect.getclosurevars(function)
            captured = [*variables.nonlocals.values(), *variables.globals.values()]
            return [*captured, *(function.__defaults__ or ())]
    return []


def _overrides_clone(estimator: Any) -> bool:
    default = sklearn.base.BaseEstimator.__sklearn_clone__
    return getattr(type(estimator), "__sklearn_clone__", default) is not default


def _has_fitted_attributes(estimator: Any) -> bool:
    return any(
        name.endswith("_") and not name.startswith("_") and value is not None
        for name, value in getattr(estimator, "__dict__", {}).items()
    )


def find_prefitted_steps(clone: Any) -> list[str]:
    """Return the class names of the estimators that are still fitted inside a fresh `clone`.

    These are inside a `FrozenEstimator` or another class with its own `__sklearn_clone__`, or are
    referenced by a callable parameter, as in `FunctionTransformer(scaler.transform)`.
    """
    preserved = []
    for component in iterate_components(clone):
        if is_estimator(component) and _overrides_clone(component):
            preserved.append(component)
        preserved += filter(is_estimator, _list_captured_values(component))
    names = [
        type(step).__name__
        for step in iterate_components(preserved)
        if is_estimator(step) and _has_fitted_attributes(step)
    ]
    return list(dict.fromkeys(names))
