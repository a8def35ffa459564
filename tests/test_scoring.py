"""A run's scores: fold means, model comparison, selection, groups, thresholds and calibration."""

from dataclasses import fields, replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.special import expit, logit, ndtri
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from splitaudit.audit.scoring import RunScores, score_run
from splitaudit.core.features import SampleMetadata
from splitaudit.core.target import Target
from splitaudit.errors import ConfigError
from splitaudit.metrics.intervals import ClusterStructure
from splitaudit.metrics.scorers import get_metric
from splitaudit.metrics.selection import correct_selection, estimate_optimism
from splitaudit.models.evaluation import FoldPredictions, Predictions

ROWS = np.arange(600)
NOISE = np.random.default_rng(0).normal(size=(4, 600))
LABELS = (np.random.default_rng(1).random(600) < 0.3) * 1.0
TARGET = Target(LABELS, ("0", "1"), 1)
STRONG, SIMILAR, WEAK = (
    expit(shift * LABELS + NOISE[index] - 1.5) for index, shift in enumerate((1.8, 1.6, 0.3))
)


def make_predictions(probabilities):
    rows, scores = np.arange(len(probabilities)), np.c_[1 - probabilities, probabilities]
    return Predictions(rows % 5, rows, FoldPredictions((probabilities > 0.5) * 1.0, scores))


def score_probabilities(
    models, metric="roc_auc", target=TARGET, units=ROWS, scorer=None, **options
):
    predictions = {
        "nearest": Predictions(ROWS % 5, ROWS, FoldPredictions((NOISE[3] > 0.5) * 1.0)),
        "majority": make_predictions(np.full(600, 0.3)),
        **{name: make_predictions(probabilities) for name, probabilities in models.items()},
    }
    metadata = SampleMetadata(target.strata, ROWS, identity=units)
    metric = get_metric(metric, scorer)
    return score_run(target, metadata, predictions, ClusterStructure(units), metric, **options)


@pytest.mark.parametrize("metric", ["roc_auc", "brier", "neg_log_loss"])
def test_models_are_ranked_and_only_a_clear_difference_is_distinguishable(metric):
    scores = score_probabilities({"weak": WEAK, "similar": SIMILAR, "strong": STRONG}, metric)
    best, similar, weak = scores.comparison
    assert scores.model == scores.selection.best == best.model != "weak" == weak.model
    assert [row.is_distinguishable for row in scores.comparison] == [False, False, True]
    assert weak.difference_low < weak.difference < weak.difference_high
    assert similar.difference == pytest.approx(similar.value - best.value)
    assert scores.selection.candidate_count == 3 and scores.selection.optimism > 0
    corrected = best.value - scores.metric_sign * scores.selection.optimism
    assert scores.selection.corrected.value == pytest.approx(corrected)


def test_one_model_or_copies_of_it_have_no_selection_bias():
    assert score_probabilities({"model": STRONG}).selection is None
    assert score_probabilities({"a": STRONG, "b": STRONG}).selection.optimism == pytest.approx(
        0, abs=1e-6
    )


@pytest.mark.parametrize(("count", "true_auc"), [(5, 0.5), (20, 0.5), (100, 0.5), (20, 0.6)])
def test_the_corrected_auc_is_near_the_true_one(count, true_auc):
    rng, corrected = np.random.default_rng(count), []
    for _ in range(10):
        target = Target(rng.integers(0, 2, 1000) * 1.0, ("0", "1"), 1)
        logits = rng.normal(size=(count, 1000))
        logits[0] += 2**0.5 * ndtri(true_auc) * target.values
        candidates = {str(i): make_predictions(expit(row)) for i, row in enumerate(logits)}
        clusters = ClusterStructure(np.arange(1000))
        selection = correct_selection(get_metric("roc_auc"), target, candidates, clusters)
        corrected.append(selection.corrected.value)
    assert np.mean(corrected) == pytest.approx(true_auc, abs=0.02)


def test_the_optimism_is_near_that_of_resampling_the_rows():
    rng, out_of_bag = np.random.default_rng(0), []
    is_correct = rng.random((400, 20)) < 0.5
    for counts in rng.multinomial(400, np.full(400, 1 / 400), 1000):
        out_of_bag.append(is_correct[counts == 0, (counts @ is_correct).argmax()].mean())
    values = is_correct.mean(axis=0)
    optimism = estimate_optimism(values, (is_correct - values) / 400)
    assert optimism == pytest.approx(values.max() - np.mean(out_of_bag), rel=0.2)


def test_a_pooled_r2_has_its_mean_over_folds_beside_it():
    fold = ROWS // 200
    labels = 10 * fold + NOISE[0]
    model = Predictions(fold, ROWS, FoldPredictions(labels + 2 * NOISE[1]))
    target, clusters = Target(labels), ClusterStructure(ROWS)
    metadata = SampleMetadata(target.strata, ROWS)
    predictions = dict.fromkeys(("nearest", "mean", "model"), model)
    scores = score_run(target, metadata, predictions, clusters, get_metric("r2"))
    by_fold = [sk.r2_score(labels[fold == k], model.outputs.value[fold == k]) for k in range(3)]
    assert scores.headline().value > 0.9 and scores.fold_mean < 0
    assert scores.fold_mean == pytest.approx(np.mean(by_fold))


def test_a_threshold_sets_the_predicted_class_and_the_four_rates():
    scores, y_pred = (
        score_probabilities({"model": STRONG}, "accuracy", threshold=0.2),
        STRONG >= 0.2,
    )
    (tn, fp), (fn, tp) = sk.confusion_matrix(LABELS, y_pred)
    rates = [rate.value for rate in vars(scores.threshold_statistics).values()]
    assert rates == pytest.approx([tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)])
    assert scores.headline().value == pytest.approx((tp + tn) / 600)
    assert scores.answers == ["0"]


