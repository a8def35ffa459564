"""The `model` and `metric` arguments: names, files, or objects that stay in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
lazy import cloudpickle
lazy import sklearn

from splitaudit.arguments.columns import convert_to_builtins
from splitaudit.config.code import MODEL_DIRECTORY
from splitaudit.config.document import validate_section
from splitaudit.config.run import ModelConfig, RunConfig
from splitaudit.errors import ConfigError
from splitaudit.metrics.scorers import get_scorer_name
from splitaudit.models.inspection import describe_estimator, get_estimator_task, is_estimator
from splitaudit.models.pickles import PickledModel
from splitaudit.models.user_code import clone_estimator

SOURCE_KEYS = {"sklearn", "python", "pickle", "column"}
# The settings of scikit-learn that change what an estimator computes.
SAVED_SKLEARN_SETTINGS = ("enable_metadata_routing", "transform_output")


@dataclass(frozen=True)
class UserModels:
    """The models of one audit.

    Attributes:
        configs: each model's config. That of an object names the pickle that a project will hold.
        estimators: the estimator objects, by model name.
    """

    configs: list[ModelConfig] = field(default_factory=list)
    estimators: dict[str, Any] = field(default_factory=dict)

    @property
    def config_value(self) -> Any:
        """The run key `model`, in its shortest form."""
        values = [config.model_dump(exclude_defaults=True) for config in self.configs]
        if len(values) != 1:
            return values or None
        [keys] = values
        return keys if len(keys) > 1 else keys.get("sklearn") or keys.get("python") or keys

    @property
    def has_code(self) -> bool:
        return any(config.file for config in self.configs)

    @property
    def task(self) -> str | None:
        """The task that the first estimator with such a tag declares."""
        return next(filter(None, map(get_estimator_task, self.estimators.values())), None)

    def pickle_estimators(self, frame: Any) -> dict[str, bytes]:
        """Return each object's pickle by file name, with the dtypes of the pandas `frame`."""
        types = dict(frame.dtypes) if isinstance(frame, pd.DataFrame) else {}
        return {
            str(config.pickle): pickle_object(
                "model",
                PickledModel(
                    clone_estimator(self.estimators[config.title]),
                    {str(name): dtype for name, dtype in types.items()},
                    {str(name): name for name in types if not isinstance(name, str)},
                    {key: sklearn.get_config()[key] for key in SAVED_SKLEARN_SETTINGS},
                ),
            )
            for config in self.configs
            if config.title in self.estimators
        }


def pickle_object(argument: str, value: Any) -> bytes:
    """Pickle `value`, with its lambdas and locally defined classes."""
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise ConfigError(
            f"`{argument}` cannot be saved in `out` ({error}). Leave `out` unset, or define it in "
            f'a file and pass `{argument}="{argument}.py:name"`.'
        ) from None


def _list_named_models(model: Any) -> list[tuple[str | None, Any]]:
    if isinstance(model, list | tuple):
        return [(None, item) for item in model]
    if not isinstance(model, Mapping):
        return [(None, model)]
    is_config = SOURCE_KEYS & model.keys() and not any(map(is_estimator, model.values()))
    return [(None, model)] if is_config else [(str(name), item) for name, item in model.items()]


def _make_config(model: Any, file_name: str) -> ModelConfig:
    if is_estimator(model):
        return ModelConfig(pickle=f"{MODEL_DIRECTORY}/{file_name}", name=describe_estimator(model))
    if not isinstance(model, str | Mapping):
        raise ConfigError(
            "`model` takes an estimator, such as `LogisticRegression()`, the name of one, "
            "`model.py:make`, or a list or dict of these."
        )
    return validate_section(RunConfig, {"model": convert_to_builtins(model)}, "check").models[0]


def resolve_models(model: Any) -> UserModels:
    """Parse `model`: None, one model, a list of models, or a dict of names to models."""
    models = UserModels()
    named_models = [] if model is None else _list_named_models(model)
    if model is not None and not named_models:
        raise ConfigError("`model` is empty. Give at least one model, or leave it out.")
    for number, (name, item) in enumerate(named_models, 1):
        config = _make_config(item, f"model_{number}.pickle" if number > 1 else "model.pickle")
        config = config.model_copy(update={"name": name} if name else {})
        if any(other.title == config.title for other in models.configs):
            config = config.model_copy(update={"name": f"{config.title} ({number})"})
        models.configs.append(config)
        if is_estimator(item):
            models.estimators[config.title] = item
    return models


def resolve_metric(metric: Any) -> tuple[str | None, Any]:
    """Return the config value of `metric`, and the scorer if it is an object."""
    if metric is None or isinstance(metric, str):
        return metric and str(metric), None
    if not callable(metric):
        raise ConfigError(
            "`metric` takes a name, such as `f1`, or a scorer, such as `make_scorer(f1_score)`."
        )
    return f"{MODEL_DIRECTORY}/{get_scorer_name(metric)}.pickle", metric
