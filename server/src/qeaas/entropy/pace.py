"""How fast a source gives bytes, and how long it may be silent. Time is handed in."""

from collections import deque

from qeaas.entropy.interface import SourceError

STALL_SECONDS = 10.0
"""The silence that is a stall, unless the source has shown that it sends in rarer bursts."""

LONGEST_GAP = 60.0
"""A longer silence is never taken as the gap between two bursts."""

TRICKLE = 1000
"""Bytes a second. A slower source takes more than a minute to fill one block."""

_GAP_MEMORY_SECONDS = 600.0
_BUCKET_SECONDS = 0.25


def stalled(seconds: float) -> SourceError:
    return SourceError(f"it has stalled: no bytes for {seconds:.3g} s")


class Pace:
    """The rate counts only time spent waiting for the source, so idle hours do not lower it."""

    def __init__(self) -> None:
        self._gap = 0.0
        self._gap_at = 0.0
        self._buckets: deque[tuple[float, int]] = deque()  # seconds and bytes, oldest first
        self._seconds = 0.0
        self._bytes = 0

    @property
    def patience(self) -> float:
        """The silence that counts as a stall. The rate is taken over as long."""
        return max(STALL_SECONDS, 2 * self._gap)

    @property
    def rate(self) -> float | None:
        return self._bytes / self._seconds if self._seconds > 0 else None

    @property
    def trickles(self) -> bool:
        return self._seconds >= self.patience and self._bytes < TRICKLE * self._seconds

    def note_gap(self, seconds: float, now: float) -> None:
        """Bytes have come after a silence of `seconds`."""
        forgotten = now - self._gap_at > _GAP_MEMORY_SECONDS
        if seconds <= LONGEST_GAP and (seconds > self._gap or forgotten):
            self._gap, self._gap_at = seconds, now

    def note_read(self, seconds: float, size: int) -> None:
        self._seconds += seconds
        self._bytes += size
        if self._buckets and self._buckets[-1][0] < _BUCKET_SECONDS:
            earlier_seconds, earlier_size = self._buckets.pop()
            seconds, size = seconds + earlier_seconds, size + earlier_size
        self._buckets.append((seconds, size))
        while self._seconds - self._buckets[0][0] >= self.patience:
            seconds, size = self._buckets.popleft()
            self._seconds -= seconds
            self._bytes -= size
