"""Raw bytes in; tested, full-entropy bytes out. No thread, clock or I/O."""

import hashlib
import math
import struct

from qeaas.entropy.health import HealthTests

_INPUT_BITS = 512 + 64  # SP 800-90C: full entropy takes 64 bits more than the hash gives


class Conditioner:
    """Tests each block, and hashes it with SHA-512 once the block after it has passed too.

    A fault that begins near the end of a block may show only in the next one.
    """

    def __init__(self, claim: float) -> None:
        self.tests = HealthTests(claim)
        piece = math.ceil(_INPUT_BITS / claim)
        self._cut = struct.Struct(f"{piece}s" * (self.tests.block_size // piece)).unpack_from
        self._untested = bytearray()
        self._held: tuple[bytes, ...] = ()

    def restart(self) -> None:
        """Drop every byte taken in so far, and begin with the start-up tests again."""
        self.tests.restart()
        self._untested.clear()
        self._held = ()

    def feed(self, raw: bytes) -> bytes:
        """Take any number of raw bytes and give what they release, or raise `SourceError`."""
        self._untested += raw
        released: list[bytes] = []
        size = self.tests.block_size
        while len(self._untested) >= size:
            block = bytes(self._untested[:size])
            del self._untested[:size]
            self.tests.check(block)
            released += (hashlib.sha512(piece).digest() for piece in self._held)
            self._held = self._cut(block)
        return b"".join(released)
