"""Parquet artefacts: their schemas, deterministic writing, and reading."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from splitaudit.core.text import Column, encode_dictionary
from splitaudit.hashes import get_file_stamp

TYPES = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "flag": pa.bool_(),
    "text": pa.string(),
    "texts": pa.list_(pa.string()),
    # Text for a class, and a number under regression.
    "answer": pa.float64(),
}
PREDICTIONS = "fold:integer row:integer neighbor:integer distance:number predicted:answer"
# Numeric columns such as `score_<class>` may follow: see OPTIONAL_PREFIXES.
MODEL = "fold:integer row:integer predicted:answer score:number? probability:flag model:text"
SCORES = "model:text metric:text value:number low:number? high:number? units:integer"
# A `?` allows nulls. The artefacts that hold the user's own columns list none.
COLUMNS = {
    "verified": "file:text sha256:text pinned:flag",
    "ingested": "",
    "notes": "",
    "places": "row:integer file:text line:integer time:number?",
    "repaired": "",
    "identities": "",
    "repairs": "row:integer column:text before:text? after:text? reason:text kind:text",
    "relations": "row:integer side:integer twin:integer identity:integer",
    "pairs": "row:integer neighbor:integer distance:number near:flag",
    "clue_keys": "",
    "synthetic": "row:integer parent:integer other_parent:integer",
    "split": "fold:integer row:integer role:text reason:text?",
    "fit": "fold:integer feature:text mean:number? shift:number scale:number observed:integer "
    "filled:integer constant:flag spread_before:number? spread_after:number?",
    "shard": PREDICTIONS,
    "predictions": PREDICTIONS,
    "baseline": "fold:integer predicted:answer",
    "model_shard": MODEL,
    "model": MODEL,
    "scores": SCORES,
    "findings": "check:text status:text column:text? count:integer total:integer detail:text "
    "summary:text bears:flag config:text? columns:texts remedy:text examples:text repeated:texts "
    "title:text remedy_kind:text? command_remedy:text python_remedy:text boundary:texts",
    "scenarios": "kind:text columns:texts description:text config:text model:text metric:text "
    "rows:integer value:number low:number? high:number? effect:number effect_low:number? "
    "effect_high:number? applies:flag? reason:text",
    "effects": "cause:text rows:integer effect:number low:number? high:number? sampled:flag "
    "model:text metric:text observational:flag",
    "blocks": "size:text blocks:integer metric:text value:number low:number? high:number? "
    "chosen:flag",
    "final_predictions": PREDICTIONS,
    "final_model": MODEL,
    "final_scores": SCORES,
}
OPTIONAL_PREFIXES = ("score_", "decision_", "search_score")
ALLOWED = {
    "role": ["train", "validation", "test", "excluded"],
    "status": ["leak", "suspect", "clear", "not_checked"],
}
# Columns of up to so many rows are read in less time than it takes to hand them to threads.
MAX_SINGLE_THREAD_ROW_COUNT = 5000
# After this many single-column reads, one read of all remaining columns is faster.
MAX_SINGLE_COLUMN_READS = 4


def get_artefact_columns(artefact: str) -> dict[str, tuple[str, bool]]:
    """Return the type name and the nullability of each column of `artefact`."""
    entries = (entry.split(":") for entry in COLUMNS[artefact].split())
    return {name: (kind.rstrip("?"), kind.endswith("?")) for name, kind in entries}


def _is_text(kind: Any) -> bool:
    return bool(kind == pa.string() or pa.types.is_dictionary(kind))


def _make_column(values: Any, kind: str | None) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        # Otherwise the bytes would depend on values that no cell holds.
        return encode_dictionary(values) if pa.types.is_dictionary(values.type) else values
    has_nan = isinstance(values, np.ndarray) and values.dtype.kind == "f" and np.isnan(values).any()
    return pa.array(values, TYPES.get(kind or ""), from_pandas=bool(has_nan))


def _is_valid_column(name: str, column: Any, kind: str, is_nullable: bool) -> bool:
    is_text = kind in ("text", "answer") and _is_text(column.type)
    return (
        (is_text or column.type == TYPES[kind])
        and (is_nullable or not pc.any(column.is_null(nan_is_null=True)).as_py())
        and (name not in ALLOWED or set(column.unique().to_pylist()) <= set(ALLOWED[name]))
    )


def _validate_artefact(artefact: str, table: pa.Table) -> None:
    """Raise TypeError if `table` does not have the columns that COLUMNS gives `artefact`."""
    if expected := get_artefact_columns(artefact):
        expected |= {
            n: ("number", True) for n in table.schema.names if n.startswith(OPTIONAL_PREFIXES)
        }
        invalid = expected.keys() ^ set(table.schema.names) or {
            name for name in expected if not _is_valid_column(name, table[name], *expected[name])
        }
    else:
        # Of the user's own columns only the type is checked.
        types = {k for k in set(table.schema.types) if not _is_text(k) and k not in TYPES.values()}
        invalid = {field.name for field in table.schema if field.type in types} if types else set()
    if invalid:
        raise TypeError(f"The columns {sorted(invalid)} violate the schema of `{artefact}`.")


def write_artefact(artefact: str, path: Path, columns: Mapping[str, Any]) -> None:
    """Validate `columns` against the schema of `artefact`, and write them to `path`."""
    kinds = {name: kind for name, (kind, _) in get_artefact_columns(artefact).items()}
    table = pa.table(
        {name: _make_column(values, kinds.get(name)) for name, values in columns.items()}
    )
    _validate_artefact(artefact, table)
    text_names = [field.name for field in table.schema if _is_text(field.type)]
    # Measurements hardly compress, so trying only costs time.
    pq.write_table(
        table.combine_chunks(),
        path,
        use_dictionary=text_names + [name for name in ("fold", "side") if name in kinds],
        compression="none",
        write_statistics=False,
        store_schema=False,
    )


@lru_cache(maxsize=4)
def _read_footer(path: Path, stamp: tuple[int, ...]) -> tuple[Any, dict[str, int]]:
    """Return the metadata and each column's index. `stamp` only invalidates the cache."""
    with closing(pq.ParquetReader()) as reader:
        reader.open(path)
        return reader.metadata, {
            name: index for index, name in enumerate(reader.schema_arrow.names)
        }


