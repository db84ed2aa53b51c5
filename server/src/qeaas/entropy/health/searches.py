"""Each search looks through one family of predictors, and names the best for a sample.

A search only proposes. Whether the source fails is decided in `prediction`, on the whole block.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from qeaas.entropy.health.findings import Bytes, count_in_rows
from qeaas.entropy.health.predictors import Formula, Predictor, Table
from qeaas.entropy.health.sample import REACH, Sample

Search = Callable[[Sample], Iterator[Predictor]]

REPEATED_BYTE = Formula(((1, 1),))

_ONE_BYTE = ((1, False), (1, True), (-1, False))  # a difference, an XOR and a sum
_TWO_BYTES = ((1, 1, True), (1, 1, False), (1, -1, False), (-1, 1, False), (2, -1, False))
_ROW_STARTS = np.arange(3 * REACH, dtype=np.uint16)[:, None] << 8


def common_value(sample: Sample) -> Iterator[Predictor]:
    yield Formula.fit(sample.block if sample.thorough else sample.lagged[:16].ravel())


def near_lag(sample: Sample) -> Iterator[Predictor]:
    """A steady difference, XOR or sum with a nearby byte: walks, counters, crossed channels."""
    reach = REACH if sample.thorough else 16
    now, earlier = sample.lagged[0], sample.lagged[1 : reach + 1]
    residues = np.concatenate((now - earlier, now ^ earlier, now + earlier))
    counts = np.bincount((residues + _ROW_STARTS[: 3 * reach]).ravel())
    best = int(counts.argmax())
    if sample.is_worth_trying(counts[best], len(now)):
        relation, row = divmod(best >> 8, reach)
        factor, xor = _ONE_BYTE[relation]
        yield Formula(((factor, row + 1),), xor, best & 255)
    if sample.thorough:
        yield from (Formula.fit(sample.block, ((1, 1),), xor) for xor in (False, True))


def any_lag(sample: Sample) -> Iterator[Predictor]:
    """The distance at which values come again most often, be it a packet's or a buffer's.

    A copy that is shifted or inverted has the same steps between neighbours as its original.
    """
    data = sample.stretch
    for stream, xor in ((data, False), (data[1:] - data[:-1], False), (data[1:] ^ data[:-1], True)):
        orders = [np.argsort(stream, kind="stable")]
        if sample.thorough:  # single values come again by chance within some hundred bytes
            pairs = stream[1:].astype(np.uint16) << 8 | stream[:-1]
            orders.append(np.argsort(pairs, kind="stable"))
        for order in orders:
            gaps = np.maximum(order[1:] - order[:-1], 0)
            counts = np.bincount(gaps, minlength=2)[1 : len(data) // 2 + 1]
            lag = int(counts.argmax()) + 1
            if sample.is_worth_trying(counts[lag - 1], len(data)):
                yield Formula.fit(sample.block, ((1, lag),), xor)


def far_lag(sample: Sample) -> Iterator[Predictor]:
    """A steady difference with a byte up to 1,024 back, as a packet's sequence number has.

    Each thorough search takes the next fifteenth of those lags.
    """
    if sample.thorough:
        first = (1 + sample.turn % 15) * REACH + 1
        now = sample.stretch[-4096:]
        peaks = {
            lag: np.bincount(now - sample.stretch[-4096 - lag : -lag]).max()
            for lag in range(first, first + REACH)
        }
        yield Formula.fit(sample.block, ((1, max(peaks, key=peaks.__getitem__)),))


def _lag_pairs(every: int) -> Bytes:
    """All pairs up to `every`, and those of two words in a row."""
    words = ((width, 2 * width) for width in range(1, 2 * every + 1))
    return np.array(sorted({*itertools.combinations(range(1, every + 1), 2), *words}), np.uint8)


_QUICK_PAIRS, _THOROUGH_PAIRS = _lag_pairs(4), _lag_pairs(16)


def two_lags(sample: Sample) -> Iterator[Predictor]:
    """A byte that is the XOR, sum or difference of two others, or goes on in a straight line."""
    pairs = _THOROUGH_PAIRS if sample.thorough else _QUICK_PAIRS
    now, (near, far) = sample.lagged[0], sample.lagged[pairs.T]
    guesses = (near ^ far, near + far, near - far, far - near, near + near - far)
    counts = count_in_rows(np.concatenate(guesses) == now)
    if sample.is_worth_trying(counts.max(), len(now)):
        relation, pair = divmod(int(counts.argmax()), len(pairs))
        *factors, xor = _TWO_BYTES[relation]
        yield Formula(tuple(zip(factors, pairs[pair].tolist(), strict=True)), bool(xor))
    if sample.thorough:
        # A congruential generator modulo 2^32 or less is a straight line at one of these.
        for lag in (256, 4096, 16384):
            yield Formula.fit(sample.block, ((2, lag), (-1, 2 * lag)))


@functools.cache
def _lag_sets() -> Bytes:
    """All pairs of lags, and all triples up to 24. A pair's third lag is 0."""
    pairs = ((*pair, 0) for pair in itertools.combinations(range(1, REACH + 1), 2))
    return np.array([*pairs, *itertools.combinations(range(1, 25), 3)], np.uint8)


