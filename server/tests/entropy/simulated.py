"""Simulated sources. Each takes a numpy generator and a size, and gives at least that many bytes.

Most of the weak ones have a flat histogram, so that only a test of dependence can fail them.
"""

import functools

import numpy as np


def capture(source, size, seed=0):
    data = np.ascontiguousarray(source(np.random.default_rng(seed), size)).tobytes()
    assert len(data) >= size
    return data[:size]


def uniform(rng, shape):
    return rng.integers(0, 256, shape, np.uint8)


def family(function):
    """Makes `function(rng, size, *parameters)` into a maker of sources."""
    return lambda *parameters: lambda rng, size: function(rng, size, *parameters)


@family
def echoed(rng, size, width, change=lambda words: words):
    """Each word is followed by a function of itself."""
    words = uniform(rng, (size // width // 2 + 1, width))
    return np.hstack((words, change(words)))


@family
def sticky(rng, size, lag, chance, change=lambda values: values):
    """Now and then a byte is a function of the one `lag` before it."""
    data = uniform(rng, size)
    places = np.flatnonzero(rng.random(size - lag) < chance) + lag
    for _ in range(4):  # a copy may be copied in turn
        data[places] = change(data[places - lag])
    return data


@family
def counter(rng, size, width, order, low, high):
    """A word that grows by a step from `low` to `high`."""
    totals = rng.integers(low, high, size // width + 1, np.uint64, endpoint=True).cumsum()
    words = (totals + rng.integers(1 << 62, dtype=np.uint64)).astype("<u8").view(np.uint8)
    return words.reshape(-1, 8)[:, :width][:, :: 1 if order == "little" else -1]


@family
def walks(rng, size, channels, steps, combine=np.add):
    """Interleaved channels, each of which moves by one of its own few steps."""
    moves = uniform(rng, (steps, channels))
    taken = moves[rng.integers(0, steps, (size // channels + 1, channels)), np.arange(channels)]
    return combine.accumulate(taken, dtype=np.uint8) + uniform(rng, channels)


@family
def lane(rng, size, channels, source):
    """One weak channel among sound ones."""
    data = uniform(rng, (size // channels + 1, channels))
    data[:, -1] = np.ravel(source(rng, len(data)))[: len(data)]
    return data


@family
def narrow_channels(rng, size, channels):
    """Each channel keeps to its own share of the values."""
    share = 256 // channels
    data = rng.integers(0, share, (size // channels + 1, channels)) + share * np.arange(channels)
    return data.astype(np.uint8)


@family
def derived(rng, size, words, width, function):
    """Frames of `words` fresh words and one that is worked out from them."""
    fresh = uniform(rng, (words, size // (words + 1) // width + 1, width))
    return np.hstack((*fresh, function(fresh).astype(np.uint8)))


@family
def markov(rng, size, lag, successors):
    """Each value is followed, `lag` bytes on, by one of a few others."""
    table = np.array([rng.permutation(256) for _ in range(successors)], np.uint8).tolist()
    data = uniform(rng, lag).tolist()
    for choice in rng.integers(0, successors, size).tolist():
        data.append(table[choice][data[-lag]])
    return np.array(data, np.uint8)


@family
def oversampled(rng, size, shift):
    """A shift register that is read after only `shift` new bits."""
    bits = rng.integers(0, 2, size * shift + 8, np.uint8)
    return np.packbits(np.lib.stride_tricks.sliding_window_view(bits, 8)[::shift], axis=1)


@family
def stale(rng, size, length, period, wander=0):
    """One piece comes again in each `period` bytes, at no fixed place if it wanders."""
    data, piece = uniform(rng, size + period + wander), uniform(rng, length)
    for start in range(13, size, period):
        start += rng.integers(wander + 1)
        data[start : start + length] = piece
    return data


@family
def stale_lane(rng, size, lanes, period):
    """One byte in each `lanes` of a buffer is never written again."""
    data = uniform(rng, (size // period + 1, period))
    data[:, ::lanes] = data[0, ::lanes]
    return data


@family
def spells(rng, size, length, period, source):
    """A weak source takes over for `length` bytes in each `period`."""
    data = uniform(rng, (size // period + 1, period))
    weak = np.ravel(source(rng, len(data) * length))[: len(data) * length]
    data[:, 1001 : 1001 + length] = weak.reshape(-1, length)
    return data


@family
def generator(rng, size, step, width, shift=0):
    """`width` bytes of each state, from bit `shift` up."""
    state, mask, words = int(rng.integers(1, 1 << 31)), (1 << 8 * width) - 1, []
    for _ in range(size // width + 1):
        state = step(state)
        words.append((state >> shift & mask).to_bytes(width, "little"))
    return np.frombuffer(b"".join(words), np.uint8)


def congruential(factor, bits):
    return lambda state: (state * factor + 12345) % (1 << bits)


def xorshift(a, b, c, bits):
    def step(state):
        state ^= state << a & (1 << bits) - 1
        state ^= state >> b
        return state ^ state << c & (1 << bits) - 1

    return step


def lfsr_31(state):
    return (state << 8 | (state >> 23 ^ state >> 20) & 255) & (1 << 31) - 1


@family
def lagged_fibonacci(rng, size, near, far, combine):
    data = uniform(rng, size + near)
    for at in range(far, size, near):
        data[at : at + near] = combine(data[at - near : at], data[at - far : at - far + near])
    return data


@family
def biased_bits(rng, size, chance):
    return np.packbits(rng.random(8 * size) < chance)


@family
def sticky_bits(rng, size, chance):
    """Each bit equals the last with this chance, as in a generator that has no extractor."""
    return np.packbits(np.logical_xor.accumulate(rng.random(8 * size) > chance))


@family
def analogue(rng, size, spread, memory):
    """An 8-bit converter on noise, of which a share lingers from the sample before."""
    noise = rng.normal(0, spread, size + 16)
    return np.convolve(noise, memory ** np.arange(16), "valid").round().astype(int).astype(np.uint8)


xor_all = functools.partial(np.bitwise_xor.reduce, axis=0)
sum_all = functools.partial(np.sum, axis=0)
ramp = counter(1, "little", 1, 1)

# Far below a claim of 7. Every block is searched for these.
GROSS = {
    **{f"{n} bytes twice": echoed(n) for n in (1, 2, 3, 4, 5, 7, 13, 24, 64, 100, 1000, 4099)},
    **{f"{n} bytes, then inverted": echoed(n, np.invert) for n in (1, 4, 37, 64)},
    **{f"{n} bytes, then plus one": echoed(n, lambda words: words + 1) for n in (1, 3, 100)},
    "a byte, then its negative": echoed(1, np.negative),
    "a byte, then its nibbles swapped": echoed(1, lambda words: words << 4 | words >> 4),
    "a word, then its bytes reversed": echoed(4, np.fliplr),
    **{f"a tenth copied from {lag} back": sticky(lag, 0.1) for lag in (1, 6, 29, 128)},
    **{f"a walk of {bits} bits": counter(1, "big", 1, 2**bits) for bits in (1, 2, 4)},
    **{
        f"a {order}-endian walk of {width} bytes": counter(width, order, 1, 256 ** (width - 1))
        for width in (2, 3, 4, 8)
        for order in ("little", "big")
    },
    "a 32-bit counter with a wide step": counter(4, "little", 0x9E3779B9, 0x9E3779BC),
    **{f"{n} interleaved walks": walks(n, 2) for n in (2, 3, 8)},
    "a walk by XOR": walks(1, 8, np.bitwise_xor),
    "a walk among 3 sound channels": lane(4, walks(1, 2)),
    "a counter among 10 sound channels": lane(11, ramp),
    "8 narrow channels": narrow_channels(8),
    **{f"the XOR of two {n}-byte words": derived(2, n, xor_all) for n in (1, 4, 8)},
    "the sum of two bytes": derived(2, 1, sum_all),
    "the difference of two bytes": derived(2, 1, lambda fresh: fresh[0] - fresh[1]),
    "a parity byte after 7": derived(7, 1, xor_all),
    "a checksum after 4": derived(4, 1, lambda fresh: -sum_all(fresh)),
    **{f"2 successors at lag {lag}": markov(lag, 2) for lag in (1, 5)},
    "4 new bits a byte": oversampled(4),
    **{f"{n} stale bytes in a buffer": stale(n, 65536) for n in (80, 512, 4096)},
    "a stale lane of a 64 KiB buffer": stale_lane(8, 65536),
    "a stale piece that wanders": stale(91, 50_001, 9999),
    "spells of doubled bytes": spells(256, 60_000, echoed(1)),
    "spells of a walk": spells(300, 60_000, counter(1, "big", 1, 2)),
    "a page with 3 stuck bits": spells(4096, 65536, lambda rng, size: uniform(rng, size) | 7),
    "a 16-bit generator": generator(congruential(25173, 16), 1, 8),
    "a 32-bit congruential generator": generator(congruential(1664525, 32), 4),
}

# Nearer the claim, or dearer to look for. The thorough search finds these.
SUBTLE = {
    **{f"1 in 100 copied from {lag} back": sticky(lag, 0.01) for lag in (1, 11, 97)},
    **{f"1 in 30 copied from {lag} back": sticky(lag, 0.033) for lag in (1021, 20_000)},
    "1 in 200 copied, which is 6.8 bits": sticky(3, 0.005),
    "1 in 50 inverted from 23 back": sticky(23, 0.02, np.invert),
    **{f"{n} bytes, then inverted": echoed(n, np.invert) for n in (512, 4096, 65536)},
    "a sequence number in 100 bytes": lane(100, ramp),
    "the XOR of two 27-byte words, inverted": derived(2, 27, lambda fresh: ~xor_all(fresh)),
    "three 5-byte words and a constant": derived(3, 5, lambda fresh: 9 - sum_all(fresh)),
    "a walk of 6 bits": counter(1, "big", 1, 64),
    "48 interleaved walks": walks(48, 2),
    "a sequence number in 64 bytes": lane(64, ramp),
    "4 narrow channels": narrow_channels(4),
    "the XOR of two 32-byte words": derived(2, 32, xor_all),
    "the XOR of two bytes, inverted": derived(2, 1, lambda fresh: ~xor_all(fresh)),
    "the product of two bytes": derived(2, 1, lambda fresh: (fresh[0] | 1) * fresh[1]),
    "a checksum after 31": derived(31, 1, sum_all),
    "32 successors": markov(1, 32),
    "8 successors at lag 40": markov(40, 8),
    "6 new bits a byte": oversampled(6),
    **{f"a stale lane in {n:,} bytes": stale_lane(16, n) for n in (32768, 262_144)},
    "23 stale bytes in a buffer": stale(23, 65536),
    "8 stale bytes in 512": stale(8, 512),
    "16 stale bytes in 1,000": stale(16, 1000),
    "a stale piece in each 700,001 bytes": stale(200, 700_001),
    "xorshift32": generator(xorshift(13, 17, 5, 32), 4),
    "xorshift64": generator(xorshift(13, 7, 17, 64), 8),
    "a 31-bit shift register": generator(lfsr_31, 1),
    "the C standard's rand()": generator(congruential(1103515245, 32), 1, 16),
    "the top byte of a congruential generator": generator(congruential(1664525, 32), 1, 24),
    "a lagged Fibonacci XOR": lagged_fibonacci(103, 250, np.bitwise_xor),
    "a lagged Fibonacci sum": lagged_fibonacci(24, 55, np.add),
    "noise with a long memory": analogue(25, 0.95),
}

# Imperfect, with the claim that each must keep. The comments give the true min-entropy.
SOUND = {
    "uniform": (uniform, 7),
    "1 in 1,000 copied": (sticky(1, 0.001), 7),  # 7.67
    "1 in 400 copied from 4 back": (sticky(4, 0.0025), 7),  # 7.29
    "bits that are 53% ones": (biased_bits(0.53), 7),  # 7.33
    "bits that stick, as a Quantis USB's might": (sticky_bits(0.6), 5),  # 5.90
    "1 in 80 copied": (sticky(1, 0.0125), 5),  # 5.93
    "a walk of 6 bits": (counter(1, "big", 1, 64), 5.5),
    "a stuck bit": (lambda rng, size: uniform(rng, size) | 1, 6.5),
    "noise with a memory": (analogue(22, 0.5), 5),  # 5.78
    "4 bits a byte": (lambda rng, size: uniform(rng, size) & 15, 3.5),
    "a walk of 2 bits": (counter(1, "big", 1, 4), 1.5),
    "1 bit a byte": (lambda rng, size: uniform(rng, size) & 1, 0.8),
}
