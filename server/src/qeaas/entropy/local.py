"""The local socket: the direct path for workers and for other programs on this host.

Protocol 1, on a Unix stream socket. Requests and replies both begin with a header of a version
byte, a code byte and a 32-bit big-endian number. A connection may carry many requests in turn.

A request whose code has the bit `TAGGED` is followed by a 32-bit tag, and so is its reply's
header. Such requests are answered in any order, so that a large one holds up no other.
"""

import asyncio
import json
import socket
import struct
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from qeaas.entropy.interface import MAX_DIRECT, SourceError, Supply, Unavailable

HEADER = struct.Struct("!BBI")
TAG = struct.Struct("!I")
VERSION = 1

GET_DIRECT = 1  # the number is how many bytes
GET_HEALTH = 2  # answered with JSON
TAGGED = 0x80

OK = 0  # the number is the length of what follows
UNAVAILABLE = 1  # the number is the seconds to wait
REFUSED = 2  # a bad request, or too many connections; the connection ends

MAX_CONNECTIONS = 256
MAX_TAGGED = 4096  # unanswered on one connection, which is then not read

_NOT_ON_WINDOWS = "--local-socket works only on Linux and macOS"


async def connect(path: Path) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    return await asyncio.open_unix_connection(path)


@asynccontextmanager
async def serve_locally(supply: Supply, path: Path) -> AsyncIterator[None]:
    """Answer on `path`, for this user and the socket's group."""
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    clients: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= MAX_CONNECTIONS:
            writer.write(HEADER.pack(VERSION, REFUSED, 0))
            writer.close()
            return
        task = asyncio.create_task(_converse(supply, reader, writer))
        clients[task] = writer
        task.add_done_callback(clients.pop)

    server = await asyncio.start_unix_server(accept, sock=_bind(path))
    try:
        yield
    finally:
        server.close()
        path.unlink(missing_ok=True)
        for task, writer in clients.items():
            writer.transport.abort()
            task.cancel()
        await asyncio.gather(*clients, return_exceptions=True)


def _unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    return socket.socket(socket.AF_UNIX)


def _bind(path: Path) -> socket.socket:
    listener = _unix_socket()
    try:
        if path.is_socket() and _is_abandoned(path):
            path.unlink()
        listener.bind(str(path))
        path.chmod(0o660)  # nobody can connect before listen()
    except OSError as error:
        listener.close()
        raise SourceError(
            f"cannot make the local socket {path}: {error.strerror or error}; give --local-socket "
            "a short, unused path in a folder that this user can write"
        ) from error
    return listener


def _is_abandoned(path: Path) -> bool:
    with _unix_socket() as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return True
    return False


async def _converse(
    supply: Supply, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    room = asyncio.Semaphore(MAX_TAGGED)

    async def reply(version: int, code: int, n: int, tag: bytes) -> None:
        result, number, payload = await _answer(supply, version, code & ~TAGGED, n)
        if not writer.is_closing():
            writer.write(HEADER.pack(VERSION, result | code & TAGGED, number) + tag + payload)
        if result == REFUSED:
            writer.close()
        room.release()

    async with asyncio.TaskGroup() as tagged:
        with suppress(asyncio.IncompleteReadError, OSError):
            while not writer.is_closing():
                version, code, n = HEADER.unpack(await reader.readexactly(HEADER.size))
                await room.acquire()
                if code & TAGGED:
                    tag = await reader.readexactly(TAG.size)
                    tagged.create_task(reply(version, code, n, tag))
                else:
                    await reply(version, code, n, b"")
                await writer.drain()
                await asyncio.sleep(0)  # a client that queues requests must not hold the loop
    writer.close()


async def _answer(supply: Supply, version: int, code: int, n: int) -> tuple[int, int, bytes]:
    if (version, code) == (VERSION, GET_HEALTH):
        payload = json.dumps({"sources": list(map(vars, supply.health().sources))}).encode()
    elif (version, code) == (VERSION, GET_DIRECT) and 1 <= n <= MAX_DIRECT:
        try:
            payload = await supply.direct(n)
        except Unavailable as error:
            return UNAVAILABLE, error.retry_after, b""
    else:
        return REFUSED, 0, b""
    return OK, len(payload), payload
