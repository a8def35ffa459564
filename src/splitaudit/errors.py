"""The errors that a user can cause and fix. Each message names cause, location and remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

# A message lists at most this many names.
MAX_LISTED_NAMES = 15


class SplitauditError(Exception):
    """The base class of the errors that splitaudit raises deliberately."""


class ConfigError(SplitauditError, ValueError):
    """The config, a manifest or an argument is wrong."""


class ModelError(ConfigError):
    """The user's estimator failed while it was created, fitted or predicting."""


class DataError(SplitauditError, ValueError):
    """A table or array is broken, ambiguous or not the one that was pinned."""


class InvalidCellsError(DataError):
    """Cells do not fit their columns' declared types, units or ranges."""


class SplitError(SplitauditError, ValueError):
    """The requested split or fit cannot be made from these rows."""


class EmptyFeatureError(SplitError):
    """A feature has no value to learn from. `check` leaves it out, if it chose it itself."""

    feature = ""


class RecordError(SplitauditError):
    """A record or an archive is damaged."""


def find_closest_name(word: str, known: Iterable[str]) -> str | None:
    """Return the name in `known` that is most similar to `word`, or None."""
    names = {name.casefold(): name for name in known}
    closest = get_close_matches(word.casefold(), names, n=1)
    return names[closest[0]] if closest else None


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest name in `known`, or lists some."""
    names = list(dict.fromkeys(known))
    if closest := find_closest_name(word, names):
        return f"Did you mean `{closest}`?"
    listed = ", ".join(f"`{name}`" for name in names[:MAX_LISTED_NAMES])
    return f"Choose from {listed}{', ...' if len(names) > MAX_LISTED_NAMES else '.'}"


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that `text` cannot send commands to a terminal."""
    return "".join(c if c.isprintable() or c in "\n\u200d" else ascii(c)[1:-1] for c in text)


def describe_error(error: Exception) -> str:
    """The message for an error that is not a fault in splitaudit."""
    if isinstance(error, MemoryError):
        return "Out of memory. Close other programs, lower --cores or use a larger machine."
    if isinstance(error, OSError):
        location = f" ({error.filename})" if error.filename else ""
        remedy = "Check the path, the free space and the permissions, then run this again."
        return escape_control_characters(f"{error.strerror or error}{location}. {remedy}")
    return escape_control_characters(str(error))
