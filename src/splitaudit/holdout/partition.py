"""Draw the test set, and recognize its rows in a later version of the table.

A row's role is TRAIN (development), TEST, or SEALED (excluded from both).
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitaudit.core.arrays import Bools, Floats, Hashes, Ints, has_shared_group
from splitaudit.core.duplicates import mix_bits
from splitaudit.core.features import SampleMetadata
from splitaudit.holdout.row_hashes import (
    NULL_HASH,
    PART_COUNT,
    RowHashes,
    number_occurrences,
    round_like_spreadsheet,
)
from splitaudit.model_selection.base import FoldRoles, SplitPlan, SplitRole
from splitaudit.model_selection.splitters import SPLITTERS, assign_folds

# The stored layout of one held-out row.
ENTRY_DTYPE = np.dtype(
    [
        ("row_hash", "<u8"),
        ("feature_hash", "<u8"),
        ("location", "<u8"),
        ("partial_hashes", "<u4", PART_COUNT),
        ("role", "i1"),
    ]
)
Entries = NDArray[Any]


def _make_empty_hashes() -> Hashes:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class RowIndex:
    """The rows that the records know. It is stored as `ledger`, under these field names.

    Attributes:
        held: The rows outside development, and the development rows that equal a test row in
            every cell: an edit to one of two equal rows cannot be attributed to either.
        development: The feature hashes of the development rows.
        sealed_identities: The identities of the test set.
        open_identities: The identities of the development set.
    """

    held: Entries = field(default_factory=lambda: np.empty(0, ENTRY_DTYPE))
    development: Hashes = field(default_factory=_make_empty_hashes)
    sealed_identities: Hashes = field(default_factory=_make_empty_hashes)
    open_identities: Hashes = field(default_factory=_make_empty_hashes)

    def subtract(self, other: RowIndex) -> RowIndex:
        """Return the rows and identities that `other` does not have."""
        identities = np.append(other.sealed_identities, other.open_identities)
        return RowIndex(
            self.held[~np.isin(self.held["row_hash"], other.held["row_hash"])],
            self.development[~np.isin(self.development, other.development)],
            np.setdiff1d(self.sealed_identities, identities),
            np.setdiff1d(self.open_identities, identities),
        )


@dataclass(frozen=True)
class Assignment:
    """Each row's role, and whether it has a test identity, which a time boundary can override."""

    roles: FoldRoles
    has_test_identity: Bools


@dataclass(frozen=True)
class Reconciliation:
    """The result of matching a table with a `RowIndex`.

    Attributes:
        assignment: The roles that apply if the changes are accepted.
        altered_rows: The indices of test rows whose cells have changed.
        missing_entries: The entries of the index that match no row.
        kept_count: The number of test rows that stay in the test set.
        unchanged_count: The number of test rows that are unchanged.
        moved_count: The number of development rows that an edit moved across the boundary.
    """

    assignment: Assignment
    altered_rows: Ints
    missing_entries: Entries
    kept_count: int
    unchanged_count: int
    moved_count: int


def has_any_hash(columns: list[Hashes], hashes: Hashes) -> Bools:
    """Return which rows have one of `hashes` in any of `columns`."""
    return np.asarray(np.any([np.isin(column, hashes) for column in columns], axis=0))


def expand_to_groups(group_ids: Ints, mask: Bools) -> Bools:
    """Return which rows share their group with a row in `mask`."""
    return has_shared_group(group_ids, np.arange(len(group_ids)), np.flatnonzero(mask))


def make_roles(is_test: Bools, is_excluded: Bools | bool = False) -> FoldRoles:
    roles = np.where(is_test, SplitRole.TEST, SplitRole.TRAIN)
    return np.where(is_excluded, SplitRole.SEALED, roles).astype(np.int8)


def combine_boundaries(boundaries: list[FoldRoles]) -> FoldRoles:
    """Exclude the rows on which the one or two `boundaries` disagree."""
    return np.where(boundaries[0] == boundaries[-1], boundaries[0], np.int8(SplitRole.SEALED))


def _collect_hashes(columns: list[Hashes], mask: Bools) -> Hashes:
    hashes = np.unique(np.concatenate([_make_empty_hashes(), *(c[mask] for c in columns)]))
    return np.asarray(hashes[hashes != NULL_HASH])


