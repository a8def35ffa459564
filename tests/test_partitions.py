"""`search_partitions` on arrays: what it finds, what it leaves alone, and what test rows settle."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

import splitaudit
from splitaudit.audit.pipeline import prepare_dataset
from splitaudit.config.dataset import DatasetConfig
from splitaudit.detection.shift import find_distinguishing_columns
from splitaudit.io.candidates import search_partitions
from splitaudit.io.read import make_raw_table
from splitaudit.io.typed import make_layout


def make_dataset(frame, **keys):
    """Return the dataset whose features are the columns that start with `x`."""
    features = [name for name in frame if name.startswith("x")]
    config = DatasetConfig(**{"files": ["t"], "label": "y", "features": features} | keys)
    table = pa.table({name: pa.array(frame[name].astype("str"), pa.string()) for name in frame})
    return prepare_dataset("d", make_raw_table({"t": table}, make_layout(config)), config, ["t"], 1)


def search(frame, test_rows=None, threads=1, **keys):
    dataset = make_dataset(frame, **keys)
    columns = {name: column for name, column in dataset.ingested.columns.items() if name != "y"}
    arrays = dataset.features, dataset.target, dataset.metadata
    return search_partitions(*arrays, columns, test_rows, threads).confirmed


def make_grouped(group_count=60, size=6, spread=0.7):
    """Return rows whose label belongs to their group, and the groups."""
    rng, groups = np.random.default_rng(0), np.arange(group_count * size) // size
    values = rng.normal(size=(group_count, 6))[groups] + spread * rng.normal(size=(len(groups), 6))
    labels = rng.integers(0, 2, group_count)[groups]
    return pd.DataFrame(values).add_prefix("x").assign(y=labels), groups


def shuffle(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def make_patients():
    frame, groups = make_grouped()
    return shuffle(frame.assign(c=[f"P{group * 37 % 61}" for group in groups]))


def make_visits():
    frame, groups = make_grouped()
    return shuffle(frame.assign(c=[f"s{group}_{row}.wav" for row, group in enumerate(groups)]))


def make_series(as_dates=False):
    rng, days = np.random.default_rng(0), np.arange(400) // 2
    walks = rng.normal(size=(200, 3)).cumsum(axis=0)[days] + 0.3 * rng.normal(size=(400, 3))
    times = pd.to_datetime(days, unit="D") if as_dates else 45_000 + days
    return shuffle(pd.DataFrame(walks, columns=["x0", "x1", "y"]).assign(c=times))


def make_pairs():
    frame, groups = make_grouped(200, 2, 0.4)
    ends = np.random.default_rng(1).integers(0, 120, (200, 2))[groups]
    ends[::2] = ends[::2, ::-1]
    return shuffle(frame.assign(a=[f"N{i}" for i in ends[:, 0]], b=[f"N{i}" for i in ends[:, 1]]))


def make_ratings():
    rng = np.random.default_rng(0)
    users, films = rng.integers(0, 40, (2, 600))
    values = np.hstack([rng.normal(size=(40, 3))[codes] for codes in (users, films)])
    labels = rng.normal(size=40)[users] + rng.normal(size=40)[films] + 2 * values[:, 0]
    frame = pd.DataFrame(values + 0.05 * rng.normal(size=values.shape)).add_prefix("x")
    return frame.assign(a=[f"u{i}" for i in users], b=[f"f{i}" for i in films], y=labels)


def make_towns():
    rng, towns = np.random.default_rng(0), np.arange(480) % 60
    degrees = rng.uniform(0, 2, (60, 2))[towns] + rng.normal(0, 0.01, (480, 2)) + [120, 35]
    frame = pd.DataFrame(np.c_[degrees, rng.normal(size=(480, 2))]).add_prefix("x")
    return frame.assign(y=rng.normal(size=60)[towns] + frame.x2)


def make_reviews():
    (frame, groups), rng = make_grouped(100, 3), np.random.default_rng(1)
    words = rng.integers(0, 500, (100, 20))[groups]
    words[np.arange(300), rng.integers(0, 20, 300)] = rng.integers(0, 500, 300)
    return shuffle(frame.assign(c=[" ".join(f"w{word}" for word in row) for row in words]))


def make_independent(size=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(size, 4))).add_prefix("x")
    return frame.assign(y=(frame.x0 + frame.x1 + rng.normal(size=size) > 0).astype(int))


@pytest.mark.parametrize(
    ("make", "kind", "columns"),
    [
        (make_patients, "group", {"c"}),
        (make_visits, "group", {"c"}),
        (make_series, "time", {"c"}),
        (lambda: make_series(as_dates=True), "time", {"c"}),
        (make_pairs, "pair", {"a", "b"}),
        (make_towns, "spatial", {"x0", "x1"}),
        (make_reviews, "similar", {"c"}),
        (lambda: make_grouped()[0], "order", set()),
        (lambda: shuffle(make_grouped(30, 20, 0.45)[0]), "similar", set()),
        (lambda: shuffle(make_grouped(150, 2, 0.005)[0]), "similar", set()),
    ],
)
def test_each_kind_is_found_without_names_and_its_config_gives_its_keys(make, kind, columns):
    partition = search(frame := make())[0]
    assert (partition.kind, set(partition.columns)) == (kind, columns)
    metadata = make_dataset(frame, **partition.config).metadata
    if partition.is_temporal:
        assert np.array_equal(metadata.time, partition.keys[0])
    else:
        assert np.array_equal(*(pd.factorize(k)[0] for k in (metadata.identity, partition.keys[0])))


def test_the_effect_agrees_with_scikit_learn():
    frame, forest = make_patients(), ExtraTreesClassifier(30, random_state=0)
    splitters = (
        KFold(4, shuffle=True, random_state=0).split(frame),
        GroupKFold(4).split(frame, groups=frame.c),
    )
    shuffled, separated = (
        roc_auc_score(
            frame.y,
            cross_val_predict(
                forest, frame.filter(like="x"), frame.y, cv=folds, method="predict_proba"
            )[:, 1],
        )
        for folds in splitters
    )
    assert search(frame)[0].effect == pytest.approx(shuffled - max(separated, 0.5), abs=0.06)


def test_crossed_groups_are_reported_alone_and_together():
    partitions = search(make_ratings())
    assert {p.columns for p in partitions if p.kind == "group"} == {("a",), ("b",)}
    [crossed] = [p for p in partitions if p.kind == "crossed"]
    assert sorted(crossed.config["identity"]) == ["a", "b"] and len(crossed.keys) == 2
    assert crossed.effect == max(p.effect for p in partitions)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.sort_values("y").assign(c=range(len(f))),
        lambda f: f.sort_values(["y", "x0"]),
        lambda f: f.assign(x0=(40 + 10 * f.x0).round(), x4=(f.x0 * 9 + f.x2).round()),
        lambda f: f.assign(c=np.random.default_rng(1).integers(0, 80, len(f))),
        lambda f: f.assign(c=[f"class {y}, batch {row % 5}" for row, y in enumerate(f.y)]),
        lambda f: shuffle(pd.concat([f, f[:200]])).assign(x4=lambda g: (g.x3 * 40).round()),
        lambda f: f.assign(c=None, d="constant", e=np.where(f.index % 2, "1e400", f.index)),
        lambda f: f[:12],
    ],
)
def test_independent_rows_have_no_partition(change):
    assert search(change(make_independent())) == []


def test_a_code_that_spells_out_the_label_is_no_group():
    frame = make_independent(900)
    frame = frame.assign(x0=frame.index % 30, x1=frame.x1 + frame.x2).drop(columns=["x2", "x3"])
    assert search(frame.assign(c=frame.x0.astype(str) + "_" + frame.y.astype(str))) == []


def test_equivalent_identifiers_are_one_partition_and_a_measurement_is_not_among_them():
    frame = make_patients()
    codes = pd.factorize(frame.c)[0]
    [partition] = search(frame.assign(x9=np.sin(codes), d=1000 + codes))
    assert set(partition.columns) == {"c", "d"} and not partition.keeps_columns


def test_nothing_is_left_to_find_once_the_group_is_declared():
    frame = make_patients().assign(x9=lambda f: pd.factorize(f.c)[0] // 2 % 23)
    assert search(frame, identity="c") == []


def test_small_groups_are_found_in_a_table_that_is_longer_than_the_sample():
    frame, groups = make_grouped(1500, 4, 0.15)
    assert search(shuffle(frame.assign(c=groups * 7919 % 1511)))[0].columns == ("c",)


def test_the_result_does_not_depend_on_threads():
    one, two = (search(make_visits(), threads=threads)[0] for threads in (1, 2))
    assert (one.config, one.effect) == (two.config, two.effect)


@pytest.mark.parametrize(
    ("make", "select", "applies", "words"),
    [
        (
            make_patients,
            lambda f: f.c.isin(f.c.unique()[:12]),
            True,
            "none of the 12 values of `c`",
        ),
        (make_patients, lambda f: f.index % 5 == 0, False, "in the test rows are in training"),
        (make_series, lambda f: f.c >= 45_160, True, "100% of the test rows are later"),
        (make_series, lambda f: f.c % 4 == 0, False, "between training rows"),
        (lambda: make_grouped(spread=0.4)[0], lambda f: f.index >= 288, True, "as far"),
        (lambda: make_grouped(spread=0.4)[0], lambda f: f.index % 5 == 0, False, "as close"),
    ],
)
def test_unlabeled_test_rows_rule_a_partition_in_or_out(make, select, applies, words):
    frame = make()
    is_test = np.asarray(select(frame))
    partitions = search(frame.assign(y=frame.y.mask(is_test)), is_test)
    assert any(p.applies is applies and words in p.reason for p in partitions)
    assert applies or not any(p.applies for p in partitions if p.kind != "group")


def test_a_shift_is_found_with_its_column_and_a_random_split_has_none():
    features = make_dataset(frame := make_independent(600)).features
    assert find_distinguishing_columns(features, np.arange(600) % 4 == 0) is None
    shift = find_distinguishing_columns(features, (frame.x2 > 0.7).to_numpy())
    assert shift.columns == ("x2",) and shift.auc > 0.95


def test_well_separated_classes_are_not_clusters_of_related_rows():
    rng, labels = np.random.default_rng(0), np.arange(900) % 30
    values = 5 * rng.normal(size=(30, 7))[labels] + rng.normal(size=(900, 7))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=[f"c{label}" for label in labels])
    audit = splitaudit.check(frame.sample(frac=1, random_state=0), label="y", model="GaussianNB")
    assert not audit.alarms and not audit.answer["scenarios"]
