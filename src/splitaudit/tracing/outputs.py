"""Write the page and the corrected code, without replacing a file of the user's."""

from pathlib import Path

from splitaudit.errors import ConfigError
lazy from splitaudit.reporting.page import render_page
lazy from splitaudit.tracing.result import TraceAudit

MARKER = "Written by splitaudit trace, which replaces it."
PAGE_NAME, FIX_NAME = "trace.html", "fix.py"


def verify_output_directory(directory: Path) -> None:
    """Raise `ConfigError` if `directory` has a file of the user's that `trace` would replace."""
    if directory.exists() and not directory.is_dir():
        raise ConfigError(f"{directory} is not a directory. Choose another output directory.")
    for path in (directory / PAGE_NAME, directory / FIX_NAME):
        if path.exists() and MARKER.encode() not in path.read_bytes():
            raise ConfigError(
                f"{path} was not written by `trace`. Choose another output directory."
            )


def write_outputs(audit: TraceAudit, directory: Path) -> list[Path]:
    """Write the page and any corrected code to `directory`, and return their paths."""
    verify_output_directory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    contents = {
        PAGE_NAME: f"{render_page('splitaudit trace', audit.markdown, {})}<!-- {MARKER} -->\n"
    }
    if audit.code:
        contents[FIX_NAME] = f"# {MARKER}\n{audit.code}"
    else:
        (directory / FIX_NAME).unlink(missing_ok=True)
    for name, content in contents.items():
        (directory / name).write_text(content, encoding="utf-8")
    return [directory / name for name in contents]