def _assign_by_time(time: Floats, cutoff: float) -> FoldRoles:
    is_later = round_like_spreadsheet(time) >= round_like_spreadsheet(np.array([cutoff]))
    return make_roles(is_later, np.isnan(time))


def exclude_duplicates(roles: FoldRoles, metadata: SampleMetadata, candidates: Bools) -> FoldRoles:
    """Exclude the `candidates` whose duplicate group has both test and development rows."""
    in_test, in_development = (
        expand_to_groups(metadata.duplicate_groups, roles == role)
        for role in (SplitRole.TEST, SplitRole.TRAIN)
    )
    return np.where(in_test & in_development & candidates, np.int8(SplitRole.SEALED), roles)


def draw_test_set(
    metadata: SampleMetadata, hashes: RowHashes, plan: SplitPlan
) -> tuple[Assignment, float | None]:
    """Return the initial assignment and, for a split by time, the earliest test time."""
    cutoff, has_test_identity = None, np.zeros(len(metadata.strata), dtype=bool)
    if hashes.in_test_file is not None:
        boundaries = [make_roles(hashes.in_test_file)]
    else:
        is_test, boundaries = assign_folds(metadata, plan)[0] == SplitRole.VALIDATION, []
        if hashes.identities and metadata.identity is not None:
            has_test_identity = expand_to_groups(metadata.units, is_test)
            boundaries.append(make_roles(has_test_identity, metadata.identity < 0))
        if SPLITTERS[plan.kind].time and metadata.time is not None:
            cutoff = float(metadata.time[is_test].min())
            boundaries.append(_assign_by_time(metadata.time, cutoff))
        if not boundaries:
            boundaries = [make_roles(expand_to_groups(metadata.duplicate_groups, is_test))]
    roles = combine_boundaries(boundaries)
    roles = exclude_duplicates(roles, metadata, roles == SplitRole.TEST)
    return Assignment(roles, has_test_identity), cutoff


def build_index(hashes: RowHashes, assignment: Assignment) -> RowIndex:
    full_row, features, roles = hashes.full_row, hashes.features, assignment.roles
    equals_test_row = np.isin(full_row, full_row[roles == SplitRole.TEST])
    rows = np.flatnonzero((roles != SplitRole.TRAIN) | equals_test_row)
    held = np.empty(len(rows), ENTRY_DTYPE)
    held["row_hash"], held["feature_hash"] = number_occurrences(full_row)[rows], features[rows]
    held["location"], held["role"] = hashes.locations[rows], roles[rows]
    held["partial_hashes"] = hashes.hash_without_each_part(rows)
    test_identities = _collect_hashes(hashes.identities, assignment.has_test_identity)
    other_identities = _collect_hashes(hashes.identities, ~assignment.has_test_identity)
    return RowIndex(
        held,
        number_occurrences(features[roles == SplitRole.TRAIN]),
        test_identities,
        np.setdiff1d(other_identities, test_identities),
    )


def _match_hashes(left: Hashes, right: Hashes) -> tuple[Ints, Ints]:
    """Return the indices of the hashes in both `left` and `right`, each of which is unique."""
    _, in_left, in_right = np.intersect1d(left, right, assume_unique=True, return_indices=True)
    return in_left, in_right


def _find_edited_rows(entries: Entries, hashes: RowHashes, candidates: Ints) -> Ints:
    """Return the row among `candidates` that each of `entries` has become, or -1.

    The strongest evidence is tried first: the same location and all parts but one, then all
    parts but one, then the location alone.
    """
    matches, is_free = np.full(len(entries), -1), np.ones(len(candidates), dtype=bool)
    if not len(entries):
        return matches
    new_partial = hashes.hash_without_each_part(candidates)
    partial = list(zip(entries["partial_hashes"].T, new_partial.T, strict=True))
    old_location, new_location = entries["location"], hashes.locations[candidates]
    for old, new in [
        *((a ^ mix_bits(old_location), b ^ mix_bits(new_location)) for a, b in partial),
        *partial,
        (old_location, new_location),
    ]:
        unmatched, free = np.flatnonzero(matches < 0), np.flatnonzero(is_free)
        in_old, in_new = _match_hashes(
            number_occurrences(mix_bits(old[unmatched].astype(np.uint64))),
            number_occurrences(mix_bits(new[free].astype(np.uint64))),
        )
        matches[unmatched[in_old]], is_free[free[in_new]] = candidates[free[in_new]], False
    return matches


