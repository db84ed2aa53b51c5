"""Keeping a forked child apart from its parent."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from OpenSSL import SSL

from qeaas.tls.channel import Channel

_T = TypeVar("_T")


class _Process:
    generation = 0
    """Counts the forks that led to this process, whose id may have been an ancestor's too."""
    in_openssl = threading.RLock()


class PerProcess(Generic[_T]):
    """A value of which each process makes its own.

    A child neither uses nor frees the one that it inherits, since a thread of the parent may have
    been halfway through changing it.
    """

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._values: dict[tuple[int, int], _T] = {}

    def get(self) -> _T:
        process = (_Process.generation, os.getpid())  # C code forks without telling Python
        if process not in self._values:
            self._values.setdefault(process, self._make())  # of two threads, the first wins
        return self._values[process]


class ForkSafeChannel(Channel):
    """A fork waits for each of its calls, none of which blocks.

    OpenSSL has locks for the whole process, and one that is held at a fork stays so in the child.
    """

    def __init__(self, context: SSL.Context, mtu: int | None = None) -> None:
        with _Process.in_openssl:
            super().__init__(context, server=False, mtu=mtu)

    def feed(self, data: bytes) -> list[bytes]:
        with _Process.in_openssl:
            return super().feed(data)

    def send(self, data: bytes) -> None:
        with _Process.in_openssl:
            super().send(data)

    def retransmit_if_due(self) -> None:
        with _Process.in_openssl:
            super().retransmit_if_due()

    def close(self) -> None:
        with _Process.in_openssl:
            super().close()


def _begin_child() -> None:
    _Process.generation += 1
    _Process.in_openssl = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _Process.in_openssl.acquire(),
        after_in_parent=lambda: _Process.in_openssl.release(),
        after_in_child=_begin_child,
    )
