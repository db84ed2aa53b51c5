"""Announcing the server's .local name (RFC 6762), so that boards find it at a new address."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Iterator
from ipaddress import IPv4Interface

import ifaddr

from qeaas.network import is_wildcard, lan_addresses

log = logging.getLogger(__name__)

_POLL = 1.0  # seconds between looks at the machine's addresses
_RETRY = 10.0
_GOODBYE = 2.0

_Links = list[tuple[IPv4Interface, int | None]]
"""Each address with its interface's index, which changes when an adapter is plugged in again."""


@contextlib.contextmanager
def announcing(name: str, bind: str, port: int) -> Iterator[None]:
    """All of it runs on a thread of its own, so it neither delays nor stops the server."""
    stop = threading.Event()
    thread = threading.Thread(
        target=_follow, args=(name, bind, port, stop), name="mdns", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_GOODBYE)


def _follow(name: str, bind: str, port: int, stop: threading.Event) -> None:
    trouble = ""
    while not stop.is_set():
        try:
            # Windows' default loop may stop reading a socket once one reply has bounced.
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(_announce_until_moved(name, bind, port, stop))
            trouble = ""
        except Exception as error:  # whatever it is, boards can still use the address
            if trouble != repr(error):
                reason = getattr(error, "strerror", None) or repr(error)
                log.warning(
                    "Cannot announce %s, and will try again: %s (see --no-mdns)", name, reason
                )
            trouble = repr(error)
            stop.wait(_RETRY)


async def _announce_until_moved(name: str, bind: str, port: int, stop: threading.Event) -> None:
    async with contextlib.AsyncExitStack() as stack:
        if links := _links(bind):
            from qeaas.runtime.responder import responding  # slow to import

            addresses = [address for address, _ in links]
            await stack.enter_async_context(responding(name, addresses, port))
            log.info("Announcing %s at %s", name, ", ".join(str(own.ip) for own in addresses))
        while not await asyncio.to_thread(stop.wait, _POLL) and _links(bind) == links:
            pass


def _links(bind: str) -> _Links:
    """The likeliest come first, since Linux lets one socket listen on only 20 interfaces."""
    links = [
        (IPv4Interface((entry.ip, entry.network_prefix)), adapter.index)
        for adapter in ifaddr.get_adapters()
        for entry in adapter.ips
        if isinstance(entry.ip, str) and (is_wildcard(bind) or entry.ip == bind)
    ]
    ranks = {address: rank for rank, address in enumerate(lan_addresses())}
    usable = [link for link in links if not link[0].ip.is_loopback]
    return sorted(usable, key=lambda link: ranks.get(str(link[0].ip), len(ranks)))
