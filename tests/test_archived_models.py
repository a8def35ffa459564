"""Archives and evidence of a user's own model, and of the projects that `check` writes."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import splitaudit
from splitaudit import RecordError
from splitaudit.commands.verify import verify_bag
from tests.bags import EQUAL, find_markers, read_all_text, read_zip, reproduce_in_process
from tests.conftest import ROOT, Project, make_grouped_table

MODEL = """from sklearn.linear_model import Ridge
from settings import ALPHA

def make():
    return Ridge(ALPHA)
"""


def assert_needs_run_code(bag, data, marker_path):
    """`marker_path` is the file that the model's code leaves when it is loaded."""
    marker_path.unlink(missing_ok=True)
    verify_bag(bag)
    with pytest.raises(RecordError, match="--run-code"):
        reproduce_in_process(bag, data=data)
    assert not marker_path.exists()
    assert reproduce_in_process(bag, True, data)[-1].endswith(EQUAL) and marker_path.exists()


def test_a_regression_model_that_imports_a_local_module_reproduces(project, tmp_path):
    (code := tmp_path / "code").mkdir()
    (code / "model.py").write_text(MODEL)
    (code / "settings.py").write_text(f"ALPHA = 3\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    frame = make_grouped_table().assign(y=lambda f: f.x0 + f.x1**2)
    run = {"model": f"{code / 'model.py'}:make", "folds": 3}
    project.configure_dataset(frame, run, identity="who", test=0.2)
    project.build("final").build("archive").build("evidence")
    assert "r2" in set(project.read_table("final_scores").query("model == 'make'").metric)
    shutil.rmtree(code)
    for name, data in (("archive", []), ("evidence", [Path("d.csv")])):
        assert_needs_run_code(Path(f"results/r/{name}.zip"), data, tmp_path / "ran")


class UnpicklingMarker:
    """A step that holds a piece of the data, and leaves a file when it is unpickled."""

    def __init__(self, marker_path):
        self.marker_path = marker_path

    def __deepcopy__(self, memo):
        return self

    def __reduce__(self):
        return eval, (
            f"open({str(self.marker_path)!r}, 'w').close() or (lambda x: 'zqxP001' and x)",
        )

    def __call__(self, x):
        return x


def test_evidence_omits_a_live_model_and_the_frame_index(project, tmp_path):
    frame = make_grouped_table(12, 6).drop(columns="day").assign(who=lambda f: "zqx" + f.who)
    frame.index = [f"zqx{row}" for row in frame.index]
    model = make_pipeline(
        FunctionTransformer(UnpicklingMarker(tmp_path / "ran")), LogisticRegression()
    )
    splitaudit.check(frame, label="y", identity="who", model=model, out="out")
    with chdir("out"):
        out = Project(Path.cwd()).build("archive", "random").build("evidence", "random")
    archive, evidence = (out / f"results/random/{name}.zip" for name in ("archive", "evidence"))
    assert b"zqxP001" in read_zip(archive)["data/project/model/model.pickle"]
    assert "index zqx" in read_all_text(archive) and find_markers(evidence) == []
    with pytest.raises(RecordError, match=r"also give.*\n  model/model.pickle, SHA-256"):
        reproduce_in_process(evidence, True, [out / "data"])
    assert_needs_run_code(archive, [], tmp_path / "ran")
    assert_needs_run_code(evidence, [out / "data", out / "model"], tmp_path / "ran")


def test_the_answer_of_check_is_rebuilt_from_data_outside_its_project(project):
    frame = (
        make_grouped_table(20, 8, strength=4)
        .drop(columns="day")
        .assign(who=lambda f: "zqx" + f.who)
    )
    frame.to_csv("visits.csv", index=False)
    stdout = project.run_cli(
        "check", "visits.csv", "--label", "y", "--model", "GaussianNB", "--json"
    )
    answer, out = json.loads(stdout)["answer"], Project(project / "visits-audit")
    assert answer["honest"]["run"] == "suggested"
    with chdir(out.path):
        out.build("archive", "suggested").build("all_evidence", "")
    evidence = out / "results/evidence.zip"
    answer_text = read_zip(evidence)["data/project/results/answer.md"].decode()
    assert all(f"{answer[side]['value']:.3f}" in answer_text for side in ("reported", "honest"))
    assert find_markers(evidence) == [] and "a project" not in read_all_text(evidence)
    moved = Path("visits.csv").rename("moved.csv")
    assert reproduce_in_process(evidence, data=[moved])[-1].endswith(EQUAL)
    assert reproduce_in_process(out / "results/suggested/archive.zip")[-1].endswith(EQUAL)


def test_an_estimator_pickled_by_release_0_2_0_still_fits(project):
    """The sample holds `LogisticRegression()`, for a frame with the columns 0, 1 and 2."""
    sample = ROOT / "tests/samples/model-0.2.0.pickle"
    assert b"splitaudit.usercode" in sample.read_bytes()
    frame = make_grouped_table()
    columns = pd.DataFrame({"0": frame.x0, "1": frame.x1 > 0, "2": frame.index % 9})
    features = {"0": {}, "1": {"kind": "category"}, "2": {}}
    run = {"model": {"pickle": str(sample)}, "folds": 1}
    project.configure_dataset(columns.assign(y=frame.y), run, features=features).build("model")
    predictions = project.read_table("model")
    is_train = ~frame.index.isin(predictions.row)
    expected = LogisticRegression().fit(columns[is_train], frame.y[is_train]).predict(columns)
    assert predictions.predicted.tolist() == expected[predictions.row].tolist()
