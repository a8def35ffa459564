"""The `trace` command, notebooks, the context manager, the table checks and the generated fix."""

import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

import splitaudit
from splitaudit.cli import app
from splitaudit.tracing.recording import snapshots
from tests.tracing_scripts import PREAMBLE, SCORE, SPLIT, Script, list_checks, score_inside

ROOT = Path(__file__).parent.parent
LEAKY = """
X = SelectKBest(k=10).fit_transform(noise, coin)  # leak
print("score", cross_val_score(LogisticRegression(), X, coin, cv=2).mean())
"""


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("atexit.register", lambda function, *_, **__: function)


def run_trace(*arguments):
    return CliRunner().invoke(app, ["trace", *map(str, arguments)], catch_exceptions=False)


def test_script_runs_once_with_its_arguments_and_its_output_on_stderr(tmp_path, skip_table_checks):
    source = LEAKY + "import sys\nopen('log', 'a').write(__name__ + repr(sys.argv[1:]))"
    script = Script(tmp_path, source)
    result = run_trace(script.path, "--json", "--fail-on", "leak", "--", "--json", "a b")
    document = json.loads(result.stdout)
    assert result.exit_code == 3 and result.stderr.startswith("score 0.")
    assert Path("log").read_text() == "__main__['--json', 'a b']"
    (evaluation,) = document["evaluations"]
    assert evaluation["line"] == script.find_line("print") and evaluation["cell"] is None
    assert (evaluation["model"], evaluation["metric"]) == ("LogisticRegression", "accuracy")
    assert (document["answer"], document["alarms"]) == (evaluation["answer"], evaluation["alarms"])
    assert document["script_error"] is None


def test_script_that_fails_is_audited_up_to_its_error(tmp_path, skip_table_checks):
    script = Script(tmp_path, f"{LEAKY}raise KeyError('<b>gone</b>')")
    result = run_trace(script.path)
    assert result.exit_code == 0 and f"stopped at line {script.find_line('raise')}" in result.stdout
    page = Path("analysis-trace/trace.html").read_text()
    assert "SelectKBest" in page and "&lt;b&gt;gone" in page


@pytest.mark.parametrize("source", ["print(1)", "raise SystemExit", "def broken(:"])
def test_script_without_a_score_is_not_audited(source):
    Path("empty.py").write_text(source)
    result = run_trace("empty.py", "--json", "--fail-on", "leak")
    document = json.loads(result.stdout)
    assert result.exit_code == 3 and document["answer"] is None and not document["audited"]
    assert "Not audited" in document["verdict"] and "No alarm" not in document["verdict"]
    assert (document["script_error"] is not None) == ("broken" in source)


def test_notebook_runs_in_its_directory_with_magics(tmp_path, skip_table_checks):
    sources = [
        f"%matplotlib inline\n{PREAMBLE}open('written', 'w').close()",
        "",
        "\n\nX = SelectKBest(k=10).fit_transform(noise, coin)",
        "%%time\nmodel = LogisticRegression()\ncross_val_score(model, X, coin, cv=2)",
        "1 / 0",
        "open('unreached', 'w').close()",
    ]
    cells = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, sources)]
    Path("notes").mkdir()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "notes/analysis.ipynb")
    document = json.loads(run_trace("notes/analysis.ipynb", "--json").stdout)
    assert [(alarm["cell"], alarm["line"]) for alarm in document["alarms"]] == [(3, 3)]
    assert [(score["cell"], score["line"]) for score in document["evaluations"]] == [(4, 3)]
    assert document["script_error"].startswith("ZeroDivisionError")
    assert {path.name for path in Path("notes").iterdir()} == {"analysis.ipynb", "written"}
    assert Path.cwd() == tmp_path


@pytest.mark.parametrize(
    ("name", "message"), [("table.csv", "use `check`"), ("a.ipynb", "not a Jupyter notebook")]
)
def test_other_files_are_refused(name, message):
    Path(name).write_text("a,b\n1,2\n")
    with pytest.raises(splitaudit.SplitauditError, match=message):
        run_trace(name)


