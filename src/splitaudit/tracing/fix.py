"""The corrected Pipeline and splitter as Python source. Users' text only appears as literals."""

import inspect
import keyword
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sklearn import metrics, model_selection
from sklearn.compose import ColumnTransformer

from splitaudit.splitter import Splitter
from splitaudit.tracing.correction import EvaluationAudit
from splitaudit.tracing.replay import Replay
from splitaudit.tracing.scoring import Scorer
from splitaudit.tracing.table_checks import COLUMN_CHECKS

MAX_LINE_LENGTH = 88
REPEAT_COUNT = 20
# A longer list of names would bury the Pipeline, so the script's own columns are assumed.
MAX_LISTED_COLUMN_COUNT = 100


@dataclass
class SourceWriter:
    """Format values as expressions, and collect the imports that they need."""

    imports: dict[str, set[str]] = field(default_factory=dict)

    def format_imports(self) -> list[str]:
        entries = sorted(self.imports.items())
        return [f"from {module} import {', '.join(sorted(names))}" for module, names in entries]

    def format_name(self, definition: Any) -> str:
        """Return the name of a class or function, imported from its shortest public path."""
        name, parts = definition.__name__, str(definition.__module__).split(".")
        if not name.isidentifier():
            return "..."
        paths = (".".join(parts[: length + 1]) for length in range(len(parts)))
        module = next(
            (p for p in paths if getattr(sys.modules.get(p), name, None) is definition), None
        )
        if module not in (None, "__main__", "builtins"):
            self.imports.setdefault(str(module), set()).add(name)
        return str(name)

    def format_call(self, function: Any, *arguments: Any, **options: Any) -> str:
        items = list(map(self.format_value, arguments))
        for name, value in options.items():
            is_name = name.isidentifier() and not keyword.iskeyword(name)
            items.append(
                f"{name}={self.format_value(value)}"
                if is_name
                else f"**{self.format_value({name: value})}"
            )
        return _wrap(f"{self.format_name(function)}(", items, ")")

    def format_value(self, value: Any) -> str:
        if isinstance(value, np.generic | np.ndarray) or hasattr(value, "to_list"):
            value = value.tolist()
        match value:
            case float() if not np.isfinite(value):
                return f"float({str(value)!r})"
            case None | str() | int() | float() | slice() | range():
                return repr(value)
            case list():
                return _wrap("[", map(self.format_value, value), "]")
            case tuple():
                return _wrap("(", map(self.format_value, value), ")" if value[1:] else ",)")
            case dict():
                items = (
                    f"{self.format_value(k)}: {self.format_value(v)}" for k, v in value.items()
                )
                return _wrap("{", items, "}")
            case np.random.RandomState():
                return "0"
        if hasattr(value, "__name__") and callable(value):
            return self.format_name(value)
        if hasattr(value, "steps"):
            make_pipeline = sys.modules[type(value).__module__].make_pipeline
            return self.format_call(make_pipeline, *(step for _, step in value.steps))
        if hasattr(value, "stopping_rounds"):
            return self.format_call(sys.modules["lightgbm"].early_stopping, value.stopping_rounds)
        return self.format_call(type(value), **_get_changed_parameters(value))


def _get_changed_parameters(instance: Any) -> dict[str, Any]:
    """Return the arguments of an estimator's or splitter's constructor that are not defaults."""
    defaults: dict[str, Any] = {}
    for base in reversed(type(instance).__mro__[:-1]):
        parameters = inspect.signature(base.__init__).parameters  # type: ignore[misc]
        defaults |= {name: parameter.default for name, parameter in parameters.items()}
    if hasattr(instance, "get_params"):
        values = instance.get_params(deep=False)
    else:
        attributes = vars(instance) | getattr(instance, "cvargs", {})
        names = inspect.signature(type(instance)).parameters
        values = {name: attributes[name] for name in names if name in attributes}
    return {
        name: value for name, value in values.items() if repr(value) != repr(defaults.get(name))
    }


def _wrap(opening: str, items: Iterable[str], closing: str) -> str:
    items = list(items)
    line = opening + ", ".join(items) + closing
    if len(line) <= MAX_LINE_LENGTH - 12 and "\n" not in line:
        return line
    rows = [""]
    is_flat = not any("(" in item for item in items)
    for item in items:
        if rows[-1] and (not is_flat or len(rows[-1] + item) > MAX_LINE_LENGTH - 16):
            rows.append("")
        rows[-1] += f"{item}, "
    body = "".join("\n" + row.rstrip() for row in rows).replace("\n", "\n    ")
    return f"{opening}{body}\n{closing.lstrip(',')}"


