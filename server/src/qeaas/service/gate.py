"""Who gets in. Every decision to admit or refuse a client is made here."""

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import Callable

from cryptography import x509
from OpenSSL import SSL

from qeaas.credentials import SECRET_BYTES
from qeaas.logs import ThrottledLog
from qeaas.modes import Mode
from qeaas.network import Address, authority, subscriber
from qeaas.service.attempts import Attempt, KeyEnded, NotAdmitted, OverRate, Undecided
from qeaas.service.callers import OPERATOR, Caller
from qeaas.service.clerk import Clerk
from qeaas.service.metrics import Result
from qeaas.service.postponing import PATIENCE, PAUSE, Postponed
from qeaas.service.rotation import Rotator
from qeaas.service.usage import Usage
from qeaas.settings import Settings
from qeaas.state import pki
from qeaas.state.enrolment import hash_token
from qeaas.state.folder import OPERATOR_ID, State
from qeaas.state.keyring import Keyring
from qeaas.state.model import LOGGED_IDENTITY, Device, NotCaughtUp, StateError
from qeaas.tls import binding
from qeaas.tls.algorithms import is_post_quantum
from qeaas.tls.causes import Alert, Fault, TlsError
from qeaas.tls.kem import Purpose, ServerKem

log = logging.getLogger(__name__)

_LOCK_PATIENCE = 2.0
_NEEDS_ML_KEM = "it offers no ML-KEM key exchange (see --allow-classical)"
_NEEDS_ENROLMENT = "it is not enrolled (see qeaas enroll, or --allow-anonymous)"
_NEEDS_INVITATION = "it has a kem line with no invitation (see qeaas invite, or --allow-anonymous)"
_WRONG_SERVER_KEY = "it has the wrong server key, so its line is from another state folder"
# The result, and the reason for the log where OpenSSL's own words would not do
_FAULTS: dict[Fault, tuple[Result, str | None]] = {
    Fault.WRONG_KEY: (Result.WRONG_KEY, "its key is wrong; enroll it again"),
    Fault.NO_CERTIFICATE: (Result.ANONYMOUS, _NEEDS_ENROLMENT),
    Fault.BAD_CERTIFICATE: (Result.BAD_CERTIFICATE, None),
    Fault.NO_SHARED_GROUP: (Result.CLASSICAL, _NEEDS_ML_KEM),
    Fault.OLD_VERSION: (Result.ERROR, "it does not speak version 1.3"),
}


