"""Health tests on raw bytes: NIST SP 800-90B's, and one for a source that loops."""

import math
from collections import Counter

from qeaas.entropy.interface import SourceError

ALPHA_BITS = 40
"""False alarms come once in 2^40 bytes. At the usual 2^20, a sound USB unit trips every 34 s."""

PROPORTION_WINDOW = 512  # section 4.4.2, for samples that are not binary
MIN_CLAIM = 0.5
MAX_CLAIM = 7.8  # the block that shows a claim grows without bound towards 8


def validate_claim(claim: float) -> None:
    if not MIN_CLAIM <= claim <= MAX_CLAIM:
        raise SourceError(
            f"--min-entropy must be from {MIN_CLAIM} to {MAX_CLAIM} bits a byte, not {claim:g}"
        )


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


def most_common_value_estimate(count: float, total: int) -> float:
    """Section 6.3.1: min-entropy in bits a byte, from the count of the most common value."""
    p = count / total
    return math.log2(1 / min(1.0, p + 2.5758293 * math.sqrt(p * (1 - p) / (total - 1))))


def block_size(claim: float) -> int:
    """How many bytes a perfect source needs to show `claim`, with 9 standard deviations spare."""
    size = 65536
    while most_common_value_estimate(size / 256 + 9 * math.sqrt(size / 256), size) < claim:
        size *= 2
    return size


def require_estimate(estimate: float, claim: float) -> None:
    if estimate < claim:
        raise SourceError(
            f"failed the most-common-value estimate: {estimate:.2f} bits a byte, {claim:g} claimed"
        )


class RepetitionTest:
    """Fails a source that sticks at one value, also across the end of a block."""

    def __init__(self, claim: float) -> None:
        self._cutoff = repetition_cutoff(claim)
        self._tail = b""

    def check(self, block: bytes) -> None:
        cutoff = self._cutoff
        data = self._tail + block
        self._tail = data[1 - cutoff :]
        # A run that fails covers two neighbours among every `step`th byte, so look only around
        # equal neighbours. Their XOR is zero, and big integers work that out at the speed of C.
        step = cutoff // 2
        sample = data[::step]
        number = int.from_bytes(sample)
        changes = (number ^ (number >> 8)).to_bytes(len(sample))
        index = 0
        while (index := changes.find(0, index + 1)) > 0:
            at = index * step
            if data[at : at + 1] * cutoff in data[max(0, at - cutoff) : at + cutoff]:
                raise SourceError(
                    f"failed the repetition count test: one value {cutoff} times in a row"
                )


class ProportionTest:
    """Fails a source in which one value suddenly becomes common."""

    def __init__(self, claim: float) -> None:
        self._cutoff = proportion_cutoff(claim)

    def check(self, block: bytes) -> None:
        count = max(
            block.count(block[start], start, start + PROPORTION_WINDOW)
            for start in range(0, len(block), PROPORTION_WINDOW)
        )
        if count >= self._cutoff:
            raise SourceError(
                f"failed the adaptive proportion test: one value {count} times "
                f"in {PROPORTION_WINDOW} bytes"
            )


class EstimateTest:
    """Fails a block whose most-common-value estimate is below the claim.

    Counting all 256 values is too slow for the fastest card, so that is done on the first block
    and on every 64th. On the others, only the values that lead in a sample are counted.
    """

    _FULL_EVERY = 64
    _SAMPLE_STEP = 29  # prime, so that the sample sees every lane of a wide bus
    _LEADERS = 2

    def __init__(self, claim: float) -> None:
        self._claim = claim
        self._blocks = 0
        self.estimate: float | None = None

    def check(self, block: bytes) -> None:
        full = self._blocks % self._FULL_EVERY == 0
        self._blocks += 1
        if full:
            count = max(Counter(block).values())
        else:
            leaders = Counter(block[:: self._SAMPLE_STEP]).most_common(self._LEADERS)
            count = max(block.count(value) for value, _ in leaders)
        estimate = most_common_value_estimate(count, len(block))
        if full or estimate < self._claim:
            self.estimate = estimate
        require_estimate(estimate, self._claim)


class LoopTest:
    """Fails a source that loops, with any period up to 16 MiB.

    It remembers a 128-bit piece at every 512th byte, and looks up those at 512 neighbouring
    bytes near the end of each block. Whatever the period, one of them lines up.
    """

    _STEP = 512
    _GENERATION = 32 * 1024  # pieces; one full generation is kept behind the current one

    def __init__(self, claim: float) -> None:
        self._width = math.ceil(128 / claim)
        self._recent: set[bytes] = set()
        self._older: set[bytes] = set()

    def check(self, block: bytes) -> None:
        end = len(block) - self._width
        start = max(0, end - self._STEP)
        marks = self._pieces(block, range(0, end, self._STEP))
        probes = set(self._pieces(block, range(start, end)))
        earlier = marks[:-1]  # the last mark is one of the probes
        if not all(map(probes.isdisjoint, (earlier, self._recent, self._older))):
            raise SourceError("failed the loop test: it repeats bytes that it gave before")
        if len(self._recent) >= self._GENERATION:
            self._older, self._recent = self._recent, set()
        self._recent.update(marks)

    def _pieces(self, block: bytes, offsets: range) -> list[bytes]:
        width = self._width
        return [block[offset : offset + width] for offset in offsets]


class HealthTests:
    """Every test, on one source's consecutive blocks. A failure raises `SourceError`."""

    def __init__(self, claim: float) -> None:
        validate_claim(claim)
        self.block_size = block_size(claim)
        self._claim = claim
        self._proportion = ProportionTest(claim)
        self._loop = LoopTest(claim)
        self.restart()

    def restart(self) -> None:
        """Begin with the start-up tests again. The loop test forgets nothing."""
        self._repetition = RepetitionTest(self._claim)
        self._estimate = EstimateTest(self._claim)

    @property
    def estimate(self) -> float | None:
        return self._estimate.estimate

    def check(self, block: bytes) -> None:
        """Test `block_size` bytes. The last block of a file may be too short to estimate."""
        self._repetition.check(block)
        self._proportion.check(block)
        if len(block) == self.block_size:
            self._estimate.check(block)
        self._loop.check(block)
