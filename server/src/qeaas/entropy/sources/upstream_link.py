"""Requests to an upstream: who we are, what is tried again, and what to tell the operator."""

import json
import time
from collections import deque
from typing import Any

from qeaas.client import Client, ClientError, Refused, Response
from qeaas.client.base import NoSecureConnection, asks_for_a_pause
from qeaas.entropy.interface import SourceError, SourceSettings, Unavailable
from qeaas.tls.causes import Alert, Fault

BACK_OFF = (0.1, 0.2, 0.4, 0.8, 1.6)  # seconds before each further try
PATIENCE_SECONDS = 60.0  # outlasts a quota for each minute

_LONGEST_PAUSE = 60
_TIMEOUT_SECONDS = 30.0
_NOT_ADMITTED = (401, 403)

_NEEDS_CLASSICAL = "if it lacks ML-KEM or TLS 1.3, give --upstream-allow-classical"
_NEEDS_CERTIFICATE = "if it wants a client certificate, give --upstream-cert and --upstream-key"
_OLD_TLS = "it does not speak TLS 1.3; for TLS 1.2, give --upstream-allow-classical"
_OUR_CERTIFICATE = "it does not accept the certificate given by --upstream-cert"
_ADVICE: dict[Fault | Alert, str] = {
    Fault.OLD_VERSION: _OLD_TLS,
    Alert.PROTOCOL_VERSION: _OLD_TLS,
    Alert.CERTIFICATE_REQUIRED: "it wants a client certificate; give --upstream-cert",
    Alert.BAD_CERTIFICATE: _OUR_CERTIFICATE,
    Alert.UNSUPPORTED_CERTIFICATE: _OUR_CERTIFICATE,
    Alert.CERTIFICATE_EXPIRED: _OUR_CERTIFICATE,
    Alert.UNKNOWN_CA: _OUR_CERTIFICATE,
    Alert.CERTIFICATE_REVOKED: _OUR_CERTIFICATE,
    Alert.DECRYPT_ERROR: _OUR_CERTIFICATE,
    Fault.WRONG_NAME: "its certificate is for another name than the URL's",
    Fault.BAD_CERTIFICATE: "its certificate does not verify; check --upstream-ca and the clock",
}


class UpstreamLink:
    """The Open API lets a server take its token as a bearer token or as X-API-KEY.

    Nothing says which, so the other is tried when one is refused, and kept if it works.
    """

    def __init__(self, url: str, settings: SourceSettings) -> None:
        self._allow_classical = settings.allow_classical

        def client(token: str | None = None, api_key: str | None = None) -> Client:
            return Client(
                url,
                token=token,
                api_key=api_key,
                ca=settings.upstream_ca,
                certificate=settings.upstream_cert,
                private_key=settings.upstream_key,
                allow_classical=settings.allow_classical,
                allow_tls12=settings.allow_classical,
                timeout=_TIMEOUT_SECONDS,
            )

        try:
            self._clients = deque([client(token=settings.upstream_token)])
            if settings.upstream_token is not None:
                self._clients.append(client(api_key=settings.upstream_token))
        except ClientError as error:
            raise SourceError(str(error)) from error
        self._paused_since: float | None = None

    def call(self, method: str, target: str, content: object = None) -> Any:
        """Give the JSON of a good reply. A POST that is told to wait raises `Unavailable`."""
        pauses = iter(BACK_OFF)
        while True:
            pause = next(pauses, None)
            try:
                response = self._request(method, target, content)
            except ClientError as error:
                if pause is None or _is_lasting(error):
                    raise SourceError(self._explain(error)) from error
            else:
                if response.status == 200:
                    self._paused_since = None
                    return json.loads(response.body)
                if method == "POST" and asks_for_a_pause(response):
                    raise self._pause(response)
                if pause is None or not (response.status >= 500 or response.status in (408, 429)):
                    cure = " Check --upstream-token-file." * (response.status in _NOT_ADMITTED)
                    raise SourceError(f"{Refused(response)}{cure}")
            time.sleep(pause)

    def close(self) -> None:
        for client in self._clients:
            client.close()
        self._paused_since = None

    def _request(self, method: str, target: str, content: object) -> Response:
        for client in tuple(self._clients):
            response = client.request(method, target, content)
            if response.status not in _NOT_ADMITTED:
                break
            client.close()
            self._clients.rotate()
        return response

    def _pause(self, response: Response) -> Exception:
        self._paused_since = self._paused_since or time.monotonic()
        if time.monotonic() - self._paused_since >= PATIENCE_SECONDS:
            return SourceError(
                f"it has given no bytes for {PATIENCE_SECONDS:g} s; check its rate limit. "
                f"{Refused(response)}"
            )
        return Unavailable(min(response.retry_after or 1, _LONGEST_PAUSE))

    def _explain(self, error: ClientError) -> str:
        if not isinstance(error, NoSecureConnection):
            return str(error)
        advice = _ADVICE.get(error.failure.cause)
        if advice is None and self._allow_classical:
            advice = f"it refused the handshake; {_NEEDS_CERTIFICATE}"
        elif advice is None:
            advice = f"the two sides may share no key exchange; {_NEEDS_CLASSICAL}"
        return f"no secure connection: {advice} ({error.failure})"


def _is_lasting(error: ClientError) -> bool:
    return isinstance(error, NoSecureConnection) and error.failure.cause is not Fault.OTHER
