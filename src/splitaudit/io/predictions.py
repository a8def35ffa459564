"""Read saved predictions: classes, probabilities, decision values or numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.arrays import Bools, Floats
from splitaudit.core.target import Target
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import DataError
from splitaudit.io.cells import MISSING, cast_to_text, expand_codes, normalize_text
from splitaudit.io.ingest import IngestedTable
from splitaudit.io.names import normalize_identifiers
from splitaudit.io.numbers import NumberText, parse_plain_numbers
from splitaudit.models.evaluation import FoldPredictions
from splitaudit.models.inputs import get_class_labels

# Scores contradict their class if they are this many standard errors lower in its rows.
CONTRADICTION_Z_THRESHOLD = 2
# Each of many classes is one more test, so a model at chance needs a wider margin.
MULTICLASS_Z_THRESHOLD = 4


def _parse_classes(text: Column, target: Target) -> tuple[Floats, Bools]:
    """Return each cell's class index, and a mask of the cells that are neither class nor blank."""
    codes, spellings = factorize_column(text)
    cells, class_count = spellings.to_pylist(), len(target.classes)
    keys = normalize_identifiers(normalize_text(pa.array([*target.classes, *cells]))).to_pylist()
    normalized = {key: index for index, key in enumerate(keys[:class_count])}
    exact = {name: index for index, name in enumerate(target.classes)}
    indices = np.array(
        [
            exact.get(cell, normalized.get(key, np.nan))
            for cell, key in zip(cells, keys[class_count:], strict=True)
        ],
        dtype=float,
    )
    is_invalid = np.isnan(indices) & ~np.isin(keys[class_count:], MISSING)
    return expand_codes(indices, codes, np.nan), expand_codes(is_invalid, codes, False).astype(bool)


def _join_words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", text.casefold()), ""])


def find_named_class(name: str, classes: Sequence[str]) -> int | None:
    """Return the index of the class whose words occur in the column `name`, in any letter case."""
    words = {index: _join_words(label) for index, label in enumerate(classes)}
    matches = [i for i, label in words.items() if label.strip() and label in _join_words(name)]
    # `p_not_ill` contains both `not ill` and `ill`, and names the longer.
    longest = [i for i in matches if not any(words[i] in words[j] for j in matches if j != i)]
    return longest[0] if len(longest) == 1 else None


def _match_affixes(names: Sequence[str], labels: Sequence[str]) -> list[int] | None:
    """Return each column's index in `labels`, if all `names` are a label with the same affixes."""
    for start in range(len(names[0])):
        for label in (label for label in labels if names[0].startswith(label, start)):
            prefix, suffix = names[0][:start], names[0][start + len(label) :]
            expected = [prefix + other + suffix for other in labels]
            if sorted(expected) == sorted(names) and len(set(names)) == len(names):
                return [expected.index(name) for name in names]
    return None


def _compute_z_score(scores: Floats, class_index: int, target: Target) -> float:
    """Return by how many standard errors `scores` are higher in the rows of that class."""
    is_scored, is_member = target.known & ~np.isnan(scores), target.values == class_index
    members, others = scores[is_scored & is_member], scores[is_scored & ~is_member]
    if min(len(members), len(others)) < 2:
        return 0.0
    error = np.sqrt(members.var() / len(members) + others.var() / len(others))
    return float((members.mean() - others.mean()) / max(error, np.finfo(float).eps))


def _assign_classes(names: Sequence[str], scores: Floats, target: Target) -> list[int]:
    """Return the class index of each column: by its name, or else in sorted class order."""
    classes, lowered = target.classes, [name.casefold() for name in names]
    if by_name := _match_affixes(names, classes) or _match_affixes(
        lowered, [label.casefold() for label in classes]
    ):
        return by_name
    by_order: list[int] = np.argsort(get_class_labels(classes)).tolist()
    remedy = f"Name each column after its class, such as `p_{classes[by_order[0]]}`."
    is_numbered = any(
        _match_affixes(names, [str(first + index) for index in range(len(names))])
        == list(range(len(names)))
        for first in (0, 1)
    )
    named = [None if is_numbered else find_named_class(name, classes) for name in names]
    if len(unnamed := set(by_order) - set(named)) == named.count(None) <= 1:
        return [unnamed.pop() if index is None else index for index in named]
    for name, named_index, index, column in zip(names, named, by_order, scores.T, strict=True):
        if named_index not in (None, index):
            raise DataError(
                f"`{name}` is named after one class, but its position in sorted order is that of "
                f"`{classes[index]}`. {remedy}"
            )
        if _compute_z_score(column, index, target) < -MULTICLASS_Z_THRESHOLD:
            raise DataError(
                f"In sorted class order `{name}` is the score of `{classes[index]}`, but it is "
                f"lower for the rows of that class. {remedy}"
            )
    return by_order


