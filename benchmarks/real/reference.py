"""Measure how much shuffled folds inflate a random forest's score, with scikit-learn alone.

`python -m benchmarks.real.reference SOURCE [TASK...]` prints the stored and the recomputed
inflation of each task, and fails if they differ.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.real.tasks import RDATASETS_SETS, Task, read_tasks

FOLD_COUNT = 5
TREE_COUNT = 60
MAX_LEVEL_COUNT = 50
MAX_FILE_ROW_COUNT = 6000
TOLERANCE = 0.005
Folds = list[tuple[np.ndarray, np.ndarray]]


def _make_encoder(features: pd.DataFrame) -> ColumnTransformer:
    """Impute and scale numbers, one-hot encode categories, and ignore other text."""
    numeric = features.select_dtypes("number").columns
    categorical = [
        name
        for name in features.columns.drop(numeric)
        if features[name].nunique() <= MAX_LEVEL_COUNT
    ]
    numeric_steps = Pipeline([("impute", SimpleImputer()), ("scale", StandardScaler())])
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    return ColumnTransformer(
        [("numeric", numeric_steps, list(numeric)), ("categorical", one_hot, categorical)]
    )


def _fit_pipeline(
    forest: object, features: pd.DataFrame, target: pd.Series, train: np.ndarray
) -> Pipeline:
    pipeline = Pipeline([("encode", _make_encoder(features)), ("forest", forest)])
    return pipeline.fit(features.iloc[train], target.iloc[train])


def compute_mean_auc(features: pd.DataFrame, target: pd.Series, folds: Folds) -> float:
    """Return the one-vs-rest ROC AUC, averaged over the classes of a fold and then over folds."""
    scores = []
    for fold, (train, validation) in enumerate(folds):
        forest = RandomForestClassifier(TREE_COUNT, random_state=0)
        model = _fit_pipeline(forest, features, target, train)
        probabilities = model.predict_proba(features.iloc[validation])
        for label, probability in zip(model.classes_, probabilities.T, strict=True):
            is_member = target.iloc[validation] == label
            if is_member.nunique() == 2:
                scores.append((fold, roc_auc_score(is_member, probability)))
    return pd.DataFrame(scores, columns=["fold", "auc"]).groupby("fold").auc.mean().mean()


def compute_pooled_r2(features: pd.DataFrame, target: pd.Series, folds: Folds) -> float:
    y_true, y_pred = [], []
    for train, validation in folds:
        forest = RandomForestRegressor(TREE_COUNT, max_features=0.5, random_state=0)
        model = _fit_pipeline(forest, features, target, train)
        y_pred.extend(model.predict(features.iloc[validation]))
        y_true.extend(target.iloc[validation])
    return r2_score(y_true, y_pred)


def make_folds(task: Task, table: pd.DataFrame) -> tuple[Folds, Folds]:
    """Return shuffled folds and honest folds, which score the same rows."""
    shuffled = list(KFold(FOLD_COUNT, shuffle=True, random_state=0).split(table))
    if task.kind == "grouped":
        groups = table[task.column]
        if task.group_pattern:
            groups = groups.str.extract(task.group_pattern, expand=False)
        splitter = GroupKFold(FOLD_COUNT, shuffle=True, random_state=0)
        return shuffled, list(splitter.split(table, groups=groups))
    if task.kind == "time":
        # Date formats vary, so the order of the times is that of their first rows in the file.
        ranks, times = pd.factorize(table[task.column])
        period = ranks * (FOLD_COUNT + 1) // len(times)
        rows = np.arange(len(table))
        forward = [(rows[period <= last], rows[period == last + 1]) for last in range(FOLD_COUNT)]
        return [(train, rows[period[rows] > 0]) for train, rows in shuffled], forward
    return shuffled, shuffled


def compute_inflation(task: Task, table: pd.DataFrame) -> float:
    """Return the shuffled score minus the honest one: 0 by definition for an independent task."""
    if task.kind == "independent":
        return 0.0
    table = table[table[task.target].notna()]
    if task.file and len(table) > MAX_FILE_ROW_COUNT:
        table = table.sample(MAX_FILE_ROW_COUNT, random_state=0).sort_index()
    text = table.select_dtypes(exclude="number").columns
    table = table.assign(**{name: table[name].astype("string").fillna("?") for name in text})
    target = table[task.target]
    all_features = table.drop(columns=[task.target, *task.identifiers])
    legitimate = all_features.drop(columns=task.cause_columns)
    shuffled, honest = make_folds(task, table)
    compute_score = compute_mean_auc if task.task == "classification" else compute_pooled_r2
    inflated = compute_score(all_features if task.kind == "proxy" else legitimate, target, shuffled)
    return float(inflated - compute_score(legitimate, target, honest))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("source", help=f"{', '.join(RDATASETS_SETS)} or a directory of CSV files")
    parser.add_argument("tasks", nargs="*")
    arguments = parser.parse_args()
    source = arguments.source if arguments.source in RDATASETS_SETS else Path(arguments.source)
    mismatches = []
    print("task stored recomputed")
    for task in read_tasks(source, arguments.tasks):
        inflation = compute_inflation(task, task.load_table())
        print(f"{task.name} {task.inflation:.4f} {inflation:.4f}", flush=True)
        if not abs(inflation - task.inflation) <= TOLERANCE:
            mismatches.append(task.name)
    if mismatches:
        raise SystemExit(
            f"The stored inflation is off by over {TOLERANCE}: {', '.join(mismatches)}"
        )


if __name__ == "__main__":
    main()
