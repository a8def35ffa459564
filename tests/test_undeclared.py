"""Groups, times, map blocks and near-duplicates that nobody declared, through `check`."""

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.naive_bayes import GaussianNB

import splitaudit
from splitaudit.commands.export import export_folds
from tests.checking import (
    get_finding,
    list_alarms,
    make_independent_table,
    make_undated_groups,
    read_config,
    run_check,
)
from tests.conftest import make_grouped_table

RANDOM = {"split": "random", "folds": 5}
pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("form", ["{who}_{take}", "{who}_{take:02}", "{who}{take:02}"])
def test_a_prefix_is_the_whole_identity(form):
    frame = make_grouped_table(18, 15).drop(columns="day")
    who, takes = frame.pop("who").str[1:].astype(int) * 7 + 300, np.zeros(len(frame), dtype=int)
    takes += who.groupby(who).cumcount() + 1
    frame["mouse_id"] = [form.format(who=w, take=t) for w, t in zip(who, takes, strict=True)]
    data = run_check(frame)
    [key] = read_config()["datasets"][data["answer"]["honest"]["run"]]["identity"]
    assert (
        pd.factorize(frame.mouse_id.str.extract(key["pattern"])[0])[0] == pd.factorize(who)[0]
    ).all()


def test_a_repeated_identifier_is_mentioned_though_it_is_worth_nothing():
    data = run_check(
        make_independent_table().assign(patient=np.random.default_rng(0).integers(0, 150, 400))
    )
    assert not data["alarms"] and "no alarm of their own: patient" in data["verdict"]


def test_a_declared_identity_is_not_also_reported_as_undeclared():
    frame = make_independent_table().assign(patient=np.arange(400) % 100)
    audit = splitaudit.check(frame, label="y", identity="patient", model=GaussianNB())
    assert set(audit.findings.query("check == 'hidden_identity'").status) == {"clear"}


def test_categories_and_whole_measurements_stay_features():
    rng, frame = np.random.default_rng(0), make_independent_table(600)
    school = (frame.x0 * 3 + 8).round().clip(1, 16).astype(int)
    frame = frame.assign(
        age=(40 + 10 * frame.x1 + rng.normal(size=600)).round(),
        school=[f"level {chr(64 + at)}" for at in school],
        school_num=school,
        job=rng.choice(list("abcdefghijkl"), 600),
    )
    data = run_check(frame)
    assert not data["left_out"] and not data["alarms"]


@pytest.mark.parametrize(("first", "is_kept"), [(900, True), (100_000, False)])
def test_an_amount_that_tells_the_subject_stays_a_feature_and_a_code_does_not(first, is_kept):
    frame = make_undated_groups()
    value = first + 731 * np.random.default_rng(0).permutation(40)[frame.who.str[1:].astype(int)]
    data = run_check(frame.drop(columns="who").assign(value=value))
    assert list_alarms(data) == [("hidden_identity", ["value"])]
    honest_features = read_config()["datasets"][data["answer"]["honest"]["run"]]["features"]
    assert ("value" in honest_features) == is_kept


def test_a_file_that_is_sorted_by_class_is_not_in_time_order():
    frame = make_independent_table().sort_values("y").assign(Id=range(400))
    assert not run_check(frame)["alarms"]


def test_a_few_uneven_sites_are_judged_by_their_effect():
    rng = np.random.default_rng(1)
    site = rng.choice(8, 300, p=np.arange(1, 9) / 36)
    frame = make_independent_table(300).assign(site=site, scanner=rng.normal(site**2, 0.2))
    assert not run_check(frame)["alarms"]
    frame["y"] = frame.x1 + 3 * rng.normal(size=8)[site]
    assert list_alarms(run_check(frame)) == [("hidden_identity", ["site"])]


def test_a_subject_that_only_the_user_s_model_sees_through_noise(project):
    (project / "m.py").write_text(
        "from sklearn.compose import make_column_transformer\n"
        "from sklearn.neighbors import KNeighborsClassifier\n"
        "from sklearn.pipeline import make_pipeline\n"
        "def make():\n"
        "    kept = make_column_transformer(('passthrough', ['x0', 'x1']))\n"
        "    return make_pipeline(kept, KNeighborsClassifier(3))\n"
    )
    frame = make_grouped_table(100, 4, strength=30).drop(columns=["day", "x2", "x3"])
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 200))).add_prefix("n")
    frame = pd.concat([frame.assign(q=frame.pop("who").str[1:].astype(int)), noise], axis=1)
    data = run_check(frame, model="m.py:make")
    assert (
        list_alarms(data) == [("hidden_identity", ["q"])] and data["alarms"][0]["model"] == "make"
    )


def test_near_copies_are_grouped_measured_and_exported(project, monkeypatch):
    rng = np.random.default_rng(0)
    source = np.append(np.arange(300), rng.integers(0, 100, 200))
    values = rng.normal(size=(300, 32))[source] + 0.02 * rng.normal(size=(500, 32))
    frame = (
        pd.DataFrame(values)
        .add_prefix("e")
        .assign(y=rng.integers(0, 2, 300)[source], source=source)
    )
    frame = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    data = run_check(frame.drop(columns="source"))
    assert list_alarms(data) == [("near_twins", [])] and data["answer"]["honest"]["value"] < 0.62
    monkeypatch.chdir("out")
    list(export_folds("suggested", project / "folds", "csv", None))
    rows = pd.concat(map(pd.read_csv, (project / "folds").glob("*/validation.csv")))
    rows = rows.sort_values("e0").assign(source=frame.sort_values("e0").source.to_numpy())
    assert (pd.factorize(rows.near_copy_group)[0] == pd.factorize(rows.source)[0]).all()


