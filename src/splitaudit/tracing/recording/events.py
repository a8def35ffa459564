"""What the recorder keeps of each call. Events compare by identity."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.recording.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class Event:
    location: Location


@dataclass(frozen=True, eq=False)
class Source(Event):
    """The script, or one of the notebook's cells, started to run."""


@dataclass(frozen=True, eq=False)
class Table(Event):
    """A frame or array that was read from a file, shuffled, or found in a script's variable."""

    data: Snapshot
    is_from_file: bool


@dataclass(frozen=True, eq=False)
class Split(Event):
    """Row indices from one fold of `splitter`. Only `train_test_split` has `arrays`."""

    training_indices: Snapshot
    test_indices: Snapshot
    sizes: tuple[int, int]
    row_count: int
    arrays: tuple[Snapshot, ...] = ()
    splitter: Any = None


@dataclass(frozen=True, eq=False)
class Fit(Event):
    """The inputs of a fit: enough to repeat it.

    `estimator` is an unfitted clone, and `random_state` is NumPy's global state before the call.
    `stopping_set` holds the features and target that early stopping watched. A search is recorded
    as a fit of its best estimator.
    """

    estimator: Any
    features: Snapshot
    target: Snapshot | None
    random_state: Any
    parameters: dict[str, Any] = field(default_factory=dict)
    sample_weight: Snapshot | None = None
    stopping_set: tuple[Snapshot, Snapshot] | None = None


@dataclass(frozen=True, eq=False)
class Transform(Event):
    fit: Fit
    features: Snapshot
    output: Snapshot


@dataclass(frozen=True, eq=False)
class Resample(Event):
    fit: Fit
    output: Snapshot
    output_target: Snapshot


@dataclass(frozen=True, eq=False)
class Duplication(Event):
    """Sampling with replacement, by `sample` in pandas or by `sklearn.utils.resample`."""


@dataclass(frozen=True, eq=False)
class Ranking(Event):
    """A score for each column of `fit.features`, from which the script may select by hand.

    `create_selector` returns an unfitted selector of the given number of best columns. `scores`
    is a selector's boolean mask, or one number for each column.
    """

    fit: Fit
    scores: Snapshot
    create_selector: Callable[[int], Any]


@dataclass(frozen=True, eq=False)
class Prediction(Event):
    """The output of `method`. From `cross_val_predict`, it has the `splits` of the folds."""

    fit: Fit
    features: Snapshot
    method: str
    output: Snapshot
    row_count: int
    splits: tuple[Split, ...] = ()


@dataclass(frozen=True, eq=False)
class MetricCall(Event):
    """A call of a metric function. Either of the two `arguments` may be the predictions."""

    function: Callable[..., Any]
    arguments: tuple[Snapshot, Snapshot]
    options: dict[str, Any]
    result: float | None


@dataclass(frozen=True, eq=False)
class CrossValidation(Event):
    """`scores` pairs each scikit-learn scorer with a matrix of candidates by folds.

    Only a search has `best_parameters` and more than one candidate. Its best comes first.
    """

    fit: Fit
    splits: tuple[Split, ...]
    scores: list[tuple[Any, Any]]
    best_parameters: dict[str, Any] | None = None
