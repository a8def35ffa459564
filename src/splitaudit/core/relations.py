"""Build `SampleMetadata`: the groups of duplicates, and the declared identities merged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.duplicates import are_coincidental, find_duplicate_groups, merge_groups
from splitaudit.core.features import SampleMetadata
from splitaudit.errors import SplitError

# Identities that link this share of the rows into one group leave nothing to split.
MAX_LINKED_SHARE = 0.9


def _get_largest_share(group_ids: Ints) -> float:
    known_ids = group_ids[group_ids >= 0]
    return float(np.bincount(known_ids, minlength=1).max() / max(len(known_ids), 1))


def add_identities(metadata: SampleMetadata, identities: Sequence[Ints]) -> SampleMetadata:
    """Return `metadata` with more identities, each given as a group id for every row or -1.

    Rows that share any identity form one group. Two identities that would link nearly all rows
    are `crossed` instead; more than two raise `SplitError`.
    """
    columns = [*metadata.identities, *identities]
    if not columns:
        return metadata
    merged = merge_groups(columns)
    if len(columns) == 1:
        return replace(metadata, identity=merged)
    if (share := _get_largest_share(merged)) < MAX_LINKED_SHARE:
        return replace(metadata, identity=merged, identity_columns=tuple(columns))
    if len(columns) > 2:
        raise SplitError(
            f"The {len(columns)} identities link {share:.0%} of the rows into one group. Blank a "
            "linking value that is only a placeholder, or declare at most two `identity` columns."
        )
    coarser = min(columns, key=lambda group_ids: len(np.unique(group_ids)))
    return replace(
        metadata, identity=merge_groups([coarser]), identity_columns=tuple(columns), crossed=True
    )


def relate_rows(
    values: Floats,
    strata: Ints,
    identities: Sequence[Ints],
    time: Floats | None,
    rows: Ints | None = None,
) -> SampleMetadata:
    """Find the duplicates in the feature matrix `values`, and merge the `identities`.

    Rows outside `rows` are related to nothing, so that they cannot shape the groups.
    """
    row_count = len(values)
    rows = np.arange(row_count) if rows is None else rows
    if len(rows) < row_count:
        values = values[rows]
        is_included = np.bincount(rows, minlength=row_count) > 0
        identities = [np.where(is_included, group_ids, -1) for group_ids in identities]
    duplicates, group_ids = np.arange(row_count), find_duplicate_groups(values)
    duplicates[rows] = rows[group_ids]
    metadata = SampleMetadata(strata, duplicates, are_coincidental(values, group_ids), time=time)
    return add_identities(metadata, identities)
