"""Opening the state folder, and making it on first use."""

import contextlib
import dataclasses
import hmac
import json
import logging
import re
import secrets
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from qeaas.credentials import SECRET_BYTES
from qeaas.files import PUBLIC, protect, write_durably
from qeaas.state import location, pki, schema
from qeaas.state.database import COMMAND_PATIENCE, Database, make_empty
from qeaas.state.file_registry import FileRegistry
from qeaas.state.file_store import FileStore
from qeaas.state.fleet import Fleet
from qeaas.state.kem_key import open_kem_key
from qeaas.state.model import StateError
from qeaas.state.registry import Registry
from qeaas.state.store import Store
from qeaas.textfile import read_pem

if TYPE_CHECKING:
    from qeaas.state.postgres.opening import SharedDatabase

log = logging.getLogger(__name__)

OPERATOR_ID = "operator0"
"""The PSK identity of `qeaas fetch`. Longer than any device's, so it is never issued."""

KEY_FILES = ("ca.key", "ca.pem", "ca-ecdsa.key", "ca-ecdsa.pem", "operator.key")
SERVED_FILE = "served.json"

_LAST_SERVED_VERSION = 1
_FIRST_START = "first-start"
"""While this file is there, keys with no registry are a start that was cut short, not a loss."""


@dataclasses.dataclass(frozen=True)
class LastServed:
    """How the server last ran, from which `enroll` and `fetch` take their defaults."""

    bind: str
    coaps_port: int
    https_port: int
    has_hardware: bool
    admin_url: str | None = None
    announces: bool = False
    """Whether it answered to `State.local_name` by mDNS."""


