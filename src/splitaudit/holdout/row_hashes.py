"""Hashes that identify rows and identities. Records store them, so they must never change."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from splitaudit.config.files import resolve_data_files
from splitaudit.core.arrays import Bools, Floats, Hashes, Ints, get_first_occurrence
from splitaudit.core.duplicates import hash_rows, mix_bits
from splitaudit.core.text import Column, factorize_column
from splitaudit.holdout.table import FullDataset
from splitaudit.io.cells import (
    MISSING,
    cast_to_text,
    expand_codes,
    fold_case,
    is_in,
    match_pattern,
    normalize_text,
)
from splitaudit.io.names import normalize_identifiers
from splitaudit.io.numbers import NumberText
from splitaudit.io.sheet import normalize_column_name
from splitaudit.model_selection.splitters import SPLITTERS

NULL_HASH = np.uint64(0)
# The significant digits that a spreadsheet keeps of a number.
SPREADSHEET_DIGITS = 15
# A row's cells are hashed in this many parts. The row is still recognized if one part changes.
PART_COUNT = 8
LINE_BITS = np.uint64(32)
NUMERAL = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]{1,2})?$"


@dataclass(frozen=True)
class HashSpec:
    """Which cells identify a row. It is stored as `naming`, under these field names.

    Attributes:
        split: The kind of split that drew the test set.
        ordered: Whether time is the row order.
        columns: Every column that has been a feature.
        labels: Every column that has been the label.
        apart: The hashes that distinct identities, such as 001 and 1, shared at the draw.
    """

    split: str
    ordered: bool
    columns: list[str]
    labels: list[str]
    apart: list[int]


def mix_irreversibly(sums: Hashes) -> Hashes:
    """`mix_bits` is invertible, so the difference of two mixed sums would reveal a cell."""
    return mix_bits(sums) + mix_bits(~sums)


@dataclass(frozen=True)
class RowHashes:
    """Hashes that identify each row of a table, independently of its position.

    Attributes:
        parts: Sums of cell hashes, `PART_COUNT` × rows: the boundary, the label, then features.
        locations: The hashed file name and the line number of each row.
        identities: The hashes of each identity column, if the boundary uses identities.
        in_test_file: Which rows are in the test files, if the test set is defined by files.
    """

    parts: Hashes
    locations: Hashes
    identities: list[Hashes]
    in_test_file: Bools | None = None

    @property
    def full_row(self) -> Hashes:
        return mix_irreversibly(self.parts.sum(axis=0, dtype=np.uint64))

    @property
    def features(self) -> Hashes:
        return mix_irreversibly(self.parts[2:].sum(axis=0, dtype=np.uint64))

    def hash_without_each_part(self, rows: Ints) -> NDArray[np.uint32]:
        """Return `rows` × `PART_COUNT` hashes, each of which leaves out one part of the row."""
        parts = self.parts[:, rows]
        return mix_irreversibly(parts.sum(axis=0, dtype=np.uint64) - parts).T.astype(np.uint32)


def round_like_spreadsheet(values: Floats) -> Floats:
    """Round `values` as `%.15g` does. Only the ambiguous ones are formatted as text."""
    unchanged = ~np.isfinite(values) | (values == 0)
    finite = np.where(unchanged, 1.0, values)
    decimals = SPREADSHEET_DIGITS - 1 - np.floor(np.log10(np.abs(finite)))
    # Powers of ten are exact up to 1e22, so the product is ambiguous only when it ends in .5.
    power = 10.0 ** decimals.clip(0, 22)
    scaled = finite * power
    rounded, magnitude = np.rint(scaled), np.abs(scaled)
    ambiguous = np.abs(scaled - rounded) == 0.5
    ambiguous |= (magnitude < 10 ** (SPREADSHEET_DIGITS - 1)) | (
        magnitude >= 10**SPREADSHEET_DIGITS
    )
    result = np.where(unchanged, values, rounded / power)
    result[ambiguous] = [float(f"{v:.{SPREADSHEET_DIGITS}g}") for v in values[ambiguous].tolist()]
    return result


def number_occurrences(hashes: Hashes) -> Hashes:
    """Make equal `hashes` distinct by occurrence number, so that a deleted copy is detected."""
    order = np.argsort(hashes, kind="stable")
    occurrence = np.empty(len(order), dtype=np.uint64)
    occurrence[order] = np.arange(len(order)) - get_first_occurrence(hashes[order])
    return mix_bits(hashes + occurrence)


def hash_texts(values: Column, salt: str) -> Hashes:
    digests = (
        hashlib.sha256(f"{salt}:{text}".encode()).digest()[:8] for text in values.to_pylist()
    )
    return np.frombuffer(b"".join(digests), dtype="<u8")


def hash_file_name(name: str) -> int:
    """A file can be named after a person, so records store its name as a hash."""
    return int(hash_texts(pa.array([name]), "file")[0] >> LINE_BITS)


def find_column(name: str, column_names: Collection[str]) -> str | None:
    """Return `name`, or the only one of `column_names` that differs in case or spacing alone."""
    if name in column_names:
        return name
    matches = [n for n in column_names if normalize_column_name(n) == normalize_column_name(name)]
    return matches[0] if len(matches) == 1 else None


def _hash_numbers(values: Floats, salt: int) -> Hashes:
    return hash_rows(round_like_spreadsheet(values)[:, None], salt)


def _parse_cells(column: Column, decimal: str | None) -> tuple[Floats, Hashes]:
    """Return each cell's number and the hash of its text, such as a unit. Either can be absent."""
    codes, cells = factorize_column(cast_to_text(column))
    numbers, text = NumberText(cells).read(decimal, set()), fold_case(normalize_text(cells))
    text_hashes = np.zeros(len(cells), dtype=np.uint64)
    if numbers.notes is not None:
        note_hashes = hash_texts(fold_case(pa.array(numbers.words)), "")
        text_hashes = expand_codes(note_hashes, numbers.notes, NULL_HASH)
    is_text = np.isnan(numbers.values) & ~is_in(text, MISSING)
    text_hashes[is_text] = hash_texts(text.filter(is_text), "")
    return expand_codes(numbers.values, codes, np.nan), expand_codes(text_hashes, codes, NULL_HASH)


