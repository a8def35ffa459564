"""Convert a raw table to the types that a dataset declares, or report every invalid cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from splitaudit.config.dataset import DatasetConfig, Feature
from splitaudit.core.target import REGRESSION
from splitaudit.core.text import Column
from splitaudit.errors import ConfigError, suggest_name
from splitaudit.io.cells import decode_codes, make_float_column
from splitaudit.io.frames import INDEX
from splitaudit.io.labels import get_declared_task, get_default_task
from splitaudit.io.read import RawTable, resolve_column_names
from splitaudit.io.sheet import normalize_column_name
from splitaudit.io.typed import make_layout, read_numbers, read_time
from splitaudit.io.validation import (
    describe_numbers,
    describe_parse_errors,
    describe_text,
    validate_columns,
)


@dataclass(frozen=True)
class IngestedTable:
    """Every column of the user's table, parsed but not yet repaired.

    Attributes:
        columns: Floats for numeric features, coordinates and a numeric label; text for the rest.
        notes: For numeric columns, the text found beside or instead of a number, such as a unit.
        locations: The `row` index, `file`, `line` and parsed `time` of each row.
        dated: Whether `time` is in seconds, rather than in the unit of a numeric column.
        numeric_label: Whether the task is regression.
        lists: For each list column, the names of the columns that hold its elements.
        repeated_header_count: The number of skipped rows that repeat a file's header.
    """

    columns: Mapping[str, Column]
    notes: Mapping[str, Column]
    locations: pa.Table
    dated: bool
    numeric_label: bool
    lists: dict[str, list[str]]
    repeated_header_count: int = 0

    def get_column(self, name: str, key: str) -> Column:
        """Return the column `name`, ignoring case and spacing. Errors cite the config `key`."""
        if name in self.columns:
            return self.columns[name]
        spellings = {normalize_column_name(column): column for column in self.columns}
        if (match := spellings.get(normalize_column_name(name))) is None:
            suggestion = suggest_name(name, list(self.columns))
            raise ConfigError(f"`{key}`: there is no column `{name}`. {suggestion}")
        return self.columns[match]

    def locate_rows(self, rows: Sequence[int]) -> dict[int, str]:
        """Map each index in `rows` to `file:line`, or to its index label in a data frame."""
        indices = pa.array(rows, pa.int64())
        locations = self.locations.select(["row", "file", "line"]).take(indices).to_pylist()
        if not locations or INDEX not in self.columns:
            return {entry["row"]: f"{entry['file']}:{entry['line']}" for entry in locations}
        labels = self.columns[INDEX].take(indices).to_pylist()
        return {
            entry["row"]: f"{'validation ' * ('validation' in entry['file'])}index {label}"
            for entry, label in zip(locations, labels, strict=True)
        }


def _drop_raw_features(config: DatasetConfig) -> DatasetConfig:
    """Only user code reads raw features. If there are no others, compare them as categories."""
    parsed = {name: feature for name, feature in config.features.items() if feature.kind != "raw"}
    if len(parsed) == len(config.features):
        return config
    categories = {
        name: Feature(kind="category", case="keep", withheld=feature.withheld)
        for name, feature in config.features.items()
    }
    return config.model_copy(update={"features": parsed or categories})


def expand_list_features(config: DatasetConfig, lists: Mapping[str, list[str]]) -> DatasetConfig:
    """Return `config` with the features of the numeric matrix.

    A feature that is a key of `lists` becomes its elements that have no other role.
    """
    config = _drop_raw_features(config)
    if config.features.keys().isdisjoint(lists):
        return config
    reserved = {config.label, *config.features, *(config.time.columns if config.time else [])}
    reserved |= {identity.column for identity in config.identity if identity.column}
    features = {
        element: feature
        for name, feature in config.features.items()
        for element in lists.get(name, [name])
        if element == name or element not in reserved
    }
    if not features:
        raise ConfigError("Every position of the lists in `features` has another role. Add one.")
    return config.model_copy(update={"features": features})


def ingest_table(
    raw: RawTable,
    config: DatasetConfig,
    file_names: Sequence[str],
    threads: int = 1,
    problems_path: Path | None = None,
) -> IngestedTable:
    """Parse and validate the columns that `config` declares.

    Args:
        raw: The table as read. It is not modified, and can be reused with another config.
        config: The dataset. Its column names may differ from the header in case and spacing.
        file_names: The name to record for each of `raw.paths`.
        threads: The number of threads that parse numeric columns.
        problems_path: The CSV file that lists invalid cells, or None to write no file.

    Raises:
        DataError: A declared column is absent, or a cell is invalid.
    """
    raw = resolve_column_names(raw, make_layout(config).required)
    config = expand_list_features(config, raw.types.lists)
    task = config.task or get_declared_task(raw, config.label)
    task = task or get_default_task(raw.get_text(config.label), config.decimal)
    numeric_label = task == REGRESSION
    coordinates = [name for identity in config.identity for name in identity.grid]
    declared = dict.fromkeys(coordinates + [config.label] * numeric_label, Feature())
    declared |= config.features
    numbers = read_numbers(raw, declared, config.decimal, threads)
    times, time_errors = read_time(raw, config.time, config.decimal) if config.time else (None, {})
    parsed_columns = [
        *describe_numbers(raw, numbers, declared),
        *(describe_parse_errors(raw, name, errors) for name, errors in time_errors.items()),
        *describe_text(raw, config),
    ]
    validate_columns(raw, parsed_columns, problems_path)

    row_count = len(raw.line_numbers)
    columns = {
        name: make_float_column(numbers[name].values) if name in numbers else raw.get_text(name)
        for name in raw.pieces
    }
    notes = {
        name: pa.chunked_array([decode_codes(parsed.notes, parsed.words).cast(pa.string())])
        for name, parsed in numbers.items()
        if parsed.notes is not None
    }
    locations = {
        "row": np.arange(row_count),
        "file": decode_codes(raw.file_indices, list(file_names)),
        "line": raw.line_numbers.astype(np.int64),
        "time": make_float_column(times.values if times else np.full(row_count, np.nan)),
    }
    dated = bool(times and times.dated)
    return IngestedTable(
        columns,
        notes,
        pa.table(locations),
        dated,
        numeric_label,
        raw.types.lists,
        raw.repeated_header_count,
    )
