"""Passes hardware bytes on to the generators that want reseeding."""

import asyncio
import logging
import struct
import sys
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from qeaas.entropy.interface import SourceError, Supply, Unavailable

Sink = Callable[[bytes], None]

SEED_SIZE = 32
FEED_SECONDS = 1.0

_KERNEL_POOL = Path("/dev/random")
_RNDADDENTROPY = 0x40085203

log = logging.getLogger(__name__)


def feed_openssl(seed: bytes) -> None:
    """Reseed the primary generator of the OpenSSL in `cryptography`, which makes handshakes.

    Each thread's public and private generators reseed from it before their next output.
    """
    # The module is deprecated in favour of os.urandom, which cannot reseed anything.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from OpenSSL import rand

    rand.add(seed, len(seed))


@contextmanager
def kernel_sink() -> Iterator[Sink]:
    """A sink that adds its bytes to Linux's pool and credits them, as rngd does."""
    if sys.platform != "linux":
        raise SourceError("--feed-kernel works only on Linux")
    import fcntl

    def credit(seed: bytes) -> None:
        fcntl.ioctl(pool, _RNDADDENTROPY, struct.pack("ii", 8 * len(seed), len(seed)) + seed)

    try:
        pool = _KERNEL_POOL.open("rb", buffering=0)
    except OSError as error:
        raise SourceError(f"--feed-kernel cannot open {_KERNEL_POOL}: {error.strerror}") from error
    with pool:
        try:
            credit(b"")  # adds nothing, but needs the same right
        except OSError as error:
            raise SourceError(
                f"--feed-kernel cannot credit the kernel's pool: {error.strerror}; "
                "it needs the capability CAP_SYS_ADMIN"
            ) from error
        yield credit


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
