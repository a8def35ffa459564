"""Each effect of the nearest row, against a brute-force reading of "Effects" in docs/audit.md.

The reference takes only the folds from a run, and shares no code with the method.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

RANDOM = {"split": "random", "folds": 5}
HOLD_OUT = {"split": "random"}
FEATURES = ["x0", "x1", "x2"]
DRAWS = 100


def make_table(values, labels, **columns):
    frame = pd.DataFrame(values.round(5), columns=FEATURES).assign(**columns)
    frame["y"] = np.array(["ill", "well"])[labels]
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def make_clustered_table(count=20, group_size=30, spread=0.02, drift=0):
    """Subjects with one location, one label and one time range each: all skill is leakage.

    With drift, each subject lies nearest to those just before and after it.
    """
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(count), group_size)
    values = rng.normal(size=(count, 3))[who] + spread * rng.normal(size=(len(who), 3))
    values += drift * who[:, None]
    return make_table(
        values, who % 2, who=[f"P{index:03}" for index in who], when=np.arange(len(who))
    )


def make_paired_table(count=300):
    """Close pairs that share a label, but neither of two sites nor a time: no skill is leakage.

    Withholding a site or the future takes away half of the partners, and so does the control.
    """
    rng = np.random.default_rng(0)
    pair = np.repeat(np.arange(count), 2)
    values = rng.normal(size=(count, 3))[pair] + 0.005 * rng.normal(size=(len(pair), 3))
    return make_table(
        values, pair % 2, who=rng.choice(["A", "B"], len(pair)), when=rng.permutation(len(pair))
    )


def iter_folds(project):
    for _, fold in project.read_table("split").groupby("fold"):
        yield tuple(np.sort(fold.row[fold.role == role]) for role in ("train", "validation"))


def read_effect(project, cause):
    effects = project.read_table("effects")
    if "model" in effects:
        effects = effects[(effects.model == "nearest") & (effects.metric == "accuracy")]
    (row,) = effects[effects.cause == cause].itertuples()
    return row


def compute_distances(values, train, valid, scale_on):
    """From each validation row to each training row, in standard deviations of `scale_on`."""
    scale = 1 if scale_on is None else values[scale_on].std(axis=0, ddof=1)
    return (((values[valid, None] - values[None, train]) / scale) ** 2).sum(axis=2)


def mark_correct(frame, train, valid, distance):
    labels = frame.y.to_numpy()
    return (labels[train[distance.argmin(axis=1)]] == labels[valid]).astype(float)


def score_with_withholding(project, frame, cause):
    """The scored rows, and whether each is correct with all rows, related ones withheld, and in
    each draw of the control."""
    fifth = frame.when.to_numpy() * 5 // len(frame)
    keys, related, scored = {
        "twins": (frame.groupby(FEATURES).ngroup().to_numpy(), np.equal, fifth >= 0),
        "identity": (pd.factorize(frame.who)[0], np.equal, fifth >= 0),
        "time": (fifth, np.less_equal, fifth > 0),
    }[cause.removeprefix("hidden_")]
    rng, actual = np.random.default_rng(1), []
    for train, valid in iter_folds(project):
        valid = valid[scored[valid]]
        distance = compute_distances(frame[FEATURES].to_numpy(), train, valid, scale_on=train)
        withheld = related(keys[valid, None], keys[None, train])
        masks = [False, withheld, *(rng.permutation(withheld, axis=1) for _ in range(DRAWS))]
        outcomes = [mark_correct(frame, train, valid, np.where(m, np.inf, distance)) for m in masks]
        actual.append([valid, *outcomes])
    rows, whole, denied, *controls = (np.concatenate(side) for side in zip(*actual, strict=True))
    return rows, whole, denied, np.array(controls)


def compute_expected_effect(denied, controls):
    """The expected effect, and how far a run's single draw of the control may lie from it.

    One draw minus the mean of DRAWS others has 1 + 1 / DRAWS times the variance of a draw. Allow
    four such standard deviations, and one row, since accuracy moves in whole rows.
    """
    effects = (controls - denied).mean(axis=1)
    return effects.mean(), 4 * effects.std(ddof=1) * (1 + 1 / DRAWS) ** 0.5 + 1 / len(denied)


def t_width(changes, clusters):
    totals = pd.Series(changes - changes.mean()).groupby(np.asarray(clusters)).sum()
    error = (len(totals) * totals.var(ddof=1)) ** 0.5 / len(changes)
    return 2 * stats.t.ppf(0.975, len(totals) - 1) * error


def assert_clustered(actual, changes, clusters):
    """The interval may be wider than the cluster t, but no interval over rows could pass.

    The lower limit allows a tenth for the control, which adds its own draw to each change.
    """
    over_clusters = t_width(changes, clusters)
    assert 0.9 * over_clusters > 2.5 * t_width(changes, np.arange(len(changes)))
    assert 0.9 * over_clusters <= actual.high - actual.low <= 3 * over_clusters
    assert actual.low < actual.effect < actual.high


@pytest.mark.parametrize(
    ("cause", "spread", "keys", "run"),
    [
        ("twins", 0, {}, RANDOM),
        ("identity", 0.02, {"identity": "who"}, RANDOM),
        ("identity", 0.02, {"identity": "who"}, HOLD_OUT),
        ("hidden_identity", 0.02, {}, RANDOM),
        ("time", 0.02, {"time": "when"}, RANDOM),
    ],
)
def test_a_leak_is_worth_the_control_minus_the_related_rows_withheld(
    project, cause, spread, keys, run
):
    frame = (
        make_clustered_table(10, 60, spread, drift=9)
        if cause == "time"
        else make_clustered_table(spread=spread)
    )
    shown = {"twins": [], "time": ["when"]}.get(cause, ["who"])
    project.configure_dataset(frame[[*FEATURES, "y", *shown]], run, **keys).build()
    rows, _, denied, controls = score_with_withholding(project, frame, cause)
    expected, tolerance = compute_expected_effect(denied, controls)
    actual = read_effect(project, cause)
    assert expected > 0.2 > 4 * tolerance
    assert actual.effect == pytest.approx(expected, abs=tolerance)
    assert (actual.rows, actual.sampled) == (len(rows), False)
    if run is RANDOM:
        tenth = frame.when[rows].rank().sub(1) * 10 // len(rows)
        clusters = tenth if cause == "time" else frame.who[rows]
        assert_clustered(actual, controls.mean(axis=0) - denied, clusters)


@pytest.mark.parametrize(("cause", "column"), [("identity", "who"), ("time", "when")])
def test_having_fewer_training_rows_is_not_counted_as_a_leak(project, cause, column):
    frame = make_paired_table()
    project.configure_dataset(frame, RANDOM, **{cause: column}).build()
    _, whole, denied, controls = score_with_withholding(project, frame, cause)
    expected, tolerance = compute_expected_effect(denied, controls)
    without_control = (whole - denied).mean()
    assert without_control - expected > 2 * tolerance
    assert read_effect(project, cause).effect == pytest.approx(expected, abs=tolerance)


def score_preprocessed(project, frame, values, scale_on="training"):
    """Whether each row, in the table's order, is predicted correctly from these values."""
    outcomes = np.full(len(frame), np.nan)
    for train, valid in iter_folds(project):
        rows = {"training": train, "all": np.concatenate([train, valid]), "none": None}[scale_on]
        outcomes[valid] = mark_correct(
            frame, train, valid, compute_distances(values, train, valid, rows)
        )
    return outcomes


