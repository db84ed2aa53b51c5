"""The mixed path, and the feeding of OpenSSL and the kernel."""

import asyncio
import fcntl
import os
import struct
import sys

import pytest

from qeaas.entropy import SourceError, feeds
from qeaas.entropy.mixer import Mixer

from .helpers import HERE, compile_library, conditioned, healthy_supply, run_async, until

pytestmark = pytest.mark.usefixtures("known_label")


def draw_after(seed):
    mixer = Mixer()
    mixer.reseed(seed)
    return mixer.draw(32)


def test_the_os_pool_alone_keeps_mixed_bytes_apart():
    assert draw_after(bytes(32)) != draw_after(bytes(32))


def test_the_hardware_alone_keeps_mixed_bytes_apart(monkeypatch):
    monkeypatch.setattr(os, "urandom", bytes)
    assert draw_after(b"one") == draw_after(b"one") != draw_after(b"two")
    mixer = Mixer()
    mixer.reseed(b"one")
    assert len({mixer.draw(32) for _ in range(100)}) == 100


def test_the_mixer_keeps_nothing_that_it_gave():
    mixer = Mixer()
    output = mixer.draw(1024)
    assert len(output) == 1024
    assert not any(value in output for value in vars(mixer).values())


@run_async
async def test_hardware_reaches_handshake_secrets_and_mixed_bytes(fifo, socket_path, tmp_path):
    """With a constant OS pool, forks agree on all three values, unless hardware feeds them."""
    script = HERE / "forked_handshakes.py"
    environment = {**os.environ, "LD_PRELOAD": str(compile_library("constant_os.c", tmp_path))}

    async def outputs(*specs):
        process = await asyncio.create_subprocess_exec(
            sys.executable, script, *specs, env=environment, stdout=asyncio.subprocess.PIPE
        )
        lines = (await process.communicate())[0].splitlines()
        assert len(lines) == len(specs)
        return [len(set(column)) for column in zip(*map(bytes.split, lines), strict=True)]

    assert await outputs("os", "os") == [1, 1, 1]
    assert await outputs("os", fifo.spec, fifo.spec) == [3, 3, 3]
    worker = f"worker:{socket_path}"
    async with healthy_supply("os", local_socket=socket_path):
        assert await outputs(worker, worker) == [1, 1, 1]
    async with healthy_supply(fifo.spec, local_socket=socket_path):
        assert await outputs(worker, worker) == [2, 2, 2]


@pytest.fixture
def kernel_calls(monkeypatch):
    calls = []
    monkeypatch.setattr(fcntl, "ioctl", lambda file, *arguments: calls.append(arguments))
    return calls


@run_async
async def test_the_kernel_is_credited_with_direct_bytes_while_they_are_healthy(fifo, kernel_calls):
    async with healthy_supply(fifo.spec, feed_kernel=True) as supply:
        await until(lambda: len(kernel_calls) > 3)
        fifo.produce = bytes
        await until(lambda: not supply.health().direct_available)
        count = len(kernel_calls)
        await asyncio.sleep(5 * feeds.FEED_SECONDS)
    assert len(kernel_calls) == len(set(kernel_calls)) == count
    stream = conditioned(bytes(fifo.sent))
    assert kernel_calls[0] == (0x40085203, bytes(8))
    for request, argument in kernel_calls[1:]:
        assert (request, argument[:8]) == (0x40085203, struct.pack("ii", 256, 32))
        assert argument[8:] in stream


@run_async
async def test_the_kernel_is_left_alone_unless_asked(fifo, kernel_calls):
    async with healthy_supply(fifo.spec):
        await asyncio.sleep(3 * feeds.FEED_SECONDS)
    assert not kernel_calls


@run_async
async def test_a_kernel_feed_that_cannot_work_stops_start_up(fifo):
    for spec, text in (("os", "needs a hardware source"), (fifo.spec, "CAP_SYS_ADMIN")):
        with pytest.raises(SourceError, match=text):
            async with healthy_supply(spec, feed_kernel=True):
                pass


@run_async
async def test_a_failing_feed_is_logged_once_and_tried_again(caplog):
    rounds = []

    async def action():
        rounds.append(None)
        if len(rounds) > 1:
            raise OSError("refused")

    async with feeds.repeating(action):
        await until(lambda: len(rounds) > 4)
    assert caplog.text.count("cannot reseed") == 1
