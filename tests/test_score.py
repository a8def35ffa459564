"""Intervals, against scipy and hand arithmetic, and their coverage in a short simulation."""

import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.coverage import Cell, measure_coverage
from splitaudit.core.target import Target
from splitaudit.metrics.definitions import METRICS
from splitaudit.metrics.intervals import (
    ClusterStructure,
    Estimate,
    classify_difference,
    estimate_paired_difference,
    estimate_score,
    estimate_subgroup_difference,
    score_models,
)
from splitaudit.models.evaluation import FoldPredictions, Predictions
from splitaudit.models.learners import get_majority_class


def make_predictions(y_pred, fold_count=1):
    rows = np.arange(len(y_pred))
    return Predictions(rows % fold_count, rows, FoldPredictions(np.asarray(y_pred, dtype=float)))


def make_binary_target(y_true):
    return Target(np.asarray(y_true, dtype=float), ("a", "b"), 1)


def estimate_share(is_correct, units=None, metric="accuracy", y_true=None, time=None, fold_count=1):
    """Return the score of predictions that are correct in exactly the marked rows."""
    y_true = np.arange(len(is_correct)) % 2 if y_true is None else y_true
    result = make_predictions(np.where(is_correct, y_true, 1 - y_true), fold_count)
    clusters = ClusterStructure(np.arange(len(is_correct)) if units is None else units, time)
    return estimate_score(METRICS[metric], make_binary_target(y_true), result, clusters)


def get_bounds(estimate):
    return estimate.low, estimate.high


def compute_clopper_pearson(value, trials):
    successes, failures = value * trials, (1 - value) * trials
    return stats.beta.ppf(0.025, successes, failures + 1), stats.beta.ppf(
        0.975, successes + 1, failures
    )


def get_t_quantile(units):
    return stats.t.ppf(0.975, units - 1)


def test_the_baseline_takes_the_first_of_equally_frequent_labels():
    assert get_majority_class(np.array([0, 2, 1, 1, 2])) == 2


def test_independent_rows_get_nearly_the_clopper_pearson_interval():
    exact = stats.binomtest(34, 38).proportion_ci()
    assert get_bounds(estimate_share(np.arange(38) < 34)) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize(("fold_count", "trial_count"), [(1, 19), (5, 19 / 2)])
def test_units_that_are_correct_or_incorrect_as_a_whole_count_once_and_half_in_folds(
    fold_count, trial_count
):
    units = np.repeat(np.arange(20), 50)
    result = estimate_share(units < 15, units, fold_count=fold_count)
    assert (result.value, result.units) == (0.75, 20)
    assert get_bounds(result) == pytest.approx(
        compute_clopper_pearson(
            0.75, trial_count * (get_t_quantile(1000) / get_t_quantile(20)) ** 2
        )
    )


def test_a_perfect_score_counts_its_units_and_not_its_rows():
    result = estimate_share(np.ones(1000, bool), np.repeat(np.arange(20), 50))
    assert get_bounds(result) == pytest.approx(
        (0.025 ** (1 / (20 * (get_t_quantile(1000) / get_t_quantile(20)) ** 2)), 1)
    )


def test_balanced_accuracy_weighs_classes_equally():
    y_true = np.array([0] * 8 + [1] * 2)
    assert (
        estimate_share(np.arange(10) < 9, metric="balanced_accuracy", y_true=y_true).value == 0.75
    )
    assert (
        make_binary_target(y_true).is_imbalanced
        and not make_binary_target(np.arange(10) % 2).is_imbalanced
    )


@pytest.mark.parametrize("majority_error_count", [0, 1, 20])
@pytest.mark.parametrize("fold_count", [1, 5])
def test_five_correct_minority_rows_give_a_wide_interval(majority_error_count, fold_count):
    """Five of five allow a recall of .478, and so a balanced accuracy of .739."""
    y_true, is_correct = (np.arange(1000) >= 995) * 1, np.arange(1000) >= majority_error_count
    result = estimate_share(
        is_correct, metric="balanced_accuracy", y_true=y_true, fold_count=fold_count
    )
    assert result.value == pytest.approx(1 - majority_error_count / 995 / 2)
    assert 0.5 < result.low <= 0.74


@pytest.mark.parametrize(("fold_count", "factor"), [(1, 1), (5, 3)])
def test_a_difference_has_the_t_interval_of_the_units_means_with_one_more_unit(fold_count, factor):
    is_correct = np.random.default_rng(0).random((2, 60)) < 0.7
    y_true, units = np.arange(60) % 2, ClusterStructure(np.repeat(np.arange(12), 5))
    first, second = (
        make_predictions(np.where(mask, y_true, 1 - y_true), fold_count) for mask in is_correct
    )
    result = estimate_paired_difference(
        METRICS["accuracy"], make_binary_target(y_true), first, second, units
    )
    means = (is_correct[0] * 1.0 - is_correct[1]).reshape(12, 5).mean(axis=1)
    error = np.hypot(factor**0.5 * stats.sem(means), 0.5 / 12)
    assert result.value == pytest.approx(means.mean())
    assert get_bounds(result) == pytest.approx(stats.t.interval(0.95, 11, means.mean(), error))


