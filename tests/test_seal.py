"""The locked test set and the records."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from splitaudit import ConfigError, RecordError, SplitError
from splitaudit.commands.explain import explain_prediction
from splitaudit.commands.reseal import reseal_dataset
from splitaudit.commands.status import describe_records
from splitaudit.holdout import records
from splitaudit.model_selection.base import EXCLUSION_REASONS, SplitRole
from tests.conftest import ROOT, make_grouped_table

BOUNDARIES = {
    "twins": {},
    "identity": {"identity": "who"},
    "time": {"time": "day"},
    "both": {"identity": "who", "time": "day"},
    "row order": {"time": {"row_order": True}},
    "coarse": {"features": ["c"]},
}


def make_table(count=30, seed=0):
    return make_grouped_table(count, seed=seed).assign(
        n=lambda f: f.index + 1000 * seed, c=lambda f: (f.x0 > 0) * 1
    )


def build_roles(project, frame, run=None, **keys):
    project.configure_dataset(frame, run, **{"test": 0.25} | keys).build("split")
    split = project.read_table("split").query("fold == 0")
    side = np.where(
        split.reason == EXCLUSION_REASONS[SplitRole.SEALED],
        "excluded",
        np.where(split.role == "test", "test", "development"),
    )
    return pd.Series(side, frame.n)


def assert_stop_and_reseal(project, message="has changed", dataset="d"):
    """Assert that the run stops with `message` before it records anything, then reseal."""
    before = sorted(records.ROOT.rglob("*.json"))
    with pytest.raises(SplitError, match=f"(?s){message}.*`splitaudit reseal {dataset}`"):
        project.build("score")
    assert sorted(records.ROOT.rglob("*.json")) == before
    return reseal_dataset(dataset)


def reseal_and_build_roles(project, frame, message="has changed", run=None, **keys):
    assert_stop_and_reseal(project.configure_dataset(frame, run, **{"test": 0.25} | keys), message)
    return build_roles(project, frame, run, **keys)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_appending_reordering_and_seeds_move_no_row(project, boundary):
    frame, keys = make_table(), BOUNDARIES[boundary]
    first = build_roles(project, frame, **keys)
    assert (first == "test").mean() == pytest.approx(0.25, abs=0.06)
    shutil.rmtree("results")
    grown = pd.concat([frame, make_table(36, seed=1)[:60]]).sample(frac=1, random_state=0)
    later = build_roles(project, grown, {"seed": 7}, **keys)
    assert later[first.index].tolist() == first.tolist()
    if boundary == "identity":
        assert later.groupby(grown.who.to_numpy()).nunique().max() == 1


def test_changing_the_features_unlocks_nothing(project):
    first = build_roles(project, make_table())
    assert build_roles(project, make_table(), features=["x0", "x2", "n"]).tolist() == first.tolist()


def test_an_appended_duplicate_joins_its_partition_and_an_edited_locked_row_is_excluded(project):
    frame = make_table()
    first = build_roles(project, frame)
    assert build_roles(project, pd.concat([frame, frame[:20].assign(x3=None)])).tolist() == [
        *first,
        *first[:20],
    ]
    edited = frame.assign(x0=frame.x0.mask(frame.n == first[first == "test"].index[0], 9.5))
    assert reseal_and_build_roles(project, edited, "1 test row.s. have been altered").equals(first)


def test_an_edited_copy_of_a_locked_row_stays_out(project):
    frame = pd.concat(
        [make_table(), make_table().assign(n=lambda f: f.n + 1000)], ignore_index=True
    )
    first = build_roles(project, frame)
    edited = frame.assign(x0=frame.x0.mask(frame.n == first[first == "test"].index[0], 9.5))
    assert reseal_and_build_roles(project, edited, "1 test row.s. have been altered").equals(first)


def test_rows_appended_after_copies_were_removed_join_development(project):
    build_roles(project, pd.concat([make_table(), make_table()[:40].assign(n=-1)]))
    reseal_and_build_roles(project, make_table(), "missing")
    assert set(build_roles(project, pd.concat([make_table(), make_table(seed=1)]))[240:]) == {
        "development"
    }


def test_the_spelling_of_locked_labels_names_no_class(project):
    frame, keys = (
        make_table().assign(y=lambda f: f.y.str.title()),
        {"label_case": "merge", "test": 0.7},
    )
    locked = (build_roles(project, frame, **keys) == "test").to_numpy()
    before = project.build("predict").read_table("predictions")
    project.configure_dataset(frame.assign(y=frame.y.mask(locked, frame.y.str.upper())), **keys)
    assert project.build("predict").read_table("predictions").equals(before)


@pytest.mark.parametrize("key", ["identity", "time"])
def test_a_corrected_identity_or_date_moves_only_that_row_and_only_on_request(project, key):
    frame, column = make_table(), BOUNDARIES[key][key]
    first = build_roles(project, frame, **BOUNDARIES[key])
    locked, development_row = swapped = [
        first[first == side].index[0] for side in ("test", "development")
    ]
    values = frame.loc[swapped, column].to_numpy()
    frame.loc[development_row, column] = values[0]
    assert build_roles(project, frame, **BOUNDARIES[key])[development_row] == "excluded"
    frame.loc[locked, column] = values[1]
    later = reseal_and_build_roles(
        project, frame, f"altered: d.csv:{locked + 2}[.].*lose 1 ", **BOUNDARIES[key]
    )
    assert later[swapped].tolist() == ["development", "excluded"]
    assert later.drop(swapped).equals(first.drop(swapped))


def test_rows_moved_into_the_test_file_are_not_scored(project):
    for cut in (200, 180):
        make_table()[cut:].to_csv("held.csv", index=False)
        project.configure_dataset(make_table()[:cut], test={"files": "held.csv"}).build("final")
    assert project.read_table("final_predictions").row.tolist() == list(range(200, 240))


def test_another_draw_on_the_same_file_is_not_untouched(project):
    frame = make_table().assign(x1=lambda f: f.x1.round(0))
    project.configure_dataset(frame, test=0.25).build("score")
    keys = {"files": "d.csv", "label": "y", "test": 0.25}
    datasets = {"d": keys | {"features": ["x0"]}, "e": keys | {"features": ["x0", "x1"]}}
    project.configure({"datasets": datasets, "runs": {"r": {"dataset": "e"}}})
    assert "no longer an untouched test" in project.build("final").read_text("final.md")


def test_the_first_result_keeps_the_model_score(project):
    project.configure_dataset(make_table(), {"model": "GaussianNB"}, test=0.25).build("final")
    score = project.read_table("final_scores").query("model == 'GaussianNB'").value.iloc[0]
    project.configure_dataset(make_table(), {"model": "SVC"}, test=0.25).build("final")
    [line] = [x for x in project.read_text("final.md").splitlines() if "The first result was" in x]
    assert f"accuracy **{score:.3f}**" in line and "for `GaussianNB`" in line


def test_duplicates_do_not_cross_the_boundary(project):
    frame = make_table()
    first = build_roles(project, frame, identity="who")
    locked, development_row = (first[first == side].index[0] for side in ("test", "development"))
    frame.loc[development_row, ["x0", "x1", "x2", "x3"]] = frame.loc[
        locked, ["x0", "x1", "x2", "x3"]
    ]
    assert build_roles(project, frame, identity="who")[[locked, development_row]].tolist() == [
        "test",
        "excluded",
    ]
    shutil.rmtree("records")
    assert build_roles(project, frame, identity="who")[[locked, development_row]].tolist() == [
        "excluded",
        "development",
    ]


@pytest.mark.parametrize("run", [{}, {"split": "random", "fit_on": "all"}])
def test_locked_values_and_labels_reach_nothing(project, run):
    frame = make_table().assign(kind=lambda f: np.where(f.x1 > 0, "a", "b"))
    keys = {"identity": "who", "features": {"x0": {}, "x1": {}, "kind": {"kind": "category"}}}
    locked = (build_roles(project, frame, run, **keys) == "test").to_numpy()
    before = project.build("page").read_outputs()
    frame.loc[locked, ["x0", "y", "kind", "n"]] = [1e6, "secret", "other", 5]
    assert_stop_and_reseal(project.configure_dataset(frame, run, test=0.25, **keys))
    after = project.build("page").read_outputs()
    assert {name for name in before if before[name] != after[name] and "/r/" in name} == {
        "results/r/report.md"
    }
    old, new = (
        built["results/r/report.md"].split(b"## Provenance")[0] for built in (before, after)
    )
    assert old == new and "secret" not in project.read_text("report.html")
    with pytest.raises(ConfigError, match="is in the locked test set"):
        explain_prediction("r", int(locked.argmax()), None)


def test_the_final_score_is_a_fit_on_all_development_rows(project):
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    frame, names = make_table(), ["x0", "x1", "x2", "x3"]
    frame[180:].to_csv("held.csv", index=False)
    project.configure_dataset(
        frame[:180], {"fit_on": "all"}, identity="who", test={"files": "held.csv"}
    ).build("final")
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(
        frame[names][:180], frame.y[:180]
    )
    assert (
        project.read_table("final_predictions").predicted.tolist()
        == model.predict(frame[names][180:]).tolist()
    )
    assert "Test rows are related to development rows" in project.read_text("final.md")


def test_only_the_first_evaluation_is_an_untouched_test(project):
    def evaluate_test_set(run=None, **keys):
        project.configure_dataset(make_table(), run, **{"identity": "who", "test": 0.25} | keys)
        if keys:
            assert_stop_and_reseal(project)
        text = project.build("final").read_text("final.md")
        return text.split("##")[0], len(
            records.read_records(records.get_record_directory("d", "openings"))
        )

    first, _ = evaluate_test_set()
    result = first.split("gets ")[1].split(" right")[0]
    shutil.rmtree("results")
    assert (
        evaluate_test_set() == evaluate_test_set({"split": "identity"}) == (first, 1)
        and "first evaluation" in first
    )
    for count, (header, record_count) in enumerate(
        [
            evaluate_test_set({"scaling": "none"}),
            evaluate_test_set(test={"share": 0.25, "seed": 1}),
        ],
        2,
    ):
        assert header.splitlines()[2] == "> **This is no longer an untouched test.**"
        assert f"1-NN then got {result}" in header and record_count == count
    project.replace_text("config/config.yaml", "  d:", "  renamed:")
    assert f"1-NN then got {result}" in project.build("final").read_text("final.md")


def test_a_test_evaluation_on_other_rows_is_a_new_one_even_with_the_same_score(project):
    frame, keys = make_table(), {"identity": "who", "test": 0.25}
    first = project.configure_dataset(frame, **keys).build("final").read_table("final_scores")
    assert "first evaluation" in project.configure_dataset(frame[::-1], **keys).build(
        "final"
    ).read_text("final.md")
    assert_stop_and_reseal(
        project.configure_dataset(frame.assign(x0=frame.x0 + frame.x1 / 1000), **keys)
    )
    moved = project.build("final")
    assert moved.read_table("final_scores").value[0] == first.value[0]
    assert "no longer an untouched test" in moved.read_text("final.md")


def test_rows_that_were_scored_before_they_were_locked_are_not_untouched(project):
    project.configure_dataset(make_table()).build("score")
    assert "without keeping these test rows out" in project.configure_dataset(
        make_table(), test=0.2
    ).build("final").read_text("final.md")


def test_the_final_report_counts_the_evaluations_of_the_same_command(project):
    project.configure_dataset(make_table(), test=0.2).replace_text(
        "config/config.yaml", "  r: {}", "  r: {}\n  s: {seed: 1}"
    )
    project.replace_text("config/config.yaml", "  r: {}", "  r: {}\n  t: {seed: 2, shards: 3}")
    targets = ["results/r/final.md", "results/r/archive.zip", "all"]
    project.run_snakemake(*targets)
    assert "3 distinct settings" in project.read_text(
        "final.md"
    ) and not project.list_executed_jobs(*targets)
    project.replace_text("config/config.yaml", "  r: {}", "  r: {}\n  u: {seed: 3}")
    project.run_snakemake(*targets)
    assert "4 distinct settings" in project.read_text("final.md")


def test_the_bare_command_evaluates_no_test_set_and_counts_distinct_evaluations(project):
    for run in ({"seed": 1}, {}, {"split": "grouped", "shards": 2}):
        project.configure_dataset(make_table(), run, test=0.2).build("score")
        shutil.rmtree("results")
    project.build("page").run_snakemake()
    assert (
        not list(project.path.rglob("final*"))
        and not (project / "records/datasets/d/openings").exists()
    )
    assert "2 distinct settings" in (project / "results/comparison.md").read_text()
    assert (
        "2 distinct settings" in describe_records()
        and "has not been evaluated" in describe_records()
        and "not tamper-proof" in describe_records()
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda p: p.write_text(p.read_text()[:-9]),
        lambda p: p.write_text(p.read_text().replace('"r"', '"q"')),
        Path.unlink,
    ],
)
def test_a_damaged_record_is_reported_and_left_alone(project, damage):
    for seed in range(2):
        project.configure_dataset(make_table(), {"seed": seed}).build("score")
    damage(records.get_record_directory("d", "looks") / "000001.json")
    before = {path: path.read_bytes() for path in records.ROOT.rglob("*.json")}
    for attempt in (describe_records, project.build):
        with pytest.raises(RecordError, match=r"looks/000001.json is damaged"):
            attempt()
    assert {path: path.read_bytes() for path in records.ROOT.rglob("*.json")} == before


def test_concurrent_writers_lose_nothing(tmp_path):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        list(
            pool.map(
                records.append_unique, [tmp_path] * 90, [n // 2 for n in range(90)], [dict] * 90
            )
        )
    assert sorted(record["id"] for record in records.read_records(tmp_path)) == list(range(45))


@pytest.mark.parametrize("sample", ["format-1", "format-2", "format-3"])
def test_stored_records_open_and_still_lock_the_same_rows(project, sample):
    shutil.copytree(ROOT / f"tests/samples/{sample}/project", project.path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in records.ROOT.rglob("*.json")}
    for run, rows in json.loads((project / "sealed.json").read_text()).items():
        split = project.build("final", run).read_table("split", run).query("fold == 0")
        assert split.query("role == 'test'").row.tolist() == rows
        assert "first evaluation" in project.read_text("final.md", run)
        assert not (split.reason == EXCLUSION_REASONS[SplitRole.SEALED]).any()
    assert {path: path.read_bytes() for path in before} == before
    added = [path.parent.name for path in records.ROOT.rglob("*.json") if path not in before]
    assert added == (["seals"] * 3 if sample == "format-1" else [])
    assert "the first evaluation" in describe_records() and "`learner one`" in describe_records()
