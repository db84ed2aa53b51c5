"""The tables in the state folder's two SQLite files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from qeaas.state import activity, schema
from qeaas.state.database import COMMAND_PATIENCE, Database


class FileStore:
    """Each transaction has a connection of its own. `patience` is for the registry's lock.

    Activity has a file of its own. So writing it makes no worker read the registry again, and a
    copy of devices.db from another machine does not erase it.
    """

    def __init__(self, state: Path, patience: float = COMMAND_PATIENCE) -> None:
        self._registry = state / schema.REGISTRY_FILE
        self._activity = state / activity.ACTIVITY_FILE
        self._patience = patience

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with closing(Database(self._registry, self._patience)) as db, schema.reading(db):
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        with closing(Database(self._registry, self._patience)) as db, schema.writing(db):
            yield db

    @contextmanager
    def viewing(self) -> Iterator[Database]:
        with closing(Database(self._registry, self._patience)) as db:
            activity.attach_activity(db, self._activity)
            with schema.reading(db):
                yield db

    def recording(self) -> AbstractContextManager[Database]:
        return activity.recording(self._activity)
