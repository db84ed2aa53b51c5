"""Hellos that wait until the registry has caught up, as when a board has just joined elsewhere."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable

from qeaas.state.registry import Registry

PAUSE = 0.01
"""Seconds between two looks at whether it has."""
PATIENCE = 2.0

_MOST_HELLOS = 256


class Postponed:
    """One that finds no room, or waits too long, is dropped, and its device sends it again."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._hellos: deque[tuple[float, Callable[[], object]]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, again: Callable[[], object]) -> bool:
        """Say whether `again` will be called."""
        if len(self._hellos) >= _MOST_HELLOS or self._registry.is_cut_off():
            return False
        self._hellos.append((time.monotonic(), again))
        self._schedule()
        return True

    def release(self) -> None:
        caught_up_to, oldest = self._registry.caught_up_to(), time.monotonic() - PATIENCE
        while self._hellos and self._hellos[0][0] < max(caught_up_to, oldest):
            since, again = self._hellos.popleft()
            if since >= oldest:
                again()

    def close(self) -> None:
        self._hellos.clear()

    def _schedule(self) -> None:
        if self._hellos and self._timer is None:
            with contextlib.suppress(RuntimeError):  # with no loop, the owner calls `release`
                self._timer = asyncio.get_running_loop().call_later(PAUSE, self._on_time)

    def _on_time(self) -> None:
        self._timer = None
        try:
            self.release()
        finally:
            self._schedule()
