"""`trace` names and corrects preprocessing that was fitted on the scored rows."""

import pytest

from tests.tracing_scripts import SCORE, SPLIT, Script, list_checks, score_inside

pytestmark = pytest.mark.usefixtures("skip_table_checks")

SELECTED = score_inside("SelectKBest(k=10)", rows="noise, coin")
# Each has a script, and an expression for its correct score.
SELECTION_SCRIPTS = {
    "transform": ("X = SelectKBest(k=10).fit_transform(noise, coin)  # leak", SELECTED),
    "support": (
        """selector = SelectKBest(k=10).fit(noise, coin)  # leak
X = noise[:, selector.get_support()]""",
        SELECTED,
    ),
    "correlation": (
        """table = pd.DataFrame(noise).add_prefix("g").assign(y=coin)
correlations = table.corr()["y"].abs().drop("y")  # leak
X, coin = table[[c for c in table if c in correlations.nlargest(10)]], table.y""",
        SELECTED,
    ),
    "ranked after scaling": (
        """selector = SelectKBest(k=10).fit(MinMaxScaler().fit_transform(noise), coin)  # leak
X = noise[:, selector.get_support()]""",
        SELECTED,
    ),
    "NumPy": (
        """scores = [abs(np.corrcoef(column, coin)[0, 1]) for column in noise.T]  # leak
X = noise[:, np.argsort(scores)[-10:]]""",
        SELECTED,
    ),
    "t-test, then scaled by hand": (
        """from scipy.stats import ttest_ind
table = pd.DataFrame(noise).add_prefix("g")
pvalues = ttest_ind(table[coin == 0], table[coin == 1]).pvalue  # leak
X = table.iloc[:, np.argsort(pvalues)[:10]]
X = (X - X.mean()) / X.std()""",
        score_inside("SelectKBest(k=10), StandardScaler()", rows="noise, coin"),
    ),
    "lasso": (
        """from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso
X = noise[:, Lasso(0.08).fit(noise, coin).coef_ != 0]  # leak""",
        score_inside("SelectFromModel(Lasso(0.08))", rows="noise, coin"),
    ),
    "after a scaler": (
        """scaled = pd.DataFrame(StandardScaler().fit_transform(noise))
X = SelectKBest(k=10).fit_transform(scaled, coin)  # leak""",
        score_inside("StandardScaler(), SelectKBest(k=10)", rows="noise, coin"),
    ),
}


@pytest.mark.parametrize("name", SELECTION_SCRIPTS)
def test_feature_selection_on_all_rows_is_corrected_exactly(tmp_path, name):
    source, expected = SELECTION_SCRIPTS[name]
    script = Script(tmp_path, f"{source}\ny = coin\n{SPLIT}\n{SCORE}")
    audit = script.trace()
    assert list_checks(audit.alarms) == [("fit_scope", script.find_line())]
    assert audit.answer["honest"]["value"] == pytest.approx(script.evaluate(expected))
    effects = sum(finding["effect"] for finding in audit.alarms + audit.notes)
    assert effects == pytest.approx(audit.answer["inflation"]["value"]) and effects > 0


def test_ranking_that_needs_its_scaler_is_replayed_with_it(tmp_path):
    source = f"""
from sklearn.feature_selection import chi2
selector = SelectKBest(chi2, k=10).fit(MinMaxScaler().fit_transform(noise), coin)
X, y = StandardScaler().fit_transform(noise[:, selector.get_support()]), coin
{SPLIT}
{SCORE}"""
    script = Script(tmp_path, source)
    steps = "MinMaxScaler(), SelectKBest(chi2, k=10), StandardScaler()"
    expected = script.evaluate(score_inside(steps, rows="noise, coin"))
    assert script.trace().answer["honest"]["value"] == expected


# Each has the steps of a script, and the equivalent steps of a Pipeline.
NOTE_SCRIPTS = {
    "columns in place": (
        'X[["a", "c"]] = StandardScaler().fit_transform(X[["a", "c"]])  # leak',
        "ColumnTransformer([('s', StandardScaler(), [0, 2])], remainder='passthrough')",
    ),
    "pandas in between": (
        """X = pd.DataFrame(MinMaxScaler().fit_transform(X), columns=X.columns)  # leak
X = X.drop(columns="d")""",
        "MinMaxScaler(), FunctionTransformer(lambda values: values[:, :3])",
    ),
    "components": ("X = PCA(2).fit_transform(X.values)  # leak", "PCA(2)"),
}


