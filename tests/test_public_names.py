"""Every name that a release has documented still exists. Adding a name fails nothing here."""

import importlib
import inspect
import json
import re
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import splitaudit
from splitaudit.cli import app
from splitaudit.io.config_file import validate_config
from splitaudit.workflow.direct import build_rule
from tests.conftest import ROOT, Project

EXPORTS = {
    "splitaudit": "check Audit Splitter nearest SplitauditError ConfigError DataError SplitError "
    "RecordError",
    "splitaudit.method.search": "Categories Withhold",
}
PARAMETERS = {
    "splitaudit:check": "frame label features ignore task metric positive label_case identity time "
    "model cv validation predictions out",
    "splitaudit:Splitter": "split folds validation gap seed time given",
    "splitaudit:nearest": "train queries categories withhold slack threads progress",
    "splitaudit.method.search:Categories": "train queries weights",
    "splitaudit.method.search:Withhold": "train queries",
}
FLAGS = {
    "check": "--label --out --identity --time --features --ignore --columns --validation-file "
    "--fold-column --prediction-column --model --metric --task --positive --time-format "
    "--label-case --decimal --encoding --sheet --fail-on --json",
    "init": "",
    "run": "",
    "pin": "--configfile",
    "reseal": "--configfile",
    "export": "--out --format --configfile",
    "explain": "--configfile",
    "predict": "--out --configfile",
    "verify": "",
    "reproduce": "--data --run-code",
    "assess": "--learner --answers --show",
    "status": "--export",
}
DATASET_KEYS = {
    "task": ["classification", "regression"],
    "positive": ["ill"],
    "label_optional": [True],
    "features": [
        {"a": {"kind": "category", "case": "merge", "weight": 2, "withheld": True}},
        {"a": {"kind": "number", "unit": "cm", "unit_column": "u", "resolution": 0.1}},
        {"a": {"missing": [-999, "lost"], "range": [0, 1]}},
    ],
    "identity": [
        ["id", "site"],
        {"column": "id", "pattern": "^(.*)_"},
        {"grid": ["latitude", "longitude"], "size": "10km"},
        {"near_copies": True},
    ],
    "time": [
        {"column": "day", "format": "%d/%m/%Y"},
        {"parts": ["year", "month", "day"]},
        {"row_order": True},
    ],
    "synthetic_rows": ["keep", "exclude"],
    "manifest": ["manifest.yaml"],
    "test": [0.2, {"share": 0.2, "split": "time", "seed": 0}, {"files": ["test.csv"]}],
    "label_case": ["keep", "merge"],
    "columns": [["a", "y", "id", "day"]],
    "sheet": ["Sheet1"],
    "encoding": ["cp1252"],
    "decimal": ["point", "comma"],
    "noun": ["flowers"],
}
METRICS = "accuracy balanced_accuracy f1_macro roc_auc average_precision brier r2 mae rmse"
RUN_KEYS = {
    "dataset": ["d"],
    "split": ["random", "grouped", "identity", "time", "identity_time"],
    "given": [{"column": "part", "validation": ["test"]}, {"files": ["d.csv"]}, {"folds": "fold"}],
    "validation": [0.3],
    "folds": [5],
    "gap": ["2d", 2],
    "seed": [1],
    "repair_units": [False],
    "fit_on": ["training", "all"],
    "scaling": ["standard", "none"],
    "model": [
        {"python": "model.py:make", "name": "mine"},
        {"sklearn": "Ridge", "params": {"alpha": 2}},
        {"pickle": "model.pickle"},
    ],
    "metric": METRICS.split(),
    "sample": [1000],
    "shards": [2],
}
CHECKS = (
    "twins identity time near_twins fit_scope hidden_identity row_order label_proxy target_encoded "
    "oversampled prepared_before_split conflicting_labels mixed_units missingness shift "
    "label_overlap"
)
RULES = (
    "all verify ingest repair relate survey split fit predict predict_shard baseline model "
    "model_shard score audit report page final archive evidence answer answer_page comparison "
    "all_evidence"
)
SCORE_COLUMNS = "model metric value low high units"
FINDING_COLUMNS = (
    "check status bears columns column count total summary examples remedy detail config repeated"
)
EFFECT_COLUMNS = "cause model metric rows effect low high sampled observational"
PARQUET_COLUMNS = {
    "datasets/d/verified": "file sha256 pinned",
    "datasets/d/ingested": "x0 x1 y",
    "datasets/d/places": "row file line time",
    "datasets/d/notes": "",
    "datasets/d/repaired": "x0 x1 y",
    "datasets/d/identities": "",
    "datasets/d/repairs": "row column before after reason kind",
    "datasets/d/relations": "row twin identity side",
    "datasets/d/pairs": "row neighbor",
    "datasets/d/clue_keys": "",
    "datasets/d/synthetic": "row parent other_parent",
    "r/split": "fold row role reason",
    "r/fit": "fold feature mean shift scale observed filled constant spread_before spread_after",
    "r/predictions": "fold row neighbor distance predicted",
    "r/baseline": "fold predicted",
    "r/model": "fold row predicted score probability",
    "r/scores": SCORE_COLUMNS,
    "r/findings": FINDING_COLUMNS,
    "r/effects": EFFECT_COLUMNS,
    "r/blocks": "size chosen",
    "r/final_scores": SCORE_COLUMNS,
    "r/final_predictions": "fold row neighbor distance predicted",
    "r/final_model": "fold row predicted score probability",
}
OTHER_RESULTS = (
    "datasets/d/clues.json r/report.md r/summary.json r/report.html r/final.md r/archive.zip "
    "r/evidence.zip r/receipts answer.json answer.html answer.svg methods.md comparison.md "
    "comparison.html evidence.zip .fits"
)
ALARM_KEYS = "check columns effect low high model proven run config"


