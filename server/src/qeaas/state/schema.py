"""The tables of devices.db, and the way from its first format to this one.

A file in format 1 is read as it is, through temporary views that give it the shape of format 2.
The first change copies those views into tables, in the transaction of the change itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from qeaas.state.database import Database
from qeaas.state.model import StateError

VERSION = 2
REGISTRY_FILE = "devices.db"

# extras/docs/formats.md says what each column means.
_TABLES = (
    """CREATE TABLE main.members (
        id TEXT PRIMARY KEY NOT NULL,
        name TEXT NOT NULL,
        identity TEXT NOT NULL,
        enrolled REAL NOT NULL,
        revoked REAL,
        invitation TEXT,
        hardware TEXT
    ) WITHOUT ROWID""",
    """CREATE TABLE main.keys (
        identity TEXT PRIMARY KEY NOT NULL,
        member TEXT NOT NULL,
        mode TEXT NOT NULL,
        scope TEXT NOT NULL,
        origin TEXT NOT NULL,
        key BLOB,
        issued REAL NOT NULL,
        confirmed INTEGER NOT NULL,
        retired REAL,
        rotation_asked REAL,
        replaces TEXT,
        uses INTEGER,
        expires REAL
    )""",
    "CREATE UNIQUE INDEX main.live_names ON members (name) WHERE revoked IS NULL",
    "CREATE INDEX main.revoked_names ON members (name) WHERE revoked IS NOT NULL",
    "CREATE INDEX main.keys_of_members ON keys (member)",
    "CREATE INDEX main.invitations ON keys (member) WHERE mode = 'invitation'",
    "CREATE INDEX main.rotating ON keys (identity) "
    "WHERE rotation_asked IS NOT NULL AND retired IS NULL",
    "CREATE INDEX main.invited ON members (invitation) WHERE invitation IS NOT NULL",
    "CREATE INDEX main.boards ON members (hardware, enrolled) WHERE hardware IS NOT NULL",
)

# Format 1's table, for people's own queries, and for a 1.0.0 server that is still running.
_DEVICES = """
CREATE VIEW main.devices AS
SELECT m.name, k.mode, k.identity, k.key, CAST(m.enrolled AS INTEGER) AS enrolled,
    CAST(coalesce(m.revoked, k.retired) AS INTEGER) AS revoked
FROM members m JOIN keys k ON k.member = m.id
WHERE k.scope = 'all' AND k.mode != 'invitation' AND (k.retired IS NULL OR k.identity = m.identity)
"""

_FORMAT_1 = {
    "members": """SELECT identity AS id, name, identity, enrolled, revoked,
        NULL AS invitation, NULL AS hardware
        FROM main.devices""",
    "keys": """SELECT identity, identity AS member, mode, 'all' AS scope, 'enrolled' AS origin, key,
        enrolled AS issued, 1 AS confirmed, revoked AS retired,
        NULL AS rotation_asked, NULL AS replaces, NULL AS uses, NULL AS expires
        FROM main.devices""",
}


def create(db: Database) -> None:
    """Give tables to a file that has none, or those of format 1. Needs the write lock."""
    old = db.version() == 1
    _drop_views(db)
    for statement in _TABLES:
        db.run(statement)
    if old:
        for table, rows in _FORMAT_1.items():
            db.run(f"INSERT INTO main.{table} {rows}")
        db.run("DROP TABLE main.devices")
    db.run(_DEVICES)
    db.run(f"PRAGMA user_version = {VERSION}")


def adapt(db: Database) -> None:
    """Make `members` and `keys` readable, whichever format the file has now."""
    if _known_version(db) == VERSION:
        _drop_views(db)
    else:
        for table, rows in _FORMAT_1.items():
            db.run(f"CREATE TEMP VIEW IF NOT EXISTS {table} AS {rows}")


@contextmanager
def reading(db: Database) -> Iterator[None]:
    with db.transaction(write=False):
        adapt(db)
        yield


@contextmanager
def writing(db: Database, *, may_be_empty: bool = False) -> Iterator[None]:
    with db.transaction(write=True):
        _drop_views(db)
        if (may_be_empty and db.version() == 0) or _known_version(db) != VERSION:
            create(db)
        yield
    # If a backup tool has set WAL mode, a copy of the one file would lack the change until this.
    with suppress(StateError):
        db.run("PRAGMA main.wal_checkpoint(TRUNCATE)")


def _drop_views(db: Database) -> None:
    for table in _FORMAT_1:
        db.run(f"DROP VIEW IF EXISTS temp.{table}")


def _known_version(db: Database) -> int:
    version = db.version()
    if version > VERSION:
        raise StateError(f"{db.path} has format {version}, not {VERSION}. Upgrade qeaas.")
    if version < 1:
        raise StateError(
            f"{db.path} is empty, or is not a registry. Copy the whole file again, "
            "or run `qeaas restore`."
        )
    return version
