"""One HTTPS connection of the client."""

import contextlib
import ipaddress
import socket

import h11
from OpenSSL import SSL

from qeaas.client.base import ClientError, Response, time_left
from qeaas.client.forks import ForkSafeChannel
from qeaas.network import authority

Headers = list[tuple[str, str]]

_LARGEST_REPLY = 1 << 22


class HttpsConnection:
    def __init__(
        self, host: str, port: int, context: SSL.Context, headers: Headers, deadline: float
    ) -> None:
        self._headers = [("Host", authority(host, port)), *headers]
        self._channel = ForkSafeChannel(context)
        try:
            ipaddress.ip_address(host)
        except ValueError:
            self._channel.connection.set_tlsext_host_name(host.rstrip(".").encode())
        self._http = h11.Connection(h11.CLIENT)
        self._socket = socket.create_connection((host, port), time_left(deadline))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def reusable(self) -> bool:
        return self._http.our_state is h11.IDLE and not self._channel.closed

    def request(self, method: str, target: str, body: bytes | None, deadline: float) -> Response:
        self._channel.feed(b"")
        while not self._channel.established:
            if not self._receive(deadline):
                raise ConnectionResetError("the server closed the connection")
        headers = list(self._headers)
        if body is not None:
            headers += [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        try:
            head = h11.Request(method=method, target=target, headers=headers)
            events = (head, h11.Data(body or b""), h11.EndOfMessage())
            self._channel.send(b"".join(self._http.send(event) for event in events))
            return self._read_response(deadline)
        except h11.ProtocolError:  # its text may quote the token
            raise ClientError("The request or its reply is not valid HTTP.") from None

    def close(self) -> None:
        self._channel.close()
        with self._socket, contextlib.suppress(OSError):
            self._socket.setblocking(False)
            self._socket.send(self._channel.output())

    def _read_response(self, deadline: float) -> Response:
        head, body = None, bytearray()
        while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
                if len(body) > _LARGEST_REPLY:
                    raise ClientError(f"The server's reply is over {_LARGEST_REPLY} bytes.")
            elif event is h11.NEED_DATA and (self._channel.closed or not self._receive(deadline)):
                if head is None:
                    raise ConnectionResetError("the server closed the connection")
                self._http.receive_data(b"")
        assert head is not None
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        wait = dict(head.headers).get(b"retry-after", b"")[:9]
        return Response(head.status_code, bytes(body), int(wait) if wait.isdigit() else None)

    def _receive(self, deadline: float) -> bool:
        self._socket.settimeout(time_left(deadline))
        self._socket.sendall(self._channel.output())
        data = self._socket.recv(1 << 16)
        for plaintext in self._channel.feed(data):
            self._http.receive_data(plaintext)
        return bool(data)
