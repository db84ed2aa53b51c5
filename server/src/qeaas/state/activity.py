"""What the devices and the sources have been seen to do, and activity.db, which holds it."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path

from qeaas.state.database import Database, make_empty
from qeaas.state.model import Activity, Event, StateError, Succession
from qeaas.state.store import Tables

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
_FIELDS = [field.name for field in dataclasses.fields(Activity)]
_values = attrgetter(*_FIELDS)

ACTIVITY_COLUMNS = ("member", *_FIELDS)


def _later(time: str, *others: str) -> str:
    return ", ".join(
        f"{column} = CASE WHEN excluded.{time} >= coalesce(activity.{time}, 0) "
        f"THEN excluded.{column} ELSE activity.{column} END"
        for column in (time, *others)
    )


def _merging(count: str) -> str:
    """Give a clause by which the later time wins. `count` says how two counts are joined."""
    counts = ", ".join(
        f"{column} = {count.format(f'activity.{column}', f'excluded.{column}')}"
        for column in ("refills", "direct_bytes", "mixed_bytes")
    )
    return (
        f"ON CONFLICT (member) DO UPDATE SET {counts}, {_later('last_seen', 'address')}, "
        f"{_later('clone_seen', 'clone_address')}, "
        f"{_later('refused_at', 'refusal', 'refused_from')}"
    )


_ADD, _MERGE = _merging("{} + {}"), _merging("CASE WHEN {0} > {1} THEN {0} ELSE {1} END")
_FIRST_USE = "ON CONFLICT (new) DO UPDATE SET used = coalesce(used, excluded.used)"


def add_activity(db: Tables, batch: Mapping[str, Activity]) -> None:
    """In the order of the ids, so that no two machines wait for each other's rows."""
    rows = [(id_, *_values(batch[id_])) for id_ in sorted(batch)]
    db.insert("activity", ACTIVITY_COLUMNS, rows, _ADD)


def add_events(db: Tables, events: Iterable[Event]) -> None:
    db.insert("events", Event._fields, events, "ON CONFLICT DO NOTHING")
    oldest = "SELECT at FROM events ORDER BY at DESC LIMIT 1 OFFSET ?"
    db.run(f"DELETE FROM events WHERE at <= ({oldest})", [MOST_EVENTS])


def add_rotations(path: Path, rotations: Iterable[Succession]) -> None:
    with recording(path) as db:
        db.insert("rotations", Succession._fields, rotations, _FIRST_USE)


def read_rotations(path: Path) -> list[Succession]:
    if not _is_filled(path):
        return []
    with closing(Database(path, cure=_CURE)) as db:
        return [Succession(*row) for row in db.run("SELECT * FROM rotations")]


def merge_activity(db: Tables, source: Tables) -> None:
    """A backup's counts overlap with those in `db`, so the larger one stands."""
    rows = source.run(f"SELECT {', '.join(ACTIVITY_COLUMNS)} FROM activity ORDER BY member")
    db.insert("activity", ACTIVITY_COLUMNS, rows, _MERGE)
    add_events(db, source.run(f"SELECT {', '.join(Event._fields)} FROM events"))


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
def recording(path: Path) -> Iterator[Database]:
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
