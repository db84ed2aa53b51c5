"""The DTLS server: it finds each record's peer, keeps time, and bounds how many peers there are."""

from collections import Counter
from collections.abc import Callable

from qeaas.dtls import states
from qeaas.dtls.flights import Send
from qeaas.dtls.fragments import Fragments
from qeaas.dtls.peer import Peer
from qeaas.dtls.states import PeerState
from qeaas.dtls.table import PeerTable
from qeaas.modes import Mode
from qeaas.network import Address
from qeaas.service.attempts import Attempt, NotAdmitted, OverRate
from qeaas.service.gate import Gate
from qeaas.service.metrics import Result
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings
from qeaas.tls import records
from qeaas.tls.causes import Alert
from qeaas.tls.hello import Hello, fragment_of_first, in_one_record, inspect
from qeaas.tls.kem import purpose_of

_PEERS_AT_AN_ADDRESS = 4
# For each key identity, for all KEM hellos, and for all others. So a flood is shed cheaply.
_HELLOS_A_BATCH = 32
_REQUEST_PATIENCE = 3.0  # seconds after Finished, in which a lost first request is sent again
_SHORT_WAIT = 2  # seconds, which a device sits out by repeating its hello
_RETRANSMITTING = states.PROVEN | states.KEM
_ACCESS_DENIED = 49  # RFC 8446 section 6.2


