"""The results of a run, as the templates get them and as summary.json stores them."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from splitaudit.audit.scoring import RunScores
from splitaudit.model_selection.base import SplitPlan

# Where the user is, and so whether advice names a key, a flag or an argument.
type Interface = Literal["config", "command", "python"]


@dataclass(frozen=True)
class FindingRecord:
    """A row of findings.parquet. Stored summaries may lack the fields that have a default.

    Attributes:
        bears: Whether it is an alarm.
        config: The line of config that removes the cause, if one does.
        remedy, command_remedy, python_remedy: The advice, for each interface.
        repeated: Identifier columns with values on both sides, whatever their effect.
        remedy_kind: The `kind` of its `Remedy`.
        boundary: The names of the boundaries that `config` declares.
    """

    check: str
    status: str
    column: str | None
    count: int
    total: int
    detail: str
    summary: str
    bears: bool
    config: str | None
    columns: list[str]
    remedy: str
    examples: str
    repeated: list[str]
    title: str = ""
    remedy_kind: str | None = None
    command_remedy: str = ""
    python_remedy: str = ""
    boundary: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Effect:
    """A row of effects.parquet. An `observational` one compares different rows."""

    cause: str
    model: str
    metric: str
    rows: int
    effect: float
    low: float | None
    high: float | None
    sampled: bool
    observational: bool


@dataclass(frozen=True)
class FindingWithEffects:
    """A finding of a run with its effects: the run's model first, then our ensemble, then 1-NN."""

    run: str
    finding: FindingRecord
    effects: list[Effect]

    @property
    def price(self) -> Effect | None:
        return next((effect for effect in self.effects if not effect.observational), None)

    @property
    def cost(self) -> float:
        return self.price.effect if self.price else 0.0

    @property
    def is_guess(self) -> bool:
        """Whether its cause is a boundary that nobody declared."""
        return bool(self.finding.boundary)

    @property
    def cause(self) -> tuple[str, list[str], str | None]:
        """Equal for the same cause in different runs."""
        return self.finding.check, self.finding.columns, self.finding.config


@dataclass(frozen=True)
class Scenario:
    """A row of scenarios.parquet: the score for one use of the model that nobody declared.

    Attributes:
        description: A Markdown phrase to follow "on", such as "later dates".
        config: The line of config that declares the boundary, or the `ignore` argument of `check`.
        effect: How much higher the score is without the boundary, on the rows that both score.
        applies: Whether the user's validation rows lie beyond the boundary; None without such rows.
        reason: The Markdown clause that justifies `applies`.
    """

    kind: str
    columns: list[str]
    description: str
    config: str
    model: str
    metric: str
    rows: int
    value: float
    low: float | None
    high: float | None
    effect: float
    effect_low: float | None
    effect_high: float | None
    applies: bool | None
    reason: str


@dataclass(frozen=True)
class ModelFacts:
    """`obstacle` says why no split gives the model an honest score. `steps` are its class names."""

    obstacle: str | None = None
    steps: list[str] = field(default_factory=list)
    # The scorer behind a search's `best_score_`, if it has a name.
    search_scoring: str | None = None


@dataclass(frozen=True)
class ConfigChange:
    """How a corrected run's config differs: in keys, and in dropped features."""

    dataset_keys: dict[str, Any] = field(default_factory=dict)
    run_keys: dict[str, Any] = field(default_factory=dict)
    dropped_columns: tuple[str, ...] = ()
    feature_keys: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Review:
    """The result of the `audit` step. `changes`, each alarm's remedy, is not stored."""

    findings: list[FindingRecord]
    effects: list[Effect]
    scenarios: list[Scenario]
    blocks: list[dict[str, Any]]
    model: ModelFacts
    changes: dict[str, ConfigChange] = field(default_factory=dict)


@dataclass(frozen=True)
class ClassCount:
    name: str
    training: int
    validation: int
    correct: int


@dataclass(frozen=True)
class SplitFacts:
    """`folds` has each fold's number, and its training, validation and excluded rows.

    `excluded` counts, by reason, the rows that at least one fold leaves out, and `unused` those
    that no fold uses. `apart` names what the split keeps apart, of `declared`.
    """

    plan: SplitPlan
    question: str
    reached: float
    folds: list[list[int]]
    excluded: dict[str, int]
    unused: dict[str, int]
    classes: list[ClassCount]
    declared: list[str]
    apart: list[str]


@dataclass(frozen=True)
class DataFacts:
    """Counts are of the development rows. `features` has the first fold's rows of fit.parquet."""

    rows: int
    labelled: int
    sealed: int
    set_apart: int
    repeats: int
    empty: int
    converted: int
    coincidental: bool
    blank_like: list[str]
    repairs: list[dict[str, Any]]
    features: list[dict[str, Any]]
    constant: list[str]
    source: dict[str, Any] | None
    provenance: dict[str, Any]
    files: list[dict[str, Any]]
    repeated_header_count: int = 0
    # Columns that the user's model receives, and that are not in `features`.
    raw_features: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RunSummary:
    """One run: summary.json. `alarms` come costliest first; `notes` are the other suspects."""

    run: str
    dataset: str
    label: str
    noun: str
    settings: dict[str, Any]
    scored: RunScores
    findings: list[FindingRecord]
    effects: list[Effect]
    alarms: list[FindingWithEffects]
    notes: list[FindingWithEffects]
    split: SplitFacts
    data: DataFacts
    hashes: dict[str, str]
    versions: dict[str, str | None]
    scenarios: list[Scenario] = field(default_factory=list)
    model: ModelFacts = field(default_factory=ModelFacts)

    @property
    def leaks(self) -> list[str]:
        """The alarms that are proven."""
        return [a.finding.check for a in self.alarms if a.finding.status == "leak"]

    @property
    def suspects(self) -> list[str]:
        return [a.finding.check for a in self.alarms if a.finding.status != "leak"]

    @property
    def feature_names(self) -> list[str]:
        return [feature["feature"] for feature in self.data.features]

    @property
    def telling_features(self) -> list[str]:
        """Those that are not constant, as a withheld one is."""
        constant = set(self.data.constant)
        return [name for name in self.feature_names if name not in constant]

    @property
    def unchecked(self) -> list[str]:
        return [finding.check for finding in self.findings if finding.status == "not_checked"]

    def get_finding(self, check: str) -> FindingRecord:
        return next(finding for finding in self.findings if finding.check == check)


_adapter: Any = cache(TypeAdapter)


def read_json[T](path: Path, kind: type[T]) -> T:
    """Return the JSON artefact at `path`, validated as the dataclass `kind`."""
    value: T = _adapter(kind).validate_json(path.read_bytes())
    return value
