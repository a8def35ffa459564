"""Steps that were fitted before a table was saved are detected, and only those."""

import numpy as np
import pytest

from splitaudit.core.features import Features
from splitaudit.detection.traces import (
    Encoding,
    PreprocessingStep,
    find_oversampling,
    find_preprocessing_steps,
    find_target_encodings,
)
from splitaudit.detection.traces.precision import infer_rounding_step

ORIGINAL_COUNT, MINORITY_COUNT = 500, 100


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_features(*columns, category=()):
    values = np.column_stack(columns).astype(float)
    width = values.shape[1]
    names = tuple(f"x{index}" for index in range(width))
    return Features(names, values, np.isin(np.arange(width), category), np.ones(width))


def make_imbalanced(rng, width=5):
    classes = rng.permutation(np.arange(ORIGINAL_COUNT) < MINORITY_COUNT).astype(int)
    return rng.normal(size=(ORIGINAL_COUNT, width)) + classes[:, None], classes


def apply_smote(
    rng, values, classes, fraction_range=(0, 1), count=ORIGINAL_COUNT - 2 * MINORITY_COUNT
):
    """The enlarged table, its classes, and the parents of the added rows."""
    minority = np.flatnonzero(classes)
    neighbors = np.linalg.norm(values[minority, None] - values[minority], axis=2).argsort(axis=1)
    first = rng.integers(0, len(minority), count)
    one, other = minority[first], minority[neighbors[first, rng.integers(1, 6, count)]]
    synthetic = values[one] + rng.uniform(*fraction_range, (count, 1)) * (
        values[other] - values[one]
    )
    return np.vstack([values, synthetic]), np.r_[classes, [1] * count], np.c_[one, other]


def test_the_step_is_what_was_recorded(rng):
    draws = rng.uniform(1, 90, 300)
    spread = 10 ** rng.uniform(-2, 3, 300)
    columns = [draws.round(), draws.round(2), [float(f"{v:g}") for v in spread], draws]
    values = np.column_stack([*columns, draws.astype(np.float32)])
    values[0] = np.nan
    step = infer_rounding_step(values)
    assert step[:4] == pytest.approx([1, 0.01, 0.001, 1e-10])
    assert np.spacing(np.float32(89)) <= step[4] < 1e-4


@pytest.mark.parametrize(("before", "after"), [(15, 15), (15, 4), (1, 4)])
def test_shuffled_smote_rows_are_found_with_their_parents(rng, before, after):
    values, classes = make_imbalanced(rng)
    values, classes, parents = apply_smote(rng, values.round(before), classes)
    order = rng.permutation(len(values))
    result = find_oversampling(make_features(values.round(after)[order]), classes[order])
    assert (result.kind, result.classes, result.is_complete) == ("interpolated", (1,), True)
    inverse_order = np.argsort(order)
    assert result.is_synthetic[inverse_order[ORIGINAL_COUNT:]].mean() >= 0.98
    assert result.is_synthetic[inverse_order[:ORIGINAL_COUNT]].sum() <= 2
    parent_indices = np.sort(order[result.parents[inverse_order[ORIGINAL_COUNT:]]])
    assert (parent_indices == np.sort(parents)).all(axis=1).mean() >= 0.97
    assert not result.is_synthetic[result.parents[result.is_synthetic]].any()


def test_rows_beyond_their_parent_are_mostly_found_and_not_called_complete(rng):
    values, classes, _ = apply_smote(rng, *make_imbalanced(rng), fraction_range=(-0.5, 1))
    order = rng.permutation(len(values))
    result = find_oversampling(make_features(values[order]), classes[order])
    assert result.is_synthetic[order >= ORIGINAL_COUNT].mean() >= 0.9
    assert not result.is_complete


def test_truncated_rows_are_found_in_order_and_never_complete_when_shuffled(rng):
    values, classes = make_imbalanced(rng)
    values, classes, _ = apply_smote(rng, (50 + 8 * values).round(), classes)
    result = find_oversampling(make_features(np.trunc(values)), classes)
    assert result.is_complete
    assert result.is_synthetic[ORIGINAL_COUNT:].mean() >= 0.98
    assert result.is_synthetic[:ORIGINAL_COUNT].sum() <= 2
    order = rng.permutation(len(values))
    result = find_oversampling(make_features(np.trunc(values)[order]), classes[order])
    assert result is None or not result.is_complete


