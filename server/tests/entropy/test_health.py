import itertools
import math
import os
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qeaas.entropy import SourceError, budget, claims
from qeaas.entropy.conditioner import Conditioner
from qeaas.entropy.health import standard
from qeaas.entropy.health.battery import HealthTests
from qeaas.entropy.health.findings import Findings

from .helpers import BLOCK, bell_curve, conditioned, noise

pytestmark = pytest.mark.usefixtures("known_label")


@pytest.fixture(autouse=True)
def every_block_searched(monkeypatch):
    monkeypatch.setattr(budget, "QUICK_SECONDS", 0)


few_examples = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def overwrite(data, offset, patch):
    return data[:offset] + patch + data[offset + len(patch) :]


def released_before_failure(raw, reason, claim=7):
    conditioner = Conditioner(claim)
    released = b""
    with pytest.raises(SourceError, match=reason):
        for start in range(0, len(raw), BLOCK):
            released += conditioner.feed(raw[start : start + BLOCK])
    return released


def test_cutoffs_at_the_default_claim():
    assert (standard.repetition_cutoff(7), standard.proportion_cutoff(7)) == (7, 26)


def test_cutoffs_match_the_standards_table_at_its_alpha(monkeypatch):
    monkeypatch.setattr(standard, "ALPHA_BITS", 20)  # SP 800-90B, table 2
    assert [standard.proportion_cutoff(h) for h in (0.5, 1, 2, 4, 8)] == [410, 311, 177, 62, 13]
    assert standard.repetition_cutoff(2) == 11


@pytest.mark.parametrize("claim", [1, 3, 5])
def test_proportion_cutoff_matches_exact_arithmetic(claim):
    def tail(cutoff):
        ways = sum(math.comb(512, k) * (2**claim - 1) ** (512 - k) for k in range(cutoff, 513))
        return Fraction(ways, 2 ** (512 * claim))

    cutoff = standard.proportion_cutoff(claim)
    assert tail(cutoff) <= Fraction(1, 2**40) < tail(cutoff - 1)


def test_estimate_matches_the_standards_example():
    assert claims.estimate(8, 20) == pytest.approx(0.5363, abs=2e-4)  # 6.3.1


@pytest.mark.parametrize("claim", [0, -1, 7.9, 8, math.nan, math.inf])
def test_a_claim_that_no_block_can_show_is_refused(claim):
    with pytest.raises(SourceError, match="--min-entropy must be"):
        Conditioner(claim)


@pytest.mark.parametrize("claim", [0.5, 5, 7, 7.5, 7.8])
def test_a_sound_source_passes_and_gives_64_bits_more_than_comes_out(claim):
    conditioner = Conditioner(claim)
    size = conditioner.tests.block_size
    output = conditioner.feed(noise(2 * size))
    assert 0.97 * size * claim < len(output) / 64 * 576 <= size * claim
    assert claim <= conditioner.tests.lowest[0] < 8


@few_examples
@given(st.lists(st.integers(0, 4 * BLOCK), max_size=6))
def test_output_is_sha512_of_all_but_the_last_block_however_reads_are_cut(cuts):
    raw = noise(4 * BLOCK)
    conditioner = Conditioner(7)
    pieces = itertools.pairwise([0, *sorted(cuts), len(raw)])
    assert b"".join(conditioner.feed(raw[a:b]) for a, b in pieces) == conditioned(raw[:-BLOCK])


@settings(max_examples=300)
@given(
    runs=st.lists(st.integers(1, 10), min_size=1, max_size=8),
    block=st.integers(1, 40),
    claim=st.sampled_from([5, 6, 7]),
)
def test_repetition_fails_just_the_runs_that_reach_the_cutoff(runs, block, claim):
    data = b"".join(bytes([index % 2]) * length for index, length in enumerate(runs))
    test = standard.RepetitionTest(claim)
    findings = Findings()
    for start in range(0, len(data), block):
        test.check(np.frombuffer(data[start : start + block], np.uint8), findings)
    assert bool(findings.failures) == (max(runs) >= standard.repetition_cutoff(claim))


