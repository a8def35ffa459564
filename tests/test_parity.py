"""On the same folds, `splitaudit.check` predicts what scikit-learn predicts."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import _safe_indexing
from xgboost import XGBClassifier

import splitaudit
from splitaudit.arguments import attempts
from splitaudit.commands.predict import predict_rows

ROW_COUNT = 48
RNG = np.random.default_rng(0)
SIGNAL, NOISE = RNG.normal(size=(2, ROW_COUNT))
LATENT = SIGNAL + RNG.normal(size=ROW_COUNT)
BINARY, TERNARY = (LATENT > 0).astype(int), np.digitize(LATENT, [-0.6, 0.6])
LEVEL = np.digitize(SIGNAL, [-0.5, 0.5])
GROUPS = RNG.permutation(np.arange(ROW_COUNT) % 12).astype(str)
FOLDS = KFold(2, shuffle=True, random_state=0)

LABELS = {
    "bool": BINARY == 1,
    "int": BINARY,
    "float": BINARY * 1.0,
    "signed": 2 * BINARY - 1,
    "nullable": pd.array(BINARY, dtype="Int64"),
    "text": np.array(["no ", "Yes"])[BINARY],
    "digits": np.array(["10", "2", "9"])[TERNARY],
    "category": pd.Categorical.from_codes(TERNARY, ["low", "medium", "high"]),
    "number": LATENT,
}
COLUMNS = {
    "float32": SIGNAL.astype(np.float32),
    "missing": np.where(np.arange(ROW_COUNT) % 7, SIGNAL, np.nan),
    "int8": LEVEL.astype(np.int8),
    "nullable": pd.Series(LEVEL, dtype="Int64").mask(np.arange(ROW_COUNT) % 9 == 0),
    "bool": SIGNAL > 0,
    "optional bool": pd.Series([True, None, False], dtype=object).take(LEVEL).to_numpy(),
    "digits": np.array(["1", "02", "3"])[LEVEL],
    " padded  name": np.array([" a", "b ", "NA"])[LEVEL],
    "category": pd.Categorical.from_codes(LEVEL, ["z", "b", "c", "unused"], ordered=True),
    "date": pd.Timestamp("2020-01-01") + pd.to_timedelta((SIGNAL * 99).round(), "D"),
    "duration": pd.to_timedelta(LEVEL + 1, "D"),
    "free text": [
        f"note {i} says it is {'good' if x > 0 else 'bad'}" for i, x in enumerate(SIGNAL)
    ],
    "row_id": RNG.permutation(ROW_COUNT),
    "constant": np.ones(ROW_COUNT),
    "embedding": list(np.column_stack([SIGNAL, NOISE])),
}
LIBRARIES = {
    "pandas": lambda frame: frame.set_axis(np.arange(ROW_COUNT)[::-1] * 2),
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


class Fingerprint(ClassifierMixin, BaseEstimator):
    """Its probabilities change with any value, type, name, index or order in X and y."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.content_ = repr([self.list_content(X), np.asarray(y).tolist()])
        return self

    def list_content(self, X):
        if isinstance(X, pd.DataFrame):
            return X.dtypes.tolist(), X.to_dict("tight")
        if isinstance(X, pa.Table):
            return X.schema.types, X.to_pylist()
        return X.schema, X.rows()

    def predict_proba(self, X):
        rng = np.random.default_rng(list(f"{self.content_}{self.list_content(X)}".encode()))
        return rng.dirichlet(np.ones(len(self.classes_)), len(X))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture(scope="module")
def get_given_run():
    """Returns the latest audit's run on the user's folds, since `Audit` has no predictions."""
    completed, run_audit = [], attempts.run_audit

    def record_audit(*arguments):
        completed.append(run_audit(*arguments))
        return completed[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempts, "run_audit", record_audit)
        yield lambda: completed.pop().runs["given"]


def assert_equal_predictions(run, model, X, y, splits, **fit_arguments):
    [predictions], target = run.model_predictions.values(), run.dataset.target
    y = np.asarray(y)
    for fold, (train, validation) in enumerate(splits):
        validation = np.sort(validation)
        arguments = {name: values[train] for name, values in fit_arguments.items()}
        fitted = clone(model).fit(_safe_indexing(X, train), y[train], **arguments)
        rows, actual = _safe_indexing(X, validation), predictions.select_rows(validation)
        actual = actual.filter(actual.fold == fold).outputs
        if not is_classifier(model):
            np.testing.assert_array_equal(actual.value, fitted.predict(rows))
            continue
        class_indices = dict(zip(y.tolist(), target.strata, strict=True))
        assert actual.value.tolist() == [class_indices[c] for c in fitted.predict(rows).tolist()]
        order = [class_indices[label] for label in fitted.classes_.tolist()]
        expected = (fitted.predict_proba if actual.has_probabilities else fitted.decision_function)(
            rows
        )
        scores = actual.scores[:, order]
        np.testing.assert_array_equal(scores[:, 1] if expected.ndim == 1 else scores, expected)


