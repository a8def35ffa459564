"""Duplicates with different labels, between which the file's order picks 1-NN's prediction."""

import numpy as np

from splitaudit.audit.context import AuditContext
from splitaudit.checks.base import Check, Finding, format_share
from splitaudit.core.arrays import Floats, Ints, get_first_occurrence
from splitaudit.core.duplicates import count_duplicates, find_exact_duplicates
from splitaudit.core.markdown import format_count, format_markdown

# Ties that decide more than this share of the predictions can change a conclusion.
MAX_TIED_SHARE = 0.05


def _find_conflicting_groups(group_ids: Ints, labels: Floats, rows: Ints) -> Ints:
    first_rows = rows[get_first_occurrence(group_ids[rows])]
    return np.unique(group_ids[rows[labels[rows] != labels[first_rows]]])


def check_label_conflicts(context: AuditContext) -> Finding:
    predictions, labels = context.nearest_predictions, context.target.values
    neighbors, duplicates = predictions.outputs.neighbor, context.metadata.twins
    is_tied, group_count = np.zeros(len(predictions.row), dtype=bool), 0
    if neighbors is not None and (count_duplicates(duplicates) or not context.repairs_units):
        equal_rows = find_exact_duplicates(context.features.values)
        for fold, (train, _) in enumerate(context.folds):
            in_fold = predictions.fold == fold
            conflicting = _find_conflicting_groups(equal_rows, labels, train)
            is_tied[in_fold] = np.isin(equal_rows[neighbors[in_fold]], conflicting)
        group_count = len(_find_conflicting_groups(duplicates, labels, context.used_rows))
    summary = format_markdown(
        t"Labels disagree in {format_count(group_count, 'group')} of duplicates. File order "
        t"decides {format_share(is_tied)} of 1-NN's predictions."
    )
    if is_tied.sum() <= MAX_TIED_SHARE * len(is_tied):
        return Finding("clear", summary).with_rows(predictions.row, is_tied)
    advice = "Check those labels, or add a feature that tells the rows apart."
    return Finding("suspect", summary, advice).with_rows(predictions.row, is_tied)


CHECK = Check("conflicting_labels", "conflicting labels", check_label_conflicts)
