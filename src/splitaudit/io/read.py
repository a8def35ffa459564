"""Read files of any supported format, and stack them by column name."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from splitaudit.core.arrays import Ints
from splitaudit.core.text import Column
from splitaudit.errors import MAX_LISTED_NAMES, DataError, find_closest_name, suggest_name
from splitaudit.io import limits
from splitaudit.io.arff import ARFF_SIGNATURE, read_arff
from splitaudit.io.cells import cast_to_text
from splitaudit.io.delimited import decode_text, read_delimited
from splitaudit.io.parquet import read_arrow, read_parquet
from splitaudit.io.sheet import (
    DeclaredTypes,
    Layout,
    Sheet,
    normalize_column_name,
)
lazy from splitaudit.io.workbook import read_workbook

UNEVEN_LISTS_REMEDY = "Give all lists one length, or leave the column out."


@dataclass(frozen=True)
class RawTable:
    """The stacked files, before any cell is parsed.

    Attributes:
        paths: The files.
        pieces: For each column, one Arrow array for each file.
        file_indices: Each row's index into `paths`.
        line_numbers: Each row's line number in its file.
        types: What typed formats declare about the columns.
        duplicate_errors: The error for each normalized name that a header has twice.
        repeated_header_count: The number of skipped rows that repeat a header.
    """

    paths: list[Path]
    pieces: dict[str, list[Column]]
    file_indices: Ints
    line_numbers: Ints
    types: DeclaredTypes = field(default_factory=DeclaredTypes)
    duplicate_errors: dict[str, str] = field(default_factory=dict)
    repeated_header_count: int = 0

    def get_pieces(self, name: str) -> list[Column]:
        """Return the arrays of the column `name`, one for each file."""
        if name not in self.pieces:
            first, last = self.types.lists[name][0], self.types.lists[name][-1]
            raise DataError(
                f"Column `{name}` holds lists, which are read as the columns `{first}` to "
                f"`{last}`. Name those, or choose another column."
            )
        return self.pieces[name]

    def check_list_lengths(self, name: str) -> None:
        """Raise DataError if `name` comes from lists that differ in length."""
        if cause := self.types.uneven.get(name):
            raise DataError(f"{cause}. {UNEVEN_LISTS_REMEDY}")

    def get_text(self, name: str) -> Column:
        """Return the column `name` as strings."""
        texts = list(map(cast_to_text, self.get_pieces(name)))
        if len(texts) == 1 and isinstance(texts[0], pa.ChunkedArray):
            return texts[0]
        chunks = [chunk for text in texts for chunk in getattr(text, "chunks", [text])]
        return pa.chunked_array(chunks, pa.string())

    def to_table(self) -> pa.Table:
        """Return all columns as strings."""
        return pa.table({name: self.get_text(name) for name in self.pieces})


def _read_sheet(path: Path, layout: Layout, sha256: str | None) -> Sheet:
    try:
        limits.check_limit(path, "bytes", path.stat().st_size, limits.MAX_FILE_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    if sha256 and hashlib.sha256(data).hexdigest() != sha256:
        raise DataError(f"{path} changed after its hash was checked. Run the command again.")
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:200]):
        return read_parquet(path, data)
    if data.startswith(b"PK\3\4"):
        return read_workbook(path, data, layout)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an xls or password-protected workbook. Save it as xlsx or CSV.")
    data = decode_text(path, data, layout.encoding)
    if ARFF_SIGNATURE.match(data):
        return read_arff(path, data)
    return read_delimited(path, data, layout)


def _describe_missing_columns(
    missing: list[str], present: Collection[str], unmatched: list[str]
) -> str:
    """Describe the `missing` columns and the remedy. `unmatched` are candidates for typos."""
    normalized_names = set(map(normalize_column_name, present))
    for name in missing:
        parts = [part.strip() for part in name.split(",")]
        if len(parts) > 1 and normalized_names.issuperset(map(normalize_column_name, parts)):
            return (
                f"has no column `{name}`, which is taken as one name. The label, the time and the "
                f"folds each take one column, so name one, such as `{parts[0]}`. Several features "
                "or identities go in a list. For a time in several columns, join them in the "
                "table, or write `time: {parts: [year, month, day]}` in the config."
            )
    if len(missing) == 1:
        return f"has no column `{missing[0]}`. {suggest_name(missing[0], present)}"
    descriptions = []
    for name in missing[:MAX_LISTED_NAMES]:
        closest = find_closest_name(name, unmatched)
        descriptions.append(f"`{name}`" + (f" (did you mean `{closest}`?)" if closest else ""))
    ending = ", ..." if len(missing) > MAX_LISTED_NAMES else "."
    return f"lacks {len(missing):,} columns: {', '.join(descriptions)}{ending} Add or rename them."


def _match_column_names(
    path: Path, sheet: Sheet, required: list[str], known: list[str]
) -> dict[str, str]:
    """Map the sheet's column names to their spelling in `required`, or else in `known`."""
    present = dict.fromkeys([*sheet.types.lists, *sheet.columns])
    spellings: dict[str, list[str]] = {}
    exact_names = {*required, *known}
    for name in present:
        if name not in exact_names:
            spellings.setdefault(normalize_column_name(name), []).append(name)
    renames, required_names, missing = {}, set(required), []
    for name in dict.fromkeys(required + known):
        matches = [name] if name in present else spellings.pop(normalize_column_name(name), [])
        if len(matches) == 1:
            renames[matches[0]] = name
        elif name in required_names and matches:
            raise DataError(
                f"{path}: `{name}` could be `{matches[0]}` or `{matches[1]}`. Spell it as the one "
                "you mean."
            )
        elif name in required_names:
            if cause := sheet.types.uneven.get(name.rpartition("[")[0]):
                raise DataError(f"{cause}. {UNEVEN_LISTS_REMEDY}")
            if error := sheet.duplicate_errors.get(normalize_column_name(name)):
                raise DataError(error)
            missing.append(name)
    if missing:
        unmatched = [name for name in present if name not in renames]
        hint = "" if renames else " For a file without a header, set `columns` (--columns)."
        raise DataError(f"{path} {_describe_missing_columns(missing, present, unmatched)}{hint}")
    return renames


