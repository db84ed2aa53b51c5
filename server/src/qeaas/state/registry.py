"""Who may connect: looking a key up, and every change to the devices and their keys."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.state import schema
from qeaas.state.database import COMMAND_PATIENCE, Database
from qeaas.state.ledger import END_KEYS, Ledger
from qeaas.state.lookup import BY_IDENTITY, BY_START, ENROLLED_BY_NAME, REVOKED_BY_NAME, one_device
from qeaas.state.model import LOGGED_IDENTITY, Device, Standing, StateError
from qeaas.state.watch import Watch

log = logging.getLogger(__name__)

_OFFER = """
INSERT INTO keys (identity, member, mode, scope, origin, key, issued, uses, expires, confirmed)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
"""
_ASK_ROTATION = f"""
UPDATE keys SET rotation_asked = coalesce(rotation_asked, ?2)
WHERE member = ?1 AND retired IS NULL AND mode = '{Mode.KEY}'
"""
_KEYED = f"""
SELECT m.id, m.name FROM members m JOIN keys k ON k.identity = m.identity
WHERE m.revoked IS NULL AND k.mode = '{Mode.KEY}' ORDER BY m.name
"""


class Registry:
    """A new key is first offered, and works beside the device's old one.

    It is confirmed once it has surely been handed over, and only that ends the old key. Until then
    it can be withdrawn. No step revives a key, so no failure or race can undo a revocation.
    """

    def __init__(self, state: Path, patience: float) -> None:
        self._path = state / schema.REGISTRY_FILE
        self._patience = COMMAND_PATIENCE
        self._ledger = Ledger(state)
        self._watch = Watch(self._path)
        self._db = Database(self._path)
        self._found: dict[str, Device] = {}
        self._found_at: object = None
        self._seen: object = None
        try:
            self._take_up()
            self._patience = patience
            self._db.be_patient(patience)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()
        self._watch.close()

    def find(self, mode: Mode, identity: str, *, wait: bool = True) -> Device | None:
        """Remembers what it finds until the file is next written, which saves SQLite's locking.

        Without `wait`, another process's lock is a StateError at once.
        """
        commits = self._watch.commits(self._db)
        if commits != self._found_at or (device := self._found.get(identity)) is None:
            with nullcontext() if wait else self._impatient():
                if commits != self._found_at:
                    schema.adapt(self._db)
                    with suppress(OSError):  # as with no descriptor left; `changed` reports it
                        self._ledger.refresh()
                    self._found, self._found_at = {}, commits
                if (device := self._one(BY_IDENTITY, identity)) is None:
                    return None
            self._found[identity] = device
        return device if device.mode == mode else None

    def changed(self) -> bool:
        """Whether another process has written the file, or put a copy in its place."""
        with self._db.explained():
            copies = self._watch.copies()
        if self._seen and self._seen == (copies, self._watch.commits(self._db)):
            return False
        self._seen = self._found_at = None
        stale, self._db = self._db, Database(self._path, self._patience)
        stale.close()
        self._take_up()  # fails, to be tried again, while a copy is only half there
        self.keep_revocations()
        return True

    def standings(self, names: Iterable[str]) -> dict[str, Standing]:
        """Leaves out the names that have never been enrolled."""
        found = {}
        with schema.reading(self._db):
            for name in names:
                if device := self._one(ENROLLED_BY_NAME, name):
                    handed_over = "SELECT max(confirmed) FROM keys WHERE member = ?"
                    finished = self._db.value(handed_over, [device.id])
                    found[name] = Standing.ENROLLED if finished else Standing.UNFINISHED
                elif self._one(REVOKED_BY_NAME, name):
                    found[name] = Standing.REVOKED
        return found

    def offer(self, devices: Sequence[Device], *, replace: bool) -> int:
        """Store all of these keys or none. Give how many of them are to replace another."""
        now = time.time()
        with self._writing():
            held = {}
            for new in devices:
                if old := self._one(ENROLLED_BY_NAME, new.name):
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
            self._db.run_each(
                "INSERT INTO members (id, identity, name, enrolled) VALUES (?1, ?1, ?2, ?3)",
                [(new.identity, new.name, now) for new in devices if new.name not in held],
            )
            self._db.run_each(
                _OFFER,
                [
                    (
                        new.identity,
                        held.get(new.name, new.identity),
                        new.mode,
                        new.scope,
                        "replaced" if new.name in held else "enrolled",
                        new.key,
                        now,
                        *(new.terms or (None, None)),
                    )
                    for new in devices
                ],
            )
        return len(held)

    def confirm(self, devices: Sequence[Device]) -> list[str]:
        """End every other key of these devices. Give those revoked or replaced since the offer."""
        now = time.time()
        with self._writing():
            stored = {new.name: self._one(BY_IDENTITY, new.identity) for new in devices}
            keys = [(key.identity, key.id) for key in stored.values() if key and not key.revoked]
            replacing = [(identity, member, now) for identity, member in keys if identity != member]
            self._db.run_each(
                "UPDATE keys SET confirmed = 1 WHERE identity = ? AND member = ?", keys
            )
            self._db.run_each(
                "UPDATE keys SET key = NULL, retired = coalesce(retired, ?3) "
                "WHERE member = ?2 AND identity != ?1",
                replacing,
            )
            self._db.run_each(
                "UPDATE members SET identity = ?1, enrolled = ?3 WHERE id = ?2", replacing
            )
        return [name for name, key in stored.items() if not key or key.revoked]

    def withdraw(self, devices: Sequence[Device]) -> None:
        """Forget keys that were offered, and the devices that have no other."""
        identities = [[device.identity] for device in devices]
        with self._writing():
            for statement in (
                "DELETE FROM keys WHERE identity = ? AND NOT confirmed AND retired IS NULL",
                "DELETE FROM members WHERE id = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM keys WHERE member = ?1)",
                "UPDATE members SET identity = (SELECT max(identity) FROM keys WHERE member = ?1) "
                "WHERE id = ?1 AND identity NOT IN (SELECT identity FROM keys WHERE member = ?1)",
            ):
                self._db.run_each(statement, identities)

    def revoke(self, names: Sequence[str]) -> list[Device]:
        """Revoke all of these names or identities, or none. Give each as it was before."""
        with self._writing():
            devices = self._resolve_all(names, "revoked")
            now = time.time()
            live = [{"id": device.id, "revoked": now} for device in devices if not device.revoked]
            self._db.run_each("UPDATE members SET revoked = :revoked WHERE id = :id", live)
            self._db.run_each(END_KEYS, live)
        self.keep_revocations()
        return devices

    def rotate(self, names: Sequence[str] | None) -> list[str]:
        """Mark the keys of all these devices for rotation, or of none. None stands for every one.

        A new key that is handed over but unused is marked too, since it may be why this is asked.
        """
        with self._writing():
            if names is None:
                chosen = dict(self._db.run(_KEYED))
            else:
                chosen = {}
                for device in self._resolve_all(names, "rotated"):
                    if obstacle := _obstacle_to_rotation(device):
                        raise QeaasError(f"Nothing was rotated: {obstacle}.")
                    chosen[device.id] = device.name
            now = time.time()
            self._db.run_each(_ASK_ROTATION, [(id_, now) for id_ in chosen])
        return list(chosen.values())

    def keep_revocations(self) -> None:
        """Copy into the ledger what it lacks. They hold without it, so a failure only warns."""
        try:
            with schema.reading(self._db):
                if unrecorded := self._revoked() - self._ledger.revoked.keys():
                    self._ledger.add(self._db, unrecorded)
        except OSError as error:
            log.warning(
                "Cannot write to %s: %s. An old copy of %s could undo a revocation.",
                self._ledger.path,
                error.strerror,
                self._path.name,
            )

    def _take_up(self) -> None:
        """Start on the file as it is now, and give it the revocations that it has lost."""
        with self._db.explained():
            self._watch.follow()
            seen = self._watch.copies(), self._watch.commits(self._db)
            self._ledger.refresh()
        with schema.reading(self._db):
            lost = self._ledger.revoked.keys() - self._revoked()
        if lost:
            log.warning(
                "%s is an old copy: it lacks %d of the revocations in %s. They stay in force.",
                self._path,
                len(lost),
                self._ledger.path,
            )
            try:
                with self._writing(), self._db.explained():
                    self._ledger.apply(self._db, lost)
            except StateError as error:  # `find` asks the ledger too
                log.warning("%s", error)
        self._seen = seen

    def _revoked(self) -> set[str]:
        return {id_ for (id_,) in self._db.run("SELECT id FROM members WHERE revoked IS NOT NULL")}

    def _resolve_all(self, names: Sequence[str], action: str) -> list[Device]:
        found = {name: self._resolve(name) for name in names}
        if unknown := [name for name, device in found.items() if device is None]:
            raise QeaasError(
                f"Nothing was {action}: no device or token is named "
                f"{' or '.join(map(repr, unknown))} in {self._path.parent}. "
                "See `qeaas devices`, and --state."
            )
        return [device for device in found.values() if device]

    def _resolve(self, text: str) -> Device | None:
        return (
            self._one(ENROLLED_BY_NAME, text)
            or self._one(BY_IDENTITY, text)
            or (self._one(BY_START, text) if len(text) >= LOGGED_IDENTITY else None)
            or self._one(REVOKED_BY_NAME, text)
        )

    def _one(self, query: str, value: str) -> Device | None:
        return one_device(self._db, self._ledger, query, value)

    @contextmanager
    def _impatient(self) -> Iterator[None]:
        self._db.be_patient(0)
        try:
            yield
        finally:
            self._db.be_patient(self._patience)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._found_at = None
        with schema.writing(self._db):
            yield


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
