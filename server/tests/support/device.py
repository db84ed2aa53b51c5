"""A device whose every datagram a test can see, on real OpenSSL."""

import itertools
import socket

import aiocoap
from OpenSSL import SSL

from qeaas.client.contexts import for_device
from qeaas.tls import algorithms, binding, records
from qeaas.tls.channel import Channel
from qeaas.tls.kem import ClientKem, Purpose

from .commands import PATIENCE

_message_ids = itertools.count()


def coap(target="/entropy/mixed", *, code=aiocoap.GET, mtype=aiocoap.CON, token=b"tk", **options):
    path, _, query = target.partition("?")
    message = aiocoap.Message(code=code, uri_path=path.split("/")[1:], **options)
    message.opt.uri_query = query.split("&") if query else []
    message.mtype, message.mid, message.token = mtype, next(_message_ids) % 65536, token
    return message.encode()


def unusual_context(
    credentials=None, *, groups="MLKEM512", signatures=algorithms.DEVICE_SIGNATURES, datagram=True
):
    """A client that offers what the product's own never would, and verifies nothing."""
    context = binding.new_context(datagram=datagram, groups=groups, signatures=signatures)
    if credentials:
        context.set_tls13_ciphersuites(algorithms.DEVICE_SUITES)
        binding.offer_key(context, credentials.id, credentials.key)
    return context


def kem_context(public_key=None, purpose=Purpose.REFILL, *, groups="MLKEM512", offer=None):
    """A board in kem mode, or one that has come to join. It has a board's one suite."""
    context = unusual_context(groups=groups)
    context.set_tls13_ciphersuites(b"TLS_CHACHA20_POLY1305_SHA256")
    binding.offer_fresh_keys(context, offer or ClientKem(public_key, purpose).offer)
    return context


def hello_record(fragment, length, *, sequence=0, offset=0):
    """A plaintext record with one fragment of a ClientHello that is `length` bytes in all."""
    message = b"\1" + length.to_bytes(3) + sequence.to_bytes(2) + offset.to_bytes(3)
    message += len(fragment).to_bytes(3) + fragment
    return bytes.fromhex("16fefd0000000000000000") + len(message).to_bytes(2) + message


class Device:
    def __init__(self, credentials, mtu=1400):
        context = credentials if isinstance(credentials, SSL.Context) else for_device(credentials)
        self.channel = Channel(context, server=False, mtu=mtu)
        self.messages = []
        self._mtu = mtu
        self.channel.feed(b"")

    def output(self):
        return records.pack(records.split(self.channel.output()), self._mtu)

    def take(self, datagrams):
        """Receive, and give the datagrams that go back."""
        for datagram in datagrams:
            for record in records.split(datagram):
                self.messages += self.channel.feed(record)
        return self.output()

    def seal(self, message):
        self.channel.send(message)
        return self.output()


class UdpDevice(Device):
    def __init__(self, credentials, port=None, host="127.0.0.1", mtu=1400, source=""):
        super().__init__(credentials, mtu)
        self.socket = socket.socket(
            socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
        )
        self.socket.settimeout(PATIENCE)
        if source:
            self.socket.bind((source, 0))
        self.socket.connect((host, port or credentials.port))
        self.sizes = []

    def __enter__(self):
        self.send(self.output())
        while not self.channel.established:
            self.receive()
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, datagrams):
        for datagram in datagrams:
            self.socket.send(datagram)

    def receive(self):
        self.sizes.append(len(datagram := self.socket.recv(65536)))
        self.send(self.take([datagram]))

    def reply(self):
        while not self.messages:
            self.receive()
        return aiocoap.Message.decode(self.messages.pop(0))

    def exchange(self, message):
        self.send(self.seal(message))
        return self.reply()

    def get(self, target="/entropy/mixed", **options):
        return self.exchange(coap(target, **options))

    def wait_for_close(self):
        while not self.channel.closed:
            self.receive()
        return True
