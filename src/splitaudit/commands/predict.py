"""`predict`: label new rows with a fit on all labelled rows outside the locked test set."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
lazy import scipy.sparse

from splitaudit.audit.modelling import predict_once
from splitaudit.commands.outputs import check_outputs
from splitaudit.commands.results import open_current_job
from splitaudit.config.dataset import Feature
from splitaudit.core.features import Features
from splitaudit.errors import DataError
from splitaudit.io.cells import cast_to_text, decode_codes
from splitaudit.io.feature_matrix import get_imputed_values, make_features
from splitaudit.io.read import RawTable, make_raw_table, read_files
from splitaudit.io.repair import repair_category, undo_unit_conversion
from splitaudit.io.sheet import Layout
from splitaudit.io.typed import (
    get_feature_columns,
    make_layout,
    read_numbers,
    repair_raw_numbers,
)
from splitaudit.io.user_frame import make_sparse_frame
from splitaudit.io.validation import describe_numbers, validate_columns
from splitaudit.io.write import append_columns, write_table
from splitaudit.models.evaluation import Fold
from splitaudit.models.learners import NEAREST
from splitaudit.workflow.steps.job import Job
from splitaudit.workflow.steps.load import load_run
from splitaudit.workflow.steps.model_frames import (
    add_raw_features,
    load_sparse_frames,
    load_user_frame,
)
from splitaudit.workflow.steps.predictions import make_predicted_column, make_score_columns

SPARSE_REMEDY = "The model takes a sparse matrix: save the new rows with `scipy.sparse.save_npz`."


def _read_new_rows(job: Job, path: Path) -> RawTable:
    raw_features = {name: f for name, f in job.declared_features.items() if f.kind == "raw"}
    layout = make_layout(job.dataset, get_feature_columns(job.dataset.features | raw_features))
    try:
        return read_files([path], layout)
    except DataError:
        if not layout.columns:
            raise
    # A file without a header may leave the label's column out.
    return read_files(
        [path], replace(layout, columns=[c for c in layout.columns if c != job.dataset.label])
    )


def _read_numeric_features(
    job: Job, recorded: RawTable, features: dict[str, Feature], problems_path: Path
) -> dict[str, Any]:
    numbers = read_numbers(recorded, features, job.dataset.decimal, job.threads)
    parsed = list(describe_numbers(recorded, numbers, features))
    validate_columns(recorded, parsed, problems_path)
    columns = {}
    for name, read in numbers.items():
        result = repair_raw_numbers(read, features[name], recorded)
        columns[name] = result.values
        for change in result.changes:
            if change.kind == "unit" and not job.run.repair_units:
                columns[name] = undo_unit_conversion(columns[name], read.values, change.rows)
    return columns


def _read_sparse_rows(
    job: Job, path: Path, column_count: int, problems_path: Path
) -> tuple[Any, pa.Table]:
    """Return the rows of `path` as a CSR matrix, and the table to which predictions are added."""
    if path.suffix.lower() == ".npz":
        try:
            matrix = scipy.sparse.csr_matrix(scipy.sparse.load_npz(path))
            matrix.check_format()
        except ValueError, KeyError, EOFError, BadZipFile:
            raise DataError(f"{path} holds no sparse matrix. {SPARSE_REMEDY}") from None
        return matrix, pa.table({"row": np.arange(matrix.shape[0])})
    recorded = read_files([path], make_layout(job.dataset, []))
    if any(f"x{index}" not in recorded.pieces for index in range(column_count)):
        raise DataError(f"{path} needs the columns `x0` to `x{column_count - 1}`. {SPARSE_REMEDY}")
    features = {f"x{index}": Feature() for index in range(column_count)}
    columns = _read_numeric_features(job, recorded, features, problems_path)
    values = np.column_stack([columns[name] for name in features])
    return scipy.sparse.csr_matrix(values), recorded.to_table()


def _stack_features(job: Job, recorded: RawTable, problems_path: Path) -> Features:
    """Stack the dataset's rows and the new ones, so that a level has the same code in both."""
    known, columns = (
        load_run(job).preprocessor.features,
        _read_numeric_features(job, recorded, job.dataset.features, problems_path),
    )
    for index, (name, feature) in enumerate(job.dataset.features.items()):
        if feature.kind == "category":
            codes = np.nan_to_num(known.values[:, index], nan=-1)
            seen = cast_to_text(decode_codes(codes, known.levels[name]))
            both = pa.chunked_array([seen, *recorded.get_text(name).chunks])
            columns[name] = repair_category(both, name, feature)[0].to_column()
        else:
            columns[name] = np.append(known.values[:, index], columns[name])
    return make_features(columns, job.dataset.features)


