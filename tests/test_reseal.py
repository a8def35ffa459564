"""No row leaves the test set, and no test set is redrawn or dropped, without `reseal`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from splitaudit import RecordError, SplitauditError, SplitError
from splitaudit.commands.reseal import reseal_dataset
from splitaudit.commands.status import describe_records
from splitaudit.holdout import records
from splitaudit.holdout.row_hashes import round_like_spreadsheet
from splitaudit.workflow.lock import take_lock
from tests.conftest import ROOT
from tests.test_seal import (
    BOUNDARIES,
    assert_stop_and_reseal,
    build_roles,
    make_table,
    reseal_and_build_roles,
)

FEATURES = ["x0", "x1", "x2", "x3"]


def make_precise_table(count=30, seed=0):
    """With what a spreadsheet does not keep: leading zeros, and numbers of 17 digits."""
    frame = make_table(count, seed)
    return frame.assign(who=frame.who.str[1:], **{name: frame[name] / 7 for name in FEATURES})


def resave_as_spreadsheet(frame, digits=15):
    shortened = {
        name: frame[name].map(f"{{:.{digits}g}}".format).astype(float) for name in FEATURES
    }
    return frame.assign(who=frame.who.str.replace(r"^0+(?=\d)", "", regex=True), **shortened)


def make_new_groups(seed=1):
    return make_table(5, seed).assign(who=lambda f: f.who + f"new{seed}")


def rename_dataset(project, name):
    project.replace_text("config/config.yaml", "  d:", f"  {name}:")
    return project


def build_sides(project, dataset="d"):
    return project.build("relate").read_table("relations", f"datasets/{dataset}").side.to_numpy()


def test_numbers_are_rounded_as_a_spreadsheet_writes_them():
    rng = np.random.default_rng(0)
    values = rng.normal(size=50_000) * 10.0 ** rng.integers(-30, 30, 50_000)
    edges = [0, np.nan, np.inf, 5e-324, 1e15, 9.99999999999999e9, 999.9999999999999, 0.1 + 0.2]
    values = np.append(values, edges)
    expected = [float(f"{value:.15g}") for value in values]
    np.testing.assert_array_equal(round_like_spreadsheet(values), expected)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_resaving_in_a_spreadsheet_moves_no_row(project, boundary):
    first = build_roles(project, make_precise_table(), **BOUNDARIES[boundary])
    assert build_roles(
        project, resave_as_spreadsheet(make_precise_table()), **BOUNDARIES[boundary]
    ).equals(first)


def test_a_re_save_that_loses_digits_stops_and_reseal_keeps_the_test(project):
    first = build_roles(project, make_precise_table())
    assert reseal_and_build_roles(
        project, resave_as_spreadsheet(make_precise_table(), 6), "altered"
    ).equals(first)


@pytest.mark.parametrize("padded", ["test", "development"])
def test_a_re_save_that_merges_two_identities_stops(project, padded):
    frame = make_precise_table()
    first = build_roles(project, frame, identity="who")
    one, other = (
        frame.who[(first == side).to_numpy()].iloc[0]
        for side in (padded, {"test": "development", "development": "test"}[padded])
    )
    frame["who"] = frame.who.replace({one: "077", other: "77"})
    shutil.rmtree("records")
    assert build_roles(project, frame, identity="who").equals(first)
    later = reseal_and_build_roles(
        project, resave_as_spreadsheet(frame), "8 test row.s. have been altered", identity="who"
    )
    assert (later == "test").equals(first == "test") and (later == "excluded").sum() == 8


@pytest.mark.parametrize("column", ["who", "Who", "patient"])
def test_a_respelled_column_keeps_the_test_set_after_an_append(project, column):
    first = build_roles(project, make_table(), identity="who")
    grown = pd.concat([make_table(), make_new_groups()]).rename(
        columns={"who": column, "x1": "X 1"}
    )
    features = ["x0", "X 1", "x2", "x3"]
    later = build_roles(project, grown, identity=column.title(), features=features)
    assert later.tolist() == [*first, *["development"] * 40]


def test_a_deleted_column_is_named_and_reseal_keeps_the_test_set(project):
    first = build_roles(project, make_table())
    assert reseal_and_build_roles(project, make_table().drop(columns="x3")[::-1], "`x3`")[
        first.index
    ].equals(first)


def test_a_feature_that_is_added_later_is_locked_too(project):
    first = build_roles(project, make_table(), features=["x0", "x1"])
    build_roles(project, make_table())
    assert reseal_and_build_roles(
        project, make_table().assign(x3=lambda f: f.x3.mask(first == "test", 0))
    ).equals(first)


def test_a_column_keeps_its_hashes_when_it_stops_being_a_feature(project):
    frame = make_table().assign(x3=np.resize(["5 mm", "-999", "unknown", "", "0.70"], 240))
    features = {"x0": {}, "x1": {}, "x3": {"unit": "cm", "missing": ["-999", "unknown"]}}
    first = build_roles(project, frame, features=features)
    assert build_roles(project, frame, features=["x0", "x1"]).equals(first)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("column", "value"), [("x0", 9.5), ("y", "cured")])
def test_a_fixed_typo_is_named_and_reseal_moves_no_row(project, boundary, column, value):
    keys, frame = (
        BOUNDARIES[boundary],
        pd.concat([make_table(), make_new_groups()], ignore_index=True),
    )
    first = build_roles(project, make_table(), **keys)
    shutil.copytree("records", "drawn")
    expected = build_roles(project, frame, **keys)
    shutil.rmtree("records")
    shutil.move("drawn", "records")
    frame.loc[row := first[first == "test"].index[3], column] = value
    assert reseal_and_build_roles(project, frame, f"altered: d.csv:{row + 2}[.]", **keys).equals(
        expected
    )


def test_a_deleted_row_is_named_and_the_reseal_is_reported(project):
    first = build_roles(project, make_table(), identity="who")
    assert "nothing was recorded" in reseal_dataset("d") and "resealed" not in describe_records()
    row = first[first == "test"].index[0]
    later = reseal_and_build_roles(
        project, make_table().drop(row), f"missing.*d.csv:{row + 2}[.]", identity="who"
    )
    assert later.equals(first.drop(row))
    header = project.build("final").read_text("final.md").split("##")[0]
    for text in (header, describe_records()):
        assert "resealed 1 time" in text and "lost 1 row," in text and "first evaluation" in text


def test_respelled_identities_stay_locked(project):
    first = build_roles(project, make_table(), identity="who")
    assert reseal_and_build_roles(
        project, make_table().assign(who=lambda f: f.who + "x"), identity="who"
    ).equals(first)


def test_one_of_two_rows_that_are_equal_in_every_cell_cannot_be_edited_unseen(project):
    frame = pd.concat([make_table()] * 2, ignore_index=True)
    first = build_roles(project, frame, features=["c"]).to_numpy()
    row = np.flatnonzero((first[:240] == "test") & (first[240:] == "development"))[0]
    frame.loc[row, "x0"] = 9.5
    assert_stop_and_reseal(project.configure_dataset(frame, test=0.25, features=["c"]))


@pytest.mark.parametrize(
    "change",
    [{"test": 0.3}, {"test": {"share": 0.25, "seed": 1}}, {"identity": "day"}, {"time": "day"}],
)
def test_a_changed_test_or_boundary_stops_and_reseal_redraws(project, change):
    first = build_roles(project, make_table(), identity="who")
    project.build("score")
    later = reseal_and_build_roles(project, make_table(), "redrawn", **{"identity": "who"} | change)
    text = project.build("final").read_text("final.md")
    assert "redrawn" in text and "no longer an untouched" in text
    shutil.rmtree("records")
    assert later.equals(build_roles(project, make_table(), **{"identity": "who"} | change))
    assert not later.equals(first)


@pytest.mark.parametrize("name", ["d", "e"])
def test_removing_the_test_stops_under_any_name(project, name):
    project.configure_dataset(make_table(), test=0.25, identity="who").build("final")
    grown = pd.concat([make_table(), make_new_groups()])
    assert_stop_and_reseal(
        rename_dataset(project.configure_dataset(grown), name), "no longer has `test`", name
    )
    assert not build_sides(project, name).any() and "dropped" in describe_records()
    rename_dataset(
        project.configure_dataset(pd.concat([grown, make_new_groups(2)]), test=0.25), "f"
    ).build("final")
    assert "no longer an untouched" in project.read_text("final.md")
    assert "dropped" in project.read_text("final.md")


@pytest.mark.parametrize("boundary", ["twins", "identity", "time"])
def test_a_renamed_dataset_keeps_its_test_set_and_its_evaluations(project, boundary):
    keys, frame = {"test": 0.25} | BOUNDARIES[boundary], make_table()
    first = build_sides(project.configure_dataset(frame, **keys).build("final"))
    for seed, name in enumerate(["e", "f", "d"], 1):
        frame = pd.concat([frame, make_new_groups(seed)])
        frame.to_csv(f"{name}{seed}.csv", index=False)
        rename_dataset(project.configure_dataset(frame, files=f"{name}{seed}.csv", **keys), name)
        assert (build_sides(project, name)[:240] == first).all()
        assert "no longer an untouched" in project.build("final").read_text("final.md")


def test_other_data_under_a_new_name_is_untouched(project):
    project.configure_dataset(make_table(), test=0.25).build("final")
    make_table(seed=1).to_csv("other.csv", index=False)
    rename_dataset(project.configure_dataset(make_table(), test=0.2, files="other.csv"), "e")
    assert "first evaluation" in project.build("final").read_text("final.md")


def test_a_test_set_stays_locked_when_another_dataset_has_its_rows(project):
    project.configure_dataset(make_table(), test=0.25)
    keys = {"files": "d.csv", "label": "y", "features": FEATURES}
    runs = {"r": {"dataset": "e"}, "s": {"dataset": "d"}}
    project.configure(
        {"datasets": {"d": keys | {"test": 0.2}, "e": keys | {"test": 0.3}}, "runs": runs}
    )
    project.build("split").build("split", "s")
    project.configure({"datasets": {"e": keys | {"test": 0.3}}, "runs": {"r": {}}})
    assert_stop_and_reseal(project, "locked under the name `d`", "e")
    assert "under the name `d`" in project.build("final").read_text("final.md")


def test_a_row_moved_out_of_the_test_file_stops(project):
    for cut in (200, 201):
        make_table()[cut:].to_csv("held.csv", index=False)
        project.configure_dataset(make_table()[:cut], test={"files": "held.csv"})
        if cut == 201:
            assert_stop_and_reseal(project, "altered: d.csv:202[.]")
        assert np.flatnonzero(build_sides(project)).tolist() == list(range(cut, 240))


@pytest.mark.parametrize("kind", ["seals", "looks", "openings"])
@pytest.mark.parametrize("lost", ["record", "directory", "dataset"])
def test_a_lost_last_record_is_noticed_with_or_without_results(project, kind, lost):
    for frame in (make_table(), pd.concat([make_table(), make_new_groups()])):
        project.configure_dataset(frame, test=0.25).build("final")
    directory = records.get_record_directory("d", kind)
    if lost == "record":
        (directory / "000002.json").unlink()
    else:
        shutil.rmtree(directory if lost == "directory" else directory.parent)
    for attempt in (
        lambda: project.build("final"),
        lambda: project.build("final"),
        describe_records,
    ):
        with pytest.raises(RecordError, match="now missing"):
            attempt()
        shutil.rmtree("results", ignore_errors=True)


def test_a_lost_last_assessment_is_noticed(project):
    records.append_unique(directory := records.ASSESSMENTS, 1, dict)
    shutil.rmtree(directory)
    with pytest.raises(RecordError, match="now missing"):
        describe_records()


def test_a_record_that_arrives_later_is_not_hidden_by_the_cache(project):
    build_roles(project, make_table())
    shutil.copytree("results", "earlier")
    reseal_and_build_roles(project, make_table(), test=0.3)
    shutil.rmtree("results")
    shutil.move("earlier", "results")
    assert_stop_and_reseal(project.configure_dataset(make_table(), test=0.25), "`share` was 0.3")


def test_records_hold_no_identity_in_clear_text(project):
    frame = make_table().assign(who=lambda f: "patient-" + f.who)
    for who, rows in frame.groupby("who"):
        rows.to_csv(f"{who}.csv", index=False)
    project.configure_dataset(frame, files="patient-*.csv", identity="who", test=0.25).build(
        "final"
    )
    stored = "".join(path.read_text() for path in records.ROOT.rglob("*.json"))
    assert "ledger" in stored and "patient-" not in stored


@pytest.mark.parametrize("run", ["people", "days", "rows"])
@pytest.mark.parametrize("edit", ["append and rename", "correct", "redraw"])
def test_a_test_set_of_format_1_is_guarded_from_the_first_run(project, run, edit):
    shutil.copytree(ROOT / "tests/samples/format-1/project", project.path, dirs_exist_ok=True)
    locked, frame = (
        json.loads((project / "sealed.json").read_text())[run],
        pd.read_csv(f"{run}.csv"),
    )
    name, text = run, (project / "config/config.yaml").read_text()
    if edit == "correct":
        frame.loc[locked[0], "x0"] = 9.5
    elif edit == "redraw":
        text = text.replace("0.25", "0.3")
    else:
        frame = pd.concat([frame, frame[:9].assign(x0=np.arange(9), who="new", day="2024-01-01")])
        name = "new"
        text = text.replace(f"{run}: {{files", "new: {files").replace(
            f"dataset: {run}", "dataset: new"
        )
    frame.to_csv(f"{run}.csv", index=False)
    (project / "config/config.yaml").write_text(text)
    if name == run:
        with pytest.raises(SplitError, match=f"splitaudit reseal {run}"):
            project.build("relate", run)
        reseal_dataset(run)
    side = project.build("relate", run).read_table("relations", f"datasets/{name}").side
    assert edit == "redraw" or np.flatnonzero(side).tolist() == locked


def test_the_command_accepts_what_stopped_the_workflow(project):
    build_roles(project, make_table())
    project.configure_dataset(make_table(), test=0.3)
    assert "splitaudit reseal d" in project.run_snakemake("results/r/scores.parquet", fails=True)
    shutil.rmtree("results")
    assert "redrawn" in project.run_cli("reseal", "d")
    assert build_sides(project).astype(bool).mean() == pytest.approx(0.3, abs=0.01)


def test_reseal_needs_the_project_lock(project):
    build_roles(project, make_table())
    with take_lock(project.path), pytest.raises(SplitauditError, match="Another run"):
        reseal_dataset("d")


def apply_edit(frame, edit, rng, step):
    row = frame.index[rng.integers(len(frame))]
    if edit == "append":
        new = make_precise_table(3, 10 + step).assign(
            who=lambda f: f.who + rng.choice(["", f"n{step}"])
        )
        copies = frame.sample(2, random_state=step).assign(n=[-2 * step - 1, -2 * step - 2])
        return pd.concat([frame, new, copies], ignore_index=True)
    if edit == "correct":
        frame, column = frame.copy(), rng.choice(["x0", "who", "day", "y"])
        frame.loc[row, column] = rng.normal() if column == "x0" else rng.choice(frame[column])
        return frame
    if edit == "sort":
        return frame.sort_values(rng.choice(["x1", "who", "day"]))
    return {"re-save": resave_as_spreadsheet(frame), "delete": frame.drop(row)}.get(edit, frame)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_no_sequence_of_edits_unlocks_a_row_without_reseal(project, boundary):
    """The column `n` is how the test knows a row. A stop is either undone or accepted."""
    rng = np.random.default_rng(list(BOUNDARIES).index(boundary))
    edits = ["append", "sort", "re-save", "rename", "respell", *["correct", "delete"] * 4]
    frame, name, spell, stop_count = make_precise_table(12), "d", str.lower, 0

    def get_sides(frame):
        keys = {k: spell(v) if isinstance(v, str) else v for k, v in BOUNDARIES[boundary].items()}
        saved = frame.rename(columns={column: spell(column) for column in ("who", "day")})
        rename_dataset(project.configure_dataset(saved, test=0.4, **keys), name)
        return pd.Series(build_sides(project, name), frame.n)

    before = get_sides(frame)
    for step, edit in enumerate(rng.permutation(edits * 2)):
        name = f"d{step}" if edit == "rename" else name
        spell = rng.choice([str.upper, str.title]) if edit == "respell" else spell
        new, locked = apply_edit(frame, edit, rng, step), before.index[before == 2]
        old_rows, new_rows = (f.set_index("n").reindex(locked) for f in (frame, new))
        touched = locked[(old_rows != new_rows).any(axis=1) & (edit in ("correct", "delete"))]
        try:
            after = get_sides(new)
            assert (after.reindex(locked) == 2).all(), (step, edit)
        except SplitError:
            assert len(touched), (step, edit)
            stop_count += 1
            if rng.random() < 0.3:
                assert get_sides(frame).equals(before)
                continue
            reseal_dataset(name)
            after = get_sides(new)
            assert (after[locked.difference(touched)] == 2).all(), (step, edit)
        assert not (after.reindex(before.index[before == 0]) == 2).any() or edit == "correct"
        frame, before = new, after
    assert stop_count
