"""Results that several runs or steps share, kept for the duration of one command."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

# Results can be as large as the table, so only this many of each name are kept.
MAX_ENTRIES = 2


class Memo:
    """A thread-safe cache with the most recently used results of each name."""

    def __init__(self) -> None:
        self._caches: dict[str, tuple[threading.Lock, dict[Hashable, Any]]] = {}

    def get[T](self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result `name` for `key`, which must cover all that `compute` depends on."""
        lock, entries = self._caches.setdefault(name, (threading.Lock(), {}))
        with lock:
            if key not in entries and len(entries) == MAX_ENTRIES:
                del entries[next(iter(entries))]
            result: T = entries.pop(key) if key in entries else compute()
            entries[key] = result
            return result