def test_a_training_file_enlarged_after_the_split_has_no_parent_in_the_test(rng):
    values, classes, _ = apply_smote(rng, *make_imbalanced(rng))
    test_values, test_classes = make_imbalanced(rng)
    result = find_oversampling(
        make_features(np.vstack([values, test_values]).round(4)), np.r_[classes, test_classes]
    )
    assert result.is_complete
    assert np.array_equal(
        np.flatnonzero(result.is_synthetic), np.arange(ORIGINAL_COUNT, len(values))
    )
    assert result.parents.max() < ORIGINAL_COUNT


def test_repeats_of_one_class_keep_one_row_each(rng):
    values, classes = make_imbalanced(rng)
    source = rng.permutation(
        np.r_[np.arange(ORIGINAL_COUNT), rng.choice(np.flatnonzero(classes), 300)]
    )
    result = find_oversampling(make_features(values[source]), classes[source])
    assert (result.kind, result.is_complete) == ("repeated", True)
    assert sorted(source[~result.is_synthetic]) == list(range(ORIGINAL_COUNT))
    assert (source[result.parents[result.is_synthetic]] == source[result.is_synthetic, None]).all()


UNMODIFIED_TABLES = {
    "as drawn": lambda v, c: (v, c),
    "coarse": lambda v, c: (v.round(), c),
    "repeated in all classes": lambda v, c: (np.tile(v, (2, 1)), np.tile(c, 2)),
    "sorted by class": lambda v, c: (v[c.argsort()].round(1), np.sort(c)),
    "one quantity in three units": lambda v, c: (v[:, :1] * [1, 1.8, 2.54], c),
    "flags": lambda v, c: (v > 0, c),
    "empty and constant": lambda v, c: (v * [1, 1, 0, np.nan, 1], c),
    "three rows": lambda v, c: (v[:3], np.array([0, 1, 0])),
}


@pytest.mark.parametrize("kind", UNMODIFIED_TABLES)
def test_an_unmodified_table_has_no_trace(rng, kind):
    values, classes = UNMODIFIED_TABLES[kind](*make_imbalanced(rng))
    assert find_oversampling(make_features(values), classes) is None
    assert find_target_encodings(make_features(values), classes, None) == []
    assert find_preprocessing_steps(make_features(values), None) == []


ENCODERS = {
    "mean": lambda y, total, size: total / size,
    "smoothed": lambda y, total, size: (total + 7 * y.mean()) / (size + 7),
    "leave_one_out": lambda y, total, size: (total - y) / (size - 1),
}


@pytest.mark.parametrize("kind", ENCODERS)
@pytest.mark.parametrize("levels", [2, 3, None])
def test_an_encoding_is_detected_without_its_categories(rng, kind, levels):
    shop = rng.integers(0, 40, 600)
    classes = rng.integers(0, levels, 600) if levels else None
    y = (classes == 1) * 1.0 if levels else rng.normal(20, 3, 600).round(1)
    column = ENCODERS[kind](y, np.bincount(shop, y)[shop], np.bincount(shop)[shop])
    features = make_features(rng.random(600), column.round(4))
    result = find_target_encodings(features, classes, None if levels else y)
    assert result == [Encoding("x1", kind, 1 if levels else None)]


def test_good_predictors_are_no_encoding(rng):
    shop = rng.integers(0, 40, 4000)
    rate = rng.random(40)
    y = (rng.random(4000) < rate[shop]).astype(int)
    fitted = np.polyval(np.polyfit(rate[shop], y, 1), rate[shop]).clip(0, 1)
    assert (
        find_target_encodings(make_features(rate[shop].round(4), fitted.round(4), y), y, None) == []
    )


def project_components(values, rows):
    centred = values - values[rows].mean(axis=0)
    return centred @ np.linalg.svd(centred[rows], full_matrices=False)[2].T


def impute_mean(values, rows):
    with_missing = np.where(np.arange(len(values))[:, None] % 17 == 0, np.nan, values)
    return np.where(np.isnan(with_missing), np.nanmean(with_missing[rows], axis=0), with_missing)


