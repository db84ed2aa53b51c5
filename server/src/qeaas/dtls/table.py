"""Which peers the server remembers, and which it forgets first when there are too many."""

from collections import OrderedDict
from collections.abc import Sequence

from qeaas.dtls.peer import Peer
from qeaas.network import Address

Queue = OrderedDict[Peer, None]
"""Peers, with the one to forget first at the front."""


class PeerTable:
    """Each peer is in one queue, and competes for room only with its own kind.

    So a flood of hellos pushes out neither an open connection nor a handshake that has shown a
    key or returned its cookie, and anonymous connections go before enrolled ones.
    """

    def __init__(self) -> None:
        self.unproven: Queue = OrderedDict()
        self.proven: Queue = OrderedDict()
        self.anonymous: Queue = OrderedDict()
        self.enrolled: Queue = OrderedDict()
        self._queue_of: dict[Peer, Queue] = {}
        self._at: dict[Address, list[Peer]] = {}

    def at(self, address: Address) -> Sequence[Peer]:
        """Give the peers at an address, newest first."""
        return self._at.get(address, ())

    def half_open(self) -> list[Peer]:
        return [*self.unproven, *self.proven]

    def open(self) -> list[Peer]:
        return [*self.anonymous, *self.enrolled]

    def place(self, peer: Peer, queue: Queue) -> None:
        """Put a peer, new or known, at the back of `queue`."""
        address = peer.attempt.address
        if (previous := self._queue_of.get(peer)) is None:
            self._at[address] = [peer, *self.at(address)]
        else:
            del previous[peer]
        queue[peer] = None
        self._queue_of[peer] = queue

    def touch(self, peer: Peer) -> None:
        self._queue_of[peer].move_to_end(peer)

    def remove(self, peer: Peer) -> None:
        if (queue := self._queue_of.pop(peer, None)) is None:
            return
        del queue[peer]
        address = peer.attempt.address
        # A new list, because a caller may be going through the old one.
        if others := [other for other in self._at[address] if other is not peer]:
            self._at[address] = others
        else:
            del self._at[address]
