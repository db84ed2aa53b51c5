"""A closed-loop CoAP load, from prepared bytes, so that it costs far less than a Python server."""

import select
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from OpenSSL import SSL
from serving import HOST

from qeaas.tls.channel import Channel

MTU = 1400
_PATIENCE = 20.0
_CONTENT = 0x45  # 2.05
_URI_PATH, _URI_QUERY = 11, 15


class Link:
    """One client socket: DTLS if it has a context, otherwise plain UDP.

    Its hello is made at once, so that key generation can be kept out of the timing.
    """

    def __init__(self, port: int, context: SSL.Context | None, address: str = HOST) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((address, 0))
        self.socket.connect((HOST, port))
        self.channel = Channel(context, server=False, mtu=MTU) if context else None
        self.message_id = 0
        self.sent_at = 0.0
        if self.channel:
            self.channel.feed(b"")

    def flush(self) -> None:
        if self.channel and (datagram := self.channel.output()):
            self.socket.send(datagram)

    def request(self, options: bytes) -> None:
        self.message_id += 1
        number = self.message_id.to_bytes(4)
        message = b"\x44\x01" + number[2:] + number + options  # CON GET, with a 4-byte token
        self.sent_at = time.perf_counter()
        if self.channel:
            self.channel.send(message)
            message = self.channel.output()
        self.socket.send(message)

    def receive(self) -> list[bytes]:
        datagram = self.socket.recv(2048)
        return self.channel.feed(datagram) if self.channel else [datagram]

    def close(self) -> None:
        with self.socket:
            if self.channel:
                self.channel.close()
                self.flush()


def encode_options(target: str) -> bytes:
    """RFC 7252 section 3.1, for segments under 13 bytes."""
    path, _, query = target.partition("?")
    options = [(_URI_PATH, part) for part in path.split("/")[1:]]
    options += [(_URI_QUERY, query)] if query else []
    encoded, last = b"", 0
    for number, value in options:
        encoded += bytes([(number - last) << 4 | len(value)]) + value.encode()
        last = number
    return encoded


def _readable(links: Sequence[Link]) -> list[Link]:
    ready = select.select([link.socket for link in links], [], [], _PATIENCE)[0]
    if not ready:
        raise SystemExit("the server stopped answering")
    return [link for link in links if link.socket in ready]


def _shake_hands(links: Sequence[Link]) -> None:
    """All in step, so that the server meets the same batches however fast this process runs."""
    while waiting := [link for link in links if link.channel and not link.channel.established]:
        for link in waiting:
            link.flush()
        for link in waiting:
            _readable([link])
        for link in waiting:
            link.receive()


def open_links(stack: ExitStack, port: int, context: SSL.Context | None, count: int) -> list[Link]:
    links = [stack.enter_context(closing(Link(port, context))) for _ in range(count)]
    _shake_hands(links)
    return links


def send_requests(links: Sequence[Link], target: str, size: int, seconds: float) -> list[float]:
    """Keep one request outstanding on each link, and give every latency in seconds."""
    options = encode_options(target)
    end = time.perf_counter() + seconds
    latencies = []
    waiting = list(links)
    for link in waiting:
        link.request(options)
    while waiting:
        for link in _readable(waiting):
            for reply in link.receive():
                now = time.perf_counter()
                expected = (_CONTENT, link.message_id.to_bytes(4), 0xFF)
                if len(reply) <= size or (reply[1], reply[4:8], reply[-size - 1]) != expected:
                    raise SystemExit(f"{target}: not a reply of {size} bytes: {reply[:12].hex()}")
                latencies.append(now - link.sent_at)
                if now < end:
                    link.request(options)
                else:
                    waiting.remove(link)
    return latencies


def send_refills(links: Sequence[Link]) -> None:
    """Make a cold refill on each new link.

    A device sends close_notify with its Finished. OpenSSL's client waits for the ACK first,
    which costs the server two more datagrams and shows that it has admitted the client.
    """
    _shake_hands(links)
    for link in links:
        link.close()
