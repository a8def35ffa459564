"""Create matplotlib axes of a fixed size, and render them as reproducible SVG.

Workflow steps draw in threads of the user's process, so nothing here uses pyplot or writes
`rcParams`. Properties are set explicitly, so that the user's style does not change a page.
Lengths are in points, which are the SVG's user units.
"""

import hashlib
import io
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from splitaudit.errors import escape_control_characters
from splitaudit.reporting.chart_data import GREY, GRID_COLOR, MUTED_TEXT_COLOR, TEXT_COLOR

POINTS_PER_INCH = 72
FULL_WIDTH, PANEL_WIDTH, MARGIN, X_AXIS_HEIGHT = 430, 340, 10, 46
FONT_SIZE, SMALL_FONT_SIZE, LINE_HEIGHT = 13, 12, 17
# The reader's browser supplies the font, so this width is an upper estimate, at FONT_SIZE.
CHARACTER_WIDTH = 6.9
Ticks = Sequence[tuple[float, str]]
Legend = Iterable[tuple[str, str]]
LINE_STYLE: dict[str, Any] = {
    "linestyle": "-",
    "marker": "none",
    "markeredgewidth": 0,
    "solid_capstyle": "butt",
    "solid_joinstyle": "round",
    "dash_capstyle": "butt",
    "dash_joinstyle": "round",
    "clip_on": False,
}


def estimate_text_width(text: str) -> float:
    """Return the approximate width of `text` at FONT_SIZE."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return CHARACTER_WIDTH * (len(text) + wide_count + 0.35 * sum(map(str.isupper, text)))


def wrap_text(text: str, width: float) -> list[str]:
    """Break `text` into lines that are at most about `width` wide."""
    character_count = width * len(text) / (estimate_text_width(text) or 1)
    return textwrap.wrap(text, max(1, int(character_count)))


class _TextRenderer(RendererSVG):
    """The effect of `svg.fonttype: none` and `svg.hashsalt`, which exist only as global settings.

    No glyph is loaded, so a name in any script is drawn by the browser, with no warning.
    """

    def _make_id(self, type: str, content: object) -> str:
        return type + hashlib.sha256(str(content).encode()).hexdigest()[:10]

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: object
    ) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return estimate_text_width(s) * size / FONT_SIZE, size, size / 4

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: object = False,
        mtext: Text | None = None,
    ) -> None:
        alignment = mtext.get_horizontalalignment() if mtext else "left"
        anchor, offset = {"left": ("start", 0), "center": ("middle", 0.5), "right": ("end", 1)}[
            alignment
        ]
        attributes = {
            "x": f"{offset * self.get_text_width_height_descent(s, prop, False)[0]:.1f}",
            "transform": f"translate({x:.1f} {y:.1f}) rotate({-angle:zg})",
            "text-anchor": anchor,
            "fill": to_hex(gc.get_rgb()),
            "font-size": f"{prop.get_size_in_points():g}",
            "font-weight": str(prop.get_weight()),
        }
        self.writer.element("text", s, attributes)  # type: ignore[no-untyped-call]


def get_text_style(color: str = MUTED_TEXT_COLOR, **overrides: Any) -> dict[str, Any]:
    """Return the properties of text that is drawn literally, never as mathtext or TeX."""
    font = {"size": FONT_SIZE, "weight": "normal"}
    return font | {"color": color, "parse_math": False, "usetex": False} | overrides


def draw_text(parent: Axes | Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Draw one line of `text` with its baseline at `y`. `style` has matplotlib's properties."""
    parent.text(x, y, escape_control_characters(text), **get_text_style(**style))


def draw_line(
    ax: Axes, x: ArrayLike, y: ArrayLike, color: str, width: float = 1, **style: Any
) -> None:
    """Draw a line in data coordinates, without changing the axis limits."""
    ax.add_line(Line2D(x, y, color=color, linewidth=width, **LINE_STYLE | style))


def draw_dashed_line(ax: Axes, x: ArrayLike, y: ArrayLike) -> None:
    """Draw a reference line."""
    draw_line(ax, x, y, GREY, linestyle=(0, (4, 3)))


def draw_points(
    ax: Axes, x: ArrayLike, y: ArrayLike, color: str, size: float, marker: str = "o", **style: Any
) -> None:
    """Draw a marker of diameter `size` at each point."""
    draw_line(ax, x, y, color, linestyle="none", markersize=size, marker=marker, **style)


def pad_range(values: Iterable[float]) -> tuple[float, float]:
    """Return axis limits that hold `values` with a margin, even if they are all equal."""
    low, *_, high = sorted([*values] * 2)
    margin = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return low - margin, high + margin


def choose_ticks(limits: tuple[float, float], length: float = 300) -> Ticks:
    """Return round values within `limits`, with labels that fit side by side in `length`."""
    for bin_count in range(7, 0, -1):
        values = MaxNLocator(bin_count, steps=[1, 2, 5, 10]).tick_values(*limits)
        step = values[1] - values[0]
        tolerance = 1e-6 * step
        unit, suffix = (1e6, "M") if step >= 1e6 else (1e3, "k") if step >= 1e4 else (1, "")
        ticks = [
            (value, f"{value / unit:,.12g}{suffix}" if abs(value) > tolerance else "0")
            for value in values
            if limits[0] - tolerance <= value <= limits[1] + tolerance
        ]
        if len(ticks) * (12 + max(estimate_text_width(label) for _, label in ticks)) <= length:
            break
    return ticks


