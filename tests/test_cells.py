"""Numbers, times, units and durations as people type them."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from splitaudit.io.numbers import NumberText
from splitaudit.io.times import read_times
from splitaudit.io.units import get_conversion


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (
            ["1,234.5", "2,345", "1 000", "−1e3", "５.5", " .5"],
            None,
            [1234.5, 2345, 1000, -1000, 5.5, 0.5],
        ),
        (["1.234,5", "2.345", "2,345", "1'000"], None, [1234.5, 2345, 2.345, 1000]),
        (["5,3", "1,234", "0,125"], None, [5.3, 1.234, 0.125]),
        (["1,234", "1.234"], "point", [1234, 1.234]),
        (["1,234", "1.234"], "comma", [1.234, 1234]),
        (["1.234", "7"], "comma", [1234, 7]),
        (["NA", "n/a", "NaN", "null", "?", "-", "#N/A", " ", None, "1"], None, [np.nan] * 9 + [1]),
    ],
)
def test_numbers_are_read_as_typed(cells, decimal, expected):
    numbers = NumberText(pa.array(cells)).read(decimal, set())
    np.testing.assert_array_equal(numbers.values, expected)
    assert not any(mask.any() for mask in numbers.problems.values())


def test_a_dot_before_three_digits_is_ambiguous_where_the_file_has_decimal_commas():
    numbers = NumberText(pa.array(["3.750", "950"])).read(None, {"comma"})
    assert [mask.tolist() for cause, mask in numbers.problems.items() if "`decimal`" in cause] == [
        [True, False]
    ]


@pytest.mark.parametrize(
    "text",
    [
        *["2024-01-31 14:30", "2024-01-31T14:30:00.000", "2024/1/31 2:30 PM", "31.01.2024 14:30"],
        *[
            "1/31/2024 2:30:00 pm",
            "31/1/24 14:30",
            "31 Jan 2024, 14:30",
            "Wednesday, January 31st, 2024 at 14:30",
        ],
        *[
            "2024-01-31T14:30:00Z",
            "2024-01-31 20:00+05:30",
            "2024-01-31 11:00 -0330",
            "2024-01-31 15:30 CET",
        ],
        *["2024-01-31 14:30:00 UTC", "2024-01-31 16:30 GMT+2", "20240131 14:30", "31-JAN-24 14:30"],
    ],
)
def test_times_are_read_as_typed(text):
    times = read_times(pa.array([text, "NA"]))
    assert times.values[0] == datetime(2024, 1, 31, 14, 30, tzinfo=UTC).timestamp()
    assert np.isnan(times.values[1]) and not any(mask.any() for mask in times.problems.values())


def test_one_unambiguous_date_or_a_format_determines_the_order():
    days = [datetime(2024, 2, day, tzinfo=UTC).timestamp() for day in (1, 13)]
    assert read_times(pa.array(["01/02/2024", "13/02/2024"])).values.tolist() == days
    assert read_times(pa.array(["01/02/2024"]), "%d/%m/%Y").values.tolist() == days[:1]
    assert read_times(pa.array(["20240201", "20240213"])).values.tolist() == days
    assert not read_times(pa.array(["1", "2.5"])).dated
    quarter_ends = pd.date_range("2015", "2023", freq="QE")
    times = read_times(pa.array(quarter_ends.strftime("%d/%m/%y")))
    assert times.values.tolist() == [end.timestamp() for end in quarter_ends]
    assert not any(mask.any() for mask in times.problems.values())


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["23/12/30", "23/12/31", "24/01/01"], "year first"),
        (["31.01.2024", "06/01/2024"], "month first"),
        (["31/12/68", "31/12/69", "31/12/70"], "century"),
    ],
)
def test_dates_that_could_be_misordered_are_rejected(cells, cause):
    problems = read_times(pa.array(cells)).problems
    assert [cause in problem for problem, mask in problems.items() if mask.any()] == [True]


MONTH_STARTS = pd.date_range("1980", periods=30, freq="MS")
EARLY_DAYS = pd.DatetimeIndex([f"2024-{month}-{day}" for month in (1, 2, 3) for day in range(1, 9)])


@pytest.mark.parametrize("time_format", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
@pytest.mark.parametrize(
    "dates", [MONTH_STARTS, MONTH_STARTS.delete(range(5, 12))[np.arange(23) * 7 % 23]]
)
def test_a_monthly_series_determines_the_order_of_day_and_month(dates, time_format):
    times = read_times(pa.array(dates.strftime(time_format)))
    assert times.values.tolist() == [date.timestamp() for date in dates] and not times.is_ambiguous


def test_sorted_rows_determine_the_order_unless_they_may_be_sorted_as_text():
    cells = EARLY_DAYS.strftime("%d/%m/%Y")
    times = read_times(pa.array(cells))
    assert times.values.tolist() == [day.timestamp() for day in EARLY_DAYS]
    assert not times.is_ambiguous and read_times(pa.array(sorted(cells))).is_ambiguous
    assert read_times(pa.array(MONTH_STARTS[:12].strftime("%d/%m/%Y"))).is_ambiguous


def test_turns_are_cycles_unless_angles_are_the_target():
    assert get_conversion("rpm", "Hz")[0] == pytest.approx(1 / 60)
    assert get_conversion("rpm", "rad/s")[0] == pytest.approx(np.pi / 30)


def test_times_with_and_without_a_zone_do_not_mix():
    times = read_times(pa.array(["2024-01-01 10:00+02:00", "2024-01-01 09:00"]))
    assert next(cause for cause, mask in times.problems.items() if mask[1]).startswith(
        "other times have a zone"
    )
