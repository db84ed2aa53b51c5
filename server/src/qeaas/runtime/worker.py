"""One event loop that serves CoAPS and HTTPS."""

import asyncio
import contextlib
import secrets
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing.sharedctypes import RawArray
from typing import Any

from qeaas.coap.transport import Transport
from qeaas.dtls.udp import UdpEndpoint
from qeaas.entropy import Supply
from qeaas.errors import QeaasError
from qeaas.https.listener import Listener
from qeaas.runtime.recorder import Recorder
from qeaas.service.gate import Gate
from qeaas.service.metrics import ROW_SIZE, Metrics, Trouble
from qeaas.service.rates import SLOTS, Rates
from qeaas.service.routes import Routes
from qeaas.service.server_contexts import ServerContexts
from qeaas.service.usage import Usage
from qeaas.settings import Settings
from qeaas.state.fleet import Fleet
from qeaas.state.folder import State

_TICK = 0.2
_TICKS_A_REVIEW = 5
_LOCK_PATIENCE = 2.0  # the whole loop waits this long at most for a command that is writing
_RECORD_PATIENCE = 5.0  # for a shared database, which must not hold up a stop for long


@dataclass(frozen=True)
class Shared:
    """The memory that all workers of a server have in common.

    A worker raises its place in `beats` several times a second, for as long as it is not hung.
    """

    metrics: Any
    beats: Any
    rates: Any
    salt: bytes

    @classmethod
    def allocate(cls, workers: int) -> "Shared":
        metrics, beats = RawArray("d", (workers + 1) * ROW_SIZE), RawArray("d", workers)
        return cls(metrics, beats, RawArray("d", SLOTS), secrets.token_bytes(16))

    def parents_metrics(self) -> Metrics:
        return Metrics(self.metrics, len(self.beats))


def _quick(doubles: Any) -> Any:
    """A view is indexed faster than the ctypes array behind it."""
    return memoryview(doubles).cast("B").cast("d")


class Worker:
    """Fails when it is made, if it is going to, so before the server says that it is ready."""

    def __init__(self, settings: Settings, shared: Shared, row: int) -> None:
        self.state = State(
            settings.state, settings.ca_algorithm, _LOCK_PATIENCE, registry=settings.registry
        )
        self._settings = settings
        self._beats, self._row = shared.beats, row
        self._metrics = Metrics(_quick(shared.metrics), row)
        self._usage = Usage(settings, Rates(_quick(shared.rates), shared.salt), self._metrics)
        self._gate = Gate(settings, self.state, self._usage)
        self._contexts = ServerContexts(settings, self.state, self._gate)

    @contextlib.asynccontextmanager
    async def serving(
        self, supply: Supply, udp: socket.socket, tcp: socket.socket
    ) -> AsyncIterator[None]:
        await asyncio.to_thread(self.state.registry.follow, self._settings.registry_grace)
        routes = Routes(supply, self._usage)
        self._dtls = Transport(self._settings, self._contexts, self._gate, routes).dtls
        self._https = Listener(self._settings, self._contexts, self._gate, routes)
        await self._https.start(tcp)
        endpoint = UdpEndpoint(udp, self._dtls)
        fleet = Fleet(self.state.store(_RECORD_PATIENCE))
        async with Recorder(self._usage, fleet, self.state.registry.is_cut_off).running():
            try:
                # In a group, so that a fault in the timers stops the server, not just revocation.
                async with asyncio.TaskGroup() as group:
                    timers = group.create_task(self._keep_time())
                    yield
                    timers.cancel()
            finally:
                self._gate.postponed.close()
                endpoint.close()
                await self._https.close()
                await asyncio.to_thread(self._gate.clerk.close)

    async def _keep_time(self) -> None:
        while True:
            for _ in range(_TICKS_A_REVIEW):
                await asyncio.sleep(_TICK)
                self._dtls.tick(time.monotonic())
                self._count_connections()
                self._metrics.set(
                    "troubles", Trouble.DATABASE, value=self.state.registry.is_cut_off()
                )
                self._beats[self._row] += 1
            for review in (self._review_devices, self._review_certificates):
                try:
                    review()
                except QeaasError as error:
                    self._gate.warnings.warning(review.__name__, "%s", str(error))

    def _review_devices(self) -> None:
        readable = False
        try:
            if self.state.registry.changed():
                self._dtls.close_revoked()
            readable = not self.state.registry.is_too_old()
            self._gate.rotation.forget_written()
        finally:
            self._metrics.set("troubles", Trouble.REGISTRY, value=not readable)

    def _review_certificates(self) -> None:
        self._contexts.renew_if_due(datetime.now(UTC))

    def _count_connections(self) -> None:
        table = self._dtls.table
        counts = {
            "coaps": len(table.anonymous) + len(table.enrolled),
            "coaps_half_open": len(table.half_open()),
            "https": len(self._https.connections),
        }
        for kind, count in counts.items():
            self._metrics.set("connections", kind, value=count)
