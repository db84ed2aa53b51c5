"""Passes hardware bytes on to the generators that want reseeding."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress

from qeaas.entropy.interface import Supply, Unavailable
from qeaas.kernel import SEED_SIZE

Sink = Callable[[bytes], None]

FEED_SECONDS = 1.0

log = logging.getLogger(__name__)


def feed_openssl(seed: bytes) -> None:
    """Reseed the primary generator of the OpenSSL in `cryptography`, which makes handshakes.

    Each thread's public and private generators reseed from it before their next output.
    """
    # The module is deprecated in favour of os.urandom, which cannot reseed anything.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from OpenSSL import rand

    rand.add(seed, len(seed))


async def feed(supply: Supply, sinks: Sequence[Sink]) -> None:
    """Give each sink direct bytes of its own, if there are any now."""
    if supply.health().direct_available:
        with suppress(Unavailable):
            for sink in sinks:
                sink(await supply.direct(SEED_SIZE))


@asynccontextmanager
async def repeating(action: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Run `action` now, and then every `FEED_SECONDS` in the background."""

    async def repeat() -> None:
        failing = False
        while True:
            await asyncio.sleep(FEED_SECONDS)
            try:
                await action()
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("cannot reseed from the hardware: %r", error)
                failing = True

    await action()
    async with in_background(repeat):
        yield


@asynccontextmanager
async def in_background(job: Callable[[], Coroutine[None, None, None]]) -> AsyncIterator[None]:
    task = asyncio.create_task(job())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
