"""`qrng-api:URL`: another server, or a vendor's appliance, that speaks the QRNG Open API."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qeaas.client import Client, ClientError, Refused
from qeaas.client.base import asks_for_a_pause
from qeaas.entropy.interface import SourceError, SourceSettings, Unavailable
from qeaas.entropy.sources.base import Source

_REQUEST_SIZE = 16 * 1024
_LONGEST_PAUSE = 60
PATIENCE_SECONDS = 60.0  # outlasts a quota for each minute


class UpstreamSource(Source):
    idle_read_size = 32  # others share the upstream's hardware

    def __init__(self, url: str, settings: SourceSettings) -> None:
        if not url.startswith("https://") or "@" in url:
            raise SourceError(
                "qrng-api takes an https:// URL with no password in it, such as "
                "qrng-api:https://host:4433; give the token with --upstream-token-file"
            )
        super().__init__(f"qrng-api:{url}")
        with _explained():
            self._client = Client(
                url.rstrip("/").removesuffix("/v1"),
                token=settings.upstream_token,
                ca=settings.upstream_ca,
                allow_classical=settings.allow_classical,
            )
        self._type: dict[str, str] = {}
        self._sizes = self._counts = (1, 1)
        self._paused_since: float | None = None

    def open(self) -> str:
        self.close()
        with _explained():
            offer = self._call("GET", "/v1/capabilities")["entropy"]
            self._sizes = _bounds(offer, "block_size")
            self._counts = _bounds(offer, "block_count")
            kind = _choose_type(offer.get("entropy_types") or [])
        self._type = {"entropy_type": kind} if kind else {}
        return f"a QRNG Open API server, entropy type {(kind or 'default')[:40]!r}"

    def read(self, limit: int) -> bytes:
        wanted = min(limit, _REQUEST_SIZE)
        size = _clamp(wanted, *self._sizes)
        count = _clamp(wanted // size, *self._counts)
        request = {"block_size": size, "block_count": count, **self._type}
        with _explained():
            reply = self._call("POST", "/v1/entropy", request)
            blocks = [base64.b64decode(block, validate=True) for block in reply["entropy"]]
        if [len(block) for block in blocks] != [size] * count:
            raise SourceError(f"it did not send the {count} blocks of {size} bytes asked for")
        return b"".join(blocks)

    def close(self) -> None:
        self._client.close()
        self._paused_since = None

    def _call(self, method: str, target: str, content: object = None) -> Any:
        response = self._client.request(method, target, content)
        if response.status == 200:
            self._paused_since = None
            return json.loads(response.body)
        if method == "POST" and asks_for_a_pause(response):
            self._paused_since = self._paused_since or time.monotonic()
            if time.monotonic() - self._paused_since >= PATIENCE_SECONDS:
                raise SourceError(
                    f"it has given no bytes for {PATIENCE_SECONDS:g} s; check its rate limit. "
                    f"{Refused(response)}"
                )
            raise Unavailable(_clamp(response.retry_after or 1, 1, _LONGEST_PAUSE))
        cure = " Check --upstream-token-file." if response.status in (401, 403) else ""
        raise SourceError(f"{Refused(response)}{cure}")


def _choose_type(types: list[str]) -> str | None:
    """Name the type in every request: an upstream's default may change to mixed on a restart."""
    if not isinstance(types, list) or not all(isinstance(kind, str) for kind in types):
        raise TypeError
    unmixed = [kind for kind in types if kind.lower() != "mixed"]
    if types and not unmixed:
        raise SourceError(
            "it offers only mixed bytes, which cannot become direct ones; "
            "give that server a hardware source"
        )
    return "direct" if "direct" in unmixed else next(iter(unmixed), None)


def _bounds(offer: dict[str, Any], name: str) -> tuple[int, int]:
    least = max(1, int(offer.get(f"min_{name}", 1)))
    most = int(offer.get(f"max_{name}", least))
    if not least <= min(most, _REQUEST_SIZE):
        raise ValueError
    return least, most


def _clamp(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))


@contextmanager
def _explained() -> Iterator[None]:
    """The text of a malformed reply is left out, since it may hold entropy."""
    try:
        yield
    except ClientError as error:
        raise SourceError(str(error)) from error
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise SourceError("its reply does not follow the QRNG Open API; check the URL") from None