@pytest.mark.parametrize("name", NOTE_SCRIPTS)
def test_unsupervised_step_on_all_rows_is_a_measured_note(tmp_path, name):
    source, steps = NOTE_SCRIPTS[name]
    script = Script(tmp_path, f"{source}\n{SPLIT}\n{SCORE}")
    audit = script.trace()
    assert audit.alarms == [] and list_checks(audit.notes) == [("fit_scope", script.find_line())]
    expected = script.evaluate(score_inside(steps, rows="df[list('abcd')], y"))
    assert audit.answer["honest"]["value"] == pytest.approx(expected)


def test_scaler_refitted_on_the_test_rows_is_corrected(tmp_path):
    source = f"""
{SPLIT}
scaler = MinMaxScaler()
X_train = scaler.fit_transform(X_train)
X_test = scaler.fit_transform(X_test)  # leak
{SCORE}"""
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.notes) == [("fit_scope", script.find_line())]
    assert audit.answer["honest"]["value"] == script.evaluate(score_inside("MinMaxScaler()"))


def test_step_fitted_on_concatenated_sides_is_found(tmp_path):
    source = f"""
X_train, X_test, y_train, y_test = noise[:70], noise[70:], coin[:70], coin[70:]
LogisticRegression().fit(X_train, y_train).predict(X_test)
selector = SelectKBest(k=5).fit(np.vstack([X_train, X_test]), coin)  # leak
X_train, X_test = selector.transform(X_train), selector.transform(X_test)
{SCORE}"""
    script = Script(tmp_path, source)
    assert list_checks(script.trace().alarms) == [("fit_scope", script.find_line())]


def test_text_and_categories_are_replayed(tmp_path):
    source = f"""
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
df["text"] = [f"word{{i % 7}} rare{{i}} class{{label}}" for i, label in enumerate(y)]
df["kind"] = [f"kind{{i}}" for i in rng.integers(60, size=200)]
words = TfidfVectorizer().fit_transform(df.text)
X = hstack([words, OneHotEncoder().fit_transform(df[["kind"]])]).toarray()
{SPLIT}
{SCORE}"""
    audit = Script(tmp_path, source).trace()
    assert len(audit.notes) == 2 and audit.answer["honest"], audit.verdict


def test_missing_values_filled_by_class_are_unfilled(tmp_path):
    source = f"""
df.loc[::2, "b"] = np.nan
df.to_csv({str(tmp_path / "data.csv")!r}, index=False)
df = pd.read_csv({str(tmp_path / "data.csv")!r})
df["b"] = df.b.fillna(df.groupby("y").b.transform("mean"))  # leak
X = df[["b", "c"]]
{SPLIT}
model = RandomForestClassifier(10, random_state=0).fit(X_train, y_train)
roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])"""
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("target_encoded", script.find_line())]
    assert audit.answer["honest"]["low"] < 0.5 < audit.answer["reported"]["low"]


def test_group_means_of_all_rows_are_computed_again_on_the_training_rows(tmp_path):
    source = f"""
df["key"] = [f"key{{index}}" for index in rng.integers(60, size=200)]
df["rate"] = df.groupby("key").y.transform("mean").round(2)  # leak
X = df[["b", "rate"]]
{SPLIT}
roc_auc_score(y_test, LogisticRegression().fit(X_train, y_train).decision_function(X_test))
means = y_train.groupby(df.key).mean()
X = X.assign(rate=df.key.map(means).fillna(y_train.mean()))"""
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("target_encoded", script.find_line())]
    model = "LogisticRegression().fit(X.loc[y_train.index], y_train)"
    scores = f"{model}.decision_function(X.loc[y_test.index])"
    expected = script.evaluate(f"roc_auc_score(y_test, {scores})")
    assert audit.answer["honest"]["value"] == pytest.approx(expected)
    namespace = {}
    exec(f"{script.text}\n{audit.code}", namespace)
    scores = namespace["score_pipeline"](namespace["df"], namespace["y"])
    assert scores.mean() == pytest.approx(expected)


def test_copy_of_the_target_is_no_group_mean(tmp_path):
    source = f"""
df["name"], y = [f"name{{index}}" for index in [0, *range(199)]], df.a
{SPLIT}
LinearRegression().fit(X_train, y_train).score(X_test, y_test)"""
    assert Script(tmp_path, source).trace().alarms == []
