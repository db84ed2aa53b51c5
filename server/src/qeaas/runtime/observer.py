"""The main process's watch: it samples for the plots, and puts quarantines in the history."""

import asyncio
import contextlib
import itertools
import logging
from collections import deque
from collections.abc import AsyncIterator

from qeaas.admin.overview import Overview
from qeaas.admin.timeline import SAMPLE_SECONDS
from qeaas.entropy.interface import Change
from qeaas.logs import ThrottledLog
from qeaas.runtime import watchdog
from qeaas.state.model import Event, StateError

_COUNT_SECONDS = 30  # for /metrics over HTTPS, which a worker answers
_MOST_UNWRITTEN = 1000


class Observer:
    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._latest: dict[str, Change] = {}
        self._out_of_use: set[str] = set()
        self._unwritten: deque[Event] = deque(maxlen=_MOST_UNWRITTEN)
        self._warnings = ThrottledLog(logging.getLogger(__name__))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._sample()), group.create_task(self._keep_books())]
            yield
            for task in tasks:
                task.cancel()
        await self._write_changes()

    async def _sample(self) -> None:
        """This waits for no disk, so a locked registry neither skews the plots nor looks hung."""
        while True:
            watchdog.show_life()
            self._overview.timeline.add(self._overview.snapshot())
            await asyncio.sleep(SAMPLE_SECONDS)

    async def _keep_books(self) -> None:
        for second in itertools.count():
            await self._write_changes()
            if second % _COUNT_SECONDS == 0:
                await self._overview.count_devices()
            await asyncio.sleep(1)

    async def _write_changes(self) -> None:
        """The history takes an event once, however often it is given."""
        for source in self._overview.supply.health().sources:
            # A source that is missing has had no change of state.
            changes = source.changes or (Change(source.checked_at, source.state, source.detail),)
            latest = self._latest.get(source.name)
            for change in changes[changes.index(latest) + 1 if latest in changes else 0 :]:
                self._notice(source.name, change)
        try:
            while self._unwritten and not self._overview.is_cut_off():
                await asyncio.to_thread(self._overview.fleet.note, self._unwritten[0])
                self._unwritten.popleft()
        except StateError as error:
            self._warnings.warning("history", "The history is not being written. %s", str(error))

    def _notice(self, name: str, change: Change) -> None:
        self._latest[name] = change
        where = f"on {machine}" if (machine := self._overview.machine) else ""
        if change.state in ("quarantined", "missing"):
            self._out_of_use.add(name)
            detail = ": ".join(filter(None, (where, change.detail)))
            self._unwritten.append(Event(change.at, change.state, name, detail))
        elif change.state != "starting" and name in self._out_of_use:
            self._out_of_use.remove(name)
            self._unwritten.append(Event(change.at, "recovered", name, where))
