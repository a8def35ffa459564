"""`trace` follows each way of computing a score, and raises no alarm on a clean script."""

import pytest

from tests.tracing_scripts import SCORE, SPLIT, Script, list_script_cases

pytestmark = pytest.mark.usefixtures("skip_table_checks")

# Each script leaves its reported score in `value`, and has no leak.
CLEAN_SCRIPTS = {
    "score": f"{SPLIT}\n{SCORE}",
    "training score beside": f"""
{SPLIT}
model = RandomForestClassifier(5).fit(X_train, y_train)
model.score(X_train, y_train)
model.set_params(random_state=0).fit(X_train, y_train)
value = accuracy_score(model.predict(X_test), y_test)""",
    "steps on training rows": f"""
{SPLIT}
scaler = StandardScaler().fit(X_train)
X_train, y_train = SMOTE(random_state=0).fit_resample(scaler.transform(X_train), y_train)
model = LogisticRegression().fit(X_train, y_train)
value = roc_auc_score(y_test, model.predict_proba(scaler.transform(X_test))[:, 1])""",
    "unused steps": f"""
SelectKBest(k=2).fit_transform(X, y), SMOTE().fit_resample(X, y), PCA(2).fit_transform(X)
X_train, X_test, y_train, y_test = X.values[:150], X.values[150:], y[:150], y[150:]
{SCORE}""",
    "coarse rows": f"""
df[list("abcd")] = (X > 0).astype(int)
test = df.sample(50, random_state=0)
train = df.drop(test.index)
X_train, y_train = train.values[:, :4], train.values[:, 4]
X_test, y_test = test.values[:, :4], test.values[:, 4]
{SCORE}""",
    "coarse arrays in a new order": f"""
order, values = rng.permutation(200), (X.values[:, :3] > 0).astype(int)
X_train, X_test = values[order[50:]], values[order[:50]]
y_train, y_test = y[order[50:]], y[order[:50]]
{SCORE}""",
    "correlation on training rows": f"""
X, y = pd.DataFrame(noise).add_prefix("g"), pd.Series(coin, name="y")
{SPLIT}
columns = X_train.corrwith(y_train).abs().nlargest(10).index
X_train, X_test = X_train[columns], X_test[columns]
{SCORE}""",
    "group means of training rows": f"""
X["key"] = np.arange(200) % 20
{SPLIT}
means = y_train.groupby(X_train.key).mean()
X_train, X_test = (part.assign(rate=part.key.map(means)) for part in (X_train, X_test))
{SCORE}""",
    "dropped constants, lists and infinities": f"""
table = pd.DataFrame(noise[:, :40] + coin[:, None] / 3).add_prefix("g")
X, y = table.copy(), coin
table = table.assign(one=1, two=2, three=3, number=np.arange(100) // 2, ratio=np.inf)
table["words"] = [["a", "b"]] * 100
X["share"] = rng.random(100)
{SPLIT}
{SCORE}""",
    "rounded predictions": f"""
y = df.a + rng.normal(size=200)
{SPLIT}
value = r2_score(y_test, LinearRegression().fit(X_train, y_train).predict(X_test).round(1))""",
    "curve of text labels": f"""
y = y.map({{0: "well", 1: "ill"}})
{SPLIT}
scores = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 0]
precision_recall_curve(y_test, scores, pos_label="ill")
value = auc(*roc_curve(y_test, scores, pos_label="ill")[:2])""",
    "metric function of its own": f"""
def count_correct(expected, actual):
    return len([label for label, other in zip(expected, actual) if label == other])
{SPLIT}
value = count_correct(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)) / 50""",
    "scaled by hand": f"""
{SPLIT}
X_train, X_test = ((part - X_train.mean()).values / 2 for part in (X_train, X_test))
{SCORE}""",
    "zeros imputed on training rows": f"""
df.loc[::3, "b"] = 0
LogisticRegression().fit(df[["b"]], y)
X = df[["a", "b"]].replace(0, np.nan)
{SPLIT}
model = make_pipeline(SimpleImputer(), LogisticRegression())
value = model.fit(X_train, y_train).score(X_test, y_test)""",
    "threshold": f"""
{SPLIT}
probabilities = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)
value = f1_score(y_test, probabilities[:, 1] > 0.3)""",
    "report": f"""
{SPLIT}
predicted = LogisticRegression().fit(X_train, y_train).predict(X_test)
value = classification_report(y_test, predicted, output_dict=True)["accuracy"]""",
    "by hand": f"""
{SPLIT}
value = np.mean(LogisticRegression().fit(X_train, y_train).predict(X_test) == y_test)""",
    "decoded labels": f"""
y = y.map({{0: "no", 1: "yes"}})
{SPLIT}
encoder = LabelEncoder().fit(y)
model = LogisticRegression().fit(X_train, encoder.transform(y_train))
value = f1_score(y_test, encoder.inverse_transform(model.predict(X_test)), pos_label="yes")""",
    "logarithm": f"""
y = np.exp(df.a + rng.normal(size=200))
{SPLIT}
model = LinearRegression().fit(X_train, np.log1p(y_train))
value = mean_absolute_error(y_test, np.expm1(model.predict(X_test)))""",
    "cross_val_score": """
model = make_pipeline(StandardScaler(), SelectKBest(k=2), LogisticRegression())
value = cross_val_score(model, X, y, scoring="neg_log_loss").mean()""",
    "cross_validate": """
scores = cross_validate(LogisticRegression(), X, y, scoring=["f1", "roc_auc"], cv=3)
value = scores["test_roc_auc"].mean()""",
    "cross_val_predict": """
value = r2_score(df.a, cross_val_predict(LinearRegression(), X[["b"]], df.a))""",
    "time series": """
from sklearn.model_selection import TimeSeriesSplit
value = cross_val_score(LinearRegression(), X[["b"]], df.a, cv=TimeSeriesSplit(3)).mean()""",
    "loop over folds": """
scores = []
for train, test in KFold(4, shuffle=True, random_state=0).split(df):
    scaler = StandardScaler()
    model = LogisticRegression().fit(scaler.fit_transform(X.values[train]), y[train])
    scores.append(model.score(scaler.transform(X.values[test]), y[test]))
value = np.mean(scores)""",
    "out-of-fold array": """
predicted = np.zeros(200)
for train, test in KFold(4, shuffle=True, random_state=0).split(X):
    model = LogisticRegression().fit(X.iloc[train], y.iloc[train])
    predicted[test] = model.predict_proba(X.iloc[test])[:, 1]
value = roc_auc_score(y, predicted)""",
    "mean of seeds": f"""
scores = []
for seed in range(12):
    {SPLIT.replace("=0", "=seed")}
    scores.append(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
value = np.mean(scores)""",
    "search and test": f"""
{SPLIT}
search = GridSearchCV(KNeighborsClassifier(), {{"n_neighbors": range(1, 12)}}, cv=2)
value = search.fit(X_train, y_train).best_estimator_.score(X_test, y_test)""",
    "unpickled": f"""
import pickle
{SPLIT}
model = pickle.loads(pickle.dumps(LogisticRegression().fit(X_train, y_train)))
value = model.score(X_test, y_test)""",
}


@pytest.mark.parametrize("name", list_script_cases(CLEAN_SCRIPTS))
def test_clean_script_reports_its_own_score_without_findings(tmp_path, name):
    script = Script(tmp_path, CLEAN_SCRIPTS[name])
    audit = script.trace()
    assert audit.alarms == audit.notes == audit.not_followed == [] and not audit.fails("suspect")
    reported = audit.answer["reported"]
    assert reported["value"] == pytest.approx(script.evaluate("value"))
    assert reported["low"] < reported["value"] < reported["high"]
    assert audit.answer["honest"] == reported, audit.verdict
