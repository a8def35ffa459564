"""Features and labels that hold the answer raise one alarm, and their look-alikes raise none."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import splitaudit
from splitaudit.core.features import Features, SampleMetadata
from splitaudit.core.target import Target
from splitaudit.detection.label_horizon import estimate_label_horizon
from splitaudit.detection.label_rules import LabelRule, find_label_rule
from splitaudit.detection.traces import find_oversampling
from splitaudit.detection.traces.imputation import find_class_imputations
from splitaudit.detection.traces.rolling import find_rolling_statistics


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_features(**columns):
    values, count = np.column_stack(list(columns.values())).astype(float), len(columns)
    return Features(tuple(columns), values, np.zeros(count, bool), np.ones(count))


def list_alarms(audit):
    return [(alarm["check"], alarm["columns"]) for alarm in audit.alarms]


def impute_by_class(rng, y, statistic):
    column = pd.Series(rng.normal(50 + 3 * y, 10).round(1)).mask(rng.random(len(y)) < 0.5)
    return column.fillna(column.groupby(y).transform(statistic))


def test_imputation_by_class_is_undone_in_the_users_frame(rng):
    y = rng.integers(0, 2, 400)
    frame = pd.DataFrame(
        {"a": impute_by_class(rng, y, "mean"), "b": impute_by_class(rng, y, "median")}
    )
    model = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
    audit = splitaudit.check(frame.assign(y=y), label="y", model=model)
    assert list_alarms(audit) == [("target_encoded", ["a", "b"])]
    assert audit.answer["reported"]["value"] > 0.85
    # With half of each column observed, the best possible ROC AUC is about 0.58.
    assert audit.answer["honest"]["value"] < 0.65


def test_popular_values_and_imputation_without_the_label_are_not_imputation_by_class(rng):
    y = rng.integers(0, 2, 2000)
    column = pd.Series(rng.normal(50 + 3 * y, 10).round(1)).mask(rng.random(2000) < 0.3)
    features = make_features(
        mean=column.fillna(column.mean()),
        median=column.fillna(column.median()),
        rating=rng.normal(4 + 2 * y, 1.2).round(),
        heaped=np.where(rng.random(2000) < 0.6, rng.normal(40 + 10 * y, 9).round(-1), column),
        zero_inflated=np.where(rng.random(2000) < 0.7 - 0.6 * y, 0, rng.gamma(2, size=2000)),
    )
    assert find_class_imputations(features, y) == []


def test_flags_that_define_the_label_are_removed(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 2)).round(2), columns=["a", "b"])
    flags = pd.DataFrame(rng.random((400, 3)) < 0.15, columns=["jam", "leak", "wear"])
    frame = frame.join(flags.replace({True: "yes", False: "no"})).assign(y=flags.any(axis=1))
    audit = splitaudit.check(frame, label="y")
    assert list_alarms(audit) == [("label_proxy", ["jam", "leak", "wear"])]
    assert audit.answer["honest"]["value"] == pytest.approx(0.5, abs=0.1)


RULES = {
    "greater": (lambda x: x[0] > x[1], LabelRule("comparison", (0, 1))),
    "win, draw or loss": (lambda x: 1 + np.sign(x[2] - x[3]), LabelRule("comparison", (2, 3))),
    "all flags": (lambda x: x[4] * x[5], LabelRule("flags", (4, 5))),
    "a flag or another's absence": (lambda x: x[4] >= x[6], LabelRule("flags", (4, 6))),
    "noisy comparison": (lambda x: x[0] + 0.3 * x[7] > x[1], None),
    "one column against zero": (lambda x: x[2] * 100 * x[4] > x[3], None),
    "most flags": (lambda x: x[4:7].sum(axis=0) > 1, None),
}


@pytest.mark.parametrize("name", RULES)
def test_only_an_exact_rule_is_found(rng, name):
    columns = np.vstack(
        [
            rng.normal(size=(2, 600)),
            rng.poisson(1.5, (2, 600)),
            rng.integers(0, 2, (3, 600)),
            rng.normal(size=600),
        ]
    )
    define_label, expected = RULES[name]
    classes = define_label(columns).astype(int)
    assert find_label_rule(columns, np.zeros(8, bool), classes) == expected


def test_a_rolling_mean_is_removed_and_the_lags_stay(rng):
    dates = pd.date_range("2024-01-01", periods=200)
    frame = pd.DataFrame({"date": dates.repeat(2), "store": ["north", "south"] * 200})
    frame["y"] = rng.normal(50, 10, 400).round(2)
    labels = frame.groupby("store").y
    frame["lag1"], frame["lag2"] = labels.shift(1), labels.shift(2)
    frame["mean3"] = labels.transform(lambda y: y.rolling(3).mean()).round(2)
    frame["earlier_mean3"] = frame.groupby("store").mean3.shift(1)
    audit = splitaudit.check(frame.dropna().sample(frac=1, random_state=0), label="y")
    assert list_alarms(audit) == [("target_encoded", ["mean3"])]
    assert audit.answer["honest"]["value"] < 0.1 < audit.answer["reported"]["value"]


WINDOWS = {
    "rolling_mean": lambda y: y.rolling(4, center=True).mean(),
    "rolling_sum": lambda y: y.rolling(10).sum(),
    "rolling_median": lambda y: y.rolling(5).median(),
    "rolling_maximum": lambda y: y.rolling(7).max(),
    "rolling_minimum": lambda y: y[::-1].rolling(3).min()[::-1],
    "rolling_standard_deviation": lambda y: y.rolling(4).std(),
    "exponential_mean": lambda y: y.ewm(span=6, adjust=False).mean(),
}


@pytest.mark.parametrize("kind", WINDOWS)
def test_a_window_is_reported_only_if_it_holds_the_rows_own_label(rng, kind):
    y = pd.Series(rng.gamma(5, size=700).round(2))
    column = WINDOWS[kind](y).round(3)
    shift = {"rolling_mean": 2, "rolling_minimum": 3}.get(kind, 1)
    features = make_features(leaking=column, lagged=column.shift(shift), lag=y.shift())
    [encoding] = find_rolling_statistics(features, y.to_numpy(), np.arange(700))
    assert (encoding.column, encoding.kind) == ("leaking", kind)


def test_an_expanding_mean_within_groups_is_reported(rng):
    y, player = pd.Series(rng.normal(size=900).round(2)), rng.integers(0, 30, 900)
    form = y.groupby(player).transform(lambda scores: scores.expanding().mean()).round(3)
    features = make_features(player=player, form=form, earlier=form.groupby(player).shift())
    encodings = find_rolling_statistics(features, y.to_numpy(), np.arange(900))
    assert [encoding.column for encoding in encodings] == ["form"]


def test_a_subjects_first_value_is_no_rolling_minimum(rng):
    weights = (rng.normal(25, 3, (60, 1)) + np.arange(12) * rng.normal(7, 1, (60, 1))).round(2)
    features = make_features(baseline=weights[:, 0].repeat(12))
    assert find_rolling_statistics(features, weights.ravel(), np.arange(720)) == []


def enlarge_classes(rng, values, classes, fraction_count):
    """Raise each class to 150 rows, with `fraction_count` random fractions for each new row."""
    parts, labels = [values], [classes]
    for code in np.unique(classes):
        members = values[classes == code]
        neighbors = np.linalg.norm(members[:, None] - members, axis=2).argsort(axis=1)
        starts = rng.integers(0, len(members), 150 - len(members))
        offsets = members[neighbors[starts, rng.integers(1, 6, len(starts))]] - members[starts]
        parts.append(members[starts] + rng.random((len(starts), fraction_count)) * offsets)
        labels.append(np.full(len(starts), code))
    return np.vstack(parts).round(5), np.concatenate(labels)


@pytest.mark.parametrize("fraction_count", [1, 8])
def test_with_every_class_enlarged_the_original_rows_are_scored(rng, fraction_count):
    classes = np.repeat([0, 1, 2], [70, 40, 30])
    originals = rng.normal(50, 10, (140, 8)).round()
    values, y = enlarge_classes(rng, originals, classes, fraction_count)
    frame = pd.DataFrame(values).add_prefix("m").assign(y=np.array(list("ABC"))[y])
    audit = splitaudit.check(frame.sample(frac=1, random_state=0), label="y")
    assert [check for check, _ in list_alarms(audit)] == ["oversampled"]
    assert "310 rows of" in str(audit)
    assert audit.answer["honest"]["value"] < 0.6 < 0.8 < audit.answer["reported"]["value"]


@pytest.mark.parametrize("reading_count", [1, 7])
@pytest.mark.parametrize("column_count", [2, 4, 8])
def test_rows_from_a_finer_instrument_or_of_averages_are_not_synthetic(
    rng, column_count, reading_count
):
    coarse = rng.normal(50, 10, (200, column_count)).round()
    fine = rng.normal(50, 10, (reading_count, 400, column_count)).mean(axis=0).round(5)
    columns = {f"m{index}": column for index, column in enumerate(np.vstack([coarse, fine]).T)}
    assert find_oversampling(make_features(**columns), np.arange(600) % 2) is None


def make_price_table(rng, row_count, horizon):
    price = pd.Series(rng.normal(size=row_count + 60 + horizon).cumsum())
    changes = {f"change{size}": price.diff(size) for size in (10, 30, 60)}
    frame = pd.DataFrame(changes).assign(y=price.shift(-horizon) - price).dropna().round(3)
    return frame.assign(day=pd.date_range("2020-01-01", periods=row_count)).reset_index(drop=True)


def test_overlapping_labels_are_scored_on_the_users_folds_with_a_gap(rng):
    frame, model = make_price_table(rng, 400, 20), KNeighborsRegressor(1)
    frame["level"] = np.arange(400.0) + rng.normal(size=400)
    x, arguments = frame[["level"]], {"features": ["level"], "model": model, "metric": "mae"}
    folds, gap_folds = (TimeSeriesSplit(12, test_size=8, gap=gap) for gap in (0, 20))
    audit = splitaudit.check(frame, label="y", time="day", cv=folds, **arguments)
    assert [(a["check"], a["config"]) for a in audit.alarms] == [("label_overlap", 'gap: "20d"')]
    errors = [
        model.fit(x.iloc[train], frame.y[train]).predict(x.iloc[test]) - frame.y[test]
        for train, test in gap_folds.split(x)
    ]
    assert audit.answer["honest"]["value"] == pytest.approx(np.abs(errors).mean())
    assert not splitaudit.check(frame, label="y", time="day", cv=gap_folds, **arguments).alarms


def estimate_horizon(frame, classes=()):
    features, rows = make_features(**frame.drop(columns="y")), np.arange(len(frame))
    target = Target(frame.y.to_numpy(float), classes)
    return estimate_label_horizon(features, target, SampleMetadata(rows, rows, time=2.0 * rows))


def test_the_horizon_of_a_class_label_is_estimated(rng):
    frame = make_price_table(rng, 3000, 30).drop(columns="day")
    horizon = estimate_horizon(frame.assign(y=frame.y > 0), ("falls", "rises"))
    assert horizon.step_count == pytest.approx(30, rel=0.3)
    assert horizon.duration == 2 * horizon.step_count


@pytest.mark.parametrize("persistence", [0.6, 0.9, 0.97])
def test_a_persistent_label_with_lag_features_has_no_horizon(rng, persistence):
    y = pd.Series(rng.normal(size=3000)).ewm(alpha=1 - persistence).mean()
    frame = pd.DataFrame({"lag": y.shift(), "mean": y.shift().rolling(7).mean(), "y": y})
    assert estimate_horizon(frame.dropna()) is None
    is_high = 1.0 * (y > 0)
    frame = pd.DataFrame({"mean": is_high.shift().rolling(7).mean(), "y": is_high})
    assert estimate_horizon(frame.dropna(), ("low", "high")) is None
