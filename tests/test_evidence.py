"""evidence.zip holds nothing of any row, and the holder of the data can rebuild it."""

import io
import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import bagit
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from splitaudit import ConfigError, RecordError
from splitaudit.commands.project import pin_files
from splitaudit.commands.reseal import reseal_dataset
from splitaudit.commands.verify import verify_bag
from splitaudit.holdout.bag import EVIDENCE_FORMAT
from splitaudit.holdout.masks import Masks, compute_key
from splitaudit.workflow.dag import Artefact
from tests.bags import (
    EQUAL,
    MARKERS,
    edit_bag,
    find_markers,
    read_all_text,
    read_zip,
    reproduce_in_process,
    write_zip,
)
from tests.conftest import ROOT, Project, make_grouped_table


@pytest.fixture(scope="module")
def marked_project(tmp_path_factory):
    """A leaky run with a test evaluation, on files named after people, with markers throughout."""
    project, frame = Project(tmp_path_factory.mktemp("marked_project")), make_grouped_table()
    frame["who"] = "zqx" + frame.who + "-v" + (frame.index % 8).astype(str)
    frame["part"] = np.where(frame.index % 4, "zqxA", "zqxB")
    frame["kind"] = np.array(["zqxC", "zqxD", "zqxE"])[frame.index % 3]
    frame.loc[frame.index % 11 == 0, "x1"] = 99999
    frame["same"], frame["lone"] = 7331, np.where(frame.index % 9 == 1, 4862, np.nan)
    files = [project / "zqxP1.csv", project / "zqxP2.csv"]
    frame[:100].to_csv(files[0], index=False)
    frame[100:].to_csv(files[1], index=False)
    list(pin_files(project / "pins.yaml", files))
    features = {name: {} for name in ("x0", "x1", "same", "lone")}
    dataset = {
        "files": "*.csv",
        "manifest": "pins.yaml",
        "label": "y",
        "features": features | {"kind": {"kind": "category", "missing": ["zqxE"]}},
        "identity": {"column": "who", "pattern": r"(zqxP\d+)"},
        "test": 0.2,
    }
    run = {"given": {"column": "part", "validation": ["zqxB"]}}
    project.configure({"datasets": {"d": dataset}, "runs": {"r": run}})
    with chdir(project.path):
        project.build("final").build("archive").build("evidence")
    return project


def test_no_identity_cell_or_example_is_in_any_byte(marked_project):
    evidence = marked_project / "results/r/evidence.zip"
    assert (
        find_markers(marked_project / "results/r/archive.zip") == MARKERS
        and find_markers(evidence) == []
    )
    assert "99999" in marked_project.read_text() and re.search(
        r"For example `zqxP\d.csv:\d+", marked_project.read_text()
    )
    assert "for example" not in read_all_text(evidence)
    for name, content in read_zip(evidence).items():
        assert not re.search(r"/(seals|receipts|logs)/|\.html$", name)
        if name.endswith(".parquet"):
            assert "row" not in (table := pd.read_parquet(io.BytesIO(content))) and len(table) < 40


def test_evidence_holds_the_scores_findings_reports_and_record(marked_project, tmp_path):
    assert "match" in verify_bag(marked_project / "results/r/evidence.zip")
    shutil.unpack_archive(marked_project / "results/r/evidence.zip", tmp_path)
    with chdir(tmp_path):
        assert bagit.Bag(".").validate()
    unpacked = Project(tmp_path / "data/project")
    for name in ("scores", "effects", "final_scores"):
        assert unpacked.read_table(name).equals(marked_project.read_table(name))
    assert unpacked.read_findings().status.equals(marked_project.read_findings().status)
    assert marked_project.read_findings().summary["identity"] in unpacked.read_text()
    assert unpacked.read_text("final.md") == marked_project.read_text("final.md")
    assert (unpacked / "records/datasets/d/openings/000001.json").exists()
    files = read_zip(marked_project / "results/r/evidence.zip")
    files["data/project/results/r/report.md"] += b"."
    with pytest.raises(RecordError, match=r"changed: data/project/results/r/report\.md"):
        verify_bag(write_zip(files, tmp_path / "a.zip"))


def test_evidence_reproduces_from_data_files_under_any_names(marked_project, project):
    for number, name in enumerate(["b.txt", "a"], 1):
        shutil.copy(marked_project / f"zqxP{number}.csv", name)
    assert EQUAL in project.run_cli(
        "reproduce", marked_project / "results/r/evidence.zip", "--data", "a", "b.txt"
    )


