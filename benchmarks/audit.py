"""Plant each kind of leak in simulated tables, and count what the audit finds.

A leak's effect is the run's accuracy minus the accuracy on independent new rows.
Thresholds were set on seeds below 1000; reported figures come from `FIRST_REPORTED_SEED` on.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarks.real.scoring import format_fraction
from splitaudit import nearest
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.workflow.direct import build_rule

FIRST_REPORTED_SEED = 5000
REPEAT_COUNTS = {150: 8, 1000: 5, 10_000: 2, 100_000: 1}
STRENGTHS = (0.1, 0.2, 0.5, 1.0)
Frame = pd.DataFrame
Rng = np.random.Generator


def make_table(rng: Rng, row_count: int, feature_count: int) -> Frame:
    labels = rng.integers(0, 2, row_count)
    values = rng.normal(size=(row_count, feature_count)) + labels[:, None] / feature_count**0.5
    return Frame(values).add_prefix("x").assign(y=labels)


def list_features(frame: Frame) -> list[str]:
    return [name for name in frame if name.startswith("x")]


def make_duplicate_leak(noise: float, copy_count: int = 1) -> Callable[[Rng, Frame, float], Frame]:
    def plant_leak(rng: Rng, frame: Frame, strength: float) -> Frame:
        count = int(len(frame) * strength * 0.4)
        copies = frame.iloc[np.arange(count) // copy_count].reset_index(drop=True)
        copies[list_features(frame)] += noise * rng.normal(size=(count, len(list_features(frame))))
        return pd.concat([frame.iloc[:-count], copies]).sample(frac=1, random_state=rng)

    return plant_leak


def make_group_leak(
    add_identifier: Callable[[Frame, Any], Frame], shuffle: bool
) -> Callable[[Rng, Frame, float], Frame]:
    def plant_leak(rng: Rng, frame: Frame, strength: float) -> Frame:
        group_ids = np.arange(len(frame)) // rng.choice(
            [3, 6, 10] if len(frame) < 1000 else [4, 10, 40]
        )
        names, spread = list_features(frame), 0.4 / strength**0.6
        frame = frame.iloc[group_ids].reset_index(drop=True)
        frame[names] += spread * rng.normal(size=(len(frame), len(names)))
        frame = add_identifier(frame, rng.permutation(group_ids.max() + 1)[group_ids])
        return frame.sample(frac=1, random_state=rng) if shuffle else frame

    return plant_leak


def plant_autocorrelation(rng: Rng, frame: Frame, strength: float) -> Frame:
    """Make the features and the label autocorrelated from one minute to the next."""
    names, correlation = list_features(frame), 0.99 * strength**0.25
    values = frame[[*names, "y"]].to_numpy().copy()
    values[:, :-1] -= values[:, -1:] / len(names) ** 0.5
    keeps_label = rng.random(len(frame)) < 0.9
    for index in range(1, len(frame)):
        values[index, :-1] = (
            correlation * values[index - 1, :-1] + (1 - correlation**2) ** 0.5 * values[index, :-1]
        )
        values[index, -1] = values[index - keeps_label[index], -1]
    frame = Frame(values[:, :-1] + values[:, -1:] / len(names) ** 0.5, columns=names)
    frame = frame.assign(
        y=values[:, -1].astype(int), taken=pd.date_range("2024", periods=len(frame), freq="min")
    )
    return frame.sample(frac=1, random_state=rng)


def plant_target_leak(rng: Rng, frame: Frame, strength: float) -> Frame:
    """Make x0 predict at least 91% of the labels alone. A weaker feature is not a leak."""
    return frame.assign(x0=frame.y + (0.4 - 0.3 * strength) * rng.normal(size=len(frame)))


LEAKS = {
    "exact copies": ("twins", make_duplicate_leak(0)),
    "altered copies": ("near_twins", make_duplicate_leak(0.01)),
    "subjects in a column": (
        "hidden_identity",
        make_group_leak(lambda frame, group_ids: frame.assign(tag=group_ids), True),
    ),
    "subjects in a prefix": (
        "hidden_identity",
        make_group_leak(
            lambda frame, group_ids: frame.assign(
                file=[f"s{group_id}_{index}.wav" for index, group_id in enumerate(group_ids)]
            ),
            True,
        ),
    ),
    "subjects in the file's order": (
        "row_order",
        make_group_leak(lambda frame, group_ids: frame, False),
    ),
    "time in a column": ("hidden_identity", plant_autocorrelation),
    "a feature made from the label": ("label_proxy", plant_target_leak),
    "ten altered copies each": ("near_twins", make_duplicate_leak(0.01, 10)),
}
CLEAN: dict[str, Callable[[Rng, Frame], Frame]] = {
    "as drawn": lambda rng, frame: frame,
    "sorted by class": lambda rng, frame: frame.sort_values("y", kind="stable"),
    "sorted by a feature": lambda rng, frame: frame.sort_values("x1"),
    "sorted by class and a feature": lambda rng, frame: frame.sort_values(
        ["y", "x0"], ascending=False
    ),
    "skewed": lambda rng, frame: frame.assign(**np.exp(frame[list_features(frame)])),
    "one decimal": lambda rng, frame: frame.round(1).drop_duplicates(list_features(frame)),
    "clustered": lambda rng, frame: frame.assign(
        **frame[list_features(frame)]
        + 3 * rng.normal(size=(6, len(list_features(frame))))[rng.integers(0, 6, len(frame))]
    ),
    "gaps": lambda rng, frame: frame.assign(x0=frame.x0.mask(rng.random(len(frame)) < 0.2)),
    "a covariate": lambda rng, frame: frame.assign(
        sex=np.where(frame.x0 + rng.normal(size=len(frame)) > 0, "f", "m")
    ),
    "heavy tails": lambda rng, frame: frame.assign(
        **frame[list_features(frame)].div(rng.chisquare(2, len(frame)) ** 0.5, axis=0)
    ),
}


def add_unrelated_columns(rng: Rng, frame: Frame) -> Frame:
    """Add a row number, a batch and a date that are independent of the other columns."""
    days = np.datetime64("2024-01-01") + rng.integers(0, 300, len(frame)).astype("timedelta64[D]")
    batch = rng.integers(0, 25, len(frame))
    return frame.assign(id=[f"R{index:06}" for index in range(len(frame))], batch=batch, seen=days)


def audit_frame(frame: Frame, **keys: str) -> tuple[Frame, Frame, float]:
    """Return a random split's findings, and the effects and accuracy of 1-NN."""
    dataset = {"files": "d.parquet", "label": "y", "features": list_features(frame), **keys}
    run = {"split": "random", "folds": 5 if len(frame) <= 1000 else 1}
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        frame.to_parquet("d.parquet", index=False)
        Path("config").mkdir()
        Path("config/config.yaml").write_text(
            yaml.safe_dump({"datasets": {"d": dataset}, "runs": {"r": run}})
        )
        build_rule("audit", "r", count_usable_cores())
        findings, effects, predictions = [
            pd.read_parquet(f"results/r/{name}.parquet")
            for name in ("findings", "effects", "predictions")
        ]
    is_correct = predictions.predicted.astype(int) == frame.y.to_numpy()[predictions.row]
    effects = effects.query("model == 'nearest'").set_index("cause")
    return findings.set_index("check"), effects, float(is_correct.mean())


