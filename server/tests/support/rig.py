"""The DTLS server on a fake clock and a scripted network. It echoes each message."""

import os
import time
from types import SimpleNamespace

from qeaas.dtls.server import DtlsServer
from qeaas.entropy import Unavailable
from qeaas.service.early_bytes import EarlyBytes
from qeaas.service.gate import Gate
from qeaas.service.metrics import ROW_SIZE, Metrics
from qeaas.service.rates import SLOTS, Rates
from qeaas.service.server_contexts import ServerContexts
from qeaas.service.usage import Usage
from qeaas.settings import Settings
from qeaas.state.folder import State

from .commands import enroll
from .device import Device

HERE = ("127.0.0.1", 1000)


class Qrng:
    """It remembers what it has given."""

    def __init__(self):
        self.given = []
        self.drained = False

    def health(self):
        return SimpleNamespace(direct_available=True)

    async def direct(self, count):
        if self.drained:
            raise Unavailable(1)
        self.given.append(os.urandom(count))
        return self.given[-1]


class Rig:
    def __init__(self, folder, **options):
        settings = Settings(state=folder, **options)
        self.folder = folder
        self.state = State(folder, settings.ca_algorithm)
        usage = Usage(settings, Rates([0.0] * SLOTS, b"salt"), Metrics([0.0] * ROW_SIZE, 0))
        self.gate = Gate(settings, self.state, usage)
        self.contexts = ServerContexts(settings, self.state, self.gate)
        self.qrng = Qrng()
        early_bytes = EarlyBytes(self.qrng, usage)
        self.server = DtlsServer(settings, self.contexts, self.gate, early_bytes, self._echo)
        self.table = self.server.table
        self.now = time.monotonic()
        self._sent = {}

    def enroll(self, *flags, name=None):
        return enroll(self.folder, *flags, name=name)

    def send(self, datagrams, address=HERE):
        """Give what the server has sent to `address` since the last call."""
        outbox = self._sent.setdefault(address, [])
        for datagram in datagrams:
            self.server.receive(datagram, address, outbox.append, self.now)
        while self.server.reception.take_turn(self.now) == 0:
            pass
        sent = outbox[:]
        outbox.clear()
        return sent

    def wait(self, seconds, address=HERE):
        self.now += seconds
        self.server.tick(self.now)
        return self.send([], address)

    def finish(self, device, datagrams, address=HERE):
        while datagrams:
            datagrams = device.take(self.send(datagrams, address))
        assert device.channel.established
        return device

    def connect(self, credentials, address=HERE, mtu=1400):
        device = Device(credentials, mtu)
        return self.finish(device, device.output(), address)

    def flight(self, device, address=HERE):
        """Go through the cookie exchange, and give the second hello and the server's flight."""
        hello = device.take(self.send(device.output(), address))
        return hello, self.send(hello, address)

    def serves(self, device, address=HERE):
        device.messages.clear()
        device.take(self.send(device.seal(b"ping"), address))
        return device.messages == [b"ping"]

    def _echo(self, peer, message):
        self.server.send(peer, message)
