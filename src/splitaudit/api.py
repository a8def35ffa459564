"""`splitaudit.check`: the audit of a data frame or an array, with the same steps as the command."""

import re
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from splitaudit.arguments.attempts import AuditCall
from splitaudit.arguments.columns import ColumnResolver, convert_to_builtins
from splitaudit.arguments.estimators import resolve_metric, resolve_models
from splitaudit.arguments.folds import UserFolds, resolve_folds
from splitaudit.audit.request import AuditRequest
from splitaudit.commands.check import get_result_paths
from splitaudit.errors import ConfigError, SplitauditError
from splitaudit.io.frame_schema import ModelInput
from splitaudit.io.user_frame import make_sparse_frame, make_user_frame
from splitaudit.metrics.scorers import describe_metric, find_metric_problem
from splitaudit.reporting.audit_view import Audit

TABLE_NAMES = ["data/frame.parquet", "data/validation.parquet"]


def _make_resolver(frame: Any, validation: Any, label: Any) -> tuple[ColumnResolver, str]:
    """Return a resolver for `frame` and `validation`, and the name of their label column."""
    is_pair = isinstance(validation, tuple) and len(validation) == 2
    validation, validation_labels = validation if is_pair else (validation, None)
    frames = [make_user_frame("frame", frame)]
    frames += [] if validation is None else [make_user_frame("validation", validation)]
    if len(frames) > 1 and frames[0].matrix is not None and frames[1].matrix is not None:
        frames = [make_sparse_frame(part.matrix, frames) for part in frames]
    resolver = ColumnResolver(frames)
    return resolver, resolver.resolve_label(label, validation_labels)


def _get_metric_task(metric: str | None) -> str | None:
    if metric and (problem := find_metric_problem(metric, None)):
        raise ConfigError(problem)
    return metric and describe_metric(metric).task


def _format_gap(gap: str | float | timedelta | None) -> str | None:
    if isinstance(gap, timedelta):
        return f"{gap.total_seconds():f}s"
    return str(gap) if gap else None


def check(
    frame: Any,
    *,
    label: Any,
    identity: Any = None,
    time: Any = None,
    features: Iterable[Any] | None = None,
    ignore: Iterable[Any] | None = None,
    task: str | None = None,
    metric: Any = None,
    positive: Any = None,
    model: Any = None,
    cv: Any = None,
    validation: Any = None,
    predictions: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    by: Any = None,
    split: str | None = None,
    gap: str | float | timedelta | None = None,
    label_case: str | None = None,
    out: str | Path | None = None,
) -> Audit:
    """Estimate what a model's validation score measures, and how much of it is leakage.

    Args:
        frame: a pandas, polars or pyarrow data frame, or a dense or sparse array.
        label: the target, as a column name or an array.
        identity: the groups that must be new in validation: one or more columns or arrays.
        time: each row's time, as a column name or an array.
        features: the only columns to use, in the order in which the model receives them.
        ignore: columns never to use as features.
        task: "classification" or "regression". By default it is inferred.
        metric: the name of a metric or of a scikit-learn scorer, or a scorer object.
        positive: the positive class.
        model: an estimator, a scikit-learn name, "model.py:make", or a list or dict of these.
            By default a tree ensemble is used.
        cv: your folds: a splitter, index pairs, a number, or each row's fold.
        validation: your validation rows, instead of `cv`: a frame, or a pair (X, y).
        predictions: the out-of-fold predictions, instead of `model`: columns or an array.
        threshold: the probability from which the positive class is predicted.
        sample_weight: each row's weight in fitting and scoring, as a column name or an array.
        by: the groups to break the score down by, as a column name or an array.
        split: the kind of split to judge. By default the strictest that the arguments allow.
        gap: the least time between training and validation rows.
        label_case: "merge" or "keep" labels that differ only in letter case.
        out: a directory in which to write a project that reproduces the audit.

    Raises:
        SplitauditError: an argument or the data is invalid, or the model failed.
    """
    models, (metric_name, scorer) = resolve_models(model), resolve_metric(metric)
    resolver, label_name = _make_resolver(frame, validation, label)
    keys = {
        "label": label_name,
        "identity": resolver.resolve_identities(identity),
        "time": resolver.resolve_column("time", time),
        "label_case": convert_to_builtins(label_case),
        "task": task or (None if _get_metric_task(metric_name) else models.task),
        "positive": None if positive is None else str(convert_to_builtins(positive)),
        "sample_weight": resolver.resolve_column("sample_weight", sample_weight),
        "by": resolver.resolve_column("by", by),
    }
    keys = {key: value for key, value in keys.items() if value not in (None, [])}
    feature_names = resolver.resolve_names("features", features)
    ignored_names = resolver.resolve_names("ignore", ignore)
    folds = UserFolds() if cv is None else resolve_folds(cv, resolver, frame, keys)
    prediction_columns = resolver.resolve_predictions(predictions, label_name)
    frames, project = resolver.frames, None if out is None else Path(out)
    request = AuditRequest(
        TABLE_NAMES[:1],
        keys,
        features=feature_names,
        ignore=ignored_names,
        validation_files=TABLE_NAMES[1 : len(frames)],
        metric=metric_name,
        model=models.config_value,
        fold_columns=folds.columns,
        prediction_columns=prediction_columns,
        threshold=convert_to_builtins(threshold),
        gap=_format_gap(gap),
        split=split,
        frame_columns=frames[0].names[frames[0].index_count :],
    )
    # User code receives the frame itself, and `predict` needs a sparse one to summarize new rows.
    keeps_frame = models.has_code or scorer is not None or all(f.matrix is not None for f in frames)
    model_input = ModelInput().with_train_orders(folds.train_orders) if keeps_frame else None
    try:
        result = AuditCall(request, frames, models, scorer, model_input, project).run()
    except SplitauditError as error:
        # To the caller, the tables are arguments and not files.
        error.args = (re.sub(r"\S*/(frame|validation)(-\d+)?\.parquet", r"`\1`", str(error)),)
        raise
    return Audit(result, get_result_paths(result, project) if project else None)
