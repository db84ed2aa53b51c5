"""Connections to PostgreSQL, on which nothing waits without end.

All that a transaction needs is set inside it, so a pooler may give each to another session.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen

from qeaas.state.model import StateError
from qeaas.state.postgres.url import Url

SCHEMA = "qeaas"

_CONNECT_SECONDS = 5
_SLACK = 2.0  # seconds, so that a database that still works names the cause of a delay itself
_MOST_IDLE = 2
_UNSURE = " It may have made the change all the same."
# Each holds unless the URL or the variable says otherwise. A standby's answers could be old.
_DEFAULTS = {
    "connect_timeout": ("PGCONNECT_TIMEOUT", str(_CONNECT_SECONDS)),
    "target_session_attrs": ("PGTARGETSESSIONATTRS", "read-write"),
    "application_name": ("PGAPPNAME", "qeaas"),
}


class Link(psycopg.Connection[Any]):
    """libpq alone waits for ever on a database that is frozen but whose kernel still answers."""

    patience: float = _CONNECT_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        if timeout is not None:
            return super().wait(gen, interval, timeout)
        try:
            return super().wait(gen, interval, self.patience + _SLACK)
        except psycopg.OperationalError as error:
            if error.sqlstate or self.closed:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError("it does not answer") from None

    def start(self, begin: str, patience: float, query: str) -> list[Any]:
        """Begin a transaction and run a query, in one round trip. With no `begin`, end it too."""
        self.patience = patience
        limit = int(1000 * patience)
        # The last one frees the write lock of a machine that has frozen while it held it.
        cursor = self.execute(
            f"{begin}; SET LOCAL search_path = {SCHEMA}, pg_temp; "
            f"SET LOCAL lock_timeout = {limit}; "
            f"SET LOCAL idle_in_transaction_session_timeout = {2 * limit}; {query}"
        )
        while cursor.nextset():
            pass
        return cursor.fetchall()


class Connections:
    """Keeps a few for the next transaction. `origin` is the file that the URL came from, if any."""

    def __init__(self, url: str, origin: str | None = None) -> None:
        self.url = Url(url)
        self._origin = origin
        self._idle: list[Link] = []
        self._most_idle = _MOST_IDLE

    def close(self) -> None:
        self._most_idle = 0
        while link := self._take_idle():
            link.close()

    def connect(self) -> Link:
        defaults = {key: value for key, (name, value) in _DEFAULTS.items() if not os.getenv(name)}
        options: dict[str, Any] = defaults | self.url.options | {"client_encoding": "UTF8"}
        try:
            return Link.connect(
                autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **options
            )
        except UnicodeError:  # as from a host name with two dots in a row
            raise psycopg.OperationalError("a host name or another setting is malformed") from None

    @contextlib.contextmanager
    def transaction(self, kind: str, patience: float, query: str) -> Iterator[tuple[Link, Any]]:
        """Give a connection on which `query` has just run, and its rows."""
        with self.explained():
            link, rows = self._begin(f"BEGIN ISOLATION LEVEL {kind}", patience, query)
        try:
            with self.explained():
                yield link, rows
            try:
                link.execute("COMMIT")
            except psycopg.Error as error:
                unsure = "" if error.sqlstate or "READ ONLY" in kind else _UNSURE
                raise StateError(f"{self.explain(error)}{unsure}") from None
        finally:
            self._put_back(link)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self.explain(error) from None

    def explain(self, error: Exception) -> StateError:
        """Only the first line, since the rest may quote a row."""
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        cause = " ".join(cause.rpartition("failed: ")[2].split()).rstrip(".")
        named = f", which {self._origin} names" if self._origin else ""
        return StateError(f"Cannot use the database {self.url.name}{named}: {cause}.")

    def _begin(self, begin: str, patience: float, query: str) -> tuple[Link, list[Any]]:
        """A connection that was kept may have ended since, which only using it shows."""
        kept = self._take_idle()
        link = kept or self.connect()
        try:
            return link, link.start(begin, patience, query)
        except BaseException as error:
            ended = link.closed and isinstance(error, psycopg.Error)
            link.close()
            if not (kept and ended):
                raise
        while other := self._take_idle():
            other.close()
        return self._begin(begin, patience, query)

    def _take_idle(self) -> Link | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _put_back(self, link: Link) -> None:
        with contextlib.suppress(psycopg.Error):
            if link.info.transaction_status is not psycopg.pq.TransactionStatus.ACTIVE:
                link.rollback()
                if len(self._idle) < self._most_idle:
                    self._idle.append(link)
                    return
        link.close()
