import gc
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import settings

from splitaudit.workflow.direct import build_rule

ROOT = Path(__file__).parent.parent
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# As the command does: the libraries' lasting objects make each collection slow.
gc.set_threshold(200_000)


class Project:
    """A working directory. The `run_*` methods start processes; `build` runs in this one."""

    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def configure(self, config):
        (self / "config").mkdir(exist_ok=True)
        (self / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def replace_text(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))

    def configure_dataset(self, frame, run=None, **dataset_keys):
        """One dataset `d` from a frame whose features are x0, x1, ..., and one run `r`."""
        frame.to_csv(self / "d.csv", index=False)
        features = [name for name in frame if re.fullmatch(r"x\d+", name)]
        dataset = {"files": "d.csv", "label": "y", "features": features} | dataset_keys
        self.configure({"datasets": {"d": dataset}, "runs": {"r": run or {}}})
        return self

    def build(self, stage="report", run="r"):
        build_rule(stage, run)
        return self

    def read_table(self, name, run="r"):
        return pd.read_parquet(self / f"results/{run}/{name}.parquet")

    def read_text(self, name="report.md", run="r"):
        return (self / f"results/{run}/{name}").read_text()

    def read_findings(self, run="r"):
        return self.read_table("findings", run).set_index("check")

    def score(self, run="r", model="nearest"):
        return self.read_table("scores", run).set_index(["model", "metric"]).loc[model, "accuracy"]

    def make_command(self, *arguments):
        local = self / "Snakefile"
        snakefile = local if local.exists() else ROOT / "Snakefile"
        return [sys.executable, "-m", "snakemake", *arguments, "-s", str(snakefile), "--cores", "4"]

    def run_command(self, command, fails=False, **options):
        # A cluster job finds its Python on the path.
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options["env"] = os.environ | {"PATH": path} | options.get("env", {})
        process = subprocess.run(
            command,
            cwd=self.path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=240,
            **options,
        )
        assert bool(process.returncode) == fails, process.stdout
        assert "Traceback" not in process.stdout and "RuleException" not in process.stdout, (
            process.stdout
        )
        return process.stdout

    def run_snakemake(self, *arguments, **options):
        return self.run_command(self.make_command(*arguments), **options)

    def list_executed_jobs(self, *arguments, **options):
        """The (rule, run or dataset) of every job that ran."""
        output = self.run_snakemake(*arguments, **options)
        jobs = re.findall(
            r"rule (\w+):\n(?:    .*\n)*?    log: results/(?:datasets/)?([^/]+)/", output
        )
        return set(jobs)

    def run_cli(self, *arguments, **options):
        return self.run_command(
            [sys.executable, "-m", "splitaudit", *map(str, arguments)], **options
        )

    def read_outputs(self):
        """Return the outputs that must not depend on the directory, threads or clock."""
        paths = [
            p
            for p in (self / "results").rglob("*")
            if p.suffix == ".parquet" or p.name == "report.md"
        ]
        return {
            str(p.relative_to(self.path)): p.read_bytes()
            for p in paths
            if p.parent.name != "shards"
        }


def copy_checkout(path):
    for name in ("src", "workflow", "profiles", "config", "data"):
        shutil.copytree(ROOT / name, path / name, ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copy(ROOT / "Snakefile", path)
    return Project(path)


@pytest.fixture(scope="session", autouse=True)
def _leave_checkout(tmp_path_factory):
    """The checkout is a project, in whose records `splitaudit.check` would log every call."""
    with chdir(tmp_path_factory.mktemp("working_directory")):
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    directory = tmp_path / "a project"
    directory.mkdir()
    monkeypatch.chdir(directory)
    return Project(directory)


@pytest.fixture
def examples(project):
    for name in ("config", "data"):
        shutil.copytree(ROOT / name, project / name)
    return project


def make_grouped_table(count=30, group_size=8, seed=0, strength=2.0):
    """Return shuffled rows over 40 days, in groups that each have an offset and one label."""
    rng = np.random.default_rng(seed)
    group_ids = np.repeat(np.arange(count), group_size)
    values = strength * rng.normal(size=(count, 4))[group_ids] + rng.normal(
        size=(len(group_ids), 4)
    )
    frame = pd.DataFrame(values.round(3), columns=[f"x{index}" for index in range(4)])
    frame["who"] = [f"P{index:03}" for index in group_ids]
    frame["day"] = np.datetime64("2024-01-01") + rng.integers(0, 40, len(group_ids)).astype(
        "timedelta64[D]"
    )
    frame["y"] = np.array(["ill", "well"])[group_ids % 2]
    return frame.sample(frac=1, random_state=seed).reset_index(drop=True)


@pytest.fixture
def skip_table_checks(monkeypatch):
    """Let `trace` audit the script's own steps only."""
    monkeypatch.setattr("splitaudit.tracing.correction.run_table_checks", lambda *_: None)
