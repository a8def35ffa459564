"""Format scores and their confidence intervals. Only this module interprets a metric's name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from splitaudit.metrics.definitions import METRICS
from splitaudit.metrics.scorers import describe_metric


@dataclass(frozen=True)
class MetricStyle:
    """How a metric is displayed.

    With `has_unit`, its values can have any magnitude. One that `is_pooled` is computed once over
    the predictions of all folds, and any other is averaged over folds.
    """

    title: str
    is_higher_better: bool
    has_unit: bool
    is_pooled: bool


def get_metric_style(metric: str) -> MetricStyle:
    """Return the display properties of the metric named `metric`."""
    definition = describe_metric(metric)
    has_unit = definition.scale in ("error", "negated_error", "unbounded") and metric != "brier"
    is_pooled = metric in METRICS and metric not in ("roc_auc", "average_precision")
    return MetricStyle(definition.title, definition.sign > 0, has_unit, is_pooled)


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case, and the others unchanged."""
    return text[:1].upper() + text[1:]


def format_score(value: float, metric: str, sign: str = "") -> str:
    """Return three decimals, or four digits for a metric with a unit. `sign` is "+" or ""."""
    if not get_metric_style(metric).has_unit:
        return f"{value:{sign}z.3f}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}z.4g}"


def _get_fields(estimate: Any) -> Mapping[str, Any]:
    return estimate if isinstance(estimate, Mapping) else vars(estimate)


def format_interval(estimate: Any, metric: str, sign: str = "") -> str:
    """Return the `low` and `high` of `estimate`, which is an object or a stored record."""
    fields = _get_fields(estimate)
    if fields["low"] is None:
        return "no interval"
    return " to ".join(format_score(fields[bound], metric, sign) for bound in ("low", "high"))


def format_estimate(estimate: Any, metric: str, sign: str = "") -> str:
    """Return the `value` of `estimate`, followed by its interval if it has one."""
    fields = _get_fields(estimate)
    value = format_score(fields["value"], metric, sign)
    return value if fields["low"] is None else f"{value} ({format_interval(fields, metric, sign)})"
