"""Charts of scores or effects with their confidence intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from splitaudit.core.markdown import truncate_text
from splitaudit.metrics.intervals import Estimate
from splitaudit.reporting.canvas import (
    CHARACTER_WIDTH,
    FONT_SIZE,
    FULL_WIDTH,
    LINE_HEIGHT,
    MARGIN,
    POINTS_PER_INCH,
    SMALL_FONT_SIZE,
    choose_ticks,
    create_axes,
    create_grid_axes,
    draw_dashed_line,
    draw_line,
    draw_points,
    draw_text,
    estimate_text_width,
    get_text_style,
    label_axis,
    pad_range,
    render_svg,
    style_axes,
    wrap_text,
)
from splitaudit.reporting.chart_data import (
    BLUE,
    GREY,
    GRID_COLOR,
    LIGHT_GREY,
    TEXT_COLOR,
    IntervalChart,
    IntervalRow,
)
from splitaudit.reporting.scores import (
    capitalize_first,
    format_estimate,
    format_score,
    get_metric_style,
)

# The axis extends at most this multiple of the scores' range beyond them, so that one very wide
# interval does not make the other rows unreadable.
MAX_EXTENSION = 1.5
PLOT_WIDTH, FOREST_ROW_HEIGHT, MAX_GROUP_LABEL_LENGTH = FULL_WIDTH - 2 * MARGIN, 20, 16


def _get_bounds(estimate: Estimate) -> tuple[float, float]:
    low, high = estimate.low, estimate.high
    return (estimate.value, estimate.value) if low is None or high is None else (low, high)


def _choose_limits(chart: IntervalChart) -> tuple[float, float]:
    estimates = [row.estimate for row in chart.rows if row.estimate]
    references = (chart.reference, *(row.baseline for row in chart.rows))
    values = [value for value in references if value is not None]
    values += [estimate.value for estimate in estimates]
    bounds = np.array([bound for estimate in estimates for bound in _get_bounds(estimate)])
    magnitude = max(map(abs, values)) if get_metric_style(chart.metric).has_unit else 1.0
    extension = MAX_EXTENSION * max(max(values) - min(values), magnitude / 2)
    return pad_range([*values, *bounds.clip(min(values) - extension, max(values) + extension)])


def _draw_interval(ax: Axes, y: float, estimate: Estimate, color: str, size: float) -> None:
    """Draw an estimate. An interval that exceeds the axis limits ends in an arrowhead."""
    bounds = _get_bounds(estimate)
    visible_bounds = np.clip(bounds, *ax.get_xlim())
    draw_line(ax, visible_bounds, [y, y], color, size / 4)
    for bound, visible_bound, marker in zip(bounds, visible_bounds, "<>", strict=True):
        if bound != visible_bound:
            draw_points(ax, [visible_bound], [y], color, 0.8 * size, marker=marker)
    draw_points(ax, [estimate.value], [y], color, size, mec="white", markeredgewidth=size / 9)


def _label_scale(ax: Axes, chart: IntervalChart, title: str, scale: float = 1) -> None:
    limits = _choose_limits(chart)
    width = ax.bbox.width * POINTS_PER_INCH / ax.figure.dpi
    label_axis(ax.xaxis, title, choose_ticks(limits, width / scale), scale)
    ax.set_xlim(limits)


def _get_row_height(row: IntervalRow) -> int:
    line_count = 1 + len(wrap_text(row.description, PLOT_WIDTH))
    return LINE_HEIGHT * line_count + (28 if row.estimate else 14)


def _draw_rows(ax: Axes, chart: IntervalChart, scale: float = 1) -> None:
    """Draw each row's text above its interval. The y coordinate is in points from the top."""
    if chart.shows_effects:
        axis_title = "Effect with 95% confidence interval; positive is optimistic"
    else:
        direction = "higher" if get_metric_style(chart.metric).is_higher_better else "lower"
        axis_title = f"Score with 95% confidence interval; {direction} is better"
    _label_scale(ax, chart, axis_title, scale)
    ax.set(yticks=[], ylim=(sum(map(_get_row_height, chart.rows)), 0))
    style, top = {"transform": ax.get_yaxis_transform(), "size": FONT_SIZE * scale}, 0
    for row in chart.rows:
        heading_style, value = style | {"color": row.color, "weight": "bold"}, ""
        if row.estimate:
            value = format_estimate(row.estimate, chart.metric, "+" * chart.shows_effects)
        name = truncate_text(row.name, int(PLOT_WIDTH / CHARACTER_WIDTH) - len(value) - 2)
        draw_text(ax, 0, top + FONT_SIZE, name, **heading_style)
        draw_text(ax, 1, top + FONT_SIZE, value, ha="right", **heading_style)
        for index, line in enumerate(wrap_text(row.description, PLOT_WIDTH), 1):
            draw_text(ax, 0, top + FONT_SIZE + index * LINE_HEIGHT, line, **style)
        top += _get_row_height(row)
        if row.estimate:
            y = top - 17
            draw_line(ax, ax.get_xlim(), [y, y], GRID_COLOR)
            if chart.reference is not None:
                draw_dashed_line(ax, [chart.reference] * 2, [y - 9, y + 10])
            if row.baseline is not None:
                draw_line(ax, [row.baseline] * 2, [y - 8, y + 8], GREY, 3)
            _draw_interval(ax, y, row.estimate, row.color, 13 * scale)


