"""Run the table checks of `splitaudit.check` on the script's own rows and partition.

They run with our tree ensemble. The script's model is then fitted only without the causes found.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from splitaudit.api import TABLE_NAMES, check
from splitaudit.arguments.columns import ColumnResolver
from splitaudit.arguments.folds import resolve_folds
from splitaudit.audit.draft import make_request_layout
from splitaudit.audit.planning import CompletedAudit, run_audit
from splitaudit.audit.request import AuditRequest
from splitaudit.audit.run import Resources, Run
from splitaudit.errors import ModelError
from splitaudit.io.feature_matrix import get_imputed_values
from splitaudit.io.read import make_raw_table
from splitaudit.io.user_frame import make_user_frame
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.reporting.json_data import dump_alarm
from splitaudit.tracing.estimates import ScoredRows
from splitaudit.tracing.findings import Finding, find_assignment
from splitaudit.tracing.replay import Replay
from splitaudit.tracing.tables import Partition, find_dropped_columns

# The table checks refit their ensemble in each fold, so leave-one-out is merged into this many.
MAX_FOLD_COUNT = 10
# New folds are fitted until they score this many rows and groups. More barely narrow the interval.
SUFFICIENT_ROW_COUNT, SUFFICIENT_GROUP_COUNT = 1000, 100
# The metrics that `check` defines as scikit-learn does, each with its prediction method.
SHARED_METRICS = {"roc_auc": "predict_proba"} | dict.fromkeys(
    ("accuracy", "balanced_accuracy", "f1_macro", "r2", "mae", "rmse"), "predict"
)
# These blame a column, so their line is the one that assigns it. The others blame the split.
COLUMN_CHECKS = ("label_proxy", "target_encoded")


@dataclass(frozen=True)
class TableAudit:
    """The audit of the source table of `replay`."""

    replay: Replay
    completed: CompletedAudit

    @cached_property
    def findings(self) -> list[Finding]:
        """The alarms, without effects: those on columns, and then those on rows."""
        alarms = map(dump_alarm, self.completed.result.alarms)
        ordered = sorted(alarms, key=lambda alarm: alarm["check"] not in COLUMN_CHECKS)
        return [_create_finding(alarm, self.replay) for alarm in ordered]

    def remove_causes(self) -> Iterator[tuple[Finding, ScoredRows]]:
        """Yield the predictions of the script's model as one cause after another is removed.

        One change of folds removes all causes in the rows, and goes with the first of them.
        """
        result, features = self.completed.result, self.replay.features
        if result.honest is None:
            return
        run = self.completed.runs[result.honest]
        checked = self.completed.runs[result.reported].dataset.config.features
        for finding in self.findings:
            if finding.check not in COLUMN_CHECKS:
                features = _withhold_columns(features, run, list(checked))
                yield finding, self._predict_folds(features, run)
                return
            features = _withhold_columns(features, run, finding.details["columns"])
            yield finding, self.replay.predict_corrected(features=features)

    def _predict_folds(self, features: pd.DataFrame, run: Run) -> ScoredRows:
        partition: Partition = []
        units, time = run.clusters.units, run.clusters.time
        for fold in run.folds:
            partition.append((fold.train, fold.validation))
            rows = np.unique(np.concatenate([validation for _, validation in partition]))
            has_enough_groups = len(np.unique(units[rows])) >= SUFFICIENT_GROUP_COUNT
            if len(rows) >= SUFFICIENT_ROW_COUNT and has_enough_groups and time is None:
                break
        predictions = self.replay.predict_corrected(features=features, partition=partition)
        return predictions.with_clusters(units[rows], None if time is None else time[rows])


def _withhold_columns(features: pd.DataFrame, run: Run, names: list[str]) -> pd.DataFrame:
    """Edit the columns in `names` as `run` does. One that it drops is made constant instead."""
    features, kept = features.copy(), run.dataset.config.features
    dropped = {name: features[name] for name in names if name not in kept}
    for name, values in (dropped | get_imputed_values(kept)).items():
        if name in names and (is_edited := features[name].isin(values)).any():
            features.loc[is_edited, name] = features.loc[is_edited, name].dropna().iloc[0]
    return features


def _collect_arguments(replay: Replay) -> dict[str, Any]:
    """Return the arguments of `check` for the source table, with the columns that were dropped."""
    table, scorer, model = replay.table, replay.trial.scorer, replay.trial.model
    dropped = find_dropped_columns(replay.graph, table)
    dropped = dropped.drop(columns=replay.features.columns, errors="ignore")
    label = str(table.target.name)
    while label in replay.features.columns:
        label += "_"
    keys = list(replay.manual_step.keys if replay.manual_step else ())
    frame = pd.concat([replay.features, dropped, table.target.rename(label)], axis="columns")
    # A native booster predicts numbers, whatever its objective.
    task = "classification" if is_classifier(model) else is_regressor(model) and "regression"
    is_shared = not scorer.is_edited and SHARED_METRICS.get(scorer.name) == scorer.response.method
    fits_task = task == ("regression" if scorer.is_regression else "classification")
    return {
        "frame": frame.reset_index(drop=True),
        "label": label,
        "features": list(replay.features.columns.drop(keys)),
        "ignore": [*keys, *dropped.columns],
        "cv": _merge_folds(table.partition),
        "task": task or None,
        "metric": scorer.name if is_shared and fits_task else None,
    }


def run_table_checks(replay: Replay) -> TableAudit:
    """Audit the source table of `replay` as `check` does without a model, and keep its runs."""
    arguments = _collect_arguments(replay)
    resolver = ColumnResolver([make_user_frame("frame", arguments["frame"])])
    keys = {key: arguments[key] for key in ("label", "task") if arguments[key]}
    folds = resolve_folds(arguments["cv"], resolver, arguments["frame"], keys)
    options = {key: arguments[key] for key in ("features", "ignore", "metric")}
    request = AuditRequest(TABLE_NAMES[:1], keys, fold_columns=folds.columns, **options)
    tables = {TABLE_NAMES[0]: resolver.frames[0].to_table()}
    raw = make_raw_table(tables, make_request_layout(request))
    return TableAudit(replay, run_audit(raw, request, Resources(count_usable_cores())))


def write_project(replay: Replay, pipeline: Any, output_directory: Path) -> None:
    """Write the project of `check`, with the corrected `pipeline` if there is one that it fits."""
    arguments = _collect_arguments(replay)
    if pipeline is not None:
        metric = arguments["metric"] or replay.trial.scorer.to_sklearn()
        task = arguments["task"] or "regression"
        with suppress(ModelError):
            overrides: dict[str, Any] = {"metric": metric, "task": task}
            check(**arguments | overrides, model=pipeline, out=output_directory)
            return
    check(**arguments, out=output_directory)


def _merge_folds(partition: Partition) -> Partition:
    if len(partition) <= MAX_FOLD_COUNT:
        return partition
    groups = [zip(*partition[i::MAX_FOLD_COUNT], strict=True) for i in range(MAX_FOLD_COUNT)]
    return [(reduce(np.intersect1d, fits), np.concatenate(tests)) for fits, tests in groups]


def _create_finding(alarm: dict[str, Any], replay: Replay) -> Finding:
    fold = replay.folds[0]
    location = fold.scored.split.location if fold.scored.split else fold.fit.location
    if alarm["check"] in COLUMN_CHECKS:
        location = find_assignment(replay.graph, alarm["columns"], fold.fit.location)
    return Finding(
        alarm["check"],
        "time" if (alarm["config"] or "").startswith("time:") else "table",
        location,
        is_proven=alarm["proven"],
        is_material=True,
        details={key: alarm.get(key) for key in ("columns", "config", "run")},
    )
