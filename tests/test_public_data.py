"""Public tables with known leakage, in the folder that SPLITAUDIT_PUBLIC_DATA names."""

import json
import os
import shutil
from pathlib import Path

import pytest

DATA_DIRECTORY = os.environ.get("SPLITAUDIT_PUBLIC_DATA")
pytestmark = pytest.mark.skipif(not DATA_DIRECTORY, reason="SPLITAUDIT_PUBLIC_DATA is not set")
VOWEL = "part,{},sex,f0,f1,f2,f3,f4,f5,f6,f7,f8,f9,vowel"


@pytest.fixture
def public(project):
    shutil.copytree(
        Path(DATA_DIRECTORY), project.path, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    for directory in [project.path, *project.path.glob("*/")]:
        directory.chmod(0o755)
    return project


@pytest.mark.parametrize(
    ("run", "accuracy", "within", "effects"),
    [
        ("parkinsons_random", 0.935, 0.03, {"identity": 0.20}),
        ("parkinsons_identity", 0.758, 0.08, {}),
        ("vowel_random", 0.985, 0.03, {"identity": 0.38}),
        ("vowel_identity", 0.591, 0.08, {}),
        ("vowel_given", 234 / 462, 1e-12, {}),
        ("vowel_given_raw", 260 / 462, 1e-12, {}),
        ("wine_random", 0.636, 0.03, {"twins": 0.11}),
        ("wine_grouped", 0.522, 0.03, {}),
        ("occupancy_random", 0.987, 0.03, {"time": 0.32}),
        ("occupancy_time", 0.593, 0.08, {}),
        ("beijing_random", 0.868, 0.03, {}),
        ("beijing_identity", 0.73, 0.08, {}),
        ("beijing_time", 0.610, 0.08, {}),
        ("beijing_both", 0.620, 0.08, {}),
        ("penguins_grouped", 0.979, 0.03, {}),
    ],
)
def test_scores_and_effects_agree_with_an_independent_script(
    public, run, accuracy, within, effects
):
    public.replace_text("config/config.yaml", f"  {run}: {{", f"  {run}: {{metric: accuracy, ")
    assert public.build(run=run).score(run).value == pytest.approx(accuracy, abs=within)
    actual = public.read_table("effects", run).query("model == 'nearest'").set_index("cause").effect
    assert actual[list(effects)].to_dict() == pytest.approx(effects, abs=0.05)
    assert ("leak" in set(public.read_findings(run).status)) == run.endswith("random")


@pytest.mark.parametrize(
    ("arguments", "check", "column"),
    [
        (["parkinsons.data", "--label", "status"], "hidden_identity", "name"),
        (
            ["occupancy/*.txt", "--label", "Occupancy", "--ignore", "Light"],
            "hidden_identity",
            "date",
        ),
        (["winequality-red.csv", "--label", "quality"], "twins", None),
        (
            ["vowel-context.data", "--label", "vowel", "--columns", VOWEL.format("speaker")],
            "hidden_identity",
            "speaker",
        ),
        (
            ["vowel-context.data", "--label", "vowel", "--columns", VOWEL.format("q")],
            "hidden_identity",
            "q",
        ),
        (["penguins-raw.csv", "--label", "Species"], None, None),
    ],
)
@pytest.mark.slow
def test_check_names_the_leak_from_the_label_alone(public, arguments, check, column):
    random = json.loads(public.run_cli("check", *arguments, "--json"))["runs"][0]
    alarms = [(f["check"], f["column"]) for f in random["findings"] if f["bears"]]
    assert (check, column) in alarms if check else not alarms
