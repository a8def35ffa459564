import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import splitaudit
from splitaudit import ConfigError, DataError, SplitauditError, nearest
from splitaudit.audit.request import AuditRequest
from splitaudit.cli import app
from splitaudit.commands.check import check_project
from splitaudit.commands.explain import explain_prediction
from splitaudit.commands.export import export_folds
from splitaudit.commands.predict import predict_rows
from splitaudit.commands.project import init_project, pin_datasets
from splitaudit.commands.results import open_current_job
from splitaudit.io.config_file import load_config
from splitaudit.workflow.lock import take_lock
from tests.checking import draft_files
from tests.conftest import make_grouped_table

MEASURED = ["x0", "x1", "x2", "x3"]


def draft_config(frame):
    frame.to_csv("t.csv", index=False)
    return draft_files(AuditRequest(["t.csv"], {"label": "y"}))


def run_check(frame, **keys):
    """The outcome of `check`, and the config that it wrote."""
    frame.to_csv("t.csv", index=False)
    outcome = check_project(AuditRequest(["t.csv"], {"label": "y"} | keys), Path("out"))
    return outcome, yaml.safe_load(Path("out/config/config.yaml").read_text())


def test_help_imports_neither_snakemake_nor_pandas():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "splitaudit", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "reproduce" in done.stdout and not re.search(
        r"\b(snakemake|pandas|numpy)\b", done.stderr
    )


def test_features_are_measurements_and_categories_only(project):
    rng = np.random.default_rng(0)
    frame = make_grouped_table(strength=0).assign(
        n=range(240),
        age=rng.normal(50, 9, 240).round(),
        reaction_time=rng.random(240),
        colour=rng.choice(["red", "blue", "Red"], 240),
        height=[f"{value} mm" for value in rng.integers(10, 99, 240)],
        note=[f"seen by the nurse on round {index}" for index in range(240)],
        lab="north",
        care_unit=rng.choice(["ICU", "ward"], 240),
        mass_unit=rng.choice(["kg", "lb"], 240),
    )
    result, config = run_check(frame)
    assert config["datasets"]["data"]["features"] == {
        name: {} for name in [*MEASURED, "age", "reaction_time"]
    } | {
        "who": {"kind": "category"},
        "colour": {"kind": "category", "case": "merge"},
        "height": {"unit": "mm"},
        "care_unit": {"kind": "category"},
        "mass_unit": {"kind": "category"},
    }
    assert result.left_out == {
        "day": "time",
        "n": "row number",
        "note": "free text",
        "lab": "constant",
    }


@pytest.mark.parametrize("is_material", [False, True])
def test_an_integer_code_is_a_feature_unless_it_is_adopted_as_a_group(project, is_material):
    frame = make_grouped_table().assign(
        q=lambda f: f.pop("who").str[1:].astype(int),
        y=lambda f: f.y if is_material else f.x0 + f.x1 > 0,
        rounded=lambda f: f.x2.round(),
    )
    result, config = run_check(frame)
    assert config["datasets"]["data"]["features"] == [*MEASURED, "q", "rounded"]
    assert bool(result.alarms) == is_material
    if is_material:
        suggested = config["datasets"]["suggested"]
        assert (suggested["identity"], suggested["features"]) == (["q"], [*MEASURED, "rounded"])


def test_survey_items_floors_and_short_scales_stay_features(project):
    rng = np.random.default_rng(0)
    mood = rng.normal(size=(800, 1))
    items = (3 + 1.2 * mood + 0.6 * rng.normal(size=(800, 5))).round().clip(1, 5).astype(int)
    frame = pd.DataFrame(items).add_prefix("q").assign(y=mood[:, 0] + rng.normal(size=800) > 0)
    result, config = run_check(frame)
    assert not result.left_out and list(config["runs"]) == ["random"]
    frame["debt"] = (900 * mood[:, 0] + 90 * rng.normal(size=800)).round().clip(0)
    frame["cabin"], frame["children"] = (
        rng.choice(x, 800) for x in (["1st", "2nd"], ["0", "1", "2+"])
    )
    features = run_check(frame)[1]["datasets"]["data"]["features"]
    assert len(features) == 8 and features["cabin"] == features["children"] == {"kind": "category"}


@pytest.mark.parametrize(
    "form", ["take{at}_{who}", "img_{at}_{who}.png", "D:\\study\\{who}\\scan{at}.png"]
)
def test_a_subject_is_found_anywhere_in_a_name(project, form):
    frame = make_grouped_table()
    who = frame.pop("who")
    names = [form.format(at=index, who=name) for index, name in enumerate(who)]
    [identity] = run_check(frame.assign(file=names))[1]["datasets"]["suggested"]["identity"]
    result = [re.search(identity["pattern"], name, re.IGNORECASE)[1] for name in names]
    assert pd.factorize(np.array(result))[0].tolist() == pd.factorize(who)[0].tolist()


@pytest.mark.parametrize("form", ["%Y%m%d", "%d%b%Y", "%s"])
def test_a_date_without_separators_is_no_feature(project, form):
    frame = make_grouped_table().assign(q=lambda f: [day.strftime(form) for day in f.day])
    assert draft_config(frame).choice.left_out["q"] == "time"


