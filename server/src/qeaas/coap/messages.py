"""CoAP messages (RFC 7252) to and from the routes. aiocoap does the encoding."""

import re
import time
import zlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import aiocoap  # type: ignore[import-untyped]

from qeaas.service.callers import Caller
from qeaas.service.joining import Joining
from qeaas.service.rotation import Rotator
from qeaas.service.routes import (
    JSON,
    MAX_BYTES,
    OCTETS,
    ErrorReply,
    Reply,
    Routes,
    requested_bytes,
    require,
)
from qeaas.settings import Settings
from qeaas.tls.records import MAX_OVERHEAD

LARGEST_REQUEST = 1152  # RFC 7252 section 4.6

_LINKS = "application/link-format"
_FORMATS = {_LINKS: 40, OCTETS: 42, JSON: 50}
_DISCOVERY = {"/entropy/direct": 42, "/entropy/mixed": 42, "/random_number/8": 50, "/health": 50}
_REPLY_OVERHEAD = 31  # header, token, ETag, Content-Format, Max-Age, Block2, New-Key, the marker
_Option = aiocoap.OptionNumber
_NEW_KEY = _Option(65000)  # elective, and in the range for experiments (section 12.2)
_METHODS = {aiocoap.GET: "GET", aiocoap.POST: "POST"}
_REPEATABLE = {_Option.URI_PATH, _Option.URI_QUERY}
# The critical options that are understood (section 5.10, and RFC 7959 section 2.1)
_LENGTHS = {
    _Option.URI_HOST: range(1, 256),
    _Option.URI_PORT: range(3),
    _Option.URI_PATH: range(256),
    _Option.URI_QUERY: range(256),
    _Option.ACCEPT: range(3),
    _Option.BLOCK2: range(4),
    _Option.PROXY_URI: range(1, 1035),
    _Option.PROXY_SCHEME: range(1, 256),
}
_SUPPRESS_ALL = 26  # RFC 7967, which is how aiocoap is told to send nothing
_NO_PROXY = "this server forwards nothing"

Unfinished = dict[tuple[str, ...], Reply]
"""By path, a connection's replies that have blocks left, which must all be cut from one body."""


def decode(data: bytes, remote: object) -> Any:
    """Give the message, or None for a format error, some of which aiocoap lets through."""
    try:
        message = aiocoap.Message.decode(data, remote)
    except (aiocoap.error.UnparsableMessage, ValueError):
        return None
    token_length = data[0] & 0x0F
    if token_length > 8 or len(data) < 4 + token_length or (data[1] == 0 and len(data) > 4):
        return None
    if data[-1] == 0xFF and not message.payload:  # an option's last byte, or a bare marker
        return message if len(data) == 4 + token_length + len(message.opt.encode()) else None
    return message


