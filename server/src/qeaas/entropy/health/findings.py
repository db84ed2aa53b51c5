"""What the tests report."""

import enum
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from qeaas.entropy import claims

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


class Effort(enum.Enum):
    """How hard a block is searched for a way to guess its bytes."""

    NO_SEARCH = enum.auto()  # only the tests that need no search
    QUICK = enum.auto()
    THOROUGH = enum.auto()


@dataclass(frozen=True)
class Tally:
    """Of `trials` bytes, `hits` were guessed from the bytes before them."""

    hits: int = 0
    trials: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.trials + other.trials)

    @property
    def rate(self) -> float:
        return self.hits / self.trials

    @property
    def estimate(self) -> float:
        return claims.estimate(self.hits, self.trials)


@dataclass
class Findings:
    """The outcome of one block: a sentence for each failure, and each test's tally by name."""

    failures: list[str] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)

    def fail(self, test: str, reason: str) -> None:
        self.failures.append(f"failed the {test} test: {reason}")

    def fail_claim(self, test: str, tally: Tally, basis: str, claim: float) -> None:
        self.fail(
            test,
            f"{tally.hits:,} of {tally.trials:,} bytes were guessed from {basis}, which is "
            f"{tally.estimate:.2f} bits a byte, with {claim:g} claimed",
        )


def count_in_rows(flags: Flags) -> NDArray[np.uint16]:
    """How many are set in each row, whose length is a multiple of 8. Faster than `sum`."""
    counts: NDArray[np.uint16] = np.bitwise_count(flags.view(np.uint64)).sum(-1, dtype=np.uint16)
    return counts
