"""Arguments that name a column or give its values: label, identity, time, predictions and more."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from splitaudit.errors import ConfigError, DataError
from splitaudit.io.predictions import find_named_class
from splitaudit.io.user_frame import UserFrame
from splitaudit.models.inputs import get_class_labels

# The keys of an identity or a time whose values are column names.
COLUMN_KEYS = {"column", "grid", "parts", "pair"}


def is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def convert_to_builtins(value: Any) -> Any:
    """Replace numpy and pandas values by Python's own types, recursively."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): convert_to_builtins(item) for key, item in value.items()}
    return [convert_to_builtins(item) for item in value] if is_sequence(value) else value


def convert_to_pandas(values: Any) -> pd.DataFrame:
    """Return a vector or matrix of any library as a frame. A column without a name is numbered."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    return pd.DataFrame(list(values) if isinstance(values, tuple | range) else values)


def _align_rows(argument: str, values: Any, frame: UserFrame) -> Any:
    """Match `values` to the rows of `frame`, and raise DataError if position and index disagree."""
    if not isinstance(values, pd.Series | pd.DataFrame) or not hasattr(frame.frame, "index"):
        return values
    index, expected = values.index, frame.frame.index
    has_same_rows = index.is_unique and expected.isin(index).all()
    if frame.is_array or index.equals(expected) or not has_same_rows:
        return values
    # A default index may be a leftover of wrapping an array, and then only position is right.
    is_default = any(labels.equals(pd.RangeIndex(len(labels))) for labels in (index, expected))
    if len(index) == len(expected) and (is_default or argument != "predictions"):
        raise DataError(
            f"`{argument}` has the frame's index in another order. To match rows by index, pass "
            f"`{argument}.loc[frame.index]`; to match them by position, `{argument}.to_numpy()`."
        )
    return values.loc[expected]


@dataclass
class ColumnResolver:
    """Resolves arguments to column names, and appends those given as values to `frames`.

    Attributes:
        frames: the frame, followed by the validation frame if there is one.
        reuses_columns: whether a Series that is a column of the frame stands for that column.
            Otherwise the frame is scikit-learn's X, and keeps all its columns as features.
    """

    frames: list[UserFrame]
    reuses_columns: bool = True

    def _get_name(self, value: Any) -> str:
        is_position = self.frames[0].is_array and isinstance(value, int | np.integer)
        return f"x{value}" if is_position else str(value)

    def _has_column(self, value: Any) -> bool:
        return self._get_name(value) in self.frames[0].names

    def is_values(self, value: Any) -> bool:
        """Whether `value` has an entry for each row, as opposed to being one or more names."""
        if not is_sequence(value) or not hasattr(value, "__len__"):
            return False
        if len(value) > len(self.frames[0].names) or getattr(value, "ndim", 1) > 1:
            return not (isinstance(value, tuple) and self._has_column(value))
        if len(value) not in (*map(len, self.frames), sum(map(len, self.frames))):
            return False
        names = set(map(self._get_name, value))
        return len(names) < len(value) or not names.issubset(self.frames[0].names)

    def _make_unique_name(self, name: str) -> str:
        while any(frame.find_columns([name]) != [None] for frame in self.frames):
            name += "'"
        return name

    def add_columns(
        self, argument: str, table: pd.DataFrame, frame_indices: list[int]
    ) -> list[str]:
        """Append the columns of `table`, whose rows are those of the frames at `frame_indices`."""
        lengths = [len(self.frames[index]) for index in frame_indices]
        if len(table) != sum(lengths):
            raise DataError(f"`{argument}` has {len(table):,} entries for {sum(lengths):,} rows.")
        names = [self._make_unique_name(str(name)) for name in table.columns]
        for index, end, length in zip(frame_indices, np.cumsum(lengths), lengths, strict=True):
            rows = table.iloc[end - length : end]
            columns = {name: rows.iloc[:, position] for position, name in enumerate(names)}
            self.frames[index] = self.frames[index].with_columns(columns)
        return names

    def _find_equal_column(self, values: Any) -> str | None:
        name = getattr(values, "name", None)
        if name in (None, "") or self.frames[0].is_array or not self._has_column(name):
            return None
        column = convert_to_pandas(self.frames[0].get_column(str(name))).iloc[:, 0]
        return (
            str(name) if column.array.equals(convert_to_pandas(values).iloc[:, 0].array) else None
        )

    def _add_values(self, argument: str, values: Any) -> list[str]:
        if self.reuses_columns and (name := self._find_equal_column(values)):
            return [name]
        if len(self.frames) == 1:
            values = _align_rows(argument, values, self.frames[0])
        table = convert_to_pandas(values)
        defaults = [argument] if table.shape[1] == 1 else [f"{argument}_{n}" for n in table.columns]
        names = [n if isinstance(n, str) and n else d for n, d in zip(table, defaults, strict=True)]
        # Only the label may be unknown for the validation rows.
        is_frame_only = argument == "label" and len(table) == len(self.frames[0])
        frame_indices = [0] if is_frame_only else list(range(len(self.frames)))
        return self.add_columns(argument, table.set_axis(names, axis=1), frame_indices)

    def resolve_column(self, argument: str, value: Any) -> Any:
        """Return the config value for one column: a name, a mapping of options, or None."""
        if isinstance(value, Mapping):
            options = convert_to_builtins(value)
            for key in options.keys() & COLUMN_KEYS:
                names = options[key]
                is_list = is_sequence(names)
                options[key] = (
                    list(map(self._get_name, names)) if is_list else self._get_name(names)
                )
            return options
        if not is_sequence(value) or (isinstance(value, tuple) and self._has_column(value)):
            return None if value is None else self._get_name(value)
        if isinstance(value, list | tuple) and not self.is_values(value):
            raise ConfigError(
                f"`{argument}` takes the name of one column, or a value for each of the "
                f"{len(self.frames[0]):,} rows."
            )
        names = self._add_values(argument, value)
        if len(names) != 1:
            raise DataError(f"`{argument}` has {len(names):,} columns. Give one.")
        return names[0]

    def resolve_label(self, label: Any, validation_labels: Any) -> str:
        """Return the name of the label column. `validation_labels` go to the second frame."""
        if label is None or isinstance(label, Mapping):
            raise ConfigError("`label` takes the name of a column, or a value for each row.")
        column_count = len(self.frames[0].names)
        name = str(self.resolve_column("label", label))
        self.reuses_columns = len(self.frames[0].names) == column_count
        if validation_labels is not None:
            table = convert_to_pandas(_align_rows("validation", validation_labels, self.frames[1]))
            if table.shape != (len(self.frames[1]), 1):
                raise DataError("The pair (X, y) in `validation` needs one label for each row.")
            self.frames[1] = self.frames[1].with_columns({name: table.iloc[:, 0]})
        return name

    def resolve_identities(self, value: Any) -> list[Any]:
        """Return the config value of `identity`: one column or several, by name or as values."""
        is_nested = isinstance(value, list | tuple) and any(map(self.is_values, value[:1]))
        if not is_nested and self.is_values(value):
            return self._add_values("identity", value)
        items = [] if value is None else list(value) if is_sequence(value) else [value]
        return [self.resolve_column("identity", item) for item in items]

    def resolve_names(self, argument: str, value: Any) -> list[str]:
        """Return the column names that `features` or `ignore` lists."""
        items = [] if value is None else list(value) if is_sequence(value) else [value]
        is_array = hasattr(value, "shape") and len(items) == len(self.frames[0]) > 1
        if (is_array and self.is_values(value)) or any(isinstance(i, Mapping) for i in items):
            raise ConfigError(f"`{argument}` takes the name of a column, or a list of names.")
        if items and self.frames[0].matrix is not None:
            raise ConfigError(f"A sparse matrix takes no `{argument}`. Pass `X[:, columns]`.")
        return [self._get_name(item) for item in items]

    def resolve_predictions(self, value: Any, label: str) -> list[str]:
        """Return the columns that hold the saved predictions of the last frame's rows."""
        if not is_sequence(value):
            return [] if value is None else [str(value)]
        frame = self.frames[-1]
        if isinstance(value, list) and len(value) < min(len(frame), len(frame.names)):
            return list(map(str, value))
        table = convert_to_pandas(_align_rows("predictions", value, frame))
        labels = self.frames[0].get_column(label)
        names = _name_predictions(list(table.columns), [] if labels is None else labels)
        return self.add_columns(
            "predictions", table.set_axis(names, axis=1), [len(self.frames) - 1]
        )


def _name_predictions(columns: list[Any], labels: Any) -> list[str]:
    """Name the columns of predictions so that each is read as the right class's."""
    classes = convert_to_pandas(labels).dropna().to_numpy().ravel()
    classes = pd.unique(classes).tolist()
    if len(columns) == 1:
        is_named = isinstance(columns[0], str) and len(classes) == 2
        if is_named and find_named_class(columns[0], list(map(str, classes))) is not None:
            return [f"predictions_{columns[0]}"]
        return ["predictions"]
    is_text = all(isinstance(label, str) for label in classes)
    if (
        is_text
        and columns == list(range(len(classes)))
        and get_class_labels(classes).dtype != object
    ):
        # scikit-learn sorts digit strings as text, whereas a file's labels sort as numbers.
        columns = sorted(classes)
    return [f"predictions_{name}" for name in columns]
