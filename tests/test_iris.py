"""The bundled examples, and the isolation of validation rows."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest

from splitaudit.io.config_file import load_config
from splitaudit.model_selection.base import SplitPlan, get_train_validation_indices
from splitaudit.model_selection.splitters import assign_folds
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import get_job_key
from splitaudit.workflow.steps.load import load_dataset
from tests.conftest import ROOT, make_grouped_table


@pytest.mark.parametrize("name", ["iris", "sensors"])
def test_the_generator_rebuilds_the_data_byte_for_byte(name, tmp_path):
    runpy.run_path(str(ROOT / f"data/make_{name}.py"))["main"](tmp_path)
    rebuilt, shipped = (
        {path.name: path.read_bytes() for path in directory.iterdir() if path.suffix != ".py"}
        for directory in (tmp_path, ROOT / "data" / name)
    )
    assert rebuilt == shipped


def test_grouped_never_puts_a_flower_on_both_sides(examples):
    examples.build("relate", "grouped")
    config = load_config()
    metadata = load_dataset(
        Cache(config).make_job(get_job_key(config, "split", "grouped"))
    ).metadata
    flowers, distinct_splits = pd.read_csv("data/iris/teaching.csv").source_row.to_numpy(), set()
    for seed in range(100):
        train, validation = get_train_validation_indices(
            assign_folds(metadata, SplitPlan("grouped", seed=seed))[0]
        )
        assert not set(flowers[train]) & set(flowers[validation])
        distinct_splits.add(validation.tobytes())
    assert len(distinct_splits) == 100


def test_repair_restores_the_source_and_logs_each_cell(examples):
    examples.build("repair", "grouped")
    view, source = pd.read_csv("data/iris/teaching.csv"), pd.read_csv("data/iris/source.csv")
    repaired, log = (examples.read_table(name, "datasets/iris") for name in ("repaired", "repairs"))
    assert repaired.sepal_length.tolist() == source.sepal_length[view.source_row].tolist()
    assert log.row.tolist() == np.flatnonzero(view.sepal_length_unit == "mm").tolist()
    assert log.before.astype(float).tolist() == view.sepal_length[log.row].tolist()


def test_the_default_run_opens_with_its_leaks_and_shows_the_source(examples):
    text = examples.build(run="default").read_text(run="default")
    verdict = text.split("##")[0]
    assert verdict.splitlines()[2].startswith("> **This score is no estimate for new flowers**")
    assert (
        "duplicate" in verdict
        and "fitted on the 60 validation rows" in verdict
        and "unit" in verdict
    )
    row = next(line for line in text.splitlines() if "Its source" in line)
    assert [cell.strip() for cell in row.split("|")[2:5]] == ["150", "1", "0"]
    causes = examples.read_table("effects", "default").cause
    assert sorted(causes) == ["fit_scope", "scaling", "twins", "units"]


@pytest.mark.parametrize("run", ["grouped", "source", "new_sites", "future", "new_sites_future"])
def test_the_clean_examples_raise_no_alarm(examples, run):
    assert not examples.build("audit", run).read_findings(run).bears.any()


def run_on_fixed_split(project, frame, **run):
    project.configure_dataset(
        frame, {"given": {"column": "part", "validation": ["v"]}, **run}
    ).build("predict")
    return [(project / f"results/r/{name}.parquet").read_bytes() for name in ("fit", "predictions")]


def test_validation_values_reach_no_fit_and_validation_labels_no_prediction(project):
    frame = make_grouped_table().assign(part=lambda rows: np.where(rows.index < 60, "v", "t"))
    changed = frame.assign(x0=frame.x0.mask(frame.part == "v", 99.0))
    relabelled = frame.assign(y=frame.y.mask(frame.part == "v", "other"))
    fit, predictions = run_on_fixed_split(project, frame)
    assert run_on_fixed_split(project, changed)[0] == fit
    assert run_on_fixed_split(project, relabelled)[1] == predictions
    assert (
        run_on_fixed_split(project, changed, fit_on="all")[0]
        != run_on_fixed_split(project, frame, fit_on="all")[0]
    )
    assert len(pd.read_parquet(io.BytesIO(predictions))) == 60
