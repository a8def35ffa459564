"""The effects that are measured by refitting a model, and the rule that makes one an alarm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier

import splitaudit
from splitaudit.audit import reviewing
from splitaudit.audit.cross_validation import PairedPredictions
from splitaudit.audit.remedies import Remedy
from splitaudit.checks.base import Check, Finding
from splitaudit.models.evaluation import FoldPredictions, Predictions
from tests.checking import make_independent_table


class TrainingSizeRegressor(RegressorMixin, BaseEstimator):
    """Its error is its number of training rows, so an effect at equal training size is zero."""

    def fit(self, X, y):
        self.row_count_ = len(X)
        return self

    def predict(self, X):
        return np.full(len(X), float(self.row_count_))


@pytest.mark.parametrize("cause", ["identity", "time"])
@pytest.mark.parametrize("is_hold_out", [False, True])
def test_the_control_has_as_many_training_rows_as_the_corrected_folds(cause, is_hold_out):
    rng = np.random.default_rng(0)
    column = rng.permutation(200) // (5 if cause == "identity" else 1)
    frame = pd.DataFrame({"x": rng.normal(size=200), "y": rng.random(200), "column": column})
    audit = splitaudit.check(
        frame,
        label="y",
        model=TrainingSizeRegressor(),
        metric="mae",
        cv=[(np.arange(150), np.arange(150, 200))] if is_hold_out else None,
        **{cause: "column"},
    )
    effects = audit.effects.set_index(["run", "cause", "model"]).effect
    effect = effects["given" if is_hold_out else "random", cause, "TrainingSizeRegressor"]
    assert effect == pytest.approx(0, abs=1e-9)


@dataclass(frozen=True)
class FlipPredictions(Remedy):
    """With the leak every prediction is right. Without it, `count` of them are wrong."""

    count: int
    kind = "flip"

    def ablate(self, cv):
        labels = cv.target.values
        rows, folds = np.arange(len(labels)), np.zeros(len(labels), dtype=int)
        flipped = np.where(rows < self.count, 1 - labels, labels)
        pair = (Predictions(folds, rows, FoldPredictions(values)) for values in (labels, flipped))
        return PairedPredictions(*pair, cv.clusters)

    def advise(self, interface):
        return Markup("flip them")


@pytest.mark.parametrize(
    ("row_count", "wrong_count", "is_alarm"),
    [
        # The effect on ROC AUC is wrong_count / row_count, and its z is about sqrt(wrong_count).
        (400, 14, True),
        (400, 10, False),
        (40, 2, False),
        (40, 4, True),
    ],
)
def test_an_alarm_needs_an_effect_of_003_that_is_beyond_chance(
    monkeypatch, row_count, wrong_count, is_alarm
):
    finding = Finding("suspect", Markup("Planted."), remedy=FlipPredictions(wrong_count))
    checks = [*reviewing.CHECKS, Check("planted", "a planted leak", lambda _: finding)]
    monkeypatch.setattr(reviewing, "CHECKS", checks)
    frame = make_independent_table(row_count).assign(y=np.arange(row_count) % 2)
    audit = splitaudit.check(frame, label="y", model="GaussianNB", metric="accuracy")
    effects = audit.effects.query("run == 'random' and cause == 'planted'").effect
    assert effects.tolist() == pytest.approx([wrong_count / row_count] * len(effects))
    assert [alarm["check"] for alarm in audit.alarms] == ["planted"] * is_alarm


def test_the_interval_of_the_inflation_is_taken_over_groups(project):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(20), 30)
    values = rng.normal(size=(20, 3))[group] + 0.02 * rng.normal(size=(600, 3))
    frame = pd.DataFrame(values).add_prefix("x").assign(group=group, y=group % 2)
    arguments = {"identity": "group", "metric": "accuracy", "model": KNeighborsClassifier(1)}
    inflation = splitaudit.check(frame, label="y", out=".", **arguments).answer["inflation"]
    reported, honest = (
        project.read_table("model", run).set_index("row").predicted.astype(int).sort_index()
        == frame.y
        for run in ("random", "identity")
    )
    changes = reported.astype(float) - honest
    width_over_groups = 2 * stats.t.ppf(0.975, 19) * changes.groupby(group).mean().sem()
    assert inflation["value"] == pytest.approx(changes.mean())
    # An interval over rows is under a third as wide, even with the allowance for refitting.
    assert width_over_groups > 3 * 2 * 1.96 * changes.sem()
    assert width_over_groups <= inflation["high"] - inflation["low"] <= 2.5 * width_over_groups
