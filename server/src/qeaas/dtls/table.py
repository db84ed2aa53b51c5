"""Which peers the server remembers, and which it forgets first when there are too many."""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence

from qeaas.dtls import states
from qeaas.dtls.peer import Claim, Lane, Peer
from qeaas.dtls.states import PeerState
from qeaas.network import Address

Queue = OrderedDict[Peer, None]
"""Peers, with the one to forget first at the front."""

_GRACE = 2.0  # seconds, for a slow board or a few lost datagrams
_GRACE_IN_A_FLOOD = 0.05
_FEWEST_FOR_A_FLOOD = 8


class Share:
    """One lane's part of --max-handshakes."""

    def __init__(self, room: int) -> None:
        self.room = max(1, room)
        self.queues: dict[Claim, Queue] = {claim: OrderedDict() for claim in Claim}
        self._flood_at = max(room // 2, _FEWEST_FOR_A_FLOOD)
        self._unfinished = 0  # how many more have been pushed out lately than have finished

    def __len__(self) -> int:
        return sum(map(len, self.queues.values()))

    def note(self, *, finished: bool) -> None:
        step = -1 if finished else 1
        self._unfinished = min(max(self._unfinished + step, 0), 2 * self._flood_at)

    def next_to_go(self, count: int, now: float, *, overdue: bool) -> list[Peer]:
        """A young handshake keeps its place, or in a crowd none would live to its end.

        But a flood must not hold every place. It differs from a crowd in that most never finish.
        """
        if count <= 0:
            return []
        flooded = overdue and self._unfinished >= self._flood_at
        old = itertools.chain(
            self._older(Claim.SERVED, now if overdue else now - _GRACE),
            self._older(Claim.UNPROVEN, now - (_GRACE_IN_A_FLOOD if flooded else _GRACE)),
            self._older(Claim.PROVEN, now - _GRACE),
        )
        return list(itertools.islice(old, count))

    def _older(self, claim: Claim, time: float) -> Iterator[Peer]:
        return itertools.takewhile(lambda peer: peer.attempt.started <= time, self.queues[claim])


class PeerTable:
    """A handshake competes for room only within its lane.

    So a flood of hellos pushes out neither an open connection nor an enrolled device's handshake,
    and anonymous connections go before enrolled ones.
    """

    def __init__(self, max_handshakes: int) -> None:
        self.shares = {
            Lane.KEY: Share(max_handshakes // 2),
            Lane.KEM: Share(max_handshakes // 4),
            Lane.COOKIE: Share(max_handshakes // 2),
        }
        self.anonymous: Queue = OrderedDict()
        self.enrolled: Queue = OrderedDict()
        self.latest: set[Peer] = set()
        """The peers at whose address no later handshake has begun."""
        self.named: Counter[bytes | None] = Counter()
        """How many handshakes each identity has in the key lane."""
        self._filed_in: dict[Peer, Queue] = {}
        self._at: dict[Address, list[Peer]] = {}

    def at(self, address: Address) -> Sequence[Peer]:
        """Give the peers at an address, newest first. Later changes leave the list as it is."""
        return self._at.get(address, ())

    def half_open(self) -> list[Peer]:
        queues = (queue for share in self.shares.values() for queue in share.queues.values())
        return list(itertools.chain.from_iterable(queues))

    def open(self) -> list[Peer]:
        return [*self.anonymous, *self.enrolled]

    def add(self, peer: Peer) -> None:
        others = self.at(peer.attempt.address)
        self._at[peer.attempt.address] = [peer, *others]
        self.latest.difference_update(others)
        self.latest.add(peer)
        if peer.lane is Lane.KEY:
            self.named[peer.identity] += 1
        queue = self._filed_in[peer] = self.shares[peer.lane].queues[Claim.UNPROVEN]
        queue[peer] = None

    def refile(self, peer: Peer) -> None:
        """If its state calls for another queue, put it at the back of that. Forget one GONE."""
        old, new = self._filed_in.get(peer), self._queue_for(peer)
        if old is new or old is None:
            return
        del old[peer]
        if peer.lane is Lane.KEY and old is not self.enrolled:
            self._end_of_named(peer)
        if new is None:
            self._forget(peer)
        else:
            self._filed_in[peer] = new
            new[peer] = None

    def touch(self, peer: Peer) -> None:
        self._filed_in[peer].move_to_end(peer)

    def _queue_for(self, peer: Peer) -> Queue | None:
        if peer.state in states.HALF_OPEN:
            return self.shares[peer.lane].queues[peer.claim]
        if peer.state is PeerState.GONE:
            return None
        return self.enrolled if peer.state is PeerState.ENROLLED else self.anonymous

    def _end_of_named(self, peer: Peer) -> None:
        if peer.state not in states.HALF_OPEN and (count := self.named.pop(peer.identity)) > 1:
            self.named[peer.identity] = count - 1

    def _forget(self, peer: Peer) -> None:
        del self._filed_in[peer]
        self.latest.discard(peer)
        address = peer.attempt.address
        if others := [other for other in self._at[address] if other is not peer]:
            self._at[address] = others
        else:
            del self._at[address]
