"""The supply of the process that owns the sources."""

import asyncio
import functools
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress

from qeaas.entropy.claims import validate_claim
from qeaas.entropy.discovery import Discovery
from qeaas.entropy.feeds import feed, feed_openssl, in_background, repeating
from qeaas.entropy.interface import (
    MAX_DIRECT,
    Health,
    SourceError,
    SourceHealth,
    SourceSettings,
    Supply,
    Unavailable,
)
from qeaas.entropy.local import serve_locally
from qeaas.entropy.mixer import Mixer
from qeaas.entropy.reader import Reader
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.specs import claim_for, sources_for
from qeaas.entropy.waiting import WaitingLine
from qeaas.kernel import KernelError, kernel_sink

OPEN_SECONDS = 15.0
START_SECONDS = 1.0  # a slower source finishes its start-up tests while the server runs
WAIT_SECONDS = 1.0

# What a refused client is told to wait, in seconds
_RETRY_DRAINED = 1
_RETRY_QUARANTINED = 5
_RETRY_NO_HARDWARE = 60

_MISSING = (
    "this server has had a hardware source, and now finds none; "
    "attach it, or start with --source os to do without"
)

log = logging.getLogger(__name__)


class SourceSupply:
    """Serves direct bytes from the first source that has them."""

    def __init__(self, settings: SourceSettings, on_found: Callable[[], None]) -> None:
        self.mixer = Mixer()
        self._settings = settings
        self._on_found = on_found
        self._ranks: dict[str, int] = {}
        self._readers: list[Reader] = []
        self._line = WaitingLine(self._take)
        self._changed = asyncio.Event()
        self._without_readers = Health()

    async def direct(self, n: int) -> bytes:
        if not 1 <= n <= MAX_DIRECT:
            raise ValueError(f"n must be from 1 to {MAX_DIRECT}")
        if self.health().direct_available and (data := await self._line.wait(n, WAIT_SECONDS)):
            return data
        health = self.health()
        if health.direct_available:
            raise Unavailable(_RETRY_DRAINED)
        raise Unavailable(_RETRY_QUARANTINED if health.has_hardware else _RETRY_NO_HARDWARE)

    def mixed(self, n: int) -> bytes:
        return self.mixer.draw(n)

    def health(self) -> Health:
        if not self._readers:
            return self._without_readers
        return Health(tuple(reader.health() for reader in self._readers))

    async def add(self, rank: int, source: Source) -> None:
        """Open a source and start reading it, unless it is here already. Low ranks serve first."""
        if source.name in self._ranks:
            return
        claim = claim_for(source, self._settings)
        loop = asyncio.get_running_loop()

        def wake() -> None:
            loop.call_soon_threadsafe(self._notice_change)

        reader = Reader(source, claim, wake)
        reader.start()
        with ExitStack() as on_failure:
            on_failure.callback(reader.stop)
            try:
                async with asyncio.timeout(OPEN_SECONDS):
                    description = await asyncio.wrap_future(reader.opened)
            except (SourceError, TimeoutError) as error:
                reason = str(error) or "it does not answer; check the device and its driver"
                raise SourceError(f"{source.name}: {reason}") from error
            on_failure.pop_all()
        self._readers.insert(sum(other <= rank for other in self._ranks.values()), reader)
        self._ranks[source.name] = rank
        log.info("found %s: %s; claiming %g bits a byte", source.name, description, claim)
        self._on_found()

    def expect_hardware(self) -> None:
        """Until a source is found, stand as a server whose source has failed."""
        if not self._readers:
            log.warning("auto: %s", _MISSING)
            missing = SourceHealth("auto", "missing", _MISSING, 0.0, None, time.time())
            self._without_readers = Health((missing,))

    async def wait_for_start_up_tests(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                while any(source.state == "starting" for source in self.health().sources):
                    self._changed.clear()
                    await self._changed.wait()

    def close(self) -> None:
        for reader in self._readers:
            reader.stop()

    def _take(self, n: int, leave: int) -> bytes | None:
        for reader in self._readers:
            if (data := reader.take(n, leave)) is not None:
                return data
        return None

    def _notice_change(self) -> None:
        self._changed.set()
        if self.health().direct_available:
            self._line.serve()
        else:
            self._line.dismiss_all()


@asynccontextmanager
async def open_supply(
    settings: SourceSettings, on_found: Callable[[], None] = lambda: None
) -> AsyncIterator[Supply]:
    """Open the sources and keep the generators fed. Raises `SourceError` with cause and cure.

    `on_found` is called for each source that is opened, now or when it is plugged in later.
    """
    if settings.min_entropy is not None:
        validate_claim(settings.min_entropy)
    async with AsyncExitStack() as stack:
        supply = stack.enter_context(closing(SourceSupply(settings, on_found)))
        if discovery := await _add_sources(supply, settings):
            if settings.had_hardware:
                supply.expect_hardware()
            await stack.enter_async_context(in_background(discovery.watch))
        sinks = [supply.mixer.reseed, feed_openssl]
        if settings.feed_kernel:
            if not supply.health().has_hardware:
                raise SourceError("--feed-kernel needs a hardware source; name one with --source")
            try:
                sinks.append(stack.enter_context(kernel_sink("--feed-kernel", credit=True)))
            except KernelError as error:
                raise SourceError(str(error)) from error
        await supply.wait_for_start_up_tests()
        if settings.local_socket is not None:
            await stack.enter_async_context(serve_locally(supply, settings.local_socket))
        await stack.enter_async_context(repeating(lambda: feed(supply, sinks)))
        yield supply


async def _add_sources(supply: SourceSupply, settings: SourceSettings) -> Discovery | None:
    discovery = None
    for rank, spec in enumerate(settings.sources):
        if spec != "auto":
            for source in sources_for(spec, settings):
                await supply.add(rank, source)
        elif discovery is None:
            discovery = Discovery(settings, functools.partial(supply.add, rank))
            if not await discovery.scan():
                log.info("auto: found no Quantis")
    return discovery