def test_the_runs_follow_what_is_declared_and_found(project):
    assert list(run_check(make_grouped_table(), identity=["who"], time="day")[1]["runs"]) == [
        "random",
        "grouped",
        "identity_time",
    ]
    assert list(
        run_check((make_grouped_table()[["x0", "x1"]] > 0).assign(y=make_grouped_table().y))[1][
            "runs"
        ]
    ) == ["random"]


def test_check_gives_a_verdict_and_keeps_an_edited_config(project):
    make_grouped_table().to_csv("t.csv", index=False)
    output = project.run_cli("check", "t.csv", "--label", "Y", "--fail-on", "leak")
    assert "share their `who` with a training row" in output and len(output.splitlines()) <= 24
    assert (project / re.search("Report: `(.*)`", output)[1]).exists()
    project.replace_text("t-audit/config/config.yaml", "folds: 5", "folds: 3")
    edited = (project / "t-audit/config/config.yaml").read_text()
    assert "edited config was kept" in project.run_cli("check", "t.csv", "--label", "Y")
    assert "has been edited" in project.run_cli("check", "t.csv", "--label", "who", fails=True)
    assert (project / "t-audit/config/config.yaml").read_text() == edited


def test_a_given_partition_is_the_one_judged(project):
    make_grouped_table()[:180].to_csv("a.csv", index=False)
    make_grouped_table()[180:].to_csv("b.csv", index=False)
    arguments = ["a.csv", "--label", "y", "--identity", "who", "--validation-file", "b.csv"]
    verdict = json.loads(
        project.run_cli("check", *arguments, "--fail-on", "leak", "--json", fails=True)
    )
    assert verdict["judged"] == "given" and verdict["runs"][-1]["leaks"] == ["identity"]


def test_invalid_cells_stop_check_in_a_few_lines_and_leave_a_config_to_edit(project):
    frame = make_grouped_table().assign(
        day=lambda f: f.day.astype(str).mask(f.index == 5, "\x1b[31moops")
    )
    frame.to_csv("t.csv", index=False)
    output = project.run_cli("check", "t.csv", "--label", "y", "--time", "day", fails=True)
    assert "  t.csv, line 7: `\\x1b[31moops`" in output and len(output.splitlines()) == 5
    assert all(Path(line.split()[-1][:-1]).exists() for line in output.splitlines()[-2:])


