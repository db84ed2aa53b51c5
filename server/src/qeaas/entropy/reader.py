"""One source's thread, buffer and state. Every change of state is in this file."""

import dataclasses
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from qeaas.entropy.interface import (
    MAX_DIRECT,
    Change,
    Reading,
    SourceError,
    SourceHealth,
    SourceState,
    Unavailable,
)
from qeaas.entropy.pace import Pace, stalled
from qeaas.entropy.sources.base import READ_SIZE, Source

if TYPE_CHECKING:
    from qeaas.entropy.conditioner import Conditioner

CAPACITY = 2 * MAX_DIRECT
"""Reading pauses while the buffer holds this much. One read's output may come on top."""

RETRY_SECONDS = 1.0
IDLE_SECONDS = 1.0
EMPTY_READ_PAUSE = 0.01
READING_SECONDS = 60.0

_KEPT_CHANGES = 32
_KEPT_READINGS = 60
_SMALLEST_TIMED_READ = 512  # the time of a smaller one shows latency, not rate
_STARTING = "the start-up tests are running"

log = logging.getLogger(__name__)


class Reader:
    """Keeps a buffer of a source's conditioned bytes, which is empty unless it is in use.

    `opened` gives the outcome of the first opening; if that failed, the thread has ended.
    `on_change` is called from any thread when there are new bytes or a new state.
    """

    def __init__(self, source: Source, claim: float, on_change: Callable[[], None]) -> None:
        self.opened: Future[str] = Future()
        self._source = source
        self._on_change = on_change
        # A daemon, because nothing can interrupt a read that hangs in a driver.
        self._thread = threading.Thread(target=self._run, name=source.name, daemon=True)
        self._stopping = threading.Event()
        self._conditioner: Conditioner | None = None
        self._pace = Pace()
        self._silent_since: float | None = None
        self._lock = threading.Condition()  # guards all that follows
        self._buffer = bytearray()
        self._deadline: float | None = None  # when the read in progress counts as a stall
        self._next_reading = 0.0
        self._health = SourceHealth(source.name, "starting", _STARTING, claim, None, time.time())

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

    def take(self, n: int, leave: int = 0) -> bytes | None:
        """Remove `n` bytes from the buffer, if it has them and `leave` more."""
        with self._lock:
            self._notice_stall()
            if len(self._buffer) < n + leave:
                return None
            data = bytes(self._buffer[:n])
            del self._buffer[:n]
            if self._has_room():
                self._lock.notify()
            return data

    def health(self) -> SourceHealth:
        with self._lock:
            self._notice_stall()
            return self._health

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                description = self._source.open()
                with self._lock:
                    self._update(tested=self._source.tested)
                if not self.opened.done():
                    self.opened.set_result(description)
                conditioner = self._restart_conditioner()
                while not self._stopping.is_set():
                    self._step(conditioner, description)
            except Exception as error:  # a fault of our own must close the direct path too
                if not self.opened.done():
                    self.opened.set_exception(error)
                    break
                self._quarantine(error)
                self._stopping.wait(RETRY_SECONDS)
        self._source.close()

    def _restart_conditioner(self) -> "Conditioner":
        # Importing numpy is slow: a server with no hardware never does, and the loop never waits.
        from qeaas.entropy.conditioner import Conditioner

        self._conditioner = self._conditioner or Conditioner(self._health.claimed_entropy)
        self._conditioner.restart()
        return self._conditioner

    def _step(self, conditioner: "Conditioner", description: str) -> None:
        """Read once if there is room. Otherwise, after a while, read enough to notice a fault."""
        with self._lock:
            idle = not self._lock.wait_for(self._has_room, IDLE_SECONDS)
        wanted = left = self._source.idle_read_size if idle else READ_SIZE
        while left > 0 and not self._stopping.is_set():
            started = time.perf_counter()
            raw = self._read(left)
            if wanted >= _SMALLEST_TIMED_READ:
                self._pace.note_read(time.perf_counter() - started, len(raw))
            self._store(conditioner.feed(raw), len(raw), description)
            left = left - len(raw) if idle else 0

    def _has_room(self) -> bool:
        return len(self._buffer) < CAPACITY

    def _read(self, limit: int) -> bytes:
        """Give some bytes, or none after a pause that the source asked for."""
        now, patience = time.monotonic(), self._pace.patience
        deadline = now + patience
        self._silent_since = self._silent_since or now  # it outlasts a stall's reopening
        try:
            raw = self._read_until(limit, deadline)
        except Unavailable as pause:
            self._silent_since = None
            self._stopping.wait(pause.retry_after)
            return b""
        now = time.monotonic()
        if raw:
            self._pace.note_gap(now - self._silent_since, now)
            self._silent_since = None
        if now >= deadline:
            self._pace.note_read(patience, len(raw))
            raise stalled(patience)
        return raw

    def _read_until(self, limit: int, deadline: float) -> bytes:
        with self._lock:
            self._deadline = deadline
        try:
            while not (raw := self._source.read(limit)) and time.monotonic() < deadline:
                if self._stopping.wait(EMPTY_READ_PAUSE):
                    break
            return raw
        finally:
            with self._lock:
                self._deadline = None

    def _notice_stall(self) -> None:
        """The thread cannot report a read that never returns, so its callers look at the clock."""
        if self._deadline is not None and time.monotonic() >= self._deadline:
            self._deadline = None
            self._quarantine(stalled(self._pace.patience))

    def _store(self, conditioned: bytes, raw_size: int, description: str) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            before = self._health
            in_use = before.in_use or bool(conditioned)
            if conditioned:
                del self._buffer[:-CAPACITY]  # an idle read pushes out the oldest bytes
                self._buffer += conditioned
            state: SourceState
            if before.state == "quarantined" and not in_use:
                state, detail = before.state, before.detail
            elif self._pace.trickles:
                state, detail = (
                    "degraded",
                    f"it only trickles: {self._pace.rate:.3g} bytes a second",
                )
            else:
                state, detail = ("healthy", description) if in_use else ("starting", _STARTING)
            self._enter(state, detail, in_use=in_use, raw_bytes=before.raw_bytes + raw_size)
            if conditioned:
                self._on_change()

    def _quarantine(self, error: Exception) -> None:
        reason = str(error) if isinstance(error, SourceError) else f"internal error: {error!r}"
        with self._lock:
            self._buffer.clear()
            if not self._stopping.is_set():
                failures = self._health.failures + (self._health.state != "quarantined")
                self._enter("quarantined", reason, in_use=False, failures=failures)

    def _enter(self, state: SourceState, detail: str, **fields: Any) -> None:
        before, now = self._health, time.time()
        if lowest := self._conditioner and self._conditioner.tests.lowest:
            fields["estimated_entropy"], fields["estimated_by"] = lowest
        self._update(state=state, detail=detail, checked_at=now, rate=self._pace.rate, **fields)
        if state != before.state:
            self._update(changes=(*before.changes, Change(now, state, detail))[-_KEPT_CHANGES:])
            level = logging.INFO if state in ("starting", "healthy") else logging.WARNING
            log.log(level, "%s is %s: %s", before.name, state, detail)
            self._on_change()
        if state != "starting" and time.monotonic() >= self._next_reading:
            self._next_reading = time.monotonic() + READING_SECONDS
            reading = Reading(now, self._health.rate, self._health.estimated_entropy)
            self._update(readings=(*before.readings, reading)[-_KEPT_READINGS:])

    def _update(self, **fields: Any) -> None:
        self._health = dataclasses.replace(self._health, **fields)
