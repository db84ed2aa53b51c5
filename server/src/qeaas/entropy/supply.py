"""The supply of the process that owns the sources."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

from qeaas.entropy.feeds import feed, feed_openssl, kernel_sink, repeating
from qeaas.entropy.health import validate_claim
from qeaas.entropy.interface import (
    MAX_DIRECT,
    Health,
    SourceError,
    SourceSettings,
    Supply,
    Unavailable,
)
from qeaas.entropy.local import serve_locally
from qeaas.entropy.mixer import Mixer
from qeaas.entropy.reader import Reader
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.specs import claim_for, sources_for

OPEN_SECONDS = 15.0
START_SECONDS = 1.0  # a slower source finishes its start-up tests while the server runs
WAIT_SECONDS = 1.0

# What a refused client is told to wait, in seconds
_RETRY_DRAINED = 1
_RETRY_QUARANTINED = 5
_RETRY_NO_HARDWARE = 60

log = logging.getLogger(__name__)


class SourceSupply:
    """Serves direct bytes from the first source that has them."""

    def __init__(self) -> None:
        self.mixer = Mixer()
        self._readers: dict[str, Reader] = {}
        self._changed = asyncio.Event()

    async def direct(self, n: int) -> bytes:
        if not 1 <= n <= MAX_DIRECT:
            raise ValueError(f"n must be from 1 to {MAX_DIRECT}")
        data = self._take(n)

        def settled() -> bool:
            nonlocal data
            data = self._take(n)
            return data is not None or not self.health().direct_available

        if data is None:
            await self._wait_until(settled, WAIT_SECONDS)
        if data is not None:
            return data
        if self.health().direct_available:
            raise Unavailable(_RETRY_DRAINED)
        raise Unavailable(_RETRY_QUARANTINED if self._readers else _RETRY_NO_HARDWARE)

    def mixed(self, n: int) -> bytes:
        return self.mixer.draw(n)

    def health(self) -> Health:
        return Health(tuple(reader.health() for reader in self._readers.values()))

    async def add(self, source: Source, claim: float) -> None:
        """Open a source and start reading it, unless it is here already."""
        if source.name in self._readers:
            return
        loop = asyncio.get_running_loop()

        def wake() -> None:
            loop.call_soon_threadsafe(self._changed.set)

        reader = self._readers[source.name] = Reader(source, claim, wake)
        reader.start()
        try:
            description = await asyncio.wait_for(asyncio.wrap_future(reader.opened), OPEN_SECONDS)
        except (SourceError, TimeoutError) as error:
            self._readers.pop(source.name).stop()
            reason = str(error) or "it does not answer; check the device and its driver"
            raise SourceError(f"{source.name}: {reason}") from error
        log.info("found %s: %s; claiming %g bits a byte", source.name, description, claim)

    async def wait_for_start_up_tests(self) -> None:
        await self._wait_until(
            lambda: all(source.state != "starting" for source in self.health().sources),
            START_SECONDS,
        )

    def close(self) -> None:
        for reader in self._readers.values():
            reader.stop()

    def _take(self, n: int) -> bytes | None:
        for reader in self._readers.values():
            if (data := reader.take(n)) is not None:
                return data
        return None

    async def _wait_until(self, done: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not done():
                    self._changed.clear()
                    await self._changed.wait()


@asynccontextmanager
async def open_supply(settings: SourceSettings) -> AsyncIterator[Supply]:
    """Open the sources and keep the generators fed. Raises `SourceError` with cause and cure."""
    if settings.min_entropy is not None:
        validate_claim(settings.min_entropy)
    async with AsyncExitStack() as stack:
        supply = stack.enter_context(closing(SourceSupply()))
        for spec in settings.sources:
            await _add_spec(supply, spec, settings)
        sinks = [supply.mixer.reseed, feed_openssl]
        if settings.feed_kernel:
            if not supply.health().has_hardware:
                raise SourceError("--feed-kernel needs a hardware source; name one with --source")
            sinks.append(stack.enter_context(kernel_sink()))
        await supply.wait_for_start_up_tests()
        if settings.local_socket is not None:
            await stack.enter_async_context(serve_locally(supply, settings.local_socket))
        await stack.enter_async_context(repeating(lambda: feed(supply, sinks)))
        yield supply


async def _add_spec(supply: SourceSupply, spec: str, settings: SourceSettings) -> None:
    sources = sources_for(spec, settings)
    if spec == "auto" and not sources:
        log.info("auto: found no Quantis")
    for source in sources:
        try:
            await supply.add(source, claim_for(source, settings))
        except SourceError as error:
            if spec != "auto":
                raise
            log.warning("auto: not using %s", error)