def test_a_difference_is_taken_on_the_rows_that_both_sides_score():
    target, units = make_binary_target(np.ones(40)), ClusterStructure(np.arange(40))
    first, second = make_predictions(np.arange(40) >= 20), make_predictions(np.arange(40) >= 25)
    result = estimate_paired_difference(
        METRICS["accuracy"], target, first, second.select_rows(np.arange(20, 40)), units
    )
    assert (result.value, result.units) == (0.25, 20)


def test_an_error_has_a_t_interval_of_its_logarithm():
    rng = np.random.default_rng(0)
    y_true, errors = rng.normal(size=(2, 60))
    units = ClusterStructure(np.repeat(np.arange(12), 5))
    result = estimate_score(
        METRICS["mae"], Target(y_true), make_predictions(y_true + errors), units
    )
    means = np.abs(errors).reshape(12, 5).mean(axis=1)
    relative = np.hypot(stats.sem(means) / means.mean(), 0.5 / 12)
    expected = stats.t.interval(0.95, 11, np.log(means.mean()), relative)
    assert np.log(get_bounds(result)) == pytest.approx(expected)


def test_r2_has_a_t_interval_of_the_logarithm_of_what_is_unexplained():
    rng = np.random.default_rng(0)
    y_true, errors = rng.normal(size=(2, 50)) * [[2], [1]]
    units = ClusterStructure(np.arange(50))
    result = estimate_score(METRICS["r2"], Target(y_true), make_predictions(y_true + errors), units)
    residuals, deviations = errors**2, (y_true - y_true.mean()) ** 2
    relative = np.hypot(
        stats.sem(residuals / residuals.mean() - deviations / deviations.mean()), 2 / 50
    )
    expected = stats.t.interval(0.95, 49, np.log(residuals.sum() / deviations.sum()), relative)
    assert np.log([1 - result.high, 1 - result.low]) == pytest.approx(expected)


def test_a_lower_error_is_a_gain_and_a_negative_difference():
    y_true, units = np.arange(40.0), ClusterStructure(np.arange(40))
    close, far = make_predictions(y_true + 1), make_predictions(y_true + 3)
    assert estimate_paired_difference(METRICS["mae"], Target(y_true), close, far, units).value == 2
    difference = score_models(Target(y_true), {"nearest": close, "mean": far}, units)[
        "difference", "mae"
    ]
    assert difference.low < difference.value == -2 < difference.high
    assert classify_difference({"mae": difference}, METRICS["mae"]) == "beats"


def test_the_wider_of_two_clusterings_is_taken():
    rows = np.arange(100)
    by_time, by_tenth = (
        estimate_share(rows < 70, time=rows * 1.0),
        estimate_share(rows < 70, rows // 10),
    )
    assert by_time == by_tenth and by_time.low < estimate_share(rows < 70).low
    assert estimate_share(rows < 70, rows // 10, time=rows % 10 * 1.0) == by_tenth


def test_one_unit_has_no_bounds_and_nine_are_inconclusive():
    assert estimate_share(np.arange(5) < 3, np.zeros(5, dtype=int)) == Estimate(0.6, None, None, 1)
    verdicts = [
        classify_difference(
            {"accuracy": Estimate((low + high) / 2, low, high, units)}, METRICS["accuracy"]
        )
        for low, high, units in ((0.1, 0.3, 9), (0.1, 0.3, 10), (0, 0.3, 10), (-0.3, -0.1, 10))
    ]
    assert verdicts == ["too_few", "beats", "unclear", "worse"]


def test_a_gain_that_random_predictions_match_needs_a_second_metric():
    clear, unclear = Estimate(0.2, 0.1, 0.3, 50), Estimate(0.1, -0.1, 0.3, 50)
    assert (
        classify_difference({"f1_macro": clear, "balanced_accuracy": clear}, METRICS["f1_macro"])
        == "beats"
    )
    assert (
        classify_difference({"f1_macro": clear, "balanced_accuracy": unclear}, METRICS["f1_macro"])
        == "unclear"
    )


@pytest.mark.parametrize(
    ("cell", "metrics"),
    [(Cell("rare class", 32, False, "flexible"), 6), (Cell("regression", 100, True, "linear"), 3)],
)
def test_intervals_cover_the_score_on_new_identities_and_the_mean_effect(cell, metrics):
    with threadpool_limits(1):
        result = measure_coverage(cell, list(METRICS.values()), 100)
    assert len(result) == metrics
    for name, coverage in result.items():
        assert min(coverage.score, coverage.effect) >= 0.9, name
        assert max(coverage.score_width, coverage.effect_width) < 3, name
        assert cell.has_signal or coverage.beats <= 0.05, name
    assert not cell.has_signal or result["r2"].beats > 0.9


@pytest.mark.parametrize("row_count", [12, 40])
def test_a_difference_to_a_few_rows_that_are_all_correct_allows_for_chance(row_count):
    rows = np.arange(2000 + row_count)
    y_true, marked = rows % 2, rows < 2000
    result = make_predictions(np.where(marked & (rows % 5 == 0), 1 - y_true, y_true))
    estimate = estimate_subgroup_difference(
        METRICS["accuracy"], make_binary_target(y_true), result, marked, ClusterStructure(rows)
    )
    assert estimate.value == pytest.approx(-0.2)
    assert estimate.high == pytest.approx(0.8 - compute_clopper_pearson(1, row_count)[0], abs=0.025)
