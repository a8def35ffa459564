"""An evaluation counts against a locked test set by its rows, whatever their dataset or file."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import splitaudit
from splitaudit.audit.request import AuditRequest
from splitaudit.commands.check import check_project
from splitaudit.commands.status import describe_records
from splitaudit.holdout import records
from splitaudit.holdout.exposure import log_project_check
from tests.bags import EQUAL, reproduce_in_process
from tests.conftest import ROOT, Project, make_grouped_table

FRAME = make_grouped_table(12, strength=0).drop(columns="day")
NEW_ROW = make_grouped_table(1, 1, seed=1).drop(columns="day")
EXPOSED, UNTOUCHED = "no longer an untouched test", "first evaluation"


def lock_and_evaluate(project, frame, name="renamed", file="other.csv", **keys):
    """Return final.md of a new dataset `name`, which locks a test set in `frame`."""
    frame.to_csv(project / file, index=False)
    dataset = {"files": file, "label": "y", "features": ["x0", "x1"], "test": 0.25} | keys
    project.configure({"datasets": {name: dataset}, "runs": {"r": {}}})
    return project.build("final").read_text("final.md")


@pytest.mark.parametrize(
    "edit",
    [
        lambda frame: pd.concat([frame, NEW_ROW]),
        lambda frame: frame[::-1].assign(extra=1),
        lambda frame: frame.drop(columns="who").assign(y=frame.y == "ill"),
        lambda frame: frame[:40].rename(columns={"x2": "X2"}),
    ],
    ids=["appended", "sorted and widened", "narrowed and recoded", "subset"],
)
def test_scored_rows_are_exposed_under_another_name_and_file(project, edit):
    project.configure_dataset(FRAME).build("score")
    assert EXPOSED in lock_and_evaluate(project, edit(FRAME))


def test_other_rows_with_the_same_columns_are_untouched(project):
    project.configure_dataset(FRAME).build("score")
    assert UNTOUCHED in lock_and_evaluate(
        project, make_grouped_table(12, seed=1).drop(columns="day")
    )


def test_a_copy_of_an_evaluated_test_set_is_not_untouched(project):
    FRAME.to_csv("a.csv", index=False)
    FRAME.to_csv("b.csv", index=False, lineterminator="\r\n")
    keys = {"label": "y", "features": ["x0", "x1"], "test": 0.25}
    datasets = {name: keys | {"files": f"{name}.csv"} for name in "ab"}
    runs = {"r": {"dataset": "a"}, "s": {"dataset": "b", "scaling": "none"}}
    project.configure({"datasets": datasets, "runs": runs})
    assert UNTOUCHED in project.build("final").read_text("final.md")
    assert "first evaluated on" in project.build("final", "s").read_text("final.md", "s")


def test_an_evaluation_of_format_2_counts_after_a_rename_and_an_append(project):
    project.configure_dataset(FRAME, features=["x0", "x1"]).build("score")
    [path] = records.list_record_files(records.get_record_directory("d", "looks"))
    record = json.loads(path.read_bytes())["record"]
    del record["rows"]
    path.write_bytes(records.serialize_record(record, 2))
    assert EXPOSED in lock_and_evaluate(project, pd.concat([FRAME, NEW_ROW]))


def test_a_second_dataset_on_the_file_is_reported_and_counts(project):
    FRAME.to_csv("t.csv", index=False)
    keys = {"files": "t.csv", "label": "y", "features": ["x0", "x1"]}
    datasets = {"one": keys | {"test": 0.25}, "two": keys | {"features": ["x0"]}}
    runs = {"r": {"dataset": "one"}, "s": {"dataset": "two"}}
    project.configure({"datasets": datasets, "runs": runs})
    assert "`one` locks a test set" in project.build("archive", "s").read_text(run="s")
    assert "locks a test set" not in project.build().read_text()
    assert EXPOSED in project.build("final").read_text("final.md")
    assert reproduce_in_process(project / "results/s/archive.zip")[-1].endswith(EQUAL)


def test_check_inside_a_project_counts_against_its_test_set(project, capsys):
    project.configure_dataset(FRAME, test=0.25).build("score")
    check_project(AuditRequest(["d.csv"], {"label": "y"}, model="GaussianNB"), Path("d-audit"))
    assert "has a locked test set" in capsys.readouterr().err
    shutil.rmtree("d-audit")
    assert "`check` has logged" in describe_records()
    assert EXPOSED in project.build("final").read_text("final.md")


def test_check_of_a_frame_with_out_counts_before_the_test_set_is_locked(project):
    project.configure_dataset(FRAME)
    splitaudit.check(FRAME, label="y", model="GaussianNB", out="notebooks/audit")
    assert EXPOSED in lock_and_evaluate(project, FRAME, "d", "d.csv")


@pytest.mark.parametrize(("seed", "expected"), [(0, EXPOSED), (1, UNTOUCHED)])
def test_check_of_a_frame_without_out_counts_by_its_rows(project, seed, expected):
    project.configure_dataset(FRAME, test=0.25).build("relate")
    frame = make_grouped_table(12, seed=seed, strength=0).drop(columns="day")
    (project / "notebooks").mkdir()
    with chdir("notebooks"):
        splitaudit.check(frame, label="y", identity="who", model="GaussianNB")
    assert len(records.read_records(records.CHECKS)) == 1
    assert expected in project.build("final").read_text("final.md")


def test_check_of_the_training_file_leaves_the_test_file_untouched(project):
    FRAME[70:].to_csv("held.csv", index=False)
    project.configure_dataset(FRAME[:70], test={"files": "held.csv"})
    check_project(AuditRequest(["d.csv"], {"label": "y"}, model="GaussianNB"), Path("d-audit"))
    assert records.read_records(records.CHECKS)
    assert UNTOUCHED in project.build("final").read_text("final.md")


def test_check_is_logged_only_in_the_projects_around_it(project, capsys):
    directories = {name: Project(project / name) for name in ("out", "locked", "unlocked", "data")}
    for name, nested in directories.items():
        nested.path.mkdir()
        with chdir(nested.path):
            nested.configure_dataset(FRAME, **{"test": 0.25} if name == "locked" else {}).build(
                "score"
            )
    project.configure({"samples": "of another Snakemake workflow"})
    log_project_check(Path("out"), [Path("data/d.csv")])
    assert capsys.readouterr().err.count("has a locked test set") == 1
    assert {p.parts[0] for p in Path().rglob("records/checks")} == {"locked", "data"}


def test_records_hold_no_given_value_in_clear_text(project):
    frame = FRAME.assign(part=["train", "Patient Zed"] * 48)
    run = {"given": {"column": "part", "validation": ["Patient Zed"]}}
    project.configure_dataset(frame, run, test=0.25).build("final")
    project.configure_dataset(frame, run | {"scaling": "none"}, test=0.25).build("final")
    stored = "".join(path.read_text() for path in records.ROOT.rglob("*.json"))
    assert '"earlier": {' in stored and '"part"' in stored and "Zed" not in stored


def test_stored_row_hashes_of_format_3_are_still_recognized(project):
    shutil.copytree(ROOT / "tests/samples/format-3/project", project.path, dirs_exist_ok=True)
    frame = pd.read_csv("people.csv").assign(x1=lambda frame: frame.x1.map("{:.4f}".format))
    shutil.rmtree("records/datasets")
    shutil.rmtree("records/written/datasets")
    assert EXPOSED in lock_and_evaluate(project, frame[::-1])
