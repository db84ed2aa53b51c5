"""The routes of the admin port. None gives entropy or a secret, and none changes anything."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import PurePath
from typing import TypeVar

from qeaas.admin.overview import Overview
from qeaas.admin.timeline import POINTS, SPANS
from qeaas.service.routes import TEXT, ErrorReply, Reply, json_reply, metrics_reply
from qeaas.settings import one_of, whole_number
from qeaas.state.model import Order, Row, Show, StateError

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_ROWS_A_PAGE = 25

_Query = Mapping[str, str]
_T = TypeVar("_T")


class Views:
    """`enroll_command` is what the page tells an operator who has no device yet."""

    def __init__(self, overview: Overview, enroll_command: str) -> None:
        self._overview = overview
        self._enroll_command = enroll_command
        self._files = {
            f"/{file.name}": Reply(file.read_bytes(), _TYPES[suffix])
            for file in (resources.files(__package__) / "page").iterdir()
            if (suffix := PurePath(file.name).suffix) in _TYPES
        }
        self._files["/"] = self._files.pop("/index.html")

    async def answer(self, path: str, query: _Query) -> Reply:
        overview = self._overview
        match path:
            case "/ready":
                if obstacles := overview.obstacles():
                    raise ErrorReply(503, " ".join(obstacles))
                return Reply(b"ready\n", TEXT)
            case "/metrics":
                await overview.count_devices()
                return metrics_reply(overview.metrics, overview.supply.health())
            case "/status.json":
                return json_reply(await overview.report())
            case "/timeline.json":
                span = int(_read(query, "span", one_of(*map(str, SPANS)), str(SPANS[0])))
                steps = overview.timeline.steps(span, overview.snapshot())
                return json_reply({"span": span, "step": span // POINTS, "steps": steps})
            case "/devices.json":
                return await self._devices(query)
        if path not in self._files:
            raise ErrorReply(404, "no such route; try /, /metrics or /ready")
        return self._files[path]

    async def _devices(self, query: _Query) -> Reply:
        offset = _read(query, "offset", whole_number(0, 10**9), 0)
        choice = (
            query.get("search", "").strip(),
            Show(_read(query, "show", one_of(*Show), Show.ALL)),
            Order(_read(query, "order", one_of(*Order), Order.NAME)),
            _read(query, "direction", one_of("up", "down"), "up") == "down",
            offset,
            _ROWS_A_PAGE,
            self._overview.silent_after,
        )
        try:
            async with self._overview.scanning:
                page = await self._overview.read(self._overview.fleet.page, *choice)
        except StateError as error:
            raise ErrorReply(503, str(error)) from None
        return json_reply(
            {
                "now": time.time(),
                "total": page.total,
                "offset": offset,
                "limit": _ROWS_A_PAGE,
                "rows": list(map(_row, page.rows)),
                "enroll_command": self._enroll_command,
            }
        )


def _read(query: _Query, name: str, parse: Callable[[str], _T], default: _T) -> _T:
    try:
        return parse(query[name]) if name in query else default
    except ValueError as error:
        raise ErrorReply(400, f"{name} must be {error}") from None


def _row(row: Row) -> dict[str, object]:
    fields = row._asdict()
    activity = dataclasses.asdict(fields.pop("activity"))
    return fields | activity
