"""The SQLite file of devices and tokens."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from qeaas.errors import QeaasError
from qeaas.files import new_private_file
from qeaas.modes import Mode

SCHEMA_VERSION = 1
COMMAND_PATIENCE = 30.0
"""Seconds to wait for another process's lock."""

_SCHEMA = """
CREATE TABLE devices (
    name TEXT PRIMARY KEY NOT NULL,
    mode TEXT NOT NULL,
    identity TEXT NOT NULL UNIQUE,
    key BLOB,
    enrolled INTEGER NOT NULL,
    revoked INTEGER
)
"""
_SELECT = "SELECT name, mode, identity, key, enrolled, revoked FROM devices"
_INSERT = "INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?)"


class StateError(QeaasError):
    """The state folder cannot be read or written."""


class Device(NamedTuple):
    """`identity` is the PSK identity, or the SHA-256 of the certificate or of the token."""

    name: str
    mode: Mode
    identity: str
    key: bytes | None
    enrolled: int
    revoked: int | None = None


class Registry:
    """Uses a rollback journal, so that between commands the one file is the whole registry.

    `prepare` runs under the write lock of a file that has no schema yet, which makes the first
    start of several commands at once, and the one after a crash, safe.
    """

    def __init__(self, path: Path, prepare: Callable[[], None], patience: float) -> None:
        self._path = path
        self._found: dict[str, Device] = {}
        self._found_at: bytes | None = None
        if not path.exists():
            with suppress(FileExistsError), new_private_file(path):
                pass  # SQLite would make it readable by all
        self._connect(COMMAND_PATIENCE)
        if self._version() == 0:
            with self._transaction():
                if self._version() == 0:
                    prepare()
                    self._run(_SCHEMA)
                    self._run(f"PRAGMA user_version = {SCHEMA_VERSION}")
        self._check_version()
        self._seen = self._revision()
        self.close()
        self._patience = patience
        self._connect(patience)

    def close(self) -> None:
        self._db.close()
        self._file.close()

    def find(self, mode: Mode, identity: str) -> Device | None:
        """Remembers what it finds until the file is next written, which saves SQLite's locking."""
        if (commits := self._commits()) != self._found_at:
            self._found, self._found_at = {}, commits
        if (device := self._found.get(identity)) is None:
            rows = self._run(f"{_SELECT} WHERE identity = ?", identity)
            if not rows:
                return None
            device = self._found[identity] = self._device(rows[0])
        return device if device.mode == mode else None

    def devices(self) -> list[Device]:
        return [self._device(row) for row in self._run(f"{_SELECT} ORDER BY name")]

    @contextmanager
    def enrolling(self, devices: Sequence[Device], *, replace: bool) -> Iterator[None]:
        """Store all of `devices` or none. The body hands out their secrets.

        They are stored first, so that a secret that got out always works. If the body fails,
        the devices that they replaced are put back.
        """
        with self._transaction():
            replaced = [old for device in devices if (old := self._named(device.name))]
            if not replace and (taken := [old.name for old in replaced if old.revoked is None]):
                others = f" (and {len(taken) - 1} more)" if taken[1:] else ""
                raise QeaasError(
                    f"{taken[0]!r}{others} is already enrolled. Choose another name, or add "
                    "--force to replace it, which locks out the old credentials."
                )
            self._exchange(devices, devices)
        try:
            yield
        except Exception:
            with self._transaction():
                self._exchange(devices, replaced)
            raise

    def revoke(self, name: str) -> None:
        with self._transaction():
            if self._named(name) is None:
                raise QeaasError(
                    f"No device or token is named {name!r} in {self._path.parent}. "
                    "See `qeaas devices`, and --state."
                )
            self._run(
                "UPDATE devices SET key = NULL, revoked = ? WHERE name = ? AND revoked IS NULL",
                int(time.time()),
                name,
            )

    def changed(self) -> bool:
        """Whether another process has written the file, or put a copy in its place."""
        revision = self._revision()
        if revision == self._seen:
            return False
        stale = self._db, self._file
        self._connect(self._patience)
        for handle in stale:
            handle.close()
        self._check_version()  # fails, to be tried again, while a copy is only half there
        self._seen = revision
        return True

    def _revision(self) -> tuple[int, int, bytes]:
        with self._explained():
            status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, self._commits()

    def _commits(self) -> bytes:
        """Read the file change counter of SQLite's header, which every commit raises."""
        try:
            if sys.platform != "win32":
                return os.pread(self._file.fileno(), 4, 24)  # one call, since every hello pays it
            self._file.seek(24)
            return self._file.read(4)
        except OSError as error:
            raise self._explain(error) from None

    def _connect(self, patience: float) -> None:
        with self._explained():
            file = self._path.open("rb", buffering=0)
            db = sqlite3.connect(self._path, timeout=patience, isolation_level=None)
            db.execute("PRAGMA secure_delete = ON")  # a revoked key leaves the file
            db.execute("PRAGMA cache_spill = OFF")  # readers wait only for the commit itself
        self._db, self._file, self._found_at = db, file, None

    def _version(self) -> int:
        return int(self._run("PRAGMA user_version")[0][0])

    def _check_version(self) -> None:
        if (version := self._version()) != SCHEMA_VERSION:
            cure = "Upgrade qeaas" if version > SCHEMA_VERSION else "Copy the whole file"
            raise StateError(f"{self._path} has format {version}, not {SCHEMA_VERSION}. {cure}.")

    def _named(self, name: str) -> Device | None:
        rows = self._run(f"{_SELECT} WHERE name = ?", name)
        return self._device(rows[0]) if rows else None

    def _device(self, row: sqlite3.Row) -> Device:
        name, mode, *rest = row
        try:
            return Device(name, Mode(mode), *rest)
        except ValueError as error:
            raise self._explain(error) from None

    def _exchange(self, old: Sequence[Device], new: Sequence[Device]) -> None:
        self._db.executemany("DELETE FROM devices WHERE name = ?", [(d.name,) for d in old])
        self._db.executemany(_INSERT, new)

    def _run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> StateError:
        return StateError(
            f"Cannot use {self._path}: {getattr(error, 'strerror', None) or error}. Check the "
            "folder's owner and free space, or restore it from a backup."
        )
