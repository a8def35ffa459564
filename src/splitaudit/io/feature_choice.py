"""Choose features from a table's columns, and give the reason for each exclusion.

Values decide. A name only supports the exclusion of an identifier or a fold index whose values
agree with it. A doubtful column stays a feature, so that the checks examine it.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitaudit.config.dataset import Feature
from splitaudit.config.run import MAX_FOLD_COUNT
from splitaudit.core.arrays import Floats, Ints, bin_by_quantile, is_row_counter, sample_rows
from splitaudit.core.text import Column, factorize_column
from splitaudit.errors import DataError
from splitaudit.io.cells import MISSING, is_blank, is_in, normalize_text
from splitaudit.io.column_names import (
    is_counter_name,
    is_fold_name,
    is_id_name,
    is_key_name,
    is_prediction_name,
)
from splitaudit.io.dates import find_times, parse_dates
from splitaudit.io.feature_options import (
    MAX_SCALE_LEVEL_COUNT,
    Options,
    UnparsableColumnError,
    count_fractions,
    infer_category_options,
    infer_number_options,
    resolve_unparsable_cells,
)
from splitaudit.io.numbers import NumberText, parse_plain_numbers
from splitaudit.io.read import RawTable
from splitaudit.io.repair import find_unparsable_cells

SAMPLE_SIZE = 2000
# Above this ratio of distinct values to sampled cells, the values identify rows.
MAX_DISTINCT_FRACTION = 0.5
# With fewer distinct values, a column such as `ward_id` is an ordinary category.
MIN_IDENTIFIER_COUNT = 20
# Serial numbers skip values, but use at least this fraction of their range.
MIN_SERIAL_DENSITY = 0.1
# With fewer numbers, some fold may have none of them to train on.
MIN_FILLED_CELL_COUNT = 5
PARTITION_LEVELS = {"train", "test", "val", "valid", "validation", "dev", "holdout"}
# Folds are independent of the label if chi-squared is within this many standard deviations.
MAX_FOLD_Z_SCORE = 3
LABEL_BIN_COUNT = 10
# A number from here on may be a Unix time in seconds.
MIN_UNIX_TIME = 1e9


@dataclass(frozen=True)
class Sample:
    """Only labelled rows are trained on, so columns are judged by a sample of those.

    Attributes:
        labelled_rows: The indices of all rows that have a label.
        rows: At most SAMPLE_SIZE of them.
        label: The label's text in `rows`, or None if the table has no label.
    """

    labelled_rows: Ints
    rows: Ints
    label: Column | None


@dataclass
class FeatureChoice:
    """The result of `choose_features`. Each mapping is keyed by column name.

    Attributes:
        features: The options of each feature, as in a config.
        left_out: The reason for each exclusion.
        notices: What the user should know about a feature, such as cells that are read as missing.
    """

    features: dict[str, Options] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notices: dict[str, str] = field(default_factory=dict)

    def exclude(self, name: str, reason: str) -> None:
        """Exclude the column `name` for `reason`."""
        self.features.pop(name, None)
        self.notices.pop(name, None)
        self.left_out[name] = reason


def _get_filled_cells(column: Column) -> Column:
    cells = normalize_text(column)
    return cells.filter(~is_in(pc.utf8_lower(cells), MISSING)).drop_null()


def _is_plain_measurement(raw: RawTable, name: str, sample: Sample) -> bool:
    """A fast path: most columns of a wide table are bare numbers with fractions."""
    try:
        pieces = [np.asarray(pc.cast(piece, pa.float64())) for piece in raw.get_pieces(name)]
    except ValueError:
        return False
    values = np.concatenate(pieces)
    sampled = values[sample.rows]
    fractions = set(sampled[np.abs(np.modf(sampled)[0]) > 0][:50].tolist())
    return len(fractions) >= MIN_FILLED_CELL_COUNT and not (np.abs(values) >= MIN_UNIX_TIME).any()


def _is_independent_of_label(column: Column, label: Column | None) -> bool:
    """Test by chi-squared, with a numeric label in quantile bins."""
    if label is None:
        return True
    classes, levels = factorize_column(label)
    if len(levels) > LABEL_BIN_COUNT and (numbers := parse_plain_numbers(label)) is not None:
        classes = bin_by_quantile(numbers, LABEL_BIN_COUNT)
    rows, columns = (np.unique_inverse(ids)[1] for ids in (factorize_column(column)[0], classes))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    degrees = rows.max() * columns.max()
    statistic = ((counts - expected) ** 2 / expected).sum()
    return bool(statistic <= degrees + MAX_FOLD_Z_SCORE * np.sqrt(2 * degrees))


def _has_fold_values(name: str, cells: Column, numbers: Floats | None) -> bool:
    """Whether the cells name partitions, or are fold indices in a column that is named so."""
    levels, counts = pc.value_counts(pc.utf8_lower(cells)).flatten()
    if not 2 <= len(levels) <= MAX_FOLD_COUNT:
        return False
    if "train" in (words := set(levels.to_pylist())) and words <= PARTITION_LEVELS:
        return True
    is_balanced = np.max(counts) <= 2 * np.min(counts) and np.min(counts) > 1
    is_index = numbers is None or any(
        set(numbers) == set(range(start, start + len(levels))) for start in (0, 1)
    )
    return bool(is_fold_name(name) and is_balanced and is_index)


def _is_identifier(name: str, cells: Column, numbers: Floats | None) -> bool:
    """Whether both the name and the values are those of an identifier."""
    if numbers is not None and (not len(numbers) or count_fractions(numbers)):
        return False
    distinct_count = len(pc.unique(cells))
    is_distinct = distinct_count > max(MAX_DISTINCT_FRACTION * len(cells), 2)
    if is_id_name(name):
        return is_distinct or distinct_count >= MIN_IDENTIFIER_COUNT
    if not (is_distinct and is_key_name(name)):
        return False
    # Codes have one length or are serial. Other whole numbers, such as a population, are amounts.
    has_one_length = len(pc.unique(pc.utf8_length(cells))) == 1
    return bool(
        numbers is None or has_one_length or distinct_count >= MIN_SERIAL_DENSITY * np.ptp(numbers)
    )


def _find_exclusion(
    name: str, column: Column, cells: Column, sample: Sample, is_numeric: bool
) -> str | None:
    """Return why `column` is no feature of either kind. `cells` are its filled, sampled cells."""
    distinct_count = len(pc.unique(cells))
    if distinct_count == 1 and len(pc.unique(column.take(sample.labelled_rows))) == 1:
        return "constant"
    if (times := find_times(cells)) is not None:
        is_ambiguous = times.is_ambiguous and parse_dates(column) is None
        return "ambiguous time: see --time" if is_ambiguous else "time"
    numbers = None
    if is_numeric:
        values = NumberText(cells).read(None, set()).values
        numbers = values[np.isfinite(values)]
    if _has_fold_values(name, cells, numbers) and _is_independent_of_label(
        column.take(sample.rows), sample.label
    ):
        return "looks like folds: see --fold-column"
    if _is_identifier(name, cells, numbers):
        return "identifier"
    if is_numeric and len(cells) < min(MIN_FILLED_CELL_COUNT, len(sample.labelled_rows) / 4):
        return "nearly empty"
    is_unique = distinct_count == len(cells) > MIN_IDENTIFIER_COUNT
    if is_unique and is_counter_name(name) and numbers is not None and not count_fractions(numbers):
        return "row number" if is_row_counter(parse_plain_numbers(column)) else None
    return None


def _find_text_exclusion(cells: Column) -> str | None:
    """Text whose values repeat is a category, however long the values are."""
    levels = pc.unique(cells)
    if len(levels) <= max(MAX_DISTINCT_FRACTION * len(cells), 4):
        return None
    return "free text" if pc.mean(pc.count_substring(levels, " ")).as_py() > 1 else "identifier"


def _describe_unparsable(raw: RawTable, name: str, error: UnparsableColumnError) -> str:
    rows = np.flatnonzero(error.is_invalid)[:3]
    cells = raw.get_text(name).take(rows).to_pylist()
    examples = "".join(
        f"\n  {raw.paths[raw.file_indices[row]]}, line {raw.line_numbers[row]}: `{cell[:60]}`"
        for row, cell in zip(rows, cells, strict=True)
    )
    return (
        f"Column `{name}` holds measurements, but {error}, which is too many to read as missing:"
        f"{examples}\nWrite them as plain numbers, or exclude the column with `ignore` (--ignore)."
    )


def _classify_column(raw: RawTable, name: str, sample: Sample, is_listed: bool) -> Options | str:
    """Return the column's options as a feature or, unless `is_listed`, why it is excluded."""
    is_declared_category = name in raw.types.categories
    if not is_declared_category and _is_plain_measurement(raw, name, sample):
        return {}
    column = raw.get_text(name)
    cells = _get_filled_cells(column.take(sample.rows))
    if len(cells) < MIN_FILLED_CELL_COUNT and len(sample.rows) < len(sample.labelled_rows):
        cells = _get_filled_cells(column.take(sample.labelled_rows))[:SAMPLE_SIZE]
    if not len(cells):
        reason = "empty in the labelled rows" if len(_get_filled_cells(column)) else "empty"
        return {} if is_listed else reason
    options = None if is_declared_category else infer_number_options(cells)
    is_numeric = options is not None
    if not is_listed and (exclusion := _find_exclusion(name, column, cells, sample, is_numeric)):
        return exclusion
    if options is not None:
        is_scale = len(pc.unique(cells)) <= MAX_SCALE_LEVEL_COUNT
        try:
            options = resolve_unparsable_cells(column, options, is_scale)
        except UnparsableColumnError as error:
            raise DataError(_describe_unparsable(raw, name, error)) from None
    if options is not None:
        return options
    return (not is_listed and _find_text_exclusion(cells)) or infer_category_options(column)


