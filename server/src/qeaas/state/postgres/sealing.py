"""Encrypting each key for its own row, under a key that only the state folder gives."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from qeaas.state import pki
from qeaas.state.model import StateError
from qeaas.state.store import BrokenSeal, Holder

_NONCE_BYTES = 12


class Sealer:
    """Its key comes from the CA's, which every copy and backup of the folder has, unchanged.

    A token, a certificate or an invitation is stored as a hash and has no key. Its row gets the
    seal of an empty one, so that nobody can add a row for a secret of their own.
    """

    def __init__(self, ca: pki.Identity) -> None:
        if isinstance(ca.key, EllipticCurvePrivateKey):
            raise StateError("ca.key is not an ML-DSA key, which a shared registry needs.")
        derivation = HKDF(SHA256(), 32, salt=None, info=b"qeaas registry key 1")
        self._cipher = AESGCM(derivation.derive(ca.key.private_bytes_raw()))

    def seal(self, key: bytes | None, holder: Holder) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, key or b"", _bound(holder))

    def unseal(self, stored: bytes | None, holder: Holder) -> bytes | None:
        stored = stored or b""
        nonce, sealed = stored[:_NONCE_BYTES], stored[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, sealed, _bound(holder)) or None
        except (InvalidTag, ValueError):
            raise BrokenSeal(holder.identity) from None


def _bound(holder: Holder) -> bytes:
    """PostgreSQL's text cannot hold a zero byte, so no two rows give the same."""
    return "\0".join(holder).encode()
