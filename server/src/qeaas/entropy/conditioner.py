"""Raw bytes in; tested, full-entropy bytes out. No thread, clock or I/O."""

import math
from hashlib import sha512

from qeaas.entropy.health import HealthTests

_INPUT_BITS = 512 + 64  # SP 800-90C: full entropy takes 64 bits more than the hash gives


class Conditioner:
    """Tests each block, and hashes it with SHA-512 once the block after it has passed too.

    A fault that begins near the end of a block may show only in the next one.
    """

    def __init__(self, claim: float) -> None:
        self.tests = HealthTests(claim)
        self._input_size = math.ceil(_INPUT_BITS / claim)
        self._untested = bytearray()
        self._held = b""

    def restart(self) -> None:
        """Drop every byte taken in so far, and begin with the start-up tests again."""
        self.tests.restart()
        self._untested.clear()
        self._held = b""

    def feed(self, raw: bytes) -> bytes:
        """Take any number of raw bytes and give what they release, or raise `SourceError`."""
        self._untested += raw
        released = []
        size = self.tests.block_size
        while len(self._untested) >= size:
            block = bytes(self._untested[:size])
            del self._untested[:size]
            self.tests.check(block)
            released.append(self._hash(self._held))
            self._held = block
        return b"".join(released)

    def _hash(self, block: bytes) -> bytes:
        size = self._input_size
        starts = range(0, len(block) - size + 1, size)
        return b"".join([sha512(block[start : start + size]).digest() for start in starts])
