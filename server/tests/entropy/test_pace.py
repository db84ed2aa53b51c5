"""Sources that are slow, or send in bursts."""

import os
import time

import pytest

from qeaas.entropy import SourceSettings, open_supply, pace, reader
from qeaas.entropy.pace import Pace

from .helpers import healthy_supply, run_async, until, until_state


@pytest.fixture
def ten_seconds(monkeypatch):
    monkeypatch.setattr(pace, "STALL_SECONDS", 10)


@pytest.mark.parametrize(
    ("seconds", "size", "trickles"),
    [(4, 32768, False), (3.3, 131072, False), (3.5, 16384, False), (0.1, 16, True), (2, 1, True)],
)
def test_the_rate_forgets_a_faster_past(ten_seconds, seconds, size, trickles):
    source = Pace()
    source.note_read(1, 30_000_000)
    for _ in range(int(15 / seconds)):
        source.note_read(seconds, size)
    assert source.rate == pytest.approx(size / seconds)
    assert source.trickles == trickles


def test_the_wait_for_a_first_burst_is_no_trickle(ten_seconds):
    source = Pace()
    source.note_read(4, 1)
    assert not source.trickles


def test_patience_follows_the_gaps_between_bursts_but_not_an_outage(ten_seconds):
    source = Pace()
    for gap, now, patience in ((4, 0, 10), (25, 30, 50), (1, 31, 50), (300, 331, 50), (1, 700, 10)):
        source.note_gap(gap, now)
        assert source.patience == patience


@run_async
async def test_a_source_with_rare_bursts_is_served(fifo, monkeypatch):
    monkeypatch.setattr(pace, "STALL_SECONDS", 0.2)
    fifo.unplug()
    fifo.produce = lambda size: time.sleep(0.5) or os.urandom(32768)
    fifo.plug()
    async with healthy_supply(fifo.spec) as supply:
        assert len(await supply.direct(32)) == 32


@run_async
async def test_a_quantis_on_a_slow_link_is_read_in_small_pieces(quantis, monkeypatch):
    monkeypatch.setattr("qeaas.entropy.sources.libquantis._READ_SECONDS", 0.02)
    quantis.set(rate=200_000)
    async with healthy_supply("quantis:usb:0", quantis_library=quantis.path) as supply:
        source = supply.health().sources[0]
    assert quantis.variable("largest_read").value <= 8192
    assert source.failures == 0
    assert 0 < source.rate <= 200_000


@pytest.mark.parametrize("from_the_start", [True, False])
@run_async
async def test_a_trickle_is_degraded_with_its_rate_and_recovers(fifo, monkeypatch, from_the_start):
    def trickle(size):
        time.sleep(0.02)
        return os.urandom(4)

    monkeypatch.setattr(pace, "STALL_SECONDS", 1.5)
    monkeypatch.setattr(reader, "READING_SECONDS", 0.1)
    if from_the_start:
        fifo.unplug()
        fifo.produce = trickle
        fifo.plug()
    async with open_supply(SourceSettings(sources=(fifo.spec,))) as supply:
        if not from_the_start:
            await until_state(supply, "healthy")
            fifo.produce = trickle
        source = await until_state(supply, "degraded")
        assert 0 < source.rate < pace.TRICKLE
        assert f"{source.rate:.3g} bytes a second" in source.detail
        assert supply.health().direct_available != from_the_start
        await until(lambda: supply.health().sources[0].readings[-1].rate < pace.TRICKLE)
        fifo.produce = os.urandom
        source = await until_state(supply, "healthy")
        assert "degraded" in [change.state for change in source.changes]
        assert len(await supply.direct(32)) == 32
