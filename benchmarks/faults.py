"""Kill and edit real runs at random, and count how often the result equals a clean build."""

import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from splitaudit.commands.launch import SNAKEMAKE, build_targets
from splitaudit.holdout import records
from splitaudit.installation import BUNDLE

TARGETS = ["results/r/report.md"]
CONFIG = """
datasets:
  d: {files: d.csv, label: state, identity: site, test: 0.2, features: [pressure, vibration]}
runs:
  r: {seed: 0, scaling: standard}
"""
MODEL = "model: {sklearn: RandomForestRegressor, params: {n_estimators: 5}}, "
MODEL_CONFIG = CONFIG.replace("state", "temperature, task: regression").replace(
    "r: {", "r: {" + MODEL
)


def write_project(directory: Path, config: str) -> Path:
    (directory / "config").mkdir(parents=True)
    (directory / "config/config.yaml").write_text(config)
    shutil.copy(BUNDLE / "data/sensors/readings.csv", directory / "d.csv")
    return directory


def build_outputs(directory: Path) -> dict[str, bytes]:
    build_targets(TARGETS, directory)
    paths = [*directory.glob("results/**/*.parquet"), directory / TARGETS[0]]
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def count_recovered_kills(root: Path, count: int, config: str = CONFIG) -> int:
    """Return how many of `count` killed runs resume to the clean outputs and keep all records."""
    rng, start_time = random.Random(0), time.perf_counter()
    clean = build_outputs(write_project(root / "clean", config))
    duration, recovered_count = time.perf_counter() - start_time, 0
    for attempt in range(count):
        directory = write_project(root / f"killed{attempt}", config)
        with subprocess.Popen(
            [*SNAKEMAKE, *TARGETS], cwd=directory, stderr=subprocess.DEVNULL
        ) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(duration * rng.uniform(0.3, 1))
            process.kill()
        before = {path: path.read_bytes() for path in directory.glob("records/**/*.json")}
        is_unchanged = build_outputs(directory) == clean and all(
            path.read_bytes() == old for path, old in before.items()
        )
        record_counts = [
            len(records.read_records(directory / records.get_record_directory("d", kind)))
            for kind in ("looks", "seals")
        ]
        recovered_count += is_unchanged and record_counts == [1, 1]
    return recovered_count


def edit_project(directory: Path, rng: random.Random, original: str) -> None:
    config, data = directory / "config/config.yaml", directory / "d.csv"
    artefacts = sorted(
        path
        for path in directory.glob("results/**/*.*")
        if path.is_file() and path.suffix != ".log"
    )
    lines = data.read_text().splitlines(True)
    settings = f"seed: {rng.randrange(3)}, scaling: {rng.choice(['none', 'standard'])}}}\n"
    weight = f"{{pressure: {{weight: {rng.randint(1, 3)}}}, vibration: }}"
    rng.choice(
        [
            lambda: config.write_text(config.read_text().rsplit("seed:", 1)[0] + settings),
            lambda: config.write_text(original.replace("[pressure, vibration]", weight)),
            lambda: data.write_text("".join(lines + lines[-rng.randint(1, 9) :])),
            lambda: rng.choice(artefacts).unlink(),
            lambda: rng.choice(artefacts).write_bytes(rng.choice(artefacts).read_bytes()),
            lambda: shutil.rmtree(directory / ".snakemake", ignore_errors=True),
        ]
    )()


def count_consistent_edits(root: Path, count: int, config: str = CONFIG) -> int:
    """Return after how many of `count` rounds of two edits the build equals a fresh one."""
    rng, directory, equal_count = random.Random(0), write_project(root / "edited", config), 0
    build_outputs(directory)
    for attempt in range(count):
        edit_project(directory, rng, config)
        edit_project(directory, rng, config)
        fresh = root / f"fresh{attempt}"
        shutil.copytree(directory, fresh, ignore=shutil.ignore_patterns("results", ".snakemake"))
        equal_count += build_outputs(directory) == build_outputs(fresh)
    return equal_count


def measure_faults() -> Iterator[tuple[str, str]]:
    for name, config in (("classification", CONFIG), ("regression with a model", MODEL_CONFIG)):
        with tempfile.TemporaryDirectory() as root:
            yield (
                f"`kill -9` at a random moment, {name}",
                f"{count_recovered_kills(Path(root), 12, config)} of 12",
            )
            yield (
                f"two random edits, {name}",
                f"{count_consistent_edits(Path(root), 8, config)} of 8",
            )
