"""The ways in which a client and the server prove themselves to each other."""

from enum import StrEnum


class Mode(StrEnum):
    """The values stand in the registry, in `--mode` and in the metrics, so they never change."""

    KEY = "key"
    """Both hold the key that the device was enrolled with."""
    CERTIFICATE = "certificate"
    """The server shows a certificate, and the client stays anonymous."""
    MUTUAL = "mutual"
    """Both show a certificate."""
    KEM = "kem"
    """The server proves that it holds its ML-KEM key, and the client stays anonymous."""
    INVITATION = "invitation"
    """The same, and the client shows a token once, for which it is enrolled with a key."""
    TOKEN = "token"
    """The server shows a certificate, and the client a token with each HTTPS request."""


HANDSHAKE_MODES = (Mode.KEY, Mode.CERTIFICATE, Mode.MUTUAL, Mode.KEM)
"""Those that the handshake alone settles, and so those that a device can have."""
