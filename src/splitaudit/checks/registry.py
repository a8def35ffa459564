"""The checks, in the order of the report."""

from splitaudit.checks import (
    conflicting_labels,
    fit_scope,
    hidden_identity,
    identity,
    label_overlap,
    label_proxy,
    missingness,
    mixed_units,
    near_twins,
    oversampled,
    prepared_before_split,
    row_order,
    shift,
    target_encoded,
    time,
    twins,
)

CHECKS = [
    twins.CHECK,
    identity.CHECK,
    time.CHECK,
    label_overlap.CHECK,
    near_twins.CHECK,
    fit_scope.CHECK,
    hidden_identity.CHECK,
    row_order.CHECK,
    label_proxy.CHECK,
    target_encoded.CHECK,
    oversampled.CHECK,
    prepared_before_split.CHECK,
    conflicting_labels.CHECK,
    mixed_units.CHECK,
    missingness.CHECK,
    shift.CHECK,
]
