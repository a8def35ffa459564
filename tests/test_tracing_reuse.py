"""`trace` finds scored rows that also served for training, early stopping or selection."""

import pytest

from tests.tracing_scripts import SCORE, SPLIT, Script, list_checks

pytestmark = pytest.mark.usefixtures("skip_table_checks")

STOPPING_SCRIPTS = {
    "xgboost": """import xgboost
model = xgboost.XGBClassifier(early_stopping_rounds=2, max_depth=2)
model.fit(X_train, y_train, eval_set=[(X_test, y_test)], verbose=False)  # leak
model.score(X_test, y_test)""",
    "lightgbm": """import lightgbm
model, stop = lightgbm.LGBMClassifier(verbose=-1), [lightgbm.early_stopping(2)]
model.fit(X_train, y_train, eval_set=[(X_test, y_test)], callbacks=stop)  # leak
model.score(X_test, y_test)""",
    "xgboost.train": """import xgboost
train, test = xgboost.DMatrix(X_train, y_train), xgboost.DMatrix(X_test, y_test)
settings = {"objective": "binary:logistic"}
model = xgboost.train(settings, train, evals=[(test, "t")], early_stopping_rounds=2)  # leak
roc_auc_score(y_test, model.predict(test))""",
    "lightgbm.train": """import lightgbm
train, test = lightgbm.Dataset(X_train, y_train), lightgbm.Dataset(X_test, y_test)
settings, stop = {"objective": "binary", "verbose": -1}, [lightgbm.early_stopping(2)]
model = lightgbm.train(settings, train, valid_sets=[test], callbacks=stop)  # leak
accuracy_score(y_test, model.predict(X_test).round())""",
}


@pytest.mark.parametrize("name", STOPPING_SCRIPTS)
def test_early_stopping_on_the_scored_rows_is_corrected(tmp_path, name):
    script = Script(tmp_path, f"{SPLIT}\n{STOPPING_SCRIPTS[name]}")
    audit = script.trace()
    assert list_checks(audit.alarms) == [("fit_scope", script.find_line())]
    assert audit.answer["honest"], audit.verdict
    exec(audit.code, {})


def test_early_stopping_on_validation_rows_before_a_test_is_tuning(tmp_path):
    source = f"""
import xgboost
{SPLIT}
X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train, random_state=0)
model = xgboost.XGBClassifier(early_stopping_rounds=2, max_depth=2)
model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)], verbose=False)
print(model.score(X_stop, y_stop), model.score(X_test, y_test))"""
    audit = Script(tmp_path, source).trace()
    assert [(e["tuning"], e["main"]) for e in audit.evaluations] == [(True, False), (False, True)]
    assert not audit.fails("suspect")


def test_fit_on_all_rows_that_is_scored_on_the_test_set_is_the_main_evaluation(tmp_path):
    source = f"{SPLIT}\n{SCORE}\nKNeighborsClassifier(1).fit(X, y).score(X_test, y_test)  # leak"
    script = Script(tmp_path, source)
    assert list_checks(script.trace().alarms) == [("training_score", script.find_line())]


@pytest.mark.parametrize("rows", ["noise, coin", "noise[:40], coin[:40]"])
def test_training_score_alone_is_an_alarm(tmp_path, rows):
    audit = Script(tmp_path, f"KNeighborsClassifier(1).fit(noise, coin).score({rows})").trace()
    assert [alarm["check"] for alarm in audit.alarms] == ["training_score"]
    honest = audit.answer["honest"]
    assert audit.answer["reported"]["value"] == 1 and honest["low"] < 0.5 < honest["high"]


def test_model_scored_on_the_test_set_of_a_later_split_fails(tmp_path):
    source = f"""
{SPLIT}
model = LogisticRegression().fit(X_train, y_train)
model.score(X_test, y_test)
{SPLIT.replace("=0", "=1")}
model.score(X_test, y_test)"""
    audit = Script(tmp_path, source).trace()
    checks = [[alarm["check"] for alarm in e["alarms"]] for e in audit.evaluations]
    assert checks == [[], ["training_score"]] and audit.fails("leak")


SEED_LOOP = f"""
X, y, scores = noise[:, :3], coin, []
for seed in range(30):
    {SPLIT.replace("=0", "=seed")}
    scores.append(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))  # leak"""


def test_best_of_many_splits_is_corrected_to_their_mean(tmp_path):
    source = f"{SEED_LOOP}\nprint(max(scores))"
    script = Script(tmp_path, source)
    audit = script.trace()
    assert [evaluation["fit_count"] for evaluation in audit.evaluations] == [30]
    assert list_checks(audit.alarms) == [("selection", script.find_line())]
    best, mean = script.evaluate("max(scores), np.mean(scores)")
    assert audit.answer["reported"]["value"] == best
    assert audit.answer["honest"]["value"] == pytest.approx(mean)


@pytest.mark.parametrize(
    "source",
    [
        f"""X, y = noise, coin
{SPLIT}
for k in range(1, 30):
    KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test)  # leak""",
        f"""X, y, errors = noise, coin, []
{SPLIT}
for k in range(1, 30):
    predicted = KNeighborsClassifier(k).fit(X_train, y_train).predict(X_test)  # leak
    errors.append(np.mean(predicted != y_test))""",
        """grid = {"n_neighbors": range(1, 16)}
GridSearchCV(KNeighborsClassifier(), grid, cv=3).fit(noise, coin)  # leak""",
        """X, y, grid = noise, coin, {"n_neighbors": range(1, 16)}
search = GridSearchCV(KNeighborsClassifier(), grid, cv=3).fit(X, y)  # leak
cross_val_score(search.best_estimator_, X, y, cv=3)""",
    ],
)
def test_best_of_many_settings_is_an_alarm(tmp_path, source):
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("selection", script.find_line())]
    answer = audit.answer
    assert answer["selection"]["optimism"] > 0
    assert answer["honest"] == pytest.approx(answer["selection"]["corrected"])


def test_split_that_was_picked_for_another_model_is_an_alarm(tmp_path):
    source = f"""
{SEED_LOOP}
{SPLIT.replace("=0", "=np.argmax(scores)")}
KNeighborsClassifier().fit(X_train, y_train).score(X_test, y_test)"""
    script = Script(tmp_path, source)
    alarms = script.trace().evaluations[-1]["alarms"]
    assert list_checks(alarms) == [("selection", script.find_line())]