def _add_types(
    types: DeclaredTypes, path: Path, sheet_types: DeclaredTypes, renames: dict[str, str]
) -> None:
    def get_new_name(name: str) -> str:
        return renames.get(name, name)

    types.categories.update(map(get_new_name, sheet_types.categories))
    types.durations.update(map(get_new_name, sheet_types.durations))
    types.uneven.update({get_new_name(name): cause for name, cause in sheet_types.uneven.items()})
    for name, positions in sheet_types.lists.items():
        earlier = types.lists.setdefault(get_new_name(name), list(map(get_new_name, positions)))
        if len(earlier) != len(positions):
            types.uneven[get_new_name(name)] = (
                f"{path}, column `{name}`: its lists hold {len(positions):,} numbers, and those "
                f"of an earlier file {len(earlier):,}"
            )
            earlier += map(get_new_name, positions[len(earlier) :])


def read_files(
    paths: Sequence[Path], layout: Layout, hashes: Mapping[Path, str] | None = None
) -> RawTable:
    """Read the files at `paths`, and stack them by column name.

    Args:
        paths: Delimited, ARFF, Parquet or xlsx files.
        layout: How to read them, and the columns that they must have.
        hashes: The verified SHA-256 of each file. Other bytes raise DataError.
    """
    sheets = (_read_sheet(path, layout, (hashes or {}).get(path)) for path in paths)
    return _stack_sheets(paths, sheets, layout)


def make_raw_table(tables: Mapping[str, pa.Table], layout: Layout) -> RawTable:
    """Return what `read_files` would if `tables` were saved as Parquet.

    Args:
        tables: Arrow tables by file name, such as `data/frame.parquet`. No file is accessed.
        layout: The required columns. Keys of `layout.optional` are those names as paths.
    """
    paths = [Path(name) for name in tables]
    return _stack_sheets(paths, map(read_arrow, paths, tables.values(), strict=True), layout)


def resolve_column_names(raw: RawTable, names: list[str]) -> RawTable:
    """Return `raw` with its columns spelled as in `names`, or raise DataError if one is absent."""
    if all(name in raw.pieces or name in raw.types.lists for name in names):
        return raw
    renames = _match_column_names(
        raw.paths[0],
        Sheet(raw.pieces, raw.line_numbers, raw.types, raw.duplicate_errors),
        names,
        [],
    )
    types = DeclaredTypes()
    _add_types(types, raw.paths[0], raw.types, renames)
    pieces = {renames.get(name, name): column for name, column in raw.pieces.items()}
    return replace(raw, pieces=pieces, types=types)


def _stack_sheets(paths: Sequence[Path], sheets: Iterable[Sheet], layout: Layout) -> RawTable:
    tables: list[dict[str, Column]] = []
    names: dict[str, None] = {}
    lines, types, repeated_header_count = [], DeclaredTypes(), 0
    duplicate_errors: dict[str, str] = {}
    for path, sheet in zip(paths, sheets, strict=True):
        optional = layout.optional.get(path, [])
        required = [name for name in layout.required if name not in optional]
        renames = _match_column_names(path, sheet, required, [*optional, *names, *types.lists])
        tables.append({renames.get(name, name): column for name, column in sheet.columns.items()})
        _add_types(types, path, sheet.types, renames)
        names |= dict.fromkeys(tables[-1])
        lines.append(sheet.lines)
        duplicate_errors |= sheet.duplicate_errors
        repeated_header_count += sheet.repeated_header_count
    sizes = [len(part) for part in lines]
    pieces = {
        name: [
            table[name] if name in table else pa.nulls(size, pa.string())
            for table, size in zip(tables, sizes, strict=True)
        ]
        for name in names
    }
    for name in types.uneven.keys() & types.lists.keys():
        types.uneven.update(dict.fromkeys(types.lists[name], types.uneven[name]))
    files = np.repeat(range(len(paths)), sizes)
    return RawTable(
        list(paths),
        pieces,
        files,
        np.concatenate(lines),
        types,
        duplicate_errors,
        repeated_header_count,
    )
