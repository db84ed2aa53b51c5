"""One CoAPS connection of the client."""

import contextlib
import secrets
import socket
import time
from collections.abc import Iterator
from typing import Any

import aiocoap  # type: ignore[import-untyped]
from OpenSSL import SSL

from qeaas.client.base import ClientError, Response, time_left
from qeaas.client.forks import ForkSafeChannel
from qeaas.tls import records

_MTU = 1400
_FIRST_WAIT = 0.5
_TIMER_STEP = 0.1
_MESSAGE_IDS = 1 << 16
_METHODS = {"GET": aiocoap.GET, "POST": aiocoap.POST}
_NEW_KEY = 65000  # the option that tells of a rotation


class CoapsConnection:
    """Speaks to `qeaas serve`, whose replies are always piggybacked."""

    def __init__(self, host: str, port: int, context: SSL.Context) -> None:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        family, kind, _, _, address = min(found, key=lambda entry: entry[0])  # IPv4 first
        self._channel = ForkSafeChannel(context, _MTU)
        self._requests = 0
        self._socket = socket.socket(family, kind)
        try:
            self._socket.connect(address)
        except OSError:
            self._socket.close()
            raise

    @property
    def reusable(self) -> bool:
        """A message ID is not used twice on one connection (RFC 7252 section 4.4)."""
        return not self._channel.closed and self._requests < _MESSAGE_IDS

    def request(self, method: str, target: str, body: bytes | None, deadline: float) -> Response:
        if method not in _METHODS:
            raise ClientError("Over CoAPS the server takes only GET and POST.")
        self._channel.feed(b"")
        while not self._channel.established:
            self._receive(min(_TIMER_STEP, time_left(deadline)))
            self._channel.retransmit_if_due()
        path, _, query = target.partition("?")
        options: dict[str, Any] = {
            "code": _METHODS[method],
            "payload": body or b"",
            "uri_path": path.split("/")[1:],
            "uri_query": query.split("&") if query else [],
        }
        reply = self._exchange(options, deadline)
        payload = reply.payload
        while (block := reply.opt.block2) and block.more:
            options["block2"] = (block.block_number + 1, False, block.size_exponent)
            reply = self._exchange(options, deadline)
            payload += reply.payload
        rotating = bool(reply.opt.get_option(_NEW_KEY))
        if reply.code.is_successful():
            return Response(200, payload, new_key_waiting=rotating)
        status = reply.code.class_ * 100 + (reply.code & 0x1F)
        return Response(status, reply.payload, reply.opt.max_age or None, rotating)

    def close(self) -> None:
        self._channel.close()
        with self._socket, contextlib.suppress(OSError):
            self._flush()

    def _exchange(self, options: dict[str, Any], deadline: float) -> Any:
        request = aiocoap.Message(**options)
        request.mtype, request.token = aiocoap.CON, secrets.token_bytes(8)
        request.mid = self._requests % _MESSAGE_IDS
        self._requests += 1
        wait = _FIRST_WAIT
        while True:
            self._channel.send(request.encode())
            for reply in self._messages(time.monotonic() + min(wait, time_left(deadline))):
                if reply.token == request.token and reply.code.is_response():
                    return reply
            wait *= 2

    def _messages(self, until: float) -> Iterator[Any]:
        while (left := until - time.monotonic()) > 0:
            for data in self._receive(left):
                with contextlib.suppress(aiocoap.error.UnparsableMessage, ValueError):
                    yield aiocoap.Message.decode(data)

    def _receive(self, wait: float) -> list[bytes]:
        if self._channel.closed:
            raise ConnectionResetError("the server closed the connection")
        self._flush()
        self._socket.settimeout(wait)
        try:
            datagram = self._socket.recv(1 << 16)
        except TimeoutError:
            return []
        return [data for record in records.split(datagram) for data in self._channel.feed(record)]

    def _flush(self) -> None:
        for datagram in records.pack(records.split(self._channel.output()), _MTU):
            self._socket.send(datagram)
