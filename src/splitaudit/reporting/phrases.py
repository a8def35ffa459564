"""Short descriptions that the screen, the pages and the figures share, in Markdown."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from splitaudit.audit.scoring import RunScores
from splitaudit.audit.summary import RunSummary
from splitaudit.core.markdown import format_markdown, format_names

UNIT_TITLES = {"identities": "groups", "distinct measurements": "distinct rows"}


def describe_units(units: str) -> str:
    """Return the stored name of the independent `units` in the field's terms."""
    return " or ".join(UNIT_TITLES.get(unit, unit) for unit in units.split(" or "))


def describe_baseline(scores: RunScores) -> str:
    """Return what the baseline predicts."""
    if not scores.answers:
        return "the training mean"
    is_probabilistic = any(word in scores.metric for word in ("brier", "log_loss"))
    return "the class frequencies" if is_probabilistic else "the most frequent class"


def _describe_boundary(boundary: Mapping[str, Any]) -> Markup:
    columns = format_names(boundary["columns"])
    match boundary["kind"]:
        case "time":
            text = t"later values of {columns}" if columns else t"later rows of the file"
        case "grid":
            text = t"new spatial blocks of size {boundary['size']}"
        case "near":
            text = t"rows with no near-duplicate in training"
        case "adjacent_rows":
            text = t"new blocks of adjacent rows"
        case "cluster_level":
            text = t"rows unlike any training row"
        case "similar_text":
            text = t"rows whose {columns} is no near-duplicate of a training text"
        case "part":
            text = t"new values of part of {columns}"
        case "pair":
            text = t"new pairs of {columns}"
        case _:
            text = t"new values of {columns}"
    return format_markdown(text)


def describe_split(summary: RunSummary) -> Markup:
    """Return the rows that a run scores, as a phrase to follow "on"."""
    plan = summary.split.plan
    if plan.kind == "given":
        return Markup(f"your {plan.folds} folds" if plan.folds > 1 else "your validation rows")
    if boundaries := summary.settings["kept_apart"]:
        return Markup(" and ").join(map(_describe_boundary, boundaries))
    design = "shuffled folds" if plan.folds > 1 else "a shuffled hold-out"
    return Markup(design if plan.kind == "random" else f"{design}, duplicates kept together")
