"""activity.db: what this machine has seen the devices and the sources do."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path

from qeaas.state.database import Database, make_empty
from qeaas.state.model import Activity, Event, StateError, Succession

ACTIVITY_FILE = "activity.db"
MOST_EVENTS = 100_000
"""Older ones are dropped, so that a source that comes and goes cannot fill the disk."""

_VERSION = 1
_CURE = "Check the folder's owner and free space. If the file is damaged, it is safe to delete."
_TABLES = (
    """activity (
        member TEXT PRIMARY KEY NOT NULL,
        last_seen REAL,
        address TEXT,
        refills INTEGER NOT NULL,
        direct_bytes INTEGER NOT NULL,
        mixed_bytes INTEGER NOT NULL,
        refused_at REAL,
        refusal TEXT,
        refused_from TEXT,
        clone_seen REAL,
        clone_address TEXT
    ) WITHOUT ROWID""",
    """events (
        at REAL NOT NULL,
        what TEXT NOT NULL,
        name TEXT NOT NULL,
        detail TEXT NOT NULL,
        PRIMARY KEY (at, what, name)
    ) WITHOUT ROWID""",
    """rotations (
        new TEXT PRIMARY KEY NOT NULL,
        old TEXT NOT NULL,
        wrapped BLOB NOT NULL,
        asked REAL NOT NULL,
        issued REAL NOT NULL,
        used REAL
    ) WITHOUT ROWID""",
)
_columns = attrgetter(*(field.name for field in dataclasses.fields(Activity)))


def _later(time: str, *others: str) -> str:
    return ", ".join(
        f"{column} = iif(excluded.{time} >= coalesce({time}, 0), excluded.{column}, {column})"
        for column in (time, *others)
    )


def _merging(count: str) -> str:
    """Give an insert in which the later time wins. `count` says how two counts are joined."""
    counts = ", ".join(
        f"{column} = {count.format(column, f'excluded.{column}')}"
        for column in ("refills", "direct_bytes", "mixed_bytes")
    )
    return (
        "INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (member) "
        f"DO UPDATE SET {counts}, {_later('last_seen', 'address')}, "
        f"{_later('clone_seen', 'clone_address')}, "
        f"{_later('refused_at', 'refusal', 'refused_from')}"
    )


_ADD, _MERGE = _merging("{} + {}"), _merging("max({}, {})")
_ADD_EVENT = "INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
_ADD_ROTATION = """
INSERT INTO rotations VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT (new) DO UPDATE SET used = coalesce(used, excluded.used)
"""


def add_activity(path: Path, batch: Mapping[str, Activity]) -> None:
    with _writing(path) as db:
        db.run_each(_ADD, [(id_, *_columns(batch[id_])) for id_ in sorted(batch)])


def add_events(path: Path, events: Iterable[Event]) -> None:
    with _writing(path) as db:
        db.run_each(_ADD_EVENT, events)
        oldest = "SELECT at FROM events ORDER BY at DESC LIMIT 1 OFFSET ?"
        db.run(f"DELETE FROM events WHERE at <= ({oldest})", [MOST_EVENTS])


def add_rotations(path: Path, rotations: Iterable[Succession]) -> None:
    with _writing(path) as db:
        db.run_each(_ADD_ROTATION, rotations)


def read_rotations(path: Path) -> list[Succession]:
    if not _is_filled(path):
        return []
    with closing(Database(path, cure=_CURE)) as db:
        return [Succession(*row) for row in db.run("SELECT * FROM rotations")]


def merge_activity(path: Path, backup: Path) -> None:
    """A backup's counts overlap with the file's own, so the larger one stands."""
    if _is_filled(backup):
        with closing(Database(backup)) as saved, _writing(path) as db:
            db.run_each(_MERGE, saved.run("SELECT * FROM activity"))
            db.run_each(_ADD_EVENT, saved.run("SELECT * FROM events"))
            db.run_each(_ADD_ROTATION, saved.run("SELECT * FROM rotations"))


def attach_activity(db: Database, path: Path) -> None:
    """Let `db` read its tables. They are empty if nothing has been recorded yet."""
    if _is_filled(path):
        db.attach(path, "seen")
    else:
        db.attach(None, "seen")
        for table in _TABLES:
            db.run(f"CREATE TABLE seen.{table}")


def _is_filled(path: Path) -> bool:
    if not path.exists():
        return False
    with closing(Database(path, cure=_CURE)) as db:
        return _has_tables(db)


def _has_tables(db: Database) -> bool:
    if (version := db.version()) > _VERSION:
        raise StateError(f"{db.path} has format {version}, not {_VERSION}. Upgrade qeaas.")
    return version == _VERSION


@contextmanager
def _writing(path: Path) -> Iterator[Database]:
    try:
        make_empty(path)
    except OSError as error:
        raise StateError(f"Cannot make {path}: {error.strerror}. {_CURE}") from None
    with closing(Database(path, cure=_CURE)) as db, db.transaction(write=True):
        if not _has_tables(db):
            for table in _TABLES:
                db.run(f"CREATE TABLE {table}")
            db.run(f"PRAGMA user_version = {_VERSION}")
        yield db
