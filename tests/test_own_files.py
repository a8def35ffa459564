"""Commands check first, lock, and only then write; and replace only what they wrote."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

import splitaudit
from splitaudit import ConfigError, DataError, SplitauditError
from splitaudit.audit.request import AuditRequest
from splitaudit.commands import check as checking
from splitaudit.commands.check import check_project
from splitaudit.commands.export import export_folds
from splitaudit.commands.ledger import MANIFEST_NAME
from splitaudit.commands.predict import predict_rows
from splitaudit.commands.project import init_project
from splitaudit.commands.workspace import MANIFEST, Workspace
from splitaudit.config.files import read_manifest
from splitaudit.hashes import hash_file
from tests.conftest import make_grouped_table

FRAME = make_grouped_table(10, strength=0).drop(columns=["who", "day"])
CONFIG = {"datasets": {"data": {}}, "runs": {"random": {}}}


class Written(Exception):
    """The project is written, and the workflow would start."""


@pytest.fixture
def project_without_build(project, monkeypatch):
    def stop(*_):
        raise Written

    FRAME.to_csv("t.csv", index=False)
    monkeypatch.setattr(Workspace, "build", stop)
    return project


def write_project(*files, out="out"):
    with pytest.raises(Written):
        check_project(AuditRequest(list(files or ["t.csv"]), {"label": "y"}), Path(out))


def write_user_file(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def read_tree(directory="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(directory).rglob("*")}


@pytest.mark.parametrize(
    "name",
    [
        "config/config.yaml",
        "config/manifest.yaml",
        "results/random/report.md",
        "results/random/report.stale.md",
        "results/comparison.md",
        "results/datasets/data/ingested.parquet",
    ],
)
def test_a_file_in_the_way_is_named_and_the_directory_is_left_untouched(
    project_without_build, name
):
    write_user_file(f"out/{name}")
    before = read_tree()
    with pytest.raises(ConfigError, match=name):
        check_project(AuditRequest(["t.csv"], {"label": "y"}), Path("out"))
    with pytest.raises(ConfigError, match=name):
        splitaudit.check(FRAME, label="y", out="out")
    assert read_tree() == before


def test_a_mistaken_argument_writes_nothing(project):
    with pytest.raises(DataError):
        splitaudit.check(FRAME, label="z", out="out")
    assert not read_tree()


def test_frames_go_beside_the_user_s_files_and_replace_only_our_own(project):
    user_files = [
        "data/validation.parquet",
        "results/paper/report.md",
        "config/other.yaml",
        "Snakefile",
    ]
    for name in user_files:
        write_user_file(name)
    for rows in (60, 50):
        audit = splitaudit.check(
            FRAME[:rows], label="y", validation=FRAME[rows:], model="GaussianNB", out="."
        )
        assert audit.judged == "given"
        assert (project.read_table("split", "given").role == "validation").sum() == 80 - rows
    assert [Path(name).read_text() for name in user_files] == ["mine"] * 4
    assert len(list(Path("data").iterdir())) == 3


@pytest.mark.parametrize("compression", ["snappy", "none"])
def test_a_file_that_holds_the_frame_already_is_used_but_never_replaced(project, compression):
    splitaudit.check(FRAME, label="y", model="GaussianNB", out="other")
    Path("data").mkdir()
    pq.write_table(
        pq.read_table("other/data/frame.parquet"), "data/frame.parquet", compression=compression
    )
    user_files = read_tree("data")
    for frame, files in [(FRAME, 1), (FRAME[1:], 2)]:
        splitaudit.check(frame, label="y", model="GaussianNB", out=".")
        assert user_files.items() <= read_tree("data").items() and len(read_tree("data")) == files


@pytest.mark.parametrize("from_0_1_0", [False, True])
def test_repeating_check_keeps_what_the_user_added_to_the_manifest(
    project_without_build, from_0_1_0
):
    write_project()
    manifest = Path("out", MANIFEST)
    notes = "# Ask before sharing.\norigin: The clinic\nlicence: CC0\n"
    manifest.write_text(notes + manifest.read_text())
    if from_0_1_0:
        Path("out", MANIFEST_NAME).unlink()
    FRAME[1:].to_csv("t.csv", index=False)
    FRAME[:1].to_csv("u.csv", index=False)
    for files in (["t.csv"], ["t.csv", "u.csv"]):
        write_project(*files)
        stored = read_manifest(manifest)
        assert (stored.origin, stored.licence) == ("The clinic", "CC0")
        assert "# Ask before sharing." in manifest.read_text()
        assert {pin.sha256 for pin in stored.files.values()} == {hash_file(Path(f)) for f in files}
    FRAME.to_csv("other.csv", index=False)
    with pytest.raises(ConfigError, match="your notes on other data"):
        write_project("other.csv")


def test_a_project_without_notes_takes_other_data_also_after_its_config_is_deleted(
    project_without_build,
):
    write_project()
    Path("out/config/config.yaml").unlink()
    FRAME.to_csv("other.csv", index=False)
    write_project("other.csv")
    assert list(read_manifest(Path("out", MANIFEST)).files) == ["../../other.csv"]


def test_an_added_file_is_ours_until_the_user_changes_it(project):
    def add(content):
        with Workspace(Path()) as workspace:
            name = workspace.add("model.pkl", content)
            workspace.write(CONFIG, [name], "a")
        assert Path(name).read_bytes() == content
        return name

    assert add(b"1") == add(b"2") == "model.pkl"
    write_user_file("model.pkl")
    assert add(b"3") == add(b"4") == "model-2.pkl"
    assert Path("model.pkl").read_text() == "mine"


def test_a_second_check_is_kept_out_from_the_first_write_until_the_verdict(project, monkeypatch):
    FRAME.assign(z=FRAME.x0 > 0).to_csv("t.csv", index=False)
    interrupted = []

    def run_second_check_before(function):
        def call(*arguments, **options):
            if len(interrupted) < 2 and function not in interrupted:
                interrupted.append(function)
                before = read_tree(project / "out")
                with pytest.raises(SplitauditError, match="Another run"):
                    request = AuditRequest(
                        [str(project / "t.csv")], {"label": "z"}, model="GaussianNB"
                    )
                    check_project(request, project / "out")
                assert read_tree(project / "out") == before
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(Workspace, "build", run_second_check_before(Workspace.build))
    monkeypatch.setattr(checking, "read_json", run_second_check_before(checking.read_json))
    check_project(AuditRequest(["t.csv"], {"label": "y"}, model="GaussianNB"), Path("out"))
    assert len(interrupted) == 2
    with Workspace(Path("out")) as workspace:
        workspace.write(CONFIG, ["../t.csv"], "the lock is free again")


def test_init_leaves_a_directory_with_the_user_s_own_results_alone(project):
    write_user_file("results/grouped/report.md")
    before = read_tree()
    with pytest.raises(ConfigError, match=r"results/grouped/report\.md"):
        init_project(Path())
    assert read_tree() == before


def test_export_replaces_an_earlier_export_but_no_other_file(project):
    for seed in (0, 1):
        project.configure_dataset(FRAME, {"seed": seed}).build("split")
        list(export_folds("r", Path("out"), "csv", None))
    write_user_file("out/fold-0/validation.csv")
    project.configure_dataset(FRAME, {"seed": 2}).build("split")
    before = read_tree("out")
    with pytest.raises(ConfigError, match=r"validation\.csv is not a file that splitaudit wrote"):
        list(export_folds("r", Path("out"), "csv", None))
    assert read_tree("out") == before


def test_predict_clears_its_own_list_of_problems_but_no_other_file_of_that_name(project):
    project.configure_dataset(FRAME).build("split")
    FRAME.assign(x0="oops").to_csv("new.csv", index=False)
    with pytest.raises(DataError, match=r"listed in out\.problems\.csv"):
        predict_rows("r", Path("new.csv"), Path("out.csv"), None)
    FRAME.to_csv("new.csv", index=False)
    predict_rows("r", Path("new.csv"), Path("out.csv"), None)
    assert not Path("out.problems.csv").exists()
    write_user_file("out.problems.csv")
    with pytest.raises(ConfigError, match=r"out\.problems\.csv"):
        predict_rows("r", Path("new.csv"), Path("out.csv"), None)
    assert Path("out.problems.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["r/report.md", "r/predictions.parquet", "comparison.md"])
def test_run_stops_at_a_file_of_the_user_s_even_among_its_own_results(project, name):
    project.configure_dataset(FRAME).build("split")
    write_user_file(f"results/{name}")
    before = read_tree("results")
    with pytest.raises(ConfigError, match=f"would replace results/{name}"):
        project.build("comparison")
    assert read_tree("results") == before


def test_snakemake_stops_at_a_file_of_the_user_s_only_if_it_would_write_it(project):
    project.configure_dataset(FRAME).build("split")
    write_user_file("results/r/report.md")
    assert "would replace results/r/report.md" in project.run_snakemake("--forceall", fails=True)
    project.run_snakemake("results/r/split.parquet")
    assert project.read_text() == "mine"
