"""A backup: the state folder at one moment, as a zip file."""

import contextlib
import json
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from qeaas.errors import QeaasError
from qeaas.state import location, schema
from qeaas.state.activity import ACTIVITY_FILE
from qeaas.state.database import Database
from qeaas.state.folder import KEY_FILES, SERVED_FILE, State
from qeaas.state.kem_key import KEM_FILES
from qeaas.state.ledger import LEDGER_FOLDER, Ledger
from qeaas.state.schema import REGISTRY_FILE
from qeaas.textfile import MIB

SMALL_FILES = (*KEY_FILES, *KEM_FILES, SERVED_FILE)

_VERSION = 1
_MANIFEST = "backup.json"
_DATABASES = (REGISTRY_FILE, ACTIVITY_FILE)
_LIMITS = dict.fromkeys((_MANIFEST, *SMALL_FILES), MIB) | dict.fromkeys(_DATABASES, 4096 * MIB)
_unfinished = shutil.ignore_patterns(".*")
_SQLITE = b"SQLite format 3\0"


def write_backup(state: State, output: BinaryIO) -> None:
    with (
        copied(state.path, state if state.is_shared else None) as scratch,
        zipfile.ZipFile(output, "w", strict_timestamps=False) as archive,
    ):
        files = sorted(filter(Path.is_file, scratch.iterdir()))
        manifest = {"version": _VERSION, "made": int(time.time()), "files": [f.name for f in files]}
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for file in files:
            file.chmod(0o600)  # which `unzip` then gives it
            archive.write(file, file.name)


@contextlib.contextmanager
def copied(folder: Path, shared: State | None) -> Iterator[Path]:
    """Give a copy of a state folder, with its own devices or those in the database of `shared`."""
    with _scratch() as scratch:
        _copy_folder(folder, scratch, (ACTIVITY_FILE,) if shared else _DATABASES)
        if shared:
            shared.database.export(scratch)
        bring_up_to_date(scratch)
        yield scratch


def bring_up_to_date(copy: Path) -> None:
    """Give a copy's registry the current format, and what only its ledger had."""
    with contextlib.closing(Database(copy / REGISTRY_FILE)) as db, schema.writing(db):
        Ledger(copy).apply_all(db)


@contextlib.contextmanager
def unpacked(backup: Path) -> Iterator[Path]:
    """Give a checked copy of a backup, of a state folder, or of a devices.db by itself."""
    with _scratch() as scratch:
        try:
            if backup.is_dir():
                _copy_any_folder(backup, scratch)
            else:
                with backup.open("rb") as file:
                    start = file.read(len(_SQLITE))
                if start == _SQLITE:
                    _copy_database(backup, scratch / REGISTRY_FILE)
                else:
                    _unzip(backup, scratch)
        except OSError as error:
            raise QeaasError(f"Cannot read {backup}: {error.strerror or error}.") from None
        if not (scratch / REGISTRY_FILE).exists():
            raise QeaasError(f"{backup} is not a backup: it holds no {REGISTRY_FILE}.")
        yield scratch


def _unzip(backup: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            members = [member for member in archive.infolist() if member.filename in _LIMITS]
            for member in members:
                if member.file_size > (limit := _LIMITS[member.filename]):
                    raise QeaasError(
                        f"{member.filename} in {backup} is too large: "
                        f"the limit is {limit // MIB} MiB."
                    )
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] != _VERSION:
                raise QeaasError(f"{backup} has a newer format. Upgrade qeaas.")
            for name in manifest.get("files", ()):
                archive.getinfo(name)  # no checksum covers a zip file's own list of its files
            archive.extractall(folder, members)
    except (QeaasError, OSError):
        raise
    except Exception:  # each method of compression has errors of its own
        raise QeaasError(
            f"{backup} is cut or damaged, or is not a file from `qeaas backup`."
        ) from None


def _copy_any_folder(source: Path, target: Path) -> None:
    """The devices.db of a folder that has moved to a database is out of date, or empty."""
    if location.is_shared(source, None):
        with contextlib.closing(State(source, create=False)) as state:
            _copy_folder(source, target, (ACTIVITY_FILE,))
            state.database.export(target)
    else:
        _copy_folder(source, target)


def _copy_folder(source: Path, target: Path, databases: Sequence[str] = _DATABASES) -> None:
    for name in SMALL_FILES:
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(source / name, target / name)
    for name in databases:
        if (source / name).exists():
            _copy_database(source / name, target / name)
    if (source / LEDGER_FOLDER).is_dir():
        shutil.copytree(source / LEDGER_FOLDER, target / LEDGER_FOLDER, ignore=_unfinished)


def _copy_database(source: Path, target: Path) -> None:
    with contextlib.closing(Database(source, cure="It cannot be copied as it is.")) as db:
        if db.value("PRAGMA quick_check(1)") != "ok":  # first, or an error would name the copy
            raise db.explain(ValueError("it is damaged"))
        db.copy_to(target)


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="qeaas-") as name:
        yield Path(name)
