"""Load what user code receives in a stored project, beyond the repaired features."""

from collections.abc import Sequence

import pyarrow as pa
lazy import pandas as pd

from splitaudit.config.files import resolve_data_files
from splitaudit.core.features import Features
from splitaudit.core.text import Column
from splitaudit.hashes import hash_file, hash_json
from splitaudit.io.cells import cast_to_text, is_blank
from splitaudit.io.frame_schema import ModelInput
from splitaudit.io.read import RawTable
from splitaudit.io.user_frame import (
    UserFrame,
    list_model_columns,
    make_model_frame,
    read_user_frame,
)
from splitaudit.models.inputs import build_frame
from splitaudit.models.model_frame import ModelFrame
from splitaudit.workflow.steps.ingest import load_ingested
from splitaudit.workflow.steps.job import Job


def load_sparse_frames(job: Job) -> list[UserFrame]:
    """Return the frames that `check` saved for the dataset's tables, if all of them are sparse."""
    saved = list(map(read_user_frame, resolve_data_files(job.dataset).tables))
    frames = [entry[0] for entry in saved if entry and entry[0].matrix is not None]
    return frames if len(frames) == len(saved) else []


def load_user_frame(job: Job, new_rows: RawTable | UserFrame | None = None) -> ModelFrame | None:
    """Return the caller's own frame, followed by `new_rows`, if `check` saved every table."""
    paths, config = resolve_data_files(job.dataset).tables, job.declared_dataset
    saved = [read_user_frame(path) for path in paths]
    frames = [entry[0] for entry in saved if entry]
    if not saved[0] or len(frames) < len(paths):
        return None
    if isinstance(new_rows, UserFrame):
        frames.append(new_rows)
    elif new_rows and (converted := read_user_frame(paths[0], new_rows)):
        frames.append(converted[0])
    key, lists = hash_json(list(map(hash_file, paths))), load_ingested(job).lists
    withheld = [name for name, feature in config.features.items() if feature.withheld]
    return make_model_frame(frames, config, lists, saved[0][1], key).with_constant_columns(withheld)


def _convert_to_series(parts: Sequence[Column]) -> pd.Series:
    text = pa.chunked_array([chunk for part in parts for chunk in cast_to_text(part).chunks])
    return pd.Series(text.to_pandas(), dtype="str").mask(is_blank(text))


def add_raw_features(
    job: Job, features: Features, new_rows: RawTable | None = None
) -> ModelFrame | None:
    """Return the repaired `features` with the raw ones as text, or None if there are none."""
    declared = job.declared_dataset.features
    if not (names := [name for name, feature in declared.items() if feature.kind == "raw"]):
        return None
    ingested, frame = load_ingested(job), build_frame(features)
    for name in (element for raw in names for element in ingested.lists.get(raw, [raw])):
        parts = [ingested.columns[name], *([new_rows.get_text(name)] if new_rows else [])]
        frame[name] = _convert_to_series(parts)
    order = list_model_columns(list(declared), ingested.lists, ModelInput(expands_lists=True))
    frame = frame[[name for name in order if name in frame]]
    key = hash_json([list(frame), pd.util.hash_pandas_object(frame).tolist()])
    withheld = [name for name in names if declared[name].withheld]
    return ModelFrame(frame, None, key=key).with_constant_columns(withheld)
