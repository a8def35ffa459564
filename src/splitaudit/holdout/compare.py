"""Compare an archive's results with their rebuild.

The data, splits, fits, predictions and the scores' values must always agree. Everything else is
derived from them by choices that a release may revise, so it must agree only if the code does.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from splitaudit.io.memory import make_arrow_file

# Two machines' arithmetic can differ in the last digits.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-12
SCORE_TABLES = ("scores", "final_scores")
# Both sides must have these, wherever one side does.
REQUIRED_TABLES = ("split", "fit", "predictions", "final_predictions", *SCORE_TABLES)
# These must agree where both sides have them. What follows from them is among the required.
ESSENTIAL_TABLES = (
    "verified",
    "ingested",
    "repaired",
    "baseline",
    "model",
    "final_model",
    *REQUIRED_TABLES,
)
# These columns of theirs are prose, which a release may reword.
PROSE_COLUMNS = {"split": ("reason",)}


@dataclass(frozen=True)
class Difference:
    """It `is_essential` if it is a failure even when the code or a library differs."""

    file: str
    description: str
    is_essential: bool


def read_table(content: bytes) -> pa.Table:
    return pq.ParquetFile(make_arrow_file(content)).read()


def _read_digests(content: bytes) -> pa.Table:
    """Evidence has a digest of each column instead of a table, which compares as one row."""
    return pa.Table.from_pylist([dict(json.loads(content))])


def _is_same_json(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_is_same_json(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_same_json, old, new, strict=True))
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(old == new)


def _is_same_column(old: Any, new: Any) -> bool:
    # Parquet has one kind of text, but a writer can ask for it to be read as another.
    old, new = (c.cast(pa.string()) if c.type == pa.large_string() else c for c in (old, new))
    if old.type == new.type == pa.float64():
        return bool(
            np.allclose(old, new, rtol=RELATIVE_TOLERANCE, atol=ABSOLUTE_TOLERANCE, equal_nan=True)
        )
    return bool(old.equals(new))


def _list_table_changes(
    old: pa.Table, new: pa.Table, prose_columns: tuple[str, ...] = ()
) -> Iterator[tuple[str, bool]]:
    """Yield each change, and whether it affects an archived value that is not prose."""
    if len(old) != len(new):
        yield f"{len(old):,} rows archived, {len(new):,} rebuilt", True
        return
    archived, rebuilt = (dict(zip(t.column_names, t.columns, strict=True)) for t in (old, new))
    for name, column in archived.items():
        if name not in rebuilt:
            yield f"column `{name}` is not rebuilt", True
        elif not _is_same_column(column, rebuilt[name]):
            yield f"column `{name}`", name not in prose_columns
    yield from ((f"column `{name}` is new", False) for name in rebuilt if name not in archived)


def _is_difference(model: object) -> bool:
    return model == "difference" or " - " in str(model)


def _list_score_changes(old: pa.Table, new: pa.Table) -> Iterator[tuple[str, bool]]:
    """Rows are matched on model and metric. A difference follows from the two scores."""
    if not len(old) or not {"model", "metric", "value"} <= set(old.column_names):
        yield "it holds no scores", True
        return
    rebuilt = {(row["model"], row["metric"]): row["value"] for row in new.to_pylist()}
    for row in old.to_pylist():
        model, metric, value = str(row["model"]), str(row["metric"]), row["value"]
        if (model, metric) not in rebuilt:
            if not _is_difference(model):
                yield f"`{metric}` of `{model}` is not rebuilt", True
        elif not _is_same_json(value, rebuilt[model, metric]):
            yield f"`{metric}` of `{model}` was {value}, and is {rebuilt[model, metric]}", True
    if any(_list_table_changes(old, new)):
        yield "intervals, or which scores are listed", False


def compare_file(file: str, old: bytes | None, new: bytes | None) -> list[Difference]:
    """Return how the archived content `old` differs from the rebuilt `new`. None is no file."""
    path = PurePosixPath(file)
    table = path.stem if path.suffix in (".parquet", ".digests") else None
    if old == new:
        return []
    if old is None or new is None:
        description = "it is not in the archive" if old is None else "it is not rebuilt"
        return [Difference(file, description, table in REQUIRED_TABLES)]
    if table:
        read = read_table if path.suffix == ".parquet" else _read_digests
        try:
            tables = read(old), read(new)
        except pa.ArrowException, OSError, ValueError, TypeError:
            return [Difference(file, "it is not readable", table in ESSENTIAL_TABLES)]
        changes = (
            _list_score_changes(*tables)
            if table in SCORE_TABLES
            else _list_table_changes(*tables, PROSE_COLUMNS.get(table, ()))
        )
        return [
            Difference(file, description, affects_value and table in ESSENTIAL_TABLES)
            for description, affects_value in changes
        ]
    with suppress(ValueError):
        if path.suffix == ".json" and _is_same_json(json.loads(old), json.loads(new)):
            return []
    return [
        Difference(file, "its contents" if path.suffix == ".json" else "text or figures", False)
    ]
