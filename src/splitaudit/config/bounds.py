"""Censored measurements: cells such as `<1.2` that give a bound instead of a value."""

import re

BOUND = re.compile(r"[<>≤≥]=? ?(-?(?:[0-9]+(?:[.,][0-9]+)?|[.,][0-9]+))")
# The mark in `1,000` or `1.000` may separate decimals or thousands.
AMBIGUOUS_NUMBER = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def parse_bound(cell: str) -> float | None:
    """Return the number in a `cell` such as `<1.2` or `>= 0,5`; None for any other text."""
    match = BOUND.fullmatch(cell)
    if not match or AMBIGUOUS_NUMBER.fullmatch(match[1]):
        return None
    return float(match[1].replace(",", "."))
