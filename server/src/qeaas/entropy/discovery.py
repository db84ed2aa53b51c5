"""`auto`: every Quantis that is attached now, or later."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from qeaas.entropy.interface import SourceError, SourceSettings
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.specs import find_quantis

SCAN_SECONDS = 2.0

log = logging.getLogger(__name__)


class Discovery:
    """`add` opens a source unless it has it already. One that will not open is tried again."""

    def __init__(self, settings: SourceSettings, add: Callable[[Source], Awaitable[None]]) -> None:
        self._settings = settings
        self._add = add
        self._warned: set[str] = set()

    async def scan(self) -> bool:
        """Whether any unit is attached. A problem is logged once for as long as it lasts."""
        problems: list[str] = []
        sources = await self._find(problems.append)
        for source in sources:
            try:
                await self._add(source)
            except SourceError as error:
                problems.append(f"not using {error}")
        self._warn(problems)
        return bool(sources)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(SCAN_SECONDS)
            try:
                await self.scan()
            except (SourceError, OSError) as error:
                self._warn([str(error)])

    async def _find(self, warn: Callable[[str], None]) -> list[Source]:
        """On a daemon thread, since a driver that hangs must hold up neither loop nor exit."""
        found: Future[list[Source]] = Future()
        found.set_running_or_notify_cancel()

        def find() -> None:
            try:
                found.set_result(find_quantis(self._settings, warn))
            except Exception as error:
                found.set_exception(error)

        threading.Thread(target=find, name="auto", daemon=True).start()
        return await asyncio.wrap_future(found)

    def _warn(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self._warned:
                log.warning("auto: %s", problem)
        self._warned = set(problems)