def make_frame(library, label, columns):
    features = pd.DataFrame({name: COLUMNS[name] for name in columns}).assign(noise=NOISE)
    return LIBRARIES[library](features.assign(y=LABELS[label])), LIBRARIES[library](features)


def encode_then(estimator, text_columns):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, text_columns), remainder=StandardScaler())
    return make_pipeline(columns, estimator)


def convert_times(X):
    return X.assign(date=X.date.dt.day_of_year, duration=X.duration.dt.days)


LIGHTGBM = {
    "n_estimators": 3,
    "min_child_samples": 3,
    "verbose": -1,
    "random_state": 0,
    "n_jobs": 1,
}
XGBOOST = XGBClassifier(n_estimators=3, enable_categorical=True, random_state=0, n_jobs=1)
LOGISTIC = LogisticRegression()
F1_SEARCH = GridSearchCV(LOGISTIC, {"C": [1e-6, 1]}, scoring="f1", cv=2)
BY_POSITION = make_pipeline(make_column_transformer(("passthrough", [1])), LOGISTIC)
TEXT_MODEL = make_pipeline(make_column_transformer((TfidfVectorizer(), "free text")), LOGISTIC)


@pytest.mark.parametrize(
    ("library", "label", "columns", "model"),
    [
        ("pandas", "bool", ["float32"], F1_SEARCH),
        ("pandas", "bool", ["missing", "category", "bool"], XGBOOST),
        ("pandas", "category", ["category", "nullable"], LGBMClassifier(**LIGHTGBM)),
        ("pandas", "number", ["missing", "row_id"], LGBMRegressor(**LIGHTGBM)),
        ("pandas", "digits", ["digits", "int8"], encode_then(SVC(), ["digits"])),
        ("pandas", "signed", ["constant", "float32"], BY_POSITION),
        ("pandas", "nullable", ["free text"], TEXT_MODEL),
        (
            "pandas",
            "number",
            ["date", "duration"],
            make_pipeline(FunctionTransformer(convert_times), Ridge()),
        ),
        ("polars", "float", ["bool", "float32"], LOGISTIC),
        ("polars", "text", [" padded  name"], encode_then(LOGISTIC, [" padded  name"])),
        ("pyarrow", "int", ["int8", "float32"], XGBOOST),
    ],
)
def test_predictions_equal_scikit_learn(get_given_run, library, label, columns, model):
    frame, X = make_frame(library, label, columns)
    splitaudit.check(frame, label="y", model=model, cv=FOLDS)
    splits = FOLDS.split(NOISE)
    assert_equal_predictions(get_given_run(), model, X, LABELS[label], splits)


@settings(max_examples=20, phases=[Phase.generate])
@given(
    library=st.sampled_from(list(LIBRARIES)),
    label=st.sampled_from([name for name in LABELS if name not in ("number", "nullable")]),
    columns=st.lists(st.sampled_from(list(COLUMNS)), min_size=4, unique=True),
    splitter=st.sampled_from([FOLDS, ShuffleSplit(2, test_size=0.4, random_state=0)]),
)
def test_the_model_receives_the_frame_unchanged(get_given_run, library, label, columns, splitter):
    frame, X = make_frame(library, label, columns)
    splitaudit.check(frame, label="y", model=Fingerprint(), cv=splitter)
    splits = splitter.split(NOISE)
    assert_equal_predictions(get_given_run(), Fingerprint(), X, LABELS[label], splits)


WIDE = scipy.sparse.random(ROW_COUNT, 10**6, density=2e-5, format="csr", rng=0)
IMAGES = RNG.normal(size=(ROW_COUNT, 2, 2))
FLATTEN = FunctionTransformer(lambda images: images[:, 0] * images[:, 1])


@pytest.mark.parametrize(
    ("X", "model"),
    [
        (np.column_stack([np.ones(ROW_COUNT), SIGNAL]).astype(np.float32), BY_POSITION),
        (WIDE, SGDClassifier(max_iter=2, tol=None, random_state=0)),
        (IMAGES, make_pipeline(FLATTEN, LOGISTIC)),
        (COLUMNS["free text"], make_pipeline(TfidfVectorizer(), LOGISTIC)),
    ],
    ids=["dense", "sparse", "images", "texts"],
)
def test_arrays_reach_the_model_unchanged(get_given_run, X, model):
    splitaudit.check(X, label=BINARY, model=model, cv=FOLDS)
    assert_equal_predictions(get_given_run(), model, X, BINARY, FOLDS.split(NOISE))