def _make_sample(raw: RawTable, reserved: dict[str, str]) -> Sample:
    labelled_rows, label = np.arange(len(raw.line_numbers)), None
    for name, role in reserved.items():
        if role == "label" and not (is_unlabelled := is_blank(raw.get_text(name))).all():
            labelled_rows, label = labelled_rows[~is_unlabelled], raw.get_text(name)
    rows = sample_rows(labelled_rows, SAMPLE_SIZE, 0)
    return Sample(labelled_rows, rows, None if label is None else label.take(rows))


def _get_notice(raw: RawTable, name: str, options: Options) -> str | None:
    counts = {}
    for key in ("censored", "missing"):
        if key in options:
            counts[key] = is_in(normalize_text(raw.get_text(name), "NFC"), options[key]).sum()
    if "unparsable" in options:
        counts["missing"] = find_unparsable_cells(raw.get_text(name), Feature(**options))[1].sum()
    if counts:
        treatments = {"censored": "their bound", "missing": "missing"}
        return " and ".join(
            f"{count:,} unparsable cell(s) are read as {treatments[key]}"
            for key, count in counts.items()
        )
    if is_prediction_name(name):
        return "is used as a feature; if it holds saved predictions, see --prediction-column"
    return None


def choose_features(raw: RawTable, reserved: dict[str, str], listed: list[str]) -> FeatureChoice:
    """Choose the features of `raw`, and infer their options.

    Args:
        raw: The table as read.
        reserved: The role of each column that is never a feature. The label's is `label`.
        listed: The user's features, in their order. If empty, features are in the table's order.

    In `reserved` and `listed`, a list column's name stands for all its elements.

    Raises:
        DataError: A column of measurements has too many cells that are not numbers.
    """
    choice, sample, types = FeatureChoice(), _make_sample(raw, reserved), raw.types
    parents = {name: parent for parent, names in types.lists.items() for name in names}
    positions = {name: position for position, name in enumerate(listed)}
    result: Options | str
    for name in raw.pieces:
        parent = parents.get(name, name)
        role = reserved.get(name) or reserved.get(parent)
        if name in positions or (parent in positions and not role):
            raw.check_list_lengths(name)
            result = {} if name in parents else _classify_column(raw, name, sample, is_listed=True)
        elif listed or role:
            result = role or "not listed"
        elif name in types.uneven:
            result = "lists without one usable length"
        elif name in parents:
            is_filled = np.concatenate([pc.is_valid(piece) for piece in raw.pieces[name]])
            result = {} if is_filled[sample.labelled_rows].any() else "empty in the labelled rows"
        else:
            result = _classify_column(raw, name, sample, is_listed=False)
        if isinstance(result, str):
            choice.exclude(name, result)
            continue
        choice.features[name] = result
        if notice := _get_notice(raw, name, result):
            choice.notices[name] = notice
    if listed:
        order = sorted(
            choice.features, key=lambda n: positions[n if n in positions else parents[n]]
        )
        choice.features = {name: choice.features[name] for name in order}
    return choice