def generate_fix(audit: EvaluationAudit) -> str | None:
    """Return the code of the corrected analysis, or None without a verified correction."""
    if audit.pipeline is None or audit.replay is None or not audit.findings:
        return None
    writer, replay = SourceWriter(), audit.replay
    boundaries: dict[str, Any] = {}
    for alarm in audit.alarms:
        boundaries |= yaml.safe_load(alarm.details.get("config") or "{}")
    column_alarms = [a for a in audit.alarms if a.check in COLUMN_CHECKS and a.cause == "table"]
    leaking = [column for alarm in column_alarms for column in alarm.details["columns"]]
    statements = [f"pipeline = {writer.format_value(audit.pipeline)}"]
    body = _format_features(writer, replay, audit.pipeline, leaking)
    groups, time = (_format_key(boundaries.get(key)) for key in ("identity", "time"))
    if (boundaries.get("identity") and not groups) or (boundaries.get("time") and not time):
        statements.append(f"# `cv` lacks this boundary, which `--out` has: {boundaries!r}")
    arguments = [
        "pipeline",
        "X",
        "y",
        "cv=cv",
        f"scoring={_format_scoring(writer, replay.trial.scorer)}",
    ]
    if groups or time or any(alarm.check == "twins" for alarm in audit.alarms):
        split = "_".join(["identity"] * bool(groups) + ["time"] * bool(time)) or "grouped"
        splitter = writer.format_call(Splitter, split=split, folds=5)
        columns = [column for column in (groups, time) if column]
        stack = (
            f"{writer.format_name(pd.concat)}([{', '.join(columns)}], axis=1)"
            if columns[1:]
            else ""
        )
        arguments += [f"groups={stack or columns[0]}"] if columns else []
    else:
        is_picked = any(alarm.cause == "splits" for alarm in audit.alarms)
        splitter = _format_splitter(writer, replay, is_picked)
        arguments += ["groups=groups"] if "Group" in splitter.partition("(")[0] else []
    statements.append(f"cv = {splitter}")
    function = writer.format_name(model_selection.cross_val_score)
    body.append(_wrap(f"return {function}(", arguments, ")"))
    parameters = "frame, y, groups" if "groups=groups" in arguments else "frame, y"
    docstring = '"""Pass the rows as they are before any scaling, selection or resampling."""'
    definition = "\n".join([f"def score_pipeline({parameters}):", docstring, *body])
    sections = ["\n".join(writer.format_imports()), "\n".join(statements) + "\n"]
    return "\n\n".join([*sections, definition.replace("\n", "\n    ")]) + "\n"


def _format_key(setting: Any) -> str | None:
    """Return the expression for an `identity` or `time` setting that is a column or part of one."""
    setting = setting[0] if isinstance(setting, list) and len(setting) == 1 else setting
    setting = {"column": setting} if isinstance(setting, str) else setting
    if not isinstance(setting, dict) or not setting.keys() <= {"column", "format", "pattern"}:
        return None
    column = f"frame[{setting['column']!r}]"
    if pattern := setting.get("pattern"):
        return f"{column}.astype(str).str.extract({f'(?i){pattern}'!r})[0]"
    return column


def _format_features(
    writer: SourceWriter, replay: Replay, pipeline: Any, leaking: list[str]
) -> list[str]:
    """Return the statements that take `X` from `frame`, without the `leaking` columns."""
    names = list(replay.features.columns)
    has_names = names != [f"x{position}" for position in range(len(names))]
    if has_names:
        is_listed = len(names) <= MAX_LISTED_COLUMN_COUNT
        source = f"frame[{writer.format_value(names)}]" if is_listed else "frame"
    else:
        columns = f'[f"x{{index}}" for index in range({len(names)})]'
        source = f"{writer.format_name(pd.DataFrame)}(frame).set_axis({columns}, axis=1)"
    if not leaking:
        return [f"X = {source}"]
    parts = pipeline.get_params().values()
    if replay.manual_step or any(isinstance(part, ColumnTransformer) for part in parts):
        constants = writer.format_value(dict.fromkeys(leaking, 0))
        return [
            "# Made constant, since a step selects by column.",
            f"X = {source}.assign(**{constants})",
        ]
    return [f"X = {source}.drop(columns={writer.format_value(leaking)})"]


def _format_splitter(writer: SourceWriter, replay: Replay, is_picked: bool) -> str:
    """Return the script's splitter, with a share for its test size, since rows may be fewer.

    A split that `is_picked` for its score is replaced by several new ones.
    """
    table, split = replay.table, replay.folds[0].scored.split
    training, test = table.partition[0]
    splitter = table.splitter or (split and split.splitter)
    is_public = hasattr(splitter, "get_n_splits") and not type(splitter).__name__.startswith("_")
    if table.splitter or (is_public and split and not split.arrays):
        return writer.format_value(splitter)
    if len(table.partition) > 1:
        return writer.format_call(
            model_selection.KFold, len(table.partition), shuffle=True, random_state=0
        )
    if training.max() < test.min():
        return f"[(range({len(training)}), range({len(training)}, {len(training) + len(test)}))]"
    kind = type(splitter) if splitter else model_selection.ShuffleSplit
    seed = getattr(splitter, "random_state", None)
    share = round(len(test) / (len(training) + len(test)), 2)
    count, seed = (REPEAT_COUNT, 0) if is_picked else (1, seed or 0)
    return writer.format_call(kind, count, test_size=share, random_state=seed)


def _format_scoring(writer: SourceWriter, scorer: Scorer) -> str:
    name = f"neg_{scorer.function.__name__}" if scorer.is_loss else scorer.name
    is_ranking = name in ("roc_auc", "average_precision")
    has_default_method = not is_ranking or scorer.response.method != "predict"
    if (
        name in metrics.get_scorer_names()
        and has_default_method
        and scorer.options.keys() <= {"average"}
    ):
        return repr(name)
    options = {"response_method": scorer.response.method, **scorer.options}
    options |= {"greater_is_better": False} if scorer.is_loss else {}
    return writer.format_call(metrics.make_scorer, scorer.function, **options)
