"""Writing a worker's record of the devices' activity, in batches and off the event loop."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator, Callable

from qeaas.logs import ThrottledLog
from qeaas.service.metrics import Trouble
from qeaas.service.usage import Usage
from qeaas.state.fleet import Fleet
from qeaas.state.model import Activity, StateError
from qeaas.state.store import Receipt

_PAUSE = 3.0


class Recorder:
    def __init__(self, usage: Usage, fleet: Fleet, is_cut_off: Callable[[], bool]) -> None:
        self._is_cut_off = is_cut_off
        self._usage = usage
        self._fleet = fleet
        self._batch: dict[str, Activity] = {}
        self._receipt = Receipt(secrets.token_hex(16), 0)
        self._warnings = ThrottledLog(logging.getLogger(__name__))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The task is not cancelled, since it would not learn whether its last batch went in."""
        stop = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._write_until(stop))
            yield
            stop.set()

    async def _write_until(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _PAUSE)
            await self._write()
        await self._write()  # what came while the last batch was being written

    async def _write(self) -> None:
        """A batch that fails is kept, and goes first once the database answers.

        To try it sooner would only hold up a stop.
        """
        if self._batch and self._is_cut_off():
            return
        try:
            await self._record()
            self._batch = self._usage.take_activity()
            await self._record()
        except StateError as error:
            self._warnings.warning("activity", "Activity is not being recorded. %s", str(error))
        self._usage.metrics.set("troubles", Trouble.ACTIVITY, value=bool(self._batch))

    async def _record(self) -> None:
        if self._batch:
            await asyncio.to_thread(self._fleet.record, self._batch, self._receipt)
            self._batch = {}
            self._receipt = self._receipt._replace(serial=self._receipt.serial + 1)
