"""Read the columns that only affect scoring: `sample_weight` and `by`."""

from collections.abc import Sequence

import numpy as np

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import DataError
from splitaudit.io.ingest import IngestedTable
from splitaudit.io.names import read_identities
from splitaudit.io.numbers import NumberText

# Without `by`, an identity is broken down if it has few groups, and they are large enough to score.
MAX_DEFAULT_GROUP_COUNT, MIN_MEAN_GROUP_SIZE = 20, 10


def read_sample_weights(
    ingested: IngestedTable, config: DatasetConfig, is_labelled: Bools
) -> Floats | None:
    """Return each row's weight, and 0 for a row without a label; None if none are declared."""
    if not (name := config.sample_weight):
        return None
    numbers = NumberText(ingested.get_column(name, "sample_weight")).read(config.decimal, set())
    weights = np.where(is_labelled, numbers.values, 0.0)
    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    for has_problem in numbers.problems.values():
        is_invalid |= has_problem & is_labelled
    if is_invalid.any():
        locations = ingested.locate_rows(np.flatnonzero(is_invalid)[:3].tolist()).values()
        raise DataError(
            f"`sample_weight`: `{name}` is missing, negative or not a clear number in "
            f"{is_invalid.sum():,} labelled row(s), such as {', '.join(locations)}. Give each a "
            "weight of 0 or more, and set `decimal` if the decimal mark is ambiguous."
        )
    if not weights.any():
        raise DataError(f"`sample_weight`: `{name}` is 0 in every labelled row. Correct it.")
    return weights


def read_groups(
    ingested: IngestedTable, identities: Sequence[Column], config: DatasetConfig, is_scored: Bools
) -> tuple[str, Ints, list[str]] | None:
    """Return the name of the column to break scores down by, its codes and its group names.

    That is `by`, or else the first of the repaired `identities` with few groups in `is_scored`.
    """
    if config.by:
        groups, _ = read_identities(ingested.get_column(config.by, "by"))
        return config.by, groups.codes, groups.values.to_pylist()
    for identity, column in zip(config.identity, identities, strict=True):
        if identity.column:
            codes, names = factorize_column(column)
            sizes = np.bincount(codes[is_scored & (codes >= 0)])
            count = np.count_nonzero(sizes)
            if 1 < count <= min(MAX_DEFAULT_GROUP_COUNT, sizes.sum() / MIN_MEAN_GROUP_SIZE):
                return identity.column, codes, names.to_pylist()
    return None