@pytest.mark.parametrize("names", [("latitude", "longitude"), ("easting", "northing")])
def test_coordinates_get_blocks_of_the_size_at_which_the_score_levels_off(names):
    rng = np.random.default_rng(0)
    town = rng.integers(0, 60, 900)
    metres = rng.uniform(0, 100_000, (60, 2))[town] + rng.normal(0, 150, (900, 2))
    place = (metres / 111_195 + [10, 20]).round(6) if names[0] == "latitude" else metres.round(1)
    frame = pd.DataFrame(place, columns=names).assign(area=rng.normal(size=900).round(3))
    data = run_check(frame.assign(y=frame.area + 2 * rng.normal(size=60)[town]))
    assert (
        list_alarms(data) == [("hidden_identity", list(names))] and "new areas" in data["verdict"]
    )
    # The area explains a fifth of the variance, and the town the rest.
    assert data["answer"]["reported"]["value"] > 0.8 and data["answer"]["honest"]["value"] < 0.25
    curve = pd.read_parquet("out/results/random/blocks.parquet")
    assert curve.chosen.sum() == 1 and not curve.chosen[0] and curve.value[0] > curve.value.iloc[-1]
    assert not list_alarms(run_check(frame.assign(y=frame.area + rng.normal(size=900))))


def test_the_suggested_config_can_be_pasted_and_closes_the_leak(project):
    frame = make_grouped_table().assign(who=lambda f: f.who + "_" + f.index.astype(str))
    found = project.configure_dataset(frame, RANDOM).build().read_findings().loc["hidden_identity"]
    assert (found.status, found.column) == ("suspect", "who") and found.config in found.detail
    assert "share their `who` with a training row" in project.read_text().split("##")[0]
    leaky = project.score().value
    effect = (
        project.read_table("effects")
        .set_index(["cause", "model"])
        .effect["hidden_identity", "nearest"]
    )
    project.configure_dataset(frame, **yaml.safe_load(found.config)).build()
    assert not project.read_findings().bears.any()
    assert effect == pytest.approx(leaky - project.score().value, abs=0.1) and effect > 0.2


def test_a_hidden_identity_that_the_split_keeps_apart_is_clear(project):
    frame = make_grouped_table().assign(part=lambda f: f.who < "P010")
    found = (
        project.configure_dataset(frame, {"given": {"column": "part", "validation": "true"}})
        .build()
        .read_findings()
    )
    assert (
        found.status["hidden_identity"] == "clear"
        and "already validates on new values of `who`" in found.detail["hidden_identity"]
    )


def test_a_covariate_raises_no_alarm(project):
    found = (
        project.configure_dataset(make_independent_table().assign(sex=lambda f: f.x0 > 0.2), RANDOM)
        .build()
        .read_findings()
    )
    assert found.status["hidden_identity"] == "clear" and not found.bears.any()


def test_an_identity_that_lost_its_leading_zeros_in_one_file_is_suspected(project):
    frame = make_grouped_table()
    number, part = frame.who.str[1:], np.where(frame.index % 3, "train", "test")
    frame = frame.assign(id=number.where(part == "train", number.astype(int)), part=part)
    given = {"given": {"column": "part", "validation": "test"}}
    found = (
        project.configure_dataset(frame.drop(columns="who"), given, identity="id")
        .build()
        .read_findings()
    )
    assert found.status["hidden_identity"] == "suspect" and "^0*" in found.detail["hidden_identity"]


def test_near_duplicates_are_not_checked_among_too_few_rows(project):
    findings = (
        project.configure_dataset(make_independent_table(30), RANDOM).build("audit").read_findings()
    )
    assert findings.status["near_twins"] == "not_checked"


def make_drifting_series(dates):
    rng = np.random.default_rng(0)
    x, y = np.cumsum(rng.normal(size=(2, len(dates))), axis=1).repeat(4, axis=1)
    noise = rng.normal(size=(2, len(x))) / 10
    return pd.DataFrame({"seen": np.repeat(dates, 4), "x": x + noise[0], "y": y + noise[1]})


def test_an_unparsable_cell_in_an_undeclared_date_does_not_stop_the_audit():
    frame = make_drifting_series(pd.date_range("2024", periods=60).strftime("%Y-%m-%d"))
    frame.loc[7, "seen"] = "pending"
    assert ("hidden_identity", ["seen"]) in list_alarms(run_check(frame))
    times = [dataset.get("time") for dataset in read_config()["datasets"].values()]
    assert {"column": "seen", "unparsable": "missing"} in times


def test_an_undeclared_date_is_the_time_if_swapping_day_and_month_keeps_its_order():
    hours = pd.date_range("2024-06-03", periods=60, freq="h").strftime("%d/%m/%Y %H:%M")
    assert ("hidden_identity", ["seen"]) in list_alarms(run_check(make_drifting_series(hours)))
    times = [dataset.get("time") for dataset in read_config()["datasets"].values()]
    assert {"column": "seen", "order_only": True} in times


def test_an_undeclared_ambiguous_date_is_named_and_not_taken_for_the_time():
    dates = [f"{day:02}/{month:02}/2024" for day in range(1, 9) for month in range(1, 9)]
    data = run_check(make_drifting_series(dates))
    assert "ambiguous time" in data["verdict"]
    assert not any("time" in dataset for dataset in read_config()["datasets"].values())


def test_oversampled_copies_in_the_validation_file_are_an_alarm():
    frame = make_independent_table(800, share=0.2)
    training, validation = frame[:600], frame[600:]
    copies = training[training.y == 1].sample(400, replace=True, random_state=0)
    data = run_check(training, pd.concat([validation, copies]))
    assert get_finding(data, "oversampled", "given")["bears"]
