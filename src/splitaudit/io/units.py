"""Unit conversion. It uses only declared facts, so it may precede the split."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
lazy import pint

from splitaudit.core.arrays import Floats
from splitaudit.errors import DataError

SIGNIFICANT_DIGITS = 12
# Pint evaluates expressions, so only names with one-digit powers may reach it.
SAFE_EXPRESSION = re.compile(r"(?:(?:[^\W\d]|[°%]|2O)+(?:\*\*-?\d)?(?:[/* ](?!$)|$)|^1?/)+")
ALIASES = {'"': "inch", "′′": "inch", "lbs": "lb", "ppb": "nanogram/gram"}
# Units that have one meaning, in any case and with or without spaces.
CLINICAL = {"mmhg": "mmHg", "cmh2o": "cmH2O", "bpm": "1/min", "beats/min": "1/min"}
# The power of ten that leads a count, as in 10^3/uL, x10E9/L and 10*6/mm3.
POWER = re.compile(r"[x×*]? ?10(?:\^|\*\*?|e)(\d\d?) ?(?:cells)?(?=/)", re.IGNORECASE)
# These are never abbreviated, so Mm, Mmol, MM and MG are small units that were typed with capitals.
IMPLAUSIBLE_UNITS = re.compile(r"\b(?:mega|peta)(?:meter|second|mole|molar|gauss)\b")
# Mega or milli, peta or pico: the first letter of Mg and ML may be an unintended capital.
CAPITALIZED = re.compile(r"\b([MP](?:[a-z]+|[A-Z]+))\b")
MAX_UNIT_LENGTH = 40
# Pint would count a turn as 2π, which makes 60 rpm 6.28 Hz.
ROTATION_RATES = {"rpm": "1/min", "rps": "1/s"}
TEMPERATURE = re.compile(r"(?:°|o|deg(?:rees?)?)?[ _]?(c|f|celsius|fahrenheit)", re.IGNORECASE)


def _round_significant(values: Floats, magnitude: Floats) -> Floats:
    """Round to 12 digits of `magnitude`, so that 53 mm becomes the same float as a typed 5.3."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = np.nan_to_num(
            SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(magnitude)), posinf=0, neginf=0
        )
    # Powers of ten are exact floats up to 1e22; beyond that, go through decimal text.
    power = 10.0 ** np.abs(decimals).clip(max=22)
    result = np.where(
        decimals >= 0, np.rint(values * power) / power, np.rint(values / power) * power
    )
    extreme = np.abs(decimals) > 22
    result[extreme] = np.char.mod(f"%.{SIGNIFICANT_DIGITS}g", values[extreme]).astype(float)
    return np.asarray(result + 0.0)


def convert_values(values: Floats, factor: Floats | float, offset: Floats | float) -> Floats:
    """Return `values * factor + offset`, rounded to SIGNIFICANT_DIGITS."""
    scaled = values * factor
    return _round_significant(scaled + offset, np.maximum(np.abs(scaled), np.abs(offset)))


def round_to(values: Floats, resolution: float) -> Floats:
    """Round `values` to the nearest multiple of `resolution`."""
    steps = np.rint(convert_values(values, 1 / resolution, 0.0))
    return convert_values(steps, resolution, 0.0)


@cache
def _get_registry() -> Any:
    # Pint's cache is ten times as fast as its parser, but may be unwritable or half written.
    with suppress(Exception):
        return pint.UnitRegistry(cache_folder=Path(__file__).with_name("__pycache__") / "pint")
    return pint.UnitRegistry()


def _fold_case(text: str) -> str:
    return text.replace(" ", "").casefold()


def _normalize_unit(unit: str) -> tuple[str, int]:
    """Return `unit` in pint's spelling, and the power of ten that precedes it."""
    text = re.sub("(?<=10)(?=[¹²³⁴-⁹])", "^", unit.replace("º", "°"))
    text = " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")
    text = re.sub(r" ?([/*]) ?", r"\1", text.replace("·", "*").replace("−", "-"))
    power, text = (
        (int(lead[1]), "1" + text[lead.end() :]) if (lead := POWER.match(text)) else (0, text)
    )
    text = re.sub(r"(?<=[^\W\d])\^?(-?\d)(?![\w])", r"**\1", text)
    text = re.sub("^(?:cells)?/", "1/", text)
    return CLINICAL.get(_fold_case(text), ALIASES.get(text, text)), power


