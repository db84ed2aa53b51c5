"""A scripted UDP link on loopback between a device and a server."""

import dataclasses
import selectors
import socket
import threading
from typing import NamedTuple

from qeaas.tls import records

UP, DOWN = "up", "down"


class Datagram(NamedTuple):
    number: int
    direction: str
    data: bytes


def _socket():
    result = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    result.bind(("127.0.0.1", 0))
    return result


class Link:
    """`script(datagram)` gives the list of payloads to pass on in its place.

    Like a NAT, the link gives each of the device's ports an outer port of its own; with
    `one_port`, the server sees the same one whatever the device does.
    """

    def __init__(self, server_port, script=None, one_port=False):
        self.server = ("127.0.0.1", server_port)
        self.script = script or (lambda datagram: [datagram.data])
        self.seen = []
        self.device = None
        self._one_port = one_port
        self._outer = {}
        self._lock = threading.Lock()
        self._inner = _socket()
        self.port = self._inner.getsockname()[1]
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._inner, selectors.EVENT_READ)
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def carry(self, credentials):
        return dataclasses.replace(credentials, port=self.port)

    def lose(self, *numbers):
        """Forget what has passed, and lose the datagrams with these numbers from now."""
        self.seen = []
        self.script = lambda datagram: [] if datagram.number in numbers else [datagram.data]

    def sent(self, direction):
        return [datagram.data for datagram in self.seen if datagram.direction == direction]

    def to_device(self, data, foreign=False):
        if foreign:
            with _socket() as stranger:
                stranger.sendto(data, self.device)
        else:
            self._inner.sendto(data, self.device)

    def change_port(self):
        with self._lock:
            while self._outer:
                self._forget(next(iter(self._outer)))

    def close(self):
        self._running = False
        self._thread.join()
        self.change_port()
        self._inner.close()
        self._selector.close()

    def _forget(self, key):
        self._selector.unregister(self._outer[key])
        self._outer.pop(key).close()

    def _run(self):
        while self._running:
            events = self._selector.select(0.02)
            with self._lock:
                for key, _ in events:
                    if key.fileobj is self._inner:
                        self._from_device()
                    elif key.fileobj.fileno() >= 0:
                        for data in self._pass(DOWN, key.fileobj.recv(65536)):
                            self._inner.sendto(data, key.data or self.device)

    def _from_device(self):
        data, self.device = self._inner.recvfrom(65536)
        key = None if self._one_port else self.device
        if key not in self._outer:
            if len(self._outer) > 32:
                self._forget(next(iter(self._outer)))
            self._outer[key] = _socket()
            self._selector.register(self._outer[key], selectors.EVENT_READ, key)
        for payload in self._pass(UP, data):
            self._outer[key].sendto(payload, self.server)

    def _pass(self, direction, data):
        datagram = Datagram(len(self.seen), direction, data)
        self.seen.append(datagram)
        return self.script(datagram)


def without_acks_of_finished(limit):
    """Drops the server's ACKs: of epoch 3, and 24 bytes plus 16 for each record that they name."""
    dropped = []

    def script(datagram):
        if datagram.direction == UP or len(dropped) >= limit:
            return [datagram.data]
        parts = list(records.split(datagram.data))
        if records.is_encrypted(parts[0]) and parts[0][0] & 3 == 3 and len(parts[0]) % 16 == 8:
            dropped.append(parts.pop(0))
        return [b"".join(parts)] if parts else []

    return script, dropped
