"""The keys of a dataset: its files, label, features, boundaries and test set."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from splitaudit.config.bounds import parse_bound
from splitaudit.config.section import (
    Case,
    Section,
    Seed,
    Share,
    Text,
    Texts,
    allow_shorthand,
    wrap_in_list,
)
from splitaudit.core.spatial_blocks import parse_size


def _merge_feature_entries(value: Any) -> Any:
    """Turn a list of names, or of names with options, into one mapping."""
    if isinstance(value, dict):
        return {name: options or {} for name, options in value.items()}
    features: dict[str, Any] = {}
    for item in wrap_in_list(value):
        for name, options in _merge_feature_entries(
            item if isinstance(item, dict) else {str(item): {}}
        ).items():
            if name in features:
                raise ValueError(f"`{name}` is listed twice. Remove one")
            features[name] = options
    return features


def _validate_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise ValueError(f"`{name}` is no text encoding. Try cp1252, latin-1 or utf-16") from None
    return name


def _validate_size(text: str) -> str:
    parse_size(text)
    return text


def _check_bounds(cells: list[str]) -> list[str]:
    for cell in cells:
        if parse_bound(cell) is None:
            raise ValueError(f"`{cell[:40]}` is no bound. Write it as in the table, such as `<1.2`")
    return cells


def _check_numbers(cells: list[str]) -> list[str]:
    for cell in cells:
        if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?", cell):
            raise ValueError(f"`{cell[:40]}` is no number. Write it with a decimal point")
    return cells


Unparsable = Literal["error", "missing"]


class Feature(Section):
    kind: Literal["number", "category", "raw"] = "number"
    unit: Text | None = None
    unit_column: Text | None = None
    resolution: Annotated[float, Field(gt=1e-100, lt=1e100)] | None = None
    missing: Texts = []
    unparsable: Unparsable = "error"
    censored: Annotated[Texts, AfterValidator(_check_bounds)] = []
    range: tuple[float, float] | None = None
    weight: Annotated[float, Field(ge=0, le=1e12)] = 1.0
    case: Case | None = None
    withheld: bool = False
    imputed: Annotated[Texts, AfterValidator(_check_numbers)] = []

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.unit_column and not self.unit:
            raise ValueError("`unit_column` needs `unit`, the unit to convert to")
        if self.kind == "category" and (self.unit or self.resolution or self.range):
            raise ValueError("A category takes no `unit`, `resolution` or `range`. Remove it")
        if self.kind == "raw" and self.model_dump(
            exclude_defaults=True, exclude={"kind", "withheld"}
        ):
            raise ValueError("A raw feature is not parsed, so it takes no other option. Remove it")
        if self.kind == "category" and (
            self.censored or self.imputed or self.unparsable != "error"
        ):
            raise ValueError("`censored`, `imputed` and `unparsable` are for numbers. Remove it")
        if self.range and not self.range[0] <= self.range[1]:
            raise ValueError("Write `range` as [low, high], the smaller first")
        return self


class Identity(Section):
    column: Text | None = None
    pattern: Text | None = None
    grid: Annotated[list[Text], Field(max_length=2)] = []
    size: Annotated[
        Annotated[str, AfterValidator(_validate_size)] | None,
        BeforeValidator(str, json_schema_input_type=str | float | None),
    ] = None
    near_copies: bool = False
    pair: Annotated[list[Text], Field(max_length=2)] = []
    adjacent_rows: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    cluster_level: Annotated[int, Field(ge=1, le=20)] | None = None
    similar_text: Text | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if len(self.grid) != 2 * bool(self.size):
            raise ValueError(
                "Give `grid` two columns and a `size`, as in {grid: [lat, lon], size: 10km}"
            )
        if self.pattern and not self.column:
            raise ValueError("`pattern` needs a `column`")
        if self.pair and len(set(self.pair)) != 2:
            raise ValueError("Give `pair` two different columns, as in {pair: [home, away]}")
        return self._require_exactly_one(
            "column",
            "grid",
            "near_copies",
            "pair",
            "adjacent_rows",
            "cluster_level",
            "similar_text",
        )

    @property
    def columns(self) -> list[str]:
        column = self.column or self.similar_text
        return [column] if column else self.grid or self.pair

    @property
    def kind(self) -> str:
        """The form of the key, which selects its phrase in the templates."""
        if self.column:
            return "part" if self.pattern else "column"
        keys = ("grid", "pair", "adjacent_rows", "cluster_level", "similar_text")
        return next((key for key in keys if getattr(self, key)), "near")

    @property
    def title(self) -> str:
        """Its columns, or a fixed phrase if it has none."""
        phrase = "adjacent rows" if self.adjacent_rows else "similar rows"
        return ", ".join(self.columns) or ("near-duplicates" if self.near_copies else phrase)


class Time(Section):
    column: Text | None = None
    format: Text | None = None
    unparsable: Unparsable = "error"
    order_only: bool = False
    parts: Annotated[list[Text], Field(max_length=6)] = []
    row_order: bool = False

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        return self._require_exactly_one("column", "parts", "row_order")

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.column else self.parts


Identities = Annotated[
    list[Annotated[Identity, allow_shorthand("column")]],
    BeforeValidator(wrap_in_list, json_schema_input_type=str | Identity | list[str | Identity]),
]
TimeKey = Annotated[
    Time | None,
    BeforeValidator(allow_shorthand("column").func, json_schema_input_type=str | Time | None),
]


class Boundaries(Section):
    """The dataset keys that say which rows a split must keep apart."""

    identity: Identities = []
    time: TimeKey = None

    @property
    def names(self) -> list[str]:
        """The columns behind the boundaries, or a fixed phrase for one that has none."""
        names = [name for entry in self.identity for name in entry.columns or [entry.title]]
        return names + ((self.time.columns or ["the file's order"]) if self.time else [])


def parse_boundaries(keys: dict[str, Any]) -> Boundaries:
    """Return the boundaries among some dataset `keys`."""
    return Boundaries.model_validate({key: keys.get(key) for key in Boundaries.model_fields})


class Seal(Section):
    share: Share | None = None
    split: str | None = None
    seed: Seed = 0
    files: Texts = []

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        return self._require_exactly_one("share", "files")


class DatasetConfig(Section):
    files: Annotated[Texts, Field(min_length=1)]
    manifest: Text | None = None
    label: Text
    features: Annotated[
        dict[Text, Feature],
        Field(min_length=1),
        BeforeValidator(
            _merge_feature_entries, json_schema_input_type=dict[str, Feature | None] | list[Any]
        ),
    ]
    identity: Identities = []
    time: TimeKey = None
    validation_files: Texts = []
    scenarios: bool = True
    task: Literal["classification", "regression"] | None = None
    positive: Text | None = None
    default_positive: Literal["minority"] | None = None
    sample_weight: Text | None = None
    by: Text | None = None
    label_optional: bool = False
    synthetic_rows: Literal["keep", "exclude"] = "keep"
    noun: Text = "data"
    label_case: Case | None = None
    columns: list[Text] = []
    sheet: Text | None = None
    encoding: Annotated[str, AfterValidator(_validate_encoding)] = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    test: Annotated[
        Seal | None,
        BeforeValidator(allow_shorthand("share").func, json_schema_input_type=float | Seal | None),
    ] = None

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if self.label.strip() in {name.strip() for name in self.features}:
            raise ValueError(
                f"The label `{self.label}` is also a feature, which is target leakage. "
                "Remove it from `features`"
            )
        if self.sample_weight == self.label:
            raise ValueError("`sample_weight` names the label. Name a column of weights")
        if self.task == "regression" and (self.positive or self.synthetic_rows != "keep"):
            raise ValueError(
                "`positive` and `synthetic_rows` are for classes. Remove it, or `task`"
            )
        return self

    @property
    def identity_columns(self) -> list[str]:
        return [column for identity in self.identity for column in identity.columns]