@cache
def _is_defined(text: str) -> bool:
    if len(text) > MAX_UNIT_LENGTH or not SAFE_EXPRESSION.fullmatch(text):
        return False
    with suppress(Exception):
        implausible = IMPLAUSIBLE_UNITS.findall(str(_get_registry().Unit(text)))
        return all(name[:6] in text for name in implausible)
    return False


def _get_linear_conversion(unit: str, target: str) -> tuple[float, float] | None:
    # Pint's parser raises many kinds of error, and each means the same: not this spelling.
    with suppress(Exception):
        zero, one, far = (
            _get_registry().Quantity(x, unit).m_as(target) for x in (0.0, 1.0, 1024.0)
        )
        factor = (far - zero) / 1024
        if np.isclose(one - zero, factor, rtol=1e-9, atol=0):
            return float(factor), float(zero)
    return None


def _expand_temperature(text: str) -> str:
    match = TEMPERATURE.fullmatch(text)
    return f"deg{match[1][0].upper()}" if match else text


def _list_interpretations(text: str) -> Iterator[list[str]]:
    """Yield the units that `text` may mean, in groups from the most literal to the least."""
    compact = text.replace(" ", "")
    pieces = enumerate(CAPITALIZED.split(text) if len(text) <= MAX_UNIT_LENGTH else [])
    case_variants = product(
        *({piece, piece.lower() if index % 2 else piece} for index, piece in pieces)
    )
    typed = (
        [text, text.lower()]
        if text.isupper() and CAPITALIZED.search(text)
        else map("".join, case_variants)
    )
    cases = product(*({c.lower(), c.upper()} for c in compact)) if len(compact) <= 5 else []
    for group in (
        typed,
        [_expand_temperature(text)],
        [text.lower()],
        [compact.lower()],
        map("".join, cases),
    ):
        yield sorted(filter(_is_defined, group))


def is_unit(word: str) -> bool:
    """Return whether `word` has an interpretation as a unit."""
    return any(_list_interpretations(_normalize_unit(word)[0]))


def _find_conversions(text: str, target_text: str) -> list[tuple[float, float, str]]:
    """Return the factor, offset and description for each of the most literal interpretations."""
    # The target comes from the config, so it is reinterpreted only if it is undefined as written.
    targets = [
        next(filter(None, _list_interpretations(target_text)), []),
        list(filter(_is_defined, [_expand_temperature(target_text)])),
    ]
    for units in _list_interpretations(text):
        for names in targets:
            conversions = {
                (f"{result[0]:.9g}", f"{result[1]:.9g}"): (
                    *result,
                    f"{_get_full_name(unit)} to {_get_full_name(name)}",
                )
                for unit, name in product(units, names)
                if (result := _get_linear_conversion(unit, name))
            }
            if conversions:
                return list(conversions.values())
    return []


def _get_full_name(unit: str) -> str:
    return str(_get_registry().Unit(unit))


@cache
def get_conversion(unit: str, target: str) -> tuple[float, float]:
    """Return the factor and offset from `unit` to `target`, or raise DataError with the remedy."""
    (text, power), (target_text, target_power) = _normalize_unit(unit), _normalize_unit(target)
    scale = 10.0 ** (power - target_power)
    if text == target_text:
        return scale, 0.0
    if text.lower() == "gr":
        raise DataError("the unit could be gram or grain. Write the one you mean in full")
    if not re.search("rad|deg|°", text + target_text):
        text, target_text = (ROTATION_RATES.get(name.lower(), name) for name in (text, target_text))
    conversions = _find_conversions(text, target_text)
    if len(conversions) == 1:
        return conversions[0][0] * scale, conversions[0][1]
    if _fold_case(text) == _fold_case(target_text):
        return scale, 0.0
    if conversions:
        meanings = " or ".join(names for _, _, names in conversions[:2])
        raise DataError(f"the conversion could be {meanings}. Write the unit you mean in full")
    raise DataError(f"not a unit that converts to {target}. Correct it, or the feature's `unit`")
