"""Parse dates and times to seconds since 1970 in UTC, or else to plain numbers."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.core.arrays import Bools, Floats, Ints, is_monotonic
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import ConfigError
from splitaudit.io.cells import MISSING, expand_codes, is_in, match_pattern, normalize_text
from splitaudit.io.numbers import parse_plain_numbers

CELL = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>.*?)"
    r"(?:(?:^|t|,? (?:at )?|_)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))? ?(?P<half>[ap]\.?m\.?)? ?"
    r"(?P<zone>[a-z]{1,4})? ?(?:(?P<hours>[+-][0-9]{1,2}):?(?P<minutes>[0-9]{2})?)?)?$"
)
# As pandas and spreadsheets write a duration: `2 days 01:30:00`, or `49:30:00`.
ELAPSED = (
    r"^(?:(?P<days>-?[0-9]{1,9}) days?,? ?\+?)?"
    r"(?:(?P<hour>[0-9]{1,9}):(?P<minute>[0-5][0-9]):(?P<second>[0-5][0-9](?:\.[0-9]+)?))?$"
)
# Abbreviations with several meanings, such as CST, BST and IST, are left out on purpose.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9, "aest": 10}
UNAMBIGUOUS_FORMATS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y-%m",
    "%d-%b-%Y",
    "%b-%d-%Y",
    "%Y-%b-%d",
    "%d-%b-%y",
    "%b-%Y",
]
AMBIGUOUS_FORMATS = ["%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"]
DAY_AND_MONTH = r"^\s*([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
YEAR_2000, YEAR_2040 = 946_684_800, 2_208_988_800
# Twelve dates can be a year's months or a month's days. More dates show which they are.
MIN_DECISIVE_DATE_COUNT = 13
PARTS = ("year", "month", "day", "hour", "minute", "second")

NOT_A_TIME = "not a date or time. Correct it, or give the time's `format`"
AMBIGUOUS = (
    "the dates fit both day first and month first (or year first). Give the time's `format`, "
    'such as `time: {column: NAME, format: "%d/%m/%Y"}`'
)
CENTURY = "the century is unclear. Write the years with four digits"
MIXED_ZONES = "other times have a zone and this one has none. Give all of them one, or none"
MIXED_DATES = "other times have a date and this one has none. Give all of them one"


@dataclass(frozen=True)
class Times:
    """`values` are seconds if `dated`, else plain numbers. `problems` masks each parse error."""

    values: Floats
    dated: bool
    problems: dict[str, Bools] = field(default_factory=dict)

    @property
    def is_ambiguous(self) -> bool:
        """Whether a parsed value may be wrong, unlike an unparsable cell, whose value is NaN."""
        return any(mask.any() for problem, mask in self.problems.items() if problem != NOT_A_TIME)


def describe_unparsable_time(time_format: str | None) -> str:
    """Return the key in `Times.problems` for the cells that `time_format` does not parse."""
    if not time_format:
        return NOT_A_TIME
    return f"does not fit the time's `format`, {time_format}. Correct one of them"


def _convert_to_seconds(times: pd.Series[pd.Timestamp] | pd.DatetimeIndex) -> Floats:
    stamps = pd.DatetimeIndex(times).as_unit("us")
    return np.where(stamps.isna(), np.nan, stamps.to_numpy("datetime64[us]").view(np.int64) / 1e6)


def _parse_format(text: Column, time_format: str) -> Floats:
    return _convert_to_seconds(
        pd.to_datetime(text.to_pandas(), format=time_format, errors="coerce", utc=True)
    )


def _parse_declared_format(text: Column, time_format: str) -> Floats:
    """Parse with `time_format`, or as ISO, the form in which a workbook's typed dates arrive."""
    values = _parse_format(text, time_format)
    if "%Y-%d" in time_format or not np.isnan(values).any():
        return values
    return np.where(np.isnan(values), _parse_format(text, "%Y-%m-%d %H:%M:%S"), values)


def _is_monthly(dates: Floats) -> bool:
    """Return whether all `dates` have the same day of the month."""
    return pd.to_datetime(dates, unit="s").day.nunique() == 1


def _select_series(candidates: Floats, text: Column) -> Floats:
    """Return the one of `candidates` that is a monthly or sorted series, or else all of them."""
    is_parsed = ~np.isnan(candidates).any(axis=0)
    series = candidates[:, is_parsed]
    if len(candidates) == 1 or len(np.unique(series[0])) < MIN_DECISIVE_DATE_COUNT:
        return candidates
    evidence = [list(map(_is_monthly, series))]
    # Sorting day-first dates as text also sorts their month-first interpretation.
    if not is_monotonic(np.asarray(text.filter(is_parsed))):
        evidence.append(list(map(is_monotonic, series)))
    supported = {flags.index(True) for flags in evidence if sum(flags) == 1}
    return candidates[list(supported)] if len(supported) == 1 else candidates


