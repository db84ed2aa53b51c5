"""A connection to one SQLite file, whose failures name the file and the cure."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from qeaas.files import give_to_folders_owner, new_private_file
from qeaas.state.model import StateError
from qeaas.state.store import Holder, Receipt, Values

COMMAND_PATIENCE = 30.0
"""Seconds to wait for another process's lock."""

_CURE = "Check the folder's owner and free space, or restore it from a backup."
# SQLite's message can quote damaged bytes, and Python then fails to decode the message itself.
_FAILURES = (sqlite3.Error, UnicodeDecodeError)


def make_empty(path: Path) -> None:
    """Make a file for a database, unless there is one. SQLite would make it readable by all."""
    if not path.exists():
        with suppress(FileExistsError), new_private_file(path):
            give_to_folders_owner(path)


def is_damaged(path: Path) -> bool:
    """Whether the content is at fault, and not a permission, a lock or a full disk."""
    try:
        with closing(sqlite3.connect(_uri(path), timeout=COMMAND_PATIENCE, uri=True)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except _FAILURES as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # none for bad text
        return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """Never makes the file, so a folder that has moved is an error and not a new registry."""

    def __init__(self, path: Path, patience: float = COMMAND_PATIENCE, cure: str = _CURE) -> None:
        self.path = path
        self._cure = cure
        with self.explained():
            self._db = sqlite3.connect(_uri(path), timeout=patience, isolation_level=None, uri=True)
            self._db.create_function("casefold", 1, lambda text: text and text.casefold())
        try:
            self.run("PRAGMA secure_delete = ON")  # a revoked key leaves the file
            self.run("PRAGMA cache_spill = OFF")  # readers wait only for the commit itself
        except StateError:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def run(self, statement: str, values: Values = ()) -> list[Any]:
        try:  # not `explained`, whose cost every hello would pay
            return self._db.execute(statement, values).fetchall()
        except _FAILURES as error:
            raise self.explain(error) from None

    def run_each(self, statement: str, rows: Iterable[Values]) -> None:
        with self.explained():
            self._db.executemany(statement, rows)

    def value(self, statement: str, values: Values = ()) -> Any:
        return self.run(statement, values)[0][0]

    def insert(
        self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]], tail: str = ""
    ) -> None:
        places = ", ".join("?" * len(columns))
        self.run_each(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({places}) {tail}", rows)

    def is_first(self, receipt: Receipt) -> bool:
        """No network can lose the answer to a commit here."""
        return True

    def containing(self, text: str) -> tuple[str, str]:
        fold = "lower" if text.isascii() else "casefold"  # SQLite's own knows only ASCII
        return f"instr({fold}({{}}), :search)", text.casefold()

    def seal(self, key: bytes | None, holder: Holder) -> bytes | None:
        """The file lies beside the CA's key, so a key made from that would hide nothing."""
        return key

    def unseal(self, stored: bytes | None, holder: Holder) -> bytes | None:
        return stored

    def version(self) -> int:
        return int(self.value("PRAGMA main.user_version"))

    def be_patient(self, seconds: float) -> None:
        self.run(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def attach(self, path: Path | None, name: str) -> None:
        """Add another file's tables under `name`, or with no path an empty database."""
        self.run(f"ATTACH ? AS {name}", [_uri(path) if path else ":memory:"])

    def copy_to(self, path: Path) -> None:
        """Write the content as it is at one moment, whoever else is writing."""
        make_empty(path)
        copy = Database(path)
        try:
            with self.transaction(write=False), self.explained():
                self.version()  # takes the lock, for which `backup` would wait without end
                self._db.backup(copy._db)
            copy.run("PRAGMA journal_mode = DELETE")
        finally:
            copy.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            with self.explained():
                self._db.rollback()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (*_FAILURES, OSError) as error:
            raise self.explain(error) from None

    def explain(self, error: Exception) -> StateError:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, UnicodeDecodeError):
            cause = "it is damaged"
        return StateError(f"Cannot use {self.path}: {cause}. {self._cure}")


def _uri(path: Path) -> str:
    """SQLite takes no host in a URI, so that of a Windows share stays a part of the path."""
    uri = path.absolute().as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('//', '////', 1)}?mode=rw"
