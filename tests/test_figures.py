"""The figures: their data, their text, and their independence of matplotlib's global state."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from splitaudit.core.target import make_class_target
from splitaudit.metrics.intervals import Estimate
from splitaudit.model_selection.base import SplitRole
from splitaudit.models.evaluation import FoldPredictions, Predictions
from splitaudit.reporting import curves, figures, interval_charts
from splitaudit.reporting.canvas import choose_ticks, pad_range
from splitaudit.reporting.chart_data import Curve, IntervalChart, IntervalRow, SplitStrip

USER_TEXT = "$x^$ <b>&患者"
CHART = IntervalChart(
    USER_TEXT,
    [
        IntervalRow("Reported", Estimate(0.9, 0.8, 0.95, 9), "red"),
        IntervalRow(USER_TEXT, Estimate(0.1, -900.0, 0.9, 9), "blue", USER_TEXT),
    ],
    "r2",
    reference=0,
)


def list_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def render_every_figure(_=None):
    curve = Curve(USER_TEXT, "red", np.array([[0, 0], [0.2, 0.7], [1, 1]]))
    counts, names = np.array([[5, 1], [0, 4]]), [USER_TEXT, "b"]
    return [
        interval_charts.render_intervals(CHART),
        interval_charts.render_forest_plot(CHART),
        interval_charts.render_block_sizes(CHART, 1),
        figures.render_curves(USER_TEXT, "model", [curve], ("x", "y"), marked=True),
        *figures.render_scatter_plots("model", USER_TEXT, [curve]),
        figures.render_split("Split", [SplitStrip(USER_TEXT, np.array([[3, 1, 0]]))]),
        figures.render_confusion_matrix("", counts, counts.sum(axis=1), names),
        figures.render_spread(names, np.array([9.0, 1]), np.array([1, 0.9])),
    ]


@pytest.fixture(scope="module")
def rendered():
    return render_every_figure()


def test_names_are_drawn_as_literal_text(rendered):
    assert all(USER_TEXT in list_texts(svg) for svg in rendered)


def test_bytes_depend_on_neither_the_thread_nor_the_users_style(rendered):
    styles = ["ggplot", "dark_background", {"text.usetex": True, "font.family": "serif"}]
    with matplotlib.style.context(styles), ThreadPoolExecutor(2) as pool:
        settings = dict(matplotlib.rcParams.copy().items())
        assert list(pool.map(render_every_figure, range(2))) == [rendered] * 2
        assert dict(matplotlib.rcParams.copy().items()) == settings


def test_a_very_wide_interval_is_cut_off_and_keeps_its_figures():
    ax = Figure().subplots()
    assert interval_charts.plot_intervals(CHART, ax) is ax
    assert -2 < ax.get_xlim()[0] < 0
    assert "0.100 (-900.000 to 0.900)" in [text.get_text() for text in ax.texts]
    points = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert points == [0.9, 0.1]


def make_predictions(y_true, probabilities, folds):
    target = make_class_target(y_true, ["a", "b"]).with_positive("b")
    scores = np.column_stack([1 - probabilities, probabilities])
    fold_predictions = FoldPredictions(1.0 * (probabilities > 0.5), scores)
    return target, Predictions(folds, np.arange(len(y_true)), fold_predictions)


def test_each_roc_curve_has_its_folds_area_even_if_the_folds_scores_are_shifted():
    rng = np.random.default_rng(0)
    y_true, folds = rng.integers(0, 2, 900), np.arange(900) % 3
    scores = ((y_true + rng.normal(size=900)).round() + 20 * folds + 10) / 100
    roc_curves = curves.compute_roc_curves(*make_predictions(y_true, scores, folds))
    areas = [np.trapezoid(*curve.T[::-1]) for curve in roc_curves]
    expected = [roc_auc_score(y_true[folds == fold], scores[folds == fold]) for fold in range(3)]
    assert areas == pytest.approx(expected, abs=0.002)
    assert roc_auc_score(y_true, scores) < min(expected) - 0.1


def test_calibration_keeps_equal_probabilities_in_one_bin():
    y_true = np.repeat([1, 0, 1, 0], [30, 120, 25, 25])
    arguments = make_predictions(y_true, np.repeat([0.1, 0.9], [150, 50]), np.zeros(200, int))
    expected = np.array([[0.1, 0.2], [0.9, 0.5]])
    assert curves.compute_calibration_curve(*arguments) == pytest.approx(expected)


@pytest.mark.parametrize("row_count", [2000, 1_000_000])
def test_the_split_figure_has_a_fixed_size_and_shows_a_single_leaking_row(row_count):
    groups = np.arange(row_count) % 40
    roles = np.where(groups < 8, SplitRole.VALIDATION, SplitRole.TRAIN).astype(np.int8)
    roles[20] = SplitRole.VALIDATION
    counts = curves.count_roles_by_bar(curves.assign_bars_by_group(groups), roles)
    svg = ElementTree.fromstring(figures.render_split("Split", [SplitStrip("By group", counts)]))
    paths = svg.iterfind(".//{*}g[@id='PolyCollection_1']/{*}path")
    corners = [np.array(re.findall(r"[\d.]+", path.get("d")), dtype=float) for path in paths]
    heights = [np.ptp(coordinates[1::2]) for coordinates in corners]
    assert len(heights) == 41 and min(heights) >= 2


@given(st.floats(-1e12, 1e12), st.floats(-1e12, 1e12))
def test_any_range_gets_distinct_ticks_inside_it(first, second):
    low, high = pad_range([round(first, 9), round(second, 9)])
    ticks, tolerance = choose_ticks((low, high)), 1e-6 * (high - low)
    assert 2 <= len(ticks) <= 8
    assert all(low - tolerance <= value <= high + tolerance for value, _ in ticks)
    assert len({label for _, label in ticks}) == len(ticks)


def test_matplotlib_is_not_imported_with_the_modules_that_can_draw():
    script = """
import sys
import splitaudit.reporting.audit_view
import splitaudit.workflow.steps.answer_page
import splitaudit.workflow.steps.comparison
import splitaudit.workflow.steps.page
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