def hash_cells(column: Column, notes: Column | None, decimal: str | None, salt: int) -> Hashes:
    """Hash an ingested `column` and its `notes`, equally whether it was parsed or kept as text."""
    if column.type != pa.float64():
        values, text_hashes = _parse_cells(column, decimal)
    elif notes is None:
        return _hash_numbers(column.to_numpy(), salt)
    else:
        missing_codes, text_hashes = _parse_cells(notes, decimal)
        values = np.where(np.isnan(column.to_numpy()), missing_codes, column.to_numpy())
    hashes = _hash_numbers(values, salt)
    return np.where(text_hashes == NULL_HASH, hashes, mix_bits(hashes + text_hashes))


def _hash_identity_values(values: Column, index: int) -> tuple[Hashes, Hashes]:
    """Hash each of `values` as it is spelled, and as a spreadsheet would save it."""
    names = normalize_identifiers(values)
    is_numeral = match_pattern(names, NUMERAL)
    numbers = np.asarray(pc.cast(names.filter(is_numeral), pa.float64()), dtype=np.float64)
    exact = hash_texts(names, f"identity {index}")
    resaved = exact.copy()
    resaved[is_numeral] = _hash_numbers(numbers, index)
    return exact, resaved


def _find_repeated(hashes: Hashes) -> Hashes:
    values, counts = np.unique(hashes, return_counts=True)
    return values[counts > 1]


def find_identity_collisions(dataset: FullDataset) -> list[int]:
    """Return the hashes that several identities would share after a spreadsheet saved them."""
    return [
        int(collision)
        for index, (_, values) in enumerate(dataset.identity_codes)
        for collision in _find_repeated(_hash_identity_values(values, index)[1])
    ]


def _hash_identities(dataset: FullDataset, collisions: list[int]) -> list[Hashes]:
    """Identities in `collisions` are hashed by spelling, so that merging them is detected."""
    columns = []
    for index, (codes, values) in enumerate(dataset.identity_codes):
        exact, resaved = _hash_identity_values(values, index)
        distinct = np.intersect1d(_find_repeated(resaved), np.array(collisions, dtype=np.uint64))
        hashes = np.where(np.isin(resaved, distinct), exact, resaved)
        columns.append(expand_codes(hashes, codes, NULL_HASH))
    return columns


def compute_row_hashes(dataset: FullDataset, spec: HashSpec) -> RowHashes:
    """Hash every row of `dataset`. If a column of `spec` is absent, all hashes change."""
    table, splitter, time = dataset.ingested, SPLITTERS[spec.split], dataset.metadata.time
    parts = np.zeros((PART_COUNT, dataset.row_count), np.uint64)
    for index, recorded_name in enumerate(spec.labels + spec.columns):
        if name := find_column(recorded_name, table.columns):
            part = 1 if index < len(spec.labels) else 2 + index % (PART_COUNT - 2)
            notes = table.notes.get(name)
            parts[part] += hash_cells(table.columns[name], notes, dataset.config.decimal, index + 1)

    file_codes, file_names = factorize_column(table.locations["file"])
    file_hashes = np.array(list(map(hash_file_name, file_names.to_pylist())), dtype=np.uint64)
    identities = _hash_identities(dataset, spec.apart) if splitter.identity else []
    for column in identities:
        parts[0] += mix_bits(column)
    if splitter.time and time is not None and not spec.ordered:
        parts[0] += _hash_numbers(time, 0)
    in_test_file = None
    if spec.split == "given":
        files = resolve_data_files(dataset.config)
        in_test_file = is_in(file_names, [files.get_name(path) for path in files.sealed])[
            file_codes
        ]
        parts[0] += _hash_numbers(in_test_file.astype(float), 0)
    lines = table.locations["line"].to_numpy().astype(np.uint64)
    return RowHashes(parts, file_hashes[file_codes] << LINE_BITS | lines, identities, in_test_file)
