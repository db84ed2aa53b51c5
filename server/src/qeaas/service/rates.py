"""A rate for each client, in fixed memory that all workers share."""

import functools
import hashlib
import math
from collections.abc import MutableSequence

from qeaas.settings import BURST_SECONDS

SLOTS = 1 << 19
_REMEMBERED = 1024  # clients, since one refill needs its slot several times


class Rates:
    """The generic cell rate algorithm: a slot holds the time at which its client's debt is paid.

    Clients that hash to one slot share a rate; `salt` keeps anyone from arranging that. Two
    workers that charge one client in the same instant may count one request for two.
    """

    def __init__(self, slots: MutableSequence[float], salt: bytes) -> None:
        self._slots = slots
        self._salt = salt
        self.slot = functools.lru_cache(_REMEMBERED)(self._hash)

    def _hash(self, client: str) -> int:
        digest = hashlib.blake2s(client.encode(), key=self._salt, digest_size=4).digest()
        return int.from_bytes(digest) % SLOTS

    def charge(self, slot: int, seconds: float, now: float) -> int:
        """Add `seconds` of debt and give 0, or give the seconds to wait and add nothing."""
        if not (wait := self.wait(slot, now)):
            self.owe(slot, seconds, now)
        return wait

    def wait(self, slot: int, now: float) -> int:
        excess = self._slots[slot] - now - BURST_SECONDS
        return math.floor(excess) + 1 if excess >= 0 else 0

    def owe(self, slot: int, seconds: float, now: float) -> None:
        self._slots[slot] = max(self._slots[slot], now) + seconds
