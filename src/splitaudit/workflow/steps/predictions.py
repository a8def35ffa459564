"""Predictions as artefacts, and back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.target import Target
from splitaudit.core.text import Column, factorize_column
from splitaudit.io.artefacts import read_artefact
from splitaudit.io.cells import decode_codes, expand_codes, make_float_column
from splitaudit.models.evaluation import FoldPredictions, Predictions
from splitaudit.workflow.steps.job import Job


def encode_names(column: Column, names: Sequence[str]) -> Ints:
    """Return each cell's index in `names`, or -1 where it is null."""
    codes, values = factorize_column(column)
    indices = {name: index for index, name in enumerate(names)}
    return np.asarray(expand_codes([indices[v] for v in values.to_pylist()], codes, -1), np.int64)


def make_predicted_column(values: Floats, target: Target) -> Column:
    """Return class names as text, and numbers as numbers."""
    if target.classes:
        return decode_codes(values.astype(np.int64), target.classes)
    return pa.array(values)


def _decode_predicted_column(column: Column, target: Target) -> Floats:
    if target.classes:
        return encode_names(column, target.classes).astype(float)
    return np.asarray(column.to_numpy())


def _make_class_columns(prefix: str, values: Floats | None, target: Target) -> dict[str, Floats]:
    classes = () if values is None else target.classes
    return {f"{prefix}_{name}": values[:, i].copy() for i, name in enumerate(classes)}  # type: ignore[index]


def _read_class_columns(prefix: str, table: pa.Table, target: Target) -> Floats | None:
    names = [f"{prefix}_{name}" for name in target.classes]
    if not names or names[0] not in table.column_names or table[names[0]].null_count:
        return None
    return np.column_stack([table[name] for name in names])


def make_score_columns(predictions: FoldPredictions, target: Target) -> dict[str, Floats]:
    """Return `score`, the positive class's and, with more than two classes, one for each."""
    scores = predictions.scores
    columns = {"score": np.full(len(predictions.value), np.nan)}
    if scores is not None and target.positive >= 0:
        columns["score"] = scores[:, target.positive].copy()
    return columns | (_make_class_columns("score", scores, target) if target.classes[2:] else {})


def write_nearest_predictions(
    job: Job, name: str, predictions: Predictions, target: Target
) -> None:
    values = predictions.outputs
    columns = {"fold": predictions.fold, "row": predictions.row}
    columns |= {"neighbor": values.neighbor, "distance": values.distance}  # type: ignore[dict-item]
    job.write(name, columns | {"predicted": make_predicted_column(values.value, target)})


def write_baselines(job: Job, baselines: Predictions, target: Target) -> None:
    values = baselines.outputs
    columns = {"fold": baselines.fold, "predicted": make_predicted_column(values.value, target)}
    job.write("baseline", columns | _make_class_columns("score", values.scores, target))


def read_baselines(job: Job, target: Target) -> Predictions:
    table = job.read("baseline", coded=True)
    values = _decode_predicted_column(table["predicted"], target)
    folds, scores = table["fold"].to_numpy(), _read_class_columns("score", table, target)
    return Predictions(folds, np.full(len(folds), -1), FoldPredictions(values, scores))


def _make_model_table(model: str, predictions: Predictions, target: Target) -> pa.Table:
    values, row_count = predictions.outputs, len(predictions.row)
    # Both classes' scores are kept, since 1 - p is not the other probability to the last bit.
    numbers = make_score_columns(values, target)
    numbers |= _make_class_columns("score", values.scores, target)
    numbers |= _make_class_columns("decision", values.decision, target)
    numbers |= {} if values.search_score is None else {"search_score": values.search_score}
    columns: dict[str, Any] = {
        "fold": predictions.fold,
        "row": predictions.row,
        "predicted": make_predicted_column(values.value, target),
        "probability": np.full(row_count, values.has_probabilities and values.scores is not None),
        "model": decode_codes(np.zeros(row_count, dtype=np.int64), [model]),
    }
    return pa.table(columns | {name: make_float_column(array) for name, array in numbers.items()})


def write_model_predictions(
    job: Job, name: str, predictions: Mapping[str, Predictions], target: Target
) -> None:
    """Write the predictions of each model, one after the other."""
    tables = [_make_model_table(model, p, target) for model, p in predictions.items()]
    table = pa.concat_tables(tables, promote_options="default")
    job.write(name, dict(zip(table.column_names, table.columns, strict=True)))


def _read_shards(paths: Sequence[Path]) -> pa.Table:
    tables = [read_artefact(path, coded=True) for path in paths]
    table = pa.concat_tables(tables, promote_options="default")
    return table.take(np.argsort(table["fold"].to_numpy(), kind="stable")) if paths[1:] else table


def read_nearest_predictions(paths: Sequence[Path], target: Target) -> Predictions:
    """Return the predictions of 1-NN in the artefacts at `paths`, fold by fold."""
    table = _read_shards(paths)
    values = FoldPredictions(
        _decode_predicted_column(table["predicted"], target),
        neighbor=table["neighbor"].to_numpy(),
        distance=table["distance"].to_numpy(),
    )
    return Predictions(table["fold"].to_numpy(), table["row"].to_numpy(), values)


def read_model_predictions(paths: Sequence[Path], model: str, target: Target) -> Predictions:
    """Return the predictions of `model` in the artefacts at `paths`, fold by fold."""
    table = _read_shards(paths)
    table = table.filter(pc.equal(table["model"], model))
    scores = _read_class_columns("score", table, target)
    has_search = "search_score" in table.column_names and not table["search_score"].null_count
    values = FoldPredictions(
        _decode_predicted_column(table["predicted"], target),
        scores,
        has_probabilities=scores is None or bool(np.all(table["probability"])),
        decision=_read_class_columns("decision", table, target),
        search_score=table["search_score"].to_numpy() if has_search and len(table) else None,
    )
    return Predictions(table["fold"].to_numpy(), table["row"].to_numpy(), values)