def plot_intervals(
    chart: IntervalChart, ax: Axes | None = None, figure: Figure | None = None
) -> Axes:
    """Draw `chart`, and return its axes.

    On `ax`, the text shrinks to fit. Without it, `figure` or a new figure is sized to the chart.
    """
    height = sum(map(_get_row_height, chart.rows))
    if ax is None:
        ax = create_axes(chart.title, height, subtitle=chart.subtitle, figure=figure)
        _draw_rows(ax, chart)
        return ax
    size = np.array(ax.bbox.size) * POINTS_PER_INCH / ax.figure.dpi
    scale = float(min(1, *size / (PLOT_WIDTH, height)))
    title = "\n".join([*wrap_text(chart.title, PLOT_WIDTH), *wrap_text(chart.subtitle, PLOT_WIDTH)])
    style_axes(ax)
    ax.set_title(title, loc="left", **get_text_style(TEXT_COLOR, size=FONT_SIZE * scale))
    _draw_rows(ax, chart, scale)
    return ax


def render_intervals(chart: IntervalChart) -> str:
    """Return `chart` as SVG, with each row's name and description above its interval."""
    return render_svg(plot_intervals(chart))


def render_forest_plot(chart: IntervalChart) -> str:
    """Return `chart` as SVG, with one line for each row: its name, interval and value."""
    names = [truncate_text(row.name, MAX_GROUP_LABEL_LENGTH) for row in chart.rows]
    ax = create_axes(
        chart.title,
        FOREST_ROW_HEIGHT * len(names),
        subtitle=chart.subtitle,
        left=MARGIN + 6 + max(map(estimate_text_width, names)),
        right=62,
    )
    _label_scale(ax, chart, "Score with 95% confidence interval")
    label_axis(ax.yaxis, "", list(enumerate(names)))
    style_axes(ax, has_grid=True)
    ax.set_ylim(len(names) - 0.5, -0.5)
    if chart.reference is not None:
        draw_dashed_line(ax, [chart.reference] * 2, ax.get_ylim())
    style = {"transform": ax.get_yaxis_transform(), "size": SMALL_FONT_SIZE, "va": "center"}
    for index, row in enumerate(chart.rows):
        value = format_score(row.estimate.value, chart.metric) if row.estimate else "no score"
        draw_text(ax, 1.03, index, value, color=row.color, **style)
        if row.estimate:
            _draw_interval(ax, index, row.estimate, row.color, 9)
    return render_svg(ax)


def render_block_sizes(chart: IntervalChart, chosen_index: int | None) -> str:
    """Return the score against the size of spatial blocks. Each row of `chart` is one size."""
    estimates: Sequence[Estimate] = [row.estimate for row in chart.rows if row.estimate]
    limits = _choose_limits(chart)
    ax = create_grid_axes(
        chart.title,
        170,
        ("Size of the held-out blocks", capitalize_first(get_metric_style(chart.metric).title)),
        ((-0.5, len(estimates) - 0.5), limits),
        list(enumerate(row.name for row in chart.rows)),
        legend=[("a size that was tried", GREY), ("the chosen size", BLUE)],
    )
    draw_line(ax, range(len(estimates)), [estimate.value for estimate in estimates], LIGHT_GREY, 2)
    for index, estimate in enumerate(estimates):
        color, size = (BLUE, 13) if index == chosen_index else (GREY, 8)
        draw_line(ax, [index] * 2, np.clip(_get_bounds(estimate), *limits), color, size / 5)
        draw_points(ax, [index], [estimate.value], color, size)
        if index == chosen_index:
            label = format_score(estimate.value, chart.metric)
            style = {"color": BLUE, "weight": "bold", "ha": "right", "va": "top"}
            draw_text(ax, index - 0.1, estimate.value, label, **style)
    return render_svg(ax)
