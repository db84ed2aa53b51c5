"""The changes that boards bring about: joining by invitation, and taking a new key.

A key that is handed over the channel stays unconfirmed until its first use. Until then the same
request gets the same key, so a reply that is lost costs nothing.
"""

import hashlib
import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.state import succession
from qeaas.state.activity import ACTIVITY_FILE, add_rotations
from qeaas.state.enrolment import hash_token, new_key
from qeaas.state.file_store import FileStore
from qeaas.state.fleet import Fleet
from qeaas.state.ledger import Ledger
from qeaas.state.lookup import BY_IDENTITY, CURRENT_BY_ID, one_device
from qeaas.state.model import Activity, Device, Event, Scope, StateError, Succession
from qeaas.state.store import Holder, Store, Tables

log = logging.getLogger(__name__)

SIGHTING_PAUSE = 3600.0
"""Seconds between two records of one old key's use, so that a clone cannot fill the history."""

_ADD_KEY = f"""
INSERT INTO keys (identity, key, member, issued, origin, mode, scope, confirmed)
VALUES (?, ?, ?, ?, 'joined', '{Mode.KEY}', '{Scope.ALL}', FALSE)
"""
_ADD_MEMBER = """
INSERT INTO members (id, name, identity, enrolled, invitation, hardware) VALUES (?, ?, ?, ?, ?, ?)
"""
_SUCCESSOR = "SELECT identity FROM keys WHERE member = ? AND replaces = ? AND retired IS NULL"
_NAME_TAKEN = """
SELECT EXISTS (SELECT 1 FROM members WHERE name = ?1 AND revoked IS NULL)
    OR EXISTS (SELECT 1 FROM members WHERE name = ?1 AND revoked IS NOT NULL)
"""


class Grant(NamedTuple):
    """A key for a board, and the name of the device that it is."""

    identity: str
    key: bytes
    name: str

    def __repr__(self) -> str:
        return f"Grant({self.identity!r}, name={self.name!r})"


class JoinRefusal(Enum):
    UNKNOWN = "unknown invitation"
    CLOSED = "invitation closed"
    EXPIRED = "invitation expired"
    USED_UP = "invitation used up"
    SPENT = "this board has joined before, and is revoked or has used its key"


class JoinRefused(QeaasError):
    """`member` is the id of the invitation or the device, if the request named one."""

    def __init__(self, reason: JoinRefusal, known: Device | None = None) -> None:
        super().__init__(f"{reason.value} ({known.name!r})" if known else reason.value)
        self.reason = reason
        self.member = known.id if known else None