def test_a_guess_under_which_the_model_fails_does_not_cost_the_honest_score():
    encoder = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    # The encoder refuses a ward that it has not seen, and some folds by `who` hold one.
    frame = (
        make_grouped_table()
        .drop(columns="day")
        .assign(ward=lambda f: f.who.str[1:].astype(int) // 2)
    )
    model = make_pipeline(encoder, KNeighborsClassifier(1))
    audit = splitaudit.check(frame, label="y", model=model, features=[*MEASURED, "ward"])
    assert [alarm["check"] for alarm in audit.alarms] == ["hidden_identity"]
    assert audit.answer["honest"] is not None


def test_init_overwrites_nothing_and_pin_keeps_the_manifest_s_other_lines(project):
    init_project(project.path)
    project.replace_text("data/iris/manifest.yaml", "licence", "# our note\nlicence")
    project.replace_text("data/iris/teaching.csv", "setosa", "virginica")
    project.replace_text("config/config.yaml", "data/sensors/readings.csv", "data/sensors/*.csv")
    (project / "data/sensors/more.csv").write_bytes(
        (project / "data/sensors/readings.csv").read_bytes()
    )
    with pytest.raises(ConfigError, match="nothing was written"):
        init_project(project.path)
    with pytest.raises(DataError, match="not listed"):
        project.build("verify", "future")
    assert sum("unchanged" not in line for line in pin_datasets(load_config())) == 2
    assert (
        project.build("verify", "future")
        .build("verify", "grouped")
        .read_table("verified", "datasets/iris")
        .pinned.all()
    )
    assert "# our note" in (project / "data/iris/manifest.yaml").read_text()


def test_export_gives_the_original_cells_of_each_side_and_no_sealed_row(project):
    frame = make_grouped_table().assign(note="=HYPERLINK(1)", code="007")
    project.configure_dataset(frame, {"folds": 2}, identity="who", test=0.2).build("split")
    list(export_folds("r", Path("out"), "csv", None))
    original = pd.read_csv("d.csv", dtype=str).assign(note="'=HYPERLINK(1)")
    split = project.read_table("split")
    for (fold, role), rows in split.query("role != 'test'").groupby(["fold", "role"]).row:
        assert pd.read_csv(f"out/fold-{fold}/{role}.csv", dtype=str).equals(
            original.loc[rows].reset_index(drop=True)
        )
    with pytest.raises(ConfigError, match="not part of this export"):
        list(export_folds("r", Path("out"), "parquet", None))


def test_new_rows_are_repaired_and_labelled_from_unsealed_rows(project):
    frame = make_grouped_table().assign(u="cm", kind="a")
    features = {"x0": {"unit": "cm", "unit_column": "u"}, "x1": {}, "kind": {"kind": "category"}}
    project.configure_dataset(frame, features=features, identity="who", test=0.3).build("split")
    frame.drop(columns="y").assign(x0=frame.x0 * 10, u="mm", kind="b", distance=1).to_csv(
        "new.csv", sep=";", index=False
    )
    predict_rows("r", Path("new.csv"), Path("out.csv"), None)
    out = pd.read_csv("out.csv")
    train = frame[project.read_table("split").query("fold == 0").role != "test"]
    scale = train[["x0", "x1"]].std()
    index, distance = nearest(train[["x0", "x1"]] / scale, frame[["x0", "x1"]] / scale)
    assert (
        out.neighbor.tolist() == train.index[index].tolist()
        and out.predicted.tolist() == train.y.iloc[index].tolist()
    )
    assert out.distance_.to_numpy() == pytest.approx(np.hypot(distance, 1))
    with pytest.raises(ConfigError, match="overwrite"):
        predict_rows("r", Path("new.csv"), Path("d.csv"), None)
    for kept in ("config/config.yaml", "records/datasets/d/seals/000001.json"):
        with pytest.raises(ConfigError, match="End its name"):
            predict_rows("r", Path("new.csv"), Path(kept), None)


def test_results_are_not_read_while_a_run_may_write_them(project):
    project.configure_dataset(make_grouped_table(count=5)).build("fit")
    with take_lock(project.path):
        for command in (
            lambda: list(export_folds("r", Path("out"), "csv", None)),
            lambda: predict_rows("r", Path("d.csv"), Path("out.csv"), None),
            lambda: explain_prediction("r", 0, None),
        ):
            with pytest.raises(SplitauditError, match="Another run"):
                command()
    with open_current_job("r", "fit", None):
        assert list(export_folds("r", Path("out"), "csv", None))
        with pytest.raises(SplitauditError, match="Another run"):
            take_lock(project.path)
    take_lock(project.path).close()


def test_predict_names_every_column_that_the_new_rows_lack(project):
    frame = make_grouped_table(count=5)
    project.configure_dataset(frame).build("split")
    frame[["x0", "x2"]].rename(columns={"x2": "x2_new", "x0": "X0"}).assign(x33=1).to_csv("new.csv")
    with pytest.raises(DataError, match=r"lacks 3 columns: `x1`, `x2`, `x3` \(did you mean `x33`"):
        predict_rows("r", Path("new.csv"), Path("out.csv"), None)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--time", "day, x0"], r"name one, such as `day`.*time: \{parts"),
        (["--fold-column", "who,day"], "name one, such as `who`"),
        (["--time-format", "%Y"], "Add --time"),
    ],
)
def test_an_option_that_takes_one_column_says_so(project, options, remedy):
    make_grouped_table(count=5).to_csv("t.csv", index=False)
    with pytest.raises(SplitauditError, match=remedy):
        app(["check", "t.csv", "--label", "y", *options], standalone_mode=False)


def test_export_does_not_overwrite_a_dataset(project):
    Path("out/fold-0").mkdir(parents=True)
    make_grouped_table().to_csv("out/fold-0/train.csv", index=False)
    project.configure_dataset(make_grouped_table(), files="out/fold-0/train.csv").build("split")
    with pytest.raises(ConfigError, match="overwrite the data"):
        list(export_folds("r", Path("out"), "csv", None))


def test_explain_shows_the_hand_arithmetic(project):
    frame = pd.DataFrame(
        {
            "x0": [2, 4, 6, "50 mm", 5],
            "x1": [10, 20, 30, 24, None],
            "y": list("abcbb"),
            "part": list("tttvv"),
        }
    )
    project.configure_dataset(
        frame,
        {"given": {"column": "part", "validation": "v"}},
        features={"x0": {"unit": "cm"}, "x1": {}},
    ).build("fit")
    text = explain_prediction("r", 3, None)
    for step in (
        "converted from mm to cm",
        "0.5000",
        "0.4000",
        "0.2500",
        "0.1600",
        "0.6403",
        "runner-up is row 2",
        "0.7810",
        "no tie",
    ):
        assert step in text
    assert "imputed with the mean" in explain_prediction("r", 4, None)
    with pytest.raises(ConfigError, match=r"training row.*3, 4"):
        explain_prediction("r", 0, None)


def test_explain_names_a_tie_and_the_raw_winner(project):
    frame = pd.DataFrame(
        {"x0": [4.9, 5.1, 9, 5], "x1": [0, 0, 1000, 0], "y": list("abca"), "part": list("tttv")}
    )
    run = {"given": {"column": "part", "validation": "v"}}
    project.configure_dataset(frame, run).build("fit")
    assert "They tie" in explain_prediction("r", 3, None)
    project.configure_dataset(frame.assign(x1=[0, 0, 1000, 600]), run)
    assert re.search(
        r"nearest is row 0.*On raw distances, row 2", explain_prediction("r", 3, None), re.DOTALL
    )
