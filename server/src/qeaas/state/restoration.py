"""Restoring a backup. It adds what the state folder has lost, and takes nothing from it."""

import contextlib
import dataclasses
import time
from collections.abc import Collection
from pathlib import Path

from qeaas.errors import QeaasError
from qeaas.files import PRIVATE, PUBLIC, give_to_folders_owner, write_durably
from qeaas.state import location, pki, schema
from qeaas.state.activity import ACTIVITY_FILE, add_rotations, merge_activity, read_rotations
from qeaas.state.archive import SMALL_FILES, bring_up_to_date, unpacked
from qeaas.state.database import Database, is_damaged, make_empty
from qeaas.state.file_store import FileStore
from qeaas.state.folder import KEY_FILES, State, make_folder
from qeaas.state.inspection import inspect_values
from qeaas.state.kem_key import KEM_FILES, load_kem_key
from qeaas.state.ledger import Ledger
from qeaas.state.merge import merge
from qeaas.state.model import Event, Restored, StateError
from qeaas.textfile import read_bytes


@dataclasses.dataclass
class Report:
    devices: Restored
    files: list[str]
    """Those that were missing or damaged, and have been put back."""
    set_aside: list[Path]
    other_kem_key: bool
    """The folder has gained a KEM key of its own, which lines may carry, and so it was kept."""


def restore(backup: Path, folder: Path, registry: str | None = None) -> Report:
    """Every step can be repeated, so a restore that was cut short is simply run again."""
    with unpacked(backup) as copy:
        _check(copy, backup, folder)
        if location.is_shared(folder, registry):
            _check_database(copy, folder, registry)
        try:
            make_folder(folder)
            other_kem_key = _has_another_kem_key(copy, folder)
            stale = _stale_files(copy, folder, KEM_FILES if other_kem_key else ())
            set_aside = [_set_aside(folder / name) for name in stale if (folder / name).exists()]
            for name in stale:
                if name in SMALL_FILES:
                    mode = PUBLIC if name in ("ca.pem", "ca-ecdsa.pem") else PRIVATE
                    write_durably(folder / name, (copy / name).read_bytes(), mode)
                    give_to_folders_owner(folder / name)
            make_empty(folder / schema.REGISTRY_FILE)
        except OSError as error:
            raise StateError(f"Cannot restore into {folder}: {error.strerror}.") from None
        devices = _merge(copy, folder, registry)
    with contextlib.closing(State(folder, registry=registry)) as state:
        state.fleet.note(Event(time.time(), "restored", "", f"from {backup.name!r}"))
    return Report(devices, stale, set_aside, other_kem_key)


def _merge(copy: Path, folder: Path, registry: str | None) -> Restored:
    if saved_rotations := read_rotations(copy / ACTIVITY_FILE):
        add_rotations(folder / ACTIVITY_FILE, saved_rotations)
    rotations = read_rotations(folder / ACTIVITY_FILE)
    if location.is_shared(folder, registry):
        state = State(folder, create=False, registry=registry, filling=True)
        with contextlib.closing(state):
            return state.database.merge(copy, rotations)
    with FileStore(copy).viewing() as saved, FileStore(folder).recording() as own:
        merge_activity(own, saved)
    with contextlib.closing(Database(folder / schema.REGISTRY_FILE)) as db:
        return merge(db, copy / schema.REGISTRY_FILE, Ledger(folder), rotations)


def _check_database(copy: Path, folder: Path, registry: str | None) -> None:
    """One that is another fleet's, or does not answer, is refused before the folder is touched."""
    if (copy / "ca.pem").exists():
        with (
            contextlib.closing(State(copy, create=False)) as saved,
            contextlib.closing(location.locate(folder, registry)) as database,
        ):
            database.open(saved.ca, may_be_empty=True)


def _check(copy: Path, backup: Path, folder: Path) -> None:
    """Refuse before anything is changed, and bring the copy to the current format."""
    try:
        if (copy / "ca.pem").exists():
            with contextlib.closing(State(copy, create=False)) as saved:
                for name, ca in (("ca.pem", saved.ca), ("ca-ecdsa.pem", saved.ecdsa_ca)):
                    if not pki.is_self_signed(ca.certificate):  # it could replace a sound one
                        raise StateError(f"{copy / name} is damaged.")
        if any((copy / name).exists() for name in KEM_FILES):
            with contextlib.closing(State(copy, create=False)) as saved:
                _ = saved.kem_key
        bring_up_to_date(copy)
        inspect_values(copy)
    except QeaasError as error:
        cause = str(error).replace(str(copy), str(backup)).partition(". ")[0].rstrip(".")
        raise QeaasError(
            f"Cannot restore from {backup}, so nothing was changed. {cause}."
        ) from None
    if not (copy / "ca.pem").exists():
        if not all((folder / name).exists() for name in KEY_FILES):
            raise QeaasError(
                f"{backup} holds only the devices, and {folder} lacks the keys that go with them. "
                "Restore a backup of the whole folder."
            )
    elif _has_another_ca(copy, folder):
        raise QeaasError(
            f"{folder} has another CA than {backup}, so they belong to different servers. Nothing "
            "was changed. Move the folder away, or restore into a new one with --state."
        )


def _has_another_ca(copy: Path, folder: Path) -> bool:
    pairs = [(copy / name, folder / name) for name in KEY_FILES if (folder / name).exists()]
    return bool(pairs) and not any(read_bytes(old) == read_bytes(new) for old, new in pairs)


def _has_another_kem_key(copy: Path, folder: Path) -> bool:
    try:
        return load_kem_key(copy).public_key() != load_kem_key(folder).public_key()
    except (QeaasError, ValueError):  # one of them has none that works
        return False


def _stale_files(copy: Path, folder: Path, kept: Collection[str]) -> list[str]:
    """operator.key and served.json may have been changed on purpose, so any content stays."""
    stale = []
    for name in SMALL_FILES:
        if (copy / name).exists() and name not in kept:
            now = read_bytes(folder / name) if (folder / name).exists() else b""
            if not now or (name.startswith(("ca", "kem")) and now != read_bytes(copy / name)):
                stale.append(name)
    databases = (schema.REGISTRY_FILE, ACTIVITY_FILE)
    return stale + [name for name in databases if is_damaged(folder / name)]


def _set_aside(path: Path) -> Path:
    return path.rename(path.with_name(f"{path.name}.damaged-{time.time_ns() // 1000}"))
