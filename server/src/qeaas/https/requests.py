"""HTTP requests to and from the routes."""

from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import h11

from qeaas.https import open_api
from qeaas.service.callers import Caller
from qeaas.service.routes import ErrorReply, Reply, Routes, json_reply, metrics_reply, require
from qeaas.state.model import Scope

UNAUTHORIZED = (
    "the token is missing, unknown or revoked; "
    "send a token from `qeaas token` as Authorization: Bearer or as X-API-KEY"
)

_ONLY_METRICS = "this token is only for /metrics"
# The others would draw entropy and throw it away.
_WITH_HEAD = (["health"], ["metrics"], ["v1", "capabilities"], ["v1", "healthtest"])


def token_of(request: h11.Request) -> bytes | None:
    """Give the token; an empty one for credentials that are of another kind or disagree."""
    tokens = set()
    for name, value in request.headers:
        if name == b"x-api-key":
            tokens.add(value)
        elif name == b"authorization":
            scheme, _, token = value.partition(b" ")
            tokens.add(token.strip() if scheme.lower() == b"bearer" else b"")
    if len(tokens) > 1:
        return b""
    return tokens.pop() if tokens else None


async def answer(routes: Routes, caller: Caller, request: h11.Request, body: bytes) -> Reply:
    try:
        target = urlsplit(request.target.decode("latin-1"))
    except ValueError:
        raise ErrorReply(400, "the target is not a URL") from None
    path = [unquote(segment) for segment in target.path.split("/")[1:]]
    method = request.method.decode()
    if method == "HEAD" and path in _WITH_HEAD:
        method = "GET"
    if caller.device and caller.device.scope is Scope.METRICS and path != ["metrics"]:
        routes.usage.refused(caller.device, caller.address, "forbidden", _ONLY_METRICS)
        raise ErrorReply(403, _ONLY_METRICS)
    match path:
        case ["v1", "entropy"]:
            require(method, "POST")
            return await open_api.entropy(routes, caller, body)
        case ["v1", "capabilities"]:
            require(method, "GET")
            return open_api.capabilities(routes.supply.health())
        case ["v1", "healthtest"]:
            require(method, "GET")
            return open_api.healthtest(routes.supply.health())
        case ["metrics"]:
            require(method, "GET")
            if caller.anonymous:
                raise ErrorReply(401, UNAUTHORIZED)
            return metrics_reply(routes.metrics, routes.supply.health())
    query = [unquote(item) for item in target.query.split("&") if item]
    return await routes.answer(caller, method, path, query)


def response(reply: Reply, *, last: bool) -> tuple[h11.Response, bytes]:
    """Give the head and the body. Errors are JSON, as the Open API's are."""
    headers = {"Date": formatdate(usegmt=True), "Cache-Control": "no-store"}
    body, content_type = reply.body, reply.content_type
    if reply.status >= HTTPStatus.BAD_REQUEST:
        body, content_type, *_ = json_reply({"detail": reply.body.decode()})
    if reply.allow:
        headers["Allow"] = reply.allow
    if reply.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if reply.retry_after:
        headers["Retry-After"] = str(reply.retry_after)
    if last:
        headers["Connection"] = "close"
    headers |= {"Content-Type": content_type, "Content-Length": str(len(body))}
    reason = HTTPStatus(reply.status).phrase
    return h11.Response(status_code=reply.status, reason=reason, headers=[*headers.items()]), body