def test_no_missing_and_wrong_data_are_distinguished(marked_project, project):
    evidence, first = marked_project / "results/r/evidence.zip", marked_project / "zqxP1.csv"
    hashes = pd.read_parquet(marked_project / "results/datasets/d/verified.parquet").sha256
    with pytest.raises(RecordError, match=rf"(?s)holds no data.*--data.*{hashes[0]}.*{hashes[1]}"):
        reproduce_in_process(evidence)
    with pytest.raises(RecordError, match=rf"also give.*:\n  a data file, SHA-256 {hashes[1]}$"):
        reproduce_in_process(evidence, data=[first])
    Path("edited.csv").write_text((marked_project / "zqxP2.csv").read_text() + "\n")
    with pytest.raises(RecordError, match=rf"(?s)^edited.csv is none of.*{hashes[1]}$"):
        reproduce_in_process(evidence, data=[first, Path("edited.csv")])
    with pytest.raises(ConfigError, match="holds its own data"):
        reproduce_in_process(marked_project / "results/r/archive.zip", data=[first])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "scores.parquet",
            lambda old: pd.read_parquet(io.BytesIO(old)).assign(value=0.99).to_parquet(),
            r"`score`.*was 0\.99",
        ),
        (
            "split.digests",
            lambda old: json.dumps(json.loads(old) | {"role": "0"}).encode(),
            r"`split`.*column `role`",
        ),
    ],
)
def test_another_score_or_split_fails_even_under_other_libraries(
    marked_project, tmp_path, name, change, message
):
    changes = {f"project/results/r/{name}": change, "versions.json": lambda _: b'{"numpy": "0.1"}'}
    other = edit_bag(
        marked_project / "results/r/evidence.zip", tmp_path / "a.zip", changes, EVIDENCE_FORMAT
    )
    with pytest.raises(RecordError, match=message):
        reproduce_in_process(other, data=list(marked_project.path.glob("*.csv")))


def test_a_test_set_extended_by_new_rows_asks_for_its_records(project):
    frame = make_grouped_table().sort_values("who")
    project.configure_dataset(frame[:160], identity="who", test=0.25).build("split")
    project.configure_dataset(frame, identity="who", test=0.25).build("final").build("evidence")
    evidence, data = Path("results/r/evidence.zip"), [Path("d.csv")]
    with pytest.raises(RecordError, match=r"(?s)data alone.*seals/000001.json.*seals/000002.json"):
        reproduce_in_process(evidence, data=data)
    assert reproduce_in_process(evidence, data=[*data, Path("records")])[-1].endswith(EQUAL)


def test_a_dropped_test_set_needs_no_records(project):
    project.configure_dataset(make_grouped_table(), test=0.2).build("score").configure_dataset(
        make_grouped_table()
    )
    reseal_dataset("d")
    project.build("evidence")
    assert reproduce_in_process(Path("results/r/evidence.zip"), data=[Path("d.csv")])[-1].endswith(
        EQUAL
    )


def test_evidence_evaluates_no_test_set_and_is_renamed_when_stale(project):
    project.configure_dataset(make_grouped_table(), test=0.2).build("evidence")
    assert not re.search(
        "final_|final.md\n|openings/", "\n".join(read_zip("results/r/evidence.zip"))
    )
    project.configure_dataset(make_grouped_table(), {"seed": 1}, test=0.2).build("split")
    assert not Path("results/r/evidence.zip").exists()


def test_an_artefact_must_say_whether_it_holds_rows():
    with pytest.raises(TypeError, match="holds_rows"):
        Artefact("new.parquet")


def test_masks_and_digests_need_the_data(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    masks, other = (Masks(compute_key([tmp_path / name])) for name in "ab")
    document = {"files": {"files": ["Zoë"], "label": "masked-x", "validation": ["P1", 0.5]}}
    masked = masks.mask(document)
    assert "P1'" not in str(masked) and masks.unmask(masked) == document
    assert other.unmask(masked) == masked
    table = pa.table({"x": [0.3, None, 0.0], "y": ["a", None, "b"]})
    assert masks.digest_columns(table) == masks.digest_columns(
        table.set_column(0, "x", [[0.1 + 0.2, None, -1e-17]])
    )
    for changed in (masks.digest_columns(table.take([2, 1, 0])), other.digest_columns(table)):
        assert set(changed.values()).isdisjoint(masks.digest_columns(table).values())


@pytest.mark.parametrize("version", [2, 3])
def test_stored_evidence_still_reproduces(version):
    sample = ROOT / f"tests/samples/format-{version}"
    lines = reproduce_in_process(sample / "evidence.zip", data=[sample / "project"])
    assert lines[-1].startswith("Reproduced")


@pytest.mark.parametrize("positive", [None, "zqx rare_class"])
def test_evidence_holds_no_feature_statistic_and_names_no_rare_class(project, positive):
    frame = make_grouped_table(12).assign(x3=0.0, site=["zqxNorth", "zqxSouth"] * 48)
    frame.loc[11, "x3"] = 4862
    frame.loc[frame.index[5:9], "y"] = "zqx rare_class"
    frame["y"] = frame.y.replace("ill", "well") if positive else frame.y
    run = {"model": "GaussianNB", "folds": 2}
    project.configure_dataset(frame, run, test=0.2, by="site", positive=positive).build("final")
    evidence = project.build("all_evidence") / "results/evidence.zip"
    assert "zqx rare_class" in project.read_text() and "zqxNorth" in project.read_text("final.md")
    assert find_markers(evidence) == [] and "well" in read_all_text(evidence)
    files = read_zip(evidence)
    features = json.loads(files["data/project/results/r/summary.json"])["data"]["features"]
    values = [[value for value in feature.values() if value is not None] for feature in features]
    assert values == [["x0"], ["x1"], ["x2"], ["x3"]]
    mean = project.read_table("fit").query("feature == 'x0'")["mean"].iloc[0]
    assert f"{mean:.4g}" in project.read_text() and f"{mean:.4g} " not in read_all_text(evidence)
    assert not [
        name for name, content in files.items() if b'"hashes": "' in content and "/records/" in name
    ]
    assert reproduce_in_process(evidence, data=[Path("d.csv")])[-1].endswith(EQUAL)