class Keyring:
    """Each call blocks. Make them from one thread at a time.

    The registry is the folder's own, unless a `store` is given.
    """

    def __init__(self, state: Path, store: Store | None = None) -> None:
        self._store = store or FileStore(state)
        self._rotations = state / ACTIVITY_FILE
        self._ledger = Ledger(state)
        self._fleet = Fleet(self._store)
        self._sightings: dict[str, float] = {}

    def join(self, token: bytes, mac: bytes, secret: bytes) -> Grant:
        """The secret alone says which device this is. The MAC address is only a claim."""
        id_ = hashlib.sha256(b"qeaas join" + secret).hexdigest()[:32]
        with self._reading() as db:  # so that no stranger makes others wait for the write lock
            if grant := self._earlier_join(db, id_):
                return grant
            self._open_invitation(db, token)
        with self._store.writing() as db:
            if grant := self._earlier_join(db, id_):
                return grant
            invitation, now = self._open_invitation(db, token), time.time()
            identity, key = new_key()
            name = _free_name(db, f"{invitation.name}-{mac.hex()}")
            sealed = db.seal(key, Holder(identity, id_, Mode.KEY, Scope.ALL))
            db.run(_ADD_MEMBER, [id_, name, identity, now, invitation.identity, mac.hex(":")])
            db.run(_ADD_KEY, [identity, sealed, id_, now])
        return Grant(identity, key, name)

    def next_key(self, identity: str) -> Grant | None:
        """Give the key that is to follow this one, or None if no rotation is pending for it."""
        self.first_use(identity)
        with self._reading() as db:
            if not ((old := self._find(db, identity)) and old.rotating):
                return None
        with self._store.writing() as db:
            if not ((old := self._find(db, identity)) and old.rotating):
                return None
            while not db.run(_SUCCESSOR, [old.id, identity]):  # again if the identity is taken
                succession.add_successor(db, identity, *new_key(), time.time())
            new = self._find(db, db.value(_SUCCESSOR, [old.id, identity]))
            if not (new and new.key):
                return None
            record = succession.record_of(db, new.identity)
        self._keep(record)
        return Grant(new.identity, new.key, old.name)

    def first_use(self, identity: str) -> bool:
        """Note a finished handshake, which ends the old key. Give whether it was the first."""
        with self._reading() as db:
            if not ((device := self._find(db, identity)) and device.fresh):
                return False
        with self._store.writing() as db:
            if not ((device := self._find(db, identity)) and device.fresh):
                return False
            if db.value("SELECT replaces FROM keys WHERE identity = ?", [identity]):
                succession.finish(db, identity, time.time())
            else:
                db.run("UPDATE keys SET confirmed = TRUE WHERE identity = ?", [identity])
            record = succession.record_of(db, identity)
        self._keep(record)
        return True

    def clone_seen(self, identity: str, address: str, at: float | None = None) -> None:
        """Note that someone has proved to hold a key that a rotation has ended.

        With the same `at`, a note that seemed to fail is not doubled by making it again.
        """
        if time.monotonic() < self._sightings.get(identity, 0.0):
            return
        with self._reading() as db:
            device = self._find(db, identity)
        if device and device.old_key:
            at = at or time.time()
            self._fleet.record({device.id: Activity(clone_seen=at, clone_address=address)})
            detail = f"old key {identity} used from {address}"
            self._fleet.note(Event(at, "likely clone", device.name, detail))
            self._sightings[identity] = time.monotonic() + SIGHTING_PAUSE

    def _keep(self, record: list[Succession]) -> None:
        try:
            if record:
                add_rotations(self._rotations, record)
        except StateError as error:
            log.warning("Make a new backup, as an older one cannot follow a rotation. %s", error)

    def _earlier_join(self, db: Tables, id_: str) -> Grant | None:
        device = one_device(db, self._ledger, CURRENT_BY_ID, id_)
        if device and device.fresh and device.key:
            return Grant(device.identity, device.key, device.name)
        if device or id_ in self._ledger.revoked:
            raise JoinRefused(JoinRefusal.SPENT, device)
        return None

    def _open_invitation(self, db: Tables, token: bytes) -> Device:
        invitation = self._find(db, hash_token(token))
        if invitation is None or invitation.mode is not Mode.INVITATION:
            raise JoinRefused(JoinRefusal.UNKNOWN)
        if invitation.revoked or not invitation.terms:
            raise JoinRefused(JoinRefusal.CLOSED, invitation)
        if time.time() >= invitation.terms.expires:
            raise JoinRefused(JoinRefusal.EXPIRED, invitation)
        used = db.value("SELECT count(*) FROM members WHERE invitation = ?", [invitation.identity])
        if used >= invitation.terms.uses:
            raise JoinRefused(JoinRefusal.USED_UP, invitation)
        return invitation

    def _find(self, db: Tables, identity: str) -> Device | None:
        return one_device(db, self._ledger, BY_IDENTITY, identity)

    @contextmanager
    def _reading(self) -> Iterator[Tables]:
        with self._store.reading() as db:
            try:
                self._ledger.refresh()
            except OSError as error:
                raise db.explain(error) from None
            yield db


def _free_name(db: Tables, stem: str) -> str:
    """A revoked device keeps its name too, so that the history of one name is of one device."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not db.value(_NAME_TAKEN, [name]))
