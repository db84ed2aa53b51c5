"""The DTLS server: datagrams and time in, datagrams and decrypted messages out."""

from collections import Counter
from collections.abc import Callable

from qeaas.dtls.peer import Peer, Send
from qeaas.dtls.table import PeerTable
from qeaas.network import Address
from qeaas.service.gate import Attempt, Gate, NotAdmitted
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings
from qeaas.tls import records
from qeaas.tls.channel import TlsError
from qeaas.tls.hello import Hello, carries_hello, inspect

_UNKNOWN_PSK_IDENTITY = 115  # RFC 8446 section 6.2
_PEERS_AT_AN_ADDRESS = 4
# For each key identity, and for all hellos with none. So a flood is shed before it costs much.
_HELLOS_A_BATCH = 32
_MAX_RECORDS = 1 << 24  # under AES-GCM's limit for one key (RFC 9147 section 4.5.3)
_MAX_FORGERIES = 1 << 36  # the same section; OpenSSL does not say which records fail, so all count


class DtlsServer:
    """Hands each decrypted message of an admitted peer to `deliver`."""

    def __init__(
        self,
        settings: Settings,
        contexts: ServerContexts,
        gate: Gate,
        deliver: Callable[[Peer, bytes], None],
    ) -> None:
        self.table = PeerTable()
        self._settings = settings
        self._contexts = contexts
        self._gate = gate
        self._deliver = deliver
        self._queue_size = settings.max_handshakes // 2
        self._hellos: Counter[bytes | None] = Counter()

    def start_batch(self) -> None:
        """To be called before each run of datagrams that were waiting together."""
        self._hellos.clear()

    def receive(self, datagram: bytes, address: Address, send: Send, now: float) -> None:
        touched: list[Peer] = []
        for record in records.split(datagram):
            peers = self.table.at(address)
            if records.is_encrypted(record):
                for peer in peers:
                    self._feed_encrypted(peer, record, now)
                touched += peers
            elif hello := inspect(record):
                if known := [peer for peer in peers if peer.random == hello.random]:
                    self._feed_plaintext(known[0], record, hello, now)
                elif hello.sequence == 0:
                    self._greet(Attempt("coaps", address, now), record, hello, send)
                    break  # one datagram pays for one handshake
            elif peers:
                self._feed_plaintext(peers[0], record, None, now)
        # After the whole datagram, so that Finished with close_notify behind it gets no ACK.
        for peer in touched:
            if peer.caller and not peer.channel.closed:
                peer.flush()

    def send(self, peer: Peer, message: bytes) -> None:
        if peer.channel.closed:
            return
        try:
            peer.channel.send(message)
        except TlsError:
            self.table.remove(peer)
            return
        peer.flush()
        peer.records_sent += 1
        if peer.records_sent >= _MAX_RECORDS:
            self._close(peer)

    def tick(self, now: float) -> None:
        """Retransmit and expire. To be called several times a second."""
        for peer in self.table.half_open():
            if now - peer.attempt.started > self._settings.handshake_timeout:
                self._abandon(peer, NotAdmitted("timeout", "it did not finish the handshake"))
            elif peer in self.table.proven and not peer.superseded:
                try:
                    peer.channel.retransmit_if_due()
                except TlsError as error:
                    self._fail(peer, error)
                peer.flush()
        for queue in (self.table.anonymous, self.table.enrolled):
            while (
                queue and now - (peer := next(iter(queue))).heard_at > self._settings.idle_timeout
            ):
                self._close(peer)

    def close_revoked(self) -> None:
        """To be called when the registry has changed. Handshakes under way are refused too."""
        for peer in [*self.table.half_open(), *self.table.enrolled]:
            try:
                self._gate.confirm(peer.attempt.caller)
            except NotAdmitted as failure:
                peer.attempt.failure = failure.with_traceback(None)
                if peer.caller:
                    self._gate.report(peer.attempt, failure)
                    self._close(peer)

    def close_all(self) -> None:
        for peer in self.table.open():
            self._close(peer)

    def _greet(self, attempt: Attempt, record: bytes, hello: Hello, send: Send) -> None:
        self._hellos[hello.identity] += 1
        if self._hellos[hello.identity] > _HELLOS_A_BATCH:
            self._gate.refuse(attempt, NotAdmitted("overload", "too many hellos are waiting"))
            return
        if hello.identity is not None:
            self._gate.claim_key(attempt, hello.identity)
        if attempt.failure:
            self._gate.refuse(attempt, attempt.failure)
            if attempt.failure.result != "error":  # the device should try again, not give up
                send(records.fatal_alert(_UNKNOWN_PSK_IDENTITY, record))
            return
        context = self._contexts.keyed if attempt.key else self._contexts.coaps
        peer = Peer(context, attempt, hello.random, self._settings.mtu, send)
        # The answer to a key is smaller than its hello, so that address needs no validation.
        # A hello with no key share is retried anyway, and wolfSSL adds one only beside a cookie.
        complete = attempt.key is not None and hello.has_key_share
        trusted = complete and len(self.table.proven) < self._queue_size
        if not trusted:
            peer.require_cookie()
        if self.table.at(attempt.address):
            self._make_way(attempt.address)
        self.table.place(peer, self.table.proven if trusted else self.table.unproven)
        self._feed(peer, record, hello, attempt.started)
        self._trim()

    def _make_way(self, address: Address) -> None:
        """Older handshakes at this address fall silent, but a stray hello does not end them."""
        unfinished = [peer for peer in self.table.at(address) if peer.caller is None]
        for position, peer in enumerate(unfinished, start=2):
            peer.superseded = True
            if peer.channel.closed or position >= _PEERS_AT_AN_ADDRESS:
                self._abandon(peer, NotAdmitted("timeout", "it started again"))

    def _feed_encrypted(self, peer: Peer, record: bytes, now: float) -> None:
        """Only its keys tell whose a record is, and the other peers drop it without harm."""
        if not peer.has_keys:  # OpenSSL would read it as plaintext, and fail the handshake
            return
        peer.records_received += 1
        if peer.records_received > _MAX_FORGERIES:
            self._close(peer)
        else:
            self._feed(peer, record, None, now)

    def _feed_plaintext(self, peer: Peer, record: bytes, hello: Hello | None, now: float) -> None:
        if peer.caller:  # nothing unauthenticated may touch an open connection
            return
        if record[0] == records.ALERT or carries_hello(record):
            self._feed(peer, record, hello, now)
        elif record[0] == records.ACK:
            # wolfSSL sends one when it cannot decrypt yet. OpenSSL would fail the handshake on it.
            peer.credit(record)
            peer.answer(record, None, now)

    def _feed(self, peer: Peer, record: bytes, hello: Hello | None, now: float) -> None:
        channel = peer.channel
        if peer.caller is None:
            peer.credit(record)
        if channel.closed:
            peer.repeat_refusal()
            return
        try:
            messages = channel.feed(record)
            if peer.caller is None:
                if not channel.established:
                    self._continue_handshake(peer, record, hello, now)
                    return
                self._admit(peer, now)
        except (TlsError, NotAdmitted) as error:
            self._fail(peer, error)
            return
        if channel.closed:
            self.table.remove(peer)
        elif messages:
            peer.heard_at = now
            self.table.touch(peer)
            for message in messages:
                self._deliver(peer, message)

    def _continue_handshake(
        self, peer: Peer, record: bytes, hello: Hello | None, now: float
    ) -> None:
        if peer.channel.closed:
            raise NotAdmitted("error", "it closed the connection during the handshake")
        if not peer.superseded or not records.is_encrypted(record):
            peer.answer(record, hello, now)
        if peer.attempt.address_validated and peer in self.table.unproven:
            self.table.place(peer, self.table.proven)
            self._trim()

    def _admit(self, peer: Peer, now: float) -> None:
        table = self.table
        caller = self._gate.admit(peer.attempt, peer.channel.connection)
        peer.establish(caller)
        peer.heard_at = now
        for other in table.at(peer.attempt.address):
            if other is not peer and other.caller:  # the device has rebooted
                other.channel.closed = True
                table.remove(other)
        table.place(peer, table.anonymous if caller.anonymous else table.enrolled)
        if len(table.anonymous) + len(table.enrolled) > self._settings.max_connections:
            self._gate.warnings.warning("full", "Closing the quietest peer: see --max-connections")
            self._close(next(iter(table.anonymous or table.enrolled)))

    def _fail(self, peer: Peer, error: Exception) -> None:
        if peer.caller:
            peer.flush()
            self.table.remove(peer)
            return
        self._gate.refuse(peer.attempt, error)
        if isinstance(error, NotAdmitted):
            peer.channel.output()  # the ACK of a Finished that OpenSSL took and we do not
            peer.channel.close()
        peer.refuse()
        # A repeated hello is refused afresh. A repeated Finished needs the alert kept.
        if peer.attempt.address_validated:
            self.table.place(peer, self.table.unproven)
            self._trim()
        else:
            self.table.remove(peer)

    def _trim(self) -> None:
        for queue in (self.table.unproven, self.table.proven):
            while len(queue) > self._queue_size:
                reason = "too many handshakes are under way (see --max-handshakes)"
                self._abandon(next(iter(queue)), NotAdmitted("overload", reason))

    def _abandon(self, peer: Peer, why: NotAdmitted) -> None:
        if not peer.channel.closed:
            self._gate.refuse(peer.attempt, why)
        self.table.remove(peer)

    def _close(self, peer: Peer) -> None:
        peer.channel.close()
        peer.flush()
        self.table.remove(peer)
