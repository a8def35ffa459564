"""Scripts to compare with: `python benchmarks/peer_scripts.py NAME FILE.csv` calls `run_NAME`.

The scripts fit and score a model, and audit nothing. The exceptions are `cleanlab` and
`deepchecks`, which run in separate environments.
"""

import sys
from typing import Any

MAX_LEVEL_COUNT = 50


def _make_nearest(labels: Any) -> Any:
    from sklearn.impute import SimpleImputer
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    estimator_class = KNeighborsRegressor if labels.dtype == float else KNeighborsClassifier
    return make_pipeline(SimpleImputer(), StandardScaler(), estimator_class(1, n_jobs=-1))


def run_nearest_holdout(path: str) -> None:
    import pandas as pd
    from sklearn.model_selection import train_test_split

    frame = pd.read_csv(path)
    labels = frame.pop("y")
    groups = frame.groupby(list(frame), dropna=False, sort=False).ngroup()
    is_validation = groups.isin(
        train_test_split(groups.unique(), test_size=0.25, random_state=0)[1]
    )
    print(
        _make_nearest(labels)
        .fit(frame[~is_validation], labels[~is_validation])
        .score(frame[is_validation], labels[is_validation])
    )


def run_pykdtree_holdout(path: str) -> None:
    import numpy as np
    from pyarrow import csv
    from pykdtree.kdtree import KDTree

    table = csv.read_csv(path)
    labels = table["y"].combine_chunks().dictionary_encode().indices.to_numpy()
    values = np.column_stack([column.to_numpy() for column in table.drop_columns("y").columns])
    rng = np.random.default_rng(0)
    groups = np.unique(values @ rng.random(values.shape[1]), return_inverse=True)[1]
    is_validation = (rng.random(groups.max() + 1) < 0.25)[groups]
    train, validation = values[~is_validation], values[is_validation]
    mean = np.nanmean(train, axis=0)
    train, validation = (np.nan_to_num(side - mean) for side in (train, validation))
    scale = train.std(axis=0, ddof=1)
    index = KDTree(train / scale).query(validation / scale)[1]
    print((labels[~is_validation][index] == labels[is_validation]).mean())


def run_nearest_folds(path: str) -> None:
    import pandas as pd
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    frame = pd.read_csv(path)
    labels, folds = frame.pop("y"), StratifiedKFold(5, shuffle=True, random_state=0)
    print(cross_val_score(_make_nearest(labels), frame, labels, cv=folds).mean())


def run_shuffled_and_grouped(path: str) -> None:
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_validate

    frame = pd.read_csv(path)
    labels, group_ids = frame.pop("y"), frame.pop("person")
    model = RandomForestClassifier(random_state=0)
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    for folds, groups in ((shuffled, None), (GroupKFold(5), group_ids)):
        scores = cross_validate(model, frame, labels, groups=groups, cv=folds, n_jobs=-1)
        print(scores["test_score"].mean())


def run_extra_trees(path: str, encoding: str, task: str, target: str, *identifiers: str) -> None:
    """Cross-validate `check`'s default model once, ignoring text columns with many levels."""
    import pandas as pd
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
    from sklearn.model_selection import KFold, cross_val_score

    frame = pd.read_csv(path, encoding=encoding).rename(columns=str.strip).dropna(subset=target)
    labels, level_counts = frame.pop(target), frame.select_dtypes(exclude="number").nunique()
    ignored = [*identifiers, *level_counts.index[level_counts > MAX_LEVEL_COUNT]]
    features = pd.get_dummies(frame.drop(columns=ignored)).astype("float32")
    params = {"n_estimators": 50, "min_samples_split": 5, "n_jobs": -1, "random_state": 0}
    if task == "classification":
        model, labels = ExtraTreesClassifier(**params), labels.astype(str)
    else:
        model = ExtraTreesRegressor(max_features=0.5, **params)
    values = features.fillna(features.mean()).fillna(0).to_numpy()
    print(cross_val_score(model, values, labels, cv=KFold(shuffle=True, random_state=0)).mean())


def run_cleanlab(path: str) -> None:
    import pandas as pd
    from cleanlab import Datalab

    frame = pd.read_csv(path)
    lab = Datalab({"y": frame.pop("y").tolist()}, label_name="y")
    values = ((frame - frame.mean()) / frame.std()).to_numpy()
    lab.find_issues(features=values, issue_types={"near_duplicate": {}, "non_iid": {}})
    print(lab.get_issue_summary())


def run_deepchecks(path: str) -> None:
    import os

    os.environ["DISABLE_LATEST_VERSION_CHECK"] = "true"
    os.environ["DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY"] = "true"
    import pandas as pd
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.suites import train_test_validation

    frame = pd.read_csv(path)
    validation = frame.sample(frac=0.25, random_state=0)
    datasets = [
        Dataset(part, label="y", cat_features=[])
        for part in (frame.drop(validation.index), validation)
    ]
    print(len(train_test_validation().run(*datasets).get_passed_checks()))


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1]}"](*sys.argv[2:])
