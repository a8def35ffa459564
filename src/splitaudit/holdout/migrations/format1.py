"""Recover the roles of a locked test set from records of format 1.

That format hashed exact cell values and kept no list of rows. The roles are computed once, and
then recorded in the current format.
"""

import base64
from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Hashes, Ints
from splitaudit.core.duplicates import hash_rows
from splitaudit.core.features import SampleMetadata
from splitaudit.core.text import factorize_column
from splitaudit.hashes import hash_json
from splitaudit.holdout.partition import (
    Assignment,
    combine_boundaries,
    exclude_duplicates,
    expand_to_groups,
    has_any_hash,
    make_roles,
)
from splitaudit.holdout.records import Record
from splitaudit.holdout.row_hashes import NULL_HASH, find_column, hash_texts, number_occurrences
from splitaudit.holdout.table import FullDataset
from splitaudit.io.cells import cast_to_text, expand_codes, is_in, normalize_text
from splitaudit.io.names import normalize_identifiers
from splitaudit.io.numbers import NumberText
from splitaudit.model_selection.base import FoldRoles, SplitRole
from splitaudit.model_selection.splitters import SPLITTERS

# If more of the test rows' feature hashes also occur in development, they identify no row.
MAX_SHARED_FRACTION = 0.1


@dataclass(frozen=True)
class StoredHashes:
    """The hashes on each side, the earliest test time, and the largest count of test rows."""

    development: Hashes
    test: Hashes
    cutoff: float | None
    test_row_count: int


@dataclass(frozen=True)
class MigratedTest:
    """The draw's `id` and roles, and the number of its test rows that the table lacks."""

    id: str
    assignment: Assignment
    missing_count: int


def list_draws(history: list[Record]) -> list[Record]:
    """Return the first record of each draw. Format 1 kept one for each value of `test`."""
    return [record for record in history if "settings" in record]


def _decode_hashes(history: list[Record]) -> StoredHashes:
    development, test = (
        np.frombuffer(b"".join(base64.b64decode(r.get(side, "")) for r in history), dtype="<u8")
        for side in ("development", "test")
    )
    row_count = max((record.get("held", 0) for record in history), default=0)
    return StoredHashes(development, test, history[0].get("cut"), row_count)


def _group_records(history: list[Record], draw: Record) -> tuple[list[Record], list[list[Record]]]:
    """Return the boundary records of `draw`, and its feature records for each set of columns."""
    draw_records = [record for record in history if record["id"] == draw["id"]]
    by_columns: dict[str, list[Record]] = {}
    for record in draw_records:
        if "measured" in record:
            by_columns.setdefault(hash_json(record["measured"]), []).append(record)
    return [r for r in draw_records if "measured" not in r], list(by_columns.values())


def _hash_columns(dataset: FullDataset, kinds: dict[str, str]) -> Hashes:
    """An absent column counts as empty, so that no row is recognized."""
    columns, arrays = dataset.ingested.columns, []
    for recorded_name, kind in sorted(kinds.items()):
        if not (name := find_column(recorded_name, columns)):
            arrays.append(np.full(dataset.row_count, np.nan))
        elif kind == "number":
            arrays.append(NumberText(columns[name]).read(None, set()).values)
        else:
            codes, values = factorize_column(cast_to_text(columns[name]))
            hashes = hash_texts(normalize_text(values), "") >> np.uint64(12)
            arrays.append(expand_codes(hashes.astype(float), codes, np.nan))
    return hash_rows(np.column_stack(arrays))


def _hash_boundary_columns(dataset: FullDataset, draw: Record) -> Hashes | None:
    if not draw.get("columns"):
        return None
    hashes = _hash_columns(dataset, draw["columns"])
    return hashes if draw["split"] == "grouped" else number_occurrences(hashes)


def has_test_rows(dataset: FullDataset, history: list[Record]) -> bool:
    """Return whether `dataset` has a test row of the last draw in `history`."""
    draw = list_draws(history)[-1]
    boundary_records, feature_records = _group_records(history, draw)
    candidates = [(_hash_boundary_columns(dataset, draw), boundary_records)]
    candidates += [(_hash_columns(dataset, g[0]["measured"]), g) for g in feature_records]
    return any(
        hashes is not None and np.isin(hashes, _decode_hashes(group).test).any()
        for hashes, group in candidates
    )


