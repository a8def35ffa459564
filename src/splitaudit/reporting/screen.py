"""The text of an audit's answer."""

from collections.abc import Mapping
from pathlib import Path

from splitaudit.audit.result import AuditResult
from splitaudit.audit.summary import Interface
from splitaudit.reporting.answer_view import AnswerView
from splitaudit.reporting.markdown import call_macro, render_template

MAX_NOTICE_COUNT = 3


def _group_columns(texts: Mapping[str, str]) -> dict[str, list[str]]:
    """Invert `texts`, which is by column, so that each text is shown once."""
    columns: dict[str, list[str]] = {}
    for column, text in texts.items():
        columns.setdefault(text, []).append(column)
    return columns


def render_screen(
    result: AuditResult,
    interface: Interface,
    paths: Mapping[str, Path] | None = None,
) -> str:
    """Return the answer of `check` as Markdown.

    Args:
        result: The audit.
        interface: Whether advice names a config key, a flag or a Python argument.
        paths: The files to point to, by title, such as "Page".
    """
    return render_template(
        "check.md.j2",
        view=AnswerView(result, interface),
        left_out=_group_columns(result.left_out),
        paths=paths or {},
        is_edited=result.has_edited_config,
        notices=list(_group_columns(result.notices).items()),
        max_notice_count=MAX_NOTICE_COUNT,
    )


def render_methods(result: AuditResult) -> str:
    """Return the paragraph for a paper about `result`, as one line of Markdown."""
    return call_macro("methods.md.j2", "answer_paragraph", AnswerView(result)) + "\n"
