"""The client's public classes."""

import asyncio
import json
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self, cast
from urllib.parse import urlsplit

from qeaas.client import contexts
from qeaas.client.base import ClientError, Refused, Response, asks_for_a_pause, explain
from qeaas.client.coaps import CoapsConnection
from qeaas.client.forks import PerProcess
from qeaas.client.https import HttpsConnection
from qeaas.credentials import Credentials, is_host
from qeaas.modes import Mode
from qeaas.network import authority
from qeaas.tls.causes import TlsError

EntropyPath = Literal["direct", "mixed"]

_CHUNK = 1024
_PORTS = {"coaps": 5684, "https": 443}


class _Line:
    """A process's connection, and the lock by which its threads take turns."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: CoapsConnection | HttpsConnection | None = None

    def disconnect(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None


class Client:
    """A blocking client that keeps one connection. Threads that share it take turns.

    A forked child gets a connection of its own.

    Name the server by `url`, by `credentials` (a line from `qeaas enroll`), or by both, when the
    URL says where and the credentials say who. Without credentials the server must show a
    certificate for `server_name` (default: the URL's host) from `ca` (default: the system's).
    `timeout` is for each request.

    For other makers' HTTPS servers there are `api_key` (sent as X-API-KEY), a client `certificate`
    with its `private_key` (PEM files, or one file for both), and `allow_tls12`.
    """

    new_key_waiting = False
    """Whether the last reply told of a rotation. The present key goes on working."""
    _joins = False

    def __init__(
        self,
        url: str | None = None,
        *,
        credentials: Credentials | str | None = None,
        token: str | None = None,
        ca: Path | str | None = None,
        server_name: str | None = None,
        allow_classical: bool = False,
        timeout: float = 10.0,
        api_key: str | None = None,
        certificate: Path | str | None = None,
        private_key: Path | str | None = None,
        allow_tls12: bool = False,
    ) -> None:
        if isinstance(credentials, str):
            credentials = Credentials.decode(credentials)
        elif not isinstance(credentials, Credentials | None):
            raise TypeError("credentials must be the line itself, as text, and not its file")
        if url is None and credentials:
            url = f"coaps://{authority(credentials.host, credentials.port)}"
        scheme, self._host, self._port, self._prefix = _split(url or "")
        self._server = f"{scheme}://{authority(self._host, self._port)}"
        self._datagram = scheme == "coaps"
        headers = {
            "Authorization": token if token is None else f"Bearer {_as_header(token)}",
            "X-API-KEY": api_key and _as_header(api_key),
        }
        self._headers = [(name, value) for name, value in headers.items() if value is not None]
        if self._headers and self._datagram:
            raise ClientError("A token works only over HTTPS.")
        if (certificate or allow_tls12) and (credentials or self._datagram):
            raise ClientError("A certificate file and TLS 1.2 are for HTTPS without credentials.")
        if private_key and not certificate:
            raise ClientError("A private key needs its certificate.")
        if allow_tls12 and not allow_classical:
            raise ClientError("TLS 1.2 has no ML-KEM, so it needs allow_classical too.")
        if credentials is None:
            self._context = contexts.for_host(
                server_name or self._host,
                Path(ca) if ca else None,
                datagram=self._datagram,
                allow_classical=allow_classical,
            )
            if allow_tls12:
                contexts.allow_tls12(self._context)
            if certificate:
                contexts.present(self._context, Path(certificate), Path(private_key or certificate))
        elif ca or server_name:
            raise ClientError("Credentials say whom to trust, so give no CA or name beside them.")
        elif credentials.mode is Mode.KEY and not self._datagram:
            raise ClientError("An enrolled key works only over CoAPS. For HTTPS see `qeaas token`.")
        elif credentials.mode is Mode.INVITATION and not self._joins:
            raise ClientError(
                "These credentials are an invitation, which is for boards and `qeaas feed`: it "
                "gives a key that they must store. Here, use a line from `qeaas enroll`."
            )
        elif credentials.mode is Mode.INVITATION and not self._datagram:
            raise ClientError("An invitation works only over CoAPS. For HTTPS see `qeaas token`.")
        elif credentials.mode is Mode.KEM and not self._datagram:
            raise ClientError("kem mode works only over CoAPS. For HTTPS see `qeaas token`.")
        else:
            self._context = contexts.for_device(credentials, datagram=self._datagram)
        self._path = credentials.path if credentials else "mixed"
        self._mode = credentials.mode if credentials else None
        self._timeout = timeout
        self._line = PerProcess(_Line)

    def fetch(self, n: int = 32, path: EntropyPath | None = None) -> bytes:
        """Give exactly `n` bytes from `path` (default: the credentials', or else mixed)."""
        return b"".join(self.stream(n, path))

    def stream(self, n: int, path: EntropyPath | None = None) -> Iterator[bytes]:
        """Give `n` bytes in pieces. Each waits up to `timeout` on a rate limit or slow source."""
        if n < 0:
            raise ValueError("n must not be negative")
        while n:
            count = min(n, _CHUNK)
            response = self._get_patiently(f"/entropy/{path or self._path}?n={count}")
            if len(data := _content(response)) != count:
                raise ClientError(f"The server sent {len(data)} bytes in place of {count}.")
            n -= count
            yield data

    def health(self) -> dict[str, Any]:
        try:
            return dict(json.loads(_content(self.request("GET", "/health"))))
        except (ValueError, TypeError):
            raise ClientError("The server's /health is not a JSON object.") from None

    def request(self, method: str, target: str, content: object = None) -> Response:
        """Send one request, with `content` as JSON unless it is bytes. An error is returned."""
        as_it_is = content is None or isinstance(content, bytes)
        body = cast(bytes | None, content) if as_it_is else json.dumps(content).encode()
        line = self._line.get()
        request = (line, method, self._prefix + target, body)
        with line.lock:
            try:
                if line.connection:
                    try:
                        return self._send(*request, patience=self._timeout / 2)
                    except (OSError, TlsError):
                        pass  # the server has closed or forgotten the kept connection
                return self._send(*request, patience=self._timeout)
            except TlsError as error:
                raise explain(self._server, error, self._mode) from None
            except OSError as error:
                reason = error.strerror or str(error) or "timed out"
                raise ClientError(
                    f"No answer from {self._server}: {reason}. Check that the server runs, "
                    "its address and port, and any firewall."
                ) from None

    def close(self) -> None:
        line = self._line.get()
        with line.lock:
            line.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _get_patiently(self, target: str) -> Response:
        patience = self._timeout
        while True:
            response = self.request("GET", target)
            wait = response.retry_after or 0
            if not (asks_for_a_pause(response) and 0 < wait <= patience):
                return response
            time.sleep(wait)
            patience -= wait

    def _send(
        self, line: _Line, method: str, target: str, body: bytes | None, patience: float
    ) -> Response:
        deadline = time.monotonic() + patience
        place = (self._host, self._port, self._context)
        connection = line.connection = line.connection or (
            CoapsConnection(*place)
            if self._datagram
            else HttpsConnection(*place, self._headers, deadline)
        )
        try:
            response = connection.request(method, target, body, deadline)
        except BaseException:
            line.disconnect()
            raise
        if not connection.reusable:
            line.disconnect()
        self.new_key_waiting = response.new_key_waiting
        return response


class AsyncClient:
    """A `Client` whose calls run on a thread, and so never block the event loop."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def fetch(self, n: int = 32, path: EntropyPath | None = None) -> bytes:
        # A piece at a time, so that cancelling a large fetch stops it.
        pieces, data = self._client.stream(n, path), bytearray()
        while len(data) < n or n < 0:
            data += await asyncio.to_thread(next, pieces)
        return bytes(data)

    async def health(self) -> dict[str, Any]:
        return await asyncio.to_thread(self._client.health)

    async def request(self, method: str, target: str, content: object = None) -> Response:
        return await asyncio.to_thread(self._client.request, method, target, content)

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _split(url: str) -> tuple[str, str, int, str]:
    try:
        parts = urlsplit(url)
        if is_host(parts.hostname or "") and not (parts.query or parts.username):
            port = parts.port or _PORTS[parts.scheme]
            if parts.scheme in _PORTS:
                return parts.scheme, parts.hostname or "", port, parts.path.rstrip("/")
    except (ValueError, KeyError):
        pass
    raise ClientError("A server's URL looks like coaps://HOST:5684 or https://HOST:4433.")


def _as_header(secret: str) -> str:
    """It may be all that was read from a file."""
    if not (secret := secret.removeprefix("\ufeff").strip()).isascii():
        raise ClientError("The token or API key holds characters that none has. Copy it again.")
    return secret


def _content(response: Response) -> bytes:
    if response.status != 200:
        raise Refused(response)
    return response.body
