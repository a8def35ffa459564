import numpy as np
import pandas as pd
import pytest

from benchmarks import audit
from splitaudit.checks.registry import CHECKS
from tests.conftest import ROOT, make_grouped_table

RANDOM = {"split": "random", "folds": 5}


def make_plain_table(size=400, seed=0):
    return audit.make_table(np.random.default_rng(seed), size, 4)


@pytest.mark.parametrize("kind", audit.LEAKS)
def test_each_planted_leak_is_found_by_its_check(kind):
    true_effect, actual = audit.audit_planted_leak(kind, 1000, 0.5, seed=1)
    assert true_effect > 0.05 and actual


@pytest.mark.parametrize("kind", audit.CLEAN)
def test_a_clean_table_raises_no_alarm(kind):
    assert audit.audit_clean_table(kind, 600, seed=1)[0] == []


def test_every_check_has_a_row_a_remedy_and_a_section_in_the_docs(project):
    findings = project.configure_dataset(make_plain_table()).build().read_findings()
    assert list(findings.index) == [check.name for check in CHECKS]
    assert list(findings.index[findings.status == "not_checked"]) == [
        "identity",
        "time",
    ]
    assert (findings.detail.str.len() > findings.summary.str.len()).all()
    assert all(f"`{check}`" in (ROOT / "docs/audit.md").read_text() for check in findings.index)


def test_overlaps_are_counted_and_located(project):
    frame = make_grouped_table()
    frame.loc[:9, ["x0", "x1", "x2", "x3"]] = frame.loc[
        100:109, ["x0", "x1", "x2", "x3"]
    ].to_numpy()
    frame["part"] = np.where(frame.index < 50, "v", "t")
    project.configure_dataset(
        frame, {"given": {"column": "part", "validation": "v"}}, identity="who", time="day"
    ).build()
    actual, valid, train = project.read_findings(), frame[:50], frame[50:]
    assert actual.loc[["twins", "identity", "time"], "status"].tolist() == ["leak"] * 3
    assert actual.loc[["twins", "identity", "time"], "count"].tolist() == [
        10,
        valid.who.isin(train.who).sum(),
        (valid.day <= train.day.max()).sum(),
    ]
    assert actual.total["twins"] == 50 and "`d.csv:2`, `d.csv:3`" in actual.detail["twins"]


@pytest.mark.parametrize(
    ("split", "check", "words"),
    [
        ("time", "identity", "in known groups only"),
        ("identity", "time", "in the same period only"),
    ],
)
def test_an_intended_overlap_narrows_the_claim(project, split, check, words):
    actual = (
        project.configure_dataset(
            make_grouped_table(), {"split": split}, identity="who", time="day"
        )
        .build()
        .read_findings()
    )
    assert actual.status[check] == "clear" and actual["count"][check] > 0
    assert words in project.read_text().split("##")[0]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"scaling": "none"}, "scaling"),
        ({"fit_on": "all"}, "fit_scope"),
        ({"repair_units": False}, "units"),
    ],
)
def test_a_preparation_effect_is_the_difference_of_two_runs(project, setting, cause):
    frame = make_plain_table(120).assign(
        u=["m", "cm"] * 60, x1=lambda f: f.x1**5, x0=lambda f: (f.x0 + 9) * ([1, 100] * 60)
    )
    keys = {"features": {"x0": {"unit": "m", "unit_column": "u"}, "x1": {}, "x2": {}}}
    other = project.configure_dataset(frame, RANDOM, **keys).build().score().value
    project.configure_dataset(frame, RANDOM | setting, **keys).build()
    effect = project.read_table("effects").set_index("cause").effect[cause]
    assert effect == pytest.approx(project.score().value - other) and effect != 0


