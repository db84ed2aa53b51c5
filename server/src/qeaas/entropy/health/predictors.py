"""Rules that guess each byte from the bytes before it. A lag is a distance back, in bytes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from qeaas.entropy.health.findings import Bytes, Flags

Terms = tuple[tuple[int, int], ...]
"""Pairs of a factor and a lag."""


class Predictor(Protocol):
    def matches(self, block: Bytes) -> Flags:
        """Whether each guess was right, for the bytes at the end of the block."""

    @property
    def freedom(self) -> float:
        """The bits it takes to name this rule. A search that picked it had so many chances."""


@dataclass(frozen=True)
class Formula:
    """Guesses `constant` plus the terms modulo 256, or with `xor`, the XOR of them all."""

    terms: Terms = ()
    xor: bool = False
    constant: int = 0

    @classmethod
    def fit(cls, block: Bytes, terms: Terms = (), xor: bool = False) -> Self:
        """Take the constant that suits `block` best."""
        return cls(terms, xor, int(np.bincount(cls(terms, xor)._residues(block)).argmax()))

    def matches(self, block: Bytes) -> Flags:
        match self.terms, self.constant:
            case [(1, lag)], 0:  # a copy, as most are, takes one pass
                return np.equal(block[lag:], block[:-lag])
        return np.equal(self._residues(block), self.constant)

    @cached_property
    def freedom(self) -> float:
        return 10 + sum(4 + 2 * math.log2(lag) for _, lag in self.terms)

    def _residues(self, block: Bytes) -> Bytes:
        reach = max((lag for _, lag in self.terms), default=0)
        residues = block[reach:]
        for factor, lag in self.terms:
            earlier = block[reach - lag : -lag]
            if factor != 1:
                earlier = earlier * np.uint8(factor % 256)
            residues = residues ^ earlier if self.xor else residues - earlier
        return residues

    def __str__(self) -> str:
        if not self.terms:
            return "the most common value"
        if len(self.terms) > 2:
            return f"{len(self.terms)} earlier bytes"
        return _earlier(tuple(lag for _, lag in self.terms))


@dataclass(frozen=True, eq=False)
class Table:
    """Guesses what has followed the same one or two earlier bytes, whatever the relation.

    It learns from the first half of a block and is tried only on a second half.
    """

    lags: tuple[int, ...]
    successors: Bytes
    freedom = 8.0

    @classmethod
    def fit(cls, block: Bytes, lags: tuple[int, ...]) -> Self:
        start, end = max(lags), len(block) // 2
        contexts, followers = _contexts(block, lags, start, end), block[start:end]
        if len(lags) == 1:
            counts = np.bincount(contexts << 8 | followers, minlength=1 << 16)
            return cls(lags, counts.reshape(256, 256).argmax(1).astype(np.uint8))
        latest = np.zeros(1 << 16, np.uint8)  # each pair comes too seldom for counting
        latest[contexts] = followers
        return cls(lags, latest)

    def matches(self, block: Bytes) -> Flags:
        start = len(block) // 2
        guesses = self.successors.take(_contexts(block, self.lags, start, len(block)))
        matches: Flags = guesses == block[start:]
        return matches

    def __str__(self) -> str:
        return _earlier(self.lags)


def _contexts(block: Bytes, lags: tuple[int, ...], start: int, end: int) -> NDArray[np.uint16]:
    contexts = np.zeros(end - start, np.uint16)
    for lag in lags:
        contexts <<= 8
        contexts |= block[start - lag : end - lag]
    return contexts


def _earlier(lags: tuple[int, ...]) -> str:
    return f"the byte{'s' * (len(lags) > 1)} {' and '.join(map(str, lags))} back"
