"""A look at a ClientHello before any state is spent on it. OpenSSL alone decides what is valid."""

from typing import NamedTuple

from qeaas.tls.records import HANDSHAKE, PLAINTEXT_HEADER

_CLIENT_HELLO = 1
_PRE_SHARED_KEY = 41
_BODY = PLAINTEXT_HEADER + 12  # after the handshake header of RFC 9147 section 5.2
_RANDOM = slice(_BODY + 2, _BODY + 34)


class Hello(NamedTuple):
    """`sequence` is 1 after a retry. `identity` is the first PSK offered by a whole hello."""

    random: bytes
    sequence: int
    identity: bytes | None


def inspect(record: bytes) -> Hello | None:
    """Read a record that starts a ClientHello; give None for any other."""
    if (
        len(record) < _RANDOM.stop
        or record[0] != HANDSHAKE
        or record[3:5] != b"\0\0"  # epoch
        or record[13] != _CLIENT_HELLO
        or record[19:22] != b"\0\0\0"  # fragment offset
    ):
        return None
    whole = record[14:17] == record[22:25]
    identity = _first_identity(record) if whole else None
    return Hello(record[_RANDOM], int.from_bytes(record[17:19]), identity)


def _first_identity(record: bytes) -> bytes | None:
    position = _RANDOM.stop
    for width in (1, 1, 2, 1):  # session id, legacy cookie, cipher suites, compression
        _, position = _vector(record, position, width)
    extensions, _ = _vector(record, position, 2)
    position = 0
    while position < len(extensions):
        kind = int.from_bytes(extensions[position : position + 2])
        content, position = _vector(extensions, position + 2, 2)
        if kind == _PRE_SHARED_KEY:
            identities, _ = _vector(content, 0, 2)
            return _vector(identities, 0, 2)[0]
    return None


def _vector(data: bytes, position: int, width: int) -> tuple[bytes, int]:
    """Read a length-prefixed field, cut short where `data` ends; give it and the next position."""
    start = position + width
    end = start + int.from_bytes(data[position:start])
    return data[start:end], end
