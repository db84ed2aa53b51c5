"""Plain HTTP for the admin port: one request on each of a few connections."""

import asyncio
import contextlib
import ipaddress
import socket
from collections.abc import AsyncIterator, Iterable
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit

import h11

from qeaas.admin.views import Views
from qeaas.network import plain_host
from qeaas.service.accepting import start_accepting
from qeaas.service.routes import ErrorReply, Reply

_MOST_CONNECTIONS = 32
_LARGEST_HEAD = 1 << 16  # a browser sends the cookies of all other programs on localhost
_PATIENCE = 10.0
_HEADERS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NOT_OUR_HOST = "the Host header does not name this server; add the name with --host"


class AdminPort:
    """It answers to `names`, to loopback, and to the address at which it was reached.

    Any other name may be a web site's that has been pointed at this machine (DNS rebinding).
    """

    def __init__(self, views: Views, names: Iterable[str]) -> None:
        self._views = views
        self._names = {"localhost", *(name.lower().rstrip(".") for name in names)}
        self._clients: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

    @contextlib.asynccontextmanager
    async def serving(self, tcp: socket.socket) -> AsyncIterator[None]:
        server = await start_accepting(tcp, self._accept)
        try:
            yield
        finally:
            server.close()
            tasks = list(self._clients)
            for task in tasks:
                self._drop(task)
            await asyncio.gather(*tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= _MOST_CONNECTIONS:
            self._drop(next(iter(self._clients)))
        task = asyncio.create_task(self._converse(reader, writer))
        self._clients[task] = writer
        task.add_done_callback(self._drop)

    def _drop(self, task: asyncio.Task[None]) -> None:
        if writer := self._clients.pop(task, None):
            task.cancel()
            writer.transport.abort()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http = h11.Connection(h11.SERVER, max_incomplete_event_size=_LARGEST_HEAD)
        request: object = None
        with contextlib.suppress(OSError):  # timeouts too
            try:
                async with asyncio.timeout(_PATIENCE):
                    while (request := http.next_event()) is h11.NEED_DATA:
                        http.receive_data(await reader.read(_LARGEST_HEAD))
                if not isinstance(request, h11.Request):
                    return
                reply = await self._answer(request, writer.get_extra_info("sockname")[0])
            except ErrorReply as error:
                reply = error.reply._replace(body=error.reply.body + b"\n")
            except h11.RemoteProtocolError as error:
                reply = ErrorReply(error.error_status_hint, "this port takes plain HTTP\n").reply
            body = b"" if getattr(request, "method", None) == b"HEAD" else reply.body
            writer.write((http.send(_head(reply)) or b"") + body)
            writer.write_eof()
            # Closing with unread input sends a reset, which would destroy the reply.
            async with asyncio.timeout(_PATIENCE):
                while await reader.read(_LARGEST_HEAD):
                    pass
                writer.close()
                await writer.wait_closed()

    async def _answer(self, request: h11.Request, local: str) -> Reply:
        host = dict(request.headers).get(b"host", b"localhost")  # HTTP/1.0 needs none
        try:
            name = urlsplit(f"//{host.decode('latin-1')}").hostname or ""
            target = urlsplit(request.target.decode("latin-1"))
        except ValueError:
            raise ErrorReply(400, "the target or the Host header is not part of a URL") from None
        if not self._is_ours(name.rstrip("."), local):
            raise ErrorReply(403, _NOT_OUR_HOST)
        if request.method not in (b"GET", b"HEAD"):
            raise ErrorReply(405, "this port is read-only", allow="GET, HEAD")
        return await self._views.answer(target.path, dict(parse_qsl(target.query)))

    def _is_ours(self, name: str, local: str) -> bool:
        if name in self._names or name == plain_host(local):
            return True
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback
        return False


def _head(reply: Reply) -> h11.Response:
    headers = _HEADERS | {
        "Content-Type": reply.content_type,
        "Content-Length": str(len(reply.body)),
    }
    if reply.allow:
        headers["Allow"] = reply.allow
    reason = HTTPStatus(reply.status).phrase
    return h11.Response(status_code=reply.status, reason=reason, headers=[*headers.items()])
