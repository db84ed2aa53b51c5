"""The file in which a machine keeps the key that a server has given it."""

import dataclasses
import hashlib
import json
import secrets
from pathlib import Path

from qeaas.credentials import SECRET_BYTES, Credentials, CredentialsError
from qeaas.errors import QeaasError
from qeaas.files import write_durably
from qeaas.textfile import read_text

_VERSION = 1


class KeyFile:
    """What it holds counts only with the line that led to it, so a new line takes effect."""

    def __init__(self, path: Path, line: Credentials) -> None:
        self._path = path
        self._line = line
        self._origin = hashlib.sha256(
            b"qeaas key file" + (line.invite or line.key or b"")
        ).hexdigest()
        self._secret = b""
        self.credentials = line
        """The line, or once there is a key here, the line with that key."""
        if path.exists():
            self._read()
        else:
            self._write()  # so that a file that cannot be made is reported at the start

    def join_secret(self) -> bytes:
        """It is stored before it is sent, so a join that is repeated takes no second place."""
        if not self._secret:
            secret = secrets.token_bytes(SECRET_BYTES)
            self._write(secret=secret.hex())
            self._secret = secret
        return self._secret

    def keep(self, identity: str, key: bytes) -> None:
        """A key is stored before it is used, since its first use ends the one before it."""
        credentials = self._with_key(identity, key)
        self._write(id=identity, key=key.hex())
        self.credentials = credentials

    def _with_key(self, identity: str, key: bytes) -> Credentials:
        return dataclasses.replace(self._line, id=identity, key=key, kem=None, invite=None)

    def _read(self) -> None:
        try:
            stored = json.loads(read_text(self._path))
            if stored["version"] > _VERSION:
                raise QeaasError(f"{self._path} has a newer format. Upgrade qeaas.")
            if stored["origin"] != self._origin:
                return
            if "key" in stored:
                self.credentials = self._with_key(stored["id"], bytes.fromhex(stored["key"]))
            self._secret = bytes.fromhex(stored.get("secret", ""))
            if len(self._secret) not in (0, SECRET_BYTES):
                raise ValueError
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, CredentialsError):
            raise QeaasError(
                f"{self._path} is damaged, or is not a key file. Name a file that is not there yet."
            ) from None

    def _write(self, **fields: str) -> None:
        content = {"version": _VERSION, "origin": self._origin, **fields}
        try:
            write_durably(self._path, f"{json.dumps(content)}\n".encode())
        except OSError as error:
            raise QeaasError(f"Cannot write {self._path}: {error.strerror}.") from None
