"""Telling systemd that the main process is not hung, if its unit has WatchdogSec."""

import contextlib
import os
import socket
import sys


def show_life() -> None:
    """Send sd_notify(3)'s keep-alive. An address that starts with @ is an abstract one."""
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix:
            unix.setblocking(False)
            unix.sendto(b"WATCHDOG=1", f"\0{address[1:]}" if address[0] == "@" else address)
