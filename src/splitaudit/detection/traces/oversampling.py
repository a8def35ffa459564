"""Find the rows that an oversampler added to a class, and their parents.

Synthetic rows repeat original rows or lie between them, have more digits, and are often appended
in one run. Coarse or dependent columns cause the same signs, so each is compared with a control.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from splitaudit.core.arrays import Bools, Ints
from splitaudit.core.features import Features
from splitaudit.detection.traces import segments
from splitaudit.detection.traces.boxes import find_boxed_rows
from splitaudit.detection.traces.duplicates import find_appended_duplicates, find_excess_duplicates
from splitaudit.detection.traces.interpolation import find_interpolated_rows
from splitaudit.detection.traces.synthetic import (
    MAX_CLASS_COUNT,
    MIN_CLASS_SIZE,
    SyntheticRows,
    hash_rows,
)

Kind = Literal["interpolated", "repeated"]


@dataclass(frozen=True)
class Oversampling:
    """The synthetic rows of a table, and the codes of the `classes` that they enlarge.

    `parents` has two row indices for each row: -1 for an original row, and the same index twice for
    a duplicate. `is_complete` means that nearly all synthetic rows, and few others, were marked.
    """

    kind: Kind
    classes: tuple[int, ...]
    is_synthetic: Bools
    parents: Ints
    is_complete: bool


def _describe_oversampling(
    class_rows: dict[int, Ints], row_count: int, kind: Kind, by_class: dict[int, SyntheticRows]
) -> Oversampling | None:
    """Combine the synthetic rows `by_class`, or return None if there are none."""
    if not by_class:
        return None
    lines = segments.concatenate_lines([synthetic.lines for synthetic in by_class.values()])
    parents = np.full((row_count, 2), -1)
    parents[lines.row] = lines.ends
    # Classes are raised to the size of one other. A second of that size was probably missed.
    min_size = 0.97 * min(len(class_rows[code]) for code in by_class)
    untouched_count = sum(
        len(class_rows[code]) >= min_size for code in class_rows.keys() - by_class.keys()
    )
    is_complete = untouched_count <= 1 and all(rows.is_complete for rows in by_class.values())
    return Oversampling(kind, tuple(by_class), parents[:, 0] >= 0, parents, is_complete)


def find_oversampling(features: Features, classes: Ints | None) -> Oversampling | None:
    """Return the rows added by SMOTE, its variants, ADASYN or random oversampling, if any."""
    if classes is None:
        return None
    codes = np.flatnonzero(np.bincount(classes) >= MIN_CLASS_SIZE)
    class_rows = {int(code): np.flatnonzero(classes == code) for code in codes[:MAX_CLASS_COUNT]}
    if len(class_rows) < 2:
        return None
    row_hashes = hash_rows(features.values)
    describe = partial(_describe_oversampling, class_rows, len(classes))
    if duplicates := find_appended_duplicates(row_hashes, class_rows):
        return describe("repeated", duplicates)
    on_lines = describe("interpolated", find_interpolated_rows(features, row_hashes, class_rows))
    in_boxes = describe("interpolated", find_boxed_rows(features, class_rows))
    if on_lines and on_lines.is_complete:
        # The search for lines takes one class as unmodified, which the boxes can refute.
        return in_boxes if in_boxes and {*in_boxes.classes} > {*on_lines.classes} else on_lines
    if in_boxes and (in_boxes.is_complete or not on_lines):
        return in_boxes
    # Truncated interpolations often repeat a parent, so a mere excess of repeats is tried last.
    return on_lines or describe(
        "repeated", find_excess_duplicates(features, row_hashes, class_rows)
    )
