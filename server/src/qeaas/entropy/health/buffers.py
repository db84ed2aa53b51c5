"""The buffer test: single bytes that stay the same from one filling of a buffer to the next."""

from collections import deque

import numpy as np

from qeaas.entropy.health.findings import Bytes, Findings, Tally
from qeaas.entropy.health.prediction import ALPHA_BITS, surprise

_LARGEST_BUFFER = 1 << 20
_FREEDOM = 13  # bits that name one of at most 16 blocks, a constant, and how it is applied


class BufferTest:
    """Guesses each byte to be the one in its place in an earlier block, or a steady step from it.

    These lags are longer than a search can see, and such scraps are too short for the loop test.
    """

    def __init__(self, claim: float, block_size: int) -> None:
        self._claim = claim
        self._earlier: deque[Bytes] = deque(maxlen=max(1, _LARGEST_BUFFER // block_size))

    def check(self, block: Bytes, findings: Findings, *, thorough: bool) -> None:
        blocks = list(self._earlier)[: None if thorough else 1]
        self._earlier.appendleft(block)
        for back, earlier in enumerate(blocks, 1):
            before = earlier[: len(block)]
            hits = [np.count_nonzero(block == before)]
            if thorough:
                for change in (block - before, block ^ before):
                    hits.append(np.count_nonzero(change == np.bincount(change[::31]).argmax()))
            tally = Tally(int(max(hits)), len(block))
            failed = surprise(tally, self._claim) > ALPHA_BITS + _FREEDOM
            if failed or back == 1:
                findings.tallies["buffer"] = tally
            if failed:
                findings.fail_claim(
                    "buffer", tally, f"the byte {back * len(earlier):,} back", self._claim
                )
                return
