"""The UDP socket under the DTLS server."""

import asyncio
import functools
import ipaddress
import socket
import sys
import time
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
        udp.setblocking(False)
        asyncio.get_running_loop().add_reader(udp, self._read)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._server.close_all()

    def _read(self) -> None:
        """Read all that waits before answering any, so that a batch is large only in a backlog."""
        batch = []
        for _ in range(_BATCH):
            try:
                batch.append(self._receive())
            except BlockingIOError:
                break
            except OSError:
                continue  # Windows reports here a datagram too long, or one of ours that bounced
        self._server.start_batch()
        for data, origin in batch:
            if len(data) <= _LARGEST_DATAGRAM:
                send = functools.partial(self._send, origin)
                self._server.receive(data, origin[0], send, time.monotonic())

    def _receive(self) -> tuple[bytes, Origin]:
        if sys.platform == "linux":
            data, local, _, address = self._socket.recvmsg(_ROOM, _ANCILLARY_SPACE)
            return data, (address, [(*entry[:2], _source_only(entry[2])) for entry in local])
        data, address = self._socket.recvfrom(_ROOM)
        return data, (address, [])

    def _send(self, origin: Origin, datagram: bytes) -> None:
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
