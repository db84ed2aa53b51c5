"""The local socket, and the workers that draw from it."""

import asyncio
import contextlib
import os
import socket
import stat
import sys

import pytest

from qeaas.entropy import MAX_DIRECT, SourceError, Unavailable, local, open_worker_supply

from .helpers import conditioned, healthy_supply, run_async, until, until_state

pytestmark = pytest.mark.usefixtures("known_label")

WORKER = """
import asyncio, contextlib, pathlib, sys
from qeaas.entropy import Unavailable, open_worker_supply

async def draw(supply):
    while True:
        with contextlib.suppress(Unavailable):
            return await supply.direct(512)

async def main():
    async with open_worker_supply(pathlib.Path(sys.argv[1])) as supply:
        sys.stdout.buffer.writelines(await asyncio.gather(*(draw(supply) for _ in range(300))))

asyncio.run(main())
"""


async def ask(path, request):
    reader, writer = await asyncio.open_unix_connection(path)
    with contextlib.closing(writer):
        writer.write(request)
        writer.write_eof()
        return await reader.read()


@run_async
async def test_the_wire_format_and_the_sockets_life(fifo, socket_path):
    async with healthy_supply(fifo.spec, local_socket=socket_path):
        assert stat.S_IMODE(socket_path.stat().st_mode) == 0o660
        reply = await ask(socket_path, bytes.fromhex("0101 00000020") * 2)
    assert len(reply) == 2 * 38
    assert reply[:6] == reply[38:44] == bytes.fromhex("0100 00000020")
    assert reply[6:38] in conditioned(bytes(fifo.sent))
    assert not socket_path.exists()


@pytest.mark.parametrize(
    ("sent", "reply"),
    [
        ("0101 00000020", "0101 0000003c"),
        ("0201 00000020 0101 00000020", "0102 00000000"),
        ("0109 00000020", "0102 00000000"),
        ("0101 00000000", "0102 00000000"),
        ("0101 00010001", "0102 00000000"),
        ("0101 00", ""),
    ],
)
@run_async
async def test_refusals_carry_no_bytes(socket_path, sent, reply, caplog):
    async with healthy_supply("os", local_socket=socket_path):
        assert await ask(socket_path, bytes.fromhex(sent)) == bytes.fromhex(reply)
    assert not caplog.records


@run_async
async def test_connections_are_bounded(socket_path, monkeypatch):
    monkeypatch.setattr(local, "MAX_CONNECTIONS", 1)
    async with healthy_supply("os", local_socket=socket_path), open_worker_supply(socket_path):
        reader, writer = await asyncio.open_unix_connection(socket_path)
        assert await reader.read() == bytes.fromhex("0102 00000000")
        writer.close()


@run_async
async def test_only_an_abandoned_socket_is_replaced(socket_path):
    async def assert_refused(path):
        with pytest.raises(SourceError, match="cannot make the local socket"):
            async with healthy_supply("os", local_socket=path):
                pass

    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(socket_path))
    async with healthy_supply("os", local_socket=socket_path):
        await assert_refused(socket_path)
        assert await ask(socket_path, bytes(6))
    socket_path.write_text("precious")
    for path in (socket_path, socket_path / "below", socket_path.with_name("x" * 200)):
        await assert_refused(path)
    assert socket_path.read_text() == "precious"


@run_async
async def test_no_byte_goes_to_two_worker_processes(fifo, socket_path):
    async def worker():
        command = (sys.executable, "-c", WORKER, socket_path)
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        return (await process.communicate())[0]

    def words(data):
        return {data[start : start + 32] for start in range(0, len(data), 32)}

    async with healthy_supply(fifo.spec, local_socket=socket_path):
        drawn = words(b"".join(await asyncio.gather(worker(), worker(), worker())))
    assert len(drawn) == 3 * 300 * 512 // 32
    assert drawn <= words(conditioned(bytes(fifo.sent)))


@run_async
async def test_a_quarantine_holds_for_a_worker_at_once(fifo, socket_path):
    async with (
        healthy_supply(fifo.spec, local_socket=socket_path) as owner,
        open_worker_supply(socket_path) as worker,
    ):
        assert worker.health().sources[0].name == fifo.spec
        assert len(await worker.direct(32)) == 32
        fifo.produce = bytes
        await until_state(owner, "quarantined")
        with pytest.raises(Unavailable) as raised:
            await worker.direct(32)
        assert raised.value.retry_after == 5
        assert "repetition" in (await until_state(worker, "quarantined")).detail
        changes = worker.health().sources[0].changes
        assert changes == owner.health().sources[0].changes
        assert [change.state for change in changes] == ["healthy", "quarantined"]
        assert worker.mixed(32) != worker.mixed(32)


@run_async
async def test_a_cancelled_request_does_not_answer_the_next(fifo, socket_path):
    async with (
        healthy_supply(fifo.spec, local_socket=socket_path),
        open_worker_supply(socket_path) as worker,
    ):
        request = asyncio.create_task(worker.direct(1000))
        await asyncio.sleep(0)
        request.cancel()
        assert len(await worker.direct(8)) == 8


@run_async
async def test_a_worker_outlives_the_reader_and_finds_it_again(fifo, socket_path):
    async with contextlib.AsyncExitStack() as stack:
        async with healthy_supply(fifo.spec, local_socket=socket_path):
            worker = await stack.enter_async_context(open_worker_supply(socket_path))
        with pytest.raises(Unavailable):
            await worker.direct(32)
        await until(lambda: "does not answer" in worker.health().sources[0].detail)
        assert not worker.health().direct_available
        async with healthy_supply(fifo.spec, local_socket=socket_path):
            await until_state(worker, "healthy")
            assert len(await worker.direct(32)) == 32


@run_async
async def test_a_worker_does_not_start_without_the_reader(socket_path):
    with pytest.raises(SourceError, match="does not answer"):
        async with open_worker_supply(socket_path):
            pass


@run_async
async def test_a_workers_small_request_passes_its_large_ones_and_no_byte_is_lost(
    fifo, socket_path, never_idle
):
    async with (
        healthy_supply(fifo.spec, local_socket=socket_path),
        open_worker_supply(socket_path) as worker,
    ):
        fifo.produce = lambda size: b""
        large = [asyncio.create_task(worker.direct(MAX_DIRECT)) for _ in range(30)]
        await asyncio.sleep(0)
        small = [await worker.direct(32) for _ in range(20)]
        assert not large[-1].done()
        fifo.produce = os.urandom
        replies = await asyncio.gather(*large) + small
    stream = conditioned(bytes(fifo.sent))
    starts = [stream.index(reply) for reply in replies]
    assert starts[:30] == sorted(starts[:30])
    seeds = 4 * 32  # two for each of the two supplies' generators
    assert starts[29] + MAX_DIRECT <= sum(map(len, replies)) + seeds


@run_async
async def test_a_tag_comes_back_with_its_reply(socket_path):
    async with healthy_supply("os", local_socket=socket_path):
        reply = await ask(socket_path, bytes.fromhex("0181 00000020 0a0b0c0d"))
    assert reply == bytes.fromhex("0181 0000003c 0a0b0c0d")
