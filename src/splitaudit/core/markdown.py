"""Markdown in which users' text stays text: every value is escaped unless it is `Markup`."""

import json
import re
from collections.abc import Iterable
from string.templatelib import Template
from typing import Any

from markupsafe import Markup

from splitaudit.errors import escape_control_characters

MAX_NAME_LENGTH = 60
MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|$~@&]|(?<![^\W_])[_#]|_(?![^\W_])|#(?=\d)|:(?=//|\w+:)|(?<=www)\."
)
# A code span needs no escapes. `|` ends a table cell even there; `<` and `$` are left out for the
# sake of viewers that look for HTML or TeX before they parse Markdown.
SAFE_IN_CODE_SPAN = re.compile(r"[^\s|`\\<$][^|`\\<$]*")


def escape_markdown(value: Any) -> Markup:
    """Return `value` as one line of literal text. `Markup` is returned unchanged."""
    if isinstance(value, Markup):
        return value
    line = escape_control_characters(" ".join(str(value).splitlines()))
    return Markup(MARKDOWN_SYNTAX.sub(r"\\\g<0>", line))


def format_markdown(template: Template) -> Markup:
    """Render a t-string whose literal parts are Markdown and whose values are escaped."""
    return Markup(
        "".join(
            part
            if isinstance(part, str)
            else escape_markdown(
                format(part.value, part.format_spec) if part.format_spec else part.value
            )
            for part in template
        )
    )


def format_code(text: str) -> Markup:
    """Return a code span that can be copied verbatim. It is not valid inside a table cell."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    line = escape_control_characters(" ".join(text.splitlines()))
    return Markup(fence + padding + line + padding + fence)


def truncate_text(text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Replace the middle of `text` by an ellipsis if it is longer than `max_length`."""
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"


def format_name(value: Any) -> Markup:
    """Quote a column name, class or other text of the user's."""
    text = truncate_text(str(value))
    if SAFE_IN_CODE_SPAN.fullmatch(text):
        return format_code(text)
    return Markup(f"“{escape_markdown(text)}”")


def format_names(values: Iterable[Any], max_count: int = 8) -> Markup:
    """Quote the first `max_count` of `values`, and count the rest."""
    values = list(values)
    suffix = f" and {len(values) - max_count:,} more" if len(values) > max_count else ""
    return Markup(", ".join(map(format_name, values[:max_count])) + suffix)


def format_count(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_yaml_value(value: Any) -> str:
    """Return `value` in YAML's flow style, on one line."""
    if isinstance(value, dict):
        items = (f"{key}: {format_yaml_value(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_yaml_value, value)) + "]"
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z]\w*", value) and value != "null":
        return value
    return json.dumps(value, ensure_ascii=False)


def format_config_line(config: dict[str, Any]) -> str:
    """Return a config key and its value as a line of YAML to paste."""
    return format_yaml_value(config)[1:-1]
