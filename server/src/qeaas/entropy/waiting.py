"""Shares a source among requests when they want more than it gives."""

import asyncio
import math
from collections.abc import Callable

Take = Callable[[int, int], bytes | None]
"""Gives so many bytes, if so many more would be left."""


def _reserve(n: int) -> int:
    """What a request must leave for smaller ones, such as a device's refill."""
    return 0 if n <= 64 else 1024 if n <= 1024 else 8192


class WaitingLine:
    """New bytes go to the oldest request that they can satisfy. None is given a part."""

    def __init__(self, take: Take) -> None:
        self._take = take
        self._requests: dict[asyncio.Future[bytes | None], int] = {}

    async def wait(self, n: int, seconds: float) -> bytes | None:
        if not self._requests and (data := self._take(n, _reserve(n))) is not None:
            return data
        loop = asyncio.get_running_loop()
        request: asyncio.Future[bytes | None] = loop.create_future()
        self._requests[request] = n
        timer = loop.call_later(seconds, _dismiss, request)
        try:
            self.serve()
            return await request
        finally:
            timer.cancel()
            del self._requests[request]

    def serve(self) -> None:
        too_large = math.inf
        for request, n in self._requests.items():
            if n < too_large and not request.done():
                if (data := self._take(n, _reserve(n))) is None:
                    too_large = n
                else:
                    request.set_result(data)

    def dismiss_all(self) -> None:
        for request in self._requests:
            _dismiss(request)


def _dismiss(request: asyncio.Future[bytes | None]) -> None:
    if not request.done():
        request.set_result(None)
