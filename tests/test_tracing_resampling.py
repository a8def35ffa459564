"""`trace` names and corrects resampling before the split."""

import pytest

from tests.tracing_scripts import SPLIT, Script, list_checks, list_script_cases

pytestmark = pytest.mark.usefixtures("skip_table_checks")

OVERSAMPLING_SCRIPTS = {
    "smote": "X, y = SMOTE(random_state=0).fit_resample(X, y)  # leak",
    "copies, then a scaler": """X, y = RandomOverSampler(random_state=0).fit_resample(X, y)  # leak
X[["b"]] = StandardScaler().fit_transform(X[["b"]])""",
    "scaled by hand, then shuffled": """from sklearn.utils import shuffle
X, y = SMOTE(random_state=0).fit_resample(X, y)  # leak
X, y = shuffle(scale(X), y, random_state=0)""",
    "two resamplers": """from imblearn import pipeline, under_sampling
steps = RandomOverSampler(random_state=0), under_sampling.RandomUnderSampler(random_state=0)
X, y = pipeline.make_pipeline(*steps).fit_resample(X, y)  # leak""",
    "by class": """balanced = df.groupby("y").sample(300, replace=True, random_state=0)  # leak
X, y = balanced.drop(columns="y"), balanced.y""",
    "pandas": """extra = df[df.y == 1].sample(150, replace=True, random_state=0)  # leak
balanced = pd.concat([df[df.y == 0], extra], ignore_index=True)
X, y = balanced.drop(columns="y"), balanced.y""",
}


@pytest.mark.parametrize("name", list_script_cases(OVERSAMPLING_SCRIPTS))
@pytest.mark.parametrize(
    "scoring",
    [
        f"{SPLIT}\nf1_score(y_test, KNeighborsClassifier(1).fit(X_train, y_train).predict(X_test))",
        "cross_val_score(KNeighborsClassifier(1), X, y, scoring='f1', cv=3)",
    ],
)
def test_oversampling_before_the_split_is_corrected_on_real_rows(tmp_path, name, scoring):
    # The label is noise with a quarter positives, so the F1 of any model is about 0.25.
    source = f"df['y'] = y = rng.permutation(y)\n{OVERSAMPLING_SCRIPTS[name]}\n{scoring}"
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("oversampled", script.find_line())]
    honest = audit.answer["honest"]
    assert audit.answer["reported"]["value"] > 0.7 and honest["low"] < 0.25 < honest["high"]


@pytest.mark.imblearn
def test_rows_removed_before_the_split_are_scored_again(tmp_path):
    source = f"""
from imblearn.under_sampling import EditedNearestNeighbours
X, y = EditedNearestNeighbours(sampling_strategy="all").fit_resample(X, y)  # leak
{SPLIT}
KNeighborsClassifier(1).fit(X_train, y_train).score(X_test, y_test)"""
    script = Script(tmp_path, source)
    audit = script.trace()
    assert list_checks(audit.alarms) == [("fit_scope", script.find_line())]


@pytest.mark.imblearn
@pytest.mark.parametrize(
    ("encoding", "truth"),
    [("y = LabelEncoder().fit_transform(y)", "y_test"), ("", "y_test == 'b'")],
)
def test_labels_that_are_recoded_after_resampling_are_followed(tmp_path, encoding, truth):
    source = f"""
from imblearn.combine import SMOTETomek
X, y = SMOTETomek(random_state=0).fit_resample(X, rng.permutation(y.map({{0: "a", 1: "b"}})))
{encoding}
{SPLIT}
roc_auc_score({truth}, KNeighborsClassifier(1).fit(X_train, y_train).predict_proba(X_test)[:, 1])"""
    answer = Script(tmp_path, source).trace().answer
    assert answer["honest"]["low"] < 0.5 < answer["honest"]["high"] < answer["reported"]["value"]
