"""Running the registry's SQL, which is written for SQLite too, in one PostgreSQL transaction."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from qeaas.state.model import StateError
from qeaas.state.postgres.connections import Link
from qeaas.state.postgres.sealing import Sealer
from qeaas.state.store import Holder, Receipt, Values

_ROWS_AT_ONCE = 2000  # few enough that no step holds Python's lock, or the database, for long
_PLACE = re.compile(r"'[^']*'|\?(?P<number>[0-9]*)|(?<!:):(?P<name>[a-z_]+)")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_IS_FIRST = """
INSERT INTO receipts VALUES (?, ?, date_part('epoch', now()))
ON CONFLICT (writer) DO UPDATE SET serial = excluded.serial, seen = excluded.seen
WHERE receipts.serial < excluded.serial RETURNING serial
"""

_Row = TypeVar("_Row")


class Transaction:
    def __init__(
        self, link: Link, sealer: Sealer, explain: Callable[[Exception], StateError]
    ) -> None:
        self._link = link
        self._sealer = sealer
        self._explain = explain

    def run(self, statement: str, values: Values = ()) -> list[Any]:
        numbered, keys = _numbered(statement)
        cursor = self._link.execute(numbered, _picked(values, keys))
        return [] if cursor.description is None else cursor.fetchall()

    def run_each(self, statement: str, rows: Iterable[Values]) -> None:
        numbered, keys = _numbered(statement)
        for some in _batches(rows):
            self._link.cursor().executemany(numbered, [_picked(row, keys) for row in some])

    def value(self, statement: str, values: Values = ()) -> Any:
        return self.run(statement, values)[0][0]

    def stream(self, query: str, values: Values = ()) -> Iterator[Any]:
        """Give the rows without holding them all."""
        self.run(f"DECLARE stream NO SCROLL CURSOR FOR {query}", values)
        while rows := self._link.execute(f"FETCH {_ROWS_AT_ONCE} stream", binary=True).fetchall():
            yield from rows
        self.run("CLOSE stream")

    def insert(
        self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]], tail: str = ""
    ) -> None:
        """As one JSON value, which costs this process a tenth of a statement for each row."""
        names = ", ".join(columns)
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, $1)"
        for some in _batches(rows):
            records = [dict(zip(columns, row, strict=True)) for row in some]
            text = _json(records)
            if r"\u0000" in text or not text.isascii():
                text = _json([{k: _storable(v) for k, v in each.items()} for each in records])
            self._link.execute(f"INSERT INTO {table} ({names}) {source} {tail}", [text])

    def is_first(self, receipt: Receipt) -> bool:
        return bool(self.run(_IS_FIRST, receipt))

    def containing(self, text: str) -> tuple[str, str]:
        """Each letter in each of its cases, since the database's locale may know only ASCII."""
        cases = ({c, c.lower(), c.upper(), c.casefold(), c.upper().lower()} for c in text)
        return "{} ~ :search", "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)

    def seal(self, key: bytes | None, holder: Holder) -> bytes | None:
        return self._sealer.seal(key, holder)

    def unseal(self, stored: bytes | None, holder: Holder) -> bytes | None:
        return self._sealer.unseal(stored, holder)

    def explain(self, error: Exception) -> StateError:
        return self._explain(error)


@functools.lru_cache(maxsize=128)
def _numbered(statement: str) -> tuple[str, list[int | str]]:
    """Give it with $1, $2 and so on, and the position or name of the value for each."""
    numbers: dict[int | str, int] = {}

    def number(place: re.Match[str]) -> str:
        if place[0].startswith("'"):
            return place[0]
        key = place["name"] or (int(place["number"]) - 1 if place["number"] else len(numbers))
        return f"${numbers.setdefault(key, len(numbers) + 1)}"

    return _PLACE.sub(number, statement), list(numbers)


def _picked(values: Any, keys: list[int | str]) -> list[object]:
    return [_storable(values[key]) for key in keys]


def _storable(value: object) -> object:
    """A peer's or a source's words must not make a whole batch fail for good."""
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


def _json(records: object) -> str:
    return json.dumps(records, ensure_ascii=False, default=lambda key: rf"\x{key.hex()}")


def _batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    remaining = iter(rows)
    while some := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        yield some
