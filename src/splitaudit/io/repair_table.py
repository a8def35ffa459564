"""Convert units, blank missing codes and merge spellings, and log every changed cell."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.config.dataset import DatasetConfig, Feature
from splitaudit.core.text import Column, encode_dictionary, factorize_column
from splitaudit.io.cells import cast_to_text, decode_codes, is_blank, make_float_column
from splitaudit.io.feature_matrix import make_features
from splitaudit.io.identities import derive_identity
from splitaudit.io.ingest import IngestedTable, expand_list_features
from splitaudit.io.labels import check_classes, check_numeric_label
from splitaudit.io.names import read_identities, read_names
from splitaudit.io.numbers import Numbers
from splitaudit.io.repair import CellRepair, get_spelling_repair, repair_category, repair_numbers

__all__ = ["RepairedTable", "make_features", "repair_table"]

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
REPAIRS_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "column": CODED_TEXT,
        "before": pa.string(),
        "after": pa.string(),
        "reason": CODED_TEXT,
        "kind": CODED_TEXT,
    }
)


@dataclass(frozen=True)
class RepairedTable:
    """The columns that the audit uses. Numbers are floats, and text is dictionary-encoded.

    Attributes:
        columns: The features and the label.
        identities: The group of each row, for each entry of the config's `identity`.
        repairs: One row for each changed cell, with the columns of `REPAIRS_SCHEMA`.
    """

    columns: Mapping[str, Column]
    identities: list[Column]
    repairs: pa.Table


def _log_changes(
    name: str, before: Column, after: Column, changes: list[CellRepair]
) -> list[pa.Table]:
    def repeat_text(text: str, change: CellRepair) -> Column:
        return decode_codes(np.zeros(len(change.rows), dtype=np.int32), [text])

    return [
        pa.table(
            [
                change.rows,
                repeat_text(name, change),
                cast_to_text(before.take(change.rows)),
                cast_to_text(after.take(change.rows)),
                repeat_text(change.reason, change),
                repeat_text(change.kind, change),
            ],
            schema=REPAIRS_SCHEMA,
        )
        for change in changes
        if len(change.rows)
    ]


def _encode_text(column: Column) -> Column:
    return pa.chunked_array([encode_dictionary(column)])


def _repair_feature(
    ingested: IngestedTable, name: str, feature: Feature
) -> tuple[Column, list[pa.Table]]:
    before = ingested.columns[name]
    if feature.kind == "category":
        levels, changes = repair_category(before, name, feature)
        after = _encode_text(levels.to_column())
        return after, _log_changes(name, before, after, changes)
    numbers = Numbers(before.to_numpy(), None, [])
    if name in ingested.notes:
        codes, words = factorize_column(ingested.notes[name])
        numbers = Numbers(numbers.values, codes, words.to_pylist())
        before = pc.coalesce(cast_to_text(before), ingested.notes[name])
    units = ingested.columns[feature.unit_column] if feature.unit_column else None
    result = repair_numbers(numbers, feature, units)
    after = make_float_column(result.values) if result.changes else ingested.columns[name]
    return after, _log_changes(name, before, after, result.changes)


def _repair_label(ingested: IngestedTable, config: DatasetConfig) -> tuple[Column, list[pa.Table]]:
    before, file_name = ingested.columns[config.label], ingested.locations["file"][0].as_py()
    if ingested.numeric_label:
        check_numeric_label(before.to_numpy(), config.label, file_name)
        return before, []
    key = "the dataset's `label_case`"
    labels = read_names(before, config.label, config.label_case, key, lower=bool(config.test))
    check_classes(labels, config.label, file_name, is_declared=bool(config.task))
    after = _encode_text(labels.to_column())
    return after, _log_changes(config.label, before, after, [get_spelling_repair(labels)])


def _repair_identity(
    before: Column, name: str, pattern: str | None
) -> tuple[Column, list[pa.Table]]:
    groups = read_identities(before, pattern)[0]
    blanked = np.flatnonzero((groups.codes < 0) & ~is_blank(before))
    changes = [get_spelling_repair(groups), CellRepair(blanked, "missing", "missing code")]
    after = groups.to_column()
    return after, _log_changes(name, before, after, changes)


def repair_table(ingested: IngestedTable, config: DatasetConfig, threads: int = 1) -> RepairedTable:
    """Apply the repairs that `config` declares to the features, label and identities.

    Args:
        ingested: The result of `ingest_table` for `config`.
        config: The dataset.
        threads: The number of threads that search for near-duplicates, if an identity needs them.

    Raises:
        DataError: The label cannot be predicted, or a column's spellings are ambiguous.
    """
    config = expand_list_features(config, ingested.lists)
    columns, identities, log = {}, [], [REPAIRS_SCHEMA.empty_table()]
    for name, feature in config.features.items():
        columns[name], entries = _repair_feature(ingested, name, feature)
        log += entries
    columns[config.label], entries = _repair_label(ingested, config)
    log += entries
    for identity in config.identity:
        if name := identity.column or "":
            groups, entries = _repair_identity(ingested.columns[name], name, identity.pattern)
            log += entries
        else:
            groups = derive_identity(identity, ingested, columns, config, threads)
        identities.append(_encode_text(groups))
    return RepairedTable(columns, identities, pa.concat_tables(log).unify_dictionaries())
