"""Ingest and repair in memory: the same tables as from files, and every invalid cell reported."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandera.config import config_context

from splitaudit import DataError
from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.spatial_blocks import find_block_sizes
from splitaudit.io import validation
from splitaudit.io.feature_choice import choose_features
from splitaudit.io.ingest import ingest_table
from splitaudit.io.read import make_raw_table, read_files
from splitaudit.io.sheet import Layout

pytestmark = pytest.mark.usefixtures("project")


def read_text(text, required=("y",)):
    Path("t.csv").write_text(text, encoding="utf-8")
    return read_files([Path("t.csv")], Layout(list(required)))


def ingest_features(raw, features, problems_path=None, **keys):
    config = DatasetConfig(files="t.csv", label="y", features=features, **keys)
    return ingest_table(raw, config, ["t.csv"], problems_path=problems_path)


def test_a_table_in_memory_is_read_as_its_parquet_file():
    table = pa.table(
        {
            "y": ["a", None, "b"],
            "single": pa.array([5.1, None, 2], pa.float32()),
            "seconds": pa.array([datetime(2024, 1, day) for day in (1, 2, 3)], pa.timestamp("s")),
            "day": pa.array([date(2024, 1, day) for day in (1, 2, 3)], pa.date64()),
            "elapsed": pa.array([1, 2, 3], pa.duration("ms")),
            "amount": [Decimal("1.50"), None, Decimal("2.25")],
            "code": pa.array([7, 7, 9]).dictionary_encode(),
            "flag": [True, False, None],
            "emb": [[1.0, 2.0], None, [3.0, 4.0]],
        }
    )
    pq.write_table(table, "t.parquet")
    expected = read_files([Path("t.parquet")], Layout(["Y"]))
    raw = make_raw_table({"t.parquet": table}, Layout(["Y"]))
    assert raw.to_table().equals(expected.to_table()) and raw.types == expected.types


def test_one_raw_table_serves_configs_with_other_spellings():
    raw = read_text("Body Mass,y\n1.5,a\n2.5,b\n")
    for name in ("body_mass", "Body Mass"):
        assert ingest_features(raw, [name]).columns[name].to_pylist() == [1.5, 2.5]
    with pytest.raises(DataError, match=r"no column `body mess`. Did you mean `Body Mass`"):
        ingest_features(raw, ["body mess"])


INVALID_TABLE = """a,b,c,u,k,y
1,9,1,cm,p,x
7,x,2,,#REF!,z
inf,2,300,mm,q,x
2,,,,#N/A,z
"""
FEATURES = {
    "a": {"range": [0, 5]},
    "b": {"range": [0, 5]},
    "c": {"unit": "cm", "unit_column": "u", "range": [0, 29]},
    "k": {"kind": "category", "missing": "#N/A"},
}


def test_the_schema_reports_every_invalid_cell_with_its_line():
    with pytest.raises(DataError, match="8 cell"):
        ingest_features(read_text(INVALID_TABLE), FEATURES, Path("problems.csv"))
    listing = pd.read_csv("problems.csv")
    listing["problem"] = listing.problem.str.split("[.,]").str[0]
    assert listing.drop(columns="file").to_numpy().tolist() == [
        [4, "a", "inf", "infinite"],
        [3, "a", "7", "outside its `range`"],
        [4, "a", "inf", "outside its `range`"],
        [2, "b", "9", "outside its `range`"],
        [3, "b", "x", "text where a number belongs"],
        [4, "c", "300", "outside its `range`"],
        [3, "c", "2", "a value without its unit"],
        [3, "k", "#REF!", "a spreadsheet's error"],
    ]


def test_validation_cannot_be_disabled_and_writes_no_file_by_default():
    raw = read_text(INVALID_TABLE)
    with config_context(validation_enabled=False), pytest.raises(DataError, match="line 3: `7`"):
        ingest_features(raw, FEATURES)
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_a_wide_table_is_validated_in_one_call_for_each_schema(monkeypatch):
    calls, validate_schema = [], validation.validate_schema

    def record_call(*arguments, **options):
        calls.append(arguments)
        validate_schema(*arguments, **options)

    monkeypatch.setattr(validation, "validate_schema", record_call)
    columns = {f"x{index}": [0.5, 0.25, 0.75] for index in range(300)}
    columns["x217"] = [0.5, 1.25, 0.75]
    raw = make_raw_table({"t.parquet": pa.table(columns | {"y": list("aba")})}, Layout(["y"]))
    with pytest.raises(DataError, match=r"(?s)^1 cell.*`x217`.*line 2: `1.25`"):
        ingest_features(raw, {name: {"range": [0, 1]} for name in columns})
    assert len(calls) == 2


@pytest.mark.parametrize("header", ["x,y", "\ufeffx,y", " x , y", '\ufeff"x","y"'])
def test_a_header_that_concatenation_repeats_is_skipped_and_counted(header):
    ingested = ingest_features(read_text(f"x,y\n1,a\n{header}\n2,b\n{header}\n3,a\n"), ["x"])
    assert ingested.columns["x"].to_pylist() == [1, 2, 3] and ingested.repeated_header_count == 2
    assert ingested.locations["line"].to_pylist() == [2, 4, 6]


@pytest.mark.parametrize("text", ["0,1\n0,1\n2,3\n4,5\n", "a,b\na,b\na,c\nd,b\n"])
def test_a_data_row_that_equals_the_header_is_kept(text):
    assert len(read_text(text, text[:3].split(",")).line_numbers) == 3


def test_a_duplicated_column_name_is_an_error_only_where_it_is_referred_to():
    raw = read_text("x,w,x,y\n1,2,3,a\n4,5,6,b\n")
    features = choose_features(raw, {"y": "label"}, []).features
    columns = ingest_features(raw, features).columns
    assert [columns[name].to_pylist() for name in ("x (1)", "x (2)")] == [[1, 4], [3, 6]]
    with pytest.raises(DataError, match=r"`x` twice, as columns 1 and 3. Write `x \(1\)`"):
        ingest_features(raw, ["X"])


def test_a_nominal_label_is_classified_however_rare_its_classes_are():
    levels = ",".join(map(str, range(30)))
    rows = "".join(f"{index}.5,{index}\n" for index in range(30))
    raw = read_text(f"@relation r\n@attribute x real\n@attribute y {{{levels}}}\n@data\n{rows}")
    assert not ingest_features(raw, ["x"]).numeric_label
    assert ingest_features(raw, ["x"], task="regression").numeric_label


def test_block_sizes_do_not_depend_on_crossing_longitude_180():
    offsets = np.random.default_rng(0).uniform(-0.002, 0.002, (2, 60)).repeat(6, axis=1)
    at_greenwich, at_antimeridian = (
        list(find_block_sizes(offsets[0] - 16.8, (offsets[1] + centre + 180) % 360 - 180, True))
        for centre in (0, 180)
    )
    assert len(at_greenwich) >= 3 and at_antimeridian[-3:] == at_greenwich[-3:]
