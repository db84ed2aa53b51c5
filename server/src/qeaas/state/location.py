"""Which registry a state folder goes with: its own devices.db, or a PostgreSQL database.

A folder remembers its database. Otherwise a command that lacked --registry would change a file
that no server reads, and report a revocation that holds nowhere.
"""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from qeaas.files import give_to_folders_owner, write_durably
from qeaas.state.model import StateError

if TYPE_CHECKING:
    from qeaas.state.postgres.opening import SharedDatabase

LOCATION_FILE = "registry.json"

_VERSION = 1
_URL = re.compile("postgres(ql)?://")


def is_shared(state: Path, url: str | None) -> bool:
    return url is not None or (state / LOCATION_FILE).exists()


def locate(state: Path, url: str | None, flag: str = "--registry") -> "SharedDatabase":
    """For a folder that `is_shared`. No message repeats the URL, which may hold a password."""
    origin = flag if url is not None else str(state / LOCATION_FILE)
    remembered = url is None
    if not _URL.match(url := _remembered(state) if url is None else url):
        raise StateError(f"{origin} must give a URL such as postgresql://USER@HOST/DATABASE.")
    try:
        from qeaas.state.postgres.opening import SharedDatabase
    except ImportError:
        raise StateError(
            f"{origin} names a PostgreSQL database, whose driver is not installed. Install qeaas "
            "again with its extra `qeaas[postgres]`, as in: pip install './server[postgres]'"
        ) from None
    return SharedDatabase(state, url, remembered=remembered)


def remember(state: Path, url: str) -> None:
    """`url` must hold no password."""
    path = state / LOCATION_FILE
    content = json.dumps({"version": _VERSION, "url": url}).encode() + b"\n"
    if memory(state) != content:
        write_durably(path, content)
        give_to_folders_owner(path)


def memory(state: Path) -> bytes | None:
    """Give a value that changes when the folder turns to another registry."""
    try:
        return (state / LOCATION_FILE).read_bytes()
    except OSError:
        return None


def _remembered(state: Path) -> str:
    path = state / LOCATION_FILE
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != _VERSION:
            raise StateError(
                f"{path} has format {stored['version']}, not {_VERSION}. Upgrade qeaas."
            )
        return str(stored["url"])
    except OSError as error:
        raise StateError(f"Cannot read {path}: {error.strerror}. Give --registry.") from None
    except (ValueError, KeyError, TypeError):
        raise StateError(f"{path} is damaged. Give --registry, which writes it anew.") from None