def _choose_date_order(orders: Floats, text: Column, dashed: bool) -> tuple[Floats, Bools]:
    """Choose among the day-, month- and year-first `orders` of `text`. Mask ambiguous dates."""
    counts = (~np.isnan(orders)).sum(axis=1)
    spans = np.fmax.reduce(orders, axis=1) - np.fmin.reduce(orders, axis=1)
    # Nearly any 31/1/24 could be year first too. That counts only where it is the tighter fit,
    # and the other reading does not put the rows in order, as it does a series of month ends.
    best, decrease_counts = counts[:2].argmax(), (np.diff(orders) < 0).sum(axis=1)
    is_sorted = (
        decrease_counts[best] < decrease_counts[2] and decrease_counts[best] <= orders.shape[1] / 10
    )
    if not dashed and counts[best] >= counts[2] and (is_sorted or not spans[2] < spans[best]):
        counts[2] = -1
    candidates = _select_series(orders[counts == counts.max()], text)
    return candidates[0], np.fmin.reduce(candidates) < np.fmax.reduce(candidates)


def _factorize_by_file(column: Column, file_indices: Ints) -> tuple[Ints, Column, Ints]:
    """Like `factorize_column`, with separate values for each file. Also return their files."""
    codes, cells = factorize_column(column)
    codes, pairs = factorize_column(pa.array(file_indices * len(cells) + codes, mask=codes < 0))
    value_files, positions = np.divmod(np.asarray(pairs), max(len(cells), 1))
    return codes, cells.take(positions), value_files


