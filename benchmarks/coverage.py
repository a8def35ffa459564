"""Coverage and width of the 95% confidence intervals, in seeded simulations.

The intervals' constants were chosen on seeds below FIRST_SEED.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.metrics.breakdown import compute_fold_mean
from splitaudit.metrics.definitions import METRICS, Metric
from splitaudit.metrics.intervals import (
    REFITTED_SCORE,
    ClusterStructure,
    Estimate,
    apply_metric_sign,
    cache_measurements,
    classify_difference,
    estimate_paired_difference,
    estimate_score,
)
from splitaudit.metrics.scorers import get_metric
from splitaudit.model_selection.base import SplitPlan
from splitaudit.model_selection.splitters import assign_folds
from splitaudit.models.evaluation import Fold, FoldPredictions, make_folds, predict_folds
from splitaudit.models.learners import Nearest, make_baseline
from splitaudit.models.preprocessor import Preprocessor

FIRST_SEED, REPEAT_COUNT, SCORER_REPEAT_COUNT = 10_000, 400, 100
ROWS_PER_GROUP, NEW_GROUP_COUNT, FEATURE_COUNT = 6, 1500, 3
PREVALENCES = {"balanced": 0.5, "rare class": 0.12, "regression": None}
SCORER_NAMES = (
    *("f1", "precision", "recall", "matthews_corrcoef", "neg_log_loss"),
    *("neg_mean_squared_error", "explained_variance"),
)


def score_f1(estimator, inputs, y_true):
    y_pred = estimator.predict(inputs)
    return 2 * (y_true @ y_pred) / max(y_true.sum() + y_pred.sum(), 1)


def score_cost(estimator, inputs, y_true):
    """Minus the mean cost, where a false negative costs 5 and a false positive 1."""
    errors = y_true - estimator.predict(inputs)
    return -(3 * np.abs(errors) + 2 * errors).sum() / len(errors)


def score_median_error(estimator, inputs, y_true):
    return -np.median(np.abs(y_true - estimator.predict(inputs)))


@cache
def list_scorers() -> list[Metric]:
    """Return scorers with an influence function, and callables that need the bootstrap."""
    callables = {
        "F1": (score_f1, "classification"),
        "cost": (score_cost, "classification"),
        "median error": (score_median_error, "regression"),
    }
    return [
        *map(get_metric, SCORER_NAMES),
        *(
            replace(get_metric(f"{name} (bootstrap)", scorer), task=task)
            for name, (scorer, task) in callables.items()
        ),
    ]


@dataclass(frozen=True)
class FastLearner:
    """Ridge or logistic regression ("linear"), or the mean of five neighbours ("flexible")."""

    name: str

    def _predict(self, train: Floats, labels: Floats, queries: Floats, is_binary: bool) -> Floats:
        if self.name == "flexible":
            distances = (train * train).sum(axis=1) - 2 * queries @ train.T
            return labels[np.argpartition(distances, 5, axis=1)[:, :5]].mean(axis=1)
        train, queries = (np.column_stack([x, np.ones(len(x))]) for x in (train, queries))
        link = expit if is_binary else lambda linear: linear
        penalty, weights = np.diag([1.0] * (train.shape[1] - 1) + [1e-3]), np.zeros(train.shape[1])
        for _ in range(8 if is_binary else 1):
            fitted = link(train @ weights)
            hessian = (train.T * (fitted * (1 - fitted) if is_binary else 1)) @ train + penalty
            weights += np.linalg.solve(hessian, train.T @ (labels - fitted) - penalty @ weights)
        return link(queries @ weights)

    def fit_predict(
        self, preprocessor: Preprocessor, target: Target, folds: Sequence[Fold]
    ) -> Iterator[FoldPredictions]:
        x, y, is_binary = preprocessor.features.values, target.values, bool(target.classes)
        for fold in folds:
            y_pred = self._predict(x[fold.train], y[fold.train], x[fold.validation], is_binary)
            if is_binary:
                yield FoldPredictions((y_pred > 0.5) * 1.0, np.column_stack([1 - y_pred, y_pred]))
            else:
                yield FoldPredictions(y_pred)


@dataclass(frozen=True)
class Cell:
    """One simulation setting. `kind` is a key of PREVALENCES, and `model` a FastLearner's name."""

    kind: str
    group_count: int
    has_signal: bool
    model: str


