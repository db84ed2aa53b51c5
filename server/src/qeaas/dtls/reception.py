"""Which first hello gets a handshake, and when."""

import functools
import time
from collections import Counter
from collections.abc import Callable

from qeaas.dtls import states
from qeaas.dtls.backlog import Backlog, Waiting
from qeaas.dtls.peer import Claim, Lane, Peer
from qeaas.dtls.replays import Replays
from qeaas.dtls.states import PeerState
from qeaas.dtls.table import PeerTable
from qeaas.modes import Mode
from qeaas.network import Address
from qeaas.service.attempts import Attempt, NotAdmitted, OverRate
from qeaas.service.early_bytes import EarlyBytes
from qeaas.service.gate import Gate
from qeaas.service.metrics import Result
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings
from qeaas.tls import records
from qeaas.tls.causes import Alert
from qeaas.tls.hello import Hello
from qeaas.tls.kem import purpose_of

_PEERS_AT_AN_ADDRESS = 4
_HELLOS_A_TURN = 16  # from each lane, before the socket is read again
_FOR_ONE_IDENTITY = 32  # hellos between two turns, and handshakes at once, without a cookie
_LOOK_AGAIN = 0.02  # seconds, while hellos wait for a handshake to grow old
_SHORT_WAIT = 2  # seconds, which a device sits out by repeating its hello
_ACCESS_DENIED = 49  # RFC 8446 section 6.2
_CROWDED = "too many handshakes are under way (see --max-handshakes)"


