"""Every test, on one source's consecutive blocks."""

import numpy as np

from qeaas.entropy.claims import block_size, validate_claim
from qeaas.entropy.health.buffers import BufferTest
from qeaas.entropy.health.findings import Bytes, Effort, Findings
from qeaas.entropy.health.loops import LoopTest
from qeaas.entropy.health.prediction import PredictionTests
from qeaas.entropy.health.standard import ProportionTest, RepetitionTest

START_UP_BLOCKS = 2


class HealthTests:
    """`lowest` is the latest lowest estimate in bits a byte, with the test that gave it."""

    def __init__(self, claim: float) -> None:
        validate_claim(claim)
        self.block_size = block_size(claim)
        self.lowest: tuple[float, str] | None = None
        self._claim = claim
        self._proportion = ProportionTest(claim)
        self._loop = LoopTest(claim)
        self._prediction = PredictionTests(claim)
        self.restart()

    def restart(self) -> None:
        """Begin with the start-up tests again. The loop test forgets nothing."""
        self._repetition = RepetitionTest(self._claim)
        self._prediction.restart()
        self._buffer = BufferTest(self._claim, self.block_size)
        self._loop.restart()
        self._last: Bytes = np.empty(0, np.uint8)
        self._blocks = 0

    def examine(self, raw: bytes, effort: Effort) -> Findings:
        """Test `block_size` bytes. The last block of a file may be shorter, but not the first."""
        starting = self._blocks < START_UP_BLOCKS
        effort = Effort.THOROUGH if starting else effort
        thorough = effort is Effort.THOROUGH
        self._blocks += 1

        new = block = np.frombuffer(raw, np.uint8)
        if len(new) < self.block_size:
            block = np.concatenate((self._last[len(new) :], new))
        self._last = block
        findings = Findings()
        self._repetition.check(new, findings)
        self._proportion.check(block, findings)
        self._loop.check(new, findings, thorough=thorough)
        self._prediction.check(block, findings, effort, starting=starting)
        self._buffer.check(new, findings, thorough=thorough)
        if new is block and (thorough or findings.failures):
            self.lowest = min((tally.estimate, test) for test, tally in findings.tallies.items())
        return findings
