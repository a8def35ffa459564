"""The user's own model and target, through the config and from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import splitaudit
from splitaudit import ConfigError
from splitaudit.commands.predict import predict_rows
from splitaudit.core.features import Features
from splitaudit.model_selection.splitters import SPLITTERS
from splitaudit.models.inputs import build_matrix
from splitaudit.models.preprocessor import Preprocessor
from tests.conftest import make_grouped_table

FEATURES = ["x0", "x1", "x2", "x3"]
MODEL_SOURCE = """
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def classification():
    return make_pipeline(StandardScaler(), LogisticRegression())

def regression():
    return make_pipeline(StandardScaler(), Ridge())
"""
ESTIMATORS = {"classification": LogisticRegression, "regression": Ridge}


def make_table(task="classification"):
    frame = make_grouped_table().assign(fold=lambda f: f.index % 3)
    if task == "regression":
        frame["y"] = (frame.x0 - frame.x1 + 3 * (frame.y == "ill")).round(3)
    return frame.assign(
        saved=frame.x0 if task == "regression" else (frame.y == "well") / 3 + frame.index / 500
    )


def iterate_folds(project):
    for _, rows in project.read_table("split").groupby("fold"):
        yield [rows.row[rows.role == role].to_numpy() for role in ("train", "validation")]


def configure_model(project, text, run=None, frame=None, **keys):
    (project / "model.py").write_text(text)
    frame = make_table() if frame is None else frame
    return project.configure_dataset(
        frame, {"model": "model.py:make", "folds": 3} | (run or {}), **keys
    )


@pytest.mark.parametrize("task", ESTIMATORS)
@pytest.mark.parametrize("split", SPLITTERS)
@pytest.mark.parametrize("kind", ["none", "sklearn", "python", "column"])
def test_every_task_split_and_kind_of_model_scores_as_scikit_learn_does(project, task, split, kind):
    frame, classes = make_table(task), task == "classification"
    (project / "model.py").write_text(MODEL_SOURCE)
    run = {"given": {"folds": "fold"}} if split == "given" else {"split": split, "folds": 3}
    names = {"sklearn": ESTIMATORS[task].__name__, "python": f"model.py:{task}", "column": "saved"}
    run |= {"metric": "roc_auc" if classes else "r2"} | (
        {"model": {kind: names[kind]}} if kind in names else {}
    )
    identity = ["who", "rater"] if split == "crossed" else "who"
    project.configure_dataset(
        frame.assign(rater=frame.index % 12), run, identity=identity, time="day"
    )
    if kind == "column" and split != "given":
        with pytest.raises(ConfigError, match="partition that made them"):
            project.build()
        return
    project.build()
    nearest = (KNeighborsClassifier if classes else KNeighborsRegressor)(1)
    model = make_pipeline(StandardScaler(), nearest if kind == "none" else ESTIMATORS[task]())
    pairs = []
    for train, validation_rows in iterate_folds(project):
        model.fit(frame.loc[train, FEATURES], frame.y[train])
        validation = frame.loc[validation_rows, FEATURES]
        predicted = model.predict_proba(validation)[:, 1] if classes else model.predict(validation)
        pairs.append(
            (
                frame.y[validation_rows],
                frame.saved[validation_rows] if kind == "column" else predicted,
            )
        )
    if classes:
        expected = np.mean([metrics.roc_auc_score(*p) for p in pairs if p[0].nunique() > 1])
    else:
        expected = metrics.r2_score(*map(np.concatenate, zip(*pairs, strict=True)))
    name = names.get(kind, "nearest").rpartition(":")[2]
    scores = project.read_table("scores").set_index(["model", "metric"]).value
    # Our scale divides by n - 1, which slightly changes the effect of the Ridge penalty.
    assert scores[name, run["metric"]] == pytest.approx(expected, abs=3e-3)
    assert ("majority" if classes else "mean") in scores
    effects = project.read_table("effects")
    assert set(effects.metric) == {run["metric"]}
    if split == "random":
        assert {name, "nearest"} <= set(effects.query("cause == 'identity'").model)


@pytest.mark.parametrize("run", [{"folds": 5}, {"validation": 0.3}])
def test_a_leak_has_a_separate_effect_for_each_model(project, run):
    frame, effect_sizes = make_grouped_table(200, 6, strength=5), {}
    for name in ("LogisticRegression", "ExtraTreesClassifier"):
        settings = {"split": "random", "model": name, "metric": "roc_auc"} | run
        effects = (
            project.configure_dataset(frame, settings, identity="who").build().read_table("effects")
        )
        effect_sizes[name] = effects.set_index(["cause", "model"]).effect["identity", name]
    # Labels are random for each subject, so all that the trees score above 0.5 is leakage.
    assert effect_sizes["ExtraTreesClassifier"] == pytest.approx(
        project.read_table("scores").query("metric == 'roc_auc'").set_index("model").value[name]
        - 0.5,
        abs=0.1,
    )
    assert effect_sizes["ExtraTreesClassifier"] > 0.15 > effect_sizes["LogisticRegression"]
    assert (
        "1-NN (" not in project.read_text().split("##")[0].split("scores ROC AUC")[1].split("\n")[0]
    )


def test_the_k_fold_effect_of_a_model_is_the_difference_of_two_runs(project):
    frame, run = (
        make_table("regression"),
        {"folds": 4, "model": "KNeighborsRegressor", "metric": "mae"},
    )
    errors = {}
    for split in ("identity", "random"):
        project.configure_dataset(frame, run | {"split": split}, identity="who").build()
        predicted = project.read_table("model")
        errors[split] = metrics.mean_absolute_error(frame.y[predicted.row], predicted.predicted)
    effect = (
        project.read_table("effects").set_index(["cause", "model"]).effect["identity", run["model"]]
    )
    assert effect == pytest.approx(errors["identity"] - errors["random"]) and effect > 0


def test_code_gets_a_frame_that_is_repaired_but_neither_imputed_nor_scaled(project):
    text = """
