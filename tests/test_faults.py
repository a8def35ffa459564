"""Kills, concurrent runs and full disks give the bytes of a clean run, or a clear message."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

from benchmarks import faults
from splitaudit.commands.launch import build_targets
from tests.conftest import copy_checkout, make_grouped_table

REPORT = "results/r/report.md"


def start_and_wait_for(project, text, *targets):
    process = subprocess.Popen(
        project.make_command(*targets), cwd=project.path, stderr=subprocess.PIPE, text=True
    )
    assert any(text in line for line in process.stderr)
    return process


def test_after_kills_the_same_command_gives_the_clean_bytes(tmp_path):
    assert faults.count_recovered_kills(tmp_path, count=3) == 3


def test_after_random_edits_the_result_equals_a_fresh_build(tmp_path):
    assert faults.count_consistent_edits(tmp_path, count=3) == 3


def test_a_second_run_is_told_to_wait_and_ctrl_c_does_not(tmp_path):
    clone = copy_checkout(tmp_path)
    clone.replace_text(
        "src/splitaudit/workflow/steps/verify.py",
        "def run(job: Job) -> None:",
        "def run(job):\n    __import__('time').sleep(600)",
    )
    with start_and_wait_for(clone, "rule verify", "results/grouped/report.md") as first:
        try:
            assert "Another run is working in this directory" in clone.run_snakemake(fails=True)
            first.send_signal(signal.SIGINT)
            assert first.wait(60) == -signal.SIGINT
        finally:
            first.kill()


def test_a_failed_write_names_its_cause_and_the_next_run_recovers(project):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    project.configure_dataset(make_grouped_table(200))
    output = project.run_snakemake(
        REPORT, fails=True, preexec_fn=limit, env={"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert "File too large" in output and "free space" in output
    project.run_snakemake(REPORT)
    assert len(project.read_table("predictions")) == 400


def test_a_directory_that_cannot_be_written_gets_a_clear_message(project):
    project.configure_dataset(make_grouped_table())
    (project / ".snakemake").mkdir()
    (project / ".snakemake/splitaudit").touch()
    assert "permissions" in project.run_snakemake(REPORT, fails=True)


def test_a_failure_ends_on_its_cause(project):
    project.configure_dataset(make_grouped_table().assign(x0=None))
    output = project.run_snakemake(REPORT, fails=True)
    assert "`x0` is empty in all" in "".join(output.splitlines()[-6:])
    assert "Error in rule" not in output


def test_a_run_cannot_be_named_out_of_results(project):
    project.configure_dataset(make_grouped_table()).replace_text(
        "config/config.yaml", "  r:", "  ../x:"
    )
    assert "cannot name a" in project.run_snakemake(fails=True)
    assert not (project / "x").exists()


@pytest.mark.parametrize(
    "order", [(REPORT, "--configfile", "own.yaml"), ("--configfile", "own.yaml")]
)
def test_a_configfile_replaces_the_examples(examples, order):
    shutil.copy("config/config.yaml", "examples.yaml")
    examples.configure_dataset(make_grouped_table())
    os.replace("config/config.yaml", "own.yaml")  # noqa: PTH105
    shutil.copy("examples.yaml", "config/config.yaml")
    assert {name for _, name in examples.list_executed_jobs("-n", *order)} - {"logs"} == {"d", "r"}


@pytest.mark.parametrize("target", ["r", "results/r/reprot.md"])
def test_a_misspelt_target_gets_the_nearest(project, target):
    output = project.configure_dataset(make_grouped_table()).run_snakemake(
        target, "--quiet", "all", fails=True
    )
    assert f"Did you mean `{REPORT}`?" in output


def test_the_report_of_a_dropped_run_is_renamed_once_its_data_changes(project):
    project.configure_dataset(make_grouped_table()).build().replace_text(
        "config/config.yaml", "  r:", "  s:"
    )
    project.build("split", "s")
    assert (project / REPORT).exists()
    make_grouped_table(seed=1).to_csv("d.csv", index=False)
    project.build("split", "s")
    assert not (project / REPORT).exists() and (project / "results/r/report.stale.md").exists()


def test_a_stale_report_is_renamed_although_the_target_is_current(project):
    project.configure_dataset(make_grouped_table()).build()
    project.replace_text("config/config.yaml", "r: {}", "r: {seed: 1}")
    target = "results/datasets/d/repaired.parquet"
    project.run_snakemake(target, "-n")
    assert (project / REPORT).exists()
    assert "Nothing to be done" in project.run_snakemake(target)
    assert not (project / REPORT).exists() and (project / "results/r/report.stale.md").exists()


def test_files_dated_in_the_future_stop_nothing(project):
    project.configure_dataset(make_grouped_table())
    for target in ("results/r/split.parquet", "results/r/fit.parquet"):
        for path in [project / "d.csv", *project.path.glob("results/**/*.*")]:
            os.utime(path, (4e9, 4e9))
        jobs = project.list_executed_jobs(target)
    assert jobs == {("fit", "r")}


@pytest.mark.skipif(os.geteuid() or not shutil.which("setpriv"), reason="needs root and setpriv")
def test_a_project_runs_for_someone_who_may_write_its_files_but_does_not_own_them(project):
    project.configure_dataset(make_grouped_table()).run_snakemake(
        "results/datasets/d/verified.parquet"
    )
    project.build("split")
    project.replace_text("config/config.yaml", "r: {}", "r: {seed: 1}")
    for path in project.path.rglob("*"):
        os.chown(path, 65534, 65534)
    # Without this capability, root is as little the owner as anyone else.
    other_user = ["setpriv", "--bounding-set=-fowner", "--inh-caps=-fowner"]
    assert "rule split" in project.run_command(
        [*other_user, *project.make_command("results/r/fit.parquet")]
    )


def test_the_user_s_profile_does_not_send_a_command_s_work_to_a_cluster(project, monkeypatch):
    (project / "mine").mkdir()
    (project / "mine/config.yaml").write_text(
        "executor: cluster-generic\ncluster-generic-submit-cmd: 'false'\njobs: 1\n"
    )
    monkeypatch.setenv("SNAKEMAKE_PROFILE", str(project / "mine"))
    project.configure_dataset(make_grouped_table())
    build_targets(["results/r/split.parquet"])
    assert len(project.read_table("split")) == 240
