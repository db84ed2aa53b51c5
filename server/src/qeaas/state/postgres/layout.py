"""Making the schema on first use, and checking that a database holds this fleet's."""

import socket
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from qeaas.state.database import COMMAND_PATIENCE
from qeaas.state.location import LOCATION_FILE
from qeaas.state.model import StateError
from qeaas.state.postgres.connections import SCHEMA, Connections, Link

VERSION = 1

_TRIGGERS = 8
_SETUP_LOCK = int.from_bytes(b"qeaas")
_HAS_TABLES = f"SELECT FROM pg_tables WHERE schemaname = '{SCHEMA}' AND tablename = 'registry'"

# pg_restore adds the triggers last, so without them a table may still lack rows.
STAMP = f"""
SELECT version, fleet, made_by, {_TRIGGERS} = (
    SELECT count(*) FROM pg_trigger
    WHERE tgrelid IN (to_regclass('keys'), to_regclass('members'))
        AND tgname LIKE 'note%' AND tgenabled != 'D'
) FROM registry
"""


class Owner(NamedTuple):
    """A state folder, and the fingerprint of its CA if it has one yet."""

    state: Path
    fleet: str | None


def check(connections: Connections, owner: Owner, stamp: list[Any]) -> None:
    """Refuse unless the rows of `STAMP` show a whole registry of this format and this fleet."""
    name = connections.url.name
    version, fleet, made_by, whole = stamp[0] if stamp else (VERSION, owner.fleet, "", False)
    if version != VERSION:
        raise StateError(f"The database {name} has format {version}, not {VERSION}. Upgrade qeaas.")
    if fleet != owner.fleet:
        ours = f"belongs to another, {_called(owner.fleet)}" if owner.fleet else "is empty"
        raise StateError(
            f"The database {name} belongs to the fleet {_called(str(fleet))}, and the state folder "
            f"{owner.state} {ours}. Use a copy of the fleet's state folder, which was "
            f"{made_by!r} at first, or name another database."
        )
    if not whole:
        raise StateError(f"The database {name} is being restored, or a part of it is missing.")


def refuse_if_owned(connections: Connections, state: Path) -> None:
    """For a folder that has no keys yet: new ones would fit no registry that exists."""
    with connections.transaction("READ COMMITTED", COMMAND_PATIENCE, _HAS_TABLES) as (link, made):
        if made:
            check(connections, Owner(state, None), link.execute(STAMP).fetchall())


def set_up(connections: Connections, owner: Owner, *, may_be_empty: bool) -> bool:
    """Say whether the schema had to be made. Of several that start at once, one makes it."""
    with connections.transaction("READ COMMITTED", COMMAND_PATIENCE, _HAS_TABLES) as (link, made):
        if not (made or may_be_empty):
            raise StateError(
                f"The database {connections.url.name} holds no registry, though {owner.state} has "
                "used one, so its devices would be locked out. Check the URL, load the database's "
                "dump, or run `qeaas restore` or `qeaas migrate`. To start with no devices, delete "
                f"{owner.state / LOCATION_FILE} and give --registry."
            )
        if not made:
            link.execute(f"SELECT pg_advisory_xact_lock({_SETUP_LOCK})")
            if not (made := link.execute(_HAS_TABLES).fetchall()):
                _create(link, connections, owner)
        check(connections, owner, link.execute(STAMP).fetchall())
    return not made


def _create(link: Link, connections: Connections, owner: Owner) -> None:
    encoding = link.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):  # the second stores any bytes
        raise StateError(
            f"The database {connections.url.name} has the encoding {encoding}, which cannot hold "
            "every name. Make one with: createdb --encoding UTF8 --template template0"
        )
    # IF NOT EXISTS would need the right to make one, even where an administrator has made it.
    if not link.execute("SELECT FROM pg_namespace WHERE nspname = $1", [SCHEMA]).fetchall():
        link.execute(f"CREATE SCHEMA {SCHEMA}")
    link.execute((resources.files(__package__) / "layout.sql").read_bytes())
    link.execute(
        "INSERT INTO registry (version, fleet, made_by) VALUES ($1, $2, $3)",
        [VERSION, owner.fleet, ascii(f"{socket.gethostname()}:{owner.state.absolute()}")[1:-1]],
    )


def _called(fleet: str) -> str:
    """As in the server's .local name."""
    return f"qeaas-{fleet[:12]}"
