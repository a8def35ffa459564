"""Estimators from files: what they receive, how they fail, and what reruns them."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

from splitaudit import Audit, ConfigError, DataError
from splitaudit.audit.request import AuditRequest
from splitaudit.commands.check import check_project
from splitaudit.commands.predict import predict_rows
from tests.conftest import make_grouped_table

IMPORTS = """
import sys, warnings
from pathlib import Path
import numpy as np, sklearn
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
"""


def configure_model(project, source, frame=None, run=None, **dataset):
    (project / "model.py").write_text(IMPORTS + source)
    run = {"model": "model.py:make", "folds": 2} | (run or {})
    return project.configure_dataset(
        make_grouped_table() if frame is None else frame, run, **dataset
    )


def fit_model(project):
    return project.build("model").read_table("model")


def get_accuracy(predictions, labels):
    return np.mean(predictions.predicted.to_numpy() == labels[predictions.row].astype(str))


def make_noise(row_count, column_count):
    values = np.random.default_rng(0).normal(size=(row_count, column_count))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.arange(row_count) % 2)


def test_a_shared_warm_start_estimator_does_not_carry_one_fold_into_the_next(project):
    source = "model = RandomForestClassifier(10, warm_start=True)\ndef make(): return model"
    frame = make_noise(200, 3)
    assert get_accuracy(fit_model(configure_model(project, source, frame)), frame.y) < 0.62


def test_booleans_arrive_as_booleans(project):
    source = """
class Checked(LogisticRegression):
    def fit(self, X, y):
        assert (X.flag.dtype, X.optional.dtype, y.dtype) == (bool, "boolean", bool)
        assert X.flag.equals(X.x0 > 0)
        return super().fit(X[["flag"]], y)
    def decision_function(self, X):
        return super().decision_function(X[["flag"]])
def make(): return Checked(class_weight={False: 1, True: 2})
"""
    frame = make_grouped_table().assign(y=lambda f: f.x0 > 0, flag=lambda f: f.y)
    frame["optional"] = frame.flag.mask(frame.index % 5 == 0)
    features = {"x0": {}, "flag": {"kind": "category"}, "optional": {"kind": "category"}}
    predictions = fit_model(configure_model(project, source, frame, features=features))
    assert get_accuracy(predictions, frame.y) == 1


@pytest.mark.parametrize(
    "reference",
    [
        'Path(__file__).parent / "settings" / "columns.txt"',
        '"settings/columns.txt"',
        'f"{Path(__file__).parent}/settings/{NAME}.txt"',
    ],
)
def test_editing_a_file_that_the_model_reads_refits_it(project, reference):
    source = f"""
NAME = "columns"
def make():
    open("log.txt", "a").write("made")
    selector = make_column_transformer(("passthrough", open({reference}).read().split()))
    return make_pipeline(selector, LogisticRegression())
"""
    frame = make_noise(100, 2).assign(y=lambda f: f.x0 > 0)
    configure_model(project, source, frame)
    (project / "settings").mkdir()
    for column, is_informative in (("x0", True), ("x1", False)):
        (project / "settings/columns.txt").write_text(column)
        assert (get_accuracy(fit_model(project), frame.y) > 0.9) == is_informative
    log = (project / "log.txt").read_text()
    fit_model(project)
    assert (project / "log.txt").read_text() == log


PIPELINE = "make_pipeline(SelectKBest(k=15), LogisticRegression())"


def test_fit_on_all_reaches_pipelines_inside_searches_and_pipelines(project):
    frame, results = make_noise(60, 300), []
    search = f"GridSearchCV({PIPELINE}, {{'logisticregression__C': [1.0]}}, cv=2)"
    for model in (PIPELINE, search, f"make_pipeline({PIPELINE})"):
        configure_model(project, f"def make(): return {model}", frame, {"fit_on": "all"})
        results.append(fit_model(project))
    assert get_accuracy(results[0], frame.y) > 0.75
    assert all(result.score.equals(results[0].score) for result in results)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (f"GridSearchCV({PIPELINE}, {{'selectkbest__k': [1]}})", "tunes `selectkbest__k`"),
        (f"VotingClassifier([('a', {PIPELINE})])", "cannot reach the Pipeline inside Voting"),
    ],
)
def test_fit_on_all_is_refused_where_it_cannot_apply(project, model, message):
    with pytest.raises(ConfigError, match=message):
        fit_model(configure_model(project, f"def make(): return {model}", run={"fit_on": "all"}))


@pytest.mark.parametrize("is_routing_enabled", [False, True])
def test_groups_reach_a_search_inside_a_wrapper(project, is_routing_enabled):
    source = f"""
