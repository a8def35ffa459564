"""Detect steps that used the labels in pandas or NumPy, where no estimator call shows them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_classif, f_regression, r_regression
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from splitaudit.tracing import estimators
from splitaudit.tracing.findings import Finding, find_assignment, find_line
from splitaudit.tracing.lineage.graph import Graph
from splitaudit.tracing.lineage.rankings import is_specific_subset
from splitaudit.tracing.recording.locations import Location
from splitaudit.tracing.tables import SourceTable, is_recoded, list_aligned_tables

# A value that fills fewer rows than this on average can belong to one class by chance.
MIN_ROWS_PER_VALUE = 4
# Rounding ties and missing keys keep a few rows from equalling the mean of their group.
MIN_EQUAL_SHARE, MIN_COMPARED_ROW_COUNT, MAX_COMPARED_ROW_COUNT = 0.8, 20, 1000
# Domain knowledge can pick the best few columns, but not the best of this many subsets.
MIN_PROVEN_SUBSET_COUNT = 100_000
RANKING_PATTERNS = (r"=.*(corr\w*|pearsonr|ttest_ind|f_oneway)\(", r"argsort|nlargest|sort")


@dataclass(frozen=True)
class ManualStep:
    """`features` are the columns before the step, and `transformers` repeat it on any rows.

    The columns in `keys` only define groups, and do not reach the model.
    """

    finding: Finding
    features: pd.DataFrame
    transformers: list[Any]
    keys: tuple[str, ...] = ()


def find_manual_step(graph: Graph, table: SourceTable, use: Location) -> ManualStep | None:
    """Return a target encoding, an imputation by class or a selection before the fit at `use`."""
    frames = list_aligned_tables(graph, table)
    masks = {name: mask for frame in frames[::-1] for name, mask in _list_label_fills(frame, table)}
    if not masks:
        steps = (_find_selection(graph, frame, table, use) for frame in frames)
        return _find_encodings(graph, frames, table, use) or next(filter(None, steps), None)
    columns = [name for name in table.features if name in masks]
    location, details = find_assignment(graph, columns, use), {"columns": columns}
    return ManualStep(
        Finding("target_encoded", "label_fill", location, is_proven=True, details=details),
        table.features.assign(**{name: table.features[name].mask(masks[name]) for name in masks}),
        [estimators.MedianFill(columns)],
    )


def _list_label_fills(earlier: pd.DataFrame, table: SourceTable) -> Iterator[tuple[str, pd.Series]]:
    """Yield the columns whose filled values each occur with one class, and their filled rows.

    A cell was filled if it is missing, or zero, in the `earlier` frame.
    """
    features = table.features.select_dtypes("number")
    for name, before in earlier.loc[:, earlier.columns.isin(features.columns)].items():
        if before.equals(after := features[name]):
            continue
        before = pd.to_numeric(before, errors="coerce")
        is_filled = before.isna() & after.notna()
        if (before == after)[before.notna() & (before != 0)].mean() > 0.5:
            is_filled |= (before == 0) & (after != 0) & after.notna()
        values, labels = after[is_filled], table.target[is_filled]
        has_evidence = len(values) >= MIN_ROWS_PER_VALUE * max(values.nunique(), 2)
        if has_evidence and labels.nunique() > 1 and labels.groupby(values).nunique().max() == 1:
            yield str(name), is_filled


def _find_encodings(
    graph: Graph, frames: list[pd.DataFrame], table: SourceTable, use: Location
) -> ManualStep | None:
    """Find the features that equal the mean target over all rows in the groups of some column."""
    if table.target.dtype.kind not in "biuf":
        return None
    target, features = table.target.astype(float), table.features.select_dtypes(float)
    features = features.loc[:, (features.min() >= target.min()) & (features.max() <= target.max())]
    training_target = target.iloc[table.partition[0][0]].reindex(target.index)
    columns = pd.concat([table.features, *frames], axis="columns")
    columns = columns.loc[:, ~columns.columns.duplicated()]
    keys: dict[str, str] = {}
    for key, groups in columns.items() if features.size else ():
        if (
            isinstance(key, str)
            and groups.dtype not in (float, object)
            and 2 < groups.nunique() < len(groups)
        ):
            means, training_means = (
                values.groupby(groups).transform("mean") for values in (target, training_target)
            )
            # A group with one label gives that label, as any copy of the target does.
            rows = np.flatnonzero(means.notna() & ~np.isclose(means, target))
            rows = rows[:: len(rows) // MAX_COMPARED_ROW_COUNT + 1]
            if len(rows) >= MIN_COMPARED_ROW_COUNT:
                share, training_share = (
                    _compute_equal_share(features.to_numpy()[rows], values.to_numpy()[rows])
                    for values in (means, training_means)
                )
                is_encoded = (share > MIN_EQUAL_SHARE) & (share > training_share)
                keys = dict.fromkeys(features.columns[is_encoded], key) | keys
    if not keys:
        return None
    names = [name for name in table.features.columns if name in keys]
    added = tuple(key for key in dict.fromkeys(keys.values()) if key not in table.features)
    location, details = find_assignment(graph, names, use), {"columns": names}
    return ManualStep(
        Finding("target_encoded", "group_means", location, is_proven=True, details=details),
        columns[[*table.features.columns.drop(names), *added]],
        [estimators.GroupMeans(keys, list(table.features.columns))],
        added,
    )


def _compute_equal_share(values: np.ndarray, means: np.ndarray) -> Any:
    """Return the share of rows in which each column of `values` equals `means`, rounded or not."""
    digits = [15, *(count for count in range(1, 5) if 10**-count < np.nanstd(means) / 2)]
    return np.max([np.isclose(values.T, means.round(count)).mean(axis=1) for count in digits], 0)


def _find_selection(
    graph: Graph, frame: pd.DataFrame, table: SourceTable, use: Location
) -> ManualStep | None:
    """Find a statistic by which the features are the best columns of `frame` on all rows only.

    Scores are compared instead of values, so the script may have rescaled its selection.
    """
    kept, count = table.features.select_dtypes(["number", "bool"]), table.features.shape[1]
    if kept.shape[1] < count or not is_specific_subset(frame.shape[1], count):
        return None
    candidates = frame.loc[:, [_is_candidate(column, table.target) for _, column in frame.items()]]
    if not is_specific_subset(candidates.shape[1], count):
        return None
    target, training = table.target.to_numpy(), table.partition[0][0]
    values, kept_values = candidates.to_numpy(float), np.nan_to_num(kept.to_numpy(np.float64))
    for function in _list_score_functions(table.target):
        best = SelectKBest(function, k=count).fit(values, target)
        kept_scores = SelectKBest(function, k=count).fit(kept_values, target).scores_
        support = best.get_support()
        if not np.allclose(np.sort(kept_scores), np.sort(best.scores_[support]), rtol=1e-4, atol=0):
            continue
        if (best.fit(values[training], target[training]).get_support() == support).all():
            return None
        is_proven = math.comb(len(support), count) >= MIN_PROVEN_SUBSET_COUNT
        location = find_line(graph, RANKING_PATTERNS, use)
        is_rescaled = not np.isclose(kept_values.std(), values[:, support].std())
        return ManualStep(
            Finding("fit_scope", "column_choice", location, is_proven=is_proven),
            candidates.rename(columns=lambda name: name if isinstance(name, str) else f"x{name}"),
            [
                SelectKBest(function, k=count),
                *[StandardScaler()] * is_rescaled,
                FunctionTransformer(estimators.create_frame, kw_args={"columns": list(kept)}),
            ],
        )
    return None


def _is_candidate(column: pd.Series, target: pd.Series) -> bool:
    """Whether a ranking could choose `column`: it is numeric, finite, varying and not `target`."""
    is_numeric = column.dtype.kind in "biuf"
    return (
        is_numeric and 0 < column.to_numpy(float).std() < np.inf and not is_recoded(column, target)
    )


def _list_score_functions(target: pd.Series) -> list[Any]:
    class_count, is_numeric = target.nunique(), target.dtype.kind in "biuf"
    return [
        *[f_regression, r_regression] * is_numeric,
        *[f_classif] * (2 * class_count < len(target)),
        *[estimators.compute_welch_scores, estimators.compute_mean_gaps] * (class_count == 2),
    ]
