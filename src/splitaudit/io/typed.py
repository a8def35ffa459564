"""Parse the raw table's columns as the numbers and times that a dataset declares."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from splitaudit.config.dataset import DatasetConfig, Feature, Time
from splitaudit.core.arrays import Bools
from splitaudit.core.text import Column, factorize_column
from splitaudit.io.cells import cast_to_text, expand_codes
from splitaudit.io.numbers import NOT_A_NUMBER, Numbers, NumberText, find_decimal_marks
from splitaudit.io.read import RawTable
from splitaudit.io.repair import RepairedNumbers, find_unparsable_cells, repair_numbers
from splitaudit.io.sheet import Layout
from splitaudit.io.times import (
    Times,
    assemble_times,
    describe_unparsable_time,
    read_times,
    reduce_to_order,
)

# A shorter column is read in less time than it takes to hand it to a thread.
MIN_THREADED_ROW_COUNT = 5000
INVALID_TIME_PART = "not a number, as a part of the time must be. Correct it"


def get_feature_columns(features: dict[str, Feature]) -> list[str]:
    """Return the names of `features` and of their unit columns."""
    return [*features, *(f.unit_column for f in features.values() if f.unit_column)]


def make_layout(config: DatasetConfig, required: Iterable[str] | None = None) -> Layout:
    """Return how to read the files of `config`. `required` replaces its declared columns."""
    if required is None:
        required = [config.label, *get_feature_columns(config.features)]
        required += config.identity_columns
        required += config.time.columns if config.time else []
    percent = any(feature.unit in ("%", "percent") for feature in config.features.values())
    options = config.columns, config.sheet, config.encoding, config.decimal, percent
    return Layout(list(dict.fromkeys(required)), *options)


def _concatenate_numbers(parts: list[Numbers]) -> Numbers:
    if len(parts) == 1:
        return parts[0]
    words: list[str] = []
    notes = []
    for part in parts:
        part_notes = np.full(len(part.values), -1) if part.notes is None else part.notes
        notes.append(np.where(part_notes < 0, -1, part_notes + len(words)))
        words += part.words
    codes, merged = factorize_column(pa.array(words, pa.string()))
    causes = dict.fromkeys(cause for part in parts for cause in part.problems)
    problems = {
        cause: np.concatenate([p.problems.get(cause, np.zeros(len(p.values), bool)) for p in parts])
        for cause in causes
    }
    values = np.concatenate([part.values for part in parts])
    renumbered = expand_codes(codes, np.concatenate(notes), -1) if words else None
    return Numbers(values, renumbered, merged.to_pylist(), problems)


def _make_number_text(column: Column, feature: Feature) -> NumberText:
    codes = feature.missing + feature.censored
    if feature.unparsable == "missing":
        column = cast_to_text(column)
        codes += column.filter(find_unparsable_cells(column, feature)[1]).unique().to_pylist()
    return NumberText(column, codes, feature.unit)


def read_numbers(
    raw: RawTable, features: Mapping[str, Feature], decimal: str | None, threads: int = 1
) -> dict[str, Numbers]:
    """Parse the numeric `features` of `raw`. Without `decimal`, each file's mark is inferred."""
    names = [name for name, feature in features.items() if feature.kind == "number"]
    for name in names:
        raw.check_list_lengths(name)

    def read_file(index: int) -> list[Numbers]:
        pieces = [raw.get_pieces(name)[index] for name in names]
        texts = list(map_columns(_make_number_text, pieces, [features[name] for name in names]))
        marks = find_decimal_marks(texts)
        return list(map_columns(lambda text: text.read(decimal, marks), texts))

    with ThreadPoolExecutor(threads) as pool:
        map_columns: Any = pool.map if len(raw.line_numbers) >= MIN_THREADED_ROW_COUNT else map
        files = [read_file(index) for index in range(len(raw.paths))]
    return {
        name: _concatenate_numbers([file[index] for file in files])
        for index, name in enumerate(names)
    }


def repair_raw_numbers(numbers: Numbers, feature: Feature, raw: RawTable) -> RepairedNumbers:
    """Apply the repairs of `feature` to `numbers`, with its unit column from `raw`."""
    units = raw.get_text(feature.unit_column) if feature.unit_column else None
    return repair_numbers(numbers, feature, units)


def read_time(
    raw: RawTable, time: Time, decimal: str | None
) -> tuple[Times, dict[str, dict[str, Bools]]]:
    """Return each row's `time`, and the parse errors of each column that it is read from."""
    if time.row_order:
        return Times(np.arange(len(raw.line_numbers), dtype=np.float64), dated=False), {}
    if time.column:
        is_typed = all(piece.type == pa.float64() for piece in raw.get_pieces(time.column))
        text = raw.get_text(time.column)
        times = read_times(text, time.format, None if is_typed else decimal, raw.file_indices)
        if time.column in raw.types.durations:
            times = replace(times, dated=True)
        if time.order_only:
            times = reduce_to_order(times, text)
        problems = dict(times.problems)
        if time.unparsable == "missing":
            problems.pop(describe_unparsable_time(time.format), None)
        return times, {time.column: problems}
    parts = read_numbers(raw, dict.fromkeys(time.parts, Feature()), decimal)
    times = assemble_times([part.values for part in parts.values()])
    errors = {
        name: {INVALID_TIME_PART: part.problems[NOT_A_NUMBER]}
        for name, part in parts.items()
        if NOT_A_NUMBER in part.problems and time.unparsable == "error"
    }
    errors[time.parts[0]] = errors.get(time.parts[0], {}) | times.problems
    return times, errors
