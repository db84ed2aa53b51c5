"""The mixed path."""

import hashlib
import os

KEY_SIZE = 32


class Mixer:
    """Hashes fresh OS bytes with a key that the hardware renews: either one hides the output.

    The key is replaced at every draw, so memory never holds what made an earlier reply.
    """

    def __init__(self) -> None:
        self._key = bytes(KEY_SIZE)

    def reseed(self, hardware: bytes) -> None:
        self._key = hashlib.shake_256(b"qeaas reseed" + self._key + hardware).digest(KEY_SIZE)

    def draw(self, n: int) -> bytes:
        seed = b"qeaas output" + self._key + os.urandom(KEY_SIZE)
        stream = hashlib.shake_256(seed).digest(KEY_SIZE + n)
        self._key = stream[:KEY_SIZE]
        return stream[KEY_SIZE:]
