"""Moving a registry into a database. It is a merge, so it can be run any number of times."""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from qeaas.state import location
from qeaas.state.activity import ACTIVITY_FILE, read_rotations
from qeaas.state.archive import copied
from qeaas.state.folder import State
from qeaas.state.model import Counts, Event
from qeaas.state.schema import REGISTRY_FILE


class Moved(NamedTuple):
    name: str
    added: int
    counts: Counts
    left: str | None
    """The name of the database that it came from, if it did."""


def migrate(folder: Path, source: str | None, target: str) -> Moved:
    """The folder turns to `target` only once all is there. What it leaves is not changed."""
    with closing(location.locate(folder, target, "--to")) as database:
        name = database.name
    with (
        closing(State(folder, create=False, registry=source)) as old,
        closing(State(folder, create=False, registry=target, filling=True)) as new,
    ):
        new.database.agree_on(new.kem_key)
        # After a first run, devices.db may have gained what a server that still ran has written.
        file, added = folder / REGISTRY_FILE, 0
        sources: list[State | None] = [None] if file.exists() and file.stat().st_size else []
        left = old.registry_name if old.is_shared and old.registry_name != name else None
        if left:
            sources.append(old)
        for shared in sources:
            with copied(folder, shared) as copy:
                added += len(new.database.merge(copy, read_rotations(folder / ACTIVITY_FILE)).added)
        if added:
            new.fleet.note(Event(time.time(), "migrated", "", f"{added} from {old.registry_name}"))
        new.database.adopt()
        new.registry.keep_revocations()
        return Moved(name, added, new.fleet.counts(), left)
