"""Work that is done once for several stages, and that must never outlive its inputs."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from splitaudit.config.document import read_yaml
from splitaudit.errors import ConfigError
from splitaudit.models import preprocessor
from splitaudit.neighbors.rule import sum_squares, sum_squares_by_row
from splitaudit.workflow.dag import get_job_key
from splitaudit.workflow.direct import build_job, build_rule
from tests.conftest import make_grouped_table


def record_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda *arguments: calls.append(arguments) or original(*arguments)
    )
    return calls


def configure(project, runs, features=("x0", "x1", "x2", "x3")):
    dataset = {"files": "d.csv", "label": "y", "features": list(features)}
    project.configure({"datasets": {"d": dataset}, "runs": runs})


def test_runs_with_the_same_folds_share_one_search(project, monkeypatch):
    make_grouped_table().to_csv("d.csv", index=False)
    configure(project, {kind: {"split": kind, "folds": 3} for kind in ("random", "grouped")})
    searches = record_calls(monkeypatch, preprocessor, "find_neighbors")
    project.build("split", "random")
    cache = build_rule("predict", "random")
    build_job(cache, get_job_key(cache.config, "predict", "grouped"))
    assert len(searches) == 3
    shared = project.read_table("predictions", "grouped")
    shutil.rmtree("results")
    assert project.build("predict", "grouped").read_table("predictions", "grouped").equals(shared)
    assert len(searches) == 6


@pytest.mark.parametrize("other", [{"seed": 1}, {"scaling": "none"}, {"fit_on": "all"}])
def test_runs_that_differ_share_nothing(project, other):
    make_grouped_table().to_csv("d.csv", index=False)
    configure(project, {"r": {}, "other": other})
    project.build("predict").build("predict", "other")
    assert not project.read_table("predictions").equals(project.read_table("predictions", "other"))


def test_a_new_weight_is_searched_again_though_no_artefact_before_it_changes(project):
    make_grouped_table().to_csv("d.csv", index=False)
    configure(project, {"r": {}}, ["x0", "x1"])
    before = project.build("predict").read_table("predictions")
    configure(project, {"r": {}}, ["x0", {"x1": {"weight": 0}}])
    assert (project.build("predict").read_table("predictions").neighbor != before.neighbor).any()


def test_an_unchanged_check_loads_no_library_for_tables_or_models(project):
    make_grouped_table(count=10).to_csv("d.csv", index=False)
    check = ["-m", "splitaudit", "check", "d.csv", "--label", "y", "--json"]
    project.run_command([sys.executable, *check])
    lines = project.run_command([sys.executable, "-X", "importtime", *check]).splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}
    assert "yaml" in loaded
    assert not loaded & {"pandas", "pandera", "pyarrow", "scipy", "sklearn", "numba", "snakemake"}


def test_a_config_nested_too_deeply_is_refused(project):
    Path("c.yaml").write_text("a: " + "[" * 200_000)
    with pytest.raises(ConfigError, match="not YAML text"):
        read_yaml(Path("c.yaml"))


def test_yaml_that_only_the_slower_parser_takes_is_read(project):
    Path("c.yaml").write_text("features: {a:, b:}")
    assert read_yaml(Path("c.yaml")) == {"features": {"a": None, "b": None}}


def configure_embeddings(project, features, label="y", run=None):
    values = np.random.default_rng(0).normal(size=(60, 3)).round(3)
    pd.DataFrame({"emb": list(values), "y": ["a", "b"] * 30}).to_parquet("d.parquet")
    dataset = {"files": "d.parquet", "label": label, "features": features}
    project.configure({"datasets": {"d": dataset}, "runs": {"r": run or {}}})
    return project


def test_a_column_of_lists_in_features_stands_for_its_positions(project):
    positions = [{"emb[0]": {"resolution": 0.5}}, {"emb[1]": {"resolution": 0.5}}, "emb[2]"]
    explicit = configure_embeddings(project, positions).build().read_outputs()
    short = (
        configure_embeddings(project, [{"emb": {"resolution": 0.5}}, "emb[2]"])
        .build()
        .read_outputs()
    )
    assert short == explicit


def test_a_position_with_another_role_is_never_a_feature(project):
    fit = configure_embeddings(project, ["emb"], label="emb[1]").build("fit").read_table("fit")
    assert list(fit.feature) == ["emb[0]", "emb[2]"]
    with pytest.raises(ConfigError, match="holds folds or predictions"):
        configure_embeddings(project, ["emb"], run={"given": {"folds": "emb[0]"}}).build("fit")


@pytest.mark.parametrize(("width", "categories"), [(1, 0), (1, 1), (9, 2), (3000, 5)])
def test_distances_added_along_rows_round_as_those_added_column_by_column(width, categories):
    rng = np.random.default_rng(0)
    (one, other), weights = rng.normal(size=(2, 50, width)), rng.random(categories)
    for side in (one, other):
        side[:, width - categories :] = rng.integers(0, 3, (50, categories))
    assert (sum_squares_by_row(one, other, weights) == sum_squares(one.T, other.T, weights)).all()
