"""A rate for each client, in fixed memory that all workers share."""

import hashlib
import math
from collections.abc import MutableSequence

from qeaas.settings import BURST_SECONDS

SLOTS = 1 << 18


class Rates:
    """The generic cell rate algorithm: a slot holds the time at which its client's debt is paid.

    Clients that hash to one slot share a rate; `salt` keeps anyone from arranging that. Two
    workers that charge one client in the same instant may count one request for two.
    """

    def __init__(self, slots: MutableSequence[float], salt: bytes) -> None:
        self._slots = slots
        self._salt = salt

    def slot(self, client: str) -> int:
        digest = hashlib.blake2s(client.encode(), key=self._salt, digest_size=4).digest()
        return int.from_bytes(digest) % SLOTS

    def charge(self, slot: int, seconds: float, now: float) -> int:
        """Add `seconds` of debt and give 0, or give the seconds to wait and add nothing."""
        paid_at = max(self._slots[slot], now)
        if paid_at - now >= BURST_SECONDS:
            return math.floor(paid_at - now - BURST_SECONDS) + 1
        self._slots[slot] = paid_at + seconds
        return 0
