"""The top level of a config. config/README.md explains each key, and schemas/ derives from it."""

import re
from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
)

from splitaudit.config.dataset import DatasetConfig
from splitaudit.config.run import RunConfig
from splitaudit.config.section import Section


def _validate_directory_name(name: str) -> str:
    is_reserved = name.lower() in {"datasets", "logs", "receipts"} or re.search(
        r"\.(md|html|json|svg|zip)$", name
    )
    if is_reserved or not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise ValueError(
            f"`{name}` cannot name a directory under results/. Use letters, digits, `_`, `.` and "
            "`-`, and a name other than datasets, logs or receipts"
        )
    return name


Name = Annotated[str, AfterValidator(_validate_directory_name)]


class Config(Section):
    datasets: Annotated[dict[Name, DatasetConfig], Field(min_length=1)]
    runs: Annotated[dict[Name, RunConfig], Field(min_length=1)]

    def dataset_of(self, run: str) -> str:
        return self.runs[run].dataset or next(iter(self.datasets))
