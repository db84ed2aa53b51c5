"""Noticing that devices.db has changed, cheaply enough to ask at every hello."""

import os
import sys
from pathlib import Path

from qeaas.state.database import Database

# In SQLite's header, byte 18 gives the kind of journal, and bytes 24 to 27 count the commits.
_START, _LENGTH = 18, 10
_WAL = b"\x02"


class Watch:
    """Holds the file open, to read its header without taking SQLite's locks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("rb", buffering=0)

    def close(self) -> None:
        self._file.close()

    def commits(self, db: Database) -> object:
        """Give a value that changes with each commit of another connection."""
        try:
            if sys.platform == "win32":
                self._file.seek(_START)
                header = self._file.read(_LENGTH)
            else:
                header = os.pread(self._file.fileno(), _LENGTH, _START)
        except OSError as error:
            raise db.explain(error) from None
        if header.startswith(_WAL):  # as backup tools set it. Commits then leave the header alone
            return db.value("PRAGMA data_version")
        return header

    def copies(self) -> tuple[int, int]:
        """Give a value that changes when a copy is written over the file, or put in its place."""
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns

    def follow(self) -> None:
        """Turn to the file that now has the name.

        The same file is never closed, since that would drop the locks that other threads of this
        process hold on it.
        """
        if not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat()):
            stale, self._file = self._file, self._path.open("rb", buffering=0)
            stale.close()
