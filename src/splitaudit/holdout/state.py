"""A locked test set in its records: a snapshot, followed by the rows that were added later."""

import base64
from dataclasses import asdict, dataclass, field, fields

import numpy as np

from splitaudit.holdout.partition import ENTRY_DTYPE, RowIndex
from splitaudit.holdout.records import Record
from splitaudit.holdout.row_hashes import HashSpec


@dataclass(frozen=True)
class LockedTest:
    """One draw. `id` changes only with a new draw, and `cutoff` is the earliest test time."""

    id: str
    settings: Record
    hash_spec: HashSpec
    cutoff: float | None
    index: RowIndex


@dataclass(frozen=True)
class LockState:
    """What a dataset's `seals` records say.

    Attributes:
        test: The current draw, if there is one.
        reseals: The changes that the user has accepted.
        former: For each earlier name of the dataset, the number of records inherited from it.
    """

    test: LockedTest | None = None
    reseals: list[Record] = field(default_factory=list)
    former: dict[str, int] = field(default_factory=dict)


def _encode_index(index: RowIndex) -> dict[str, str]:
    return {
        name: base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
        for name, array in vars(index).items()
    }


def _decode_index(history: list[Record]) -> RowIndex:
    return RowIndex(
        *(
            np.frombuffer(
                b"".join(base64.b64decode(record["ledger"][array.name]) for record in history),
                dtype=ENTRY_DTYPE if array.name == "held" else "<u8",
            )
            for array in fields(RowIndex)
        )
    )


def parse_state(history: list[Record]) -> LockState | None:
    """Return the state after the records in `history`, or None if all have format 1."""
    if not history:
        return LockState()
    snapshots = [index for index, record in enumerate(history) if "reseals" in record]
    if not snapshots:
        return None
    snapshot, test = history[snapshots[-1]], None
    if snapshot["id"]:
        spec, index = HashSpec(**snapshot["naming"]), _decode_index(history[snapshots[-1] :])
        test = LockedTest(snapshot["id"], snapshot["settings"], spec, snapshot["cut"], index)
    return LockState(test, snapshot["reseals"], snapshot["former"])


def make_update_record(old: LockState | None, new: LockState) -> Record | None:
    """Return the smallest record that turns `old` into `new`, or None if they are equal."""
    test = new.test
    if old and (old.reseals, old.former) == (new.reseals, new.former):
        if not test:
            return None
        if old.test and (old.test.hash_spec, old.test.settings) == (test.hash_spec, test.settings):
            added = _encode_index(test.index.subtract(old.test.index))
            return {"id": old.test.id, "ledger": added} if any(added.values()) else None
    snapshot: Record = {"id": None, "reseals": new.reseals, "former": new.former}
    if test:
        snapshot |= {"id": test.id, "settings": test.settings, "naming": asdict(test.hash_spec)}
        snapshot |= {"cut": test.cutoff, "ledger": _encode_index(test.index)}
    return snapshot
