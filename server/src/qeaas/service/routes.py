"""The routes that are the same over CoAPS and HTTPS."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from qeaas import __version__
from qeaas.entropy import Health, Supply, Unavailable
from qeaas.service.callers import Caller
from qeaas.service.metrics import Metrics, Result
from qeaas.service.usage import Usage
from qeaas.settings import whole_number

MAX_BYTES = 1024
DEFAULT_BYTES = 32
OCTETS, JSON, TEXT = "application/octet-stream", "application/json", "text/plain; charset=utf-8"

_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"
_ENTROPY_COUNT = whole_number(1, MAX_BYTES)
_NUMBER_COUNT = whole_number(1, 8)


class Reply(NamedTuple):
    """`status` is HTTP's. CoAP writes the same digits with a dot."""

    body: bytes
    content_type: str
    status: int = 200
    retry_after: int = 0
    allow: str = ""
    """With status 405, the method that the route takes."""


class ErrorReply(Exception):
    """A request that gets an error as its reply."""

    def __init__(self, status: int, text: str, retry_after: int = 0, *, allow: str = "") -> None:
        super().__init__(text)
        self.reply = Reply(text.encode(), TEXT, status, retry_after, allow)


def json_reply(content: object) -> Reply:
    return Reply(json.dumps(content).encode(), JSON)


def metrics_reply(metrics: Metrics, health: Health) -> Reply:
    return Reply(metrics.render(health).encode(), _PROMETHEUS)


def requested_bytes(query: Sequence[str]) -> int:
    """Read `n`. Anything else is refused, lest a mistyped name silently give fewer bytes."""
    if not query:
        return DEFAULT_BYTES
    try:
        if len(query) == 1 and query[0].startswith("n="):
            return int(_ENTROPY_COUNT(query[0][2:]))
    except ValueError:
        pass
    raise ErrorReply(400, f"the one parameter is n, a whole number from 1 to {MAX_BYTES}")


class Routes:
    def __init__(self, supply: Supply, usage: Usage) -> None:
        self.supply = supply
        self.usage = usage
        self.metrics = usage.metrics

    async def answer(
        self, caller: Caller, method: str, path: Sequence[str], query: Sequence[str]
    ) -> Reply:
        match path:
            case ("entropy", "direct" | "mixed" as origin):
                require(method, "GET")
                return Reply(await self.draw(caller, origin, requested_bytes(query)), OCTETS)
            case ("random_number", count):
                require(method, "GET")
                return await self._random_number(caller, count)
            case ("health",):
                require(method, "GET")
                return self._health()
        raise ErrorReply(404, "no such route; try /entropy/mixed?n=32")

    async def draw(self, caller: Caller, origin: str, count: int, *, first: bool = True) -> bytes:
        """The one way by which a request gets entropy. A refill's later blocks are not `first`."""
        if wait := self.usage.charge(caller, count):
            text = f"over {self.usage.rate(caller)} bytes a second; try again in {wait} s"
            self.usage.refused(caller.device, caller.address, Result.RATE_LIMITED, text)
            raise ErrorReply(429, text, wait)
        try:
            data = (
                await self.supply.direct(count) if origin == "direct" else self.supply.mixed(count)
            )
        except Unavailable as error:
            fitted = self.supply.health().has_hardware
            text = str(error) if fitted else "this server has no quantum source; use the mixed path"
            self.usage.refused(caller.device, caller.address, "unavailable", text)
            raise ErrorReply(503, text, error.retry_after) from None
        self.usage.served(caller, origin, count)
        if first:
            self.usage.refilled(caller, "request")
        return data

    def record(self, protocol: str, reply: Reply, started: float) -> None:
        self.metrics.add("requests_total", protocol, reply.status)
        self.metrics.observe("request_seconds", protocol, seconds=time.monotonic() - started)

    async def _random_number(self, caller: Caller, text: str) -> Reply:
        try:
            count = _NUMBER_COUNT(text)
        except ValueError as error:
            raise ErrorReply(400, f"the count of bytes must be {error}") from None
        number = int.from_bytes(await self.draw(caller, "mixed", count))
        return json_reply({"return": 0, "random_number": number})

    def _health(self) -> Reply:
        health = self.supply.health()
        healthy = all(source.state == "healthy" for source in health.sources)
        sources = [
            {
                "name": source.name,
                "state": source.state,
                "detail": source.detail,
                "claimed_entropy": source.claimed_entropy,
                "estimated_entropy": source.estimated_entropy,
                "estimated_by": source.estimated_by,
                "bytes_per_second": source.rate and round(source.rate, 1),
                "tested": source.tested,
            }
            for source in health.sources
        ]
        return json_reply(
            {
                "status": "ok" if healthy and not self.metrics.troubles() else "degraded",
                "version": __version__,
                "direct": health.direct_available,
                "sources": sources,
            }
        )


def require(method: str, allowed: str) -> None:
    if method != allowed:
        raise ErrorReply(405, f"this route takes only {allowed}", allow=allowed)
