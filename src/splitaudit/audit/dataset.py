"""A table ready to be split and scored, built from its ingested and repaired columns."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.audit.scoring_columns import read_sample_weights
from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.relations import relate_rows
from splitaudit.core.target import Target, get_minority_class, make_class_target
from splitaudit.core.text import factorize_column
from splitaudit.io.cells import is_in
from splitaudit.io.feature_matrix import get_imputed_values, make_features
from splitaudit.io.ingest import IngestedTable
from splitaudit.io.repair import undo_unit_conversion
from splitaudit.io.repair_table import RepairedTable
from splitaudit.model_selection.base import FoldRoles, SplitRole
from splitaudit.models.model_frame import ModelFrame


@dataclass(frozen=True)
class Table:
    """The repaired rows as arrays. Classes are numbered in the order of their first rows."""

    features: Features
    target: Target
    identities: list[Ints]
    time: Floats | None

    def mask_rows(self, is_kept: Bools) -> Table:
        """Return this with every other row's features, label and time made missing."""
        if is_kept.all():
            return self
        values, target = np.where(is_kept[:, None], self.features.values, np.nan), self.target
        if target.classes:
            codes, kept = factorize_column(pa.array(target.strata, mask=~(is_kept & target.known)))
            target = make_class_target(codes, [target.classes[code] for code in kept.to_pylist()])
        else:
            target = Target(np.where(is_kept, target.values, np.nan))
        if (weights := self.target.weights) is not None:
            target = replace(target, weights=np.where(is_kept, weights, 0.0))
        time = None if self.time is None else np.where(is_kept, self.time, np.nan)
        return Table(replace(self.features, values=values), target, self.identities, time)

    def relate_rows(self, rows: Ints | None = None) -> SampleMetadata:
        """Find the duplicates and merge the identities, among `rows` or all rows."""
        return relate_rows(
            self.features.values, self.target.strata, self.identities, self.time, rows
        )


def make_table(ingested: IngestedTable, repaired: RepairedTable, config: DatasetConfig) -> Table:
    """Convert the repaired columns to arrays. The result includes any locked test rows."""
    label = repaired.columns[config.label]
    if ingested.numeric_label:
        target = Target(label.to_numpy())
    else:
        codes, classes = factorize_column(label)
        target = make_class_target(codes, classes.to_pylist())
    return Table(
        make_features(repaired.columns, config.features),
        replace(target, weights=read_sample_weights(ingested, config, target.known)),
        [factorize_column(column)[0] for column in repaired.identities],
        ingested.locations["time"].to_numpy() if config.time else None,
    )


@dataclass(frozen=True, eq=False)
class Dataset:
    """The development rows of a table. Every array has an entry for each row of the table.

    Attributes:
        config: Its keys, with list columns expanded.
        ingested, repaired: The columns as recorded, and as repaired.
        features: The numeric matrix that 1-NN and the checks read.
        sides: TRAIN for a development row. Other rows are missing in `features` and `target`.
        frame: The user's own features and labels, if their model is to get those.
        key: Identifies these rows and features in a `Memo`.
    """

    name: str
    config: DatasetConfig
    ingested: IngestedTable
    repaired: RepairedTable
    features: Features
    target: Target
    metadata: SampleMetadata
    sides: FoldRoles
    frame: ModelFrame | None = None
    key: object = field(default_factory=object)

    @property
    def is_development(self) -> Bools:
        return np.asarray(self.sides == SplitRole.TRAIN)

    def mark_files(self, file_names: Collection[str]) -> Bools:
        """Mark the rows that come from the files with these names."""
        return is_in(self.ingested.locations["file"], list(file_names))

    def undo_unit_conversions(self, features: Features) -> Features | None:
        """Return `features` as they were recorded, or None if no unit was converted."""
        log = self.repaired.repairs
        log = log.filter(pc.equal(log["kind"], "unit"))
        if not len(log):
            return None
        codes, names = factorize_column(log["column"])
        values, is_changed = features.values.copy(), False
        for code, name in enumerate(names.to_pylist()):
            rows, index = log["row"].to_numpy()[codes == code], features.names.index(name)
            recorded = self.ingested.columns[name].to_numpy()
            values[:, index] = undo_unit_conversion(values[:, index], recorded, rows)
            is_changed |= not np.isnan(values[rows, index]).all()
        return replace(features, values=values) if is_changed else None

    @cached_property
    def unconverted_features(self) -> Features | None:
        return self.undo_unit_conversions(self.features)


def make_dataset(
    name: str,
    config: DatasetConfig,
    ingested: IngestedTable,
    repaired: RepairedTable,
    table: Table,
    sides: FoldRoles,
    metadata: SampleMetadata,
    frame: ModelFrame | None = None,
) -> Dataset:
    """Return the dataset, with the rows of `table` that are not for development masked."""
    frame = frame and frame.with_merged_values(table.features, get_imputed_values(config.features))
    table = table.mask_rows(np.asarray(sides == SplitRole.TRAIN))
    target = table.target
    if config.default_positive and len(target.classes) == 2:
        target = replace(target, positive=get_minority_class(target.strata, list(target.classes)))
    target = target.with_positive(config.positive)
    metadata = replace(metadata, strata=target.strata, time=table.time)
    withheld = [column for column, feature in config.features.items() if feature.withheld]
    frame = frame and frame.with_constant_columns(withheld)
    return Dataset(name, config, ingested, repaired, table.features, target, metadata, sides, frame)
