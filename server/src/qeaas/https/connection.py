"""One HTTPS connection, from the handshake to its last reply."""

import asyncio
import contextlib
import time

import h11

from qeaas.https import browsers, requests
from qeaas.service.attempts import Attempt, NotAdmitted
from qeaas.service.callers import Caller
from qeaas.service.gate import Gate
from qeaas.service.metrics import Result
from qeaas.service.routes import ErrorReply, Reply, Routes
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings
from qeaas.tls.causes import TlsError
from qeaas.tls.channel import Channel

_READ_SIZE = 1 << 14
_LINGER = 1.0


class Connection:
    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        contexts: ServerContexts,
        settings: Settings,
        gate: Gate,
        routes: Routes,
    ) -> None:
        self.holder: str | None = None
        """The account of the last token or certificate that the client has shown."""
        self._contexts = contexts
        self._reader, self._writer = streams
        self._settings = settings
        self._gate = gate
        self._routes = routes
        self._attempt = Attempt("https", self._writer.get_extra_info("peername") or ("::", 0))
        self._channel = Channel(contexts.https, server=True, app_data=self._attempt)
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=settings.max_request)

    async def run(self) -> None:
        try:
            if caller := await self._handshake():
                while await self._serve_request(caller):
                    self._http.start_next_cycle()
                self._channel.close()
            await self._linger()
        except (OSError, TlsError):  # timeouts too
            pass
        finally:
            self.abort()

    def abort(self) -> None:
        self._writer.transport.abort()

    async def _handshake(self) -> Caller | None:
        try:
            async with asyncio.timeout(self._settings.https_timeout):
                await self._take_hello()
                while not self._channel.established:
                    if not await self._receive():
                        return None  # a port check, not a refusal
            return self._gate.admit(self._attempt, self._channel.connection)
        except TimeoutError:
            self._gate.refuse(
                self._attempt, NotAdmitted(Result.TIMEOUT, "it did not finish the handshake")
            )
        except (TlsError, NotAdmitted) as error:
            self._gate.refuse(self._attempt, error)
        return None

    async def _take_hello(self) -> None:
        hello = b""
        while browsers.is_partial_hello(hello) and (data := await self._reader.read(_READ_SIZE)):
            hello += data
        if browsers.is_browser(hello):
            self._channel = Channel(self._contexts.browser, server=True, app_data=self._attempt)
        await self._feed(hello)

    async def _serve_request(self, caller: Caller) -> bool:
        """Answer one request, and say whether another may follow."""
        request, started = None, time.monotonic()
        try:
            async with asyncio.timeout(self._settings.https_timeout):
                if not isinstance(request := await self._next_event(), h11.Request):
                    return False
                started = time.monotonic()
                caller = await self._admit(caller, request)
                body = await self._read_body(request)
            reply = await requests.answer(self._routes, caller, request, body)
        except ErrorReply as error:
            reply = error.reply
        except h11.RemoteProtocolError as error:
            reply = ErrorReply(
                error.error_status_hint, "the request is malformed or too large"
            ).reply
        except TimeoutError:
            if request is None and not self._http.trailing_data[0]:
                return False
            reply = ErrorReply(408, "the request came too slowly (see --https-timeout)").reply
        self._routes.record("https", reply, started)
        await self._send(reply, head_only=getattr(request, "method", None) == b"HEAD")
        return self._http.our_state is h11.DONE and self._http.their_state is h11.DONE

    async def _admit(self, caller: Caller, request: h11.Request) -> Caller:
        try:
            await self._gate.await_token(token := requests.token_of(request))
            caller = self._gate.admit_request(caller, token)
        except NotAdmitted as failure:
            self._gate.report(self._attempt, failure)
            if failure.result is Result.ERROR:
                raise ErrorReply(503, "the server cannot read its list of devices", 1) from None
            raise ErrorReply(401, requests.UNAUTHORIZED) from None
        self.holder = None if caller.anonymous else caller.account or "the operator"
        return caller

    async def _read_body(self, request: h11.Request) -> bytes:
        most = self._settings.max_request
        too_large = f"a request's head and body may each have {most} bytes (see --max-request)"
        if len(request.target) + sum(len(k) + len(v) for k, v in request.headers) > most:
            raise ErrorReply(431, too_large)
        if int(dict(request.headers).get(b"content-length", 0)) > most:
            raise ErrorReply(413, too_large)
        if self._http.they_are_waiting_for_100_continue:
            self._write(h11.InformationalResponse(status_code=100, headers=[]))
        body = b""
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
            if len(body) > most:
                raise ErrorReply(413, too_large)
        return body

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            if self._channel.closed or not await self._receive():
                self._http.receive_data(b"")
        return event

    async def _receive(self) -> bool:
        data = await self._reader.read(_READ_SIZE)
        await self._feed(data)
        return bool(data)

    async def _feed(self, data: bytes) -> None:
        for plaintext in self._channel.feed(data):
            self._http.receive_data(plaintext)
        self._writer.write(self._channel.output())
        await self._writer.drain()

    async def _send(self, reply: Reply, *, head_only: bool) -> None:
        head, body = requests.response(reply, last=self._http.their_state is not h11.DONE)
        self._write(head, h11.Data(b"" if head_only else body), h11.EndOfMessage())
        async with asyncio.timeout(self._settings.https_timeout):
            await self._writer.drain()
        await asyncio.sleep(0)  # pipelined requests must not hold the loop

    def _write(self, *events: h11.Event) -> None:
        self._channel.send(b"".join(self._http.send(event) or b"" for event in events))
        self._writer.write(self._channel.output())

    async def _linger(self) -> None:
        """Closing with unread input sends a reset, which would destroy the last reply."""
        self._writer.write(self._channel.output())
        self._writer.write_eof()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while await self._reader.read(_READ_SIZE):
                    pass
        self._writer.close()
        async with asyncio.timeout(self._settings.https_timeout):
            await self._writer.wait_closed()