class State:
    """`ca_algorithm` counts only when the folder is new. `patience` is for SQLite's lock.

    `registry` is the URL of a database. Without `create`, that is opened only once it is needed.
    With `filling`, it may be empty even if the folder has used one, since devices are to be put in.
    """

    def __init__(
        self,
        path: Path,
        ca_algorithm: str | None = None,
        patience: float = COMMAND_PATIENCE,
        *,
        create: bool = True,
        registry: str | None = None,
        filling: bool = False,
    ) -> None:
        self.path = path
        self.is_new = False
        self._patience = patience
        self._url = registry
        self._filling = filling
        self._opened = contextlib.ExitStack()
        try:
            with self._explained():
                self.is_shared = location.is_shared(path, registry)
            self._load_keys(ca_algorithm, create)
            if create:
                _ = self.kem_key  # so that a copy of the folder has it, and a loss shows at once
            if create and self.is_shared:
                self.database.agree_on(self.kem_key)
                self.database.adopt()
            if create:
                self.registry.keep_revocations()
            elif not self.is_shared:
                _ = self.registry  # which brings the file in line with the ledger
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def registry(self) -> Registry:
        with self._explained():
            shared = self.is_shared
            registry = (
                self.database.registry() if shared else FileRegistry(self.path, self._patience)
            )
        self._opened.callback(registry.close)
        return registry

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(self.store())

    def store(self, patience: float = COMMAND_PATIENCE) -> Store:
        if self.is_shared:
            return self.database.store.within(patience)
        return FileStore(self.path, patience)

    @cached_property
    def database(self) -> "SharedDatabase":
        """For a folder that `is_shared`."""
        self._located.open(self.ca, may_be_empty=self.is_new or self._filling)
        return self._located

    @property
    def registry_name(self) -> str:
        """Where the devices are, for messages."""
        return self._located.name if self.is_shared else str(self.path)

    @cached_property
    def _located(self) -> "SharedDatabase":
        database = location.locate(self.path, self._url)
        self._opened.callback(database.close)
        return database

    def _load_keys(self, ca_algorithm: str | None, create: bool) -> None:
        path = self.path
        with self._explained():
            if create and self.is_shared and not any((path / name).exists() for name in KEY_FILES):
                self._located.refuse_if_owned()
            if not (self.is_shared and self._has_lost_devices()):  # the database has them
                self._find_registry(ca_algorithm or "ml-dsa-44", create)
            self.ca = self._load_authority("ca")
            self.ecdsa_ca = self._load_authority("ca-ecdsa")
            self._operator_secret = read_pem(path / "operator.key").strip()
            if not re.fullmatch(rb"[0-9a-f]{64}", self._operator_secret):
                raise ValueError("operator.key is not 64 hex digits")
        if ca_algorithm not in (None, self.ca.algorithm):
            raise StateError(
                f"The CA in {path} is {self.ca.algorithm}, and devices depend on it. "
                f"For {ca_algorithm}, start with a new --state folder."
            )

    @cached_property
    def kem_key(self) -> MLKEM768PrivateKey | None:
        """None only in a folder that has never had one, and cannot be written."""
        with self._explained():
            return open_kem_key(self.path)

    @cached_property
    def local_name(self) -> str:
        """The server's mDNS name. It comes from the CA, so it needs no file and never changes."""
        return f"qeaas-{pki.fingerprint(self.ca.certificate)[:12]}.local"

    @cached_property
    def operator_key(self) -> bytes:
        return hmac.digest(self._operator_secret, b"qeaas operator key", "sha256")

    @cached_property
    def operator_token(self) -> str:
        return hmac.digest(self._operator_secret, b"qeaas operator token", "sha256").hex()

    def last_served(self) -> LastServed | None:
        try:
            stored = json.loads((self.path / SERVED_FILE).read_bytes())
            if stored.pop("version") == _LAST_SERVED_VERSION:
                return LastServed(**stored)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            pass  # these are only defaults, and the next start writes them again
        return None

    def record_served(self, served: LastServed) -> None:
        stored = {"version": _LAST_SERVED_VERSION, **dataclasses.asdict(served)}
        with self._explained():
            write_durably(self.path / SERVED_FILE, json.dumps(stored).encode() + b"\n")

    def _find_registry(self, ca_algorithm: str, create: bool) -> None:
        """The registry's write lock makes the first start of several commands at once safe."""
        registry, marker = self.path / schema.REGISTRY_FILE, self.path / _FIRST_START
        # In this order, since a first start makes the registry's file before any key.
        if self._has_lost_devices() and not registry.exists():
            raise self._loss("missing")
        if create:
            make_folder(self.path)
            make_empty(registry)
        elif not registry.exists():
            raise self._absence()
        with contextlib.closing(Database(registry)) as db:
            if db.version() == 0:
                with db.transaction(write=True):
                    if db.version() == 0:
                        if self._has_lost_devices():
                            raise self._loss("empty")
                        if not create:
                            raise self._absence()
                        write_durably(marker, b"")
                        self._make_keys(ca_algorithm)
                        schema.create(db)
                        self.is_new = True
        if self.is_new:
            log.info("Made a new state folder, %s, in which no device is enrolled", self.path)
        with contextlib.suppress(OSError):
            marker.unlink()

    def _has_lost_devices(self) -> bool:
        """Whether it would be a loss if the folder had no registry."""
        in_use = any((self.path / name).exists() for name in KEY_FILES)
        return in_use and not (self.path / _FIRST_START).exists()

    def _loss(self, how: str) -> StateError:
        return StateError(
            f"{self.path / schema.REGISTRY_FILE} is {how}, though the folder has a CA, so its "
            "devices would be locked out. Put the file back, or run `qeaas restore`. To keep the "
            f"CA and start with no devices, make an empty file named {_FIRST_START} beside it."
        )

    def _absence(self) -> StateError:
        if self.path.is_file():
            return StateError(
                f"Cannot use the state folder {self.path}: it is a file. See --state."
            )
        found = "holds no registry" if self.path.exists() else "does not exist"
        return StateError(
            f"The state folder {self.path} {found}. If it has moved or is mistyped, name the right "
            "one with --state. `qeaas serve` makes a new one."
        )

    def _make_keys(self, ca_algorithm: str) -> None:
        """Make what an interrupted first start has not made yet, and replace nothing."""
        for stem, algorithm in (("ca", ca_algorithm), ("ca-ecdsa", "ecdsa")):
            key_file, certificate_file = self.path / f"{stem}.key", self.path / f"{stem}.pem"
            if certificate_file.exists():
                continue
            if not key_file.exists():
                write_durably(key_file, pki.export_key(pki.generate_key(algorithm), Encoding.PEM))
            certificate = pki.self_sign(_load_key(key_file))
            write_durably(certificate_file, certificate.public_bytes(Encoding.PEM), PUBLIC)
        if not (operator_file := self.path / "operator.key").exists():
            write_durably(operator_file, f"{secrets.token_hex(SECRET_BYTES)}\n".encode())

    def _load_authority(self, stem: str) -> pki.Identity:
        key = _load_key(self.path / f"{stem}.key")
        try:
            certificate = x509.load_pem_x509_certificate(read_pem(self.path / f"{stem}.pem"))
            public = certificate.public_key()  # whose algorithm is the key's, and so is supported
        except (ValueError, x509.InvalidVersion, UnsupportedAlgorithm):
            raise ValueError(f"{stem}.pem is not a certificate") from None
        if public != key.public_key():
            raise ValueError(f"{stem}.pem does not belong to {stem}.key")
        return pki.Identity(certificate, key)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StateError(
                f"Cannot use the state folder {self.path}: {error.strerror} "
                f"({error.filename or self.path}). Check its owner and free space, "
                "or name another with --state."
            ) from None
        except ValueError as error:
            raise StateError(
                f"The state folder {self.path} is damaged: {error}. See `qeaas restore`."
            ) from None
        except UnsupportedAlgorithm:
            raise StateError(
                "This build of `cryptography` has no ML-DSA or ML-KEM, or else a key in "
                f"{self.path} is damaged. Install its wheel: "
                "pip install --force-reinstall --only-binary :all: cryptography"
            ) from None


def make_folder(path: Path) -> None:
    """One that already holds files may be in use for other things, and is left as it is."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not ((path / schema.REGISTRY_FILE).exists() or any(path.iterdir())):
        if sys.platform == "win32":  # where SQLite's journal takes the folder's permissions
            protect(path, 0o700)
        write_durably(path / ".gitignore", b"*\n")


def _load_key(path: Path) -> pki.PrivateKey:
    with contextlib.suppress(ValueError, TypeError):
        key = load_pem_private_key(read_pem(path), password=None)
        if isinstance(key, pki.PrivateKey):
            return key
    raise ValueError(f"{path.name} is not an ML-DSA or ECDSA private key")
