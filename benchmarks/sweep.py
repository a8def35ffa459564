"""Time each kind of table and each interface, at a usual size and at ten times that."""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.markdown import Row
from benchmarks.timing import (
    REPORT,
    SNAKEMAKE,
    SPLITAUDIT,
    Columns,
    Timing,
    format_growth,
    make_classification_columns,
    scale_rows,
    time_cold_build,
    time_command,
    write_project,
)


def make_codes(row_count: int, level_count: int, prefix: str) -> Any:
    numbers = pa.array(
        np.random.default_rng(level_count + len(prefix)).integers(0, level_count, row_count)
    )
    return pc.binary_join_element_wise(prefix, pc.cast(numbers, pa.string()), "")


def write_table(columns: Columns, path: Path) -> None:
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".xlsx":
        table.to_pandas().to_excel(path, index=False)
    else:
        with gzip.open(path, "wb", 3) if path.suffix == ".gz" else path.open("wb") as file:
            csv.write_csv(table, file)


def transform_features(transform: Callable[[Any], Any]) -> Callable[[int], Columns]:
    return lambda row_count: {
        key: transform(values) if key != "y" else values
        for key, values in make_classification_columns(row_count).items()
    }


def make_timestamped_columns(row_count: int) -> Columns:
    seconds = pa.array(1_700_000_000 + 60 * np.arange(row_count), pa.timestamp("s"))
    return make_classification_columns(row_count) | {
        "who": make_codes(row_count, row_count // 50, "p"),
        "at": pc.strftime(seconds, "%d/%m/%Y %H:%M"),
    }


def make_columns_with_units(row_count: int) -> Columns:
    return make_classification_columns(row_count) | {
        "u": pa.array(["cm", "mm"]).take(np.arange(row_count) % 2)
    }


NUMERIC_FEATURES: dict[str, Any] = {f"x{index}": {} for index in range(8)}
RNG = np.random.default_rng(0)
# The usual row count, the function that makes the columns, the dataset keys, and the runs.
TABLES: dict[str, tuple[int, Callable[[int], Columns], dict[str, Any], dict[str, Any]]] = {
    "long": (100_000, make_classification_columns, {}, {}),
    "wide, 2,000 features": (
        5000,
        lambda row_count: make_classification_columns(row_count, 2000),
        {},
        {},
    ),
    "100k identities": (
        300_000,
        lambda row_count: (
            make_classification_columns(row_count)
            | {"who": make_codes(row_count, row_count // 3, "p")}
        ),
        {"identity": "who"},
        {},
    ),
    "identity and typed dates, random split": (
        100_000,
        make_timestamped_columns,
        {"identity": "who", "time": "at"},
        {"r": {"split": "random"}},
    ),
    "100 classes": (
        100_000,
        lambda row_count: make_classification_columns(row_count, class_count=100),
        {},
        {},
    ),
    "six categories of 3 to 1,000 levels": (
        100_000,
        lambda row_count: (
            make_classification_columns(row_count)
            | {f"c{key}": make_codes(row_count, key, "v") for key in (3, 5, 10, 30, 100, 1000)}
        ),
        {
            "features": NUMERIC_FEATURES
            | {f"c{key}": {"kind": "category"} for key in (3, 5, 10, 30, 100, 1000)}
        },
        {},
    ),
    "half the cells empty": (
        100_000,
        transform_features(lambda values: pa.array(values, mask=RNG.random(len(values)) < 0.5)),
        {},
        {},
    ),
    "90% duplicates": (
        100_000,
        transform_features(lambda values: np.tile(values[: len(values) // 10], 10)),
        {},
        {},
    ),
    "decimal commas": (
        100_000,
        transform_features(
            lambda values: pc.replace_substring(pc.cast(values, pa.string()), ".", ",")
        ),
        {},
        {},
    ),
    "mixed units": (
        100_000,
        make_columns_with_units,
        {"features": NUMERIC_FEATURES | {"x0": {"unit": "cm", "unit_column": "u"}}},
        {},
    ),
    "a column of bad cells": (
        100_000,
        lambda row_count: (
            make_classification_columns(row_count)
            | {"x0": make_codes(row_count, row_count, "bad ")}
        ),
        {},
        {},
    ),
    "ten folds": (100_000, make_classification_columns, {}, {"r": {"folds": 10}}),
    "fifty runs": (
        2000,
        make_classification_columns,
        {},
        {f"r{seed}": {"seed": seed} for seed in range(50)},
    ),
    "gzip": (100_000, make_classification_columns, {"files": "d.csv.gz"}, {}),
    "Parquet": (100_000, make_classification_columns, {"files": "d.parquet"}, {}),
    "xlsx": (10_000, make_classification_columns, {"files": "d.xlsx"}, {}),
}
READ_FRAME = "import pandas, splitaudit; frame = pandas.read_csv('d.csv'); y = frame.pop('y'); "
INTERFACES = {
    "`report.md`, with a locked test set": [*SPLITAUDIT, "run", REPORT],
    "`report.html`": [*SNAKEMAKE, "results/r/report.html"],
    "`final.md`": [*SNAKEMAKE, "results/r/final.md"],
    "`archive.zip`": [*SNAKEMAKE, "results/r/archive.zip"],
    "`verify`": [*SPLITAUDIT, "verify", "results/r/archive.zip"],
    "`reproduce`": [*SPLITAUDIT, "reproduce", "results/r/archive.zip"],
    "`evidence.zip`": [*SNAKEMAKE, "results/r/evidence.zip"],
    "`reproduce --data`": [*SPLITAUDIT, "reproduce", "results/r/evidence.zip", "--data", "d.csv"],
    "`export`": [*SPLITAUDIT, "export", "r", "--out", "exported"],
    "`explain`": [*SPLITAUDIT, "explain", "r"],
    "`predict`, as many new rows": [*SPLITAUDIT, "predict", "r", "d.csv", "--out", "labelled.csv"],
    "`pin`": [*SPLITAUDIT, "pin"],
    "`status`": [*SPLITAUDIT, "status"],
    "`assess --show`": [*SPLITAUDIT, "assess", "--show"],
    "`init`": [*SPLITAUDIT, "init", "fresh"],
    "`check`": [*SPLITAUDIT, "check", "d.csv", "--label", "y"],
    "`splitaudit.check`": [
        sys.executable,
        "-c",
        READ_FRAME + "splitaudit.check(frame.assign(y=y), label='y')",
    ],
    "`splitaudit.Splitter`": [
        sys.executable,
        "-c",
        READ_FRAME + "list(splitaudit.Splitter('grouped', 5).split(frame, y))",
    ],
}


def time_table(name: str, factor: int) -> Timing:
    row_count, make_columns, keys, runs = TABLES[name]
    with tempfile.TemporaryDirectory() as root:
        columns, runs = make_columns(scale_rows(row_count * factor)), runs or {"r": {}}
        directory = write_project(Path(root), columns, runs, **keys)
        write_table(columns, directory / keys.get("files", "d.csv"))
        return time_cold_build(
            directory, *(f"results/{run}/report.md" for run in runs), expect_failure="bad" in name
        )


def time_interfaces(row_count: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as root:
        columns = make_classification_columns(scale_rows(row_count))
        directory = write_project(Path(root), columns, {"r": {}}, test=0.2, manifest="m.yaml")
        write_table(columns, directory / "d.csv")
        time_command(INTERFACES["`pin`"], directory)
        for name, command in INTERFACES.items():
            row = (
                [pq.read_table(directory / "results/r/predictions.parquet")["row"][0]]
                if name == "`explain`"
                else []
            )
            yield time_command([*command, *row], directory)


def measure_tables() -> Iterator[Row]:
    for name, (row_count, *_) in TABLES.items():
        yield format_growth(
            f"{name} ({row_count:,} rows)", time_table(name, 1), time_table(name, 10)
        )


def measure_interfaces() -> Iterator[Row]:
    usual, large = list(time_interfaces(100_000)), time_interfaces(1_000_000)
    yield from map(format_growth, INTERFACES, usual, large, strict=True)
