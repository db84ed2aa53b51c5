"""The direct path: provenance, quarantine, return and failover."""

import asyncio
import io
import logging
import os
import subprocess
import sys

import pytest

from qeaas.entropy import MAX_DIRECT, SourceSettings, Unavailable, open_supply, pace
from qeaas.entropy.conditioner import Conditioner

from .helpers import (
    BLOCK,
    STUCK,
    bell_curve,
    conditioned,
    healthy_supply,
    noise,
    run_async,
    until,
    until_state,
)

pytestmark = pytest.mark.usefixtures("known_label")


async def assert_only_mixed(supply):
    with pytest.raises(Unavailable) as raised:
        await supply.direct(1)
    assert raised.value.retry_after >= 1
    assert not supply.health().direct_available
    assert len({supply.mixed(32) for _ in range(10)}) == 10


@pytest.mark.parametrize("spec", ["os", "auto"])
@run_async
async def test_without_hardware_there_is_no_direct_path(spec):
    async with healthy_supply(spec) as supply:
        assert not supply.health().has_hardware
        await assert_only_mixed(supply)


def test_importing_the_package_loads_nothing_heavy():
    code = "import qeaas.entropy, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cryptography", "OpenSSL", "ctypes", "tqdm", "numpy"} & set(loaded)


@run_async
async def test_concurrent_replies_are_disjoint_pieces_of_the_sources_stream(fifo, never_idle):
    async with healthy_supply(fifo.spec) as supply:
        sizes = [16, 33, 1024, 4000] * 150 + [MAX_DIRECT] * 4
        replies = await asyncio.gather(*map(supply.direct, sizes))
    assert list(map(len, replies)) == sizes
    stream = conditioned(bytes(fifo.sent))
    end = 0
    for start, size in sorted((stream.index(reply), len(reply)) for reply in replies):
        assert start >= end
        end = start + size


@run_async
async def test_the_buffer_is_bounded_while_nobody_draws(fifo):
    async with healthy_supply(fifo.spec) as supply:
        await until(lambda: supply.health().sources[0].raw_bytes > 16 * BLOCK)
        oldest = await supply.direct(32)
    assert conditioned(bytes(fifo.sent)).index(oldest) > 4 * BLOCK


@pytest.mark.parametrize("n", [0, -1, MAX_DIRECT + 1])
@run_async
async def test_a_size_out_of_range_is_the_callers_fault(n):
    async with healthy_supply("os") as supply:
        with pytest.raises(ValueError, match="n must be"):
            await supply.direct(n)


@run_async
async def test_nothing_is_served_before_the_start_up_tests_pass(fifo, monkeypatch):
    monkeypatch.setattr("qeaas.entropy.supply.START_SECONDS", 0)
    fifo.unplug()
    fifo.produce = io.BytesIO(noise(2 * BLOCK - 1)).read
    fifo.plug()
    async with open_supply(SourceSettings(sources=(fifo.spec,))) as supply:
        await until(lambda: supply.health().sources[0].raw_bytes == 2 * BLOCK - 1)
        assert supply.health().sources[0].state == "starting"
        await assert_only_mixed(supply)


@run_async
async def test_a_source_that_is_bad_from_the_start_does_not_stop_the_server():
    async with open_supply(SourceSettings(sources=("device:/dev/zero",))) as supply:
        assert "repetition" in (await until_state(supply, "quarantined")).detail
        assert supply.health().has_hardware
        await assert_only_mixed(supply)


@run_async
async def test_a_drained_source_is_refused_without_quarantine(fifo, monkeypatch):
    monkeypatch.setattr("qeaas.entropy.supply.WAIT_SECONDS", 0.05)
    async with healthy_supply(fifo.spec) as supply:
        fifo.produce = lambda size: b""
        with pytest.raises(Unavailable) as raised:
            for _ in range(20):
                await supply.direct(MAX_DIRECT)
        assert raised.value.retry_after == 1
        assert supply.health().direct_available


