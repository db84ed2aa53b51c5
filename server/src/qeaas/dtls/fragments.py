"""Joining the fragments of first hellos, each of which would cost OpenSSL 55 KB."""

from collections import OrderedDict
from typing import NamedTuple

from qeaas.network import Address
from qeaas.tls.hello import Fragment

_ONE_SENDING = 0.2  # seconds, within which the fragments that were sent together arrive
_RANDOM_END = 34  # a hello starts with two bytes of version, and 32 that are its own


class Joined(NamedTuple):
    """Nothing in a fragment says which hello it is from.

    So one that came slowly is `doubtful`: it may have a part of an earlier hello in it, and a
    fault in it must not be blamed on the client.
    """

    body: bytes
    doubtful: bool


class _Assembly:
    """One address's hello. In each mask a bit stands for a byte."""

    __slots__ = ("_body", "_echoes", "_held", "_joined", "_since", "heard_at", "total")

    def __init__(self, total: int) -> None:
        self.total = total
        self.heard_at = self._since = 0.0
        self._body = bytearray(total)  # once joined it stays, to tell a repeat from a new hello
        self._joined = False
        self._held = 0
        self._echoes = 0  # held, and the same as in the hello before

    def add(self, offset: int, data: bytes, now: float) -> Joined | None:
        place, mask = slice(offset, offset + len(data)), ((1 << len(data)) - 1) << offset
        if offset == 0 and not self._body.startswith(data[:_RANDOM_END]):  # a new hello
            self._held = 0 if self._held & 1 else self._held & ~self._echoes
            self._echoes = 0
        if self._joined and self._body[place] == data:
            self._echoes |= mask & ~self._held
        else:
            self._echoes &= ~mask
            self._body[place] = data
        if not self._held:
            self._since = now
        self._held |= mask
        self.heard_at = now
        if self._held.bit_count() < self.total:
            return None
        doubtful = now - self._since > _ONE_SENDING and self._echoes != self._held
        self._held = self._echoes = 0
        self._joined = True
        return Joined(bytes(self._body), doubtful)


class Fragments:
    """Keeps one hello of at most 8 KB for each of the `room` addresses that were heard last."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._assemblies: OrderedDict[Address, _Assembly] = OrderedDict()

    def __len__(self) -> int:
        return len(self._assemblies)

    def add(self, address: Address, fragment: Fragment, now: float) -> Joined | None:
        """Give the hello that this completes. Fragments may overlap, and come in any order."""
        if fragment.offset + len(fragment.data) > fragment.total:
            return None
        assembly = self._assemblies.pop(address, None)
        if assembly is None or assembly.total != fragment.total:
            assembly = _Assembly(fragment.total)
        self._assemblies[address] = assembly
        if len(self._assemblies) > self._room:
            self._assemblies.popitem(last=False)
        return assembly.add(fragment.offset, fragment.data, now)

    def forget_before(self, time: float) -> None:
        while self._assemblies and next(iter(self._assemblies.values())).heard_at < time:
            self._assemblies.popitem(last=False)
