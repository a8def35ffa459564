"""The charts that need only summaries, and no rows."""

from collections.abc import Sequence

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import RunSummary
from splitaudit.core.markdown import truncate_text
from splitaudit.metrics.intervals import Estimate
from splitaudit.reporting import outline
from splitaudit.reporting.answer_view import AnswerView
from splitaudit.reporting.chart_data import (
    BLUE,
    GREY,
    MUTED_TEXT_COLOR,
    RED,
    IntervalChart,
    IntervalRow,
)
from splitaudit.reporting.markdown import BUILTIN_MODEL_TITLES
from splitaudit.reporting.page import render_inline_text
from splitaudit.reporting.phrases import describe_baseline
from splitaudit.reporting.scores import capitalize_first, get_metric_style
lazy from splitaudit.reporting.interval_charts import plot_intervals

MAX_MODEL_COUNT = 10


def get_model_title(model: str) -> str:
    """Return the name of `model` as plain text."""
    return BUILTIN_MODEL_TITLES.get(model, truncate_text(model))


def describe_lead_model(summary: RunSummary) -> str:
    """Return the run's model as plain text, with a noun before a column's or function's name."""
    title, model = get_model_title(summary.scored.lead), outline.get_model_settings(summary)
    if model.get("column"):
        return f"the saved predictions “{title}”"
    has_own_name = model.get("python") or summary.scored.comparison[1:]
    return f"the model “{title}”" if has_own_name else title


def get_run_color(summary: RunSummary) -> str:
    """Return red for a run with an alarm, and else blue."""
    return RED if summary.alarms else BLUE


def make_title(metric: str, subject: str) -> str:
    """Return a title such as "ROC AUC of 1-NN"."""
    return f"{capitalize_first(get_metric_style(metric).title)} of {subject}"


def _get_baseline(summary: RunSummary) -> float | None:
    estimate = summary.scored.headline(summary.scored.baseline)
    return estimate.value if estimate else None


def _make_score_chart(
    summary: RunSummary, rows: list[IntervalRow], remark: str = ""
) -> IntervalChart:
    """Return `rows` above the baseline of `summary`, which is also marked in each row."""
    metric, baseline = summary.scored.metric, _get_baseline(summary)
    if baseline is not None:
        description = f"always predicting {describe_baseline(summary.scored)}"
        rows = [
            *rows,
            IntervalRow("Baseline", Estimate(baseline, None, None, 0), GREY, description),
        ]
    subtitle = f"predicting “{truncate_text(summary.label)}”{remark}"
    title = make_title(metric, describe_lead_model(summary))
    return IntervalChart(title, rows, metric, baseline, subtitle)


def make_run_chart(summary: RunSummary) -> IntervalChart:
    """Return the scores of the run's models and of 1-NN."""
    scored = summary.scored
    rows = [
        IntervalRow(get_model_title(model), scored.headline(model), get_run_color(summary))
        for model in dict.fromkeys(
            [*(c.model for c in scored.comparison[:MAX_MODEL_COUNT]), "nearest"]
        )
        if scored.headline(model)
    ]
    return _make_score_chart(
        summary, rows, remark=", on a split with an alarm" * bool(summary.alarms)
    )


def make_effect_chart(summary: RunSummary) -> IntervalChart:
    """Return the effect of each cause of leakage on each model."""
    alarms, metric = {alarm.finding.check for alarm in summary.alarms}, summary.scored.metric
    rows = [
        IntervalRow(
            capitalize_first(outline.get_cause_title(summary, effect)),
            Estimate(effect.effect, effect.low, effect.high, 0),
            RED if effect.cause in alarms else GREY,
            f"{'observed under' if effect.observational else 'for'} "
            + get_model_title(effect.model),
        )
        for effect in outline.list_leakage_effects(summary)
    ]
    title = f"Effect of each cause on {get_metric_style(metric).title}"
    return IntervalChart(title, rows, metric, 0, shows_effects=True)


def _make_comparison_row(summary: RunSummary) -> IntervalRow:
    description = f"{get_model_title(summary.scored.lead)}, {summary.split.plan.kind} split"
    if summary.alarms:
        description += f". Alarms: {', '.join(alarm.finding.check for alarm in summary.alarms)}"
    estimate, color = summary.scored.headline(), get_run_color(summary)
    return IntervalRow(summary.run, estimate, color, description, _get_baseline(summary))


def make_comparison_charts(summaries: Sequence[RunSummary]) -> dict[str, IntervalChart]:
    """Return a chart of the runs in `summaries` for each of their headline metrics."""
    rows: dict[str, list[IntervalRow]] = {}
    for summary in summaries:
        if summary.scored.headline():
            rows.setdefault(summary.scored.metric, []).append(_make_comparison_row(summary))
    return {
        metric: IntervalChart(make_title(metric, "each run, beside its baseline"), runs, metric)
        for metric, runs in rows.items()
    }


def make_breakdown_chart(summary: RunSummary) -> IntervalChart:
    """Return the score of each value of `by`, with the score on all rows as the reference."""
    scored, color = summary.scored, get_run_color(summary)
    rows = [
        IntervalRow(
            group.group,
            None if group.value is None else Estimate(group.value, group.low, group.high, 0),
            color,
        )
        for group in scored.breakdown
    ]
    title, overall = make_title(scored.metric, describe_lead_model(summary)), scored.headline()
    subtitle = f"by “{truncate_text(scored.breakdown[0].by)}”"
    return IntervalChart(title, rows, scored.metric, overall.value if overall else None, subtitle)


def get_score_color(view: AnswerView, name: str) -> str:
    """Return the colour of the score that `view` calls `name`."""
    if name == "Reported":
        return BLUE if view.severity == "clear" else RED
    return BLUE if name == "Honest" else MUTED_TEXT_COLOR


def make_answer_chart(view: AnswerView) -> IntervalChart:
    """Return the reported score beside the others that the audit measured."""
    alarms = "alarms apply" if view.alarms[1:] else "alarm applies"
    condition = f", if the {alarms}" * view.is_conditional
    rows = [
        IntervalRow(
            row.name + condition * (row.name == "Honest"),
            row.estimate,
            get_score_color(view, row.name),
            render_inline_text(f"on {row.description}"),
        )
        for row in view.score_rows
    ]
    if not view.result.honest:
        rows.append(IntervalRow("No honest score", None, GREY, view.obstacle))
    return _make_score_chart(view.final, rows)


def plot_answer(result: AuditResult, ax: Axes | None = None, figure: Figure | None = None) -> Axes:
    """Draw the audit's lead figure, and return its axes.

    `ax` is the axes to draw on. Without it, the empty `figure` is resized and used, such as one
    from `pyplot.figure()`. Without either, a new figure is made, which pyplot does not manage.
    """
    return plot_intervals(make_answer_chart(AnswerView(result)), ax, figure)
