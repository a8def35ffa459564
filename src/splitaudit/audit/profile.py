"""What the detectors find in a dataset, whatever its split."""

from dataclasses import dataclass

from splitaudit.detection.neighbor_pairs import NeighborPairs
from splitaudit.detection.partitions import Partition
from splitaudit.detection.shift import Shift
from splitaudit.detection.traces import Traces


@dataclass(frozen=True)
class DatasetProfile:
    """The evidence that the checks of every run share.

    Attributes:
        pairs: A sample of rows, each with its nearest unrelated row.
        has_real_duplicates: Whether duplicates are copies, and not coincidences.
        traces: What was done to all rows before the table was saved.
        partitions: The undeclared boundaries that change the score, the best supported first.
        skipped_reason: Why no partition was looked for; empty if they were.
        test_shift: How the rows of `validation_files` differ from the others, if they do.
        identifiers: Repeated identifiers that did not change the score of the search's forest.
        possible_partitions: Boundaries that get a scenario, with too little evidence for an alarm.
        dominant_features: The features that the score depends on, if a few stand out.
        are_duplicates_expected: Whether duplicates have different labels, and unlabelled test rows
            repeat training rows about as often. The model will then meet such rows in use.
    """

    pairs: NeighborPairs
    has_real_duplicates: bool
    traces: Traces
    partitions: list[Partition]
    skipped_reason: str
    test_shift: Shift | None
    identifiers: list[Partition]
    possible_partitions: list[Partition]
    dominant_features: tuple[str, ...]
    are_duplicates_expected: bool
