"""Who may connect: looking a key up, and every change to the devices and their keys."""

import abc
import logging
import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.state.ledger import END_KEYS, Ledger
from qeaas.state.lookup import (
    BY_IDENTITY,
    BY_START,
    ENROLLED_BY_NAME,
    REVOKED_BY_NAME,
    many_devices,
    many_rows,
    one_device,
)
from qeaas.state.model import LOGGED_IDENTITY, Device, Standing, StateError
from qeaas.state.store import Holder, Tables

log = logging.getLogger(__name__)

_OFFERED = (
    *("identity", "member", "mode", "scope", "origin"),
    *("key", "issued", "confirmed", "uses", "expires"),
)
_HANDED_OVER = "SELECT member FROM keys WHERE confirmed AND member IN (?)"
_ASK_ROTATION = f"""
UPDATE keys SET rotation_asked = coalesce(rotation_asked, ?)
WHERE member IN (?) AND retired IS NULL AND mode = '{Mode.KEY}'
"""
_KEYED = f"""
SELECT m.id, m.name FROM members m JOIN keys k ON k.identity = m.identity
WHERE m.revoked IS NULL AND k.mode = '{Mode.KEY}' ORDER BY m.name
"""


class Registry(abc.ABC):
    """A new key is first offered, and works beside the device's old one.

    It is confirmed once it has surely been handed over, and only that ends the old key. Until then
    it can be withdrawn. No step revives a key, so no failure or race can undo a revocation.
    """

    def __init__(self, state: Path, name: str, place: str) -> None:
        """For messages, `name` is the file or the database, and `place` where a user looks."""
        self._name, self._place = name, place
        self._ledger = Ledger(state)

    @abc.abstractmethod
    def close(self) -> None: ...

    @abc.abstractmethod
    def find(self, mode: Mode, identity: str, *, wait: bool = True) -> Device | None:
        """Without `wait`, another process's lock is a StateError at once."""

    @abc.abstractmethod
    def changed(self) -> bool:
        """Whether `find` may give other answers than before the last call."""

    def follow(self, grace: float) -> None:  # noqa: B027 - a file needs no more
        """To be called by a server before its first `find`. It blocks."""

    def caught_up_to(self) -> float:
        """Give the monotonic time before which `find` knows of every change."""
        return math.inf

    def is_cut_off(self) -> bool:
        """Whether `find` answers from memory, because the database does not."""
        return False

    def is_too_old(self) -> bool:
        """Whether it has been cut off for so long that `find` admits nobody."""
        return False

    @abc.abstractmethod
    def _reading(self) -> AbstractContextManager[Tables]: ...

    @abc.abstractmethod
    def _writing(self) -> AbstractContextManager[Tables]: ...

    def standings(self, names: Sequence[str]) -> dict[str, Standing]:
        """Leaves out the names that have never been enrolled."""
        with self._reading() as db:
            revoked = self._many(db, REVOKED_BY_NAME, names)
            enrolled = self._many(db, ENROLLED_BY_NAME, names)
            finished = {id_ for (id_,) in many_rows(db, _HANDED_OVER, [d.id for d in enrolled])}
        found = {device.name: Standing.REVOKED for device in revoked} | {
            device.name: Standing.ENROLLED if device.id in finished else Standing.UNFINISHED
            for device in enrolled
        }
        return {name: found[name] for name in names if name in found}

    def offer(self, devices: Sequence[Device], *, replace: bool) -> int:
        """Store all of these keys or none. Give how many of them are to replace another."""
        now = time.time()
        with self._writing() as db:
            known = self._many(db, ENROLLED_BY_NAME, [new.name for new in devices])
            held = _members_to_keep(devices, {old.name: old for old in known}, replace)
            members = [(d.identity, d.identity, d.name, now) for d in devices if d.name not in held]
            keys = []
            for new in devices:
                holder = Holder(new.identity, held.get(new.name, new.identity), new.mode, new.scope)
                origin = "replaced" if new.name in held else "enrolled"
                terms = new.terms or (None, None)
                keys.append((*holder, origin, db.seal(new.key, holder), now, False, *terms))
            db.insert("members", ("id", "identity", "name", "enrolled"), members)
            db.insert("keys", _OFFERED, keys)
        return len(held)

    def confirm(self, devices: Sequence[Device]) -> list[str]:
        """End every other key of these devices. Give those revoked or replaced since the offer."""
        now = time.time()
        with self._writing() as db:
            stored = self._many(db, BY_IDENTITY, [new.identity for new in devices])
            live = {key.identity: key.id for key in stored if not key.revoked}
            replacing = [(identity, id_, now) for identity, id_ in live.items() if identity != id_]
            many_rows(db, "UPDATE keys SET confirmed = TRUE WHERE identity IN (?)", list(live))
            db.run_each(
                "UPDATE keys SET key = NULL, retired = coalesce(retired, ?3) "
                "WHERE member = ?2 AND identity != ?1",
                replacing,
            )
            db.run_each("UPDATE members SET identity = ?1, enrolled = ?3 WHERE id = ?2", replacing)
        return [new.name for new in devices if new.identity not in live]

    def withdraw(self, devices: Sequence[Device]) -> None:
        """Forget keys that were offered, and the devices that have no other."""
        identities = [[device.identity] for device in devices]
        with self._writing() as db:
            for statement in (
                "DELETE FROM keys WHERE identity = ? AND NOT confirmed AND retired IS NULL",
                "DELETE FROM members WHERE id = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM keys WHERE member = ?1)",
                "UPDATE members SET identity = (SELECT max(identity) FROM keys WHERE member = ?1) "
                "WHERE id = ?1 AND identity NOT IN (SELECT identity FROM keys WHERE member = ?1)",
            ):
                db.run_each(statement, identities)

    def revoke(self, names: Sequence[str]) -> list[Device]:
        """Revoke all of these names or identities, or none. Give each as it was before."""
        with self._writing() as db:
            devices = self._resolve_all(db, names, "revoked")
            now = time.time()
            live = [{"id": device.id, "revoked": now} for device in devices if not device.revoked]
            db.run_each("UPDATE members SET revoked = :revoked WHERE id = :id", live)
            db.run_each(END_KEYS, live)
        self.keep_revocations()
        return devices

    def rotate(self, names: Sequence[str] | None) -> list[str]:
        """Mark the keys of all these devices for rotation, or of none. None stands for every one.

        A new key that is handed over but unused is marked too, since it may be why this is asked.
        """
        with self._writing() as db:
            if names is None:
                chosen = dict(db.run(_KEYED))
            else:
                chosen = {}
                for device in self._resolve_all(db, names, "rotated"):
                    if obstacle := _obstacle_to_rotation(device):
                        raise QeaasError(f"Nothing was rotated: {obstacle}.")
                    chosen[device.id] = device.name
            many_rows(db, _ASK_ROTATION, list(chosen), time.time())
        return list(chosen.values())

    def keep_revocations(self) -> None:
        """Copy into the ledger what it lacks. They hold without it, so a failure only warns."""
        try:
            with self._reading() as db:
                if unrecorded := _revoked(db) - self._ledger.revoked.keys():
                    self._ledger.add(db, unrecorded)
        except OSError as error:
            log.warning(
                "Cannot write to %s: %s. An old copy of %s could undo a revocation.",
                self._ledger.path,
                error.strerror,
                self._name,
            )

    def _restore_revocations(self) -> None:
        """Give the registry those in the ledger that it has lost."""
        with self._reading() as db:
            lost = self._ledger.revoked.keys() - _revoked(db)
        if lost:
            log.warning(
                "%s is an old copy: it lacks %d of the revocations in %s. They stay in force.",
                self._name,
                len(lost),
                self._ledger.path,
            )
            try:
                with self._writing() as db:
                    self._ledger.apply(db, lost)
            except (StateError, OSError) as error:  # `find` asks the ledger too
                log.warning("%s", error)

    def _resolve_all(self, db: Tables, names: Sequence[str], action: str) -> list[Device]:
        found = {name: self._resolve(db, name) for name in names}
        if unknown := [name for name, device in found.items() if device is None]:
            raise QeaasError(
                f"Nothing was {action}: no device or token is named "
                f"{' or '.join(map(repr, unknown))} in {self._place}. "
                "See `qeaas devices`, and --state."
            )
        return [device for device in found.values() if device]

    def _resolve(self, db: Tables, text: str) -> Device | None:
        return (
            self._one(db, ENROLLED_BY_NAME, text)
            or self._one(db, BY_IDENTITY, text)
            or (self._one(db, BY_START, text) if len(text) >= LOGGED_IDENTITY else None)
            or self._one(db, REVOKED_BY_NAME, text)
        )

    def _one(self, db: Tables, query: str, value: str) -> Device | None:
        return one_device(db, self._ledger, query, value)

    def _many(self, db: Tables, query: str, values: Sequence[str]) -> list[Device]:
        return many_devices(db, self._ledger, query, values)


