"""Making the secrets of a new device or token: the server's half and the client's."""

import hashlib
import secrets
import string
import time
import unicodedata
from dataclasses import dataclass
from functools import partial

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_der_private_key

from qeaas.credentials import SECRET_BYTES, Credentials
from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.state import pki
from qeaas.state.model import Device, Scope

MAX_NAME = 64
_ID_LENGTH = 8  # short, so that an ML-KEM-768 hello still fits one datagram


def spelling(text: str) -> str:
    """Give the one spelling under which a name is stored."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def device_name(text: str) -> str:
    name = spelling(text)
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise QeaasError(
            f"{text[: 2 * MAX_NAME]!r} cannot be a name: use 1 to {MAX_NAME} printable characters."
        )
    return name


@dataclass(frozen=True)
class Enroller:
    """What the devices of one `qeaas enroll` have in common."""

    ca: pki.Identity
    host: str
    port: int
    path: str
    group: str | None

    def with_key(self, name: str) -> tuple[Device, Credentials]:
        alphabet = string.ascii_letters + string.digits
        identity = "".join(secrets.choice(alphabet) for _ in range(_ID_LENGTH))
        key = secrets.token_bytes(SECRET_BYTES)
        credentials = self._credentials()(id=identity, key=key, seed=_seed())
        return Device(name, Mode.KEY, identity, key, time.time()), credentials

    def with_certificate(self, name: str, algorithm: str) -> tuple[Device, Credentials]:
        issued = pki.issue_device(self.ca, algorithm)
        credentials = self._trusting_ca()(
            cert=issued.certificate.public_bytes(Encoding.DER),
            certkey=pki.export_key(issued.key, Encoding.DER),
            seed=_seed(),
        )
        identity = pki.fingerprint(issued.certificate)
        return Device(name, Mode.MUTUAL, identity, None, time.time()), credentials

    def anonymous(self) -> Credentials:
        """These carry no seed, since many boards may share them."""
        return self._trusting_ca()()

    def _credentials(self) -> partial[Credentials]:
        return partial(Credentials, self.host, self.port, self.path, group=self.group)

    def _trusting_ca(self) -> partial[Credentials]:
        ca = self.ca.certificate.public_bytes(Encoding.DER)
        return partial(self._credentials(), name=pki.SERVER_NAME, ca=ca)


def as_pem(credentials: Credentials) -> str:
    """Give a device's certificate and key as other TLS clients read them."""
    certificate = x509.load_der_x509_certificate(credentials.cert or b"")
    key = load_der_private_key(credentials.certkey or b"", password=None)
    return (certificate.public_bytes(Encoding.PEM) + pki.export_key(key, Encoding.PEM)).decode()


def new_token(name: str, scope: Scope = Scope.ALL) -> tuple[Device, str]:
    token = f"qe_{secrets.token_urlsafe(SECRET_BYTES)}"
    identity = hash_token(token.encode())
    return Device(name, Mode.TOKEN, identity, None, time.time(), scope=scope), token


def hash_token(token: bytes) -> str:
    """A token is 256 random bits, so a plain hash cannot be searched."""
    return hashlib.sha256(token).hexdigest()


def _seed() -> bytes:
    return secrets.token_bytes(SECRET_BYTES)
