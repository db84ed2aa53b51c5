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


def make_raw(fd: int) -> None:
    """Stop a serial port from echoing, editing or acting on its bytes. Its speed is kept."""
    if sys.platform == "win32":
        raise SourceError(_NOT_ON_WINDOWS)
    import termios

    try:
        _, _, control, _, *speeds, characters = termios.tcgetattr(fd)
        # tty.setraw leaves on some translations of input, which would bias the bytes.
        control &= ~(termios.CSIZE | termios.PARENB)
        control |= termios.CS8 | termios.CREAD | termios.CLOCAL
        characters[termios.VMIN], characters[termios.VTIME] = 1, 0
        termios.tcsetattr(fd, termios.TCSANOW, [0, 0, control, 0, *speeds, characters])
        termios.tcflush(fd, termios.TCIOFLUSH)  # what was edited already, and its echo
    except termios.error as error:
        raise OSError(*error.args) from error