def _was_in_development(features: Hashes, index: RowIndex, *masks: Bools) -> Bools:
    """Match the rows in `masks` with the index. Among copies, earlier masks match first."""
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    result = np.zeros(len(features), dtype=bool)
    result[rows] = np.isin(number_occurrences(features[rows]), index.development)
    return result


def _assign_by_identity(
    group_ids: Ints, columns: list[Hashes], index: RowIndex, was_test: Bools
) -> Assignment:
    """A new identity joins the test set if it is linked to a test identity, or respells one."""
    is_test = has_any_hash(columns, index.sealed_identities)
    is_development = has_any_hash(columns, index.open_identities)
    is_test |= ~is_development & expand_to_groups(group_ids, is_test | (was_test & ~is_development))
    roles = make_roles(is_test, (is_test & is_development) | (group_ids < 0))
    return Assignment(roles, is_test & ~is_development)


def reconcile_rows(
    metadata: SampleMetadata,
    hashes: RowHashes,
    index: RowIndex,
    cutoff: float | None,
    ordered: bool,
) -> Reconciliation:
    """Give the rows in `index` their recorded role, and assign the others by the boundary.

    `cutoff` is the earliest test time. If `ordered`, time is the row order.
    """
    held, features, rows = index.held, hashes.features, np.arange(len(metadata.strata))
    recorded = np.full(len(rows), SplitRole.TRAIN, dtype=np.int8)
    entries, known_rows = _match_hashes(held["row_hash"], number_occurrences(hashes.full_row))
    recorded[known_rows] = held["role"][entries]
    is_known = np.isin(rows, known_rows)
    unmatched = np.delete(held, entries)
    unmatched = unmatched[unmatched["role"] != SplitRole.SEALED]
    was_development = _was_in_development(features, index, recorded == SplitRole.TRAIN)
    edited = _find_edited_rows(unmatched, hashes, np.flatnonzero(~is_known & ~was_development))
    altered_rows = edited[edited >= 0]
    recorded[altered_rows] = unmatched["role"][edited >= 0]
    was_test = recorded == SplitRole.TEST

    boundaries, has_test_identity = [], np.zeros(len(rows), dtype=bool)
    if hashes.in_test_file is not None:
        boundaries.append(make_roles(hashes.in_test_file))
    if hashes.identities and metadata.identity is not None:
        by_identity = _assign_by_identity(metadata.identity, hashes.identities, index, was_test)
        boundaries.append(by_identity.roles)
        has_test_identity = by_identity.has_test_identity
    if ordered:
        start = max(rows[was_development].max(initial=-1), rows[was_test].min(initial=len(rows)))
        boundaries.append(make_roles(was_test | ((rows > start) & ~was_development)))
    elif cutoff is not None and metadata.time is not None:
        boundaries.append(_assign_by_time(metadata.time, cutoff))
    if not boundaries:
        is_duplicate = expand_to_groups(metadata.duplicate_groups, was_test)
        boundaries = [make_roles(was_test | (is_duplicate & ~was_development))]
    roles = np.where(is_known, recorded, combine_boundaries(boundaries))

    # A row that was in development, or has a duplicate there, cannot join the test set.
    is_new_test = (roles == SplitRole.TEST) & ~was_test
    moved = is_new_test & _was_in_development(
        features, index, roles == SplitRole.TRAIN, is_new_test
    )
    roles[moved] = SplitRole.SEALED
    roles = exclude_duplicates(roles, metadata, (roles == SplitRole.TEST) & ~is_known)
    return Reconciliation(
        Assignment(roles, has_test_identity),
        altered_rows=np.sort(altered_rows),
        missing_entries=unmatched[edited < 0],
        kept_count=int((was_test & (roles == SplitRole.TEST)).sum()),
        unchanged_count=int((was_test & is_known).sum()),
        moved_count=int(moved.sum()),
    )