def _assign_by_hashes(
    columns: list[Hashes], stored: StoredHashes, group_ids: Ints, is_later: Bools, exclude_new: bool
) -> FoldRoles:
    is_test = has_any_hash(columns, stored.test)
    is_development = has_any_hash(columns, stored.development)
    is_new = ~is_test & ~is_development
    joins_test = is_new & (expand_to_groups(group_ids, is_test) | is_later)
    is_excluded = (is_test & is_development) | (is_new & ~joins_test & exclude_new)
    return make_roles(is_test | joins_test, is_excluded | (group_ids < 0))


def _assign_roles(
    metadata: SampleMetadata, identities: list[Hashes], rows: Hashes | None, stored: StoredHashes
) -> FoldRoles:
    is_later = no_rows = np.zeros(len(metadata.strata), dtype=bool)
    if stored.cutoff is not None and metadata.time is not None:
        is_later = metadata.time >= stored.cutoff
    boundaries = []
    if identities and metadata.identity is not None:
        boundaries.append(_assign_by_hashes(identities, stored, metadata.identity, no_rows, False))
    if rows is not None:
        # If a test row or one of its copies is missing, a new row may be that row after an edit.
        exclude_new = not np.isin(stored.test, np.concatenate([rows, *identities])).all()
        is_new = ~np.isin(rows, np.append(stored.development, stored.test))
        exclude_new |= bool(
            is_new.sum() <= stored.test_row_count - np.isin(rows, stored.test).sum()
        )
        group_ids = metadata.duplicate_groups
        boundaries.append(_assign_by_hashes([rows], stored, group_ids, is_later, exclude_new))
    elif stored.cutoff is not None and metadata.time is not None:
        boundaries.append(make_roles(is_later, np.isnan(metadata.time)))
    return combine_boundaries(boundaries)


def _exclude_moved_rows(roles: FoldRoles, rows: Hashes, stored: StoredHashes) -> FoldRoles:
    """Exclude the rows whose features were recorded on the other side of the boundary."""
    if np.isin(stored.test, stored.development).sum() > MAX_SHARED_FRACTION * len(stored.test):
        return roles
    recorded = {SplitRole.TRAIN: stored.development, SplitRole.TEST: stored.test}
    moved = np.zeros(len(roles), dtype=bool)
    for role, other in ((SplitRole.TRAIN, SplitRole.TEST), (SplitRole.TEST, SplitRole.TRAIN)):
        is_new = (roles == role) & ~np.isin(rows, recorded[role])
        moved |= is_new & np.isin(rows, np.setdiff1d(recorded[other], rows[roles == other]))
    return np.where(moved, np.int8(SplitRole.SEALED), roles)


def migrate_draw(dataset: FullDataset, history: list[Record], draw: Record) -> MigratedTest:
    """Apply `draw`, one of `list_draws(history)`, to the rows of `dataset`."""
    metadata, (boundary_records, feature_records) = dataset.metadata, _group_records(history, draw)
    stored, rows = _decode_hashes(boundary_records), _hash_boundary_columns(dataset, draw)
    has_test_identity, missing_count = np.zeros(dataset.row_count, dtype=bool), 0
    if draw["settings"]["split"] == "given":
        roles = make_roles(is_in(dataset.ingested.locations["file"], draw["settings"]["files"]))
    else:
        identities = [
            expand_codes(hash_texts(normalize_identifiers(values), str(index)), codes, NULL_HASH)
            for index, (codes, values) in enumerate(dataset.identity_codes)
            if SPLITTERS[draw["split"]].identity
        ]
        roles = _assign_roles(metadata, identities, rows, stored)
        present = np.concatenate([stored.test[:0], *identities, *([] if rows is None else [rows])])
        missing_count = len(np.setdiff1d(stored.test, present))
        if rows is not None:
            present_count = int(np.isin(rows, stored.test).sum())
            missing_count = max(missing_count, stored.test_row_count - present_count)
        if identities and metadata.identity is not None:
            is_test = has_any_hash(identities, stored.test)
            has_test_identity = expand_to_groups(metadata.identity, is_test)
            has_test_identity &= ~has_any_hash(identities, stored.development)
    if feature_records:
        names = set(dataset.ingested.columns)
        usable = (group for group in feature_records if group[0]["measured"].keys() <= names)
        group = next(usable, feature_records[0])
        features, recorded = _hash_columns(dataset, group[0]["measured"]), _decode_hashes(group)
        roles = _exclude_moved_rows(roles, features, recorded)
        absent = np.setdiff1d(recorded.test, features[roles == SplitRole.TEST])
        missing_count = max(missing_count, len(absent))
    roles = exclude_duplicates(roles, metadata, roles == SplitRole.TEST)
    test_id = hash_json([draw["settings"], draw.get("test"), draw.get("cut")])
    return MigratedTest(test_id, Assignment(roles, has_test_identity), missing_count)
