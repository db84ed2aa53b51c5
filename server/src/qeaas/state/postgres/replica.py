"""A worker's copy of every key, in memory, so that no lookup waits for the database."""

import marshal
from collections.abc import Collection
from typing import Any, NamedTuple

from qeaas.state.lookup import DEVICES
from qeaas.state.postgres.statements import Transaction

HEAD = "SELECT number, mark FROM commits ORDER BY number DESC LIMIT 1"

_STILL_THERE = "SELECT 1 FROM commits WHERE number = ? AND mark = ?"
_CHANGED = "SELECT identity FROM changes WHERE number > ?"
_ID, _REVOKED = 1, 4  # columns of DEVICES


class Progress(NamedTuple):
    """What one step of catching up has found."""

    anew: bool
    """All was read again, since the database does not continue from what had been read."""
    identities: Collection[str]
    """Those of the keys that were read."""
    revoked: Collection[str]
    """The ids of the revoked devices among those read."""


class Replica:
    """One thread calls `catch_up`, and any may call `row`. The keys stay sealed."""

    def __init__(self) -> None:
        self.head: list[Any] | None = None
        """The rows of `HEAD` that it has caught up with."""
        # Packed, a row takes half the memory, and the garbage collector has no need to visit it.
        self._rows: dict[str, bytes] = {}

    def row(self, identity: str) -> Any:
        packed = self._rows.get(identity)
        return packed and marshal.loads(packed)

    def catch_up(self, db: Transaction) -> Progress:
        """A failure changes nothing. `db` must show the tables at one moment."""
        head, rows, revoked = db.run(HEAD), {}, set()
        since = self.head[0][:1] if self.head and db.run(_STILL_THERE, self.head[0]) else ()
        query = DEVICES
        if since:  # by the indexes, even while the statistics are from before a large enrolment
            db.run("SET LOCAL enable_seqscan = off")
            query += f" WHERE k.identity = ANY (ARRAY({_CHANGED}))"
        for row in db.stream(query, since):
            rows[row[0]] = marshal.dumps(row)
            if row[_REVOKED] is not None:
                revoked.add(row[_ID])
        if since:
            deleted = [identity for (identity,) in db.run(_CHANGED, since) if identity not in rows]
            self._rows.update(rows)
            for identity in deleted:
                self._rows.pop(identity, None)
        else:
            self._rows = rows
        self.head = head
        return Progress(not since, rows.keys(), revoked)