@pytest.mark.parametrize(
    ("cause", "run", "this", "switched"),
    [
        ("units", {}, ("metres", "training"), ("typed", "training")),
        ("units", {"repair_units": False}, ("typed", "training"), ("metres", "training")),
        ("fit_scope", {"fit_on": "all"}, ("metres", "all"), ("metres", "training")),
        ("scaling", {}, ("metres", "training"), ("metres", "none")),
        ("scaling", {"scaling": "none"}, ("metres", "none"), ("metres", "training")),
    ],
)
def test_a_preparation_is_worth_this_run_minus_the_setting_switched(
    project, cause, run, this, switched
):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    values = rng.normal(size=(200, 3)) * [1, 1, 50] + np.outer(labels, [2, 3, 0]) + [9, 0, 0]
    values[0, 1] = 500  # It flattens x1 wherever the scaler sees it.
    frame = make_table(values, labels, unit=rng.choice(["m", "cm"], 200))
    typed = frame.assign(x0=frame.x0 * np.where(frame.unit == "cm", 100, 1))
    features = {"x0": {"unit": "m", "unit_column": "unit"}, "x1": {}, "x2": {}}
    project.configure_dataset(typed, RANDOM | run, features=features).build()
    cells = {"metres": frame[FEATURES].to_numpy(), "typed": typed[FEATURES].to_numpy()}
    ours, other = (
        score_preprocessed(project, frame, cells[name], on) for name, on in (this, switched)
    )
    actual = read_effect(project, cause)
    assert ours.mean() != other.mean()
    assert actual.effect == pytest.approx(ours.mean() - other.mean()) and actual.rows == 200
    assert actual.high - actual.low >= t_width(ours - other, np.arange(200)) - 1e-9


def test_the_interval_of_a_preparation_is_taken_over_identities(project):
    frame = make_clustered_table().assign(x2=lambda f: f.x2 * 100)
    project.configure_dataset(frame, {"split": "identity", "folds": 5}, identity="who").build()
    values = frame[FEATURES].to_numpy()
    changes = score_preprocessed(project, frame, values) - score_preprocessed(
        project, frame, values, "none"
    )
    actual = read_effect(project, "scaling")
    assert actual.effect == pytest.approx(changes.mean())
    assert_clustered(actual, changes, frame.who)
