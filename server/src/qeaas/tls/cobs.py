"""Consistent Overhead Byte Stuffing (Cheshire and Baker, 1999): any bytes, written without zeros.

Each block is its length plus one, then up to 254 bytes. A shorter block stands for a zero too.
"""

_FULL = 254


def encode(data: bytes) -> bytes:
    stuffed = bytearray()
    for run in data.split(b"\0"):
        for start in range(0, len(run) + 1, _FULL):
            block = run[start : start + _FULL]
            stuffed += bytes([len(block) + 1]) + block
    return bytes(stuffed)


def decode(stuffed: bytes) -> bytes | None:
    """Give None for what is not COBS. The empty block after a last, full one may be left out."""
    if not stuffed or 0 in stuffed:
        return None
    data, start = bytearray(), 0
    while start < len(stuffed):
        end = start + stuffed[start]
        data += stuffed[start + 1 : end]
        if end - start <= _FULL and end < len(stuffed):
            data.append(0)
        start = end
    return bytes(data) if start == len(stuffed) else None
