import json
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

from splitaudit import ConfigError
from splitaudit.config import manifest
from splitaudit.config.duration import parse_gap
from splitaudit.io.config_file import load_config
from tests.conftest import ROOT

DATASET = "files: t.csv, label: y, features: [a, b]"


def write_and_load(dataset=DATASET, run=""):
    Path("c.yaml").write_text(f"datasets:\n  d: {{{dataset}}}\nruns:\n  r: {{{run}}}\n")
    return load_config([Path("c.yaml")])


@pytest.mark.parametrize(
    ("dataset", "run", "message"),
    [
        (
            DATASET + ", identiy: p",
            "",
            "datasets.d: `identiy` is not a key here. Did you mean `identity`",
        ),
        (DATASET, "split: groupd", "Did you mean `grouped`"),
        (DATASET, "fit_on: trainig", "Did you mean `training`"),
        (DATASET, "dataset: e", "no dataset `e`"),
        (DATASET, "split: time", "needs `time`"),
        (DATASET, "gap: 2d", "time splits only"),
        (DATASET + ", time: t", "gap: 2 months", "is no gap"),
        (DATASET, "validation: 25", "less than 1"),
        (DATASET, "folds: 5, validation: 0.2", "single fold"),
        (DATASET, "seed: 1, seed: 2", "line 4: `seed` is given twice"),
        (DATASET, "split: given", "go together"),
        (DATASET, "model: {sklearn: os.system}", "runs.r.model.sklearn"),
        ("files: t.csv, label: a, features: [a]", "", "also a feature"),
        ("files: t.csv, label: y, features: [a, a]", "", "listed twice"),
        ("files: t.csv, features: [a]", "", "datasets.d.label: This key is required"),
        (DATASET + ", encoding: klingon", "", "no text encoding"),
        (DATASET + ", test: {share: 0.2, split: identity}", "", "needs `identity`"),
    ],
)
def test_a_config_error_names_its_key_path(project, dataset, run, message):
    with pytest.raises(ConfigError, match=message):
        write_and_load(dataset, run)


def test_names_stay_as_typed_and_parameters_get_types(project):
    config = write_and_load(
        "files: t.csv, label: no, features: [010, 1.10, on]",
        "model: {sklearn: SVC, params: {C: 1e-2, shrinking: false}}",
    )
    assert (config.datasets["d"].label, list(config.datasets["d"].features)) == (
        "no",
        ["010", "1.10", "on"],
    )
    assert config.runs["r"].models[0].params == {"C": 0.01, "shrinking": False}


def test_yaml_alias_expansion_is_limited(project):
    levels = [
        f"k{level}: &k{level} [{', '.join([f'*k{level - 1}'] * 9)}]" for level in range(1, 12)
    ]
    Path("c.yaml").write_text("\n".join(["k0: &k0 [x]", *levels]))
    with pytest.raises(ConfigError, match="at most"):
        load_config([Path("c.yaml")])


def test_durations_are_parsed():
    actual = [parse_gap(text) for text in ("2d", "90min", "1H 30 min", "1.5")]
    assert actual == [(172800, True), (5400, True), (5400, True), (1.5, False)]


def test_the_schemas_are_current_and_accept_the_examples():
    for name, text in runpy.run_path(str(ROOT / "schemas/make.py"))["generate_schemas"]().items():
        assert (ROOT / "schemas" / name).read_text() == text, "run `make schemas`"
    for kind, path in (("config", "config/config.yaml"), ("manifest", "data/iris/manifest.yaml")):
        schema = json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())
        jsonschema.validate(yaml.safe_load((ROOT / path).read_text()), schema)


def test_every_key_is_documented():
    text = (ROOT / "config/README.md").read_text()
    keys = {key for section in manifest.Section.__subclasses__() for key in section.model_fields}
    assert not {key for key in keys if f"`{key}`" not in text and f"{key}:" not in text}
