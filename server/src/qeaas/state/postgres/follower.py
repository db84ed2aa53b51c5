"""The thread that keeps a replica up to date, and knows how far behind it is."""

import logging
import threading
import time
from collections.abc import Callable

from qeaas.state.model import StateError
from qeaas.state.postgres import layout
from qeaas.state.postgres.connections import Link
from qeaas.state.postgres.replica import HEAD, Progress, Replica
from qeaas.state.postgres.shared_store import SharedStore

log = logging.getLogger(__name__)

# A notification only makes it sooner: a pooler may pass on none, and silence proves nothing.
_POLL_SECONDS = 0.15
_LEAST_PAUSE = 0.05  # so that a run of changes is read in batches
_RETRY_SECONDS = 0.5
_PATIENCE = 2.0
_READING_PATIENCE = 10.0
_LATE_AFTER = 3.0


class Follower:
    """It asks at its own pace, so nothing that clients send can make it ask more often."""

    def __init__(self, store: SharedStore, on_progress: Callable[[Progress], None]) -> None:
        self.replica = Replica()
        self.caught_up_to = time.monotonic()
        """Every change that was committed before this time is in the replica."""
        self.failure: StateError | None = None
        self._store = store.within(_READING_PATIENCE)
        self._on_progress = on_progress
        self._link: Link | None = None
        self._stop = threading.Event()
        self._untold: list[Progress] = []
        with store.reading() as db:
            self._untold.append(self.replica.catch_up(db))
        try:
            self._poll()
            self._poll()  # since the first may have had much to tell
        except StateError:
            self._disconnect()
            raise
        # Not joined, since a database that hangs must not hold up the server's stop.
        threading.Thread(target=self._run, name="follower", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def is_cut_off(self) -> bool:
        return bool(self.failure) or time.monotonic() - self.caught_up_to > _LATE_AFTER

    def _run(self) -> None:
        while not self._stop.wait(_RETRY_SECONDS if self.failure else _LEAST_PAUSE):
            try:
                self._await_notice()
                self._poll()
            except StateError as error:
                self._disconnect()
                if not self.failure and not self._stop.is_set():
                    log.warning("%s Known devices are still served; see --registry-grace.", error)
                self.failure = error
            else:
                if self.failure:
                    log.info("The database answers again, and this worker has caught up")
                self.failure = None
        self._disconnect()

    def _await_notice(self) -> None:
        if self._link:
            with self._store.connections.explained():
                for _ in self._link.notifies(timeout=_POLL_SECONDS, stop_after=1):
                    pass

    def _poll(self) -> None:
        connections = self._store.connections
        with connections.explained():
            if self._link is None:
                self._link = connections.connect()
                self._link.execute("LISTEN qeaas")
            started = time.monotonic()
            query = f"SELECT * FROM ({layout.STAMP}) AS stamp LEFT JOIN ({HEAD}) AS head ON TRUE"
            rows = self._link.start("", _PATIENCE, query)
        layout.check(connections, self._store.owner, [row[:-2] for row in rows])
        if [row[-2:] for row in rows if row[-1]] != self.replica.head:
            with self._store.reading() as db:
                self._untold.append(self.replica.catch_up(db))
        self.caught_up_to = started
        while self._untold:
            self._on_progress(self._untold[0])
            del self._untold[0]

    def _disconnect(self) -> None:
        if self._link:
            self._link.close()
            self._link = None
