"""Patterns that capture the part of a code that may identify a group, as `S07` in `S07_take3`."""

import re
from collections.abc import Iterator

SEPARATORS = "-_./: \\#"
TOKEN, DELIMITER = "[a-z0-9]+", "[^a-z0-9]+"
MAX_TOKEN_COUNT, MAX_SUFFIX_LENGTH = 4, 11


def iterate_part_patterns(cells: list[str], is_numeric: bool) -> Iterator[str]:
    """Yield patterns that capture whole words of `cells`, the simplest first.

    Only a code of one word, or of one length, is also cut by counting characters. Elsewhere such
    a cut would split one group in two.
    """
    max_length = max(map(len, cells))
    token_count = min(len(re.findall(TOKEN, cell.lower())) for cell in cells)
    for separator in "" if is_numeric else SEPARATORS:
        count, escaped = (
            min(cell.count(separator) for cell in cells),
            separator.replace("\\", r"\\"),
        )
        suffix = f"{escaped.replace('.', '[.]')}[^{escaped}]*"
        yield from (f"^(.*){suffix * n}$" for n in range(1, min(count + 1, MAX_TOKEN_COUNT)))
        yield from [f"^([^{escaped}]*)"] * (count > 0)
    # A spreadsheet drops leading zeros, so that 0017 in one file is 17 in the next.
    yield from ["^0*(.+)$"] if is_numeric else ["^([^0-9]*[0-9]+)", "^([^0-9]+)"]
    for count in range(min(token_count - 1, MAX_TOKEN_COUNT)):
        yield f"({TOKEN})" + (DELIMITER + TOKEN) * count + "$"
        yield (TOKEN + DELIMITER) * (count + 1) + f"({TOKEN})"
    has_digits = all(re.search("[0-9]", cell) for cell in cells)
    if min(map(len, cells)) == max_length or (has_digits and token_count < 2):
        yield from (f"^(.+).{{{n}}}$" for n in range(1, min(max_length, MAX_SUFFIX_LENGTH + 1)))
