"""Find the classes that were enlarged by SMOTE, one of its variants, or ADASYN."""

from dataclasses import replace

import numpy as np

from splitaudit.core.arrays import Bools, Ints, sample_rows
from splitaudit.core.features import Features
from splitaudit.detection.traces import segments
from splitaudit.detection.traces.columns import (
    add_categories,
    infer_original_step,
    make_space,
    mark_excess_precision,
)
from splitaudit.detection.traces.dummies import extract_flags, find_dummy_groups
from splitaudit.detection.traces.parents import (
    WIDE_NEIGHBOR_COUNT,
    add_nearest_parents,
    find_parents,
    find_shortest_lines,
)
from splitaudit.detection.traces.segments import (
    FeatureSpace,
)
from splitaudit.detection.traces.separation import ReferenceClass, separate_by_lines
from splitaudit.detection.traces.synthetic import (
    MIN_BALANCE_RATIO,
    MIN_SYNTHETIC_COUNT,
    NEIGHBOR_COUNT,
    Z_THRESHOLD,
    SyntheticRows,
    estimate_adjacent_originals,
    exceeds_proportion,
    find_appended_rows,
    find_longest_run,
    is_class_balanced,
    is_negligible,
    subtract_rows,
)

PROBE_NEIGHBOR_COUNT, MAX_PROBE_CELLS = 48, 6_000_000
# The negative log-probability from which a line is evidence of oversampling.
MIN_NEG_LOG_P_PROBE = 5.0
# Classes may differ by a decimal or two in how they were recorded; interpolation adds more.
MAX_SYNTHETIC_STEP = 0.001
# A run cannot have been sampled with one value that a smaller fraction of original rows has.
MAX_BLOCK_VALUE_FRACTION = 0.6
# A class's precision and dummy groups are inferred from this many rows.
CLASS_SAMPLE_SIZE = 512


def _probe_lines(space: FeatureSpace, rows: Ints, count: int) -> tuple[int, int]:
    """Sample `count` of `rows`. Return how many are on a significant line, and the sample size."""
    probes = sample_rows(rows, count, seed=0)
    lines = segments.find_lines_between_neighbors(space, rows, probes, PROBE_NEIGHBOR_COUNT)
    return len(
        np.unique(lines.row[segments.compute_margin(space, lines) > MIN_NEG_LOG_P_PROBE])
    ), len(probes)


def find_interpolated_rows(
    features: Features, row_hashes: Ints, class_rows: dict[int, Ints]
) -> dict[int, SyntheticRows]:
    space = make_space(features)
    if space is None:
        return {}
    flags, references = extract_flags(features), {}
    for code, rows in class_rows.items():
        sample = sample_rows(rows, CLASS_SAMPLE_SIZE, seed=0)
        references[code] = ReferenceClass(
            rows,
            infer_original_step(space.values[sample], space.step),
            find_dummy_groups(flags[sample]),
        )
    by_class = {}
    for code, rows in class_rows.items():
        others = [reference for other, reference in references.items() if other != code]
        largest = max(len(reference.rows) for reference in references.values())
        others = [
            reference for reference in others if len(reference.rows) >= MIN_BALANCE_RATIO * largest
        ] or others
        reference = max(others, key=ReferenceClass.get_regularity)
        class_space, run = (
            replace(space, original_step=reference.original_step),
            find_longest_run(rows),
        )
        has_evidence = _has_unusual_values(
            class_space, flags, rows, reference
        ) or _has_excess_lines(class_space, rows, [p.rows for p in others])
        if not (has_evidence or (len(run) and not _is_sorted_block(features, rows, run))):
            continue
        class_space = add_categories(class_space, features, rows)
        is_run_suspect = len(run) and (
            has_evidence
            or _is_closer_than_originals(
                class_space, rows, run, is_class_balanced(rows, class_rows)
            )
        )
        synthetic = _separate_by_run(class_space, rows, run) if is_run_suspect else None
        if synthetic is None and has_evidence:
            synthetic = separate_by_lines(class_space, row_hashes, flags, rows, reference)
        if synthetic is not None:
            by_class[code] = synthetic
    return by_class


