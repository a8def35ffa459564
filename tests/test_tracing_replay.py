"""What `trace` records, and when it refits the script's model."""

from pathlib import Path

import pytest

from splitaudit.tracing.recording import snapshots
from tests.tracing_scripts import SCORE, SPLIT, Script, score_inside

pytestmark = pytest.mark.usefixtures("skip_table_checks")


def test_unreproducible_model_gets_no_corrected_score(tmp_path):
    source = f"""
X = SelectKBest(k=2).fit_transform(X, y)
{SPLIT}
model = LogisticRegression().fit(X_train, y_train)
model.coef_ *= -1
model.score(X_test, y_test)"""
    audit = Script(tmp_path, source).trace()
    assert audit.alarms[0]["check"] == "fit_scope" and audit.alarms[0]["effect"] is None
    assert audit.answer["honest"] is None and audit.code is None
    assert "did not reproduce the script's predictions" in audit.verdict


@pytest.mark.imblearn
def test_unseeded_model_and_split_are_reproduced(tmp_path):
    source = """
X_train, X_test, y_train, y_test = train_test_split(*SMOTE().fit_resample(X, y))
search = GridSearchCV(RandomForestClassifier(3), {"max_depth": [4, 8]}, cv=2).fit(X_train, y_train)
roc_auc_score(y_test, search.predict_proba(X_test)[:, 1])"""
    assert Script(tmp_path, source).trace().answer["honest"]


def test_only_the_main_evaluation_is_replayed_by_default(tmp_path):
    source = f"""
X = SelectKBest(k=2).fit_transform(X, y)
{SPLIT}
for model in (KNeighborsClassifier(1), LogisticRegression()):
    model.fit(X_train, y_train).score(X_test, y_test)"""
    script = Script(tmp_path, source)
    evaluations = script.trace().evaluations
    assert all(evaluation["alarms"] for evaluation in evaluations) and len(evaluations) == 2
    assert [bool(e["answer"]["honest"]) for e in evaluations] == [e["main"] for e in evaluations]
    assert all(e["answer"]["honest"] for e in script.trace(correct_all=True).evaluations)


COUNTING_MODEL = """
class CountingModel(KNeighborsClassifier):
    def fit(self, X, y):
        open({path!r}, "a").write("x")
        return super().fit(X, y)
"""


@pytest.mark.parametrize(
    ("step", "fit_count"),
    [
        ("", 1),
        ("X = SimpleImputer().fit_transform(SimpleImputer().fit_transform(X))", 2),
        ("X, y = SelectKBest(k=10).fit_transform(noise, coin), coin", 3),
    ],
)
def test_model_is_only_refitted_where_the_answer_needs_it(tmp_path, monkeypatch, step, fit_count):
    monkeypatch.undo()
    definition = COUNTING_MODEL.format(path=str(tmp_path / "fits"))
    scoring = "CountingModel().fit(X_train, y_train).score(X_test, y_test)"
    (evaluation,) = Script(tmp_path, f"{definition}{step}\n{SPLIT}\n{scoring}").trace().evaluations
    assert evaluation["answer"]["honest"] and not evaluation["table_error"]
    assert len((tmp_path / "fits").read_text()) == fit_count


@pytest.mark.parametrize("memory_bytes", [0, 2**20])
@pytest.mark.parametrize("data", ["pd.DataFrame(noise.copy())", "noise.copy()"])
def test_data_that_the_script_changes_later_is_replayed_as_it_was(
    tmp_path, monkeypatch, data, memory_bytes
):
    monkeypatch.setattr(snapshots, "MAX_MEMORY_BYTES", memory_bytes)
    source = f"""
data = {data}
X, y = SelectKBest(k=10).fit_transform(data, coin), coin
{SPLIT}
{SCORE}
data[:] = X[:] = X_train[:] = X_test[:] = 0"""
    script = Script(tmp_path, source)
    expected = script.evaluate(score_inside("SelectKBest(k=10)", rows="noise, coin"))
    assert script.trace().answer["honest"]["value"] == expected


def test_library_outside_site_packages_is_not_the_users_code(tmp_path, monkeypatch):
    (metadata := tmp_path / "overlay/selecting-1.0.dist-info").mkdir(parents=True)
    (metadata / "RECORD").write_text("selecting.py,,\n")
    for name in ("selecting", "own_selecting"):
        code = "def select(selector, X, y):\n    return selector.fit_transform(X, y)"
        (tmp_path / f"overlay/{name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path / "overlay")
    source = f"""
import own_selecting, selecting
X = selecting.select(SelectKBest(k=3), X, y)  # leak
X = own_selecting.select(SelectKBest(k=2), X, y)
{SPLIT}
{SCORE}"""
    script = Script(tmp_path, source)
    locations = {(Path(alarm["file"]).name, alarm["line"]) for alarm in script.trace().alarms}
    assert locations == {("analysis.py", script.find_line()), ("own_selecting.py", 2)}
