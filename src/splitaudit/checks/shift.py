"""Validation rows that differ from the training rows. This is a note, and no leak."""

import numpy as np
lazy from scipy.special import bdtrc

from splitaudit.audit.context import COLUMN_SAMPLE_SIZE, AuditContext
from splitaudit.checks.base import MIN_AFFECTED_SHARE, Check, Finding, format_share
from splitaudit.core.arrays import Bools, Ints, has_shared_group, sample_rows
from splitaudit.core.markdown import format_markdown, format_name, format_names
from splitaudit.models.scaling import summarize_columns

# The significance level over all features, and the share of rows from which a shift matters.
ALPHA, MIN_SHIFTED_SHARE = 0.001, 0.1


def _mark_out_of_range(context: AuditContext) -> tuple[Ints, Bools, float]:
    """Return sampled validation rows, rows × features that lie outside the training range, and
    an upper bound on the probability of that without any shift."""
    features, sample_size = context.features, max(COLUMN_SAMPLE_SIZE * 4 // len(context.folds), 1)
    rows, masks, probability = [], [], 0.0
    for fold in context.folds:
        train, validation = (sample_rows(indices, sample_size, 0) for indices in fold)
        train_values, values = features.values[train], features.values[validation]
        low, high, _, observed_counts = summarize_columns(train_values)
        is_outside = (values < low) | (values > high)
        for index in np.flatnonzero(features.category):
            is_known = np.isin(values[:, index], train_values[:, index])
            is_outside[:, index] = ~is_known & ~np.isnan(values[:, index])
        rows.append(validation)
        masks.append(is_outside)
        probability = max(probability, min(1.0, 4 / (observed_counts.min() + 1)))
    return np.concatenate(rows), np.concatenate(masks), probability


def check_shift(context: AuditContext) -> Finding:
    names, labels, rows = context.features.names, context.metadata.strata, context.validation_rows
    if context.is_given and (shift := context.profile.test_shift):
        summary = format_markdown(
            t"A model can tell your validation rows from the training rows (ROC AUC "
            t"{shift.auc:.2f}), mainly by {format_names(shift.columns)}."
        )
        advice = "Scores on shuffled training rows may not carry over to them."
        return Finding("suspect", summary, advice, total=len(rows), columns=tuple(shift.columns))
    is_new_class = ~context.mark_shared_groups(labels) & (labels[rows] >= 0)
    if is_new_class.mean() >= MIN_AFFECTED_SHARE:
        summary = format_markdown(
            t"{format_share(is_new_class)} validation rows have a class that their training side "
            t"lacks, so they cannot be predicted correctly."
        )
        advice = "Collect that class from more identities or periods, or merge rare classes."
        return Finding("suspect", summary, advice).with_rows(rows, is_new_class)
    sampled_rows, is_outside, probability = _mark_out_of_range(context)
    index = int(is_outside.sum(axis=0).argmax())
    affected = is_outside[:, index]
    evidence = f"{format_share(affected)} validation rows lie outside all training values"
    p_value = bdtrc(affected.sum() - 1, len(affected), probability)
    if p_value < ALPHA / len(names) and affected.mean() >= MIN_SHIFTED_SHARE:
        summary = format_markdown(t"In {format_name(names[index])}, {evidence}.")
        advice = "Expect the same in use, or train on data that covers the range."
        finding = Finding("suspect", summary, advice, columns=(names[index],))
        return finding.with_rows(sampled_rows, affected)
    is_unscored = ~has_shared_group(labels, context.used_rows, rows)
    if len(context.nearest_predictions.row) and is_unscored.mean() >= MIN_SHIFTED_SHARE:
        summary = format_markdown(
            t"{format_share(is_unscored)} rows have a class that validation lacks, so the score "
            t"says nothing about it."
        )
        finding = Finding("suspect", summary, "Raise `folds` or `validation`.")
        return finding.with_rows(context.used_rows, is_unscored)
    summary = format_markdown(t"In any one feature, at most {evidence}.")
    return Finding("clear", summary).with_rows(sampled_rows, affected)


CHECK = Check("shift", "distribution shift", check_shift)
