"""The headline timings: `check` on real files, the Python API, `trace`, `run` and a cold start."""

import shutil
import statistics
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import splitaudit
from benchmarks.check import make_grouped_columns, measure_million_rows
from benchmarks.command import measure_iris
from benchmarks.markdown import Row
from benchmarks.real.tasks import Task, read_tasks
from benchmarks.timing import (
    PEER_SCRIPT,
    SPLITAUDIT,
    Timing,
    format_slowdown,
    scale_rows,
    time_command,
    time_one_rule,
    write_csv,
)

# It has two leaks: the scaler is fitted before the split, and people are on both sides of it.
TRACED_SCRIPT = """
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv("d.csv")
X = StandardScaler().fit_transform(frame.drop(columns=["y", "person"]))
X_train, X_test, y_train, y_test = train_test_split(X, frame["y"], random_state=0)
model = RandomForestClassifier(random_state=0).fit(X_train, y_train)
print(accuracy_score(y_test, model.predict(X_test)))
"""


def _time_file(task: Task) -> tuple[Timing, Timing]:
    """Return the timings of `check --json` and of the extra trees script on the task's file."""
    encoding = [] if task.encoding == "utf-8" else ["--encoding", task.encoding]
    check = [*SPLITAUDIT, "check", "d.csv", "--label", task.target, "--json", *encoding]
    script_arguments = ["d.csv", task.encoding, task.task, task.target, *task.identifiers]
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(task.file, Path(name, "d.csv"))
        script = [*PEER_SCRIPT, "extra_trees", *script_arguments]
        return time_command(check, Path(name)), time_command(script, Path(name))


def measure_files(directory: Path, step: int) -> Iterator[Row]:
    """Time every `step`-th file of `directory` in order of size, starting from the largest."""
    tasks = sorted(read_tasks(directory), key=lambda task: -task.file.stat().st_size)[::step]
    ratios = []
    for task in tasks:
        row_count, column_count = task.load_table().shape
        work = f"`check --json`, {task.name}, {row_count:,} × {column_count}"
        try:
            ours, peer = _time_file(task)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            yield work, "FAILED", "", "", ""
            continue
        ratios.append(ours.seconds / peer.seconds)
        yield format_slowdown(work, ours, "extra trees in five folds", peer, "")
    for title, aggregate, max_ratio in (("median", statistics.median, 2), ("worst", max, 4)):
        ratio = f"{aggregate(ratios):.2f}× the time"
        yield f"**{title} of {len(ratios)} files**", "", "", ratio, f"at most {max_ratio}×"


def measure_repeated_call() -> Row:
    """Time `splitaudit.check` after its first call in this process, as in a notebook."""
    [task] = read_tasks("real", ["pbcseq"])
    table = task.load_table()
    frame = table.select_dtypes("number").drop(columns=task.target).assign(y=table[task.target])
    features = frame.drop(columns=["y", task.column])
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())

    def run_check() -> None:
        splitaudit.check(frame, label="y", identity=task.column, model=model)

    def run_script() -> None:
        cross_validate(model, features, frame.y, cv=StratifiedKFold(shuffle=True, random_state=0))
        cross_validate(model, features, frame.y, cv=GroupKFold(), groups=frame[task.column])

    ours, peer = (
        np.median(timeit.repeat(function, number=1, repeat=4)[1:])
        for function in (run_check, run_script)
    )
    work = "`splitaudit.check` again: pbcseq, `identity`, logistic regression"
    against = f"two `cross_validate` calls, {peer:.2f} s"
    return work, f"{ours:.2f} s", against, f"{ours / peer:.1f}× the time", "at most 10×"


def measure_trace() -> Iterator[Row]:
    for row_count in (2000, 20_000):
        with tempfile.TemporaryDirectory() as name:
            directory = write_csv(Path(name), make_grouped_columns(scale_rows(row_count)))
            (directory / "train.py").write_text(TRACED_SCRIPT)
            ours = time_command([*SPLITAUDIT, "trace", "train.py", "--json"], directory)
            peer = time_command([sys.executable, "train.py"], directory)
        work = f"`trace --json`, a random forest on {row_count:,} × 20"
        yield format_slowdown(work, ours, "the script alone", peer, "")


def measure_headline() -> Iterator[Row]:
    yield measure_repeated_call()
    yield from measure_trace()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from measure_million_rows(directory, "classification")
        yield measure_iris(directory, time_one_rule(directory))
