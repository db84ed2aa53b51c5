"""The registry in the state folder's devices.db."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from qeaas.modes import Mode
from qeaas.state import schema
from qeaas.state.database import COMMAND_PATIENCE, Database
from qeaas.state.lookup import BY_IDENTITY
from qeaas.state.model import Device
from qeaas.state.registry import Registry
from qeaas.state.watch import Watch


class FileRegistry(Registry):
    def __init__(self, state: Path, patience: float = COMMAND_PATIENCE) -> None:
        self._path = state / schema.REGISTRY_FILE
        super().__init__(state, str(self._path), str(state))
        self._patience = COMMAND_PATIENCE
        self._watch = Watch(self._path)
        self._db = Database(self._path)
        self._found: dict[str, Device] = {}
        self._found_at: object = None
        self._seen: object = None
        try:
            self._take_up()
            self._patience = patience
            self._db.be_patient(patience)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()
        self._watch.close()

    def find(self, mode: Mode, identity: str, *, wait: bool = True) -> Device | None:
        """Remembers what it finds until the file is next written, which saves SQLite's locking."""
        commits = self._watch.commits(self._db)
        if commits != self._found_at or (device := self._found.get(identity)) is None:
            with nullcontext() if wait else self._impatient():
                if commits != self._found_at:
                    schema.adapt(self._db)
                    with suppress(OSError):  # as with no descriptor left; `changed` reports it
                        self._ledger.refresh()
                    self._found, self._found_at = {}, commits
                if (device := self._one(self._db, BY_IDENTITY, identity)) is None:
                    return None
            self._found[identity] = device
        return device if device.mode == mode else None

    def changed(self) -> bool:
        """Whether another process has written the file or the ledger, or put a copy there."""
        if self._seen and self._seen == self._look():
            return False
        self._seen = self._found_at = None
        stale, self._db = self._db, Database(self._path, self._patience)
        stale.close()
        self._take_up()  # fails, to be tried again, while a copy is only half there
        self.keep_revocations()
        return True

    def _take_up(self) -> None:
        """Start on the file as it is now."""
        with self._db.explained():
            self._watch.follow()
        seen = self._look()
        self._restore_revocations()
        self._seen = seen

    def _look(self) -> object:
        """Once the folder has turned to a database, `revoke` leaves this file alone."""
        with self._db.explained():
            file = self._watch.copies(), self._watch.commits(self._db)
            self._ledger.refresh()
        return file, len(self._ledger.revoked)

    @contextmanager
    def _impatient(self) -> Iterator[None]:
        self._db.be_patient(0)
        try:
            yield
        finally:
            self._db.be_patient(self._patience)

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with schema.reading(self._db):
            yield self._db

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        self._found_at = None
        with schema.writing(self._db):
            yield self._db
