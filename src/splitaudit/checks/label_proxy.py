"""Target leakage: features that give the label, alone or through a formula or a rule."""

from functools import partial

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import DropColumns
from splitaudit.checks.base import Check, Finding
from splitaudit.core.arrays import Floats, Ints, fill_missing_groups, is_row_counter, renumber_codes
from splitaudit.core.features import Features
from splitaudit.core.markdown import format_markdown, format_name, format_names
from splitaudit.detection.formulas import find_formula_terms
from splitaudit.detection.label_rules import find_label_rule
from splitaudit.detection.univariate import (
    MAX_SCORED_FEATURES,
    compute_univariate_score,
    make_outcomes,
    select_correlated_features,
)

MIN_ROW_COUNT = 20
# With fewer rows of a class, an ordinary feature stands out by chance.
MIN_CLASS_SIZE = 8
# A feature is suspected from this univariate score: an R² of 0.98, or a ROC AUC of 0.995.
MIN_PROXY_SCORE = 0.98
# Or from these, if it is isolated: a ROC AUC of 0.96, or an R² of 0.95, since a number's natural
# causes often explain most of it. Isolated means that no other feature has half its score.
MIN_ISOLATED_SCORE, MIN_ISOLATED_REGRESSION_SCORE, ISOLATION_RATIO = 0.85, 0.95, 0.5
RELATIONS = {
    "formula": "as a sum, a product or a ratio",
    "comparison": "by which of them is greater",
    "flags": "by whether any or all of them are set",
}


def _get_group_ids(context: AuditContext, rows: Ints) -> Ints:
    """Return the declared or best supported groups: an age can tell a patient, and so the label."""
    group_ids = context.metadata.identity
    if group_ids is None:
        partitions = (p for p in context.profile.partitions if p.kind == "group")
        group_ids = next((partition.group_ids[0] for partition in partitions), None)
    return rows if group_ids is None else fill_missing_groups(group_ids[rows])


def _find_row_counters(features: Features, columns: Floats) -> tuple[str, ...]:
    """Return the features that only number the rows. The first rows rule out nearly all others."""
    steps = np.diff(np.sort(columns[:, :MIN_ROW_COUNT]))
    indices = np.flatnonzero(((steps > 0) & (steps % 1 == 0)).all(axis=1) & ~features.category)
    return tuple(
        features.names[index]
        for index in indices[:MAX_SCORED_FEATURES]
        if is_row_counter(features.values[:, index])
    )


def _follows_label_changes(context: AuditContext, values: Floats) -> bool:
    """Any two series with a trend explain each other. A proxy also explains the differences."""
    times = [p.keys[0] for p in context.profile.partitions if p.is_temporal]
    time = next((time for time in (context.metadata.time, *times) if time is not None), None)
    if time is None:
        return True
    rows = context.column_sample[0]
    order = np.argsort(time[rows], kind="stable")
    changes, label_changes = np.diff(values[order]), np.diff(context.target.values[rows][order])
    if not np.ptp(label_changes):
        return True
    score = compute_univariate_score(changes, False, label_changes[None], True, order[1:])
    return score >= ISOLATION_RATIO


def _find_formula(
    values: Floats, numeric: dict[str, Floats], excluded: tuple[str, ...]
) -> tuple[str, ...]:
    """Return the `numeric` features, other than `excluded`, from which `values` are computed."""
    names = [name for name in numeric if name not in excluded]
    return tuple(
        names[index] for index in find_formula_terms(values, np.array([numeric[n] for n in names]))
    )


def _select_proxies(scores: dict[str, float], outcomes: Floats, is_regression: bool) -> list[str]:
    """Return the features whose univariate `scores` are suspicious, the highest first."""
    threshold = MIN_ISOLATED_REGRESSION_SCORE if is_regression else MIN_ISOLATED_SCORE
    lower_scores = [score for score in scores.values() if score < threshold]
    smallest_class = min(outcomes.sum(axis=1).min(), (1 - outcomes).sum(axis=1).min())
    is_isolated = (
        bool(lower_scores)
        and max(lower_scores) < ISOLATION_RATIO * max(scores.values())
        and (is_regression or smallest_class >= MIN_CLASS_SIZE)
    )
    threshold = threshold if is_isolated else MIN_PROXY_SCORE
    return sorted((name for name in scores if scores[name] >= threshold), key=lambda n: -scores[n])


