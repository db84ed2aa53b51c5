"""Accepting TCP connections without running out of file descriptors."""

import asyncio
import socket
from collections.abc import Callable

SPARE_DESCRIPTORS = 128
"""For files, sources and the admin port, and for connections accepted but not yet judged."""

_AT_ONCE = 8


async def start_accepting(
    tcp: socket.socket, accept: Callable[[asyncio.StreamReader, asyncio.StreamWriter], None]
) -> asyncio.Server:
    """asyncio's `backlog` is both the kernel's queue and how many it accepts in one go."""
    server = await asyncio.start_server(accept, sock=tcp, backlog=_AT_ONCE)
    tcp.listen(socket.SOMAXCONN)
    return server
