"""The workflow reruns what changed and nothing else, and never keeps a stale result.

Each kind of change goes through Snakemake once. Variants ask the cache, which Snakemake follows.
"""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from splitaudit.fingerprints import fingerprint_module
from splitaudit.io.config_file import load_config
from splitaudit.workflow.cache import STEPS_PACKAGE, Cache
from splitaudit.workflow.dag import get_job_key
from splitaudit.workflow.direct import build_rule
from tests.conftest import Project, copy_checkout, make_grouped_table

REPORT = "results/grouped/report.md"
FIT_RULES = {"fit", "predict", "score", "audit", "report"}
RUN_RULES = {"split", "baseline"} | FIT_RULES
ALL_RULES = {"verify", "ingest", "repair", "relate", "survey"} | RUN_RULES


@pytest.fixture(scope="session")
def first_build(tmp_path_factory):
    clone = copy_checkout(tmp_path_factory.mktemp("clone"))
    assert run_snakemake(clone, REPORT) == ALL_RULES
    return clone


@pytest.fixture
def clone(first_build, tmp_path, monkeypatch):
    shutil.copytree(first_build.path, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return Project(tmp_path / "copy")


def run_snakemake(project, *arguments, **options):
    """Return the rules that Snakemake runs."""
    return {rule for rule, _ in project.list_executed_jobs(*arguments, **options)}


def build_report(run="grouped"):
    """Build the report of `run` in this process, and return the rules that were stale."""
    cache = Cache(load_config())
    report = get_job_key(cache.config, "report", run)
    stale = {k.rule for k in [*cache.get_ancestors(report), report] if not cache.is_current(k)}
    build_rule("report", run)
    return stale


def set_run_keys(clone, keys):
    clone.replace_text(
        "config/config.yaml", "grouped: {dataset: iris", f"grouped: {{dataset: iris, {keys}"
    )


def test_a_second_call_reruns_nothing(clone):
    assert "Nothing to be done" in clone.run_snakemake(REPORT)
    assert not build_report()


def test_the_bare_command_builds_everything_and_a_seed_reruns_only_its_run(clone):
    clone.run_snakemake()
    pages = {path.parent.name for path in (clone / "results").glob("*/report.html")}
    assert pages == {"default", "grouped", "source", "new_sites", "future", "new_sites_future"}
    assert "not the effect of any one" in (clone / "results/comparison.md").read_text()
    assert not clone.list_executed_jobs()
    set_run_keys(clone, "seed: 1")
    expected = {(rule, "grouped") for rule in RUN_RULES | {"page"}} | {("comparison", "logs")}
    assert clone.list_executed_jobs("--dry-run") == expected


def test_two_clones_give_the_same_bytes(first_build, tmp_path):
    other = copy_checkout(tmp_path / "another clone")
    other.run_command([*other.make_command(REPORT)[:-1], "1"], env={"TZ": "Asia/Tokyo"})
    assert other.read_outputs() == first_build.read_outputs()


def test_edited_code_reruns_the_rules_that_use_it(clone):
    with (clone / "src/splitaudit/workflow/steps/baseline.py").open("a") as source:
        source.write("\n# edited\n")
    assert run_snakemake(clone, REPORT, "--dry-run") == {"baseline", "score", "audit", "report"}


@pytest.mark.parametrize(
    ("dependency", "expected"),
    [
        ("reporting/templates/report.md.j2", {"report"}),
        ("audit/reviewing.py", {"audit"}),
        ("jinja2", {"report"}),
    ],
)
def test_a_file_or_library_is_part_of_only_the_rules_that_use_it(dependency, expected):
    fingerprints = {rule: fingerprint_module(f"{STEPS_PACKAGE}.{rule}") for rule in ALL_RULES}
    assert {rule for rule in ALL_RULES if dependency in fingerprints[rule]} == expected


def test_lazy_imports_count_as_a_step_s_code():
    used = fingerprint_module(f"{STEPS_PACKAGE}.ingest")
    assert {"io/workbook.py", "openpyxl", "pint"} <= used.keys() and "matplotlib" not in used


def test_an_upgraded_library_reruns_the_rules_that_import_it(clone, tmp_path):
    (info := tmp_path / "site/jinja2-99.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: jinja2\nVersion: 99\n")
    environment = {"PYTHONPATH": str(info.parent)}
    assert run_snakemake(clone, REPORT, "--dry-run", env=environment) == {"report"}


def test_data_changed_under_an_old_date_stops_the_run_and_its_retry(clone):
    data = clone / "data/iris/teaching.csv"
    before = data.stat()
    clone.replace_text(data, "setosa", "setoso")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        output = clone.run_snakemake(REPORT, fails=True)
        pinned, actual = (
            line.split()[1]
            for line in output.splitlines()
            if line.startswith(("  pinned", "  found", "  actual"))
        )
        assert pinned in (clone / "data/iris/manifest.yaml").read_text()
        assert actual == subprocess.check_output(["sha256sum", data], text=True).split()[0]
        assert "rule ingest" not in output
        assert [p.name for p in (clone / "results/grouped").glob("*.md")] == ["report.stale.md"]
    clone.replace_text(data, "setoso", "setosa")
    build_report()
    assert [path.name for path in (clone / "results/grouped").glob("*.md")] == ["report.md"]


def test_touching_a_large_file_reruns_nothing(project):
    frame = pd.DataFrame({"x0": np.arange(300) ** 2, "y": np.arange(300) % 2, "note": "n" * 4000})
    project.configure_dataset(frame).build("split")
    assert (project / "d.csv").stat().st_size > 1 << 20
    (project / "d.csv").touch()
    assert not project.list_executed_jobs("results/r/split.parquet")


def test_swapped_settings_rerun_even_without_snakemake_s_directory(clone):
    set_run_keys(clone, "seed: 2, folds: 3")
    build_report()
    clone.replace_text("config/config.yaml", "seed: 2, folds: 3", "seed: 3, folds: 2")
    shutil.rmtree(clone / ".snakemake")
    assert run_snakemake(clone, REPORT) == RUN_RULES
    assert clone.read_table("split", "grouped").fold.max() == 1


def test_another_path_with_other_data_reruns_everything(clone):
    clone.replace_text("config/config.yaml", "    manifest: data/iris/manifest.yaml\n", "")
    lines = (clone / "data/iris/teaching.csv").read_text().splitlines(True)
    (clone / "fewer.csv").write_text("".join(lines[:101]))
    os.utime(clone / "fewer.csv", (1e9, 1e9))
    clone.replace_text("config/config.yaml", "data/iris/teaching.csv", "fewer.csv")
    assert build_report() == ALL_RULES
    assert len(clone.read_table("split", "grouped")) == 100
    assert "not pinned" in clone.read_text(run="grouped")


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-9])
    # A date in the future must not make it look current.
    os.utime(path, (4e9, 4e9))


