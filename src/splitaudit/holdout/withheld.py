"""`withheld.json`: the files that evidence leaves out, and that a rebuild needs."""

import json
from dataclasses import dataclass
from pathlib import Path

from splitaudit.hashes import hash_json
from splitaudit.holdout import records
from splitaudit.holdout.masks import Masks
from splitaudit.io.artefacts import read_artefact

WITHHELD_NAME = "withheld.json"


@dataclass(frozen=True)
class WithheldFile:
    """A file that stays with its owner. `file` is its name in the rebuilt project."""

    file: str
    sha256: str


@dataclass(frozen=True)
class WithheldTest:
    """The `seals` records of a dataset. `digest` is None if its test set was dropped."""

    digest: str | None
    records: list[WithheldFile]


@dataclass(frozen=True)
class WithheldFiles:
    """The data, the pickled models and, by dataset, the locked test sets."""

    data: list[WithheldFile]
    pickles: list[WithheldFile]
    seals: dict[str, WithheldTest]


def digest_test_set(seals: Path, relations: Path, grouping: Path, masks: Masks) -> str | None:
    """Return a digest of a test set's draw, rows and reseals, or None if there is no test set.

    `seals` is the directory of its records. `relations` and `grouping` are those artefacts.
    """
    if not (test := json.loads(grouping.read_bytes())["seal"]):
        return None
    reseals = records.get_latest_field(records.read_records(seals), "reseals", [])
    roles = masks.digest_columns(read_artefact(relations, ["side"]))
    return masks.compute_digest(hash_json([test["id"], roles, reseals]).encode())