def read_column_names(path: Path) -> list[str]:
    """Return the column names of the Parquet file at `path`."""
    return list(_read_footer(path, get_file_stamp(path))[1])


def read_artefact(path: Path, columns: list[str] | None = None, coded: bool = False) -> pa.Table:
    """Read `columns` (default: all) from `path`. With `coded`, text is dictionary-encoded."""
    metadata, indices = _read_footer(path, get_file_stamp(path))
    # By position, since a dot in a name would be read as a path into a nested column.
    positions = None if columns is None else [indices[name] for name in columns]
    with closing(pq.ParquetReader()) as reader:
        dictionary = (positions or range(len(indices))) if coded else None
        reader.open(path, metadata=metadata, read_dictionary=dictionary)
        return reader.read_all(
            column_indices=positions, use_threads=metadata.num_rows > MAX_SINGLE_THREAD_ROW_COUNT
        )


class ParquetColumns(Mapping[str, Column]):
    """The columns of the artefact at `path`, read on first use. For `coded`, see read_artefact."""

    def __init__(self, path: Path, coded: bool = False) -> None:
        self._path, self._coded = path, coded
        self._names = dict.fromkeys(read_column_names(path))
        self._loaded: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name in self._names and name not in self._loaded:
            names = [name]
            if len(self._loaded) >= MAX_SINGLE_COLUMN_READS:
                names = [other for other in self._names if other not in self._loaded]
            table = read_artefact(self._path, names, self._coded)
            self._loaded.update(zip(names, table.columns, strict=True))
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def read_row_count(path: Path) -> int:
    """Return the number of rows in the Parquet file at `path`."""
    return int(pq.read_metadata(path).num_rows)
