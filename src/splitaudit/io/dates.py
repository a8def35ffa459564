"""Recognize dates in columns that nobody declared as the time."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from splitaudit.core.arrays import Floats
from splitaudit.core.text import Column
from splitaudit.io.cells import match_pattern
from splitaudit.io.numbers import parse_plain_numbers
from splitaudit.io.times import NOT_A_TIME, Times, read_times, reduce_to_order

PREVIEW_CELL_COUNT = 200
DATE = (
    r"[0-9]{1,4}\W+\w+\W+[0-9]{2}|[0-9]:[0-9]{2}|^[0-9]{4}-[0-9]{2}$|^(19|20)[0-9]{6}$"
    r"|^[0-9]{1,2}[A-Za-z]{3}[0-9]{2}"
)
# Hours and minutes without a day, which are as often a duration as a time.
HOURS = r"^ *[0-9]+:[0-9:. ]+$"
# Seconds or milliseconds since 1970, for the years 2004 to 2033.
EPOCH = r"^1[1-9][0-9]{8}([0-9]{3})?(\.[0-9]+)?$"
# The year, month, day, hour, minute and second.
PART_RANGES = ((1800, 2100), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60))


def find_times(text: Column) -> Times | None:
    """Return the parsed cells if most of `text` are dates or timestamps."""
    head = text.drop_null()[:PREVIEW_CELL_COUNT]
    if match_pattern(head, EPOCH).all() and (seconds := parse_plain_numbers(text)) is not None:
        return Times(seconds, dated=True)
    if match_pattern(head, DATE).mean() < 0.8 or np.isnan(read_times(head).values).mean() > 0.2:
        return None
    times = read_times(text)
    return times if times.dated else None


def parse_dates(text: Column) -> Floats | None:
    """Return the times if `text` holds dates whose order is certain; ranks if only that is."""
    if (times := find_times(text)) is not None and times.is_ambiguous:
        times = reduce_to_order(times, text)
    return None if times is None or times.is_ambiguous else times.values


def infer_time_options(column: Column) -> dict[str, str | bool]:
    """Return the options under which `column` can be ingested as the time."""
    options: dict[str, str | bool] = {}
    if pa.types.is_string(column.type):
        times = read_times(column)
        if times.is_ambiguous:
            options["order_only"] = True
        if np.any(times.problems.get(NOT_A_TIME, False)):
            options["unparsable"] = "missing"
    return options


def is_time_part(values: Floats | None, part_index: int) -> bool:
    """Return whether `values` are whole numbers within `PART_RANGES[part_index]`."""
    if values is None or not len(known := values[~np.isnan(values)]):
        return False
    low, high = PART_RANGES[part_index]
    return bool(low <= known.min() and known.max() <= high and not (known % 1).any())


def find_time_parts(numbers: Mapping[str, Floats | None]) -> list[str]:
    """Return adjacent columns that hold a year, a month and so on, if there are at least two.

    Args:
        numbers: Each column's values in the table's order, or None for a column of text.
    """
    names = list(numbers)
    for start in range(len(names)):
        parts: list[str] = []
        for name in names[start : start + len(PART_RANGES)]:
            if not is_time_part(numbers[name], len(parts)):
                break
            parts.append(name)
        if len(parts) > 1:
            return parts
    return []