class DtlsServer:
    """Datagrams and time go in. Each decrypted message of an admitted peer goes to `deliver`."""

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
        self._kem_queue_size = max(1, settings.max_handshakes // 4)
        self.fragments = Fragments(self._queue_size)
        self._hellos: Counter[bytes | Mode | None] = Counter()
        self._counted_until = 0.0

    def start_batch(self) -> None:
        """To be called before each run of datagrams that were waiting together."""
        self._hellos.clear()

    def receive(self, datagram: bytes, address: Address, send: Send, now: float) -> None:
        touched: list[Peer] = []
        for record in records.split(datagram):
            peers = self.table.at(address)
            if records.is_encrypted(record):
                for peer in peers:  # only its keys tell whose it is; the others drop it unharmed
                    self._pass_encrypted(peer, record, now)
                touched += peers
            elif fragment := fragment_of_first(record):
                if joined := self.fragments.add(address, fragment, now):
                    whole = in_one_record(joined.body, record)
                    if hello := inspect(whole):
                        hello = hello._replace(doubtful=joined.doubtful)
                        self._pass_hello(whole, hello, address, send, now)
                    break
            elif hello := inspect(record):
                if self._pass_hello(record, hello, address, send, now):
                    break  # one datagram pays for one handshake
            elif peers:
                self._pass_plaintext(peers[0], record, None, now)
        # After the whole datagram, so that Finished with close_notify behind it gets no ACK.
        for peer in touched:
            peer.flush()

    def send(self, peer: Peer, message: bytes) -> None:
        peer.send(message)
        self.table.refile(peer)

    def tick(self, now: float) -> None:
        """Retransmit and expire. To be called several times a second."""
        for peer in self.table.half_open():
            if now - peer.attempt.started > self._settings.handshake_timeout:
                self._abandon(peer, Result.TIMEOUT, "it did not finish the handshake")
            elif peer.state in _RETRANSMITTING and peer in self.table.latest:
                peer.retransmit_if_due()
                self.table.refile(peer)
        self._trim_handshakes()
        self._gate.clerk.tend()
        self.fragments.forget_before(now - self._settings.handshake_timeout)
        self._count_unasked(now - _REQUEST_PATIENCE)
        for queue in (self.table.anonymous, self.table.enrolled):
            while (
                queue and now - (peer := next(iter(queue))).heard_at > self._settings.idle_timeout
            ):
                self._close(peer)

    def close_revoked(self) -> None:
        """To be called when the registry has changed. Handshakes under way are refused too."""
        for peer in [*self.table.half_open(), *self.table.enrolled]:
            peer.review()
            self.table.refile(peer)

    def close_all(self) -> None:
        for peer in self.table.open():
            self._close(peer)

    def _count_unasked(self, until: float) -> None:
        """For devices that keep their connection, or whose close_notify was lost."""
        for queue in (self.table.anonymous, self.table.enrolled):
            for peer in reversed(queue):
                if peer.heard_at < self._counted_until:
                    break
                if peer.heard_at < until:
                    peer.count_if_unasked()
        self._counted_until = until

    def _pass_hello(
        self, record: bytes, hello: Hello, address: Address, send: Send, now: float
    ) -> bool:
        """Say whether it was the first of a new handshake."""
        if known := [peer for peer in self.table.at(address) if peer.random == hello.random]:
            self._pass_plaintext(known[0], record, hello, now)
        elif hello.sequence == 0:
            self._greet(Attempt("coaps", address, now), record, hello, send)
            return True
        return False

    def _greet(self, attempt: Attempt, record: bytes, hello: Hello, send: Send) -> None:
        if not self._screen(attempt, record, hello, send):
            return
        # A hello with no key share is retried anyway, and wolfSSL adds one only beside a cookie.
        cookie = not hello.has_key_share
        if attempt.mode is Mode.KEM:
            state, context = PeerState.KEM_OFFERED, self._contexts.kem
        else:
            cookie = cookie or not attempt.key or len(self.table.proven) >= self._queue_size
            state = PeerState.UNPROVEN if cookie else PeerState.KEY_NAMED
            cookie = cookie or attempt.needs_retry
            context = self._contexts.keyed if attempt.key else self._contexts.coaps
        peer = Peer(
            state,
            attempt,
            hello.random,
            cookie=cookie,
            context=context,
            gate=self._gate,
            mtu=self._settings.mtu,
            send=send,
        )
        if self.table.at(attempt.address):
            self._make_way(attempt.address)
        self.table.add(peer)
        self._pass_plaintext(peer, record, hello, attempt.started)

    def _screen(self, attempt: Attempt, record: bytes, hello: Hello, send: Send) -> bool:
        """Say whether a first hello is worth a handshake. One that is not costs no memory."""
        purpose = purpose_of(hello.identity)
        kind = Mode.KEM if purpose else hello.identity
        self._hellos[kind] += 1
        if self._hellos[kind] > _HELLOS_A_BATCH:
            self._gate.refuse(attempt, NotAdmitted(Result.OVERLOAD, "too many hellos are waiting"))
            return False
        if purpose:
            self._gate.claim_kem(attempt, purpose)
        elif hello.identity is not None:
            self._gate.claim_key(attempt, hello.identity)
        self._gate.pace(attempt)
        if failure := attempt.failure:
            self._gate.refuse(attempt, failure)
            if alert := _alert_for(failure):
                send(records.fatal_alert(alert, record))
        return failure is None

    def _pass_plaintext(self, peer: Peer, record: bytes, hello: Hello | None, now: float) -> None:
        peer.take_plaintext(record, hello, now)
        self.table.refile(peer)
        self._trim_handshakes()

    def _pass_encrypted(self, peer: Peer, record: bytes, now: float) -> None:
        before = peer.state
        messages = peer.take_encrypted(record, now, latest=peer in self.table.latest)
        if peer.state is not before:
            self.table.refile(peer)
            if before in states.HANDSHAKING:
                self._end_handshake(peer)
        if messages and peer.state in states.OPEN:
            self.table.touch(peer)
            for message in messages:
                self._deliver(peer, message)

    def _end_handshake(self, peer: Peer) -> None:
        """Make room for a peer in its new queue."""
        if peer.state not in states.OPEN:
            self._trim_handshakes()
            return
        table = self.table
        for other in table.at(peer.attempt.address):
            if other is not peer and other.state in states.OPEN:  # the device has rebooted
                other.drop()
                table.refile(other)
        if len(table.anonymous) + len(table.enrolled) > self._settings.max_connections:
            self._gate.warnings.warning("full", "Closing the quietest peer: see --max-connections")
            self._close(next(iter(table.anonymous or table.enrolled)))

    def _make_way(self, address: Address) -> None:
        """A stray hello ends no handshake at its address, unless there are already several."""
        unfinished = [peer for peer in self.table.at(address) if peer.state in states.HALF_OPEN]
        for position, peer in enumerate(unfinished, start=2):
            if peer.state in states.REFUSED or position >= _PEERS_AT_AN_ADDRESS:
                self._abandon(peer, Result.TIMEOUT, "it started again")

    def _trim_handshakes(self) -> None:
        table, size = self.table, self._queue_size
        for queue, room in (
            (table.unproven, size),
            (table.proven, size),
            (table.kem, self._kem_queue_size),
        ):
            while len(queue) > room:
                reason = "too many handshakes are under way (see --max-handshakes)"
                self._abandon(next(iter(queue)), Result.OVERLOAD, reason)

    def _abandon(self, peer: Peer, result: Result, reason: str) -> None:
        peer.abandon(result, reason)
        self.table.refile(peer)

    def _close(self, peer: Peer) -> None:
        peer.close()
        self.table.refile(peer)


def _alert_for(failure: NotAdmitted) -> int | None:
    """None if the device should send its hello again, and not give up."""
    if isinstance(failure, OverRate):
        return _ACCESS_DENIED if failure.wait > _SHORT_WAIT else None
    if failure.result is Result.ANONYMOUS:
        return Alert.CERTIFICATE_REQUIRED.value
    return None if failure.result is Result.ERROR else Alert.UNKNOWN_PSK_IDENTITY.value
