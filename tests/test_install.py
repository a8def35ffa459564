"""The built wheel, outside the checkout, in a path with spaces: the lesson and an archive."""

import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.conftest import ROOT, Project


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The environment of an installation that has only the wheel's copy of splitaudit."""
    root = tmp_path_factory.mktemp("installed wheel")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", root, ROOT],
        check=True,
        capture_output=True,
    )
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        root / "site",
    ]
    subprocess.run([*install, *root.glob("*.whl")], check=True, capture_output=True)
    return {"PYTHONPATH": str(root / "site")}


def test_the_lesson_s_commands_give_what_it_quotes_and_the_archive_rebuilds(wheel, project):
    assert "installed wheel" in project.run_command(
        [sys.executable, "-c", "from splitaudit.installation import *; print(BUNDLE)"], env=wheel
    )
    lesson = (ROOT / "docs/lesson.md").read_text()
    script = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", lesson))
    output = project.run_command(["bash", "-euc", script], env=wheel)
    quoted = [
        line
        for block in re.findall(r"(?s)```text\n(.*?)```", lesson)
        for line in block.splitlines()
    ]
    assert len(quoted) > 10 and [line for line in quoted if line not in output] == []

    work = Project(project / "lesson")
    work.run_snakemake("results/grouped/archive.zip", env=wheel)
    (work / "results/grouped/archive.zip").rename(project / "archive.zip")
    work.path.rename(project / "gone")
    assert "so are the reports" in project.run_cli("reproduce", "archive.zip", env=wheel)


@pytest.mark.parametrize(("name", "broken"), [("cloudpickle", "3.0"), ("joblib", "1.4")])
def test_the_lower_bounds_exclude_releases_that_crash_on_python_3_15(name, broken):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    [requirement] = [r for r in map(Requirement, project["dependencies"]) if r.name == name]
    assert broken not in requirement.specifier
