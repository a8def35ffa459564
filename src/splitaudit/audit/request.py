"""The arguments of `check`, from the command line or from Python."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from splitaudit.errors import ConfigError


@dataclass(frozen=True)
class AuditRequest:
    """What the user asked `check` for.

    Attributes:
        files, validation_files: The tables, as paths or as the names of tables in memory.
        dataset_keys: Keys of the config's dataset, such as `label` and `identity`.
        features, ignore: The only columns to use as features, or some never to use.
        fold_columns, prediction_columns: The columns with the user's partition and predictions.
        metric, model, threshold, gap: The run keys of these names.
        split: The split to judge, instead of the strictest one that the declared columns allow.
        frame_columns: The columns of a Python caller's frame, which user code receives as they are.
        rejected_columns: Those of them to leave out, unless the checks use them as features.
        added: Files to copy into the project, by the name that they should have there.
    """

    files: list[str]
    dataset_keys: dict[str, Any]
    features: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    validation_files: list[str] = field(default_factory=list)
    metric: str | None = None
    model: Any = None
    fold_columns: list[str] = field(default_factory=list)
    prediction_columns: list[str] = field(default_factory=list)
    threshold: float | None = None
    gap: str | None = None
    split: str | None = None
    frame_columns: list[str] | None = None
    rejected_columns: list[str] = field(default_factory=list)
    added: dict[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.fold_columns and self.validation_files:
            raise ConfigError("Give your partition once: as folds, or as a validation file.")
        if self.prediction_columns and self.model:
            raise ConfigError("Give either a model or its saved predictions.")
        if self.prediction_columns and not (self.fold_columns or self.validation_files):
            raise ConfigError(
                "Saved predictions need the partition that made them. Add --fold-column or "
                "--validation-file; in Python, `cv=` or `validation=`."
            )
