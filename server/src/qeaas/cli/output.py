"""Where a command's output goes: standard output, or the file that --output names."""

import contextlib
import errno
import io
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qeaas.errors import QeaasError
from qeaas.files import new_private_file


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
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    try:
        with new_private_file(path) as file:
            yield file
    except FileExistsError:
        raise QeaasError(f"{path} exists, and may hold a secret. Name a new file.") from None


def reader_has_left(error: OSError) -> bool:
    """Whether a write failed because the pipe is closed, which Windows reports as EINVAL."""
    closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (closed_on_windows and error.filename is None)


def discard_output() -> None:
    """If the output cannot be written, keep Python from trying again with a traceback at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def quoted(path: Path) -> str:
    """Write a path as this system's shells read it."""
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))
