"""What the registry's logic needs of a database, so that one body of SQL serves both kinds."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from qeaas.state.model import StateError

Values = Sequence[object] | Mapping[str, object]


class Holder(NamedTuple):
    """The columns of a row in `keys` that say whom it admits, and to what."""

    identity: str
    member: str
    mode: str
    scope: str


class Receipt(NamedTuple):
    """Names a batch of activity: who wrote it, and how many that writer had written before."""

    writer: str
    serial: int


class BrokenSeal(ValueError):
    """The stored value was not made for this row, or not with this fleet's state folder."""


class Tables(Protocol):
    """One transaction. A statement names its values as SQLite does: `?`, `?1` or `:name`."""

    def run(self, statement: str, values: Values = ()) -> list[Any]: ...

    def run_each(self, statement: str, rows: Iterable[Values]) -> None: ...

    def value(self, statement: str, values: Values = ()) -> Any: ...

    def insert(
        self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]], tail: str = ""
    ) -> None:
        """Add many rows at once. `tail` is an ON CONFLICT clause, which each may meet only once."""

    def is_first(self, receipt: Receipt) -> bool:
        """Whether no commit has had this receipt. One that seemed to fail may have gone through."""

    def containing(self, text: str) -> tuple[str, str]:
        """Give a test of whether the column `{}` has `text` in either case, and its `:search`."""

    def seal(self, key: bytes | None, holder: Holder) -> bytes | None:
        """Give what `keys.key` is to hold."""

    def unseal(self, stored: bytes | None, holder: Holder) -> bytes | None:
        """Give the key back, or raise `BrokenSeal`."""

    def explain(self, error: Exception) -> StateError: ...


class Store(Protocol):
    """Where the tables are. Each call blocks, and any thread may make it."""

    def reading(self) -> AbstractContextManager[Tables]:
        """The devices and keys, as they are at one moment."""

    def writing(self) -> AbstractContextManager[Tables]:
        """The same, with no other writer on any machine until it ends."""

    def viewing(self) -> AbstractContextManager[Tables]:
        """The devices and keys beside their activity, for reading."""

    def recording(self) -> AbstractContextManager[Tables]:
        """The activity and the events, for writing."""