def make_preprocessor(values: Floats) -> Preprocessor:
    count = values.shape[1]
    return Preprocessor(Features(("",) * count, values, np.zeros(count, bool), np.ones(count)))


def _simulate_groups(rng: np.random.Generator, cell: Cell) -> tuple[Preprocessor, Target, Ints]:
    """Return groups with an offset and one class or level each, then new groups of one row."""
    count, prevalence = cell.group_count + NEW_GROUP_COUNT, PREVALENCES[cell.kind]
    groups = np.repeat(
        np.arange(count), np.where(np.arange(count) < cell.group_count, ROWS_PER_GROUP, 1)
    )
    levels = rng.normal(size=count)
    while prevalence and (levels := rng.random(count) < prevalence)[: cell.group_count].sum() < 2:
        pass
    values = rng.normal(size=(count, FEATURE_COUNT))[groups]
    values += 0.5 * rng.normal(size=values.shape)
    values += cell.has_signal * (0.9 if prevalence else 0.6) * levels[groups, None]
    if prevalence:
        target = Target(levels[groups].astype(float), ("0", "1"), 1)
    else:
        target = Target(levels[groups] + 0.4 * rng.normal(size=len(groups)))
    return make_preprocessor(values), target, groups


def _run_repeat(
    cell: Cell, metrics: Sequence[Metric], seed: int
) -> Iterator[tuple[str, tuple[Estimate, float, Estimate | None, bool]]]:
    """Yield each metric's score, true score, effect of group leakage and "beats the baseline"."""
    rng = np.random.default_rng([cell.group_count, seed])
    preprocessor, target, groups = _simulate_groups(rng, cell)
    size, clusters = cell.group_count * ROWS_PER_GROUP, ClusterStructure(groups)
    metadata = SampleMetadata(target.strata[:size], np.arange(size), identity=groups[:size])
    grouped, shuffled = (
        make_folds(assign_folds(metadata, SplitPlan(kind, 5, seed=seed)))
        for kind in ("identity", "random")
    )
    new_folds = [replace(fold, validation=np.arange(size, len(groups))) for fold in grouped]
    honest, leaky, new = (
        predict_folds(FastLearner(cell.model), preprocessor, target, folds)
        for folds in (grouped, shuffled, new_folds)
    )
    baseline = predict_folds(make_baseline(target), preprocessor, target, grouped)
    metrics, differences = [cache_measurements(metric) for metric in metrics], {}
    for metric in {m.name: m for m in (METRICS["roc_auc"], *metrics)}.values():
        gain = estimate_paired_difference(
            metric, target, honest, baseline, clusters, REFITTED_SCORE
        )
        if gain:
            differences[metric.name] = apply_metric_sign(gain, metric)
    for metric in metrics:
        if score := estimate_score(metric, target, honest, clusters):
            effect = estimate_paired_difference(metric, target, leaky, honest, clusters)
            beats = classify_difference(differences, metric) == "beats"
            yield metric.name, (score, compute_fold_mean(metric, target, new), effect, beats)


@dataclass(frozen=True)
class Coverage:
    """Fractions of the repeats. A width is the median, over the central 95% range of the errors."""

    score: float
    score_width: float
    effect: float
    effect_width: float
    beats: float


def _summarize_intervals(estimates: Sequence[Estimate], truth: Floats) -> tuple[float, float]:
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates]).T
    ideal_width = np.ptp(np.quantile(value - truth, [0.025, 0.975]))
    is_covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    return float(is_covered.mean()), float(np.median(high - low) / max(ideal_width, 1e-9))


