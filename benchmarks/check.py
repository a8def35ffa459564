"""Time `check` and `run` on generated tables against the scripts that they replace."""

import compileall
import os
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.markdown import Row
from benchmarks.timing import (
    PEER_SCRIPT,
    REPORT,
    SPLITAUDIT,
    Columns,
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
from splitaudit.core.features import Features
from splitaudit.core.target import make_class_target
from splitaudit.detection.traces import find_traces

CHECK = [*SPLITAUDIT, "check", "d.csv", "--label", "y", "--json"]
# The row count, feature count, maximum ratio to the script's time, and repeat count.
SHAPES = [(500, 8, 2.5, 3), (100_000, 8, 1, 1), (20_000, 384, 2.5, 1), (200, 20_000, 3, 1)]


def make_grouped_columns(row_count: int, feature_count: int = 20, group_size: int = 10) -> Columns:
    """Return a binary task whose features include a random effect of the column `person`."""
    rng, group_count = np.random.default_rng(0), row_count // group_size
    columns = make_classification_columns(row_count, feature_count, class_count=2)
    group_ids = rng.integers(0, group_count, row_count)
    for name in list(columns)[:feature_count]:
        columns[name] = (columns[name] + rng.normal(size=group_count)[group_ids] / 2).round(4)
    return columns | {"person": [f"P{group_id}" for group_id in group_ids]}


def make_regression_columns(row_count: int) -> Columns:
    columns = make_classification_columns(row_count)
    noise = np.random.default_rng(0).normal(size=row_count)
    return columns | {"y": (columns["x0"] + columns["x1"] * columns["x2"] + noise).round(4)}


def _measure_trace_checks(columns: Columns, shape: str, check: Timing) -> Row:
    """Time the search for preprocessing traces, excluding imports, as a fraction of `check`."""
    *names, label = columns
    values = np.column_stack([columns[name] for name in names])
    features = Features(tuple(names), values, np.zeros(len(names), bool), np.ones(len(names)))
    classes, codes = np.unique(columns[label].to_pylist(), return_inverse=True)
    target, rows = make_class_target(codes, classes.tolist()), np.arange(len(codes))
    times = timeit.repeat(lambda: find_traces(features, target, rows), number=1, repeat=3)
    seconds = float(np.median(times))
    against, fraction = f"`check`, {check.seconds:.2f} s", f"{seconds / check.seconds:.1%} of it"
    return f"the trace checks, {shape}", f"{seconds:.2f} s", against, fraction, "at most 10%"


def _measure_shapes(directory: Path) -> Iterator[Row]:
    one_rule = time_one_rule(directory)
    for row_count, feature_count, max_ratio, repeat_count in SHAPES:
        columns = make_classification_columns(scale_rows(row_count), feature_count)
        shape = f"{row_count:,} × {feature_count:,}"
        project = write_csv(directory / str(row_count), columns)
        ours = time_command(CHECK, project, ["d-audit"], repeat_count)
        peer = time_command([*PEER_SCRIPT, "nearest_folds", "d.csv"], project, (), repeat_count)
        work = f"`check`, {shape}"
        yield format_slowdown(work, ours, "1-NN in five folds", peer, f"at most {max_ratio}×")
        rerun, work = time_command(CHECK, project, repeat_count=3), f"unchanged {work}"
        yield format_slowdown(work, rerun, "one-rule Snakefile", one_rule, "at most 1×")
        yield _measure_trace_checks(columns, shape, ours)


def _measure_user_model(directory: Path) -> Row:
    project = write_csv(directory / "grouped", make_grouped_columns(scale_rows(15_000)))
    options = ["--identity", "person", "--model", "RandomForestClassifier"]
    ours = time_command([*CHECK, *options], project)
    peer = time_command([*PEER_SCRIPT, "shuffled_and_grouped", "d.csv"], project)
    work = "`check` with a random forest, 15,000 × 20"
    return format_slowdown(work, ours, "two `cross_validate` calls", peer, "at most 1.3×")


def measure_million_rows(directory: Path, task: str) -> Iterator[Row]:
    """Time `run` against a script, and the checkout at the absolute path BASELINE_CHECKOUT."""
    make_columns = make_regression_columns if task == "regression" else make_classification_columns
    columns = make_columns(scale_rows(1_000_000))
    project = write_csv(write_project(directory / task, columns, {"r": {}}), columns)
    ours = time_cold_build(project, REPORT, runner=[*SPLITAUDIT, "run"], repeat_count=3)
    work = f"`run`, 1M × 8, {task}"
    if checkout := os.environ.get("BASELINE_CHECKOUT"):
        compileall.compile_dir(f"{checkout}/src", quiet=1)
        runner = ["env", f"PYTHONPATH={checkout}/src", *SPLITAUDIT, "run"]
        baseline = time_cold_build(project, REPORT, runner=runner, repeat_count=3)
        yield format_slowdown(
            work, ours, "the baseline release", baseline, "at most 0.67× of 0.2.0"
        )
    peer = time_command([*PEER_SCRIPT, "nearest_holdout", "d.csv"], project)
    yield format_speedup(work, ours, "scikit-learn script", peer, "6×")


def measure_check() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        yield from _measure_shapes(Path(name))
        yield _measure_user_model(Path(name))
        for task in ("classification", "regression"):
            yield from measure_million_rows(Path(name), task)
