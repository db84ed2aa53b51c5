"""Logging that a peer cannot flood."""

import asyncio
import logging
import re
import time
from typing import Any

_WINDOW = 60.0
_LINES_A_WINDOW = 10


def configure(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("qeaas").setLevel(level.upper())


def without_passwords(message: str) -> str:
    """For a message that quotes what a user gave, which may be a database's URL."""
    return re.sub(r"(?is)(postgres\w*:|password=).*", r"\1...", message)


class ThrottledLog:
    """Writes at most ten warnings a minute of each kind, and counts the rest.

    Kinds come from a fixed set, so a flood of one kind does not hide another.
    """

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._windows: dict[str, tuple[float, int]] = {}

    def warning(self, kind: str, message: str, *values: object) -> None:
        if self.allows(kind):
            self._log.warning(message, *values)

    def allows(self, kind: str) -> bool:
        now = time.monotonic()
        start, count = self._windows.get(kind, (now, 0))
        if now - start >= _WINDOW:
            if count > _LINES_A_WINDOW:
                self._log.warning("%d more lines were left out (%s)", count - _LINES_A_WINDOW, kind)
            start, count = now, 0
        self._windows[kind] = (start, count + 1)
        return count < _LINES_A_WINDOW


def throttle_loop_errors() -> None:
    """asyncio logs a traceback for each accept that fails, as all do when descriptors run out."""
    throttled = ThrottledLog(logging.getLogger(__name__))

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if "socket" in context and isinstance(error, OSError):
            throttled.warning("accept", "Cannot accept a connection: %s", error.strerror)
        elif throttled.allows(type(error).__name__):
            loop.default_exception_handler(context)

    asyncio.get_running_loop().set_exception_handler(handle)
