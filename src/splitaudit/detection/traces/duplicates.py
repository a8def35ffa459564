"""Find the classes that were enlarged by random oversampling, which duplicates rows."""

import numpy as np

from splitaudit.core.arrays import Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces.precision import is_off_grid
from splitaudit.detection.traces.synthetic import (
    MAX_DUPLICATE_FRACTION,
    MIN_NEG_LOG_P,
    MIN_RECALL,
    MIN_SYNTHETIC_COUNT,
    SyntheticRows,
    estimate_adjacent_originals,
    exceeds_proportion,
    find_appended_rows,
    find_duplicates,
    find_longest_run,
    merge_rows,
)


def find_appended_duplicates(
    row_hashes: Ints, class_rows: dict[int, Ints]
) -> dict[int, SyntheticRows]:
    """Return the duplicates of each class that has a run of rows which all repeat earlier ones."""
    by_class = {}
    for code, rows in class_rows.items():
        if not len(run := find_longest_run(rows)):
            continue
        copies = find_duplicates(row_hashes, rows)
        synthetic = find_appended_rows(run, copies.row)
        earlier = rows[rows < synthetic.min(initial=len(row_hashes))]
        if len(synthetic) < max(
            MIN_SYNTHETIC_COUNT, len(run) - estimate_adjacent_originals(rows, run)
        ):
            continue
        # Were all rows real, those of some value would probably all have fallen in the run.
        counts = np.unique(row_hashes[merge_rows(earlier, synthetic)], return_counts=True)[1]
        log_p_value = np.log1p(-((len(synthetic) / (counts.sum() + 1)) ** counts)).sum()
        if (
            np.isin(row_hashes[synthetic], row_hashes[earlier]).all()
            and -log_p_value > MIN_NEG_LOG_P
        ):
            by_class[code] = SyntheticRows(
                copies.take(np.isin(copies.row, synthetic)), is_complete=True
            )
    return by_class


def find_excess_duplicates(
    features: Features, row_hashes: Ints, class_rows: dict[int, Ints]
) -> dict[int, SyntheticRows]:
    """Return the duplicates of each class that has far more of them than another of its size.

    Random oversampling repeats rare rows as often as common ones, which coarse data do not.
    """
    counts = {
        code: np.unique(row_hashes[rows], return_counts=True)[1]
        for code, rows in class_rows.items()
    }
    by_class = {}
    for code, rows in class_rows.items():
        references = [c for c in class_rows if c != code and len(class_rows[c]) >= 0.9 * len(rows)]
        if not references or len(rows) - len(counts[code]) < MIN_SYNTHETIC_COUNT:
            continue
        reference = max(references, key=lambda c: len(counts[c]) / len(class_rows[c]))
        class_counts, other = counts[code], counts[reference]
        # Were each row drawn again at some rate, exp(-rate) of them would stay single.
        rate, reference_rate = (
            -np.log(((c == 1).sum() + 0.5) / (len(c) + 0.5)) for c in (class_counts, other)
        )
        if rate < 0.1 + 4 * reference_rate:
            continue
        if not exceeds_proportion(
            int((class_counts > 1).sum()), len(class_counts), int((other > 1).sum()), len(other)
        ):
            continue
        natural_fraction = 1 - len(other) / len(class_rows[reference])
        draws = max(len(rows) * (1 - natural_fraction) / len(class_counts) - 1, 0)
        expected_singletons = len(class_counts) * np.exp(-draws)
        spread = np.sqrt(expected_singletons * (1 - (1 + draws) * np.exp(-draws)))
        is_uniform = (class_counts == 1).sum() <= expected_singletons + 3 * spread + 1
        # Among whole numbers, the single rows may be interpolations that leave no trace.
        numbers = features.values[sample_rows(rows, 256, seed=0)][:, ~features.category]
        is_integer = numbers.size and not is_off_grid(numbers, 1.0).any()
        has_no_interpolation = not is_integer or (class_counts == 1).sum() <= (
            1 - MIN_RECALL
        ) * len(rows)
        if is_uniform or len(class_rows[reference]) * 0.9 <= len(rows):
            is_complete = bool(
                is_uniform and has_no_interpolation and natural_fraction <= MAX_DUPLICATE_FRACTION
            )
            by_class[code] = SyntheticRows(find_duplicates(row_hashes, rows), is_complete)
    return by_class