def _parse_dates(text: Column, file_indices: Ints) -> tuple[Floats, Bools]:
    """Return each date's midnight, and a mask of those whose order their file leaves ambiguous."""
    codes, cells, file_indices = _factorize_by_file(text, file_indices)
    dashed, dotted = match_pattern(cells, "^[0-9]+-"), match_pattern(cells, r"^[0-9]+\.")
    for pattern, replacement in (
        (MONTH, r"-\1-"),
        (r"([0-9])(st|nd|rd|th)", r"\1"),
        (r"[-/.,\s年月日]+", "-"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    cells = pc.utf8_trim(cells, "-")
    days = np.full(len(cells), np.nan)
    for time_format in UNAMBIGUOUS_FORMATS:
        is_applicable = (
            match_pattern(cells, "^[0-9]{8}$")
            if time_format == "%Y%m%d"
            else match_pattern(cells, "-")
        )
        days = np.where(np.isnan(days) & is_applicable, _parse_format(cells, time_format), days)
    is_unparsed, is_ambiguous = np.isnan(days), np.zeros(len(days), dtype=bool)
    readings = np.array([_parse_format(cells, time_format) for time_format in AMBIGUOUS_FORMATS])
    # Dates with one separator may mix two- and four-digit years, but they keep one order.
    orders = np.array([np.fmin(*readings[[0, 2]]), np.fmin(*readings[[1, 3]]), readings[4]])
    for style in (dashed, dotted, ~dashed & ~dotted):
        for file in np.unique(file_indices[is_unparsed & style]):
            is_same_style = is_unparsed & style & (file_indices == file)
            days[is_same_style], is_ambiguous[is_same_style] = _choose_date_order(
                orders[:, is_same_style], cells.filter(is_same_style), style is dashed
            )
    return expand_codes(days, codes, np.nan), expand_codes(is_ambiguous, codes, False)


def _extract_number(parts: Column, name: str) -> Floats:
    digits = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
    values = pc.cast(pc.if_else(pc.equal(digits, ""), "0", digits), pa.float64())
    return np.asarray(values, dtype=np.float64)


def _parse_durations(text: Column) -> Floats:
    parts = pc.extract_regex(pc.if_else(pc.equal(text, ""), None, text), ELAPSED)
    hours = _extract_number(parts, "days") * 24 + _extract_number(parts, "hour")
    return hours * 3600 + _extract_number(parts, "minute") * 60 + _extract_number(parts, "second")


def _parse_free_form(text: Column, file_indices: Ints) -> tuple[Floats, dict[str, Bools]]:
    if (match_pattern(text, ELAPSED) | is_in(text, MISSING)).all():
        return _parse_durations(text), {}
    parts = pc.extract_regex(text, CELL)

    def get_part(name: str) -> Column:
        return pc.struct_field(parts, name)

    def get_number(name: str) -> Floats:
        return _extract_number(parts, name)

    has_time, undated = match_pattern(get_part("hour"), "."), ~match_pattern(get_part("date"), ".")
    days, is_ambiguous = _parse_dates(get_part("date"), file_indices)
    hour, minute, second = get_number("hour"), get_number("minute"), get_number("second")
    is_12_hour, has_zone_name = (
        match_pattern(get_part("half"), "."),
        match_pattern(get_part("zone"), "."),
    )
    is_valid = (hour <= np.where(is_12_hour, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.where(is_12_hour, hour % 12 + 12 * match_pattern(get_part("half"), "p"), hour)
    zone = np.asarray(pc.fill_null(pc.index_in(get_part("zone"), pa.array(ZONES)), -1))
    offset = np.where(has_zone_name, expand_codes(list(ZONES.values()), zone, np.nan), 0)
    offset = (
        offset + get_number("hours") + np.copysign(get_number("minutes"), get_number("hours")) / 60
    )
    clock = np.where(is_valid, (hour - offset) * 3600 + minute * 60, np.nan)
    values = np.where(undated & has_time, 0, days) + clock + second
    is_known, has_zone = ~np.isnan(values), has_zone_name | match_pattern(get_part("hours"), ".")
    return values, {
        AMBIGUOUS: is_ambiguous,
        MIXED_ZONES: is_known & ~has_zone & (is_known & has_zone).any(),
        MIXED_DATES: is_known & undated & (is_known & ~undated).any(),
    }


def read_times(
    column: Column,
    time_format: str | None = None,
    decimal: str | None = None,
    file_indices: Ints | None = None,
) -> Times:
    """Parse `column` as times, durations or plain numbers.

    Args:
        column: The cells, as text.
        time_format: A strptime format, or None to infer it.
        decimal: The decimal mark of plain numbers, or None to infer it.
        file_indices: Each cell's file, since the order of day and month is inferred for each file.
    """
    if not time_format:
        # Eight digits may be a date, which a gap of days needs to know.
        numbers = (
            None
            if match_pattern(column[:100].drop_null(), r"^\s*(19|20)[0-9]{6}\s*$").all()
            else parse_plain_numbers(column[:100], decimal)
        )
        if numbers is not None and (numbers := parse_plain_numbers(column, decimal)) is not None:
            return Times(numbers, dated=False)
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                stamps = pc.cast(pc.cast(column, pa.timestamp("us", zone)), pa.int64())
                return Times(np.asarray(stamps, dtype=np.float64) / 1e6, dated=True)
    file_indices = np.zeros(len(column), dtype=np.int64) if file_indices is None else file_indices
    codes, cells, file_indices = _factorize_by_file(column, file_indices)
    text = normalize_text(cells)
    lowered = pc.utf8_lower(text)
    try:
        values, masks = (
            (_parse_declared_format(text, time_format), {})
            if time_format
            else _parse_free_form(lowered, file_indices)
        )
    except ValueError as error:
        raise ConfigError(f"The time's `format` cannot be used: {error}.") from None
    # Two-digit years turn from 2068 to 1969, which would put a series in the wrong order.
    if np.fmax.reduce(values, initial=0) > YEAR_2040 and (values < YEAR_2000).any():
        masks[CENTURY] = (values > YEAR_2040) & ~match_pattern(text, "[0-9]{4}")
    is_unparsed = np.isnan(values) & ~is_in(lowered, MISSING)
    if (
        is_unparsed.any()
        and not time_format
        and (numbers := parse_plain_numbers(column, decimal)) is not None
    ):
        return Times(numbers, dated=False)
    masks[describe_unparsable_time(time_format)] = is_unparsed
    problems = {problem: expand_codes(cells, codes, False) for problem, cells in masks.items()}
    return Times(expand_codes(values, codes, np.nan), True, problems)


def _rank_values(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, np.searchsorted(np.unique(values), values))


def reduce_to_order(times: Times, text: Column) -> Times:
    """Replace `times`, as parsed from `text`, by their ranks.

    The order of day and month is then no problem if swapping them changes no rank.
    """
    ranks, problems = _rank_values(times.values), dict(times.problems)
    is_ambiguous = problems.get(AMBIGUOUS, np.zeros(len(ranks), dtype=bool))
    if is_ambiguous.any() and match_pattern(text, DAY_AND_MONTH)[is_ambiguous].all():
        month_first = pc.replace_substring_regex(
            text.filter(is_ambiguous), DAY_AND_MONTH, r"\3-\1-\2"
        )
        values = times.values.copy()
        values[is_ambiguous] = read_times(month_first).values
        if np.array_equal(_rank_values(values), ranks, equal_nan=True):
            del problems[AMBIGUOUS]
    return Times(ranks, False, problems)


def assemble_times(parts: list[Floats]) -> Times:
    """Combine `parts` (year, month, day, hour, minute, second, or a prefix of these) into times."""
    year, month, day, hour, minute, second = (
        parts + [np.array(x) for x in (1, 1, 1, 0, 0, 0)][len(parts) :]
    )
    is_known = ~np.isnan(sum(parts))
    is_valid = (
        is_known
        & (year % 1 == 0)
        & (np.abs(year) < 1e4)
        & np.isin(month, range(1, 13))
        & (day % 1 == 0)
    )
    months = (
        np.where(is_valid, (year - 1970) * 12 + month - 1, 0)
        .astype(np.int64)
        .astype("datetime64[M]")
    )
    ends = months, months + np.timedelta64(1, "M")
    first, next_month = (end.astype("datetime64[D]").astype(np.int64) for end in ends)
    for value, low, high in (
        (day, 1, next_month - first),
        (hour, 0, 24),
        (minute, 0, 59),
        (second, 0, 60),
    ):
        is_valid = is_valid & (low <= value) & (value <= high)
    values = np.where(
        is_valid, (first + day - 1) * 86400 + hour * 3600 + minute * 60 + second, np.nan
    )
    order = ", ".join(PARTS[: len(parts)])
    problem = f"the `parts` of this row's time make no date as {order}. Correct them"
    return Times(values, True, {problem: is_known & ~is_valid})
