"""Direct bytes for a handshake's first flight, which goes out before the device's Finished."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable

from qeaas.entropy import Supply, Unavailable
from qeaas.service.attempts import Attempt
from qeaas.service.callers import Caller
from qeaas.service.usage import Usage

_UNCONFIRMED = 2  # so one lost Finished does not slow the next refill
_PATIENCE = 0.1  # seconds: half of what a device waits before it repeats its hello


class EarlyBytes:
    """Anyone can replay a hello, so nothing is charged for them before Finished.

    In return a device gets them only twice between one finished handshake and the next. That is
    all that replays can take from the source. A device that gets none asks in the usual way.
    """

    def __init__(self, supply: Supply, usage: Usage) -> None:
        self._supply = supply
        self._usage = usage
        self._unconfirmed: Counter[str | None] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    def draw(self, attempt: Attempt, count: int, deliver: Callable[[bytes | None], None]) -> None:
        """Call `deliver` once, now or soon."""
        caller = attempt.caller
        if (
            caller is None
            or self._unconfirmed[caller.account] >= _UNCONFIRMED
            or self._usage.request_wait(caller)
            or not self._supply.health().direct_available
        ):
            deliver(None)
            return
        self._unconfirmed[caller.account] += 1
        task = asyncio.create_task(self._draw(count, deliver))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def confirm(self, caller: Caller) -> None:
        """To be called when a handshake has finished."""
        self._unconfirmed.pop(caller.account, None)

    async def _draw(self, count: int, deliver: Callable[[bytes | None], None]) -> None:
        data = None
        with contextlib.suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                data = await self._supply.direct(count)
        deliver(data)
