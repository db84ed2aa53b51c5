"""The DTLS server: it finds each record's peer, keeps time, and bounds the open connections."""

from collections.abc import Callable

from qeaas.dtls import states
from qeaas.dtls.backlog import Waiting
from qeaas.dtls.flights import Send
from qeaas.dtls.fragments import Fragments
from qeaas.dtls.peer import Peer
from qeaas.dtls.reception import Reception
from qeaas.dtls.table import PeerTable
from qeaas.network import Address
from qeaas.service.early_bytes import EarlyBytes
from qeaas.service.gate import Gate
from qeaas.service.metrics import Result
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings
from qeaas.tls import records
from qeaas.tls.causes import Alert
from qeaas.tls.hello import Hello, fragment_of_first, in_one_record, inspect

_REQUEST_PATIENCE = 3.0  # seconds after Finished, in which a lost first request is sent again
_HELLOS_IN_PARTS = 1024  # at most 10 MB
_RETRANSMITTING = states.PROVEN | states.KEM


class DtlsServer:
    """Datagrams and time go in. Each decrypted message of an admitted peer goes to `deliver`.

    A first hello only joins a backlog, so each run of datagrams needs `reception.take_turn` after.
    """

    def __init__(
        self,
        settings: Settings,
        contexts: ServerContexts,
        gate: Gate,
        early_bytes: EarlyBytes,
        deliver: Callable[[Peer, bytes], None],
    ) -> None:
        self.table = PeerTable(settings.max_handshakes)
        self.reception = Reception(settings, contexts, gate, self.table, early_bytes)
        self.fragments = Fragments(_HELLOS_IN_PARTS)
        self._settings = settings
        self._gate = gate
        self._early_bytes = early_bytes
        self._deliver = deliver
        self._counted_until = 0.0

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
                peer.abandon(Result.TIMEOUT, "it did not finish the handshake")
            elif peer.state in _RETRANSMITTING and peer in self.table.latest:
                peer.retransmit_if_due()
            self.table.refile(peer)
        self.reception.shed_silent(now)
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
            self.reception.add(Waiting(address, record, hello, send, now))
            return True
        else:  # its handshake is forgotten, and it would repeat this in vain
            send(records.fatal_alert(Alert.INTERNAL_ERROR.value))
        return False

    def _pass_plaintext(self, peer: Peer, record: bytes, hello: Hello | None, now: float) -> None:
        peer.take_plaintext(record, hello, now)
        self.table.refile(peer)

    def _pass_encrypted(self, peer: Peer, record: bytes, now: float) -> None:
        before = peer.state
        messages = peer.take_encrypted(record, now, latest=peer in self.table.latest)
        if peer.state is not before:
            self.table.refile(peer)
            if before in states.HANDSHAKING and peer.state in states.OPEN:
                self._end_handshake(peer)
        if messages and peer.state in states.OPEN:
            self.table.touch(peer)
            for message in messages:
                self._deliver(peer, message)

    def _end_handshake(self, peer: Peer) -> None:
        """Make room for a connection that has just opened."""
        self._early_bytes.confirm(peer.caller)
        table = self.table
        table.shares[peer.lane].note(finished=True)
        for other in table.at(peer.attempt.address):
            if other is not peer and other.state in states.OPEN:  # the device has rebooted
                other.drop()
                table.refile(other)
        if len(table.anonymous) + len(table.enrolled) > self._settings.max_connections:
            self._gate.warnings.warning("full", "Closing the quietest peer: see --max-connections")
            self._close(next(iter(table.anonymous or table.enrolled)))

    def _close(self, peer: Peer) -> None:
        peer.close()
        self.table.refile(peer)
