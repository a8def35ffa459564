import itertools
import json
import os
import pty
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml

from splitaudit import ConfigError
from splitaudit.commands.status import describe_records, export_attempts
from splitaudit.holdout.records import ASSESSMENTS
from splitaudit.tutorial import assessment
from tests.conftest import ROOT


def solve_by_hand(sheet):
    """Solve a printed case as a learner would, without calling splitaudit."""
    rows = [
        [c.strip() for c in line.split("|")[1:-1]]
        for line in sheet.splitlines()
        if re.match(r"\| +\d \|", line)
    ]
    first, second = ([float(row[index]) for row in rows] for index in (3, 5))
    first[5] = (first[5] - 32) / 1.8 if rows[5][4] == "°F" else first[5] / 10
    z = [
        [(x - statistics.mean(c[:5])) / statistics.stdev(c[:5]) for x in c] for c in (first, second)
    ]
    evidence_kind = "development evidence" if "reports the best" in sheet else "untouched test"
    question = "new sites" if rows[5][1] not in [row[1] for row in rows[:5]] else "later days"
    return {
        "split": "identity" if "never seen" in sheet else "time",
        "repair": round(first[5], 2),
        "z": round(z[0][5], 2),
        "nearest": 1 + min(range(5), key=lambda index: sum((c[index] - c[5]) ** 2 for c in z)),
        "baseline": statistics.mode(row[6] for row in rows[:5]),
        "claim": re.search(rf"- \((\w)\) .*{evidence_kind}.*{question}", sheet)[1],
    }


def submit_case(name, learner, **changes):
    answers = solve_by_hand(assessment.get_next_attempt(learner, name).render("sheet")) | changes
    Path("a.yaml").write_text(yaml.safe_dump({name: answers}))
    return "".join(assessment.submit_file(Path("a.yaml"), learner, None))


@pytest.mark.parametrize("name", assessment.CASES)
def test_hand_arithmetic_gets_full_marks_on_cases_that_vary(project, name):
    sheets = {
        assessment.get_next_attempt(f"learner {index}", name).render("sheet").split("|", 1)[1]
        for index in range(15)
    }
    assert len(sheets) == 15 and not any(
        "standard deviation 1" in sheet or "Likely" in sheet for sheet in sheets
    )
    assert all(
        submit_case(name, f"learner {index}").startswith("**6 of 6**") for index in range(15)
    )


def test_neither_wording_length_nor_position_reveals_the_correct_claim(project):
    correct, offered = [], set()
    for name, index in itertools.product(assessment.CASES, range(40)):
        attempt = assessment.get_next_attempt(f"learner {index}", name)
        claims = dict(re.findall(r"- \((\w)\) (.*)", attempt.render("question", "claim")))
        offered.add(frozenset(claims.values()))
        correct += [letter := attempt.case.answers["claim"], claims[letter]]
    # All cases offer the same four texts, and each text and letter is right in some.
    assert len(offered) == 1 and len(counts := Counter(correct)) == 8
    assert max(counts.values()) < 80 * 0.4


@pytest.mark.parametrize("sample", ["format-1", "format-2"])
def test_stored_attempts_still_open_and_count(project, sample):
    shutil.copytree(ROOT / f"tests/samples/{sample}/project/records", "records")
    stored = json.loads((ASSESSMENTS / "000001.json").read_text())["record"]
    assert "recorded as practice" in submit_case(stored["case"], stored["learner"])
    assert re.search(rf"{stored['case']} +\| {stored['score']} of 6 +\| 6", describe_records())


def test_a_wrong_answer_is_explained_by_its_likely_mistake(project):
    case = assessment.get_next_attempt("a", "sensor-site").case
    values = [
        case.answers["repair"] if index == 5 else x
        for index, x in enumerate(case.recorded[:, 0].tolist())
    ]
    leaky = (values[5] - statistics.mean(values)) / statistics.stdev(values)
    text = submit_case("sensor-site", "a", z=round(leaky, 2), repair=float(case.recorded[5, 0]))
    assert (
        text.startswith("**4 of 6**")
        and "fitted on all rows" in text
        and "unit was not converted" in text
    )


def test_a_mistyped_file_submits_nothing(project):
    with pytest.raises(ConfigError, match=r"z: `abc` is not a number.*Nothing was submitted"):
        submit_case("sensor-site", "a", z="abc")
    assert not ASSESSMENTS.exists()


def run_in_terminal(*answers):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "splitaudit", "assess", "sensor-site", "--learner", "=Learner"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        output = b""
        for index, answer in enumerate(answers, 1):
            while len(re.findall(rb"[a-z]> ", output)) < index:
                output += os.read(controller, 4096)
            os.write(controller, b"\4" if answer is None else f"{answer}\n".encode())
        while process.poll() is None:
            try:
                output += os.read(controller, 4096)
            except OSError:
                break
    os.close(controller)
    return output.decode()


def test_a_perfect_retry_leaves_a_poor_first_submission_as_it_was(project):
    first_sheet = assessment.get_next_attempt("=learner", "sensor-site").render("sheet")
    assert "abandoned" in run_in_terminal("time", None) and not ASSESSMENTS.exists()
    correct = solve_by_hand(first_sheet)
    assert "Try again" in run_in_terminal(
        "radnom", "random", 0, 9, correct["nearest"] % 5 + 1, correct["baseline"], correct["claim"]
    )
    first = (ASSESSMENTS / "000001.json").read_bytes()
    retry_sheet = assessment.get_next_attempt("=learner", "sensor-site").render("sheet")
    assert retry_sheet.split("|", 1)[1] != first_sheet.split("|", 1)[1]
    assert "6 of 6" in run_in_terminal(*solve_by_hand(retry_sheet).values())
    assert (ASSESSMENTS / "000001.json").read_bytes() == first
    assert re.search(r"sensor-site \| 2 of 6 +\| 6", describe_records())
    export_attempts(Path("class.csv"))
    assert pd.read_csv("class.csv")[["learner", "kind", "score"]].to_numpy().tolist() == [
        ["'=Learner", "first", 2],
        ["'=Learner", "practice", 6],
    ]
