"""Figures of predictions, splits and repairs as SVG. Their inputs are already aggregated."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from splitaudit.core.arrays import Floats, Ints
from splitaudit.core.markdown import truncate_text
from splitaudit.reporting.canvas import (
    FONT_SIZE,
    FULL_WIDTH,
    LINE_HEIGHT,
    MARGIN,
    PANEL_WIDTH,
    SMALL_FONT_SIZE,
    choose_ticks,
    create_axes,
    create_grid_axes,
    draw_dashed_line,
    draw_line,
    draw_points,
    draw_text,
    estimate_text_width,
    label_axis,
    pad_range,
    render_svg,
    style_axes,
)
from splitaudit.reporting.chart_data import (
    BLUE,
    LIGHT_GREY,
    ORANGE,
    RED,
    TEXT_COLOR,
    Curve,
    SplitStrip,
)

ROLE_COLORS = {"training": BLUE, "validation": ORANGE, "not used in this fold": LIGHT_GREY}
MAX_LABEL_LENGTH, MAX_ANNOTATED_CLASS_COUNT = 18, 12
PANEL_HEIGHT, STRIP_HEIGHT = 250, 44
# A single row in the other role must be visible, however large its group.
MIN_BAR_FRACTION = 0.05


def _draw_rectangles(ax: Axes, boxes: Sequence[Sequence[float]], colors: Sequence[object]) -> None:
    """Draw (x, y, width, height) boxes as one collection, which is faster than `Axes.bar`."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes]
    style = {"facecolors": colors, "edgecolors": "none", "linewidths": 0, "clip_on": False}
    ax.add_collection(PolyCollection(corners, **style), autolim=False)  # type: ignore[arg-type]


def _draw_stacked_bars(
    ax: Axes, heights: Floats | Ints, colors: Sequence[str], width: float, base: float = 0
) -> None:
    """Draw a bar for each row of `heights`, across `width`, with a segment for each column."""
    step, bottoms = width / len(heights), base + np.cumsum(heights, axis=1) - heights
    bars, segments = np.nonzero(heights)
    boxes = [
        (bar * step, bottoms[bar, segment], step - width / 250, heights[bar, segment])
        for bar, segment in zip(bars, segments, strict=True)
    ]
    _draw_rectangles(ax, boxes, [colors[segment] for segment in segments.tolist()])


def render_curves(
    title: str, model: str, curves: Sequence[Curve], axis_titles: tuple[str, str], marked: bool
) -> str:
    """Return `curves` in the unit square, above its diagonal. `marked` shows their points."""
    ax = create_grid_axes(
        title,
        PANEL_HEIGHT,
        axis_titles,
        ((0, 1), (0, 1)),
        subtitle=f"of {model}",
        legend=[(curve.name, curve.color) for curve in curves],
        width=PANEL_WIDTH,
    )
    draw_dashed_line(ax, [0, 1], [0, 1])
    for curve in curves:
        for points in curve.fold_points:
            draw_line(ax, points[:, 0], points[:, 1], curve.color, alpha=0.25)
    for curve in curves:
        x, y = curve.points.T
        draw_line(ax, x, y, curve.color, 2.2, marker="o" if marked else "none", markersize=7)
    return render_svg(ax)


def render_scatter_plots(model: str, label: str, runs: Sequence[Curve]) -> list[str]:
    """Return predicted against true values for each of `runs`, all on the same scale."""
    limits = pad_range(bound for run in runs for bound in (run.points.min(), run.points.max()))
    label, plots = truncate_text(label, MAX_LABEL_LENGTH), []
    for run in runs:
        ax = create_grid_axes(
            "Predicted against true",
            PANEL_HEIGHT,
            (f"True {label}", f"Predicted {label}"),
            (limits, limits),
            subtitle=f"for {model}",
            legend=[(run.name, run.color)],
            width=PANEL_WIDTH,
        )
        draw_points(ax, run.points[:, 0], run.points[:, 1], run.color, 4.4, alpha=0.35)
        draw_dashed_line(ax, limits, limits)
        plots.append(render_svg(ax))
    return plots


def render_split(title: str, strips: Sequence[SplitStrip]) -> str:
    """Return the share of training and validation rows in each bar of each strip."""
    totals = np.sum([strip.counts.sum(axis=0) for strip in strips], axis=0)
    heights = [STRIP_HEIGHT + 8 + LINE_HEIGHT * (1 + any(strip.end_labels)) for strip in strips]
    legend = [role for role, total in zip(ROLE_COLORS.items(), totals, strict=True) if total]
    ax = create_axes(title, sum(heights), legend=legend, bottom=2)
    ax.set(xlim=(0, 1), ylim=(0, top := sum(heights)))
    ax.set_axis_off()
    for strip, height in zip(strips, heights, strict=True):
        draw_text(ax, 0, top - FONT_SIZE, strip.title, color=TEXT_COLOR)
        fractions = strip.counts / strip.counts.sum(axis=1, keepdims=True)
        fractions = np.where(strip.counts > 0, np.maximum(fractions, MIN_BAR_FRACTION), 0)
        segments = STRIP_HEIGHT * fractions / fractions.sum(axis=1, keepdims=True)
        base = top - LINE_HEIGHT - 2 - STRIP_HEIGHT
        _draw_stacked_bars(ax, segments, list(ROLE_COLORS.values()), 1, base)
        for x, alignment in enumerate(("left", "right")):
            draw_text(ax, x, base - 14, strip.end_labels[x], ha=alignment, size=SMALL_FONT_SIZE)
        top -= height
    return render_svg(ax)


