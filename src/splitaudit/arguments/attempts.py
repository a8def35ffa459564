"""Run the audit on the caller's own frame, with fallbacks if their model rejects it."""

import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from splitaudit.arguments.estimators import UserModels, pickle_object
from splitaudit.arguments.project import audit_in_project
from splitaudit.audit.draft import make_request_layout
from splitaudit.audit.planning import run_audit
from splitaudit.audit.request import AuditRequest
from splitaudit.audit.result import AuditResult
from splitaudit.audit.run import Resources, Run
from splitaudit.commands.check import LiveObjects
from splitaudit.config.dataset import DatasetConfig
from splitaudit.errors import ModelError, SplitauditError
from splitaudit.hashes import hash_json
from splitaudit.holdout.exposure import log_check
from splitaudit.holdout.records import Record
from splitaudit.holdout.row_sample import hash_row_sample
from splitaudit.io.array_frames import SPARSE_ROWS, encode_sparse_rows
from splitaudit.io.frame_schema import ModelInput, attach_schema
from splitaudit.io.parquet import is_number_list
from splitaudit.io.read import make_raw_table
from splitaudit.io.user_frame import UserFrame, make_model_frame
from splitaudit.models.model_frame import ModelFrame
from splitaudit.neighbors.workers import count_usable_cores


def _is_complete_numeric(column: pa.ChunkedArray) -> bool:
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return bool((is_numeric or pa.types.is_boolean(column.type)) and not column.null_count)


def _make_record(run: Run) -> Record:
    """Return the record of an evaluation in memory, which only its rows identify."""
    dataset = run.dataset
    rows = hash_row_sample(dataset.ingested, dataset.config, np.arange(len(dataset.sides)))
    settings = {
        "dataset": {"label": dataset.config.label, "features": list(dataset.config.features)},
        "run": {"split": run.split.plan.kind},
        "seal": None,
    }
    fields = {"run": run.name, "settings": settings, "data": [], "rows": rows}
    fields |= run.scores.as_record()
    return {"id": hash_json(fields), **fields}


@dataclass(frozen=True)
class AuditCall:
    """The resolved arguments of `check`.

    Attributes:
        request: names `frames` in its `files` and `validation_files`.
        scorer: the `metric`, if it is an object.
        model_input: how user code reads `frames`. If None, it gets the repaired features.
        project: the `out` directory.
    """

    request: AuditRequest
    frames: list[UserFrame]
    models: UserModels
    scorer: Any
    model_input: ModelInput | None
    project: Path | None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def _make_frame(
        self, config: DatasetConfig, lists: Mapping[str, list[str]]
    ) -> ModelFrame | None:
        if self.model_input is None:
            return None
        return make_model_frame(self.frames, config, lists, self.model_input, self.key)

    def _add_schema(self, table: pa.Table, frame: UserFrame) -> pa.Table:
        if self.model_input is None:
            return table
        if frame.matrix is not None:
            table = table.append_column(SPARSE_ROWS, encode_sparse_rows(frame.matrix))
        return attach_schema(table, frame.make_schema(self.model_input))

    def _audit_once(self, tables: list[pa.Table]) -> AuditResult:
        request, estimators = self.request, self.models.estimators
        names = request.files + request.validation_files
        if self.project is None:
            named_tables = dict(zip(names, tables, strict=True))
            raw = make_raw_table(named_tables, make_request_layout(request))
            resources = Resources(count_usable_cores(), estimators=estimators, scorer=self.scorer)
            audit = run_audit(raw, request, resources, self._make_frame)
            log_check(lambda: [_make_record(audit.runs[audit.result.judged])])
            return audit.result
        pickles = self.models.pickle_estimators(self.model_input and self.frames[0].frame)
        if self.scorer is not None:
            pickles[str(request.metric)] = pickle_object("metric", self.scorer)
        saved = dict(
            zip(names, map(self._add_schema, tables, self.frames, strict=True), strict=True)
        )
        live = LiveObjects(estimators, self.scorer, self._make_frame)
        return audit_in_project(request, saved, pickles, live, self.project)

    def _list_fallbacks(self, table: pa.Table) -> Iterator[AuditCall]:
        """Yield this call without the columns that models often reject, then as if from a file."""
        if self.model_input is None or self.frames[0].is_array or not self.models.has_code:
            return
        columns = dict(zip(self.frames[0].names, table.columns, strict=False))
        if rejected := [
            name for name, values in columns.items() if not _is_complete_numeric(values)
        ]:
            has_lists = any(map(is_number_list, columns.values()))
            yield replace(
                self,
                request=replace(self.request, rejected_columns=rejected),
                model_input=replace(self.model_input, expands_lists=has_lists),
            )
        yield replace(self, request=replace(self.request, frame_columns=None), model_input=None)

    def run(self) -> AuditResult:
        """Return the result of the first attempt in which the model can be fitted."""
        tables = [frame.to_table() for frame in self.frames]
        try:
            return self._audit_once(tables)
        except ModelError as error:
            for fallback in self._list_fallbacks(tables[0]):
                with suppress(SplitauditError):
                    result = fallback._audit_once(tables)
                    if fallback.model_input is None:
                        warnings.warn(
                            "The model could not be fitted on the frame, so it received the "
                            f"repaired columns, as from a file. {error}",
                            stacklevel=3,
                        )
                    return result
            if not self.request.features and not self.frames[0].is_array and self.models.has_code:
                error.args = (f"{error}\nTo choose the model's columns, list them in `features`.",)
            raise