def measure_coverage(
    cell: Cell, metrics: Sequence[Metric], repeat_count: int, first_seed: int = FIRST_SEED
) -> dict[str, Coverage]:
    """Return the coverage in `cell` of each of the `metrics` that applies, by name."""
    results = defaultdict(list)
    for seed in range(first_seed, first_seed + repeat_count):
        for name, result in _run_repeat(cell, metrics, seed):
            results[name].append(result)
    summary = {}
    for name, repeats in results.items():
        scores, truth, effects, beats = zip(*repeats, strict=True)
        mean_effect = np.full(len(effects), np.mean([effect.value for effect in effects]))
        summary[name] = Coverage(
            *_summarize_intervals(scores, np.array(truth)),
            *_summarize_intervals(effects, mean_effect),
            float(np.mean(beats)),
        )
    return summary


def _simulate_days(rng: np.random.Generator, days: Ints, rows_per_day: int, drift: float) -> Floats:
    """Return features and, in the last column, labels. Days have autocorrelated offsets."""
    offsets = 0.4 * rng.normal(size=(len(days), FEATURE_COUNT))
    for day in range(1, len(days)):
        offsets[day] = 0.5 * offsets[day - 1] + 0.75**0.5 * offsets[day]
    labels = rng.integers(0, 2, len(days) * rows_per_day)
    levels = np.repeat(offsets + drift * days[:, None] / 200, rows_per_day, axis=0)
    return np.column_stack([levels + rng.normal(size=levels.shape) + 1.2 * labels[:, None], labels])


def measure_time_coverage(drift: float, is_later: bool, repeat_count: int) -> float:
    """Return the coverage of 1-NN's accuracy on new rows of the validation period, or the next."""
    accuracy, time, is_covered = METRICS["accuracy"], np.arange(1600) // 8 * 1.0, []
    new_days = np.tile(np.arange(150, 200) + 50 * is_later, 60)
    for seed in range(repeat_count):
        rng = np.random.default_rng([7, seed])
        table = np.vstack(
            [_simulate_days(rng, np.arange(200), 8, drift), _simulate_days(rng, new_days, 1, drift)]
        )
        preprocessor, target = make_preprocessor(table[:, :-1]), Target(table[:, -1], ("0", "1"), 1)
        metadata = SampleMetadata(target.strata[:1600], np.arange(1600), time=time)
        [fold] = make_folds(assign_folds(metadata, SplitPlan("time")))
        new_fold = replace(fold, validation=np.arange(1600, len(table)))
        seen, new = (predict_folds(Nearest(), preprocessor, target, [f]) for f in (fold, new_fold))
        score = estimate_score(accuracy, target, seen, ClusterStructure(metadata.units, time))
        is_covered.append(score.low <= accuracy.measure(target, new).value <= score.high)
    return float(np.mean(is_covered))


CELLS = [
    Cell(*values)
    for values in product(PREVALENCES, (32, 100), (True, False), ("flexible", "linear"))
]


def _tabulate_coverage(metrics: Sequence[Metric], repeat_count: int) -> Iterator[tuple[str, ...]]:
    results = Parallel(-1)(delayed(measure_coverage)(cell, metrics, repeat_count) for cell in CELLS)
    for metric in metrics:
        cells = {c: r[metric.name] for c, r in zip(CELLS, results, strict=True) if metric.name in r}
        row = [metric.title]
        for key in ("score", "effect"):
            covered, widths = ([vars(c)[k] for c in cells.values()] for k in (key, f"{key}_width"))
            row.append(f"{np.mean(covered):.1%}, worst {min(covered):.1%}")
            row.append(f"{min(widths):.1f}× to {max(widths):.1f}×")
        yield *row, f"{max(c.beats for cell, c in cells.items() if not cell.has_signal):.1%}"


def measure_metrics() -> Iterator[tuple[str, ...]]:
    return _tabulate_coverage(list(METRICS.values()), REPEAT_COUNT)


def measure_scorers() -> Iterator[tuple[str, ...]]:
    return _tabulate_coverage(list_scorers(), SCORER_REPEAT_COUNT)


def measure_drift() -> Iterator[tuple[str, str]]:
    for drift, is_later in product((0, 1, 3), (False, True)):
        period = "the period after it" if is_later else "the validation period"
        coverage = measure_time_coverage(drift, is_later, REPEAT_COUNT)
        yield f"drift of {drift} SD, {period}", f"{coverage:.1%}"
