"""Repair, twins, fit and prediction, against hand arithmetic and exact fractions."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitaudit import DataError, SplitError
from splitaudit.core import duplicates as twins
from splitaudit.core.features import Features
from splitaudit.io.units import convert_values, get_conversion
from splitaudit.models.scaling import find_neighbors, fit_scaler, standardize_features

NAN = np.nan


def make_features(rows, category=(), weights=None):
    values = np.array(rows, dtype=float).reshape(len(rows), -1)
    width = values.shape[1]
    flags = np.isin(range(width), category)
    return Features(tuple("abcdef"[:width]), values, flags, np.array(weights or [1.0] * width))


def scaler_with(mean, scale):
    """Three rows whose mean and sample standard deviation are the ones given."""
    return fit_scaler(
        make_features([np.add(mean, np.multiply(step, scale)) for step in (-1, 0, 1)])
    )


def compute_distances(rows, query, scaler):
    return [
        round(find_neighbors(make_features([r]), make_features([query]), scaler)[1][0], 4)
        for r in rows
    ]


def test_60_mm_has_z_2_once_converted_and_110_if_not():
    converted = convert_values(np.array([60.0]), *get_conversion("mm", "cm"))[0]
    z = standardize_features(make_features([converted, 60]), scaler_with([5], [0.5]))
    assert z.ravel().tolist() == [2, 110]


def test_z_differences_give_the_worked_distance():
    assert compute_distances([[1, 0, 2, 0]], [0] * 4, scaler_with([0] * 4, [1] * 4)) == [2.2361]


@pytest.mark.parametrize(
    ("query", "rows", "scales", "raw", "scaled"),
    [
        (
            [40, 12000],
            [[42, 11000], [35, 12500]],
            [5, 2500],
            [1000.0020, 500.0250],
            [0.5657, 1.0198],
        ),
        ([12, 400], [[14, 300], [10, 450]], [2, 50], [100.0200, 50.0400], [2.2361, 1.4142]),
    ],
)
def test_raw_and_standardized_distances_match_the_worked_values(query, rows, scales, raw, scaled):
    unscaled, scaler = fit_scaler(make_features(rows), False), scaler_with([0, 0], scales)
    assert compute_distances(rows, query, unscaled) == raw
    assert compute_distances(rows, query, scaler) == scaled
    assert find_neighbors(make_features(rows), make_features([query]), unscaled)[0] == np.argmin(
        raw
    )
    assert find_neighbors(make_features(rows), make_features([query]), scaler)[0] == np.argmin(
        scaled
    )


def test_training_statistics_give_the_worked_neighbour():
    rows = [[2, 10], [4, 20], [6, 30]]
    scaler = fit_scaler(make_features(rows))
    assert (scaler.mean.tolist(), scaler.scale.tolist()) == ([4, 20], [2, 10])
    assert standardize_features(make_features([[5, 24]]), scaler).tolist() == [[0.5, 0.4]]
    assert compute_distances(rows[1:], [5, 24], scaler) == [0.6403, 0.7810]
    assert find_neighbors(make_features(rows), make_features([[5, 24]]), scaler)[0] == 1


def test_a_query_in_the_fit_changes_the_distances():
    rows, query, candidates = [[0, 0], [2, 10], [4, 20]], [4, 10], [[2, 0], [0, 20]]
    assert compute_distances(candidates, query, fit_scaler(make_features(rows))) == [1.4142, 2.2361]
    leaky = fit_scaler(make_features([*rows, query]))
    assert leaky.scale**2 == pytest.approx([11 / 3, 200 / 3])
    assert compute_distances(candidates, query, leaky) == [1.6096, 2.4215]


def test_new_rows_get_the_training_numbers():
    scaler = fit_scaler(make_features([[1, 10], [3, 20], [5, 30]]))
    assert (scaler.mean.tolist(), scaler.scale.tolist()) == ([3, 20], [2, 10])
    assert standardize_features(make_features([[7, 25]]), scaler).tolist() == [[2, 0.5]]
    assert standardize_features(make_features([10]), fit_scaler(make_features([2, 4, 6]))) == 3


@pytest.mark.parametrize("shift", [0, 1e6])
def test_a_common_shift_leaves_the_distance(shift):
    scaler = scaler_with([shift, shift], [3, 4])
    assert compute_distances([[shift + 3, shift + 12]], [shift, shift], scaler) == [3.1623]


def test_spread_is_taken_after_filling():
    scaler = fit_scaler(make_features([2, NAN, 6]))
    assert (scaler.mean, scaler.scale, scaler.observed, scaler.filled) == (4, 2, 2, 1)
    assert scaler.spread_before == pytest.approx(8**0.5)


def test_a_constant_feature_has_scale_one_and_only_adds_to_the_distance():
    rows = make_features([[0.1, index] for index in range(120)] + [[NAN, 500]])
    scaler = fit_scaler(rows)
    assert (scaler.scale[0], scaler.mean[0], scaler.constant.tolist()) == (1, 0.1, [True, False])
    index, distance = find_neighbors(rows, make_features([[1e9, 77]]), scaler)
    assert (index, distance) == (77, pytest.approx(1e9))


def test_a_feature_without_training_values_stops_the_fit():
    with pytest.raises(SplitError, match="`b` is empty in all 2 training rows of fold 0"):
        fit_scaler(make_features([[1, NAN], [2, NAN]]), where=" of fold 0")


def test_a_category_adds_its_weight_where_it_differs_and_empty_is_a_level():
    rows = make_features([[0, 7], [0, NAN]], [1], [1, 9])
    index, distance = find_neighbors(
        rows, make_features([[4, NAN], [4, 8]], [1], [1, 9]), fit_scaler(rows)
    )
    assert (index.tolist(), distance.tolist()) == ([1, 0], [4, 5])


def exact_neighbors(train, queries):
    columns = []
    for column in zip(*train, strict=True):
        seen = [value for value in column if value is not None]
        mean = sum(seen) / len(seen)
        columns.append((mean, sum((value - mean) ** 2 for value in seen) / (len(train) - 1) or 1))

    def compute_square(a, b):
        cells = zip(a, b, columns, strict=True)
        return sum(
            ((m if x is None else x) - (m if y is None else y)) ** 2 / v for x, y, (m, v) in cells
        )

    return [
        min(range(len(train)), key=lambda index: compute_square(train[index], query))
        for query in queries
    ]


@pytest.mark.parametrize("seed", range(4))
def test_predictions_equal_exact_fractions_in_cm_and_in_mm(seed):
    rng = np.random.default_rng(seed)
    tenths = rng.integers(45, 54, (190, 3)).astype(float)
    tenths[rng.random(tenths.shape) < 0.03] = NAN
    exact = [[None if np.isnan(x) else Fraction(int(x), 10) for x in row] for row in tenths]
    expected = exact_neighbors(exact[:130], exact[130:])
    for values in (tenths / 10, tenths, tenths / 10 + 1e5):
        train, queries = make_features(values[:130]), make_features(values[130:])
        assert find_neighbors(train, queries, fit_scaler(train))[0].tolist() == expected


@pytest.mark.parametrize(("unit", "per_cm"), [("mm", "10"), ("m", "0.01"), ("µm", "10000")])
def test_a_converted_value_equals_the_typed_one(unit, per_cm):
    typed = [Decimal(tenths) / 10 for tenths in range(-50, 3000)]
    recorded = np.array([float(value * Decimal(per_cm)) for value in typed])
    assert convert_values(recorded, *get_conversion(unit, "cm")).tolist() == list(map(float, typed))


def test_inches_and_fahrenheit_convert_to_the_typed_value():
    typed = [Decimal(tenths) / 10 for tenths in range(-600, 1500)]
    values = np.array(list(map(float, typed)))
    assert convert_values(values, *get_conversion("in", "cm")).tolist() == [
        float(v * Decimal("2.54")) for v in typed
    ]
    fahrenheit = np.array([float(value * Decimal("1.8") + 32) for value in typed])
    assert convert_values(fahrenheit, *get_conversion("°F", "degC")).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("unit", "target", "factor"),
    [
        *[(mm, "cm", 0.1) for mm in ("MM", "Mm", " mm ", "Millimetres", "mm.", "ｍｍ")],
        *[(f, "°C", 5 / 9) for f in ("F", "° f", "deg F", "degf", "℉", "Fahrenheit")],
        ("MW", "W", 1e6),
        ("mW", "W", 1e-3),
        ("KG", "g", 1e3),
        ("cm²", "m2", 1e-4),
        ("km/h", "m / s", 1 / 3.6),
        ("Counts per Well", "counts per well", 1),
    ],
)
def test_units_are_read_however_they_are_typed(unit, target, factor):
    assert get_conversion(unit, target)[0] == pytest.approx(factor)


@pytest.mark.parametrize(
    ("unit", "target"), [("kg", "cm"), ("Mg", "g"), ("mpa", "Pa"), ("9**9**9", "m"), ("dB", "%")]
)
def test_an_unknown_or_ambiguous_unit_is_refused(unit, target):
    with pytest.raises(DataError):
        get_conversion(unit, target)


def slow_twins(rows):
    groups = [{index} for index in range(len(rows))]
    for a, row in enumerate(rows):
        fits = {
            r
            for r in rows
            if None not in r and all(x in (None, y) for x, y in zip(row, r, strict=True))
        }
        for b, other in enumerate(rows):
            if row == other or (row.count(None) == 1 and other in fits and len(fits) <= 3):
                for member in (joined := groups[a] | groups[b]):
                    groups[member] = joined
    return [min(group) for group in groups]


@given(
    st.lists(
        st.tuples(*[st.sampled_from([None, 0.0, -0.0, 1, 2, 3, 4])] * 2), min_size=1, max_size=30
    )
)
def test_duplicate_groups_match_the_definition(rows):
    assert twins.find_duplicate_groups(np.array(rows, dtype=float)).tolist() == slow_twins(rows)


def test_rows_whose_hashes_collide_are_not_duplicates(monkeypatch):
    monkeypatch.setattr(twins, "hash_rows", lambda values, salt: np.zeros(len(values), np.uint64))
    assert twins.find_exact_duplicates(np.array([[1.0], [2.0], [1.0], [2.0], [3.0]])).tolist() == [
        0,
        1,
        0,
        1,
        4,
    ]


def test_duplicates_are_coincidental_in_coarse_data_only():
    rng = np.random.default_rng(0)
    coarse, fine = rng.integers(0, 3, (500, 2)).astype(float), rng.normal(size=(400, 2))
    repeated = np.vstack([fine, fine[:100]])
    actual = [
        twins.are_coincidental(values, twins.find_duplicate_groups(values))
        for values in (coarse, fine, repeated)
    ]
    assert actual == [True, False, False]
