"""A look at a ClientHello before any state is spent on it. OpenSSL alone decides what is valid."""

import struct
from typing import NamedTuple

from qeaas.tls.records import HANDSHAKE, PLAINTEXT_HEADER

_CLIENT_HELLO = 1
_PRE_SHARED_KEY, _KEY_SHARE = 41, 51
_LARGEST_HELLO = 8192
_PRIVATE_USE = 0xFF  # the first byte of such cipher suites (RFC 8446 section 11)
_MOST_EARLY_BYTES = 64
_EXTENSION = struct.Struct("!HH")
_HEADERS = struct.Struct("!B2xH8x BBHH3xBH")  # a length of 24 bits is read as 8 and 16
_BODY = PLAINTEXT_HEADER + 12  # after the handshake header of RFC 9147 section 5.2
_LENGTH, _SEQUENCE = slice(14, 17), slice(17, 19)
_FRAGMENT_OFFSET, _FRAGMENT_LENGTH = slice(19, 22), slice(22, 25)
_RANDOM = slice(_BODY + 2, _BODY + 34)


class Hello(NamedTuple):
    """`sequence` is 1 after a retry. The rest is read only from a hello in one piece."""

    random: bytes
    sequence: int
    identity: bytes | None = None
    has_key_share: bool = False
    early: int = 0
    """How many direct bytes it asks to have with the server's first flight."""
    brief: bool = False
    """It says that this flight, with those bytes, will be its whole refill."""
    doubtful: bool = False
    """It was joined from fragments that may belong to two hellos."""


class Fragment(NamedTuple):
    """A part of a hello whose body has `total` bytes."""

    total: int
    offset: int
    data: bytes


def carries_hello(record: bytes) -> bool:
    """Whether a record of epoch 0 holds a ClientHello, or one fragment of it, and nothing else.

    OpenSSL would set aside 100 KB for each of ten later messages that a fragment announces.
    """
    if len(record) <= _BODY:
        return False
    kind, epoch, message, large, length, sequence, high, size = _HEADERS.unpack_from(record)
    return bool(
        (kind, epoch, message, large, high) == (HANDSHAKE, 0, _CLIENT_HELLO, 0, 0)
        and size == len(record) - _BODY
        and length <= _LARGEST_HELLO
        and sequence <= 1
    )


def fragment_of_first(record: bytes) -> Fragment | None:
    """Read a record that holds a part, and not the whole, of a connection's first hello."""
    if record[_LENGTH] == record[_FRAGMENT_LENGTH] or any(record[_SEQUENCE]):
        return None
    if not carries_hello(record):
        return None
    total, offset = int.from_bytes(record[_LENGTH]), int.from_bytes(record[_FRAGMENT_OFFSET])
    return Fragment(total, offset, record[_BODY:])


def in_one_record(body: bytes, like: bytes) -> bytes:
    """Write a whole first hello, under the record number of its fragment `like`."""
    size = len(body).to_bytes(3)
    message = bytes([_CLIENT_HELLO]) + size + bytes(5) + size + body
    return like[: PLAINTEXT_HEADER - 2] + len(message).to_bytes(2) + message


def inspect(record: bytes) -> Hello | None:
    """Read a record that starts a ClientHello; give None for any other."""
    if len(record) < _RANDOM.stop or not carries_hello(record) or any(record[_FRAGMENT_OFFSET]):
        return None
    random, sequence = record[_RANDOM], int.from_bytes(record[_SEQUENCE])
    if record[_LENGTH] != record[_FRAGMENT_LENGTH]:
        return Hello(random, sequence)
    suites = _after(record, _after(record, _RANDOM.stop, 1), 1)  # session id and legacy cookie
    compression = _after(record, suites, 2)
    identity, has_key_share = _offer(record, _after(record, compression, 1))
    return Hello(random, sequence, identity, has_key_share, *_wish(record[suites:compression][2:]))


def _after(record: bytes, position: int, width: int) -> int:
    """Skip a field whose length has `width` bytes."""
    return position + width + int.from_bytes(record[position : position + width])


def _wish(suites: bytes) -> tuple[int, bool]:
    """A last suite of 0xFF, n announces a brief refill, with n early bytes or none."""
    if len(suites) < 2 or suites[-2] != _PRIVATE_USE or suites[-1] > _MOST_EARLY_BYTES:
        return 0, False
    return suites[-1], True


def _offer(record: bytes, position: int) -> tuple[bytes | None, bool]:
    """Give the first PSK identity, and whether there is a key share."""
    has_key_share = False
    position += 2  # the length of the extensions, which run to the end of the record
    last, unpack = len(record) - _EXTENSION.size, _EXTENSION.unpack_from
    while position <= last:
        kind, length = unpack(record, position)
        position += 4
        if kind == _KEY_SHARE:
            has_key_share = length > 2
        elif kind == _PRE_SHARED_KEY:  # always the last
            start = position + 4  # after the lengths of all the identities and of the first
            return record[start : start + int.from_bytes(record[start - 2 : start])], has_key_share
        position += length
    return None, has_key_share