def _format_score(score: float, is_regression: bool) -> str:
    if is_regression:
        return f"R² is {score:.3f}"
    return f"ROC AUC is {(1 + max(score, 0) ** 0.5) / 2:.3f}"


def check_target_leakage(context: AuditContext) -> Finding:
    (rows, columns), features, target = context.column_sample, context.features, context.target
    if len(rows) < MIN_ROW_COUNT or not np.ptp(target.values[rows]):
        summary = format_markdown(t"This needs at least {MIN_ROW_COUNT} rows and two labels.")
        return Finding(
            "not_checked", summary, "Ask whether each feature is known before the label."
        )
    outcomes, is_regression = make_outcomes(target, rows), not target.classes
    score_feature = partial(
        compute_univariate_score,
        outcomes=outcomes,
        is_regression=is_regression,
        group_ids=_get_group_ids(context, rows),
    )
    selected = select_correlated_features(columns, features.category, outcomes)
    indices = {features.names[index]: index for index in selected}
    # A column that was computed from the label has a check of its own.
    for encoding in context.profile.traces.encodings[: len(indices) - 1]:
        indices.pop(encoding.column, None)
    scores = {name: score_feature(columns[i], features.category[i]) for name, i in indices.items()}
    numeric = {name: columns[i] for name, i in indices.items() if not features.category[i]}
    proxies = tuple(
        name
        for name in _select_proxies(scores, outcomes, is_regression)
        if not is_regression
        or name not in numeric
        or _follows_label_changes(context, numeric[name])
    )
    sources = _find_formula(columns[indices[proxies[0]]], numeric, proxies) if proxies else ()
    terms = _find_formula(outcomes[0], numeric, proxies + sources) if is_regression else ()
    relation = "formula"
    if not is_regression and not proxies:
        candidates, classes = list(indices.values()), renumber_codes(target.strata[rows])
        if rule := find_label_rule(columns[candidates], features.category[candidates], classes):
            relation, terms = rule.kind, tuple(features.names[candidates[i]] for i in rule.columns)

    sentences = []
    # If it takes every feature to give the label, or each one does, none is to blame.
    if len(proxies + terms) in (0, len(features.names)):
        proxies, sources, terms = _find_row_counters(features, columns), (), ()
        sentences.append(t"{format_names(proxies)} only numbers the rows.")
    elif proxies:
        is_missing = np.isnan(columns[indices[proxies[0]]])
        by_gaps = is_missing.any() and score_feature(is_missing * 1.0, True) >= MIN_ISOLATED_SCORE
        cause = ", by its being empty or not" if by_gaps else ""
        sentences.append(
            t"{format_names(proxies)} {'each nearly give' if proxies[1:] else 'nearly gives'} the "
            t"label: from {format_name(proxies[0])} alone{cause}"
            t", {_format_score(scores[proxies[0]], is_regression)}."
        )
    if sources:
        sentences.append(t"It can be computed from {format_names(sources)}.")
    if terms:
        sentences.append(
            t"The label can be computed from {format_names(terms)}, {RELATIONS[relation]}."
        )
    if not (names := proxies + sources + terms):
        best = max(scores, key=lambda name: scores[name])
        summary = format_markdown(
            t"No feature stands out as giving the label: from the best, {format_name(best)}, "
            t"{_format_score(scores[best], is_regression)}."
        )
        return Finding("clear", summary, total=len(rows), columns=(best,))
    return Finding(
        "suspect",
        Markup(" ".join(["Target leakage:", *map(format_markdown, sentences)])),
        remedy=DropColumns(names),
        condition=f"If {'they are' if names[1:] else 'it is'} not known before the label is",
        count=len(rows),
        total=len(rows),
        columns=names,
        # An exact relation is no ordinary signal, even if the other features nearly replace it.
        is_confirmed=bool(terms),
    )


CHECK = Check("label_proxy", "target leakage", check_target_leakage)
