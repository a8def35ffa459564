"""Time commands, and generate the tables and projects to time them on.

The environment variable BENCHMARK_SCALE multiplies every row count. A value such as 0.01 tests
that the benchmarks run; it also turns off repeats.
"""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import yaml
from pyarrow import csv

from benchmarks.markdown import Row
from splitaudit.commands.project import add_workflow
from splitaudit.installation import PACKAGE

Columns = dict[str, Any]

SNAKEMAKE = [str(Path(sys.executable).with_name("snakemake")), "--cores", "4"]
SPLITAUDIT = [str(Path(sys.executable).with_name("splitaudit"))]
PEER_SCRIPT = [sys.executable, Path(__file__).with_name("peer_scripts.py")]
REPORT = "results/r/report.md"
ONE_RULE_SNAKEFILE = 'rule a:\n    output: "results/a"\n    shell: "touch {output}"\n'
SCALE = float(os.environ.get("BENCHMARK_SCALE", "1"))
MIN_ROW_COUNT = 200
# A child inherits its parent's peak memory, so a small launcher process starts the command.
LAUNCHER = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Timing:
    """The wall time of a command, and the peak memory of its largest process."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def scale_rows(row_count: int) -> int:
    return max(round(row_count * SCALE), MIN_ROW_COUNT)


def compile_package() -> None:
    """Write the package's bytecode, as pip does on installation."""
    compileall.compile_dir(PACKAGE, quiet=1)


def time_command(
    command: Sequence[Any],
    directory: Path,
    outputs: Sequence[str] = (),
    repeat_count: int = 1,
    expect_failure: bool = False,
) -> Timing:
    """Return the median of `repeat_count` runs in `directory`, deleting `outputs` before each."""
    timings = []
    for _ in range(repeat_count if SCALE >= 1 else 1):
        for name in outputs:
            shutil.rmtree(directory / name, ignore_errors=True)
        os.sync()
        start = time.perf_counter()
        process = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
            cwd=directory,
            capture_output=True,
            text=True,
        )
        if bool(process.returncode) != expect_failure:
            raise RuntimeError(f"{command}: exit {process.returncode}\n{process.stderr[-3000:]}")
        timings.append(Timing(time.perf_counter() - start, int(process.stdout) * 1024 / 1e9))
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def time_cold_build(
    directory: Path,
    *targets: str,
    runner: Sequence[str] = SNAKEMAKE,
    repeat_count: int = 1,
    expect_failure: bool = False,
) -> Timing:
    outputs = ["results", "records", ".snakemake"]
    return time_command([*runner, *targets], directory, outputs, repeat_count, expect_failure)


def time_one_rule(directory: Path) -> Timing:
    """Time a Snakefile that does nothing, which is the least that any workflow takes."""
    (directory / "Snakefile").write_text(ONE_RULE_SNAKEFILE)
    return time_cold_build(directory, repeat_count=5)


def format_speedup(work: str, ours: Timing, peer_name: str, peer: Timing, target: str) -> Row:
    ratio = f"{peer.seconds / ours.seconds:.2f}× faster"
    return work, str(ours), f"{peer_name}, {peer.seconds:.2f} s", ratio, target


def format_slowdown(work: str, ours: Timing, peer_name: str, peer: Timing, target: str) -> Row:
    ratio = f"{ours.seconds / peer.seconds:.2f}× the time"
    return work, str(ours), f"{peer_name}, {peer.seconds:.2f} s", ratio, target


def format_growth(name: str, usual: Timing, large: Timing) -> Row:
    return name, str(usual), str(large), f"{large.seconds / usual.seconds:.1f}×"


def make_classification_columns(
    row_count: int, feature_count: int = 8, class_count: int = 3
) -> Columns:
    """Return normal features x0, x1... with four decimals and a small shift for each class y."""
    rng = np.random.default_rng(row_count + feature_count)
    labels = rng.integers(0, class_count, row_count)
    columns = {
        f"x{index}": (rng.normal(size=row_count) + rng.normal(size=class_count)[labels] / 2).round(
            4
        )
        for index in range(feature_count)
    }
    class_names = pa.array([f"class {index}" for index in range(class_count)])
    return columns | {"y": class_names.take(labels)}


def write_csv(directory: Path, columns: Columns) -> Path:
    """Write `columns` to d.csv in `directory`, and return the directory."""
    directory.mkdir(exist_ok=True)
    csv.write_csv(pa.table(columns), directory / "d.csv", csv.WriteOptions(quoting_style="none"))
    return directory


def write_project(directory: Path, columns: Columns, runs: dict[str, Any], **keys: Any) -> Path:
    """Write a project with one dataset, whose defaults `keys` override, and return `directory`."""
    features = [name for name in columns if name.startswith("x")]
    dataset = {"files": "d.csv", "label": "y", "features": features} | keys
    (directory / "config").mkdir(parents=True)
    (directory / "config/config.yaml").write_text(
        yaml.safe_dump({"datasets": {"d": dataset}, "runs": runs})
    )
    add_workflow(directory)
    return directory
