"""The answer's page, its figures and its methods paragraph."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import splitaudit
from splitaudit.reporting.page import render_plain_text
from tests.conftest import make_grouped_table
from tests.test_reports import MARKUP_NAMES, extract_figures


def get_text(svg):
    return " ".join(text.text for text in svg.iterfind(".//{*}text"))


class AnswerPage:
    """The files of the rule `answer_page`, checked for what every page must satisfy."""

    def __init__(self, project_directory):
        self.html = (project_directory / "results/answer.html").read_text()
        self.methods = (project_directory / "results/methods.md").read_text()
        self.lead = get_text(ElementTree.parse(project_directory / "results/answer.svg").getroot())
        self.figures = list(map(get_text, extract_figures(self.html)))
        self.visible = re.sub(r"(?s)<details>.*?</details>|<head>.*</head>", "", self.html)
        assert self.figures[0] == self.lead and ":::" not in self.html
        assert not re.search(r'<script|(src|href)="(?!data:)', self.html)
        assert self.methods.count("\n") == 1
        assert not re.search(r"[a-z)”]\.[A-Z]| [.,;]|,[,.;]|  ", self.methods), self.methods

    def find_figure(self, title):
        return next((text for text in self.figures if title in text), None)


def build_page(project, frame, runs, **dataset_keys):
    frame.to_csv(project / "d.csv", index=False)
    features = [name for name in frame if re.fullmatch(r"x\d", name)]
    dataset = {"files": "d.csv", "label": "y", "features": features} | dataset_keys
    project.configure({"datasets": {"d": dataset}, "runs": runs})
    return AnswerPage(project.build("answer_page", "").path)


def make_run_pair(kind, **run_keys):
    return {split: {"split": split, "folds": 4, **run_keys} for split in ("random", kind)}


def format_stored_score(project, run, model, metric):
    score = project.read_table("scores", run).set_index(["model", "metric"]).loc[model, metric]
    return f"{score.value:.3f}", f"{score.low:.3f} to {score.high:.3f}"


def test_a_leak_leads_with_both_scores_and_then_its_effect_rows_and_remedy(project):
    runs = make_run_pair("identity", model="LogisticRegression", metric="roc_auc")
    page = build_page(project, make_grouped_table(), runs, identity="who")
    for run in runs:
        value, interval = format_stored_score(project, run, "LogisticRegression", "roc_auc")
        assert f"{value} ({interval})" in page.lead
        assert f"{value} (95% CI {interval})" in page.methods
        assert f"ROC AUC {value}" in page.find_figure("ROC curve of LogisticRegression")
    assert "ROC AUC of LogisticRegression" in page.lead and "Baseline 0.500" in page.lead
    assert "on new values of “who”" in page.lead and page.find_figure("Calibration")
    assert re.search(r"Honest: slope -?\d.*, intercept -?\d.*</figcaption>", page.visible)
    box = re.search(r'(?s)<div class="leak">.*?</div>', page.visible)[0]
    assert all(part in box for part in ("the effect on ROC AUC", "d.csv:", "split: identity"))
    positions = [page.visible.index(part) for part in ("verdict leak", "<img", box)]
    assert positions == sorted(positions)
    for collapsed in ("standardizing", "twins: clear"):
        assert collapsed in page.html and collapsed not in page.visible
    for part in ("scikit-learn's LogisticRegression", "kept each value of “who”", "optimism"):
        assert part in page.methods
    assert "taking 30 groups (“who”) as the independent units;" in page.methods

    report = project.build("page", "random").read_text("report.html", "random")
    assert report.index("verdict leak") < report.index("<h2>Alarms") < report.index("<h2>Scores")
    texts = map(get_text, extract_figures(report))
    effects = next(text for text in texts if "Effect of each cause" in text)
    assert "Group leakage" in effects and "caling" not in effects
    methods = project.read_text(run="random").split("## Methods")[1]
    assert "LogisticRegression" in methods and "ROC AUC was" in methods


def test_a_page_without_an_alarm_shows_none_and_calls_no_score_honest(project):
    page = build_page(project, make_grouped_table(120, 1), {"random": {"split": "random"}})
    assert "verdict clear" in page.visible and not re.search(r'class="(leak|likely)', page.visible)
    assert "honest" not in (page.lead + re.sub('src="[^"]*"', "", page.html)).lower()
    assert "raised no alarm" in page.methods and "did not see steps" in page.visible
    assert page.find_figure("Confusion matrix of 1-NN") and not page.find_figure("ROC")


def test_leakage_understates_an_error_metric(project):
    frame = make_grouped_table(240, 1).assign(x4=lambda rows: (rows.day - rows.day.min()).dt.days)
    # The trend dominates the label, so that the effect's interval excludes zero.
    frame["y"] = frame.x4 + frame.x0 + np.random.default_rng(0).normal(size=len(frame))
    runs = make_run_pair("time", metric="mae", model="DecisionTreeRegressor")
    page = build_page(project, frame, runs, time="day", task="regression")
    assert "understates mean absolute error by" in page.visible and "lower is better" in page.lead
    assert sum("Predicted against true" in text for text in page.figures) == 2
    assert "2024-01-01 2024-02-09" in page.find_figure("Training and validation rows")
    assert "only on earlier rows (by “day”)" in page.methods and "was lower" in page.methods


def test_saved_predictions_have_no_honest_score_and_markup_in_names_stays_text(project):
    label, group, saved = MARKUP_NAMES[0], MARKUP_NAMES[4], MARKUP_NAMES[3]
    frame = make_grouped_table().assign(
        fold=lambda rows: rows.index % 3, y_pred=lambda rows: rows.y
    )
    frame = frame.rename(columns={"y": label, "who": group, "y_pred": saved})
    runs = {"given": {"given": {"folds": "fold"}, "model": {"column": saved}}}
    page = build_page(project, frame, runs, label=label, identity=group)
    assert "No honest score Saved predictions cannot be refitted" in page.lead
    assert "A corrected score could not be computed" in page.methods
    assert all(f"“{name}”" in render_plain_text(page.methods) for name in (label, group, saved))
    assert page.html.count("<img") == len(page.figures)


def test_a_partition_without_labels_is_drawn_and_its_run_has_a_page(project):
    frame = make_grouped_table().drop(columns="day")
    test_rows = frame[180:].drop(columns="y")
    splitaudit.check(frame[:180], label="y", identity="who", validation=test_rows, out="out")
    page = AnswerPage(project / "out")
    split_figure = page.find_figure("Training and validation rows")
    assert "Your partition: each bar is one group" in split_figure
    assert "validation rows had no labels" in page.methods
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project / "out")
        project.build("page", "given")
    assert "no score was computed" in (project / "out/results/given/report.html").read_text()


def test_the_size_of_spatial_blocks_is_drawn_and_its_claim_is_conditional(project):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"latitude": 47 + rng.random(600), "longitude": 8 + rng.random(600)})
    frame["y"] = np.sin(25 * frame.latitude) * np.sin(25 * frame.longitude)
    runs = {"random": {"split": "random", "folds": 4}}
    page = build_page(project, frame, runs, features=["latitude", "longitude"], task="regression")
    sizes, figure = project.read_table("blocks", "random"), page.find_figure("of our tree ensemble")
    assert len(sizes) > 1 and all(size in figure for size in sizes["size"])
    assert f"{sizes.value[sizes.chosen].item():.3f}" in figure
    assert "if the model will predict in new areas" in page.visible
    assert "verdict likely" in page.visible


def test_the_breakdown_is_a_table_and_a_forest_plot(project):
    frame = make_grouped_table(120, 1).assign(
        site=lambda rows: [f"site {i % 3}" for i in rows.index]
    )
    page = build_page(project, frame, {"random": {"split": "random"}}, by="site")
    predictions = project.read_table("predictions", "random").join(frame, on="row")
    accuracies = (predictions.predicted == predictions.y).groupby(predictions.site).mean()
    for site, accuracy in accuracies.items():
        assert re.search(rf"{site}</code></td>\n.*\n.*>{accuracy:.3f}<", page.visible)
        assert site in page.find_figure("by “site”") and site in project.read_text(run="random")
    assert f"ranged from {accuracies.min():.3f} to {accuracies.max():.3f}" in page.methods
