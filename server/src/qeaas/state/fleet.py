"""What an operator sees of the devices: their activity, and the history."""

import dataclasses
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qeaas.modes import Mode
from qeaas.state.activity import add_activity, add_events
from qeaas.state.file_store import FileStore
from qeaas.state.model import SILENT_AFTER, Activity, Counts, Event, Order, Page, Row, Scope, Show
from qeaas.state.store import Receipt, Store

_FROM = "FROM members m LEFT JOIN activity a ON a.member = m.id"
# Each list is made once for a query, which is quicker than looking at every device's keys.
_INVITATION = "(m.id IN (SELECT member FROM keys WHERE mode = 'invitation'))"
_NOT_ROTATED = """(m.identity IN (
    SELECT identity FROM keys WHERE rotation_asked IS NOT NULL AND retired IS NULL
))"""
_QUIET = "m.enrolled <= :since AND coalesce(a.last_seen, 0) <= :since"
_SILENT = f"(m.revoked IS NULL AND {_QUIET} AND NOT {_INVITATION})"
_REFUSED = "(coalesce(a.refused_at, 0) > coalesce(a.last_seen, 0))"
_LIKELY_CLONE = "(m.revoked IS NULL AND coalesce(a.clone_seen, 0) >= m.enrolled)"
_SHOWN = {
    Show.ALL: "TRUE",
    Show.SILENT: _SILENT,
    Show.REFUSED: f"{_REFUSED} AND NOT {_INVITATION}",
    Show.REVOKED: f"m.revoked IS NOT NULL AND NOT {_INVITATION}",
    Show.NOT_ROTATED: _NOT_ROTATED,
    Show.LIKELY_CLONE: _LIKELY_CLONE,
    Show.INVITATIONS: _INVITATION,
}
_ORDERS = {
    Order.NAME: "m.name",
    Order.ENROLLED: "m.enrolled",
    Order.LAST_SEEN: "a.last_seen",
    Order.ADDRESS: "a.address",
    Order.REFILLS: "coalesce(a.refills, 0)",
    Order.BYTES: "coalesce(a.direct_bytes + a.mixed_bytes, 0)",
    Order.REFUSED_AT: "a.refused_at",
}
_INVITED_BY = """(
    SELECT i.name FROM keys t JOIN members i ON i.id = t.member WHERE t.identity = m.invitation
)"""
_SAME_BOARD = """(
    SELECT o.name FROM members o WHERE o.hardware = m.hardware AND o.enrolled {} m.enrolled
    ORDER BY o.enrolled {} LIMIT 1
)"""
_BEFORE, _AGAIN = _SAME_BOARD.format("<", "DESC"), _SAME_BOARD.format(">", "ASC")
_ROWS = f"""
SELECT m.id, m.name, k.mode, k.identity, k.scope, m.enrolled, m.revoked,
    (SELECT count(*) FROM keys WHERE member = m.id AND retired IS NULL), {_SILENT}, {_REFUSED},
    {_NOT_ROTATED}, {_LIKELY_CLONE}, {_INVITED_BY}, m.hardware, {_BEFORE}, {_AGAIN}, k.uses,
    CASE k.mode WHEN 'invitation' THEN (SELECT count(*) FROM members WHERE invitation = k.identity)
    END, k.expires,
    a.member, {", ".join(f"a.{field.name}" for field in dataclasses.fields(Activity))}
{_FROM} CROSS JOIN keys k WHERE k.identity = m.identity
"""
_COUNTED = (
    *("m.revoked IS NULL", "m.revoked IS NOT NULL", _SILENT, _REFUSED),
    *("m.revoked IS NULL AND a.last_seen IS NULL", _NOT_ROTATED, _LIKELY_CLONE),
)
_COUNTS = f"""
SELECT {", ".join(f"count(*) FILTER (WHERE {test})" for test in _COUNTED)},
    (SELECT count(DISTINCT member) FROM keys WHERE mode = 'invitation')
{_FROM} WHERE NOT {_INVITATION}
"""
# The devices' history is read from their keys, so it cannot disagree with them.
_KEYS = "FROM members m JOIN keys k ON k.member = m.id"
_UNUSED = "CASE WHEN k.confirmed THEN '' ELSE ', not yet used' END"
_HISTORY = f"""
SELECT at, what, name, detail, expires FROM (
    SELECT k.issued AS at, k.origin AS what, m.name, 0 AS step, NULL AS invited_by,
        k.mode || CASE k.mode WHEN 'key' THEN ' ' || k.identity ELSE '' END
        || CASE k.scope WHEN 'all' THEN '' ELSE ' for ' || k.scope END
        || CASE WHEN k.confirmed THEN '' ELSE ', not known to have been handed over' END AS detail,
        k.expires
    {_KEYS} WHERE k.origin IN ('enrolled', 'replaced') AND k.mode != 'invitation'
    UNION ALL SELECT k.issued, CASE k.origin WHEN 'enrolled' THEN 'invited' ELSE k.origin END,
        m.name, 0, NULL, 'invitation' || coalesce(' for up to ' || k.uses, ''), k.expires
    {_KEYS} WHERE k.mode = 'invitation'
    UNION ALL SELECT k.issued, 'joined', m.name, 0, {_INVITED_BY},
        'key ' || k.identity || {_UNUSED}
        || coalesce(', with the MAC address of ' || {_BEFORE}, ''), NULL
    {_KEYS} WHERE k.origin = 'joined'
    UNION ALL SELECT k.rotation_asked, 'rotation asked', m.name, 1, NULL, 'key ' || k.identity, NULL
    {_KEYS} WHERE k.rotation_asked IS NOT NULL
    UNION ALL SELECT k.issued, CASE WHEN k.confirmed THEN 'rotated' ELSE 'key fetched' END,
        m.name, 0, NULL, 'key ' || k.identity || {_UNUSED}, NULL
    {_KEYS} WHERE k.origin = 'rotated'
    UNION ALL SELECT m.revoked, CASE WHEN {_INVITATION} THEN 'closed' ELSE 'revoked' END,
        m.name, 2, NULL, '', NULL
    FROM members m WHERE m.revoked IS NOT NULL
    UNION ALL SELECT at, what, name, 3, NULL, detail, NULL FROM events
) AS history WHERE CAST(:name AS TEXT) IS NULL OR :name IN (name, invited_by)
ORDER BY at DESC, step DESC, name DESC LIMIT :limit
"""
_NO_LIMIT = 1 << 62