sklearn.set_config(enable_metadata_routing={is_routing_enabled})
def make():
    return TransformedTargetRegressor(GridSearchCV(Ridge(), {{"alpha": [1e-9]}}, cv=GroupKFold(2)))
"""
    frame = make_grouped_table().assign(y=lambda f: f.x0 * 2)
    predictions = fit_model(configure_model(project, source, frame, identity="who"))
    assert predictions.predicted.tolist() == pytest.approx(frame.y[predictions.row].tolist())
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_the_config_that_a_file_sets_applies_in_every_thread(project):
    source = """
sklearn.set_config(transform_output="pandas")
def make():
    return make_pipeline(SimpleImputer(), make_column_transformer(("passthrough", ["x0"])), SVC())
"""
    # A single fold is fitted in the calling thread. Worker processes would import the file again.
    for share in (0.25, 0.5):
        with ThreadPoolExecutor() as executor:
            configure_model(project, source, run={"folds": 1, "validation": share})
            assert len(executor.submit(fit_model, project).result()) == 240 * share


@pytest.mark.parametrize("class_count", [3, 4])
def test_one_against_one_decision_values_become_one_column_for_each_class(project, class_count):
    features, labels = make_blobs(120, 2, centers=class_count, random_state=0)
    frame = pd.DataFrame(features).add_prefix("x").assign(y=labels)
    source = "def make(): return SVC(decision_function_shape='ovo')"
    predictions = fit_model(configure_model(project, source, frame)).query("fold == 0")
    is_train = ~frame.index.isin(predictions.row)
    expected = SVC().fit(features[is_train], labels[is_train]).decision_function(features)
    scores = predictions[[f"score_{label}" for label in range(class_count)]]
    np.testing.assert_allclose(scores, expected[predictions.row], atol=1e-9)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("def fit(self, X, y): sys.exit(0)", r"failed: SystemExit: 0\n  model.py, line \d+"),
        ("def predict_proba(self, X): return np.full((len(X), 2), np.nan)", "returned NaN"),
        ("def predict(self, X): return self.classes_", "2 predictions for 120 rows"),
    ],
)
def test_an_invalid_fit_is_an_error(project, method, message):
    source = f"class Model(LogisticRegression):\n    {method}\ndef make(): return Model()"
    with pytest.raises(ConfigError, match=message):
        fit_model(configure_model(project, source))


def test_prints_go_to_stderr_and_a_warning_appears_once(project, capfd):
    source = """
import os
print("imported")
class Model(LogisticRegression):
    def fit(self, X, y):
        os.write(1, b"compiled")
        for step in range(100):
            warnings.warn(f"step {step} is slow")
        return super().fit(X, y)
def make(): return Model()
"""
    with pytest.warns(UserWarning, match="is slow") as caught:
        fit_model(configure_model(project, source))
    stdout, stderr = capfd.readouterr()
    assert stdout == "" and "imported" in stderr and "compiled" in stderr
    assert len(caught) == 1


def test_warning_filters_that_a_threaded_fit_loses_cause_no_delayed_warning(project, recwarn):
    # Each of scikit-learn's worker threads resets the filters, and a race can leave them empty.
    source = """
class Model(RandomForestClassifier):
    def fit(self, X, y):
        super().fit(X, y)
        warnings.resetwarnings()
        return self
def make(): return Model(10)
"""
    fit_model(configure_model(project, source))
    assert [w.category for w in recwarn if "parallel.delayed" in str(w.message)] == []


WORKER_SCRIPT = """
import numpy as np
from splitaudit.config.run import ModelConfig
from splitaudit.core.features import Features
from splitaudit.core.target import Target
from splitaudit.models.evaluation import Fold, predict_folds
from splitaudit.models.factory import make_learner
from splitaudit.models.preprocessor import Preprocessor
rows = np.arange(4)
features = Features(("x",), rows[:, None] / 1, np.zeros(1, bool), np.ones(1))
learner = make_learner(ModelConfig(python="model.py:make"), seed=0, groups=rows, cache=None)
folds = [Fold(0, rows[:2], rows[2:]), Fold(1, rows[2:], rows[:2])]
predict_folds(learner, Preprocessor(features, threads=2), Target(rows / 1), folds)
"""
SLOW_MODEL = """
import os, time
class Model:
    def fit(self, X, y):
        open(f"{os.getpid()}.pid", "w")
        time.sleep(100)
    def predict(self, X): ...
