"""Turn a confirmed candidate into a `Partition` of the whole table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from splitaudit.config.dataset import Identity, Time
from splitaudit.core.arrays import Floats, Ints, is_row_counter
from splitaudit.core.features import Features
from splitaudit.core.markdown import format_markdown, format_name, format_names
from splitaudit.core.spatial_blocks import assign_grid_cells, encode_grid_cells
from splitaudit.core.text import Column, factorize_column
from splitaudit.detection.applicability import Applicability, Holdout
from splitaudit.detection.partitions import Candidate, Partition
from splitaudit.detection.thresholds import BLOCK_COUNT
from splitaudit.io.cells import cast_to_text
from splitaudit.io.column_profiles import ColumnProfile
from splitaudit.io.dates import infer_time_options
from splitaudit.io.identities import derive_pairs, derive_similar_texts
from splitaudit.io.names import read_identities
from splitaudit.io.numbers import NumberText
from splitaudit.io.times import assemble_times, read_times


def _parse_identity(key: Any) -> Identity:
    return Identity.model_validate(key if isinstance(key, dict) else {"column": key})


def _name_groups(identity: Identity, is_named: bool) -> Markup:
    """Return the plural noun phrase for the groups of `identity`."""
    names = Markup(" and ").join(map(format_name, identity.columns))
    if identity.column:
        return format_markdown(t"values of {'a part of ' * bool(identity.pattern)}{names}")
    if identity.pair:
        return format_markdown(t"pairs of {names}")
    if identity.grid:
        return format_markdown(t"{'areas' if is_named else 'blocks'} of {names}")
    if identity.similar_text:
        return format_markdown(t"distinct texts in {names}")
    if identity.adjacent_rows:
        return Markup("blocks of adjacent rows")
    return Markup("sets of near-duplicates" if identity.near_copies else "clusters of similar rows")


def _describe(candidate: Candidate, identities: list[Identity]) -> Markup:
    if candidate.kind == "time":
        noun = "dates in" if candidate.is_named else "values of"
        columns = Time.model_validate(candidate.config["time"]).columns
        return format_markdown(t"later {noun} {format_names(columns)}")
    if identities[0].cluster_level:
        return Markup("rows unlike any training row")
    if identities[0].near_copies:
        return Markup("rows without a near-duplicate in training")
    nouns = (_name_groups(identity, candidate.is_named) for identity in identities)
    return Markup(" and ").join(format_markdown(t"new {noun}") for noun in nouns)


@dataclass(frozen=True)
class PartitionBuilder:
    """Derives keys as declaring the config would.

    Attributes:
        features: The features of every row.
        columns: The recorded columns.
        holdout: The user's split, if there are test rows.
        similar_rows: The groups of the identities without a column, by their config as text.
        threads: The number of threads for a search of nearest neighbors.
    """

    features: Features
    columns: Mapping[str, Column]
    holdout: Holdout | None
    similar_rows: Mapping[str, Ints]
    threads: int

    def _read_numbers(self, name: str) -> Floats:
        if pa.types.is_floating((column := self.columns[name]).type):
            return np.asarray(column, dtype=np.float64)
        return NumberText(cast_to_text(column)).read(None, set()).values

    def _derive_times(self, time: Time) -> Floats:
        if time.parts:
            return assemble_times([self._read_numbers(name) for name in time.parts]).values
        profile = ColumnProfile("", self.columns[time.columns[0]])
        return read_times(profile.text).values if profile.is_text else np.asarray(profile.numbers)

    def _derive_groups(self, identity: Identity, candidate: Candidate) -> Ints:
        columns = [self.columns[name] for name in identity.columns]
        if identity.column:
            return read_identities(columns[0], identity.pattern)[0].codes
        if identity.size:
            first, second = map(self._read_numbers, identity.grid)
            return encode_grid_cells(assign_grid_cells(first, second, identity.size))
        if identity.adjacent_rows:
            return np.arange(len(self.features.values)) // identity.adjacent_rows
        if not columns:
            return self.similar_rows[str(candidate.config)]
        derived = derive_pairs(*columns) if identity.pair else derive_similar_texts(*columns)
        return factorize_column(derived)[0]

    def _assess_times(self, candidate: Candidate, times: Floats) -> Applicability:
        if self.holdout is None:
            return Applicability()
        applicability = self.holdout.assess_times(times)
        # A row number goes on counting in the test file, however that file was drawn.
        if applicability.applies and not candidate.is_named and is_row_counter(times):
            blocks = np.argsort(np.argsort(times)) * BLOCK_COUNT // len(times)
            return self.holdout.assess_positions(self.features, blocks, self.threads)
        return applicability

    def _assess_groups(
        self, candidate: Candidate, identity: Identity, groups: Ints
    ) -> Applicability:
        if self.holdout is None:
            return Applicability()
        if identity.adjacent_rows:
            return self.holdout.assess_positions(self.features, groups, self.threads)
        return self.holdout.assess_groups(groups, _name_groups(identity, candidate.is_named))

    def build(self, candidate: Candidate, effect: float) -> Partition:
        """Return `candidate` with the keys of every row, its words and the test rows' verdict."""
        identities, config = [], candidate.config
        if candidate.kind == "time":
            if name := config["time"].get("column"):
                config = {"time": config["time"] | infer_time_options(self.columns[name])}
            keys = [self._derive_times(Time.model_validate(candidate.config["time"]))]
            verdicts = [self._assess_times(candidate, keys[0])]
        else:
            declared = candidate.config["identity"]
            identities = list(
                map(_parse_identity, declared if isinstance(declared, list) else [declared])
            )
            groups = [self._derive_groups(identity, candidate) for identity in identities]
            keys = [np.where(codes < 0, np.nan, codes) for codes in groups]
            verdicts = [
                self._assess_groups(candidate, *pair)
                for pair in zip(identities, groups, strict=True)
            ]
        outcomes = {verdict.applies for verdict in verdicts}
        return Partition(
            candidate.kind,
            candidate.columns,
            config,
            tuple(keys),
            _describe(candidate, identities),
            effect,
            False if False in outcomes else None if None in outcomes else True,
            Markup(", and ").join(verdict.reason for verdict in verdicts if verdict.reason),
            candidate.keeps_columns,
        )
