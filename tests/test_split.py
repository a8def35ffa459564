import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splitaudit import SplitError
from splitaudit.core.arrays import get_first_occurrence
from splitaudit.core.features import SampleMetadata
from splitaudit.model_selection.base import SplitPlan, SplitRole, get_train_validation_indices
from splitaudit.model_selection.splitters import SPLITTERS, assign_folds
from tests.conftest import make_grouped_table


def make_metadata(size, group_count, days, seed, given):
    rng = np.random.default_rng(seed)

    def add_missing(values, missing):
        return np.where(rng.random(size) < 0.05, missing, values)

    return SampleMetadata(
        strata=add_missing(rng.integers(0, 3, size), -1),
        twins=get_first_occurrence(rng.integers(0, 3 * size, size)),
        identity=add_missing(rng.integers(0, group_count, size), -1),
        time=add_missing(rng.integers(0, days, size), np.nan),
        given=(rng.random((1, size)) < 0.3).astype(np.int8) if given else None,
    )


@pytest.mark.parametrize("kind", [kind for kind in SPLITTERS if kind != "crossed"])
@settings(max_examples=120)
@given(
    size=st.integers(1, 500),
    group_count=st.integers(1, 300),
    days=st.integers(1, 60),
    folds=st.integers(1, 6),
    share=st.floats(0.05, 0.9),
    gap=st.integers(0, 3),
    seed=st.integers(0, 99),
)
def test_every_split_keeps_its_guarantee_or_stops_clearly(
    kind, size, group_count, days, folds, share, gap, seed
):
    metadata = make_metadata(size, group_count, days, seed, kind == "given")
    folds = 1 if kind == "given" else folds
    try:
        fold_roles = assign_folds(metadata, SplitPlan(kind, folds, share, gap, seed))
    except SplitError as error:
        assert any(character.isdigit() for character in str(error))
        assert "`folds`" in str(error) or "Fill in" in str(error)
        assert min(size / 25, group_count, days / 4) < 4 * folds or share > 0.5
        return
    assert fold_roles.shape == (folds, size)
    assert ((fold_roles == SplitRole.VALIDATION).sum(axis=0) <= 1).all()
    unlabelled = np.where(
        metadata.given if kind == "given" else 0, SplitRole.UNSCORED, SplitRole.NO_LABEL
    )
    assert (fold_roles == unlabelled)[:, metadata.strata < 0].all()
    for train, valid in map(get_train_validation_indices, fold_roles):
        assert len(train) and (len(valid) or (fold_roles == SplitRole.UNSCORED).any())
        if kind not in ("random", "given"):
            assert not set(metadata.twins[train]) & set(metadata.twins[valid])
        if "identity" in kind:
            assert not set(metadata.identity[train]) & set(metadata.identity[valid])
            assert -1 not in {*metadata.identity[train], *metadata.identity[valid]}
        if "time" in kind:
            assert metadata.time[valid].min() > metadata.time[train].max() + gap
    if kind in ("random", "grouped") and folds > 1:
        assert (fold_roles[:, metadata.strata >= 0] == SplitRole.VALIDATION).any(axis=0).all()


