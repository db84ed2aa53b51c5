"""The whole server, from opening its ports to its last close_notify."""

import asyncio
import contextlib
import dataclasses
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from qeaas import logs
from qeaas.admin.overview import Overview
from qeaas.admin.port import AdminPort
from qeaas.admin.views import Views
from qeaas.entropy import Health, SourceSettings, open_supply
from qeaas.errors import QeaasError
from qeaas.network import local_url, own_names
from qeaas.runtime import mdns, sockets
from qeaas.runtime.descriptors import fit_descriptors
from qeaas.runtime.observer import Observer
from qeaas.runtime.roll_call import RollCall, machine_name
from qeaas.runtime.signals import stop_event
from qeaas.runtime.worker import Shared, Worker
from qeaas.settings import Settings
from qeaas.state.folder import LastServed, State
from qeaas.state.model import StateError

log = logging.getLogger(__name__)

_MOST_CONNECTIONS_ON_WINDOWS = 400  # its select() takes 512 sockets, the admin port's too
_REPORT_PATIENCE = 2.0


Announce = Callable[[LastServed, Health, str | None], None]
"""The last is the name of a shared registry."""


def serve(settings: Settings, announce: Announce, enroll_command: str) -> None:
    """Serve until a signal comes. `announce` is called once clients can connect."""
    _check_system(settings)
    settings = fit_descriptors(settings)
    # Windows' default loop cannot watch a socket, which reading datagrams in batches needs.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_serve(settings, announce, enroll_command))


def _check_system(settings: Settings) -> None:
    if settings.workers > 1 and sys.platform != "linux":
        raise QeaasError("--workers above 1 needs Linux, whose kernel shares a port among them.")
    if settings.feed_kernel and sys.platform != "linux":
        raise QeaasError("--feed-kernel needs Linux.")
    if sys.platform == "win32" and settings.max_https_connections > _MOST_CONNECTIONS_ON_WINDOWS:
        raise QeaasError(
            f"On Windows, --max-https-connections can be {_MOST_CONNECTIONS_ON_WINDOWS} at most."
        )


async def _serve(settings: Settings, announce: Announce, enroll_command: str) -> None:
    stop = stop_event()
    logs.throttle_loop_errors()
    shared = Shared.allocate(settings.workers)
    worker = Worker(settings, shared, row=0)
    last = worker.state.last_served()
    sources = dataclasses.replace(
        SourceSettings.from_settings(settings), had_hardware=bool(last and last.has_hardware)
    )
    served: LastServed | None = None

    def on_found() -> None:
        nonlocal served
        if served and not served.has_hardware:  # it was plugged in after the start
            served = dataclasses.replace(served, has_hardware=True)
            _record(worker.state, served)

    async with contextlib.AsyncExitStack() as stack:
        stack.callback(worker.state.close)
        host = sockets.usable_address(settings.bind)
        udps = sockets.open_udp(host, settings.coaps_port, settings.workers)
        for udp in udps:
            stack.enter_context(udp)
        tcp = stack.enter_context(sockets.open_tcp(host, settings.https_port))
        ports = udps[0].getsockname()[1], tcp.getsockname()[1]
        admin_host = sockets.usable_address(settings.admin_bind)
        admin = stack.enter_context(sockets.open_admin(admin_host, settings.admin_port))

        if settings.workers == 1:
            supply = await stack.enter_async_context(open_supply(sources, on_found))
            await stack.enter_async_context(worker.serving(supply, udps[0], tcp))
        elif sys.platform == "linux":
            from qeaas.runtime import processes

            path = sources.local_socket or _private_socket(stack)
            sources = dataclasses.replace(sources, local_socket=path)
            supply = await stack.enter_async_context(open_supply(sources, on_found))
            assignments = [
                processes.Assignment(settings, shared, row, udp, tcp, path)
                for row, udp in enumerate(udps)
            ]
            await stack.enter_async_context(processes.running(assignments))

        state = worker.state
        machine = machine_name(host, ports[0]) if state.is_shared else None
        overview = Overview(settings, state, supply, shared.parents_metrics(), machine)
        admin_port = AdminPort(Views(overview, enroll_command), [*settings.host, *own_names()])
        await stack.enter_async_context(admin_port.serving(admin))
        await stack.enter_async_context(Observer(overview).running())
        if machine:
            roll_call = RollCall(overview, state.store(_REPORT_PATIENCE), machine)
            await stack.enter_async_context(roll_call.running())

        admin_url = local_url(admin_host, admin.getsockname()[1])
        served = LastServed(
            host, *ports, supply.health().has_hardware, admin_url, announces=settings.announces
        )
        _record(worker.state, served)
        with contextlib.suppress(OSError):  # an output that nobody reads is no reason to stop
            announce(served, supply.health(), state.registry_name if state.is_shared else None)
        if settings.announces:
            stack.enter_context(mdns.announcing(worker.state.local_name, host, served.coaps_port))
        await stop.wait()


def _record(state: State, served: LastServed) -> None:
    try:
        state.record_served(served)
    except StateError as error:  # a full or read-only disk is no reason to stop serving
        log.warning("%s", error)


def _private_socket(stack: contextlib.AsyncExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qeaas-"))) / "entropy"
