"""A look at a ClientHello before any state is spent on it. OpenSSL alone decides what is valid."""

import struct
from typing import NamedTuple

from qeaas.tls.records import HANDSHAKE, PLAINTEXT_HEADER

_CLIENT_HELLO = 1
_PRE_SHARED_KEY = 41
_EXTENSION = struct.Struct("!HH")
_BODY = PLAINTEXT_HEADER + 12  # after the handshake header of RFC 9147 section 5.2
_FRAGMENT_OFFSET = slice(19, 22)
_RANDOM = slice(_BODY + 2, _BODY + 34)


class Hello(NamedTuple):
    """`sequence` is 1 after a retry. `identity` is the first PSK offered by a whole hello."""

    random: bytes
    sequence: int
    identity: bytes | None


def carries_hello(record: bytes) -> bool:
    """Whether a record holds a ClientHello, or a fragment of one, in epoch 0."""
    return len(record) > _BODY and (record[0], record[3:5], record[13]) == (
        HANDSHAKE,
        b"\0\0",
        _CLIENT_HELLO,
    )


def inspect(record: bytes) -> Hello | None:
    """Read a record that starts a ClientHello; give None for any other."""
    if len(record) < _RANDOM.stop or not carries_hello(record) or any(record[_FRAGMENT_OFFSET]):
        return None
    whole = record[14:17] == record[22:25]
    identity = _first_identity(record) if whole else None
    return Hello(record[_RANDOM], int.from_bytes(record[17:19]), identity)


def _first_identity(record: bytes) -> bytes | None:
    position = _RANDOM.stop
    for width in (1, 1, 2, 1):  # session id, legacy cookie, cipher suites, compression
        position += width + int.from_bytes(record[position : position + width])
    position += 2  # the length of the extensions, which run to the end of the record
    while position + _EXTENSION.size <= len(record):
        kind, length = _EXTENSION.unpack_from(record, position)
        position += _EXTENSION.size
        if kind == _PRE_SHARED_KEY:
            start = position + 4  # after the lengths of all the identities and of the first
            return record[start : start + int.from_bytes(record[start - 2 : start])]
        position += length
    return None
