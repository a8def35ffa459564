"""The `gap` of a time split: a duration such as `2d` or `1h 30min`, or a plain number."""

import math
import re

from splitaudit.errors import ConfigError

SECONDS = {
    name: seconds
    for names, seconds in {
        "ms millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w wk week weeks": 604800,
    }.items()
    for name in names.split()
}
NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?"
TERM = re.compile(rf"({NUMBER}) *([a-z]++) *")


def parse_gap(text: str) -> tuple[float, bool]:
    """The gap's size, and whether it is a duration, which is then in seconds."""
    lowered = text.strip().lower()
    if re.fullmatch(NUMBER, lowered):
        return float(lowered), False
    terms = TERM.findall(lowered)
    if not terms or TERM.sub("", lowered) or any(unit not in SECONDS for _, unit in terms):
        raise ValueError(
            f"`{text[:40]}` is no gap. Write a duration in ms, s, min, h, d or w, such as `90min` "
            "or `30d`, or a plain number where time is a number"
        )
    return sum(float(size) * SECONDS[unit] for size, unit in terms), True


def resolve_gap(text: str, dated: bool) -> float:
    size, duration = parse_gap(text)
    if size and duration != dated:
        form = (
            "dates or durations, so give it a unit, as in `2d`"
            if dated
            else "plain numbers, so give it as one"
        )
        raise ConfigError(f"`gap: {text}` does not fit the time, which holds {form}.")
    return size


def format_gap(size: float, dated: bool) -> str:
    """Return `size` as a `gap`. With `dated` it is in seconds, and is rounded up."""
    if not dated:
        return f"{size:.6g}"
    unit = next((u for u in ("d", "h", "min", "s") if size >= 2 * SECONDS[u]), "ms")
    return f"{math.ceil(size / SECONDS[unit])}{unit}"
