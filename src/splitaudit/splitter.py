"""`splitaudit.Splitter`: the workflow's splits as a scikit-learn `cv` object."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
lazy from sklearn.utils.metadata_routing import MetadataRequest

from splitaudit.config.document import validate_section
from splitaudit.config.duration import resolve_gap
from splitaudit.config.run import RunConfig
from splitaudit.config.splits import find_run_problem
from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.duplicates import are_coincidental, find_duplicate_groups, merge_groups
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import REGRESSION
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import ConfigError, DataError, suggest_name
from splitaudit.io.cells import cast_to_text
from splitaudit.io.frames import convert_frame
from splitaudit.io.labels import get_default_task
from splitaudit.io.names import read_identities
from splitaudit.io.parquet import convert_column, expand_list_column, is_number_list
from splitaudit.io.sparse import hash_sparse_rows
from splitaudit.io.times import Times, read_times
from splitaudit.model_selection.base import FoldRoles, get_train_validation_indices
from splitaudit.model_selection.splitters import SPLITTERS, assign_folds, make_plan


def _to_columns(values: Any, name: str, size: int) -> list[Column]:
    table = pa.table({}) if values is None else convert_frame(values)
    if values is not None and len(table) != size:
        raise DataError(f"`{name}` has {len(table):,} entries and X has {size:,} rows.")
    return list(table.columns)


def _to_floats(column: Column) -> Floats:
    """Encode `column` so that equal cells give equal floats, for duplicate detection."""
    if pa.types.is_floating(column.type):
        return np.asarray(column, dtype=np.float64)
    if is_number_list(column) and isinstance(positions := expand_list_column(column), list):
        return np.column_stack(positions)
    codes = factorize_column(convert_column(column))[0]
    return np.where(codes < 0, np.nan, codes)


def _get_strata(y: list[Column], size: int) -> Ints:
    """Return class codes, or zeros for a continuous or multi-column target."""
    if len(y) == 1 and get_default_task(cast_to_text(y[0]), None) != REGRESSION:
        codes, values = factorize_column(cast_to_text(y[0]))
        if len(values) <= min(max(20, size // 2), 10_000):
            return codes
    return np.zeros(size, dtype=np.int64)


def _parse_times(column: Column) -> Times:
    times = read_times(cast_to_text(column))
    for problem, cells in times.problems.items():
        if cells.any():
            raise DataError(f"`time`, entry {cells.argmax()}: {problem}. Or pass datetimes.")
    return replace(times, dated=True) if pa.types.is_duration(column.type) else times


class Splitter:
    """Takes a run's split keys. `groups` carries the identity, in one column or several.

    `time` is an array, or the name of a column of X. Left out, a time split takes it from the
    last column of `groups`, which also works inside nested cross-validation. `given` is a
    boolean array that marks the validation rows.
    """

    def __init__(
        self,
        split: str | None = None,
        folds: int | None = None,
        *,
        validation: float | None = None,
        gap: str | float | timedelta = 0,
        seed: int = 0,
        time: Any = None,
        given: Any = None,
    ) -> None:
        gap = f"{gap.total_seconds():f}s" if isinstance(gap, timedelta) else gap
        if given is not None and not np.isin(given, (0, 1)).all():
            raise ConfigError("Splitter: `given` must be True for validation rows, else False.")
        settings: dict[str, Any] = {"split": split, "folds": folds, "validation": validation}
        settings |= {
            "gap": gap,
            "seed": seed,
            "given": None if given is None else {"files": ["given"]},
        }
        self.settings, self.time, self.given = (
            validate_section(RunConfig, settings, "Splitter"),
            time,
            given,
        )
        if problem := find_run_problem(self.settings, True, True):
            raise ConfigError(f"Splitter: {problem}")

    def __repr__(self) -> str:
        settings = self.settings.model_dump(exclude_defaults=True, exclude={"given"})
        return f"Splitter({', '.join(f'{key}={value!r}' for key, value in settings.items())})"

    def _assign_roles(self, X: Any, y: Any, groups: Any) -> FoldRoles:
        X = X if (row_hashes := hash_sparse_rows(X)) is None else row_hashes
        X = X.reshape(len(X), -1) if isinstance(X, np.ndarray) else X
        run, table = self.settings, convert_frame(X)
        size, identities = len(table), _to_columns(groups, "groups", len(table))
        if isinstance(self.time, str):
            if self.time not in table.column_names:
                raise ConfigError(
                    f"X has no column `{self.time}`. {suggest_name(self.time, table.column_names)}"
                )
            time, table = [table[self.time]], table.drop_columns(self.time)
        elif self.time is None and run.split and SPLITTERS[run.split].time:
            time, identities = identities[-1:], identities[:-1]
        else:
            time = _to_columns(self.time, "time", size)
        if problem := find_run_problem(run, bool(identities), bool(time)):
            raise ConfigError(
                f"Splitter: {problem} Pass the identity as `groups`, the time as `time`."
            )
        times = _parse_times(time[0]) if time else Times(np.empty(0), False)
        values = np.column_stack(
            [_to_floats(column) for column in table.columns] or [np.zeros(size)]
        )
        duplicate_groups = find_duplicate_groups(values)
        metadata = SampleMetadata(
            _get_strata(_to_columns(y, "y", size), size),
            duplicate_groups,
            are_coincidental(values, duplicate_groups),
            merge_groups([read_identities(c)[0].codes for c in identities]) if identities else None,
            times.values if time else None,
            np.array(_to_columns(self.given, "given", size)[:1], np.int8) if run.given else None,
        )
        kind = "given" if run.given else run.split
        return assign_folds(
            metadata,
            make_plan(
                metadata,
                kind,
                run.folds,
                run.validation,
                resolve_gap(run.gap, times.dated),
                run.seed,
            ),
        )

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Each fold's training and validation positions. Excluded rows are in neither."""
        return map(get_train_validation_indices, self._assign_roles(X, y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if self.settings.folds or self.settings.split not in (None, "identity"):
            return self.settings.folds or 1
        if X is None:
            raise ConfigError("Splitter: the number of folds depends on the data. Set `folds`.")
        return len(self._assign_roles(X, y, groups))

    def get_metadata_routing(self) -> Any:
        """Asks for `groups` where scikit-learn's metadata routing is switched on."""
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request
