"""A run's report and page, and the comparison of runs."""

import base64
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitaudit.audit.summary import RunSummary, read_json
from splitaudit.commands.explain import explain_prediction
from splitaudit.core.markdown import format_name
from splitaudit.reporting.markdown import format_table, render_template
from splitaudit.reporting.page import render_html_fragment, render_plain_text
from tests.conftest import make_grouped_table

MARKUP_NAMES = [
    "<script>document.title='run'</script>",
    "a|b",
    "$x^$",
    "[red]x[/red]",
    "![i](x) *b* `c`",
]


def extract_figures(page):
    encoded = re.findall(r'base64,([^"]*)', page)
    return [ElementTree.fromstring(base64.b64decode(svg)) for svg in encoded]


@pytest.fixture
def markup_project(project):
    names = dict(
        zip(["x0", "x1", "x2", "who", "y"], MARKUP_NAMES[1:] + MARKUP_NAMES[:1], strict=True)
    )
    frame = (
        make_grouped_table()
        .assign(y=lambda f: np.array(MARKUP_NAMES)[f.who.str[1:].astype(int) % 5])
        .rename(columns=names)
    )
    return (
        project.configure_dataset(frame, label=MARKUP_NAMES[0], features=MARKUP_NAMES[1:4])
        .build("page")
        .build("comparison")
    )


@given(st.text("<>|$[]()*_`\\&#!~:/ .@wa1-", min_size=1, max_size=30).map(str.strip).filter(bool))
def test_any_name_stays_text_in_a_table(text):
    html = render_html_fragment(format_table(["a", "b"], [[format_name(text), 1]]))
    assert set(re.findall(r"<(\w+)", html)) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
    assert text in render_plain_text(format_table(["a", "b"], [[format_name(text), 1]]))


def test_users_text_stays_text_in_the_report_its_figures_and_explain(markup_project):
    page, row = (
        markup_project.read_text("report.html"),
        markup_project.read_table("predictions").row[0],
    )
    assert all(text in render_plain_text(markup_project.read_text()) for text in MARKUP_NAMES)
    assert "<script" not in page + render_html_fragment(explain_prediction("r", row, None))
    figures = extract_figures(page)
    assert len(figures) == 5 and set(MARKUP_NAMES[1:]) <= {
        t for svg in figures for t in svg.itertext()
    }
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_the_page_has_the_content_of_the_markdown(markup_project):
    def list_words(html):
        return re.sub(r"(?s)<figure>.*?</figure>|<[^>]*>", "", html).split()

    page = markup_project.read_text("report.html").split("<body>")[1]
    assert list_words(render_html_fragment(markup_project.read_text())) == list_words(page)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the path")
@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_in_a_browser_the_figures_load_and_the_verdict_fits_a_screen(markup_project, width, height):
    # The page allows no scripts, so a frame around it takes the measurements.
    (markup_project / "frame.html").write_text(
        f"""<iframe src="results/r/report.html" width={width} height={height} onload="
        const d = this.contentDocument, root = d.documentElement;
        const verdict = d.querySelector('blockquote').getBoundingClientRect();
        const drawn = [...d.images].filter(image => image.naturalWidth).length;
        document.body.textContent = 'SEEN ' +
          [d.title, drawn, root.scrollWidth <= root.clientWidth, verdict.bottom < {height}]
        "></iframe>"""
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags = [f"--{flag}" for flag in [*flags.split(), *["no-sandbox"] * (os.geteuid() == 0)]]
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={markup_project / 'profile'}",
        (markup_project / "frame.html").as_uri(),
    ]
    assert (
        "SEEN splitaudit: r,5,true,true"
        in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    )


def test_a_report_stays_short_with_200_features_and_100_classes(project):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 200))).add_prefix("x")
    project.configure_dataset(
        frame.assign(y=[f"class {index % 100}" for index in range(800)])
    ).build("page")
    assert (
        len(project.read_text().splitlines()) < 150
        and len(project.read_text("report.html")) < 300_000
    )
    assert (
        "15 largest of 100 classes" in project.read_text()
        and "20 of 200 features" in project.read_text()
    )


def test_class_imbalance_and_few_units_change_the_verdict(project):
    project.configure_dataset(
        make_grouped_table(8).assign(y=lambda f: f.index % 5 == 0), identity="who"
    ).build()
    verdict = project.read_text().split("##")[0]
    assert (
        "balanced accuracy" in verdict
        and "8 independent groups, there are too few to tell" in verdict
    )


def test_a_report_without_examples_shows_no_row_and_no_statistic_of_a_feature(project):
    frame = make_grouped_table().assign(x4=np.nan)
    frame.loc[:3, "x4"] = [731.5, np.nan, np.nan, np.nan]
    frame.loc[5, "y"] = "a rare disease"
    project.configure_dataset(frame, {"split": "random"}, identity="who").build()
    summary = read_json(project / "results/r/summary.json", RunSummary)
    shareable = render_template("report.md.j2", summary=summary, figures=(), examples=False)
    for detail in ("d.csv:", "731.5", "a rare disease", "SD, imputed"):
        assert detail in project.read_text() and detail not in shareable
    assert "Use `split: identity`" in shareable


def test_a_header_that_is_repeated_further_down_is_reported_as_skipped(project):
    project.configure_dataset(make_grouped_table(40, 1))
    lines = (project / "d.csv").read_text().splitlines(keepends=True)
    (project / "d.csv").write_text("".join([*lines[:20], lines[0], *lines[20:]]))
    assert "Skipped: 1 line that repeated the header." in project.build().read_text()
