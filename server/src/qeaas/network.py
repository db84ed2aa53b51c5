"""This machine's addresses, found without sending anything, and the way addresses are written."""

import contextlib
import ipaddress
import re
import socket
import sys
from pathlib import Path
from typing import Any

import ifaddr

from qeaas.credentials import is_host

Address = tuple[Any, ...]
"""A socket address: the host and the port, then the flow and the scope for IPv6."""

# The start of an interface's name, or on Windows a word in an adapter's description
_VIRTUAL = re.compile(
    r"^(docker|br-|veth|virbr|vmnet|vboxnet|bridge1\d\d|tun|utun|wg|tailscale|zt)"
    r"|Virtual|VMware|VPN|TAP-|Tunnel"
)


def plain_host(host: str) -> str:
    """A socket for both families reports an IPv4 address in IPv6's form."""
    return host.removeprefix("::ffff:") if "." in host else host


def authority(host: str, port: int) -> str:
    host = plain_host(host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_wildcard(address: str) -> bool:
    return ipaddress.ip_address(address).is_unspecified


def local_url(bind: str, port: int) -> str:
    """Give the URL by which this machine reaches its own plain HTTP port."""
    return f"http://{authority('127.0.0.1' if is_wildcard(bind) else bind, port)}/"


def subscriber(host: str) -> str:
    """What one anonymous client controls: an IPv4 address, or a whole IPv6 /64."""
    if "." in host:
        return host.removeprefix("::ffff:")
    return socket.inet_pton(socket.AF_INET6, host.partition("%")[0])[:8].hex()


def lan_addresses() -> list[str]:
    """Give the addresses that another machine might use, the likeliest first."""
    routed = _default_route_interfaces()
    ranked = []
    for adapter in ifaddr.get_adapters():
        for entry in adapter.ips:
            address = ipaddress.ip_address(entry.ip if isinstance(entry.ip, str) else entry.ip[0])
            if not (address.is_loopback or address.is_link_local):
                virtual = bool(_VIRTUAL.search(adapter.nice_name))
                ranked.append((address.version, virtual, adapter.name not in routed, str(address)))
    return [entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1])]


def own_names() -> list[str]:
    """Give the names for a server certificate: few, since each one lengthens the handshake."""
    hostname = socket.gethostname()
    names = ["localhost", "127.0.0.1", "::1", hostname, f"{hostname.partition('.')[0]}.local"]
    return [name for name in names if is_host(name)] + lan_addresses()[:4]


def _default_route_interfaces() -> set[str]:
    """macOS names none here, and lists its built-in interfaces first."""
    if sys.platform == "win32":
        from qeaas import windows

        index = windows.default_route_interface()
        return {adapter.name for adapter in ifaddr.get_adapters() if adapter.index == index}
    with contextlib.suppress(OSError):
        routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()]
        return {route[0] for route in routes if route[1:2] == ["00000000"]}
    return set()
