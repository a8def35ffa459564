"""Fit imputation and scaling on training features, and find nearest neighbours with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from splitaudit.core.arrays import Bools, Floats, Ints
from splitaudit.core.features import Features
from splitaudit.errors import EmptyFeatureError
from splitaudit.neighbors import Categories, Withhold, nearest, rounding_slack

CELLS_IN_CACHE = 1 << 16


@dataclass(frozen=True)
class Scaler:
    """One entry for each feature. A category has a NaN mean and no spread."""

    mean: Floats
    shift: Floats
    scale: Floats
    observed: Ints
    filled: Ints
    constant: Bools
    spread_before: Floats
    spread_after: Floats


def _split_row_blocks(values: Floats) -> list[Floats]:
    """Blocks of rows, which stay in the processor's cache once they are transposed."""
    step = max(64, CELLS_IN_CACHE // values.shape[1])
    return [values[start : start + step] for start in range(0, len(values), step)]


def summarize_columns(values: Floats) -> tuple[Floats, Floats, Floats, Ints]:
    """Each column's minimum, maximum, sum and count of observed values."""
    parts = []
    for block in _split_row_blocks(values):
        columns = block.T.copy()
        empty = np.isnan(columns)
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        columns[empty] = 0
        parts.append((low, high, columns.sum(axis=1), len(block) - empty.sum(axis=1)))
    lows, highs, sums, counts = map(np.array, zip(*parts, strict=True))
    return np.fmin.reduce(lows), np.fmax.reduce(highs), sums.sum(axis=0), counts.sum(axis=0)


def fit_scaler(training: Features, standardize: bool = True, where: str = "") -> Scaler:
    """The mean of the observed cells, and the sample standard deviation after imputing it."""
    rows = len(training.values)
    low, high, total, observed = summarize_columns(training.values)
    if (empty := (observed == 0) & ~training.category).any():
        error = EmptyFeatureError(
            f"`{training.names[empty.argmax()]}` is empty in all {rows} training rows{where}. "
            "Supply values or remove it from `features`."
        )
        error.feature = training.names[empty.argmax()]
        raise error
    # Checked before imputation: the mean of equal floats can differ from them.
    constant = ((low == high) & (~training.category | (observed == rows))) | (observed == 0)
    mean = np.where(training.category, np.nan, np.where(constant, low, total / observed.clip(1)))
    # Squaring in units of a power of two is exact, and cannot underflow for tiny values.
    unit = np.ldexp(1.0, np.frexp(high - low)[1])
    squares = np.zeros(len(mean))
    for block in _split_row_blocks(training.values):
        deviations = block.T.copy()
        deviations -= mean[:, None]
        deviations /= unit[:, None]
        deviations *= deviations
        squares += np.fmax(deviations, 0, out=deviations).sum(axis=1)
    squares[training.category] = np.nan
    before, after = (unit * np.sqrt(squares / np.maximum(n - 1, 1)) for n in (observed, rows))
    scaled = ~training.category & standardize
    return Scaler(
        mean=mean,
        shift=np.where(scaled, mean, 0.0),
        scale=np.where(scaled & ~constant, after, 1.0),
        observed=observed,
        filled=np.where(training.category, 0, rows - observed),
        constant=constant,
        spread_before=before,
        spread_after=after,
    )


def standardize_features(features: Features, scaler: Scaler) -> Floats:
    """The z values of the numeric features, with missing values imputed."""
    numeric = ~features.category
    z = features.values if numeric.all() else features.values[:, numeric]
    z = z - scaler.shift[numeric]
    np.copyto(z, (scaler.mean - scaler.shift)[numeric], where=np.isnan(z))
    z /= scaler.scale[numeric]
    return z


def get_category_codes(features: Features) -> Ints:
    """The codes of the categories, with missing values as a level of its own."""
    return np.nan_to_num(features.values[:, features.category], nan=-1).astype(np.int64)


def get_tie_slack(queries: Features, scaler: Scaler) -> Floats:
    """The absolute part of the tie margin, from each query's size before it is centred."""
    ranked = ~queries.category & ~scaler.constant
    values = queries.values[:, ranked]
    filled = np.where(np.isnan(values), scaler.mean[ranked], values)
    return rounding_slack(filled * (np.sqrt(queries.weights) / scaler.scale)[ranked])


def find_neighbors(
    training: Features,
    queries: Features,
    scaler: Scaler,
    withhold: Withhold | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> tuple[Ints, Floats]:
    """Each query's nearest training row, as a position in `training`, and its distance."""
    category, weights = training.category, training.weights
    points = [standardize_features(side, scaler) for side in (training, queries)]
    if (weights != 1).any():
        points = [z * np.sqrt(weights[~category]) for z in points]
    categories = Categories(
        get_category_codes(training), get_category_codes(queries), weights[category]
    )
    return nearest(
        points[0],
        points[1],
        categories=categories if category.any() else None,
        withhold=withhold,
        slack=get_tie_slack(queries, scaler),
        threads=threads,
        progress=progress,
    )
