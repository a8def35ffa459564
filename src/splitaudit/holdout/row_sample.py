"""A hashed sample of evaluated rows, by which they are recognized in any other table."""

import base64
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Hashes, Ints
from splitaudit.core.duplicates import mix_bits
from splitaudit.holdout.records import Record
from splitaudit.holdout.row_hashes import find_column, hash_cells, mix_irreversibly
from splitaudit.io.frames import INDEX
from splitaudit.io.ingest import IngestedTable

# If 1% of the evaluated rows are test rows, a sample of this size misses them once in 23,000.
SAMPLE_SIZE = 1000
# Further columns cost time in a wide table, and distinguish no more rows.
MAX_COLUMN_COUNT = 32
# Below this fraction of distinct rows, equal features do not indicate the same row.
MIN_DISTINCT_FRACTION = 0.5


class RowHasher:
    """Hashes the `rows` of `table` over any of its columns."""

    def __init__(self, table: IngestedTable, config: DatasetConfig, rows: Ints) -> None:
        self._table, self._config, self._rows = table, config, rows
        self._hash_column = cache(self._compute_cell_hashes)

    def _compute_cell_hashes(self, name: str) -> Hashes:
        rows, notes = pa.array(self._rows), self._table.notes.get(name)
        notes = None if notes is None else notes.take(rows)
        return hash_cells(self._table.columns[name].take(rows), notes, self._config.decimal, 0)

    def _hash_rows(self, names: Sequence[str]) -> Hashes:
        hashes = np.zeros(len(self._rows), dtype=np.uint64)
        for name in names:
            hashes = mix_bits(hashes + self._hash_column(name))
        return mix_irreversibly(hashes)

    def make_record_field(self) -> list[Record]:
        """Return the `rows` field of a record: hashes over all columns, and over the features.

        The second set still matches after another column is removed or edited.
        """
        features = list(self._config.features)[:MAX_COLUMN_COUNT]
        others = [n for n in self._table.columns if n not in self._config.features and n != INDEX]
        column_sets = [features + others[:MAX_COLUMN_COUNT]]
        if len(np.unique(self._hash_rows(features))) >= MIN_DISTINCT_FRACTION * len(self._rows):
            column_sets.append(features)
        # Sorted, so that a hash does not reveal the position of its row.
        packed = (np.unique(self._hash_rows(names)).astype("<u8") for names in column_sets)
        return [
            {"columns": names, "hashes": base64.b64encode(hashes.tobytes()).decode()}
            for names, hashes in zip(column_sets, packed, strict=True)
        ]

    def overlaps(self, record_field: list[Record]) -> bool:
        """Return whether one of the rows is in `record_field`, a result of `make_record_field`."""
        for sample in record_field:
            matches = (find_column(name, self._table.columns) for name in sample["columns"])
            names = [name for name in matches if name]
            stored = np.frombuffer(base64.b64decode(sample["hashes"]), dtype="<u8")
            if (
                len(names) == len(sample["columns"])
                and np.isin(self._hash_rows(names), stored).any()
            ):
                return True
        return False


def hash_row_sample(table: IngestedTable, config: DatasetConfig, rows: Ints) -> list[Record]:
    """Return the `rows` field of a record, for a seeded sample of the indices in `rows`."""
    sample = np.random.default_rng(0).choice(rows, min(len(rows), SAMPLE_SIZE), replace=False)
    return RowHasher(table, config, sample).make_record_field()
