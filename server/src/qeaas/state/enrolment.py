"""Making the secrets of a new device or token: the server's half and the client's."""

import hashlib
import secrets
import string
import time
import unicodedata
from dataclasses import dataclass, replace
from functools import partial

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, load_der_private_key

from qeaas.credentials import SECRET_BYTES, Credentials
from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.state import pki
from qeaas.state.model import Device, Scope, Terms

MAX_NAME = 64
# With a MAC address and a number, a board's name fits MAX_NAME, and the 96 bytes that it keeps.
MAX_INVITATION_NAME, _MAX_INVITATION_BYTES = 40, 72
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


def invitation_name(text: str) -> str:
    name = device_name(text)
    if len(name) > MAX_INVITATION_NAME or len(name.encode()) > _MAX_INVITATION_BYTES:
        raise QeaasError(
            f"{name!r} is too long, since each board adds its address to it: use at most "
            f"{MAX_INVITATION_NAME} characters, and {_MAX_INVITATION_BYTES} bytes of UTF-8."
        )
    return name


def new_key() -> tuple[str, bytes]:
    """Give an identity and the key that goes with it."""
    alphabet = string.ascii_letters + string.digits
    identity = "".join(secrets.choice(alphabet) for _ in range(_ID_LENGTH))
    return identity, secrets.token_bytes(SECRET_BYTES)


@dataclass(frozen=True)
class Enroller:
    """What the devices of one `qeaas enroll` have in common."""

    ca: pki.Identity
    host: str
    port: int
    path: str
    group: str | None
    local: str | None = None

    def with_key(self, name: str) -> tuple[Device, Credentials]:
        identity, key = new_key()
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

    def with_kem(self, key: MLKEM768PrivateKey) -> Credentials:
        return self._credentials()(kem=key.public_key().public_bytes_raw())

    def invitation(
        self, name: str, key: MLKEM768PrivateKey, uses: int, expires: float
    ) -> tuple[Device, Credentials]:
        token, terms = secrets.token_bytes(SECRET_BYTES), Terms(uses, expires)
        stored = Device(name, Mode.INVITATION, hash_token(token), None, time.time(), terms=terms)
        return stored, replace(self.with_kem(key), invite=token)

    def _credentials(self) -> partial[Credentials]:
        place = self.host, self.port, self.path
        return partial(Credentials, *place, group=self.group, local=self.local)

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
