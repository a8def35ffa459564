"""Score the predictions that a script compares with its labels by hand, as in `(p == y).mean()`."""

import re
from collections.abc import Iterator

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from splitaudit.tracing.lineage.linker import Linker
from splitaudit.tracing.lineage.matrices import to_frame
from splitaudit.tracing.recording.events import MetricCall, Prediction
from splitaudit.tracing.scoring import Array, flatten_column, is_close

# A comparison or an error, in a line that also aggregates it.
HAND_METRIC_PATTERN = re.compile(r"(?=.*\b(mean|sum|average|count_nonzero)\().*(==|!=|\*\*|abs\()")
FOLLOWING_LINE_COUNT = 6


def infer_metric_call(event: Prediction, linker: Linker, is_assumed: bool) -> MetricCall | None:
    """Return a call of accuracy or R² for a prediction that the script scores by hand.

    With `is_assumed`, any prediction of held-out rows counts, whatever the next lines do.
    """
    if event.method != "predict" or event not in linker.inputs or not event.fit.target:
        return None
    lines = event.location.read_source()[event.location.line - 1 :]
    later_cells = [s for s in linker.graph.sources if (s.cell or 0) > (event.location.cell or 0)]
    lines = [*lines, *(later_cells[0].read_source() if later_cells else ())][:FOLLOWING_LINE_COUNT]
    is_held_out = not np.isin(linker.inputs[event].row_ids, linker.inputs[event.fit].row_ids).any()
    is_assumed &= is_held_out and event.row_count > 1
    if not is_assumed and not any(map(HAND_METRIC_PATTERN.match, lines)):
        return None
    target = flatten_column(event.fit.target.load())
    for training_values, scored_values in _list_aligned_columns(event, linker):
        if is_close(training_values, target) and len(scored_values) == event.row_count:
            function = accuracy_score if is_classifier(event.fit.estimator) else r2_score
            arguments = event.output.store.add(scored_values), event.output
            return MetricCall(event.location, function, arguments, {}, None)
    return None


def _list_aligned_columns(prediction: Prediction, linker: Linker) -> Iterator[tuple[Array, Array]]:
    """Yield each column that may be the target, on the training rows and on the predicted rows."""
    training, scored = linker.inputs[prediction.fit], linker.inputs[prediction]
    if (split := scored.split) and not np.isin(scored.row_ids, training.row_ids).any():
        for array in split.arrays:
            sides = (array.select_rows(i) for i in (split.training_indices, split.test_indices))
            first, second = (flatten_column(side.load()) for side in sides)
            yield first, second
    for table in linker.graph.tables:
        training_rows, scored_rows = (table.find_rows(node.row_ids) for node in (training, scored))
        if min(training_rows.min(), scored_rows.min()) >= 0:
            for _, column in to_frame(table.data.load()).items():
                yield column.to_numpy()[training_rows], column.to_numpy()[scored_rows]
