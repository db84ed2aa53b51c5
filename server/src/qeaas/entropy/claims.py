"""The claim: how many bits of min-entropy each raw byte is said to hold."""

import math

from qeaas.entropy.interface import SourceError

MIN_CLAIM = 0.5
MAX_CLAIM = 7.8  # the block that shows a claim grows without bound towards 8


def validate_claim(claim: float) -> None:
    if not MIN_CLAIM <= claim <= MAX_CLAIM:
        raise SourceError(
            f"--min-entropy must be from {MIN_CLAIM} to {MAX_CLAIM} bits a byte, not {claim:g}"
        )


def estimate(hits: float, trials: int) -> float:
    """Min-entropy in bits a byte, if `hits` guesses of `trials` were right.

    It takes the 99% upper bound of the rate, as SP 800-90B does in 6.3.1 and 6.3.7 to 6.3.10.
    """
    p = max(hits / trials, 1 / 256)
    return math.log2(1 / min(1.0, p + 2.5758293 * math.sqrt(p * (1 - p) / (trials - 1))))


def block_size(claim: float) -> int:
    """How many bytes a perfect source needs to show `claim`, with 9 standard deviations spare."""
    size = 65536
    while estimate(size / 256 + 9 * math.sqrt(size / 256), size) < claim:
        size *= 2
    return size
