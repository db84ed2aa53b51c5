"""A second record of every revocation, which an old copy of the registry cannot take back.

Its files are written once and named by their content. So copying an old state folder over this
one removes none of them, and several processes can add to it without a lock.
"""

import hashlib
import json
import logging
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Self

from qeaas.files import give_to_folders_owner, write_durably
from qeaas.modes import Mode
from qeaas.state.model import LATEST_TIME, Scope
from qeaas.state.store import Tables

log = logging.getLogger(__name__)

LEDGER_FOLDER = "revocations"
_VERSION = 1


class _Entry(NamedTuple):
    """One key of a revoked device."""

    id: str
    name: str
    enrolled: float
    revoked: float
    identity: str
    mode: str
    scope: str
    origin: str
    issued: float
    invitation: str | None = None
    """So that the place which it took stays taken."""
    hardware: str | None = None

    def checked(self) -> Self:
        """Raise ValueError or TypeError for a value that the registry could not hold."""
        optional = [text for text in (self.invitation, self.hardware) if text is not None]
        texts = (self.id, self.name, self.identity, self.origin, *optional)
        times = (self.enrolled, self.revoked, self.issued)
        if b"\0" in "".join((*texts, Mode(self.mode), Scope(self.scope))).encode() or not all(
            type(time) in (int, float) and 0 <= time <= LATEST_TIME for time in times
        ):
            raise ValueError
        return self


_ENTRIES = """
SELECT m.id, m.name, m.enrolled, m.revoked, k.identity, k.mode, k.scope, k.origin, k.issued,
    m.invitation, m.hardware
FROM members m JOIN keys k ON k.member = m.id WHERE m.id = ? ORDER BY k.issued DESC, k.identity
"""
_REVOKE_MEMBER = """
INSERT INTO members (id, name, identity, enrolled, revoked, invitation, hardware)
VALUES (:id, :name, :identity, :enrolled, :revoked, :invitation, :hardware)
ON CONFLICT (id) DO UPDATE SET revoked = coalesce(members.revoked, excluded.revoked)
"""
_ADD_KEY = """
INSERT INTO keys (identity, member, mode, scope, origin, key, issued, confirmed, retired)
VALUES (:identity, :id, :mode, :scope, :origin, NULL, :issued, TRUE, :revoked)
ON CONFLICT DO NOTHING
"""
END_KEYS = "UPDATE keys SET key = NULL, retired = coalesce(retired, :revoked) WHERE member = :id"


class Ledger:
    def __init__(self, state: Path) -> None:
        self.path = state / LEDGER_FOLDER
        self.revoked: dict[str, float] = {}
        """When each device was revoked, by its id."""
        self._files: set[str] = set()

    def refresh(self) -> None:
        """Read the files that are new."""
        try:
            names = {name for name in os.listdir(self.path) if name.endswith(".json")}  # noqa: PTH208
        except FileNotFoundError:
            return
        for name in names - self._files:
            self.revoked |= {entry.id: entry.revoked for entry in self._read(name)}
            self._files.add(name)

    def add(self, db: Tables, ids: Collection[str]) -> None:
        """Record the revocations that `db` has for these devices."""
        keys = [_Entry(*row)._asdict() for id_ in sorted(ids) for row in db.run(_ENTRIES, [id_])]
        content = json.dumps({"version": _VERSION, "keys": keys}).encode() + b"\n"
        self.path.mkdir(mode=0o700, exist_ok=True)
        give_to_folders_owner(self.path)
        file = self.path / f"{hashlib.sha256(content).hexdigest()[:16]}.json"
        write_durably(file, content)
        give_to_folders_owner(file)
        self._files.discard(file.name)  # it may have been read when it was damaged
        self.refresh()

    def apply(self, db: Tables, ids: Collection[str]) -> None:
        """Put these devices' revocations back into `db`, which is locked for writing."""
        entries = [
            entry._asdict()
            for name in sorted(self._files)
            for entry in self._read(name)
            if entry.id in ids
        ]
        for statement in (_REVOKE_MEMBER, _ADD_KEY, END_KEYS):
            db.run_each(statement, entries)

    def apply_all(self, db: Tables) -> None:
        try:
            self.refresh()
            self.apply(db, self.revoked)
        except OSError as error:
            raise db.explain(error) from None

    def _read(self, name: str) -> list[_Entry]:
        """A damaged file is passed over, and what devices.db has of it is then recorded anew."""
        try:
            stored = json.loads((self.path / name).read_bytes())
            if stored["version"] == _VERSION:
                return [_Entry(**key).checked() for key in stored["keys"]]
        except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
            pass
        log.warning("%s is damaged, or from a newer qeaas, and is passed over.", self.path / name)
        return []
