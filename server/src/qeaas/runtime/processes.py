"""Worker processes. Each draws from the one reader of the hardware, over the local socket."""

import asyncio
import contextlib
import logging
import multiprocessing
import signal
import socket
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from qeaas import logs
from qeaas.entropy import open_worker_supply
from qeaas.errors import QeaasError
from qeaas.runtime.signals import HARMLESS, stop_event
from qeaas.runtime.worker import Shared, Worker
from qeaas.service.metrics import Trouble
from qeaas.settings import Settings

assert sys.platform == "linux"

log = logging.getLogger(__name__)

# Not fork: a child must inherit no generator's state and no buffered entropy.
_PROCESSES = multiprocessing.get_context("spawn")
_RESTART_PAUSE = 1.0
_STOP_PATIENCE = 5.0
_START_PATIENCE = 120.0  # all of them start at once, perhaps on few cores
# In the parent's own seconds, so that a machine that was suspended blames no worker.
_STALLED_AFTER, _HUNG_AFTER = 4, 10


@dataclass(frozen=True)
class Assignment:
    """All that one worker is given. The parent keeps the sockets, so a restart moves no peer."""

    settings: Settings
    shared: Shared
    row: int
    udp: socket.socket
    tcp: socket.socket
    entropy_socket: Path


@contextlib.asynccontextmanager
async def running(assignments: list[Assignment]) -> AsyncIterator[None]:
    """Enter once every worker serves; replace any that dies or hangs; stop them all on leaving."""
    children = [_Child(assignment) for assignment in assignments]
    keepers: list[asyncio.Task[None]] = []
    try:
        for child in children:
            child.start()
        for child in children:
            await child.ready()
        keepers = [asyncio.create_task(child.keep_alive()) for child in children]
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.gather(*keepers, return_exceptions=True)
        await asyncio.gather(*(child.stop() for child in children))


class _Child:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._process: BaseProcess | None = None
        self._metrics = assignment.shared.parents_metrics()
        self._down = False

    def start(self) -> None:
        self._pipe, theirs = _PROCESSES.Pipe()
        process = _PROCESSES.Process(target=_main, args=(self._assignment, theirs))
        # Children inherit the mask, and so cannot be interrupted even while they are importing.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, HARMLESS)
        try:
            resource_tracker.ensure_running()  # its first start unblocks SIGINT
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            with theirs:
                process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._process = process

    async def ready(self) -> None:
        if not await _readable(self._pipe.fileno(), _START_PATIENCE):
            raise QeaasError("A worker hung while starting.")
        try:
            problem = self._pipe.recv_bytes().decode()
        except (EOFError, OSError):
            problem = "A worker ended while starting."
        if problem:
            raise QeaasError(problem)

    async def keep_alive(self) -> None:
        while self._process:
            hung = await self._watch(self._process)
            self._set_down(True)
            self._metrics.add("worker_restarts_total")
            if hung:
                log.warning("A worker has hung for %d s; starting another", _HUNG_AFTER)
                self._process.kill()
            else:
                await asyncio.sleep(_RESTART_PAUSE)
                status = self._process.exitcode
                log.warning("A worker ended with status %s; starting another", status)
            await self.stop()
            self.start()
            try:
                await self.ready()
            except QeaasError as error:
                log.warning("%s", error)

    async def stop(self) -> None:
        """A worker stops when its pipe closes, so also when the parent is killed."""
        if self._process:
            self._pipe.close()
            if not await _readable(self._process.sentinel, _STOP_PATIENCE):
                self._process.kill()
            # A process that is stuck in the kernel outlives SIGKILL, and must not hold up this one.
            if await _readable(self._process.sentinel, _STOP_PATIENCE):
                self._process.join()

    async def _watch(self, process: BaseProcess) -> bool:
        """Wait until it ends or hangs, and say whether it has hung."""
        beats, row = self._assignment.shared.beats, self._assignment.row
        last, still = beats[row], 0
        while still < _HUNG_AFTER:
            if await _readable(process.sentinel, 1.0):
                return False
            last, still = beats[row], still + 1 if beats[row] == last else 0
            if not still or still >= _STALLED_AFTER:
                self._set_down(still > 0)
        return True

    def _set_down(self, down: bool) -> None:
        self._metrics.add("troubles", Trouble.WORKER, amount=down - self._down)
        self._down = down


async def _readable(descriptor: int, seconds: float) -> bool:
    loop = asyncio.get_running_loop()
    event = asyncio.Event()
    loop.add_reader(descriptor, event.set)
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
    finally:
        loop.remove_reader(descriptor)
    return event.is_set()


def _main(assignment: Assignment, pipe: Connection) -> None:
    logs.configure(assignment.settings.log_level)
    with contextlib.suppress(BrokenPipeError):
        try:
            asyncio.run(_serve(assignment, pipe))
        except QeaasError as error:
            pipe.send_bytes(str(error).encode())


async def _serve(assignment: Assignment, pipe: Connection) -> None:
    stop = stop_event()
    logs.throttle_loop_errors()
    worker = Worker(assignment.settings, assignment.shared, assignment.row)
    async with (
        open_worker_supply(assignment.entropy_socket) as supply,
        worker.serving(supply, assignment.udp, assignment.tcp),
    ):
        with contextlib.suppress(BrokenPipeError):
            pipe.send_bytes(b"")
        asyncio.get_running_loop().add_reader(pipe.fileno(), stop.set)
        await stop.wait()
        asyncio.get_running_loop().remove_reader(pipe.fileno())
