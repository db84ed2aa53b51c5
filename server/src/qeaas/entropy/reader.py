"""One source's thread, buffer and state. Every change of state is in this file."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from qeaas.entropy.conditioner import Conditioner
from qeaas.entropy.interface import MAX_DIRECT, SourceError, SourceHealth, SourceState, Unavailable
from qeaas.entropy.sources.base import READ_SIZE, Source

CAPACITY = 2 * MAX_DIRECT
"""Reading pauses while the buffer holds this much. One read's output may come on top."""

STALL_SECONDS = 3.0
RETRY_SECONDS = 1.0
IDLE_SECONDS = 1.0
EMPTY_READ_PAUSE = 0.01

log = logging.getLogger(__name__)


def stalled() -> SourceError:
    return SourceError(f"it has stalled: no bytes for {STALL_SECONDS:g} s")


class Reader:
    """Keeps a buffer of a source's conditioned bytes, which is empty unless it is healthy.

    `opened` gives the outcome of the first opening; if that failed, the thread has ended.
    `on_change` is called from any thread when there are new bytes or a new state.
    """

    def __init__(self, source: Source, claim: float, on_change: Callable[[], None]) -> None:
        self.opened: Future[str] = Future()
        self._source = source
        self._claim = claim
        self._on_change = on_change
        self._conditioner = Conditioner(claim)
        # A daemon, because nothing can interrupt a read that hangs in a driver.
        self._thread = threading.Thread(target=self._run, name=source.name, daemon=True)
        self._stopping = threading.Event()
        self._lock = threading.Condition()  # guards all that follows
        self._buffer = bytearray()
        self._state: SourceState = "starting"
        self._detail = "the start-up tests are running"
        self._deadline: float | None = None  # when the read in progress counts as a stall
        self._checked_at = time.time()
        self._raw_bytes = 0
        self._failures = 0

    def start(self) -> None:
        self.opened.set_running_or_notify_cancel()
        self._thread.start()

    def stop(self) -> None:
        """End the thread. `on_change` is not called after this returns."""
        with self._lock:
            self._stopping.set()
            self._buffer.clear()
            self._lock.notify()
        self._thread.join(0.5)

    def take(self, n: int) -> bytes | None:
        """Remove `n` bytes from the buffer, if it has them."""
        with self._lock:
            self._notice_stall()
            if len(self._buffer) < n:
                return None
            data = bytes(self._buffer[:n])
            del self._buffer[:n]
            if len(self._buffer) < CAPACITY:
                self._lock.notify()
            return data

    def health(self) -> SourceHealth:
        with self._lock:
            self._notice_stall()
            return SourceHealth(
                name=self._source.name,
                state=self._state,
                detail=self._detail,
                claimed_entropy=self._claim,
                estimated_entropy=self._conditioner.tests.estimate,
                checked_at=self._checked_at,
                raw_bytes=self._raw_bytes,
                failures=self._failures,
            )

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                description = self._source.open()
                if not self.opened.done():
                    self.opened.set_result(description)
                self._conditioner.restart()
                while not self._stopping.is_set():
                    self._step(description)
            except Exception as error:  # a fault of our own must close the direct path too
                if not self.opened.done():
                    self.opened.set_exception(error)
                    break
                self._quarantine(error)
                self._stopping.wait(RETRY_SECONDS)
        self._source.close()

    def _step(self, description: str) -> None:
        try:
            raw = self._read(self._wait_for_room())
        except Unavailable as pause:
            self._stopping.wait(pause.retry_after)
        else:
            self._store(self._conditioner.feed(raw), len(raw), description)

    def _wait_for_room(self) -> int:
        """Give the size of the next read."""
        with self._lock:
            wanted = self._lock.wait_for(lambda: len(self._buffer) < CAPACITY, IDLE_SECONDS)
        return READ_SIZE if wanted else self._source.idle_read_size

    def _read(self, limit: int) -> bytes:
        deadline = time.monotonic() + STALL_SECONDS
        with self._lock:
            self._deadline = deadline
        try:
            while not (raw := self._source.read(limit)) and time.monotonic() < deadline:
                if self._stopping.wait(EMPTY_READ_PAUSE):
                    break
        finally:
            with self._lock:
                self._deadline = None
        if time.monotonic() >= deadline:
            raise stalled()
        return raw

    def _notice_stall(self) -> None:
        """The thread cannot report a read that never returns, so its callers look at the clock."""
        if self._deadline is not None and time.monotonic() >= self._deadline:
            self._deadline = None
            self._quarantine(stalled())

    def _store(self, conditioned: bytes, raw_size: int, description: str) -> None:
        with self._lock:
            self._raw_bytes += raw_size
            if not conditioned or self._stopping.is_set():
                return
            del self._buffer[:-CAPACITY]  # an idle read pushes out the oldest bytes
            self._buffer += conditioned
            if self._state != "healthy":
                log.info("%s is healthy: it passed the start-up tests", self._source.name)
            self._enter("healthy", description)

    def _quarantine(self, error: Exception) -> None:
        reason = str(error) if isinstance(error, SourceError) else f"internal error: {error!r}"
        with self._lock:
            self._buffer.clear()
            if self._stopping.is_set():
                return
            if self._state != "quarantined":
                self._failures += 1
                log.warning("%s is quarantined: %s", self._source.name, reason)
            self._enter("quarantined", reason)

    def _enter(self, state: SourceState, detail: str) -> None:
        self._state = state
        self._detail = detail
        self._checked_at = time.time()
        self._on_change()
