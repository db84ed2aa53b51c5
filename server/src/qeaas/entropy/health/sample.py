"""The parts of a block that the searches look at."""

import functools
import itertools
import math
import random
from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray

from qeaas.entropy.health.findings import Bytes

REACH = 64
"""How many earlier bytes are kept beside each sampled byte."""


class Sample:
    """A quick sample shows gross faults, and a thorough one those near the claim.

    `lagged[0]` holds bytes from all over the block, and `lagged[n]` those `n` before them.
    `stretch` is a run of neighbouring bytes. `turn` moves both from one block to the next.
    """

    def __init__(self, block: Bytes, turn: int, *, thorough: bool) -> None:
        self.block = block
        self.turn = turn
        self.thorough = thorough
        count, length = (4096, 65536) if thorough else (384, 4096)
        rows = np.ndarray(len(block) - REACH, f"V{REACH + 1}", block, strides=1)
        chosen = rows[_places(len(rows) - REACH, count) + turn % REACH]
        self.lagged: Bytes = chosen.view(np.uint8).reshape(count, -1).T[::-1].copy()
        start = turn * 7 * length % len(block)
        self.stretch = block[start : start + length]

    def is_worth_trying(self, hits: SupportsInt, trials: int) -> bool:
        """Whether a search's best rule should be tried on the whole block."""
        chance = trials / 256
        return self.thorough or int(hits) > chance + 4 * math.sqrt(chance) + 5


@functools.cache
def _places(size: int, count: int) -> NDArray[np.intp]:
    """Evenly spread, but with no stride that could fall in step with a word or a packet."""
    jitter = random.Random(0)
    edges = [size * index // count for index in range(count + 1)]
    return np.array([jitter.randrange(*edge) for edge in itertools.pairwise(edges)])
