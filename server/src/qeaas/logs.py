"""Logging that a peer cannot flood."""

import logging
import time

_WINDOW = 60.0
_LINES_A_WINDOW = 10


def configure(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("qeaas").setLevel(level.upper())


class ThrottledLog:
    """Writes at most ten warnings a minute of each kind, and counts the rest.

    Kinds come from a fixed set, so a flood of one kind does not hide another.
    """

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._windows: dict[str, tuple[float, int]] = {}

    def warning(self, kind: str, message: str, *values: object) -> None:
        now = time.monotonic()
        start, count = self._windows.get(kind, (now, 0))
        if now - start >= _WINDOW:
            if count > _LINES_A_WINDOW:
                self._log.warning("%d more lines were left out (%s)", count - _LINES_A_WINDOW, kind)
            start, count = now, 0
        self._windows[kind] = (start, count + 1)
        if count < _LINES_A_WINDOW:
            self._log.warning(message, *values)
