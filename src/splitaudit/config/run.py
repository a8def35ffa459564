"""The keys of a run: its split, models and metric."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from splitaudit.config.duration import parse_gap
from splitaudit.config.section import (
    Section,
    Seed,
    Share,
    Text,
    Texts,
    wrap_in_list,
)

MAX_FOLD_COUNT = 100
# split.parquet has a row for each fold and row. This allows leave-one-out on 2,000 rows.
MAX_SPLIT_ROW_COUNT = 4_000_000
FILE_AND_FUNCTION = r"(?s).+\.py:[^\W\d]\w*"


def get_max_given_folds(row_count: int) -> int:
    """Return how many folds a user's own partition of `row_count` rows may have."""
    return max(MAX_FOLD_COUNT, MAX_SPLIT_ROW_COUNT // row_count)


def _infer_types(value: Any) -> Any:
    """The config is read as text, so give a model's parameters their literal types."""
    if isinstance(value, dict):
        return {_infer_types(key): _infer_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_infer_types(item) for item in value]
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    return value


def _validate_gap(text: str) -> str:
    parse_gap(text)
    return text


def _expand_model(value: Any) -> Any:
    """A plain value is a scikit-learn name, or a file and its function."""
    if value is None or isinstance(value, dict):
        return value
    return {"python" if re.search(r"\.py\b|:", str(value)) else "sklearn": value}


def _validate_function(text: str) -> str:
    if not re.fullmatch(FILE_AND_FUNCTION, text):
        raise ValueError(
            f"`{text[:60]}` is no file and function. Write it as `model.py:make`, where `make()` "
            "returns an unfitted estimator"
        )
    return text


class Given(Section):
    column: Text | None = None
    validation: Texts = []
    files: Texts = []
    folds: Texts = []

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.column) != bool(self.validation):
            raise ValueError("`column` and `validation`, its validation values, go together")
        return self._require_exactly_one("column", "files", "folds")


class ModelConfig(Section):
    sklearn: Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")] | None = None
    python: Annotated[str, AfterValidator(_validate_function)] | None = None
    pickle: Text | None = None
    column: Texts | None = None
    params: Annotated[dict[str, Any], BeforeValidator(_infer_types)] = {}
    max_indicators: Annotated[int, Field(ge=0, le=100)] | None = None
    name: Text | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.params and not (self.sklearn or self.python):
            raise ValueError("`params` go with `sklearn` or `python`. Remove them")
        if self.max_indicators is not None and not self.sklearn:
            raise ValueError("`max_indicators` goes with `sklearn`. Remove it")
        return self._require_exactly_one("sklearn", "python", "pickle", "column")

    @property
    def file(self) -> str | None:
        """The file whose code this model runs."""
        return self.python.rpartition(":")[0] if self.python else self.pickle

    @property
    def title(self) -> str:
        """The name in the scores, with a suffix if a built-in model or row has that name."""
        function = self.python and self.python.rpartition(":")[2]
        saved = self.column and (self.column[0] if len(self.column) == 1 else "predictions")
        name = self.name or self.sklearn or function or saved or "model"
        is_reserved = name in ("nearest", "majority", "mean", "difference", "extra_trees")
        return name.replace(" - ", "-") + "_model" * is_reserved

    def with_file(self, rename: Callable[[str], str]) -> Self:
        """Return this with the path of its file put through `rename`."""
        if not self.file:
            return self
        key = "python" if self.python else "pickle"
        path = rename(self.file) + getattr(self, key).removeprefix(self.file)
        return self.model_copy(update={key: path})


def get_scorer_source(name: str | None) -> ModelConfig | None:
    """Return the code that the `metric` setting `name` refers to, or None for a plain name."""
    if name and re.fullmatch(FILE_AND_FUNCTION, name):
        return ModelConfig(python=name)
    return ModelConfig(pickle=name) if name and name.endswith((".pkl", ".pickle")) else None


def _list_models(value: Any) -> list[Any]:
    """Accept one model, a list of models, or a mapping of names to models."""
    if isinstance(value, dict) and not value.keys() & {"sklearn", "python", "pickle", "column"}:
        return [(_expand_model(model) or {}) | {"name": name} for name, model in value.items()]
    return [_expand_model(model) for model in wrap_in_list(value)]


def _name_models(models: list[ModelConfig]) -> list[ModelConfig]:
    """Number the models that would share a name."""
    named: dict[str, ModelConfig] = {}
    for model in models:
        titles = (f"{model.title}_{number}" for number in count(2))
        if model.title in named:
            model = model.model_copy(update={"name": next(t for t in titles if t not in named)})
        named[model.title] = model
    return list(named.values())


class RunConfig(Section):
    dataset: str | None = None
    split: str | None = None
    given: Given | None = None
    validation: Share | None = None
    folds: Annotated[int, Field(ge=1, le=MAX_FOLD_COUNT)] | None = None
    gap: Annotated[
        str, AfterValidator(_validate_gap), BeforeValidator(str, json_schema_input_type=str | float)
    ] = "0"
    seed: Seed = 0
    repair_units: bool = True
    fit_on: Literal["training", "all"] = "training"
    scaling: Literal["standard", "none"] = "standard"
    model: Annotated[
        list[ModelConfig],
        BeforeValidator(
            _list_models, json_schema_input_type=str | ModelConfig | list[Any] | dict[str, Any]
        ),
        AfterValidator(_name_models),
    ] = []
    metric: str | None = None
    threshold: Share | None = None
    sample: Annotated[int, Field(ge=20)] | None = None
    shards: Annotated[int, Field(ge=1, le=1000)] = 1

    @property
    def models(self) -> list[ModelConfig]:
        return self.model

    @property
    def sources(self) -> list[ModelConfig]:
        """The models and the scorer that are files of the user's code."""
        scorer = get_scorer_source(self.__dict__.get("metric"))
        return [source for source in (*self.model, scorer) if source and source.file]

    def get_model(self, title: str | None) -> ModelConfig | None:
        return next((model for model in self.model if model.title == title), None)

    def dump_sources(self, rename: Callable[[str], str], **options: Any) -> dict[str, Any]:
        """Return the keys `model` and `metric`, if set, with each file's path put through `rename`.

        `options` go to `model_dump`.
        """
        models = [
            m.with_file(rename).model_dump(**options or {"exclude_defaults": True})
            for m in self.model
        ]
        keys: dict[str, Any] = {"model": models if models[1:] else models[0]} if models else {}
        if scorer := get_scorer_source(self.metric):
            scorer = scorer.with_file(rename)
            keys["metric"] = scorer.python or scorer.pickle
        return keys

    def dump_settings(self, rename: Callable[[str], str] = str) -> dict[str, Any]:
        """Return the keys that can change a result, with each file's path put through `rename`."""
        settings = self.model_dump(exclude_none=True, exclude={"dataset", "shards", "model"})
        if self.given:
            # A key that is not in use must not change the `id` of a logged evaluation.
            settings["given"] = {k: v for k, v in settings["given"].items() if v or k != "folds"}
        return settings | self.dump_sources(rename, exclude_none=True)