STEPS = [
    ("standardized", lambda v, rows: (v - v[rows].mean(axis=0)) / v[rows].std(axis=0)),
    ("standardized", lambda v, rows: (v - v[rows].mean(axis=0)) / v[rows].std(axis=0, ddof=1)),
    ("range", lambda v, rows: (v - v[rows].min(axis=0)) / np.ptp(v[rows], axis=0)),
    ("mean_filled", impute_mean),
    ("components", project_components),
]


@pytest.mark.parametrize(("kind", "step"), STEPS)
def test_a_step_is_detected_with_the_rows_that_it_was_fitted_on(rng, kind, step):
    values = rng.normal(10, 3, (300, 4)).round(2)
    training = np.arange(300) < 150
    on_all, on_training = (
        make_features(step(values, rows).round(4)) for rows in (slice(None), training)
    )
    assert find_preprocessing_steps(on_all, None) == [PreprocessingStep(kind, on_all.names, "all")]
    assert find_preprocessing_steps(on_all, training) == [
        PreprocessingStep(kind, on_all.names, "both")
    ]
    assert find_preprocessing_steps(on_training, training) == [
        PreprocessingStep(kind, on_all.names, "training")
    ]


def test_designs_proportions_and_normal_draws_have_no_preprocessing_trace(rng):
    dose, heat = (grid.ravel() for grid in np.meshgrid(*[np.linspace(-1.234, 1.234, 5)] * 2))
    assert (
        find_preprocessing_steps(
            make_features(np.tile(dose, 8), np.tile(heat, 8), np.resize([-1, 1], 200)), None
        )
        == []
    )
    tries = rng.integers(2, 30, 400)
    share = rng.binomial(tries, rng.random(400)) / tries
    assert find_preprocessing_steps(make_features(share, rng.normal(size=400)), None) == []
    assert (
        find_preprocessing_steps(make_features(rng.normal(size=(50_000, 6)).round(2)), None) == []
    )
    assert find_preprocessing_steps(make_features(rng.random((50_000, 3)).round(4)), None) == []


def test_original_rows_with_significant_digits_are_not_marked_synthetic(rng):
    values, classes = make_imbalanced(rng)
    values = np.vectorize(lambda value: float(f"{value:.7g}"))(np.exp(2 * values))
    values, classes, _ = apply_smote(rng, values, classes)
    order = rng.permutation(len(values))
    result = find_oversampling(make_features(values[order]), classes[order])
    assert result.is_synthetic[order >= ORIGINAL_COUNT].mean() >= 0.98
    assert result.is_synthetic[order < ORIGINAL_COUNT].sum() <= 2


def test_a_short_run_in_a_balanced_coarse_table_is_not_oversampling(rng):
    classes = rng.permutation(np.arange(1976) % 2)
    classes = np.r_[classes[:900], [1] * 24, classes[900:1500], [0] * 24, classes[1500:]]
    assert find_oversampling(make_features(rng.integers(0, 2, (len(classes), 9))), classes) is None


@pytest.mark.parametrize("width", [3, 7])
def test_a_coarse_table_that_was_undersampled_is_not_oversampled(rng, width):
    classes = np.r_[rng.permutation(np.arange(400) < 100), [1] * 200].astype(int)
    assert find_oversampling(make_features(rng.integers(0, 3, (600, width))), classes) is None


@pytest.mark.parametrize("cast", [np.floor, np.ceil])
def test_dummies_that_no_longer_add_up_show_shuffled_rows(rng, cast):
    classes = make_imbalanced(rng)[1]
    dummies = [np.eye(4)[rng.integers(0, 4, ORIGINAL_COUNT)] for _ in range(5)]
    values, classes, _ = apply_smote(
        rng, np.hstack([rng.integers(0, 9, (ORIGINAL_COUNT, 2)), *dummies]), classes
    )
    order = rng.permutation(len(values))
    result = find_oversampling(make_features(cast(values.round(9))[order]), classes[order])
    assert result.classes == (1,) and result.is_synthetic[order >= ORIGINAL_COUNT].mean() > 0.8
