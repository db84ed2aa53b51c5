"""The server's long-term ML-KEM-768 key, which a folder gains when it first needs one.

The public half has a file of its own, written last. It shows that lines may carry the key, so that
a missing private half is a loss, and not a folder that never had one.
"""

import contextlib
import logging
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from qeaas.files import give_to_folders_owner, write_durably
from qeaas.modes import Mode
from qeaas.state import pki, schema
from qeaas.state.database import Database
from qeaas.state.model import StateError
from qeaas.textfile import read_pem

log = logging.getLogger(__name__)

KEM_FILES = _PRIVATE_FILE, _PUBLIC_FILE = ("kem.key", "kem.pem")

_INVITED = f"SELECT count(*) FROM keys WHERE mode = '{Mode.INVITATION}' AND retired IS NULL"


def open_kem_key(folder: Path) -> MLKEM768PrivateKey | None:
    """Give None if the folder has never had a key and cannot be written."""
    if not (folder / _PUBLIC_FILE).exists():
        try:
            _complete(folder)
        except (OSError, StateError) as error:
            cause = getattr(error, "strerror", None) or error
            log.warning(
                "Cannot add the key for invitations and --mode kem to %s: %s", folder, cause
            )
            if not (folder / _PRIVATE_FILE).exists():
                return None
    if not (folder / _PRIVATE_FILE).exists():
        raise StateError(
            f"{folder / _PRIVATE_FILE} is missing, so boards with an invitation or with --mode kem "
            "would be locked out. Put the file back, or run `qeaas restore`. To start with a new "
            f"key, revoke the open invitations and delete {_PUBLIC_FILE}."
        )
    return load_kem_key(folder)


def load_kem_key(folder: Path) -> MLKEM768PrivateKey:
    """Raises ValueError if a file is damaged, or the two do not belong together."""
    key = public = None
    with contextlib.suppress(ValueError, TypeError):
        key = serialization.load_pem_private_key(read_pem(folder / _PRIVATE_FILE), password=None)
    if not isinstance(key, MLKEM768PrivateKey):
        raise ValueError(f"{_PRIVATE_FILE} is not an ML-KEM-768 private key")
    if (folder / _PUBLIC_FILE).exists():
        with contextlib.suppress(ValueError):
            public = serialization.load_pem_public_key(read_pem(folder / _PUBLIC_FILE))
        if public != key.public_key():
            raise ValueError(f"{_PUBLIC_FILE} does not belong to {_PRIVATE_FILE}")
    return key


def _complete(folder: Path) -> None:
    """The registry's write lock makes all that race agree. Nothing is written to the registry."""
    registry = folder / schema.REGISTRY_FILE
    with contextlib.closing(Database(registry)) as db, db.transaction(write=True):
        if (folder / _PUBLIC_FILE).exists():
            return
        if not (folder / _PRIVATE_FILE).exists():
            if db.version():  # it is empty if the devices are in PostgreSQL
                schema.adapt(db)
                if db.value(_INVITED):
                    return
            private = pki.export_key(MLKEM768PrivateKey.generate(), Encoding.PEM)
            _add(folder / _PRIVATE_FILE, private)
        public = load_kem_key(folder).public_key()
        pem = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        _add(folder / _PUBLIC_FILE, pem)


def _add(path: Path, content: bytes) -> None:
    write_durably(path, content)
    give_to_folders_owner(path)
