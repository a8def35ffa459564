"""Estimators from user code: an object in memory, a function in a Python file, or a pickle."""

import copy
import importlib
import sys
import traceback
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

lazy import sklearn.base

from splitaudit.core.arrays import Ints
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.models.catalogue import FOREST_PREFIXES
from splitaudit.models.inputs import build_frame
from splitaudit.models.inspection import (
    get_final_estimator,
    is_search,
    is_user_file,
    iterate_components,
)
from splitaudit.models.pickles import load_pickled_model
from splitaudit.models.preprocessor import Preprocessor

MAX_ERROR_LENGTH, MAX_TRACEBACK_FRAME_COUNT = 1500, 3


@lru_cache(maxsize=4)
def load_module(files: tuple[Path, ...], key: str) -> tuple[ModuleType, dict[str, Any]]:
    """Execute `files[0]`, and return it with the scikit-learn config that it leaves.

    That config is thread-local, so each fit applies it again. `key` changes with the files.
    """
    path, name = files[0], f"splitaudit_model_{files[0].stem}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    # A loaded module of the same name may be outdated, or come from another model's directory.
    packages = {file.relative_to(path.parent).parts[0].removesuffix(".py") for file in files[1:]}
    for loaded_name, loaded in list(sys.modules.items()):
        filename = getattr(loaded, "__dict__", {}).get("__file__")
        is_replaceable = filename and (is_user_file(filename) or Path(filename) in files)
        if loaded_name.partition(".")[0] in packages and is_replaceable:
            del sys.modules[loaded_name]
    sys.path[:] = [str(path.parent), *(entry for entry in sys.path if entry != str(path.parent))]
    importlib.invalidate_caches()
    # Cached bytecode would miss an edit within the same second, and clutter the directory.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        sys.modules[name] = module
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = previous
    return module, sklearn.get_config()


def clone_estimator(estimator: Any) -> Any:
    """Return an unfitted copy of `estimator`, or a deep copy if its class defeats `clone`."""
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise ConfigError(
            f"it is a {type(estimator).__name__}, which lacks `fit` or `predict`. Give an "
            "unfitted scikit-learn-compatible estimator"
        )
    try:
        return sklearn.base.clone(estimator, safe=False)
    except RuntimeError, AttributeError:
        return copy.deepcopy(estimator)


def _clone_with_seed(estimator: Any, seed: int) -> Any:
    """Clone `estimator`, and set each unset `random_state` to `seed` for reproducibility."""
    estimator = clone_estimator(estimator)
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if unset := [
        name
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]:
        estimator.set_params(**dict.fromkeys(unset, seed))
    for splitter in parameters.values():
        if hasattr(splitter, "split") and getattr(splitter, "random_state", seed) is None:
            splitter.random_state = seed
    return estimator


def _list_user_frames(error: BaseException) -> list[str]:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_user_file(f.filename)]
    return [
        f"  {Path(f.filename).name}, line {f.lineno}, in {f.name}: {f.line}".rstrip(": ")
        for f in frames[-MAX_TRACEBACK_FRAME_COUNT:]
    ]


def _format_error(name: str, error: BaseException, details: list[str]) -> str:
    prefix = "" if isinstance(error, ConfigError) else f"{type(error).__name__}: "
    message = f"The model `{name}` failed: {prefix}{str(error)[:MAX_ERROR_LENGTH]}"
    return "\n".join([message, *details])


@dataclass(frozen=True, eq=False)
class LiveEstimator:
    """The caller's estimator object, with the scikit-learn config that was active at the call."""

    name: str
    estimator: Any
    seed: int
    sklearn_config: dict[str, Any]
    is_live: bool = True

    @property
    def key(self) -> str:
        return f"live {id(self.estimator)} {self.seed}"

    @property
    def is_threaded(self) -> bool:
        """A search would run whole fits in threads, which is unsafe for some libraries."""
        final_class = type(get_final_estimator(self.estimator))
        return (
            final_class.__module__.startswith("sklearn.")
            and final_class.__name__.startswith(FOREST_PREFIXES)
            and not any(
                is_search(value) or hasattr(value, "cv")
                for value in iterate_components(self.estimator)
            )
        )

    def make_estimator(self, classes: tuple[str, ...]) -> Any:
        sklearn.set_config(**self.sklearn_config)
        return _clone_with_seed(self.estimator, self.seed)

    def build_features(self, preprocessor: Preprocessor, rows: Ints, train_count: int) -> Any:
        if preprocessor.frame:
            return preprocessor.frame.take_features(rows)
        return build_frame(preprocessor.features.take(rows))

    def describe_error(self, error: BaseException) -> str:
        return _format_error(self.name, error, _list_user_frames(error))


@dataclass(frozen=True)
class FileEstimator:
    """`files[0]` is a Python file that defines `function` or, if that is None, a pickle."""

    name: str
    files: tuple[Path, ...]
    function: str | None
    params: dict[str, Any]
    seed: int
    key: str
    is_live: bool = False
    is_threaded: bool = False

    def make_estimator(self, classes: tuple[str, ...]) -> Any:
        if not self.function:
            pickled = load_pickled_model(self.files[0], self.key)
            sklearn.set_config(**pickled.settings)
            return _clone_with_seed(pickled.estimator, self.seed)
        module, sklearn_config = load_module(self.files, self.key)
        sklearn.set_config(**sklearn_config)
        if not callable(make := vars(module).get(self.function)):
            known = [name for name, value in vars(module).items() if callable(value)]
            hint = suggest_name(self.function, known) if known else ""
            raise ConfigError(f"{self.files[0].name} has no function `{self.function}`. {hint}")
        return _clone_with_seed(make(**self.params), self.seed)

    def build_features(self, preprocessor: Preprocessor, rows: Ints, train_count: int) -> Any:
        if preprocessor.frame:
            return preprocessor.frame.take_features(rows)
        frame = build_frame(preprocessor.features.take(rows))
        if self.function:
            return frame
        return load_pickled_model(self.files[0], self.key).restore_types(frame)

    def describe_error(self, error: BaseException) -> str:
        details = _list_user_frames(error)
        if self.function and not details and not isinstance(error, ConfigError | SyntaxError):
            # The error is inside a library, so point to where the estimator was assembled.
            make = getattr(load_module(self.files, self.key)[0], self.function)
            if code := getattr(make, "__code__", None):
                details.append(f"  {self.files[0].name}, line {code.co_firstlineno}, made it")
            details.append(
                "From a file, it gets the `features` as a data frame: missing values are kept, "
                "and text has the dtype `category`."
            )
        return _format_error(self.name, error, details)