class Reception:
    """Hellos wait in their lanes, so that the handshakes under way end before more begin."""

    def __init__(
        self,
        settings: Settings,
        contexts: ServerContexts,
        gate: Gate,
        table: PeerTable,
        early_bytes: EarlyBytes,
    ) -> None:
        self.backlogs = {lane: Backlog(self._shed) for lane in Lane}
        self.call_for_turn: Callable[[], object] = lambda: self.take_turn(time.monotonic())
        """For a hello that joins a backlog when no datagram has come."""
        self._mtu = settings.mtu
        self._contexts = contexts
        self._gate = gate
        self._table = table
        self._early_bytes = early_bytes
        self._replays = Replays()
        self._arrivals: Counter[bytes] = Counter()
        self._for_one_identity = min(_FOR_ONE_IDENTITY, (table.shares[Lane.KEY].room + 1) // 2)

    def add(self, waiting: Waiting) -> None:
        lane = Lane.COOKIE
        if purpose_of(identity := waiting.hello.identity):
            lane = Lane.KEM
        elif identity is not None:
            self._arrivals[identity] += 1
            if self._arrivals[identity] <= _FOR_ONE_IDENTITY:
                lane = Lane.KEY
        self.backlogs[lane].add(waiting)

    def take_turn(self, now: float) -> float | None:
        """Start a few handshakes. Give the seconds until the next turn, if any hello is left."""
        self._arrivals.clear()
        pauses = [self._serve(lane, now) for lane, backlog in self.backlogs.items() if backlog]
        return min((pause for pause in pauses if pause is not None), default=None)

    def shed_silent(self, now: float) -> None:
        for backlog in self.backlogs.values():
            backlog.shed_silent(now)

    def _serve(self, lane: Lane, now: float) -> float | None:
        """Each step is done for all before the next, which keeps its code in the CPU's cache."""
        backlog, share = self.backlogs[lane], self._table.shares[lane]
        free, wanted = share.room - len(share), min(_HELLOS_A_TURN, len(backlog))
        leaving = share.next_to_go(wanted - free, now, overdue=backlog.overdue(now))
        taken = [backlog.take() for _ in range(min(wanted, free + len(leaving)))]
        screened = [(attempt, each) for each in taken if (attempt := self._screen(lane, each, now))]
        greeted = [
            (peer, each) for attempt, each in screened if (peer := self._seat(lane, attempt, each))
        ]
        for peer, waiting in greeted:
            peer.take_first_hello(waiting.record, waiting.hello)
        for peer, waiting in greeted:
            self._answer(peer, waiting.hello)
        for peer in leaving:
            if len(share) > share.room:
                if peer.claim is not Claim.SERVED:
                    share.note(finished=False)
                self._abandon(peer, Result.OVERLOAD, _CROWDED)
        if not backlog:
            return None
        return 0.0 if taken else _LOOK_AGAIN

    def _screen(self, lane: Lane, waiting: Waiting, now: float) -> Attempt | None:
        """Give None for a hello that is not worth a handshake, and so costs no memory."""
        attempt, identity = Attempt("coaps", waiting.address, now), waiting.hello.identity
        if lane is Lane.KEM and (purpose := purpose_of(identity)):
            self._gate.claim_kem(attempt, purpose)
        elif identity is not None:
            self._gate.claim_key(attempt, identity)
        self._gate.pace(attempt)
        if not (failure := attempt.failure):
            return attempt
        if self._gate.postpones(attempt, functools.partial(self._try_again, lane, waiting)):
            return None
        self._gate.refuse(attempt, failure)
        if alert := _alert_for(failure):
            waiting.send(records.fatal_alert(alert, waiting.record))
        return None

    def _try_again(self, lane: Lane, waiting: Waiting) -> None:
        self.backlogs[lane].add(waiting)
        self.call_for_turn()

    def _seat(self, lane: Lane, attempt: Attempt, waiting: Waiting) -> Peer | None:
        hello = waiting.hello
        if others := self._table.at(waiting.address):
            if any(peer.random == hello.random for peer in others):
                return None  # its copy waited in another lane
            self._make_way(waiting.address)
        if lane is Lane.KEY and (
            hello.random in self._replays
            or self._table.named.get(hello.identity, 0) >= self._for_one_identity
        ):
            self.backlogs[Lane.COOKIE].add(waiting._replace(heard_at=attempt.started))
            return None
        context = self._contexts.keyed if attempt.key else self._contexts.coaps
        peer = Peer(
            lane,
            attempt,
            hello,
            context=self._contexts.kem if lane is Lane.KEM else context,
            gate=self._gate,
            mtu=self._mtu,
            send=waiting.send,
        )
        self._table.add(peer)
        return peer

    def _answer(self, peer: Peer, hello: Hello) -> None:
        peer.answer_first_hello()
        self._table.refile(peer)
        if peer.lane is Lane.KEY and peer.state is not PeerState.GONE:
            self._replays.add(hello.random)
        if peer.state is PeerState.KEY_HELD:
            release = functools.partial(self._release, peer)
            self._early_bytes.draw(peer.attempt, hello.early, release)

    def _release(self, peer: Peer, data: bytes | None) -> None:
        peer.release_flight(data)
        self._table.refile(peer)

    def _make_way(self, address: Address) -> None:
        """A stray hello ends no handshake at its address, unless there are already several."""
        unfinished = [peer for peer in self._table.at(address) if peer.state in states.HALF_OPEN]
        for position, peer in enumerate(unfinished, start=2):
            if peer.state in states.REFUSED or position >= _PEERS_AT_AN_ADDRESS:
                self._abandon(peer, Result.TIMEOUT, "it started again")

    def _abandon(self, peer: Peer, result: Result, reason: str) -> None:
        peer.abandon(result, reason)
        self._table.refile(peer)

    def _shed(self, waiting: Waiting) -> None:
        attempt = Attempt("coaps", waiting.address)
        if (identity := waiting.hello.identity) is not None:
            attempt.mode = Mode.KEM if purpose_of(identity) else Mode.KEY
        self._gate.refuse(attempt, NotAdmitted(Result.OVERLOAD, "too many hellos are waiting"))


def _alert_for(failure: NotAdmitted) -> int | None:
    """None if the device should send its hello again, and not give up."""
    if isinstance(failure, OverRate):
        return _ACCESS_DENIED if failure.wait > _SHORT_WAIT else None
    if failure.result is Result.ANONYMOUS:
        return Alert.CERTIFICATE_REQUIRED.value
    return None if failure.result is Result.ERROR else Alert.UNKNOWN_PSK_IDENTITY.value
