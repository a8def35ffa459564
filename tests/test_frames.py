"""Frames and matrices from other libraries give what the same pandas frame gives."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from splitaudit import ConfigError, Splitter
from splitaudit.io.frames import convert_frame
from splitaudit.io.read import read_files
from splitaudit.io.sheet import Layout
from tests.conftest import make_grouped_table

LIBRARIES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "pyarrow": pa.Table.from_pandas,
}


def read_cells(frame):
    pq.write_table(convert_frame(frame), "t.parquet")
    return read_files([Path("t.parquet")], Layout(["y"])).to_table().to_pydict()


def get_folds(splitter, *data):
    return [[indices.tolist() for indices in fold] for fold in splitter.split(*data)]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_keeps_its_names_and_cells(project, library):
    frame = make_grouped_table(4, 2).astype({"y": "category", "day": "datetime64[us]"})
    frame["emb"] = list(frame[["x0", "x1"]].to_numpy())
    columns = read_cells(LIBRARIES[library](frame))
    assert columns == read_cells(frame) and columns["emb[1]"] == columns["x1"]


def test_arrays_of_any_type_in_a_column_are_one_embedding(project):
    vectors = [np.float32([[1, 2]]), [3, 4.5], None, np.array([5, 6])]
    columns = read_cells(pd.DataFrame({"emb": pd.Series(vectors, dtype=object), "y": list("abab")}))
    assert columns["emb[1]"] == ["2", "4.5", None, "6"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_splitter_finds_the_time_by_name_in_any_frame(library):
    frame, splitter = make_grouped_table(), Splitter("identity_time", 3, time="day")
    other = LIBRARIES[library](frame.drop(columns=["y", "who"]))
    y, groups = pl.Series(frame.y, dtype=pl.Categorical), pa.array(frame.who)
    expected = get_folds(splitter, frame.drop(columns=["y", "who"]), frame.y, frame.who)
    assert get_folds(splitter, other, y, groups) == expected


def test_the_splitter_finds_duplicates_in_a_column_of_embeddings():
    values = np.tile(np.random.default_rng(0).normal(size=(20, 3)), (2, 1))
    splitter = Splitter("grouped", 4)
    assert get_folds(splitter, pd.DataFrame({"emb": list(values)})) == get_folds(splitter, values)


def test_the_splitter_takes_a_duration_in_seconds():
    values, time = np.arange(100.0)[:, None], pd.to_timedelta(np.arange(100), "s")
    [(train, valid)] = Splitter("time", time=time, gap="30s").split(values)
    assert valid.min() - train.max() == 31
    with pytest.raises(ConfigError, match="give it a unit"):
        Splitter("time", time=time, gap=30).split(values)


def make_sparse_matrix(width):
    rng = np.random.default_rng(0)
    coordinates = np.repeat(np.arange(100), 8), rng.integers(width, size=800)
    rows = sparse.csr_array((rng.random(800), coordinates), shape=(100, width))
    return sparse.vstack([rows, rows[:40]], format="csr")


@pytest.mark.parametrize("width", [20, 300])
def test_sparse_rows_are_split_as_dense_ones(width):
    matrix, y = make_sparse_matrix(width), np.arange(140) % 2
    one_hot = sparse.csr_array(np.eye(width)[np.arange(140) % 7])
    for X in (matrix, one_hot):
        expected = get_folds(Splitter(folds=3), X.toarray(), y)
        frame = pd.DataFrame(X.toarray()).astype(pd.SparseDtype(float, 0))
        for form in (X, X.tocoo(), sparse.csc_matrix(X), frame):
            assert get_folds(Splitter(folds=3), form, y) == expected


def test_sparse_input_is_not_made_dense():
    matrix, splitter = make_sparse_matrix(20_000), Splitter("grouped", 3)
    get_folds(splitter, make_sparse_matrix(100))
    tracemalloc.start()
    splits = get_folds(splitter, matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 140 * 20_000 * 8 / 5
    assert all((row in valid) == (row + 100 in valid) for _, valid in splits for row in range(40))