def _has_unusual_values(
    space: FeatureSpace, flags: Bools, rows: Ints, reference: ReferenceClass
) -> bool:
    """Return whether many `rows` have digits or dummy values that `reference` never has."""
    sample, baseline = (
        sample_rows(rows, CLASS_SAMPLE_SIZE, seed=0),
        sample_rows(reference.rows, CLASS_SAMPLE_SIZE, seed=0),
    )
    is_unusual = mark_excess_precision(space, space.values[sample], baseline) & (
        space.step.min() <= MAX_SYNTHETIC_STEP
    )
    # An empty category also sets no dummy, so the classes must look evened out as well.
    if MIN_BALANCE_RATIO <= len(rows) / len(reference.rows) <= 1 / MIN_BALANCE_RATIO:
        is_unusual |= reference.dummies.mark_violations(flags[sample])
    return (count := int(is_unusual.sum())) >= MIN_SYNTHETIC_COUNT and exceeds_proportion(
        count, len(is_unusual), 0, len(baseline)
    )


def _is_sorted_block(features: Features, rows: Ints, run: Ints) -> bool:
    """Return whether sorting explains `run`: a column that varies in `rows` is constant in it."""
    inside = features.values[sample_rows(run[len(run) // 4 :], 256, seed=0)]
    before = features.values[sample_rows(rows[rows < run[0]], 256, seed=0)]
    constant = (inside == inside[0]).all(axis=0)
    return bool((constant & ((before == inside[0]).mean(axis=0) < MAX_BLOCK_VALUE_FRACTION)).any())


def _has_excess_lines(space: FeatureSpace, rows: Ints, others: list[Ints]) -> bool:
    """Return whether `rows` are on lines far more often than the rows of one of `others`."""
    if len(rows) > 2 * max(len(other) for other in others):
        return False
    if not _probe_lines(space, rows, int(np.clip(MAX_PROBE_CELLS // len(space.values), 8, 48)))[0]:
        return False
    hits, size = _probe_lines(space, rows, 200)
    return hits >= MIN_SYNTHETIC_COUNT and any(
        hits / size > 3 * baseline[0] / baseline[1] and exceeds_proportion(hits, size, *baseline)
        for baseline in (_probe_lines(space, other, 200) for other in others)
    )


def _is_closer_than_originals(
    space: FeatureSpace, rows: Ints, run: Ints, is_balanced: bool
) -> bool:
    """Return whether `run` is closer to the class's earlier `rows` than these are to each other.

    In coarse data every row is on some line, so with `is_balanced` distances are compared too.
    """
    originals = rows[rows < run[0]]
    run_sample, original_sample = sample_rows(run, 200, seed=0), sample_rows(originals, 200, seed=0)
    hits, baseline_hits = (
        len(find_shortest_lines(space, originals, sample, NEIGHBOR_COUNT).row)
        for sample in (run_sample, original_sample)
    )
    if hits >= 0.8 * len(run_sample) and exceeds_proportion(
        hits, len(run_sample), baseline_hits, len(original_sample)
    ):
        return True
    # An earlier row's nearest is itself, so it takes the second.
    distances, baseline = (
        segments.compute_neighbor_distance(space, originals, run_sample, 1),
        segments.compute_neighbor_distance(space, originals, original_sample, 2),
    )
    # The statistic of Mann and Whitney, from -1 to 1, and its standard error.
    statistic = np.sign(baseline - distances[:, None]).mean()
    return is_balanced and bool(
        statistic > Z_THRESHOLD * np.sqrt((1 / len(distances) + 1 / len(baseline)) / 3)
    )


def _separate_by_run(space: FeatureSpace, rows: Ints, run: Ints) -> SyntheticRows | None:
    """Return `run` as synthetic rows, if the earlier `rows` of its class explain it."""
    originals = rows[rows < run[0]]
    # The last original rows may be of this class too. They are on no line.
    head = run[: 2 * WIDE_NEIGHBOR_COUNT]
    unexplained = subtract_rows(
        head, find_shortest_lines(space, originals, head, NEIGHBOR_COUNT).row
    )
    start = run[np.isin(run, unexplained, invert=True).argmax()]
    originals, run = rows[rows < start], run[run >= start]
    lines = find_parents(space, originals, run, subtract_rows(np.arange(start), originals))
    appended_rows = find_appended_rows(run, lines.row)
    lines = lines.take(np.isin(lines.row, appended_rows))
    if len(lines.row) < max(MIN_SYNTHETIC_COUNT, 0.95 * len(run) - NEIGHBOR_COUNT):
        return None
    remaining_count = len(run) - len(appended_rows) - estimate_adjacent_originals(rows, run)
    is_complete = is_negligible(remaining_count, len(run), len(originals))
    return SyntheticRows(add_nearest_parents(space, originals, appended_rows, lines), is_complete)