def label_axis(axis: Axis, title: str, ticks: Ticks, scale: float = 1, **tick_style: Any) -> None:
    """Set the `title` and `ticks` of `axis`, with text `scale` times the usual size."""
    labels = [escape_control_characters(label) for _, label in ticks]
    style = get_text_style(size=SMALL_FONT_SIZE * scale, **tick_style)
    axis.set_ticks([value for value, _ in ticks], labels, **style)
    axis.set_label_text(escape_control_characters(title), **get_text_style(size=FONT_SIZE * scale))


def style_axes(ax: Axes, has_grid: bool = False) -> None:
    """Keep only the bottom spine and its ticks and, with `has_grid`, horizontal grid lines."""
    ax.patch.set_visible(False)
    for side, spine in ax.spines.items():
        spine.set(visible=side == "bottom", color=GREY, linewidth=1)
    ax.minorticks_off()
    ax.set_axisbelow(True)
    ax.tick_params(bottom=True, top=False, left=False, right=False, direction="out", pad=3)
    ax.tick_params(length=4, width=1, color=GREY, gridOn=False)
    ax.tick_params(grid_color=GRID_COLOR, grid_linewidth=1, grid_linestyle="-", grid_alpha=1)
    ax.tick_params(axis="y", gridOn=has_grid, length=2)
    ax.xaxis.labelpad = ax.yaxis.labelpad = 5


def create_axes(
    title: str,
    height: float,
    *,
    subtitle: str = "",
    legend: Legend = (),
    width: float = FULL_WIDTH,
    left: float = MARGIN,
    right: float = MARGIN,
    bottom: float = X_AXIS_HEIGHT,
    figure: Figure | None = None,
) -> Axes:
    """Return axes of `height` below a heading, in a figure that is just large enough.

    `legend` has (label, colour) pairs. `width` is the figure's; `left`, `right` and `bottom` are
    the margins of the axes. `figure` is an empty figure to use instead of a new one.
    """
    figure = figure or Figure(dpi=POINTS_PER_INCH, linewidth=0, frameon=True)
    texts: list[tuple[float, float, str, dict[str, Any]]] = []
    top: float = 0
    for text, style in ((title, {"color": TEXT_COLOR, "weight": "bold"}), (subtitle, {})):
        for line in wrap_text(text, width - 2 * MARGIN):
            texts.append((MARGIN, top := top + LINE_HEIGHT, line, style))
    x = width
    for label, color in legend:
        entry_width = 22 + estimate_text_width(label)
        if x + entry_width > width:
            x, top = MARGIN, top + LINE_HEIGHT + 2
        texts.append((x, top + 1, "●", {"color": color, "size": 18}))
        texts.append((x + 16, top, label, {"color": TEXT_COLOR}))
        x += entry_width
    total_height = top + 14 + height + bottom
    figure.set(facecolor="white", edgecolor="white", layout_engine="none")
    figure.set_label(escape_control_characters(f"{title} {subtitle}".strip()))
    figure.set_size_inches(width / POINTS_PER_INCH, total_height / POINTS_PER_INCH)
    for x, y, text, style in texts:
        draw_text(figure, x / width, 1 - y / total_height, text, **style)
    ax = figure.add_axes(
        (left / width, bottom / total_height, 1 - (left + right) / width, height / total_height)
    )
    style_axes(ax)
    return ax


def create_grid_axes(
    title: str,
    height: float,
    axis_titles: tuple[str, str],
    limits: tuple[tuple[float, float], tuple[float, float]],
    x_ticks: Ticks | None = None,
    **layout: Any,
) -> Axes:
    """Return axes with two labelled scales. `axis_titles` and `limits` are for x, then y."""
    y_ticks = choose_ticks(limits[1], 1000)
    left = 30 + max(estimate_text_width(label) for _, label in y_ticks)
    ax = create_axes(title, height, left=left, right=2 * MARGIN, **layout)
    style_axes(ax, has_grid=True)
    label_axis(ax.xaxis, axis_titles[0], x_ticks or choose_ticks(limits[0], ax.bbox.width))
    label_axis(ax.yaxis, axis_titles[1], y_ticks)
    ax.set(xlim=limits[0], ylim=limits[1])
    return ax


def render_svg(ax: Axes) -> str:
    """Return the figure of `create_axes` as SVG, with its heading as the accessible title."""
    figure, buffer = ax.figure, io.StringIO()
    for text in figure.findobj(Text):
        # Only its line height is used. This font comes with matplotlib, so it is always the same.
        text.set_fontfamily("DejaVu Sans")
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    renderer = _TextRenderer(*figure.bbox.size, buffer, metadata=no_metadata)  # type: ignore[no-untyped-call]
    figure.draw(renderer)
    renderer.finalize()  # type: ignore[no-untyped-call]
    root, _, content = buffer.getvalue().partition("<svg ")[2].partition(">")
    return (
        f'<svg {root} role="img" font-family="Helvetica, Arial, sans-serif">'
        f"<title>{escape(str(figure.get_label()))}</title>{content}"
    )
