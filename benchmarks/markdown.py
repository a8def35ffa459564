"""Markdown tables on standard output."""

from collections.abc import Iterable, Sequence

Row = tuple[str, ...]


def print_table(title: str, header: Sequence[str], rows: Iterable[Row]) -> None:
    """Print each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