def test_file_of_the_user_is_not_replaced_and_the_script_does_not_run(tmp_path):
    script = Script(tmp_path, "open('ran', 'w').close()")
    Path("fix.py").write_text("mine")
    with pytest.raises(splitaudit.ConfigError, match="was not written by `trace`"):
        run_trace(script.path, "--out", ".")
    assert Path("fix.py").read_text() == "mine" and not Path("ran").exists()


def test_block_keeps_its_random_state_and_its_exception(skip_table_checks):
    features, target = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2

    def analyze():
        np.random.seed(0)
        X_train, X_test, y_train, y_test = train_test_split(features, target)
        return LogisticRegression().fit(X_train, y_train).score(X_test, y_test)

    expected_score, expected_draw = analyze(), np.random.random()
    with pytest.raises(KeyError), splitaudit.trace() as recording:
        analyze()
        with pytest.raises(splitaudit.ConfigError, match="Another trace"), splitaudit.trace():
            pass
        raise KeyError("stop")
    assert np.random.random() == expected_draw
    assert recording.audit.answer["reported"]["value"] == expected_score
    assert recording.audit.script_error == "KeyError: 'stop'"


def test_recording_stops_at_its_limit_and_says_so(tmp_path, monkeypatch, skip_table_checks):
    monkeypatch.setattr(snapshots, "MAX_MEMORY_BYTES", 20_000)
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 100_000)
    repeats = "for _ in range(50): LogisticRegression().fit(X, y).score(X, y)\n"
    audit = Script(tmp_path, repeats + LEAKY).trace()
    assert len(audit.evaluations) == 1 and "recording stopped" in audit.verdict


def test_dropped_group_column_is_found_and_the_fix_separates_it(tmp_path):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(40), 6)
    values = rng.normal(size=(40, 4))[patients] + rng.normal(scale=0.1, size=(240, 4))
    frame = pd.DataFrame(values, columns=list("abcd"))
    frame["patient 'id'"] = [f"P{patient}" for patient in patients]
    frame["ill"] = rng.integers(2, size=40)[patients]
    frame = frame.sample(frac=1, random_state=0)
    with splitaudit.trace(out="audit") as recording:
        features = frame.drop(columns=["patient 'id'", "ill"]).to_numpy()
        X_train, X_test, y_train, y_test = train_test_split(features, frame.ill, random_state=0)
        KNeighborsClassifier(3).fit(X_train, y_train).score(X_test, y_test)
    audit = recording.audit
    assert [(a["check"], a["columns"]) for a in audit.alarms] == [
        ("hidden_identity", ["patient 'id'"])
    ]
    honest = audit.answer["honest"]
    scenario = audit.answer["scenarios"][0]
    assert (scenario["model"], scenario["value"]) == ("KNeighborsClassifier", honest["value"])
    assert honest["low"] < 0.5 < honest["high"] < audit.answer["reported"]["value"]
    namespace = {}
    exec(Path("audit/fix.py").read_text(), namespace)
    assert honest["low"] < namespace["score_pipeline"](frame, frame.ill).mean() < honest["high"]
    assert Path("audit/config/config.yaml").exists() and Path("audit/trace.html").exists()


def test_leaking_column_is_removed_on_the_partition_of_the_script(tmp_path):
    source = f"""
X["copy"] = y + rng.normal(scale=0.01, size=200)  # leak
{SPLIT}
{SCORE}"""
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("label_proxy", script.find_line())]
    expected = script.evaluate(score_inside("'passthrough'", rows="df[list('abcd')], y"))
    assert audit.answer["honest"]["value"] == expected
    assert audit.alarms[0]["effect"] == pytest.approx(1 - expected)


def test_fix_of_the_lesson_script_gives_the_honest_score(skip_table_checks):
    shutil.copytree(ROOT / "data/iris", "data/iris")
    document = json.loads(run_trace("data/iris/leaky.py", "--json").stdout)
    namespace = {}
    exec(Path("data/iris/leaky.py").read_text() + document["code"], namespace)
    scores = namespace["score_pipeline"](namespace["genes"], namespace["species"])
    assert scores.mean() == pytest.approx(document["answer"]["honest"]["value"])
    answer = document["answer"]
    assert answer["honest"]["low"] < 0.5 < answer["honest"]["high"] < answer["reported"]["value"]
