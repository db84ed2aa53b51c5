"""Looking at every value in a backup before any is taken over.

SQLite stores any value in any column, and its own checks look only at the file's structure. One
wrong value that was merged into a registry would stop every command that lists the devices.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from qeaas.credentials import SECRET_BYTES
from qeaas.modes import Mode
from qeaas.state import schema
from qeaas.state.activity import ACTIVITY_FILE, attach_activity
from qeaas.state.database import Database, make_empty
from qeaas.state.model import LATEST_TIME, Scope, StateError

_WITHOUT_ACTIVITY = "to do without that file, unpack the backup, delete it and name the folder"
_BY_TYPE = {
    # `casefold` fails on text that is not UTF-8.
    "TEXT": "typeof({0}) = 'text' AND casefold({0}) IS NOT NULL",
    "REAL": f"typeof({{0}}) IN ('real', 'integer') AND {{0}} BETWEEN 0 AND {LATEST_TIME}",
    "INTEGER": "typeof({0}) = 'integer' AND {0} >= 0",
}
_BY_NAME = {
    "key": f"typeof(key) = 'blob' AND length(key) = {SECRET_BYTES}",
    "wrapped": f"typeof(wrapped) = 'blob' AND length(wrapped) = {SECRET_BYTES + 8}",
    "mode": f"mode IN {tuple(map(str, Mode))}",
    "scope": f"scope IN {tuple(map(str, Scope))}",
    "confirmed": "confirmed IN (0, 1)",
}
_COLUMNS = """
SELECT t.name, c.name, c.type, c."notnull"
FROM {0}.sqlite_master t, pragma_table_info(t.name, '{0}') c WHERE t.type = 'table'
"""


def inspect_values(copy: Path) -> None:
    """Raise `StateError` unless both databases hold only what their current formats allow."""
    blank = copy / "blank.db"
    make_empty(blank)
    with closing(Database(blank)) as model:
        with schema.writing(model, may_be_empty=True):
            pass
        attach_activity(model, blank.with_name("absent.db"))
        registry, activity = list(_searches(model, "main")), list(_searches(model, "seen"))
    blank.unlink()

    with closing(Database(copy / schema.REGISTRY_FILE)) as db:
        with schema.reading(db):
            if not _is_sound(db, "main", registry):
                raise StateError(f"{db.path} is damaged.")
        try:
            attach_activity(db, copy / ACTIVITY_FILE)
        except StateError as error:
            raise StateError(f"{str(error).partition('. ')[0]}; {_WITHOUT_ACTIVITY}.") from None
        if not _is_sound(db, "seen", activity):
            raise StateError(f"{copy / ACTIVITY_FILE} is damaged; {_WITHOUT_ACTIVITY}.")


def _searches(model: Database, which: str) -> Iterator[str]:
    """For each column, a query that finds a value which it cannot have."""
    for table, column, kind, required in model.run(_COLUMNS.format(which)):
        rule = _BY_NAME.get(column) or _BY_TYPE[kind].format(column)
        absent = "FALSE" if required else f"{column} IS NULL"
        yield f"SELECT 1 FROM {table} WHERE ({absent} OR {rule}) IS NOT TRUE LIMIT 1"


def _is_sound(db: Database, which: str, searches: list[str]) -> bool:
    try:
        whole = db.value(f"PRAGMA {which}.integrity_check(1)") == "ok"
        return whole and not any(map(db.run, searches))
    except StateError:
        return False
