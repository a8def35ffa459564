"""Read the arguments of a running call, and the results of a fitted estimator."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

lazy import numpy as np
lazy from sklearn.base import clone
lazy from sklearn.feature_selection import SelectFromModel, SelectKBest
lazy from sklearn.metrics import check_scoring

from splitaudit.tracing.recording.locations import Location, locate_frame

PLAIN_TYPES = {bool, float, int, str, type(None)}
_get_argument_names = cache(inspect.getargs)


@dataclass(frozen=True)
class Call:
    """A call at its start. `arguments` are in the signature's order, with `**kwargs` merged in."""

    frame: FrameType
    arguments: dict[str, Any]
    location: Location

    @classmethod
    def from_frame(cls, frame: FrameType) -> Call:
        variables = frame.f_locals
        names, varargs, keywords = _get_argument_names(frame.f_code)
        arguments = {name: variables[name] for name in names}
        if varargs:
            arguments |= {f"*{index}": value for index, value in enumerate(variables[varargs])}
        if keywords:
            arguments |= variables[keywords]
        return cls(frame, arguments, locate_frame(frame))

    @property
    def name(self) -> str:
        return self.frame.f_code.co_name

    @property
    def function(self) -> Callable[..., Any]:
        """The module-level function that is being called."""
        function: Callable[..., Any] = self.frame.f_globals[self.name]
        return function

    def get_argument(self, position: int) -> Any:
        values = list(self.arguments.values())
        return values[position] if position < len(values) else None

    def get_options(self, first_position: int) -> dict[str, Any]:
        """Return the arguments from `first_position` on that are not None."""
        items = list(self.arguments.items())[first_position:]
        return {name: value for name, value in items if value is not None}


@cache
def get_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: value.default for name, value in inspect.signature(function).parameters.items()}


def clone_estimator(estimator: Any) -> Any:
    """Return an unfitted copy, without `clone` where possible: it is as slow as a small fit."""
    state = getattr(estimator, "__dict__", {"_": None})
    if any(name[-1] == "_" or type(value) not in PLAIN_TYPES for name, value in state.items()):
        return clone(estimator, safe=False)
    unfitted = object.__new__(type(estimator))
    vars(unfitted).update(state)
    return unfitted


def count_rows(data: Any) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def list_tables(frame: FrameType, features: Any) -> list[tuple[str, Any]]:
    """Return the data frames among the variables of `frame`, and the wider forms of `features`.

    The widest come first, since the others may be derived from them.
    """
    frame_type = getattr(sys.modules.get("pandas"), "DataFrame", None)
    rows, columns = features.shape if getattr(features, "ndim", 0) == 2 else (0, 0)
    tables = []
    for name, value in {**frame.f_globals, **frame.f_locals}.items():
        is_matrix = type(value) is np.ndarray and value.ndim == 2
        is_wider = is_matrix and rows <= len(value) <= 2 * rows and value.shape[1] > columns
        if (is_wider or type(value) is frame_type) and not name.startswith("_"):
            tables.append((name, value))
    return sorted(tables, key=lambda entry: -entry[1].shape[1])


def has_stopped_early(fitted: Any) -> bool:
    """Without early stopping, LightGBM's best iteration is 0 and XGBoost has none."""
    if type(fitted).__module__.startswith("xgboost"):
        return hasattr(fitted, "best_iteration")
    return bool(getattr(fitted, "best_iteration_", 0) or getattr(fitted, "best_iteration", 0))


def get_response_method(estimator: Any) -> str:
    """Return the method whose output `estimator.score` passes to its metric."""
    methods = getattr(getattr(estimator, "scorer_", None), "_response_method", "predict")
    return (
        methods if isinstance(methods, str) else next(m for m in methods if hasattr(estimator, m))
    )


def get_stopping_set(estimator: Any, parameters: dict[str, Any]) -> tuple[Any, Any] | None:
    """Return the features and target that stopped a fitted booster early, if any did."""
    if parameters.get("X_val") is not None:
        return parameters["X_val"], parameters["y_val"]
    if not has_stopped_early(estimator):
        return None
    if "eval_X" in parameters:
        features, target = parameters["eval_X"], parameters["eval_y"]
        return (features[-1], target[-1]) if isinstance(features, tuple) else (features, target)
    sets = parameters.get("eval_set")
    last_set = sets[-1] if isinstance(sets, list) and sets else sets
    return (last_set[0], last_set[1]) if last_set else None


def read_rankings(fitted: Any, unfitted: Any) -> list[tuple[Any, Callable[[int], Any]]]:
    """Return the column scores that `fitted` exposes, each with a factory of its selector."""
    rankings: list[tuple[Any, Callable[[int], Any]]] = []
    if hasattr(fitted, "score_func"):
        rankings.append((fitted.scores_, lambda k: SelectKBest(unfitted.score_func, k=k)))
    if hasattr(fitted, "get_support"):
        rankings.append((fitted.get_support(), lambda _: unfitted))
    if isinstance(weights := vars(fitted).get("coef_"), np.ndarray) and not weights.all():
        rankings.append((np.atleast_2d(weights).any(axis=0), lambda _: SelectFromModel(unfitted)))
    return rankings


def create_importance_selector(unfitted: Any, column_count: int) -> Any:
    return SelectFromModel(clone(unfitted), max_features=column_count, threshold=-np.inf)


def read_search_scores(search: Any) -> list[tuple[Any, Any]]:
    """Return the search's own scorer, with a row of fold scores for each candidate, best first."""
    key = search.refit if isinstance(search.scorer_, dict) else "score"
    scorer = search.scorer_[key] if isinstance(search.scorer_, dict) else search.scorer_
    scores = np.column_stack(
        [search.cv_results_[f"split{fold}_test_{key}"] for fold in range(search.n_splits_)]
    )
    return [(scorer, np.roll(scores, -search.best_index_, axis=0))]


def read_fold_scores(estimator: Any, scoring: Any, result: Any) -> list[tuple[Any, Any]]:
    """Return each scorer of `cross_val_score` or `cross_validate` with one row of fold scores."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    elif not isinstance(scoring, dict):
        scoring = {"score": scoring}
    result = result if isinstance(result, dict) else {"test_score": result}
    return [
        (check_scoring(estimator, scorer), np.array([result[f"test_{key}"]]))
        for key, scorer in scoring.items()
    ]
