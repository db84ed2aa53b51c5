"""`random.Random` on a server's bytes."""

import operator
import random
import threading

from qeaas.client.api import Client, EntropyPath
from qeaas.client.forks import PerProcess
from qeaas.credentials import PATHS

_FLOAT_BITS = 53


class _Stock:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.unused = bytearray()


class Random(random.SystemRandom):
    """A `random.Random` whose every value is made of bytes from `client`, and of nothing else.

    As with `SystemRandom`, `seed` does nothing, and there is no state to get, set, pickle or copy.
    It fetches `buffer` bytes at a time from `path` (default: the client's), and raises
    `ClientError` when it needs more and cannot get them. Threads and forked children may share it.
    """

    def __init__(
        self, client: Client, path: EntropyPath | None = None, *, buffer: int = 1024
    ) -> None:
        if not isinstance(client, Client):
            raise TypeError("Random takes a qeaas.client.Client, and cannot be seeded")
        if path not in (None, *PATHS):
            raise ValueError("path must be 'direct' or 'mixed'")
        if operator.index(buffer) < 0:
            raise ValueError("buffer must not be negative")
        super().__init__()
        self._client = client
        self._path = path
        self._buffer = buffer
        self._stock = PerProcess(_Stock)

    def randbytes(self, n: int) -> bytes:
        if (n := operator.index(n)) < 0:
            raise ValueError("the number of bytes must not be negative")
        stock = self._stock.get()
        with stock.lock:
            if (missing := n - len(stock.unused)) > 0:
                stock.unused += self._client.fetch(max(missing, self._buffer), self._path)
            taken = bytes(stock.unused[:n])
            del stock.unused[:n]
        return taken

    def getrandbits(self, k: int) -> int:
        if (k := operator.index(k)) < 0:
            raise ValueError("the number of bits must not be negative")
        return int.from_bytes(self.randbytes((k + 7) // 8)) >> (-k % 8)

    def random(self) -> float:
        return self.getrandbits(_FLOAT_BITS) / (1 << _FLOAT_BITS)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """The inherited one keeps a spare value, which two threads or processes could both get."""
        return self.normalvariate(mu, sigma)
