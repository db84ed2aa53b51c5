"""Which peers the server remembers, and which it forgets first when there are too many."""

from collections import OrderedDict
from collections.abc import Sequence

from qeaas.dtls import states
from qeaas.dtls.peer import Peer
from qeaas.dtls.states import PeerState
from qeaas.network import Address

Queue = OrderedDict[Peer, None]
"""Peers, with the one to forget first at the front."""


class PeerTable:
    """A peer's state decides its queue, and it competes for room only within that queue.

    So a flood of hellos pushes out neither an open connection nor a handshake that has named a
    key or returned its cookie, and anonymous connections go before enrolled ones.
    """

    def __init__(self) -> None:
        self.unproven: Queue = OrderedDict()
        self.proven: Queue = OrderedDict()
        self.kem: Queue = OrderedDict()
        self.anonymous: Queue = OrderedDict()
        self.enrolled: Queue = OrderedDict()
        self.latest: set[Peer] = set()
        """The peers at whose address no later handshake has begun."""
        self._queues = {
            **dict.fromkeys(states.REFUSED | {PeerState.UNPROVEN}, self.unproven),
            **dict.fromkeys(states.KEM, self.kem),
            **dict.fromkeys(states.PROVEN, self.proven),
            PeerState.ANONYMOUS: self.anonymous,
            PeerState.ENROLLED: self.enrolled,
        }
        self._filed_in: dict[Peer, Queue] = {}
        self._at: dict[Address, list[Peer]] = {}

    def at(self, address: Address) -> Sequence[Peer]:
        """Give the peers at an address, newest first. Later changes leave the list as it is."""
        return self._at.get(address, ())

    def half_open(self) -> list[Peer]:
        return [*self.unproven, *self.proven, *self.kem]

    def open(self) -> list[Peer]:
        return [*self.anonymous, *self.enrolled]

    def add(self, peer: Peer) -> None:
        others = self.at(peer.attempt.address)
        self._at[peer.attempt.address] = [peer, *others]
        self.latest.difference_update(others)
        self.latest.add(peer)
        queue = self._filed_in[peer] = self._queues[peer.state]
        queue[peer] = None

    def refile(self, peer: Peer) -> None:
        """If its state calls for another queue, put it at the back of that. Forget one GONE."""
        old, new = self._filed_in.get(peer), self._queues.get(peer.state)
        if old is new or old is None:
            return
        del old[peer]
        if new is None:
            self._forget(peer)
        else:
            self._filed_in[peer] = new
            new[peer] = None

    def touch(self, peer: Peer) -> None:
        self._filed_in[peer].move_to_end(peer)

    def _forget(self, peer: Peer) -> None:
        del self._filed_in[peer]
        self.latest.discard(peer)
        address = peer.attempt.address
        if others := [other for other in self._at[address] if other is not peer]:
            self._at[address] = others
        else:
            del self._at[address]