@pytest.mark.parametrize("offset", [0, 1000, BLOCK - 3, BLOCK - 7])
def test_no_byte_of_a_block_with_a_long_run_is_released(offset):
    raw = overwrite(noise(3 * BLOCK), offset, b"\x55" * 7)
    assert released_before_failure(raw, "repetition count") == b""


@pytest.mark.parametrize("window", [0, 77, 127])
def test_proportion_fails_at_the_cutoff_and_not_below(window):
    def with_count(count):
        filler = bytearray(noise(512, seed=1).replace(b"\x55", b"\x56"))
        filler[: 17 * count : 17] = b"\x55" * count
        return overwrite(noise(2 * BLOCK), 512 * window, filler)

    assert Conditioner(7).feed(with_count(25))
    assert released_before_failure(with_count(26), "adaptive proportion") == b""


@pytest.mark.parametrize("good_blocks", [0, 3])
def test_weak_bytes_fail_the_estimate_at_start_up_and_later(good_blocks):
    raw = noise(good_blocks * BLOCK) + bell_curve(BLOCK) + noise(BLOCK, 5)
    released = released_before_failure(raw, "most-common-value")
    assert released == conditioned(raw[: max(0, good_blocks - 1) * BLOCK])


def test_a_source_with_nothing_to_spare_does_not_start():
    stuck_bit = noise(2 * BLOCK).translate(bytes(byte | 1 for byte in range(256)))
    assert released_before_failure(stuck_bit, "most-common-value") == b""


def test_a_bias_in_one_lane_fails():
    hidden = bytearray(noise(2 * BLOCK, 1))
    hidden[1::58] = b"\x55" * len(hidden[1::58])
    raw = noise(3 * BLOCK) + hidden
    assert released_before_failure(raw, "most-common-value") == conditioned(raw[: 2 * BLOCK])


@few_examples
@given(period=st.integers(3000, 5 * BLOCK), lead_in=st.integers(0, 2 * BLOCK))
def test_a_loop_fails_before_any_repeated_byte_is_released(period, lead_in):
    raw = noise(lead_in, 1) + noise(period, 2) * (2 + 3 * BLOCK // period)
    released = released_before_failure(raw, "loop test", claim=5)
    assert len(released) // 64 * 116 <= lead_in + period


def test_a_counter_fails_though_its_values_are_even():
    assert released_before_failure(bytes(range(256)) * 512, "loop test") == b""


def test_a_restart_forgets_the_held_block_but_not_the_past():
    conditioner = Conditioner(7)
    conditioner.feed(noise(BLOCK + 100))
    conditioner.restart()
    fresh = noise(2 * BLOCK, 1)
    assert conditioner.feed(fresh) == conditioned(fresh[:BLOCK])
    conditioner.restart()
    with pytest.raises(SourceError, match="loop test"):
        conditioner.feed(noise(BLOCK))


def test_equal_input_gives_unequal_output_in_one_run_and_across_runs(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(budget, "QUICK_SECONDS", 0)
    monkeypatch.setattr(os, "urandom", bytes)
    monkeypatch.setattr(HealthTests, "examine", lambda *_, **__: Findings())
    output = b""
    for conditioner in (Conditioner(7), Conditioner(7)):
        for _ in range(2):
            output += conditioner.feed(bytes(3 * BLOCK))
            conditioner.restart()
    words = [output[at : at + 16] for at in range(0, len(output), 16)]
    assert len(set(words)) == len(words) == 8 * 789 * 4


def test_a_fault_that_comes_and_goes_is_not_served_from_in_between():
    conditioner = Conditioner(7)
    seeds = itertools.count()

    def serves(blocks):
        return bool(conditioner.feed(noise(blocks * BLOCK, next(seeds))))

    def fail():
        with pytest.raises(SourceError):
            conditioner.feed(bytes(BLOCK))

    fail()
    assert serves(10)
    for _ in range(3):
        fail()
        fail()  # a fault that straddles two blocks
        assert not serves(10)
    assert not serves(10)
    assert serves(1)
