"""The colours and inputs of the figures. This module does not import matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from splitaudit.core.arrays import Floats, Ints
from splitaudit.metrics.intervals import Estimate

TEXT_COLOR, MUTED_TEXT_COLOR, GRID_COLOR = "#1c2330", "#566072", "#e3e7ee"
BLUE, RED, ORANGE, GREY, LIGHT_GREY = "#1f63b0", "#b8291f", "#e8912d", "#6f7888", "#ccd2dc"


@dataclass(frozen=True)
class IntervalRow:
    """One row of an interval chart. If `estimate` is None, only its text is drawn."""

    name: str
    estimate: Estimate | None
    color: str
    description: str = ""
    baseline: float | None = None


@dataclass(frozen=True)
class IntervalChart:
    """Scores in `metric` or, with `shows_effects`, effects on it. `reference` is a dashed line."""

    title: str
    rows: Sequence[IntervalRow]
    metric: str
    reference: float | None = None
    subtitle: str = ""
    shows_effects: bool = False


@dataclass(frozen=True)
class Curve:
    """A line through `points` (rows of x and y), with a faint line for each of `fold_points`."""

    name: str
    color: str
    points: Floats
    fold_points: Sequence[Floats] = ()


@dataclass(frozen=True)
class SplitStrip:
    """Stacked bars. `counts` has the training, validation and unused rows of each bar."""

    title: str
    counts: Ints
    end_labels: tuple[str, str] = ("", "")
