"""A pre-shared key that only the holder of the server's ML-KEM-768 key can compute.

The client encapsulates to that key, and names the ciphertext as its PSK identity. Anyone can do
so, so the key proves the server and says nothing about the client.
"""

import hashlib
from enum import Enum
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey, MLKEM768PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from qeaas.tls import cobs

_LABEL = b"QEntropy KEM v1"
_CIPHERTEXT_BYTES = 1088
_LONGEST_IDENTITY = 1094
_KEY_BYTES = 32


class Purpose(Enum):
    """The first byte of the identity."""

    REFILL = b"K"
    JOIN = b"J"


class Offer(NamedTuple):
    identity: bytes
    key: bytes


def purpose_of(identity: bytes | None) -> Purpose | None:
    """Give None for an identity of any other kind. An enrolled one is far shorter."""
    if identity is None or not _CIPHERTEXT_BYTES + 1 < len(identity) <= _LONGEST_IDENTITY:
        return None
    return next((purpose for purpose in Purpose if identity[:1] == purpose.value), None)


class ClientKem:
    """Raises ValueError if `public_key` is not one."""

    def __init__(self, public_key: bytes, purpose: Purpose = Purpose.REFILL) -> None:
        self._key = MLKEM768PublicKey.from_public_bytes(public_key)
        self._digest = hashlib.sha3_256(public_key).digest()
        self._purpose = purpose

    def offer(self) -> Offer:
        secret, ciphertext = self._key.encapsulate()
        identity = self._purpose.value + cobs.encode(ciphertext)
        return Offer(identity, _derive(secret, self._digest, ciphertext))


class ServerKem:
    def __init__(self, key: MLKEM768PrivateKey) -> None:
        self._key = key
        self._digest = hashlib.sha3_256(key.public_key().public_bytes_raw()).digest()

    def key_for(self, identity: bytes) -> bytes | None:
        """Give None if it holds no ciphertext. One for another server gives a useless key."""
        ciphertext = cobs.decode(identity[1:])
        if ciphertext is None or len(ciphertext) != _CIPHERTEXT_BYTES:
            return None
        return _derive(self._key.decapsulate(ciphertext), self._digest, ciphertext)


def _derive(secret: bytes, key_digest: bytes, ciphertext: bytes) -> bytes:
    info = _LABEL + key_digest + hashlib.sha256(ciphertext).digest()
    return HKDFExpand(SHA256(), _KEY_BYTES, info).derive(secret)
