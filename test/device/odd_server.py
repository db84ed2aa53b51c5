"""A real OpenSSL DTLS 1.3 server that misbehaves as a test tells it to."""

import os
import socket
import threading

import aiocoap
from cryptography.hazmat.primitives.serialization import Encoding

from qeaas.credentials import Credentials
from qeaas.state import pki
from qeaas.tls import binding, records
from qeaas.tls.channel import Channel, TlsError
from qeaas.tls.early import seal

MTU = 1400
CON, NON, ACK, RST = range(4)
CONTENT = 0x45


def coap(kind, code, mid, token=b"", payload=b"", options=b""):
    header = bytes([0x40 | kind << 4 | len(token), code]) + mid.to_bytes(2, "big")
    return header + token + options + (b"\xff" + payload if payload else b"")


def content(request, payload=None):
    size = int(request.opt.uri_query[0].removeprefix("n="))
    return coap(ACK, CONTENT, request.mid, request.token, payload or os.urandom(size))


class OddServer:
    """`answer(request)` gives the messages to send back. With `identity`, it knows no key.

    `early` is a message to send with the first flight.
    """

    def __init__(self, answer=None, identity=None, groups="MLKEM512", early=None):
        self._early = early
        self.answer = answer or (lambda request: [content(request)])
        self.received = []
        self._key = os.urandom(32)
        self._context = binding.new_context(datagram=True, groups=groups, signatures="mldsa44")
        if identity:
            self._context.use_certificate(identity.certificate)
            binding.use_private_key(self._context, pki.export_key(identity.key, Encoding.DER))
        else:
            binding.serve_keys(self._context, lambda _data, _identity: self._key)
        self._channels = {}
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.02)
        self.port = self._socket.getsockname()[1]
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def credentials(self, path="direct", ca=None, **fields):
        if ca:
            der = ca.certificate.public_bytes(Encoding.DER)
            fields = {"name": pki.SERVER_NAME, "ca": der, **fields}
        else:
            fields = {"id": "odd", "key": self._key, **fields}
        return Credentials("127.0.0.1", self.port, path, **fields)

    def exported(self, label, size):
        """OpenSSL's exporter value for the one connection so far."""
        (channel,) = self._channels.values()
        return channel.connection.export_keying_material(label, size)

    def close(self):
        self._running = False
        self._thread.join()
        self._socket.close()

    def _run(self):
        while self._running:
            try:
                self._receive(*self._socket.recvfrom(65536))
            except TimeoutError:
                continue

    def _receive(self, data, address):
        if address not in self._channels:
            self._channels[address] = Channel(self._context, server=True, mtu=MTU)
            if self._early:
                self._answer_early(self._channels[address], data, address)
                return
        channel = self._channels[address]
        try:
            for record in records.split(data):
                for message in channel.feed(record):
                    self._respond(channel, aiocoap.Message.decode(message))
        except TlsError:
            del self._channels[address]
        for datagram in records.pack(records.split(channel.output()), MTU):
            self._socket.sendto(datagram, address)

    def _answer_early(self, channel, hello, address):
        channel.feed_hello(hello)
        flight = channel.output()
        self._socket.sendto(flight + seal(channel, flight, self._early), address)

    def _respond(self, channel, message):
        self.received.append(message)
        if message.code.is_request():
            for reply in self.answer(message):
                channel.send(reply)