def test_a_changed_artefact_is_rebuilt_in_one_call(clone, first_build):
    truncate_file(clone / "results/grouped/fit.parquet")
    assert run_snakemake(clone, REPORT) == FIT_RULES
    assert clone.read_outputs() == first_build.read_outputs()


def test_a_deleted_artefact_is_rebuilt(clone, first_build):
    (clone / "results/grouped/fit.parquet").unlink()
    assert run_snakemake(clone, REPORT, "--dry-run") == build_report() == FIT_RULES
    assert clone.read_outputs() == first_build.read_outputs()


def test_an_edited_report_is_rebuilt_and_the_edit_is_kept(clone, first_build):
    truncate_file(clone / REPORT)
    edited = (clone / REPORT).read_bytes()
    assert build_report() == {"report"}
    assert clone.read_outputs() == first_build.read_outputs()
    assert [p.read_bytes() for p in clone.path.glob("results/grouped/report.edited-*.md")] == [
        edited
    ]


def test_a_dry_run_changes_no_result(clone, first_build):
    set_run_keys(clone, "seed: 1")
    assert run_snakemake(clone, REPORT, "-n") == RUN_RULES
    assert clone.read_outputs() == first_build.read_outputs()


def test_a_broken_config_renames_the_report_but_no_file_of_the_user_s(clone):
    (clone / "results/paper").mkdir()
    user_files = ["results/paper/report.md", "results/comparison.md", "results/grouped/final.md"]
    for name in user_files:
        (clone / name).write_text("mine")
    set_run_keys(clone, "sede: 1")
    output = clone.run_snakemake(REPORT, fails=True)
    assert "runs.grouped: `sede` is not a key here. Did you mean `seed`?" in output
    assert len(output.splitlines()) < 4 and not (clone / REPORT).exists()
    assert all((clone / name).exists() for name in user_files)


def test_a_stale_report_that_is_no_target_is_renamed_too(clone):
    set_run_keys(clone, "seed: 1")
    clone.run_snakemake("results/datasets/iris_source/verified.parquet")
    assert not (clone / REPORT).exists()


LOGGING_MODEL = """from sklearn.linear_model import LogisticRegression
from settings import STRENGTH

class Logged(LogisticRegression):
    def fit(self, X, y):
        with open({log!r}, "a") as log:
            print(self.C, file=log)
        return super().fit(X, y)

def make():
    return Logged(C=1 * STRENGTH)
"""


def test_a_model_is_refitted_when_its_code_changes_and_not_for_another_metric(project):
    log = project / "fits.log"
    (project / "model.py").write_text(LOGGING_MODEL.format(log=str(log)))
    (project / "settings.py").write_text("STRENGTH = 2\n")
    run = {"model": "model.py:make", "split": "random", "folds": 3, "metric": "accuracy"}
    project.configure_dataset(make_grouped_table(), run, identity="who")

    def rebuild_report():
        """Return the rules that ran, and the regularization strength of each fit."""
        log.write_text("")
        return build_report("r"), log.read_text().split()

    # Estimating the leak's effect takes further fits.
    first = rebuild_report()[1]
    assert len(first) > 3 and set(first) == {"2"}
    project.replace_text("config/config.yaml", "accuracy", "roc_auc")
    assert rebuild_report() == ({"score", "audit", "report"}, [])
    assert set(project.read_table("effects").metric) == {"roc_auc"}
    for name, old, new, strength in (("settings.py", "2", "3", "3"), ("model.py", "=1", "=2", "6")):
        project.replace_text(name, old, new)
        assert rebuild_report() == ({"model", "score", "audit", "report"}, [strength] * len(first))
