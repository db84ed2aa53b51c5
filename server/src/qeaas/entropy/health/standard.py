"""The two continuous tests that NIST SP 800-90B approves, in its section 4.4."""

import math

import numpy as np

from qeaas.entropy.health.findings import Bytes, Findings, count_in_rows

ALPHA_BITS = 40
"""False alarms come once in 2^40 bytes. At the usual 2^20, a sound USB unit trips every 34 s."""

PROPORTION_WINDOW = 512  # section 4.4.2, for samples that are not binary


def repetition_cutoff(claim: float) -> int:
    """Section 4.4.1: the shortest run of one value that fails."""
    return 1 + math.ceil(ALPHA_BITS / claim)


def proportion_cutoff(claim: float) -> int:
    """Section 4.4.2: the lowest count of a window's first value that fails."""
    p = 2.0**-claim
    tail = 0.0
    count = PROPORTION_WINDOW + 1
    while tail <= 2.0**-ALPHA_BITS:
        count -= 1
        ways = math.comb(PROPORTION_WINDOW, count)
        tail += math.exp(
            math.log(ways) + count * math.log(p) + (PROPORTION_WINDOW - count) * math.log1p(-p)
        )
    return count + 1


class RepetitionTest:
    """Fails a source that sticks at one value, also across the end of a block."""

    def __init__(self, claim: float) -> None:
        self._cutoff = repetition_cutoff(claim)
        self._tail: Bytes = np.empty(0, np.uint8)

    def check(self, block: Bytes, findings: Findings) -> None:
        data = np.concatenate((self._tail, block))
        self._tail = data[1 - self._cutoff :]
        same = data[1:] == data[:-1]  # whether a run of `length` starts here
        length = 2
        while length < self._cutoff:
            step = min(length - 1, self._cutoff - length)
            same = same[step:] & same[:-step]
            length += step
        if same.any():
            findings.fail("repetition count", f"one value {self._cutoff} times in a row")


class ProportionTest:
    """Fails a source in which one value suddenly becomes common."""

    def __init__(self, claim: float) -> None:
        self._cutoff = proportion_cutoff(claim)

    def check(self, block: Bytes, findings: Findings) -> None:
        windows = block.reshape(-1, PROPORTION_WINDOW)
        count = count_in_rows(windows == windows[:, :1]).max()
        if count >= self._cutoff:
            findings.fail(
                "adaptive proportion", f"one value {count} times in {PROPORTION_WINDOW} bytes"
            )