def test_groups_and_weights_reach_a_nested_search(get_given_run):
    X, weights = np.column_stack([SIGNAL, NOISE]), RNG.uniform(0.1, 3, ROW_COUNT)
    grid = {"C": np.logspace(-1, 1, 4)}
    model = GridSearchCV(LOGISTIC, grid, cv=GroupKFold(2), scoring="neg_log_loss")
    arguments = {"identity": GROUPS, "sample_weight": weights, "cv": GroupKFold(2)}
    splitaudit.check(X, label=BINARY, model=model, **arguments)
    run, splits = get_given_run(), list(GroupKFold(2).split(X, groups=GROUPS))
    assert_equal_predictions(run, model, X, BINARY, splits, groups=GROUPS, sample_weight=weights)
    best_scores = [
        clone(model).fit(X[t], BINARY[t], groups=GROUPS[t], sample_weight=weights[t]).best_score_
        for t, _ in splits
    ]
    [predictions] = run.model_predictions.values()
    assert predictions.mean_search_score == pytest.approx(np.mean(best_scores))


def test_repeated_training_indices_are_fitted_as_given(get_given_run):
    X = np.column_stack([SIGNAL, NOISE])
    train = RNG.integers(ROW_COUNT, size=ROW_COUNT)
    splits = [(train, np.setdiff1d(np.arange(ROW_COUNT), train))]
    splitaudit.check(X, label=LATENT, model=Ridge(), cv=splits)
    assert_equal_predictions(get_given_run(), Ridge(), X, LATENT, splits)


def rebuild_model(project):
    """Return the given run's saved predictions, and those of a refit from the project's files."""
    saved = project.read_table("model", "given")
    shutil.rmtree(project / "results")
    return saved, project.build("model", "given").read_table("model", "given")


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_saved_project_gives_the_model_the_same_frame(project, library):
    frame, _ = make_frame(library, "digits", COLUMNS)
    cv = ShuffleSplit(2, test_size=0.4, random_state=0)
    splitaudit.check(frame, label="y", model=Fingerprint(), cv=cv, out=project.path)
    pd.testing.assert_frame_equal(*rebuild_model(project), check_exact=True)


def test_a_saved_project_keeps_a_sparse_matrix_and_a_scorer(project):
    model, scorer = SGDClassifier(max_iter=2, tol=None), make_scorer(fbeta_score, beta=2)
    splitaudit.check(WIDE, label=BINARY, model=model, metric=scorer, cv=FOLDS, out=project.path)
    scores = project.read_table("scores", "given")
    pd.testing.assert_frame_equal(*rebuild_model(project), check_exact=True)
    pd.testing.assert_frame_equal(
        project.build("score", "given").read_table("scores", "given"), scores
    )


def test_predict_gives_new_rows_the_types_of_the_saved_frame(project):
    frame, X = make_frame("pandas", "number", ["date", "duration", "digits", "bool", "int8"])
    model = make_pipeline(FunctionTransformer(convert_times), encode_then(Ridge(), ["digits"]))
    splitaudit.check(frame, label="y", model=model, cv=FOLDS, out=project.path)
    X.to_parquet("new.parquet")
    predict_rows("given", Path("new.parquet"), Path("predicted.csv"), None)
    expected = model.fit(X, LATENT).predict(X)
    np.testing.assert_allclose(pd.read_csv("predicted.csv").predicted, expected)


@pytest.mark.parametrize(("width", "suffix"), [(5, "csv"), (400, "npz")])
def test_predict_gives_new_rows_to_a_sparse_model(project, width, suffix):
    X = scipy.sparse.random(ROW_COUNT, width, density=0.6, format="csr", rng=0)
    splitaudit.check(X, label=LATENT, model=Ridge(), cv=FOLDS, out=project.path)
    new = X[[7, 3]] * 1.001
    scipy.sparse.save_npz("new.npz", new)
    pd.DataFrame(new.toarray()).add_prefix("x").to_csv("new.csv", index=False)
    predict_rows("given", Path(f"new.{suffix}"), Path("predicted.csv"), None)
    predicted = pd.read_csv("predicted.csv")
    np.testing.assert_allclose(predicted.predicted, Ridge().fit(X, LATENT).predict(new))
    assert list(predicted.neighbor) == [7, 3]
    scipy.sparse.save_npz("narrow.npz", new[:, 1:])
    Path("damaged.npz").write_text("x0")
    Path("narrow.csv").write_text("x0,x1\n1,2\n")
    causes = {"narrow.npz": "differ in width", "damaged.npz": "no sparse", "narrow.csv": "`x0` to"}
    for name, cause in causes.items():
        with pytest.raises(splitaudit.DataError, match=cause):
            predict_rows("given", Path(name), Path("predicted.csv"), None)


def test_a_sparse_validation_matrix_is_summarized_in_the_training_columns():
    X = scipy.sparse.random(ROW_COUNT, 400, density=0.3, format="csr", rng=0)
    audit = splitaudit.check(X, label=LATENT, validation=(X[:20], LATENT[:20]), model=Ridge())
    twins = audit.findings.query("run == 'given' and check == 'twins'")
    assert list(twins["count"]) == [20]
