"""The one line of text that tells a device where its server is and how both prove themselves."""

import base64
import dataclasses
import ipaddress
import re
import zlib
from typing import Any, Self

from qeaas.errors import QeaasError
from qeaas.modes import Mode

PATHS = ("direct", "mixed")
GROUPS = ("ML-KEM-512", "ML-KEM-768", "X25519MLKEM768")
SECRET_BYTES = 32
KEM_KEY_BYTES = 1184
MAX_LOCAL_NAME = 39

_FORMAT = "qe1"
_TEXT_FIELDS = ("host", "port", "path", "group", "local", "id", "name")
_BINARY_FIELDS = ("key", "ca", "cert", "certkey", "kem", "invite", "seed")
_PROOFS = ("id", "key", "name", "ca", "cert", "certkey", "kem", "invite")
_ORDER = ("host", "port", "path", "group", "local", *_PROOFS, "seed")
# The format has no field for the mode. This is the one place that tells it from the others.
_MODES: dict[tuple[str, ...], Mode] = {
    ("id", "key"): Mode.KEY,
    ("name", "ca"): Mode.CERTIFICATE,
    ("name", "ca", "cert", "certkey"): Mode.MUTUAL,
    ("kem",): Mode.KEM,
    ("kem", "invite"): Mode.INVITATION,
}
_LABEL = r"[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?"
_DNS_NAME = re.compile(rf"{_LABEL}(\.{_LABEL})*\.?")


class CredentialsError(QeaasError):
    """A credentials line is cut, mistyped or incomplete."""


def is_host(text: str) -> bool:
    """Whether `text` is a DNS name, an IPv4 address, or an IPv6 one without brackets or zone."""
    try:
        ipaddress.ip_address(text)
    except ValueError:
        mistyped_address = text.replace(".", "").isdigit()
        return len(text) <= 253 and bool(_DNS_NAME.fullmatch(text)) and not mistyped_address
    return "%" not in text


def _is_local_name(text: str) -> bool:
    return len(text) <= MAX_LOCAL_NAME and text.endswith(".local") and is_host(text)


@dataclasses.dataclass(frozen=True)
class Credentials:
    """Which of the proofs it has gives its `mode`. `local` is the server's mDNS name."""

    host: str
    port: int
    path: str
    id: str | None = None
    key: bytes | None = dataclasses.field(default=None, repr=False)
    name: str | None = None
    ca: bytes | None = dataclasses.field(default=None, repr=False)
    cert: bytes | None = dataclasses.field(default=None, repr=False)
    certkey: bytes | None = dataclasses.field(default=None, repr=False)
    seed: bytes | None = dataclasses.field(default=None, repr=False)
    group: str | None = None
    kem: bytes | None = dataclasses.field(default=None, repr=False)
    invite: bytes | None = dataclasses.field(default=None, repr=False)
    local: str | None = None

    def __post_init__(self) -> None:
        rules = {
            f"host {self.host!r} is not a DNS name or an IP address": is_host(self.host),
            "port must be from 1 to 65535": 1 <= self.port <= 65535,
            "path must be direct or mixed": self.path in PATHS,
            f"group must be one of {', '.join(GROUPS)}": self.group in (None, *GROUPS),
            "id must be letters and digits": self.id is None
            or (self.id.isascii() and self.id.isalnum()),
            "name is not a DNS name": self.name is None or is_host(self.name),
            f"local must be a .local name of at most {MAX_LOCAL_NAME} characters": (
                self.local is None or _is_local_name(self.local)
            ),
            f"key and seed must be {SECRET_BYTES} bytes": all(
                secret is None or len(secret) == SECRET_BYTES for secret in (self.key, self.seed)
            ),
            f"kem must be {KEM_KEY_BYTES} bytes": self.kem is None
            or len(self.kem) == KEM_KEY_BYTES,
            f"invite must be {SECRET_BYTES} bytes": self.invite is None
            or len(self.invite) == SECRET_BYTES,
            "they need id and key, or name and ca (with both or neither of cert and certkey), "
            "or kem (with or without invite)": self._proofs() in _MODES,
        }
        for problem, holds in rules.items():
            if not holds:
                raise CredentialsError(f"The credentials are not valid: {problem}.")

    @property
    def mode(self) -> Mode:
        return _MODES[self._proofs()]

    def _proofs(self) -> tuple[str, ...]:
        return tuple(filter(self._has, _PROOFS))

    def _has(self, field: str) -> bool:
        return bool(getattr(self, field))

    def encode(self) -> str:
        body = f"{_FORMAT};"
        for field in filter(self._has, _ORDER):
            value = getattr(self, field)
            if isinstance(value, bytes):
                value = base64.urlsafe_b64encode(value).rstrip(b"=").decode()
            body += f"{field}={value};"
        return f"{body}crc={_checksum(body)}"

    @classmethod
    def decode(cls, line: str) -> Self:
        """Read a line as pasted: spaces, quotes and line ends around it are ignored."""
        line = line.strip(" \t\r\n\"'\ufeff")
        if not re.match(r"qe[0-9]+;", line):
            raise CredentialsError(
                f"These are not credentials: the line from `qeaas enroll` starts with {_FORMAT};"
            )
        if not line.startswith(f"{_FORMAT};"):
            raise CredentialsError("The credentials have a newer format. Upgrade qeaas.")
        body, _, checksum = line.rpartition("crc=")
        if not (line.isascii() and body.endswith(";") and checksum == _checksum(body)):
            raise CredentialsError(
                "The credentials are cut or mistyped. Copy the whole line again."
            )
        given = dict(item.partition("=")[::2] for item in body.split(";"))
        values: dict[str, Any] = {name: given[name] for name in _TEXT_FIELDS if name in given}
        try:
            values |= {name: _binary(given[name]) for name in _BINARY_FIELDS if name in given}
            values["port"] = int(values["port"])
            return cls(**values)
        except (KeyError, TypeError, ValueError):
            raise CredentialsError(
                "The credentials are not valid: a field is missing or malformed."
            ) from None


def _checksum(body: str) -> str:
    return f"{zlib.crc32(body.encode()):08x}"


def _binary(text: str) -> bytes:
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