@pytest.mark.parametrize(
    ("check", "words", "change"),
    [
        ("label_proxy", "being empty", lambda f: f.x0.mask(f.y == 1)),
        ("label_proxy", "numbers the rows", lambda f: f.index * 2),
        ("mixed_units", "about 10", lambda f: (f.x0 + 9) * np.where(f.index % 7, 1, 10)),
        ("mixed_units", "about 2.54", lambda f: (f.x0 + 15) * np.where(f.index % 3, 1, 2.54)),
        ("mixed_units", "about 1000", lambda f: np.exp(f.x0 / 2) * np.where(f.index % 20, 1000, 1)),
        (
            "missingness",
            "depends on the label",
            lambda f: f.x0.mask((f.y == 1) & (f.index % 2 == 0)),
        ),
    ],
)
def test_a_suspect_column_is_named(project, check, words, change):
    actual = (
        project.configure_dataset(make_plain_table().assign(x0=change), RANDOM)
        .build("audit")
        .read_findings()
        .loc[check]
    )
    assert (actual.status, actual.column) == ("suspect", "x0") and words in actual.detail


def test_classes_of_different_size_are_not_mixed_units(project):
    frame = make_plain_table().assign(x0=lambda f: (f.x0 + 9) * 10**f.y)
    assert (
        project.configure_dataset(frame).build("audit").read_findings().status["mixed_units"]
        == "clear"
    )


def test_shift_sees_a_new_range_and_a_new_class(project):
    frame = make_plain_table().assign(t=range(400))
    drifted = (
        project.configure_dataset(frame.assign(x0=frame.x0 + frame.t / 20), time="t")
        .build("audit")
        .read_findings()
    )
    assert (drifted.status["shift"], drifted.column["shift"]) == ("suspect", "x0")
    late = (
        project.configure_dataset(frame.assign(y=frame.y.mask(frame.t >= 380, 2)), time="t")
        .build("audit")
        .read_findings()
    )
    assert (late["count"]["shift"], late.status["shift"], late.bears["shift"]) == (
        20,
        "suspect",
        False,
    )


def test_ties_between_labels_are_a_note(project):
    frame = pd.DataFrame(
        {"x0": [0, 0, 0, 0, 9, 1, 8], "y": list("abbbaba"), "part": list("tttttvv")}
    )
    project.configure_dataset(frame, {"given": {"column": "part", "validation": "v"}}).build()
    assert project.score().value == 0.5
    assert "File order decides 1 of 2 of 1-NN's predictions" in project.read_text()
    assert "No alarm in" in project.read_text() and not project.read_findings().bears.any()


def test_large_tables_are_sampled_and_say_so(project):
    project.configure_dataset(make_plain_table(5000), RANDOM).build()
    assert (
        project.read_table("effects").rows.tolist() == [4000]
        and "seeded sample" in project.read_text()
    )


def test_an_undeclared_missing_code_is_a_note_and_a_class_named_na_reaches_the_verdict(project):
    frame = make_grouped_table()
    frame = frame.assign(x1=frame.x1.mask(frame.index < 9, -999), y=frame.y.replace("ill", "NA"))
    actual = project.configure_dataset(frame).build().read_findings().loc["missingness"]
    assert (actual.status, actual.column, actual["count"]) == ("suspect", "x1", 9)
    assert "`missing: [-999]`" in actual.detail
    verdict = project.read_text().split("##")[0]
    assert "code for missing" in project.read_text() and "`NA` is scored as a class" in verdict
    project.configure_dataset(frame, features={"x0": {}, "x1": {"missing": [-999]}})
    assert project.build().read_findings().status["missingness"] == "clear"


def test_zeros_that_stand_for_missing_are_noted_and_a_floor_is_not(project):
    frame = make_plain_table().assign(x0=lambda f: (100 + 15 * f.x0).mask(f.index % 6 == 0, 0))
    assert project.configure_dataset(frame).build().read_findings().column["missingness"] == "x0"
    frame = make_plain_table().assign(x0=lambda f: f.x0.clip(0))
    assert project.configure_dataset(frame).build().read_findings().status["missingness"] == "clear"
