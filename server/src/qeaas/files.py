"""Writing files: whole or not at all, and where they are secret, for this user alone."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PRIVATE, PUBLIC = 0o600, 0o644

# Windows replaces no file that is open, and virus scanners open each new one for a moment.
_REPLACE_PAUSES = (0.05, 0.1, 0.25, 0.5, 1.0) if sys.platform == "win32" else ()


def protect(path: Path, mode: int) -> None:
    """Set a mode. Windows has none, so there a mode that shuts others out becomes a list of one."""
    if sys.platform != "win32":
        path.chmod(mode)
    elif not mode & 0o077:
        from qeaas import windows

        windows.make_private(path)


def give_to_folders_owner(path: Path) -> None:
    """What `sudo qeaas` adds to a folder must stay readable to the server, which owns it."""
    if sys.platform != "win32" and os.geteuid() == 0:
        folder = path.parent.stat()
        with contextlib.suppress(OSError):  # a container's root may lack the right
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


@contextlib.contextmanager
def new_private_file(path: Path) -> Iterator[BinaryIO]:
    """Make a file that must not exist yet. If writing it fails, it is removed again."""
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE))  # noqa: SIM115
    try:
        with file:
            protect(path, PRIVATE)
            yield file
    except BaseException:
        path.unlink()
        raise


def write_atomically(path: Path, content: bytes, mode: int) -> None:
    """A crash leaves the old content or the new, never a part."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            protect(temporary, mode)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        _replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes, mode: int = PRIVATE) -> None:
    """As `write_atomically`, and once it returns a power cut cannot bring the old content back."""
    write_atomically(path, content, mode)
    flush_folder(path.parent)


def flush_folder(path: Path) -> None:
    """Windows cannot open a folder to flush it, and leaves that to the file system's journal."""
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):  # nor can a folder that is for writing only
            folder = os.open(path, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _replace(new: Path, old: Path) -> None:
    for pause in _REPLACE_PAUSES:
        with contextlib.suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(pause)
    new.replace(old)
