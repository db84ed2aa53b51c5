"""Who gets in. Every decision to admit or refuse a client is made here."""

import hmac
import logging
import secrets
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from cryptography import x509
from OpenSSL import SSL

from qeaas.credentials import SECRET_BYTES
from qeaas.logs import ThrottledLog
from qeaas.network import Address, authority, subscriber
from qeaas.service.metrics import Metrics
from qeaas.settings import Settings
from qeaas.state import pki
from qeaas.state.enrolment import hash_token
from qeaas.state.folder import OPERATOR_ID, State
from qeaas.state.registry import Device, Mode, StateError
from qeaas.tls import binding
from qeaas.tls.algorithms import is_post_quantum

log = logging.getLogger(__name__)

_NEEDS_ML_KEM = "it offers no ML-KEM key exchange (see --allow-classical)"
_NEEDS_ENROLMENT = "it is not enrolled (see qeaas enroll, or --allow-anonymous)"
_OPENSSL_REASONS = {
    "binder does not verify": ("wrong_key", "its key is wrong; enroll it again"),
    "peer did not return a certificate": ("anonymous", _NEEDS_ENROLMENT),
    "no suitable key share": ("classical", _NEEDS_ML_KEM),
    "no shared groups": ("classical", _NEEDS_ML_KEM),
    "unsupported protocol": ("error", "it does not speak version 1.3"),
}


class Denied(Exception):
    """`result` is one of the metrics' results, and the text is for the log."""

    def __init__(self, result: str, reason: str) -> None:
        super().__init__(reason)
        self.result = result


class Client(NamedTuple):
    """An admitted client. `account` is what its rate is kept under; the operator has none."""

    account: str | None
    device: Device | None = None

    @property
    def anonymous(self) -> bool:
        return self.account is not None and self.device is None


OPERATOR = Client(None)


@dataclass(slots=True)
class Attempt:
    """What one handshake has claimed so far. OpenSSL's callbacks fill it in."""

    protocol: str
    address: Address
    started: float = field(default_factory=time.monotonic)
    mode: str = "certificate"
    identity: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    client: Client | None = None
    denied: Denied | None = None
    cookie: bytes | None = None
    address_validated: bool = False


class Gate:
    def __init__(self, settings: Settings, state: State, metrics: Metrics) -> None:
        self._settings = settings
        self._state = state
        self._metrics = metrics
        self.warnings = ThrottledLog(log)

    def claim_key(self, attempt: Attempt, identity: bytes) -> bytes:
        """Give the key of a PSK identity.

        An unknown one gets a random key, which fails the handshake. Were it given none, OpenSSL
        would go on as if no key had been offered.
        """
        if attempt.identity != identity:
            attempt.mode, attempt.identity = "key", identity
            attempt.key = attempt.client = attempt.denied = None
            if identity == OPERATOR_ID.encode():
                attempt.client, attempt.key = OPERATOR, self._state.operator_key
            elif device := self._claim(attempt, "key", identity.decode("latin-1")):
                attempt.key = device.key
        return attempt.key or secrets.token_bytes(SECRET_BYTES)

    def claim_certificate(self, attempt: Attempt, certificate: x509.Certificate) -> bool:
        attempt.mode = "mutual"
        return self._claim(attempt, "mutual", pki.fingerprint(certificate)) is not None

    def admit(self, attempt: Attempt, connection: SSL.Connection) -> Client:
        """Check a finished handshake once more, whatever OpenSSL was told to require."""
        if attempt.denied:
            raise attempt.denied
        if (attempt.identity is not None) != binding.used_key(connection):
            raise Denied("wrong_key", "it offered a key and did not use it")
        if not (self._settings.allow_classical or is_post_quantum(connection.get_group_name())):
            raise Denied("classical", _NEEDS_ML_KEM)
        client = attempt.client or Client(f"address {subscriber(attempt.address[0])}")
        # Over HTTPS a token may still come with each request.
        if client.anonymous and attempt.protocol == "coaps" and not self._settings.allow_anonymous:
            raise Denied("anonymous", _NEEDS_ENROLMENT)
        self._metrics.add("handshakes_total", attempt.protocol, attempt.mode, "ok")
        elapsed = time.monotonic() - attempt.started
        self._metrics.observe("handshake_seconds", attempt.protocol, seconds=elapsed)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("Admitted %s by %s", _describe(attempt), connection.get_group_name())
        return client

    def admit_request(self, client: Client, token: bytes | None) -> Client:
        """Decide on one HTTPS request. A bad token never counts as no token."""
        if token is None:
            if client.anonymous and not self._settings.allow_anonymous:
                raise Denied("anonymous", "it sent no token (see qeaas token)")
            self.confirm(client)
            return client
        if hmac.compare_digest(token, self._state.operator_token.encode()):
            return OPERATOR
        return _client_of(self._enrolled("token", hash_token(token)))

    def confirm(self, client: Client | None) -> None:
        """Raise `Denied` if the client has been revoked or replaced since it claimed its name."""
        if client and client.device:
            self._enrolled(client.device.mode, client.device.identity)

    def refuse(self, attempt: Attempt, cause: Exception) -> None:
        """Count and log a failed handshake."""
        denied = attempt.denied or (cause if isinstance(cause, Denied) else _translate(str(cause)))
        self._metrics.add("handshakes_total", attempt.protocol, attempt.mode, denied.result)
        self.report(attempt, denied)

    def report(self, attempt: Attempt, denied: Denied) -> None:
        self.warnings.warning(denied.result, "Refused %s: %s", _describe(attempt), str(denied))

    def _claim(self, attempt: Attempt, mode: Mode, identity: str) -> Device | None:
        try:
            device = self._enrolled(mode, identity)
        except Denied as denied:
            attempt.denied = denied.with_traceback(None)
            return None
        attempt.client = _client_of(device)
        return device

    def _enrolled(self, mode: Mode, identity: str) -> Device:
        try:
            device = self._state.registry.find(mode, identity)
        except StateError as error:
            raise Denied("error", str(error)) from None
        if device is None:
            what = {"key": f"key identity {identity[:16]!a}", "mutual": "certificate"}
            raise Denied("unknown", f"its {what.get(mode, 'token')} is not enrolled here")
        if device.revoked is not None:
            raise Denied("revoked", f"{device.name!r} is revoked")
        return device


def _client_of(device: Device) -> Client:
    return Client(f"device {device.name}", device)


def _translate(reason: str) -> Denied:
    if reason.startswith("certificate verify failed"):
        return Denied("bad_certificate", reason)
    if "alert" in reason:
        return Denied("error", f"it gave up ({reason}); check its CA, server name and clock")
    return Denied(*_OPENSSL_REASONS.get(reason, ("error", reason)))


def _describe(attempt: Attempt) -> str:
    device = attempt.client.device if attempt.client else None
    who = repr(device.name) if device else "a client"
    return f"{who} at {authority(*attempt.address[:2])} over {attempt.protocol}"