def _are_probabilities(scores: Floats) -> bool:
    return not ((scores < 0) | (scores > 1)).any()


def _read_class_scores(
    ingested: IngestedTable, config: DatasetConfig, names: Sequence[str], target: Target
) -> FoldPredictions:
    columns = [parse_plain_numbers(ingested.get_column(n, "model"), config.decimal) for n in names]
    if len(names) != len(target.classes) or any(column is None for column in columns):
        raise DataError(
            f"Give one column of predictions, or one of numbers for each class of "
            f"`{config.label}` in sorted order."
        )
    scores = np.array(columns).T
    scores = scores[:, np.argsort(_assign_classes(names, scores, target))]
    predicted = np.where(np.isnan(scores).any(axis=1), np.nan, scores.argmax(axis=1))
    return FoldPredictions(predicted, scores, _are_probabilities(scores))


def _read_binary_scores(
    name: str, values: Floats, config: DatasetConfig, target: Target
) -> FoldPredictions:
    """The scores are those of the class in `name`, of `positive`, or of the later sorted class."""
    default = target.positive if config.positive else int(get_class_labels(target.classes).argmax())
    named = find_named_class(name, target.classes)
    index = default if named is None else named
    is_declared = config.positive and index == default
    if not is_declared and _compute_z_score(values, index, target) < -CONTRADICTION_Z_THRESHOLD:
        remedy = (
            "Set `positive` (--positive) to its class."
            if named is None
            else "Name the column after the class that it scores."
        )
        raise DataError(
            f"`{name}` is higher for `{target.classes[1 - index]}` than for "
            f"`{target.classes[index]}`. {remedy}"
        )
    is_probability = _are_probabilities(values)
    predicted = np.where(values > is_probability / 2, index, 1 - index)
    scores = np.column_stack([is_probability - values, values][:: 1 if index else -1])
    return FoldPredictions(np.where(np.isnan(values), np.nan, predicted), scores, is_probability)


def read_saved_predictions(
    ingested: IngestedTable, config: DatasetConfig, names: Sequence[str], target: Target
) -> FoldPredictions:
    """Return a prediction for every row of `ingested`.

    Args:
        ingested: the table that holds the predictions.
        config: the dataset, for its label, decimal mark and positive class.
        names: one column of classes, binary scores or numbers, or a score column for each class.
        target: the true labels.

    Raises:
        DataError: a cell is invalid, or the class of a score column is ambiguous.
    """
    if len(names) > 1:
        return _read_class_scores(ingested, config, names, target)
    [name] = names
    text, expected = cast_to_text(ingested.get_column(name, "model")), "a number"
    if target.classes:
        class_indices, is_invalid = _parse_classes(text, target)
        if not (is_invalid := is_invalid & target.known).any():
            return FoldPredictions(class_indices)
        expected = "a class" if len(target.classes) > 2 else "a class or a score"
    if len(target.classes) <= 2:
        numbers = NumberText(text).read(config.decimal, set())
        is_invalid = np.any([np.isinf(numbers.values), *numbers.problems.values()], axis=0)
        if not (is_invalid := is_invalid & target.known).any():
            if target.classes:
                return _read_binary_scores(name, numbers.values, config, target)
            return FoldPredictions(numbers.values)
    row = int(is_invalid.argmax())
    raise DataError(
        f"{ingested.locate_rows([row])[row]}: the prediction `{text[row]}` in column `{name}` is "
        f"not {expected} of `{config.label}`. Correct it, or name another column."
    )
