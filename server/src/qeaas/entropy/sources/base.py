"""What every hardware source does."""

from abc import ABC, abstractmethod

READ_SIZE = 128 * 1024
"""The most that is asked of a source at once: a PCIe card spends 1 ms on each sensor check."""


class Source(ABC):
    """Raw bytes, for one thread. Every failure is a `SourceError` that gives cause and cure."""

    default_claim = 7.0
    """Min-entropy in bits a byte, unless the operator claims another."""

    idle_read_size = READ_SIZE
    """How much to read each second while nobody draws, to notice a fault."""

    tested = "its output, after any processing of its own"
    """What the health tests see, once it is open. They cannot see past a source's own hash."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def open(self) -> str:
        """Open the source, or open it afresh after a failure, and say what it is."""

    @abstractmethod
    def read(self, limit: int) -> bytes:
        """Give up to about `limit` bytes, or none if none are ready yet. May block.

        A source that is sound but asks for a pause raises `Unavailable`.
        """

    @abstractmethod
    def close(self) -> None:
        """Let go of the source, if it is open."""
