"""archive.zip holds a whole run, detects any damage, and can be rebuilt."""

import io
import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import bagit
import numpy as np
import pandas as pd
import pytest

from splitaudit import RecordError, SplitauditError
from splitaudit.commands.project import pin_files
from splitaudit.commands.reproduce import reproduce_bag
from splitaudit.commands.verify import verify_bag
from splitaudit.model_selection import stratification
from tests.bags import EQUAL, edit_bag, read_zip, reproduce_in_process, write_zip
from tests.conftest import ROOT, Project, make_grouped_table


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Made from data outside the project, named by absolute paths, beside another dataset."""
    root = tmp_path_factory.mktemp("private")
    (project := Project(root / "work")).path.mkdir()
    make_grouped_table().to_csv(root / "t.csv", index=False)
    make_grouped_table(seed=1).to_csv(project / "unrelated.csv", index=False)
    list(pin_files(root / "pins.yaml", [root / "t.csv", project / "unrelated.csv"]))
    keys = {"label": "y", "features": ["x0", "x1"]}
    locked = {
        "files": str(root / "t.csv"),
        "manifest": str(root / "pins.yaml"),
        "identity": "who",
        "test": 0.2,
    }
    datasets = {"d": keys | locked, "unrelated": keys | {"files": "unrelated.csv"}}
    project.configure(
        {"datasets": datasets, "runs": {"r": {"dataset": "d"}, "s": {"dataset": "unrelated"}}}
    )
    with chdir(project.path):
        project.build("score", "s").build("final").build("archive")
    assert "contains the data" in project.read_text("logs/archive.log")
    copy = Path(shutil.copy(project / "results/r/archive.zip", tmp_path_factory.mktemp("copy")))
    shutil.rmtree(root)
    return copy


def test_an_archive_reproduces_after_its_project_is_deleted(archive):
    assert "match" in verify_bag(archive)
    assert list(reproduce_bag(archive))[-1].endswith(EQUAL)


def test_other_tools_accept_the_bag(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    with chdir(tmp_path):
        assert bagit.Bag(".").validate()
    subprocess.run(
        ["sha256sum", "--quiet", "-c", "manifest-sha256.txt", "tagmanifest-sha256.txt"],
        cwd=tmp_path,
        check=True,
    )


def test_an_archive_holds_exactly_the_files_of_its_run(archive):
    files = read_zip(archive)
    expected = [
        "t.csv",
        "results/r/final.md",
        "results/r/report.html",
        "results/r/receipts/fit.json",
        "records/datasets/d/openings/000001.json",
    ]
    assert {f"data/project/{name}" for name in expected} | {"data/source/Snakefile"} <= files.keys()
    project = b"".join(
        name.encode() + content for name, content in files.items() if "/project/" in name
    )
    assert b"unrelated.csv" not in project and b"datasets/unrelated" not in project
    assert b"private0" not in project and str(ROOT).encode() not in b"".join(files.values())


def test_an_archive_does_not_evaluate_the_test_set(project):
    project.configure_dataset(make_grouped_table(), test=0.2).build("archive")
    assert not any(
        "final" in name or "openings" in name
        for name in read_zip("results/r/archive.zip")
        if "/project/" in name
    )


def test_one_flipped_byte_in_any_file_is_named(archive, tmp_path):
    files = read_zip(archive)
    for index, name in enumerate(name for name in files if files[name] and "/src/" not in name):
        content = bytearray(files[name])
        content[index * 37 % len(content)] ^= 1
        with pytest.raises(RecordError, match=name):
            verify_bag(write_zip(files | {name: content}, tmp_path / "a.zip"))


def test_missing_added_and_truncated_are_distinguished(archive, tmp_path):
    files = read_zip(archive)
    files["data/extra"] = files.pop("data/project/t.csv")
    with pytest.raises(RecordError, match=r"(?s)missing: data/project/t.csv.*added: data/extra"):
        verify_bag(write_zip(files, tmp_path / "a.zip"))
    content = bytearray(archive.read_bytes())
    (tmp_path / "b.zip").write_bytes(content[:-500])
    with pytest.raises(RecordError, match="truncated"):
        verify_bag(tmp_path / "b.zip")
    content[content.index(b"data/project/t.csv") + 200] ^= 1
    (tmp_path / "c.zip").write_bytes(content)
    with pytest.raises(RecordError, match=r"changed: data/project/t.csv"):
        verify_bag(tmp_path / "c.zip")


def test_the_first_differing_rule_and_versions_are_named_and_no_archived_code_runs(
    archive, tmp_path
):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    changes = dict.fromkeys(
        ["source/Snakefile", "project/Snakefile", "project/snakemake.py"], lambda _: code
    )
    changes["project/results/r/fit.parquet"] = lambda old: (
        pd.read_parquet(io.BytesIO(old)).assign(scale=1.0).to_parquet()
    )
    changes["versions.json"] = lambda _: b'{"numpy": "0.1"}'
    lines = []
    with pytest.raises(RecordError, match=r"first rule that differs is `fit`.*column `scale`"):
        lines.extend(reproduce_bag(edit_bag(archive, tmp_path / "a.zip", changes)))
    assert lines[0].startswith("numpy was 0.1") and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("path", ["../t.csv", "{outside}", "~/t.csv", "*/../../*.csv"])
def test_a_path_out_of_the_archive_is_refused(archive, tmp_path, path):
    path = path.format(outside=tmp_path / "t.csv")
    changes = {
        "project/config/config.yaml": lambda old: old.replace(b"[t.csv]", f"['{path}']".encode()),
        f"project/{path}": lambda _: b"x",
    }
    with pytest.raises(SplitauditError, match=r"outside it|missing"):
        reproduce_in_process(edit_bag(archive, tmp_path / "a.zip", changes))
    assert not (tmp_path / "t.csv").exists()


def test_the_archive_of_format_1_still_reproduces():
    assert reproduce_in_process(ROOT / "tests/samples/format-1/archive.zip")[-1].startswith(
        "Reproduced"
    )


def test_other_figures_fail_only_if_no_library_differs(archive, tmp_path):
    changes = {"project/results/r/report.html": lambda old: old + b"<img>"}
    with pytest.raises(RecordError, match=r"`page`.*text or figures"):
        reproduce_in_process(edit_bag(archive, tmp_path / "a.zip", changes))
    changes["versions.json"] = lambda old: re.sub(rb'(?i)("markupsafe": ")[^"]*', rb"\g<1>0.1", old)
    lines = reproduce_in_process(edit_bag(archive, tmp_path / "a.zip", changes))
    assert lines[0].lower().startswith("markupsafe was 0.1") and lines[-1].startswith("Reproduced")
    assert lines[-2] == "  results/r/report.html: text or figures"


def test_an_old_split_that_lacks_a_class_is_explained(project, monkeypatch):
    frame = make_grouped_table(4, 20).sort_values("who")
    with monkeypatch.context() as patch:
        patch.setattr(stratification, "ensure_class_coverage", lambda *_: np.array([0, 1, 0, 1]))
        project.configure_dataset(frame, {"folds": 2}, identity="who").build("archive")
    changes = {"source/src/splitaudit/model_selection/stratification.py": lambda _: b""}
    with pytest.raises(RecordError, match=r"`split`.*leaves a class out of a fold"):
        reproduce_in_process(edit_bag("results/r/archive.zip", project / "old.zip", changes))


def test_one_command_evaluates_the_test_set_and_archives_the_result(project):
    project.configure_dataset(make_grouped_table(), test=0.2).build("page")
    output = project.run_snakemake("results/r/archive.zip", "results/r/final.md")
    assert "contains the data" in output
    assert "data/project/results/r/final.md" in read_zip("results/r/archive.zip")