def render_distances(max_distance: float, counts: Ints) -> str:
    """Return a histogram from 0 to `max_distance`. `counts` has correct and incorrect rows."""
    ax = create_grid_axes(
        "Distance to the nearest training row",
        140,
        ("Distance (the last bin includes all larger ones)", "Validation rows"),
        ((0, max_distance), (0, max(5, 1.05 * counts.sum(axis=1).max()))),
        legend=[("1-NN is correct", BLUE), ("1-NN is incorrect", ORANGE)],
    )
    _draw_stacked_bars(ax, counts, (BLUE, ORANGE), max_distance)
    return render_svg(ax)


def render_confusion_matrix(
    subtitle: str, counts: Ints, class_sizes: Ints, classes: Sequence[str]
) -> str:
    """Return true classes down and predicted classes across.

    `class_sizes` also counts the rows that were predicted as a class outside `classes`.
    """
    names, size = [truncate_text(name, MAX_LABEL_LENGTH) for name in classes], len(classes)
    label_width = max(map(estimate_text_width, names))
    left, is_annotated = 32 + label_width, size <= MAX_ANNOTATED_CLASS_COUNT
    cell_width = min(70.0, (FULL_WIDTH - MARGIN - left) / size)
    is_rotated = label_width >= cell_width
    ax = create_axes(
        "Confusion matrix",
        max(90, size * (22 if is_annotated else 13)),
        subtitle=subtitle,
        left=left,
        right=FULL_WIDTH - left - size * cell_width,
        bottom=46 + 0.8 * label_width * is_rotated,
    )
    ticks = [(index + 0.5, name) for index, name in enumerate(names)]
    rotation: dict[str, Any] = {
        "rotation": 55,
        "ha": "right",
        "va": "center",
        "rotation_mode": "anchor",
    }
    label_axis(ax.xaxis, "Predicted", ticks, **(rotation if is_rotated else {}))
    label_axis(ax.yaxis, "True", ticks)
    ax.set(xlim=(0, size), ylim=(size, 0))
    ax.spines[:].set(visible=True, color=LIGHT_GREY)
    rows, columns = np.nonzero(counts)
    fractions = counts[rows, columns] / class_sizes[rows]
    boxes = [(column, row, 1, 1) for row, column in np.argwhere(counts).tolist()]
    _draw_rectangles(ax, boxes, [to_rgba(BLUE, 0.06 + 0.94 * fraction) for fraction in fractions])
    style = {"ha": "center", "va": "center_baseline", "size": SMALL_FONT_SIZE}
    for row, column, fraction in zip(rows, columns, fractions, strict=True):
        if is_annotated and estimate_text_width(count := f"{counts[row, column]:,}") < cell_width:
            color = "white" if fraction > 0.6 else TEXT_COLOR
            draw_text(ax, column + 0.5, row + 0.5, count, color=color, **style)
    return render_svg(ax)


def render_spread(features: Sequence[str], recorded: Floats, imputed: Floats) -> str:
    """Return each feature's standard deviation as a multiple of that after unit conversion."""
    names = [truncate_text(name, MAX_LABEL_LENGTH) for name in features]
    before, after, y = np.log2(recorded), np.log2(imputed), np.arange(len(names))
    ax = create_axes(
        "Effect of repair on each standard deviation",
        20 * len(names),
        legend=[("as recorded", RED), ("after unit conversion and imputation", BLUE)],
        left=MARGIN + 6 + max(map(estimate_text_width, names)),
    )
    limits = pad_range([-1, 1, *before, *after])
    ticks = [(power, f"×{2**power:.4g}") for power, _ in choose_ticks(limits) if power % 1 == 0]
    label_axis(ax.xaxis, "Relative to that after unit conversion", ticks)
    label_axis(ax.yaxis, "", list(enumerate(names)))
    style_axes(ax, has_grid=True)
    ax.set(xlim=limits, ylim=(len(names) - 0.5, -0.5))
    draw_dashed_line(ax, [0, 0], ax.get_ylim())
    draw_points(ax, before, y, RED, 13, markerfacecolor="none", markeredgewidth=1.5)
    draw_points(ax, after, y, BLUE, 8)
    return render_svg(ax)
