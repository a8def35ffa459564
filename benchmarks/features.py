"""Time `check` with each option and kind of leak, at a usual size and at ten times that."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import Row
from benchmarks.timing import SPLITAUDIT, Timing, format_growth, scale_rows, time_command

USUAL_ROW_COUNT = 5000
CHECK = [*SPLITAUDIT, "check", "d.parquet", "--label", "y"]
MODEL = """
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def make():
    return make_pipeline(StandardScaler(), HistGradientBoostingClassifier(max_iter=50))

def compute_cost(y_true, y_pred):
    return (5 * (y_true > y_pred) + (y_true < y_pred)).mean()

cost = make_scorer(compute_cost, greater_is_better=False)
"""
GROUPED_CHECK = [*CHECK, "--identity", "who"]
COMPARED_MODELS = ["LogisticRegression", "GaussianNB", "HistGradientBoostingClassifier"]
Frame = pd.DataFrame
Rng = np.random.Generator


def make_regression(rng: Rng, row_count: int) -> Frame:
    frame = Frame(rng.gamma(4, size=(row_count, 12)).round(3)).add_prefix("x")
    return frame.assign(
        y=(frame.x0 * frame.x1 / 4 - frame.x2 + rng.normal(0, 2, row_count)).round(2)
    )


def make_classification(rng: Rng, row_count: int) -> Frame:
    frame = make_regression(rng, row_count)
    return frame.assign(y=(frame.y > frame.y.quantile(0.8)).astype(int))


def make_grouped(rng: Rng, row_count: int, noise: float = 0.7, group_size: int = 8) -> Frame:
    group_ids = rng.integers(0, row_count // group_size, row_count)
    frame = make_classification(rng, row_count // group_size).iloc[group_ids].reset_index(drop=True)
    frame.iloc[:, :-1] += rng.normal(0, noise, (row_count, 12))
    return frame.round(4).assign(who=[f"P{group_id}" for group_id in group_ids])


def make_predicted(rng: Rng, row_count: int) -> Frame:
    frame = make_grouped(rng, row_count)
    return frame.assign(
        fold=rng.integers(0, 5, row_count), pred=0.3 * frame.y + 0.7 * rng.random(row_count)
    )


def make_drifting(rng: Rng, row_count: int) -> Frame:
    frame, walks = (
        make_regression(rng, row_count),
        rng.normal(0, 20 / row_count**0.5, (3, row_count)).cumsum(axis=1),
    )
    taken = pd.date_range("2020", periods=row_count, freq="h")
    return frame.assign(x3=walks[0], x4=walks[1], y=frame.y + walks[2], taken=taken)


def make_spatial(rng: Rng, row_count: int) -> Frame:
    frame, (north, east) = make_regression(rng, row_count), rng.random((2, row_count))
    spatial_effect = 6 * np.sin(25 * north) * np.sin(25 * east)
    return frame.assign(latitude=50 + north, longitude=8 + east, y=frame.y + spatial_effect)


def make_embeddings(rng: Rng, row_count: int) -> Frame:
    source = rng.integers(0, row_count, row_count)
    vectors = rng.normal(size=(row_count, 64))[source] + rng.normal(0, 0.02, (row_count, 64))
    return Frame({"emb": list(vectors.astype(np.float32)), "y": source % 2})


def make_oversampled(rng: Rng, row_count: int) -> Frame:
    from imblearn.over_sampling import SMOTE

    frame = make_classification(rng, row_count * 5 // 8)
    features, labels = SMOTE(random_state=0).fit_resample(frame.drop(columns="y"), frame.y)
    return features.assign(y=labels).sample(frac=1, random_state=rng, ignore_index=True)


def make_target_encoded(rng: Rng, row_count: int) -> Frame:
    frame = make_classification(rng, row_count)
    return frame.assign(
        rate=frame.y.groupby(rng.integers(0, row_count // 5, row_count)).transform("mean")
    )


def make_python_command(arguments: str) -> list[str]:
    """Return a command that calls `splitaudit.check` on the frame, with further `arguments`."""
    setup = "import pandas, splitaudit, model; frame = pandas.read_parquet('d.parquet')"
    return [sys.executable, "-c", f"{setup}; splitaudit.check(frame, label='y', {arguments})"]


Case = tuple[Callable[[Rng, int], Frame], list[str]]
# A scorer that splitaudit has no closed form for gets its interval from a cluster bootstrap.
QUICK_CASES: dict[str, Case] = {
    "a declared identity": (make_grouped, GROUPED_CHECK),
    "… and a scikit-learn scorer": (
        make_grouped,
        [*GROUPED_CHECK, "--metric", "matthews_corrcoef"],
    ),
    "… and a custom scorer (bootstrap)": (
        make_grouped,
        [*GROUPED_CHECK, "--metric", "model.py:cost"],
    ),
    "… and three models (comparison)": (
        make_grouped,
        [*GROUPED_CHECK, *(f"--model={name}" for name in COMPARED_MODELS)],
    ),
    "an undeclared group (scenarios)": (make_grouped, CHECK),
}
CASES: dict[str, Case] = QUICK_CASES | {
    "classification, no leak": (make_classification, CHECK),
    "regression, no leak": (make_regression, CHECK),
    "a Pipeline from a file": (make_grouped, [*GROUPED_CHECK, "--model", "model.py:make"]),
    "a live Pipeline in Python": (
        make_grouped,
        make_python_command("identity='who', model=model.make()"),
    ),
    "a custom scorer in Python": (
        make_grouped,
        make_python_command("identity='who', metric=model.cost"),
    ),
    "three models in Python": (
        make_grouped,
        make_python_command(f"identity='who', model={COMPARED_MODELS}"),
    ),
    "an undeclared group in Python": (make_grouped, make_python_command("")),
    "saved folds and predictions": (
        make_predicted,
        [*CHECK, "--fold-column", "fold", "--prediction-column", "pred"],
    ),
    "an undeclared time": (make_drifting, CHECK),
    "coordinates": (make_spatial, CHECK),
    "near-duplicates in 64 dimensions": (make_embeddings, CHECK),
    "SMOTE, then shuffled": (make_oversampled, CHECK),
    "a target encoding": (make_target_encoded, CHECK),
}


def time_case(name: str, row_count: int) -> Timing:
    make_frame, command = CASES[name]
    with tempfile.TemporaryDirectory() as directory:
        make_frame(np.random.default_rng(row_count), scale_rows(row_count)).to_parquet(
            Path(directory, "d.parquet")
        )
        Path(directory, "model.py").write_text(MODEL)
        return time_command(command, Path(directory))


def measure_features(is_quick: bool = False) -> Iterator[Row]:
    for name in QUICK_CASES if is_quick else CASES:
        yield format_growth(
            name, time_case(name, USUAL_ROW_COUNT), time_case(name, 10 * USUAL_ROW_COUNT)
        )
