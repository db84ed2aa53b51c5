"""Opening the ports, before anything else is started."""

import contextlib
import errno
import socket
import sys

from qeaas.errors import QeaasError
from qeaas.network import authority
from qeaas.settings import ADMIN_PORT

_RECEIVE_BUFFER = 4 << 20  # a fleet wakes in bursts; the kernel grants up to net.core.rmem_max
_IP_PKTINFO = 8  # Linux's; Python names it only from 3.12

if sys.platform == "win32":  # where SO_REUSEADDR would let a second server take the port
    _TCP_OPTION, _UDP_OPTION = None, socket.SO_EXCLUSIVEADDRUSE
else:
    _TCP_OPTION, _UDP_OPTION = socket.SO_REUSEADDR, None


def usable_address(bind: str) -> str:
    """On a machine with no IPv6, "all addresses" means all of IPv4."""
    return "0.0.0.0" if bind == "::" and not socket.has_dualstack_ipv6() else bind


def open_tcp(host: str, port: int) -> socket.socket:
    return _bind(host, port, "https", _TCP_OPTION)


def open_admin(host: str, port: int | None) -> socket.socket:
    """With no port named, another program on the usual one does not stop the start."""
    if port is None:
        with contextlib.suppress(QeaasError):
            return _bind(host, ADMIN_PORT, "admin", _TCP_OPTION)
    return _bind(host, port or 0, "admin", _TCP_OPTION)


def open_udp(host: str, port: int, count: int) -> list[socket.socket]:
    """Give a socket for each worker. The kernel keeps each peer with one of them."""
    # Alone at first: with SO_REUSEPORT a second server would join the first, not fail.
    sockets = [_bind(host, port, "coaps", _UDP_OPTION)]
    if sys.platform == "linux" and count > 1:
        with sockets[0] as probe:
            port = probe.getsockname()[1]
        sockets = [_bind(host, port, "coaps", socket.SO_REUSEPORT) for _ in range(count)]
    for udp in sockets:
        with contextlib.suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
        if sys.platform == "linux" and host == "::":
            udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
        elif sys.platform == "linux" and host == "0.0.0.0":
            udp.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
    return sockets


def _bind(host: str, port: int, flag: str, option: int | None) -> socket.socket:
    name, kind = ("UDP", socket.SOCK_DGRAM) if flag == "coaps" else ("TCP", socket.SOCK_STREAM)
    try:
        found = socket.getaddrinfo(host, port, type=kind, flags=socket.AI_NUMERICHOST)
        family, _, protocol, _, address = found[0]
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(socket.socket(family, kind, protocol))
            if family == socket.AF_INET6:
                bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            if option is not None:
                bound.setsockopt(socket.SOL_SOCKET, option, 1)
            bound.bind(address)
            if kind == socket.SOCK_STREAM:
                bound.listen(socket.SOMAXCONN)
            on_failure.pop_all()
    except OSError as error:
        bind = "--admin-bind" if flag == "admin" else "--bind"
        cure = {
            errno.EADDRINUSE: f"Stop the program that has it, or choose another --{flag}-port",
            errno.EACCES: f"Choose another --{flag}-port, above 1023",
        }.get(error.errno or 0, f"Give {bind} an address of this machine")
        where, reason = authority(host, port), str(error.strerror).rstrip(".")
        raise QeaasError(f"Cannot listen on {name} {where}: {reason}. {cure}.") from None
    return bound
