"""The tests of dependence, against simulated sources of known entropy."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qeaas.entropy import SourceError, budget, conditioner
from qeaas.entropy.assessment import assess
from qeaas.entropy.health.battery import HealthTests
from qeaas.entropy.health.findings import Effort, Findings, Tally
from qeaas.entropy.health.loops import LoopTest, _winnow
from qeaas.entropy.health.prediction import surprise
from qeaas.entropy.health.predictors import Formula

from .helpers import BLOCK, conditioned, noise
from .simulated import GROSS, SOUND, SUBTLE, capture, generator, sticky, xorshift


def blocks(data):
    return [data[start : start + BLOCK] for start in range(0, len(data), BLOCK)]


def first_failure(data, claim=7, effort=Effort.QUICK):
    """The number of the first block that fails, and why."""
    tests = HealthTests(claim)
    for index, block in enumerate(blocks(data)):
        if failures := tests.examine(block, effort).failures:
            return index, failures[0]
    return math.inf, None


@pytest.mark.parametrize("name", GROSS)
def test_a_gross_fault_that_begins_in_one_block_fails_by_the_next_in_a_quick_search(name):
    data = noise(3 * BLOCK + 9001) + capture(GROSS[name], 2 * BLOCK - 9001)
    assert first_failure(data)[0] in (3, 4)


@pytest.mark.parametrize("name", SUBTLE)
def test_a_subtle_fault_fails_a_thorough_search(name):
    assert first_failure(capture(SUBTLE[name], 16 * BLOCK), effort=Effort.THOROUGH)[1]


@pytest.mark.parametrize("name", SOUND)
def test_an_imperfect_source_passes_at_its_claim(name):
    source, claim = SOUND[name]
    data = capture(source, 48 * BLOCK)
    assert first_failure(data, claim)[1] is None
    assert assess(blocks(data[: 6 * BLOCK]), claim).failure is None


def test_the_same_source_fails_at_a_claim_above_its_entropy():
    source, _ = SOUND["bits that stick, as a Quantis USB's might"]
    assert assess(blocks(capture(source, 2 * BLOCK)), 6.2).failure


def test_a_source_that_sinks_just_below_its_claim_fails_in_the_long_run():
    data = noise(3 * BLOCK) + capture(sticky(1, 0.0045), 64 * BLOCK)  # 6.9 bits
    index, reason = first_failure(data)
    assert 16 < index < 67
    assert "of 1,114," in reason


def test_the_server_searches_thoroughly_when_it_has_the_time(monkeypatch):
    monkeypatch.setattr(budget, "THOROUGH_SHARE", math.inf)
    weak = capture(generator(xorshift(13, 17, 5, 32), 4), BLOCK)
    with pytest.raises(SourceError, match="shift-register"):
        conditioner.Conditioner(7).feed(noise(4 * BLOCK) + weak)


@pytest.mark.parametrize("sound_blocks", range(3, 8))
def test_a_block_that_there_was_no_time_to_search_waits_for_one_that_was(
    monkeypatch, known_label, sound_blocks
):
    monkeypatch.setattr(budget, "QUICK_SECONDS", 600)
    monkeypatch.setattr(budget, "THOROUGH_SHARE", 1e-9)
    sound = noise(sound_blocks * BLOCK - 1000)
    hurried, released = conditioner.Conditioner(7), b""
    with pytest.raises(SourceError, match="-lag test"):
        for block in blocks(sound + capture(GROSS["3 interleaved walks"], 6 * BLOCK)):
            released += hurried.feed(block)
    assert released
    assert conditioned(sound).startswith(released)


@pytest.mark.parametrize(("hits", "claim"), [(20, 7), (40, 7), (60, 5), (400, 1), (512, 1)])
def test_surprise_is_a_close_bound_on_the_exact_binomial_tail(hits, claim):
    ways = sum(math.comb(512, k) * (2**claim - 1) ** (512 - k) for k in range(hits, 513))
    exact = -math.log2(Fraction(ways, 2 ** (512 * claim)))
    assert exact - 5 < surprise(Tally(hits, 512), claim) <= exact


@settings(max_examples=150)
@given(data=st.data(), thorough=st.booleans(), block=st.integers(1, 700), seed=st.integers(0, 99))
def test_a_piece_of_the_stated_length_is_found_wherever_it_and_the_blocks_lie(
    data, thorough, block, seed
):
    length = 23 if thorough else 79
    sound = noise(1000, seed)
    first = data.draw(st.integers(0, 1000 - length))
    again = sound + sound[first : first + length]

    def fails(stream):
        test, findings = LoopTest(7), Findings()
        for start in range(0, len(stream), block):
            piece = np.frombuffer(stream[start : start + block], np.uint8)
            test.check(piece, findings, thorough=thorough)
        return bool(findings.failures)

    assert (fails(sound), fails(again)) == (False, True)


def test_a_page_is_remembered_for_64_mib():
    test, findings = LoopTest(7), Findings()
    rng = np.random.default_rng(0)
    page = rng.integers(0, 256, 4096, np.uint8)
    test.check(page, findings, thorough=False)
    for _ in range(1024):
        test.check(np.frombuffer(rng.bytes(BLOCK), np.uint8), findings, thorough=False)
    assert not findings.failures
    test.check(page, findings, thorough=False)
    assert findings.failures


@given(st.binary(min_size=2, max_size=200), st.sampled_from([8, 64]))
def test_winnowing_takes_each_place_that_is_lowest_in_some_span(data, span):
    keys = [(159 * data[place] + data[place + 1]) % 256 for place in range(len(data) - 1)]
    spans = [range(start, start + span) for start in range(len(keys) - span + 1)]
    lows = [min(keys[place] for place in each) for each in spans]
    expected = {p for each, low in zip(spans, lows, strict=True) for p in each if keys[p] == low}
    assert _winnow(np.frombuffer(data, np.uint8), len(keys), span).tolist() == sorted(expected)


@pytest.mark.parametrize("xor", [False, True])
@pytest.mark.parametrize(("lag", "constant"), [(1, 0), (8, 0), (8, 3)])
def test_a_rule_of_one_byte_matches_where_it_guesses_right(lag, constant, xor):
    data = noise(4096)
    guesses = [byte ^ constant if xor else (byte + constant) % 256 for byte in data[:-lag]]
    expected = [guess == byte for guess, byte in zip(guesses, data[lag:], strict=True)]
    matches = Formula(((1, lag),), xor, constant).matches(np.frombuffer(data, np.uint8))
    assert any(expected)
    assert matches.tolist() == expected
