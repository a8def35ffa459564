"""Apply leaking steps to real tables, save them as CSV, and count the detected traces.

The detectors were developed on every second task, from the first. The others have their own column.
A cell gives the count for tables saved in full, and then for four decimals.
"""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from imblearn import over_sampling
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from threadpoolctl import threadpool_limits

from benchmarks.real.tasks import Task, read_tasks
from splitaudit.core.features import Features
from splitaudit.detection.traces import (
    find_oversampling,
    find_preprocessing_steps,
    find_target_encodings,
)
from splitaudit.detection.traces.imputation import find_class_imputations
from splitaudit.detection.traces.rolling import find_rolling_statistics

Frame, Series = pd.DataFrame, pd.Series
Results = Iterator[tuple[str, bool]]
MAX_ROW_COUNT = 2000
SEPARATOR = " is "
FORMATS = (None, "%.4f")
TITLES = {
    "untouched": "Untouched: any trace named",
    "undersampled": "Classes cut to one size: oversampling named",
    "fractions, appended": "SMOTE and its variants, appended",
    "fractions, shuffled": "SMOTE and its variants, shuffled",
    "whole, appended": "… whole numbers only, appended",
    "dummies, shuffled": "… whole numbers with dummies, shuffled",
    "whole, shuffled": "… whole numbers without dummies, shuffled",
    "repeats, appended": "Repeated rows, appended",
    "repeats, shuffled": "Repeated rows, shuffled",
    "complete, appended": "Named and appended: an honest score is given",
    "complete, shuffled": "Named and shuffled: an honest score is given",
    "found": "Where it is given: 98% of synthetic rows found",
    "honest": "Where it is given: AUC within .04 of the original",
    "mean": "Target encoding, plain mean",
    "smoothed": "Target encoding, smoothed",
    "leave_one_out": "Target encoding, leave-one-out",
    "class_mean": "Imputed with each class's mean",
    "class_median": "Imputed with each class's median",
    "rolling": "Rolling statistic with the row's own label",
    "lagged": "Rolling statistic of earlier labels: named",
    "all_classes": "Every class enlarged, shuffled: an honest score is given",
    "boxes": "… with a fraction for each column",
    "standardized": "Standardized",
    "range": "Scaled to a range",
    "mean_filled": "Imputed with the mean",
    "components": "Principal components",
    "partition": "Named, with a partition: the fitted rows are right",
}
SAMPLERS = {
    "SMOTE": lambda x: over_sampling.SMOTE(random_state=0),
    "SMOTE after scaling": lambda x: over_sampling.SMOTE(random_state=0),
    "SMOTE on true and false": lambda x: over_sampling.SMOTE(random_state=0),
    "BorderlineSMOTE": lambda x: over_sampling.BorderlineSMOTE(random_state=0),
    "SVMSMOTE": lambda x: over_sampling.SVMSMOTE(random_state=0),
    "KMeansSMOTE": lambda x: over_sampling.KMeansSMOTE(
        random_state=0, cluster_balance_threshold=0.1
    ),
    "SMOTENC": lambda x: over_sampling.SMOTENC(list(x.select_dtypes("str")), random_state=0),
    "ADASYN": lambda x: over_sampling.ADASYN(random_state=0),
    "RandomOverSampler": lambda x: over_sampling.RandomOverSampler(random_state=0),
}


def round_trip_csv(frame: Frame, float_format: str | None) -> Features:
    frame = pd.read_csv(io.StringIO(frame.to_csv(index=False, float_format=float_format)))
    category = np.array([dtype.kind not in "iuf" for dtype in frame.dtypes])
    levels = {}
    for name in frame.columns[category]:
        codes, names = pd.factorize(frame[name])
        frame[name], levels[name] = np.where(codes < 0, np.nan, codes), list(map(str, names))
    values = np.ascontiguousarray(frame.to_numpy(float))
    return Features(tuple(frame), values, category, np.ones(len(category)), levels)


