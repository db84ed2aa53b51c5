"""Cold enrolled refills for each second of a server's CPU, against OpenSSL's own handshake.

The servers and the handshake in memory take turns of a few milliseconds on one core, so that a
busy or drifting machine slows all alike.
"""

import itertools
import json
import os
import secrets
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import coap_load
from OpenSSL import SSL
from serving import HOST, QEAAS, SERVER_CORE, cpu_seconds, enroll, own_address, qeaas_serve

from qeaas.client.contexts import for_device
from qeaas.credentials import Credentials
from qeaas.modes import Mode
from qeaas.service.callers import Caller
from qeaas.service.metrics import ROW_SIZE, Metrics
from qeaas.service.rates import SLOTS, Rates
from qeaas.service.usage import Usage
from qeaas.settings import Settings
from qeaas.state.fleet import Fleet
from qeaas.state.model import Device
from qeaas.tls import algorithms, binding
from qeaas.tls.channel import Channel

TURN = 16
"""The refills of one turn, which reach the server together."""

_HOT_DEVICES = 100
_DATAGRAM = 2048
_PATIENCE = 60.0


class InMemory:
    """The same handshake with no socket, loop or look-up. Only the server's half is timed.

    That half makes pyOpenSSL's ordinary calls, so no change to the server moves this yardstick.
    """

    def __init__(self, credentials: Credentials) -> None:
        self.seconds = 0.0
        self._client = for_device(credentials)
        self._server = binding.new_context(
            datagram=True,
            groups=algorithms.POST_QUANTUM_GROUPS,
            signatures=algorithms.DEVICE_SIGNATURES,
        )
        self._server.set_tls13_ciphersuites(algorithms.DEVICE_SUITES)
        binding.serve_keys(self._server, lambda *_: credentials.key or b"")

    def take_turn(self) -> None:
        for _ in range(TURN):
            self._handshake()

    def _handshake(self) -> None:
        client = Channel(self._client, server=False, mtu=coap_load.MTU)
        client.feed(b"")
        hello = client.output()
        start = time.thread_time()
        server = SSL.Connection(self._server)
        server.set_ciphertext_mtu(coap_load.MTU)
        server.set_accept_state()
        self.seconds += time.thread_time() - start
        client.feed(self._step(server, hello, server.do_handshake))
        client.feed(self._step(server, client.output(), server.do_handshake))
        client.close()
        self._step(server, client.output(), partial(server.recv, _DATAGRAM))
        if not server.get_shutdown():
            raise SystemExit("the handshake in memory failed")
        start = time.thread_time()
        del server
        self.seconds += time.thread_time() - start

    def _step(self, server: SSL.Connection, datagram: bytes, call: Callable[[], object]) -> bytes:
        start, answer = time.thread_time(), b""
        server.bio_write(datagram)
        with suppress(SSL.WantReadError, SSL.ZeroReturnError):
            call()
        with suppress(SSL.WantReadError):
            answer = server.bio_read(_DATAGRAM)
        self.seconds += time.thread_time() - start
        return answer


class Served:
    """A server with the default limits, and devices that each have an address of their own."""

    def __init__(self, stack: ExitStack, devices: int) -> None:
        self.state = Path(stack.enter_context(TemporaryDirectory())) / "state"
        self.fleet = enroll(self.state, devices)
        self.server = stack.enter_context(qeaas_serve(self.state, "--source", "os"))
        os.sched_setaffinity(self.server.pid, SERVER_CORE)
        # Or it would wake for each datagram, which a server at its limit never does.
        os.sched_setscheduler(self.server.pid, os.SCHED_BATCH, os.sched_param(0))
        self._next = itertools.cycle(enumerate(self.fleet))

    def take_turn(self) -> None:
        coap_load.send_refills(
            [
                coap_load.Link(self.server.coaps_port, for_device(device), own_address(number))
                for number, device in itertools.islice(self._next, TURN)
            ]
        )

    def await_record(self, refills: int) -> None:
        """The server writes last-seen in batches, and the last batch is part of the cost."""
        command = [*QEAAS, "devices", "--json", "--state", str(self.state)]
        end = time.monotonic() + _PATIENCE
        while time.monotonic() < end:
            listed = json.loads(subprocess.check_output(command))
            if sum(device["refills"] for device in listed) == refills:
                return
        raise SystemExit("the server did not record every refill")


def _bookkeeping_seconds(state: Path, count: int) -> float:
    """Give the CPU time for each refill of its rate, its counters and its row of activity.

    Each refill is another device's, which is the worst case, since each then costs a row.
    """
    usage = Usage(Settings(), Rates([0.0] * SLOTS, b"salt"), Metrics([0.0] * ROW_SIZE, 0))
    ids = [secrets.token_hex(8) for _ in range(count)]
    callers = [Caller(id_, Device(id_, Mode.KEY, id_, None, 0, id=id_), (HOST, 0)) for id_ in ids]
    start = time.thread_time()
    for caller in callers:
        usage.handshake_wait(caller)
        usage.seen(caller)
        usage.refilled_by_handshake(caller)
    Fleet(state).record(usage.take_activity())
    return (time.thread_time() - start) / count


def _take_turns(loads: Sequence[Served], in_memory: InMemory, turns: int) -> None:
    for _ in range(turns):
        for load in loads:
            load.take_turn()
        in_memory.take_turn()


def measure(turns: int) -> dict[str, float]:
    """In the hot loop a few devices come again and again. In the fleet no device comes twice."""
    count, with_first = turns * TURN, (turns + 1) * TURN
    with ExitStack() as stack:
        loads = [Served(stack, _HOT_DEVICES), Served(stack, with_first)]
        in_memory = InMemory(loads[0].fleet[0])
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, SERVER_CORE)

        _take_turns(loads, in_memory, 1)  # which pays for all that is loaded on first use
        in_memory.seconds = 0
        starts = [cpu_seconds(load.server.pid) for load in loads]
        _take_turns(loads, in_memory, turns)
        for load in loads:
            load.await_record(with_first)
        hot, fleet = (
            cpu_seconds(load.server.pid) - start for load, start in zip(loads, starts, strict=True)
        )
        bookkeeping = _bookkeeping_seconds(loads[0].state, count)
    return {
        "in_memory_per_cpu_second": count / in_memory.seconds,
        "refills_per_cpu_second": count / hot,
        "refills_to_in_memory": in_memory.seconds / hot,
        "fleet_refills_per_cpu_second": count / fleet,
        "fleet_refills_to_in_memory": in_memory.seconds / fleet,
        "bookkeeping_share_of_refill": bookkeeping * count / fleet,
    }
