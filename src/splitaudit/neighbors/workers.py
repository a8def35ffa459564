"""The search's thread pool and BLAS thread limit."""

import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from splitaudit.neighbors.rule import Integers


class Workers(ThreadPoolExecutor):
    """A pool that starts threads only when there is more than one batch."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def map_batches[Result](
        self, task: Callable[[Integers], Result], items: Integers, batch_size: int
    ) -> Generator[Result]:
        """Run `task` on equal batches of at most `batch_size` items; yield results in order."""
        batch_count = -(-len(items) // batch_size)
        if batch_count > 1:
            batch_count = min(len(items), batch_count + -batch_count % self.count)
        run = self.map if batch_count > 1 and self.count > 1 else map
        yield from run(task, np.array_split(items, max(batch_count, 1)))


def count_usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_lock, _restore, _users = Lock(), ExitStack(), 0


@cache
def _get_blas_controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so the last search to leave restores it."""
    global _users
    with _lock:
        if not _users:
            _restore.enter_context(_get_blas_controller().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()