@pytest.mark.parametrize(("size", "classes"), [(150, 3), (5000, 3), (3000, 1000)])
def test_shares_count_rows_and_balance_classes(size, classes):
    labels = np.arange(size) % classes
    metadata = SampleMetadata(
        labels,
        get_first_occurrence(np.where(np.arange(size) < size // 10, labels, np.arange(size))),
    )
    for seed in range(10):
        valid = assign_folds(metadata, SplitPlan("grouped", seed=seed))[0] == SplitRole.VALIDATION
        assert valid.mean() == pytest.approx(0.25, abs=0.02)
        assert np.abs(np.bincount(labels, valid) - size / classes / 4).max() <= 2


def test_time_folds_are_consecutive_windows_over_the_later_half():
    metadata = SampleMetadata(
        np.arange(200) % 2, np.arange(200), time=np.repeat(np.arange(20.0), 10)
    )
    folds = [
        [set(metadata.time[side]) for side in get_train_validation_indices(p)]
        for p in assign_folds(metadata, SplitPlan("time", 2, gap=1))
    ]
    assert folds == [[set(range(9)), set(range(10, 15))], [set(range(14)), set(range(15, 20))]]


def test_identity_time_holds_out_the_root_of_the_share_on_each_axis():
    site, day = np.divmod(np.arange(400), 20)
    fold_roles = assign_folds(
        SampleMetadata(day % 2, np.arange(400), identity=site, time=day * 1.0),
        SplitPlan("identity_time"),
    )
    assert np.bincount(fold_roles[0])[
        [SplitRole.TRAIN, SplitRole.VALIDATION, SplitRole.ONE_BOUNDARY]
    ].tolist() == [
        100,
        100,
        200,
    ]


def test_a_decimal_gap_is_not_undercut_by_rounding():
    metadata = SampleMetadata(np.arange(4) % 2, np.arange(4), time=np.array([0.0, 0.1, 0.5, 0.8]))
    assert get_train_validation_indices(assign_folds(metadata, SplitPlan("time", gap=0.7))[0])[
        0
    ].tolist() == [0]


@pytest.mark.parametrize(
    ("keys", "folds", "question"),
    [
        ({}, 1, "a measurement not seen before"),
        ({"identity": "who"}, 5, "a new identity"),
        ({"time": "day"}, 1, "a later period"),
        ({"identity": "who", "time": "day"}, 1, "a later period at new identities"),
    ],
)
def test_a_run_without_keys_gets_the_strictest_split(project, keys, folds, question):
    project.configure_dataset(make_grouped_table(), **keys).build()
    split = project.read_table("split")
    assert split.groupby("fold").row.apply(list).tolist() == [list(range(240))] * folds
    assert (split.reason.notna() == (split.role == "excluded")).all()
    assert f"measures accuracy on {question}" in project.read_text()


def test_on_coarse_data_the_default_score_matches_fresh_rows(project):
    rng = np.random.default_rng(0)
    chance = np.where(rng.random(12) < 0.5, 0.1, 0.9)
    pattern = rng.integers(0, 12, 4000)
    frame = pd.DataFrame(
        {"x0": pattern // 4, "x1": pattern % 4, "y": rng.random(4000) < chance[pattern]}
    )
    project.configure_dataset(frame).build()
    answers = (
        project.read_table("predictions")
        .assign(pattern=lambda p: pattern[p.row])
        .groupby("pattern")
    )
    fresh = np.where(answers.predicted.first() == "True", chance, 1 - chance).mean()
    assert project.score().value == pytest.approx(fresh, abs=0.04)
    assert "are coincidental" in project.read_text()
    assert "leak" not in set(project.read_findings().status)
    assert "twins" not in set(project.read_table("effects").cause)


def test_rows_that_share_any_identity_column_stay_together(project):
    frame = make_grouped_table().assign(device=lambda f: f.who.str[1:].astype(int) // 3)
    project.configure_dataset(frame, {"folds": 1}, identity=["who", "device"]).build("split")
    assert (
        frame.assign(role=project.read_table("split").role).groupby("device").role.nunique().max()
        == 1
    )


def make_crossed_table():
    rng = np.random.default_rng(0)
    return make_grouped_table().assign(device=rng.integers(0, 25, 240))


@pytest.mark.parametrize("folds", [1, 3])
def test_two_crossed_identities_are_both_new_in_validation(project, folds):
    frame = make_crossed_table()
    project.configure_dataset(frame, {"folds": folds}, identity=["who", "device"]).build()
    assert "new values of both identities" in project.read_text()
    for _, fold in project.read_table("split").groupby("fold"):
        train, validation = (frame.loc[fold.row[fold.role == r]] for r in ("train", "validation"))
        is_new = ~frame.who.isin(train.who) & ~frame.device.isin(train.device)
        assert len(train) > 40 and len(validation) > 10 and is_new[validation.index].all()
        assert set(fold.reason.dropna()) == {"only one of its two identities is in validation"}
    assert not project.read_findings().bears.any()


@pytest.mark.parametrize(
    ("run", "identity", "message"),
    [
        ({"split": "identity"}, ["who", "device"], "Use `split: crossed`"),
        ({"split": "crossed"}, ["who"], "exactly two identities"),
        ({}, ["who", "device", "day"], "3 identities link 100% of the rows"),
    ],
)
def test_identities_that_allow_no_such_split_stop_with_a_remedy(project, run, identity, message):
    with pytest.raises(SplitError, match=message):
        project.configure_dataset(make_crossed_table(), run, identity=identity).build("split")
