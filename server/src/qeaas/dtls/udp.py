"""The UDP socket under the DTLS server."""

import asyncio
import functools
import ipaddress
import socket
import sys
import time
from collections.abc import Sequence
from typing import Any

from qeaas.dtls.server import DtlsServer
from qeaas.network import Address

_LARGEST_DATAGRAM = 4096
_ROOM = _LARGEST_DATAGRAM + 1  # so that one that was cut shows by its length
_ANCILLARY_SPACE = 64
_BATCH = 256
_IN6_PKTINFO_SIZE = 20

Origin = tuple[Address, list[Any]]
"""Who sent a datagram, and the ancillary data that says at which of our addresses it came."""


class UdpEndpoint:
    """On Linux it answers from the address that was asked; elsewhere the routing table picks."""

    def __init__(self, udp: socket.socket, server: DtlsServer) -> None:
        self._socket = udp
        self._server = server
        self._loop = asyncio.get_running_loop()
        self._next_turn: asyncio.TimerHandle | None = None
        self._outbox: list[tuple[Origin, bytes]] | None = None
        server.reception.call_for_turn = lambda: self._plan_turn(0.0)
        udp.setblocking(False)
        self._loop.add_reader(udp, self._read)

    def close(self) -> None:
        self._loop.remove_reader(self._socket)
        self._plan_turn(None)
        self._server.close_all()

    def _read(self) -> None:
        """Reading is cheap, and goes first: the kernel would drop a Finished as soon as a hello."""
        batch = []
        for _ in range(_BATCH):
            try:
                batch.append(self._receive())
            except BlockingIOError:
                break
            except OSError:
                continue  # Windows reports here a datagram too long, or one of ours that bounced
        self._take_turn(batch)

    def _take_turn(self, batch: Sequence[tuple[bytes, Origin]] = ()) -> None:
        """The answers leave together, since a system call between two handshakes slows both."""
        self._outbox, now = [], time.monotonic()
        try:
            for data, origin in batch:
                if len(data) <= _LARGEST_DATAGRAM:
                    send = functools.partial(self._send, origin)
                    self._server.receive(data, origin[0], send, now)
            self._plan_turn(self._server.reception.take_turn(now))
        finally:
            outbox, self._outbox = self._outbox, None
            for origin, datagram in outbox:
                self._send(origin, datagram)

    def _plan_turn(self, pause: float | None) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        self._next_turn = None if pause is None else self._loop.call_later(pause, self._take_turn)

    def _receive(self) -> tuple[bytes, Origin]:
        if sys.platform == "linux":
            data, local, _, address = self._socket.recvmsg(_ROOM, _ANCILLARY_SPACE)
            if local:
                local = [(level, kind, _source_only(info)) for level, kind, info in local]
            return data, (address, local)
        data, address = self._socket.recvfrom(_ROOM)
        return data, (address, [])

    def _send(self, origin: Origin, datagram: bytes) -> None:
        if self._outbox is not None:
            self._outbox.append((origin, datagram))
            return
        address, local = origin
        try:
            if sys.platform == "linux":
                self._socket.sendmsg([datagram], local, 0, address)
            else:
                self._socket.sendto(datagram, address)
        except OSError:
            pass  # a full buffer or a lost route is packet loss, from which the peer recovers


@functools.lru_cache(maxsize=64)
def _source_only(info: bytes) -> bytes:
    """Clear the interface in a packet's information: the route back may leave by another.

    A link-local address means something only on its own interface, so that one stays.
    """
    if len(info) == _IN6_PKTINFO_SIZE:  # the address, then the interface
        local = ipaddress.IPv6Address(info[:16])
        return info if (local.ipv4_mapped or local).is_link_local else info[:16] + bytes(4)
    return info if ipaddress.IPv4Address(info[4:8]).is_link_local else bytes(4) + info[4:]
