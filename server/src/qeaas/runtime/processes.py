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
from qeaas.runtime.signals import stop_event
from qeaas.runtime.worker import Shared, Worker
from qeaas.settings import Settings

assert sys.platform == "linux"

log = logging.getLogger(__name__)

# Not fork: a child must inherit no generator's state and no buffered entropy.
_PROCESSES = multiprocessing.get_context("spawn")
_RESTART_PAUSE = 1.0
_STOP_PATIENCE = 5.0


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
    """Enter once every worker serves; replace any that dies; stop them all on leaving."""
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

    def start(self) -> None:
        self._pipe, theirs = _PROCESSES.Pipe()
        process = _PROCESSES.Process(target=_main, args=(self._assignment, theirs))
        resource_tracker.ensure_running()  # its first start would undo the mask
        # The child inherits the mask, and so cannot be interrupted while it is still importing.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with theirs:
                process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._process = process

    async def ready(self) -> None:
        await _readable(self._pipe.fileno())
        try:
            problem = self._pipe.recv_bytes().decode()
        except (EOFError, OSError):
            problem = "A worker ended while starting."
        if problem:
            raise QeaasError(problem)

    async def keep_alive(self) -> None:
        while self._process:
            await _readable(self._process.sentinel)
            await asyncio.sleep(_RESTART_PAUSE)
            log.warning("A worker ended with status %s; starting another", self._process.exitcode)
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
            try:
                await asyncio.wait_for(_readable(self._process.sentinel), _STOP_PATIENCE)
            except TimeoutError:
                self._process.kill()
            self._process.join()


async def _readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    event = asyncio.Event()
    loop.add_reader(descriptor, event.set)
    try:
        await event.wait()
    finally:
        loop.remove_reader(descriptor)


def _main(assignment: Assignment, pipe: Connection) -> None:
    logs.configure(assignment.settings.log_level)
    with contextlib.suppress(BrokenPipeError):
        try:
            asyncio.run(_serve(assignment, pipe))
        except QeaasError as error:
            pipe.send_bytes(str(error).encode())


async def _serve(assignment: Assignment, pipe: Connection) -> None:
    stop = stop_event()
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
