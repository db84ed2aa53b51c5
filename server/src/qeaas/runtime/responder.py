"""python-zeroconf, made to tell each board the one address that it can reach."""

import contextlib
import logging
from collections.abc import AsyncIterator, Sequence
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

from zeroconf import IPVersion, ServiceInfo, Zeroconf
from zeroconf.asyncio import AsyncZeroconf

_SERVICE = "_coaps._udp.local."
_A = 1  # the type of a record that holds an IPv4 address
_LIFETIME = 10  # seconds, the most for an answer to a one-shot query (RFC 6762 section 6.7)


@contextlib.asynccontextmanager
async def responding(
    name: str, addresses: Sequence[IPv4Interface], port: int
) -> AsyncIterator[None]:
    """The machines of one fleet share the name, so another that has it is no conflict."""
    logging.getLogger("zeroconf").setLevel(logging.CRITICAL)  # anyone on the LAN could fill it
    service = ServiceInfo(
        _SERVICE,
        f"{name.removesuffix('.local')}.{_SERVICE}",
        port=port,
        server=f"{name}.",
        addresses=[own.ip.packed for own in addresses],
        host_ttl=_LIFETIME,
    )
    async with AsyncZeroconf(zc=_Responder(addresses)) as responder:
        await responder.async_register_service(service, cooperating_responders=True)
        yield


class _Responder(Zeroconf):
    def __init__(self, addresses: Sequence[IPv4Interface]) -> None:
        self._own = addresses
        super().__init__([str(own.ip) for own in addresses], ip_version=IPVersion.V4Only)

    def async_send(self, out: Any, addr: str | None = None, *rest: Any, **named: Any) -> None:
        """A board takes the first address in a reply, which must not be another network's.

        Nobody beyond a private network is answered (section 11).
        """
        if addr is not None:
            asker = IPv4Address(addr)
            if near := {own.ip.packed for own in self._own if asker in own.network}:
                out.answers[:] = [
                    (record, time)
                    for record, time in out.answers
                    if record.type != _A or record.address in near
                ]
            elif asker.is_global:
                return
        super().async_send(out, addr, *rest, **named)