from sklearn.dummy import DummyClassifier
class Recording(DummyClassifier):
    def fit(self, X, y):
        X.to_parquet("seen.parquet")
        return super().fit(X, y)
def make():
    return Recording()
"""
    frame = make_table().assign(x0=lambda f: f.x0.mask(f.index < 30, -999), kind=["a", "b"] * 120)
    features = {"x0": {"missing": [-999]}, "kind": {"kind": "category"}}
    configure_model(project, text, {"folds": 1}, frame, features=features).build("model")
    received, [(train, _)] = pd.read_parquet("seen.parquet"), iterate_folds(project)
    assert received.x0.equals(frame.x0.mask(frame.x0 == -999)[train].reset_index(drop=True))
    assert (
        received.kind.dtype == "category" and received.kind.tolist() == frame.kind[train].tolist()
    )


@pytest.mark.parametrize("wrapped", ["search", "make_pipeline(StandardScaler(), search)"])
def test_a_search_inside_the_model_gets_the_training_rows_groups(project, wrapped):
    text = f"""
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
class Recording(GroupKFold):
    def split(self, X, y=None, groups=None):
        np.save("groups.npy", groups)
        return super().split(X, y, groups)
def make():
    search = GridSearchCV(LogisticRegression(), {{"C": [1, 2]}}, cv=Recording(2))
    return {wrapped}
"""
    configure_model(project, text, {"folds": 1}, identity="who").build("model")
    [(train, _)] = iterate_folds(project)
    assert (
        pd.factorize(np.load("groups.npy"))[0] == pd.factorize(make_table().who[train])[0]
    ).all()


@pytest.mark.parametrize(
    "text",
    [
        "from lightgbm import LGBMClassifier\n"
        "def make():\n    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)",
        pytest.param(
            "from imblearn.pipeline import make_pipeline\n"
            "from imblearn.over_sampling import SMOTE\n"
            "from sklearn.compose import make_column_transformer\n"
            "from sklearn.svm import SVC\n"
            "def make():\n"
            "    kept = make_column_transformer(('passthrough', ['x0']))\n"
            "    return make_pipeline(kept, SMOTE(), SVC())",
            marks=pytest.mark.imblearn,
        ),
    ],
)
def test_other_libraries_estimators_learn_and_repeat(project, text):
    frame = make_table().assign(y=lambda f: f.x0 > 1, kind=["a", "b"] * 120)
    features = {"x0": {}, "kind": {"kind": "category"}}
    first = (
        configure_model(project, text, frame=frame, features=features)
        .build("score")
        .read_table("model")
    )
    assert project.score(model="make").value > 0.9
    assert first.probability.all() == ("lightgbm" in text)
    assert ("brier" in set(project.read_table("scores").query("model == 'make'").metric)) == (
        "lightgbm" in text
    )
    for path in [*(project / "results/.fits").rglob("*.npz"), project / "results/r/model.parquet"]:
        path.write_bytes(b"damaged")
    assert project.build("model").read_table("model").equals(first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def make():\n    return 1 / 0", r"ZeroDivisionError.*\n  model.py, line 2, in make"),
        ("def make(:\n    pass", r"SyntaxError.*line 1"),
        ("def makes():\n    pass", "no function `make`. Did you mean `makes`"),
        ("def make():\n    pass", "NoneType, which lacks `fit`"),
        ("from sklearn.svm import SVR\ndef make():\n    return SVR()", "it is for regression"),
        (
            "from sklearn.svm import SVC\ndef make():\n    return SVC(C=-1)",
            r"'C'.*\n  model.py, line 2",
        ),
    ],
)
def test_an_error_in_a_model_names_its_line(project, text, message):
    with pytest.raises(ConfigError, match=message):
        configure_model(project, text).build("model")


def test_features_chosen_on_all_rows_explain_the_whole_gain_on_noise(project):
    text = """
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
def make():
    return make_pipeline(SelectKBest(k=20), LogisticRegression())