class Site:
    """What aiocoap hands each request to."""

    def __init__(
        self, settings: Settings, routes: Routes, joining: Joining, rotation: Rotator
    ) -> None:
        self._routes = routes
        self._joining = joining
        self._rotation = rotation
        self._allow_anonymous = settings.allow_anonymous
        self._room = settings.mtu - MAX_OVERHEAD - _REPLY_OVERHEAD
        self._largest_exponent = min(self._room, MAX_BYTES).bit_length() - 5

    async def render_to_pipe(self, pipe: Any) -> None:
        started = time.monotonic()
        request = pipe.request
        self._routes.usage.seen(request.remote.caller)
        try:
            reply, response = await self._render(
                request.remote.caller, request, request.remote.unfinished
            )
        except ErrorReply as error:
            reply = error.reply
            response = self._error(request, reply)
        if request.remote.caller.rotating:
            response.opt.add_option(_NEW_KEY.create_option(value=b""))
        self._routes.record("coaps", reply, started)
        pipe.add_response(response, is_last=True)

    def _error(self, request: Any, reply: Reply) -> Any:
        response = aiocoap.Message(code=_code(reply), payload=reply.body[: self._room])
        response.opt.max_age = reply.retry_after
        if response.code is aiocoap.REQUEST_ENTITY_TOO_LARGE:
            response.opt.size1 = LARGEST_REQUEST
        if response.code is aiocoap.BAD_OPTION and request.mtype is aiocoap.NON:
            response.opt.no_response = _SUPPRESS_ALL  # rejected, not answered (section 5.4.1)
        return response

    async def _render(
        self, caller: Caller, request: Any, unfinished: Unfinished
    ) -> tuple[Reply, Any]:
        options = _options(request)
        if len(request.payload) > LARGEST_REQUEST:
            raise ErrorReply(413, f"a request may carry {LARGEST_REQUEST} bytes")
        path, query = _target(options)
        method = _METHODS.get(request.code, "other")
        if grant := await self._grant(caller, method, path, request.payload):
            return grant, aiocoap.Message(code=_code(grant), payload=grant.body)  # fits any MTU
        number, _, exponent = options.get(_Option.BLOCK2, [(0, False, 6)])[0]
        if exponent == 7:
            raise ErrorReply(400, "block size 7 is reserved")  # RFC 7959 section 2.2
        start = number << (exponent + 4)
        exponent = min(exponent, self._largest_exponent)
        size = 16 << exponent

        if is_entropy := path in (["entropy", "direct"], ["entropy", "mixed"]):
            # Random bytes have no order, so each block is drawn afresh and none is kept.
            require(method, "GET")
            _check_accept(options, OCTETS)
            total = requested_bytes(query)
            count = min(size, _remaining(total, start))
            reply = Reply(await self._routes.draw(caller, path[1], count, first=not start), OCTETS)
            payload = reply.body
        else:
            if start and method == "GET" and tuple(path) in unfinished:
                reply = unfinished[tuple(path)]
            elif path == [".well-known", "core"]:
                require(method, "GET")
                reply = _discovery()
            else:
                reply = await self._routes.answer(caller, method, path, query)
            _check_accept(options, reply.content_type)
            total = len(reply.body)
            payload = reply.body[start : start + min(size, _remaining(total, start))]
            if start + size < total:
                unfinished[tuple(path)] = reply
            else:
                unfinished.pop(tuple(path), None)

        response = aiocoap.Message(code=aiocoap.CONTENT, payload=payload)
        response.opt.content_format = _FORMATS[reply.content_type]
        response.opt.max_age = 0
        if total > size or _Option.BLOCK2 in options:
            response.opt.block2 = (start // size, start + size < total, exponent)
            if not is_entropy:
                response.opt.etag = zlib.crc32(reply.body).to_bytes(4)
        return reply, response

    async def _grant(
        self, caller: Caller, method: str, path: list[str], payload: bytes
    ) -> Reply | None:
        """Answer the two routes that hand out keys."""
        if caller.joining and path == ["join"]:
            require(method, "POST")
            return await self._joining.join(caller, payload)
        if caller.joining and not self._allow_anonymous:
            raise ErrorReply(401, "this connection is only for /join")
        if path == ["key"]:
            require(method, "POST")
            return await self._rotation.hand_over(caller)
        return None


def _code(reply: Reply) -> int:
    return reply.status // 100 << 5 | reply.status % 100


def _options(request: Any) -> dict[int, list[Any]]:
    """Refuse a critical option that is unknown, of a wrong length, or repeated (section 5.4)."""
    options: dict[int, list[Any]] = {}
    for option in request.opt.option_list():
        number = option.number
        if number & 1 and (
            len(option.encode()) not in _LENGTHS.get(number, ())
            or (number in options and number not in _REPEATABLE)
        ):
            raise ErrorReply(402, f"option {int(number)} is not understood")
        options.setdefault(number, []).append(option.value)
    return options


def _target(options: dict[int, list[Any]]) -> tuple[list[str], Sequence[str]]:
    """Give the path and the query. The published client names /random_number/N by Proxy-Uri."""
    if _Option.PROXY_URI in options:
        try:
            path = unquote(urlsplit(options[_Option.PROXY_URI][0]).path)
        except ValueError:
            raise ErrorReply(400, "Proxy-Uri is not a URI") from None
        if not re.fullmatch(r"/random_number/[^/]*", path):
            raise ErrorReply(505, _NO_PROXY)
        return path.split("/")[1:], ()
    if _Option.PROXY_SCHEME in options:
        raise ErrorReply(505, _NO_PROXY)
    return options.get(_Option.URI_PATH, []), options.get(_Option.URI_QUERY, ())


def _remaining(total: int, start: int) -> int:
    if start >= total:
        raise ErrorReply(400, "that block is past the end")
    return total - start


def _check_accept(options: dict[int, list[Any]], content_type: str) -> None:
    if _Option.ACCEPT in options and options[_Option.ACCEPT][0] != _FORMATS[content_type]:
        raise ErrorReply(406, f"this route gives {content_type}")


def _discovery() -> Reply:
    links = ",".join(f"<{path}>;ct={number}" for path, number in _DISCOVERY.items())
    return Reply(links.encode(), _LINKS)
