"""The tables in a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from qeaas.state.database import COMMAND_PATIENCE
from qeaas.state.postgres import layout
from qeaas.state.postgres.connections import Connections
from qeaas.state.postgres.sealing import Sealer
from qeaas.state.postgres.statements import Transaction

_SNAPSHOT = "REPEATABLE READ READ ONLY"
_LATEST = "READ COMMITTED"  # so that what follows the lock sees all that went before it
# With less memory, a list of many devices inside a query would be read again for each row.
_FOR_SCANS = "SET LOCAL work_mem = '256MB'; SET LOCAL jit = off"


@dataclass(frozen=True)
class SharedStore:
    """Every transaction first checks that the database is still this fleet's, and whole."""

    connections: Connections
    owner: layout.Owner
    sealer: Sealer
    patience: float = COMMAND_PATIENCE
    """Seconds to wait for a lock or an answer."""

    def within(self, patience: float) -> "SharedStore":
        return replace(self, patience=patience)

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_SNAPSHOT, layout.STAMP)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_LATEST, f"{layout.STAMP} FOR UPDATE")

    def viewing(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_SNAPSHOT, f"{_FOR_SCANS}; {layout.STAMP}")

    def recording(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_LATEST, layout.STAMP)

    @contextmanager
    def _transaction(self, kind: str, first: str) -> Iterator[Transaction]:
        with self.connections.transaction(kind, self.patience, first) as (link, stamp):
            layout.check(self.connections, self.owner, stamp)
            yield Transaction(link, self.sealer, self.connections.explain)
