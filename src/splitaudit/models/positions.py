"""Detect whether an estimator selects its input columns by position."""

import inspect
import math
from collections.abc import Iterator
from numbers import Integral
from types import CodeType
from typing import Any

import numpy as np

from splitaudit.errors import ConfigError
from splitaudit.models.inspection import (
    get_parameters,
    is_estimator,
    is_pipeline,
    is_user_file,
)

# Parameters that take column indices, or one value for each column.
INDEX_PARAMETERS = ("categorical_features", "categorical_feature", "cat_features", "cols")
PER_COLUMN_PARAMETERS = ("monotonic_cst", "monotone_constraints", "interaction_cst")
POSITIONAL_NAMES = {"iloc", "iat", "take", "to_series", "nth", "hsplit"}


def _get_last_index(selector: Any) -> float:
    """Return the highest position that `selector` uses: -1 for none, infinity if unknown."""
    if isinstance(selector, slice):
        is_positional = any(isinstance(end, Integral) for end in (selector.start, selector.stop))
        return math.inf if is_positional else -1
    values = (
        list(selector) if isinstance(selector, list | tuple | range | np.ndarray) else [selector]
    )
    if any(isinstance(value, bool | np.bool_) for value in values):
        return math.inf
    indices = [int(value) for value in values if isinstance(value, Integral)]
    return math.inf if min(indices, default=0) < 0 else max(indices, default=-1)


def _indexes_by_position(code: CodeType) -> bool:
    """Whether `code` has `.iloc` or a subscript such as `[:, 2]`."""
    for constant in code.co_consts:
        parts = constant if isinstance(constant, tuple) else (constant,)
        if slice(None) in parts and "loc" not in code.co_names:
            return True
        if isinstance(constant, CodeType) and _indexes_by_position(constant):
            return True
    return not POSITIONAL_NAMES.isdisjoint(code.co_names)


def _list_user_code(value: Any) -> Iterator[CodeType]:
    """Yield the code of a user's function, or of the methods of a user's class."""
    value = getattr(value, "func", value) if not is_estimator(value) else value
    members = [member for base in type(value).__mro__ for member in vars(base).values()]
    for function in [value, *members]:
        if inspect.isfunction(function) and is_user_file(function.__code__.co_filename):
            yield function.__code__


def find_last_position(value: Any) -> float:
    """Return the highest column position that an estimator uses: -1 for none, or infinity."""
    if isinstance(value, list | tuple):
        return max(map(find_last_position, value), default=-1)
    if any(map(_indexes_by_position, _list_user_code(value))):
        return math.inf
    if is_pipeline(value):
        last = -1.0
        for _, step in value.steps:
            last = max(last, find_last_position(step))
            # After a ColumnTransformer, positions refer to its output.
            if hasattr(step, "transformers"):
                break
        return last
    if not is_estimator(value):
        return -1
    if hasattr(value, "transformers"):
        selectors = [selector for _, _, selector in value.transformers]
        return max([-1, *map(_get_last_index, selectors), *map(find_last_position, selectors)])
    parameters = get_parameters(value)
    if any(isinstance(parameters.get(n), list | tuple | np.ndarray) for n in PER_COLUMN_PARAMETERS):
        return math.inf
    indices = [_get_last_index(parameters.get(name)) for name in INDEX_PARAMETERS]
    return max(*indices, find_last_position(list(parameters.values())))


def check_column_positions(
    last_position: float, columns: list[str], omitted: dict[str, str]
) -> None:
    """Raise ConfigError if leaving out a column could change which columns a model reads.

    Args:
        last_position: the result of `find_last_position` for the model.
        columns: in table order, every column that the user may have counted as a feature.
        omitted: the reason for each of `columns` that the estimator does not receive.
    """
    last_received = max((i for i, name in enumerate(columns) if name not in omitted), default=-1)
    for index, name in enumerate(columns):
        if name in omitted and index <= last_position and index < last_received:
            raise ConfigError(
                f"The model selects columns by position, and `{name}` ({omitted[name]}) is not "
                "passed to it, which shifts the columns after it. List the model's columns, in "
                "its order, in `features` (--features)."
            )