def load_task(task: Task) -> tuple[Frame, Series]:
    table = task.load_table().drop(columns=list(task.identifiers))
    table = table.dropna(subset=task.target).reset_index(drop=True)
    x, y = table.drop(columns=task.target), table[task.target]
    x = x.astype({name: "str" for name in x if x[name].dtype.kind not in "iuf"})
    return x, Series(pd.factorize(y, sort=True)[0]) if task.task == "classification" else y * 1.0


def split_label(y: Series) -> tuple[np.ndarray | None, np.ndarray | None]:
    return (y.to_numpy(), None) if y.dtype.kind == "i" else (None, y.to_numpy())


def measure_unmodified(x: Frame, y: Series, float_format: str | None) -> Results:
    features, (classes, numbers) = round_trip_csv(x, float_format), split_label(y)
    oversampling = find_oversampling(features, classes)
    encoded = find_target_encodings(features, classes, numbers)
    yield "untouched", bool(oversampling or encoded or find_preprocessing_steps(features, None))
    if classes is not None:
        # Equal classes are what an oversampler leaves, and must not be taken for its work.
        order = np.random.default_rng(0).permutation(len(y))
        rank = y.iloc[order].groupby(classes[order]).cumcount().to_numpy()
        rows = order[rank < max(y.value_counts().min(), 30)]
        yield "undersampled", find_oversampling(features.take(rows), classes[rows]) is not None


def compute_auc(x: np.ndarray, y: np.ndarray, used: np.ndarray) -> float:
    """A forest's score on the used rows. A row's fold does not depend on which others are used."""
    forest = RandomForestClassifier(40, min_samples_leaf=3, random_state=0)
    folds = PredefinedSplit(np.random.default_rng(0).integers(0, 5, len(y))[used])
    x, y = x[used], y[used]
    shares = cross_val_predict(forest, x, y, cv=folds, method="predict_proba")
    return np.mean(
        [roc_auc_score(y == c, shares[:, index]) for index, c in enumerate(np.unique(y))]
    )


def iterate_oversampled(x: Frame, y: Series) -> Iterator[tuple[str, Frame, Series, int]]:
    """Each sampler's table and how many rows were real, wherever it adds half a class or more."""
    kept = y.map(y.value_counts()) >= 10
    x, y = x[kept].dropna(axis=1, how="all"), y[kept]
    if y.dtype.kind != "i" or y.value_counts().max() < 1.5 * y.value_counts().min():
        return
    text = [name for name in x.select_dtypes("str") if x[name].nunique() <= 12]
    numbers = x.select_dtypes("number")
    mixed = numbers.fillna(numbers.median()).join(x[text].fillna("unknown"))
    coded = pd.get_dummies(mixed, prefix_sep=SEPARATOR, dtype=int)
    inputs = {"SMOTENC": mixed, "SMOTE after scaling": (coded - coded.mean()) / coded.std()}
    inputs["SMOTE on true and false"] = (
        pd.get_dummies(mixed, prefix_sep=SEPARATOR) if text else Frame()
    )
    for name, sampler in SAMPLERS.items():
        given = inputs.get(name, coded).dropna(axis=1)
        try:
            resampled, labels = sampler(given).fit_resample(given, y)
        except ValueError, RuntimeError:
            continue  # The sampler does not apply: no categories, no clusters or no border.
        if len(labels) >= len(y) + y.value_counts().min() / 2:
            yield name, resampled, labels, len(y)


def classify_values(name: str, resampled: Frame, shuffled: bool) -> str:
    """What a sampler's rows are made of, which decides the trace that they can leave."""
    if name == "RandomOverSampler":
        return "repeats"
    if (resampled.select_dtypes("number") % 1).any(axis=None):
        return "fractions"
    return "dummies" if shuffled and any(SEPARATOR in column for column in resampled) else "whole"


