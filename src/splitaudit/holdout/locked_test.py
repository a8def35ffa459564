"""Keep a dataset's test set locked, under any of its names.

No row leaves the test set, and no test set is redrawn or dropped, unless the user accepts that
with `splitaudit reseal`. See docs/evidence.md.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError
from splitaudit.holdout import records
from splitaudit.holdout.migrations import format1
from splitaudit.holdout.partition import exclude_duplicates
from splitaudit.holdout.proposal import Proposal, TestSetChange, propose_test_set
from splitaudit.holdout.records import Record, get_latest_field
from splitaudit.holdout.row_hashes import LINE_BITS, compute_row_hashes
from splitaudit.holdout.state import LockState, make_update_record, parse_state
from splitaudit.holdout.table import FullDataset
from splitaudit.model_selection.base import FoldRoles, SplitRole


def may_have_test_set(name: str, config: DatasetConfig, former_names: Sequence[str]) -> bool:
    """Return False if neither `config` nor any record can give the dataset `name` a test set."""
    directory = records.get_record_directory(name, "seals")
    if records.list_record_files(directory):
        return True
    # Format 1 wrote no marker files, but its logged evaluations name their test set.
    if any(look["settings"]["seal"] for look in records.read_dataset_records(name, "looks")):
        cause = "a logged evaluation names it, and it is missing"
        raise records.make_damage_error(directory / "000001.json", cause)
    return bool(config.test or former_names)


def _belongs_to(dataset: FullDataset, history: list[Record]) -> bool:
    """Return whether `dataset` has a test row of `history`, or a file that held one."""
    if (state := parse_state(history)) is None:
        return format1.has_test_rows(dataset, history)
    if not state.test:
        # A dropped test set still counts against a later one on the same rows.
        return bool(history) and _belongs_to(dataset, history[:-1])
    hashes = compute_row_hashes(dataset, replace(state.test.hash_spec, split="grouped"))
    held = state.test.index.held
    same_file = np.isin(held["location"] >> LINE_BITS, hashes.locations >> LINE_BITS).any()
    return bool(same_file or np.isin(held["feature_hash"], hashes.features).any())


def _find_former_histories(
    dataset: FullDataset, former_names: Sequence[str], inherited: dict[str, int]
) -> dict[str, list[Record]]:
    """Return the records of `dataset` under `former_names`, latest first, if not yet inherited."""
    histories = {name: records.read_dataset_records(name, "seals") for name in former_names}
    histories = {name: h for name, h in histories.items() if len(h) > inherited.get(name, 0)}
    matching = {name for name, history in histories.items() if _belongs_to(dataset, history)}
    histories = {
        name: history
        for name, history in histories.items()
        if matching & {name, *get_latest_field(history, "former", {})}
    }
    superseded = {
        item for h in histories.values() for item in get_latest_field(h, "former", {}).items()
    }
    names = [name for name, history in histories.items() if (name, len(history)) not in superseded]
    names.sort(key=lambda name: histories[name][-1]["recorded_at"], reverse=True)
    return {name: histories[name] for name in names}


def _resolve_state(
    dataset: FullDataset, former_names: Sequence[str], history: list[Record]
) -> tuple[Proposal, LockState]:
    """Apply the dataset's own `history` or, if that is empty, the one of its previous name."""
    name, inherited = dataset.name, dict(get_latest_field(history, "former", {}))
    former = _find_former_histories(dataset, former_names, inherited)
    for former_name, former_history in former.items():
        inherited |= get_latest_field(former_history, "former", {})
        inherited[former_name] = len(former_history)
    if not history and former:
        history = former.pop(name := next(iter(former)))
    proposal = propose_test_set(dataset, name, history)
    changes = list(proposal.changes)
    for former_name, former_history in former.items():
        if not former_history[-1]["id"]:
            continue
        other = propose_test_set(dataset, former_name, former_history)
        if (
            other.changes
            or (proposal.roles[other.roles == SplitRole.TEST] == SplitRole.TRAIN).any()
        ):
            message = f"Rows locked under the name `{former_name}` would go to development."
            changes.append(TestSetChange({"change": "former", "names": [former_name]}, message))
    if changes and name != dataset.name:
        message = f"It was locked under the name `{name}`. {changes[0].message}"
        changes[0] = replace(changes[0], message=message)
    today = datetime.now(UTC).date().isoformat()
    reseals = get_latest_field(history, "reseals", []) + [c.record | {"on": today} for c in changes]
    return replace(proposal, changes=tuple(changes)), LockState(proposal.test, reseals, inherited)


def _get_effective_roles(metadata: SampleMetadata, proposal: Proposal) -> FoldRoles:
    """Exclude each development row for as long as it duplicates a test row."""
    if not proposal.test:
        return proposal.roles
    roles = exclude_duplicates(proposal.roles, metadata, proposal.roles == SplitRole.TRAIN)
    counts = np.bincount(roles[metadata.strata >= 0], minlength=len(SplitRole))
    if not counts[SplitRole.TRAIN] or not (roles == SplitRole.TEST).any():
        raise SplitError(
            f"Locking the test set leaves {counts[SplitRole.TRAIN]} labelled development rows and "
            f"{counts[SplitRole.TEST]} test rows; {counts[SplitRole.SEALED]} fit neither side, "
            "or have a duplicate on the other side. Add rows or features, or change `test`."
        )
    return roles


def lock_test_set(
    dataset: FullDataset, former_names: Sequence[str], accept_changes: bool = False
) -> Proposal:
    """Draw the test set or find its rows again, and update the dataset's `seals` records.

    Args:
        dataset: The table with all its rows.
        former_names: The datasets that have records but are no longer in the config.
        accept_changes: Record any change to the test set as accepted, and nothing else.

    Raises:
        SplitError: The test set has changed, and `accept_changes` is false.
    """
    proposals = []

    def make_record(history: list[Record]) -> Record | None:
        proposal, state = _resolve_state(dataset, former_names, history)
        if proposal.changes and not accept_changes:
            raise SplitError(
                f"The locked test set of `{dataset.name}` has changed, so nothing was scored.\n  "
                + "\n  ".join(change.message for change in proposal.changes)
                + f"\nUndo the change, or accept it with `splitaudit reseal {dataset.name}`, "
                "which is recorded and which final.md reports."
            )
        proposals.append(replace(proposal, roles=_get_effective_roles(dataset.metadata, proposal)))
        if accept_changes and not proposal.changes:
            return None
        return make_update_record(parse_state(history), state)

    records.append_record(records.get_record_directory(dataset.name, "seals"), make_record)
    return proposals[0]
