"""Features that were computed from the labels of all rows before the table was saved."""

from itertools import groupby

from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import DropColumns, MergeImputedValues, Remedy
from splitaudit.checks.base import Check, Finding
from splitaudit.core.markdown import format_markdown, format_names

ENCODER_KINDS = ("mean", "smoothed", "leave_one_out")
ENCODER_ADVICE = "Encode the categories inside the model instead."
WINDOW_ADVICE = "Shift the label by one row before computing a window statistic."


def _describe_encoding(kind: str, names: list[str]) -> Markup:
    if kind in ENCODER_KINDS:
        return format_markdown(
            t"{format_names(names)} {'were' if names[1:] else 'was'} computed from the labels of "
            t"all rows ({kind.replace('_', '-')} target encoding), so each row's value depends on "
            t"its own label."
        )
    return format_markdown(
        t"{format_names(names)} {'each equal' if names[1:] else 'equals'} the label's "
        t"{kind.replace('_', ' ')} over a window that includes the row's own label."
    )


def check_target_encoding(context: AuditContext) -> Finding:
    """Report target encodings, rolling statistics of the label, and imputation by class."""
    traces, row_count = context.profile.traces, len(context.used_rows)
    encodings = sorted(traces.encodings, key=lambda encoding: encoding.kind)
    dropped = tuple(encoding.column for encoding in traces.encodings)
    imputations = [entry for entry in traces.imputations if entry.column not in dropped]
    if not dropped and not imputations:
        summary = Markup("No feature shows a trace of being computed from its row's label.")
        return Finding("clear", summary, total=row_count)
    sentences = [
        _describe_encoding(kind, [encoding.column for encoding in group])
        for kind, group in groupby(encodings, lambda encoding: encoding.kind)
    ]
    advice = {ENCODER_ADVICE if e.kind in ENCODER_KINDS else WINDOW_ADVICE for e in encodings}
    fill_values = {imputation.column: imputation.values for imputation in imputations}
    remedy: Remedy = DropColumns(dropped)
    if imputations:
        statistics = " or ".join(sorted({imputation.statistic for imputation in imputations}))
        sentences.append(
            format_markdown(
                t"Missing values of {format_names(fill_values)} were imputed with the {statistics} "
                t"of each class, so an imputed value reveals its row's label."
            )
        )
        remedy = MergeImputedValues(fill_values, dropped)
    return Finding(
        "suspect",
        Markup(" ".join(sentences)),
        " ".join(sorted(advice)),
        remedy,
        count=row_count,
        total=row_count,
        columns=(*dropped, *fill_values),
    )


CHECK = Check("target_encoded", "target encoding", check_target_encoding)
