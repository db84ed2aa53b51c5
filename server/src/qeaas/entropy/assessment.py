"""The verdict of `qeaas check`: the server's own tests, and estimates over the whole sample."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qeaas.entropy.health.battery import HealthTests
from qeaas.entropy.health.findings import Effort, Tally
from qeaas.entropy.health.searches import MOST_COMMON_VALUE
from qeaas.entropy.interface import SourceError

_THOROUGH_BYTES = 16 << 20  # of a longer capture, only some blocks are searched thoroughly
_THOROUGH_EVERY = 16


@dataclass(frozen=True)
class Assessment:
    """`estimates` are in bits a byte, by test; `failure` is the first one, or None for a pass."""

    size: int
    estimates: dict[str, float]
    failure: str | None

    @property
    def most_common_value(self) -> float:
        return self.estimates[MOST_COMMON_VALUE]

    @property
    def lowest(self) -> str:
        """The test that gave the lowest estimate."""
        return min(self.estimates, key=self.estimates.__getitem__)


def assess(blocks: Iterable[bytes], claim: float) -> Assessment:
    """Judge blocks of `block_size(claim)` bytes, the last of which may be shorter."""
    tests = HealthTests(claim)
    counts = np.zeros(256, np.int64)
    totals: defaultdict[str, Tally] = defaultdict(Tally)
    failures: list[str] = []
    size = 0
    for index, block in enumerate(blocks):
        size += len(block)
        if size < tests.block_size:
            break
        counts += np.bincount(np.frombuffer(block, np.uint8), minlength=256)
        thorough = size <= _THOROUGH_BYTES or index % _THOROUGH_EVERY == 0
        findings = tests.examine(block, Effort.THOROUGH if thorough else Effort.QUICK)
        failures = failures or findings.failures
        for test, tally in findings.tallies.items():
            totals[test] += tally
    if size < tests.block_size:
        raise SourceError(
            f"{size:,} bytes are too few: a claim of {claim:g} needs at least {tests.block_size:,}"
        )
    totals[MOST_COMMON_VALUE] = Tally(int(counts.max()), size)
    estimates = {
        test: tally.estimate
        for test, tally in totals.items()
        if tally.trials >= tests.block_size // 2
    }
    failures += [
        f"failed the {test} estimate: {estimate:.2f} bits a byte, {claim:g} claimed"
        for test, estimate in estimates.items()
        if estimate < claim
    ]
    return Assessment(size, estimates, next(iter(failures), None))
