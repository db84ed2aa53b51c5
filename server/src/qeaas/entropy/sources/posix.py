"""The calls on device files that Windows lacks. Failures are `OSError`."""

import os
import selectors
import sys
from pathlib import Path

from qeaas.entropy.interface import SourceError

_NOT_ON_WINDOWS = "device:PATH works only on Linux and macOS"


def open_device(path: Path) -> int:
    """Open for reading, without waiting for a FIFO's writer or a serial port's carrier."""
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)


def is_same_device(fd: int, path: Path) -> bool:
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    return os.fstat(fd).st_rdev == path.stat().st_rdev


def make_blocking(fd: int) -> None:
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    os.set_blocking(fd, True)


def is_readable(fd: int, seconds: float) -> bool:
    # epoll refuses a driver that has no poll method, and macOS's poll refuses every device.
    if sys.platform == "linux":
        selector = selectors.PollSelector()
    else:
        selector = selectors.SelectSelector()
    with selector:
        selector.register(fd, selectors.EVENT_READ)
        return bool(selector.select(seconds))


def read_register(fd: int, request: int) -> int:
    """The 32-bit answer to an ioctl."""
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    import fcntl

    return int.from_bytes(fcntl.ioctl(fd, request, bytes(4)), sys.byteorder)