def audit_planted_leak(kind: str, row_count: int, strength: float, seed: int) -> tuple[float, bool]:
    """Return the leak's effect, and whether the expected check raised an alarm."""
    rng = np.random.default_rng([seed, row_count, int(100 * strength), list(LEAKS).index(kind)])
    (check, plant_leak), feature_count = LEAKS[kind], rng.choice([4, 8, 16])
    frame = plant_leak(rng, make_table(rng, row_count, feature_count), strength)
    findings, _, accuracy = audit_frame(frame)
    fresh = plant_leak(rng, make_table(rng, 4000, feature_count), strength)
    if plant_leak is plant_target_leak:
        fresh["x0"] = rng.permutation(fresh.x0)
    names = list_features(frame)
    index, _ = nearest(frame[names] / frame[names].std(), fresh[names] / frame[names].std())
    honest = (frame.y.to_numpy()[index] == fresh.y).mean()
    return accuracy - honest, bool(findings.bears[check])


def audit_clean_table(kind: str, row_count: int, seed: int) -> tuple[list[str], list[bool]]:
    """Return the false alarms, and whether the effects of an unrelated group and time cover 0."""
    rng = np.random.default_rng([seed, row_count, list(CLEAN).index(kind)])
    frame = add_unrelated_columns(
        rng, CLEAN[kind](rng, make_table(rng, row_count, rng.choice([2, 4, 8, 16])))
    )
    findings, effects = audit_frame(frame)[0], audit_frame(frame, identity="batch", time="seen")[1]
    effects = effects.loc[["identity", "time"]]
    alarms = findings.index[findings.bears]
    return list(alarms), list((effects.low <= 0) & (effects.high >= 0))


def measure_audit(first_seed: int = FIRST_REPORTED_SEED) -> Iterator[tuple[str, str]]:
    tables = [
        (row_count, first_seed + index)
        for row_count, repeat_count in REPEAT_COUNTS.items()
        for index in range(repeat_count)
    ]
    all_detections = []
    for kind in LEAKS:
        results = [
            audit_planted_leak(kind, row_count, strength, seed)
            for (row_count, seed), strength in product(tables, STRENGTHS)
        ]
        all_detections += (detections := [alarm for effect, alarm in results if effect >= 0.05])
        yield f"found: {kind}", format_fraction(detections)
    yield "**found: all leaks with an effect of 0.05**", format_fraction(all_detections)
    outcomes = [
        audit_clean_table(kind, row_count, seed)
        for kind, (row_count, seed) in product(CLEAN, tables)
    ]
    check_names = sorted({check for alarms, _ in outcomes for check in alarms})
    yield (
        f"**clean tables with any alarm** ({', '.join(check_names) or 'none'})",
        format_fraction([bool(alarms) for alarms, _ in outcomes]),
    )
    yield (
        "**effect intervals that cover zero on clean tables**",
        format_fraction([is_covered for _, covers in outcomes for is_covered in covers]),
    )
