"""What a check is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from markupsafe import Markup

from splitaudit.audit.context import AuditContext
from splitaudit.audit.remedies import Remedy
from splitaudit.core.arrays import Bools, Ints

EXAMPLE_COUNT = 3
# Related rows in under this share of the validation rows cannot move a score by more than it.
MIN_AFFECTED_SHARE = 0.02
# Fewer copies cannot inflate a score materially unless the other rows are nearly all predicted
# wrongly, so their measured effect decides the alarm.
MIN_LEAK_SHARE = 0.05
type Status = Literal["leak", "suspect", "clear", "not_checked"]


@dataclass(frozen=True, eq=False)
class Finding:
    """A check's evidence. A `leak` is an alarm, and a `suspect` is one if its effect is material.

    Attributes:
        summary: What was found, in Markdown. Build it with `format_markdown`.
        advice: What to do, in Markdown, beyond what `remedy` advises.
        remedy: The change that removes the cause. A suspect without one is a note.
        condition: A clause such as "If the model will meet new sites", which precedes the
            remedy's advice.
        count, total: How many of how many rows are affected.
        rows: The indices of a few affected rows.
        columns: The columns that the finding is about.
        affected: For each validation row, whether it has a related training row.
        repeated: Identifier columns with values on both sides, whatever their effect.
        is_confirmed: Makes a suspect an alarm without measuring its effect on this split.
        is_note: Makes a suspect a note whatever its effect.
        is_alarm: Set by `run_checks`.
    """

    status: Status
    summary: Markup
    advice: str = ""
    remedy: Remedy | None = None
    condition: str = ""
    count: int = 0
    total: int = 0
    rows: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    affected: Bools | None = None
    repeated: tuple[str, ...] = ()
    is_confirmed: bool = False
    is_note: bool = False
    is_alarm: bool = False

    def with_rows(self, rows: Ints, is_affected: Bools) -> Self:
        """Return this with `count`, `total` and example `rows` taken from a mask over `rows`."""
        examples = tuple(rows[np.flatnonzero(is_affected)[:EXAMPLE_COUNT]].tolist())
        return replace(self, count=int(is_affected.sum()), total=len(rows), rows=examples)


@dataclass(frozen=True)
class Check:
    """One check of a run.

    Attributes:
        name: Its name in findings.parquet and in `--json`.
        title: What it looks for, as a noun phrase.
        detect: Returns its finding.
        quotes_cells: Whether its messages can quote a cell, so that evidence must withhold them.
        explains: Checks that see the same cause. They raise no alarm if this one does.
    """

    name: str
    title: str
    detect: Callable[[AuditContext], Finding]
    quotes_cells: bool = False
    explains: tuple[str, ...] = ()


def format_share(is_affected: Bools) -> str:
    """Return "12 of 1,000" for a mask."""
    return f"{is_affected.sum():,} of {len(is_affected):,}"