def measure_oversampling(
    name: str, resampled: Frame, labels: Series, size: int, float_format: str | None
) -> Results:
    features, classes = round_trip_csv(resampled, float_format), labels.to_numpy()
    # Of equal rows, any may stand for the real one, so the first ones do.
    row_ids = np.unique(np.c_[features.values, classes], axis=0, return_inverse=True)[1]
    rank, is_original = (
        Series(row_ids).groupby(row_ids).cumcount().to_numpy(),
        np.arange(len(resampled)) < size,
    )
    orders = {"appended": np.arange(len(resampled))}
    orders["shuffled"] = np.random.default_rng(0).permutation(len(resampled))
    for ordering, order in orders.items():
        result = find_oversampling(features.take(order), classes[order])
        yield (
            f"{classify_values(name, resampled, ordering == 'shuffled')}, {ordering}",
            result is not None,
        )
        if result:
            yield f"complete, {ordering}", result.is_complete
        if result and result.is_complete:
            kept = (
                rank
                < np.bincount(row_ids[order[~result.is_synthetic]], minlength=len(row_ids))[row_ids]
            )
            yield "found", kept[~is_original].mean() <= 0.02
            scored = () if (kept == is_original).all() else (kept, is_original)
            scores = [compute_auc(features.values, classes, used) for used in scored]
            yield "honest", not scores or np.ptp(scores) <= 0.04


def measure_encodings(x: Frame, y: Series, float_format: str | None) -> Results:
    """Encode the category with the most levels, if it has four, and then drop it."""
    levels = x.select_dtypes(["str", "integer"]).nunique()
    levels = levels[(levels >= 4) & (levels <= len(x) / 3)]
    if levels.empty:
        return
    by = x[levels.idxmax()].astype("str").fillna("unknown")
    labels = (y == y.max()) * 1.0 if y.dtype.kind == "i" else y
    total, size = labels.groupby(by).transform("sum"), labels.groupby(by).transform("size")
    encoder = TargetEncoder(target_type="continuous").fit(by.to_frame(), labels)
    if np.allclose(total / size, labels):
        return  # Each category has one target, so its mean is the target itself.
    for kind, column in (
        ("mean", total / size),
        ("smoothed", (total + 10 * labels.mean()) / (size + 10)),
        ("smoothed", encoder.transform(by.to_frame())[:, 0]),
        ("leave_one_out", ((total - labels) / (size - 1)).where(size > 1, labels.mean())),
    ):
        features = round_trip_csv(
            x.drop(columns=by.name).copy().assign(encoded=column), float_format
        )
        yield (
            kind,
            any(e.column == "encoded" for e in find_target_encodings(features, *split_label(y))),
        )


def measure_class_imputation(x: Frame, y: Series, float_format: str | None) -> Results:
    """Impute a fifth of the numeric column with the most values, separately in each class."""
    counts = x.select_dtypes("number").nunique()
    if y.dtype.kind != "i" or counts.empty or counts.max() < 20:
        return
    column = x[counts.idxmax()].mask(np.random.default_rng(0).random(len(x)) < 0.2)
    for statistic in ("mean", "median"):
        fill_values = column.groupby(y).transform(statistic)
        if fill_values.nunique() > 1:
            features = round_trip_csv(column.fillna(fill_values).to_frame(), float_format)
            yield f"class_{statistic}", bool(find_class_imputations(features, y.to_numpy()))


def measure_rolling(x: Frame, y: Series, float_format: str | None) -> Results:
    """Add window statistics of the label in file order, with and without the row's own label."""
    labels = (y == y.mode()[0]) * 1.0 if y.dtype.kind == "i" else y
    columns = {
        "mean": labels.rolling(7).mean(),
        "centered": labels.rolling(5, center=True).mean(),
        "sum": labels.rolling(3).sum(),
        "maximum": labels.rolling(3).max(),
        "exponential": labels.ewm(span=10).mean(),
    }
    lagged = {
        f"lagged {name}": column.shift(3 if name == "centered" else 1)
        for name, column in columns.items()
    }
    features = round_trip_csv(pd.concat([x, Frame(columns | lagged)], axis=1), float_format)
    encodings = find_rolling_statistics(features, labels.to_numpy(), np.arange(len(x)))
    names = {encoding.column for encoding in encodings}
    yield from (("rolling", name in names) for name in columns)
    yield from (("lagged", name in names) for name in lagged)


