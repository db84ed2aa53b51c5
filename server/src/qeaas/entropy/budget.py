"""How hard to search each block. A slow source leaves time to search all of them thoroughly."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from qeaas.entropy.health.battery import START_UP_BLOCKS
from qeaas.entropy.health.findings import Effort

THOROUGH_SHARE = 0.04  # of one core
QUICK_SECONDS = 0.01  # blocks that come faster than this, over 6 MB/s, are not all searched
MOST_UNSEARCHED = 3  # in a row


class Budget:
    def __init__(self) -> None:
        self._blocks = 0
        self._unsearched = 0
        self._next_quick = self._next_thorough = 0.0

    def effort(self) -> Effort:
        now = time.monotonic()
        if self._blocks < START_UP_BLOCKS or now >= self._next_thorough:
            return Effort.THOROUGH
        if self._unsearched >= MOST_UNSEARCHED or now >= self._next_quick:
            return Effort.QUICK
        return Effort.NO_SEARCH

    @contextmanager
    def spending(self, effort: Effort) -> Iterator[None]:
        started = time.thread_time()
        yield
        now = time.monotonic()
        self._blocks += 1
        if effort is Effort.NO_SEARCH:
            self._unsearched += 1
        else:
            self._unsearched = 0
            self._next_quick = now + QUICK_SECONDS
        if effort is Effort.THOROUGH:
            self._next_thorough = now + (time.thread_time() - started) / THOROUGH_SHARE
