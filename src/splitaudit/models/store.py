"""Store each fit's predictions, so that runs and effects with the same rows share one fit."""

import shutil
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from splitaudit.models.evaluation import FoldPredictions


class PredictionStore(Protocol):
    """Maps a hash of all the inputs of a fit to its predictions."""

    def get(self, key: str) -> FoldPredictions | None: ...

    def put(self, key: str, predictions: FoldPredictions) -> None: ...


@dataclass(frozen=True)
class MemoryStore:
    """Holds predictions for the duration of one audit."""

    entries: dict[str, FoldPredictions] = field(default_factory=dict)

    def get(self, key: str) -> FoldPredictions | None:
        return self.entries.get(key)

    def put(self, key: str, predictions: FoldPredictions) -> None:
        self.entries[key] = predictions


@dataclass(frozen=True)
class DiskStore:
    """Holds one file for each key. A damaged file counts as missing.

    Siblings of `directory` belong to other versions of the code, and `put` deletes them.
    """

    directory: Path

    def get(self, key: str) -> FoldPredictions | None:
        try:
            with (self.directory / f"{key}.npz").open("rb") as file, np.load(file) as archive:
                arrays: dict[str, Any] = dict(archive)
            if str(arrays.pop("key")) != key:
                return None
            arrays["has_probabilities"] = bool(arrays["has_probabilities"])
            return FoldPredictions(**arrays)
        except OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
            return None

    def put(self, key: str, predictions: FoldPredictions) -> None:
        for sibling in set(self.directory.parent.glob("*")) - {self.directory}:
            shutil.rmtree(sibling, ignore_errors=True)
        self.directory.mkdir(parents=True, exist_ok=True)
        temporary_path = self.directory / f"{uuid.uuid4().hex}.partial.npz"
        arrays = {name: value for name, value in vars(predictions).items() if value is not None}
        np.savez(temporary_path, key=key, **arrays)
        temporary_path.replace(self.directory / f"{key}.npz")
