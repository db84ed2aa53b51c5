"""The server's TLS and DTLS contexts, whose certificates renew themselves."""

import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding
from OpenSSL import SSL

from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.network import is_wildcard, own_names
from qeaas.service.attempts import Attempt
from qeaas.service.gate import Gate
from qeaas.settings import Settings
from qeaas.state import pki
from qeaas.state.folder import State
from qeaas.textfile import read_pem
from qeaas.tls import algorithms, binding
from qeaas.tls.pem import UNUSABLE_PEM, present_pem

log = logging.getLogger(__name__)


class ServerContexts:
    """The certificates are issued at start and live only in memory."""

    def __init__(self, settings: Settings, state: State, gate: Gate) -> None:
        self._settings = settings
        self._state = state
        self._gate = gate
        self.keyed = self._device_context()
        """For a hello that is seen to offer a key: it has no certificate to fall back on."""
        self.kem = self._device_context(Mode.KEM)
        """The same, for a hello that encapsulates to the server's own key."""
        self._issue(datetime.now(UTC))
        self._operator_pem = self._read_operator_pem()
        self._make_https_contexts()

    def renew_if_due(self, now: datetime) -> None:
        """Renew after a third of the lifetime or a step back of the clock; follow --https-cert."""
        age = now - self._issued
        if due := not -timedelta(days=1) < age < pki.SERVER_LIFETIME / 3:
            self._issue(now)
            log.info("Renewed the server's certificates")
        pem = self._read_operator_pem()
        if due or pem != self._operator_pem:
            self._operator_pem = pem
            self._make_https_contexts()

    def _issue(self, now: datetime) -> None:
        settings, state = self._settings, self._state
        bound = [] if is_wildcard(settings.bind) else [settings.bind.partition("%")[0]]
        hosts = [*settings.host, *bound, *own_names()]
        self._identities = [pki.issue_server(ca, hosts, now) for ca in (state.ca, state.ecdsa_ca)]
        self._issued = now
        self.coaps = self._device_context()
        self._verify_clients(self.coaps, required=not settings.allow_anonymous)
        _present(self.coaps, self._identities)

    def _device_context(self, mode: Mode = Mode.KEY) -> SSL.Context:
        context = self._context(datagram=True, signatures=algorithms.DEVICE_SIGNATURES)
        context.set_tls13_ciphersuites(algorithms.DEVICE_SUITES)
        context.set_cookie_generate_callback(_make_cookie)
        context.set_cookie_verify_callback(_check_cookie)
        if mode is Mode.KEM:
            binding.serve_long_keys(context, self._gate.decapsulate)
        else:
            binding.serve_keys(context, self._gate.claim_key)
        return context

    def _make_https_contexts(self) -> None:
        self.https = self._https_context(self._identities)
        self.browser = self._https_context(self._identities[1:])
        """HTTPS without the ML-DSA certificate."""

    def _https_context(self, identities: list[pki.Identity]) -> SSL.Context:
        context = self._context(datagram=False, signatures=algorithms.WEB_SIGNATURES)
        self._verify_clients(context, required=False)
        if self._operator_pem is None:
            _present(context, identities)
            return context
        try:
            present_pem(context, *self._operator_pem)
        except UNUSABLE_PEM:
            raise QeaasError(
                f"Cannot use {self._settings.https_cert} for HTTPS: it must be a PEM chain, and "
                "--https-key its PEM key with no passphrase."
            ) from None
        return context

    def _context(self, *, datagram: bool, signatures: str) -> SSL.Context:
        classical = self._settings.allow_classical
        groups = algorithms.ALL_GROUPS if classical else algorithms.POST_QUANTUM_GROUPS
        return binding.new_context(datagram=datagram, groups=groups, signatures=signatures)

    def _verify_clients(self, context: SSL.Context, *, required: bool) -> None:
        binding.trust(context, self._state.ca.certificate)
        binding.verify_clients(context, self._gate.claim_certificate, required=required)

    def _read_operator_pem(self) -> tuple[bytes, bytes] | None:
        chain, key = self._settings.https_cert, self._settings.https_key
        if chain is None:
            if key is not None:
                raise QeaasError("--https-key needs --https-cert.")
            return None
        return _read(chain), _read(key or chain)


def _present(context: SSL.Context, identities: list[pki.Identity]) -> None:
    for identity in identities:
        context.use_certificate(identity.certificate)
        binding.use_private_key(context, pki.export_key(identity.key, Encoding.DER))


def _read(path: Path) -> bytes:
    try:
        return read_pem(path)
    except QeaasError as error:
        raise QeaasError(f"{error} It is needed for HTTPS.") from None


def _make_cookie(connection: SSL.Connection) -> bytes:
    attempt: Attempt = connection.get_app_data()
    return attempt.cookie.issue()


def _check_cookie(connection: SSL.Connection, value: bytes) -> bool:
    attempt: Attempt = connection.get_app_data()
    return attempt.cookie.check(value)
