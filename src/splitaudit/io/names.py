"""Labels, identities and categories: text in which several spellings can mean one value."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Bools, Ints, get_first_occurrence
from splitaudit.core.text import Column, extract_pattern, factorize_column
from splitaudit.errors import ConfigError, DataError
from splitaudit.io.cells import (
    MISSING,
    SPSS_BLANK,
    cast_to_text,
    decode_codes,
    expand_codes,
    fold_case,
    is_in,
    match_pattern,
    normalize_text,
    to_mask,
)

# Marks that end a sentence or a field. Others, as in `A+`, `C#` and `flu?`, carry meaning.
TRAILING_PUNCTUATION = r"^(.*[\p{L}\p{N}+%)])[ .,;:。、]+$"


@dataclass(frozen=True)
class EncodedText:
    """`codes` index `values`, with -1 for a blank. `merged` marks the respelled cells."""

    codes: Ints
    values: Column
    merged: Bools

    def to_column(self) -> Column:
        return decode_codes(self.codes, self.values)


def _merge_spellings(
    codes: Ints, spellings: Column, normalized: Column, keys: Column
) -> EncodedText:
    """Merge the `spellings` with equal `keys`, under the most frequent one's `normalized` form."""
    groups, _ = factorize_column(pc.if_else(pc.equal(keys, ""), None, keys))
    order = np.argsort(-np.bincount(codes + 1, minlength=len(groups) + 1)[1:], kind="stable")
    first = np.empty_like(order)
    first[order] = order[get_first_occurrence(groups[order])]
    representatives = np.flatnonzero((first == np.arange(len(first))) & (groups >= 0))
    values = normalized.take(representatives[np.argsort(groups[representatives])])
    # Padding or a Unicode form that all cells share comes from the export, and is not a merge.
    has_variants = (np.bincount(first)[first] > 1) & (groups >= 0)
    changed = has_variants & np.asarray(
        pc.fill_null(pc.not_equal(spellings, normalized.take(first)), False)
    )
    return EncodedText(expand_codes(groups, codes, -1), values, expand_codes(changed, codes, False))


def _strip_zero_decimals(text: Column) -> Column:
    """Turn 17.0 into 17: pandas writes the former once a column has a missing value."""
    return pc.replace_substring_regex(text, r"^(-?[0-9]+)[.]0+$", r"\1")


def _strip_punctuation(text: Column) -> Column:
    return pc.replace_substring_regex(text, TRAILING_PUNCTUATION, r"\1")


def read_names(
    column: Column, name: str, case: str | None, key: str, lower: bool = False
) -> EncodedText:
    """Encode the classes or levels of `column`, merging equivalent spellings.

    Args:
        column: The cells.
        name: The column's name, for errors.
        case: `merge` or `keep` values that differ only by case; None raises DataError for them,
            since case can be significant (genotypes AA and Aa).
        key: The config key that sets `case`, for errors.
        lower: Lower-case merged values, so that no row's value depends on another row.
    """
    codes, spellings = factorize_column(cast_to_text(column))
    normalized = normalize_text(spellings, "NFC")
    # Full-width letters are a keyboard's mode. NFKC everywhere would also turn 10² into 102.
    if (is_full_width := match_pattern(normalized, r"[\x{ff01}-\x{ffee}]")).any():
        normalized = pc.if_else(is_full_width, normalize_text(normalized), normalized)
    normalized = pc.if_else(pc.equal(normalized, SPSS_BLANK), "", normalized)
    if case is None and len(clashes := describe_case_conflicts(normalized)):
        raise DataError(
            f"Column `{name}` has values that differ only by case or by a closing mark: {clashes}. "
            f"Set {key} to `merge` if they mean the same, or to `keep` if they do not."
        )
    keys = _strip_zero_decimals(fold_case(normalized) if case == "merge" else normalized)
    if case != "merge":
        return _merge_spellings(codes, spellings, normalized, keys)
    if not lower:
        return _merge_spellings(
            codes, spellings, normalized, _strip_zero_decimals(_strip_punctuation(keys))
        )
    names = _merge_spellings(codes, keys, keys, _strip_zero_decimals(_strip_punctuation(keys)))
    changed = expand_codes(to_mask(pc.not_equal(normalized, keys)), codes, False)
    return replace(names, merged=names.merged | changed)


def describe_case_conflicts(normalized: Column) -> str:
    """Describe up to three pairs that differ only by case or trailing punctuation, or return ""."""
    values = pc.unique(normalized)
    first = get_first_occurrence(factorize_column(_strip_punctuation(fold_case(values)))[0])
    duplicates = np.flatnonzero(first != np.arange(len(first)))[:3]
    return "; ".join(f"`{values[first[index]]}` and `{values[index]}`" for index in duplicates)


def read_identities(column: Column, pattern: str | None = None) -> tuple[EncodedText, Bools]:
    """Return the groups in `column`, and a mask of the cells that `pattern` does not match.

    Spellings that differ by case, spaces or Unicode form are merged: splitting them would leak.
    Missing-value codes such as `NA` are no group, as they would join unrelated rows.
    """
    codes, spellings = factorize_column(cast_to_text(column))
    normalized = normalize_text(spellings)
    normalized = pc.if_else(is_in(pc.utf8_lower(normalized), MISSING), "", normalized)
    is_mismatch = np.zeros(len(normalized), dtype=bool)
    if pattern:
        try:
            spellings = extract_pattern(normalized, pattern)
        except pa.ArrowInvalid as error:
            raise ConfigError(
                f"The identity's `pattern`, {pattern}, cannot be used ({error}). Write a regular "
                "expression with the identity in its first pair of brackets."
            ) from None
        is_filled = np.asarray(pc.not_equal(normalized, ""))
        normalized = pc.fill_null(pc.utf8_trim_whitespace(spellings), "")
        is_mismatch = is_filled & np.asarray(pc.equal(normalized, ""))
    names = _merge_spellings(codes, spellings, normalized, normalize_identifiers(normalized))
    return names, expand_codes(is_mismatch, codes, False)


def normalize_identifiers(normalized: Column) -> Column:
    """Return the comparison key of each `normalized` identifier: no case, spaces or `.0`."""
    return _strip_zero_decimals(pc.replace_substring(fold_case(normalized), " ", ""))
