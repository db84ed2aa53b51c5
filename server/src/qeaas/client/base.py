"""What both of the client's protocols give and raise."""

import json
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from qeaas.errors import QeaasError

BRIEF_OUTAGE = 2
"""The longest Retry-After, in seconds, of a 503 that is waited out."""

_ADVICE = {
    "unknown psk identity": "the server does not know this device, or has revoked it",
    "decrypt error": "the key is wrong; enroll the device again",
    "certificate required": "the server admits only enrolled devices (see --allow-anonymous)",
    "certificate revoked": "the server has revoked this device",
    "unknown ca": "the device's certificate is from another server",
    "mismatch": "its certificate is for another name (see qeaas serve --host)",
    "certificate verify failed": "its certificate does not verify; check the CA and the clock",
    "handshake failure": "the two sides share no key exchange or signature algorithm",
}


class ClientError(QeaasError):
    """The server cannot be reached, is not who it should be, or breaks the protocol."""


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


def asks_for_a_pause(response: Response) -> bool:
    """Whether to wait and ask again: at any rate limit, and through an outage said to be brief.

    A longer outage is reported at once, so that the caller can turn to something else.
    """
    if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        return 0 < (response.retry_after or 0) <= BRIEF_OUTAGE
    return response.status == HTTPStatus.TOO_MANY_REQUESTS


def explain(server: str, reason: str) -> ClientError:
    advice = next((text for words, text in _ADVICE.items() if words in reason), None)
    cause = f"{advice} ({reason})" if advice else reason
    return ClientError(f"No secure connection to {server}: {cause}.")


def time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left