@pytest.mark.parametrize(
    ("produce", "reason"),
    [
        (bytes, "repetition count"),
        (lambda size: b"\x00\x01" * (size // 2), "adaptive proportion"),
        (bell_curve, "most-common-value"),
        (lambda size: noise(50_001), "loop test"),
        (lambda size: bytes(byte for byte in os.urandom(size // 2) for _ in "12"), "neighbour"),
    ],
)
@run_async
async def test_a_failing_source_is_quarantined_and_returns(fifo, caplog, produce, reason):
    caplog.set_level(logging.INFO)
    async with healthy_supply(fifo.spec) as supply:
        fifo.produce = produce
        assert reason in (await until_state(supply, "quarantined")).detail
        before = len(fifo.sent)
        await until(lambda: len(fifo.sent) > before + 6 * BLOCK)
        await assert_only_mixed(supply)
        fifo.produce = os.urandom
        source = await until_state(supply, "healthy")
        assert len(await supply.direct(32)) == 32
    assert source.failures == 1
    assert source.estimated_entropy > 7
    assert caplog.text.count("is quarantined") == 1
    assert caplog.text.count("is healthy") == 2


@run_async
async def test_an_unplugged_fifo_loses_its_buffer_and_returns(fifo):
    async with healthy_supply(fifo.spec) as supply:
        fifo.unplug()
        assert "has ended" in (await until_state(supply, "quarantined")).detail
        await assert_only_mixed(supply)
        old = conditioned(bytes(fifo.sent))
        fifo.plug()
        await until_state(supply, "healthy")
        assert await supply.direct(32) not in old


@run_async
async def test_a_silent_fifo_is_quarantined_unwatched_and_returns(fifo, monkeypatch, caplog):
    monkeypatch.setattr("qeaas.entropy.feeds.FEED_SECONDS", 600)
    async with healthy_supply(fifo.spec) as supply:
        monkeypatch.setattr(pace, "STALL_SECONDS", 0.3)
        read = supply.health().sources[0].raw_bytes
        await until(lambda: supply.health().sources[0].raw_bytes > read)
        fifo.produce = lambda size: b""
        await until(lambda: "quarantined: it has stalled" in caplog.text)
        await assert_only_mixed(supply)
        monkeypatch.setattr(pace, "STALL_SECONDS", 60)
        fifo.produce = os.urandom
        await until_state(supply, "healthy")


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        ({"output": STUCK}, {"output": 0}),
        ({"read_error": -4, "usb_count": 0}, {"read_error": 0, "usb_count": 1}),
        ({"read_error": -110, "modules": 0}, {"read_error": 0, "modules": 1}),
        ({"empty_reads": 10**9}, {"empty_reads": 0}),
    ],
)
@run_async
async def test_a_quantis_is_quarantined_and_returns(quantis, fault, cure):
    async with healthy_supply("quantis:usb:0", quantis_library=quantis.path) as supply:
        quantis.set(**fault)
        await until_state(supply, "quarantined")
        await assert_only_mixed(supply)
        quantis.set(**cure)
        await until_state(supply, "healthy")
        assert len(await supply.direct(32)) == 32
    await until(lambda: quantis.variable("open_handles").value == 0)


@run_async
async def test_a_read_that_hangs_holds_up_neither_the_loop_nor_the_exit(quantis, monkeypatch):
    async with healthy_supply("quantis:usb:0", quantis_library=quantis.path) as supply:
        monkeypatch.setattr(pace, "STALL_SECONDS", 0.2)
        read = supply.health().sources[0].raw_bytes
        await until(lambda: supply.health().sources[0].raw_bytes > read)
        quantis.set(stalled_type=2)
        assert "stalled" in (await until_state(supply, "quarantined")).detail
        await assert_only_mixed(supply)


@run_async
async def test_a_fault_of_our_own_closes_the_direct_path(fifo, monkeypatch):
    async with healthy_supply(fifo.spec) as supply:
        monkeypatch.setattr(Conditioner, "feed", lambda *_: 1 / 0)
        assert "internal error" in (await until_state(supply, "quarantined")).detail
        await assert_only_mixed(supply)


@run_async
async def test_failover_prefers_the_first_healthy_source(fifo, quantis):
    async with healthy_supply(fifo.spec, "quantis:pci:0", quantis_library=quantis.path) as supply:
        assert await supply.direct(32) in conditioned(bytes(fifo.sent))
        fifo.produce = bytes
        await until_state(supply, "quarantined")
        assert supply.health().direct_available
        assert await supply.direct(32) not in conditioned(bytes(fifo.sent))
        quantis.set(read_error=-107)
        await until_state(supply, "quarantined", 1)
        await assert_only_mixed(supply)
