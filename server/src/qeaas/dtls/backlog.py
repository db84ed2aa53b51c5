"""First hellos that wait for a handshake. One costs a hundredth of what its handshake will."""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from qeaas.dtls.flights import Send
from qeaas.network import Address
from qeaas.tls.hello import Hello

_ROOM = 12 << 20  # bytes, for some 6,000 enrolled devices; any more repeat their hellos
_OVERHEAD = 1000  # bytes of Python's objects around each
_OVERDUE = 3.0  # seconds, which leaves a device most of its eight
_LONGEST_SILENCE = 4.0  # seconds; a device that still waits repeats its hello sooner


class Waiting(NamedTuple):
    address: Address
    record: bytes
    hello: Hello
    send: Send
    heard_at: float


class Backlog:
    """The hello that was heard last is served first.

    A fleet is through just as soon that way. Under a flood, first come first served would answer
    every device too late.
    """

    def __init__(self, shed: Callable[[Waiting], None]) -> None:
        self._shed = shed
        self._waiting: OrderedDict[tuple[Address, bytes], Waiting] = OrderedDict()
        self._bytes = 0
        self._since = 0.0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, waiting: Waiting) -> None:
        """A repeat takes the place of the first copy."""
        if not self._waiting:
            self._since = waiting.heard_at
        key = waiting.address, waiting.hello.random
        if earlier := self._waiting.pop(key, None):
            self._bytes -= _size(earlier)
        self._waiting[key] = waiting
        self._bytes += _size(waiting)
        while self._bytes > _ROOM:
            self._shed(self.take(newest=False))

    def take(self, *, newest: bool = True) -> Waiting:
        _, waiting = self._waiting.popitem(last=newest)
        self._bytes -= _size(waiting)
        return waiting

    def overdue(self, now: float) -> bool:
        """Whether it has not been empty for a long time."""
        return now - self._since > _OVERDUE

    def shed_silent(self, now: float) -> None:
        waiting = self._waiting
        while waiting and now - next(iter(waiting.values())).heard_at > _LONGEST_SILENCE:
            self._shed(self.take(newest=False))


def _size(waiting: Waiting) -> int:
    return len(waiting.record) + len(waiting.hello.identity or b"") + _OVERHEAD
