"""Pass `groups` and `sample_weight` to the steps that consume them, and apply `fit_on: all`."""

import inspect
from collections.abc import Mapping
from typing import Any

lazy import sklearn
lazy from sklearn.utils.metadata_routing import get_routing_for_object
lazy from sklearn.utils.validation import has_fit_parameter

from splitaudit.errors import ConfigError
from splitaudit.models.inspection import (
    get_parameters,
    get_wrapped_parameter,
    is_estimator,
    is_pipeline,
    is_search,
    iterate_components,
)

GROUPS, SAMPLE_WEIGHT = "groups", "sample_weight"


def _is_routing_enabled() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def splits_by_group(splitter: Any) -> bool:
    """Whether the `split` method of `splitter` requests `groups`."""
    return bool(get_routing_for_object(splitter).consumes("split", [GROUPS]))


def _accepts_keywords(estimator: Any) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def find_fit_keywords(estimator: Any, name: str) -> list[str]:
    """Return the keywords of `estimator.fit` that deliver the metadata `name` to its consumers.

    Without metadata routing, `groups` goes to every step that splits by group, and
    `sample_weight` to the final estimator only.
    """
    if not is_estimator(estimator):
        return []
    if _is_routing_enabled() and hasattr(estimator, "get_metadata_routing"):
        return [name] if get_routing_for_object(estimator).consumes("fit", [name]) else []
    if is_pipeline(estimator):
        steps = estimator.steps if name == GROUPS else estimator.steps[-1:]
        return [f"{step}__{key}" for step, value in steps for key in find_fit_keywords(value, name)]
    keywords = []
    if has_fit_parameter(estimator, name) or (
        name == GROUPS and splits_by_group(getattr(estimator, "cv", None))
    ):
        keywords.append(name)
    if (parameter := get_wrapped_parameter(estimator)) and _accepts_keywords(estimator):
        keywords += find_fit_keywords(getattr(estimator, parameter), name)
    return list(dict.fromkeys(keywords))


def make_fit_arguments(estimator: Any, groups: Any, weights: Any) -> dict[str, Any]:
    """Return the keyword arguments of `estimator.fit`. `groups` and `weights` may be None."""
    arguments: dict[str, Any] = {}
    if groups is not None:
        arguments |= dict.fromkeys(find_fit_keywords(estimator, GROUPS), groups)
    if weights is not None:
        if not (keywords := find_fit_keywords(estimator, SAMPLE_WEIGHT)):
            remedy = (
                "Call `set_fit_request(sample_weight=True)` on the steps that should use it"
                if _is_routing_enabled()
                else "Use an estimator that does"
            )
            raise ConfigError(
                f"its `fit` takes no `sample_weight`. {remedy}, or remove `sample_weight`"
            )
        arguments |= dict.fromkeys(keywords, weights)
    return arguments


def _is_transformer(step: Any) -> bool:
    return hasattr(step, "transform") and not hasattr(step, "fit_resample")


def _list_tuned_parameters(search: Any) -> list[str]:
    parameters = get_parameters(search)
    spaces = [parameters.get(name) for name in ("param_grid", "param_distributions")]
    grids = [grid for grid in iterate_components(spaces) if isinstance(grid, Mapping)]
    return [str(name) for grid in grids for name in grid]


def _extract_transformers(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """Replace the preprocessing steps by "passthrough", and return them by parameter path."""
    if is_pipeline(estimator):
        *steps, (final_name, final_step) = estimator.steps
        extracted = {name: step for name, step in steps if _is_transformer(step)}
        estimator.set_params(**dict.fromkeys(extracted, "passthrough"))
        inner = _extract_transformers(final_step, f"{prefix}{final_name}__")
        return {prefix + name: step for name, step in extracted.items()} | inner
    if not (parameter := get_wrapped_parameter(estimator)):
        return {}
    extracted = _extract_transformers(getattr(estimator, parameter))
    for name in _list_tuned_parameters(estimator) if is_search(estimator) else []:
        if any(f"{name}__".startswith(f"{path}__") for path in extracted):
            raise ConfigError(
                f"`fit_on: all` fits preprocessing once, before the search, but the search tunes "
                f"`{name}`. Fix that parameter's value, or use `fit_on: training`"
            )
    return {f"{prefix}{parameter}__{path}": step for path, step in extracted.items()}


def preprocess_all_rows(estimator: Any, features: Any, labels: Any, groups: Any) -> Any:
    """Fit the preprocessing steps of `estimator` on all rows, and return the transformed rows.

    This is the leak that `fit_on: all` reproduces. The steps are removed from `estimator` in place.
    """
    transformers = _extract_transformers(estimator)
    for component in iterate_components(estimator):
        if is_pipeline(component) and any(_is_transformer(s) for _, s in component.steps[:-1]):
            raise ConfigError(
                f"`fit_on: all` cannot reach the Pipeline inside {type(estimator).__name__}. Move "
                "its preprocessing to the outermost Pipeline, or use `fit_on: training`"
            )
    for step in transformers.values():
        arguments = make_fit_arguments(step, groups, None)
        if hasattr(step, "fit_transform"):
            features = step.fit_transform(features, labels, **arguments)
        else:
            features = step.fit(features, labels, **arguments).transform(features)
    return features