class Gate:
    def __init__(self, settings: Settings, state: State, usage: Usage) -> None:
        self.usage = usage
        self._settings = settings
        self._state = state
        self._kem = ServerKem(state.kem_key) if state.kem_key else None
        self._metrics = usage.metrics
        self.warnings = ThrottledLog(log)
        self.clerk = Clerk(state.registry.is_cut_off)
        self.keyring = Keyring(state.path, state.store(_LOCK_PATIENCE))
        self.rotation = Rotator(self.keyring, self.clerk, state.registry)
        self.postponed = Postponed(state.registry)

    def claim_key(self, attempt: Attempt, identity: bytes) -> bytes:
        """Give the key of a PSK identity.

        An unknown one gets a random key, which fails the handshake. Were it given none, OpenSSL
        would go on as if no key had been offered.
        """
        if attempt.identity != identity:
            attempt.mode, attempt.identity = Mode.KEY, identity
            attempt.key = attempt.caller = attempt.former = attempt.failure = None
            if identity == OPERATOR_ID.encode():
                attempt.caller, attempt.key = OPERATOR, self._state.operator_key
            elif device := self._claim(attempt, Mode.KEY, identity.decode("latin-1")):
                attempt.key = device.key
            elif isinstance(ended := attempt.failure, KeyEnded) and ended.device:
                # Anyone can name it or replay its hello. See `convict`.
                attempt.former, attempt.key = ended.device, ended.device.old_key
                attempt.failure = None
        return attempt.key or secrets.token_bytes(SECRET_BYTES)

    def postpones(self, attempt: Attempt, again: Callable[[], object]) -> bool:
        """Whether a hello that has failed is to be given `again` soon, instead of refused now."""
        return isinstance(attempt.failure, Undecided) and self.postponed.add(again)

    def convict(self, attempt: Attempt) -> None:
        """Raise `KeyEnded` if the attempt has just shown that it holds an ended key.

        It has once OpenSSL has taken a hello with our cookie, which the PSK's binder covers.
        """
        if (device := attempt.former) and attempt.cookie.returned:
            self.rotation.cloned(device, attempt.address)
            reason = f"{device.name!r} used its old key after its new one, so it is likely a clone"
            raise KeyEnded(Result.CLONE, reason, device)

    def claim_kem(self, attempt: Attempt, purpose: Purpose) -> None:
        """Decide at the hello, since a device takes its refill without asking for it."""
        attempt.mode = Mode.KEM
        attempt.caller = _anonymous(attempt.address)._replace(joining=purpose is Purpose.JOIN)
        if not self._welcomes(attempt.caller):
            attempt.failure = NotAdmitted(Result.ANONYMOUS, _NEEDS_INVITATION)
        elif self._kem is None:
            attempt.failure = NotAdmitted(Result.ERROR, "the state folder has no ML-KEM key")

    def decapsulate(self, attempt: Attempt, identity: bytes) -> bytes:
        """Give the key of a KEM hello. A second hello must name the first one's identity."""
        if attempt.identity is None and self._kem:
            attempt.identity, attempt.key = identity, self._kem.key_for(identity)
        key = attempt.key if identity == attempt.identity else None
        return key or secrets.token_bytes(SECRET_BYTES)

    def _welcomes(self, caller: Caller) -> bool:
        """Whether it may have a DTLS connection."""
        return self._settings.allow_anonymous or caller.joining or not caller.anonymous

    def pace(self, attempt: Attempt) -> None:
        """Fail a first hello that is over its rate: its answer would be a refill already.

        Nothing is charged before Finished, so a replayed hello uses up nobody's rate.
        """
        if attempt.failure or not (caller := attempt.caller) or caller.joining:
            return
        if wait := self.usage.handshake_wait(caller):
            attempt.failure = OverRate(self.usage.rate(caller), wait, caller)

    def claim_certificate(self, attempt: Attempt, certificate: x509.Certificate) -> bool:
        attempt.mode = Mode.MUTUAL
        return self._claim(attempt, Mode.MUTUAL, pki.fingerprint(certificate)) is not None

    def admit(self, attempt: Attempt, connection: SSL.Connection) -> Caller:
        """Check a finished handshake once more, whatever OpenSSL was told to require."""
        if attempt.failure:
            raise attempt.failure
        if attempt.former:
            raise KeyEnded(Result.REVOKED, "it used a key that has ended", attempt.former)
        if (attempt.identity is not None) != binding.used_key(connection):
            raise NotAdmitted(Result.WRONG_KEY, "it offered a key and did not use it")
        if not (self._settings.allow_classical or is_post_quantum(connection.get_group_name())):
            raise NotAdmitted(Result.CLASSICAL, _NEEDS_ML_KEM)
        caller = attempt.caller or _anonymous(attempt.address)
        # Over HTTPS a token may still come with each request.
        if attempt.protocol == "coaps" and not self._welcomes(caller):
            raise NotAdmitted(Result.ANONYMOUS, _NEEDS_ENROLMENT)
        if caller.device:
            if caller.device.rotating:  # its new key may have been used since its hello
                self.confirm(caller)
            self.rotation.used(caller.device)
        self.usage.seen(caller)
        self._metrics.add("handshakes_total", attempt.protocol, attempt.mode, Result.OK)
        elapsed = time.monotonic() - attempt.started
        self._metrics.observe("handshake_seconds", attempt.protocol, seconds=elapsed)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("Admitted %s by %s", _describe(attempt), connection.get_group_name())
        return caller

    async def await_token(self, token: bytes | None) -> None:
        """Let the registry catch up with a token that another machine may have just issued."""
        registry, deadline = self._state.registry, time.monotonic() + PATIENCE
        if token is None or not self._state.is_shared or self._is_operator(token):
            return
        while time.monotonic() < deadline and not registry.is_cut_off():
            try:
                registry.find(Mode.TOKEN, hash_token(token))
            except NotCaughtUp:
                await asyncio.sleep(PAUSE)
                continue
            except StateError:
                pass  # `admit_request` reports it
            return

    def admit_request(self, caller: Caller, token: bytes | None) -> Caller:
        """Decide on one HTTPS request. A bad token never counts as no token."""
        if token is None:
            if caller.anonymous and not self._settings.allow_anonymous:
                raise NotAdmitted(Result.ANONYMOUS, "it sent no token (see qeaas token)")
            self.confirm(caller)
        elif self._is_operator(token):
            caller = OPERATOR
        else:
            caller = _caller_of(self._enrolled(Mode.TOKEN, hash_token(token)), caller.address)
        self.usage.seen(caller)
        return caller

    def confirm(self, caller: Caller | None) -> None:
        """Raise `NotAdmitted` if it has been revoked or replaced since it claimed its name."""
        if caller and caller.device:
            self._enrolled(caller.device.mode, caller.device.identity)

    def current(self, caller: Caller) -> Caller:
        """Give it with what has since become of its key, or raise `KeyEnded`.

        All else that can be wrong is left to `confirm`.
        """
        if caller.device is None or caller.device.mode is not Mode.KEY:
            return caller
        try:
            device = self._enrolled(Mode.KEY, caller.device.identity, wait=False)
        except KeyEnded:
            raise
        except NotAdmitted:
            return caller
        return caller if device is caller.device else caller._replace(device=device)

    def refuse(self, attempt: Attempt, cause: NotAdmitted | TlsError) -> None:
        """Count and log a failed handshake."""
        failure = attempt.failure or (
            cause if isinstance(cause, NotAdmitted) else _translate(cause, attempt.mode)
        )
        self._metrics.add("handshakes_total", attempt.protocol, attempt.mode, failure.result)
        self.report(attempt, failure)

    def report(self, attempt: Attempt, failure: NotAdmitted) -> None:
        device = failure.device or (attempt.caller.device if attempt.caller else None)
        self.usage.refused(device, attempt.address, failure.result, str(failure))
        self.warnings.warning(failure.result, "Refused %s: %s", _describe(attempt), str(failure))

    def _is_operator(self, token: bytes) -> bool:
        return hmac.compare_digest(token, self._state.operator_token.encode())

    def _claim(self, attempt: Attempt, mode: Mode, identity: str) -> Device | None:
        try:
            device = self._enrolled(mode, identity)
        except NotAdmitted as failure:
            attempt.failure = failure.with_traceback(None)
            return None
        attempt.caller = _caller_of(device, attempt.address)
        return device

    def _enrolled(self, mode: Mode, identity: str, *, wait: bool = True) -> Device:
        self.rotation.forget_written()  # first, or the row could be older than what is forgotten
        try:
            device = self._state.registry.find(mode, identity, wait=wait)
        except NotCaughtUp as error:
            raise Undecided(Result.ERROR, str(error)) from None
        except StateError as error:
            raise NotAdmitted(Result.ERROR, str(error)) from None
        if device is None:
            what = {
                Mode.KEY: f"key identity {identity[:LOGGED_IDENTITY]!a}",
                Mode.MUTUAL: "certificate",
            }
            raise NotAdmitted(Result.UNKNOWN, f"its {what.get(mode, 'token')} is not enrolled here")
        if device.forged:
            why = "has a row in the database that was not written with this state folder"
            raise NotAdmitted(Result.WRONG_KEY, f"{device.name!r} {why}", device)
        if device.rotating:
            device = self.rotation.as_it_stands(device)
        if device.old_key:
            raise KeyEnded(Result.REVOKED, f"{device.name!r} has moved to its new key", device)
        if device.revoked is not None:
            why = "used its old key, which was replaced" if device.replaced else "is revoked"
            raise NotAdmitted(Result.REVOKED, f"{device.name!r} {why}", device)
        return device


def _caller_of(device: Device, address: Address) -> Caller:
    return Caller(f"device {device.name}", device, address)


def _anonymous(address: Address) -> Caller:
    return Caller(f"address {subscriber(address[0])}", None, address)


def _translate(error: TlsError, mode: Mode) -> NotAdmitted:
    if mode is Mode.KEM and error.cause is Fault.WRONG_KEY:
        return NotAdmitted(Result.WRONG_KEY, _WRONG_SERVER_KEY)
    if isinstance(error.cause, Alert):
        advice = "check its CA, server name and clock"
        return NotAdmitted(Result.ERROR, f"it gave up ({error}); {advice}")
    result, reason = _FAULTS.get(error.cause, (Result.ERROR, None))
    return NotAdmitted(result, reason or str(error))


def _describe(attempt: Attempt) -> str:
    device = attempt.caller.device if attempt.caller else None
    who = repr(device.name) if device else "a client"
    return f"{who} at {authority(*attempt.address[:2])} over {attempt.protocol}"
