"""A real server for the emulated device, and the link between the two."""

import dataclasses
import random
import socket
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from serving import HOST, QEAAS, qeaas_serve, simulated_card

from qeaas.client import Client
from qeaas.credentials import Credentials

_STEP_MS = 20


def enroll(state: Path, name: str, *flags: str) -> Credentials:
    command = [*QEAAS, "enroll", name, "--state", str(state), *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return Credentials.decode(result.stdout)


def trusting_ecdsa_ca(state: Path, anonymous: Credentials) -> Credentials:
    ca = x509.load_pem_x509_certificate((state / "ca-ecdsa.pem").read_bytes())
    return dataclasses.replace(anonymous, ca=ca.public_bytes(Encoding.DER))


@dataclass(frozen=True)
class Testbed:
    state: Path
    port: int
    client: Client

    def settle(self) -> None:
        """Wait until the server has sent all that it owes.

        It works in order, but a flight with direct bytes waits for its draw, and one answer can
        overtake that. The second request reaches it only after the draw.
        """
        for _ in range(2):
            self.client.fetch(1, "direct")


@contextmanager
def testbed(*flags: str) -> Iterator[Testbed]:
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        open_door = ("--allow-anonymous", "--allow-classical", "--rate=0", "--anonymous-rate=0")
        source = ("--source", stack.enter_context(simulated_card()))
        server = stack.enter_context(
            qeaas_serve(state, *open_door, *source, "--idle-timeout=3600", *flags)
        )
        client = stack.enter_context(Client(credentials=enroll(state, "testbed"), timeout=60))
        yield Testbed(state, server.coaps_port, client)


@dataclass
class Traffic:
    """UDP payloads, lost ones included."""

    sent: int = 0
    received: int = 0
    datagrams: int = 0
    round_trips: int = 0


class Link:
    """Delays and drops datagrams by the device's clock, on which the server takes no time.

    The server's own timer runs on the host's clock. A link with no loss has no need of it and
    leaves out what it sends. A lossy one keeps the two clocks in step while nothing is in flight.
    """

    def __init__(self, bed: Testbed, round_trip_ms: int = 1, loss: float = 0) -> None:
        self.traffic = Traffic()
        self._bed = bed
        self._round_trip_ms = round_trip_ms
        self._loss = loss
        self._dice = random.Random(0)
        self._socket: socket.socket | None = None
        self._arriving: deque[tuple[int, int, bytes]] = deque()  # time, round trip, datagram
        self._polled_ms = 0

    def open(self) -> None:
        fresh = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        fresh.connect((HOST, self._bed.port))
        self.close()
        self._socket = fresh

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._arriving.clear()

    def send(self, datagram: bytes, now_ms: int) -> None:
        assert self._socket
        self.traffic.sent += len(datagram)
        if not self._survives():
            return
        if not self._loss:
            _read_all(self._socket)
        self._socket.send(datagram)
        self._bed.settle()
        self._collect(now_ms + self._round_trip_ms)

    def _collect(self, due_ms: int) -> None:
        assert self._socket
        for reply in _read_all(self._socket):
            self.traffic.received += len(reply)
            if self._survives():
                self._arriving.append((due_ms, self.traffic.round_trips + 1, reply))

    def receive(self, now_ms: int) -> bytes:
        if self._loss and not self._arriving and now_ms >= self._polled_ms + _STEP_MS:
            self._polled_ms = now_ms
            time.sleep(_STEP_MS / 1000)
            self._collect(now_ms + self._round_trip_ms // 2)
        if not self._arriving or self._arriving[0][0] > now_ms:
            return b""
        _, self.traffic.round_trips, datagram = self._arriving.popleft()
        return datagram

    def _survives(self) -> bool:
        self.traffic.datagrams += 1
        return self._dice.random() >= self._loss


def _read_all(source: socket.socket) -> list[bytes]:
    datagrams = []
    with suppress(BlockingIOError):
        while True:
            datagrams.append(source.recv(2048))
    return datagrams