"""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 800))).add_prefix("x")
    run = {"fit_on": "all", "folds": 5}
    leaky = (
        configure_model(project, text, run, noise.assign(y=[0, 1] * 40))
        .build()
        .score(model="make")
        .value
    )
    effect = project.read_table("effects").set_index(["cause", "model"]).effect["fit_scope", "make"]
    assert leaky > 0.8 and effect == pytest.approx(leaky - 0.5, abs=0.12)


def test_a_sample_is_spread_over_the_folds(project):
    run = {"model": "GaussianNB", "folds": 5, "sample": 500}
    project.configure_dataset(make_grouped_table(5000, 2), run, identity="who").build("model")
    assert project.read_table("model").fold.value_counts().between(60, 140).tolist() == [True] * 5


def test_a_sample_holds_whole_identities(project):
    frame = make_grouped_table(100, 6)
    project.configure_dataset(
        frame, {"model": "GaussianNB", "folds": 3, "sample": 300}, identity="who"
    ).build()
    assert frame.who[project.read_table("model").row].value_counts().tolist() == [6] * 50
    assert "on 300 of the 600 validation rows" in project.read_text()


@pytest.mark.parametrize("task", ESTIMATORS)
def test_the_final_test_and_new_rows_use_the_model(project, task):
    frame = make_table(task)
    (project / "model.py").write_text(MODEL_SOURCE)
    project.configure_dataset(frame, {"model": f"model.py:{task}"}, identity="who", test=0.3).build(
        "final"
    )
    is_test = project.read_table("split").query("fold == 0").role.to_numpy() == "test"
    model = make_pipeline(StandardScaler(), ESTIMATORS[task]())
    expected = model.fit(frame[FEATURES][~is_test], frame.y[~is_test]).predict(frame[FEATURES])
    predict_rows("r", Path("d.csv"), Path("new.csv"), None)
    assert pd.read_csv("new.csv").predicted.tolist() == pytest.approx(expected.tolist())
    assert project.read_table("final_model").predicted.tolist() == pytest.approx(
        expected[is_test].tolist()
    )
    assert f"`{task}` scores" in project.read_text("final.md")


def test_a_live_pipeline_with_a_lambda_scores_as_in_the_notebook():
    frame = make_table().assign(kind=["a", "b"] * 120, flag=lambda f: f.x3 > 0)
    columns = make_column_transformer(
        (FunctionTransformer(lambda x: x * 2), FEATURES),
        (OneHotEncoder(), make_column_selector(dtype_include=["str", "bool"])),
    )
    model, features = make_pipeline(columns, KNeighborsClassifier()), [*FEATURES, "kind", "flag"]
    cv = GroupKFold(3)
    audit = splitaudit.check(
        frame, label="y", identity="who", features=features, model=model, cv=cv
    )
    expected = cross_val_score(
        model, frame[features], frame.y, groups=frame.who, cv=cv, scoring="roc_auc"
    )
    assert audit.answer["reported"]["value"] == pytest.approx(expected.mean())
    assert audit.answer["honest"] == audit.answer["reported"] and not audit.alarms
    assert (audit.answer["model"], audit.judged) == ("KNeighborsClassifier", "given")


def test_index_pairs_and_saved_predictions_come_from_python():
    frame = make_table("regression").set_index(pd.RangeIndex(1000, 1240))
    pairs, predicted = list(TimeSeriesSplit(3).split(frame)), frame.pop("saved")
    audit = splitaudit.check(
        frame, label="y", identity="who", cv=pairs, predictions=predicted[::-1]
    )
    rows = np.concatenate([validation_rows for _, validation_rows in pairs])
    expected = metrics.r2_score(frame.y.iloc[rows], predicted.iloc[rows])
    assert audit.answer["reported"]["value"] == pytest.approx(expected)
    assert audit.answer["honest"] is audit.answer["inflation"] is None
    assert "`index 1060`" in audit.report and "frame.parquet:" not in audit.report


def test_a_large_category_becomes_frequency_ranks_of_the_training_rows():
    codes = [2, 2, 2, 0, 0, np.nan, 3, 0, np.nan, 1]
    features = Features(("c",), np.c_[codes], np.array([True]), np.ones(1), {"c": list("abcd")})
    preprocessor, rows = Preprocessor(features), np.arange(10)
    assert build_matrix(preprocessor, rows, 7, 3).T.tolist() == [[0, 0, 0, 1, 1, 2, 3, 1, 2, 4]]
    assert build_matrix(preprocessor, rows, 7, 4).shape == (10, 4)