def _revoked(db: Tables) -> set[str]:
    return {id_ for (id_,) in db.run("SELECT id FROM members WHERE revoked IS NOT NULL")}


def _members_to_keep(
    devices: Sequence[Device], enrolled: dict[str, Device], replace: bool
) -> dict[str, str]:
    """Give the id of each name that is enrolled already, or refuse to replace it."""
    held = {}
    for new in devices:
        if old := enrolled.get(new.name):
            if (old.mode is Mode.INVITATION) != (new.mode is Mode.INVITATION):
                kind = "an invitation" if old.mode is Mode.INVITATION else "a device"
                raise QeaasError(f"{new.name!r} is the name of {kind}. Choose another.")
            if old.mode is Mode.INVITATION and not replace:
                raise QeaasError(
                    f"The invitation {new.name!r} exists. Choose another name, or add "
                    "--force, which closes its old line and keeps the boards that joined."
                )
            held[new.name] = old.id
    if held and not replace:
        others = f" (and {len(held) - 1} more)" if len(held) > 1 else ""
        raise QeaasError(
            f"{next(iter(held))!r}{others} is already enrolled. Choose another name, or "
            "add --force to replace it, which locks out the old credentials."
        )
    return held


def _obstacle_to_rotation(device: Device) -> str | None:
    if device.mode is Mode.INVITATION:
        return f"{device.name!r} is an invitation. Name the boards that joined by it, or give --all"
    if device.replaced:
        return f"{device.identity} is an old key of {device.name!r}. Give the name"
    if device.revoked:
        return f"{device.name!r} is revoked"
    if device.mode is not Mode.KEY:
        return f"{device.name!r} has no enrolled key. Replace its credentials with --force"
    return None