def make(): return Model()
"""


def wait_until(condition, timeout):
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return status.stdout.strip()[:1] not in ("", "Z")


def test_workers_exit_when_their_parent_is_terminated(project):
    (project / "model.py").write_text(SLOW_MODEL)
    with subprocess.Popen([sys.executable, "-c", WORKER_SCRIPT]) as parent:
        has_started = wait_until(lambda: len(list(Path().glob("*.pid"))) == 2, 90)
        parent.terminate()
    pids = [int(path.stem) for path in Path().glob("*.pid")]
    has_exited = wait_until(lambda: not any(map(is_running, pids)), 20)
    for pid in filter(is_running, pids):
        os.kill(pid, signal.SIGKILL)
    assert has_started and has_exited


def read_saved(project, labels, columns, **dataset):
    frame = make_noise(len(labels), 1).assign(y=labels, fold=np.arange(len(labels)) % 2, **columns)
    run = {"given": {"folds": "fold"}, "model": {"column": list(columns)}}
    return get_accuracy(fit_model(project.configure_dataset(frame, run, **dataset)), frame.y)


LEVELS = np.repeat(["Low", "Medium", "High"], 10)


@pytest.mark.parametrize(
    "classes",
    [
        {"p_low": "Low", "p_medium": "Medium", "p_high": "High"},
        {"P(LOW)": "Low", "med": "Medium", "high risk": "High"},
        {"a": "High", "b": "Low", "c": "Medium"},
    ],
)
def test_saved_probabilities_follow_their_names_or_else_sorted_order(project, classes):
    columns = {name: np.where(label == LEVELS, 0.8, 0.1) for name, label in classes.items()}
    assert read_saved(project, LEVELS, columns) == 1


@pytest.mark.parametrize("names", [["a", "b", "c"], ["p_low", "b", "c"]])
def test_saved_probabilities_that_contradict_sorted_order_are_refused(project, names):
    columns = {
        name: np.where(label == LEVELS, 0.8, 0.1)
        for name, label in zip(names, ["Low", "Medium", "High"], strict=True)
    }
    with pytest.raises(DataError, match="Name each column after its class"):
        read_saved(project, LEVELS, columns)


def test_one_column_of_probabilities_belongs_to_the_class_in_its_name(project):
    labels = np.repeat(["fraud", "legit"], [10, 20])
    legit = np.where(labels == "legit", 0.9, 0.2)
    assert read_saved(project, labels, {"P_Legit": legit}, positive="fraud") == 1
    assert read_saved(project, labels, {"p_fraud": 1 - legit}) == 1
    with pytest.raises(DataError, match="higher for `legit`"):
        read_saved(project, labels, {"p_fraud": legit})


def test_a_raw_feature_reaches_the_model_as_text_also_in_new_rows(project):
    source = """
from sklearn.feature_extraction.text import CountVectorizer
def make(): return make_pipeline(make_column_transformer((CountVectorizer(), 0)), SVC())
"""
    frame = make_noise(40, 1)
    frame["note"] = [f"visit {row} was {['bad', 'good'][y]}" for row, y in enumerate(frame.y)]
    for features in ({"note": {"kind": "raw"}, "x0": {}}, {"note": {"kind": "raw"}}):
        configure_model(project, source, frame, features=features).build()
        assert get_accuracy(project.read_table("model"), frame.y) == 1
    frame[::-1].to_csv("new.csv", index=False)
    predict_rows("r", Path("new.csv"), Path("predicted.csv"), None)
    assert pd.read_csv("predicted.csv").predicted.tolist() == frame.y[::-1].tolist()


def test_check_on_a_file_keeps_constants_and_refuses_shifted_positions(project):
    source = (
        "def make(): return make_pipeline(make_column_transformer(('passthrough', [1])), SVC())"
    )
    (project / "model.py").write_text(IMPORTS + source)
    frame = make_noise(40, 2).assign(y=lambda f: f.x0 > 0)
    request = AuditRequest(["d.csv"], {"label": "y"}, model="model.py:make", metric="accuracy")
    frame.assign(first=1)[["first", *frame]].to_csv("d.csv", index=False)
    assert Audit(check_project(request, project / "out")).answer["reported"]["value"] > 0.85
    frame.assign(first=[f"P{row}" for row in range(40)])[["first", *frame]].to_csv(
        "d.csv", index=False
    )
    with pytest.raises(ConfigError, match="by position, and `first`"):
        check_project(request, project / "out")


def test_models_in_two_directories_import_their_own_module_of_one_name(project):
    source = """
from sklearn.dummy import DummyClassifier
from settings import LABEL
def make(): return DummyClassifier(strategy="constant", constant=LABEL)
"""
    for label in ("ill", "well"):
        (project / label).mkdir()
        (project / label / "model.py").write_text(source)
        (project / label / "settings.py").write_text(f"LABEL = {label!r}")
        project.configure_dataset(
            make_grouped_table(), {"model": f"{label}/model.py:make", "folds": 2}
        )
        assert set(fit_model(project).predicted) == {label}
