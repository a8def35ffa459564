"""The input of the locked test set: a dataset with all its rows."""

from dataclasses import dataclass
from functools import cached_property

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Ints
from splitaudit.core.features import SampleMetadata
from splitaudit.core.text import Column, factorize_column
from splitaudit.io.ingest import IngestedTable


@dataclass(frozen=True)
class FullDataset:
    """A dataset before its test rows are removed.

    Attributes:
        name: The dataset's name in the config.
        config: Its settings.
        ingested: Its cells, before repair.
        identities: One column for each entry of `config.identity`.
        metadata: The duplicate groups, identities and times of all rows.
        file_hashes: The SHA-256 of each data file, by name.
    """

    name: str
    config: DatasetConfig
    ingested: IngestedTable
    identities: list[Column]
    metadata: SampleMetadata
    file_hashes: dict[str, str]

    @property
    def row_count(self) -> int:
        return len(self.ingested.locations)

    @cached_property
    def identity_codes(self) -> list[tuple[Ints, Column]]:
        """The code of each row and the distinct values, for each identity column."""
        return [factorize_column(column) for column in self.identities]
