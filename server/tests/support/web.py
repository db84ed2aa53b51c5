"""Raw bytes over TLS, for requests that the product's client would never send."""

import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from qeaas.tls import algorithms
from qeaas.tls.channel import Channel

from .commands import PATIENCE
from .device import unusual_context


class RawHttps:
    def __init__(
        self, server, groups="X25519MLKEM768", signatures=algorithms.WEB_SIGNATURES, pem=None
    ):
        context = unusual_context(groups=groups, signatures=signatures, datagram=False)
        if pem:
            context.use_certificate_file(pem)
            context.use_privatekey_file(pem)
        self.channel = Channel(context, server=False)
        self.socket = socket.create_connection(("127.0.0.1", server.https_port), PATIENCE)
        self.received = b""

    def __enter__(self):
        self.channel.feed(b"")
        while not self.channel.established:
            assert self._receive()
        return self

    def __exit__(self, *_):
        self.socket.close()

    @property
    def certificate(self):
        return self.channel.connection.get_peer_certificate(as_cryptography=True)

    def send(self, data):
        self.channel.send(data)
        self.socket.sendall(self.channel.output())

    def read_until(self, marker):
        while marker not in self.received:
            assert self._receive(), self.received
        return self.received

    def read_to_end(self):
        while not self.channel.closed and self._receive():
            pass
        return self.received

    def _receive(self):
        if output := self.channel.output():
            self.socket.sendall(output)
        data = self.socket.recv(65536)
        self.received += b"".join(self.channel.feed(data))
        return bool(data)


def http(server, line="GET /entropy/mixed", *headers, body=b""):
    """Send one request, and give the status, the headers and the body."""
    head = "\r\n".join([f"{line} HTTP/1.1", "Host: x", "Connection: close", *headers, "", ""])
    with RawHttps(server) as connection:
        connection.send(head.encode() + body)
        head, _, body = connection.read_to_end().partition(b"\r\n\r\n")
    status, *lines = head.decode().split("\r\n")
    return int(status.split()[1]), dict(line.split(": ", 1) for line in lines), body


def admin(server, route):
    """Give the status and the text of a route of the admin port."""
    connection = HTTPConnection(urlsplit(server.admin_url).netloc, timeout=PATIENCE)
    with closing(connection):
        connection.request("GET", route)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