def few_lags(sample: Sample) -> Iterator[Predictor]:
    """A constant and two or three bytes, joined by XOR or by sums and differences.

    All of those are an XOR in their lowest bit, which is quick to try for every set of lags.
    """
    if sample.thorough:
        bits = np.packbits(sample.lagged & 1, axis=1).view(np.uint64)
        now, bits[0] = bits[0].copy(), 0
        ones = np.bitwise_count(np.bitwise_xor.reduce(bits[_lag_sets().T]) ^ now).sum(1, dtype=int)
        best = _lag_sets()[np.abs(2 * ones - sample.lagged.shape[1]).argmax()]
        lags = [lag for lag in best.tolist() if lag]
        yield Formula.fit(sample.block, tuple((1, lag) for lag in lags), xor=True)
        for signs in itertools.product((1, -1), repeat=len(lags)):
            yield Formula.fit(sample.block, tuple(zip(signs, lags, strict=True)))


def checksum(sample: Sample) -> Iterator[Predictor]:
    """A byte that is the XOR or the sum of all the bytes in its frame."""
    now, earlier = sample.lagged[0], sample.lagged[1 : REACH + 1 if sample.thorough else 9]
    parities, sums = earlier.copy(), earlier.copy()
    step = 1
    while step < len(earlier):  # running totals, in far fewer passes than `accumulate` takes
        parities[step:] = parities[step:] ^ parities[:-step]
        sums[step:] = sums[step:] + sums[:-step]
        step *= 2
    counts = count_in_rows(np.concatenate((sums, parities, -sums, ~sums)) == now)
    if sample.is_worth_trying(counts.max(), len(now)):
        relation, row = divmod(int(counts.argmax()), len(earlier))
        factor, xor = _ONE_BYTE[min(relation, 2)]
        yield Formula.fit(sample.block, tuple((factor, lag + 1) for lag in range(row + 1)), xor)


def context(sample: Sample) -> Iterator[Predictor]:
    """Any other way in which one or two earlier bytes settle the next."""
    reach = REACH if sample.thorough else 8
    now = sample.lagged[0]
    contexts = (sample.lagged[1 : reach + 1] + _ROW_STARTS[:reach]).astype(np.intp)
    half = len(now) // 2
    latest = np.zeros(256 * reach, np.uint8)
    latest[contexts[:, :half]] = now[:half]
    counts = count_in_rows(latest.take(contexts[:, half:]) == now[half:])
    if sample.is_worth_trying(counts.max(), half):
        yield Table.fit(sample.block, (int(counts.argmax()) + 1,))
    # The likeliest lag deserves a larger sample.
    learnt, tried = sample.stretch[:2048], sample.stretch[2047:4096]
    latest[learnt[:-1]] = learnt[1:]
    if sample.is_worth_trying(np.count_nonzero(latest.take(tried[:-1]) == tried[1:]), 2048):
        yield Table.fit(sample.block, (1,))
    if sample.thorough:
        yield from (Table.fit(sample.block, lags) for lags in ((1, 2), (2, 4), (4, 8)))


def shift_register(sample: Sample) -> Iterator[Predictor]:
    """A generator that only shifts and XORs. One bit of each byte gives its recurrence away."""
    if sample.thorough:
        bits = (sample.stretch[-2200:] >> sample.turn % 8 & 1).tolist()
        length, taps = _berlekamp_massey(bits)
        lags = [lag for lag in range(1, length + 1) if taps >> lag & 1]
        if length <= len(bits) // 2 - 32:  # chance gives half the length
            yield Formula.fit(sample.block, tuple((1, lag) for lag in lags), xor=True)


def _berlekamp_massey(bits: list[int]) -> tuple[int, int]:
    """The length of the shortest shift register that makes `bits`, and a mask of its taps."""
    taps = earlier_taps = 1
    length = recent = 0
    for index, bit in enumerate(bits):
        recent = recent << 1 | bit
        earlier_taps <<= 1
        if (taps & recent).bit_count() & 1:
            if 2 * length <= index:
                taps, earlier_taps, length = taps ^ earlier_taps, taps, index + 1 - length
            else:
                taps ^= earlier_taps
    return length, taps


def neighbours(_sample: Sample) -> Iterator[Predictor]:
    """The likeliest faults are always tried, so that no sample can miss a short spell of them."""
    yield REPEATED_BYTE
    yield from (Formula(((1, width),)) for width in (2, 4, 8))  # a word that is read twice
    yield Formula(((2, 1), (-1, 2)))  # a counter


MOST_COMMON_VALUE = "most-common-value"
NEIGHBOUR = "neighbour"

SEARCHES: dict[str, Search] = {
    MOST_COMMON_VALUE: common_value,
    NEIGHBOUR: neighbours,
    "near-lag": near_lag,
    "any-lag": any_lag,
    "far-lag": far_lag,
    "two-lag": two_lags,
    "few-lag": few_lags,
    "checksum": checksum,
    "context": context,
    "shift-register": shift_register,
}
