"""The scoring and the runner of the real-table benchmark. No test audits one of its tables."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.real import runner
from benchmarks.real.reference import compute_inflation, make_folds
from benchmarks.real.scoring import (
    TaskResult,
    format_result,
    list_ordinary_features,
    score_output,
    summarize_results,
)
from benchmarks.real.tasks import RDATASETS_SETS, Task, read_tasks
from tests.checking import make_undated_groups
from tests.conftest import make_grouped_table

INDEPENDENT = Task("clean", "y", "classification", "independent", identifiers=["number"])
GROUPED = Task("leaky", "y", "classification", "grouped", 0.05, "who", ["home"], ["number"])
TABLE = pd.DataFrame(
    {
        "y": [0, 1] * 10,
        "age": range(20),
        "job": ["cook", "clerk", None, "smith"] * 5,
        "who": list("abcde") * 4,
        "home": [1, 2] * 10,
        "number": range(20),
        "constant": 1,
        "remark": [f"remark {index}" for index in range(20)],
        "day": ["2024-01-01", "2024-01-02"] * 10,
        "rare": [1, 2] + [None] * 18,
    }
)


def make_result(task, alarms=(), scenarios=(), left_out=(), honest=0.7):
    output = {
        "alarms": [{"check": "a", "columns": columns, "effect": 0.1} for columns in alarms],
        "answer": {
            "honest": honest and {"value": honest},
            "scenarios": [{"kind": "s", "columns": [name], "effect": 0.2} for name in scenarios],
        },
        "features": [name for name in ("age", "job", "who", "home") if name not in left_out],
        "left_out": dict.fromkeys(left_out, "an identity"),
    }
    return score_output(task, TABLE, output, {})


def test_only_ordinary_features_are_expected():
    assert list_ordinary_features(GROUPED, TABLE) == ["age", "job"]


def test_each_measure_counts_its_tables():
    results = [
        make_result(INDEPENDENT, scenarios=["job"]),
        make_result(INDEPENDENT, [["job"]], left_out=["job"], honest=None),
        TaskResult(INDEPENDENT, error="refused"),
        make_result(GROUPED, [["who"], ["age"]], left_out=["who"]),
        make_result(GROUPED, [["age", "home"]]),
        make_result(GROUPED, [["age"], ["who"]]),
        make_result(GROUPED, scenarios=["age", "job", "who"]),
        make_result(GROUPED, scenarios=["age", "job", "day", "who"]),
        TaskResult(GROUPED, error="refused"),
        make_result(replace(GROUPED, inflation=0.049), [["who"]]),
    ]
    assert [value for _, value, _ in summarize_results(results)] == [
        "1 of 2 (50%)",
        "2 of 6 (33%)",
        "3 of 6 (50%)",
        "2 of 10 (20%)",
        "1 of 8 (12%)",
        "1 of 8 (12%)",
    ]
    lines = list(map(format_result, results))
    assert lines[1] == (
        "clean: independent; FALSE ALARM; NO HONEST SCORE; alarm a(job) +0.10; "
        "LEFT OUT job (an identity)"
    )
    assert "in the first alarm" in lines[4] and "MISSED" in lines[5] and "in a scenario" in lines[6]


def test_anonymizing_changes_only_the_header():
    assert runner.anonymize_header('"a\nb","c,d",\r\n"1",2 ,\r\n') == 'c0,c1,c2\r\n"1",2 ,\r\n'


@pytest.mark.parametrize("anonymize", [False, True])
def test_a_file_is_scored_by_the_column_names_of_its_task(tmp_path, anonymize):
    table = make_undated_groups().rename(columns={"who": " whö", "x0": "x0 "}).assign(**{"": None})
    table.to_csv(tmp_path / "visits.csv", index=False, encoding="latin-1")
    (tmp_path / "tasks.yaml").write_text(
        "visits: {target: y, task: classification, kind: grouped, column: whö, "
        "encoding: latin-1, why: Repeated visits.}",
        encoding="utf-8",
    )
    [task] = read_tasks(tmp_path)
    result = runner.check_task(task, anonymize)
    assert result.is_in_first_alarm and not result.left_out


def test_a_refusal_in_a_worker_process_is_counted(tmp_path, capsys):
    (tmp_path / "constant.csv").write_text("x,y\n1,a\n2,a\n")
    (tmp_path / "tasks.yaml").write_text(
        "constant: {target: y, task: classification, kind: independent}"
    )
    runner.main("files", [str(tmp_path)])
    stdout = capsys.readouterr().out
    assert "constant: independent; FAILED: refused: " in stdout
    assert "| crashes and refusals | 1 of 1 (100%) |" in stdout


def test_the_reference_measures_a_real_grouping_and_not_a_random_one():
    frame = make_grouped_table(strength=5).drop(columns="day")
    task = replace(GROUPED, also=[], identifiers=[])
    permuted = frame.assign(who=np.random.default_rng(0).permutation(frame.who))
    assert compute_inflation(task, frame) > 0.2 and abs(compute_inflation(task, permuted)) < 0.05


def test_the_reference_groups_by_a_part_of_an_identifier():
    table = pd.DataFrame({"who": [f"{row % 5}_{row}" for row in range(20)]})
    _, grouped = make_folds(replace(GROUPED, group_pattern="^(.+)_"), table)
    assert [len(set(validation % 5)) for _, validation in grouped] == [1] * 5


def test_the_reference_scores_the_same_later_rows_both_ways():
    days = pd.DataFrame({"day": np.repeat(range(12), 2)})
    shuffled, forward = make_folds(replace(GROUPED, kind="time", column="day"), days)
    for folds in (shuffled, forward):
        assert sorted(row for _, validation in folds for row in validation) == list(range(4, 24))
    assert all(days.day[train].max() < days.day[validation].min() for train, validation in forward)


def test_no_table_is_used_twice_and_every_leak_has_its_column():
    tasks = [task for name in RDATASETS_SETS for task in read_tasks(name)]
    assert len({(task.package, task.item) for task in tasks}) == len(tasks)
    assert all((task.kind == "independent") == (task.column is None) for task in tasks)


@pytest.mark.parametrize("name", RDATASETS_SETS)
def test_each_set_has_the_counts_that_the_readme_gives(name):
    tasks = read_tasks(name)
    kinds = [task.kind for task in tasks]
    counts = [kinds.count(kind) for kind in ("independent", "grouped", "time", "proxy")]
    counts.append(sum(task.is_material for task in tasks))
    readme = Path(runner.__file__).with_name("README.md").read_text(encoding="utf-8")
    [row] = [line for line in readme.splitlines() if line.startswith(f"| `{name}` |")]
    assert [int(cell) for cell in row.split("|")[2:-1]] == counts