class Fleet:
    """Each call blocks, and any thread may make it. A folder stands for its own two files."""

    def __init__(self, store: Store | Path) -> None:
        self._store = FileStore(store) if isinstance(store, Path) else store

    def record(self, batch: Mapping[str, Activity], receipt: Receipt | None = None) -> None:
        """Add what devices, by their ids, have done. If it fails, give the same again."""
        if batch:
            with self._store.recording() as db:
                if receipt is None or db.is_first(receipt):
                    add_activity(db, batch)

    def note(self, event: Event) -> None:
        """Add to the history something that the registry does not show, such as a quarantine."""
        with self._store.recording() as db:
            add_events(db, [event])

    def history(self, name: str | None = None, limit: int | None = None) -> list[Event]:
        """Give the latest events, the oldest of them first. An invitation's include its joins."""
        values = {"name": name, "limit": _NO_LIMIT if limit is None else limit}
        with self._store.viewing() as db:
            return [_event(*row) for row in reversed(db.run(_HISTORY, values))]

    def counts(self, silent_after: float = SILENT_AFTER) -> Counts:
        with self._store.viewing() as db:
            return Counts(*map(int, db.run(_COUNTS, {"since": time.time() - silent_after})[0]))

    def page(
        self,
        search: str = "",
        show: Show = Show.ALL,
        order: Order = Order.NAME,
        descending: bool = False,
        offset: int = 0,
        limit: int | None = 50,
        silent_after: float = SILENT_AFTER,
    ) -> Page:
        """`search` is any part of a name, an identity or an address, in either case."""
        direction = "DESC NULLS LAST" if descending else "ASC NULLS FIRST"
        ordered = f"ORDER BY {_ORDERS[order]} {direction}, m.name, m.revoked IS NULL, m.revoked"
        values: dict[str, object] = {
            "since": time.time() - silent_after,
            "limit": _NO_LIMIT if limit is None else limit,
            "offset": offset,
        }
        with self._store.viewing() as db:
            where = _SHOWN[show]
            if search:
                test, values["search"] = db.containing(search)
                found = map(test.format, ("m.name", "m.identity", "a.address"))
                where += f" AND ({' OR '.join(found)})"
            chosen = f"SELECT m.id {_FROM} WHERE {where} {ordered} LIMIT :limit OFFSET :offset"
            rows = db.run(f"{_ROWS} AND m.id IN ({chosen}) {ordered}", values)
            total = len(rows)
            if offset or total == limit:
                total = db.value(f"SELECT count(m.id) {_FROM} WHERE {where}", values)
        try:
            return Page(total, list(map(_row, rows)))
        except ValueError as error:
            raise db.explain(error) from None


def _event(at: float, what: str, name: str, detail: str, expires: float | None) -> Event:
    if expires is not None:
        detail += time.strftime(", until %Y-%m-%dT%H:%M:%SZ", time.gmtime(expires))
    return Event(at, what, name, detail)


def _row(stored: Any) -> Row:
    id_, name, mode, identity, scope, enrolled, revoked, keys, silent, refused, *rest = stored
    not_rotated, likely_clone, *rest = rest
    joining, (active, *activity) = rest[:7], rest[7:]
    return Row(
        id_,
        name,
        Mode(mode),
        identity if mode == Mode.KEY else None,
        Scope(scope),
        enrolled,
        revoked,
        keys,
        Activity(*activity) if active else Activity(),
        bool(silent),
        bool(refused),
        bool(not_rotated),
        bool(likely_clone),
        *joining,
    )
