"""The loop test: a piece of the stream that comes again, wherever it lies.

Remembering every piece would be too slow. So the pieces are chosen by their content, and a
stretch that comes again has the same ones chosen in it. This is winnowing (Schleimer, Wilkerson
and Aiken, 2003): of each span of neighbouring places, the one with the lowest key is taken.
"""

import math

import numpy as np
from numpy.typing import NDArray

from qeaas.entropy.health.findings import Bytes, Findings, Flags, Tally

_QUICK_SPAN, _THOROUGH_SPAN = 64, 8  # powers of two; the short one takes all that the long one does
_PIECE_BITS = 80  # of claimed entropy, so that a sound piece matches none in the table by chance
_TABLE_BITS = 20  # 8 MiB. A new fingerprint takes the place of an old one, so memory fades.
_SCATTER = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio


class LoopTest:
    """Fails a block that holds a piece seen earlier in it, or in an earlier block."""

    def __init__(self, claim: float) -> None:
        self._width = 8 * math.ceil(_PIECE_BITS / claim / 8)
        self._table = np.zeros(1 << _TABLE_BITS, np.uint64)
        self.restart()

    def restart(self) -> None:
        """The next block does not follow on from the last. No fingerprint is forgotten."""
        self._tail: Bytes = np.empty(0, np.uint8)
        self._first_new = 0  # places in the tail before this one have been taken already

    def check(self, block: Bytes, findings: Findings, *, thorough: bool) -> None:
        data = np.concatenate((self._tail, block))
        span = _THOROUGH_SPAN if thorough else _QUICK_SPAN
        places = _winnow(data, len(data) - self._width + 1, span)
        places = places[np.searchsorted(places, self._first_new) :]
        self._tail = data[2 - _QUICK_SPAN - self._width :]
        last = int(places[-1]) if len(places) else self._first_new - 1
        self._first_new = last + 1 - (len(data) - len(self._tail))
        if not len(places):
            return

        prints = np.sort(self._fingerprints(data, places))
        slots = (prints >> (64 - _TABLE_BITS)).view(np.int64)
        seen = self._table.take(slots) == prints
        seen[1:] |= prints[1:] == prints[:-1]
        self._table[slots] = prints
        share = int(np.count_nonzero(seen)) / len(places)
        guessed = share + (1 - share) / 256
        findings.tallies["loop"] = Tally(round(guessed * len(block)), len(block))
        if share:
            findings.fail("loop", "it repeats bytes that it gave before")

    def _fingerprints(self, data: Bytes, places: NDArray[np.intp]) -> NDArray[np.uint64]:
        pieces = np.ndarray(len(data) - self._width + 1, f"V{self._width}", data, strides=1)
        prints = np.ones(len(places), np.uint64)
        for words in pieces[places].view(np.uint64).reshape(len(places), -1).T:
            prints ^= words
            prints ^= prints >> 32
            prints *= _SCATTER
            prints ^= prints >> 29
        prints *= _SCATTER
        return prints


def _winnow(data: Bytes, count: int, span: int) -> NDArray[np.intp]:
    """Those of the first `count` places whose key is the lowest in some span."""
    if count < span:
        return np.empty(0, np.intp)
    keys = data[:count] * 159 + data[1 : count + 1]  # 2^8 over the golden ratio, made odd
    steps = [1 << power for power in range(span.bit_length() - 1)]
    lowest = keys
    for step in steps:
        lowest = np.minimum(lowest[step:], lowest[:-step])
    margin = np.zeros(span - 1, np.uint8)
    best = np.concatenate((margin, lowest, margin))  # becomes the highest of a place's spans
    for step in steps:
        best = np.maximum(best[step:], best[:-step])
    chosen = np.zeros(count + -count % 8, np.bool_)
    np.equal(best, keys, out=chosen[:count])
    return _set_places(chosen)


def _set_places(flags: Flags) -> NDArray[np.intp]:
    """As `flatnonzero`, which is twice as slow when few are set, for a multiple of 8 flags."""
    words = flags.view(np.uint64)
    (busy,) = (words != 0).nonzero()
    (places,) = words.take(busy).view(np.bool_).nonzero()
    found: NDArray[np.intp] = busy.take(places >> 3) << 3 | places & 7
    return found
