"""Telling a browser by its hello.

Chromium offers ML-DSA, but the system's store of trusted certificates cannot hold an ML-DSA CA.
So a browser is shown the ECDSA certificate whatever it offers.
"""

import struct

_RECORD_HEADER = 5
_HANDSHAKE = 22
_AFTER_RANDOM = _RECORD_HEADER + 4 + 2 + 32
_EXTENSION = struct.Struct("!HH")
# Browsers send these decoys unasked, and libraries do not: GREASE (RFC 8701), and an
# encrypted_client_hello.
_BROWSER_EXTENSIONS = {*range(0x0A0A, 0xFAFB, 0x1010), 0xFE0D}


def is_partial_hello(data: bytes) -> bool:
    """Whether more must come before the first record is whole."""
    size = _RECORD_HEADER + int.from_bytes(data[3:_RECORD_HEADER])
    return not data or (data[0] == _HANDSHAKE and len(data) < size)


def is_browser(hello: bytes) -> bool:
    position = _AFTER_RANDOM
    for width in (1, 2, 1):  # session id, cipher suites, compression
        position += width + int.from_bytes(hello[position : position + width])
    position += 2  # the length of the extensions
    while position + _EXTENSION.size <= len(hello):
        kind, length = _EXTENSION.unpack_from(hello, position)
        if kind in _BROWSER_EXTENSIONS:
            return True
        position += _EXTENSION.size + length
    return False
