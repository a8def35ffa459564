"""The rules in workflow/rules: their agreement with workflow/dag.py, their logs, and clusters."""

import os
import re
import subprocess
import sys

import pyarrow as pa
import pytest

from splitaudit.io.artefacts import write_artefact
from splitaudit.io.config_file import load_config
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import RULES, JobKey, get_job_key
from tests.conftest import ROOT, Project, make_grouped_table

CLUSTER_OPTIONS = [
    *("--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1"),
    *("--cluster-generic-submit-cmd", "sh -c 'sh \"$0\" >&2 & echo $!'"),
]


def parse_jobs(dry_run_output):
    """Return the rule, inputs and outputs of each job, by its log's path."""
    pattern = r"rule (\w+):\n +input: (.*)\n +output: (.*)\n +log: (.*)"
    return {
        log: (rule, set(inputs.split(", ")), set(outputs.split(", ")))
        for rule, inputs, outputs, log in re.findall(pattern, dry_run_output)
    }


def test_the_rules_declare_the_graph_of_the_cache(project):
    make_grouped_table().to_csv("d.csv", index=False)
    dataset = {"files": "d.csv", "label": "y", "features": ["x0"], "test": 0.2}
    runs = {"r": {"model": "GaussianNB", "shards": 2}, "plain": {}}
    project.configure({"datasets": {"d": dataset}, "runs": runs})
    cache = Cache(load_config())
    targets = [JobKey(rule) for rule in ("all_evidence", "answer_page", "comparison")]
    targets += [get_job_key(cache.config, "archive", run) for run in runs]
    paths = [str(next(iter(key.outputs.values()))) for key in targets]
    cache.requested_targets = [*paths, "results/r/final.md"]
    keys = {key for target in targets for key in [*cache.get_ancestors(target), target]}
    assert {key.rule for key in keys} == set(RULES)

    jobs = parse_jobs(project.run_snakemake(*cache.requested_targets, "--dry-run"))
    assert jobs.keys() == {str(key.log) for key in keys}
    producers = {str(path): key for key in keys for path in key.outputs.values()}
    for key in keys:
        rule, inputs, outputs = jobs[str(key.log)]
        assert (rule, outputs) == (key.rule, set(map(str, [*key.outputs.values(), key.receipt])))
        [trigger] = [path for path in inputs if path.endswith(".trigger")]
        assert trigger.endswith(f"@{key.receipt.stem}.trigger")
        upstream = {producers[path] for path in inputs - {trigger, "d.csv"}}
        assert set(cache.get_dependencies(key)) <= upstream <= set(cache.get_ancestors(key)), key


def test_a_log_says_what_the_job_did_or_why_it_failed(project):
    project.configure_dataset(make_grouped_table(), {"folds": 2}).build("split")
    lines = project.read_text("logs/split.log").splitlines()
    assert lines[0] == "Splitting the rows into folds for run r."
    assert "Wrote results/r/split.parquet (rows: 480)." in lines
    assert lines[-1].startswith("Finished in")
    with pytest.raises(ValueError, match="no locked test set"):
        project.build("final")
    assert "Failed: The dataset `d` has no locked test set" in project.read_text("logs/final.log")


def test_shards_on_a_cluster_gather_the_same_bytes(project, tmp_path, monkeypatch):
    (tmp_path / "model.py").write_text(
        "from sklearn.ensemble import ExtraTreesClassifier\nmake = lambda: ExtraTreesClassifier(9)"
    )
    frame, run = make_grouped_table(), {"folds": 3, "model": f"{tmp_path / 'model.py'}:make"}
    expected = project.configure_dataset(frame, run).build("model").build("predict").read_outputs()
    (tmp_path / "cluster").mkdir()
    monkeypatch.chdir(tmp_path / "cluster")
    cluster = Project(tmp_path / "cluster").configure_dataset(frame, run | {"shards": 2})
    cluster.build("fit").build("survey")
    # The same installation, under a path that the job scripts must quote.
    (environment := tmp_path / "an environment").symlink_to(sys.prefix)
    python = str(environment / os.path.relpath(sys.executable, sys.prefix))
    arguments = ["results/r/model.parquet", "results/r/predictions.parquet", *CLUSTER_OPTIONS]
    assert (
        cluster.run_command([python, *cluster.make_command(*arguments)[1:]]).count("Submitted job")
        == 6
    )
    assert [set(cluster.read_table(f"shards/model-{shard}").fold) for shard in (0, 1)] == [
        {0, 2},
        {1},
    ]
    assert cluster.read_outputs() == expected and "results/r/model.parquet" in expected
    assert not cluster.list_executed_jobs(*arguments)


@pytest.mark.parametrize(
    ("options", "threads"),
    [([], 8), (["--set-threads", "predict=640"], 640), (["--cores", "3"], 3)],
)
def test_a_submitted_job_s_threads_are_not_those_of_this_machine(project, options, threads):
    project.configure_dataset(make_grouped_table()).build("fit")
    command = [sys.executable, "-m", "splitaudit", "run", "results/r/predictions.parquet"]
    command += ["--profile", str(ROOT / "profiles/slurm"), "--executor", "cluster-generic"]
    # This scheduler records the request, and rejects it.
    command += ["--cluster-generic-submit-cmd", "echo {threads} > requested; false", *options]
    subprocess.run([*command, "--seconds-between-status-checks", "1"], capture_output=True)
    assert int((project / "requested").read_text()) == threads


@pytest.mark.parametrize(
    "change",
    [{"role": ["other"]}, {"row": [None]}, {"extra": [1]}, {"fold": pa.array([0.5])}],
)
def test_an_invalid_artefact_is_refused_after_a_valid_one(tmp_path, change):
    columns = {"fold": [0], "row": [0], "role": ["train"], "reason": [None]}
    write_artefact("split", tmp_path / "valid.parquet", columns)
    with pytest.raises(TypeError, match=next(iter(change))):
        write_artefact("split", tmp_path / "invalid.parquet", columns | change)
