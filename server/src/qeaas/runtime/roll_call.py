"""Reporting this machine to the others that share its registry, and reading their reports."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import AsyncIterator

from qeaas.admin.overview import Overview
from qeaas.logs import ThrottledLog
from qeaas.network import authority, is_wildcard
from qeaas.state.fleet import Fleet
from qeaas.state.machines import REPORT_SECONDS, Machines
from qeaas.state.model import Event, StateError
from qeaas.state.store import Store


def machine_name(bind: str, port: int) -> str:
    """The same after a restart, and another for a second server on the same host."""
    host = socket.gethostname()
    return f"{host}:{port}" if is_wildcard(bind) else f"{host}/{authority(bind, port)}"


class RollCall:
    def __init__(self, overview: Overview, store: Store, name: str) -> None:
        self._overview = overview
        self._machines = Machines(store)
        self._fleet = Fleet(store)
        self._name = name
        self._unwritten = [Event(time.time(), "machine started", name)]
        self._warnings = ThrottledLog(logging.getLogger(__name__))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The task is not cancelled, since its last report could then overtake the farewell."""
        stop = asyncio.Event()
        await self._report()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._report_until(stop))
            yield
            stop.set()
        self._unwritten.append(Event(time.time(), "machine stopped", self._name))
        await self._report(status="stopped")

    async def _report_until(self, stop: asyncio.Event) -> None:
        with contextlib.suppress(StateError):
            await asyncio.to_thread(self._machines.forget_old)
        while not stop.is_set():
            try:
                await asyncio.wait_for(stop.wait(), REPORT_SECONDS)
            except TimeoutError:
                await self._report()

    async def _report(self, **changes: str) -> None:
        if self._overview.is_cut_off():
            return
        try:
            await asyncio.to_thread(self._write, self._overview.summary() | changes)
        except StateError as error:
            self._warnings.warning("report", "This machine is not being listed. %s", str(error))

    def _write(self, facts: dict[str, object]) -> None:
        self._machines.report(self._name, facts)
        while self._unwritten:
            self._fleet.note(self._unwritten[0])
            del self._unwritten[0]
