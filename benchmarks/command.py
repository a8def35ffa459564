"""Time the workflow against its peers.

To time cleanlab and deepchecks too, set CLEANLAB_PYTHON and DEEPCHECKS_PYTHON to interpreters that
have them.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.markdown import Row
from benchmarks.timing import (
    PEER_SCRIPT,
    REPORT,
    SNAKEMAKE,
    SPLITAUDIT,
    Timing,
    format_slowdown,
    format_speedup,
    make_classification_columns,
    scale_rows,
    time_cold_build,
    time_command,
    time_one_rule,
    write_csv,
    write_project,
)
from splitaudit.commands.project import init_project


def _make_project(directory: Path, row_count: int) -> Path:
    columns = make_classification_columns(scale_rows(row_count))
    return write_csv(write_project(directory / str(row_count), columns, {"r": {}}), columns)


def measure_iris(directory: Path, one_rule: Timing) -> Row:
    init_project(directory / "iris")
    iris = time_cold_build(directory / "iris", "results/grouped/report.md", repeat_count=5)
    return format_slowdown("cold Iris run", iris, "one-rule Snakefile", one_rule, "at most 1.25×")


def _measure_large_tables(directory: Path, one_rule: Timing) -> Iterator[Row]:
    project = _make_project(directory, 1_000_000)
    million = time_cold_build(project, REPORT, repeat_count=5)
    for script, title, target in (
        ("nearest_holdout", "scikit-learn script", "5×, under 1.5 GB"),
        ("pykdtree_holdout", "pyarrow + pykdtree script", "1.5×"),
    ):
        peer = time_command([*PEER_SCRIPT, script, "d.csv"], project, repeat_count=3)
        yield format_speedup("cold run, 1M × 8", million, title, peer, target)
    rerun = time_command([*SNAKEMAKE, REPORT], project, repeat_count=5)
    yield format_slowdown(
        "no-op rerun, 1M × 8", rerun, "one-rule Snakefile", one_rule, "at most 1×"
    )
    large = time_cold_build(_make_project(directory, 10_000_000), REPORT)
    yield format_slowdown("cold run, 10M × 8", large, "our 1M", million, "at most 15×, under 8 GB")


def _measure_auditors(directory: Path) -> Iterator[Row]:
    project = _make_project(directory, 100_000)
    command = [*SPLITAUDIT, "check", "d.csv", "--label", "y"]
    for name, target in (("cleanlab", "10×"), ("deepchecks", "1×")):
        if python := os.environ.get(f"{name.upper()}_PYTHON"):
            ours = time_command(command, project, ["d-audit"], 3)
            peer = time_command([python, PEER_SCRIPT[1], name, "d.csv"], project)
            yield format_speedup("`check`, 100k × 8", ours, name, peer, target)


def measure_workflow() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        one_rule = time_one_rule(directory)
        yield measure_iris(directory, one_rule)
        yield from _measure_large_tables(directory, one_rule)
        yield from _measure_auditors(directory)