def measure_all_classes(x: Frame, y: Series, float_format: str | None) -> Results:
    """Enlarge every class to twice the largest, on lines and with a fraction for each column."""
    numbers = x.select_dtypes("number").dropna(axis=1, how="all")
    if y.dtype.kind != "i" or y.value_counts().min() < 20 or (numbers.nunique() > 10).sum() < 4:
        return
    rng, values = np.random.default_rng(0), numbers.fillna(numbers.median()).to_numpy(float)
    for title, width in (("all_classes", 1), ("boxes", values.shape[1])):
        parts, classes = [values], [y.to_numpy()]
        for code, size in y.value_counts().items():
            members, count = values[y == code], 2 * y.value_counts().max() - size
            neighbors = NearestNeighbors(n_neighbors=5).fit(members).kneighbors()[1]
            starts = rng.integers(size, size=count)
            offsets = members[neighbors[starts, rng.integers(5, size=count)]] - members[starts]
            parts.append(members[starts] + rng.random((count, width)) * offsets)
            classes.append(np.full(count, code))
        order = rng.permutation(sum(map(len, parts)))
        features = round_trip_csv(Frame(np.vstack(parts)[order]), float_format)
        result = find_oversampling(features, np.concatenate(classes)[order])
        is_complete = bool(result and result.is_complete)
        yield title, is_complete
        if is_complete:
            yield "found", result.is_synthetic[order >= len(x)].mean() >= 0.98


def measure_preprocessing(x: Frame, float_format: str | None) -> Results:
    numbers = x.select_dtypes("number")
    numbers = numbers.loc[:, numbers.nunique() > 2]
    if numbers.empty:
        return
    rng = np.random.default_rng(0)
    training = rng.random(len(x)) < 0.75
    gaps = numbers.mask(rng.random(numbers.shape) < 0.05)
    full = numbers.fillna(numbers.median())
    scores = (full - full.mean()) / full.std()
    steps = [
        ("standardized", lambda r: StandardScaler().fit(full[r]).transform(full)),
        ("standardized", lambda r: (full - full[r].mean()) / full[r].std()),
        ("range", lambda r: MinMaxScaler().fit(full[r]).transform(full)),
        ("mean_filled", lambda r: gaps.fillna(gaps[r].mean())),
    ]
    if numbers.shape[1] > 2:
        pca = PCA(min(numbers.shape[1] - 1, 10))
        steps.append(("components", lambda r: pca.fit(scores[r]).transform(scores)))
    for kind, step in steps:
        on_all, on_part = (
            round_trip_csv(Frame(step(r)), float_format) for r in (np.ones(len(x), bool), training)
        )
        is_detected = any(result.kind == kind for result in find_preprocessing_steps(on_all, None))
        yield kind, is_detected
        if is_detected and not np.allclose(on_all.values, on_part.values):
            for side, features in (("both", on_all), ("training", on_part)):
                scopes = {
                    f.fitted_on
                    for f in find_preprocessing_steps(features, training)
                    if f.kind == kind
                }
                yield "partition", scopes == {side}


def iterate_results(task: Task) -> Iterator[tuple[str | None, Results]]:
    x, y = load_task(task)
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:MAX_ROW_COUNT])
    sample, labels = x.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    for float_format in FORMATS:
        yield float_format, measure_unmodified(x, y, float_format)
        yield float_format, measure_encodings(sample, labels, float_format)
        for measure_trace in (measure_class_imputation, measure_rolling, measure_all_classes):
            yield float_format, measure_trace(sample, labels, float_format)
        yield float_format, measure_preprocessing(sample, float_format)
    for table, float_format in product(iterate_oversampled(sample, labels), FORMATS):
        yield float_format, measure_oversampling(*table, float_format)


def count_results(tasks: Sequence[Task]) -> dict[str, str]:
    tally = defaultdict(list)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn|imblearn")
        for task in tasks:
            for float_format, result in iterate_results(task):
                for row, hit in result:
                    tally[row, float_format].append(hit)
    return {
        row: "; ".join(f"{sum(tally[row, f])} of {len(tally[row, f])}" for f in FORMATS)
        for row in TITLES
    }


def measure_traces() -> Iterator[tuple[str, str, str]]:
    tasks = read_tasks("real")
    developed, other = count_results(tasks[::2]), count_results(tasks[1::2])
    for row, title in TITLES.items():
        yield title, developed[row], other[row]
