"""The input of a workflow step: only the settings and artefacts that its receipt covers."""

import json
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from splitaudit.audit.summary import read_json
from splitaudit.config.dataset import DatasetConfig, Feature
from splitaudit.config.run import RunConfig
from splitaudit.core.memo import Memo
from splitaudit.hashes import get_file_stamp
from splitaudit.io.artefacts import get_artefact_columns, read_artefact, write_artefact

if TYPE_CHECKING:
    from splitaudit.audit.run import Run

PROGRESS_DELAY_SECONDS = 2
# Indenting JSON is several times as slow, so longer documents are written compactly.
MAX_INDENTED_LENGTH = 1_000_000


@dataclass(frozen=True)
class Job:
    """`files` has each artefact of this stage and of those before it, by name.

    A stage that gathers all runs has each one's job in `runs`.
    """

    dataset_name: str
    run_name: str
    dataset: DatasetConfig
    run: RunConfig
    files: Mapping[str, list[Path]]
    threads: int = 1
    shard: int = 0
    runs: Mapping[str, Job] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo)
    # The run, or a run of the dataset, if `check` has just computed it in memory.
    computed: Run | None = None
    # The datasets that have records but are no longer in the config.
    former_names: tuple[str, ...] = ()
    # The datasets that lock a test set in a file that this one uses without a test set.
    exposed_datasets: tuple[str, ...] = ()
    # The features as the config lists them. `dataset` has those of the numeric matrix.
    declared_features: Mapping[str, Feature] = field(default_factory=dict)

    @property
    def declared_dataset(self) -> DatasetConfig:
        return self.dataset.model_copy(update={"features": self.declared_features})

    def path(self, name: str) -> Path:
        return self.files[name][-1]

    def get_stamps(self, *names: str) -> Hashable:
        """Return a key for `memo` that changes whenever one of the artefacts `names` does."""
        return tuple((self.path(name), get_file_stamp(self.path(name))) for name in names)

    def read(self, name: str, columns: list[str] | None = None, coded: bool = False) -> pa.Table:
        return read_artefact(self.path(name), columns, coded)

    def write(self, name: str, columns: Mapping[str, Any]) -> None:
        write_artefact(name, self.path(name), columns)

    def write_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        rows = list(rows)
        self.write(
            name, {column: [row[column] for row in rows] for column in get_artefact_columns(name)}
        )

    def read_file_hashes(self) -> dict[str, str]:
        """Return the SHA-256 of each data file, by name."""
        return {row["file"]: row["sha256"] for row in self.read("verified").to_pylist()}

    def read_json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())

    def read_as[T](self, name: str, kind: type[T]) -> T:
        return read_json(self.path(name), kind)

    def write_json(self, name: str, value: Any) -> None:
        text = json.dumps(value, allow_nan=False, default=vars)
        if len(text) <= MAX_INDENTED_LENGTH:
            text = json.dumps(value, indent=1, default=vars)
        self.write_text(name, text + "\n")

    def write_text(self, name: str, text: str) -> None:
        self.path(name).write_text(text, encoding="utf-8", newline="\n")


def make_counter(title: str, total: int, noun: str) -> Callable[[int], None]:
    """Return a progress callback that prints to a terminal after PROGRESS_DELAY_SECONDS."""
    done, started = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if sys.stderr.isatty() and time.monotonic() - started > PROGRESS_DELAY_SECONDS:
            end = "\n" if done >= total else ""
            print(f"\r{title}: {done:,} of {total:,} {noun}", end=end, file=sys.stderr, flush=True)

    return advance
