"""Findings as rows of findings.parquet: worded for each interface, with their examples located."""

from collections.abc import Mapping, Sequence

from splitaudit.audit.dataset import Dataset
from splitaudit.audit.summary import ConfigChange, FindingRecord, Interface
from splitaudit.checks.base import Check, Finding
from splitaudit.config.dataset import DatasetConfig, parse_boundaries
from splitaudit.core.markdown import format_config_line, format_names


def _format_advice(finding: Finding, interface: Interface) -> str:
    sentences = [finding.advice] if finding.advice else []
    if finding.remedy and finding.status != "clear":
        clause = finding.remedy.advise(interface)
        sentence = f"{finding.condition}, {clause}" if finding.condition else str(clause)
        sentences.insert(0, f"{sentence[0].upper()}{sentence[1:]}.")
    return " ".join(map(str, sentences)) or "Nothing to change."


def _make_record(
    check: Check, finding: Finding, config: DatasetConfig, locations: Mapping[int, str]
) -> FindingRecord:
    declared = {
        "identity": config.identity_columns,
        "time": config.time.columns if config.time else [],
    }
    columns = list(finding.columns) or declared.get(check.name, [])
    change = finding.remedy.configure() if finding.remedy else ConfigChange()
    keys = change.dataset_keys | change.run_keys
    examples = [locations[row] for row in finding.rows]
    example_text = f"For example {format_names(examples)}." if examples else ""
    remedy = _format_advice(finding, "config")
    return FindingRecord(
        check=check.name,
        status=finding.status,
        column=", ".join(columns if check.name in declared else columns[:1]) or None,
        count=finding.count,
        total=finding.total,
        detail=" ".join(filter(None, [str(finding.summary), example_text, remedy])),
        summary=str(finding.summary),
        bears=finding.is_alarm,
        config=format_config_line(keys) if keys else None,
        columns=columns,
        remedy=remedy,
        examples=example_text,
        repeated=list(finding.repeated),
        title=check.title,
        remedy_kind=finding.remedy.kind if finding.remedy else None,
        command_remedy=_format_advice(finding, "command"),
        python_remedy=_format_advice(finding, "python"),
        boundary=parse_boundaries(change.dataset_keys).names,
    )


def make_records(
    dataset: Dataset, checks: Sequence[Check], findings: Mapping[str, Finding]
) -> list[FindingRecord]:
    """Return a record of each check's finding in `findings`."""
    rows = [row for finding in findings.values() for row in finding.rows]
    locations = dataset.ingested.locate_rows(rows)
    return [_make_record(c, findings[c.name], dataset.config, locations) for c in checks]
