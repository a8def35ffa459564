"""Observe calls through `sys.monitoring`, without patching any library."""

import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from splitaudit.errors import ConfigError
from splitaudit.tracing.recording.recorder import CallHandler, Recorder
from splitaudit.tracing.recording.watched import get_call_kind

# The identifiers that `sys.monitoring` does not reserve for debuggers, coverage or profilers.
TOOL_IDS = (4, 3)
EVENTS = sys.monitoring.events


class CallMonitor:
    """Send the watched calls of the current thread to `listener`.

    A call is nested while another handled call is running. Every unwatched function is disabled
    at its first call, and then runs at full speed. No error of the listener reaches the script.
    """

    def __init__(self, listener: Recorder) -> None:
        self._listener = listener
        self._watched: set[CodeType] = set()
        self._handlers: dict[FrameType, CallHandler] = {}
        self._owner = _get_thread_key()

    def start(self) -> None:
        free_ids = [tool_id for tool_id in TOOL_IDS if sys.monitoring.get_tool(tool_id) is None]
        if not free_ids or __name__ in map(sys.monitoring.get_tool, TOOL_IDS):
            raise ConfigError("Another trace is running. End it before starting a new one.")
        self._tool_id = free_ids[0]
        sys.monitoring.use_tool_id(self._tool_id, __name__)
        callbacks: dict[int, Callable[..., Any]] = {
            EVENTS.PY_START: self._on_start,
            EVENTS.PY_RETURN: self._on_return,
            EVENTS.PY_UNWIND: self._on_unwind,
            EVENTS.PY_YIELD: self._on_yield,
        }
        for event, callback in callbacks.items():
            sys.monitoring.register_callback(self._tool_id, event, callback)
        # An earlier trace has disabled the functions that it saw.
        sys.monitoring.restart_events()
        sys.monitoring.set_events(self._tool_id, EVENTS.PY_START)

    def stop(self) -> None:
        sys.monitoring.free_tool_id(self._tool_id)
        self._handlers.clear()

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        frame = sys._getframe(1)
        if code not in self._watched:
            if not get_call_kind(frame):
                return sys.monitoring.DISABLE
            if code.co_flags & inspect.CO_GENERATOR:
                sys.monitoring.set_local_events(self._tool_id, code, EVENTS.PY_YIELD)
                return sys.monitoring.DISABLE
            self._watched.add(code)
            exits = EVENTS.PY_RETURN | EVENTS.PY_UNWIND
            sys.monitoring.set_local_events(self._tool_id, code, exits)
        if _get_thread_key() == self._owner:
            self._notify(self._start_handler, frame)
        return None

    def _on_return(self, _code: CodeType, _offset: int, value: Any) -> None:
        if (frame := sys._getframe(1)) in self._handlers:
            self._notify(self._finish_handler, frame, value)

    def _on_unwind(self, _code: CodeType, _offset: int, _error: BaseException) -> None:
        self._handlers.pop(sys._getframe(1), None)

    def _on_yield(self, _code: CodeType, _offset: int, value: Any) -> None:
        # joblib advances a splitter from its own threads, while the handled call waits.
        process_id, thread_id = _get_thread_key()
        if process_id == self._owner[0] and (self._handlers or thread_id == self._owner[1]):
            self._notify(self._listener.handle_yield, sys._getframe(1), value, bool(self._handlers))

    def _start_handler(self, frame: FrameType) -> None:
        listener = self._listener
        handler = (listener.handle_nested_call if self._handlers else listener.handle_call)(frame)
        if handler is not None:
            # Registered first, so that the inner calls count as nested even if the handler fails.
            self._handlers[frame] = handler
            next(handler, None)

    def _finish_handler(self, frame: FrameType, value: Any) -> None:
        with suppress(StopIteration):
            self._handlers.pop(frame).send(value)

    def _notify(self, callback: Callable[..., None], frame: FrameType, *arguments: Any) -> None:
        try:
            callback(frame, *arguments)
        except Exception as error:
            self._listener.handle_error(frame, error)


def _get_thread_key() -> tuple[int, int]:
    """Include the process, since a forked worker inherits both the monitor and the thread id."""
    return os.getpid(), threading.get_ident()
