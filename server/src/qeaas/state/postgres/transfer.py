"""Copying a shared registry to SQLite files and back, for backups, restores and migration.

So a backup has one format whatever the registry, and there is one way to merge two registries.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from qeaas.state import schema
from qeaas.state.activity import merge_activity
from qeaas.state.database import Database, make_empty
from qeaas.state.file_store import FileStore
from qeaas.state.ledger import Ledger
from qeaas.state.merge import merge
from qeaas.state.model import Restored, StateError, Succession
from qeaas.state.postgres.shared_store import SharedStore
from qeaas.state.postgres.statements import Transaction
from qeaas.state.store import BrokenSeal, Holder

_MEMBERS = ("id", "name", "identity", "enrolled", "revoked", "invitation", "hardware")
_KEYS = (
    *(*Holder._fields, "key", "retired", "origin", "issued", "confirmed"),
    *("rotation_asked", "replaces", "uses", "expires"),
)
# The transaction is idle while SQLite works, for a time that grows with the fleet.
_WHILE_MERGING = "SET LOCAL idle_in_transaction_session_timeout = '10min'"


def export(store: SharedStore, folder: Path) -> None:
    """Write the registry as it is at one moment into `folder`, and add its activity."""
    with store.viewing() as db:
        db.run(_WHILE_MERGING)
        _copy_out(db, folder / schema.REGISTRY_FILE)
        with FileStore(folder).recording() as saved:
            merge_activity(saved, db)


def merge_into(
    store: SharedStore, backup: Path, ledger: Ledger, rotations: list[Succession]
) -> Restored:
    """One transaction, so every machine sees all of the folder `backup` or none of it."""
    before, after = backup / "before.db", backup / "after.db"
    with store.writing() as db:
        db.run(_WHILE_MERGING)
        _copy_out(db, before)
        with closing(Database(before)) as old:
            old.copy_to(after)
        with closing(Database(after)) as merged:
            restored = merge(merged, backup / schema.REGISTRY_FILE, ledger, rotations)
            merged.attach(before, "before")
            # A name is given up, by a revocation or for another name, before it is taken.
            leaving = "revoked IS NOT NULL OR id IN (SELECT id FROM before.members)"
            for which in (leaving, f"NOT ({leaving})"):
                _store(db, "members", _MEMBERS, _changes(merged, "members", _MEMBERS, which))
            _store(db, "keys", _KEYS, _sealed(db, _changes(merged, "keys", _KEYS)))
        with FileStore(backup).viewing() as saved:
            merge_activity(db, saved)
        db.run("ANALYZE members, keys, changes, activity")
    return restored


def _copy_out(db: Transaction, path: Path) -> None:
    make_empty(path)
    with closing(Database(path)) as copy, schema.writing(copy, may_be_empty=True):
        copy.insert("members", _MEMBERS, db.stream(f"SELECT {', '.join(_MEMBERS)} FROM members"))
        copy.insert("keys", _KEYS, _unsealed(db, db.stream(f"SELECT {', '.join(_KEYS)} FROM keys")))


def _changes(db: Database, table: str, columns: Sequence[str], which: str = "TRUE") -> list[Any]:
    rows = f"SELECT {', '.join(columns)} FROM {{}}.{table}"
    return db.run(f"{rows.format('main')} WHERE {which} EXCEPT {rows.format('before')}")


def _store(db: Transaction, table: str, columns: Sequence[str], rows: Iterable[Any]) -> None:
    news = ", ".join(f"{column} = excluded.{column}" for column in columns[1:])
    db.insert(table, columns, rows, f"ON CONFLICT ({columns[0]}) DO UPDATE SET {news}")


def _sealed(db: Transaction, rows: Iterable[Any]) -> Iterator[tuple[object, ...]]:
    for row in rows:
        holder, (key, retired, *rest) = Holder(*row[:4]), row[4:]
        sealed = db.seal(key, holder) if key or retired is None else None
        yield (*holder, sealed, retired, *rest)


def _unsealed(db: Transaction, rows: Iterable[Any]) -> Iterator[tuple[object, ...]]:
    """SQLite has no seals, so a forged row that got into a copy would come back as a true one."""
    for row in rows:
        holder, (stored, retired, *rest) = Holder(*row[:4]), row[4:]
        try:
            key = db.unseal(stored, holder)
        except BrokenSeal:
            if retired is None:
                raise StateError(
                    f"The row of {holder.identity!r} in the database was not written with this "
                    "fleet's state folder. Find out who wrote it, and revoke that identity."
                ) from None
            key = None
        yield (*holder, key, retired, *rest)
