"""Rebuild data/iris byte for byte: `python data/make_iris.py [FOLDER]`. Needs scikit-learn."""

import csv
import hashlib
import random
import sys
from pathlib import Path

import yaml
from sklearn.datasets import load_iris

SEED = 1936
FEATURES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
VIEW = ["source_row", FEATURES[0], "sepal_length_unit", *FEATURES[1:], "species"]
ORIGIN = (
    "Measured by Edgar Anderson and published by R. A. Fisher (1936), The use of multiple "
    "measurements in taxonomic problems. source.csv is the corrected copy in scikit-learn; "
    "teaching.csv is a view of it that splitaudit damaged on purpose."
)
Row = dict[str, str]


def shuffle_rows(rows: list[Row], rng: random.Random) -> list[Row]:
    # `random()` is the one method whose sequence Python promises never to change.
    return sorted(rows, key=lambda _: rng.random())


def switch_unit(row: Row) -> Row:
    length = float(row["sepal_length"])
    if row["sepal_length_unit"] == "cm":
        return row | {"sepal_length": f"{length * 10:.0f}", "sepal_length_unit": "mm"}
    return row | {"sepal_length": f"{length / 10:.1f}", "sepal_length_unit": "cm"}


def remove_petal_length(row: Row) -> Row:
    return row | {"petal_length": ""}


def corrupt_rows(source: list[Row]) -> tuple[list[Row], dict[str, int]]:
    rng, counts = random.Random(SEED), {}
    rows = [
        {"source_row": str(index), "sepal_length_unit": "cm"} | row
        for index, row in enumerate(source)
    ]
    for change, count, edit in (
        ("sepal length rewritten in mm", 30, switch_unit),
        ("petal length emptied", 15, remove_petal_length),
    ):
        rows, counts[change] = shuffle_rows(rows, rng), count
        rows[:count] = map(edit, rows[:count])
    complete, copies = [row for row in rows if row["petal_length"]], []
    for change, count, edit, candidates in (
        ("flower repeated exactly", 60, dict, rows),
        ("flower repeated with its sepal length in the other unit", 15, switch_unit, rows),
        ("flower repeated with its petal length emptied", 15, remove_petal_length, complete),
    ):
        counts[change] = count
        copies += map(edit, shuffle_rows(candidates, rng)[:count])
    counts["row shuffled into a random place"] = len(rows + copies)
    return shuffle_rows(rows + copies, rng), counts


def write_csv(path: Path, columns: list[str], rows: list[Row]) -> str:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def main(directory: Path) -> None:
    iris = load_iris()
    source = [
        dict(zip(FEATURES, (f"{value:.1f}" for value in values), strict=True))
        | {"species": str(iris.target_names[target])}
        for values, target in zip(iris.data, iris.target, strict=True)
    ]
    view, counts = corrupt_rows(source)
    manifest = {
        "origin": ORIGIN,
        "licence": "CC BY 4.0, as the UCI Machine Learning Repository lists Iris",
        "files": {
            "source.csv": {
                "sha256": write_csv(directory / "source.csv", [*FEATURES, "species"], source)
            },
            "teaching.csv": {
                "sha256": write_csv(directory / "teaching.csv", VIEW, view),
                "derived_from": "source.csv",
            },
        },
        "transformations": [{"change": change, "count": n} for change, n in counts.items()],
    }
    (directory / "manifest.yaml").write_text(
        yaml.safe_dump(manifest, sort_keys=False), newline="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "iris")
