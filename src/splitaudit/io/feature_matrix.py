"""Build the numeric feature matrix from repaired columns."""

from collections.abc import Mapping

import numpy as np

from splitaudit.config.dataset import Feature
from splitaudit.core.features import Features
from splitaudit.core.text import Column, factorize_column

# Columns are transposed in blocks that fit in the CPU cache.
BLOCK_CELL_COUNT = 1 << 16
MIN_BLOCK_ROW_COUNT = 256


def get_imputed_values(declared: Mapping[str, Feature]) -> dict[str, list[float]]:
    """Return the numbers under the key `imputed`, for each feature that has it."""
    return {name: list(map(float, f.imputed)) for name, f in declared.items() if f.imputed}


def make_features(columns: Mapping[str, Column], declared: Mapping[str, Feature]) -> Features:
    """Stack the `declared` features in their order, with categories as codes.

    Args:
        columns: Floats for each number and text for each category. Other columns are ignored.
        declared: The config's `features`, with list columns already expanded.
    """
    is_category = np.array([feature.kind == "category" for feature in declared.values()])
    arrays, levels = [], {}
    for name, feature in declared.items():
        if feature.kind == "category":
            codes, values = factorize_column(columns[name])
            levels[name] = values.to_pylist()
            arrays.append(np.where(codes < 0, np.nan, codes))
        else:
            arrays.append(np.asarray(columns[name]))
    matrix = np.empty((len(arrays[0]), len(arrays)))
    step = max(MIN_BLOCK_ROW_COUNT, BLOCK_CELL_COUNT // len(arrays))
    for start in range(0, len(matrix), step):
        matrix[start : start + step] = np.array([array[start : start + step] for array in arrays]).T
    weights = np.array([feature.weight for feature in declared.values()])
    withheld = {name for name, feature in declared.items() if feature.withheld}
    features = Features(tuple(declared), matrix, is_category, weights, levels)
    return features.with_merged_values(get_imputed_values(declared)).mask_columns(withheld)
