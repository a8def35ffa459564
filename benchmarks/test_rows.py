"""How near `honest` comes to the score on test rows whose labels it is not given.

Test rows are carved from real tables in two ways: new or known groups, and later or interleaved
times. The alternatives are to cross-validate always with shuffled folds, or always with the true
group or time kept apart. The tables are all the material ones of `real` and `fresh` within
`ROW_COUNT_RANGE`.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import accuracy_score, r2_score

import splitaudit
from benchmarks.real.reference import Folds, make_folds
from benchmarks.real.tasks import Task, read_tasks

ROW_COUNT_RANGE = range(300, 1501)
TEST_FRACTION, TREE_COUNT = 0.25, 20
CARVINGS = {
    ("grouped", True): "new groups",
    ("grouped", False): "known groups",
    ("time", True): "later times",
    ("time", False): "interleaved times",
}


def load_table(task: Task) -> tuple[pd.DataFrame, list[str]]:
    """Return the labeled rows with their features as complete numbers, and the features' names."""
    table = task.load_table().dropna(subset=[task.target, task.column]).reset_index(drop=True)
    names = list(table.columns.drop([task.target, *task.cause_columns, *task.identifiers]))
    for name in names:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = pd.factorize(table[name])[0]
        table[name] = table[name].astype(float).fillna(-1)
    return table[[*names, task.column, task.target]], names


def carve_test_rows(task: Task, table: pd.DataFrame, is_beyond: bool) -> np.ndarray:
    """Mark the test rows: beyond the task's boundary if `is_beyond`, and otherwise within it."""
    rng, codes = np.random.default_rng(0), pd.factorize(table[task.column])[0]
    count = codes.max() + 1
    if task.kind == "time" and is_beyond:
        return codes >= (1 - TEST_FRACTION) * count
    if task.kind == "time" or is_beyond:
        return rng.permutation(count)[codes] < TEST_FRACTION * count
    return rng.permutation(len(table)) < TEST_FRACTION * len(table)


def score_folds(
    task: Task, model: BaseEstimator, features: pd.DataFrame, labels: pd.Series, folds: Folds
) -> float:
    """Return the accuracy or R² of `model`, pooled over the validation rows of `folds`."""
    predictions = [
        clone(model).fit(features.iloc[train], labels.iloc[train]).predict(features.iloc[rows])
        for train, rows in folds
    ]
    expected = labels.iloc[np.concatenate([rows for _, rows in folds])]
    score = r2_score if task.task == "regression" else accuracy_score
    return score(expected, np.concatenate(predictions))


def measure_errors(
    task: Task, table: pd.DataFrame, names: list[str], is_beyond: bool
) -> list[float]:
    """Return the absolute errors of `honest`, of shuffled folds and of folds kept apart."""
    is_regression, is_test = task.task == "regression", carve_test_rows(task, table, is_beyond)
    forest = ExtraTreesRegressor if is_regression else ExtraTreesClassifier
    model, training = forest(TREE_COUNT, random_state=0), table[~is_test].reset_index(drop=True)
    holdout = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    truth = score_folds(task, model, table[names], table[task.target], holdout)
    answer = splitaudit.check(
        training,
        label=task.target,
        features=names,
        task=task.task,
        model=model,
        metric="r2" if is_regression else "accuracy",
        validation=table[is_test].drop(columns=task.target),
    ).answer
    estimates = [(answer["honest"] or answer["reported"])["value"]] + [
        score_folds(task, model, training[names], training[task.target], folds)
        for folds in make_folds(task, training)
    ]
    return [abs(estimate - truth) for estimate in estimates]


def measure() -> Iterator[list[str]]:
    """Yield, for each way of carving and for all, the mean and the median absolute error."""
    errors: dict[str, list[list[float]]] = {name: [] for name in CARVINGS.values()}
    for task in [*read_tasks("real"), *read_tasks("fresh")]:
        if task.is_material and task.kind in ("grouped", "time"):
            table, names = load_table(task)
            for is_beyond in (True, False) if len(table) in ROW_COUNT_RANGE else ():
                case = measure_errors(task, table, names, is_beyond)
                errors[CARVINGS[task.kind, is_beyond]].append(case)
    errors["**all**"] = [case for cases in errors.values() for case in cases]
    for name, cases in errors.items():
        summaries = zip(np.mean(cases, axis=0), np.median(cases, axis=0), strict=True)
        yield [name, str(len(cases)), *(f"{mean:.3f} ({median:.3f})" for mean, median in summaries)]