def test_calibration_equals_a_logistic_regression_on_the_logits():
    calibration = score_probabilities({"model": STRONG}).calibration
    fitted = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(STRONG)[:, None], LABELS)
    assert calibration.slope.value == pytest.approx(fitted.coef_.item(), abs=1e-4)
    assert expit(logit(STRONG) + calibration.intercept.value).mean() == pytest.approx(LABELS.mean())
    assert calibration.slope.low < calibration.slope.value < calibration.slope.high


def test_separated_classes_have_no_calibration():
    assert score_probabilities({"model": 0.1 + 0.8 * LABELS}).calibration is None


@pytest.mark.parametrize("is_unit", [False, True])
def test_each_group_gets_its_score_with_an_interval(is_unit):
    sites = np.where(ROWS < 590, ROWS % 3, -1)
    by = ("site", sites, ["10", "9", "north"])
    breakdown = score_probabilities(
        {"model": STRONG}, "f1", units=ROWS % 3 if is_unit else ROWS, by=by
    ).breakdown
    assert [group.group for group in breakdown] == ["9", "10", "north"]
    for group, site in zip(breakdown, (1, 0, 2), strict=True):
        expected = sk.f1_score(LABELS[sites == site], STRONG[sites == site] > 0.5)
        assert (group.rows, group.value) == ((sites == site).sum(), pytest.approx(expected))
        assert 0.1 < group.high - group.low < 0.5


def test_a_group_with_one_class_has_no_auc():
    breakdown = score_probabilities(
        {"model": STRONG}, by=("label", LABELS.astype(int), ["0", "1"])
    ).breakdown
    assert [group.value for group in breakdown] == [None, None]


def test_rows_of_weight_zero_count_nowhere():
    scores = score_probabilities(
        {"model": STRONG}, "accuracy", replace(TARGET, weights=(ROWS < 100) * 2.0)
    )
    assert scores.headline().value == pytest.approx(np.mean((STRONG > 0.5)[:100] == LABELS[:100]))
    assert scores.headline().units == scores.rows["model"] == 100


def test_the_count_of_correct_rows_ignores_the_weights():
    scores = score_probabilities(
        {"model": STRONG}, "accuracy", replace(TARGET, weights=1 + 9 * LABELS)
    )
    assert scores.correct("model") == ((STRONG > 0.5) == LABELS).sum()


def test_signal_is_detected_despite_an_optimal_baseline():
    target, metric = replace(TARGET, positive=0, is_positive_declared=True), "recall"
    scores = score_probabilities({"model": STRONG}, metric, target)
    assert scores.outcomes[scores.gain] == "worse" and not scores.lacks_signal
    assert score_probabilities({"model": expit(NOISE[0])}, metric, target).lacks_signal


def test_a_scorer_may_be_undefined_for_the_baseline_but_not_for_the_model():
    def compute_correlation(estimator, inputs, labels):
        return np.corrcoef(estimator.predict(inputs), labels)[0, 1]

    scores = score_probabilities(
        {"model": STRONG}, "compute_correlation", scorer=compute_correlation
    )
    assert (
        scores.metric == "compute_correlation"
        and scores.headline()
        and not scores.headline("majority")
    )
    with pytest.raises(ConfigError, match="ZeroDivisionError"):
        score_probabilities(
            {"model": STRONG}, "broken", scorer=lambda estimator, inputs, labels: 1 / 0
        )


def test_scores_survive_json_and_a_summary_without_the_optional_fields_loads():
    adapter = TypeAdapter(RunScores)
    scores = score_probabilities(
        {"a": STRONG, "b": WEAK}, "brier", by=("site", ROWS % 2, ["x", "y"])
    )
    assert adapter.validate_json(adapter.dump_json(scores)) == scores
    required = {field.name for field in fields(RunScores)[:13]}
    stored = adapter.validate_json(adapter.dump_json(scores, include=required))
    assert (stored.metric_title, stored.metric_sign, stored.selection) == ("Brier score", -1, None)


def test_precision_allows_for_folds_without_a_positive_prediction():
    probabilities = np.where((ROWS % 5 == 0) & (LABELS == 1), 0.9, 0.1)
    precision = score_probabilities({"model": probabilities}, "precision").headline()
    assert precision.value == pytest.approx(0.2) and precision.high > 0.6


def test_a_group_without_a_positive_row_has_no_recall():
    by = "label", LABELS.astype(int), ["0", "1"]
    negatives, positives = score_probabilities({"model": STRONG}, "recall", by=by).breakdown
    assert negatives.value is None and positives.value > 0.5


def test_a_group_has_no_recall_without_the_class_that_the_scorer_names():
    by = "label", LABELS.astype(int), ["0", "1"]
    scorer = sk.make_scorer(sk.recall_score, pos_label=0)
    negatives, positives = score_probabilities(
        {"model": STRONG}, "own", scorer=scorer, by=by
    ).breakdown
    assert positives.value is None and negatives.value == pytest.approx(
        np.mean(STRONG[LABELS == 0] <= 0.5)
    )


def test_probabilities_rounded_to_0_or_1_keep_their_calibration_slope():
    exact = expit(2 * (2 * LABELS - 1 + NOISE[0]))
    rounded = (exact * 20).round() / 20
    assert np.isin(rounded, [0, 1]).mean() > 0.1
    expected, actual = (
        score_probabilities({"model": p}).calibration.slope.value for p in (exact, rounded)
    )
    assert actual == pytest.approx(expected, abs=0.1)
    assert score_probabilities({"model": exact.round()}).calibration is None
