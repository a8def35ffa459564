"""The base class and the value types that all parts of a config share."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from splitaudit.errors import suggest_name


def wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def allow_shorthand(key: str) -> BeforeValidator:
    """Expand a scalar to `{key: value}`."""
    return BeforeValidator(lambda v: v if v is None or isinstance(v, dict | Section) else {key: v})


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(wrap_in_list, json_schema_input_type=str | list[Any])]
Share = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Case = Literal["keep", "merge"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return {} if document is None else document
        for key in document:
            if key not in cls.model_fields:
                raise ValueError(
                    f"`{key}` is not a key here. {suggest_name(str(key), cls.model_fields)}"
                )
        return {key: value for key, value in document.items() if value is not None}

    def _require_exactly_one(self, *keys: str) -> Self:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"Give exactly one of {', '.join(f'`{key}`' for key in keys)}")
        return self
