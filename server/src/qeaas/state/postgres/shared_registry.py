"""The registry in PostgreSQL. A command asks the database, and a server its own replica."""

import logging
import time
from collections import OrderedDict
from contextlib import AbstractContextManager, suppress

from qeaas.modes import Mode
from qeaas.state.activity import ACTIVITY_FILE, read_rotations
from qeaas.state.lookup import BY_IDENTITY, device_of
from qeaas.state.model import Device, NotCaughtUp, StateError
from qeaas.state.postgres.follower import Follower
from qeaas.state.postgres.replica import HEAD, Progress
from qeaas.state.postgres.shared_store import SharedStore
from qeaas.state.registry import Registry
from qeaas.state.store import Tables
from qeaas.state.succession import lacks_any, replay, unknown_origins

log = logging.getLogger(__name__)

_MOST_MISSES = 16_384
_MOST_FOUND = 2048
_LEAST_GRACE = 2.0  # seconds, which a database that works may take to answer


class SharedRegistry(Registry):
    def __init__(self, store: SharedStore) -> None:
        name = store.connections.url.name
        super().__init__(store.owner.state, name, name)
        self._store = store
        self._follower: Follower | None = None
        self._grace = 0.0
        self._found: dict[str, Device] = {}
        self._found_at: object = None
        self._missed: OrderedDict[int, float] = OrderedDict()
        self._seen: object = None
        self._awaited: set[str] = set()
        self._replay_failed = False
        self._ledger.refresh()
        if self._ledger.revoked:
            self._restore_revocations()

    def close(self) -> None:
        if self._follower:
            self._follower.stop()

    def follow(self, grace: float) -> None:
        self._grace = max(grace, _LEAST_GRACE)
        self._follower = Follower(self._store, self._keep_up)

    def find(self, mode: Mode, identity: str, *, wait: bool = True) -> Device | None:
        if (follower := self._follower) is None:
            with self._reading() as db:
                device = self._one(db, BY_IDENTITY, identity)
        else:
            device = self._recall(follower, identity)
        return device if device and device.mode == mode else None

    def changed(self) -> bool:
        """The end of the grace is a change too, since it ends every connection.

        So is a revocation in the ledger alone, as after the folder has turned to another database.
        """
        seen = self._seen
        if self._follower:
            self._read_ledger()
            head = "too old" if self.is_too_old() else self._follower.replica.head
            self._seen = head, len(self._ledger.revoked)
            if seen != self._seen:
                self._found = {}
        else:
            with self._reading() as db:
                self._seen = db.run(HEAD)
        return seen != self._seen

    def caught_up_to(self) -> float:
        return self._follower.caught_up_to if self._follower else super().caught_up_to()

    def is_cut_off(self) -> bool:
        return bool(self._follower and self._follower.is_cut_off())

    def is_too_old(self) -> bool:
        return time.monotonic() - self.caught_up_to() > self._grace

    def _recall(self, follower: Follower, identity: str) -> Device | None:
        # Read first: the follower stores the rows, then the head, and then the time.
        caught_up_to, head = follower.caught_up_to, follower.replica.head
        if head is not self._found_at or len(self._found) > _MOST_FOUND:
            self._found, self._found_at = {}, head
        if (device := self._found.get(identity)) is None:
            if (row := follower.replica.row(identity)) is None:
                self._doubt(identity, caught_up_to)
                return None
            try:
                device = device_of(row, self._store.sealer.unseal, self._ledger)
            except ValueError as error:
                raise self._store.connections.explain(error) from None
            self._found[identity] = device
        if device.revoked is None and time.monotonic() - caught_up_to > self._grace:
            raise StateError(
                f"the database has not answered for over {self._grace:g} s (--registry-grace), "
                "so a revocation could have been missed"
            )
        return device

    def _doubt(self, identity: str, caught_up_to: float) -> None:
        """Raise unless the database has been asked since this identity was first missed."""
        if caught_up_to <= self._missed.setdefault(hash(identity), time.monotonic()):
            if len(self._missed) > _MOST_MISSES:
                self._missed.popitem(last=False)
            raise NotCaughtUp("it is not known here, and the database has not been asked since")

    def _keep_up(self, progress: Progress) -> None:
        """Each machine keeps the revocations, and so mends a database that has gone back."""
        self._read_ledger()
        if any(id_ not in self._ledger.revoked for id_ in progress.revoked):
            self.keep_revocations()
        if progress.anew and self._ledger.revoked:
            self._restore_revocations()
        resumable = any(old in progress.identities for old in self._awaited)
        if progress.anew or resumable or self._replay_failed:
            self._restore_rotations()

    def _read_ledger(self) -> None:
        with suppress(OSError):  # `keep_revocations` reports it
            self._ledger.refresh()

    def _restore_rotations(self) -> None:
        """One may follow a rotation that another machine made, and has yet to repeat."""
        rotations, self._replay_failed = [], False
        try:
            rotations = read_rotations(self._store.owner.state / ACTIVITY_FILE)
            with self._reading() as db:
                self._awaited = unknown_origins(db, rotations)
                if not lacks_any(db, rotations):
                    return
            log.warning("%s has lost rotations that were made here. Repeating them.", self._name)
            with self._writing() as db:
                replay(db, rotations)
        except StateError as error:  # as when another machine holds the lock for its own
            self._replay_failed = bool(rotations)
            log.warning("A rotation that the database has lost could not be repeated. %s", error)

    def _reading(self) -> AbstractContextManager[Tables]:
        return self._store.reading()

    def _writing(self) -> AbstractContextManager[Tables]:
        return self._store.writing()
