"""Scorers, weights, groups, thresholds and several models, from a config to an archive."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from splitaudit.commands.predict import predict_rows
from splitaudit.errors import DataError, RecordError
from splitaudit.holdout.bag import open_verified_bag
from splitaudit.holdout.restore import EvidenceRestorer
from splitaudit.workflow.direct import build_rule
from tests.bags import reproduce_in_process
from tests.conftest import ROOT

SCORER = """def cost(estimator, X, y, sample_weight=None):
    predicted, sample_weight = estimator.predict(X), sample_weight * X.x1.abs().to_numpy()
    return -((5 * (y > predicted) + (y < predicted)) * sample_weight).sum() / sample_weight.sum()
"""
MODELS = [{"sklearn": "DummyClassifier"}, {"python": "model.py:make"}]
MODEL = "from sklearn.linear_model import LogisticRegression as make\n"


def make_sites():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(240, 2)).round(3), columns=["x0", "x1"])
    frame["y"] = (frame.x0 + rng.normal(size=240) > 0.5) * 1
    frame["w"] = rng.integers(1, 5, 240)
    frame["site"] = np.tile(["Aberdeen", "Brescia", "Cordoba"], 80)
    return frame


def read_scores(project, run="r"):
    return json.loads(project.read_text("scored.json", run))


def test_every_option_reaches_the_final_test_predict_and_evidence(project):
    frame = make_sites()
    (project / "model.py").write_text(MODEL)
    (project / "scorers.py").write_text(SCORER)
    run = {"folds": 2, "model": MODELS, "metric": "scorers.py:cost", "threshold": 0.2}
    project.configure_dataset(frame, run, sample_weight="w", by="site", test=0.25).build("final")

    test = frame.iloc[project.read_table("final_model").row]
    train = frame.drop(test.index)
    model = LogisticRegression().fit(train[["x0", "x1"]], train.y, sample_weight=train.w)
    predicted = model.predict_proba(test[["x0", "x1"]])[:, 1] >= 0.2
    cost = np.average(
        5 * (test.y > predicted) + (test.y < predicted), weights=test.w * test.x1.abs()
    )
    final = project.read_table("final_scores").set_index(["model", "metric"]).value
    assert final["make", "cost"] == pytest.approx(-cost)
    assert "Aberdeen" in project.read_text("final.md") and "sensitivity" in project.read_text(
        "final.md"
    )
    assert "Aberdeen" in project.build("report").read_text()

    test[["x0", "x1"]].to_csv("new.csv", index=False)
    predict_rows("r", Path("new.csv"), Path("predicted.csv"), None)
    assert pd.read_csv("predicted.csv").predicted.tolist() == predicted.tolist()

    project.build("evidence")
    with zipfile.ZipFile(project / "results/r/evidence.zip") as evidence:
        names = evidence.namelist()
        assert not [name for name in names if b"Aberdeen" in evidence.read(name)]
        assert any(name.endswith("model/scorers.py") for name in names)

    before = read_scores(project)["scores"]["make"]["cost"]["value"]
    project.replace_text("scorers.py", "5 *", "9 *")
    assert read_scores(project.build("score"))["scores"]["make"]["cost"]["value"] < before


def test_an_archive_runs_a_scorer_only_with_run_code(project):
    (project / "scorers.py").write_text(SCORER)
    project.configure_dataset(make_sites(), {"metric": "scorers.py:cost"}, sample_weight="w").build(
        "evidence"
    )
    with open_verified_bag(project / "results/r/evidence.zip") as bag:
        evidence = EvidenceRestorer(bag, project / "restored", [project / "d.csv"])
        with pytest.raises(RecordError, match="--run-code"):
            evidence.restore_project(run_code=False)
        assert evidence.restore_project(run_code=True).runs["r"].metric == "model/scorers.py:cost"


def test_an_identity_of_few_groups_is_broken_down_by_default(project):
    frame = make_sites()
    project.configure_dataset(frame, {"folds": 3, "metric": "recall"}, identity="site").build(
        "score"
    )
    predictions = project.read_table("predictions").set_index("row").predicted.astype(int)
    breakdown = read_scores(project)["breakdown"]
    for group, (site, rows) in zip(breakdown, frame.groupby("site"), strict=True):
        expected = sk.recall_score(rows.y, predictions[rows.index])
        assert (group["group"], group["value"]) == (site, pytest.approx(expected))
        assert group["low"] < expected < group["high"]
    project.configure_dataset(frame.assign(site=np.arange(240) % 40), identity="site").build(
        "score"
    )
    assert not read_scores(project)["breakdown"]


@pytest.mark.parametrize("cell", ["-1", "", "heavy"])
def test_an_invalid_weight_is_refused_with_its_line(project, cell):
    frame = make_sites().astype({"w": str})
    frame.loc[5, "w"] = cell
    with pytest.raises(DataError, match=r"`sample_weight`.*d\.csv:7"):
        project.configure_dataset(frame, sample_weight="w").build("split")


def test_runs_on_the_same_folds_are_corrected_for_selection(project):
    make_sites().to_csv("d.csv", index=False)
    common = {"folds": 3, "metric": "roc_auc", "split": "random", "model": "GaussianNB"}
    datasets = {
        name: {"files": "d.csv", "label": "y", "features": features}
        for name, features in (("one", ["x0"]), ("both", ["x0", "x1"]))
    }
    runs = {name: common | {"dataset": name} for name in datasets}
    project.configure({"datasets": datasets, "runs": runs | {"other": runs["one"] | {"seed": 1}}})
    build_rule("comparison", "one")
    section = (project / "results/comparison.md").read_text().partition("## Selecting")[2]
    assert "best of 2" in section and "both" in section and "other" not in section.split("\n\n")[1]


def test_an_archive_of_release_0_2_0_keeps_its_positive_class():
    lines = reproduce_in_process(ROOT / "tests/samples/positive-class-0.2.0.zip")
    assert lines[-1].startswith("Reproduced")
