"""`qrng-api:URL`: another server, or a vendor's appliance, that speaks the QRNG Open API."""

import base64
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qeaas.entropy.interface import SourceError, SourceSettings
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.upstream_link import UpstreamLink

_REQUEST_SIZE = 16 * 1024
_FAR_REQUEST_SIZE = 64 * 1024  # when each answer takes long, fewer are asked for
_FAR_SECONDS = 1.0
_NOT_HARDWARE = re.compile("mixed|pseudo|prng|drbg|determin", re.IGNORECASE)


class UpstreamSource(Source):
    idle_read_size = 32  # others share the upstream's hardware
    tested = "the upstream's output, after its own processing"

    def __init__(self, url: str, settings: SourceSettings) -> None:
        if not url.startswith("https://") or "@" in url:
            raise SourceError(
                "qrng-api takes an https:// URL with no password in it, such as "
                "qrng-api:https://host:4433; give the token with --upstream-token-file"
            )
        super().__init__(f"qrng-api:{url}")
        self._link = UpstreamLink(url.rstrip("/").removesuffix("/v1"), settings)
        self._named_type = settings.upstream_type
        self._type: dict[str, str] = {}
        self._sizes = self._counts = (1, 1)
        self._request_size = _REQUEST_SIZE

    def open(self) -> str:
        self.close()
        with _explained():
            offer = self._link.call("GET", "/v1/capabilities")["entropy"]
            self._sizes = _bounds(offer, "block_size")
            self._counts = _bounds(offer, "block_count")
            kind = _choose_type(offer.get("entropy_types") or [], self._named_type)
        self._type = {"entropy_type": kind} if kind else {}
        return f"a QRNG Open API server, entropy type {(kind or 'default')[:40]!r}"

    def read(self, limit: int) -> bytes:
        wanted = min(limit, self._request_size)
        size = _clamp(wanted, *self._sizes)
        count = _clamp(wanted // size, *self._counts)
        request = {"block_size": size, "block_count": count, **self._type}
        started = time.monotonic()
        self._request_size = _REQUEST_SIZE  # where it stays if the upstream asks for a pause
        with _explained():
            reply = self._link.call("POST", "/v1/entropy", request)
            blocks = [base64.b64decode(block, validate=True) for block in reply["entropy"]]
        if [len(block) for block in blocks] != [size] * count:
            raise SourceError(f"it did not send the {count} blocks of {size} bytes asked for")
        if time.monotonic() - started > _FAR_SECONDS:
            self._request_size = _FAR_REQUEST_SIZE
        return b"".join(blocks)

    def close(self) -> None:
        self._link.close()


def _choose_type(types: list[str], named: str | None) -> str | None:
    """Name the type in every request: an upstream's default may change to mixed on a restart."""
    if not isinstance(types, list) or not all(isinstance(kind, str) for kind in types):
        raise TypeError
    offered = ", ".join(repr(kind[:40]) for kind in types[:10])
    if (named or "").lower() == "mixed" or {kind.lower() for kind in types} == {"mixed"}:
        raise SourceError(
            "it would give only mixed bytes, which cannot become direct ones; "
            "give that server a hardware source, and do not name that type"
        )
    if named is not None:
        if types and named not in types:
            raise SourceError(f"it has no entropy type {named!r}; --upstream-type can be {offered}")
        return named
    if not types:
        return None
    if "direct" in types:  # as another `qeaas serve` calls it
        return "direct"
    others = [kind for kind in types if kind.lower() != "mixed"]
    if len(others) == 1 and not _NOT_HARDWARE.search(others[0]):
        return others[0]
    raise SourceError(
        f"it offers the entropy types {offered}; "
        "name the one that comes from its hardware with --upstream-type"
    )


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
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise SourceError("its reply does not follow the QRNG Open API; check the URL") from None
