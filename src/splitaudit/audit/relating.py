"""The `relate` step: exclude synthetic rows, and group the development rows."""

import numpy as np

from splitaudit.audit.dataset import Table
from splitaudit.config.dataset import DatasetConfig
from splitaudit.core.features import SampleMetadata
from splitaudit.detection.traces import find_labelled_oversampling
from splitaudit.model_selection.base import FoldRoles, SplitRole


def relate_development_rows(
    table: Table, config: DatasetConfig, sides: FoldRoles, metadata: SampleMetadata
) -> tuple[FoldRoles, SampleMetadata]:
    """Return each row's side, and the relations among the development rows.

    Args:
        table: All rows.
        config: Its `synthetic_rows` says whether oversampled rows are excluded.
        sides: TRAIN for each row that is not in a locked test set.
        metadata: The relations among all rows, which are returned if no row is excluded.
    """
    if config.synthetic_rows == "exclude":
        development = table.mask_rows(sides == SplitRole.TRAIN)
        if oversampling := find_labelled_oversampling(development.features, development.target):
            sides = np.where(oversampling.is_synthetic, np.int8(SplitRole.SYNTHETIC), sides)
    if (sides != SplitRole.TRAIN).any():
        metadata = table.relate_rows(np.flatnonzero(sides == SplitRole.TRAIN))
    return sides, metadata