def predict_rows(run: str, path: Path, output_path: Path, configfile: Path | None) -> str:
    """Write the rows of `path` with their predictions to `output_path`, and return a summary."""
    check_outputs([output_path], configfile, path)
    with open_current_job(run, "model", configfile, only=("split",)) as job:
        if len(job.run.models) < 2:
            return _write_predictions(job, path, output_path)
    # Which of several models is the best is known only from their scores.
    with open_current_job(run, "audit", configfile, only=("score",)) as job:
        return _write_predictions(job, path, output_path)


def _write_predictions(job: Job, path: Path, output_path: Path) -> str:
    run, problems_path, new_frame = load_run(job), output_path.with_suffix(".problems.csv"), None
    if saved := load_sparse_frames(job):
        matrix, table = _read_sparse_rows(job, path, saved[0].matrix.shape[1], problems_path)
        new_frame = make_sparse_frame(matrix, saved)
        layout = Layout(get_feature_columns(job.dataset.features))
        recorded = make_raw_table({str(path): new_frame.to_table()}, layout)
    else:
        recorded = _read_new_rows(job, path)
        table = recorded.to_table()
    data, model = (
        run.dataset,
        job.run.get_model(run.scores.model)
        if job.run.models[1:]
        else next(iter(job.run.models), None),
    )
    model = None if model and model.column else model
    preprocessor = replace(run.preprocessor, features=_stack_features(job, recorded, problems_path))
    frame = load_user_frame(job, new_frame or recorded)
    frame = frame or add_raw_features(job, preprocessor.features, recorded)
    imputed_values = get_imputed_values(job.dataset.features)
    preprocessor = replace(preprocessor, frame=frame).with_merged_values(imputed_values)
    row_count, new_row_count = len(data.sides), len(recorded.line_numbers)
    target = replace(
        data.target, values=np.append(data.target.values, np.full(new_row_count, np.nan))
    )
    if target.weights is not None:
        target = replace(target, weights=np.append(target.weights, np.zeros(new_row_count)))
    fold = Fold(0, np.flatnonzero(target.known), row_count + np.arange(new_row_count))
    predictions = predict_once(run, model, preprocessor, target, data.metadata, fold)

    nearest, name = (
        predictions[NEAREST].outputs,
        model.title if model else NEAREST,
    )
    fold_predictions = predictions[name].outputs
    added = {"predicted": make_predicted_column(fold_predictions.value, target)}
    scores = make_score_columns(fold_predictions, target).items()
    added |= {key: pa.array(values) for key, values in scores if not np.isnan(values).all()}
    added |= {} if name == NEAREST else {NEAREST: make_predicted_column(nearest.value, target)}
    locations = job.read("places", ["file", "line"]).take(nearest.neighbor)
    added |= {"neighbor": pa.array(nearest.neighbor), "distance": pa.array(nearest.distance)}
    added |= {"neighbor_file": locations["file"], "neighbor_line": locations["line"]}
    write_table(append_columns(table, added), output_path)
    model_title = "1-NN" if name == NEAREST else name
    return (
        f"{output_path}: {len(table):,} rows predicted by {model_title} "
        f"from {len(fold.train):,} training rows."
    )
