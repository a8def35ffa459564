"""Save and load the estimator object of a project that `splitaudit.check` wrote."""

import inspect
import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class PickledModel:
    """The content of model/model.pickle. Archives hold it, so the field names never change.

    Attributes:
        estimator: the unfitted estimator.
        types: the pandas dtype of each column in the user's frame.
        names: the original name of each column whose name is not a string.
        settings: the scikit-learn config.
    """

    estimator: Any
    types: dict[str, Any]
    names: dict[str, Any]
    settings: dict[str, Any]

    def restore_types(self, frame: Any) -> Any:
        """Give the repaired columns of the pandas `frame` their original dtypes and names."""
        for name in self.types.keys() & set(frame.columns):
            with suppress(ValueError, TypeError):
                column = frame[name].astype(self.types[name])
                if column.isna().equals(frame[name].isna()):
                    frame[name] = column
        return frame.rename(columns=self.names) if self.names else frame


class _MigratingUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Release 0.2.0 wrote the same fields under this name.
        if (module, name) == ("splitaudit.usercode", "Live"):
            return PickledModel
        return super().find_class(module, name)


def _add_new_parameters(value: Any, visited: set[int]) -> None:
    """Give each estimator in `value` the defaults of the parameters that its pickle lacks."""
    if id(value) in visited:
        return
    visited.add(id(value))
    if hasattr(type(value), "get_params"):
        for name, parameter in inspect.signature(type(value)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(value, name):
                setattr(value, name, parameter.default)
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            _add_new_parameters(child, visited)


@lru_cache(maxsize=4)
def load_pickled_model(path: Path, key: str) -> PickledModel:
    """Load a PickledModel or a bare estimator from `path`. `key` changes with the file."""
    with path.open("rb") as file:
        content = _MigratingUnpickler(file).load()
    model = content if isinstance(content, PickledModel) else PickledModel(content, {}, {}, {})
    _add_new_parameters(model.estimator, set())
    return model
