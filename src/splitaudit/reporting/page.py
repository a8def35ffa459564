"""Convert a report's Markdown to one offline page, or to plain text."""

import base64
import re
from collections.abc import Mapping
from html import escape, unescape
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from splitaudit.reporting.markdown import get_environment


def _create_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _strip_tags(html: str) -> str:
    return unescape(re.sub("<[^>]*>", "", html))


def render_html_fragment(markdown: str) -> str:
    """Return `markdown` as HTML elements. Raw HTML in it is escaped."""
    # The methods of Markup would escape HTML a second time inside the parser.
    return str(_create_parser().render(str(markdown)))


def render_plain_text(markdown: str) -> str:
    """Return `markdown` without markup, with one line for each table row and list item."""
    html = re.sub(r"</t[dh]>\n(?=<t[dh])", " | ", render_html_fragment(markdown))
    html = re.sub(r"</?(?:tr|thead|tbody|table|ul)>\n", "", html.replace("<li>", "- "))
    return re.sub(r"\n{3,}", "\n\n", _strip_tags(re.sub("</?p>", "\n", html))).strip()


def render_inline_text(markdown: str) -> str:
    """Return one paragraph as plain text, with quotation marks in place of code spans."""
    html = _create_parser().renderInline(str(markdown))
    return _strip_tags(html.replace("<code>", "“").replace("</code>", "”"))


def _render_containers(parser: MarkdownIt, markdown: str) -> str:
    """Render `:::` containers. Users' text never starts a line, so it cannot open one."""
    html, closing_tags = [], []
    for part in re.split(r"(?m)^(:::.*)$", markdown):
        if not part.startswith(":::"):
            html.append(parser.render(part))
            continue
        kind, _, title = part[3:].strip().partition(" ")
        if kind == "details":
            html.append(f"<details><summary>{parser.renderInline(title)}</summary>\n")
            closing_tags.append("</details>\n")
        elif kind:
            html.append(f'<div class="{escape(part[3:].strip())}">\n')
            closing_tags.append("</div>\n")
        else:
            html.append(closing_tags.pop())
    return "".join(html)


def render_page(title: str, markdown: str, figures: Mapping[str, str]) -> str:
    """Return `markdown` as one HTML file, with `figures[name]` for each `![caption](name)`.

    Lines between `::: classes` and `:::` go in a `div` of those classes, and
    `::: details Title` opens a collapsed section.
    """

    def render_figure(self: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
        caption = self.renderInline(tokens[index].children, options, env)
        svg = figures[tokens[index].attrs["src"]]
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        # The title is already escaped, with its quotes.
        alt_text = svg.partition("<title>")[2].partition("</title>")[0]
        image = f'<img alt="{alt_text}" src="{source}">'
        return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"

    parser = _create_parser()
    parser.add_render_rule("image", render_figure)
    body = _render_containers(parser, markdown)
    body = body.replace("<p><figure>", "<figure>").replace("</figure></p>", "</figure>")
    template = get_environment().get_template("page.html.j2")
    return template.render(title=Markup(escape(title)), body=Markup(body)) + "\n"
