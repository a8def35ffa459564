"""Remove from results whatever could disclose a single row."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from splitaudit.audit.scoring import RunScores
from splitaudit.audit.summary import FindingRecord, FindingWithEffects, RunSummary
from splitaudit.checks.registry import CHECKS
from splitaudit.core.arrays import Bools
from splitaudit.core.markdown import escape_markdown, format_name, truncate_text
from splitaudit.core.text import Column, factorize_column
from splitaudit.holdout.masks import CLASS_KEYS, Masks
from splitaudit.reporting.markdown import call_macro

# The usual smallest cell of a published table. The name of a smaller class can identify a person.
MIN_CLASS_SIZE = 5
# The section of final.md that lists the values of the `by` column.
GROUP_SECTION = re.compile(r"(?ms)^## Scores by group\n.*?(?=^## )")


def find_rare_classes(labels: Column, is_development: Bools) -> set[str]:
    """Return the classes in `labels` that have fewer than `MIN_CLASS_SIZE` development rows."""
    if pa.types.is_floating(labels.type):
        return set()
    codes, classes = factorize_column(labels)
    counts = np.bincount(codes[is_development & (codes >= 0)], minlength=len(classes))
    return set(classes.filter(counts < MIN_CLASS_SIZE).to_pylist())


def redact_markdown(text: str, masks: Masks) -> str:
    """Remove the scores by group, and each rare class's name in the forms that templates use."""
    for name in sorted(masks.rare_classes):
        for quoted in (format_name(name), f"“{escape_markdown(truncate_text(name))}”"):
            text = text.replace(quoted, "(a rare class)")
    return GROUP_SECTION.sub("", text)


def _redact_finding(finding: FindingRecord, masks: Masks) -> FindingRecord:
    is_safe = any(check.name == finding.check and not check.quotes_cells for check in CHECKS)
    texts = {
        name: redact_markdown(getattr(finding, name), masks)
        for name in ("summary", "remedy", "command_remedy", "python_remedy")
    }
    if finding.status in ("leak", "suspect") and not is_safe:
        summary = call_macro("evidence.md.j2", "withheld", finding)
        finding, texts = (
            replace(finding, config=None),
            dict.fromkeys(texts, "") | {"summary": summary},
        )
    detail = f"{texts['summary']} {texts['remedy']}".strip()
    return replace(finding, **texts, detail=detail, examples="")  # type: ignore[arg-type]


def redact_alarms(alarms: list[FindingWithEffects], masks: Masks) -> list[FindingWithEffects]:
    return [replace(alarm, finding=_redact_finding(alarm.finding, masks)) for alarm in alarms]


def redact_scores(scores: RunScores, masks: Masks) -> RunScores:
    """A group of `by` can be one person, so the breakdown is removed."""
    classes = {key: value for key, value in vars(scores).items() if key in CLASS_KEYS}
    return replace(scores, **masks.mask(classes), breakdown=[])


def redact_summary(summary: RunSummary, masks: Masks) -> RunSummary:
    """A feature keeps only its name: the mean of a column with one nonzero cell is that cell."""
    data = summary.data
    classes = [count for count in summary.split.classes if count.name not in masks.rare_classes]
    return replace(
        summary,
        settings=masks.mask(summary.settings),
        scored=redact_scores(summary.scored, masks),
        findings=[_redact_finding(finding, masks) for finding in summary.findings],
        alarms=redact_alarms(summary.alarms, masks),
        notes=redact_alarms(summary.notes, masks),
        split=replace(summary.split, classes=classes),
        data=replace(
            data,
            features=[dict.fromkeys(fit) | {"feature": fit["feature"]} for fit in data.features],
            blank_like=masks.mask(data.blank_like, "blank_like"),
            source=masks.mask(data.source),
            provenance=masks.mask(data.provenance),
            files=masks.mask(data.files),
        ),
    )
