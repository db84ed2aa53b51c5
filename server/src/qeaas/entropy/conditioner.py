"""Raw bytes in; tested, full-entropy bytes out."""

import hashlib
import math
import os
import time
from collections import deque

import numpy as np

from qeaas.entropy.budget import Budget
from qeaas.entropy.health.battery import HealthTests
from qeaas.entropy.health.findings import Effort
from qeaas.entropy.interface import SourceError

_INPUT_BITS = 512 + 64  # SP 800-90C: full entropy takes 64 bits more than the hash gives
_LABEL_SIZE = 16
_RELAPSE_BLOCKS = 512  # failures further apart than this are taken as unrelated


def new_label() -> bytes:
    """Unique to one conditioner, even where the OS pool repeats. It is credited nothing."""
    unique = os.urandom(32) + f"{time.time_ns()} {os.getpid()}".encode()
    return hashlib.sha512(unique).digest()[:_LABEL_SIZE]


class Conditioner:
    """Tests each block, and hashes it with SHA-512 once a later one has passed a search.

    A fault that begins near the end of a block may show only in the next one. Each piece is
    hashed behind a label and a serial number, so equal pieces never give equal output.
    """

    def __init__(self, claim: float) -> None:
        self.tests = HealthTests(claim)
        size = math.ceil(_INPUT_BITS / claim)
        self._layout = np.dtype(
            [("label", f"V{_LABEL_SIZE}"), ("serial", ">u8"), ("piece", f"V{size}")]
        )
        self._count = self.tests.block_size // size
        self._label = new_label()
        self._serial = 0
        self._untested = bytearray()
        self._held: list[bytes] = []
        self._budget = Budget()
        self._since_failure: float = math.inf
        self._runs: deque[float] = deque(maxlen=4)  # blocks between the latest failures

    def restart(self) -> None:
        """Drop every byte taken in so far, and begin with the start-up tests again."""
        self.tests.restart()
        self._untested.clear()
        self._held.clear()
        self._budget = Budget()

    def feed(self, raw: bytes) -> bytes:
        """Take any number of raw bytes and give what they release, or raise `SourceError`."""
        self._untested += raw
        released: list[bytes] = []
        size = self.tests.block_size
        while len(self._untested) >= size:
            block = bytes(memoryview(self._untested)[:size])
            del self._untested[:size]
            effort = self._budget.effort()
            self._test(block, effort)
            if not self._is_trusted():
                self._held.clear()
            elif effort is not Effort.NO_SEARCH:
                released += map(self._hash, self._held)
                self._held.clear()
            self._held.append(block)
        return b"".join(released)

    def _test(self, block: bytes, effort: Effort) -> None:
        with self._budget.spending(effort):
            failures = self.tests.examine(block, effort).failures
        if failures:
            if self._since_failure < _RELAPSE_BLOCKS:
                self._runs.append(self._since_failure)
            else:
                self._runs.clear()
            self._since_failure = 0
            self.restart()
            raise SourceError(failures[0])
        self._since_failure += 1

    def _is_trusted(self) -> bool:
        """A fault that comes and goes must not be served from in between."""
        return self._since_failure > 2 * max(self._runs, default=0)

    def _hash(self, block: bytes) -> bytes:
        inputs = np.empty(self._count, self._layout)
        inputs["label"] = np.void(self._label)
        inputs["serial"] = np.arange(self._serial, self._serial + self._count)
        inputs["piece"] = np.frombuffer(block, self._layout["piece"], self._count)
        self._serial += self._count
        rows = inputs.view(f"V{inputs.itemsize}").tolist()
        return b"".join([hashlib.sha512(row).digest() for row in rows])
