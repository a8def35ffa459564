"""The recipes of docs/architecture.md, followed to the letter in a copy of the checkout."""

import json
import re

import numpy as np

from tests.checking import make_independent_table
from tests.conftest import ROOT, copy_checkout

MODULE_BLOCK = re.compile(r"```python\n# (src/\S+)\n(.*?)```", re.DOTALL)
ENTRY_BLOCK = re.compile(r"```diff\n--- (src/\S+)\n(.*?)```", re.DOTALL)


def apply_diff(project, name, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if not line.startswith("+"))
        project.replace_text(name, old, "".join(line[1:] for line in lines))


def test_a_check_and_a_split_kind_each_take_one_module_and_one_entry(tmp_path):
    project, text = copy_checkout(tmp_path), (ROOT / "docs/architecture.md").read_text()
    modules, entries = MODULE_BLOCK.findall(text), ENTRY_BLOCK.findall(text)
    assert len(modules) == len(entries) == 2
    for name, source in modules:
        (project / name).write_text(source)
    for name, diff in entries:
        apply_diff(project, name, diff)
    noise = np.random.default_rng(1).normal(size=200)
    frame = make_independent_table(200).assign(outcome_date=lambda f: 1.8 * f.y + noise)
    frame.to_csv(project / "t.csv", index=False)

    arguments = ["check", "t.csv", "--label", "y", "--split", "interleaved"]
    environment = {"PYTHONPATH": str(project / "src")}
    screen = project.run_cli(*arguments, env=environment)
    data = json.loads(project.run_cli(*arguments, "--json", env=environment))

    assert "`outcome_date` is named like an outcome" in screen
    assert "`--ignore outcome_date`" in screen
    [alarm] = data["alarms"]
    assert (alarm["check"], alarm["columns"]) == ("outcome_name", ["outcome_date"])
    assert data["answer"]["honest"]["value"] < data["answer"]["reported"]["value"] - 0.03
    project.path = project / "t-audit"
    validated = project.read_table("split", "interleaved").query("role == 'validation'")
    assert len(validated) == 200 and (validated.fold == validated.row % 5).all()
