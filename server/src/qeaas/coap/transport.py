"""The DTLS server as a transport of aiocoap. All use of aiocoap's internals is here."""

import logging
import time
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import aiocoap  # type: ignore[import-untyped]
from aiocoap.messagemanager import MessageManager  # type: ignore[import-untyped]
from aiocoap.tokenmanager import TokenManager  # type: ignore[import-untyped]

from qeaas.coap.messages import Site, Unfinished, decode
from qeaas.dtls.peer import Peer
from qeaas.dtls.server import DtlsServer
from qeaas.service.early_bytes import EarlyBytes
from qeaas.service.gate import Gate
from qeaas.service.joining import Joining
from qeaas.service.routes import Routes
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings

_CON_HEADER, _RESET_HEADER = 0x4, b"\x70\x00"

_Replies = dict[bytes, tuple[float, bytes | None]]
"""One connection's recent requests, each with when it came and, once made, its reply."""


class _Memory(NamedTuple):
    """What is kept for one connection."""

    replies: _Replies
    unfinished: Unfinished


class _Tuning(aiocoap.TransportTuning):  # type: ignore[misc]
    """Every reply comes within two seconds, so all are piggybacked and none waits for an ACK."""

    EMPTY_ACK_DELAY = 10.0


class _Messages(MessageManager):  # type: ignore[misc]
    """aiocoap would keep every reply for 247 s. `Transport` keeps a few on each connection."""

    def _deduplicate_message(self, message: Any) -> bool:
        return False


class _Remote:
    """aiocoap's endpoint address, made for one request so that the reply finds its way back."""

    __slots__ = ("caller", "peer", "replies", "request", "unfinished")
    is_multicast = is_multicast_locally = False

    def __init__(self, peer: Peer, request: bytes, memory: _Memory) -> None:
        self.peer = peer
        self.replies, self.unfinished = memory
        self.caller = peer.caller
        self.request = request

    def as_response_address(self) -> "_Remote":
        return self


class Transport:
    """aiocoap's message interface, for a server that sends no requests."""

    def __init__(
        self, settings: Settings, contexts: ServerContexts, gate: Gate, routes: Routes
    ) -> None:
        early_bytes = EarlyBytes(routes.supply, gate.usage)
        self.dtls = DtlsServer(settings, contexts, gate, early_bytes, self._deliver)
        self._memories: WeakKeyDictionary[Peer, _Memory] = WeakKeyDictionary()
        self._max_duplicates = settings.max_duplicates
        self._tuning = _Tuning()
        self._lifetime = self._tuning.EXCHANGE_LIFETIME
        self._usage = gate.usage
        joining = Joining(gate.keyring, gate.clerk, routes.supply, gate.usage)
        site = Site(settings, routes, joining, gate.rotation)
        self._context = aiocoap.Context(serversite=site)
        self._context.log.setLevel(logging.ERROR)  # its warnings are a peer's to cause
        tokens = TokenManager(self._context)
        self._messages = tokens.token_interface = _Messages(tokens)
        self._messages.message_interface = self

    def send(self, message: Any) -> None:
        peer, request, replies = message.remote.peer, message.remote.request, message.remote.replies
        # aiocoap numbers NON replies from one counter for all peers, which wraps too soon under
        # load (section 4.4). The request's ID is not reused, by the peer's own duty.
        message.mid = int.from_bytes(request[2:4])
        reply = message.encode()
        if request in replies and message.mtype is aiocoap.ACK:
            replies[request] = (replies[request][0], reply)
        self.dtls.send(peer, reply)

    def _deliver(self, peer: Peer, data: bytes) -> None:
        """Take a message. Only the very same bytes count as a duplicate (RFC 7252 4.5)."""
        now = time.monotonic()
        if (memory := self._memories.get(peer)) is None:
            memory = self._memories[peer] = _Memory({}, {})
        replies = memory.replies
        if (seen := replies.get(data)) and now - seen[0] < self._lifetime:
            if seen[1] is not None:
                self.dtls.send(peer, seen[1])
            return
        message = decode(data, _Remote(peer, data, memory))
        if message is None or not message.code.is_request():
            if len(data) >= 4 and data[0] >> 4 == _CON_HEADER:  # sections 4.2 and 4.3
                self.dtls.send(peer, _RESET_HEADER + data[2:4])
            return
        if not replies and message.opt.uri_path == ("key",):
            self._usage.refilled_by_handshake(peer.caller)  # it asks only because it was told to
        replies.pop(data, None)
        replies[data] = (now, None)
        if len(replies) > self._max_duplicates:
            del replies[next(iter(replies))]
        message.transport_tuning = self._tuning
        self._messages.dispatch_message(message)
