"""Where a command's output goes: standard output, or the file that --output names."""

import contextlib
import errno
import io
import os
import select
import shlex
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qeaas.errors import QeaasError
from qeaas.files import flush_folder, new_private_file

PIPE_PATIENCE = 60
"""Seconds that a pipe may leave the last credentials unread, as while it asks for a passphrase."""


def configure_streams() -> None:
    """Make a pipe or a file get the same bytes on Windows as elsewhere, and no name be an error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
                stream.reconfigure(encoding="utf-8")
            stream.reconfigure(errors="backslashreplace", newline="\n")


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        if isinstance(sys.stdout.buffer, io.RawIOBase):  # PYTHONUNBUFFERED: a write may be partial
            sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    try:
        with new_private_file(path) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        flush_folder(path.parent)
    except FileExistsError:
        raise QeaasError(f"{path} exists, and may hold a secret. Name a new file.") from None


def write_secret(path: Path | None, text: str, surely: bool) -> None:
    """With `surely`, return only once the text is on the disk, or has been read from the pipe."""
    try:
        with open_output(path) as output:
            output.write(text.encode())
    except KeyboardInterrupt:
        if path is None:
            _drop_the_rest()  # at exit, Python would wait to write it to a pipe that is full
        raise
    if surely and path is None:
        with contextlib.suppress(io.UnsupportedOperation):  # a caller's own stream
            kind = os.fstat(descriptor := sys.stdout.fileno()).st_mode
            if stat.S_ISREG(kind):
                os.fsync(descriptor)
            elif stat.S_ISFIFO(kind):
                _wait_until_read(descriptor)


def _wait_until_read(pipe: int) -> None:
    """A write to a pipe succeeds if it fits the buffer. Only Linux tells what is left in that."""
    if sys.platform == "linux":
        import fcntl
        import termios

        closing = select.poll()
        closing.register(pipe, select.POLLERR)
        deadline, closed = time.monotonic() + PIPE_PATIENCE, False
        while any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
            if closed or time.monotonic() > deadline:
                raise QeaasError("the program at the other end of the pipe did not read them")
            closed = bool(closing.poll(10))


def reader_has_left(error: OSError) -> bool:
    """Whether a write failed because the pipe is closed, which Windows reports as EINVAL."""
    closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (closed_on_windows and error.filename is None)


def discard_output() -> None:
    """If the output cannot be written, keep Python from trying again with a traceback at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        _drop_the_rest()


def _drop_the_rest() -> None:
    with contextlib.suppress(io.UnsupportedOperation), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def quoted(path: Path) -> str:
    """Write a path as this system's shells read it."""
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))
