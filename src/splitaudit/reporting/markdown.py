"""Render Markdown from templates. Every value is escaped unless it is `Markup`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from splitaudit.core.markdown import (
    escape_markdown,
    format_code,
    format_count,
    format_name,
    format_names,
    truncate_text,
)
from splitaudit.fingerprints import fingerprint_module
from splitaudit.hashes import hash_json
from splitaudit.metrics.intervals import REFITTED_DIFFERENCE, REFITTED_SCORE
from splitaudit.reporting import outline, phrases
from splitaudit.reporting.scores import (
    capitalize_first,
    format_estimate,
    format_interval,
    format_score,
    get_metric_style,
)

BUILTIN_MODEL_TITLES = {
    "nearest": "1-NN",
    "majority": "the baseline",
    "mean": "the baseline",
    "extra_trees": "our tree ensemble",
}


def join_phrases(items: Iterable[Any]) -> Markup:
    """Return "a, b and c"."""
    *leading, last = [escape_markdown(item) for item in items] or [Markup()]
    return Markup(f"{', '.join(leading)} and {last}" if leading else last)


def format_names_in_prose(values: Iterable[Any], max_count: int = 8) -> Markup:
    """List the user's names in quotation marks, as a paper would, and count those left over."""
    values = list(values)
    names = [f"“{escape_markdown(truncate_text(str(v)))}”" for v in values[: max_count + 1]]
    if len(values) > max_count + 1:
        names[max_count:] = [f"{len(values) - max_count:,} others"]
    return join_phrases(map(Markup, names))


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], text_column_count: int | None = None
) -> Markup:
    """Return a padded table, which is also readable in a terminal.

    The columns after the first `text_column_count` are right-aligned. Without it, `header` is
    Markdown, and a column is right-aligned if its title starts with `>`.
    """
    if text_column_count is None:
        is_right = [title.startswith(">") for title in header]
        cells = [[str(title).lstrip(">") for title in header]]
    else:
        is_right = [index >= text_column_count for index in range(len(header))]
        cells = [[str(escape_markdown(title)) for title in header]]
    cells += [
        [str(escape_markdown(f"{cell:,}" if type(cell) is int else cell)) for cell in row]
        for row in rows
    ]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    columns = list(zip(widths, is_right, strict=True))
    cells.insert(1, ["-" * (width - 1) + "-:"[right] for width, right in columns])
    lines = [
        " | ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(row, columns, strict=True)
        )
        for row in cells
    ]
    return Markup("\n".join(f"| {line} |" for line in lines))


def format_model_name(model: str) -> Markup:
    """Return the title of a built-in model, or else the quoted name of the user's."""
    title = BUILTIN_MODEL_TITLES.get(model)
    return Markup(title) if title else format_name(model)


def _quote_code_spans(markdown: str) -> Markup:
    """Replace the code spans of `format_name` by quotation marks, as in a paper."""
    pattern = r"\\.|`([^`]*)`"
    return Markup(
        re.sub(pattern, lambda m: format_names_in_prose([m[1]]) if m[1] else m[0], str(markdown))
    )


def _collapse_blank_lines(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", str(text)).strip()


def _format_blockquote(text: str) -> Markup:
    return Markup(re.sub("(?m)^", "> ", _collapse_blank_lines(text)).replace("> \n", ">\n"))


class CompiledTemplates(FileSystemBytecodeCache):
    """Keeps the templates' bytecode beside the modules', if that directory is writable."""

    def get_source_checksum(self, source: str) -> str:
        # Jinja applies filters to constants as it compiles, so their code is an input too.
        return hash_json([source, fingerprint_module(__name__)])

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def get_environment() -> Environment:
    """Return the Jinja environment of all templates."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        bytecode_cache=CompiledTemplates(str(Path(__file__).with_name("__pycache__"))),
        undefined=StrictUndefined,
        # Autoescaping marks a macro's output as Markup; `finalize` does the escaping.
        autoescape=True,
        finalize=escape_markdown,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
        auto_reload=False,
    )
    environment.globals |= {
        "table": format_table,
        "outline": outline,
        "phrases": phrases,
        "REFITTED": {"score": REFITTED_SCORE, "difference": REFITTED_DIFFERENCE},
    }
    environment.filters |= {
        "name": format_name,
        "names": format_names,
        "in_prose": format_names_in_prose,
        "names_in_quotes": _quote_code_spans,
        "listed": join_phrases,
        "one_line": lambda text: Markup(" ".join(str(escape_markdown(text)).split())),
        "code": format_code,
        "quoted": _format_blockquote,
        "n": "{:,}".format,
        "counted": format_count,
        "figure": format_score,
        "interval": format_interval,
        "estimate": format_estimate,
        "metric": lambda metric: get_metric_style(metric).title,
        "metric_style": get_metric_style,
        "units": phrases.describe_units,
        "paragraphs": lambda text: Markup("\n\n".join(str(text).splitlines())),
        "model": format_model_name,
        "upper_first": lambda text: Markup(capitalize_first(str(escape_markdown(text)))),
        "percent": "{:.0%}".format,
        "digits": lambda value: "–" if value is None else f"{value:.4g}",
    }
    return environment


def render_template(template: str, **values: Any) -> str:
    """Return the file `template`, rendered with `values`."""
    return _collapse_blank_lines(get_environment().get_template(template).render(**values)) + "\n"


def call_macro(template: str, macro: str, *arguments: Any) -> str:
    """Return the output of `macro` in the file `template`, called with `arguments`."""
    module = get_environment().get_template(template).module
    return _collapse_blank_lines(getattr(module, macro)(*arguments))
