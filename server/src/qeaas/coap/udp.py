"""The UDP socket under the DTLS server."""

import asyncio
import contextlib
import functools
import socket
import time
from typing import Any

from qeaas.coap.dtls import DtlsServer
from qeaas.network import Address

_LARGEST_DATAGRAM = 4096
_ANCILLARY_SPACE = 64
_BATCH = 256
_TRUNCATED = int(socket.MSG_TRUNC)


class UdpEndpoint:
    """Answers from the address that was asked, which a machine with several would not."""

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
        with contextlib.suppress(OSError):
            for _ in range(_BATCH):
                batch.append(self._socket.recvmsg(_LARGEST_DATAGRAM, _ANCILLARY_SPACE))
        self._server.start_batch()
        for data, local, flags, address in batch:
            if not flags & _TRUNCATED:
                send = functools.partial(self._send, local, address)
                self._server.receive(data, address, send, time.monotonic())

    def _send(self, local: list[Any], address: Address, datagram: bytes) -> None:
        try:  # noqa: SIM105 - contextlib.suppress costs 2% of a handshake
            self._socket.sendmsg([datagram], local, 0, address)
        except OSError:
            pass  # a full buffer or a lost route is packet loss, from which the peer recovers
