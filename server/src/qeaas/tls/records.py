"""DTLS 1.3 record boundaries (RFC 9147 section 4), which OpenSSL's memory buffers do not keep."""

from collections.abc import Iterable

ALERT = 21
HANDSHAKE = 22
ACK = 26
PLAINTEXT_HEADER = 13
MAX_OVERHEAD = 22
"""What protection adds to a record: header 5, content type 1, tag 16."""

_UNIFIED_MASK, _UNIFIED = 0xE0, 0x20
_CONNECTION_ID, _LONG_SEQUENCE, _HAS_LENGTH = 0x10, 0x08, 0x04


def _header_size(first: int) -> int:
    """Negative for a header with no length, whose record fills the datagram; 0 for no record."""
    if first & (_UNIFIED_MASK | _CONNECTION_ID) != _UNIFIED:
        return PLAINTEXT_HEADER if first in (ALERT, HANDSHAKE, ACK) else 0
    size = 3 if first & _LONG_SEQUENCE else 2
    return size + 2 if first & _HAS_LENGTH else -size


_HEADER_SIZES = [_header_size(first) for first in range(256)]


def is_encrypted(record: bytes) -> bool:
    return record[0] & _UNIFIED_MASK == _UNIFIED


def ends_encrypted(data: bytes) -> bool:
    """A server's flight does, and its HelloRetryRequest does not."""
    parts = split(data)
    return bool(parts) and is_encrypted(parts[-1])


def split(data: bytes) -> list[bytes]:
    """Give the whole records at the start of `data`. What follows is dropped (section 4.5.2)."""
    records = []
    start, size = 0, len(data)
    while start < size:
        header = _HEADER_SIZES[data[start]]
        body = start + abs(header)
        if not header or body > size:
            break
        end = size if header < 0 else body + (data[body - 2] << 8 | data[body - 1])
        if end > size:
            break
        records.append(data[start:end])
        start = end
    return records


def pack(records: Iterable[bytes], mtu: int) -> list[bytes]:
    """Join records, in order, into as few datagrams of at most `mtu` bytes as they fit."""
    datagrams: list[bytes] = []
    for record in records:
        if datagrams and len(datagrams[-1]) + len(record) <= mtu:
            datagrams[-1] += record
        else:
            datagrams.append(record)
    return datagrams


def fatal_alert(description: int, answering: bytes | None = None) -> bytes:
    """Refuse a first hello without keeping state, so with its sequence number (section 5.1).

    For a second one the number is beyond any that our retries have had.
    """
    number = answering[3:11] if answering else (256).to_bytes(8)
    return bytes([ALERT, 0xFE, 0xFD]) + number + bytes([0, 2, 2, description])
