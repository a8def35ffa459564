"""Infer the task from the label's values, and check that the label can be predicted."""

import numpy as np
import pyarrow.compute as pc

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.target import CLASSIFICATION, REGRESSION
from splitaudit.core.text import Column
from splitaudit.errors import DataError
from splitaudit.io import limits
from splitaudit.io.cells import match_pattern, normalize_text
from splitaudit.io.names import EncodedText, read_names
from splitaudit.io.numbers import MARKED, NOT_A_NUMBER, NumberText, parse_plain_numbers
from splitaudit.io.read import RawTable

SAMPLE_SIZE = 50_000
# With more values than a rating scale has, numbers are quantities, unless they are used as evenly
# as the codes of a design are.
MAX_SCALE_LEVEL_COUNT, MAX_CODE_COUNT_CV, MIN_ROWS_PER_CODE = 10, 0.3, 10


def _has_too_many_values(values: Column, counts: Ints) -> bool:
    """Return whether the distinct `values`, with these `counts`, are too many to be classes."""
    numbers = parse_plain_numbers(values)
    has_fractions = numbers is not None and bool((numbers % 1 > 0).any())
    are_rare = len(counts) > 20 and (counts == 1).mean() > (0.9 if numbers is None else 0.25)
    is_continuous = has_fractions and len(counts) > np.clip(counts.sum() / 3, 5, 20)
    return bool(are_rare or is_continuous or len(counts) > limits.MAX_CLASS_COUNT)


def is_mostly_numeric(values: Column, decimal: str | None) -> bool:
    """Return whether at least 90% of `values` are numbers. Ingest reports the other cells."""
    is_text = NumberText(values[:SAMPLE_SIZE]).read(decimal, set()).problems.get(NOT_A_NUMBER, 0)
    return bool(np.mean(is_text) <= 0.1)


def _count_values(label: Column) -> tuple[Column, Ints]:
    """Return the distinct values and their counts; above the class limit, those of a sample."""
    value_counts = pc.value_counts(label[:SAMPLE_SIZE].drop_null())
    if len(value_counts) > limits.MAX_CLASS_COUNT:
        return normalize_text(value_counts.field("values")), np.asarray(
            value_counts.field("counts")
        )
    names = read_names(label, "", "keep", "")
    return names.values, np.bincount(names.codes[names.codes >= 0])


def get_declared_task(raw: RawTable, label: str) -> str | None:
    """Return classification if the file declares the column `label` as categorical, else None."""
    return CLASSIFICATION if label in raw.types.categories else None


def get_default_task(label: Column, decimal: str | None) -> str:
    """Return the task for a config without `task`: classification wherever `label` allows it."""
    values, counts = _count_values(label)
    is_numeric = (
        len(counts) and _has_too_many_values(values, counts) and is_mostly_numeric(values, decimal)
    )
    return REGRESSION if is_numeric else CLASSIFICATION


def infer_task(label: Column, decimal: str | None) -> str:
    """Return the task that `check` assumes for `label`. Counts are taken for regression."""
    values, counts = _count_values(label)
    if not len(counts) or not is_mostly_numeric(values, decimal):
        return CLASSIFICATION
    are_codes = (
        counts.mean() >= MIN_ROWS_PER_CODE and counts.std() <= MAX_CODE_COUNT_CV * counts.mean()
    )
    is_quantity = len(counts) > MAX_SCALE_LEVEL_COUNT and not are_codes
    return REGRESSION if is_quantity or _has_too_many_values(values, counts) else CLASSIFICATION


def check_marked_numbers(values: Column, location: str) -> None:
    """Raise DataError, starting with `location`, if `values` has numbers such as `(0.5)`."""
    if len(marked := values.filter(match_pattern(values, MARKED))):
        raise DataError(
            f"{location} holds numbers with a mark, such as `{marked[0]}`, which could mean "
            "several things. Write them as plain numbers, with a leading minus sign if negative."
        )


def check_classes(labels: EncodedText, name: str, file: str, is_declared: bool) -> None:
    """Raise DataError if `labels` have one class or, unless `is_declared`, look like identifiers.

    `name` and `file` identify the column in the message.
    """
    counts = np.bincount(labels.codes[labels.codes >= 0])
    location = f"{file}, column `{name}`"
    if len(counts) < 2:
        description = f"a single class, `{labels.values[0]}`" if len(counts) else "no labels"
        raise DataError(
            f"{location} has {description}. Classification needs two classes: check `label`."
        )
    if len(counts) > limits.MAX_CLASS_COUNT or (
        not is_declared and _has_too_many_values(labels.values, counts)
    ):
        check_marked_numbers(labels.values, location)
        raise DataError(
            f"{location} has {len(counts):,} different values in {counts.sum():,} rows, so it "
            f"looks like an identifier. There can be at most {limits.MAX_CLASS_COUNT:,} classes: "
            "choose another `label`, or set `task` (--task) to say what this one is."
        )


def check_numeric_label(values: Floats, name: str, file: str) -> Floats:
    """Raise DataError if the numeric label `name` in `file` has under two distinct `values`."""
    if not np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf):
        raise DataError(
            f"{file}, column `{name}` has fewer than two different numbers, so there is nothing "
            "to predict: check `label`."
        )
    return values