def find_missing(expected, actual):
    return set(expected.split()) - set(actual)


def make_table(row_count=60):
    """Two features, a binary label and a repeat of a third of the rows."""
    values = np.random.default_rng(0).normal(size=(row_count, 3)).round(3)
    labels = np.where(values[:, 0] + values[:, 2] > 0, "ill", "well")
    frame = pd.DataFrame({"x0": values[:, 0], "x1": values[:, 1], "y": labels})
    return pd.concat([frame, frame[: row_count // 3]], ignore_index=True)


@pytest.fixture(scope="module")
def built_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("names"))
    make_table().to_csv(project / "d.csv", index=False)
    dataset = {"files": "d.csv", "label": "y", "features": ["x0", "x1"], "test": 0.2}
    run = {"model": {"sklearn": "GaussianNB"}}
    project.configure({"datasets": {"d": dataset}, "runs": {"r": run}})
    with chdir(project.path):
        for rule in ("final", "archive", "all_evidence", "answer_page", "comparison"):
            build_rule(rule, "r")
    return project


def assert_answer_keys(answer, alarms):
    assert not find_missing("model metric reported honest inflation", answer)
    assert not find_missing("run value low high", answer["reported"])
    assert not find_missing("run value low high", answer["honest"])
    assert not find_missing("value low high", answer["inflation"])
    assert not find_missing(ALARM_KEYS, alarms[0])


def test_python_exports_and_parameters():
    for module, names in EXPORTS.items():
        assert not find_missing(names, dir(importlib.import_module(module)))
    for path, names in PARAMETERS.items():
        module, name = path.split(":")
        signature = inspect.signature(getattr(importlib.import_module(module), name))
        assert not find_missing(names, signature.parameters), path
    for name in ("ConfigError", "DataError", "SplitError", "RecordError"):
        assert issubclass(getattr(splitaudit, name), splitaudit.SplitauditError)


def test_commands_and_flags():
    commands = get_command(app).commands
    for name, flags in FLAGS.items():
        actual = [flag for parameter in commands[name].params for flag in parameter.opts]
        assert not find_missing(flags, actual), name


def test_config_keys_and_values():
    dataset = {"files": "d.csv", "label": "y", "features": ["a"], "identity": "id", "time": "day"}
    for key, values in DATASET_KEYS.items():
        for value in values:
            validate_config({"datasets": {"d": dataset | {key: value}}, "runs": {"r": {}}}, key)
    runs = [{key: value} for key, values in RUN_KEYS.items() for value in values]
    runs.append({"split": "given", "given": {"folds": "fold"}, "model": {"column": "predicted"}})
    config = validate_config(
        {"datasets": {"d": dataset}, "runs": {f"r{index}": run for index, run in enumerate(runs)}},
        "runs",
    )
    assert len(config.runs) == len(runs)


def test_rule_names(built_project):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--list-rules"]
    listing = subprocess.run(command, cwd=built_project.path, capture_output=True, text=True)
    assert not find_missing(RULES, re.findall(r"(?m)^\w+", listing.stdout)), listing.stderr


def test_result_files_and_parquet_columns(built_project):
    results = built_project / "results"
    for name, columns in PARQUET_COLUMNS.items():
        assert not find_missing(columns, pq.read_schema(results / f"{name}.parquet").names), name
    assert not [name for name in OTHER_RESULTS.split() if not (results / name).exists()]


def test_check_and_model_names(built_project):
    assert not find_missing(CHECKS, built_project.read_table("findings")["check"])
    models = {"nearest", "majority", "difference", "GaussianNB"}
    models |= {"GaussianNB - majority", "GaussianNB - nearest"}
    assert models <= set(built_project.read_table("scores")["model"])


def test_json_keys_and_project_files(project):
    make_table().to_csv("t.csv", index=False)
    arguments = ["check", "t.csv", "--label", "y", "--model", "GaussianNB", "--json"]
    output = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    expected = "answer alarms verdict task features left_out judged leak report runs"
    assert not find_missing(expected, output)
    assert_answer_keys(output["answer"], output["alarms"])
    assert [run["run"] for run in output["runs"]][:2] == ["random", "grouped"]
    assert not find_missing("scores findings effects", output["runs"][0])
    assert not find_missing(FINDING_COLUMNS, output["runs"][0]["findings"][0])
    assert not find_missing(EFFECT_COLUMNS, output["runs"][0]["effects"][0])
    assert (project / output["report"]).is_file()
    for name in ("config/config.yaml", ".splitaudit-files.json", "profiles/slurm/config.yaml"):
        assert (project / "t-audit" / name).is_file()


def test_audit_attributes():
    audit = splitaudit.check(make_table(), label="y", model="GaussianNB")
    assert all(isinstance(text, str) for text in (audit.verdict, audit.judged, audit.report))
    assert_answer_keys(audit.answer, audit.alarms)
    assert not find_missing(f"run {SCORE_COLUMNS}", audit.scores)
    assert not find_missing(f"run {FINDING_COLUMNS}", audit.findings)
    assert not find_missing(f"run {EFFECT_COLUMNS}", audit.effects)
