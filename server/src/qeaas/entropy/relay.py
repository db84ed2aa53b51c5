"""The supply of a worker process, which draws from the one reader over the local socket."""

import asyncio
import dataclasses
import itertools
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from qeaas.entropy import local
from qeaas.entropy.feeds import feed, feed_openssl, repeating
from qeaas.entropy.interface import (
    MAX_DIRECT,
    Health,
    SourceError,
    SourceHealth,
    Supply,
    Unavailable,
)
from qeaas.entropy.mixer import Mixer

_ANSWER_SECONDS = 2.0
_FIRST_ANSWER_SECONDS = 30.0  # all the workers start at once
_NO_ANSWER = "the process that reads the sources does not answer"

_Reply = tuple[int, int, bytes]  # the code, the number and what follows


class _Lost(Unavailable):
    def __init__(self) -> None:
        super().__init__(1)


class _Link:
    """One connection, which carries all of a worker's requests at once."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._tags = itertools.count()
        self._replies: dict[bytes, asyncio.Future[_Reply]] = {}
        self._listener = asyncio.create_task(self._listen(reader))

    @property
    def is_open(self) -> bool:
        return not self._writer.is_closing()

    async def ask(self, code: int, number: int) -> _Reply:
        tag = local.TAG.pack(next(self._tags) % 2**32)
        reply = self._replies[tag] = asyncio.Future[_Reply]()
        try:
            self._writer.write(local.HEADER.pack(local.VERSION, code | local.TAGGED, number) + tag)
            await self._writer.drain()
            return await reply
        finally:
            del self._replies[tag]

    def close(self) -> None:
        self._listener.cancel()
        self._writer.close()
        for reply in self._replies.values():
            if not reply.done():
                reply.set_result((local.REFUSED, 0, b""))

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError, EOFError):
            while True:
                _, code, number = local.HEADER.unpack(await reader.readexactly(local.HEADER.size))
                tag = await reader.readexactly(local.TAG.size)
                code &= ~local.TAGGED
                payload = await reader.readexactly(number) if code == local.OK else b""
                if (reply := self._replies.get(tag)) and not reply.done():
                    reply.set_result((code, number, payload))
        self.close()


class WorkerSupply:
    """Keeps no direct bytes of its own, so a quarantine holds for every worker at once."""

    def __init__(self, socket_path: Path) -> None:
        self._path = socket_path
        self._mixer = Mixer()
        self._health = Health()
        self._connecting = asyncio.Lock()
        self._link: _Link | None = None

    async def direct(self, n: int) -> bytes:
        if not 1 <= n <= MAX_DIRECT:
            raise ValueError(f"n must be from 1 to {MAX_DIRECT}")
        return await self._ask(local.GET_DIRECT, n, _ANSWER_SECONDS)

    def mixed(self, n: int) -> bytes:
        return self._mixer.draw(n)

    def health(self) -> Health:
        return self._health

    async def fetch_health(self, seconds: float) -> None:
        reply = json.loads(await self._ask(local.GET_HEALTH, 0, seconds))
        self._health = Health(tuple(map(SourceHealth.from_json, reply["sources"])))

    async def refresh(self) -> None:
        """Learn the sources' state, and reseed this process's generators."""
        try:
            await self.fetch_health(_ANSWER_SECONDS)
        except _Lost:
            self._health = Health(
                tuple(
                    dataclasses.replace(
                        source, state="quarantined", detail=_NO_ANSWER, in_use=False
                    )
                    for source in self._health.sources
                )
            )
        await feed(self, [self._mixer.reseed, feed_openssl])

    def close(self) -> None:
        if self._link is not None:
            self._link.close()

    async def _ask(self, code: int, number: int, seconds: float) -> bytes:
        try:
            async with asyncio.timeout(seconds):
                async with self._connecting:
                    if self._link is None or not self._link.is_open:
                        self._link = _Link(*await local.connect(self._path))
                result, number, payload = await self._link.ask(code, number)
        except OSError as error:
            raise _Lost from error
        if result == local.UNAVAILABLE:
            raise Unavailable(number)
        if result != local.OK:
            raise _Lost
        return payload


@asynccontextmanager
async def open_worker_supply(socket_path: Path) -> AsyncIterator[Supply]:
    """Draw from the process that gave `socket_path` to `open_supply` as its local socket."""
    with closing(WorkerSupply(socket_path)) as supply:
        try:
            await supply.fetch_health(_FIRST_ANSWER_SECONDS)
        except _Lost as error:
            raise SourceError(f"{_NO_ANSWER} on {socket_path}") from error
        async with repeating(supply.refresh):
            yield supply
