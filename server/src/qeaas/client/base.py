"""What both of the client's protocols give and raise."""

import json
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.tls.causes import Alert, Fault, TlsError

BRIEF_OUTAGE = 2
"""The longest Retry-After, in seconds, of a 503 that is waited out."""

_ADVICE = {
    Alert.UNKNOWN_PSK_IDENTITY: "the server does not know this device, or has revoked it",
    Alert.DECRYPT_ERROR: "the key is wrong; enroll the device again",
    Alert.CERTIFICATE_REQUIRED: "the server admits only enrolled devices (see --allow-anonymous)",
    Alert.CERTIFICATE_REVOKED: "the server has revoked this device",
    Alert.UNKNOWN_CA: "the device's certificate is from another server",
    Fault.WRONG_NAME: "its certificate is for another name (see qeaas serve --host)",
    Fault.BAD_CERTIFICATE: "its certificate does not verify; check the CA and the clock",
    Alert.HANDSHAKE_FAILURE: "the two sides share no key exchange or signature algorithm",
}
_WRONG_SERVER_KEY = "wrong server key: the credentials are for another server or state folder"
_KEM_ADVICE = {
    **_ADVICE,
    Alert.DECRYPT_ERROR: _WRONG_SERVER_KEY,
    Alert.ILLEGAL_PARAMETER: _WRONG_SERVER_KEY,
    Fault.BAD_CERTIFICATE: "it shows a certificate: it is another server, or too old for kem mode",
}


class ClientError(QeaasError):
    """The server cannot be reached, is not who it should be, or breaks the protocol."""


class NoSecureConnection(ClientError):
    """The handshake failed, for the reason in `failure`."""

    def __init__(self, text: str, failure: TlsError) -> None:
        super().__init__(text)
        self.failure = failure


class Refused(ClientError):
    """The server answered with an error. `status` is 503 for CoAP's 5.03."""

    def __init__(self, response: "Response") -> None:
        try:
            detail = str(json.loads(response.body)["detail"])
        except (ValueError, TypeError, KeyError, RecursionError):
            detail = response.body.decode(errors="replace")
        super().__init__(f"The server answered {response.status}: {detail[:200]!r}.")
        self.status = response.status
        self.retry_after = response.retry_after


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = field(repr=False)
    retry_after: int | None = None
    new_key_waiting: bool = False


def asks_for_a_pause(response: Response) -> bool:
    """Whether to wait and ask again: at any rate limit, and through an outage said to be brief.

    A longer outage is reported at once, so that the caller can turn to something else.
    """
    if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        return 0 < (response.retry_after or 0) <= BRIEF_OUTAGE
    return response.status == HTTPStatus.TOO_MANY_REQUESTS


def explain(server: str, error: TlsError, mode: Mode | None = None) -> ClientError:
    advice = (_KEM_ADVICE if mode in (Mode.KEM, Mode.INVITATION) else _ADVICE).get(error.cause)
    cause = f"{advice} ({error})" if advice else error
    return NoSecureConnection(f"No secure connection to {server}: {cause}.", error)


def time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left
