"""The supply of the process that owns the sources."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from qeaas.entropy.interface import Health, SourceError, SourceSettings, Supply, Unavailable
from qeaas.entropy.mixer import Mixer


class OsSupply:
    def __init__(self) -> None:
        self._mixer = Mixer()

    async def direct(self, n: int) -> bytes:
        raise Unavailable(60)

    def mixed(self, n: int) -> bytes:
        return self._mixer.draw(n)

    def health(self) -> Health:
        return Health()


@asynccontextmanager
async def open_supply(settings: SourceSettings) -> AsyncIterator[Supply]:
    for spec in settings.sources:
        if spec not in ("auto", "os"):
            raise SourceError(f"unknown source {spec!r}")
    yield OsSupply()
