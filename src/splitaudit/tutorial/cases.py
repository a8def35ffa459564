"""The assessment's cases: tables small enough for hand arithmetic, solved by the method itself."""

import random
from dataclasses import dataclass, replace

import numpy as np

from splitaudit.core.arrays import Floats
from splitaudit.core.features import Features
from splitaudit.io.units import convert_values, get_conversion
from splitaudit.model_selection.splitters import get_strictest_split
from splitaudit.models.learners import get_majority_class
from splitaudit.models.scaling import find_neighbors, fit_scaler, standardize_features

TRAINING_ROW_COUNT = 5
# These have mean 0 and standard deviation 1, so that z comes out in round numbers.
DEVIATIONS = [-1, -1, 0, 1, 1]
# A claim names a population and says whether the rows are an untouched test. Each part is correct
# in two claims, and which those are depends on the case, so the wording does not reveal the answer.
CLAIMS = ["defensible", "other_question", "other_standing", "both_other"]


@dataclass(frozen=True)
class Scenario:
    """The first feature of the query is recorded in `recorded_unit`, and not in `unit`."""

    features: tuple[str, str]
    unit: str
    recorded_unit: str
    classes: tuple[str, str]
    new_sites: bool


SCENARIOS = {
    "sensor-site": Scenario(("temperature", "speed"), "°C", "°F", ("ok", "fault"), True),
    "future-period": Scenario(("level", "flow"), "cm", "mm", ("calm", "flood"), False),
}


@dataclass(frozen=True)
class Case:
    """Rows are numbered from 1: five train, and the first of the other two is the query.

    The two were `inspected` if they served to choose the settings.
    `mistakes` gives, for each question, the answer that each usual mistake leads to.
    """

    scenario: Scenario
    sites: list[str]
    days: list[int]
    recorded: Floats
    labels: list[str]
    claims: list[str]
    inspected: bool
    answers: dict[str, float | str]
    mistakes: dict[str, dict[str, float | str]]
    mean: Floats
    scale: Floats
    z: Floats


def _solve_query(
    values: Floats, fit_row_count: int = TRAINING_ROW_COUNT, standardize: bool = True
) -> tuple[float, str]:
    """Return the query's z in the first feature, and the number of its nearest row."""
    rows = Features(("a", "b"), values, np.zeros(2, dtype=bool), np.ones(2))
    scaler = fit_scaler(rows.take(np.arange(fit_row_count)), standardize)
    index, _ = find_neighbors(
        rows.take(np.arange(TRAINING_ROW_COUNT)), rows.take(np.array([TRAINING_ROW_COUNT])), scaler
    )
    return float(standardize_features(rows, scaler)[TRAINING_ROW_COUNT, 0]), str(index[0] + 1)


def _draw_measurements(rng: random.Random) -> Floats:
    """Draw until one row is clearly nearest, and raw distances would pick another."""
    while True:
        z = np.array([rng.sample(DEVIATIONS, TRAINING_ROW_COUNT) for _ in range(2)], dtype=float).T
        validation_z = [
            [rng.choice([-1.5, -0.5, 0.5, 1.5, 2]) for _ in range(2)],
            [3, rng.choice([-2, 2])],
        ]
        centre = (5 * rng.randint(8, 16), 100 * rng.randint(9, 20))
        spread = (10, rng.choice([100, 200, 400]))
        values: Floats = centre + np.append(z, np.array(validation_z), axis=0) * spread
        squares = np.sort(((z - validation_z[0]) ** 2).sum(axis=1))
        is_distinct = len(np.unique(z, axis=0)) == TRAINING_ROW_COUNT
        if (
            is_distinct
            and squares[1] > squares[0] + 0.4
            and _solve_query(values)[1] != _solve_query(values, standardize=False)[1]
        ):
            return values


def make_case(name: str, seed: str) -> Case:
    """Return the case of scenario `name`, with numbers that depend only on `seed`."""
    scenario, rng = SCENARIOS[name], random.Random(f"{name}/{seed}")
    recorded = _draw_measurements(rng)
    query = np.s_[TRAINING_ROW_COUNT : TRAINING_ROW_COUNT + 1, 0]
    recorded[query] = convert_values(
        recorded[query], *get_conversion(scenario.unit, scenario.recorded_unit)
    )
    values = recorded.copy()
    values[query] = convert_values(
        recorded[query], *get_conversion(scenario.recorded_unit, scenario.unit)
    )
    common, rare = rng.sample([0, 1], 2)
    labels = np.array([*rng.sample([common] * 3 + [rare] * 2, TRAINING_ROW_COUNT), rare, rare])
    claims = rng.sample(CLAIMS, len(CLAIMS))
    z, nearest = _solve_query(values)
    wrong_solutions: dict[str, tuple[float | str, float | str]] = {
        "all_rows": _solve_query(values, len(values)),
        "unconverted": _solve_query(recorded),
    }
    rows = Features(scenario.features, values, np.zeros(2, dtype=bool), np.ones(2))
    scaler = fit_scaler(replace(rows, values=values[:TRAINING_ROW_COUNT]))
    return Case(
        scenario,
        sites=list("AABBCDD" if scenario.new_sites else "ABABABA"),
        days=[1, 4, 2, 3, 4, 1, 3] if scenario.new_sites else [1, 1, 2, 2, 3, 4, 4],
        recorded=recorded,
        labels=[scenario.classes[label] for label in labels],
        claims=claims,
        inspected=rng.choice([True, False]),
        answers={
            "split": get_strictest_split(identity=scenario.new_sites, time=not scenario.new_sites),
            "repair": float(values[TRAINING_ROW_COUNT, 0]),
            "z": z,
            "nearest": nearest,
            "baseline": scenario.classes[get_majority_class(labels[:TRAINING_ROW_COUNT])],
            "claim": "abcd"[claims.index("defensible")],
        },
        mistakes={
            "split": {},
            "repair": {"unconverted": float(recorded[TRAINING_ROW_COUNT, 0])},
            "z": {mistake: solution[0] for mistake, solution in wrong_solutions.items()}
            | {"population": z * (TRAINING_ROW_COUNT / (TRAINING_ROW_COUNT - 1)) ** 0.5},
            "nearest": {"raw": _solve_query(values, standardize=False)[1]}
            | {mistake: solution[1] for mistake, solution in wrong_solutions.items()},
            "baseline": {"all_rows": scenario.classes[get_majority_class(labels)]},
            "claim": dict(zip(claims, "abcd", strict=True)),
        },
        mean=scaler.mean,
        scale=scaler.scale,
        z=standardize_features(rows, scaler),
    )
