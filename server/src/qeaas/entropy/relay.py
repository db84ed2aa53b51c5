"""The supply of a worker process, which draws from the one reader over the local socket."""

import asyncio
import dataclasses
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from qeaas.entropy import local
from qeaas.entropy.feeds import feed, feed_openssl, repeating
from qeaas.entropy.interface import Health, SourceError, SourceHealth, Supply, Unavailable
from qeaas.entropy.mixer import Mixer

_ANSWER_SECONDS = 2.0
_FIRST_ANSWER_SECONDS = 30.0  # all the workers start at once
_NO_ANSWER = "the process that reads the sources does not answer"


class _Lost(Unavailable):
    def __init__(self) -> None:
        super().__init__(1)


class WorkerSupply:
    """Keeps no direct bytes of its own, so a quarantine holds for every worker at once."""

    def __init__(self, socket_path: Path) -> None:
        self._path = socket_path
        self._mixer = Mixer()
        self._health = Health()
        self._turn = asyncio.Lock()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def direct(self, n: int) -> bytes:
        return await self._ask(local.GET_DIRECT, n, _ANSWER_SECONDS)

    def mixed(self, n: int) -> bytes:
        return self._mixer.draw(n)

    def health(self) -> Health:
        return self._health

    async def fetch_health(self, seconds: float) -> None:
        reply = json.loads(await self._ask(local.GET_HEALTH, 0, seconds))
        self._health = Health(tuple(SourceHealth(**source) for source in reply["sources"]))

    async def refresh(self) -> None:
        """Learn the sources' state, and reseed this process's generators."""
        try:
            await self.fetch_health(_ANSWER_SECONDS)
        except _Lost:
            self._health = Health(
                tuple(
                    dataclasses.replace(source, state="quarantined", detail=_NO_ANSWER)
                    for source in self._health.sources
                )
            )
        await feed(self, [self._mixer.reseed, feed_openssl])

    def close(self) -> None:
        if self._streams is not None:
            self._streams[1].close()
            self._streams = None

    async def _ask(self, code: int, number: int, seconds: float) -> bytes:
        try:
            async with asyncio.timeout(seconds), self._turn:
                try:
                    return await self._exchange(code, number)
                except (OSError, EOFError, asyncio.CancelledError):
                    self.close()  # or the reply to this request would answer the next
                    raise
        except (OSError, EOFError) as error:
            raise _Lost from error

    async def _exchange(self, code: int, number: int) -> bytes:
        if self._streams is None:
            self._streams = await local.connect(self._path)
        reader, writer = self._streams
        writer.write(local.HEADER.pack(local.VERSION, code, number))
        _, result, number = local.HEADER.unpack(await reader.readexactly(local.HEADER.size))
        if result == local.UNAVAILABLE:
            raise Unavailable(number)
        if result != local.OK:
            raise ConnectionRefusedError
        return await reader.readexactly(number)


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
